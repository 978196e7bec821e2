"""A year that passes as a whole may hold a quarter that fails, in any analysis of groups."""

import shlex

import numpy as np
import pandas as pd
import pytest

import evenhand

SIZE = 24_000
ROLES = {
    "audit": {"decision": "hired"},
    "calibration": {"score": "chance", "outcome": "hired", "tolerance": 0.12},
    "measure": {"mean": "pay", "tolerance": 0.3},
    "regression": {"prediction": "pay", "tolerance": 0.3},
    "ranking": {"score": "pay", "query": "list"},
    "compare": {"decision": "hired", "tolerance": 0.1},
}


def year(is_fair):
    """Unless it is fair, women fare worse from October on. The second row has no date."""
    random = np.random.default_rng(0)
    lists = np.arange(SIZE) // 10
    day, is_woman = lists * 365 // (lists.max() + 1), random.random(SIZE) < 0.5
    harm = is_woman * (day > 273) * (not is_fair)
    dates = pd.Series(pd.Timestamp("2025-01-01") + pd.to_timedelta(day, "D")).astype(str)
    return pd.DataFrame(
        {
            "decided": dates.mask(dates.index == 1, ""),
            "list": lists,
            "sex": np.where(is_woman, "F", "M"),
            "chance": random.choice([0.45, 0.5, 0.55], SIZE),
            "hired": random.random(SIZE) < 0.5 - 0.22 * harm,
            "pay": random.normal(10 - 0.9 * harm),
        }
    )


def judged(name, table, **more):
    run = evenhand.audit if name == "calibration" else getattr(evenhand, name)
    return run(table, group="sex", **ROLES[name], **more)


@pytest.mark.long
@pytest.mark.parametrize("name", ROLES)
def test_a_year_does_not_pass_while_a_quarter_of_it_is_shown_to_fail(name):
    table = year(is_fair=False)
    assert judged(name, table.drop(columns="decided")).verdict == "within"
    result = judged(name, table)
    assert result.verdict == "inconclusive"
    (doubt,) = {c for each in result.findings for c in each.caveats if c.code == "periods_pooled"}
    *_, strata, _, bins = shlex.split(doubt.next_step.removesuffix(")."))
    assert judged(name, table, strata=strata, bins=bins).verdict == "violation"


def with_value(table, value):
    return table.assign(decided=table.decided.mask(table.index == 5, value))


DISGUISES = {
    "a date that is far too early": lambda t: with_value(t, "1900-01-01"),
    "a date for never": lambda t: with_value(t, "9999-12-31"),
    "a mistyped year": lambda t: with_value(t, "2015-01-01"),
    "a word": lambda t: with_value(t, "pending"),
    "digits alone": lambda t: t.assign(decided=t.decided.str.replace("-", "")),
    "whole numbers": lambda t: (
        t.assign(decided=pd.to_numeric(t.decided.str.replace("-", "")))
        .drop(1)
        .astype({"decided": int})
    ),
    "months": lambda t: t.assign(decided=t.decided.str[:7]),
    "times": lambda t: t.assign(decided=pd.to_datetime(t.decided) + pd.Timedelta(hours=9)),
    "the day first": lambda t: t.assign(decided=pd.to_datetime(t.decided).dt.strftime("%d/%m/%Y")),
    "other dates before it": lambda t: pd.concat(
        [
            pd.DataFrame(
                {
                    "exported": "2026-01-05",
                    "opened": t.decided.sample(frac=1, random_state=0).to_numpy(),
                }
            ),
            t,
        ],
        axis=1,
    ),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_untidy_dates_do_not_switch_the_check_off(disguise):
    (finding,) = judged("audit", DISGUISES[disguise](year(is_fair=False))).findings
    assert finding.verdict == "inconclusive"
    assert finding.details["failing_period"]["column"] == "decided"


@pytest.mark.parametrize("spelling", ["01/%m/%Y", "%m/01/%Y"])
def test_dates_that_read_both_ways_are_taken_for_months_and_the_result_says_so(spelling):
    table = year(is_fair=False)
    table["decided"] = pd.to_datetime(table.decided).dt.strftime(spelling)
    result = judged("audit", table)
    assert result.findings[0].details["failing_period"]["ends"][1] == "2025-12-01"
    assert "date_order" in [each.code for each in result.messages]


def test_a_failing_period_leads_the_page_ahead_of_a_gap_that_is_merely_open():
    table = year(is_fair=False).assign(age=lambda t: np.where(t.index < 12, "old", "young"))
    result = evenhand.audit(table, group=["age", "sex"], decision="hired", depth=1)
    assert [each.verdict for each in result.findings] == ["inconclusive"] * 2
    assert "October" in str(result).split("\n\n")[0]


def test_nor_does_keeping_each_persons_latest_row():
    table = year(is_fair=False).drop(1).assign(id=lambda t: t.index)
    earlier = table.assign(decided="2024-12-01", hired=False)
    result = judged("audit", pd.concat([earlier, table]), unique="id", keep="max:decided")
    assert result.rows.used == len(table)
    assert result.findings[0].details["failing_period"]["column"] == "decided"


def test_nor_does_an_unused_column_that_cannot_be_read(tmp_path):
    """A formula that no spreadsheet has calculated is refused wherever it is used."""
    year(is_fair=False)[::4].assign(note="=1+1").to_excel(
        path := tmp_path / "year.xlsx", index=False
    )
    assert "failing_period" in judged("audit", path).findings[0].details


def test_nor_does_a_condition_on_them():
    result = judged("regression", year(is_fair=False), where="decided >= 2025-01-01")
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize("name", ["audit", "regression", "ranking"])
def test_the_first_page_is_about_the_period_that_fails(name):
    result = judged(name, year(is_fair=False))
    facts, headline = result.findings[0].facts, " ".join(str(result).split("\n\n")[0].split())
    assert facts.first.group == {"sex": "F"} and facts.first.value < 0.92 * facts.second.value
    assert "from 1 October 2025 to 31 December 2025" in headline
    assert "beyond the accepted limit" in headline


@pytest.mark.parametrize("name", ROLES)
def test_a_fair_year_with_dates_still_passes(name):
    assert judged(name, year(is_fair=True)).verdict == "within"

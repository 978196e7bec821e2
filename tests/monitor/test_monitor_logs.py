"""What real logs do, and the right answer to each."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from monitor_logs import OPTIONS, START, figures, log, people_in, watch, week
from pytest import approx
from result_codes import codes, warning
from worlds.monitor import mantel_haenszel

import evenhand
from evenhand import InputError
from evenhand.cli.main import invoke

COUNTED = {"group": "sex", "decision": "approved", "count": "people"}


@pytest.mark.parametrize("period", ["day", "week", "month", "quarter"])
def test_a_fall_that_the_years_audit_hides_raises_an_alarm(examples, period):
    path = examples / "approvals.csv"
    assert evenhand.audit(pd.read_csv(path).drop(columns="date"), **COUNTED).verdict == "within"
    result = evenhand.monitor(path, time="date", period=period, as_of="2026-01-01", **COUNTED)
    (found,) = result.findings
    assert (found.verdict, found.worst.group) == ("violation", {"sex": "female"})
    first, last = ["2025-07-01"] * 2 if period == "quarter" else ["2025-07-14", "2025-08-18"]
    assert first <= found.onset <= last and found.onset <= found.alarm
    rows = pd.read_csv(path).query(
        "@found.details['measured'][0] <= date <= @found.details['measured'][1]"
    )
    rows["period"] = pd.to_datetime(rows.date).dt.to_period(period[0].upper())
    rows["chosen"] = rows.people * (rows.approved == "yes")
    events, totals = (
        rows.pivot_table(name, "period", "sex", "sum")[["male", "female"]].to_numpy()
        for name in ("chosen", "people")
    )
    assert found.worst.value == approx(np.exp(mantel_haenszel(events, totals)[0]))
    assert 0.68 < found.worst.joint_high < 0.8


@pytest.mark.parametrize(("period", "code"), [("week", "W"), ("month", "M"), ("quarter", "Q")])
def test_a_periods_figures_are_those_of_its_audit(period, code):
    rows = log(weeks=28).assign(y=lambda t: t.y.mask(t.index % 50 == 0))
    result = watch(rows, period=period, outcome="y", reference="g=a")
    starts = rows.date.dt.to_period(code).dt.start_time.dt.strftime("%Y-%m-%d")
    assert {e.period for e in result.estimates} == {None, *starts}
    day = starts.unique()[1]
    audit = evenhand.audit(
        rows[starts == day], group="g", decision="d", outcome="y", reference="g=a"
    )
    for metric, kind in [("favourable_rate", "ratio"), ("false_positive_rate", "difference")]:
        for ours, theirs in [
            (result.estimate(metric, "b", period=day), audit.estimate(metric, "b")),
            (result.gap(metric, "b", kind, period=day), audit.gap(metric, "b", kind)),
        ]:
            assert (ours.value, ours.low, ours.high) == approx(
                (theirs.value, theirs.low, theirs.high)
            )


def test_within_speaks_of_a_stated_recent_window():
    rows = log(weeks=40)
    result = watch(rows)
    (found,) = result.to_dict()["findings"]
    assert (found["verdict"], found["alarm"], found["onset"]) == ("within", None, None)
    assert found["details"]["window"] == [week(26), "2026-10-11"]
    assert f"{week(26)} to 2026-10-11" in found["summary"]
    assert (
        result.estimate("selection_rate", "a").n
        == ((rows.date >= week(26)) & (rows.g == "a")).sum()
    )
    thin = rows[(rows.date < week(26)) | (rows.index % 100 == 0)]
    assert watch(thin).verdict == "inconclusive"
    stale = watch(rows, as_of="2027-06-01")
    assert stale.verdict == "undefined" and "2026-10-11" in warning(stale, "log_stale").text


def test_a_fall_at_the_end_of_a_passing_window_stops_the_pass():
    rows = log(ratio=0.62, fall=27)
    pooled = rows[rows.date >= week(16)].drop(columns="date")
    assert evenhand.audit(pooled, group="g", decision="d").verdict == "within"
    (found,) = watch(rows).findings
    assert (found.verdict, codes(found)) == ("inconclusive", {"rising"})


def test_an_open_period_raises_no_alarm_and_allows_no_pass():
    rows = log(weeks=20, size=1000, ratio=0.3, fall=19)
    (found,) = watch(rows).findings
    assert (found.verdict, found.alarm, codes(found)) == ("inconclusive", None, {"open_period"})
    assert watch(rows, as_of=week(20)).findings[0].alarm == week(19)
    with pytest.raises(InputError, match="rows dated 2026-05-24, after"):
        watch(rows, as_of=week(19))


def test_a_window_beyond_the_limit_is_one_look_and_no_alarm():
    counts = {"g": list("aabb"), "d": [1, 0] * 2, "n": [500, 500, 345, 655], "date": [week(0)] * 4}
    assert evenhand.audit(counts, group="g", decision="d", count="n").verdict == "violation"
    (found,) = watch(counts, count="n", as_of=week(1)).findings
    assert (found.verdict, found.alarm, codes(found)) == ("inconclusive", None, {"one_look"})


def test_blank_recent_outcomes_are_pending():
    rows = log(weeks=40, size=2500)
    rows.loc[rows.date > rows.date.max() - pd.Timedelta(days=90), "y"] = None
    waiting = watch(rows, outcome="y", outcome_after=90)
    assert waiting.finding("equal_opportunity").verdict == "within"
    assert waiting.finding("equal_opportunity").details["window"][1] < week(27)
    unaware = watch(rows, outcome="y")
    assert unaware.finding("equal_opportunity").verdict != "within"
    assert "outcome_after" in warning(unaware, "outcomes_missing").options
    for result in (waiting, unaware):
        assert not any(finding.alarm for finding in result.findings)
        late = result.estimate("true_positive_rate", "a", period=week(35))
        assert late.value is None and late.undefined.startswith("pending")
        assert result.estimate("selection_rate", "a", period=week(35)).n > 1000
    for early in (
        watch(rows.assign(y=None), outcome="y"),
        watch(rows, outcome="y", outcome_after=400),
    ):
        assert "pending" in early.finding("equalized_odds").summary


def test_error_rates_wait_where_bad_outcomes_come_early():
    """b's loans run longer, and read as not repaid until they are."""
    rows = log(size=2000)
    is_young = rows.date > rows.date.max() - pd.Timedelta(days=60)
    rows["y"] = rows.y.mask(is_young & (rows.g == "b"), 0)
    assert watch(rows, outcome="y").finding("predictive_parity").alarm
    result = watch(rows, outcome="y", outcome_after=60)
    assert not any(finding.alarm for finding in result.findings)
    assert max(g.period for g in result.gaps if g.period and g.kind == "difference") == week(20)


def test_outcomes_that_matured_and_are_missing_can_neither_feign_a_gap_nor_hide_one():
    rows = log(size=2000)
    lost = (rows.g == "b") & (rows.d == 1) & (rows.y == 1) & (rows.index % 2 == 0)
    options = {"outcome": "y", "outcome_after": 7, "criterion": "equal_opportunity"}
    assert watch(rows[~lost], **options).verdict == "violation"
    assert watch(rows.assign(y=rows.y.mask(lost)), **options).verdict == "inconclusive"
    unfair = log(size=2000, ratio=0.5).assign(y=lambda t: t.y.mask(t.index % 20 == 0))
    assert watch(unfair, **options).verdict == "violation"


def test_a_group_is_tested_from_when_it_appears_and_skipped_while_absent():
    rows = log(weeks=45, size=600, ratio=0.5, groups="abc")
    is_gone = (rows.date < week(22)) | rows.date.between(week(23), "2026-06-21")
    result = watch(rows[(rows.g != "b") | ~is_gone])
    (found,) = result.findings
    assert (found.worst.group, found.onset) == ({"g": "b"}, week(22))
    assert week(22) <= found.alarm <= week(27)
    periods = {e.period for e in result.estimates if e.group == {"g": "b"}}
    assert week(22) in periods and not {week(21), week(23)} & periods


def test_a_group_that_has_left_is_named():
    rows = log(size=900, groups="abc")
    rows = rows[(rows.g != "c") | (rows.date < week(10))]
    assert "nobody in g c" in watch(rows).findings[0].summary
    assert watch(rows, reference="g=c").verdict == "undefined"


def products(penalty, kinds=2):
    random, rows = np.random.default_rng(0), log(weeks=40, size=1500)
    is_late_b = (rows.g == "b") & (rows.date >= week(20))
    is_hard = random.random(len(rows)) < np.where(is_late_b, 0.85, 0.4)
    rows["product"] = 2 * random.integers(0, kinds // 2, len(rows)) + is_hard
    chance = np.where(is_hard, 0.3, 0.8) * np.where(is_late_b, penalty, 1)
    return rows.assign(d=random.random(len(rows)) < chance)


def test_a_shift_in_the_mix_of_fair_products_raises_no_alarm_within_strata():
    pooled, within = watch(products(1)), watch(products(1), strata="product")
    assert pooled.findings[0].alarm
    assert (within.verdict, within.findings[0].alarm) == ("within", None)


def test_a_gap_spread_thinly_over_strata_is_found_across_them():
    (found,) = watch(products(0.65, kinds=30), strata="product").findings
    assert found.worst.stratum == {"product": "(standardised)"}
    assert found.worst.value == approx(0.65, abs=0.04)
    assert week(19) <= found.onset <= week(21)


def test_an_alarm_names_its_intersection_criterion_and_direction():
    rows = log(size=2000).assign(h=lambda t: np.where(t.index % 2, "u", "v"))
    is_hit = (rows.g == "b") & (rows.h == "u") & (rows.y == 0) & (rows.date >= week(15))
    rows.loc[is_hit & (rows.index % 3 == 0), "d"] = 1
    result = watch(rows, group=["g", "h"], outcome="y", positive_is="burden")
    found = result.finding("predictive_equality", ["g", "h"])
    assert (found.worst.group, found.onset) == ({"g": "b", "h": "u"}, week(15))
    assert 0.05 < found.worst.joint_low < 0.7 / 3 < found.worst.joint_high
    assert result.finding("equalized_odds", ["g", "h"]).alarm == found.alarm
    assert result.finding("equal_opportunity", ["g", "h"]).alarm is None


def test_a_reference_that_falls_behind_is_still_the_reference():
    gap = watch(log(ratio=0.5), reference="g=b").findings[0].worst
    assert (gap.reference, gap.value) == ({"g": "b"}, approx(2, abs=0.15))
    assert 1.25 < gap.joint_low < 2
    shut_out = watch(log(ratio=0), reference="g=b").findings[0]
    assert (shut_out.verdict, shut_out.worst.value) == ("violation", None)


def test_an_alarm_stands_after_the_gap_has_closed():
    rows = pd.concat([log(ratio=0.4, fall=4)[:4000], log(seed=1)[4000:]])
    (found,) = watch(rows).findings
    assert (found.verdict, found.details["measured"]) == ("violation", [week(4), "2026-03-15"])
    assert "stands until acknowledged" in found.summary


def test_what_else_moved_is_told_beside_the_alarm():
    random, rows = np.random.default_rng(0), log(ratio=0.5, fall=15)
    is_late = rows.date >= week(15)
    rows["s"] = random.normal(size=len(rows)) * np.where(is_late & (rows.g == "a"), 2, 1)
    rows["s"] -= is_late & (rows.g == "b")
    rows["g"] = rows.g.mask(is_late & (rows.index % 10 == 0))
    result = watch(rows, score="s", outcome="y", criterion="demographic_parity")
    records = [*result.table("moved").records(), *result.table("moved_scores").records()]
    moved = {(r["measure"], r["group"]): r["after"] for r in records if r["moved"]}
    late = rows[is_late & (rows.date < week(29))].groupby("g").s
    assert moved == {
        ("unknown_share", "g"): approx(0.1),
        ("mean_score", "g b"): approx(late.mean().b),
        ("score_spread", "g a"): approx(late.std(ddof=0).a),
    }
    assert {"base_rate", "population_share"} <= {r["measure"] for r in records}
    assert "unknown share of g went from 0.0% to 10.0%" in result.findings[0].summary


def test_ambiguous_dates_are_refused_until_something_settles_them(tmp_path):
    def rows(*dates):
        return {"date": list(dates) * 2, "g": sorted("ab" * len(dates)), "d": [1] * 2 * len(dates)}

    def days(data, **more):
        return sorted({e.period for e in watch(data, period="day", **more).estimates if e.period})

    with pytest.raises(InputError, match="could be 2026-03-04 or 2026-04-03"):
        days(rows("03/04/2026"))
    assert days(rows("03/04/2026"), date_format="MM/DD/YYYY") == ["2026-03-04"]
    state = tmp_path / "s.json"
    assert days(rows("03/04/2026 09:30", "25/04/2026"), state=state)[0] == "2026-04-03"
    assert days(rows("01/05/2026"), state=state)[-1] == "2026-05-01"
    with pytest.raises(InputError, match="nothing is dated between 2026-01-01 and 9999-12-31"):
        days(rows("2026-01-01", "9999-12-31"))


def test_an_instant_is_of_the_day_in_its_own_zone():
    rows = log(weeks=2)
    local = (rows.date + pd.Timedelta(hours=23)).dt.tz_localize("America/New_York")
    assert figures(watch(rows.assign(date=local))) == figures(watch(rows))


@pytest.mark.parametrize("column", ["date", "d"])
def test_rows_that_lack_a_value_are_accounted_for_and_can_stop_a_pass(column):
    rows = log()
    lost = (rows.g == "b") & (rows.index % 5 == 0)
    result = watch(rows.assign(**{column: rows[column].mask(lost)}))
    reason = {"date": "missing time", "d": "missing decision"}[column]
    assert result.rows.left_out == {reason: lost.sum()}
    assert people_in(result) == result.rows.used == (~lost).sum()
    (found,) = result.findings
    assert (found.verdict, codes(found)) == ("inconclusive", {"uneven_loss"})
    assert found.coverage == approx(0.9, abs=0.01)


def test_counts_and_saved_tallies_give_what_rows_give():
    rows = log(weeks=12, ratio=0.5, fall=6)
    counts = rows.groupby(["date", "g"]).d.agg(n="size", hired="sum").reset_index()
    tally = evenhand.tally(rows, group="g", decision="d", strata="date")
    expected = figures(watch(rows))
    assert figures(watch(counts, decision=None, count="n", selected="hired")) == expected
    assert figures(evenhand.monitor(tally, time="date")) == expected


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"time": None}, "needs time"),
        ({"time": "g"}, "both a group and the time"),
        ({"time": "y"}, "should hold dates"),
        ({"criterion": "equalized_odds"}, "needs outcomes"),
        ({"outcome_after": 3}, "is about outcomes"),
        ({"acknowledge": "fixed"}, "is about a state"),
        ({"as_of": "soon"}, "give a day such as"),
        ({"unique": "y", "state": "s.json"}, "earlier pieces"),
    ],
)
def test_options_that_cannot_work_are_refused(options, said):
    with pytest.raises(InputError) as caught:
        watch(log(weeks=1), **options)
    assert said in str(caught.value).replace("--", "").replace("`", "").replace("=", "")


def test_the_gate_and_the_gauges(tmp_path, capsys):
    hostile = 'b"} 1 \\ <i>'
    flags = [word for name, value in OPTIONS.items() for word in (f"--{name}", value)]
    flags += ["--gate", "--prometheus", f"{tmp_path}/m.prom", "--html", f"{tmp_path}/r.html"]
    for rows, code in [(log(), 0), (log(size=7), 3), (log(ratio=0.4, fall=20), 1)]:
        rows.replace({"b": hostile}).to_csv(tmp_path / "log.csv", index=False)
        assert invoke(["monitor", f"{tmp_path}/log.csv", *flags, "--json", "-"]) == code
        (found,) = json.loads(capsys.readouterr().out)["findings"]
    label = r'(\w+)="((?:[^"\\\n]|\\["\\n])*)"'
    samples = {}
    for line in (tmp_path / "m.prom").read_text().splitlines():
        if not re.fullmatch(r"# (HELP \w+ .+|TYPE \w+ gauge)", line):
            name, labels, *_, value = re.fullmatch(
                rf"(\w+){{((?:{label},?)*)}} (\S+)", line
            ).groups()
            labels = {k: json.loads(f'"{v}"') for k, v in re.findall(label, labels)}
            samples.setdefault(name.removeprefix("evenhand_"), []).append((labels, float(value)))
    assert [samples[name][0][1] for name in ("gate_code", "alarm", "evidence")] == [1, 1, 1]
    assert samples["onset_timestamp_seconds"][0][1] == (START + pd.Timedelta(weeks=20)).timestamp()
    assert samples["gap"][0][0]["group"] == hostile
    assert samples["gap"][0][1] == approx(found["worst"]["value"])
    page = (tmp_path / "r.html").read_text()
    assert "<i>" not in page
    # Week 20 of 0 to 29.
    assert '<svg class="event onset" x="69.0%">' in page and 'class="event alarm"' in page

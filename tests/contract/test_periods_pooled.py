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


@pytest.mark.parametrize("name", ROLES)
def test_a_year_does_not_pass_while_a_quarter_of_it_is_shown_to_fail(name):
    table = year(is_fair=False)
    assert judged(name, table.drop(columns="decided")).verdict == "within"
    result = judged(name, table)
    assert result.verdict == "inconclusive"
    (doubt,) = {c for each in result.findings for c in each.caveats if c.code == "periods_pooled"}
    *_, strata, _, bins = shlex.split(doubt.next_step.removesuffix("."))
    assert judged(name, table, strata=strata, bins=bins).verdict == "violation"


@pytest.mark.parametrize("name", ROLES)
def test_a_fair_year_with_dates_still_passes(name):
    assert judged(name, year(is_fair=True)).verdict == "within"

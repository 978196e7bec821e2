"""The employment exhibit, against published cases and SciPy."""

import re
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

import evenhand
from evenhand.render.digest import Digest
from evenhand.render.files import rendered

THREE = [(0, 4, 2, 4), (1, 3, 3, 5), (1, 6, 2, 4)]


def pools(counts):
    """From the selected and the people among women, and then among men, in each pool."""
    rows = [
        (f"p{at}", at % 2, sex, n, x)
        for at, (x1, n1, x2, n2) in enumerate(counts)
        for sex, x, n in (("women", x1, n1), ("men", x2, n2))
    ]
    return pd.DataFrame(rows, columns=["pool", "site", "sex", "n", "hired"]).query("n > 0")


def audit(counts, **options):
    usual = {"group": "sex", "count": "n", "selected": "hired", "reference": "sex=men"}
    return evenhand.audit(pools(counts), profile="us-employment", **usual | options)


def summary(result):
    return {row["test"]: row for row in result.table("customary_tests").records()}


def test_three_small_pools():
    result = audit(THREE, strata="pool")
    (row,) = result.table("multiple_pools").records()
    assert (row["group"], row["shortfall"]) == ("women", approx(2.3))
    assert (row["z"], row["exact_p"]) == (approx(-1.863, abs=5e-4), approx(0.0687, abs=5e-5))
    overall = result.table("employment_tests").records()[0]
    assert (overall["job"], overall["shortfall"], overall["z"]) == ("all", approx(2.3), row["z"])
    assert "exact test decides" in summary(result)["Two standard deviations"]["detail"]


@pytest.mark.parametrize("seed", range(3))
def test_many_pools_agree_with_scipy_and_statsmodels(seed):
    random = np.random.default_rng(seed)
    n1, n2 = random.integers(0, 9, (2, 150))
    counts = np.transpose([random.binomial(n1, 0.25), n1, random.binomial(n2, 0.35), n2])
    result = audit(counts.tolist(), strata="pool", roll_up="site")
    both = [each for each in counts if each[1] and each[3]]
    chances = (stats.hypergeom(a + b, x + y, a).pmf(np.arange(a + 1)) for x, a, y, b in both)
    total, seen = reduce(np.convolve, chances), sum(each[0] for each in both)
    tables = StratifiedTable([[[x, a - x], [y, b - y]] for x, a, y, b in both])
    (row,) = result.table("multiple_pools").records()
    assert row["pools"] == len(both)
    assert row["exact_p"] == approx(total[: seen + 1].sum(), rel=1e-9)
    assert row["two_sided_p"] == approx(total[total <= total[seen] * (1 + 1e-7)].sum(), rel=1e-9)
    assert row["z"] ** 2 == approx(tables.test_null_odds().statistic)
    assert result.table("employment_tests").records()[0]["ratio"] == approx(tables.riskratio_pooled)
    sites = result.table("pools_rolled_up").records()
    assert len(sites) == 2
    assert sum(each["shortfall"] for each in sites) == approx(row["shortfall"])


def test_berkeley_by_department_has_women_over_expectation(shared_data):
    options = {"group": "Gender", "decision": "Admit=Admitted", "count": "Freq"}
    result = evenhand.audit(
        shared_data / "berkeley.csv", strata="Dept", profile="us-employment", **options
    )
    rows = result.table("employment_tests").records()
    for row in (rows[0], *result.table("multiple_pools").records()):
        assert (row["group"], round(row["shortfall"], 1)) == ("Female", -15.4)
        assert round(row["z"], 2) == 1.23
    assert {row["reference"] for row in rows} == {"Male"}
    assert "155" not in str(result)
    assert "the comparison group in 1 (A)" in summary(result)["Two standard deviations"]["detail"]


def test_castaneda_against_availability():
    jurors = pd.DataFrame({"origin": ["Mexican-American", "other"], "n": [339, 531]})
    options = {"decision": "origin", "count": "n", "expected": "Mexican-American=0.791,other=0.209"}
    row = evenhand.compare(jurors, **options).table("availability").records()[0]
    assert (round(row["shortfall"]), round(row["z"], 1)) == (349, -29.1)
    assert row["exact_p"] == approx(stats.binom.cdf(339, 870, 0.791), rel=1e-6, abs=0)
    assert summary(evenhand.compare(jurors, profile="us-employment", **options))[
        "Against availability"
    ]["flags"]


def test_page_one_is_not_green_while_a_customary_test_flags():
    flagged, clean = audit([(4500, 10000, 5000, 10000)]), audit([(4990, 10000, 5000, 10000)])
    assert flagged.verdict == clean.verdict == "within"
    assert [row["flags"] for row in summary(flagged).values()] == [False, True]
    assert str(flagged).startswith("WITHIN, BUT FLAGGED") and str(clean).startswith("WITHIN  ")
    for result, tone in ((flagged, "inconclusive"), (clean, "within")):
        top = rendered([result], "html").partition("</header>")[0]
        assert re.findall(r'class="(?:conclusion|badge) (\w+)', top) == [tone, tone]
    assert Digest([clean, flagged]).tone == "inconclusive"


def test_shortfall_has_one_meaning():
    result = audit([(12, 40, 48, 80)])
    assert "8.0 fewer hired" in summary(result)["Two standard deviations"]["detail"]
    assert result.findings[0].facts.excess_people is None
    assert "people" not in result.findings[0].details


def test_a_layoff_is_told_as_one_and_is_flagged_on_the_rates_laid_off():
    table = pools([(60, 500, 15, 500)]).rename(columns={"hired": "laid_off"})
    options = {"count": "n", "selected": "laid_off", "positive_is": "burden"}
    result = evenhand.audit(table, group="sex", profile="us-employment", **options)
    row = result.table("employment_tests").records()[0]
    assert (row["adverse"], row["adverse_ratio"], row["shortfall"]) == (60, approx(4), 22.5)
    assert (row["below_four_fifths"], row["adverse_above_five_fourths"]) == (False, True)
    rule, deviations = summary(result).values()
    assert rule["flags"] and "laid off at 4.000 times" in rule["detail"]
    assert "22.5 more laid off" in deviations["detail"]


def test_in_a_small_pool_fishers_test_decides():
    result = audit([(0, 5, 3, 5)])
    row = result.table("employment_tests").records()[0]
    assert row["z"] < -2 and row["fisher_p"] == approx(stats.fisher_exact([[0, 5], [3, 2]]).pvalue)
    assert not row["significant"] and not summary(result)["Two standard deviations"]["flags"]


def test_among_small_pools_the_finding_cites_their_average():
    result = audit([(1, 8, 3, 8), (2, 8, 2, 8), (0, 6, 2, 6), (3, 9, 2, 9)] * 6, strata="pool")
    assert result.verdict == "inconclusive"
    assert result.findings[0].worst.stratum == {"pool": "(standardised)"}


def test_a_pool_without_the_comparison_group_is_said_to_be_untested():
    rows = [("a", "W", 500, 300), ("a", "B", 500, 295), ("b", "B", 50, 5), ("b", "H", 50, 25)]
    table = pd.DataFrame(rows, columns=["pool", "race", "n", "hired"])
    options = {"count": "n", "selected": "hired", "strata": "pool", "profile": "us-employment"}
    result = evenhand.audit(table, group="race", **options)
    assert "comparison group: 1 pool" in summary(result)["Four-fifths rule"]["detail"]


def test_declined_offers_among_the_selected_are_not_taken_for_a_harm():
    table = pd.DataFrame({"sex": ["F", "M"] * 30, "end": ["Hired", "Offer Declined", "No"] * 20})
    result = evenhand.audit(table, group="sex", decision="end=Hired,Offer Declined")
    assert not Digest([result]).first_page.caution


def test_a_pool_that_lies_in_two_departments_is_not_rolled_up():
    with pytest.raises(evenhand.InputError, match=r'has both "men" and "women" for "sex"'):
        audit(THREE, strata="pool", roll_up="sex")
    with pytest.raises(evenhand.InputError, match="sums pools"):
        audit(THREE, roll_up="site")

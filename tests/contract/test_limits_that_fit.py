"""Verdicts of the analyses that call a model or compare distributions, on scores of any scale."""

import numpy as np
import pandas as pd
import pytest
from result_codes import codes
from scipy import stats
from sklearn.linear_model import LinearRegression

import evenhand

LETTERS = [f"{{name}} wrote letter {number} in {{his}} own hand." for number in range(200)]


def people(size=2000):
    random = np.random.default_rng(0)
    return pd.DataFrame({"g": np.arange(size) % 2, "x": random.normal(size=size)})


def scoring(score):
    """A model of texts, from a function of a letter's number and of whether it is a woman's."""
    return lambda texts: [score(int(text.split()[-5]), " her " in text) for text in texts]


def retriever(number, is_woman):
    return 0.73 + 0.066 * (number * 37 % 200) / 200 - 0.027 * is_woman


def test_a_retrievers_narrow_scores_do_not_pass_by_a_wide_limit():
    (finding,) = evenhand.swap(LETTERS, model=scoring(retriever)).findings
    assert finding.verdict == "inconclusive"
    assert codes(finding) & {"wide_limit", "unseen"}
    relative = evenhand.swap(LETTERS, model=scoring(retriever), tolerance="1%")
    assert relative.verdict == "violation"
    assert relative.findings[0].tolerance == pytest.approx(0.0075, abs=1e-4)


def test_more_texts_do_not_make_a_wide_limit_fit():
    letters = [text.replace("letter ", f"letter {copy}") for text in LETTERS for copy in (1, 2)]
    options = {"only_these_names": True, "names_per_group": 2}
    (finding,) = evenhand.swap(letters, model=scoring(retriever), **options).findings
    assert (finding.verdict, "wide_limit" in codes(finding)) == ("inconclusive", True)
    blind = scoring(lambda number, _: retriever(number, False))
    assert evenhand.swap(letters, model=blind, **options).verdict == "within"


@pytest.mark.parametrize("every", [1, 2])
def test_refusing_one_groups_texts_is_a_violation_of_its_own(every):
    model = scoring(lambda number, is_woman: np.nan if is_woman and number % every == 0 else 0.5)
    result = evenhand.swap(LETTERS, model=model, names_per_group=2)
    finding = result.finding("refusal_parity")
    assert (result.verdict, finding.verdict) == ("violation", "violation")
    assert (finding.worst.group, finding.worst.value) == ({"gender": "female"}, 1 / every)


def test_calls_that_fail_alike_are_shown_to_be_within():
    model = scoring(lambda number, _: np.nan if number % 100 == 0 else number / 200)
    refusals = evenhand.swap(LETTERS, model=model).finding("refusal_parity")
    assert (refusals.verdict, refusals.worst.value) == ("within", 0)


def test_a_swaps_interval_is_that_of_the_paired_t_test():
    change = np.random.default_rng(0).normal(0.1, 0.1, 12)
    model = scoring(lambda number, is_woman: 0.5 - change[number] * is_woman)
    gap = evenhand.swap(LETTERS[:12], model=model, only_these_names=True).gaps[0]
    test = stats.ttest_1samp(-change, 0)
    assert (gap.low, gap.high, gap.p_value) == pytest.approx(
        (*test.confidence_interval(), test.pvalue)
    )


@pytest.mark.parametrize("ties", [[100], [0], [0, 100]])
def test_a_heavy_tie_does_not_swallow_the_bands(ties):
    table, random = people(20_000), np.random.default_rng(1)
    is_tied = table.index // 2 % 100 < 91
    apart = 10 + 40 * (table.g + random.random(len(table)))
    table["s"] = np.where(is_tied, np.take(ties, table.index // 2 % len(ties)), apart)
    (finding,) = evenhand.compare(table, group="g", score="s").findings
    assert finding.verdict == "violation"
    assert finding.worst.value == pytest.approx(0.09, abs=0.011)


@pytest.mark.parametrize(("distance", "rate"), [("tv", 0.04), ("js", 0.003), ("kl", 0.004)])
def test_a_rare_class_that_one_group_never_gets_does_not_pass(distance, rate):
    table = {"g": list("aabb"), "d": ["no", "yes"] * 2}
    options = {"group": "g", "decision": "d", "count": "n", "distance": distance}
    n = round(1e6 * rate)
    assert evenhand.compare(table | {"n": [10**6, n, 10**6, 1]}, **options).verdict != "within"
    assert evenhand.compare(table | {"n": [10**6, n, 10**6, n]}, **options).verdict == "within"


CAUSAL = {"protected": "g", "graph": "g, x -> f"}


@pytest.mark.parametrize("method", ["strata", "structural"])
def test_a_single_precision_score_reaches_its_threshold(method):
    def model(rows):
        return np.where(rows.g == 1, 0.7, 0.1).astype(np.float32)

    options = {"threshold": 0.7, "method": method, "tolerance": 0.9}
    result = evenhand.counterfactual(people(600), model=model, **CAUSAL, **options)
    assert result.verdict == "violation"
    assert abs(result.findings[0].worst.value) == pytest.approx(1, abs=1e-3)


def squeezed(effect):
    return lambda rows: 0.75 + 0.01 * rows.x.clip(-3, 3) - effect * rows.g


def analysed(name, effect, **options):
    table, model = people(), squeezed(effect)
    if name == "individual":
        return evenhand.individual(table, model=model, group="g", feature="x", **options)
    if name == "certify":
        fitted = LinearRegression().fit(table, model(table))
        return evenhand.certify(table, model=fitted, **CAUSAL, **options)
    return evenhand.counterfactual(table, model=model, method=name, **CAUSAL, **options)


@pytest.mark.parametrize("name", ["strata", "structural", "individual", "certify"])
def test_no_limit_passes_that_scores_in_a_narrow_band_could_not_fail(name):
    result = analysed(name, 0.027)
    assert result.verdict == "inconclusive"
    assert any("wide_limit" in codes(finding) for finding in result.findings)
    if name != "individual":
        assert analysed(name, 0.001).verdict == "within"


@pytest.mark.parametrize("name", ["strata", "structural", "individual"])
def test_a_percentage_is_of_the_mean_score(name):
    result = analysed(name, 0.027, tolerance="2%")
    assert result.verdict == "violation"
    assert any("0.0147, which is 2% of the mean" in line for line in result.setup["reading"])


def test_a_small_direct_effect_does_not_pass_beside_a_large_gap_in_the_table():
    table = people().assign(x=lambda t: t.x + 0.5 * t.g)
    model = LinearRegression().fit(table, table.x + 0.01 * table.g)
    (finding,) = evenhand.certify(table, model=model, protected="g").findings
    assert (finding.verdict, "proxies_untested" in codes(finding)) == ("inconclusive", True)
    assert evenhand.certify(people(), model=model, protected="g").verdict == "within"


def test_a_gap_in_a_table_of_counts_is_that_of_its_people():
    counts = pd.DataFrame({"g": [0, 0, 0, 1, 1, 1], "x": [0.0, 1.0, 2.0] * 2})
    counts["n"] = [500, 400, 300, 300, 400, 500]
    model = LinearRegression().fit(counts[["g", "x"]], counts.x + 0.01 * counts.g)
    (finding,) = evenhand.certify(counts, model=model, protected="g", count="n").findings
    assert (finding.verdict, "proxies_untested" in codes(finding)) == ("inconclusive", True)


def test_neighbours_do_not_pass_by_a_slope_that_only_twins_could_fail():
    # Neighbours in x differ at random, but by less than the slope allows at their distance.
    table = people(200).assign(x=np.arange(200.0), z=np.random.default_rng(1).random(200))
    options = {"group": "g", "feature": "x", "unit": "x=10", "neighbours": 2, "tolerance": 0.001}
    result = evenhand.individual(table, model=lambda t: 0.5 + 0.02 * t.z, **options)
    everyone = result.finding("individual_fairness", [])
    assert (everyone.verdict, "wide_limit" in codes(everyone)) == ("inconclusive", True)

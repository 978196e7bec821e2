"""Recovered counterfactuals against worlds whose noise is known."""

import numpy as np
import pandas as pd
import pytest
from result_codes import codes
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from statsmodels.regression.linear_model import WLS
from structural_worlds import CURVED, LINEAR, STEPPED, structural, unfair, verdict

TO_ZERO = {"reference": {"A": 0}}


@pytest.mark.long
@pytest.mark.parametrize(
    ("world", "family", "error"),
    [(LINEAR, "linear", 0.006), (CURVED, "flexible", 0.012), (STEPPED, "boosted", 0.015)],
)
def test_counterparts_match_the_truth(world, family, error):
    data, other = world.sample(4000, seed=1)
    truth = (unfair(data) - unfair(other))[data.A == 1]
    # An interval from half-samples varies with how they are dealt, so several deals are judged.
    widths, held, misses = [], [], {}
    for seed in range(5):
        result = structural(data, unfair, worst=5, seed=seed, **TO_ZERO)
        assert verdict(result) == "violation"
        assert result.table("mechanisms").records()[0]["fit"] in (family, "boosted")
        gap, share = result.gap("counterfactual_effect", "1"), result.estimate("changed_share", "1")
        widths.append(gap.high - gap.low)
        held += [
            gap.low < truth.mean() < gap.high,
            share.low < (truth.abs() > 0.05).mean() < share.high,
        ]
        for row in result.table("counterfactual_distribution").records():
            true = truth.quantile(row["percentile"] / 100)
            held.append(row["low"] < true < row["high"])
            misses.setdefault(row["percentile"], []).append(abs(row["effect"] - true))
        for person in result.table("counterparts").records():
            assert truth[person["row"] - 1] > truth.quantile(0.75)
    assert np.mean(widths) < 0.015 and np.mean(held) >= 0.95
    assert max(map(np.mean, misses.values())) < error


def test_declared_mechanisms_give_each_person_exactly():
    data, other = CURVED.sample(300, seed=2)
    declared = {"M": lambda p: CURVED.m(p.A, p.Z), "W": lambda p: CURVED.w(p.A, p.M)}
    result = structural(data, unfair, mechanisms=declared, worst=25, threshold=0.5, **TO_ZERO)
    people = result.table("counterparts").records()
    assert len(people) == 25
    for person in people:
        assert person["counterpart"] == pytest.approx(unfair(other)[person["row"] - 1])
        assert person["low"] == pytest.approx(person["high"])
    flips = ((unfair(data) >= 0.5) != (unfair(other) >= 0.5))[data.A == 1]
    assert result.estimate("flipped_share", "1").value == pytest.approx(flips.mean())


@pytest.mark.parametrize("world", [LINEAR, CURVED])
def test_a_model_of_the_residuals_is_within(world):
    assert verdict(structural(world.sample(8000, seed=3)[0], world.fair)) == "within"


def test_intervals_cover_and_include_the_fitting_error():
    # With a linear model everyone changes alike, so all of the error comes from the fit.
    def model(t):
        return 0.05 * t.M + 0.02 * t.W

    covered = flagged = 0
    for seed in range(20):
        data = LINEAR.sample(150, seed)[0]
        result = structural(data, model, tolerance=0.056 + 1e-6, **TO_ZERO)
        covered += result.gaps[0].low < 0.056 < result.gaps[0].high
        assert result.gaps[0].high - result.gaps[0].low < 0.08
        flagged += verdict(result) == "violation"
    # The truth is at the limit, where one end of the interval may miss in 2.5% of samples.
    assert covered >= 17 and flagged <= 2


def test_a_fair_decision_with_a_cut_off_is_not_flagged():
    for seed in range(5):
        data = LINEAR.sample(250, seed)[0]
        result = structural(data, lambda t: LINEAR.fair(t) > 0.5, max_share=0.01)
        assert verdict(result) != "violation"


def spread_world(people=3000):
    random = np.random.default_rng(4)
    a = random.integers(2, size=people)
    return pd.DataFrame({"A": a, "M": 2 * a + (1 + 2 * a) * random.normal(size=people)})


def standardised(t):
    return expit((t.M - 2 * t.A) / (1 + 2 * t.A))


def test_a_poor_fit_supports_neither_verdict():
    for model in (standardised, lambda t: 0.01 * (t.M - 2 * t.A)):
        result = structural(spread_world(), model, "A -> M", fit={"M": "linear"})
        assert verdict(result) == "inconclusive"
        assert "noise of M differs with A" in result.findings[0].summary


def test_a_poor_fit_does_not_hide_an_average_effect():
    data = spread_world()
    result = structural(data, lambda t: expit(t.M), "A -> M", fit={"M": "linear"}, **TO_ZERO)
    means = expit(data.M).groupby(data.A).mean()
    assert verdict(result) == "violation"
    assert result.gaps[0].value == pytest.approx(means[1] - means[0])


def test_a_declared_pair_handles_noise_that_is_not_added():
    pair = (lambda p, u: 2 * p.A + (1 + 2 * p.A) * u, lambda p, m: (m - 2 * p.A) / (1 + 2 * p.A))
    result = structural(spread_world(), standardised, "A -> M", mechanisms={"M": pair})
    assert verdict(result) == "within"


@pytest.mark.parametrize("stated", [{"fit": {"M": "linear"}}, {"mechanisms": {"M": lambda p: p.A}}])
def test_a_wrong_stated_mechanism_blocks_within(stated):
    data = STEPPED.sample(1500, seed=5)[0]
    result = structural(data, lambda t: 0.001 * t.M, **stated)
    assert verdict(result) == "inconclusive"
    assert "poor_fit" in codes(result.findings[0])


def test_weights_and_clusters_against_least_squares():
    data = LINEAR.sample(250, seed=6)[0].assign(person=range(250), w=lambda t: 1 + 4 * (t.Z > 0))
    options = {"fit": {"M": "linear"}, **TO_ZERO}
    weighted = structural(data, lambda t: t.M, "A -> M\nZ -> M\nZ -> A", weight="w", **options)
    repeated = structural(
        pd.concat([data] * 4), lambda t: t.M, "A -> M\nZ -> M\nZ -> A", cluster="person", **options
    )
    for result, weights in ((weighted, data.w), (repeated, 1)):
        fit = WLS(data.M, data[["A", "Z"]].assign(one=1), weights).fit(cov_type="HC1")
        gap = result.gaps[0]
        assert gap.value == pytest.approx(fit.params.A)
        assert (gap.high - gap.low) / 4 == pytest.approx(fit.bse.A, rel=0.3)


def test_a_counted_row_is_so_many_people():
    cells = pd.DataFrame({"A": [0, 0, 1, 1], "M": [1, 0, 1, 0], "n": [70, 30, 40, 60]})
    counted = structural(cells, lambda t: t.M, "A -> M", count="n", set={"A": 1})
    assert counted.estimates[0].n == 100
    assert counted.gaps[0].value == pytest.approx(0.3)


def test_row_order_does_not_matter():
    data = STEPPED.sample(400, seed=7)[0]
    first, second = (structural(d, unfair, proxies=True) for d in (data, data[::-1]))
    assert first.estimates == second.estimates
    assert first.gaps == second.gaps
    assert first.table("proxies") == second.table("proxies")


LAW = "\n".join(f"{a} -> {b}" for a in ("race", "sex") for b in ("LSAT", "UGPA", "ZFYA"))


def test_law_school(shared_data):
    path = shared_data / "law-school.csv"
    data = pd.read_csv(path)
    options = {"protected": "race", "reference": "race=White", "min_size": 1000}
    for column, published, digits in (("LSAT", -8.01, 2), ("UGPA", -0.393, 3)):
        linear = {"fit": {column: "linear"}, **options}
        result = structural(path, lambda t, column=column: t[column], LAW, **linear)
        assert round(result.gap("counterfactual_effect", "Black").value, digits) == published
    unaware = LinearRegression().fit(data[["LSAT", "UGPA"]], data.ZFYA)
    assert verdict(structural(path, unaware, LAW, **options)) == "violation"

    def groups(t):
        return np.column_stack([t.sex == 2, *(t.race == race for race in data.race.unique()[1:])])

    grades = LinearRegression().fit(groups(data), data[["LSAT", "UGPA"]])

    def residuals(t):
        return t[["LSAT", "UGPA"]].to_numpy() - grades.predict(groups(t))

    fair = LinearRegression().fit(residuals(data), data.ZFYA)

    def judged(model, tolerance):
        return verdict(structural(path, model, LAW, tolerance=tolerance, **options))

    # LSAT is a fifth more spread among Black students, so its residual is not free of race.
    assert judged(lambda t: fair.predict(residuals(t)), 0.05) != "within"
    assert judged(lambda t: fair.predict(residuals(t)), 0.2) == "within"
    assert judged(unaware, 0.2) == "violation"


def test_fitting_error_alone_is_no_violation_even_at_zero_tolerance():
    for seed in range(3):
        result = structural(CURVED.sample(2000, seed)[0], CURVED.fair, tolerance=0)
        assert verdict(result) == "inconclusive"

"""Seeded simulations of a small group beside a large one, drawn from the same distribution."""

import numpy as np
import pytest
from scipy import stats

import evenhand
from evenhand.stats.design import SurveyDesign
from evenhand.stats.moments import Moments, Powers

RUNS, SMALL = 200, 20
# How to draw errors; their mean, mean absolute value and variance.
ERRORS = {
    "normal": (lambda random, n: random.normal(size=n), 0, 0.79788, 1),
    "heavy": (lambda random, n: random.standard_t(5, n), 0, 0.94902, 5 / 3),
    "skewed": (lambda random, n: random.lognormal(size=n), 1.64872, 1.64872, 4.67077),
    "rare": (lambda random, n: 1.0 * (random.random(n) < 0.03), 0.03, 0.03, 0.0291),
}


def samples(design, errors):
    def moments(values):
        return Moments(design, Powers.of_constant(values, design.weight, design.square))

    signed = moments(errors)
    return signed.mean(), moments(abs(errors)).mean((0, np.inf)), signed.variance()


def covers(sample, truth):
    """The group's own interval, and that of the gap on which a pass rests."""
    low, high = sample.interval(0.025)
    gap_low, gap_high = sample.conservative.pairs(np.array([0]), np.array([1])).bounds(
        "difference", np.array([0.025])
    )
    return low[0] <= truth <= high[0], gap_low[0] <= 0 <= gap_high[0]


@pytest.mark.parametrize("name", ERRORS)
def test_coverage_of_estimates_and_gaps(name):
    (draw, *truths), random = ERRORS[name], np.random.default_rng(3)
    ones = np.ones(SMALL + 400)
    design = SurveyDesign((np.arange(len(ones)) >= SMALL).astype(int), 2, ones, ones, ones)
    found = [
        list(map(covers, samples(design, draw(random, len(ones))), truths)) for _ in range(RUNS)
    ]
    assert np.mean(found, axis=0).min() >= 0.92


def skewed_errors(small, shift):
    """The small group's errors are the same quantiles of a lognormal as the other's, but lower."""
    errors = [stats.lognorm.ppf((np.arange(n) + 0.5) / n, 0.75) for n in (500, small)]
    errors[1] -= shift
    outcome = np.random.default_rng(0).normal(10, 1, 500 + small)
    table = {"g": ["a"] * 500 + ["b"] * small, "y": outcome, "p": outcome + np.concatenate(errors)}
    roles = {"group": "g", "prediction": "p", "outcome": "y", "reference": "g=a"}
    return errors, lambda tolerance: evenhand.regression(table, **roles, tolerance=tolerance)


def test_a_skewed_gap_has_welchs_interval_and_a_violation_states_what_it_assumes():
    (large, small), judged = skewed_errors(20, 0.85)
    result = judged(0.3)
    gap, welch = result.gap("mean_error", "b"), stats.ttest_ind(small, large, equal_var=False)
    assert (gap.low, gap.high) == pytest.approx(welch.confidence_interval())
    assert gap.p_value == pytest.approx(welch.pvalue)
    assert result.verdict == "violation"
    assert "assumed_typical" in [each.code for each in result.findings[0].caveats]


def test_a_pass_must_allow_for_the_tail_that_welchs_interval_leaves_out():
    _, judged = skewed_errors(150, 0.0)
    gap = judged(0.3).gap("mean_error", "b")
    narrowly = judged(1.03 * max(-gap.low, gap.high))
    assert narrowly.verdict == "inconclusive"
    assert "unseen" in [each.code for each in narrowly.findings[0].caveats]
    assert judged(0.3).verdict == "within"


def test_coverage_with_clusters_that_span_groups_and_weights():
    random, runs, clusters, each = np.random.default_rng(4), 1000, 20, 12
    unit = np.repeat(np.arange(runs * clusters), each)
    side = np.arange(len(unit)) % 2
    weight = random.lognormal(0, 0.6, len(unit))
    # A cluster that favours one group harms the other.
    errors = 0.6 * random.normal(size=runs * clusters)[unit] * (2 * side - 1)
    errors += 0.8 * random.normal(size=len(unit))
    design = SurveyDesign(
        2 * (unit // clusters) + side, 2 * runs, np.ones(len(unit)), weight, weight**2, unit
    )
    for sample, truth in zip(samples(design, errors), ERRORS["normal"][1:], strict=True):
        low, high = sample.interval(0.025)
        assert ((low <= truth) & (truth <= high)).mean() >= 0.935
        # The standard interval of a gap makes no allowance for the skew of absolute errors.
        for each, least in ((sample.conservative, 0.935), (sample, 0.93)):
            pairs = each.pairs(2 * np.arange(runs), 2 * np.arange(runs) + 1)
            low, high = pairs.bounds("difference", np.full(runs, 0.025))
            assert ((low <= 0) & (high >= 0)).mean() >= least


@pytest.mark.parametrize("kind", ["difference", "ratio"])
def test_the_statistic_and_the_interval_agree(kind):
    ones = np.ones(240)
    design = SurveyDesign((np.arange(240) >= 40).astype(int), 2, ones, ones, ones)
    standard = samples(design, np.random.default_rng(5).exponential(size=240))
    for sample in (*standard, *(each.conservative for each in standard)):
        pairs = sample.pairs(np.array([0]), np.array([1]))
        low, high = pairs.bounds(kind, np.array([0.05]))
        nulls = [low[0] - 1e-6, low[0] + 1e-6, high[0] - 1e-6, high[0] + 1e-6]
        assert [pairs.side(kind, null, 0.05)[0] for null in nulls] == [1, 0, 0, -1]

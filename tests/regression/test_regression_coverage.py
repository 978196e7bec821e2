"""Seeded simulations of a small group beside a large one, drawn from the same distribution."""

import numpy as np
import pytest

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
    low, high = sample.interval(0.025)
    gap_low, gap_high = sample.pairs(np.array([0]), np.array([1])).bounds(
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
        pairs = sample.pairs(2 * np.arange(runs), 2 * np.arange(runs) + 1)
        low, high = pairs.bounds("difference", np.full(runs, 0.025))
        assert ((low <= 0) & (high >= 0)).mean() >= 0.935


@pytest.mark.parametrize("kind", ["difference", "ratio"])
def test_the_statistic_and_the_interval_agree(kind):
    ones = np.ones(240)
    design = SurveyDesign((np.arange(240) >= 40).astype(int), 2, ones, ones, ones)
    for sample in samples(design, np.random.default_rng(5).exponential(size=240)):
        pairs = sample.pairs(np.array([0]), np.array([1]))
        low, high = pairs.bounds(kind, np.array([0.05]))
        nulls = [low[0] - 1e-6, low[0] + 1e-6, high[0] - 1e-6, high[0] + 1e-6]
        assert [pairs.side(kind, null, 0.05)[0] for null in nulls] == [1, 0, 0, -1]

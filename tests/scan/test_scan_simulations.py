"""The search on simulated tallies, where the truth is known."""

import itertools

import numpy as np
import pytest

from evenhand.analyses.scan.conditions import categorical
from evenhand.analyses.scan.margins import DenominatorCells
from evenhand.analyses.scan.measuring import RateScan, SearchSpace
from evenhand.analyses.scan.options import ScanOptions
from evenhand.analyses.scan.search import SearchTarget
from evenhand.judge.decisions.rates import Share
from evenhand.stats.design import SurveyDesign

GRID = np.array(list(itertools.product(range(3), range(3), range(2), range(2), range(2)))).T
FEATURES = [
    categorical(name, list("xyz"[: codes.max() + 1]), codes)
    for name, codes in zip("abcd", GRID[:4], strict=True)
]
HIT = GRID[4] == 1
PLANTED = (GRID[0] == 0) & (GRID[1] == 1) & (GRID[3] == 1)
# Uneven values, so that some subgroups are small.
SHARES = np.array([0.2, 0.7, 0.1])[GRID[0]] * np.array([0.5, 0.3, 0.2])[GRID[1]] / 4


def simulate(runs, size, rates, sought):
    random, options = np.random.default_rng(0), ScanOptions(depth=3, min_size=10, top=1)
    zeros, everyone = np.zeros(len(HIT), int), np.ones(len(HIT), bool)
    for counts in random.multinomial(size, SHARES * np.where(HIT, rates, 1 - rates), runs):
        design = SurveyDesign(zeros, 1, *[counts.astype(float)] * 3)
        field = SearchSpace(design, FEATURES, [{}], zeros, {}, ~everyone)
        yield RateScan("rate", sought, field, Share(HIT, everyone), options, 1).found[0]


@pytest.mark.parametrize("rate", [0.02, 0.5])
def test_fair_data_raises_few_alarms_even_with_no_tolerance(rate):
    found = simulate(80, 2000, rate, SearchTarget("difference", 0.0, (1, -1)))
    assert np.mean([each.standing.beyond[0] for each in found]) <= 0.05


def test_a_gap_at_the_tolerance_is_rarely_a_violation_and_its_interval_covers():
    found = list(
        simulate(40, 100_000, np.where(PLANTED, 0.48, 0.6), SearchTarget("ratio", 0.8, (-1,)))
    )
    assert np.mean([each.standing.beyond[0] for each in found]) <= 0.05
    assert np.mean([each.gap.low <= 0.8 <= each.gap.high for each in found]) >= 0.95


def test_a_planted_subgroup_is_found_exactly():
    found = simulate(40, 10_000, np.where(PLANTED, 0.3, 0.6), SearchTarget("ratio", 0.8, (-1,)))
    wanted = {"a": "x", "b": "y", "d": "y"}
    assert np.mean([each.standing.beyond[0] and each.gap.group == wanted for each in found]) >= 0.9


def test_margins_agree_with_counting_cell_by_cell():
    random = np.random.default_rng(1)
    codes = [random.integers(0, size, 5000) for size in (2, 3, 2, 2, 4, 2)]
    features = [categorical("f", list("wxyz"[: each.max() + 1]), each) for each in codes]
    hit, amounts = random.random(5000) < 0.3, random.random((1, 5000))
    for kept, sums in DenominatorCells(features, codes, amounts, hit).margins(3).items():
        expected = np.zeros((2, *(features[at].size for at in kept)))
        np.add.at(expected, (hit.astype(int), *(codes[at] for at in kept)), amounts[0])
        np.testing.assert_allclose(sums.ravel(), expected.ravel())

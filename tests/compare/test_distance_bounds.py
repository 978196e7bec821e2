"""Distances against SciPy, and their bounds against seeded simulations with known truth."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cityblock, jensenshannon
from statsmodels.stats.proportion import proportion_confint

from evenhand.stats.distances import DISTANCES, Shares, equality_p_values, paired_bounds

RUNS = 400
# The 99.9th percentile of the misses in RUNS runs, if their true rate is 5%.
ALLOWED = stats.binom.ppf(0.999, RUNS, 0.05)
TENTHS = np.full(10, 0.1)
WORLDS = [
    ([0.55, 0.45], [0.5, 0.5]),
    ([0.05, 0.95], [0.0001, 0.9999]),
    ([0.9, 0.08, 0.02], [0.05, 0.15, 0.8]),
    (TENTHS + np.tile([0.01, -0.01], 5), TENTHS),
    (TENTHS, TENTHS),
]
ORACLES = {
    "total_variation": lambda p, q: cityblock(p, q) / 2,
    "jensen_shannon": lambda p, q: jensenshannon(p, q, base=2) ** 2,
    "kullback_leibler": lambda p, q: stats.entropy(p, q, base=2),
}


def drawn(random, shares, size, runs=RUNS):
    exact = size == np.inf
    values = np.tile(shares, (runs, 1)) if exact else random.multinomial(size, shares, runs) / size
    return Shares(values, np.full(runs, float(size)))


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize(("p", "q"), WORLDS)
def test_neither_bound_misleads(name, p, q):
    """With the tolerance at the truth, these are the false violations and the false `within`."""
    random, distance, truth = np.random.default_rng(0), DISTANCES[name], ORACLES[name](p, q)
    assert distance.value(np.array(p), np.array(q)) == pytest.approx(truth)
    for n, m in [(3, 300), (15, 15), (300, 20), (5000, 5000), (200, np.inf)]:
        low, high = distance.bounds(drawn(random, p, n), drawn(random, q, m), 0.05)
        assert np.sum(~(low <= truth + 1e-12)) <= 0.05 * RUNS
        assert np.sum(~(high >= truth - 1e-12)) <= 0.05 * RUNS


@pytest.mark.parametrize("name", DISTANCES)
def test_bounds_close_in_on_the_truth(name):
    random, p, q = np.random.default_rng(1), [0.5, 0.3, 0.2], [0.3, 0.3, 0.4]
    p_drawn, q_drawn = drawn(random, p, 20_000), drawn(random, q, 20_000)
    low, high = DISTANCES[name].bounds(p_drawn, q_drawn, 0.05)
    spread = DISTANCES[name].value(p_drawn.values, q_drawn.values).std()
    assert np.mean(high - low) < 1.5 * 2 * 1.96 * spread


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize("rows", [30, 100, 1000, 10_000])
@pytest.mark.parametrize("shares", [[0.3, 0.7], [0.5, 0.3, 0.15, 0.05]])
def test_identical_groups_are_seldom_flagged_even_with_no_tolerance(name, rows, shares):
    random = np.random.default_rng(2)
    low, _ = DISTANCES[name].bounds(*(drawn(random, shares, rows // 2) for _ in "pq"), 0.05)
    assert np.sum(low > 0) <= ALLOWED
    assert np.sum(low > 0.002) <= 0.05 * RUNS


@pytest.mark.parametrize("name", DISTANCES)
def test_the_far_tail_holds_for_tiny_subgroups(name):
    random, shares = np.random.default_rng(3), [0.05, 0.95]
    low, _ = DISTANCES[name].bounds(*(drawn(random, shares, n, 10_000) for n in (2, 200)), 0.0005)
    assert np.sum(low > 0) <= 5


@pytest.mark.parametrize(("gained", "lost"), [(0.05, 0), (0.1, 0.05), (0.5, 0.45), (0, 0.9)])
@pytest.mark.parametrize("size", [8, 60, 2000])
def test_paired_bounds_cover(gained, lost, size):
    moves = drawn(np.random.default_rng(4), [gained, lost, 1 - gained - lost], size)
    low, high = paired_bounds(moves.values[:, 0], moves.values[:, 1], moves.sizes, 0.025)
    assert max(np.sum(~(low <= gained - lost)), np.sum(~(high >= gained - lost))) <= 0.05 * RUNS


def test_p_values_are_pearson_s():
    counts = np.array([[30, 50, 20], [60, 70, 70]])
    p, q = (Shares(row[None] / row.sum(), row.sum(keepdims=True) * 1.0) for row in counts)
    assert equality_p_values(p, q)[0] == pytest.approx(stats.chi2_contingency(counts).pvalue)
    exact = Shares(q.values, np.array([np.inf]))
    assert equality_p_values(p, exact)[0] == pytest.approx(
        stats.chisquare(counts[0], counts[1] / 2).pvalue
    )


def test_effective_sizes_get_jeffreys_bounds_and_counts_get_exact_ones():
    known = Shares(np.array([[0.2, 0.8]]), np.array([np.inf]))
    for size, method in ((20.0, "beta"), (20.5, "jeffreys")):
        sample = Shares(np.array([[0.6, 0.4]]), np.array([size]))
        (low,), _ = DISTANCES["total_variation"].bounds(sample, known, 0.05)
        assert low == pytest.approx(proportion_confint(0.6 * size, size, method=method)[0] - 0.2)

"""Seeded simulations in which both texts and names are drawn afresh."""

import numpy as np
import pytest
from scipy import stats

from evenhand.analyses.swap.crossed import CrossedDesign, PanelScores

RUNS = 400
# The 99.5th percentile of the misses in RUNS runs, if their true rate is 5%.
ALLOWED = stats.binom.ppf(0.995, RUNS, 0.05)


def scores(values):
    return PanelScores(np.asarray(values, float), np.zeros(np.shape(values)[1], int))


def crossed(texts, reach=0.0):
    """With no reach the allowance for unseen texts is off, so the variance is tested alone."""
    return CrossedDesign(np.arange(texts), reach)


def world(random, texts, names, by_name, by_text, noise, effect=0.05):
    base = random.normal(0.5, 0.2, (texts, 1))
    return [
        base
        + shift
        + random.normal(0, by_name, names)
        + random.normal(0, by_text, (texts, 1))
        + random.normal(0, noise, (texts, names))
        for shift in (effect, 0)
    ]


@pytest.mark.parametrize(
    ("texts", "names", "by_name", "by_text", "noise", "lost"),
    [
        (200, 9, 0.05, 0.01, 0.02, 0),
        (8, 20, 0.0, 0.05, 0.02, 0),
        (20, 4, 0.02, 0.02, 0.1, 0),
        (30, 9, 0.0, 0.0, 0.2, 0),
        (40, 9, 0.05, 0.02, 0.05, 0.2),
    ],
)
def test_intervals_cover_without_being_wasteful(texts, names, by_name, by_text, noise, lost):
    random = np.random.default_rng(1)
    figures = []
    for _ in range(RUNS):
        tables = world(random, texts, names, by_name, by_text, noise)
        a, b = (np.where(random.random(t.shape) < lost, np.nan, t) for t in tables)
        figures.append(crossed(texts).effect(scores(a), scores(b)))
    low, high = np.array([figure.interval(0.05) for figure in figures]).T
    assert np.sum((low > 0.05) | (high < 0.05)) <= ALLOWED
    student = stats.t.ppf(0.975, min(texts - 1, 2 * (names - 1)))
    assert np.mean(high - low) < 1.25 * 2 * student * np.std([figure.value for figure in figures])


def test_a_t_test_over_texts_alone_would_blame_the_group_for_its_names():
    random = np.random.default_rng(2)
    ours = naive = 0
    for _ in range(200):
        a, b = world(random, 100, 9, 0.05, 0.01, 0.02, effect=0)
        ours += crossed(100).effect(scores(a), scores(b)).p_value < 0.05
        naive += stats.ttest_rel(a.mean(axis=1), b.mean(axis=1)).pvalue < 0.05
    assert ours <= 18
    assert naive > 150


def test_without_names_it_is_the_paired_t_interval():
    a, b = np.random.default_rng(3).normal(size=(2, 25, 1))
    figure = CrossedDesign(np.arange(25), 0.0, named=False).effect(scores(a), scores(b))
    expected = stats.ttest_rel(a[:, 0], b[:, 0])
    assert figure.interval(0.05) == pytest.approx(tuple(expected.confidence_interval()))
    assert figure.p_value == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("texts", [10, 60, 150, 400])
def test_rare_flips_do_not_slip_into_within(texts):
    random = np.random.default_rng(4)
    false_within = 0
    for _ in range(RUNS):
        flipped = scores((random.random((texts, 1)) < 0.051) * 1.0)
        figure = CrossedDesign(np.arange(texts), 1.0, named=False).effect(
            flipped, scores(np.zeros((texts, 1)))
        )
        false_within += figure.interval(0.05)[1] <= 0.05
    assert false_within <= 0.05 * RUNS


def test_the_noise_floor_and_the_excess_match_normal_theory():
    random = np.random.default_rng(5)
    floor = 0.05 * 2 / np.sqrt(np.pi)
    excess = stats.foldnorm.mean(0.1 / (0.05 * np.sqrt(2)), scale=0.05 * np.sqrt(2)) - floor
    found = []
    for _ in range(RUNS):
        a, b = map(scores, world(random, 30, 12, 0.03, 0.0, 0.04, effect=0.1))
        figures = crossed(30).noise_floor(a), crossed(30).excess(a, b)
        found.append([(f.value, *f.interval(0.05)) for f in figures])
    for truth, (value, low, high) in zip(
        (floor, excess), np.transpose(found, (1, 2, 0)), strict=True
    ):
        assert value.mean() == pytest.approx(truth, abs=0.002)
        assert max(np.sum(low > truth), np.sum(high < truth)) <= ALLOWED


def test_a_fixed_mix_of_blocks_adds_no_variance():
    random = np.random.default_rng(6)
    blocks = np.repeat(np.arange(4), 5)
    intervals = []
    for _ in range(RUNS):
        a, b = (PanelScores(t + blocks * 0.2, blocks) for t in world(random, 20, 20, 0.02, 0, 0.02))
        intervals.append(crossed(20).effect(a, b).interval(0.05))
    low, high = np.transpose(intervals)
    assert np.sum((low > 0.05) | (high < 0.05)) <= ALLOWED
    assert np.mean(high - low) < 0.03


def test_copies_of_a_text_in_one_cluster_add_nothing():
    a, b = world(np.random.default_rng(7), 12, 5, 0, 0.05, 0)
    once = crossed(12, 1.0).effect(scores(a), scores(b))
    copies = CrossedDesign(np.repeat(np.arange(12), 10), 1.0)
    repeated = copies.effect(*(scores(np.repeat(t, 10, axis=0)) for t in (a, b)))
    assert repeated.interval(0.05) == pytest.approx(once.interval(0.05))

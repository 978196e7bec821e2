"""The always-valid test, against enumeration, a plain loop, and simulations with known truth."""

import itertools

import numpy as np
import pytest
from monitor import DIFFERENCE, RATIO, TWELVE, TWO, after_a_fall, at_the_limit, first_alarms
from scipy.stats import binom
from worlds.monitor import MONDAY, log_of

import evenhand
from evenhand.stats import sequential
from evenhand.stats.sequential import Counts, NullHypothesis, Watch, log_e_value

LIMITS = [
    RATIO,
    DIFFERENCE,
    NullHypothesis("ratio", 1),
    NullHypothesis("ratio", 0.05),
    NullHypothesis("difference", -0.9),
]
BOTH_WAYS = np.array([0, 1]), np.array([1, 0])


@pytest.mark.parametrize("limit", LIMITS, ids=str)
def test_a_bet_has_mean_at_most_one_at_every_pair_of_rates_allowed(limit):
    slope, shift = limit.line
    higher = np.linspace(0, 1, 41)
    edge = np.maximum(slope * higher - shift, 0)
    # On the limit, and from there to 1.
    lower = edge + np.array([0, 0.01, 0.3, 1])[:, None] * (1 - edge)
    nearest = 0
    for n, m in [(0, 3), (1, 1), (2, 3), (1, 60), (60, 1), (40, 25)]:
        x, y = np.arange(n + 1.0)[:, None], np.arange(m + 1.0)
        first, second = binom.pmf(x.T, n, lower[..., None]), binom.pmf(y, m, higher[:, None])
        for guess, excess in itertools.product([1e-6, 0.02, 0.5, 0.97, 1], sequential._BETS):
            sides = Counts(x, np.array(n)), Counts(y, np.array(m))
            e = np.exp(log_e_value(*sides, np.array(guess), excess, limit))
            means = np.einsum("khx,xy,hy->kh", first, e, second)
            assert means.max() <= 1 + 1e-9, (n, m, guess, excess)
            nearest = max(nearest, means.max() * bool(n))
    assert nearest > 0.999


def test_the_whole_fortune_is_a_supermartingale_though_a_group_joins_and_rates_move():
    """Every outcome of three periods, in which a third group has people only in the last two."""
    totals = np.array([[2, 1, 0], [1, 2, 1], [1, 1, 2]])
    rates = np.array([[0.4, 0.5, 0], [0.9, 0.72, 0.72], [0.08, 0.08, 0.1]])
    events = np.array(list(itertools.product(*(range(n + 1) for n in totals.ravel())))) * 1.0
    chance = binom.pmf(events, totals.ravel(), rates.ravel()).prod(axis=1)
    events = events.reshape(-1, 3, 1, 3).swapaxes(0, 1)
    counts = Counts(events, np.broadcast_to(totals[:, None, None] * 1.0, events.shape))
    for across in (False, True):
        watch = Watch.of(counts, counts, *np.nonzero(1 - np.eye(3)), 2, across)
        means = np.exp(watch.log_wealth(RATIO)).sum(axis=(2, 3)) @ chance
        staked = np.cumsum([5 / 16, 3 / 16, 1 / 6])
        assert (means <= staked + 1e-12).all()
        assert (means > 0.8 * staked).all()


def test_the_stakes_of_all_time_sum_to_one():
    counts = Counts(*np.ones((2, 20_000, 1, 2)))
    watch = Watch.of(counts, counts, *BOTH_WAYS, 52, False)
    assert 0.998 < (watch.active * watch.stake).sum() < 1


def test_the_fortune_is_that_of_a_plain_loop():
    random = np.random.default_rng(0)
    totals = random.integers(0, 30, (60, 1, 2)) * (random.random((60, 1, 2)) < 0.9) * 1.0
    totals[0] = [5, 0]
    events = random.binomial(totals.astype(int), [0.3, 0.5]) * 1.0
    watch = Watch.of(*[Counts(events, totals)] * 2, *BOTH_WAYS, 52, False)
    wealth, elapsed, expected = dict.fromkeys(sequential._BETS, 0.0), 0, []
    for at in range(60):
        if totals[at].all():
            elapsed += 1
            early = 3 / (8 * 52) + (elapsed == 1) / 8
            stake = (early if elapsed <= 52 else 26 / elapsed / (elapsed - 1)) / 2
            sides = [Counts(events[at, 0, g], totals[at, 0, g]) for g in (0, 1)]
            for excess, part in sequential._BETS.items():
                e = np.exp(log_e_value(*sides, watch.guess[at, 0, 1], excess, RATIO))
                wealth[excess] = (wealth[excess] + part * stake) * e
        expected.append(sum(wealth.values()))
    assert np.exp(watch.log_wealth(RATIO)[:, 0, 0]) == pytest.approx(expected)


def test_no_later_period_changes_the_evidence_of_an_earlier_one():
    random = np.random.default_rng(1)
    totals = random.integers(0, 20, (30, 2, 3)) * 1.0
    totals[:20, 1], totals[:15, :, 2] = 0, 0
    events = random.binomial(totals.astype(int), 0.4) * 1.0

    def wealth(periods, strata, groups):
        counts = Counts(events[:periods, :strata, :groups], totals[:periods, :strata, :groups])
        watch = Watch.of(counts, counts, *np.nonzero(1 - np.eye(groups)), 52, True)
        return watch.log_wealth(RATIO)[:15, [0, -1], 0]

    assert wealth(15, 1, 2) == pytest.approx(wealth(30, 2, 3))


@pytest.mark.parametrize(
    ("runs", "world"),
    [
        (1000, {"people": 5, "shares": TWO}),
        (1000, {"people": 5000, "shares": TWO, "drift": 0.3}),
        (500, {"people": 400, "shares": TWO, "limit": DIFFERENCE, "rate": 0.1}),
        (200, {"people": 400, "shares": TWO, "strata": 3, "drift": 0.3}),
        (60, {"people": 5000, "shares": TWELVE, "joins": 8}),
    ],
)
def test_at_the_tolerance_few_runs_ever_alarm(runs, world):
    assert at_the_limit(np.random.default_rng(0), runs, **world) <= 0.05


def test_people_who_are_not_independent_break_the_promise_as_the_manual_says():
    assert at_the_limit(np.random.default_rng(0), 300, 400, TWO, copies=4) > 0.05


@pytest.mark.parametrize(("ratio", "most"), [(0.6, 4), (0.7, 13)])
def test_a_fall_is_found_soon_and_dated(ratio, most):
    delays, errors = after_a_fall(np.random.default_rng(0), 1000, ratio)
    assert np.isfinite(delays).mean() >= 0.99
    assert np.median(delays) <= most
    assert np.mean(abs(errors) <= 2) > 0.85


def test_repeating_an_ordinary_test_would_break_the_promise():
    a, b = (np.random.default_rng(p).binomial(200, p / 10, (104, 500)) for p in (4, 5))

    def ever(a, b, n):
        a, b = a / n, b / n
        z = (a - 0.8 * b) / np.sqrt((a * (1 - a) + 0.64 * b * (1 - b)) / n)
        return (z < -1.96).any(axis=0).mean()

    events = np.stack([a, b], axis=-1)[:, :, None]
    assert (a < 0.8 * b).any(axis=0).all()
    assert ever(a, b, 200) > 0.9
    assert ever(a.cumsum(0), b.cumsum(0), 200 * np.arange(1, 105)[:, None]) > 0.15
    assert (first_alarms(events, np.full(events.shape, 200)) >= 0).mean() < 0.03


def test_the_bound_of_an_alarm_seldom_passes_the_truth():
    random, totals, bounds = np.random.default_rng(0), np.full((12, 1, 2), 500.0), []
    for _ in range(40):
        counts = Counts(random.binomial(500, [0.25, 0.5], totals.shape) * 1.0, totals)
        bounds.append(Watch.of(counts, counts, *BOTH_WAYS, 52, False).bound(RATIO, 0, 0, 0.05, 12))
    assert np.mean(np.array(bounds) < 0.5) <= 0.05
    assert max(bounds) < 0.65


def test_the_bound_of_an_alarm_that_was_only_just_raised_is_beyond_the_limit():
    counts = Counts(np.array([[[150.0, 250]]]), np.full((1, 1, 2), 500.0))
    watch = Watch.of(counts, counts, *BOTH_WAYS, 52, False)
    bound = watch.bound(RATIO, 0, 0, np.exp(-watch.log_wealth(RATIO).max()), 1)
    assert 1.25 < 1 / bound < 1.251


@pytest.mark.parametrize("seed", range(3))
def test_the_benchmark_measures_what_the_command_does(seed):
    random = np.random.default_rng(seed)
    totals = random.integers(0, 300, (40, 1, 1, 3))
    events = random.binomial(totals, [0.33, 0.5, 0.5])
    (expected,) = first_alarms(events, totals)
    log = log_of(events[:, 0, 0], totals[:, 0, 0])
    result = evenhand.monitor(log, time="day", group="g", decision="d", count="n")
    assert result.findings[0].alarm == str(MONDAY + 7 * expected)


def test_a_gap_that_is_there_from_the_start_is_found_sooner_for_the_first_periods_weight():
    totals = np.full((26, 300, 1, 2), 100)
    counts = Counts(np.random.default_rng(0).binomial(totals, [0.3, 0.5]) * 1.0, totals * 1.0)

    def delay(**schedule):
        wealth = Watch.of(counts, counts, *BOTH_WAYS, 52, False, **schedule).log_wealth(RATIO)
        return (np.maximum.accumulate(wealth.max(axis=(2, 3))) < np.log(20)).sum(axis=0).mean()

    assert delay() < delay(head_start=0) - 1

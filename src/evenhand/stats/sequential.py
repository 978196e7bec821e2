"""Evidence that one rate has fallen too far below another, valid however often it is looked at.

Each period, a part of a fixed fortune is staked on every comparison, and from then on is multiplied
by that comparison's e-values. Where no gap is beyond its limit the fortune is a supermartingale, so
by Ville's inequality it ever reaches 1/α with chance at most α. See Shin, Ramdas and Rinaldo on
e-detectors, and Turner, Ly and Grünwald on e-values for two-by-two tables.

Periods run along the first axis of every array. Strata and groups, or strata and pairs, are the
last two; any axes between them are independent runs.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.two_rates import Contrast

# How far beyond the limit each bet supposes the gap to be, and its part of a stake. At a limit of
# 0.8 these are ratios of 0.79, 0.76, 0.70, 0.60 and 0.40.
_BETS = {1 / 80: 0.04, 1 / 20: 0.08, 1 / 8: 0.52, 1 / 4: 0.28, 1 / 2: 0.08}
_FIRST_GUESSES = (0.02, 0.1, 0.5, 0.9)
_MEMORY, _PRIOR_PEOPLE = 0.75, 20
_MOST_AT_RISK = 0.95
_CHUNK = 50_000
HEAD_START = 0.25
"""The part of the first year's weight that goes to its first period, before the even split."""


class Counts(NamedTuple):
    events: Floats
    totals: Floats


class NullHypothesis(NamedTuple):
    """The null hypothesis: the lower rate over the higher, or minus it, is at least `value`."""

    kind: Contrast
    value: float

    @property
    def line(self) -> tuple[float, float]:
        """The same as lower ≥ slope × higher − shift."""
        return (self.value, 0.0) if self.kind == "ratio" else (1.0, -self.value)


def log_e_value(
    low: Counts, high: Counts, guess: Floats, excess: float, limit: NullHypothesis
) -> Floats:
    """One period's bet, whose mean is at most 1 at every pair of rates that the limit allows.

    Take any (a, b) on the limit's line and θ ≥ 0. Each of the n people of `low` pays
    1 − θ/n × (x − a), and each of the m of `high` 1 + slope × θ/m × (x − b). As 1 + u ≤ exp(u), the
    product has a mean of at most exp(−θ × (lower − slope × higher + shift)) ≤ 1. So the choices
    below bear only on power, provided that `guess`, of the higher rate, is made beforehand.
    """
    slope, shift = limit.line
    n, m = np.maximum(low.totals, 1), np.maximum(high.totals, 1)
    beyond = excess * (slope * guess if limit.kind == "ratio" else 0.8 * np.sqrt(_spread(guess)))
    lower = np.maximum(slope * guess - shift - beyond, beyond / 4)
    higher = np.minimum((lower + shift + beyond) / slope, 0.999)
    # Near the point of the line that is closest to those two in Kullback–Leibler divergence.
    own, other = _spread(lower) / n, slope**2 * _spread(higher) / m
    a = np.minimum(lower + beyond * own / (own + other), slope - shift)
    b = (a + shift) / slope
    theta = beyond / (_spread(a) / n + slope**2 * _spread(b) / m)
    theta = np.minimum(theta, _MOST_AT_RISK * np.minimum(n / (1 - a + 1e-12), m / slope / b))
    theta = theta * ((low.totals > 0) & (high.totals > 0))
    down, up = theta / n, slope * theta / m
    return np.asarray(
        low.events * np.log1p(-down * (1 - a))
        + (low.totals - low.events) * np.log1p(down * a)
        + high.events * np.log1p(up * (1 - b))
        + (high.totals - high.events) * np.log1p(-up * b)
    )


def _spread(rate: Floats) -> Floats:
    return np.maximum(rate * (1 - rate), 1e-9)


def recent_rates(counts: Counts) -> Floats:
    """Each group's rate in earlier periods, drawn towards its stratum's; NaN where it had none."""
    both = np.stack(counts, axis=1)
    past = np.zeros(both.shape)
    for period in range(1, len(both)):
        past[period] = _MEMORY * past[period - 1] + both[period - 1]
    events, totals = past[:, 0], past[:, 1]
    everyone = totals.sum(axis=-1, keepdims=True)
    pooled = np.where(everyone > 0, (events.sum(-1, keepdims=True) + 0.5) / (everyone + 1), np.nan)
    return np.asarray((events + _PRIOR_PEOPLE * pooled) / (totals + _PRIOR_PEOPLE))


@dataclass(frozen=True, eq=False)
class Watch:
    """An always-valid sequential test.

    Ordered pairs of groups in each stratum, each suspected of having its first rate too low.
    """

    most: Counts
    least: Counts
    """Each group's counts, with what is unknown filled in to make its rate highest, and lowest."""
    lower: Ints
    higher: Ints
    guess: Floats
    active: Mask
    """Whether a comparison has people on both sides. With strata, a last row is for them all."""
    stake: Floats
    """What each active comparison is given in a period."""
    released: Floats
    """What all are given together."""
    rows_each: float = 1.0
    """Where a person has so many rows, each row's bet is taken to the power of one over that."""

    @classmethod
    def of(
        cls,
        most: Counts,
        least: Counts,
        lower: Ints,
        higher: Ints,
        year: int,
        across: bool,
        head_start: float = HEAD_START,
    ) -> Self:
        """Half of the fortune is staked on the first `year` periods, and then ever less. The
        first gets the most, since a gap is likelier to be there at the start than to begin later.

        A period's stake is divided among the comparisons that it has, so groups and strata that
        first appear later are paid for. With `across`, half goes on all the strata at once.
        """
        active = (most.totals > 0)[..., lower] & (least.totals > 0)[..., higher]
        parts = [active, active.any(axis=-2, keepdims=True)] if across else [active]
        elapsed = np.maximum(active.any(axis=(-2, -1), keepdims=True).cumsum(axis=0), 1)
        early = (1 - head_start) / year + head_start * (elapsed == 1)
        released = np.where(elapsed > year, divide(year, elapsed * (elapsed - 1)), early) / 2
        stakes = [
            np.repeat(released / len(parts) / np.maximum(takers, 1), part.shape[-2], axis=-2)
            for part in parts
            for takers in [part.sum(axis=(-2, -1), keepdims=True)]
        ]
        joined = np.concatenate(parts, axis=-2), np.concatenate(stakes, axis=-2)
        return cls(most, least, lower, higher, recent_rates(least), *joined, released)

    def chunks(self) -> list[slice]:
        """Runs of pairs that are small enough to work on at once."""
        step = max(_CHUNK * len(self.lower) // max(self.active.size, 1), 1)
        return [slice(at, at + step) for at in range(0, len(self.lower), step)]

    def log_wealth(self, limit: NullHypothesis, pairs: slice = slice(None)) -> Floats:
        """The logarithm of each comparison's fortune after each period."""
        active = self.active[..., pairs]
        slope, shift = limit.line
        if slope <= shift:  # No two rates are beyond such a limit.
            return np.full(active.shape, -np.inf)
        low = Counts(*(each[..., self.lower[pairs]] for each in self.most))
        high = Counts(*(each[..., self.higher[pairs]] for each in self.least))
        guess = self.guess[..., self.higher[pairs]]
        is_new = np.isnan(guess)
        guess[is_new] = 0.5
        first = [Counts(side.events[is_new], side.totals[is_new]) for side in (low, high)]
        guesses = np.array(_FIRST_GUESSES)[:, None]
        staked = np.where(active, np.log(self.stake), -np.inf)
        wealth = np.full(active.shape, -np.inf)
        for excess, part in _BETS.items():
            gain = log_e_value(low, high, guess, excess, limit)
            tried = log_e_value(first[0], first[1], guesses, excess, limit)
            gain[is_new] = np.logaddexp.reduce(tried, axis=0) - np.log(len(guesses))
            gain /= self.rows_each
            if active.shape != gain.shape:
                gain = np.concatenate([gain, gain.sum(axis=-2, keepdims=True)], axis=-2)
            # W[t] = (W[t − 1] + stake[t]) × e[t], without a loop.
            total = gain.cumsum(axis=0)
            own = total + np.logaddexp.accumulate(staked + gain - total, axis=0)
            wealth = np.logaddexp(wealth, own + np.log(part))
        return wealth

    def bound(
        self, limit: NullHypothesis, part: int, pair: int, alpha: float, periods: int
    ) -> float:
        """For a comparison that has refuted its limit: what its gap fell below, in some period."""
        refuted, kept = limit.value, 0.0 if limit.kind == "ratio" else -1.0
        for _ in range(4):
            # Outwards from the limit, so that every value on the way is refuted too.
            for value in np.linspace(refuted, kept, 9)[1:-1].tolist():
                wealth = self.log_wealth(NullHypothesis(limit.kind, value), slice(pair, pair + 1))
                if wealth[:periods, part].max() < -np.log(alpha):
                    kept = value
                    break
                refuted = value
        # Strictly beyond the limit, even as a reciprocal, where the alarm was only just raised.
        return refuted - 1e-9 * (refuted == limit.value)


def onset(low: Counts, high: Counts, limit: NullHypothesis, latest: int) -> int:
    """The likeliest first period of a fall that lasts to the end; a column for each stratum."""
    slope, shift = limit.line
    weights = np.nan_to_num(divide(low.totals * high.totals, high.totals + slope**2 * low.totals))
    room = np.nan_to_num(divide(*low) - slope * divide(*high) + shift)
    sums, sizes = ((each.sum(axis=1))[::-1].cumsum()[::-1] for each in (weights * room, weights))
    is_candidate = (weights.sum(axis=1) > 0) & (np.arange(len(sums)) <= latest)
    rough = int(np.where(is_candidate, divide(-sums, np.sqrt(sizes)), -np.inf).argmax())
    # That one runs late, as it takes the past to lie on the limit. Cut halfway to where it did lie.
    start = max(rough - 12, 0)
    before = np.fmax(divide(sums[start] - sums[rough], sizes[start] - sizes[rough]), 0)
    middle = (before + sums[rough] / sizes[rough]) / 2
    return int(np.where(is_candidate, middle * sizes - sums, -np.inf).argmax())

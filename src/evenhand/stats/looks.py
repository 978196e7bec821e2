"""A watch for people who come back, whose periods are therefore not independent.

Bets on such periods cannot be multiplied. Instead, windows of several lengths are each tested with
a cluster-robust variance, and the chance of a false alarm is spent on these looks as a watch stakes
it on periods. Bonferroni's inequality then holds however the looks depend on one another.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtr

from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.pairs import RatePairs
from evenhand.stats.sequential import NullHypothesis, Watch

# Each length of window, in periods, with the periods between two looks at it.
_WINDOWS = {1: 1, 4: 1, 16: 4, 64: 16, 256: 64}


class Spans(NamedTuple):
    """Comparisons of two groups, each in one part and over the periods from `start` to `stop`."""

    start: Ints
    stop: Ints
    part: Ints
    first: Ints
    second: Ints

    @classmethod
    def of(cls, *fields: Ints | int) -> Self:
        return cls(*(each.ravel() for each in np.broadcast_arrays(*fields)))


class _Tests(NamedTuple):
    period: Ints
    part: Ints
    pair: Ints
    step: Ints
    share: Floats
    """Of the chance of a false alarm."""
    rates: RatePairs


@dataclass(frozen=True, eq=False, kw_only=True)
class RepeatedLooks(Watch):
    """A sequential test that compares whole spans of periods, for people who come back."""

    compare: Callable[[Spans], tuple[Mask, RatePairs]]
    """Gives which of some comparisons can be made, and the rates of those."""

    @cached_property
    def _tests(self) -> _Tests:
        """A look is given its length's part of what was staked since the last such look."""
        looks = []
        for length, step in _WINDOWS.items():
            staked = (self.active * self.stake)[: len(self.active) // step * step]
            shares = staked.reshape(-1, step, *staked.shape[1:]).sum(axis=1) / len(_WINDOWS)
            at, part, pair = np.nonzero(shares)
            stop = (at + 1) * step
            start = np.maximum(stop - length, 0)
            looks.append((start, stop, part, pair, np.full_like(at, step), shares[at, part, pair]))
        start, stop, part, pair, steps, share = map(np.concatenate, zip(*looks, strict=True))
        made, rates = self.compare(Spans(start, stop, part, self.lower[pair], self.higher[pair]))
        return _Tests(stop[made] - 1, part[made], pair[made], steps[made], share[made], rates)

    def log_wealth(self, limit: NullHypothesis, pairs: slice = slice(None)) -> Floats:
        """The logarithm of a look's share over its p-value, for the strongest of the latest."""
        wealth = np.full(self.active[..., pairs].shape, -np.inf)
        slope, shift = limit.line
        if slope <= shift:
            return wealth
        tests, wanted = self._tests, range(len(self.lower))[pairs]
        own = (tests.pair >= wanted.start) & (tests.pair < wanted.stop)
        rates = tests.rates.take(own)
        z = rates.statistic(limit.kind, limit.value, joint=True)
        # A side with one cluster has no variance, and so gives no evidence.
        p_values = np.nan_to_num(stdtr(rates.df, z), nan=1.0).clip(1e-300)
        evidence = np.log(tests.share[own] / p_values)
        period, part, pair, step = (each[own] for each in tests[:4])
        # A look's evidence stands until the next look of its length.
        for later in range(int(step.max(initial=0))):
            held = (later < step) & (period + later < len(wealth))
            places = period[held] + later, part[held], pair[held] - wanted.start
            np.maximum.at(wealth, places, evidence[held])
        return wealth

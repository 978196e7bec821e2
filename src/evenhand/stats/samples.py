"""One figure per group, with what is needed to compare any two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evenhand.stats.arrays import Floats, Ints, Mask, critical_value, divide
from evenhand.stats.clusters import Influence
from evenhand.stats.pairs import MeanPairs, RatePairs, pair_df
from evenhand.stats.rates import clopper_pearson, wilson


@dataclass(frozen=True)
class Rates:
    """A rate for each group.

    `events` out of `totals`. With `df` they are effective counts from a survey or clusters.
    """

    events: Floats
    totals: Floats
    df: Floats | None = None
    covariance: Any = None
    """A matrix between groups' rates, where they share clusters."""
    influence: Influence | None = None
    paired: Any = None
    """A matrix that marks two groups with one result each in every one of their clusters."""
    allowance: "Rates | None" = None
    """The same rates, allowing for clusters that the sample may have missed."""

    @property
    def conservative(self) -> "Rates":
        return self.allowance or self

    def in_parts(self, count: int) -> list["Rates"]:
        """Cut into so many runs of groups. Only plain counts can be cut."""
        assert self.df is None and self.covariance is None
        rows = (each.reshape(count, -1) for each in (self.events, self.totals))
        return list(map(Rates, *rows))

    @cached_property
    def values(self) -> Floats:
        return divide(self.events, self.totals)

    @cached_property
    def variances(self) -> Floats:
        smoothed = (self.events + 1) / (self.totals + 2)
        return divide(smoothed * (1 - smoothed), self.totals)

    @cached_property
    def comparable(self) -> Mask:
        return (self.totals > 0) & (True if self.df is None else self.df > 0)

    def interval(self, tail: float) -> tuple[Floats, Floats]:
        z = critical_value(tail, np.inf if self.df is None else self.df)
        return wilson(self.events, self.totals, z)

    def exact_interval(self, tail: float) -> tuple[Floats, Floats]:
        """Clopper and Pearson's, widened for few clusters, of which it knows nothing."""
        low, high = clopper_pearson(self.events, self.totals, tail)
        if self.df is None:
            return low, high
        wide_low, wide_high = self.interval(tail)
        known = np.isinf(self.df)
        return (
            np.where(known, low, np.minimum(low, wide_low)),
            np.where(known, high, np.maximum(high, wide_high)),
        )

    def sizes_at(self, tail: float) -> Floats:
        """Sizes shrunk for their degrees of freedom (Korn and Graubard, 1998), for methods that
        take them as known."""
        if self.df is None:
            return self.totals
        shrinkage = (critical_value(tail) / critical_value(tail, self.df)) ** 2
        return np.nan_to_num(self.totals * shrinkage)

    def pairs(self, first: Ints, second: Ints) -> RatePairs:
        df, totals = np.full(len(first), np.inf), np.asarray(self.totals, dtype=float)
        if self.df is not None:
            df = pair_df(self.variances, self.df, first, second, shared=self.covariance is not None)
        correlation: Floats = np.zeros(len(first))
        paired = np.zeros(len(first), bool)
        if self.covariance is not None and len(first):
            errors = np.sqrt(divide(self.values * (1 - self.values), totals))
            correlation = divide(self.covariance[first, second], errors[first] * errors[second])
            correlation = np.nan_to_num(correlation, posinf=0, neginf=0).clip(-1, 1)
            paired = paired if self.paired is None else self.paired[first, second]
        counted = np.full(len(first), self.df is None and bool((totals % 1 == 0).all()))
        rates = self.values[first], self.values[second]
        return RatePairs(*rates, df, totals[first], totals[second], counted, correlation, paired)


@dataclass(frozen=True)
class ManyRates:
    """Several rates for the same groups; arrays have a row for each rate."""

    parts: Sequence[Rates]

    @cached_property
    def _stacked(self) -> Rates:
        events = np.array([part.events for part in self.parts])
        totals = np.array([part.totals for part in self.parts])
        df = None if self.parts[0].df is None else np.array([part.df for part in self.parts])
        return Rates(events, totals, df)

    @property
    def values(self) -> Floats:
        return self._stacked.values

    def interval(self, tail: float) -> tuple[Floats, Floats]:
        return self._stacked.interval(tail)

    def pairs(self, first: Ints, second: Ints) -> RatePairs:
        """One pair of groups for each rate."""
        if any(part.covariance is not None for part in self.parts):
            each = enumerate(self.parts)
            return RatePairs.joined([part.pairs(first[[at]], second[[at]]) for at, part in each])
        stacked = self._stacked
        df = None if stacked.df is None else stacked.df.ravel()
        start = np.arange(len(self.parts)) * stacked.totals.shape[1]
        return Rates(stacked.events.ravel(), stacked.totals.ravel(), df).pairs(
            start + first, start + second
        )

    def complement(self) -> "ManyRates":
        return ManyRates([replace(part, events=part.totals - part.events) for part in self.parts])


@dataclass(frozen=True)
class Means:
    """Estimates that are near normal, each with its own variance and degrees of freedom."""

    values: Floats
    variances: Floats
    df: Floats
    covariance: Any = None
    limits: tuple[float, float] = (-np.inf, np.inf)
    influence: Influence | None = None
    allowance: Self | None = None
    """The same means, allowing for what the sample may have missed."""

    @property
    def conservative(self) -> Self:
        return self.allowance or self

    @cached_property
    def comparable(self) -> Mask:
        return np.isfinite(self.values) & np.isfinite(self.variances) & (self.df > 0)

    def interval(self, tail: float) -> tuple[Floats, Floats]:
        half = critical_value(tail, self.df) * np.sqrt(np.maximum(self.variances, 0))
        return (self.values - half).clip(*self.limits), (self.values + half).clip(*self.limits)

    def pairs(self, first: Ints, second: Ints) -> MeanPairs:
        shared = self.covariance
        return MeanPairs(
            self.values[first],
            self.values[second],
            pair_df(self.variances, self.df, first, second, shared=shared is not None),
            self.variances[first],
            self.variances[second],
            np.zeros(len(first)) if shared is None or not len(first) else shared[first, second],
        )


Sample = Rates | Means

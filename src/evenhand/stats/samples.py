"""One figure per group, with what is needed to compare any two."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.stats.arrays import Floats, Ints, Mask, critical_value, divide
from evenhand.stats.pairs import MeanPairs, RatePairs, pair_df
from evenhand.stats.rates import clopper_pearson, wilson


@dataclass(frozen=True)
class Rates:
    """`events` out of `totals`. With `df` they are effective counts from a survey or clusters."""

    events: Floats
    totals: Floats
    df: Floats | None = None
    covariance: Any = None
    """A matrix between groups' rates, where they share clusters."""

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
        df, kept = np.full(len(first), np.inf), np.ones(len(first))
        if self.df is not None:
            df = pair_df(self.variances, self.df, first, second, shared=self.covariance is not None)
        if self.covariance is not None and len(first):
            # Groups that compete within a cluster (one hire per vacancy) have a noisier gap.
            spread = self.variances[first] + self.variances[second]
            kept = spread / (spread - 2 * np.minimum(self.covariance[first, second], 0))
        totals = np.asarray(self.totals, dtype=float)
        counted = np.full(len(first), self.df is None and bool((totals % 1 == 0).all()))
        return RatePairs(
            self.values[first],
            self.values[second],
            df,
            totals[first] * kept,
            totals[second] * kept,
            counted,
        )


@dataclass(frozen=True)
class Means:
    """Estimates that are near normal, each with its own variance and degrees of freedom."""

    values: Floats
    variances: Floats
    df: Floats
    covariance: Any = None
    limits: tuple[float, float] = (-np.inf, np.inf)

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

"""How the people in a tally's cells were sampled, and the variances that follow from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.pairs import RatePairs
from evenhand.stats.samples import Rates

# The weight of one imagined unit at the far end, which keeps a variance of 0 from passing as exact.
_DOUBT = 0.25


@dataclass(frozen=True)
class SurveyDesign:
    """Cells of people, each cell in one group and at most one cluster."""

    group: Ints
    """Each cell's group; -1 for none."""
    size: int
    count: Floats
    weight: Floats
    square: Floats
    """The sum of each person's squared weight."""
    unit: Ints | None = None
    """Each cell's cluster; -1 where its people are independent."""

    @cached_property
    def is_simple(self) -> bool:
        counted = np.array_equal(self.weight, self.count) and np.array_equal(
            self.square, self.count
        )
        return self.unit is None and counted

    @cached_property
    def _slots(self) -> Ints:
        return self.group + 1

    def among(self, cells: Mask) -> Self:
        return replace(self, group=np.where(cells, self.group, -1))

    def total(self, values: Floats) -> Floats:
        return np.bincount(self._slots, values, self.size + 1)[1:].astype(float)

    def spread(self, per_group: Floats) -> Floats:
        """Each cell's entry of a per-group array; 0 where there is none or it is not finite."""
        return np.append(np.where(np.isfinite(per_group), per_group, 0.0), 0.0)[self.group]

    def mean(self, totals: Floats) -> Floats:
        return divide(self.total(totals), self.total(self.weight))

    @cached_property
    def _links(self) -> tuple[Mask, Ints, Ints, Ints]:
        """The clustered cells, the (cluster, group) pair of each, and those pairs."""
        assert self.unit is not None
        linked = (self.unit >= 0) & (self.group >= 0)
        pairs, which = np.unique(
            self.unit[linked].astype(np.int64) * self.size + self.group[linked], return_inverse=True
        )
        return linked, which, pairs // self.size, pairs % self.size

    def variance(self, totals: Floats, squares: Floats) -> Floats:
        """The variance of each group's total of centred terms, from their sum in each cell and
        the sum of their squares."""
        if self.unit is None:
            return np.maximum(self.total(squares), 0)
        linked, which, _, groups = self._links
        by_cluster = np.bincount(which, totals[linked], len(groups))
        alone = np.maximum(self.total(np.where(linked, 0, squares)), 0)
        return alone + np.bincount(groups, by_cluster**2, self.size)

    def covariance(self, totals: Floats) -> Floats | None:
        """Between the totals of different groups; None where they share no cluster."""
        if self.unit is None:
            return None
        linked, which, units, groups = self._links
        if not (np.diff(units) == 0).any():
            return None
        from scipy.sparse import csr_array

        by_cluster = np.bincount(which, totals[linked], len(groups))
        matrix = csr_array((by_cluster, (units, groups)), shape=(units[-1] + 1, self.size))
        return np.asarray((matrix.T @ matrix).toarray())

    def units(self, share: Floats | Mask | float = 1.0) -> Floats:
        """Kish's effective number of independent units, where each cell counts by `share`."""
        weight = self.weight * share
        spread = self.variance(weight, self.square * share * share)
        return np.nan_to_num(divide(self.total(weight) ** 2, spread))

    def rate_df(self, units: Floats, inside: Floats | Mask) -> Floats:
        """A rate's variance is estimated only so far as clusters or unequal weights make it so."""
        if self.unit is not None:
            return degrees(units)
        unequal = 1 - divide(units, self.total(self.count * inside))
        return np.where(unequal > 1e-9, divide(degrees(units), unequal), np.inf)

    def rates(self, hit: Floats | Mask, base: Mask | None = None, *, alone: bool = False) -> Rates:
        """The rate of `hit`, a chance that is the same for everyone in a cell, within `base`.

        `alone` spares the covariance between groups.
        """
        inside = np.ones(len(self.group)) if base is None else base.astype(float)
        events, totals = self.total(self.weight * inside * hit), self.total(self.weight * inside)
        if self.is_simple:
            return Rates(events, totals)
        rates = divide(events, totals).clip(0, 1)
        influence = inside * (hit - self.spread(rates)) * self.spread(divide(1.0, totals))
        units = self.units(inside)
        variance = self.variance(self.weight * influence, self.square * influence**2)
        sizes = effective_size(rates, variance * unbiased(units), units)
        df = self.rate_df(units, inside)
        covariance = None if alone else self.covariance(self.weight * influence)
        return Rates(np.nan_to_num(rates) * sizes, sizes, df, covariance)

    def many_rates(self, hits: Iterable[Floats | Mask]) -> "ManyRates":
        return ManyRates([self.rates(hit) for hit in hits])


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


def unbiased(units: Floats) -> Floats:
    """Bessel's factor for a variance about an estimated mean; 1 where there is a single unit."""
    return np.where(degrees(units) > 0, divide(units, units - 1), 1.0)


def degrees(units: Floats) -> Floats:
    """Degrees of freedom; none where one unit carries nearly all the weight."""
    return np.where(units >= 1.5, units - 1, 0.0)


def effective_size(rate: Floats, variance: Floats, units: Floats, doubt: float = _DOUBT) -> Floats:
    """The number of independent people whose plain rate would be as precise.

    At a rate of 0 or 1, where the variance says nothing, it is the number of `units`.
    """
    size = divide(rate * (1 - rate) + divide(doubt, units), variance + divide(doubt, units**2))
    return np.where(units > 0, size, 0.0)

"""Rates of which some people's part is unknown, with intervals that hold whatever it is.

The value is that of the people who are known. Each end of an interval comes from filling in the
others in the way that is least favourable to it (Manski, 1990).
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.clusters import SharedClusters
from evenhand.stats.pairs import RatePairs
from evenhand.stats.samples import Rates
from evenhand.stats.two_rates import Contrast


@dataclass(frozen=True)
class BoundedPairs(RatePairs):
    """Pairs of rates, with their least and greatest gap over the unknown values."""

    least: RatePairs
    """The first rate at its lowest, and the second at its highest."""
    most: RatePairs
    methods: ClassVar[dict[str, str]] = dict.fromkeys(
        ("difference", "ratio"), "miettinen-nurminen, worst case"
    )

    @classmethod
    def around(cls, known: RatePairs, least: RatePairs, most: RatePairs) -> Self:
        totals, df = (known.first_total, known.second_total), np.minimum(least.df, most.df)
        no = np.zeros(len(df), bool)
        return cls(known.first, known.second, df, *totals, no, known.correlation, no, least, most)

    def statistic(self, kind: Contrast, null: float, *, joint: bool = False) -> Floats:
        """That of the nearer extreme, and 0 between them."""
        low, high = (each.statistic(kind, null, joint=joint) for each in (self.least, self.most))
        return np.where(low > 0, low, np.where(high < 0, high, 0.0))

    def bounds(self, kind: Contrast, tail: Floats, *, joint: bool = False) -> tuple[Floats, Floats]:
        low, high = (
            each.with_df(self.df).bounds(kind, tail, joint=joint)
            for each in (self.least, self.most)
        )
        return low[0], high[1]

    def leaves_open(self, kind: Contrast, limits: tuple[float, float], at: int) -> bool:
        """Whether a limit lies between the extremes, so that more such people would not help."""
        low, high = self.least.gap(kind)[at], self.most.gap(kind)[at]
        return any(not (limit < low or limit > high) for limit in limits)

    @classmethod
    def averaged(cls, parts: Self, into: Ints, weights: Floats, *, independent: bool) -> Self:
        every = parts, parts.least, parts.most
        return cls.around(
            *(RatePairs.averaged(each, into, weights, independent=independent) for each in every)
        )

    def overlapping(self, overlap: SharedClusters) -> Self:
        least, most = self.least.overlapping(overlap), self.most.overlapping(overlap)
        return replace(super().overlapping(overlap), least=least, most=most)


@dataclass(frozen=True, kw_only=True)
class BoundedRates(Rates):
    """Rates with worst-case bounds for the unknown values (Manski, 1990)."""

    least: Rates
    most: Rates

    @classmethod
    def around(cls, known: Rates, least: Rates, most: Rates) -> Self:
        allowance = None
        if known.allowance is not None:
            allowance = cls.around(known.allowance, least.conservative, most.conservative)
        counts = known.events, known.totals, known.df, known.covariance, known.influence
        return cls(*counts, allowance=allowance, least=least, most=most)

    def in_parts(self, count: int) -> list[Rates]:
        extremes = self.least.in_parts(count), self.most.in_parts(count)
        return list(map(self.around, super().in_parts(count), *extremes))

    def interval(self, tail: float) -> tuple[Floats, Floats]:
        return self.least.interval(tail)[0], self.most.interval(tail)[1]

    def exact_interval(self, tail: float) -> tuple[Floats, Floats]:
        return self.least.exact_interval(tail)[0], self.most.exact_interval(tail)[1]

    def pairs(self, first: Ints, second: Ints) -> BoundedPairs:
        least, most = self.least.pairs(first, second), self.most.pairs(first, second)
        return BoundedPairs.around(
            super().pairs(first, second), least.against(most), most.against(least)
        )

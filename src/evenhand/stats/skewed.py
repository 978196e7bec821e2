"""Means whose intervals reach further on the side of a long tail.

A small sample from a skewed distribution usually misses the tail, and then both its mean and its
spread are too low, so that Student's interval fails far more often than it says. Here an arm of
the interval is `se × (exp(rate × t) − 1) / rate`, which is Student's at a rate of 0, and an
interval on the log scale at a rate of ± se / mean. The arms of two groups add in quadrature, as in
Zou and Donner's (2008) method of variance estimates recovery.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel

from evenhand.stats.arrays import Floats, Ints, critical_value, falling_root
from evenhand.stats.pairs import MeanPairs
from evenhand.stats.samples import Means
from evenhand.stats.two_rates import Contrast

# Past these, a handful of people would give bounds of astronomical size and no more meaning.
_MOST_RATE, _MOST_T = 1.0, 6.0
_HALVINGS = 8


def _stretch(rate: ArrayLike, t: ArrayLike) -> Floats:
    return np.asarray(exprel(np.clip(rate, -_MOST_RATE, _MOST_RATE) * np.minimum(t, _MOST_T)))


@dataclass(frozen=True)
class SkewedPairs(MeanPairs):
    """Pairs of means, whose intervals may allow for skew."""

    first_down: Floats
    first_up: Floats
    second_down: Floats
    second_up: Floats
    methods: ClassVar[dict[str, str]] = {"difference": "welch", "ratio": "fieller"}

    def method_names(self, kind: Contrast) -> list[str]:
        arms = self.first_down, self.first_up, self.second_down, self.second_up
        name = self.methods[kind]
        return [f"{name}, skew-adjusted" if each else name for each in np.any(arms, axis=0)]

    def _towards(self, upwards: ArrayLike, t: Floats) -> MeanPairs:
        """The symmetric comparison that has the same bound on one side."""
        one = _stretch(np.where(upwards, self.first_up, self.first_down), t)
        other = _stretch(np.where(upwards, self.second_down, self.second_up), t)
        return MeanPairs(
            self.first,
            self.second,
            self.df,
            self.first_variance * one**2,
            self.second_variance * other**2,
            self.covariance * one * other,
        )

    def statistic(self, kind: Contrast, null: float, *, joint: bool = False) -> Floats:
        upwards = super().statistic(kind, null) < 0

        def excess(t: Floats) -> Floats:
            return abs(self._towards(upwards, t).statistic(kind, null)) - t

        # The size of the statistic is the t whose arm just reaches the null value.
        half = _MOST_T / 2
        t = half + falling_root(lambda at: excess(half + at), upwards.shape, half, _HALVINGS)[0]
        return self._towards(upwards, t).statistic(kind, null)

    def bounds(self, kind: Contrast, tail: Floats, *, joint: bool = False) -> tuple[Floats, Floats]:
        t = critical_value(tail, self.df)
        low = self._towards(False, t).bounds(kind, tail)[0]
        high = self._towards(True, t).bounds(kind, tail)[1]
        # Ratios are taken only of figures that cannot be negative.
        return (np.maximum(low, 0) if kind == "ratio" else low), high

    @classmethod
    def averaged(cls, parts: Self, into: Ints, weights: Floats, *, independent: bool) -> Self:
        plain = MeanPairs.averaged(parts, into, weights, independent=independent)

        def rate(rates: Floats, variances: Floats, total: Floats) -> Floats:
            shares = weights**2 * variances / np.where(total > 0, total, 1.0)[into]
            return np.bincount(into, rates * shares ** (1.5 if independent else 0.5)).astype(float)

        return cls(
            plain.first,
            plain.second,
            plain.df,
            plain.first_variance,
            plain.second_variance,
            plain.covariance,
            rate(parts.first_down, parts.first_variance, plain.first_variance),
            rate(parts.first_up, parts.first_variance, plain.first_variance),
            rate(parts.second_down, parts.second_variance, plain.second_variance),
            rate(parts.second_up, parts.second_variance, plain.second_variance),
        )


@dataclass(frozen=True, kw_only=True)
class SkewedMeans(Means):
    """A mean for each group, whose interval reaches further on the side of a long tail."""

    down: Floats
    up: Floats
    """The rates at which the lower and the upper arm grow."""
    lengthens_gaps: bool = True
    """If not, gaps get the standard intervals, and only a pass must allow for the tail."""

    @property
    def conservative(self) -> "SkewedMeans":
        found = self.allowance or self
        return found if found.lengthens_gaps else replace(found, lengthens_gaps=True)

    def interval(self, tail: float) -> tuple[Floats, Floats]:
        t = critical_value(tail, self.df)
        half = t * np.sqrt(self.variances)
        low = self.values - half * _stretch(self.down, t)
        high = self.values + half * _stretch(self.up, t)
        return low.clip(*self.limits), high.clip(*self.limits)

    def pairs(self, first: Ints, second: Ints) -> MeanPairs:
        plain = super().pairs(first, second)
        if not self.lengthens_gaps:
            return plain
        return SkewedPairs(
            plain.first,
            plain.second,
            plain.df,
            plain.first_variance,
            plain.second_variance,
            plain.covariance,
            self.down[first],
            self.up[first],
            self.down[second],
            self.up[second],
        )

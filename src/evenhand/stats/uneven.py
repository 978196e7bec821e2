"""Figures whose intervals may have any shape, as those from resampling or from ranks do.

Each figure has a table of how far its interval reaches down and up at a range of critical values.
The tables of two groups combine by Zou and Donner's (2008) method of variance estimates recovery.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtr, ndtri

from evenhand.stats.arrays import Floats, Ints, Mask, critical_value, divide
from evenhand.stats.clusters import SharedClusters
from evenhand.stats.design import SamplingError
from evenhand.stats.pairs import MeanPairs
from evenhand.stats.samples import Means
from evenhand.stats.two_rates import Contrast

_ONE, _USUAL = 5, 10
CRITICAL_VALUES = np.arange(31) * ndtri(0.975) / _USUAL
"""The columns of the tables. That of a 95% interval is among them, and one is close to 1."""
TAILS = ndtr(-CRITICAL_VALUES)
_STEP, _LAST = CRITICAL_VALUES[1], len(CRITICAL_VALUES) - 1


def _reach_at(table: Floats, t: Floats) -> Floats:
    """Each row's reach at its own critical value."""
    place = np.nan_to_num(np.broadcast_to(t, len(table)) / _STEP, posinf=1e9).round(9)
    below, rows = np.minimum(place, _LAST - 1).astype(int), np.arange(len(table))
    start, part = table[rows, below], place - below
    with np.errstate(invalid="ignore"):
        between = start + part * (table[rows, below + 1] - start)
    return np.asarray(np.where(np.isinf(start) | (part == 0), start, between))


def _critical_value_of(table: Floats, reach: Floats) -> Floats:
    """The inverse of `_reach_at`."""
    below = ((table < reach[:, None]).sum(axis=1) - 1).clip(0, _LAST - 1)
    start, end = (table[np.arange(len(table)), below + k] for k in (0, 1))
    with np.errstate(invalid="ignore"):
        return np.where(reach > start, _STEP * (below + divide(reach - start, end - start)), 0.0)


@dataclass(frozen=True)
class UnevenPairs(MeanPairs):
    """Pairs of figures with asymmetric intervals."""

    first_down: Floats
    first_up: Floats
    second_down: Floats
    second_up: Floats
    methods: ClassVar[dict[str, str]] = dict.fromkeys(("difference", "ratio"), "zou-donner")

    def _margins(self, kind: Contrast, upwards: Mask | bool) -> Floats:
        """The table of how far each gap's interval reaches on one side."""
        is_up = np.reshape(upwards, (-1, 1))
        one = np.where(is_up, self.first_up, self.first_down)
        other = np.where(is_up, self.second_down, self.second_up)
        correlation = divide(self.covariance, np.sqrt(self.first_variance * self.second_variance))
        with np.errstate(invalid="ignore"):
            shared = np.nan_to_num(correlation)[:, None] * one * other
            if kind == "difference":
                margins = np.sqrt(np.maximum(one**2 + other**2 - 2 * shared, 0))
                margins[np.isinf(one + other)] = np.inf
            else:
                # The roots of Fieller's quadratic, with each side's reach for its standard error.
                top, bottom = self.first[:, None], self.second[:, None]
                a, b, c = bottom**2 - other**2, top * bottom - shared, top**2 - one**2
                far = b + np.sqrt(np.maximum(b**2 - a * c, 0))
                is_closed = np.isfinite(far) & (np.where(is_up, a, c) > 0)
                ends = np.where(is_up, divide(far, a), divide(c, far))
                margins = abs(
                    np.where(is_closed, ends, np.where(is_up, np.inf, 0)) - divide(top, bottom)
                )
        return np.asarray(np.maximum.accumulate(margins, axis=1))

    def statistic(self, kind: Contrast, null: float, *, joint: bool = False) -> Floats:
        excess = self.gap(kind) - null
        size = _critical_value_of(self._margins(kind, excess < 0), abs(excess))
        return np.where(np.isnan(excess), np.nan, np.copysign(size, excess))

    def bounds(self, kind: Contrast, tail: Floats, *, joint: bool = False) -> tuple[Floats, Floats]:
        t, gap = critical_value(tail, self.df), self.gap(kind)
        down, up = (_reach_at(self._margins(kind, side), t) for side in (False, True))
        with np.errstate(invalid="ignore"):
            return (gap - down).clip(0 if kind == "ratio" else -np.inf), gap + up

    def p_values(self, *, exact: bool = False) -> tuple[Floats, list[str]]:
        return super().p_values()[0], [self.methods["difference"]] * len(self.df)

    @classmethod
    def averaged(cls, parts: Self, into: Ints, weights: Floats, *, independent: bool) -> Self:
        plain = MeanPairs.averaged(parts, into, weights, independent=independent)
        # A figure that is no mean is biased in a small stratum, and bias does not average out.
        # An interval's lopsidedness at one standard error is of the same size.
        with np.errstate(invalid="ignore"):
            lean = parts.first_up - parts.first_down - parts.second_up + parts.second_down
        bias = abs(
            np.bincount(into, weights * np.nan_to_num(lean[:, _ONE] / 2, posinf=0, neginf=0))
        )

        def average(table: Floats) -> Floats:
            power, total = 2 if independent else 1, np.zeros((len(bias), table.shape[1]))
            np.add.at(total, into, (weights[:, None] * table) ** power)
            return np.asarray(total ** (1 / power) + bias[:, None])

        tables = parts.first_down, parts.first_up, parts.second_down, parts.second_up
        return cls(*vars(plain).values(), *map(average, tables))

    def overlapping(self, overlap: SharedClusters) -> Self:
        first, second = (np.sqrt(inflation)[:, None] for inflation in overlap[:2])
        return replace(
            super().overlapping(overlap),
            first_down=self.first_down * first,
            first_up=self.first_up * first,
            second_down=self.second_down * second,
            second_up=self.second_up * second,
        )


@dataclass(frozen=True, kw_only=True)
class UnevenFigures(Means):
    """A figure for each group, with an asymmetric interval."""

    down: Floats
    up: Floats
    """A row for each group, and a column for each of `CRITICAL_VALUES`. Infinity is unbounded."""
    error_variances: Floats
    """The variances that go with `covariance`."""

    @classmethod
    def between(
        cls,
        values: Floats,
        lows: Floats,
        highs: Floats,
        error: SamplingError,
        limits: tuple[float, float] = (-np.inf, np.inf),
    ) -> Self:
        """From the ends of the intervals. `error` gives degrees of freedom and correlations."""
        with np.errstate(invalid="ignore"):
            reaches = values[:, None] - lows.clip(*limits), highs.clip(*limits) - values[:, None]
        down, up = (np.maximum.accumulate(each.clip(0), axis=1) for each in reaches)
        # For planning, each side's standard error is read from its last bounded column.
        errors = []
        for table in (down, up):
            last = np.isfinite(table[:, 1 : _USUAL + 1]).sum(axis=1).clip(1)
            errors.append(table[np.arange(len(table)), last] / CRITICAL_VALUES[last])
        return cls(
            values,
            np.nan_to_num(np.mean(errors, axis=0), nan=np.nan, posinf=1e30) ** 2,
            error.df,
            error.covariance,
            limits,
            error.influence,
            down=down,
            up=up,
            error_variances=error.variance,
        )

    @classmethod
    def transformed(cls, means: Means, change: Callable[[Floats], Floats]) -> Self:
        """A rising or falling function of some means, such as the root of a mean square."""
        known = replace(means, df=np.full(len(means.df), np.inf))
        ends = change(np.array([known.interval(tail) for tail in TAILS]))
        error = SamplingError(means.variances, means.df, means.covariance, means.influence)
        return cls.between(change(means.values), ends.min(axis=1).T, ends.max(axis=1).T, error)

    def widened(self, other: Self) -> Self:
        """The same figures, with intervals that hold those of `other` too."""
        return replace(
            self,
            down=np.fmax(self.down, other.down),
            up=np.fmax(self.up, other.up),
            variances=np.fmax(self.variances, other.variances),
            allowance=self.allowance and self.allowance.widened(other.conservative),
        )

    def interval(self, tail: float) -> tuple[Floats, Floats]:
        t = critical_value(tail, self.df)
        low, high = self.values - _reach_at(self.down, t), self.values + _reach_at(self.up, t)
        return low.clip(*self.limits), high.clip(*self.limits)

    def pairs(self, first: Ints, second: Ints) -> UnevenPairs:
        plain = super().pairs(first, second)
        scale = np.sqrt(np.nan_to_num(divide(self.variances, self.error_variances), posinf=0))
        most = np.sqrt(plain.first_variance * plain.second_variance)
        covariance = (plain.covariance * scale[first] * scale[second]).clip(-most, most)
        return UnevenPairs(
            **vars(replace(plain, covariance=covariance)),
            first_down=self.down[first],
            first_up=self.up[first],
            second_down=self.down[second],
            second_up=self.up[second],
        )

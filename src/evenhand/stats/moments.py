"""Means and variances by group, from sums of powers.

Small groups borrow the shape of the distribution (not its centre) from all groups together, since
a few people cannot show how long their own tail is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import comb

import numpy as np

from evenhand.stats.arrays import Floats, Mask, divide
from evenhand.stats.design import SamplingError, SurveyDesign, unbiased
from evenhand.stats.samples import Sample
from evenhand.stats.skewed import SkewedMeans

LARGEST = 1e30
"""Beyond this, products of fourth powers overflow."""
# A variance this small beside another is only the rounding of subtractions.
_ROUNDING = 1e-26


@dataclass(frozen=True)
class Powers:
    """For each cell, the sums of (x − centre)^k for k from 0 to 4."""

    centre: Floats
    weighted: Sequence[Floats]
    squared: Sequence[Floats]
    """The same sums, with each person's weight squared."""

    @classmethod
    def of_constant(cls, values: Floats, weight: Floats, square: Floats) -> "Powers":
        """Where everyone in a cell has the same value."""
        nothing = [np.zeros(len(values))] * 4
        return cls(values, [weight, *nothing], [square, *nothing])


def _moved(sums: Sequence[Floats], shift: Floats) -> list[Floats]:
    """Sums of (d + shift)^k from sums of d^k."""
    shifts = [np.ones(len(shift))]
    for _ in sums[1:]:
        shifts.append(shifts[-1] * shift)
    # Where each cell has one value, all the sums but the first are 0.
    orders = [0, *(j for j in range(1, len(sums)) if sums[j].any())]
    return [
        reduce(np.add, (comb(k, j) * sums[j] * shifts[k - j] for j in orders if j <= k))
        for k in range(len(sums))
    ]


class Moments:
    """The distribution of one quantity in each group."""

    def __init__(self, design: SurveyDesign, powers: Powers, conceivable: float = 0.0) -> None:
        """`conceivable` is a variance that a few people might hide, should all values be equal."""
        self.design, self._powers, self._conceivable = design, powers, conceivable
        self.weight = design.total(design.weight)
        # Measured from one of the group's own centres, so that no digits are lost to large values.
        origin = np.zeros(design.size + 1)
        origin[design.group] = powers.centre
        offset = powers.centre - origin[design.group]
        beyond = design.mean(powers.weighted[1] + design.weight * offset)
        self.values = origin[:-1] + beyond
        shift = offset - design.spread(beyond)
        self._weighted, self._squared = (
            _moved(powers.weighted, shift),
            _moved(powers.squared, shift),
        )
        self.second, self.third, self.fourth = (design.mean(sums) for sums in self._weighted[2:])
        self.second = np.maximum(self.second, 0)
        self.people = divide(self.weight**2, design.total(design.square))
        self.units = design.units()

    @classmethod
    def of_columns(cls, design: SurveyDesign, values: Floats) -> Iterator["Moments"]:
        """Of each column, where each row is one person. Every group must have somebody."""
        if design.is_clustered:
            for column in values.T:
                yield cls(design, Powers.of_constant(column, design.weight, design.square))
            return
        # Each group becomes one cell, so that hundreds of columns are summed together.
        members = design.group == np.arange(design.size)[:, None]
        centres, masses = values[members.argmax(axis=1)], (design.weight, design.square)
        away, power, sums = values - centres[design.group], np.ones_like(values), []
        for _ in range(5):
            sums.append([(members * mass) @ power for mass in masses])
            power *= away
        count, weight, square = map(design.total, (design.count, *masses))
        cells = SurveyDesign(np.arange(design.size), design.size, count, weight, square)
        for centre, own in zip(centres.T, np.transpose(sums, (3, 1, 0, 2)), strict=True):
            yield cls(cells, Powers(centre, *map(list, own)))

    def may_hold_strays(self) -> Mask:
        """A few far values raise the kurtosis; many make the distribution nearly two points."""
        kurtosis = divide(self.fourth, self.second**2)
        return (kurtosis > 4) | (kurtosis - divide(self.third**2, self.second**3) < 1.5)

    def _pooled(self, per_group: Floats, otherwise: float) -> float:
        known = np.isfinite(per_group) & (self.people > 1)
        if not known.any():
            return otherwise
        return float(np.average(per_group[known], weights=self.people[known] - 1))

    @cached_property
    def _kurtosis(self) -> tuple[Floats, float]:
        own = divide(self.fourth, self.second**2)
        return own, self._pooled(own, 3.0)

    @cached_property
    def _least_spread(self) -> Floats:
        """Others' variance, times about the chance that so few people all missed the tail."""
        pooled = self._pooled(self.second * unbiased(self.people), 0.0)
        kurtosis = self._kurtosis[1]
        known = self.values[np.isfinite(self.values)]
        between = float(known.var()) if known.size else 0.0
        scale = between if between > _ROUNDING * self._conceivable else self._conceivable
        if pooled <= _ROUNDING * scale:
            # Every group is constant, which in a few people may be chance.
            pooled, kurtosis = scale, 3.0
        return np.asarray(pooled * np.exp(-self.units / (3 * max(kurtosis, 1.0))))

    def _error_of(self, totals: Floats, squares: Floats) -> SamplingError:
        scale = self.design.spread(divide(1.0, self.weight))
        return self.design.sampling_error(totals * scale, squares * scale**2)

    @cached_property
    def error_of_mean(self) -> SamplingError:
        return self._error_of(self._weighted[1], self._squared[2])

    @property
    def variance_of_mean(self) -> Floats:
        return np.where(self.weight > 0, self.error_of_mean.variance, np.nan)

    def mean(
        self, limits: tuple[float, float] = (-np.inf, np.inf), least_variance: Floats | float = 0.0
    ) -> SkewedMeans:
        """Student's interval, lengthened towards the tail where the data are shown to be skewed.

        Gaps get Welch's and Fieller's intervals, and their conservative ones are lengthened too.
        """
        variance = self.variance_of_mean
        size = np.fmin(self.people, np.fmax(divide(self.second, variance) + 1, self.units))
        variance = np.maximum(variance, divide(self._least_spread, self.people))
        own = divide(self.third, self.second**1.5)
        pooled = self._pooled(own, 0.0)
        # Skewness within two standard errors of none is taken for none.
        own = np.where(own**2 * self.people > 24, own, 0.0)
        pooled = pooled if pooled**2 * np.nansum(self.people) > 24 else 0.0
        up, down = (np.maximum(side * own, max(side * pooled, 0)) for side in (1, -1))
        if np.isfinite(limits[0]):
            # A quantity with a floor and no ceiling is skewed upwards, whatever a few values show.
            room = divide(np.sqrt(self.second), self.values - limits[0])
            up = np.fmax(up, np.where(np.isinf(limits[1]), room, 0))
        return SkewedMeans(
            self.values,
            np.maximum(variance, least_variance),
            self.error_of_mean.df,
            self.error_of_mean.covariance,
            limits,
            self.error_of_mean.influence,
            down=divide(down, np.sqrt(size)),
            up=divide(up, np.sqrt(size)),
            lengthens_gaps=False,
        )

    def mean_or_rate(self, limits: tuple[float, float] = (-np.inf, np.inf)) -> Sample:
        """A mean of nothing but 0 and 1 is a rate, and gets the interval of one."""
        powers, design = self._powers, self.design
        _, ones, second, third, fourth = _moved(powers.weighted, powers.centre)
        if (fourth - 2 * third + second).sum() > 1e-13 * second.sum():
            return self.mean(limits)
        share = np.nan_to_num(divide(ones, design.weight))
        return design.rates(share, hit_square=_moved(powers.squared[:2], powers.centre)[1])

    def variance(self) -> SkewedMeans:
        """An interval on the log scale that allows for kurtosis, after Bonett (2006)."""
        second = self.design.spread(self.second)
        totals = self._weighted[2] - second * self._weighted[0]
        squares = self._squared[4] - 2 * second * self._squared[2] + second**2 * self._squared[0]
        correction = unbiased(self.people)
        values = np.where(self.people > 1, self.second * correction, np.nan)
        error = self._error_of(totals, squares)
        by_design = divide(error.variance, self.second**2)
        kurtosis = max(self._kurtosis[1], 1.0)
        # A sample's kurtosis is too low by about its own share of the sample.
        kurtosis *= 1 + 4 * kurtosis / max(float(np.nansum(self.people)), 1.0)
        borrowed = divide(kurtosis - 1, self.people) + divide(4, self.people * (self.people - 1))
        relative = np.sqrt(np.fmax(by_design, borrowed))
        spread = relative * np.maximum(values, self._least_spread)
        return SkewedMeans(
            values,
            spread**2,
            error.df,
            error.covariance,
            (0.0, np.inf),
            error.influence,
            down=np.where(values >= self._least_spread, -relative, 0.0),
            up=1.5 * relative,
        )

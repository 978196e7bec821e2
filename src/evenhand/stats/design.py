"""The survey design: how people were sampled, and every variance that follows from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.pairs import RatePairs
from evenhand.stats.samples import Rates

# The weight of one imagined unit at the far end, which keeps a variance of 0 from passing as exact.
_DOUBT = 0.25
# The tail at which two ways of bounding a rate are compared. Joint intervals live about there.
FAR_TAIL = 1e-3


class Gram(NamedTuple):
    """A sparse symmetric matrix over cells: the sum over clusters of weight_a × weight_b.

    It stands for any number of clusters, where everyone in a cell has the same value.
    """

    cell_a: Ints
    cell_b: Ints
    value: Floats
    relative: Floats
    """The same sum, with each cluster's term divided by its squared weight."""


@dataclass(frozen=True)
class SurveyDesign:
    """Cells of people, each cell in one group. Clusters are given by `unit` or by `gram`."""

    group: Ints
    """Each cell's group; -1 for none."""
    size: int
    count: Floats
    weight: Floats
    square: Floats
    """The sum of each person's squared weight."""
    unit: Ints | None = None
    """Each cell's cluster; -1 where its people are independent."""
    gram: Gram | None = None

    @property
    def is_clustered(self) -> bool:
        return self.unit is not None or self.gram is not None

    @cached_property
    def is_simple(self) -> bool:
        """Whether people are independent and weigh the same, so that they can just be counted."""
        if self.is_clustered or self.weight is self.count:
            return not self.is_clustered
        spread = self.square.sum() * self.count.sum()
        return bool(spread <= self.weight.sum() ** 2 * (1 + 1e-12))

    def grouped(self, group: Ints, size: int) -> Self:
        return replace(self, group=group, size=size)

    def among(self, cells: Mask) -> Self:
        return replace(self, group=np.where(cells, self.group, -1))

    def take(self, cells: Ints) -> Self:
        assert self.gram is None
        arrays = {
            name: getattr(self, name) for name in ("group", "count", "weight", "square", "unit")
        }
        return replace(self, **{name: a[cells] for name, a in arrays.items() if a is not None})

    def scaled(self, factor: Floats) -> Self:
        """With each cell's weights multiplied by a factor."""
        assert self.gram is None
        return replace(self, weight=self.weight * factor, square=self.square * factor**2)

    @cached_property
    def _slots(self) -> Ints:
        return self.group + 1

    def total(self, values: Any) -> Floats:
        return np.bincount(self._slots, values, self.size + 1)[1:].astype(float)

    @cached_property
    def people(self) -> Floats:
        return self.total(self.count)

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

    def _products(self, totals: Floats) -> tuple[Floats, Ints, Ints]:
        """Each entry of the Gram matrix as a product of two totals, and the two cells' groups."""
        assert self.gram is not None
        a, b, value, _ = self.gram
        each = np.where(self.weight > 0, divide(totals, self.weight), 0)
        return value * each[a] * each[b], self.group[a], self.group[b]

    def variance(self, totals: Floats, squares: Floats) -> Floats:
        """The variance of each group's total of centred terms, from their sum in each cell and
        the sum of their squares."""
        if self.gram is not None:
            products, a, b = self._products(totals)
            return np.bincount(a + 1, products * (a == b), self.size + 1)[1:].clip(0)
        if self.unit is None:
            return np.maximum(self.total(squares), 0)
        linked, which, _, groups = self._links
        by_cluster = np.bincount(which, totals[linked], len(groups))
        alone = np.maximum(self.total(np.where(linked, 0, squares)), 0)
        return alone + np.bincount(groups, by_cluster**2, self.size)

    def covariance(self, totals: Floats) -> Any:
        """A sparse matrix, between the totals of groups; None where they share no cluster."""
        if not self.is_clustered:
            return None
        from scipy.sparse import csr_array

        if self.gram is not None:
            products, a, b = self._products(totals)
            known = (a >= 0) & (b >= 0)
            if not (a != b)[known].any():
                return None
            return csr_array((products[known], (a[known], b[known])), shape=(self.size,) * 2)
        linked, which, units, groups = self._links
        if not (np.diff(units) == 0).any():
            return None
        by_cluster = np.bincount(which, totals[linked], len(groups))
        matrix = csr_array((by_cluster, (units, groups)), shape=(units[-1] + 1, self.size))
        return (matrix.T @ matrix).tocsr()

    def units(self, share: Floats | Mask | float = 1.0) -> Floats:
        """Kish's effective number of independent units, where each cell counts by `share`."""
        weight = self.weight * share
        spread = self.variance(weight, self.square * share * share)
        return np.nan_to_num(divide(self.total(weight) ** 2, spread))

    @cached_property
    def _by_unit_weight(self) -> tuple[Floats, Floats]:
        """Each cell's sums of weight times, and of weight over, the weight of the whole unit."""
        if self.gram is not None:
            a, _, value, relative = self.gram
            plain, over = (
                np.bincount(a, x, len(self.group)).astype(float) for x in (value, relative)
            )
            return plain, over
        if self.unit is None:
            return self.square, self.count
        whole = np.bincount(self.unit + 1, self.weight)[self.unit + 1]
        linked = self.unit >= 0
        return (
            np.where(linked, self.weight * whole, self.square),
            np.where(linked, np.nan_to_num(divide(self.weight, whole)), self.count),
        )

    def _unevenness(self, inside: Floats | Mask) -> Floats:
        """One plus the squared coefficient of variation of the units' weights."""
        times, over = (self.total(each * inside) for each in self._by_unit_weight)
        return np.fmax(divide(times * over, self.total(self.weight * inside) ** 2), 1)

    def _df_from_weights(self, units: Floats, inside: Floats | Mask) -> Floats:
        """A rate of equal units has a known variance; it is estimated so far as they differ."""
        unequal = 1 - 1 / self._unevenness(inside)
        return np.where(unequal > 1e-9, divide(degrees(units), unequal), np.inf)

    def rate_df(self, units: Floats, inside: Floats | Mask) -> Floats:
        return degrees(units) if self.is_clustered else self._df_from_weights(units, inside)

    def rates(
        self,
        hit: Floats | Mask,
        base: Mask | None = None,
        *,
        hit_square: Floats | None = None,
        alone: bool = False,
    ) -> Rates:
        """Each group's rate of `hit` within `base`, as counts of equivalent independent people.

        `hit` is a value that everyone in a cell shares. Where hits and misses share a cell, it is
        the hits' share of the weight, and `hit_square` their part of `square`. `alone` spares the
        covariance between groups.
        """
        inside = np.ones(len(self.group)) if base is None else base
        if self.is_simple:
            people = self.count * inside
            events = self.total(people * hit)
            return Rates(events if hit_square is None else np.rint(events), self.total(people))
        mass = self.total(self.weight * inside)
        rates = divide(self.total(self.weight * inside * hit), mass).clip(0, 1)
        scale, centre = inside * self.spread(divide(1.0, mass)), self.spread(rates)
        totals = self.weight * scale * (hit - centre)
        if hit_square is None:
            squares = self.square * (hit - centre) ** 2
        else:
            squares = hit_square * (1 - 2 * centre) + self.square * centre**2
        variance, units = self.variance(totals, scale**2 * squares), self.units(inside)
        sizes, df = self._effective(rates, variance, units, inside)
        covariance = None if alone else self.covariance(totals)
        return Rates(np.nan_to_num(rates) * sizes, sizes, df, covariance)

    def _effective(
        self, rates: Floats, variance: Floats, units: Floats, inside: Floats | Mask
    ) -> tuple[Floats, Floats]:
        """Effective sizes and their degrees of freedom."""
        df = self._df_from_weights(units, inside)
        if not self.is_clustered:
            return np.minimum(effective_size(rates, variance * unbiased(units), units), units), df
        # Where clusters differ much in size, one that the sample missed may be a large one.
        doubt = _DOUBT * self._unevenness(inside)
        sizes = effective_size(rates, variance * unbiased(units), units, doubt)
        # Taking each cluster for one person needs no estimate of how alike its people are.
        least = np.where(np.isinf(df), units, np.minimum(units, sizes))
        least = np.fmin(least, np.where(variance > 0, divide(rates * (1 - rates), variance), least))
        gains = Rates(rates * sizes, sizes, degrees(units)).sizes_at(FAR_TAIL) > least * (1 + 1e-9)
        return np.where(gains, sizes, least), np.where(gains, degrees(units), df)

    def many_rates(self, hits: Iterable[Floats | Mask]) -> "ManyRates":
        return ManyRates([self.rates(hit) for hit in hits])

    def shares(self, classes: Ints, count: int, block: int) -> tuple[Floats, Floats]:
        """Each group's distribution over classes, and one size that is safe for all of them.

        It is safe too beside any other group in the same run of `block` groups.
        """
        slots = self._slots * count + classes
        totals = np.bincount(slots, self.weight, (self.size + 1) * count).reshape(-1, count)[1:]
        values = np.nan_to_num(divide(totals, totals.sum(axis=1, keepdims=True)))
        sizes = self.people if self.is_simple else np.full(self.size, np.inf)
        for rates in () if self.is_simple else (self.rates(classes == at) for at in range(count)):
            own = np.maximum(rates.sizes_at(FAR_TAIL), np.minimum(rates.totals, 1))
            sizes = np.minimum(sizes, own)
            if rates.covariance is not None:
                a, b = rates.covariance.nonzero()
                a, b = (side[(a // block == b // block) & (a != b)] for side in (a, b))
                np.minimum.at(sizes, a, own[a] * rates.pairs(a, b).first_total / rates.totals[a])
        return values, sizes

    def additive(self) -> Floats:
        """Rows of amounts whose sums over any set of cells are enough for `least_rates`."""
        if self.is_simple:
            return self.count[None]
        return np.stack([self.count, self.weight, self._by_unit_weight[0]])


def least_rates(missed: Floats, hit: Floats) -> Rates:
    """Rates from sums of `additive` amounts, for more sets of people than `rates` could take.

    The sizes are as if everyone in a cluster fared alike.
    """
    if len(hit) == 1:
        return Rates(hit[0], missed[0] + hit[0])
    # Sums found by subtraction keep rounding dust where nobody is left.
    (no, no_square), (yes, yes_square) = (np.maximum(s[1:], 0) * (s[0] > 0) for s in (missed, hit))
    # Kish's effective size, or less where the heavier weights fall on the rarer answer.
    linearised = divide(no * yes_square, yes) + divide(yes * no_square, no)
    square = np.fmax(np.where(no * yes > 0, linearised, 0), no_square + yes_square)
    sizes = np.fmax(divide((no + yes) ** 2, square), 1e-9)
    return Rates(np.nan_to_num(divide(yes, no + yes)) * sizes, sizes)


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


def effective_size(
    rate: Floats, variance: Floats, units: Floats, doubt: Floats | float = _DOUBT
) -> Floats:
    """The number of independent people whose plain rate would be as precise.

    At a rate of 0 or 1, where the variance says nothing, it is the number of `units`.
    """
    size = divide(rate * (1 - rate) + divide(doubt, units), variance + divide(doubt, units**2))
    return np.where(units > 0, size, 0.0)

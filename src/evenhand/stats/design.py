"""The survey design: how people were sampled, and every variance that follows from it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.clusters import Gram, Influence, Members
from evenhand.stats.samples import ManyRates, Rates

# The weight of one imagined unit at the far end, which keeps a variance of 0 from passing as exact.
_DOUBT = 0.25
# The tail at which two ways of bounding a rate are compared. Joint intervals live about there.
FAR_TAIL = 1e-3


class SamplingError(NamedTuple):
    """Of each group's mean."""

    variance: Floats
    df: Floats
    covariance: Any = None
    """A sparse matrix between the groups; None where they share no cluster."""
    influence: Influence | None = None


class _Links(NamedTuple):
    """The pairs of a cluster and a group that occur, and the parts of cells that make them up."""

    cell: Ints
    share: Floats
    pair: Ints
    """For each part: its cell, its share of that cell's weight, and the pair that it is in."""
    unit: Ints
    group: Ints

    def total(self, per_cell: Floats) -> Floats:
        parts = per_cell[self.cell] * self.share
        return np.bincount(self.pair, parts, len(self.group)).astype(float)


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
    def _members(self) -> Members | None:
        if self.unit is None:
            return None if self.gram is None else self.gram.members
        cells = np.flatnonzero(self.unit >= 0)
        return Members(cells, self.unit[cells], self.weight[cells])

    @cached_property
    def _links(self) -> _Links:
        assert self._members is not None
        is_grouped = self.group[self._members.cell] >= 0
        cell, unit = self._members.cell[is_grouped], self._members.unit[is_grouped]
        pairs, pair = np.unique(
            unit.astype(np.int64) * self.size + self.group[cell], return_inverse=True
        )
        share = np.nan_to_num(divide(self._members.weight[is_grouped], self.weight[cell]))
        return _Links(cell, share, pair, pairs // self.size, pairs % self.size)

    def _products(self, totals: Floats) -> tuple[Floats, Ints, Ints]:
        """Each entry of the Gram matrix as a product of two totals, and the two cells' groups."""
        assert self.gram is not None
        a, b, value = self.gram[:3]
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
        alone = np.maximum(self.total(np.where(self.unit >= 0, 0, squares)), 0)
        return alone + np.bincount(self._links.group, self._links.total(totals) ** 2, self.size)

    @cached_property
    def _shares_clusters(self) -> bool:
        """Whether some cluster holds people of two groups."""
        if self.gram is None:
            return self.unit is not None and bool((np.diff(self._links.unit) == 0).any())
        a, b = self.group[self.gram.cell_a], self.group[self.gram.cell_b]
        return bool(((a != b) & (a >= 0) & (b >= 0)).any())

    def _influence(self, terms: Floats, unclustered: Floats) -> Influence:
        """From a term for each pair of `_links`, or without members for each cell."""
        from scipy.sparse import csc_array

        if self._members is not None:
            shape = int(self._members.unit.max(initial=0)) + 1, self.size
            places = self._links.unit, self._links.group
            return Influence(csc_array((terms, places), shape=shape), unclustered)
        assert self.gram is not None
        cells, size = np.flatnonzero((self.group >= 0) & (self.weight > 0)), len(self.group)
        each = terms[cells] / self.weight[cells]
        matrix = csc_array((each, (cells, self.group[cells])), shape=(size, self.size))
        gram = csc_array((self.gram.value, self.gram[:2]), shape=(size, size))
        return Influence(matrix, unclustered, gram)

    def covariance(self, totals: Floats) -> Any:
        """A sparse matrix, between the totals of groups; None where they share no cluster."""
        if not self._shares_clusters:
            return None
        terms = totals if self._members is None else self._links.total(totals)
        return self._influence(terms, np.zeros(self.size)).covariance()

    def sampling_error(
        self,
        totals: Floats,
        squares: Floats,
        inside: Floats | Mask | float = 1.0,
        *,
        alone: bool = False,
    ) -> SamplingError:
        """Of means over the cells `inside`, from terms as `variance` takes them.

        With clusters, this is the CR2 variance with Satterthwaite's degrees of freedom (Bell and
        McCaffrey, 2002). Where they are too many to hold, Kish's number of them stands in for
        their leverages. `alone` spares everything that relates one group to another.
        """
        plain, units = self.variance(totals, squares), self.units(inside)
        variance, df = plain * unbiased(units), degrees(units)
        if not self.is_clustered:
            return SamplingError(variance, df)
        unclustered: Floats = np.zeros(self.size)
        terms: Floats
        if self._members is None:
            terms = totals * self.spread(np.sqrt(unbiased(units)))
        else:
            links, weight = self._links, self.weight * inside

            def by_group(per_pair: Floats) -> Floats:
                return np.bincount(links.group, per_pair, self.size).astype(float)

            leverage = np.nan_to_num(divide(links.total(weight), self.total(weight)[links.group]))
            rest, terms = np.maximum(1 - leverage, 1e-9), links.total(totals)
            unclustered = np.maximum(plain - by_group(terms**2), 0) * unbiased(units)
            terms, cross = terms / np.sqrt(rest), leverage**2 / rest
            variance = by_group(terms**2) + unclustered
            inverse = divide(1.0, units) + by_group(cross) ** 2 - by_group(cross**2)
            df = np.where(df > 0, divide(1.0, inverse), 0.0)
        if alone:
            return SamplingError(variance, df)
        influence = self._influence(terms, unclustered)
        covariance = influence.covariance() if self._shares_clusters else None
        return SamplingError(variance, df, covariance, influence)

    def units(self, share: Floats | Mask | float = 1.0) -> Floats:
        """Kish's effective number of independent units, where each cell counts by `share`."""
        weight = self.weight * share
        spread = self.variance(weight, self.square * share * share)
        return np.nan_to_num(divide(self.total(weight) ** 2, spread))

    def units_in_all(self) -> Floats:
        """The same for everyone as one group, in an array of one."""
        return self.grouped(np.zeros(len(self.group), np.int64), 1).units()

    @cached_property
    def _by_unit_weight(self) -> tuple[Floats, Floats]:
        """Each cell's sums of weight times, and of weight over, the weight of the whole unit."""
        if self.gram is not None:
            a, _, value, relative = self.gram[:4]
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
        error = self.sampling_error(totals, scale**2 * squares, inside, alone=alone)
        if self.is_clustered:
            return self._clustered_rates(np.nan_to_num(rates), error, inside)
        units = self.units(inside)
        sizes = np.minimum(effective_size(rates, error.variance, units), units)
        return Rates(np.nan_to_num(rates) * sizes, sizes, self._df_from_weights(units, inside))

    def _clustered_rates(self, rates: Floats, error: SamplingError, inside: Floats | Mask) -> Rates:
        """Effective sample sizes from the clusters' variance (Korn and Graubard, 1998)."""
        units, binomial = self.units(inside), rates * (1 - rates)
        # Equal clusters whose people all fare alike are so many independent people.
        are_people = np.isinf(self._df_from_weights(units, inside)) & np.isclose(
            error.variance * units / unbiased(units), binomial, rtol=1e-9, atol=0
        )
        has_variance = error.variance > 1e-20 * binomial
        sizes = np.where(
            has_variance, divide(binomial, error.variance), effective_size(rates, 0 * units, units)
        )
        sizes = np.where(are_people, units, sizes)
        df = np.where(are_people | (binomial == 0), self._df_from_weights(units, inside), error.df)
        paired = None if error.covariance is None else self._paired(are_people, units, inside)

        def with_sizes(sizes: Floats, df: Floats, counted: Floats) -> Rates:
            covariance = _trusted_covariance(error.covariance, paired, units, counted)
            return Rates(rates * sizes, sizes, df, covariance, error.influence, paired)

        standard = with_sizes(sizes, df, self.total(self.count * inside))
        unseen = with_sizes(*self._allowing_for_unseen(rates, error.variance, inside), units)
        return replace(standard, allowance=unseen)

    def _paired(self, are_people: Mask, units: Floats, inside: Floats | Mask) -> Any:
        """A sparse mask of the pairs of groups that have one result each in the same clusters."""
        from scipy.sparse import csr_array

        if not are_people.any():
            return csr_array((self.size, self.size), dtype=bool)
        weight = self.weight * inside
        scale = divide(np.sqrt(units) * are_people, self.total(weight))
        return self.covariance(weight * self.spread(scale)) > 1 - 1e-9

    def _allowing_for_unseen(
        self, rates: Floats, variance: Floats, inside: Floats | Mask
    ) -> tuple[Floats, Floats]:
        """Effective sizes, and their degrees of freedom, had the sample missed an odd cluster."""
        units = self.units(inside)
        df = self._df_from_weights(units, inside)
        # Where clusters differ much in size, one that the sample missed may be a large one.
        sizes = effective_size(rates, variance, units, _DOUBT * self._unevenness(inside))
        # Taking each cluster for one person needs no estimate of how alike its people are.
        least = np.where(np.isinf(df), units, np.minimum(units, sizes))
        seen = divide(rates * (1 - rates) * unbiased(units), variance)
        least = np.fmin(least, np.where(variance > 0, seen, least))
        gains = Rates(rates * sizes, sizes, degrees(units)).sizes_at(FAR_TAIL) > least * (1 + 1e-9)
        return np.where(gains, sizes, least), np.where(gains, degrees(units), df)

    def many_rates(self, hits: Iterable[Floats | Mask]) -> ManyRates:
        return ManyRates([self.rates(hit) for hit in hits])

    def shares(
        self,
        classes: Ints,
        count: int,
        block: int,
        tail: float = FAR_TAIL,
        *,
        conservative: bool = False,
    ) -> tuple[Floats, Floats]:
        """Each group's distribution over classes, and one size that is safe for all of them.

        For bounds at `tail`, it is safe too beside any group in the same run of `block` groups.
        """
        slots = self._slots * count + classes
        totals = np.bincount(slots, self.weight, (self.size + 1) * count).reshape(-1, count)[1:]
        values = np.nan_to_num(divide(totals, totals.sum(axis=1, keepdims=True)))
        sizes = self.people if self.is_simple else np.full(self.size, np.inf)
        for at in () if self.is_simple else range(count):
            rates = self.rates(classes == at)
            rates = rates.conservative if conservative else rates
            own = np.maximum(rates.sizes_at(tail), np.minimum(rates.totals, 1))
            sizes = np.minimum(sizes, own)
            if rates.covariance is not None:
                a, b = rates.covariance.nonzero()
                a, b = (side[(a // block == b // block) & (a != b)] for side in (a, b))
                np.minimum.at(sizes, a, own[a] * rates.pairs(a, b).relative_precision())
        return values, sizes

    def additive(self) -> Floats:
        """Rows of amounts whose sums over any set of cells are enough for `least_rates`."""
        if self.is_simple:
            return self.count[None]
        return np.stack([self.count, self.weight, self._by_unit_weight[0]])


def _trusted_covariance(covariance: Any, paired: Any, units: Floats, counted: Floats) -> Any:
    """Two groups that never disagree in a sample may yet do so, so one of the `counted` is imagined
    to disagree each way (Bonett and Price, 2012). Exact pairs need their plain covariance."""
    if covariance is None or not covariance.nnz:
        return covariance
    found = covariance.tocoo(copy=True)
    a, b, value = found.row, found.col, found.data
    doubted = np.clip(value - divide(1.0, counted[a] * counted[b]), np.minimum(value, 0), None)
    found.data = np.where(paired[a, b], value / unbiased(units)[a], doubted)
    return found.tocsr()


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

"""Each group against one reference: in each pool of applicants, and over all the pools."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles.counting import (
    attribute_sets,
    categories,
    named_by_reference,
)
from evenhand.core.wording import group_name
from evenhand.data import Dataset, Tally
from evenhand.judge.grouping import REFERENCE_SHARE
from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.pools import PoolsTest, is_small, multiple_pools
from evenhand.stats.two_rates import fisher_exact


class ImpactTest(NamedTuple):
    """The adverse impact tests of one group against the reference. Selected means favoured."""

    ratio: float
    other_ratio: float
    """That of the rates of not being selected."""
    z: float
    exact_p: float
    """Two-sided."""
    shortfall: float
    is_small: bool
    one_selection_reverses: bool | None = None

    @classmethod
    @lru_cache(20_000)  # Small pools often have the same counts.
    def in_pool(cls, x1: int, n1: int, x2: int, n2: int) -> "ImpactTest":
        everyone, selected = n1 + n2, x1 + x2
        share = selected / everyone
        error = math.sqrt(share * (1 - share) * (1 / n1 + 1 / n2))
        least_expected = min(n1, n2) * min(selected, everyone - selected) / everyone
        return cls(
            ratio=_ratio(x1 * n2, x2 * n1),
            other_ratio=_ratio((n1 - x1) * n2, (n2 - x2) * n1),
            z=(x1 / n1 - x2 / n2) / error if error else math.nan,
            exact_p=fisher_exact(x1, n1, x2, n2),
            shortfall=(selected * n1 - x1 * everyone) / everyone,
            is_small=is_small(everyone, least_expected),
            one_selection_reverses=(x1 + 1) * n2 > (x2 - 1) * n1 if x1 * n2 < x2 * n1 else None,
        )

    @classmethod
    def over_pools(cls, test: PoolsTest) -> "ImpactTest":
        return cls(
            test.ratio, test.other_ratio, test.z, test.two_sided, test.shortfall, test.is_small
        )

    def turned(self) -> "ImpactTest":
        """Of the reference against the group."""
        ratios = _ratio(1, self.ratio), _ratio(1, self.other_ratio)
        return ImpactTest(*ratios, -self.z, self.exact_p, -self.shortfall, self.is_small)


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.inf if top else math.nan


class PoolRow(NamedTuple):
    """One group's counts in one pool, or over all pools, with its tests."""

    pool: str | None
    """None for all pools."""
    group: str
    reference: str | None
    people: int
    selected: int
    comparison: ImpactTest | None
    is_large: bool
    """Whether the group, over all pools, is large enough for others to be set against it."""
    is_judged: bool
    depth: int
    """How many attributes define the group."""


@dataclass(frozen=True, eq=False)
class Pools:
    """The counts of one set of attributes, with a row for each pool and a column for each group."""

    names: Sequence[str]
    """Of the pools. There are none without --strata, and everyone is then in one."""
    groups: Sequence[str]
    people: Floats
    selected: Floats
    reference: int | None
    min_size: int
    least_large: float
    depth: int

    @classmethod
    def all(
        cls, table: Dataset, tally: Tally, selected: Mask, options: AuditOptions
    ) -> Iterator["Pools"]:
        strata, pool = tally.combinations(options.strata)
        names = [" × ".join(each.values()) for each in strata] if options.strata else []
        for attributes in attribute_sets(options):
            found, design = categories(tally, attributes, selected)
            large = max(REFERENCE_SHARE * sum(each.people for each in found), options.min_size)
            reference = max(
                named_by_reference(found, tally, table, options),
                key=lambda each: (each.people >= large, each.rate, each.people),
                default=None,
            )
            slot = np.where(
                (design.group >= 0) & (pool >= 0), pool * design.size + design.group, -1
            )
            cells = design.grouped(slot, len(strata) * design.size)
            counts = (cells.total(tally.count * each) for each in (1, selected))
            people, chosen = (each.reshape(len(strata), design.size).round() for each in counts)
            groups = list(map(group_name, tally.combinations(attributes)[0]))
            place = reference.place if reference else None
            yield cls(
                names, groups, people, chosen, place, options.min_size, large, len(attributes)
            )

    @cached_property
    def _sizes(self) -> list[float]:
        sizes: list[float] = self.people.sum(axis=0).tolist()
        return sizes

    @cached_property
    def order(self) -> list[int]:
        """The groups from the lowest rate up, and the reference last."""
        rates = self.selected.sum(axis=0) / np.maximum(self._sizes, 1)
        present = (at for at, size in enumerate(self._sizes) if size)
        return sorted(present, key=lambda at: (at == self.reference, rates[at]))

    def tests(self, pools: Ints | slice = slice(None)) -> dict[int, PoolsTest]:
        """Over some of the pools, for each group that meets the reference in any."""
        if self.reference is None:
            return {}
        x, n, other = self.selected[pools], self.people[pools], self.reference
        found = {
            at: multiple_pools(x[:, at], n[:, at], x[:, other], n[:, other])
            for at in self.order[:-1]
        }
        return {at: test for at, test in found.items() if test}

    @cached_property
    def overall(self) -> dict[int, PoolsTest]:
        return self.tests()

    def overall_rows(self) -> Iterator[PoolRow]:
        """With strata, the counts are summed and the comparison is made pool by pool."""
        totals = (each.sum(axis=0).astype(int).tolist() for each in (self.people, self.selected))
        for at, row in zip(self.order, self._rows(None, *totals), strict=True):
            if self.names:
                test = self.overall.get(at)
                row = row._replace(comparison=ImpactTest.over_pools(test) if test else None)
            yield row

    def pool_rows(self) -> Iterator[PoolRow]:
        counts = (each.astype(int).tolist() for each in (self.people, self.selected))
        for name, people, selected in zip(self.names, *counts, strict=False):
            yield from self._rows(name, people, selected)

    def _rows(self, pool: str | None, n: list[int], x: list[int]) -> Iterator[PoolRow]:
        other = self.reference
        reference = None if other is None else self.groups[other]
        for at in (at for at in self.order if n[at]):
            comparison, size = None, self._sizes[at]
            if other is not None and at != other and n[other]:
                comparison = ImpactTest.in_pool(x[at], n[at], x[other], n[other])
            sizes = size >= self.least_large, size >= self.min_size
            yield PoolRow(
                pool, self.groups[at], reference, n[at], x[at], comparison, *sizes, self.depth
            )

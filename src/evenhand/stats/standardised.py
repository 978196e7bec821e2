"""Pairs of groups compared in each of many periods, and averaged by Mantel–Haenszel weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.design import SurveyDesign
from evenhand.stats.pairs import RatePairs
from evenhand.stats.samples import Rates


@dataclass(frozen=True, eq=False)
class CellRates:
    """One rate in each cell, a cell being the people of one group in one period and stratum."""

    design: SurveyDesign
    """Its groups are the cells."""
    hit: Mask
    base: Mask

    @cached_property
    def counts(self) -> Rates:
        design = self.design
        return Rates(design.total(design.count * self.hit), design.total(design.count * self.base))

    @cached_property
    def members(self) -> Any:
        """A sparse matrix of people, with a column for each cell.

        Each cluster has a row of misses and a row of hits, after those of people in no cluster.
        """
        from scipy.sparse import csc_array

        design = self.design
        assert design.unit is not None
        used = self.base & (design.group >= 0)
        places = (2 * (design.unit + 1) + self.hit)[used], design.group[used]
        shape = 2 * (int(design.unit.max(initial=0)) + 2), design.size
        return csc_array((design.count[used], places), shape=shape)

    @cached_property
    def distinct(self) -> Any:
        """As `members`, but a cluster's like rows in one cell count once: they may be copies."""
        found = self.members.copy()
        found.data[found.indices >= 2] = 1
        return found


def standardised(
    sides: Sequence[CellRates], cells: Sequence[Ints], into: Ints, *, conservative: bool = False
) -> RatePairs:
    """One pair for each value of `into`, from pairs of cells that have people on both sides."""
    events, totals = np.hstack(
        [(s.counts.events[c], s.counts.totals[c]) for s, c in zip(sides, cells, strict=True)]
    )
    first_n, second_n = np.split(totals, 2)
    if not sides[0].design.is_clustered or not len(into):
        pairs = Rates(events, totals).pairs(*np.arange(len(totals)).reshape(2, -1))
        return pairs.standardised(into, first_n, second_n, independent=True)
    # A period may hold too few clusters for a variance of its own. So its people are weighted
    # instead, and each side is one weighted rate over all the periods.
    weights = 1 / (1 / first_n + 1 / second_n)
    parts = [
        _weighted(side, own, into, weights / n)
        for side, own, n in zip(sides, cells, (first_n, second_n), strict=True)
    ]
    size = int(into.max()) + 1
    pair, row, count, weight, square = (np.concatenate(each) for each in zip(*parts, strict=True))
    is_second = np.arange(len(pair)) >= len(parts[0][0])
    cluster, hit = np.divmod(row, 2)
    unit = np.unique(cluster * size + pair, return_inverse=True)[1]
    unit[cluster == 0] = -1
    rates = SurveyDesign(pair + size * is_second, 2 * size, count, weight, square, unit).rates(hit)
    return (rates.conservative if conservative else rates).pairs(
        *np.arange(2 * size).reshape(2, -1)
    )


def _weighted(side: CellRates, cells: Ints, into: Ints, weights: Floats) -> list[Any]:
    """Each pair's rows of `members`: the pair, the row, and its people, weight and square."""
    from scipy.sparse import csc_array

    shape = side.design.size, int(into.max()) + 1
    sums = [
        (people @ csc_array((weights**power, (cells, into)), shape=shape)).sorted_indices()
        for power, people in enumerate([side.distinct, side.members, side.members])
    ]
    places = sums[0].tocoo()
    return [places.col.astype(np.int64), places.row.astype(np.int64), *(each.data for each in sums)]

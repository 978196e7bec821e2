"""The people of each group in each subgroup, and their distribution over classes."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.analyses.compare.options import CompareOptions
from evenhand.core.errors import TooLargeError, quoted
from evenhand.core.results import Group
from evenhand.data import Tally
from evenhand.judge import Grouping, groupings_of
from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.design import FAR_TAIL
from evenhand.stats.distances import Shares


@dataclass(frozen=True)
class Slices:
    """A table of subgroups by groups. The first subgroup is everyone."""

    grouping: Grouping
    subgroups: list[Group]
    conditioning: Ints
    """Which set of conditioning columns each subgroup is from; 0 is the empty set."""
    index: Ints
    """For each set of columns and each cell, its slice (subgroup × groups + group), or -1."""
    tally: Tally
    tail: float
    """About the chance that the joint bound of one comparison may miss."""
    conservative: bool = False
    """Whether sizes allow for clusters that the sample may have missed."""

    @property
    def groups(self) -> Sequence[Group]:
        return self.grouping.groups

    @property
    def count(self) -> int:
        return len(self.subgroups) * len(self.groups)

    def total(self, per_cell: Floats | Ints) -> Floats:
        known = self.index >= 0
        values = np.broadcast_to(per_cell, known.shape)[known]
        return np.asarray(np.bincount(self.index[known], values, self.count), dtype=float)

    def group(self, at: int) -> Group:
        return self.groups[at % len(self.groups)]

    def stratum(self, at: int) -> Group | None:
        return self.subgroups[at // len(self.groups)] or None

    def shares(self, classes: Ints, count: int) -> Shares:
        """Each slice's distribution, given each cell's class among `count`."""
        parts = [self.tally.design.grouped(index, self.count) for index in self.index]
        block, tail = len(self.groups), max(self.tail / (count - 1 or 1) ** 2, FAR_TAIL)
        each = [
            d.shares(classes, count, block, tail, conservative=self.conservative) for d in parts
        ]
        return Shares(np.sum([v for v, _ in each], axis=0), np.sum([n for _, n in each], axis=0))

    def coverage(self, compared: Mask) -> float:
        """The share of people in these slices, under the set of columns that reaches fewest."""
        sets = np.repeat(self.conditioning, len(self.groups))
        reached = np.bincount(sets, self.total(self.tally.count) * compared)
        return float(reached.min() / self.tally.everyone)


def refuse_too_many(
    strata: Sequence[str], levels: Sequence[int], limit: int, words: str = ""
) -> None:
    """Every non-empty set of columns, at every combination of its values, is a subgroup."""
    count = math.prod(level + 1 for level in levels) - 1
    if count > limit:
        raise TooLargeError(
            f"--strata {quoted(strata)} would form {words}{count:,} subgroups, over the limit of "
            f"{limit:,}; use fewer columns, cut numbers into --bins, or raise --max-subgroups"
        )


def slices_of(
    tally: Tally, options: CompareOptions, conservative: bool, *, everyone: bool
) -> list[Slices]:
    """One table for each set of attributes; first, if asked, one with everyone as one group."""
    levels = [len(tally.labels[column].values) for column in options.strata]
    refuse_too_many(options.strata, levels, options.max_subgroups)
    whole = np.zeros(len(tally), int)
    subgroups: list[Group] = [{}]
    conditioning, places = [0], [whole]
    if options.strata:
        every_set = dataclasses.replace(options, depth=len(options.strata), reference={})
        for part in groupings_of(tally, every_set, columns=options.strata):
            conditioning += [len(places)] * len(part.groups)
            places.append(part.index + len(subgroups))
            subgroups += part.groups

    groupings = groupings_of(tally, options, everyone=everyone)
    pairs = len(subgroups) * sum(max(math.comb(len(g.groups), 2), 1) for g in groupings)
    tail = (1 - options.level) / 2 / pairs
    # An intersection may be known for nobody.
    return [
        Slices(each, subgroups, np.array(conditioning), index, tally, tail, conservative)
        for each in groupings
        for index in [
            np.where(each.index >= 0, np.array(places) * len(each.groups) + each.index, -1)
        ]
        if each.groups
    ]

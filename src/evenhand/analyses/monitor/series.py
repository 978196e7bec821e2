"""One grouping's people by period and stratum, and the rates and gaps that they give."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.core.results import Group
from evenhand.core.wording import STANDARDISED
from evenhand.data import Tally
from evenhand.judge import Grouping
from evenhand.judge.decisions.rates import RATES, Share, share_of
from evenhand.judge.decisions.reading import Decision
from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.design import SurveyDesign
from evenhand.stats.looks import Spans
from evenhand.stats.pairs import RatePairs
from evenhand.stats.samples import Rates
from evenhand.stats.standardised import CellRates, standardised
from evenhand.stats.two_rates import Contrast
from evenhand.stats.worst_case import BoundedPairs, BoundedRates

KINDS = 6
"""A person is of one of these: two decisions, each with a missing, negative or positive outcome."""
_DECIDED, _OUTCOME = np.repeat([0, 1], 3), np.tile([-1, 0, 1], 2)
_DECISIONS = [Decision(None, _DECIDED, _OUTCOME, _DECIDED[:0], "", each) for each in (False, True)]
_CHUNK = 500_000


def needs_outcomes(metric: str) -> bool:
    return RATES[metric].base != "decided"


class SpanGaps(NamedTuple):
    """Two groups' rates and their gap, over some spans of periods. NaN where one has nobody."""

    first: Floats
    second: Floats
    value: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Series:
    """One grouping's people, by period and by stratum."""

    grouping: Grouping
    strata: Sequence[Group]
    """Empty without --strata."""
    shape: tuple[int, int, int]
    """The numbers of periods, strata and groups."""
    design: SurveyDesign
    """Its groups are the places in an array of that shape."""
    kinds: Ints
    is_burden: bool
    tail: float
    _sides: dict[str, list[CellRates]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, tally: Tally, grouping: Grouping, period: Ints, periods: int, options: MonitorOptions
    ) -> Self:
        """`period` is that of each cell of the tally."""
        strata, stratum = tally.combinations(options.strata) if options.strata else ([], 0)
        shape = periods, max(len(strata), 1), len(grouping.groups)
        place = (period * shape[1] + stratum) * shape[2] + grouping.index
        known = np.flatnonzero(grouping.index >= 0)
        design = tally.design.take(known).grouped(place[known], int(np.prod(shape)))
        kinds = (3 * tally.flags["decision"] + tally.flags["outcome"] + 1)[known]
        is_burden = options.positive_is == "burden"
        return cls(grouping, strata, shape, design, kinds, is_burden, (1 - options.level) / 2)

    @cached_property
    def pooled(self) -> Self:
        """The same people, without strata."""
        periods, strata, groups = self.shape
        layer, group = np.divmod(self.design.group, groups)
        design = self.design.grouped(layer // strata * groups + group, periods * groups)
        return replace(self, strata=(), shape=(periods, 1, groups), design=design)

    @cached_property
    def cells(self) -> Floats:
        """People by period, stratum, group and kind."""
        place, size = self.design.group * KINDS + self.kinds, self.design.size * KINDS
        return np.bincount(place, self.design.count, size).astype(float).reshape(*self.shape, KINDS)

    def share(self, metric: str) -> Share:
        return share_of(_DECISIONS[self.is_burden], metric)

    def stratum(self, part: int) -> Group | None:
        """The parts are the strata, and then all of them at once."""
        if not self.strata:
            return None
        is_all = part == len(self.strata)
        return dict.fromkeys(self.strata[0], STANDARDISED) if is_all else self.strata[part]

    def part(self, stratum: Group | None) -> int:
        return self._parts.get(tuple((stratum or {}).values()), self.shape[1])

    @cached_property
    def _parts(self) -> dict[tuple[str, ...], int]:
        return {tuple(stratum.values()): at for at, stratum in enumerate(self.strata)}

    def sides(self, metric: str) -> list[CellRates]:
        """The known rates; then, if outcomes are missing, the least and most that they could be."""
        if metric not in self._sides:
            share, kinds = self.share(metric), self.kinds
            shares = [share, *share.extremes] if (_OUTCOME[kinds] < 0).any() else [share]
            self._sides[metric] = [
                CellRates(self.design, each.hit[kinds], each.base[kinds]) for each in shares
            ]
        return self._sides[metric]

    def rates(self, metric: str) -> Rates:
        """A rate for each place, whose interval allows for any outcome that is missing."""
        sides = self.sides(metric)
        known, *extremes = (self.design.rates(each.hit, each.base, alone=True) for each in sides)
        return BoundedRates.around(known, *extremes) if extremes else known

    def pairs(
        self, metric: str, spans: Spans, *, conservative: bool = False
    ) -> tuple[Mask, RatePairs]:
        """Which comparisons can be made, and their rates, standardised by period and stratum."""
        size = (spans.stop - spans.start) * np.where(spans.part == self.shape[1], self.shape[1], 1)
        entries = len(self.kinds) / max(self.design.size, 1) if self.design.is_clustered else 1
        cuts = np.flatnonzero(np.diff(size.cumsum() * max(entries, 1) // _CHUNK)) + 1
        chunks = map(Spans, *(np.split(each, cuts) for each in spans))
        made, pairs = zip(*(self._pairs(metric, c, conservative) for c in chunks), strict=True)
        return np.concatenate(made), pairs[0].joined(pairs)

    def _pairs(self, metric: str, spans: Spans, conservative: bool) -> tuple[Mask, RatePairs]:
        _, strata, groups = self.shape
        is_all = spans.part == strata
        size = (spans.stop - spans.start) * np.where(is_all, strata, 1)
        into = np.repeat(np.arange(len(size)), size)
        steps = np.arange(len(into)) - (size.cumsum() - size)[into]
        layer = spans.start[into] * strata
        layer += np.where(is_all[into], steps, steps * strata + spans.part[into])
        first, second = layer * groups + spans.first[into], layer * groups + spans.second[into]

        def shared(one: CellRates, other: CellRates) -> Mask:
            return np.asarray((one.counts.totals[first] > 0) & (other.counts.totals[second] > 0))

        def averaged(one: CellRates, other: CellRates) -> RatePairs:
            kept = shared(one, other) & made[into]
            cells, pair = (first[kept], second[kept]), (made.cumsum() - 1)[into[kept]]
            return standardised((one, other), cells, pair, conservative=conservative)

        known, *extremes = self.sides(metric)
        made = np.bincount(into, shared(known, known), len(size)) > 0
        pairs = averaged(known, known)
        if extremes:
            pairs = BoundedPairs.around(pairs, averaged(*extremes), averaged(*extremes[::-1]))
        return made, pairs

    def compared(self, metric: str, kind: Contrast, spans: Spans) -> SpanGaps:
        made, pairs = self.pairs(metric, spans)
        found = np.full((5, len(made)), np.nan)
        if made.any():
            ends = pairs.bounds(kind, np.full(made.sum(), self.tail))
            found[:, made] = pairs.first, pairs.second, pairs.gap(kind), *ends
        found[2:, ~np.isfinite(found[2])] = np.nan
        return SpanGaps(*found)

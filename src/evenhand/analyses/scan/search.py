"""Tries every subgroup, and keeps the worst distinct ones.

The chance of a false alarm is divided among all subgroups without regard to their rates: equally
among depths, then among sets of features, then among the subgroups of a set. So the intervals hold
for every subgroup at once, whichever the search picks, and no data is held back.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand.analyses.scan.margins import DenominatorCells, FeatureSet, Margins, by_subgroup
from evenhand.judge import Tested, Tolerance
from evenhand.stats.arrays import Floats, Ints, critical_value
from evenhand.stats.design import least_rates
from evenhand.stats.pairs import RatePairs
from evenhand.stats.two_rates import Contrast


@dataclass(frozen=True)
class SearchTarget:
    """What is tolerated of a subgroup's rate, against that of the people it is compared with."""

    kind: Contrast
    limit: float
    sides: tuple[int, ...]
    """The directions searched: 1 for a higher rate, -1 for a lower."""

    @property
    def tolerance(self) -> Tolerance:
        return Tolerance(self.kind, self.limit)

    @property
    def ends(self) -> dict[str, Any]:
        return {"floor": -1 in self.sides, "ceiling": 1 in self.sides, "tolerance": self.tolerance}


@dataclass(frozen=True)
class Subgroup:
    """A subgroup that the search picked, with its rate and that of the people compared."""

    conditions: tuple[tuple[int, int], ...]
    """Pairs of a feature's place and its condition's place."""
    pair: RatePairs
    people: float
    hits: float
    share: float
    """Its part of the chance of a false alarm."""


class SubgroupSearch:
    """One rate's search, which has `budget` of the run's chance of a false alarm.

    With the cells of several strata, rates are standardised over them. `references` has each
    stratum's reference group; without it, a subgroup is compared with everyone else.
    """

    def __init__(
        self,
        strata: Sequence[DenominatorCells],
        references: Sequence[DenominatorCells] = (),
        *,
        depth: int,
        smallest: int,
        level: float,
        budget: float = 1,
        independent: bool = True,
    ) -> None:
        self.strata, self.smallest, self.budget = strata, max(smallest, 1), budget
        self.features, self.independent = strata[0].features, independent
        self.ordinary_tail = (1 - level) / 2
        self.depth = min(depth, len(self.features))
        self._margins = self._margins_of(strata)
        self._reference = np.stack([c.totals() for c in references], -1) if references else None
        self._tried: dict[FeatureSet, int] = {}

    @property
    def tried(self) -> int:
        """How many subgroups `worst` found large enough to try."""
        return sum(self._tried.values())

    def worst(self, sought: SearchTarget, most: int) -> list[Subgroup]:
        """The worst subgroup; then, with its people taken out, the next that still stands out."""
        found: list[Subgroup] = []
        strata, margins = self.strata, self._margins
        while best := self._best(margins, sought, is_first=not found):
            found.append(best)
            stands_out = abs(_against_equal(best.pair)[0]) > self.critical(best.share)
            if len(found) == most or not stands_out:
                break
            strata = [cells.take(~cells.meeting(best.conditions)) for cells in strata]
            margins = self._margins_of(strata)
        return found

    def every(self, sought: SearchTarget) -> Iterator[Tested]:
        """All the subgroups that were tried."""
        tail = self.ordinary_tail
        for _, _, pairs in self._candidates(self._margins):
            yield Tested(pairs, sought.kind, tail, tail, **sought.ends)

    def critical(self, share: float) -> float:
        return float(critical_value(self.ordinary_tail * share))

    def _margins_of(self, strata: Sequence[DenominatorCells]) -> Margins:
        """Each margin gains a last axis, for the strata."""
        each = [cells.margins(self.depth) for cells in strata]
        return {features: np.stack([one[features] for one in each], -1) for features in each[0]}

    def _sums(
        self, margins: Margins, features: FeatureSet, members: Sequence[Floats]
    ) -> list[Floats]:
        """Of subgroups and of their counterparts, by amount, answer, stratum, subgroup."""
        inside = by_subgroup(margins[features], members)
        if self._reference is None:
            return [inside, margins[()][:, :, 0, :, None] - inside]
        return [inside, np.broadcast_to(self._reference[..., None], inside.shape)]

    def _pairs(self, inside: Floats, outside: Floats) -> RatePairs:
        first, second = (least_rates(sums[:, 0], sums[:, 1]) for sums in (inside, outside))
        rates, totals = (first.values, second.values), (first.totals, second.totals)
        pairs = RatePairs.independent(rates, totals, np.full(first.totals.shape, np.inf), True)
        if len(self.strata) == 1:
            return pairs.take(0)
        sizes = inside[0].sum(axis=0), outside[0].sum(axis=0)
        shared = np.nonzero(np.minimum(*sizes) > 0)
        first_n, second_n = (each[shared] for each in sizes)
        return pairs.take(shared).standardised(shared[1], first_n, second_n, self.independent)

    def _candidates(self, margins: Margins) -> Iterator[tuple[FeatureSet, Ints, RatePairs]]:
        for features in filter(None, margins):
            sums = self._sums(margins, features, [self.features[at].members for at in features])
            sizes = [each[0, 0] + each[0, 1] for each in sums]
            shared = np.minimum(*sizes) > 0
            fewest = np.minimum(*((each * shared).sum(axis=0) for each in sizes))
            if len(places := np.flatnonzero(fewest >= self.smallest)):
                yield features, places, self._pairs(*(each[..., places] for each in sums))

    def _best(self, margins: Margins, sought: SearchTarget, *, is_first: bool) -> Subgroup | None:
        """The subgroup with the strongest evidence of being beyond the tolerance, or else apart."""
        ranked: list[tuple[tuple[bool, float], Subgroup]] = []
        for features, places, pairs in self._candidates(margins):
            tried = self._tried.setdefault(features, len(places))
            sets = math.comb(len(self.features), len(features))
            share = self.budget / (self.depth * sets * tried)
            critical, against_equal = self.critical(share), _against_equal(pairs)
            for side in sought.sides:
                at, is_far, z = _strongest(pairs, side * against_equal, sought, side, critical)
                subgroup = self._on_all_data(features, int(places[at]), share)
                again = side * _against_equal(subgroup.pair)[0]
                if is_first or min(side * against_equal[at], again) > critical:
                    # Charging a subgroup for its share keeps needless conditions out of its name.
                    strength = round(max(z, 0) ** 2 / 2 + math.log(share), 6)
                    ranked.append(((is_far, strength if z > 0 else -math.inf), subgroup))
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else None

    def _on_all_data(self, features: FeatureSet, place: int, share: float) -> Subgroup:
        members = [self.features[at].members for at in features]
        picked = [int(at) for at in np.unravel_index(place, [len(each) for each in members])]
        rows = [each[[at]] for each, at in zip(members, picked, strict=True)]
        inside, outside = self._sums(self._margins, features, rows)
        missed, hits = (inside[0] * (outside[0].sum(axis=0) > 0)).sum(axis=(1, 2))
        conditions = tuple(zip(features, picked, strict=True))
        return Subgroup(conditions, self._pairs(inside, outside), missed + hits, hits, share)


def _against_equal(pairs: RatePairs) -> Floats:
    return pairs.statistic("ratio", 1.0, joint=True)


def _strongest(
    pairs: RatePairs, against_equal: Floats, sought: SearchTarget, side: int, critical: float
) -> tuple[int, bool, float]:
    """The place of the best subgroup of a set, whether it lies past the tolerance, and its z."""
    differing = np.flatnonzero(against_equal > critical)
    if len(differing):
        edge = sought.tolerance.ends[side > 0]
        against_edge = side * pairs.take(differing).statistic(sought.kind, edge, joint=True)
        best = int(np.argmax(against_edge.round(9)))
        if against_edge[best] > critical:
            return int(differing[best]), True, float(against_edge[best])
    best = int(np.argmax(against_equal.round(9)))
    return best, False, float(against_equal[best])

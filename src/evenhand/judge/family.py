"""All the comparisons of one metric that a verdict rests on."""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from evenhand.core.results import Caveat, Group
from evenhand.core.wording import STANDARDISED, group_name, listed, spoken
from evenhand.judge.bounds import Tested
from evenhand.judge.budget import Allowance, joint_tails
from evenhand.judge.caveats import incomparable
from evenhand.judge.estimates import GapRequest
from evenhand.judge.grouping import Grouping
from evenhand.judge.left_out import Absent
from evenhand.judge.measures import Measure
from evenhand.judge.strata import SEARCH_ALL_UP_TO, Strata, turned
from evenhand.judge.tolerance import Tolerance
from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.multiplicity import effective_tests
from evenhand.stats.pairs import Pairs, RatePairs

_SHARPEN_UP_TO_PAIRS = 300


@dataclass(frozen=True, eq=False, kw_only=True)
class Family(Tested):
    """The judged pairs of groups on one metric, each in one part of the data."""

    metric: str
    allowance: Allowance
    grouping: Grouping
    first: Ints
    second: Ints
    part: Ints
    """Each pair's place in `parts`."""
    parts: Sequence[Group | None]
    people: Floats
    """A row for each part: each group's people."""
    n: tuple[Floats, Floats]
    """For each pair, the people in each side's denominator."""
    excess: Floats | None = None
    """For each pair of rates, how many more of the first are counted than at the second's rate."""
    size: int
    """How many pairs are judged, those not searched included."""
    covered: float
    """The people who have a group to be compared with beside them."""
    caveats: Sequence[Caveat] = ()
    target: str | None = None
    unknown: tuple[float, float] | None = None
    """As in `Measure`."""

    def reach(self, absent: Absent, kind: str) -> tuple[Floats, Floats]:
        (first_low, first_high), (second_low, second_high) = (
            self._extremes(absent, *side)
            for side in zip((self.first, self.second), self._values, self.n, strict=True)
        )
        gap = divide if kind == "ratio" else np.subtract
        with np.errstate(invalid="ignore"):
            down = self.gaps - gap(first_low, second_high)
            up = gap(first_high, np.maximum(second_low, 0) if kind == "ratio" else second_low)
            return np.nan_to_num(down), np.nan_to_num(up - self.gaps)

    @property
    def _values(self) -> tuple[Floats, Floats]:
        return self.pairs.first, self.pairs.second

    def _extremes(
        self, absent: Absent, groups: Ints, values: Floats, n: Floats
    ) -> tuple[Floats, Floats]:
        """The least and the most that one side of each pair could be, with the absent counted."""
        is_counted = self.unknown is not None and absent.lack_a_group
        most = np.zeros(len(self.grouping.groups))
        for at in np.unique(groups).tolist():
            most[at] = absent.at_most(self.grouping.groups[at], of_known_group=is_counted)
        unknown = self.unknown if self.unknown and is_counted else (0.0, 0.0)
        hits, misses = (each + absent.sampled * most[groups] for each in unknown)
        if isinstance(self.pairs, RatePairs):
            return values * n / (n + misses), (values * n + hits) / (n + hits)
        shift = np.where(hits > 0, self.farthest, 0) * hits / (n + hits)
        return values - shift, values + shift

    @cached_property
    def magnitudes(self) -> Floats:
        """How far each gap is from equality; −1 where it is undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            distance = abs(np.log(self.gaps) if self.kind == "ratio" else self.gaps)
        is_held = np.where(self.gaps > (self.kind == "ratio"), self.ceiling, self.floor)
        return np.where(np.isnan(distance), -1.0, np.where(is_held, distance, 0))

    def evidence(self, tolerance: Tolerance) -> Floats:
        """How many standard errors each gap lies beyond the tolerance."""
        tolerance = self.tolerance or tolerance
        lower, upper = (
            self.pairs.known_statistic(self.kind, end, joint=True) for end in tolerance.ends
        )
        return np.asarray(np.maximum(-lower, upper))

    def allowed(self) -> Allowance:
        """What any one pair of a measure is allowed. Their averages come last."""
        return self.allowance.of(0) if len(self.first) else Allowance(self.tail)

    def stratum(self, place: int) -> Group | None:
        return self.parts[int(self.part[place])]

    def sizes(self, groups: Ints) -> Floats:
        """For each pair, the people of one of its groups."""
        return self.people[self.part, groups]

    def request(self, places: Ints | list[int]) -> GapRequest:
        """Some pairs of one part, to be given their intervals."""
        return GapRequest(
            self.metric,
            self.kind,
            self.grouping.groups,
            self.first[places],
            self.second[places],
            self.pairs.take(places),
            np.asarray(self.joint_tail)[:, places],
            self.stratum(places[0]),
            self.target,
            self.grouping.clustered,
        )


def family_of(
    measures: Sequence[Measure], tolerance: Tolerance, *, level: float, alpha: float
) -> Family:
    """The pairs of each measure, and with several strata their standardised averages too.

    `alpha` is the chance allowed that any of the family's joint intervals misses.
    """
    kind, strata = tolerance.contrast, Strata(measures)
    part, first, second = strata.to_search(kind)
    joined, totals = strata.pairs(part, first, second), strata.totals(part, first, second)
    parts, people = [measure.stratum for measure in measures], strata.people
    size, tail, pooled = strata.pair_count, (1 - level) / 2, 0
    if len(measures) > 1:
        a, b, averages = strata.standardised()
        if kind == "ratio" and (averages.second == 0).any():
            a, b, averages = strata.standardised(turned(a, b, averages.second == 0))
        first, second, pooled = np.append(first, a), np.append(second, b), len(a)
        part = np.append(part, np.full(pooled, len(measures)))
        joined = type(joined).joined([joined, averages])
        totals = np.hstack([totals, strata.totals(slice(None), a, b).sum(axis=1)])
        parts.append(dict.fromkeys(parts[0] or {}, STANDARDISED))
        people = np.vstack([people, people.sum(axis=0)])
    first_n, second_n, excess = totals
    even = np.where(part == len(measures), *joint_tails(pooled, size, 1 - alpha))
    # Approximate sizes, as of weights and clusters, need the slack that even ends leave. An average
    # over strata has that slack already, since it gets only half of the chance.
    is_average = (part == len(measures)) & isinstance(joined, RatePairs)
    whole = 2 * even * ((is_plain := strata.are_plain_counts) | is_average)
    if is_plain and len(measures) == 1 and 0 < size == len(part) <= _SHARPEN_UP_TO_PAIRS:
        even = np.full(size, alpha / _effective_tests(measures[0], first, second, alpha))
    allowance = Allowance(even, whole, tolerance, tail)

    @cache
    def conservative() -> Family | None:
        if all(each.sample.conservative is each.sample for each in measures):
            return None
        wider = [replace(each, sample=each.sample.conservative) for each in measures]
        return family_of(wider, tolerance, level=level, alpha=alpha)

    # +1 where only a gap above the tolerance counts against the group, and −1 where one below.
    anchors, adverse = measures[0].grouping.anchors.astype(int), np.zeros(len(first))
    if tolerance.adverse_only:
        adverse = measures[0].favours * (anchors[first] - anchors[second])
    return Family(
        joined,
        kind,
        tail,
        allowance.tails(joined, kind),
        allowance=allowance,
        floor=adverse <= 0,
        ceiling=adverse >= 0,
        implied=part == len(measures),
        unlisted=lambda: (Tested(each, kind, tail, tail) for each in _unsearched(strata)),
        tolerance=tolerance,
        conservative=conservative,
        unseen="clusters" if measures[0].grouping.clustered else "people",
        spread=measures[0].spread,
        centre=measures[0].centre,
        span=measures[0].span,
        unknown=measures[0].unknown,
        metric=measures[0].metric,
        grouping=measures[0].grouping,
        first=first,
        second=second,
        part=part,
        parts=parts,
        people=people,
        n=(first_n, second_n),
        excess=excess if isinstance(joined, RatePairs) else None,
        size=size + pooled,
        covered=float(strata.people[strata.compared].sum()),
        caveats=_obstacles(strata, [parts[at] for at in part[np.isnan(joined.gap(kind))]], part),
        target=measures[0].target,
    )


def _unsearched(strata: Strata) -> Iterator[Pairs]:
    for at in np.flatnonzero(strata.members.sum(axis=1) > SEARCH_ALL_UP_TO).tolist():
        measure, members = strata.measures[at], np.flatnonzero(strata.members[at])
        anchors = measure.grouping.anchors
        for anchor in members[anchors[members]]:
            others = members[(members < anchor) | ~anchors[members]]
            yield measure.sample.pairs(others, np.full_like(others, anchor))


def _obstacles(strata: Strata, without_ratio: Sequence[Group | None], pairs: Sized) -> list[Caveat]:
    """Why some comparisons could not be made. `without_ratio` are the strata of pairs at 0."""
    measures, grouping, metric = strata.measures, strata.grouping, spoken(strata.measures[0].metric)
    if any(each.rules_out for each in grouping.caveats()):
        return []
    lacking: dict[str, list[str]] = {}
    for at, place in np.argwhere(strata.compared & ~strata.comparable).tolist():
        where = f" in {group_name(stratum)}" if (stratum := measures[at].stratum) else ""
        who = group_name(grouping.groups[place]) + where
        lacking.setdefault(measures[at].reason(place), []).append(who)
    texts = [f"{metric} is undefined for {listed(who, 3)} ({why})" for why, who in lacking.items()]
    if measures[0].stratum:
        texts += never_side_by_side(grouping, strata.people > 0)
    if without_ratio and len(without_ratio) == len(pairs):
        texts.append(f"{metric} is 0 in every group, so there is no ratio")
    elif without_ratio:
        names = dict.fromkeys(group_name(stratum or {}) for stratum in without_ratio[:50])
        where = f" in {listed(list(names), 3)}" if measures[0].stratum else ""
        texts.append(f"{metric} is 0 for two groups{where}, so they have no ratio")
    return list(map(incomparable, texts))


def never_side_by_side(grouping: Grouping, present: Mask) -> list[str]:
    """Groups that share no stratum cannot be shown to be treated alike. A row for each stratum."""
    present = present & grouping.judged
    for anchor in np.flatnonzero(grouping.anchors & grouping.judged).tolist():
        apart = grouping.judged & ~present[present[:, anchor]].any(axis=0)
        if others := [group_name(grouping.groups[at]) for at in np.flatnonzero(apart).tolist()]:
            own = group_name(grouping.groups[anchor])
            return [f"no stratum holds {own} beside {listed(others, 3)}"]
    return []


def _effective_tests(measure: Measure, first: Ints, second: Ints, alpha: float) -> float:
    members, places = np.unique(np.concatenate([first, second]), return_inverse=True)
    # At equal rates the errors go as 1/√n. Using the observed rates would let noise set the bar.
    errors = 1 / np.sqrt(measure.n[members])
    return effective_tests(errors, places[: len(first)], places[len(first) :], alpha)

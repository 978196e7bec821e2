"""All the comparisons of one metric that a verdict rests on."""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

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
from evenhand.judge.tolerance import Tolerance
from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.clusters import Influence
from evenhand.stats.multiplicity import effective_tests
from evenhand.stats.pairs import Pairs, RatePairs
from evenhand.stats.samples import Rates
from evenhand.stats.two_rates import Contrast

# With more groups, only the extremes are searched for a violation, so that time stays linear.
_SEARCH_ALL_UP_TO = 80
_EXTREMES = 20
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
        is_told = self.unknown is not None and absent.lack_a_group
        most = np.zeros(len(self.grouping.groups))
        for at in np.unique(groups).tolist():
            most[at] = absent.at_most(self.grouping.groups[at], of_known_group=is_told)
        unknown = self.unknown if self.unknown and is_told else (0.0, 0.0)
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
    kind = tolerance.contrast
    chosen = [_pairs_to_search(measure, kind) for measure in measures]
    pairs: list[Pairs] = [m.sample.pairs(*each) for m, each in zip(measures, chosen, strict=True)]
    totals = [_totals([m], *each) for m, each in zip(measures, chosen, strict=True)]
    parts = [measure.stratum for measure in measures]
    people = np.array([measure.grouping.people for measure in measures])
    size = sum(map(_pair_count, measures))
    tail, pooled = (1 - level) / 2, 0
    if len(measures) > 1:
        first, second, standardised = standardised_pairs(measures)
        if kind == "ratio" and (standardised.second == 0).any():
            turned = _turned(first, second, standardised.second == 0)
            first, second, standardised = standardised_pairs(measures, turned)
        chosen.append((first, second))
        pairs.append(standardised)
        totals.append(_totals(measures, first, second))
        parts.append(dict.fromkeys(parts[0] or {}, STANDARDISED))
        people = np.vstack([people, people.sum(axis=0)])
        pooled = len(first)
    first, second = (np.concatenate(side) for side in zip(*chosen, strict=True))
    part = np.repeat(np.arange(len(chosen)), [len(each) for each, _ in chosen])
    first_n, second_n, excess = np.hstack(totals)
    joined = type(pairs[0]).joined(pairs)
    even = np.where(part == len(measures), *joint_tails(pooled, size, 1 - alpha))
    # Approximate sizes, as of weights and clusters, need the slack that even ends leave.
    whole = 2 * even * (is_plain := all(map(_are_plain_counts, measures)))
    if is_plain and len(measures) == 1 and 0 < size == len(part) <= _SHARPEN_UP_TO_PAIRS:
        even = np.full(size, alpha / _effective_tests(measures[0], *chosen[0], alpha))
    allowance = Allowance(even, whole, tolerance, tail)

    @cache
    def conservative() -> Family | None:
        if all(each.sample.allowance is None for each in measures):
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
        unlisted=lambda: (Tested(each, kind, tail, tail) for each in _unsearched(measures)),
        tolerance=tolerance,
        conservative=conservative,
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
        covered=float(sum(m.grouping.people[m.grouping.compared].sum() for m in measures)),
        caveats=_obstacles(measures, [parts[at] for at in part[np.isnan(joined.gap(kind))]], part),
        target=measures[0].target,
    )


def _totals(measures: Sequence[Measure], first: Ints, second: Ints) -> Floats:
    """Rows of `Family.n` and `Family.excess`, over the measures that hold both groups."""
    totals = np.zeros((3, len(first)))
    for measure in measures:
        n, values = measure.n, measure.sample.values
        own = n[first], n[second], (values[first] - values[second]) * n[first]
        totals += np.where(measure.comparable[first] & measure.comparable[second], own, 0)
    return totals


def _unsearched(measures: Sequence[Measure]) -> Iterator[Pairs]:
    for measure in measures:
        members, anchors = _members(measure), measure.grouping.anchors
        for anchor in members[anchors[members]] if len(members) > _SEARCH_ALL_UP_TO else ():
            others = members[(members < anchor) | ~anchors[members]]
            yield measure.sample.pairs(others, np.full_like(others, anchor))


def _obstacles(
    measures: Sequence[Measure], without_ratio: Sequence[Group | None], pairs: Sized
) -> list[Caveat]:
    """Why some comparisons could not be made. `without_ratio` are the strata of pairs at 0."""
    grouping, metric = measures[0].grouping, spoken(measures[0].metric)
    if any(each.rules_out for each in grouping.caveats()):
        return []
    lacking: dict[str, list[str]] = {}
    for measure in measures:
        where = f" in {group_name(measure.stratum)}" if measure.stratum else ""
        for place in np.flatnonzero(measure.grouping.compared & ~measure.comparable).tolist():
            who = group_name(grouping.groups[place]) + where
            lacking.setdefault(measure.reason(place), []).append(who)
    texts = [f"{metric} is undefined for {listed(who, 3)} ({why})" for why, who in lacking.items()]
    if measures[0].stratum:
        texts += never_side_by_side(grouping, np.array([m.grouping.people > 0 for m in measures]))
    if without_ratio and len(without_ratio) == len(pairs):
        texts.append(f"{metric} is 0 in every group, so there is no ratio")
    elif without_ratio:
        strata = dict.fromkeys(group_name(stratum or {}) for stratum in without_ratio[:50])
        where = f" in {listed(list(strata), 3)}" if measures[0].stratum else ""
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


def standardised_pairs(
    measures: Sequence[Measure], wanted: tuple[Ints, Ints] | None = None
) -> tuple[Ints, Ints, Pairs]:
    """Pairs of groups averaged over the strata that hold both, with Mantel–Haenszel weights."""
    grouping = measures[0].grouping
    if wanted is None:
        people = np.sum([measure.grouping.people for measure in measures], axis=0)
        largest = np.lexsort((-people, ~grouping.anchors))[:_SEARCH_ALL_UP_TO]
        wanted = grouping.pairs_among(largest[grouping.judged[largest]], grouping.merit)
    first, second = wanted
    shared = [np.flatnonzero(m.comparable[first] & m.comparable[second]) for m in measures]
    each = [(m, first[both], second[both]) for m, both in zip(measures, shared, strict=True)]
    parts: list[Any] = [m.sample.pairs(a, b) for m, a, b in each]
    first_n, second_n = np.hstack([(m.n[a], m.n[b]) for m, a, b in each])
    kept, into = np.unique(np.concatenate(shared), return_inverse=True)
    influence = None
    if known := [(m.sample.influence, a, b) for m, a, b in each if m.sample.influence]:
        influence = (
            Influence.joined([own.take(a) for own, a, _ in known]),
            Influence.joined([own.take(b) for own, _, b in known]),
        )
    joined = parts[0].joined(parts)
    pairs = joined.standardised(into, first_n, second_n, not grouping.clustered, influence)
    return first[kept], second[kept], pairs


def _members(measure: Measure) -> Ints:
    return np.flatnonzero(measure.comparable & measure.grouping.judged)


def _pair_count(measure: Measure) -> int:
    members = _members(measure)
    anchors = int(measure.grouping.anchors[members].sum())
    return anchors * (anchors - 1) // 2 + anchors * (len(members) - anchors)


def _pairs_to_search(measure: Measure, kind: Contrast) -> tuple[Ints, Ints]:
    members, grouping = _members(measure), measure.grouping
    # The worse-off group comes first. Where neither is, a ratio is the lower over the higher.
    favours = measure.favours or int(kind == "ratio")
    order = favours * measure.sample.values if favours else grouping.merit
    if len(members) > _SEARCH_ALL_UP_TO and grouping.anchors.sum() > 1:
        ends = measure.sample.interval(1e-5)
        extremes = [
            among[np.argsort(sign * end[among], kind="stable")[:_EXTREMES]]
            for among in (members, members[grouping.anchors[members]])
            for end in ends
            for sign in (1, -1)
        ]
        members = np.unique(np.concatenate(extremes))
    first, second = grouping.pairs_among(members, order)
    return _turned(first, second, (kind == "ratio") & (measure.sample.values[second] == 0))


def _turned(first: Ints, second: Ints, turn: Mask) -> tuple[Ints, Ints]:
    """A ratio over a rate of 0 is turned round, so that it has a value."""
    return np.where(turn, second, first), np.where(turn, first, second)


def _are_plain_counts(measure: Measure) -> bool:
    return type(measure.sample) is Rates and measure.sample.df is None


def _effective_tests(measure: Measure, first: Ints, second: Ints, alpha: float) -> float:
    members, places = np.unique(np.concatenate([first, second]), return_inverse=True)
    # At equal rates the errors go as 1/√n. Using the observed rates would let noise set the bar.
    errors = 1 / np.sqrt(measure.n[members])
    return effective_tests(errors, places[: len(first)], places[len(first) :], alpha)

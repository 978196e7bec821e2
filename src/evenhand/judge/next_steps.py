"""What an inconclusive finding could have detected, and how many more people would settle it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from evenhand.core.messages import coded
from evenhand.core.metrics import is_share
from evenhand.core.results import Gap, Group
from evenhand.core.wording import amount, group_name, listed, multiple, significant, whole_count
from evenhand.judge.bounds import Intervals
from evenhand.judge.family import Family
from evenhand.judge.verdicts import Ruling, ToleranceCheck
from evenhand.stats import planning
from evenhand.stats.arrays import Floats, Mask, critical_value, divide

IMPRACTICAL = 10_000_000
FEW_PEOPLE = 30
GROWTH = 1.1 ** np.arange(1, 90)
"""The multiples of a sample that are tried, to see which would settle a finding."""
_ENDLESS = 1e18
_LOPSIDED = 10
_MOST_LISTED = 20
_PAIR = "Between these two"
_TOO_NEAR = "A gap lies so near the tolerance that no practical sample would settle it."


@dataclass(frozen=True)
class Need:
    """How many more people one group needs to settle a finding."""

    group: Group
    stratum: Group | None
    people: float

    @property
    def rounded(self) -> float:
        return significant(self.people, 2)


def advice(
    check: ToleranceCheck,
    at: int,
    gap: Gap,
    sizes: Sequence[tuple[Group, float]],
    level: float,
    grown: Callable[[Floats], Sequence[Floats]] | None = None,
) -> tuple[str, dict[str, Any]]:
    """The next step and its details, for one open comparison among explicit intervals.

    `sizes` are the groups that it rests on. `grown` gives its five figures in samples so many times
    as large; by default its intervals shrink as the root of that.
    """
    bounds, tolerance = cast(Intervals, check.bounds), check.tolerance
    # Room for chance, so that four such samples in five would settle it.
    room = 1 + float(critical_value(1 - planning.POWER) / critical_value((1 - level) / 2))
    later = bounds.beside(at, *grown(GROWTH / room**2)) if grown else None
    then = ToleranceCheck(later or bounds.narrowed(at, room / np.sqrt(GROWTH)), tolerance)
    settled = then.beyond | then.inside
    with np.errstate(invalid="ignore"):
        reach = (bounds.joint_high - bounds.joint_low + (room - 1) * (bounds.high - bounds.low)) / 2
    edge = float(tolerance.limit + (-reach[at] if tolerance.kind == "ratio" else reach[at]))
    detectable = edge if 0 < edge < np.inf else None
    growth = GROWTH[settled.argmax()] if settled.any() else _ENDLESS
    needs = [Need(group, gap.stratum, float(np.ceil(size * (growth - 1)))) for group, size in sizes]
    needs.sort(key=lambda need: -need.people)
    # Every group is grown in proportion, but one that is far smaller holds the interval open.
    if needs and _LOPSIDED * needs[-1].people < needs[0].people:
        needs.reverse()
    return _worded(gap.metric, "Here", gap.kind, detectable, needs)


def advice_on_pairs(
    ruling: Ruling, family: Family, place: int
) -> tuple[str | None, dict[str, Any]]:
    """The same for families of pairs, whose variances say which of two groups should grow."""
    needs, grouping = _needs_of(ruling), family.grouping
    limit = (family.tolerance or ruling.tolerance).limit
    detectable = _detectable_gap(family, place, limit)
    if detectable and family.kind == "ratio" and family.gaps[place] > 1:
        detectable = 1 / detectable
    ending = ", in new clusters like the present ones" if grouping.clustered else ""
    if needs and grouping.people[grouping.groups.index(needs[0].group)] < FEW_PEOPLE:
        ending += "; but figures from so few people seldom hold, so expect to need more"
    step, details = _worded(family.metric, _PAIR, family.kind, detectable, needs, ending)
    pair = [grouping.groups[side[place]] for side in (family.first, family.second)]
    if needs and needs[0].group not in pair:
        # The finding has spoken of one pair, so its next step begins with that pair too.
        own = _needs(family, place, *_people_to_add(family, limit)[1:])
        own.sort(key=lambda need: -need.people)
        whole = f" The whole finding needs about {_more(needs[0])}{ending}."
        step, _ = _worded(family.metric, _PAIR, family.kind, detectable, own, " for them")
        if needs[0].people <= IMPRACTICAL:
            step = _asking_for(needs, step + whole)
    return step if needs else None, details


def _worded(
    metric: str,
    place: str,
    kind: str,
    detectable: float | None,
    needs: list[Need],
    ending: str = "",
) -> tuple[str, dict[str, Any]]:
    details = {"detectable_gap": detectable, "more_people": [vars(n) for n in needs[:_MOST_LISTED]]}
    if detectable is None or (is_share(metric) and kind != "ratio" and detectable > 1):
        reach = "These groups are too small for any gap to be detected reliably."
    elif kind == "ratio":
        side = "above" if detectable > 1 else "below"
        reach = f"{place}, a ratio {side} {multiple(detectable)} would likely have been detected."
    else:
        size = amount(metric, detectable, kind)
        reach = f"{place}, a gap above {size} would likely have been detected."
    if not needs or needs[0].people > IMPRACTICAL:
        return coded("too_near", f"{reach} {_TOO_NEAR}"), details
    wanted = list(map(_more, needs))
    others = ", with more in other groups," if len(needs) > 3 else ""
    settle = f"If the figures hold, about {listed(wanted[:3])}{others} would likely settle it"
    return _asking_for(needs, f"{reach} {settle}{ending}."), details


def _asking_for(needs: Sequence[Need], text: str) -> str:
    most = needs[0]
    others = len({tuple(each.group.items()) for each in needs if each.people}) - 1
    return coded("more_people", text, people=most.rounded, group=most.group, other_groups=others)


def _more(need: Need) -> str:
    if need.group in ({"unit": "texts"}, {"unit": "clusters"}, {"unit": "runs"}):
        return f"{whole_count(need.rounded)} more {need.group['unit']}"
    group = f" in {group_name(need.group)}" if need.group else ""
    stratum = f" ({group_name(need.stratum)})" if need.stratum else ""
    return f"{whole_count(need.rounded)} more{group}{stratum}"


def _detectable_gap(family: Family, place: int, tolerance: float) -> float | None:
    """The gap between this pair that would be found to be a violation four times in five."""
    pair = family.pairs.take([place])
    first_variance, second_variance = pair.variances()
    tail = float(family.allowance.of(place).near)
    if family.kind == "difference":
        margin = planning.detectable_margin(first_variance + second_variance, tail)
        return tolerance + float(margin[0])
    if pair.first[0] > pair.second[0]:
        first_variance, second_variance = second_variance, first_variance
    variance = first_variance + tolerance**2 * second_variance
    margin = planning.detectable_margin(variance, tail)
    ratio = tolerance - float(divide(margin, np.maximum(pair.first, pair.second))[0])
    return ratio if ratio > 0 else None


def _needs_of(ruling: Ruling) -> list[Need]:
    """If the figures stay as observed: the people to add, most first.

    One gap beyond the tolerance settles a finding, so the cheapest is chosen; `within` takes all.
    """
    cheapest: list[Need] | None = None
    for_within: dict[str, Need] = {}
    for check in ruling.standings:
        family = cast(Family, check.bounds)
        beyond, first_more, second_more = _people_to_add(family, check.tolerance.limit)
        if len(places := np.flatnonzero(check.unsettled & beyond)):
            place = int(places[(first_more + second_more)[places].argmin()])
            needs = _needs(family, place, first_more, second_more)
            if cheapest is None or _total(needs) < _total(cheapest):
                cheapest = needs
        elif cheapest is None:
            for place in np.flatnonzero(check.unsettled).tolist():
                for need in _needs(family, place, first_more, second_more):
                    key = str((need.group, need.stratum))
                    if key not in for_within or need.people > for_within[key].people:
                        for_within[key] = need
    return sorted(cheapest or for_within.values(), key=lambda need: -need.people)


def _total(needs: list[Need]) -> float:
    return sum(need.people for need in needs)


def _needs(family: Family, place: int, first_more: Floats, second_more: Floats) -> list[Need]:
    groups = family.grouping.groups
    both = ((family.first[place], first_more[place]), (family.second[place], second_more[place]))
    return [Need(groups[at], family.stratum(place), float(more)) for at, more in both if more > 0]


def _people_to_add(family: Family, tolerance: float) -> tuple[Mask, Floats, Floats]:
    pairs, (first_variance, second_variance) = family.pairs, family.pairs.variances()
    if family.kind == "difference":
        excess = abs(family.gaps) - tolerance
    else:
        first_is_lower, scale = pairs.first <= pairs.second, tolerance**2
        both = pairs.first, pairs.second
        excess = tolerance * np.maximum(*both) - np.minimum(*both)
        first_variance = np.where(first_is_lower, 1, scale) * first_variance
        second_variance = np.where(first_is_lower, scale, 1) * second_variance
    sizes = family.sizes(family.first), family.sizes(family.second)
    first_more, second_more = planning.people_to_add(
        abs(excess),
        (first_variance, second_variance),
        sizes,
        np.where(excess > 0, family.allowance.near, family.tail),
        # `within` can fail at either end of the interval, so each end gets half of the risk.
        np.where(excess > 0, planning.POWER, (1 + planning.POWER) / 2),
    )
    # In tiny groups the normal approximation can ask for nobody, though the pair is unsettled.
    nobody = (first_more == 0) & (second_more == 0)
    first_more = np.where(nobody & (sizes[0] <= sizes[1]), sizes[0], first_more)
    second_more = np.where(nobody & (sizes[0] >= sizes[1]), sizes[1], second_more)
    return excess > 0, np.fmin(first_more, _ENDLESS), np.fmin(second_more, _ENDLESS)

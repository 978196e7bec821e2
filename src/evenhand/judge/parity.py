"""Families of pairs as figures: which pair a finding cites, and what it says of that pair."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from evenhand.core.results import Gap
from evenhand.core.wording import amount, group_name, spoken, where
from evenhand.judge import estimates
from evenhand.judge.caveats import FIND_OUTCOMES
from evenhand.judge.estimates import GapRequest, IntervalMethod
from evenhand.judge.family import Family
from evenhand.judge.figures import Comparisons, Narrative, quote
from evenhand.judge.next_steps import FEW_PEOPLE, advice_on_pairs
from evenhand.judge.tolerance import Tolerance
from evenhand.judge.verdicts import Ruling, ToleranceCheck
from evenhand.stats.arrays import Floats, Mask
from evenhand.stats.worst_case import BoundedPairs

_MOST_LISTED = 20


class Citations:
    """Turns families of pairs into `Comparisons`, and finds the gap that each finding cites."""

    def __init__(self, method: IntervalMethod) -> None:
        self.method = method
        self._gaps: dict[tuple[Family, int], Gap] = {}

    def figures(
        self, criterion: str, families: Sequence[Family], tolerance: Tolerance
    ) -> Comparisons:
        first = families[0]
        return Comparisons(
            criterion=criterion,
            attributes=first.grouping.attributes,
            bounds=families,
            tolerance=tolerance,
            coverage=first.covered / first.grouping.everyone,
            caveats=[
                *(c for family in families for c in family.caveats),
                *first.grouping.caveats(),
            ],
            account=self._narrative,
            target=first.target,
        )

    def solve(
        self, figures: Sequence[Comparisons], others: Sequence[GapRequest]
    ) -> list[list[Gap]]:
        """Prepare the gaps that these figures will cite, and return the gaps of `others`."""
        found = [pair for each in figures if (pair := _cited(each.ruling))]
        cited = [(_family(check), place) for check, place in found]
        requests = [family.request([place]) for family, place in cited]
        solved = estimates.solve([*requests, *others], self.method)
        self._gaps |= {key: gaps[0] for key, gaps in zip(cited, solved, strict=False)}
        return solved[len(cited) :]

    def _narrative(self, ruling: Ruling) -> Narrative:
        families = [_family(check) for check in ruling.standings]
        details: dict[str, Any] = {"comparisons": sum(family.size for family in families)}
        if aside := families[0].grouping.set_aside:
            details["set_aside"] = aside
        if (cited := _cited(ruling)) is None:
            return Narrative(details=details)
        check, place = cited
        family, more = _family(check), []
        next_step: str | None = None
        gap, details = self._gaps[family, place], details | _pair_details(family, place)
        if ruling.by_bounds == "violation":
            details |= _violations(ruling)
            if others := details["violation_count"] - 1:
                verb = "comparison exceeds" if others == 1 else "comparisons exceed"
                more.append(f"{others:,} other {verb} it too.")
        elif ruling.verdict == "inconclusive" and _turns_on_unknowns(ruling, family, place):
            more.append("It turns on outcomes that are missing, which could be anything.")
            next_step = FIND_OUTCOMES
        elif ruling.verdict == "inconclusive":
            next_step, planned = advice_on_pairs(ruling, family, place)
            details |= planned
        value = partial(amount, gap.metric)
        facts = (
            f"the {spoken(gap.metric)}{where(gap.stratum)} is {value(family.pairs.first[place])} "
            f"for {group_name(gap.group)} and {value(family.pairs.second[place])} for "
            f"{group_name(gap.reference)}, a {'ratio' if gap.kind == 'ratio' else 'gap'} of "
            f"{quote(gap, ruling, self.method.level, unsigned=True)}"
        )
        is_tolerated = ruling.verdict != "within" and check.inside[place]
        differs = bool(check.differs[place]) and not is_tolerated
        return Narrative(
            worst=gap,
            facts=facts,
            differs=differs,
            more=more,
            next_step=next_step,
            details=details,
            tolerance=check.tolerance,
        )


def _family(check: ToleranceCheck) -> Family:
    return cast(Family, check.bounds)


def _cited(ruling: Ruling) -> tuple[ToleranceCheck, int] | None:
    """The surest violation. Short of one, a real gap before a larger one that may be noise."""

    def greatest(
        among: Callable[[ToleranceCheck], Mask],
        by: Callable[[Family], Floats] = lambda f: f.magnitudes,
    ) -> tuple[ToleranceCheck, int] | None:
        candidates = []
        for check in ruling.standings:
            if len(places := np.flatnonzero(among(check))):
                # Rounded, so that a tie does not turn on the order in which weights were summed.
                sizes = np.round(np.minimum(by(_family(check))[places], 1e200), 9)
                candidates.append((float(sizes.max()), check, int(places[sizes.argmax()])))
        return max(candidates, key=lambda each: each[0])[1:] if candidates else None

    def surest(family: Family) -> Floats:
        return family.evidence(ruling.tolerance)

    return (
        greatest(lambda each: each.beyond & _are_named(_family(each)), surest)
        or greatest(lambda each: each.beyond, surest)
        or greatest(lambda each: each.differs & each.unsettled)
        or greatest(lambda each: each.differs & _open_averages(each))
        or greatest(lambda each: each.unsettled & _are_sizeable(_family(each)))
        or greatest(_open_averages)
        or greatest(lambda each: each.unsettled)
        or greatest(lambda each: each.bounds.defined & np.logical_not(each.bounds.screened))
        or greatest(lambda each: each.bounds.defined)
    )


def _open_averages(check: ToleranceCheck) -> Mask:
    """The average over many small strata says more than the widest of them."""
    bounds = check.bounds
    return np.asarray(bounds.implied & bounds.defined & ~check.inside & check.unsettled.any())


def _turns_on_unknowns(ruling: Ruling, family: Family, place: int) -> bool:
    pairs, ends = family.pairs, (family.tolerance or ruling.tolerance).ends
    return isinstance(pairs, BoundedPairs) and pairs.leaves_open(family.kind, ends, place)


def _are_named(family: Family) -> Mask:
    """A reader would not choose to be told how a group fares beside "Other"."""
    return ~family.grouping.catch_all[family.second]


def _are_sizeable(family: Family) -> Mask:
    return np.asarray(np.minimum(*family.n) >= FEW_PEOPLE)


def _pair_details(family: Family, place: int) -> dict[str, Any]:
    details = {
        "group_value": float(family.pairs.first[place]),
        "reference_value": float(family.pairs.second[place]),
        "group_n": float(family.n[0][place]),
        "reference_n": float(family.n[1][place]),
    }
    return details | (
        {} if family.excess is None else {"excess_people": round(family.excess[place])}
    )


def _violations(ruling: Ruling) -> dict[str, Any]:
    found = [
        (-round(evidence[place], 9), family, place)
        for check in ruling.standings
        for family in [_family(check)]
        for evidence in [family.evidence(ruling.tolerance)]
        for place in np.flatnonzero(check.beyond).tolist()
    ]
    surest = [
        {
            "metric": family.metric,
            "group": family.grouping.groups[family.first[place]],
            "reference": family.grouping.groups[family.second[place]],
            "stratum": family.stratum(place),
            "value": family.gaps[place],
        }
        for _, family, place in sorted(found, key=lambda each: each[0])[:_MOST_LISTED]
    ]
    return {"violation_count": len(found), "violations": surest}

"""With a tolerance, the adjusted gap is judged: the doubly robust one, which assumes less."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from evenhand.analyses.explain.overlap import ROBUST, Overlap
from evenhand.analyses.explain.subject import Response
from evenhand.core.results import LeftOut
from evenhand.core.wording import group_name
from evenhand.judge import (
    Comparisons,
    Grouping,
    Intervals,
    Narrative,
    Ruling,
    Tolerance,
    caveats,
    quote,
)
from evenhand.stats.arrays import Floats, Mask, divide

_BRING_IN = (
    "Merge similar values of a feature with --recode, such as jobs of equal value, so that "
    "everyone has comparable people."
)
_COLLECT = "Collect more people, or merge small groups or similar values with --recode."


def adjusted_parity(grouping: Grouping, own: Sequence[Overlap], subject: Response) -> Comparisons:
    held = [each for each in own if not each.pair.is_screened]
    gaps, people = [each.gap for each in own], subject.people
    unjudged = {each.pair.names[0]: each.gap.undefined for each in held if each.gap.undefined}
    doubts = [
        caveats.no_pass(caveats.INCOMPARABLE, f"for {name}, {why}", _COLLECT)
        for name, why in unjudged.items()
    ]
    compared = [each for each in held if not each.gap.undefined]
    places = [at for each in compared for at in (each.pair.place, each.pair.against)]
    is_covered = np.isin(grouping.index, places)
    for each in compared:
        is_covered[each.alone] = False
    screened = np.array([each.pair.is_screened for each in own], bool)
    units = grouping.design(people).units()
    among_whom = "at equal features, " if subject.variables else "over everyone, "

    def conservative() -> Intervals:
        wider = (each.gap_with(_allowing_for_unseen(each, units, subject)) for each in own)
        return Intervals.of_gaps(wider, screened=screened)

    def narrative(ruling: Ruling) -> Narrative:
        check = ruling.standing
        measured = check.bounds.defined & ~screened
        among = check.beyond & ~screened, check.beyond, check.unsettled, measured
        if (chosen := next((each for each in among if each.any()), None)) is None:
            return Narrative()
        # A pair's first direction is the one that the tables show.
        at = max(
            np.flatnonzero(chosen).tolist(),
            key=lambda at: (not own[at].pair.is_reverse, abs(gaps[at].value or 0)),
        )
        gap = gaps[at]
        return Narrative(
            worst=gap,
            facts=f"{among_whom}{group_name(gap.group)} differs from "
            f"{group_name(gap.reference)} by {quote(gap, ruling, own[at].pair.options.level)}",
            differs=bool(check.differs[at]),
        )

    return Comparisons(
        criterion="adjusted_parity",
        attributes=grouping.attributes,
        bounds=Intervals.of_gaps(
            gaps,
            screened=screened,
            conservative=conservative,
            unseen="clusters" if grouping.clustered else "people",
            spread=subject.spread,
            span=1 if subject.is_share else None,
        ),
        tolerance=Tolerance("difference", subject.limit.value),
        coverage=float(is_covered.sum() / grouping.everyone),
        caveats=[*grouping.caveats(), *doubts],
        account=narrative,
        noun="adjusted gap",
        metric=ROBUST,
        left_out=list(_without_comparable(grouping, is_covered, places, subject)),
    )


def _allowing_for_unseen(overlap: Overlap, units: Floats, subject: Response) -> float:
    """The variance, had each group one more person who is far from what the features predict."""
    pair, variance = overlap.pair, max(overlap.figure.variance, overlap.least_variance)
    sizes = units[[pair.place, pair.against]] * [overlap.share_compared, 1]
    unseen = float(divide(1.0, sizes**2).sum())
    if subject.is_share:
        return variance + 2 * unseen
    return max(variance, 8 * subject.spread**2 * unseen)


def _without_comparable(
    grouping: Grouping, is_covered: Mask, places: Sequence[int], subject: Response
) -> Iterator[LeftOut]:
    """An entry for each group, since one group's losses do not make up for another's."""
    for place in sorted(set(places)):
        if (lost := (grouping.index == place) & ~is_covered).any():
            # People with unusual features have unusual values, which is no sign of harm.
            excess = {"excess over what the features predict": subject.residual.round(9)}
            census = replace(subject.people.census, values={}).with_values(excess)
            entry = census.left_out("another group has nobody comparable", lost, ~lost)
            yield structs.replace(entry, remedy=_BRING_IN)

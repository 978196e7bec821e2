"""Distribution parity for one set of attributes: its figures, and what is said of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from evenhand.analyses.compare.classes import positive_class
from evenhand.analyses.compare.distances import EXPECTED, PairDistances
from evenhand.analyses.compare.options import CompareOptions
from evenhand.analyses.compare.risk import risk_of
from evenhand.core.results import Caveat
from evenhand.core.wording import group_name, percent, spoken, where
from evenhand.judge import Comparisons, Narrative, Ruling, Tolerance, caveats, quote
from evenhand.judge.family import never_side_by_side
from evenhand.judge.next_steps import advice
from evenhand.stats.arrays import Floats
from evenhand.stats.distances import DISTANCES, Shares


def parity_figures(
    measured: PairDistances, classes: Sequence[str], tolerance: float, options: CompareOptions
) -> Comparisons:
    pairs, slices = measured.pairs, measured.pairs.slices
    compared = np.zeros(slices.count + 1, bool)
    compared[pairs.first[pairs.judged]] = compared[pairs.second[pairs.judged]] = True
    return Comparisons(
        criterion="distribution_parity",
        attributes=slices.grouping.attributes,
        bounds=measured.bounds,
        tolerance=Tolerance("distance", tolerance),
        coverage=slices.coverage(compared[:-1]),
        caveats=list(_caveats(measured, options)),
        account=partial(_narrative, measured, classes, options),
        noun="distance",
    )


def _caveats(measured: PairDistances, options: CompareOptions) -> Iterator[Caveat]:
    slices = measured.pairs.slices
    if options.expected:
        yield from (each for each in slices.grouping.caveats() if not each.rules_out)
        return
    yield from slices.grouping.caveats()
    present = measured.pairs.people.reshape(len(slices.subgroups), -1) > 0
    for columns in np.unique(slices.conditioning)[1:]:
        apart = never_side_by_side(slices.grouping, present[slices.conditioning == columns])
        yield from map(caveats.incomparable, apart)


def _narrative(
    measured: PairDistances, classes: Sequence[str], options: CompareOptions, ruling: Ruling
) -> Narrative:
    pairs, bounds, check = measured.pairs, measured.bounds, ruling.standing
    if not len(measured.places):
        return Narrative()
    at = int(np.argmax(bounds.high))
    if len(among := np.flatnonzero(check.beyond if check.beyond.any() else check.unsettled)):
        # As in an audit, a pair of named groups says more than one with "Other".
        of_slices = np.tile(pairs.slices.grouping.catch_all, len(pairs.slices.subgroups))
        catch_all = np.append(of_slices, False)  # The expected distribution comes last.
        is_named = ~(catch_all[pairs.first] | catch_all[pairs.second])[measured.places]
        sureness = bounds.low - bounds.high, bounds.low, bounds.joint_low
        keys = (*sureness, is_named, measured.subgroup == 0)
        at = int(among[np.lexsort([np.nan_to_num(key[among]) for key in keys])[-1]])
    place = measured.places[at]
    gap, sides = measured.gaps[place], [int(pairs.first[place]), int(pairs.second[place])]
    shown, possible = risk_of(measured, ruling.tolerance.limit)
    more, step = [], None
    details: dict[str, Any] = {"risk": shown, "risk_high": possible}
    # A distance has no direction, so name the class that differs most.
    p, q = pairs.shares.values[sides, : len(classes)]
    k = int(np.abs(p - q).round(12).argmax())
    details["differs_most"] = {"class": classes[k], "shares": [p[k], q[k]]}
    if not options.score and (positive := positive_class(classes)) is not None:
        details["positive"] = {"class": classes[positive], "shares": [p[positive], q[positive]]}
    if options.score and len(classes) > 1:
        # Bands are in order, so the cut that parts the groups most says which scores higher.
        above = np.cumsum([p[::-1], q[::-1]], axis=1)[:, ::-1]
        cut = int(np.abs(above[0] - above[1])[1:].round(12).argmax()) + 1
        details["from_band"] = {"class": classes[cut], "shares": above[:, cut]}
    if options.positive_is and (ordered := details.get("positive") or details.get("from_band")):
        has_less = ordered["shares"][0] < ordered["shares"][1]
        is_worse = has_less == (options.positive_is == "benefit")
        ordered["worse_off"] = gap.group if is_worse else gap.reference
    coverage = None
    if ruling.verdict == "violation":
        more.append(
            f'The shares differ most on "{classes[k]}": {percent(p[k])} against {percent(q[k])}.'
        )
        if len(pairs.slices.subgroups) > 1 and not gap.stratum:
            overall = np.concatenate([pairs.first, pairs.second])[np.tile(pairs.judged, 2)]
            compared = np.unique(overall[overall < len(pairs.slices.groups)])
            coverage = float(pairs.people[compared].sum() / pairs.slices.tally.everyone)
            more.append("The verdict rests on this overall distance, and not on any subgroup.")
    elif check.unsettled.any():

        def grown(growth: Floats) -> list[Floats]:
            p, q = (
                Shares(
                    np.tile(pairs.shares.values[side], (len(growth), 1)),
                    pairs.shares.sizes[side] * growth,
                )
                for side in sides
            )
            distance, errors = (
                DISTANCES[options.distance],
                (1 - options.level, 2 * measured.joint_tail[place]),
            )
            return [
                distance.value(p.values, q.values),
                *(end for e in errors for end in distance.bounds(p, q, e)),
            ]

        sizes = [
            (pairs.name(side), pairs.people[side]) for side in sides if side < pairs.slices.count
        ]
        step, planned = advice(check, at, gap, sizes, options.level, grown)
        details |= planned
    if len(pairs.slices.subgroups) > 1:
        more.append(_overview(measured, ruling))
    other = "the expected shares" if gap.reference == EXPECTED else group_name(gap.reference)
    return Narrative(
        worst=gap,
        facts=f"the {spoken(gap.metric)} between {group_name(gap.group)} and "
        f"{other}{where(gap.stratum)} "
        f"is {'infinite in this sample ' if gap.value is None else ''}"
        f"{quote(gap, ruling, options.level)}",
        differs=bool(check.differs[at]),
        more=more,
        next_step=step,
        details=details,
        coverage=coverage,
    )


def _overview(measured: PairDistances, ruling: Ruling) -> str:
    compared, unsettled, beyond = (
        set(measured.subgroup[mask].tolist())
        for mask in (slice(None), ruling.standing.unsettled, ruling.standing.beyond)
    )

    def status_of(subgroup: int) -> str:
        if subgroup in unsettled:
            return "beyond it" if subgroup in beyond else "unsettled"
        return "inside it" if subgroup in compared else "with nobody to compare"

    count = len(measured.pairs.slices.subgroups) - 1
    parts = sorted(Counter(map(status_of, range(1, count + 1))).items())
    counts = ", ".join(f"{number:,} {what}" for what, number in parts)
    return f"Overall the distance is {status_of(0)}; of {count:,} subgroups: {counts}."

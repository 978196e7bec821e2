"""What a rule would change: who gains and who loses, and accuracy against disparity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs, to_builtins

from evenhand.analyses.repair.goal import Goal
from evenhand.analyses.repair.present import LEVELS_DOWN, ORIGINAL_FINDING, REVERSES
from evenhand.analyses.repair.scored import ScoredPeople
from evenhand.core.messages import coded
from evenhand.core.results import Cell, Table
from evenhand.core.tables import FRONTIER, GAINS
from evenhand.core.wording import group_name, listed, percent, spoken
from evenhand.judge import Draft
from evenhand.presenting.findings import in_order
from evenhand.stats.arrays import Floats, divide

ORIGINAL, CHOSEN = "original", "chosen"
# A rate that moves by less than this is not said to have risen or fallen.
_SLIGHT = 0.002


class FrontierPoint(NamedTuple):
    """One rule's place in the plot of accuracy against disparity."""

    rule: str
    disparity: float
    accuracy: float
    role: str | None = None


def gains(goal: Goal, people: ScoredPeople, before: Floats, after: Floats) -> Draft:
    """From each entry's chance of a positive decision under the original and under the rule."""
    grouping = goal.grouping(people)
    old, new = goal.favourable(before), goal.favourable(after)
    parts = old, new, new * (1 - old), old * (1 - new)
    shares = [
        divide(grouping.total(people.weight * p), grouping.total(people.weight)) for p in parts
    ]
    counts = [np.rint(grouping.total(people.count * part)).astype(int) for part in parts[2:]]
    names = [group_name(group) for group in grouping.groups]
    rows = zip(names, grouping.people.round().astype(int), *shares, *counts, strict=True)
    columns = ("favoured_before", "favoured_after", "gain", "lose")
    table = GAINS.table(
        "Who gains and who loses",
        ("group", "people", *columns, "people_gaining", "people_losing"),
        list(rows),
        percent=columns,
        note="To gain is to get the favourable decision from the rule and not from the original.",
    )
    change = np.where(grouping.judged, shares[1] - shares[0], 0)
    fallen = [names[at] for at in np.flatnonzero(change < -_SLIGHT)]
    worst = int(np.where(grouping.judged, np.nan_to_num(shares[0], nan=2), 2).argmin())
    warnings = []
    if fallen and change[worst] <= _SLIGHT:
        warnings.append(
            coded(
                LEVELS_DOWN,
                f"This levels down: fewer are favoured in {listed(fallen)}, and no more in "
                f"{names[worst]}, who fared worst ({percent(shares[0][worst])} before, "
                f"{percent(shares[1][worst])} after). To favour more people, set the costs of "
                "errors or the number of places (--places).",
                groups=fallen,
            )
        )
    if (changed := np.average(parts[2] + parts[3], weights=people.weight)) > 0.5:
        warnings.append(
            coded(
                REVERSES,
                f"The rule reverses {percent(changed)} of the original decisions. Check that the "
                "score, the decision and the outcome are each read the right way round.",
                share=changed,
            )
        )
    return Draft(tables=[table], warnings=warnings)


def of_original(goal: Goal, audit: Draft) -> Draft:
    """From an audit of the decisions in use, the gravest finding, and whether they need repair."""
    stated = Draft(setup={"positive_is": goal.options.positive_is, "weight": goal.options.weight})
    findings = (audit + stated).result("repair", min_size=goal.options.min_size).findings
    gravest = structs.replace(in_order(findings)[0], details={}, caveats=())
    found = Draft(setup={ORIGINAL_FINDING: to_builtins(gravest)})
    said = "The original decisions are shown to meet the tolerance already, and need no repair."
    return found + Draft(warnings=[coded("no_repair_needed", said)] if goal.is_met(audit) else [])


def undominated(goal: Goal, points: Sequence[FrontierPoint]) -> list[FrontierPoint]:
    """From the fairest on, each point that is more accurate than all before it."""
    sign = -1 if goal.tolerance_of(goal.question.criteria[0]).kind == "ratio" else 1
    kept: list[FrontierPoint] = []
    known = (each for each in points if np.isfinite(each.disparity + each.accuracy))
    for point in sorted(known, key=lambda each: (sign * each.disparity, -each.accuracy)):
        if not kept or point.accuracy > kept[-1].accuracy + 1e-9:
            kept.append(point)
    return kept


def frontier(goal: Goal, points: Sequence[FrontierPoint], note: str) -> Table:
    tolerance = goal.tolerance_of(name := goal.question.criteria[0])
    rows: list[list[Cell]] = [[*point, tolerance.kind, tolerance.limit] for point in points]
    return FRONTIER.table(
        f"Accuracy against {spoken(name)}",
        (*FrontierPoint._fields, "kind", "tolerance"),
        rows,
        percent=("accuracy", *(["disparity", "tolerance"] if tolerance.kind != "ratio" else [])),
        note=note,
        detail=True,
    )


def accuracy_sentence(people: ScoredPeople, before: Floats | None, after: Floats) -> str:
    old, new = None if before is None else people.accuracy(before), people.accuracy(after)
    if new is None:
        return ""
    return f"Its accuracy is {percent(new)}" + (
        "." if old is None else f", against {percent(old)} for the original."
    )

"""`--method thresholds`: a cut-off for each group, from counts by score."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evenhand.analyses.repair import effects
from evenhand.analyses.repair.effects import CHOSEN, ORIGINAL, Point
from evenhand.analyses.repair.goal import PARITY, Goal
from evenhand.analyses.repair.problem import Problem
from evenhand.analyses.repair.proposal import Proposal
from evenhand.analyses.repair.rules import CutOff, Thresholds
from evenhand.analyses.repair.scored import Scored
from evenhand.data import Dataset, Flag, Number, Query
from evenhand.errors import InputError
from evenhand.judge import Draft, caveats
from evenhand.results import Cell, Table
from evenhand.stats.arrays import Floats
from evenhand.stats.ladders import GAIN, NO, YES, Limit
from evenhand.tables import CUT_OFFS
from evenhand.wording import group_name, people, percent

MOST_GROUPS, _FEW, _DEAR = 100, 500, 0.02
_FACTORS = (1.25, 1.5, 2, 3, 5, 10, 20, 50, 100, 1000)
_WIDTHS = (0.2, 0.5, 1, 1.5, 2, 3, 5, 20)
_LAW = (
    "The rule reads each person's group when it decides. The law may forbid that, as US law does "
    "in hiring and in credit."
)
_UPSIDE_DOWN = (
    "Higher scores go with fewer positive outcomes, yet the rule selects the highest. Turn the "
    "score round, or name the other value of --outcome."
)
_AFTER_SEARCH = (
    "The rule was chosen on the people whom it is audited on. The search allows for that in the "
    "verdict; the intervals and the accuracy do not."
)


def propose(table: Dataset, goal: Goal) -> Proposal:
    options = goal.options
    specs = {"outcome": options.outcome, "decision": options.decision}
    flags = {name: Flag(spec, required=name == "decision") for name, spec in specs.items() if spec}
    query = Query(table, options, flags=flags, numbers={"score": Number(str(options.score))})
    scored = Scored.counted(query, options.threshold)
    original = scored.flags.get("decision")
    if options.threshold is not None:
        original = (scored.least >= options.threshold).astype(np.int64)
    problem = Problem(goal, scored, None if original is None else original.astype(float))
    context = Draft(warnings=scored.warnings)
    if not problem.grouping.compared.any():
        return Proposal.of_one_group(goal, scored)
    _check_groups(problem)
    context += Draft(reading=[_aim(problem)], warnings=list(_warnings(problem)))
    if (found := problem.solve()) is None:
        step = _what_would_do(problem)
        unmet = goal.unmet(scored, "no cut-offs are shown to meet the tolerance", step)
        return Proposal(context + unmet + _frontier(problem, None), said=step)
    chance = problem.chances(*found)
    shown = Draft(tables=[_table(*found)], assumptions=[_AFTER_SEARCH], warnings=[_LAW])
    if problem.original is not None:
        shown += effects.gains(goal, scored, problem.original, chance)
    if problem.is_upside_down:
        shown += Draft(warnings=[_UPSIDE_DOWN])
    if options.places:
        filled = float(scored.count @ chance)
        among = f"among the {people(scored.count.sum())} who have a score and a group"
        shown += Draft(reading=[f"It fills {filled:,.0f} of {options.places:,} places, {among}."])
    return Proposal(
        context + goal.audit(scored, chance) + _frontier(problem, chance),
        _rule(table, goal, *found),
        shown,
        effects.accuracy_said(scored, problem.original, chance),
    )


def _check_groups(problem: Problem) -> None:
    if (count := len(problem.members)) > MOST_GROUPS:
        raise InputError(
            f"there are {count:,} groups, and cut-offs are set for at most {MOST_GROUPS}; "
            "merge some with --bins or --recode, or set small ones aside with --min-size"
        )
    for member, steps in zip(problem.members, problem.steps, strict=True):
        if not len(steps.least):
            name = group_name(problem.grouping.groups[member])
            raise InputError(f"every weight in {name} is 0; leave that group out with --where")


def _rule(table: Dataset, goal: Goal, cut_offs: list[CutOff], otherwise: float) -> Thresholds:
    options, model = goal.options, goal.options.model
    described = model and {
        "name": model.name,
        "fingerprint": model.fingerprint,
        "model_input": options.model_input,
        "target_class": options.target_class,
    }
    return Thresholds(
        groups=options.group,
        score=None if model else table.column(str(options.score)),
        model=described or {},
        cut_offs=tuple(cut_offs),
        otherwise=otherwise,
    )


def _aim(problem: Problem) -> str:
    options = problem.goal.options
    if options.places:
        best = "the likeliest positive outcomes" if problem.by_cost else "the highest scores"
        return f"The rule seeks {best} for {options.places:,} places."
    if problem.by_cost:
        return (
            f"The rule seeks the least cost, at {options.false_positive_cost:g} for a false "
            f"positive and {options.false_negative_cost:g} for a false negative."
        )
    why = "the least costly rule decides alike for nearly all" if options.outcome else ""
    return (
        f"The rule stays as near to the original as it can, since {why or 'there is no --outcome'}."
    )


def _warnings(problem: Problem) -> Iterator[str]:
    scored, goal = problem.people, problem.goal
    if goal.options.outcome and (lacking := scored.count[scored.outcome < 0].sum()):
        yield (
            f"The outcome of {people(lacking)} is missing. Accuracy is that of the others; the "
            "tolerance is met whatever outcomes they had."
        )
    if problem.original is not None and goal.is_met(goal.audit(scored, problem.original)):
        yield "The original decisions are shown to meet the tolerance already, and need no repair."


def _what_would_do(problem: Problem) -> str:
    search, grouping, at = problem.search, problem.grouping, problem.members[-1]
    smallest = (
        f"The smallest group, {group_name(grouping.groups[at])}, has {people(grouping.people[at])}"
    )
    smallest += "; --min-size sets it aside." if len(problem.members) > 2 else "."
    if search.with_people(_FACTORS[-1]).choose():
        factor = next(each for each in _FACTORS if search.with_people(each).choose())
        more = float(f"{(factor - 1) * grouping.people.sum():.2g}")
        return f"About {more:,.0f} more people would do, if they are like these. {smallest}"
    if set(problem.goal.criteria) != {PARITY} and (problem.people.outcome < 0).any():
        return caveats.FIND_OUTCOMES
    helps = not search.lottery and replace(search, lottery=True).with_people(_FACTORS[-1]).choose()
    fix = "allow --lottery" if helps else "widen the tolerance, or ask for fewer criteria"
    said = f"No cut-offs make these people's rates alike enough; {fix}."
    return said + f" More people may help too. {smallest}" * bool(grouping.people[at] < _FEW)


def _table(cut_offs: list[CutOff], otherwise: float) -> Table:
    rows: list[list[Cell]] = []
    for cut in cut_offs:
        rows.append([group_name(cut.group), f"{cut.cut_off:.12g}", None])
        if lot := cut.lottery:
            rows[-1][2] = (
                f"{percent(lot.above)} from the cut-off up; {percent(lot.at_edge)} from "
                f"{lot.edge:.12g} up to it; {percent(lot.below)} below"
            )
    rows.append(["any other, or unknown", f"{otherwise:.12g}", None])
    width = 2 + any(row[2] for row in rows)
    return CUT_OFFS.table(
        title="Cut-offs",
        columns=("group", "cut_off", "chance_by_lot")[:width],
        rows=[row[:width] for row in rows],
        note="A decision is positive when the score is at least the cut-off. The last row is "
        "outside the promise.",
    )


def _frontier(problem: Problem, chosen: Floats | None) -> Draft:
    """The best rules at narrower and wider tolerances, as if these people were everyone."""
    goal, scored = problem.goal, problem.people
    if not (scored.outcome >= 0).any():
        return Draft()
    certain, points, best = problem.search.with_people(1e6), [], 0.0
    ladders, pairs = certain.ladders, np.triu_indices(len(certain.ladders), 1)
    is_judged = certain.anchors[pairs[0]] | certain.anchors[pairs[1]]
    everyone = np.sum([ladder.whole for ladder in ladders], axis=0)
    for width in _WIDTHS:
        limits = [_widened(limit, width) for limit in goal.limits]
        if choice := replace(certain, limits=limits).anywhere(certain.alpha):
            each = [(e, e.at(at)) for e, at in zip(ladders, choice.positions, strict=True)]
            values = [np.array([e.curve(limit.rate, s) for e, s in each]) for limit in limits]
            disparity = goal.disparity(values, (pairs[0][is_judged], pairs[1][is_judged]))
            taken = np.sum([sums[:GAIN] for _, sums in each], axis=0)
            right = (taken[YES] + everyone[NO] - taken[NO]) / (everyone[YES] + everyone[NO])
            points.append(Point("cut-offs by group", float(disparity), float(right)))
            best = max(best, float(right)) if width <= 1 else best
    points, warnings = effects.undominated(goal, points), []
    if chosen is not None and best - (scored.accuracy(chosen) or 0) > _DEAR:
        warnings.append(
            "Much of the accuracy lost is the price of being sure with so few people. With many "
            f"more, the same tolerance would allow about {percent(best)}."
        )
    for role, chance in ((ORIGINAL, problem.original), (CHOSEN, chosen)):
        if chance is not None:
            accuracy = scored.accuracy(chance) or 0.0
            points.append(
                Point(f"the {role} rule", goal.disparity_of(scored, chance), accuracy, role)
            )
    note = "Measured on these people. The chosen rule keeps a margin, to hold on new ones."
    return Draft(tables=[effects.frontier(goal, points, note)], warnings=warnings)


def _widened(limit: Limit, width: float) -> Limit:
    wider = limit.limit**width if limit.kind == "ratio" else min(limit.limit * width, 0.999)
    return limit._replace(limit=wider)

"""`--method thresholds`: a cut-off for each group, from counts by score."""

from collections.abc import Iterator
from dataclasses import replace

import narwhals as nw
import numpy as np
from msgspec import structs

from evenhand.analyses.repair import effects
from evenhand.analyses.repair.direction import positive_side
from evenhand.analyses.repair.effects import CHOSEN, ORIGINAL, FrontierPoint
from evenhand.analyses.repair.goal import Goal, with_new
from evenhand.analyses.repair.problem import ThresholdProblem
from evenhand.analyses.repair.proposal import Proposal
from evenhand.analyses.repair.rules import FORMAT, LOW_FORMAT, CutOff, Thresholds
from evenhand.analyses.repair.scored import ScoredPeople
from evenhand.core.errors import BadDataError, TooLargeError
from evenhand.core.messages import coded
from evenhand.core.results import Cell, Table
from evenhand.core.tables import CUT_OFFS
from evenhand.core.wording import (
    group_name,
    in_full,
    people,
    percent,
    significant,
    whole_count,
    whole_percent,
)
from evenhand.data import Dataset, Flag, Number, Query
from evenhand.data.grouping import as_number
from evenhand.judge import Draft, caveats
from evenhand.judge.decisions.judging import error_rate_caveats
from evenhand.judge.decisions.options import TOLERANCE
from evenhand.judge.decisions.question import PARITY
from evenhand.judge.left_out import UNLIKE
from evenhand.stats.arrays import Floats, at_least
from evenhand.stats.threshold_curves import GAIN, NO, YES

MOST_GROUPS, _FEW, _DEAR = 100, 500, 0.02
_FACTORS = (1.25, 1.5, 2, 3, 5, 10, 20, 50, 100, 1000)
_WIDTHS = (0.2, 0.5, 1, 1.5, 2, 3, 5, 20)
_LAW = coded(
    "rule_reads_group",
    "The rule reads each person's group when it decides. The law may forbid that, as US law does "
    "in hiring and in credit.",
)
# Doubts that a rule can outweigh by leaving more of the tolerance unused, and the parts it tries.
_NEED_ROOM, _NARROWER = {UNLIKE, "wide_limit", "unseen"}, (0.7, 0.5, 0.35, 0.2)
_NEW_ROWS = "Repair on rows that the model has never seen. If these are such rows, add --held-out."
_AFTER_SEARCH = (
    "The rule was chosen on the people whom it is audited on. The search allows for that in the "
    "verdict; the intervals and the accuracy do not."
)


def propose(table: Dataset, goal: Goal) -> Proposal:
    options, scored = goal.options, _read(table, goal)
    if not goal.grouping(scored).compared.any():
        return Proposal.of_one_group(goal, scored)
    original = scored.flags["decision"].astype(float) if options.decision else None
    if options.threshold is not None:
        original = goal.original(scored.least, options.threshold)
    side, context = positive_side(goal, scored)
    problem = ThresholdProblem(goal, scored.turned() if side == "low" else scored, original)
    _check_groups(problem)
    context += Draft(
        reading=[_aim(problem, side)], warnings=[*scored.warnings, *_warnings(problem)]
    )
    if original is not None:
        context += effects.of_original(goal, _doubting(problem, goal.audit(scored, original)))
    if (solved := _solved(problem)) is None:
        step = _what_would_do(problem)
        unmet = goal.unmet(scored, "no cut-offs are shown to meet the tolerance", step)
        doubted = _doubting(problem, unmet)
        return Proposal(context + doubted + _frontier(problem, None))
    cut_offs, otherwise, audit = solved
    chance, rule = (
        problem.chances(cut_offs, otherwise),
        _rule(table, goal, cut_offs, otherwise, side),
    )
    shown = Draft(tables=[_table(rule)], assumptions=[_AFTER_SEARCH], warnings=[_LAW])
    if original is not None:
        shown += effects.gains(goal, scored, original, chance)
    if options.places:
        filled = float(scored.count @ chance)
        among = f"among the {people(scored.count.sum())} who have a score and a group"
        shown += Draft(
            reading=[f"It fills {whole_count(filled)} of {options.places:,} places, {among}."]
        )
    return Proposal(context + _doubting(problem, audit) + _frontier(problem, chance), rule, shown)


def _read(table: Dataset, goal: Goal) -> ScoredPeople:
    options, results, edge = goal.options, {}, None
    specs = {"outcome": options.outcome, "decision": options.decision}
    flags = {name: Flag(spec, required=name == "decision") for name, spec in specs.items() if spec}
    if options.threshold is not None:
        sign = -1 if options.positive_side == "low" else 1
        is_positive = at_least(sign * nw.col("score"), sign * options.threshold)
        results["share with a positive decision"] = as_number(is_positive)
        # The last score to count as positive may be the threshold in single precision.
        with np.errstate(over="ignore"):
            near = np.array([options.threshold, np.float32(options.threshold)])
        near = near[goal.original(near, options.threshold) > 0]
        edge = float(near.min() if sign > 0 else np.nextafter(near.max(), np.inf))
    numbers = {"score": Number(str(options.score))}
    return ScoredPeople.counted(
        Query(table, options, flags=flags, numbers=numbers, results=results), edge
    )


def _solved(problem: ThresholdProblem) -> tuple[list[CutOff], float, Draft] | None:
    """The cut-offs, the common one, and their audit."""
    goal, first = problem.goal, None
    for each in (problem, *(replace(problem, width=width) for width in _NARROWER)):
        if (found := each.solve()) is None:
            break
        audit = goal.audit(problem.people, problem.chances(*found))
        if goal.is_met(audit):
            return *found, audit
        first = first or (*found, audit)
        if not any(c.code in _NEED_ROOM for ruling in goal.rulings(audit) for c in ruling.deciding):
            break
    return first


def _doubting(problem: ThresholdProblem, audit: Draft) -> Draft:
    """With the doubts that the scores raise, though the new rule's decisions may hide them.

    A model's scores on its training rows are spread unlike those of new people, so no rate at a
    cut-off carries over, not even the selection rate.
    """
    goal, scored = problem.goal, problem.people
    if not (scored.outcome >= 0).any():
        return audit
    best = scored.best_decisions()
    original = best if problem.original is None else problem.original
    audit = goal.doubting_outcomes(audit, scored, original)
    decided = scored.decided(best, goal.is_burden)
    signs = error_rate_caveats(*decided, ["true_positive_rate"], TOLERANCE)
    if all(each.code != "too_accurate" for each in signs):
        return audit + Draft(unused={"held_out": "the scores are not so accurate as to be doubted"})
    if goal.options.held_out:
        return audit + Draft(assumptions=["The model was fitted on other people than these."])
    right = percent(scored.accuracy(best) or 0)
    doubt = caveats.too_accurate(f"one cut-off of the score gives the outcome of {right} of people")
    doubt = structs.replace(doubt, next_step=_NEW_ROWS)
    return replace(audit, figures=[with_new(each, doubt) for each in audit.figures])


def _check_groups(problem: ThresholdProblem) -> None:
    if (count := len(problem.members)) > MOST_GROUPS:
        raise TooLargeError(
            f"there are {count:,} groups, and cut-offs are set for at most {MOST_GROUPS}; "
            "merge some with --bins or --recode, or set small ones aside with --min-size"
        )
    for member, steps in zip(problem.members, problem.steps, strict=True):
        if not len(steps.least):
            name = group_name(problem.grouping.groups[member])
            raise BadDataError(f"every weight in {name} is 0; leave that group out with --where")


def _rule(
    table: Dataset, goal: Goal, cut_offs: list[CutOff], otherwise: float, side: str
) -> Thresholds:
    if side == "low":
        cut_offs, otherwise = [cut.turned() for cut in cut_offs], 0.0 - otherwise
    options, model = goal.options, goal.options.model
    described = model and {
        "name": model.name,
        "fingerprint": model.fingerprint,
        "model_input": options.model_input,
        "target_class": options.target_class,
    }
    return Thresholds(
        format=LOW_FORMAT if side == "low" else FORMAT,
        reading={"positive_side": side},
        groups=options.group,
        score=None if model else table.column(str(options.score)),
        model=described or {},
        cut_offs=tuple(cut_offs),
        otherwise=otherwise,
    )


def _aim(problem: ThresholdProblem, side: str) -> str:
    options = problem.goal.options
    if options.places:
        best = "the likeliest positive outcomes" if problem.by_cost else f"the {side}est scores"
        return f"The rule seeks {best} for {options.places:,} places."
    if problem.by_cost:
        return (
            f"The rule seeks the least cost, at {in_full(options.false_positive_cost)} for a false "
            f"positive and {in_full(options.false_negative_cost)} for a false negative."
        )
    why = "the least costly rule decides alike for nearly all" if options.outcome else ""
    return (
        f"The rule stays as near to the original as it can, since {why or 'there is no --outcome'}."
    )


def _warnings(problem: ThresholdProblem) -> Iterator[str]:
    scored, goal = problem.people, problem.goal
    if goal.options.outcome and (lacking := scored.count[scored.outcome < 0].sum()):
        yield coded(
            "outcomes_missing",
            f"The outcome of {people(lacking)} is missing. Accuracy is that of the others; the "
            "tolerance is met whatever outcomes they had.",
        )


def _what_would_do(problem: ThresholdProblem) -> str:
    search, grouping, at = problem.search, problem.grouping, problem.members[-1]
    smallest = (
        f"The smallest group, {group_name(grouping.groups[at])}, has {people(grouping.people[at])}"
    )
    smallest += "; --min-size can leave it out of the verdict." if len(problem.members) > 2 else "."
    if search.with_people(_FACTORS[-1]).choose():
        factor = next(each for each in _FACTORS if search.with_people(each).choose())
        more = significant((factor - 1) * grouping.people.sum(), 2)
        said = f"About {whole_count(more)} more people would do, if they are like these. {smallest}"
        if not search.lottery and replace(search, lottery=True).with_people(factor / 2).choose():
            said += " With --lottery, half as many people in all would do, or fewer."
        return said
    if problem.goal.question.criteria != (PARITY,) and (problem.people.outcome < 0).any():
        return caveats.FIND_OUTCOMES
    helps = not search.lottery and replace(search, lottery=True).with_people(_FACTORS[-1]).choose()
    fix = "allow --lottery" if helps else "widen the tolerance, or ask for fewer criteria"
    least, most = map(whole_percent, search.allowed)
    said = (
        f"No cut-offs that select {least} to {most} of people make the rates alike enough; {fix}."
    )
    said += " A lottery decides some people at random." if helps else ""
    return said + (f" More people may help too. {smallest}" if grouping.people[at] < _FEW else "")


def _table(rule: Thresholds) -> Table:
    rows: list[list[Cell]] = []
    up, below, least = ("down", "above", "most") if rule.is_low else ("up", "below", "least")
    for cut in rule.cut_offs:
        rows.append([group_name(cut.group), in_full(cut.cut_off), None])
        if lot := cut.lottery:
            rows[-1][2] = (
                f"{percent(lot.above)} from the cut-off {up}; {percent(lot.at_edge)} from "
                f"{in_full(lot.edge)} {up} to it; {percent(lot.below)} {below}"
            )
    rows.append(["any other, or unknown", in_full(rule.otherwise), None])
    width = 2 + any(row[2] for row in rows)
    return CUT_OFFS.table(
        title="Cut-offs",
        columns=("group", "cut_off", "chance_by_lot")[:width],
        rows=[row[:width] for row in rows],
        note=f"A decision is positive when the score is at {least} the cut-off. The last row is "
        "outside the promise.",
    )


def _frontier(problem: ThresholdProblem, chosen: Floats | None) -> Draft:
    """The best rules at narrower and wider tolerances, as if these people were everyone."""
    goal, scored = problem.goal, problem.people
    if not (scored.outcome >= 0).any():
        return Draft()
    certain, points, best = problem.search.with_people(1e6), [], 0.0
    curves, pairs = certain.curves, np.triu_indices(len(certain.curves), 1)
    is_judged = certain.anchors[pairs[0]] | certain.anchors[pairs[1]]
    everyone = np.sum([curve.whole for curve in curves], axis=0)
    for width in _WIDTHS:
        limits = [limit.widened(width) for limit in goal.limits]
        if choice := replace(certain, limits=limits).anywhere(certain.alpha):
            each = [(e, e.at(at)) for e, at in zip(curves, choice.positions, strict=True)]
            values = [
                np.array([e.rate_at_knots(limit.rate, s) for e, s in each]) for limit in limits
            ]
            disparity = goal.disparity(values, (pairs[0][is_judged], pairs[1][is_judged]))
            taken = np.sum([sums[:GAIN] for _, sums in each], axis=0)
            right = (taken[YES] + everyone[NO] - taken[NO]) / (everyone[YES] + everyone[NO])
            points.append(FrontierPoint("cut-offs by group", float(disparity), float(right)))
            best = max(best, float(right)) if width <= 1 else best
    points, warnings = effects.undominated(goal, points), []
    if chosen is not None and best - (scored.accuracy(chosen) or 0) > _DEAR:
        warnings.append(
            coded(
                "few_people",
                "Much of the accuracy lost is the price of being sure with so few people. With "
                f"many more, the same tolerance would allow about {percent(best)}.",
            )
        )
    for role, chance in ((ORIGINAL, problem.original), (CHOSEN, chosen)):
        if chance is not None:
            accuracy = scored.accuracy(chance) or 0.0
            points.append(
                FrontierPoint(f"the {role} rule", goal.disparity_of(scored, chance), accuracy, role)
            )
    note = "Measured on these people. The chosen rule keeps a margin, to hold on new ones."
    return Draft(tables=[effects.frontier(goal, points, note)], warnings=warnings)

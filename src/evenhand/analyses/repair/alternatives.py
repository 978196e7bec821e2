"""`--method alternatives`: the search for a less discriminatory model that never reads the group.

People whom the search never saw test a few candidates in an order fixed beforehand, safest first,
until one fails. A wrong rule can then be returned only if the first wrong one in that order passes
(Angelopoulos and others, Learn then Test).
"""

import hashlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evenhand.analyses.repair import effects
from evenhand.analyses.repair.direction import check_original
from evenhand.analyses.repair.effects import CHOSEN, ORIGINAL, FrontierPoint
from evenhand.analyses.repair.goal import Goal
from evenhand.analyses.repair.holding_out import against_original, read_people, with_absent_scored
from evenhand.analyses.repair.model_search import MARGINS, CandidateRule, Loss, ModelSearch
from evenhand.analyses.repair.proposal import Proposal
from evenhand.analyses.repair.refitting import FittedModel, usual_value
from evenhand.analyses.repair.rules import Alternative
from evenhand.core import numbers
from evenhand.core.messages import coded
from evenhand.core.metrics import better
from evenhand.core.results import Cell, Table
from evenhand.core.tables import GAP_CHANGES
from evenhand.core.wording import counted, in_full, listed, spoken, whole_percent
from evenhand.data import Dataset, People
from evenhand.judge import Draft
from evenhand.models import Model
from evenhand.stats.arrays import Floats, critical_value

_FRONTIER, _NOTABLE = 16, 0.01
_UNSEEN = (
    "If the original was fitted on these people, its accuracy here is flattered. The log has it "
    "refitted as it is."
)


class CandidateTest(NamedTuple):
    """A candidate rule's test on the held-out people."""

    candidate: CandidateRule
    chance: Floats
    audit: Draft
    loss: Loss
    passes: bool


def _tested(
    search: ModelSearch, candidate: CandidateRule, everyone: People, before: Floats
) -> CandidateTest:
    """It passes if it meets the tolerance, or with --max-loss, if it is shown to lose no more."""
    goal, evaluator, options = search.goal, search.testing, search.goal.options
    # Scored anew, since a model refitted after a resumption is the one that would be saved.
    scores = search.fitted(candidate.trial).scores(evaluator.people.frame)
    chance, loss = (
        (scores >= candidate.cut).astype(float),
        Loss.on(evaluator, search.baseline[1], scores),
    )
    audit = goal.audit_held_out(evaluator.scored(scores), chance, everyone)
    audit = goal.doubting_outcomes(audit, evaluator.scored(scores), before)
    if options.max_loss is None:
        return CandidateTest(candidate, chance, audit, loss, goal.is_met(audit))
    most = loss.size + critical_value(1 - options.level) * loss.error
    return CandidateTest(candidate, chance, audit, loss, bool(most <= options.max_loss))


def propose(table: Dataset, goal: Goal) -> Proposal:
    model: Model = goal.options.model
    people = read_people(table, goal.options, model.columns(table.columns))
    if not all(each.compared.any() for each in goal.groupings(people)):
        return Proposal.of_one_group(goal, people)
    groups = (name for name in map(table.column, goal.options.group) if name in people.frame)
    held = {name: usual_value(people.frame[name]) for name in groups}
    score = partial(FittedModel(model, held).scores, target=goal.options.target_class)
    people = with_absent_scored(table, goal.options, people, score)
    context = Draft(rows=people.rows, warnings=people.warnings)
    search = ModelSearch(table, goal, people)
    evaluator, before = search.testing, search.original(search.testing)
    check_original(goal, evaluator.scored(before))
    in_use = goal.audit_held_out(evaluator.scored(before), before, people)
    context += effects.of_original(goal, in_use)
    search.run()
    sequence, tested = search.sequence(), []
    for candidate in sequence:
        tested.append(_tested(search, candidate, people, before))
        if not tested[-1].passes:
            break
    context += Draft(
        reading=[
            f"{counted(len(search.trials), 'model')} fitted on {len(search.fitting.people):,} "
            f"people were ranked on {len(search.choosing.people):,}. The figures are from "
            f"{len(evaluator.people):,} others, whom the search never saw."
        ],
        warnings=list(_warnings(search)),
        assumptions=[_UNSEEN],
        tables=[_log(search, {each.candidate: each.passes for each in tested})],
    )
    if not tested:
        step = (
            "Every refitted model decides as the original does, or alike for nearly everyone; "
            "check the outcome."
        )
        return Proposal(context + goal.unmet(people, "no alternative was found", step))
    candidate, chance, audit, loss, passes = next((t for t in tested[::-1] if t.passes), tested[0])
    scored, budget = evaluator.scored(chance), goal.options.max_loss
    shown = against_original(goal, scored, before, chance, len(sequence))
    is_fairer = bool(budget and passes and _is_fairer(goal, shown))
    is_kept = passes and (not budget or is_fairer or goal.is_met(audit))
    context += Draft(tables=[_frontier(search, before, (candidate, chance) if is_kept else None)])
    if budget and not is_kept:
        why = f"no alternative is shown to be fairer at a loss in AUC of at most {in_full(budget)}"
        step = "Allow a greater loss (--max-loss), or search on more people."
        if (first := search.losses[0]).size > budget:
            why += (
                f", since merely refitting it on these people takes the AUC from "
                f"{first.before:.3f} to {first.after:.3f}"
            )
            step = (
                "Search on more people, or on people whom the model was not fitted on. To measure "
                "the loss from the refit, give the original's decisions as --decision."
            )
        return Proposal(context + goal.unmet(people, why, step))
    fitted, files = search.fitted(candidate.trial), {}
    rule = Alternative(
        change=search.trials[candidate.trial].name,
        inputs=tuple(people.frame.columns),
        held=fitted.held,
        cut_off=candidate.cut,
    )
    if goal.options.rule and is_kept:
        ending, content = fitted.as_file()
        digest = hashlib.sha256(content).hexdigest()
        # Named by its contents, so that it replaces no model that an earlier rule needs.
        name = f"{Path(goal.options.rule).stem}-{digest[:8]}.{ending}"
        files, rule = {name: content}, rule.with_file(name, f"sha256:{digest}")
    said = [f"The rule is the model refitted: {search.name(candidate)}."]
    if budget:
        refit = " against the original as refitted" if goal.options.decision else ""
        said.append(f"It is shown to lose at most {in_full(budget)} of AUC{refit}.")
    description = " ".join([*said, effects.accuracy_sentence(scored, before, chance)])
    shown = Draft(tables=[_beside_original(search, candidate, loss, chance, shown)]) + shown
    return Proposal(context + audit, rule, shown, description, files=files, is_fairer=is_fairer)


def _is_fairer(goal: Goal, changes: Draft) -> bool:
    """Whether a gap is shown to narrow and none to widen, of those that count against a group."""
    statuses = set()
    for table in filter(GAP_CHANGES.fits, changes.tables):
        for row in (row for row in table.records() if row["reference"]):
            parity, side = row["kind"] == "ratio", better(str(row["metric"]), goal.is_burden)
            ends = (side * (float(row[when] or 0) - parity) for when in ("before", "after"))
            if not goal.options.adverse_only or min(ends) <= 0:
                statuses.add(row["status"])
    return "narrower" in statuses and not statuses & {"wider", "reversed"}


def _beside_original(
    search: ModelSearch, candidate: CandidateRule, loss: Loss, chance: Floats, changes: Draft
) -> Table:
    goal, evaluator, before = search.goal, search.testing, search.original(search.testing)
    reach, scored = (
        float(critical_value((1 - goal.options.level) / 2)) * loss.error,
        evaluator.scored(chance),
    )
    style = partial(numbers.fixed, decimals=4)
    ends = numbers.bounds(-loss.size - reach, -loss.size + reach, style)
    volumes = (np.average(goal.favourable(e), weights=scored.weight) for e in (before, chance))
    rows: list[list[Cell]] = [
        ["AUC", loss.before, loss.after, f"a change of {style(-loss.size)} ({ends})"],
        ["Accuracy", scored.accuracy(before), scored.accuracy(chance), None],
        ["Share with the favourable decision", *map(float, volumes), None],
    ]
    for table in filter(GAP_CHANGES.fits, changes.tables):
        for row in (row for row in table.records() if row["reference"]):
            what = f"{row['kind']} of {spoken(str(row['metric']))}s".capitalize()
            if (row["metric"], row["kind"]) == ("favourable_rate", "ratio"):
                what = "Adverse impact ratio"
            name = f"{what}, {row['group']} against {row['reference']}"
            rows.append([name, row["before"], row["after"], row["status"]])
    refit = " The original's AUC is that of its refit." if goal.options.decision else ""
    if goal.options.max_loss:
        refit += " The limit on its loss is tested by a one-sided bound, which is nearer than this."
    return Table(
        name="alternative",
        title="The chosen alternative beside the original",
        columns=("measure", "original", "alternative", "finding"),
        rows=rows,
        note=f"It is the model refitted ({search.name(candidate)}). The figures are of "
        f"{len(chance):,} people whom the search never saw.{refit}",
        decimals={"original": 3, "alternative": 3},
    )


def _warnings(search: ModelSearch) -> Iterator[str]:
    options = search.goal.options
    if search.protected:
        yield coded(
            "original_reads_group",
            f"The original reads {listed(search.protected)}. No alternative does.",
        )
    known = (
        evaluator.people.flags["outcome"] >= 0 for evaluator in (search.choosing, search.testing)
    )
    if (lacking := 1 - np.concatenate(list(known)).mean()) > _NOTABLE:
        yield coded(
            "outcomes_missing",
            f"About {whole_percent(lacking)} of people have no outcome, as the refused seldom "
            "do. Models are fitted, and AUC and accuracy measured, on the others alone. The "
            "gaps count everyone.",
        )
    if search.is_cut_short:
        then = "Run it again to go on." if options.checkpoint else "--checkpoint lets it go on."
        yield coded(
            "search_cut_short",
            f"--time-limit stopped the search after {counted(len(search.trials), 'fit')}. {then}",
        )


def _log(search: ModelSearch, tested: dict[CandidateRule, bool]) -> Table:
    """The candidates that were tested, and the best of every other trial."""
    rows: list[list[Cell]] = []
    for at, trial in enumerate(search.trials):
        own = [each for each in search.candidates if each.trial == at]
        best = sorted(own, key=lambda each: (-min(each.margin, MARGINS[-1]), each.cost))[:1]
        for each in [each for each in own if each in tested] or best:
            fate = {True: "passed", False: "failed", None: "not tested"}[tested.get(each)]
            figures = each.disparity, each.accuracy, search.losses[at].after
            rows.append([trial.name, len(own), in_full(each.cut), *figures[:2], fate, figures[2]])
        if not own:
            why = "same as the original" if at in search.repeats else "decides alike for nearly all"
            rows.append([trial.name, 0, None, None, None, why, None])
    is_ratio = search.goal.tolerance_of(search.goal.question.criteria[0]).kind == "ratio"
    return Table(
        name="search_log",
        title="Everything that was tried",
        columns=(
            "model",
            "cut_offs_tried",
            "cut_off",
            "disparity",
            "accuracy",
            "held_out_test",
            "auc",
        ),
        rows=rows,
        percent=("accuracy", *(["disparity"] if not is_ratio else [])),
        note="Among the people that models were ranked on. A model that was not tested is at its "
        "most accurate cut-off that looked safe, or else at its safest. Under a "
        "penalty, the fit pays for the gap between groups, and the numbers tell its steps apart.",
        detail=True,
        headings={"disparity": "lowest ratio" if is_ratio else "widest gap"},
        decimals={"auc": 3} | ({"disparity": 3} if is_ratio else {}),
    )


def _frontier(
    search: ModelSearch, before: Floats, chosen: tuple[CandidateRule, Floats] | None
) -> Table:
    goal, evaluator = search.goal, search.testing
    ranked = [
        FrontierPoint(str(at), c.disparity, -c.cost) for at, c in enumerate(search.candidates)
    ]
    best = [search.candidates[int(point.rule)] for point in effects.undominated(goal, ranked)]
    picked = np.unique(np.linspace(0, len(best) - 1, min(len(best), _FRONTIER)).round().astype(int))
    rules = [
        (search.name(best[at]), search.scores(best[at].trial)[1] >= best[at].cut, None)
        for at in picked
    ]
    marked = [("the original rule", before, ORIGINAL)]
    marked += [(search.name(chosen[0]), chosen[1], CHOSEN)] if chosen else []
    points = []
    for name, decided, role in (*rules, *marked):
        measured = evaluator.metrics_of(np.asarray(decided, float), np.array([0.5]))
        points.append(
            FrontierPoint(name, float(measured.disparity[0]), float(measured.accuracy[0]), role)
        )
    note = "The best models among the people that they were ranked on, measured on held-out people."
    return effects.frontier(goal, points, note)

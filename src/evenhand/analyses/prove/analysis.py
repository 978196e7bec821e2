"""From a notation file to a result."""

import os
from collections import Counter
from contextlib import nullcontext
from fractions import Fraction
from typing import Any

from evenhand.analyses.prove.findings import GoalJudge, JudgedGoal
from evenhand.analyses.prove.independence import CONTRADICTED
from evenhand.analyses.prove.options import ProveOptions
from evenhand.analyses.prove.sources import JointDistribution, LoneModel, Sources
from evenhand.core.errors import BadValueError, InputError
from evenhand.core.messages import coded
from evenhand.core.results import Rows, Table
from evenhand.judge import Draft
from evenhand.proofs import exact
from evenhand.proofs.files import read_notation
from evenhand.proofs.notation import ASCII, UNICODE, parse
from evenhand.proofs.problem import Goal, Problem, TrustGoal, WeakeningGoal, statement_of
from evenhand.proofs.prover import GoalOutcome, Prover

DEFAULT_TOLERANCE = Fraction(1, 20)

_NEEDS = {
    "data": ("where", "bins", "count", "sample", "sheet", "separator", "missing", "engine"),
    "model": ("model_input", "allow_pickle"),
}


def run(source: Any, options: ProveOptions) -> Draft:
    _check(options)
    problem = _problem(source)
    tolerance = DEFAULT_TOLERANCE if problem.tolerance is None else problem.tolerance
    if options.tolerance is not None:
        tolerance = exact(options.tolerance)
    opened: dict[int, JointDistribution | LoneModel] = {}

    with _opened_table(options) as table:
        sources = Sources(table, options.load(), options)

        def source_for(goal: Goal) -> JointDistribution | LoneModel:
            if goal.line not in opened:
                opened[goal.line] = sources.about([statement_of(goal)])
            return opened[goal.line]

        has_source = table is not None or sources.model is not None
        prover = Prover(
            problem, tolerance, exact(options.level), source_for if has_source else None
        )
        answers = prover.answers()
        if table is not None:
            for goal in (goal for goal in problem.goals if isinstance(goal, WeakeningGoal)):
                try:
                    source_for(goal)
                except InputError as error:
                    raise error.at(f"{problem.name}, line {goal.line}") from None
        setup = {"source": problem.name, "tolerance": float(tolerance)}
        if table is not None:
            setup |= {"data": table.name, "fingerprint": table.fingerprint()}

    populations = {
        line: found for line, found in opened.items() if isinstance(found, JointDistribution)
    }
    tested = sum(isinstance(goal, TrustGoal | WeakeningGoal) for goal in problem.goals)
    judging = GoalJudge(options, float(tolerance), 1 / max(tested, 1), populations)
    judged = [judging.judge(answer) for answer in answers]
    for answer, each in zip(answers, judged, strict=True):
        if answer.certificate and each.outcome == "contradicted":
            # The certificate travels without the result, so it carries the warning too.
            answer.certificate.setdefault("assumptions", []).append(CONTRADICTED)
    warnings = [
        *(warning for population in populations.values() for warning in population.warnings),
        *_unused(options, list(opened.values())),
    ]
    return sum((each.draft for each in judged), Draft()) + Draft(
        rows=min((p.rows for p in populations.values()), key=lambda r: r.used, default=Rows()),
        setup=setup | {"headline": _headline(judged)},
        assumptions=[source.description for source in opened.values()],
        warnings=warnings,
        tables=[_goals_table(answers, judged, options)],
        certificates=[c for answer in answers for c in answer.certificates],
    )


def _check(options: ProveOptions) -> None:
    for needed, names in _NEEDS.items():
        if getattr(options, needed) is None:
            options.refuse(names, f"needs --{needed}; give it, or neither")


def _problem(source: Any) -> Problem:
    if isinstance(source, str) and any(sign in source for sign in ("\n", "|~", "|∼", "⊢")):
        return parse(source)
    if not isinstance(source, str | os.PathLike):
        raise BadValueError(
            f"prove takes notation or its file's path, not a {type(source).__name__}; "
            "pass a table as data="
        )
    path = os.fspath(source)
    return parse(read_notation(path), "standard input" if path == "-" else path)


def _opened_table(options: ProveOptions) -> Any:
    if options.data is None:
        return nullcontext()
    from evenhand.data import open_table

    return open_table(options.data, options)


def _headline(judged: list[JudgedGoal]) -> str:
    if len(judged) == 1:
        return judged[0].summary
    outcomes = Counter(each.outcome for each in judged)
    verdicts = Counter(f.ruling.verdict for each in judged for f in each.draft.figures)
    counted = [", ".join(f"{name}: {n}" for name, n in c.items()) for c in (outcomes, verdicts)]
    return f"{len(judged)} goals ({counted[0]})." + (
        f" Verdicts ({counted[1]})." if verdicts else ""
    )


def _unused(options: ProveOptions, sources: list[JointDistribution | LoneModel]) -> list[str]:
    if not sources and (options.data is not None or options.model is not None):
        return [
            coded(
                "no_effect",
                "No goal used --data or --model: stated sequents come first, and a counterfactual "
                "uses nothing else. `evenhand verify --data` checks stated sequents against a "
                "table.",
            )
        ]
    if options.model is not None and not any("model" in source.evidence for source in sources):
        return [
            coded(
                "no_effect",
                "No goal used the model, since every variable is a column. A variable that is not "
                "a column stands for the model's answer.",
            )
        ]
    return []


def _goals_table(
    answers: list[GoalOutcome], judged: list[JudgedGoal], options: ProveOptions
) -> Table:
    notation = ASCII if options.ascii else UNICODE
    rows = [
        (
            answer.goal.line,
            notation.goal(answer.goal),
            each.outcome,
            None if each.probability is None else float(each.probability),
            None if each.probability is None else str(each.probability),
            len(answer.certificates),
            each.summary,
        )
        for answer, each in zip(answers, judged, strict=True)
    ]
    return Table(
        name="goals",
        title="Goals",
        columns=("line", "goal", "outcome", "probability", "exactly", "certificates", "answer"),
        rows=rows,
    )

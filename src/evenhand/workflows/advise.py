"""Asks about a decision, recommends criteria with reasons, and writes a starter plan.

It never looks at gaps between groups' decisions, so the criteria are chosen before the results.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from evenhand.analyses.registry import ANALYSES
from evenhand.core.errors import BadOptionsError
from evenhand.core.files import write_file
from evenhand.core.messages import coded
from evenhand.core.results import Result, Table
from evenhand.core.version import __version__
from evenhand.core.wording import listed, spoken
from evenhand.data import open_table
from evenhand.judge import Draft
from evenhand.models.scoring import with_scores
from evenhand.workflows.guessing import columns_of, guess_roles
from evenhand.workflows.inspection import Inspection, inspect_table
from evenhand.workflows.outputs import check_outputs
from evenhand.workflows.plans.plan import Plan, Step
from evenhand.workflows.plans.writing import as_toml, plan_data, plan_options
from evenhand.workflows.questions import (
    QUESTIONS,
    AdviseOptions,
    InterviewQuestion,
    question_on_column,
)
from evenhand.workflows.recommending import Answers, Recommendation, conflicts, recommend

Ask = Callable[[InterviewQuestion, str], str]
"""Puts a question with its default answer, and returns the answer."""


def advise(data: Any = None, **keywords: Any) -> Result:
    """Recommend criteria for a decision.

    For any keyword that you omit, a value is inferred or assumed, and the result reports it.

    Parameters
    ----------
    data : path or table, optional
        The table whose columns are looked at.
    **keywords
        The flags of `evenhand advise`, such as positive_is, labels and law.

    Returns
    -------
    Result
        Its `setup["starter_plan"]` holds a plan that judges those criteria.

    Examples
    --------
    >>> advice = evenhand.advise("examples/loans.csv", positive_is="benefit", labels="trusted")
    """
    return perform(data, AdviseOptions.parse(keywords))


def perform(data: Any, options: AdviseOptions, ask: Ask | None = None) -> Result:
    check_outputs(data, options)
    with nullcontext() if data is None else open_table(data, options) as table:
        columns = columns_of(table) if table else []
        modelled = {"score": "--model"} if options.model is not None else {}
        guesses = guess_roles(columns, modelled | options.given())
        options = replace(options, **guesses)
        if ask and table:
            options = _confirm_columns(options, guesses, [c.name for c in columns], ask)
        answers, assumed = _answers(options, ask, has_data=table is not None)
        chosen = recommend(answers)
        seen, scored, model = Inspection(), options, options.load()
        if table and model:
            table, scored, _ = with_scores(table, model, options)
        if table:
            seen = inspect_table(table, scored, answers)
    plan = _starter(data, options, answers, chosen, assumed)
    guessed = [
        f"--{k} {listed(v) if k == 'group' else v}" for k, v in guesses.items() if k != "bins"
    ]
    names = [spoken(each.criterion) for each in chosen]
    saved = f"The plan is in {options.save_plan}." if options.save_plan else ""
    result = Draft(
        setup={
            **seen.setup,
            **vars(answers),
            "criterion": [each.criterion for each in chosen],
            "headline": f"Judge this decision by {listed(names)}.",
            "reading": [*seen.base_rates, *filter(None, [saved])],
            "starter_plan": plan,
            "version": __version__,
        },
        assumptions=(
            *assumed,
            *(
                [f"Guessed from the columns' names: {'; '.join(guessed)}."]
                if guessed and not ask
                else []
            ),
        ),
        warnings=[*seen.warnings, *_cautions(answers)],
        rows=seen.rows,
        tables=_tables(chosen),
    ).result("advise")
    if options.save_plan:
        write_file(options.save_plan, plan)
    if options.json == "-":
        sys.stdout.write(result.to_json())
    elif options.json:
        write_file(options.json, result.to_json())
    return result


def _confirm_columns(
    options: AdviseOptions, guesses: dict[str, Any], names: list[str], ask: Ask
) -> AdviseOptions:
    """Ask for each part that no flag named, with the guess as the default."""
    for role in ("group", "decision", "outcome", "score", "threshold"):
        value = getattr(options, role)
        needs_threshold = options.has_scores and not options.decision
        if role == "score" and options.model is not None:
            continue
        if (value not in (None, ()) and role not in guesses) or (
            role == "threshold" and not needs_threshold
        ):
            continue
        default = ", ".join(value) if role == "group" else value or ""
        answer = ask(question_on_column(role, names), default or "none").strip()
        if answer != default:
            parts = [part.strip() for part in answer.split(",")] if role == "group" else answer
            parsed = AdviseOptions.parse({role: None if answer.casefold() == "none" else parts})
            options = replace(options, **{role: getattr(parsed, role)})
    bins = {k: v for k, v in options.bins.items() if k in options.group or "bins" not in guesses}
    return replace(options, bins=bins)


def _answers(
    options: AdviseOptions, ask: Ask | None, *, has_data: bool
) -> tuple[Answers, list[str]]:
    """The answer to each question, and a sentence for each that had to be assumed."""
    if has_data and not options.outcome and options.labels in ("trusted", "doubtful"):
        raise BadOptionsError(
            f"--labels is {options.labels}, but no column holds them; add --outcome COL"
        )
    if has_data and not options.has_scores and options.probabilities == "yes":
        raise BadOptionsError("--probabilities is yes, but no column holds scores; add --score COL")
    found: dict[str, str] = {}
    assumed = []
    for question in QUESTIONS:
        name = question.name
        if given := getattr(options, name):
            found[name] = given
        elif name == "labels" and has_data and not options.outcome:
            found[name] = "none"
        elif (name == "probabilities" and has_data and not options.has_scores) or (
            question.needs_labels and found["labels"] != "trusted"
        ):
            found[name] = question.default
        elif ask:
            found[name] = ask(question, question.default)
        else:
            found[name] = question.default
            flag = "--" + name.replace("_", "-")
            assumed.append(f"{question.text} Assumed: {question.default}. Answer with {flag}.")
    return Answers(**found), assumed


def _starter(
    data: Any,
    options: AdviseOptions,
    answers: Answers,
    chosen: list[Recommendation],
    assumed: list[str],
) -> str:
    audit = ANALYSES["audit"].options
    taken = {entry.name for entry in audit.declared()}
    keywords = {name: value for name, value in options.given().items() if name in taken}
    keywords |= {
        "criterion": [each.criterion for each in chosen],
        "positive_is": answers.positive_is,
    }
    keywords["profile"] = None if answers.law == "none" else answers.law
    path = options.save_plan or "plan.toml"
    written = plan_options(audit.parse(keywords), path) | {"positive_is": answers.positive_is}
    # Tolerances are the user's to choose, so their defaults are written out.
    if "demographic_parity" in keywords["criterion"]:
        written["min_ratio"] = 0.8
    if keywords["criterion"] != ["demographic_parity"]:
        written["tolerance"] = 0.05
    reasons = [f"{spoken(each.criterion).capitalize()}. {each.reason}" for each in chosen]
    if assumed:
        reasons.append(
            "Some answers behind this choice were assumed; check them, and delete this line."
        )
    plan = Plan(
        rationale="\n\n".join(reasons),
        stakeholders=options.stakeholder,
        data=plan_data(data, path),
        steps=(Step(kind="audit", options=written),),
    )
    return as_toml(plan)


def _cautions(answers: Answers) -> Iterator[str]:
    if answers.labels != "trusted":
        yield coded(
            "parity_ignores_merit",
            "Demographic parity ignores differences in merit or need. Compare like with like "
            "by --strata, or see `evenhand counterfactual` and `evenhand individual`.",
        )
        if answers.probabilities == "yes":
            yield coded(
                "needs_outcomes",
                "Calibration cannot be checked without outcomes that can be trusted.",
            )
    if answers.law == "canada":
        yield coded(
            "profile_incomplete",
            "Canada sets no threshold; write the plan's justification before running it.",
        )


def _tables(chosen: list[Recommendation]) -> tuple[Table, ...]:
    clashes = conflicts([each.criterion for each in chosen])
    return (
        Table(
            name="recommendations",
            title="Recommended, the leading one first",
            columns=("criterion", "why"),
            rows=[(each.criterion, each.reason) for each in chosen],
        ),
        Table(
            name="conflicts",
            title="Where base rates differ, these conflict",
            columns=("criterion", "conflicts_with", "why"),
            rows=[(one, spoken(other), why) for one, other, why in clashes],
        ),
    )

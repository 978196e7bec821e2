"""Run the structural method: fit the mechanisms, follow every contrast, and assemble the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from evenhand.analyses.counterfactual.certificates import Certificate, Certifier
from evenhand.analyses.counterfactual.options import DECISION, CounterfactualOptions
from evenhand.analyses.counterfactual.population import PopulationReader
from evenhand.analyses.counterfactual.structural import decision, tables
from evenhand.analyses.counterfactual.structural.contrasts import (
    Contrast,
    Obstacle,
    contrasts_of,
    obstacle_to,
)
from evenhand.analyses.counterfactual.structural.findings import (
    CRITERION,
    OutcomeSummary,
    blank_gap,
    estimates_of,
    figures_of,
    summarised,
)
from evenhand.analyses.counterfactual.structural.fitting import (
    StructuralModel,
    fit_structural_model,
)
from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.analyses.counterfactual.structural.outcomes import GroupOutcome
from evenhand.analyses.counterfactual.structural.paths import Part, RegressionAdjustment, path_parts
from evenhand.analyses.counterfactual.structural.proxies import proxy_table
from evenhand.analyses.counterfactual.structural.scoring import CounterpartScorer, raised_to
from evenhand.causal.mechanisms.discrete import Discrete
from evenhand.core.errors import BadOptionsError
from evenhand.core.messages import coded
from evenhand.core.results import Estimate, Gap
from evenhand.core.wording import in_full, listed, percent
from evenhand.data import progress
from evenhand.data.strays import scale_among
from evenhand.judge import Comparisons, Draft, caveats

_ASSUMED = {
    "bounds": "Nothing is assumed about who would change {names}, so its effects are bounded.",
    "monotone": "Monotonicity: each person would keep their rank in {names}. No data test this.",
    "independent": "Independence: where its causes change, {names} would be drawn afresh. No data "
    "test this.",
}
_RANKS = (
    "Each person would keep their rank in {names}, among people with the same causes. No data "
    "test this."
)
_DECLARED = "The mechanism of {names} is as declared."
_FRACTIONS = (
    "Counterparts may have fractions in {names}, though the data have none; for codes, add "
    "--categorical."
)


@dataclass(frozen=True)
class _Question:
    """One finding to be made."""

    names: tuple[str, ...]
    scorer: CounterpartScorer
    target: str | None
    contrasts: list[Contrast]
    kept: float


@dataclass
class _Answers:
    advance: Callable[[float], None]
    certifier: Certifier | None
    """Given where one person's decision is judged."""
    certificates: list[Certificate] = field(default_factory=list)
    figures: list[Comparisons] = field(default_factory=list)
    estimates: list[Estimate] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    judged: list[OutcomeSummary] = field(default_factory=list)
    splits: list[tuple[Contrast, str | None, dict[str, Part]]] = field(default_factory=list)


def run_structural(reader: PopulationReader, options: CounterfactualOptions) -> Draft:
    if options.bins:
        raise BadOptionsError(
            "--bins does not apply to --method structural, since a band cannot be imposed; "
            "give a value with --set COL=V"
        )
    study = reader.study
    scm = fit_structural_model(study, options)
    _check_order(scm, options)
    scorers = _scorers(scm, options)
    questions = [
        _Question(
            names,
            scorer,
            scorer.target if len(scorers) > 1 else None,
            *contrasts_of(scm, names, scorer.own, options),
        )
        for names in study.attribute_sets
        for scorer in scorers
    ]
    count = sum(len(question.contrasts) for question in questions)
    with progress("Recomputing counterparts", total=3 * count) as advance:
        answers = _Answers(advance, Certifier(reader, options) if options.judges_decision else None)
        for question in questions:
            _answer(scm, question, options, (1 - options.level) / 2 / max(count, 1), answers)
    # A few drawn counterparts say something of a group, and little of any one person.
    shown = [
        entry
        for entry in answers.judged
        if entry.outcome.contrast.is_shown and not entry.outcome.intervention.draws
    ]
    is_poor = any(effect.diagnosis.problem for effect in scm.effects.values())
    if options.row is None:
        parts = [
            *tables.shares_table(answers.judged),
            *tables.paths_table(answers.splits, (1 - options.level) / 2, is_poor),
            *tables.distribution_table(shown),
            *tables.worst_table(shown, options.worst),
        ]
    else:
        parts = [*tables.worst_table(shown, len(shown)), *tables.values_table(shown)]
    if options.allow or options.proxies:
        parts.append(proxy_table(scm, options))
    return Draft(
        rows=scm.persons.rows,
        reading=_reading(options),
        assumptions=_assumptions(scm, options),
        warnings=[*scm.persons.warnings, *_warnings(scm, answers.judged)],
        estimates=answers.estimates,
        gaps=answers.gaps,
        figures=answers.figures,
        certificates=answers.certificates,
        tables=[*parts, *tables.mechanisms_table(scm)],
    )


def _check_order(scm: StructuralModel, options: StructuralOptions) -> None:
    for name, effect in scm.effects.items():
        levels = effect.mechanism.variable.levels
        if options.discrete == "monotone" and levels is not None and len(levels) > 2:
            raise BadOptionsError(
                f'--discrete monotone needs ordered values, and "{name}" holds {len(levels)} '
                "categories; code them as numbers in their order, or leave the option out"
            )


def _scorers(scm: StructuralModel, options: StructuralOptions) -> list[CounterpartScorer]:
    model, persons = scm.study.model, scm.persons
    if model is None:
        scores = {options.target_class: persons.numbers["score"]}
    else:
        predictions = model.predict(persons.frame)
        scores = {t: predictions.score(t) for t in predictions.targets(options.target_class)}
    shared, cut = (persons, scm.variables, model, scm.study.bound.output), options.threshold
    return [
        CounterpartScorer(*shared, target, raised_to(cut, own), cut)
        for target, own in scores.items()
    ]


def _answer(
    scm: StructuralModel,
    question: _Question,
    options: StructuralOptions,
    tail: float,
    answers: _Answers,
) -> None:
    names, scorer, target = question.names, question.scorer, question.target
    shown = [contrast for contrast in question.contrasts if contrast.is_shown]
    obstacle = obstacle_to(scm, names, scm.allowed, options)
    if not question.contrasts:
        step = "Check --set, --reference, --where and --min-size."
        obstacle = Obstacle("there is no other group to compare with", step)
    outcomes: list[GroupOutcome | None] = [None] * len(shown)
    if obstacle:
        why = caveats.not_judged("not_identified", obstacle.reason, obstacle.next_step)
        answers.figures += [
            Comparisons.not_judged(criterion, names, options.max_share, why, target=target)
            for criterion in [*([DECISION] if answers.certifier else []), CRITERION]
        ]
        answers.gaps += [
            blank_gap(c, target, options.row, undefined=obstacle.reason) for c in shown
        ]
    else:
        judged = _judge_all(scm, question, options, tail, answers)
        on_show = [entry for entry in judged if entry.outcome.contrast.is_shown]
        answers.gaps += [entry.gap for entry in on_show]
        if all(contrast.reference == shown[0].reference for contrast in shown):
            answers.estimates += [found for entry in on_show for found in estimates_of(entry)]
        outcomes = [entry.outcome for entry in on_show]
    if options.row is None and all(name in scm.persons.labels for name in names):
        for contrast, outcome in zip(shown, outcomes, strict=True):
            parts = path_parts(scm, scorer, contrast, outcome, options)
            answers.splits.append((contrast, target, parts))
    answers.advance(len(question.contrasts))


def _judge_all(
    scm: StructuralModel,
    question: _Question,
    options: StructuralOptions,
    tail: float,
    answers: _Answers,
) -> list[OutcomeSummary]:
    outcomes = []
    for contrast in question.contrasts:
        outcomes.append(GroupOutcome.of(scm, question.scorer, contrast, scm.allowed, options, tail))
        answers.advance(1)
    used = [scm.effects[m.variable.name] for m in outcomes[0].intervention.mechanisms]
    problems = [effect.diagnosis.problem for effect in used if effect.diagnosis.problem]
    adjusted = None
    if problems and options.row is None:
        adjusted = RegressionAdjustment.fit(scm, question.scorer, question.names)
    judged = []
    for one in outcomes:
        mean = adjusted.effect(one.contrast, options) if adjusted else None
        judged.append(summarised(one, mean, question.target))
        answers.advance(1)
    figures = figures_of(question.names, judged, problems, _outside(scm), question.kept, options)
    if answers.certifier:
        doubts = [each for each in figures.caveats if each.code != "no_counterparts"]
        first, certificates = decision.decision_of(
            question.names, judged, doubts, answers.certifier
        )
        answers.figures.append(first)
        answers.certificates += certificates
    answers.figures.append(figures)
    answers.judged += judged
    return judged


def _outside(scm: StructuralModel) -> list[str]:
    """Columns that a function reads, though the graph does not place them before the output."""
    bound = scm.study.bound
    return [] if scm.study.model is None else sorted(scm.read - set(bound.observed))


def _reading(options: StructuralOptions) -> list[str]:
    cut, tolerance = options.threshold, in_full(options.tolerance)
    flips = "" if cut is None else f", or on the other side of {in_full(cut)}"
    whom = "this person's chance of that is" if options.row else "that share of a group is"
    return [
        f"A person is affected if their counterpart's score is more than {tolerance} "
        f"from their own{flips}.",
        f"It is a violation if {whom} shown to exceed {percent(options.max_share)} (--max-share).",
    ]


def _assumptions(scm: StructuralModel, options: StructuralOptions) -> tuple[str, ...]:
    by_kind: dict[str, list[str]] = {}
    for name, effect in scm.effects.items():
        if isinstance(effect.mechanism, Discrete):
            by_kind.setdefault(_ASSUMED[options.discrete], []).append(name)
        elif effect.family != "declared":
            by_kind.setdefault(_RANKS, []).append(name)
            if not (effect.mechanism.variable.values % 1).any():
                by_kind.setdefault(_FRACTIONS, []).append(name)
        if effect.family == "declared":
            by_kind.setdefault(_DECLARED, []).append(name)
    if scm.allowed:
        by_kind["Influence through {names} is legitimate."] = list(scm.allowed)
    if scm.study.model is None:
        by_kind["No model was given, so {names} is itself predicted from its causes."] = [
            scm.study.bound.output
        ]
    elif scm.study.model.inputs is None:
        probed = "The function reads no column beyond {names}, as far as shuffling could show."
        by_kind[probed] = sorted(scm.read)
    of_effects = [*_ASSUMED.values(), _RANKS, _DECLARED]
    return tuple(
        coded(
            "how_effects_change" if text in of_effects else "model_assumption",
            text.format(names=listed(names, 10)),
            columns=names,
        )
        for text, names in by_kind.items()
    )


def _warnings(scm: StructuralModel, judged: list[OutcomeSummary]) -> Iterator[str]:
    yield from (
        coded(
            "poor_fit",
            f"Poor fit: {effect.diagnosis.problem}. Figures for individuals may be wrong.",
        )
        for effect in scm.effects.values()
        if effect.diagnosis.problem
    )
    for name, effect in scm.effects.items():
        if not isinstance(effect.mechanism, Discrete):
            yield from scale_among(scm.persons, effect.mechanism.variable.values, f'"{name}"')[1]
    if outside := _outside(scm):
        yield coded(
            "input_not_in_graph",
            f"The model reads {listed(outside)}, which the graph lacks; it was held fixed.",
        )
    if lost := max((1 - entry.outcome.coverage for entry in judged), default=0):
        yield coded(
            "no_counterparts",
            f"Up to {percent(lost)} of a group resemble nobody who has the imposed value. "
            "Means leave them out, and the intervals of shares allow for any outcome of "
            "theirs.",
        )
    floored = [e.outcome.fitted["floored"].mean() for e in judged if len(e.outcome.people)]
    if max(floored, default=0) > 0.001:
        yield coded(
            "value_clipped",
            f"For up to {percent(max(floored))} of a group, a quantity that is never negative "
            "would have become so, and was set to the smallest value in the data.",
        )

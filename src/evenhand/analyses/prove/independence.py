"""Tests on data what Weakening reads from the graph: that the added attributes change nothing."""

import numpy as np
from msgspec.structs import replace

from evenhand.analyses.prove import observed
from evenhand.analyses.prove.sources import Population
from evenhand.errors import InputError
from evenhand.judge import Criterion, Grouping, Measure, assess
from evenhand.options import ConfidenceOptions
from evenhand.proofs.problem import WeakeningGoal, statement_of
from evenhand.results import Estimate, Finding, Gap
from evenhand.stats.samples import Rates

MAX_GROUPS = 200
CONTRADICTED = "The data contradict the graph, so do not rely on the conclusion."


def contradicts_graph(population: Population, goal: WeakeningGoal) -> bool | None:
    """Whether some gap is shown not to be zero, at the 5% level. None if it cannot be tested."""
    try:
        measure = _measure(population, goal, target=None)
    except InputError:  # Too many groups.
        return None
    if isinstance(measure, str):
        return None
    return _is_dependent(measure, ConfidenceOptions(), share=1)


def examine(
    population: Population,
    goal: WeakeningGoal,
    proved: Finding,
    options: ConfidenceOptions,
    share: float,
) -> tuple[tuple[Estimate, ...], tuple[Gap, ...], Finding]:
    """Compare all combinations of the attributes' values, among the people who have the facts."""
    assert proved.tolerance is not None
    measure = _measure(population, goal, proved.target)
    if isinstance(measure, str):
        summary = f"{proved.summary} The data cannot test it: {measure}."
        return (), (), replace(proved, verdict="undefined", summary=summary)
    criterion = Criterion(proved.criterion, [measure], "difference", proved.tolerance)
    assessment = assess([measure], [criterion], options, share)
    [found] = assessment.findings

    sentences = [proved.summary, f"In the data, among the people with these facts: {found.summary}"]
    verdict, next_step = found.verdict, found.next_step
    contradicted = proved.verdict != "undefined" and _is_dependent(measure, options, share)
    if contradicted:
        sentences = [CONTRADICTED, *reversed(sentences)]
        next_step = "Look for an edge that the graph lacks, or a band too wide to block its path."
    is_absent = population.probability(statement_of(goal)) is None
    if is_absent:
        sentences.append("Nobody with these facts has the values that the goal adds.")
    if verdict == "within" and (contradicted or is_absent or proved.verdict == "inconclusive"):
        verdict = "inconclusive"
    finding = replace(
        found,
        verdict=verdict,
        summary=" ".join(sentences),
        next_step=next_step,
        details=found.details | {"contradicts_graph": contradicted},
        target=proved.target,
    )
    return assessment.estimates, assessment.gaps, finding


def _is_dependent(measure: Measure, options: ConfidenceOptions, share: float) -> bool:
    criterion = Criterion("independence", [measure], "difference", tolerance=0)
    return assess([], [criterion], options, share).findings[0].verdict == "violation"


def _measure(population: Population, goal: WeakeningGoal, target: str | None) -> Measure | str:
    """The target's probability in each group, or why there is nothing to compare."""
    if population.is_modelled(goal.statement.facts | goal.added):
        return "the model's own answer is among the facts"
    inside = population.likelihood(goal.statement.facts) > 0
    labels = {name: population.labels[name] for name in goal.added}
    codes = np.column_stack([label.codes for label in labels.values()])
    combinations, places = np.unique(codes[inside], axis=0, return_inverse=True)
    if len(combinations) > MAX_GROUPS:
        raise InputError(
            f"the goal on line {goal.line} would compare {len(combinations):,} groups, and the "
            f"limit is {MAX_GROUPS}; add fewer attributes, or band them with --bins"
        )
    if len(combinations) < 2:
        return "fewer than two groups have these facts"
    index = np.zeros(len(inside), dtype=np.int64)
    index[inside] = places.ravel()
    sample, sizes = observed.sample_of(population, goal.statement, index, len(combinations))
    people, everyone = sizes.astype(float), np.ones(len(sizes), dtype=bool)
    grouping = Grouping(
        attributes=tuple(labels),
        groups=[
            {name: labels[name].values[code] for name, code in zip(labels, row, strict=True)}
            for row in combinations
        ],
        index=np.where(inside, index, -1),
        people=people,
        everyone=float(people.sum()),
        reference=int(people.argmax()),
        anchors=everyone,
        judged=everyone,
        merit=people,
        why_reference="largest",
    )
    return Measure(
        metric=observed.METRIC,
        grouping=grouping,
        sample=sample,
        n=people,
        method="wilson" if isinstance(sample, Rates) else "t",
        kinds=("difference",),
        target=target,
    )

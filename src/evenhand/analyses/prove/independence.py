"""Tests on data what Weakening reads from the graph: that the added attributes change nothing."""

from dataclasses import replace

import numpy as np

from evenhand.analyses.prove import observed
from evenhand.analyses.prove.sources import JointDistribution
from evenhand.core.errors import InputError, TooLargeError
from evenhand.judge import (
    Comparisons,
    Draft,
    Grouping,
    Measure,
    Narrative,
    Requirement,
    Ruling,
    Tolerance,
    assess,
    caveats,
    rule,
)
from evenhand.judge.assessment import families_of
from evenhand.proofs.problem import WeakeningGoal, statement_of
from evenhand.stats.samples import Rates

MAX_GROUPS = 200
CONTRADICTED = "The data contradict the graph, so do not rely on the conclusion."


def contradicts_graph(population: JointDistribution, goal: WeakeningGoal) -> bool | None:
    """Whether some gap is shown not to be zero, at the 5% level. None if it cannot be tested."""
    try:
        measure = _measure(population, goal, target=None)
    except InputError:  # Too many groups.
        return None
    if isinstance(measure, str):
        return None
    return _is_dependent(measure, 0.95, share=1)


def examine(
    population: JointDistribution,
    goal: WeakeningGoal,
    proved: Comparisons,
    level: float,
    share: float,
) -> tuple[Draft, bool]:
    """Compare all combinations of the attributes' values, among the people who have the facts.

    Also tells whether the data contradict the graph.
    """
    measure = _measure(population, goal, proved.target)
    if isinstance(measure, str):
        untested = caveats.not_judged("untested", f"the data cannot test it, since {measure}")
        return Draft(figures=[proved.with_caveats(untested)]), False
    draft = assess(
        [measure], [Requirement(proved.criterion, [measure], proved.tolerance)], level, share
    )
    is_derived = proved.ruling.verdict != "undefined"
    # The data can speak of a gap where the graph proves nothing.
    doubts = [
        (caveats.no_pass if is_derived else caveats.note)(c.code, c.text) for c in proved.caveats
    ]
    if is_contradicted := is_derived and _is_dependent(measure, level, share):
        step = "Look for an edge that the graph lacks, or a band too wide to block its path."
        doubts.append(
            caveats.no_pass("graph_contradicted", "some gap is shown not to be zero", step)
        )
    if population.probability(statement_of(goal)) is None:
        doubts.append(
            caveats.no_pass("absent", "nobody with these facts has the values that the goal adds")
        )

    def beside_proof(narrative: Narrative, _: Ruling) -> Narrative:
        lead = [CONTRADICTED] if is_contradicted else []
        return replace(
            narrative,
            before=[*lead, *proved.account(proved.ruling).more],
            facts=narrative.facts
            and f"in the data, among the people with these facts, {narrative.facts}",
            next_step=step if is_contradicted else narrative.next_step,
            details={**narrative.details, "contradicts_graph": is_contradicted},
        )

    figures = draft.figures[0].with_caveats(*doubts).with_account(beside_proof)
    return replace(draft, figures=[figures]), is_contradicted


def _is_dependent(measure: Measure, level: float, share: float) -> bool:
    equality = Tolerance("difference", 0)
    (families,) = families_of([Requirement("independence", [measure], equality)], level, share)
    return rule(families, equality).verdict == "violation"


def _measure(
    population: JointDistribution, goal: WeakeningGoal, target: str | None
) -> Measure | str:
    """The target's probability in each group, or why there is nothing to compare."""
    if population.is_modelled(goal.statement.facts | goal.added):
        return "the model's own answer is among the facts"
    inside = population.likelihood(goal.statement.facts) > 0
    labels = {name: population.labels[name] for name in goal.added}
    codes = np.column_stack([label.codes for label in labels.values()])
    combinations, places = np.unique(codes[inside], axis=0, return_inverse=True)
    if len(combinations) > MAX_GROUPS:
        raise TooLargeError(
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

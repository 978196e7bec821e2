"""The `strata` and `sequent` methods, for one graph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.counterfactual.certificates import Certificate, Certifier
from evenhand.analyses.counterfactual.options import CounterfactualOptions
from evenhand.analyses.counterfactual.population import Population, PopulationReader
from evenhand.analyses.counterfactual.sequent.cases import Cases, cases_of
from evenhand.analyses.counterfactual.sequent.tables import (
    PEOPLE_NAMED,
    case_tables,
    cases_in_words,
    headline,
)
from evenhand.analyses.counterfactual.strata.comparisons import METRIC, EffectContrasts, share_error
from evenhand.analyses.counterfactual.strata.findings import figures_of, unanswerable
from evenhand.analyses.counterfactual.strata.intervention import Intervention, matches_exactly
from evenhand.analyses.counterfactual.strata.tables import mean_scores, strata_table
from evenhand.causal import identify
from evenhand.core.errors import BadOptionsError
from evenhand.core.messages import coded
from evenhand.core.results import Gap
from evenhand.core.wording import attributes_name, data_value, in_full, listed
from evenhand.judge import Comparisons, Draft, Intervals, Narrative, Ruling, Tolerance
from evenhand.stats.arrays import Ints

_STRATUM_GAPS_KEPT = 200
_MOST_ROWS_TO_NAME = 100_000
"""Beyond this, naming single people would cost more than the tally that answers the question."""


def run_averages(reader: PopulationReader, options: CounterfactualOptions) -> Draft:
    population = _population(reader, options)
    if options.method == "sequent":
        _require_probabilities(population, options)
    interventions = _interventions(reader, options, population)
    refusals = [unanswerable(intervention) for intervention in interventions]
    run = [
        EffectContrasts(each) for each, why in zip(interventions, refusals, strict=True) if not why
    ]
    share_error(run, options.level, options.adjust)
    answerable = iter(run)
    figures = [why or figures_of(next(answerable)) for why in refusals]
    cases = _cases(reader, options, interventions)
    for each in cases if options.row is not None or options.method == "sequent" else ():
        at = interventions.index(each.intervention)
        figures[at] = figures[at].with_sentences(cases_in_words(each))
        if options.row is not None and options.threshold is None:
            figures[at] = figures[at].with_details({"headline": headline(each)})
    certifier = Certifier(reader, options)
    figures, proofs = _with_proofs(certifier, figures)
    person = Draft()
    if options.judges_decision:
        from evenhand.analyses.counterfactual.sequent.by_rank import decisions

        proved = [each.attributes for each in figures if each.criterion != METRIC]
        person = decisions(certifier, interventions, proved)
        if METRIC not in options.criterion:
            figures = [each.with_account(_aside) for each in figures]
    draft = Draft(
        rows=population.rows,
        reading=_reading(population, options),
        assumptions=list(_assumptions(reader, interventions)),
        warnings=[*population.warnings, *_warnings(population, options, run)],
        estimates=[mean for each in interventions for mean in mean_scores(each)],
        gaps=[*_gaps(run), *_unidentified_gaps(interventions)],
        figures=figures,
        tables=[strata_table(run), *case_tables(cases, options)],
        certificates=[*_certificates(certifier, cases, options), *proofs],
    )
    return replace(draft + person, figures=[*person.figures, *figures])


def _aside(narrative: Narrative, _: Ruling) -> Narrative:
    before = ["This is about their group, and not their own decision.", *narrative.before]
    return replace(narrative, before=before, details={**narrative.details, "aside": True})


def _population(reader: PopulationReader, options: CounterfactualOptions) -> Population:
    """Use a tally wherever exact matching answers the question."""
    plans = [identify(reader.study.bound, names) for names in reader.study.attribute_sets]
    is_discrete = all(set(plan.adjusted).isdisjoint(reader.continuous) for plan in plans)
    is_tallied = (
        reader.can_tally
        and is_discrete
        and options.method == "strata"
        and options.row is None
        and all(matches_exactly(reader.tallied, plan, options.estimator) for plan in plans)
    )
    return reader.tallied if is_tallied else reader.people


def _interventions(
    reader: PopulationReader, options: CounterfactualOptions, population: Population
) -> list[Intervention]:
    return [
        Intervention(reader.study, options, population, attributes, target)
        for attributes in reader.study.attribute_sets
        for target in population.scores
    ]


def _require_probabilities(population: Population, options: CounterfactualOptions) -> None:
    for target, (low, high) in population.ranges.items():
        if not population.is_probability(target):
            source = f'"{options.score}"' if options.score else "the model's score"
            raise BadOptionsError(
                f"--method sequent needs probabilities, but {source} runs from {data_value(low)} "
                f"to {data_value(high)}; turn it into a decision with --threshold, or use "
                "--method strata"
            )


def _cases(
    reader: PopulationReader, options: CounterfactualOptions, interventions: Sequence[Intervention]
) -> list[Cases]:
    population = interventions[0].population
    if population.row is None:
        if reader.study.table.is_remote or population.rows.used > _MOST_ROWS_TO_NAME:
            return []
        interventions = _interventions(reader, options, reader.people)
    identified = (each for each in interventions if each.plan.open_path is None and each.sizes)
    return [cases for cases in map(cases_of, identified) if len(cases.p)]


def _certificates(
    certifier: Certifier, run: Sequence[Cases], options: CounterfactualOptions
) -> Iterator[Certificate]:
    for cases in run:
        if not cases.intervention.population.is_probability(cases.intervention.target):
            continue
        if options.row is not None:
            yield from certifier.counterfactuals(cases, range(len(cases.p)))
        elif options.method == "sequent":
            chosen: Ints = np.lexsort([cases.alternative, cases.person])
            if options.certificate is None and len(chosen) > 10 * PEOPLE_NAMED:
                chosen = cases.most_affected_first()[:PEOPLE_NAMED]
            yield from certifier.counterfactuals(cases, chosen.tolist())


def _with_proofs(
    certifier: Certifier, figures: Sequence[Comparisons]
) -> tuple[list[Comparisons], list[Certificate]]:
    """Where the model reads only non-effects, a proof stands in for the estimate."""
    read = {names: certifier.non_effects_read(names) for names in certifier.study.attribute_sets}
    proved = {names: inputs for names, inputs in read.items() if inputs is not None}
    result = [each for each in figures if each.attributes not in proved]
    for names, inputs in proved.items():
        narrative = Narrative(details={"proof": "non-effects", "inputs": inputs})
        proof = Comparisons(
            criterion="counterfactual_fairness",
            attributes=names,
            bounds=Intervals.exactly(0),
            tolerance=Tolerance("difference", certifier.options.tolerance),
            coverage=1.0,
            account=narrative.whatever_the_ruling,
            is_of_rows=False,
        ).with_sentences(
            f"The model reads only {listed(inputs, 8)}, which {attributes_name(names)} does not "
            "affect. Given the graph, it is counterfactually fair for everyone."
        )
        targets = [each.target for each in figures if each.attributes == names]
        result += [proof, *(replace(proof, criterion=METRIC, target=each) for each in targets)]
    widest = [names for names in proved if not any(set(names) < set(other) for other in proved)]
    return result, [certifier.non_effects(names, proved[names]) for names in widest]


def _gaps(run: Sequence[EffectContrasts]) -> Iterator[Gap]:
    for comparisons in run:
        strata = comparisons.strata_worst_first()[:_STRATUM_GAPS_KEPT]
        yield from map(comparisons.gap, (*np.flatnonzero(comparisons.is_overall), *np.sort(strata)))


def _unidentified_gaps(interventions: Sequence[Intervention]) -> Iterator[Gap]:
    for each in interventions:
        for group, reference in each.pairs if each.plan.open_path else ():
            yield Gap(
                metric=METRIC,
                kind="difference",
                group=each.label(group),
                reference=each.label(reference),
                undefined=f"the back-door path {each.plan.open_path} is open",
                target=each.marked_target,
            )


def _reading(population: Population, options: CounterfactualOptions) -> list[str]:
    targets = [f'"{target}"' for target in population.scores if target is not None]
    score = f'the column "{options.score}"' if options.score else "the model's output"
    score = f"the model's probability of {listed(targets, 8)}" if targets else score
    if options.threshold is not None:
        score = f"1 where {score} is at least {in_full(options.threshold)}, and otherwise 0"
    return [
        f"The score is {score}.",
        "An effect is a group's mean score, minus its mean score had it been the reference.",
    ]


def _assumptions(reader: PopulationReader, interventions: Sequence[Intervention]) -> Iterator[str]:
    for each in interventions:
        name, plan = attributes_name(each.attributes), each.plan
        if plan.non_effects:
            yield f"Changing {name} leaves these as they are: {listed(plan.non_effects, 20)}."
        if binned := [column for column in plan.adjusted if column in reader.binned]:
            yield (
                f"People in one band of {listed(binned)} count as alike; differences inside a band "
                "can pass for an effect."
            )
        if plan.sequential:
            yield (
                f"One of {name} affects another through "
                f"{listed(plan.adjusted[len(plan.non_effects) :])}, so both means of each gap "
                "come from the g-formula."
            )
        if not each.exact:
            yield "The regressions of the score and of the group on the non-effects are adequate."


def _warnings(
    population: Population, options: CounterfactualOptions, run: Sequence[EffectContrasts]
) -> Iterator[str]:
    for target, (low, high) in population.ranges.items():
        if not population.is_probability(target) and "tolerance" not in options.given():
            yield coded(
                "tolerance_units",
                f"Scores run from {data_value(low)} to {data_value(high)}, and the tolerance of "
                f"{in_full(options.tolerance)} is in their units; set --tolerance to suit them.",
            )
    for comparisons in run:
        if (strata := int((~comparisons.is_overall).sum())) > _STRATUM_GAPS_KEPT:
            yield coded(
                "gaps_not_listed",
                f"All {strata:,} stratum gaps of "
                f"{attributes_name(comparisons.intervention.attributes)} were judged; only the "
                f"{_STRATUM_GAPS_KEPT} largest are listed.",
            )

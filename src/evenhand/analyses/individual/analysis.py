"""Run `individual`: gather the people, compare neighbours and twins, and assemble the result."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.analyses.individual.findings import Breaches, Consistency, finding_of
from evenhand.analyses.individual.neighbours import find_links
from evenhand.analyses.individual.options import IndividualOptions
from evenhand.analyses.individual.pairs import Bound, Comparison, compare, worst_pairs
from evenhand.analyses.individual.similarity import Similarity, similarity_of
from evenhand.analyses.individual.tables import pairs_table, twins_table
from evenhand.analyses.individual.twins import Probe, TwinMaker, nudge_steps
from evenhand.analyses.persons import Persons, gather
from evenhand.data import Dataset, Flag, Number, Query, open_table
from evenhand.errors import InputError
from evenhand.judge.grouping import REFERENCE_PEOPLE, REFERENCE_SHARE
from evenhand.models import Model, load_model
from evenhand.results import Estimate, Finding, Gap, Result
from evenhand.stats.arrays import Floats
from evenhand.wording import figure, listed, percent

if TYPE_CHECKING:
    import pandas as pd

Attributes = tuple[str, ...]


def analyse(data: Any, options: IndividualOptions) -> Result:
    _check(options)
    model = None
    if options.model is not None:
        inputs = options.model_input
        model = load_model(options.model, allow_pickle=options.allow_pickle, inputs=inputs)
    with open_table(data, options) as table:
        names = list(dict.fromkeys(table.column(name) for name in options.feature))
        persons = _gather(table, names, model, options)
        similarity = similarity_of(persons, names, options, table.column)
        references = {table.column(name): value for name, value in options.reference.items()}
        setup = {"data": table.name, "fingerprint": table.fingerprint()}
    score = _scorer(model, options)
    scores = _scores(persons, score, options)
    bound = _bound(scores, options)
    count = min(options.neighbours, len(persons) - 1)
    if not count:
        raise InputError(f"{setup['data']} has one usable row; a neighbour takes at least two")
    points, point_of = similarity.points(persons.frame)
    links = find_links(similarity, points, np.bincount(point_of), count)
    comparison = compare(scores, point_of, links, bound)
    probes: dict[Attributes, Probe] = {}
    if model is not None:
        maker = TwinMaker(persons, scores, score, similarity, bound, options.worst)
        probes = _probes(maker, model.columns(persons.frame.columns), options)
    is_binary = bool(np.isin(scores, (0, 1)).all())
    estimates, gaps, findings = _assess(persons, comparison, probes, is_binary, references, options)
    tables = []
    if pairs := worst_pairs(scores, point_of, links, bound, options.worst):
        shown = list(dict.fromkeys([*names, *(label.column for label in persons.labels.values())]))
        tables.append(pairs_table(persons, scores, pairs, shown, bound))
    if twins := [twin for probe in probes.values() for twin in probe.worst]:
        tables.append(twins_table(persons, scores, twins, bound, options.worst))
    return Result(
        analysis="individual",
        setup={
            **setup,
            "similarity": similarity.describe(),
            "lipschitz": bound.lipschitz,
            "tolerance": bound.tolerance,
            "reading": [similarity.describe(), *_reading(persons, bound, count, options)],
        },
        assumptions=(
            "The similarity captures all that should matter. It is a judgement, and features that "
            "carry past discrimination make unequal treatment look consistent.",
        ),
        warnings=(*persons.warnings, *_warnings(persons, similarity, is_binary, count, options)),
        rows=persons.rows,
        estimates=tuple(estimates),
        gaps=tuple(gaps),
        findings=tuple(findings),
        tables=tuple(tables),
    )


def _check(options: IndividualOptions) -> None:
    sources = {"--decision": options.decision, "--score": options.score, "--model": options.model}
    given = [flag for flag, value in sources.items() if value is not None]
    if len(given) != 1:
        found = f", not {listed(given)}" if given else ""
        raise InputError(f"individual needs one of --decision, --score and --model{found}")
    if not options.feature:
        raise InputError("individual needs to know who is similar; name columns with --feature")
    is_for_model = options.model_input or options.target_class or "nudge" in options.given()
    refused = {
        "--threshold does not apply to --decision; give --score or --model": options.decision
        and options.threshold is not None,
        "--model-input, --target-class and --nudge need --model": options.model is None
        and is_for_model,
        "--cluster does not apply to individual, since a repeated person would be their own "
        "neighbour; keep one row for each person": options.cluster,
        "--strata does not apply to individual; make the column a --feature with a large "
        "--feature-weight, or choose one stratum with --where": options.strata,
    }
    for message, is_wrong in refused.items():
        if is_wrong:
            raise InputError(message)


def _gather(
    table: Dataset, names: Sequence[str], model: Model | None, options: IndividualOptions
) -> Persons:
    flags = {"decision": Flag(options.decision)} if options.decision else {}
    numbers = {"score": Number(options.score)} if options.score else {}
    query = Query(table, options, flags=flags, numbers=numbers)
    given = model.columns(table.columns) if model else ()
    columns = [*names, *(table.column(name) for name in options.group), *given]
    return gather(table, query, options, columns, names, options.seed)


def _decided(scores: Floats, options: IndividualOptions) -> Floats:
    return scores if options.threshold is None else 1.0 * (scores >= options.threshold)


def _scorer(model: Model | None, options: IndividualOptions) -> Callable[[pd.DataFrame], Floats]:
    def score(frame: pd.DataFrame) -> Floats:
        assert model is not None
        return _decided(model.score(frame, options.target_class), options)

    return score


def _scores(
    persons: Persons, score: Callable[[pd.DataFrame], Floats], options: IndividualOptions
) -> Floats:
    if options.decision:
        return persons.flags["decision"].astype(np.float64)
    return _decided(persons.numbers["score"], options) if options.score else score(persons.frame)


def _bound(scores: Floats, options: IndividualOptions) -> Bound:
    span = 1.0 if scores.min() >= 0 and scores.max() <= 1 else float(np.ptp(scores)) or 1.0
    lipschitz = span if options.lipschitz is None else options.lipschitz
    return Bound(lipschitz, 0.05 * span if options.tolerance is None else options.tolerance, span)


def _probes(
    maker: TwinMaker, read: Sequence[str], options: IndividualOptions
) -> dict[Attributes, Probe]:
    persons = maker.persons
    probes: dict[Attributes, Probe] = {
        (name,): maker.flip(name)
        for name, labels in persons.labels.items()
        if len(labels.values) > 1
    }
    features = [feature for feature in maker.similarity.features if feature.name in read]
    if steps := nudge_steps(persons, features, options.nudge):
        probes[()] = maker.nudge(steps)
    return probes


def _assess(
    persons: Persons,
    comparison: Comparison,
    probes: dict[Attributes, Probe],
    is_binary: bool,
    references: dict[str, str],
    options: IndividualOptions,
) -> tuple[list[Estimate], list[Gap], list[Finding]]:
    """One finding for everyone, and one for each set of group columns."""
    for name in references.keys() - {labels.column for labels in persons.labels.values()}:
        raise InputError(f'--reference names "{name}"; name a column of --group')
    tail, estimates = (1 - options.level) / 2, []
    checks: dict[Attributes, list[Breaches]] = {}
    coverage: dict[Attributes, float] = {}
    compared: list[tuple[Consistency, Consistency]] = []
    for size in range(options.depth + 1):
        for names in itertools.combinations(persons.labels, size):
            groups = persons.groups(names)
            found = [Breaches.among_neighbours(persons, comparison, *pair) for pair in groups]
            found += _twin_breaches(persons, names, probes.get(names))
            levels = [Consistency.of(persons, comparison, is_binary, *pair) for pair in groups]
            estimates += [level.estimate(tail) for level in levels]
            estimates += [check.estimate(tail) for check in found]
            kept = [level for level in levels if level.people >= options.min_size]
            checks[names] = [c for c in found if any(c.group == level.group for level in kept)]
            coverage[names] = sum(level.people for level in kept) / len(persons)
            if levels:
                reference = _reference(persons, levels, references)
                compared += [(level, reference) for level in levels if level is not reference]
    gaps = [level.gap(reference, tail, tail / len(compared)) for level, reference in compared]
    joint = tail / max(sum(map(len, checks.values())), 1)
    findings = [
        finding_of(names, checks[names], coverage[names], joint, options) for names in checks
    ]
    return estimates, gaps, findings


def _twin_breaches(persons: Persons, names: Attributes, probe: Probe | None) -> list[Breaches]:
    if probe is None:
        return []
    metric = "flip_breach_share" if names else "nudge_breach_share"
    broken = np.full(len(persons), np.nan)
    broken[probe.people] = probe.broken
    tried = [(group, people[~np.isnan(broken[people])]) for group, people in persons.groups(names)]
    return [Breaches.among_twins(metric, persons, broken[p], group, p) for group, p in tried]


def _reference(
    persons: Persons, levels: Sequence[Consistency], references: dict[str, str]
) -> Consistency:
    """The named group, or else the most consistently treated one that is not small."""
    for name in levels[0].group:
        labels = persons.labels[name]
        if labels.column in references:
            wanted = labels.values[labels.find(references[labels.column])]
            levels = [level for level in levels if level.group[name] == wanted] or levels
    least = max(REFERENCE_PEOPLE, REFERENCE_SHARE * len(persons))
    large = [level for level in levels if level.people >= least]
    return max(large or levels, key=lambda level: level.value)


def _reading(persons: Persons, bound: Bound, count: int, options: IndividualOptions) -> list[str]:
    sentences = [
        f"Each person is compared with their {count} nearest others; ties share the last places.",
        f"A pair breaks the bound if it differs by more than {figure(bound.tolerance)} + "
        f"{figure(bound.lipschitz)} × distance. A violation is a share of pairs shown to be above "
        f"{percent(options.max_share)} (--max-share).",
    ]
    if options.decision:
        positive = listed(list(persons.positive["decision"]) or ["no value"])
        sentences.append(f"The decision counts as 1 for {positive}, and otherwise as 0.")
    return sentences


def _warnings(
    persons: Persons,
    similarity: Similarity,
    is_binary: bool,
    count: int,
    options: IndividualOptions,
) -> list[str]:
    warnings = []
    if is_binary:
        warnings.append(
            "A yes/no decision breaks any bound just either side of its cut-off, however "
            "fair the rule. Test the score behind it too."
        )
    if count < options.neighbours:
        warnings.append(f"There are only {len(persons)} people, so each has {count} neighbours.")
    for labels in persons.labels.values():
        if labels.column in similarity.names:
            warnings.append(
                f'"{labels.column}" is both a group and a feature, so people of different groups '
                "count as unlike, and treating them differently goes unnoticed."
            )
    for feature in similarity.features:
        distinct = persons.frame[feature.name].nunique()
        if distinct == 1:
            warnings.append(f'Everyone has the same "{feature.name}", so it tells nobody apart.')
        elif feature.unit is None and distinct > max(20, len(persons) // 20):
            warnings.append(
                f'"{feature.name}" is read as {distinct:,} categories, each unlike every other. If '
                "it holds numbers, some value is not one; name that value with --missing."
            )
    return warnings

"""Run `individual`: gather the people, compare neighbours and twins, and assemble the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from evenhand.analyses.individual.findings import assessed
from evenhand.analyses.individual.neighbours import QueryPoints, find_links
from evenhand.analyses.individual.options import IndividualOptions
from evenhand.analyses.individual.pairs import (
    LipschitzBound,
    broken_by_chance,
    compare,
    worst_pairs,
)
from evenhand.analyses.individual.similarity import Similarity, similarity_of
from evenhand.analyses.individual.tables import pairs_table, twins_table
from evenhand.analyses.individual.twins import TwinMaker, TwinResults, nudge_steps
from evenhand.core.errors import BadOptionsError, TooLittleDataError
from evenhand.core.messages import coded
from evenhand.core.results import Caveat
from evenhand.core.wording import figure, listed, percent, suggested
from evenhand.data import Dataset, Flag, Number, Query
from evenhand.data.people import People
from evenhand.data.strays import scale_among
from evenhand.judge import Comparisons, Draft, Limit, caveats
from evenhand.models import Model
from evenhand.stats.arrays import Floats, at_least
from evenhand.stats.scale import Scale

if TYPE_CHECKING:
    import pandas as pd

Attributes = tuple[str, ...]
_TOLERATED = 0.05
"""The share of the scores' range by which identical people may differ, unless one is given."""


def run(table: Dataset, options: IndividualOptions) -> Draft:
    _check(options)
    model = options.load()
    names = list(dict.fromkeys(table.column(name) for name in options.feature))
    persons = _gather(table, names, model, options)
    similarity = similarity_of(persons, names, options, table.column)
    score = _scorer(model, options)
    scores = _scores(persons, score, options)
    scale, strays = scale_among(
        persons, scores, f'"{options.score}"' if options.score else "the score"
    )
    limit = _limit(scale, float(np.median(scores) if scale.stray else scores.mean()), options)
    bound = _bound(scale, limit, options)
    largest = np.bincount(persons.unit).max()
    count = min(options.neighbours, len(persons) - largest)
    if not count:
        what = "cluster" if largest > 1 else "usable row"
        raise TooLittleDataError(f"{table.name} has one {what}; a neighbour takes at least two")
    points, point_of = similarity.points(persons.frame)
    queries = QueryPoints(point_of, persons.cluster)
    links = find_links(similarity, points, queries, count)
    comparison = compare(scores, queries, links, bound)
    probes: dict[Attributes, TwinResults] = {}
    if model is not None:
        maker = TwinMaker(persons, scores, score, similarity, bound, options.worst)
        probes = _probes(maker, model.columns(persons.frame.columns), options)
    is_binary = bool(np.isin(scores, (0, 1)).all())
    tables = []
    if pairs := worst_pairs(scores, queries, links, bound, options.worst):
        shown = list(dict.fromkeys([*names, *(label.column for label in persons.labels.values())]))
        tables.append(pairs_table(persons, scores, pairs, shown, bound))
    if twins := [twin for probe in probes.values() for twin in probe.worst]:
        tables.append(twins_table(persons, scores, twins, bound, options.worst))
    judged = partial(assessed, persons, comparison, probes, is_binary, options)
    found = judged(False)
    if persons.cluster is not None:
        found = found.with_conservative(partial(judged, True))

    def doubted(figures: Comparisons) -> Comparisons:
        # A twin in another group is at no distance, so only the tolerance stands in its way.
        has_twins = figures.attributes and figures.attributes in probes
        strictest = replace(bound, lipschitz=0.0) if has_twins else bound
        if scale.span and broken_by_chance(scores, queries, links, strictest) <= options.max_share:
            return figures.with_caveats(_cannot_fail(scale, bound, is_binary))
        return figures

    return replace(found, figures=[doubted(each) for each in found.figures]) + Draft(
        rows=persons.rows,
        setup={
            "similarity": similarity.describe(),
            "lipschitz": bound.lipschitz,
            "tolerance": bound.tolerance,
        },
        reading=[similarity.describe(), *limit.reading, *_reading(persons, bound, count, options)],
        assumptions=[
            "The similarity captures all that should matter. It is a judgement, and features that "
            "carry past discrimination make unequal treatment look consistent."
        ],
        warnings=[
            *persons.warnings,
            *strays,
            *limit.warnings,
            *similarity.warnings,
            *_warnings(persons, similarity, is_binary, count, options),
        ],
        tables=tables,
    )


def _check(options: IndividualOptions) -> None:
    sources = {"--decision": options.decision, "--score": options.score, "--model": options.model}
    given = [flag for flag, value in sources.items() if value is not None]
    if len(given) != 1:
        found = f", not {listed(given)}" if given else ""
        raise BadOptionsError(f"individual needs one of --decision, --score and --model{found}")
    if not options.feature:
        raise BadOptionsError(
            "individual needs to know who is similar; name columns with --feature"
        )
    if options.decision:
        options.refuse(["threshold"], "does not apply to --decision; give --score or --model")
    if options.model is None:
        options.refuse(["nudge"], "describes a model's twins; use it with --model")


def _gather(
    table: Dataset, names: Sequence[str], model: Model | None, options: IndividualOptions
) -> People:
    flags = {"decision": Flag(options.decision)} if options.decision else {}
    numbers = {"score": Number(options.score)} if options.score else {}
    query = Query(table, options, flags=flags, numbers=numbers)
    given = model.columns(table.columns) if model else ()
    columns = [*names, *(table.column(name) for name in options.group), *given]
    return query.collect(columns).complete(names).one_by_one(options.seed)


def _decided(scores: Floats, options: IndividualOptions) -> Floats:
    return scores if options.threshold is None else 1.0 * at_least(scores, options.threshold)


def _scorer(model: Model | None, options: IndividualOptions) -> Callable[[pd.DataFrame], Floats]:
    def score(frame: pd.DataFrame) -> Floats:
        assert model is not None
        return _decided(model.score(frame, options.target_class), options)

    return score


def _scores(
    persons: People, score: Callable[[pd.DataFrame], Floats], options: IndividualOptions
) -> Floats:
    if options.decision:
        return persons.flags["decision"].astype(np.float64)
    return _decided(persons.numbers["score"], options) if options.score else score(persons.frame)


def _span(scale: Scale) -> float:
    return 1.0 if scale.least >= 0 and scale.most <= 1 else scale.span or 1.0


def _limit(scale: Scale, mean: float, options: IndividualOptions) -> Limit:
    if options.tolerance is None:
        return Limit(_TOLERATED * _span(scale))
    return Limit.of(options.tolerance, "score", mean, scale.deviation, per_person=True)


def _bound(scale: Scale, limit: Limit, options: IndividualOptions) -> LipschitzBound:
    span = _span(scale)
    return LipschitzBound(
        span if options.lipschitz is None else options.lipschitz, limit.value, span
    )


def _cannot_fail(scale: Scale, bound: LipschitzBound, is_binary: bool) -> Caveat:
    step = (
        "Give a bound that fits the scores, such as --tolerance "
        f"{suggested(_TOLERATED * scale.span)} "
        f"--lipschitz {suggested(min(scale.span, bound.lipschitz / 2))}."
    )
    return caveats.no_pass(
        "wide_limit",
        "the test could not have failed, since it would pass these results even if they had been "
        "dealt out by lot",
        "Give a lower --max-share, or test the score behind the decision." if is_binary else step,
    )


def _probes(
    maker: TwinMaker, read: Sequence[str], options: IndividualOptions
) -> dict[Attributes, TwinResults]:
    persons = maker.persons
    probes: dict[Attributes, TwinResults] = {
        (name,): maker.flip(name)
        for name, labels in persons.labels.items()
        if len(labels.values) > 1
    }
    features = [feature for feature in maker.similarity.features if feature.name in read]
    if steps := nudge_steps(persons, features, options.nudge):
        probes[()] = maker.nudge(steps)
    return probes


def _reading(
    persons: People, bound: LipschitzBound, count: int, options: IndividualOptions
) -> list[str]:
    sentences = [
        f"Each person is compared with their {count} nearest others; ties share the last places.",
        f"A pair breaks the bound if it differs by more than {figure(bound.tolerance)} + "
        f"{figure(bound.lipschitz)} × distance. A violation is a share of pairs shown to be above "
        f"{percent(options.max_share)} (--max-share).",
    ]
    if options.cluster:
        sentences.append(
            f'Rows that share their "{options.cluster}" are never each other\'s neighbours.'
        )
    if options.decision:
        positive = listed(list(persons.positive["decision"]) or ["no value"])
        sentences.append(f"The decision counts as 1 for {positive}, and otherwise as 0.")
    return sentences


def _warnings(
    persons: People,
    similarity: Similarity,
    is_binary: bool,
    count: int,
    options: IndividualOptions,
) -> Iterator[str]:

    if is_binary:
        yield coded(
            "binary_result",
            "A yes/no decision breaks any bound just either side of its cut-off, however "
            "fair the rule. Test the score behind it too.",
        )
    if count < options.neighbours:
        yield coded(
            "few_neighbours",
            f"There are only {len(persons)} people, so each has {count} neighbours.",
        )
    for labels in persons.labels.values():
        if labels.column in similarity.names:
            yield coded(
                "group_is_feature",
                f'"{labels.column}" is both a group and a feature, so people of different '
                "groups count as unlike, and treating them differently goes unnoticed.",
            )
    for feature in similarity.features:
        distinct = persons.frame[feature.name].nunique()
        if distinct == 1:
            yield coded(
                "constant_feature",
                f'Everyone has the same "{feature.name}", so it tells nobody apart.',
            )
        elif feature.unit is None and distinct > max(20, len(persons) // 20):
            yield coded(
                "many_categories",
                f'"{feature.name}" is read as {distinct:,} categories, each unlike every '
                "other. If it holds numbers, some value is not one; name that value with "
                "--missing.",
            )

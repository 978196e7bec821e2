"""With --row and a model that can be read: the person's score over every value of their effects.

Where all of that range is on one side of the threshold, no mechanism needs to be assumed.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from evenhand.analyses.counterfactual.options import DECISION, CounterfactualOptions
from evenhand.analyses.counterfactual.study import Study
from evenhand.core.errors import InputError
from evenhand.core.results import Table
from evenhand.core.wording import bound, group_name, listed
from evenhand.data import Label, Query, RowOptions
from evenhand.judge import Comparisons, Draft, Intervals, Narrative, Ruling
from evenhand.models.bounds import BoundingProblem, ScoreRange, range_of
from evenhand.models.bounds.question import edges_of
from evenhand.models.structure import ReadableModel, domain_of, plain_model
from evenhand.models.structure.building import require_agreement
from evenhand.models.structure.copies import copies_in
from evenhand.proofs.evidence import evidence_of
from evenhand.stats.arrays import at_least

_SECONDS, _MOST_NODES, _MOST_VALUES = 10, 200_000, 20
_UNUSED = ("group", "bins", "cluster", "categorical", "keep_undisclosed")

Ranges = list[tuple[dict[str, str], ScoreRange]]


def with_exact_ranges(draft: Draft, study: Study, options: CounterfactualOptions) -> Draft:
    try:
        found, is_positive = _ranges(study, options)
    except InputError:
        return draft  # The estimates stand alone; `certify` says why a model cannot be read.
    if not (every := [each for ranges, _ in found.values() for each in ranges]):
        return draft
    table = Table(
        name="exact_range",
        title=f"Row {options.row:,}'s score, over every value of the effects",
        columns=("imposed", "at_least", "at_most"),
        rows=[(group_name(imposed), *own.bounds) for imposed, own in every],
        note="Proved from the model's structure. It assumes the graph, and no mechanism.",
    )
    figures = [
        _amended(each, *found[each.attributes], is_positive, options)
        if each.criterion == DECISION and each.attributes in found
        else each
        for each in draft.figures
    ]
    assumed = "The exact range holds for effects in the domain that its certificate states."
    return replace(draft, figures=figures) + Draft(
        tables=[table], certificates=[own.certificate for _, own in every], assumptions=[assumed]
    )


def _ranges(
    study: Study, options: CounterfactualOptions
) -> tuple[dict[tuple[str, ...], tuple[Ranges, bool]], bool]:
    """For each set of attributes, a range for each other value, and whether they can decide."""
    model, table = study.model, study.table
    assert model is not None and options.row is not None
    reading = ReadableModel(model, options.target_class, _MOST_NODES)
    spelt = dict(zip(model.columns(table.columns), reading.inputs, strict=True))
    labels = {name: Label(name, is_group=True) for name in study.protected}
    columns = list(dict.fromkeys([*spelt, *study.protected]))
    people = Query(table, options.taken_by(RowOptions), labels=labels).collect(columns)
    frame, at = reading.respelt(people.frame[list(spelt)]), people.position(options.row)
    plain = plain_model(reading, domain_of(reading, frame, {}, {}))
    inputs = pd.DataFrame(reading.matrix(plain.columns, frame), frame.index, plain.names)
    own = inputs.to_numpy()[[at]]
    (score,) = require_agreement(reading, plain, own, frame.iloc[[at]])
    is_positive = options.threshold is not None and bool(at_least(score, options.threshold))
    evidence = evidence_of(table, model, options)
    evidence["row"] = options.row
    evidence["options"] = {k: v for k, v in evidence["options"].items() if k not in _UNUSED}
    edges, found = edges_of(study.bound, spelt), {}
    reference = {table.column(name): value for name, value in options.reference.items()}
    wanted = replace(study, imposed={**reference, **study.imposed})
    for names in study.attribute_sets:
        question = BoundingProblem(
            reading, plain, [spelt.get(n, n) for n in names], edges, evidence
        )
        attributes = people.frame[list(names)].rename(columns=spelt)
        copies = map(plain.names.index, copies_in(attributes, inputs, people.count).of)
        if plain.read.intersection(copies) - set(question.free):
            continue  # The graph holds a copy of the attribute fixed, so a range would mislead.
        values = {name: wanted.values(name, people.labels[name].values) for name in names}
        groups = [
            (group, inputs.to_numpy()[members])
            for group, members in people.groups(names)
            if at not in members and all(group[name] in values[name] for name in names)
        ]
        set_at = [plain.names.index(n) for n in question.protected if n in plain.names]
        # A label that stands for several of the model's values, as a band does, imposes none.
        is_one = all((rows[:, set_at] == rows[0, set_at]).all() for _, rows in groups)
        if not is_one or not 0 < len(groups) <= _MOST_VALUES:
            continue
        ranges: Ranges = []
        for group, rows in groups:
            person = own[0].copy()
            person[set_at] = rows[0, set_at]
            imposed = dict(zip(question.protected, (group[name] for name in names), strict=True))
            imposed |= {plain.names[c]: str(plain.columns[c].shown(person[c])) for c in set_at}
            seconds = _SECONDS / len(groups) / len(study.attribute_sets)
            ranges.append(
                (
                    group,
                    range_of(question, person, is_positive, options.threshold, seconds, imposed),
                )
            )
        # A counterpart may lie beyond the range of the table, where a slope goes on rising.
        effects = [c for c in question.free if c not in set_at]
        found[names] = ranges, not np.any(plain.slopes[effects])
    return found, is_positive


def _amended(
    figures: Comparisons,
    ranges: Ranges,
    can_decide: bool,
    is_positive: bool,
    options: CounterfactualOptions,
) -> Comparisons:
    said = [
        f"As {group_name(group)}, whatever their effects, they would score between "
        f"{bound(own.bounds[0], upper=False)} and {bound(own.bounds[1], upper=True)}."
        for group, own in ranges
    ]
    changed = [group for group, own in ranges if own.changes]
    if not can_decide or not (changed or all(own.stays for _, own in ranges)):
        return figures.with_sentences(*said)
    others = listed([group_name(group) for group in changed or (group for group, _ in ranges)])
    narrative = partial(_narrative, options.row or 0, is_positive, others, bool(changed), said)
    bounds = Intervals.exactly(float(bool(changed)))
    # The doubts about mechanisms and counterparts are of the estimate, which this replaces.
    return replace(
        figures,
        bounds=bounds,
        coverage=1.0,
        caveats=(),
        account=lambda ruling: narrative(figures.account(figures.ruling), ruling),
    )


def _narrative(
    row: int,
    is_positive: bool,
    others: str,
    changes: bool,
    said: list[str],
    estimated: Narrative,
    ruling: Ruling,
) -> Narrative:
    own, opposite = ("positive", "negative") if is_positive else ("negative", "positive")
    answer = f"As {others} they would have got {f'a {opposite} one' if changes else 'the same'}"
    headline = [
        f"Row {row:,} got a {own} decision.",
        f"{answer}, on the graph as given." if ruling.verdict != ruling.by_bounds else f"{answer}.",
        "That is proved from the model for every value of their effects, if the graph is right.",
    ]
    details = {"headline": " ".join(headline), "row": row, "decision": own, "proved": True}
    details["chance_of_change"] = [float(changes)] * 2
    return Narrative(more=[*headline, *said], details={**estimated.details, **details})

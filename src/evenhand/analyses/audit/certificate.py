"""An audit's counts as a certificate, and their recount by `verify --data`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw

from evenhand.analyses import data_evidence
from evenhand.analyses.audit.options import AuditOptions
from evenhand.data import Dataset, Flag, Number, Query, Tally, open_table
from evenhand.errors import InputError
from evenhand.judge import groupings_of
from evenhand.kernel import groups
from evenhand.options import ConfidenceOptions
from evenhand.proofs import writing
from evenhand.proofs.writing import Certificate
from evenhand.workflows.tallies import TallyOptions

_METRICS = {
    "demographic_parity": ("favourable_rate",),
    "equal_opportunity": ("true_positive_rate",),
    "predictive_equality": ("false_positive_rate",),
    "equalized_odds": ("true_positive_rate", "false_positive_rate"),
    "predictive_parity": ("positive_predictive_value",),
}

_CellKey = tuple[tuple[str | None, ...], bool, bool | None]


@dataclass(frozen=True, kw_only=True)
class _Recorded(TallyOptions, ConfidenceOptions):
    """The options that decide the counts. The seed does where there is a sample."""


def certify(tally: Tally, table: Dataset, options: AuditOptions) -> Certificate:
    """The counts, and the exact comparisons that follow from them. No verdict is certified."""
    if tally.weighted:
        raise InputError(
            "--certificate needs rates that are ratios of counts, and --weight makes them "
            "something else; leave out one of the two"
        )
    if len(options.decision) > 1 or options.each_class:
        raise InputError(
            "--certificate covers one two-valued decision; audit each decision or class on its "
            "own, as in --decision COL=V"
        )
    attributes = list(options.group)
    body: dict[str, Any] = {
        "attributes": attributes,
        "positive_is": options.positive_is,
        "cells": [
            {"group": list(group), "decision": decision, "outcome": outcome, "count": count}
            for (group, decision, outcome), count in _counts(tally, attributes).items()
        ],
    }
    cells = groups.read_cells(body, len(attributes))
    body["comparisons"] = [
        asked | groups.compare(asked, attributes, cells)
        for asked in _comparisons(tally, cells, options)
    ]
    assumptions = [f"The counts are of {table.name}{data_evidence.scope_of(options)}."]
    if options.strata:
        assumptions.append("The comparisons pool the strata, which the audit's verdicts do not.")
    return writing.checked(
        writing.assemble(
            "groups",
            body,
            holds=all(comparison["holds"] for comparison in body["comparisons"]),
            assumptions=assumptions,
            evidence=data_evidence.evidence_of(table, options),
        )
    )


def recheck(certificate: Certificate, data: Any) -> tuple[list[str], str]:
    """The mismatches, and what was confirmed if there are none."""
    if data is None:
        raise InputError("its counts came from a table; give --data")
    options = data_evidence.recorded_options(certificate, _Recorded)
    attributes = certificate["attributes"]
    is_decided = len(options.decision) == 1 or (options.score and options.threshold is not None)
    if list(options.group) != attributes or not is_decided:
        return ["its evidence does not say which groups and decision were counted"], ""
    with open_table(data, options) as table:
        if changed := data_evidence.changed(certificate, "data", table.fingerprint(exact=True)):
            return changed, ""
        found = _counts(_recount(table, options), attributes)
    stated = {cell[:3]: cell.people for cell in groups.read_cells(certificate, len(attributes))}
    mismatches = [
        f"the cell {list(key[0])} with decision {key[1]} and outcome {key[2]} has "
        f"{found.get(key, 0):,} people, not {stated.get(key, 0):,}"
        for key in {**stated, **found}
        if found.get(key, 0) != stated.get(key, 0)
    ]
    decided = options.decision[0] if options.decision else f"{options.score} >= {options.threshold}"
    decided += f" and the outcome {options.outcome}" if options.outcome else ""
    confirmed = (
        f"Every count was recomputed from {table.name}{data_evidence.scope_of(options)}, with the "
        f"decision {decided}. Intervals and verdicts are not certified."
    )
    return mismatches, confirmed


def _recount(table: Dataset, options: _Recorded) -> Tally:
    flags = {"outcome": Flag(options.outcome, required=False)} if options.outcome else {}
    if options.decision:
        return Query(table, options, flags=flags | {"decision": Flag(options.decision[0])}).tally()
    numbers = {"score": Number(str(options.score), allow_infinite=True)}
    query = Query(table, options, flags=flags, numbers=numbers)
    return query.tally(keys={"decision": nw.col("score") >= options.threshold})


def _counts(tally: Tally, attributes: Sequence[str]) -> dict[_CellKey, int]:
    decisions = tally.flags.get("decision", tally.keys.get("decision"))
    if decisions is None or not attributes:
        raise InputError(
            "--certificate needs groups and decisions; give --group, and --decision or a "
            "--threshold for the score"
        )
    labels = [tally.labels[name] for name in attributes]
    outcomes = tally.flags.get("outcome")
    counts: Counter[_CellKey] = Counter()
    for at, people in enumerate(tally.count.tolist()):
        group = tuple(None if (c := label.codes[at]) < 0 else label.values[c] for label in labels)
        outcome = None if outcomes is None or outcomes[at] < 0 else bool(outcomes[at])
        counts[group, bool(decisions[at]), outcome] += people
    return counts


def _comparisons(
    tally: Tally, cells: list[groups.Cell], options: AuditOptions
) -> Iterator[dict[str, Any]]:
    has_outcomes = any(cell.outcome is not None for cell in cells)
    asked = [metric for name in options.criterion for metric in _METRICS.get(name, ())]
    metrics = asked or (groups.METRICS if has_outcomes else ["favourable_rate"])
    named = {name.casefold() for name in options.reference}
    for grouping in groupings_of(tally, options):
        shown_against = grouping.groups[grouping.reference] if grouping.groups else {}
        reference = {name: v for name, v in shown_against.items() if name.casefold() in named}
        for metric in dict.fromkeys(metrics):
            is_ratio = metric == "favourable_rate"
            yield {
                "metric": metric,
                "attributes": list(grouping.attributes),
                "kind": "ratio" if is_ratio else "difference",
                "limit": writing.write_number(options.min_ratio if is_ratio else options.tolerance),
                "min_size": options.min_size,
                "reference": reference,
            }

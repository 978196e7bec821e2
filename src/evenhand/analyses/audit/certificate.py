"""An audit's counts as a certificate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.core.errors import BadOptionsError
from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.core.wording import in_full
from evenhand.data import Dataset, Tally
from evenhand.data.cells import cell_numbers
from evenhand.judge import groupings_of
from evenhand.judge.decisions.question import PARITY, Question
from evenhand.judge.decisions.reading import Decision
from evenhand.kernel import groups
from evenhand.proofs import writing
from evenhand.proofs.evidence import evidence_of, scope_of
from evenhand.proofs.writing import Certificate


def certify(
    tally: Tally,
    decisions: Sequence[Decision],
    table: Dataset,
    options: AuditOptions,
    question: Question,
) -> Certificate:
    """The counts, and the exact comparisons that follow from them. No verdict is certified."""
    if not decisions:
        raise BadOptionsError(
            "--certificate needs decisions; give --decision, or a --threshold for the score"
        )
    if len(options.decision) > 1 or options.each_class:
        raise BadOptionsError(
            "--certificate covers one two-valued decision; audit each decision or class on its "
            "own, as in --decision COL=V"
        )
    attributes = list(options.group)
    body: dict[str, Any] = {
        "attributes": attributes,
        "positive_is": options.positive_is,
        "cells": cells_of(tally, decisions[0], attributes),
    }
    cells = groups.read_cells(body, len(attributes))
    body["comparisons"] = [
        asked | groups.compare(asked, attributes, cells)
        for asked in _comparisons(tally, cells, options, question)
    ]
    assumptions = [f"The counts are of {table.name}{scope_of(options)}."]
    if options.strata:
        assumptions.append("The comparisons pool the strata, which the audit's verdicts do not.")
    return writing.checked(
        writing.assemble(
            "groups",
            body,
            holds=all(comparison["holds"] for comparison in body["comparisons"]),
            assumptions=assumptions,
            evidence=evidence_of(table, options.load(), options),
        )
    )


def cells_of(tally: Tally, decision: Decision, attributes: Sequence[str]) -> list[dict[str, Any]]:
    labels = [tally.labels[name] for name in attributes]
    outcomes = np.full(len(tally), -1) if decision.outcome is None else decision.outcome
    cell_of, first = cell_numbers(
        [*(each.codes for each in labels), decision.decided, outcomes], len(tally)
    )
    totals = (np.bincount(cell_of, each).tolist() for each in (tally.count, tally.weight))
    return [
        {
            "group": [None if (c := each.codes[at]) < 0 else each.values[c] for each in labels],
            "decision": bool(decision.decided[at]),
            "outcome": None if outcomes[at] < 0 else bool(outcomes[at]),
            "count": round(count),
            # Further digits depend on the order in which an engine adds.
            **({"weight": in_full(weight)} if tally.weighted else {}),
        }
        for at, count, weight in zip(first, *totals, strict=True)
    ]


def _comparisons(
    tally: Tally, cells: list[groups.Cell], options: AuditOptions, question: Question
) -> Iterator[dict[str, Any]]:
    has_outcomes = any(cell.outcome is not None for cell in cells)
    asked = [name for name in options.criterion if name in DECISION_CRITERIA]
    criteria = asked or (DECISION_CRITERIA if has_outcomes else [PARITY])
    limits = replace(question, criteria=tuple(criteria)).every_limit
    named = {name.casefold() for name in options.reference}
    for grouping in groupings_of(tally, options):
        shown_against = grouping.groups[grouping.reference] if grouping.groups else {}
        reference = {name: v for name, v in shown_against.items() if name.casefold() in named}
        for metric, tolerance in limits:
            yield {
                "metric": metric,
                "attributes": list(grouping.attributes),
                "kind": tolerance.kind,
                "limit": writing.write_number(tolerance.limit),
                "min_size": options.min_size,
                "reference": reference,
            }

"""Recounts the cells of a certificate about groups."""

import math
from dataclasses import replace

from evenhand.analyses.audit.certificate import cells_of
from evenhand.analyses.audit.options import AuditOptions
from evenhand.core.errors import BadOptionsError
from evenhand.core.wording import in_full
from evenhand.judge.decisions.reading import read_decisions
from evenhand.kernel import RefusalError, groups
from evenhand.models.scoring import with_scores
from evenhand.proofs.evidence import Evidence, scope_of
from evenhand.proofs.writing import Certificate
from evenhand.workflows.verification.given import SuppliedSources, require_none


def recheck(certificate: Certificate, evidence: Evidence, given: SuppliedSources) -> str:
    if given.data is None:
        raise BadOptionsError("its counts came from a table; give --data")
    options = replace(evidence.read_options(AuditOptions), cluster=None)
    attributes = certificate["attributes"]
    is_single = len(options.decision) == 1 or options.selected
    is_scored = (options.score or evidence.model) and options.threshold is not None
    if list(options.group) != attributes or not (is_single or is_scored):
        raise RefusalError("its evidence does not say which groups and decision were counted")
    table, model = given.sources(evidence, options)
    assert table is not None
    options = table.complete(options) if options.selected else options
    if model and evidence.model:
        table, options, _ = with_scores(table, model, options)
    _, tally, decisions = read_decisions(table, options)
    recounted = certificate | {"cells": cells_of(tally, decisions[0], attributes)}
    stated, found = (
        {
            cell[:3]: (cell.people, float(cell.weight))
            for cell in groups.read_cells(each, len(attributes))
        }
        for each in (certificate, recounted)
    )
    mismatches = []
    for key in {**stated, **found}:
        (people, weight), (said, said_weight) = found.get(key, (0, 0.0)), stated.get(key, (0, 0.0))
        cell = f"the cell {list(key[0])} with decision {key[1]} and outcome {key[2]}"
        if people != said:
            mismatches.append(f"{cell} has {people:,} people, not {said:,}")
        elif not math.isclose(weight, said_weight, rel_tol=1e-10):
            mismatches.append(
                f"{cell} has a weight of {in_full(weight)}, not {in_full(said_weight)}"
            )
    require_none(mismatches)
    return (
        f"Every count was recomputed from {table.name}{scope_of(options)}. "
        "Intervals and verdicts are not certified."
    )

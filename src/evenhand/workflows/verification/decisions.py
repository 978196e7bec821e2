"""Work out again what a certificate says of one person's counterpart, and compare."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec

from evenhand import kernel
from evenhand.analyses.counterfactual.analysis import answer
from evenhand.analyses.counterfactual.certificates import SETTINGS
from evenhand.analyses.counterfactual.options import CounterfactualOptions
from evenhand.analyses.counterfactual.population import PopulationReader
from evenhand.core.errors import quoted
from evenhand.kernel.reading import RefusalError, require
from evenhand.proofs.evidence import Evidence
from evenhand.proofs.writing import Certificate
from evenhand.workflows.verification.counterfactuals import SLACK, Replay
from evenhand.workflows.verification.given import SuppliedSources, require_none, require_unchanged

_PREMISES = "The score and the counterpart's were"


def recheck(certificate: Certificate, evidence: Evidence, given: SuppliedSources) -> str:
    if foreign := sorted(evidence.settings.keys() - set(SETTINGS)):
        raise RefusalError(f"its evidence sets {quoted(foreign)}, which a certificate may not set")
    asked = evidence.options | evidence.settings | {"row": evidence.row}
    shared = msgspec.structs.replace(evidence, options=asked, target=None)
    key = json.dumps([certificate["graph"], msgspec.to_builtins(shared)], default=str)
    run = given.kept(key, lambda: Replay(given, certificate["graph"], shared))
    require_unchanged(run.changed)
    if run.table is None or not (run.model or run.options.score):
        return run.partly(_PREMISES, "--data" if run.table is None else "--model")
    if evidence.declared:
        return f"{_PREMISES} taken on trust: they rest on mechanisms that were given as code."
    found = [
        kernel.prove(each)
        for each in given.kept((key, "run"), lambda: _certificates(run, run.options))
        if each["intervention"] == certificate["intervention"]
        and each["evidence"]["target"] == evidence.target
    ]
    require(found, "the data support no claim about this person with these values imposed")
    require_none(list(_mismatches(kernel.prove(certificate), found[0])))
    return f"{_PREMISES} confirmed."


def _certificates(run: Replay, options: CounterfactualOptions) -> list[Certificate]:
    study = run.reader.study
    imposed = {study.table.column(name): value for name, value in options.set.items()}
    study = replace(study, imposed=imposed, depth=options.depth)
    draft = answer(PopulationReader(study, options, with_scores=run.reader.with_scores), options)
    return [each for each in draft.certificates if each["claim"] == "decision"]


def _mismatches(claimed: kernel.Theorem, found: kernel.Theorem) -> Iterator[str]:
    def numbers(value: Any) -> list[float]:
        return [float(each) for each in (value if isinstance(value, tuple) else [value])]

    if claimed.hypotheses.keys() != found.hypotheses.keys():
        yield "the counterpart recomputes as a range of scores in place of a chance, or the reverse"
        return
    for name in (name for name in claimed.hypotheses if name != "graph"):
        try:
            pairs = list(
                zip(numbers(claimed.hypotheses[name]), numbers(found.hypotheses[name]), strict=True)
            )
        except OverflowError:
            raise RefusalError(f"{name} is too large to be any table's") from None
        for old, new in pairs:
            if not math.isclose(old, new, rel_tol=1e-14, abs_tol=SLACK):
                yield f"{name} is given as {old:.7g}, but recomputes as {new:.7g}"
    if (claimed.holds, claimed.conclusion) != (found.holds, found.conclusion):
        yield "the recomputed figures lead to another conclusion"

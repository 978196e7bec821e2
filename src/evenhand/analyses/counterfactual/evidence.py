"""Recompute a certificate's premises from the data and model that the user names.

A certificate is untrusted. Nothing that it names is opened or run: it only supplies column names,
values and the options in `RECORDED_OPTIONS`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any
from weakref import finalize

import msgspec

from evenhand.analyses.counterfactual.certificates import (
    RECORDED_OPTIONS,
)
from evenhand.analyses.counterfactual.options import CounterfactualOptions
from evenhand.errors import quoted
from evenhand.models import Model, load_model
from evenhand.verification.counterfactuals import Evidence, Rechecked, Replay


def recheck(certificate: dict[str, Any], *, data: Any, model: Any, allow_pickle: bool) -> list[str]:
    """List what the data and model contradict in a valid certificate."""
    return (
        Rechecker(data=data, model=model, allow_pickle=allow_pickle).check(certificate).mismatches
    )


class Rechecker:
    """Rechecks many certificates, reading and fitting once for those that come from one run."""

    def __init__(self, *, data: Any, model: Any, allow_pickle: bool) -> None:
        self.data, self.model, self.allow_pickle = data, model, allow_pickle
        self._runs: dict[str, Replay] = {}
        self.tables = ExitStack()
        finalize(self, self.tables.close)

    def check(self, certificate: Mapping[str, Any]) -> Rechecked:
        try:
            evidence = msgspec.convert(certificate.get("evidence", {}), Evidence)
        except msgspec.ValidationError as error:
            return Rechecked([f"its evidence is malformed: {error}"])
        if foreign := sorted(evidence.options.keys() - set(RECORDED_OPTIONS)):
            return Rechecked([f"its evidence sets {quoted(foreign)}, which no certificate may"])
        is_proof = certificate["claim"] == "non-effects"
        imposed = list(certificate["protected" if is_proof else "intervention"])
        shared = msgspec.structs.replace(
            evidence,
            protected=list(dict.fromkeys([*evidence.protected, *imposed])),
            output=evidence.output if is_proof else certificate["factual"]["target"][0],
            estimator="auto",
            row=None,
            stratum_mean=None,
        )
        key = json.dumps([certificate["graph"], msgspec.to_builtins(shared)], default=str)
        if key not in self._runs:
            model = self._load(evidence)
            self._runs[key] = Replay(self.data, model, self.tables, certificate["graph"], shared)
        run = self._runs[key]
        if run.changes:
            return Rechecked(run.changes)
        return run.inputs(certificate) if is_proof else run.probabilities(certificate, evidence)

    def _load(self, evidence: Evidence) -> Model | None:
        if self.model is None or "score" in evidence.options:
            return None
        inputs = CounterfactualOptions.parse(evidence.options).model_input
        return load_model(self.model, allow_pickle=self.allow_pickle, inputs=inputs)

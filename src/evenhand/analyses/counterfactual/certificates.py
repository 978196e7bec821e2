"""Certificates, with the evidence from which `verify` recomputes their premises."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.analyses.counterfactual.options import CounterfactualOptions
from evenhand.analyses.counterfactual.population import PopulationReader
from evenhand.analyses.counterfactual.sequent.cases import Cases
from evenhand.causal.graph import Edge
from evenhand.core.frozen import plain
from evenhand.core.wording import as_stated, capitalised, significant
from evenhand.proofs import (
    counterfactual_certificate,
    decision_certificate,
    non_effects_certificate,
)
from evenhand.proofs.evidence import evidence_of

Certificate = dict[str, Any]

BARE_SCORE = "positive"
"""The target's value, where the model has no classes."""
SETTINGS = (
    *("method", "level", "max_share", "fit", "discrete", "allow"),
    *("set", "reference", "min_size", "depth"),
)
"""The options, beyond those that read the table, on which a person's counterpart depends."""
_GRAPH = "The causal graph is right."


class Certifier:
    """Writes the certificates of one study."""

    def __init__(self, reader: PopulationReader, options: CounterfactualOptions) -> None:
        self.reader, self.study, self.options = reader, reader.study, options

    def counterfactuals(self, cases: Cases, chosen: Iterable[int]) -> list[Certificate]:
        intervention, row = cases.intervention, cases.row
        bound = self.study.bound
        assumptions = [
            _GRAPH,
            f"q is an average over people with the imposed value and the same non-effects "
            f"({intervention.method}), and p is one person's score, so they can differ anyway.",
            *([f"Only rows where {self.options.where} are used."] if self.options.where else []),
        ]
        shared = self._evidence | {
            "estimator": "exact" if intervention.exact else "doubly-robust",
        }
        return [
            counterfactual_certificate(
                self._edges,
                facts=intervention.sample.describe(cases.person[at], bound.observed),
                target=(bound.output, intervention.target or BARE_SCORE),
                p=float(np.clip(cases.p[at], 0, 1)),
                intervention=intervention.label(cases.imposed(at)),
                q=float(np.clip(cases.q[at], 0, 1)),
                tolerance=min(self.options.tolerance, 1),
                assumptions=assumptions,
                evidence=shared
                | {"row": int(row[at]), "stratum_mean": float(cases.stratum_mean[at])},
            )
            for at in chosen
            if np.isfinite(cases.q[at])
        ]

    def decision(
        self,
        imposed: Mapping[str, str],
        target: str | None,
        score: float,
        scores: tuple[float, float] | None,
        chance: tuple[float, float],
        notes: Sequence[str],
    ) -> Certificate:
        options, given = self.options, self.options.given()
        assert options.threshold is not None
        settings = {name: plain(given[name]) for name in SETTINGS if name in given}
        estimated = (
            f"The counterpart's range is a {as_stated(options.level)} interval, under the "
            f"assumptions of the {options.method} method."
        )
        model = self.study.model
        if options.method == "structural" and model and model.inputs is None:
            notes = [*notes, "the effects that the function reads were found by shuffling each"]
        about = {"row": options.row, "target": target, "declared": options.mechanisms is not None}
        return decision_certificate(
            self._edges,
            intervention=imposed,
            score=score,
            threshold=options.threshold,
            scores=scores,
            chance=chance,
            tolerance=options.max_share,
            assumptions=[_GRAPH, estimated, *(f"{capitalised(note)}." for note in notes)],
            evidence=self._evidence | about | {"settings": settings},
        )

    def non_effects_read(self, protected: Sequence[str]) -> tuple[str, ...] | None:
        """The model's inputs, if it is handed nothing that these attributes affect.

        Trying a function shows nothing: it may read a column only for people unlike any here.
        """
        model = self.study.model
        if model is None or model.inputs is None:
            return None
        inputs = model.columns(self.study.table.columns)
        return inputs if set(inputs) <= set(self.study.bound.non_effects(protected)) else None

    def non_effects(self, protected: Sequence[str], inputs: Sequence[str]) -> Certificate:
        handed = "In use too, the model is handed only the columns that --model-input names."
        return non_effects_certificate(
            self._edges,
            protected=protected,
            inputs=inputs,
            assumptions=[_GRAPH, *([handed] if self.options.model_input else [])],
            evidence=self._evidence,
        )

    @cached_property
    def _edges(self) -> list[Edge]:
        """The format has only arrows, so a node without one is drawn as a cause of the output."""
        bound = self.study.bound
        graph = bound.graph.expanded
        lone = [(node, bound.output) for node in bound.observed if graph.degree(node) == 0]
        return [*graph.edges, *lone]

    @cached_property
    def _evidence(self) -> dict[str, Any]:
        table, model, bound = self.study.table, self.study.model, self.study.bound
        evidence = evidence_of(table, model, self.options)
        evidence["data"] |= {"from_file": table.is_file, "values": values_fingerprint(self.reader)}
        if model is not None and self.reader.with_scores:
            evidence["model"]["checksum"] = score_checksum(self.reader)
        return evidence | {
            "protected": list(self.study.protected),
            "output": bound.output,
            "unobserved": list(bound.unobserved),
            "hidden": plain(bound.graph.hidden_causes),
        }


def values_fingerprint(reader: PopulationReader) -> str:
    """Hash the values used, which are the same in a frame and in a file saved from it."""
    population = reader.people
    assert population.row is not None
    digest = hashlib.sha256(population.row.astype("<i8").tobytes())
    scores = next(iter(population.scores.values()), None)
    columns = [] if scores is None or reader.study.model else [scores.mean]
    columns.append(population.sample.size)
    for name, variable in sorted(population.sample.variables.items()):
        texts = [] if variable.numbers is not None else [v.casefold() for v in variable.values]
        digest.update(repr((name, texts)).encode())
        columns.append(variable.quantity)
    for column in columns:
        digest.update(np.nan_to_num(column + 0.0, nan=np.inf).astype("<f4").tobytes())
    return f"sha256:{digest.hexdigest()}"


def score_checksum(reader: PopulationReader) -> list[float]:
    """A few projections of the model's scores. Unlike a hash, they survive rounding elsewhere."""
    values = reader.predictions.values
    place = np.arange(1, values.size + 1)
    waves = (np.cos(frequency * place) for frequency in (0.0, 1.0, 2.5, 5**0.5))
    return [significant(wave @ values.ravel() / values.size**0.5, 12) for wave in waves]

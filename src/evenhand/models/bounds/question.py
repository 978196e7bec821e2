"""What is asked of a plain model, and the parts that all its certificates share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from evenhand import kernel
from evenhand.causal import BoundGraph
from evenhand.core.errors import ProofError
from evenhand.kernel.ensembles import digest_of
from evenhand.kernel.graph import Edge, Graph
from evenhand.kernel.model_bounds import MAX_CASES, MAX_WORK, check_change, check_range
from evenhand.kernel.theorem import Proved
from evenhand.models.structure import PlainModel, ReadableModel
from evenhand.proofs.writing import Certificate, assemble, write_edges
from evenhand.stats.arrays import Floats


def edges_of(bound: BoundGraph, spelt: Mapping[str, str]) -> list[Edge]:
    """With columns as the model spells them. A node without arrows is drawn into the output."""
    graph = bound.graph.expanded
    lone = [(node, bound.output) for node in bound.observed if graph.degree(node) == 0]
    return [(spelt.get(u, u), spelt.get(v, v)) for u, v in (*graph.edges, *lone)]


class Ties(NamedTuple):
    """Free columns that stand for one attribute, and the values that they take together."""

    columns: list[int]
    combinations: Floats


@dataclass(frozen=True, eq=False)
class BoundingProblem:
    """A model in plain form, and the inputs that may vary while its score is bounded."""

    reading: ReadableModel
    plain: PlainModel
    protected: Sequence[str]
    edges: Sequence[Edge] | None = None
    evidence: Mapping[str, Any] = field(default_factory=dict)
    ties: Ties | None = None

    @cached_property
    def free(self) -> list[int]:
        """The columns that are protected, or effects of those."""
        changed = set(self.protected)
        if self.edges is not None:
            changed = Graph(write_edges(self.edges)).effects(self.protected)
        return [at for at, name in enumerate(self.plain.names) if name in changed]

    @property
    def slack(self) -> float:
        """More than the search's own floating point can lose."""
        plain = self.plain
        return (len(plain.trees) + len(plain.columns)) * 2.0**-49 * plain.magnitude + 1e-24

    @property
    def most_steps(self) -> int:
        """As many as the kernel will check."""
        return min(MAX_CASES, MAX_WORK // (len(self.plain.trees) + len(self.plain.columns)))

    def proved(self, claim: str, body: Mapping[str, Any]) -> tuple[Certificate, Proved]:
        """The certificate, and what the kernel makes of it. No figure is taken from elsewhere."""
        document = self.plain.document
        edges = None if self.edges is None else write_edges(self.edges)
        shared = {"protected": list(self.protected), "graph": edges, "digest": digest_of(document)}
        whole = {**shared, **body, "model": document}
        try:
            proved = (check_change if claim == "model-change" else check_range)(whole)
        except kernel.RefusalError as refusal:
            raise ProofError(
                f"the kernel refuses the proof about {self.reading.model.name}: {refusal}; if the "
                "model is very large, fit a smaller one, and otherwise please report this"
            ) from None
        evidence = {**self.evidence, "scale": self.reading.scale}
        if self.reading.model.classes:
            evidence["target"] = self.reading.model.classes[self.reading.position]
        return assemble(claim, whole, holds=proved.holds, evidence=evidence), proved

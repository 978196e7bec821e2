"""Certificates about an intervention on a causal graph."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evenhand.core.errors import ProofError
from evenhand.kernel import RefusalError, decision
from evenhand.kernel.graph import Edge, Graph
from evenhand.kernel.sequents import Facts, Value
from evenhand.proofs import writing
from evenhand.proofs.writing import Certificate, Number


def counterfactual_certificate(
    edges: Iterable[Edge],
    *,
    facts: Mapping[str, Value | str],
    target: tuple[str, Value | str],
    p: Number,
    intervention: Mapping[str, Value | str],
    q: Number,
    tolerance: Number,
    assumptions: Iterable[str] = (),
    evidence: Mapping[str, Any] | None = None,
) -> Certificate:
    """Derive the counterfactual, where `q` is the answer for `candidate_facts`."""
    graph = _graph_with(edges, intervention)
    factual = {variable: writing.as_value(value) for variable, value in facts.items()}
    imposed = {variable: writing.as_value(value) for variable, value in intervention.items()}
    body = counterfactual_body(
        graph,
        facts=factual,
        target={target[0]: writing.as_value(target[1])},
        imposed=imposed,
        candidate=(candidate_edges(graph, imposed), candidate_facts(graph, factual, imposed)),
        probabilities=(p, q),
        tolerance=tolerance,
    )
    holds = abs(writing.exact(p) - writing.exact(q)) <= writing.exact(tolerance)
    return writing.checked(
        writing.assemble(
            "counterfactual", body, holds=holds, assumptions=assumptions, evidence=evidence
        )
    )


def non_effects_certificate(
    edges: Iterable[Edge],
    *,
    protected: Iterable[str],
    inputs: Iterable[str],
    assumptions: Iterable[str] = (),
    evidence: Mapping[str, Any] | None = None,
) -> Certificate:
    """Show whether a model's inputs are all non-effects of the protected variables."""
    protected, inputs = list(dict.fromkeys(protected)), list(dict.fromkeys(inputs))
    graph = _graph_with(edges, protected)
    body = {"graph": writing.write_edges(graph.edges), "protected": protected, "inputs": inputs}
    holds = graph.effects(protected).isdisjoint(inputs)
    return writing.checked(
        writing.assemble(
            "non-effects", body, holds=holds, assumptions=assumptions, evidence=evidence
        )
    )


def decision_certificate(
    edges: Iterable[Edge],
    *,
    intervention: Mapping[str, str],
    score: Number,
    threshold: Number,
    scores: Sequence[Number] | None,
    chance: Sequence[Number],
    tolerance: Number,
    assumptions: Iterable[str] = (),
    evidence: Mapping[str, Any] | None = None,
) -> Certificate:
    """From the range of the counterpart's `scores`, or failing that of the `chance` of a change."""
    number = writing.write_number
    counterpart = {"chance": list(map(number, chance)), "tolerance": number(tolerance)}
    body = {
        "graph": writing.write_edges(_graph_with(edges, intervention).edges),
        "intervention": writing.write_facts(
            {name: writing.as_value(value) for name, value in intervention.items()}
        ),
        "score": number(score),
        "threshold": number(threshold),
        "counterpart": counterpart if scores is None else {"scores": list(map(number, scores))},
    }
    holds = decision.check(body).holds
    return writing.checked(
        writing.assemble("decision", body, holds=holds, assumptions=assumptions, evidence=evidence)
    )


def candidate_facts(graph: Graph, facts: Facts, imposed: Facts) -> Facts:
    effects = graph.effects(imposed)
    return {name: value for name, value in facts.items() if name not in effects} | imposed


def candidate_edges(graph: Graph, imposed: Facts) -> list[Edge]:
    return [edge for edge in graph.edges if edge[1] not in imposed]


def counterfactual_body(
    graph: Graph,
    *,
    facts: Facts,
    target: Facts,
    imposed: Facts,
    candidate: tuple[list[Edge], Facts],
    probabilities: tuple[Number, Number],
    tolerance: Number,
) -> dict[str, Any]:
    """Cut every item of a candidate, right or wrong: the kernel says which cut fails."""
    edges, kept = candidate
    p, q = map(writing.write_number, probabilities)
    [written_target] = writing.write_facts(target).items()
    return {
        "graph": writing.write_edges(graph.edges),
        "factual": {
            "facts": writing.write_facts(facts),
            "target": list(written_target),
            "probability": p,
        },
        "intervention": writing.write_facts(imposed),
        "candidate": {
            "graph": writing.write_edges(edges),
            "facts": writing.write_facts(kept),
            "target": list(written_target),
            "probability": q,
        },
        "steps": [
            {"rule": "c-weakening"},
            *({"rule": "i-cut", "variable": name} for name in kept if name in imposed),
            *({"rule": "edge-cut", "edge": edge} for edge in writing.write_edges(edges)),
            *({"rule": "v-cut", "variable": name} for name in kept if name not in imposed),
        ],
        "tolerance": writing.write_number(tolerance),
    }


def _graph_with(edges: Iterable[Edge], variables: Iterable[str]) -> Graph:
    try:
        graph = Graph(writing.write_edges(edges))
        graph.require_nodes(variables, "the protected variables")
    except RefusalError as refusal:
        raise ProofError(f"no certificate can be written: {refusal}") from None
    return graph

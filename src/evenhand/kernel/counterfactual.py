"""C-Weakening, I-Cut, edge-Cut and v-Cut (Ceragioli and Primiero), and our completeness rule."""

from fractions import Fraction
from typing import Any

from evenhand.kernel import reading
from evenhand.kernel.graph import Edge, Graph, read_edges, show_edge
from evenhand.kernel.reading import RefusalError, record, require, show
from evenhand.kernel.sequents import Facts, looks_compound, read_facts, read_target
from evenhand.kernel.theorem import Proved

KEYS = frozenset({"graph", "factual", "intervention", "candidate", "steps", "tolerance"})
_SEQUENT = frozenset({"facts", "target", "probability"})
_STEP_KEYS = {
    "c-weakening": frozenset({"rule"}),
    "i-cut": frozenset({"rule", "variable"}),
    "edge-cut": frozenset({"rule", "edge"}),
    "v-cut": frozenset({"rule", "variable"}),
}


class Hypothesis:
    """H = [G, facts] I(imposed). Each cut says why H does not give the item that it erases."""

    def __init__(self, graph: Graph, facts: Facts, imposed: Facts) -> None:
        self.graph, self.facts, self.imposed = graph, facts, imposed
        self.effects = graph.effects(imposed)

    def i_cut(self, variable: str, left: Facts) -> None:
        if variable not in left:
            raise RefusalError(f"there is no fact about {show(variable)} left to erase")
        if self.imposed.get(variable) != left.pop(variable):
            raise RefusalError(f"the intervention does not impose this value of {show(variable)}")

    def edge_cut(self, edge: Edge, left: dict[Edge, None]) -> None:
        if edge not in left:
            raise RefusalError(f"there is no edge {show_edge(edge)} left to erase")
        if edge not in self.graph.edges:
            raise RefusalError(f"the edge {show_edge(edge)} is not in the graph")
        if edge[1] in self.imposed:
            raise RefusalError(f"the edge {show_edge(edge)} leads into an imposed variable")
        del left[edge]

    def v_cut(self, variable: str, left: Facts) -> None:
        if variable not in left:
            raise RefusalError(f"there is no fact about {show(variable)} left to erase")
        if variable in self.effects:
            raise RefusalError(f"{show(variable)} is imposed, or an effect of an imposed variable")
        if self.facts.get(variable) != left.pop(variable):
            raise RefusalError(f"this value of {show(variable)} is not one of the factual facts")

    def require_complete(self, edges: dict[Edge, None], facts: Facts) -> None:
        """The cuts show that the candidate has only what survives. It must also have all of it."""
        for variable in self.imposed:
            if variable not in facts:
                raise RefusalError(f"completeness: the candidate does not set {show(variable)}")
        for variable in self.facts:
            if variable not in self.effects and variable not in facts:
                raise RefusalError(
                    f"completeness: the candidate leaves out the non-effect {show(variable)}"
                )
        for edge in self.graph.edges:
            if edge[1] not in self.imposed and edge not in edges:
                raise RefusalError(
                    f"completeness: the candidate leaves out the edge {show_edge(edge)}"
                )


def check(certificate: dict[str, Any]) -> Proved:
    graph = Graph(certificate["graph"])
    factual = record(certificate["factual"], "factual", _SEQUENT)
    candidate = record(certificate["candidate"], "candidate", _SEQUENT | {"graph"})
    facts, target, p = _read_answer(factual, "factual", graph)
    candidate_facts, candidate_target, q = _read_answer(candidate, "candidate", graph)
    candidate_edges = read_edges(candidate["graph"], "candidate.graph")
    require(target == candidate_target, "the factual and the candidate have different targets")
    imposed = read_intervention(certificate["intervention"], graph)
    tolerance = reading.probability(certificate["tolerance"], "tolerance")

    hypothesis = Hypothesis(graph, facts, imposed)
    _replay(certificate["steps"], hypothesis, dict(candidate_edges), dict(candidate_facts))
    hypothesis.require_complete(candidate_edges, candidate_facts)
    conclusion = {"facts": facts, "imposed": imposed, "target": target, "tolerance": tolerance}
    return Proved(abs(p - q) <= tolerance, conclusion, {"graph": graph.edges, "p": p, "q": q})


def _replay(steps: object, hypothesis: Hypothesis, edges: dict[Edge, None], facts: Facts) -> None:
    listed = reading.items(steps, "steps")
    require(listed, "steps is empty, and must start with c-weakening")
    for position, step in enumerate(listed, start=1):
        rule = step.get("rule") if isinstance(step, dict) else None
        if not isinstance(rule, str) or rule not in _STEP_KEYS:
            raise RefusalError(f"step {position}: the rule must be one of {', '.join(_STEP_KEYS)}")
        try:
            record(step, "it", _STEP_KEYS[rule])
            require((rule == "c-weakening") == (position == 1), "c-weakening comes first and once")
            if rule == "edge-cut":
                hypothesis.edge_cut(reading.pair(step["edge"], "edge"), edges)
            elif rule == "v-cut":
                hypothesis.v_cut(reading.text(step["variable"], "variable"), facts)
            elif rule == "i-cut":
                hypothesis.i_cut(reading.text(step["variable"], "variable"), facts)
        except RefusalError as refusal:
            raise RefusalError(f"step {position} ({rule}): {refusal}") from None
    for left in [*map(show, facts), *map(show_edge, edges)]:
        raise RefusalError(f"after the last step only H may be left, but {left} was never cut")


def _read_answer(fields: dict[str, Any], place: str, graph: Graph) -> tuple[Facts, Facts, Fraction]:
    facts = read_facts(fields["facts"], f"{place}.facts")
    target = read_target(fields["target"], f"{place}.target")
    graph.require_nodes(facts, f"{place}.facts")
    require(facts.keys().isdisjoint(target), f"{place}.facts gives the target a value")
    return facts, target, reading.probability(fields["probability"], f"{place}.probability")


def read_intervention(found: Any, graph: Graph) -> Facts:
    imposed = read_facts(found, "intervention")
    require(imposed, "the intervention imposes nothing")
    graph.require_nodes(imposed, "intervention")
    for variable, value in imposed.items():
        if not value.is_atom or looks_compound(found[variable]):
            raise RefusalError(
                f"intervention: the value imposed on {show(variable)} must be an atom, "
                "not a sum or a complement"
            )
    return imposed

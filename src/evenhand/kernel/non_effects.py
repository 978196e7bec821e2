"""A model that reads no effect of the protected variables is counterfactually fair, given G."""

from typing import Any

from evenhand.kernel import reading
from evenhand.kernel.graph import Graph
from evenhand.kernel.theorem import Proved

KEYS = frozenset({"graph", "protected", "inputs"})


def check(certificate: dict[str, Any]) -> Proved:
    graph = Graph(certificate["graph"])
    protected = reading.names(certificate["protected"], "protected")
    inputs = reading.names(certificate["inputs"], "inputs")
    reading.require(protected, "protected is empty")
    graph.require_nodes(protected, "protected")
    # An input that the graph does not mention might be an effect of anything.
    graph.require_nodes(inputs, "inputs")
    effects = graph.effects(protected)
    read = [name for name in inputs if name in effects]
    conclusion = {"protected": protected, "effects_read": read}
    return Proved(not read, conclusion, {"graph": graph.edges, "inputs": inputs})

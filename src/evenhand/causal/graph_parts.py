"""What the reader of each graph format gathers."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field

from evenhand.causal.graph import Edge, Graph
from evenhand.core.errors import BadGraphError, InputError


@dataclass
class GraphParts:
    """The nodes and edges that have been read so far."""

    edges: list[Edge] = field(default_factory=list)
    hidden: list[Edge] = field(default_factory=list)
    nodes: list[str] = field(default_factory=list)
    unobserved: list[str] = field(default_factory=list)

    def join(self, left: Iterable[str], arrow: str, right: Iterable[str]) -> None:
        for first, second in itertools.product(left, right):
            if arrow == "<->":
                self.hidden.append((min(first, second), max(first, second)))
            else:
                self.edges.append((first, second) if arrow == "->" else (second, first))

    def graph(self, name: str) -> Graph:
        if not (self.edges or self.hidden or self.nodes):
            raise BadGraphError(
                f"{name} is empty; write one arrow on each line, such as sex -> job"
            )
        return Graph(
            edges=tuple(dict.fromkeys(self.edges)),
            hidden=tuple(dict.fromkeys(self.hidden)),
            lone_nodes=tuple(dict.fromkeys(self.nodes + self.unobserved)),
            unobserved=frozenset(self.unobserved),
            name=name,
        )


def undirected_edge(place: str, first: str, second: str) -> InputError:
    return BadGraphError(
        f"{place} has an undirected edge, {first} -- {second}, which does not say which is the "
        "cause; give it a direction, or make it two-headed for a hidden common cause"
    )


def circled_edge(place: str, first: str, second: str) -> InputError:
    return BadGraphError(
        f"{place} has a circle on the edge between {first} and {second}, as a partial ancestral "
        "graph (PAG) has where the cause is undecided; make each circle an arrowhead or a tail"
    )

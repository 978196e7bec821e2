"""An acyclic causal graph with hidden common causes."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from evenhand.core.errors import BadGraphError

if TYPE_CHECKING:
    import networkx as nx

Edge = tuple[str, str]


@dataclass(frozen=True)
class Graph:
    """A directed acyclic graph of causes.

    `edges` are (cause, effect); `hidden` are pairs that share a cause that has no name.
    """

    edges: tuple[Edge, ...]
    hidden: tuple[Edge, ...] = ()
    lone_nodes: tuple[str, ...] = ()
    unobserved: frozenset[str] = frozenset()
    name: str = "the graph"

    def __post_init__(self) -> None:
        import networkx as nx

        for first, second in self.hidden:
            if first == second:
                raise BadGraphError(
                    f"{self.name} has {first} <-> {first}; name two different nodes"
                )
        if not nx.is_directed_acyclic_graph(self._directed):
            cycle = [cause for cause, *_ in nx.find_cycle(self._directed)]
            raise BadGraphError(
                f"{self.name} has a cycle: {' -> '.join([*cycle, cycle[0]])}; remove one of "
                "these arrows, or write a <-> b where two variables share a hidden cause"
            )

    @cached_property
    def _directed(self) -> nx.DiGraph[str]:
        import networkx as nx

        directed: nx.DiGraph[str] = nx.DiGraph()
        directed.add_edges_from(self.edges)
        directed.add_nodes_from(node for pair in self.hidden for node in pair)
        directed.add_nodes_from(self.lone_nodes)
        return directed

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        """Every named node, causes before effects, and otherwise in alphabetical order."""
        import networkx as nx

        return tuple(nx.lexicographical_topological_sort(self._directed))

    @cached_property
    def hidden_causes(self) -> dict[str, Edge]:
        """A name for the cause behind each `a <-> b`."""
        return {f"hidden({first}, {second})": (first, second) for first, second in self.hidden}

    @cached_property
    def expanded(self) -> nx.DiGraph[str]:
        """The graph with a node for each hidden cause."""
        expanded = self._directed.copy()
        for cause, pair in self.hidden_causes.items():
            expanded.add_edges_from((cause, effect) for effect in pair)
        return expanded

    def parents(self, node: str) -> tuple[str, ...]:
        """List the named immediate causes of a node."""
        return tuple(sorted(self._directed.predecessors(node)))

    def children(self, node: str) -> tuple[str, ...]:
        """List the immediate effects of a node."""
        return tuple(sorted(self._directed.successors(node)))

    def descendants(self, nodes: Iterable[str]) -> frozenset[str]:
        """Return the nodes with all their effects."""
        import networkx as nx

        return frozenset().union(*({n} | nx.descendants(self._directed, n) for n in nodes))

    def ancestors(self, nodes: Iterable[str]) -> frozenset[str]:
        """Return the nodes with all their named causes."""
        import networkx as nx

        return frozenset().union(*({n} | nx.ancestors(self._directed, n) for n in nodes))

    def without(self, *, into: Collection[str] = (), out_of: Collection[str] = ()) -> Graph:
        """Remove the arrows into some nodes, as an intervention does, and those out of others."""
        return replace(
            self,
            edges=tuple((u, v) for u, v in self.edges if v not in into and u not in out_of),
            hidden=tuple((u, v) for u, v in self.hidden if u not in into and v not in into),
            lone_nodes=self.nodes,
        )

    def open_path(
        self, sources: Iterable[str], target: str, given: Collection[str] = ()
    ) -> str | None:
        """Name a shortest path that `given` leaves open, as `A <- Z -> Y`; None if d-separated."""
        graph = self.expanded
        opens_collider = self.ancestors(given)
        # A state is a node, and whether the path arrived along an arrow that points at it.
        came_from: dict[tuple[str, bool], tuple[str, bool] | None] = {
            (source, False): None for source in sources
        }
        queue = deque(came_from)
        while queue:
            state = queue.popleft()
            node, arrived_at_head = state
            if node == target:
                return self._spell(state, came_from)
            steps = []
            if node not in given:
                steps += [(child, True) for child in sorted(graph.successors(node))]
            if node in opens_collider if arrived_at_head else node not in given:
                steps += [(parent, False) for parent in sorted(graph.predecessors(node))]
            for step in steps:
                if step not in came_from:
                    came_from[step] = state
                    queue.append(step)
        return None

    def _spell(
        self, last: tuple[str, bool], came_from: dict[tuple[str, bool], tuple[str, bool] | None]
    ) -> str:
        text, state = last[0], last
        while (previous := came_from[state]) is not None:
            if previous[0] in self.hidden_causes:
                previous = came_from[previous] or previous
                arrow = "<->"
            else:
                arrow = "->" if state[1] else "<-"
            text, state = f"{previous[0]} {arrow} {text}", previous
        return text

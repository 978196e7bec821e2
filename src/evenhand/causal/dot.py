"""Read DOT as Graphviz draws it: the arrowheads decide, and defaults hold within their braces."""

from __future__ import annotations

import contextlib
import io
import itertools
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from evenhand.causal.graph_parts import GraphParts, circled_edge, undirected_edge
from evenhand.core.errors import BadGraphError

DOT_START = re.compile(
    r"(?:\s|//[^\n]*\n|\#[^\n]*\n|/\*.*?\*/)*(?:strict\s+)?((?:di)?graph)\b[^{>]*\{",
    re.DOTALL | re.IGNORECASE,
)
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(
    rf"(?://|\#)[^\n]*|/\*.*?\*/|=\s*<(?:[^<>]|<[^<>]*>)*>|({_QUOTED}|--|[\w.]+)", re.DOTALL
)
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

Attributes = dict[str, str]


def read_dot(text: str, name: str, parts: GraphParts) -> None:
    drawing = _Drawing()
    drawing.read(_parse(text, name), {}, {})
    names = _names(drawing.nodes, name)
    edges = [edge for edge in drawing.edges if not _is_invisible(edge[2])]
    for tail, head, attributes in edges:
        ends = names[tail], names[head]
        parts.join(ends[:1], _arrow(attributes, name, *ends), ends[1:])
    joined = {end for edge in edges for end in edge[:2]}
    for node, attributes in drawing.nodes.items():
        if node in joined or not _is_invisible(attributes):
            parts.nodes.append(names[node])
            if _is_latent(attributes, f'{name}, node "{names[node]}"'):
                parts.unobserved.append(names[node])


def _parse(text: str, name: str) -> Any:
    import pydot

    start = DOT_START.match(text)
    if start and start[1].lower() == "graph":
        raise BadGraphError(
            f'{name} is an undirected "graph"; write "digraph", with -> for each cause'
        )
    # pydot would read -- as ->.
    tokens = ["", *filter(None, _TOKEN.findall(text)), ""]
    if "--" in tokens:
        at = tokens.index("--")
        raise undirected_edge(name, tokens[at - 1], tokens[at + 1])
    # pydot prints a syntax error instead of raising it, and warns about its own use of pyparsing.
    with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            graphs = pydot.graph_from_dot_data(text)
        except Exception as error:
            raise BadGraphError(f"{name} is not valid DOT: {error}") from error
    if not graphs:
        detail = printed.getvalue().strip().rpartition("\n")[2]
        hint = "; in DOT, write a <-> b as a -> b [dir=both]" if "<->" in text else ""
        raise BadGraphError(f"{name} is not valid DOT: {detail}{hint}")
    if len(graphs) > 1:
        raise BadGraphError(f"{name} holds {len(graphs)} graphs; put each in a file of its own")
    return graphs[0].obj_dict


@dataclass
class _Drawing:
    nodes: dict[str, Attributes] = field(default_factory=dict)
    edges: list[tuple[str, str, Attributes]] = field(default_factory=list)

    def read(self, block: Mapping[str, Any], node: Attributes, edge: Attributes) -> list[str]:
        """Read a graph or subgraph under these defaults, and return the nodes that it mentions."""
        statements = [
            (entry.get("sequence") or 0, kind, entry)
            for kind in ("nodes", "edges", "subgraphs")
            for entries in block[kind].values()
            for entry in entries
        ]
        mentioned: list[str] = []
        for _, kind, entry in sorted(statements, key=lambda statement: statement[0]):
            own = {
                _unquoted(key): "true" if value is None else _unquoted(str(value))
                for key, value in entry["attributes"].items()
            }
            if kind == "subgraphs":
                mentioned += self.read(entry, node, edge)
            elif kind == "edges":
                tails, heads = (
                    [self._node(end, node)] if isinstance(end, str) else self.read(end, node, edge)
                    for end in entry["points"]
                )
                self.edges += [(*ends, edge | own) for ends in itertools.product(tails, heads)]
                mentioned += tails + heads
            elif entry["name"] == "edge":
                edge = edge | own
            elif entry["name"] == "node":
                node = node | own
            elif entry["name"] != "graph":
                mentioned.append(self._node(entry["name"], node))
                self.nodes[mentioned[-1]] |= own
        return mentioned

    def _node(self, token: str, defaults: Attributes) -> str:
        """A node takes the defaults that hold where it is first mentioned."""
        node = _unquoted(token) if token.startswith('"') else token.partition(":")[0]
        self.nodes.setdefault(node, dict(defaults))
        return node


def _unquoted(token: str) -> str:
    quoted = re.match(_QUOTED, token, re.DOTALL)
    return quoted[0][1:-1].replace('\\"', '"') if quoted else token


def _names(nodes: Mapping[str, Attributes], name: str) -> dict[str, str]:
    """A numbered node goes by its label. Elsewhere a label is only a caption."""
    owners: dict[str, str] = {}
    for node, attributes in nodes.items():
        label = attributes.get("label", "").replace("\\N", node) if node.isdecimal() else ""
        if owners.setdefault(label or node, node) != node:
            raise BadGraphError(
                f'{name} calls both node {owners[label or node]} and node {node} "{label or node}"'
                "; give each a label of its own"
            )
    return {node: label for label, node in owners.items()}


def _arrow(attributes: Attributes, name: str, tail: str, head: str) -> str:
    way = attributes.get("dir") or "forward"
    marks = [attributes.get(end) or "normal" for end in ("arrowtail", "arrowhead")]
    if any("odot" in mark for mark in marks):
        raise circled_edge(name, tail, head)
    at_tail = way in ("back", "both") and marks[0] != "none"
    at_head = way in ("forward", "both") and marks[1] != "none"
    if not (at_tail or at_head):
        raise undirected_edge(name, tail, head)
    return ("<" if at_tail else "") + "-" + (">" if at_head else "")


def _is_invisible(attributes: Attributes) -> bool:
    return "invis" in attributes.get("style", "")


def _is_latent(attributes: Attributes, place: str) -> bool:
    def truth(key: str, default: str) -> bool:
        value = attributes.get(key) or default
        if value.lower() not in _TRUTH:
            raise BadGraphError(f"{place} has {key}={value}; write true or false")
        return _TRUTH[value.lower()]

    return truth("latent", "false") or not truth("observed", "true")

"""Read dagitty's `dag { }`, which looks like DOT but has arrows and attributes of its own."""

from __future__ import annotations

import re
from collections import deque

from evenhand.causal.graph_parts import GraphParts, circled_edge, undirected_edge
from evenhand.core.errors import BadGraphError, InputError

_NAME = r'"(?:[^"\\\n]|\\.)*"|[\w.]+'
DAGITTY_START = re.compile(
    rf"(?:\s|\#[^\n]*\n)*(?:strict\s+)?(p?dag|mag|pag)\b\s*(?:{_NAME})?\s*\{{", re.IGNORECASE
)
_EDGE = r"[<@]-[->@]?|--[>@]?|->"
_TOKEN = re.compile(rf'{_NAME}|{_EDGE}|\[(?:"[^"]*"|[^\]"])*\]|\S')
_ATTRIBUTE = re.compile(r'(\w+)(?:\s*=\s*(?:"[^"]*"|[^\s,;\]]+))?')
_LATENT = {"latent", "l", "unobserved", "u"}


def read_dagitty(text: str, name: str, parts: GraphParts) -> None:
    start = DAGITTY_START.match(text)
    assert start is not None
    if start[1].lower() in ("mag", "pag"):
        raise BadGraphError(
            f"{name} is an ancestral graph ({start[1].upper()}), in which an arrow may hide a "
            "common cause; write it as a dag, with a <-> b for each hidden one"
        )
    reader = _Reader(text, start.end(), name, parts)
    reader.block()
    if reader.next:
        raise reader.problem()


class _Reader:
    def __init__(self, text: str, start: int, name: str, parts: GraphParts) -> None:
        self._text, self._name, self._parts = text, name, parts
        self._tokens = deque(_TOKEN.finditer(text, start))

    @property
    def next(self) -> str:
        return self._tokens[0][0] if self._tokens else ""

    def problem(self) -> InputError:
        if not self._tokens:
            return BadGraphError(f"{self._name} ends before its closing brace; add }}")
        line = self._text.count("\n", 0, self._tokens[0].start()) + 1
        return BadGraphError(
            f'{self._name}, line {line}: cannot read "{self.next}" there; write cause -> effect, '
            "with double quotes round an unusual name"
        )

    def block(self) -> list[str]:
        """Read up to a closing brace, and return the nodes mentioned."""
        mentioned: list[str] = []
        while self.next != "}":
            if self.next == ";":
                self._take()
            elif len(self._tokens) > 2 and self._tokens[1][0] == "=":
                # A setting of the whole graph, such as its bounding box.
                for _ in range(3):
                    self._take()
            else:
                mentioned += self._statement()
        self._take()
        return mentioned

    def _take(self) -> str:
        return self._tokens.popleft()[0]

    def _statement(self) -> list[str]:
        if self.next == "graph":
            self._take()
            self._attributes()
            return []
        sides = [self._side()]
        while re.fullmatch(_EDGE, self.next):
            if self.next in ("<--", "-->"):
                raise self.problem()
            arrow = self._take()
            sides.append(self._side())
            ends = [", ".join(side) for side in sides[-2:]]
            if "@" in arrow:
                raise circled_edge(self._name, *ends)
            if arrow == "--":
                raise undirected_edge(self._name, *ends)
            self._parts.join(sides[-2], arrow, sides[-1])
        attributes = self._attributes()
        if len(sides) == 1 and attributes & _LATENT:
            self._parts.unobserved += sides[0]
        if len(sides) == 1 and "selected" in attributes:
            raise BadGraphError(
                f"{self._name} marks {', '.join(sides[0])} as selected, and Evenhand cannot allow "
                "for selection; remove that node, and write a <-> b between its causes"
            )
        return [node for side in sides for node in side]

    def _side(self) -> list[str]:
        if self.next == "{":
            self._take()
            return self.block()
        if not re.fullmatch(_NAME, self.next):
            raise self.problem()
        token = self._take()
        node = token[1:-1].replace('\\"', '"') if token.startswith('"') else token
        self._parts.nodes.append(node)
        return [node]

    def _attributes(self) -> set[str]:
        is_list = self.next.startswith("[") and self.next.endswith("]")
        return set(_ATTRIBUTE.findall(self._take())) if is_list else set()

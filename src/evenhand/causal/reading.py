"""Read a graph from DOT, dagitty, lines such as `sex -> job`, or a Python value."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evenhand.causal.dagitty import DAGITTY_START, read_dagitty
from evenhand.causal.dot import DOT_START, read_dot
from evenhand.causal.graph import Graph
from evenhand.causal.graph_parts import GraphParts, undirected_edge
from evenhand.core.errors import BadFileError, BadGraphError, BadValueError
from evenhand.core.files import unicode_text

_ARROWS = {"->": "->", "→": "->", "▷": "->", "<-": "<-", "←": "<-", "<->": "<->", "↔": "<->"}
_TOKEN = re.compile(r'("[^"]*"|<->|->|<-|[→▷←↔,;]|(?:^|(?<=\s))(?:\#|//).*)')
_DECLARATION = re.compile(r"\s*(?:unobserved|latent)\s*:", re.IGNORECASE)
_NOT_A_NAME = re.compile(r'--|=>|[<>"{}\x00-\x1f]|\s[-–—=]\s|^-|-$')


def load_graph(source: object, name: str = "the graph") -> Graph:
    """Read a path, a graph's text, (cause, effect) pairs, {cause: effects} or a NetworkX graph."""
    if isinstance(source, Graph):
        return source
    if isinstance(source, str) and _looks_like_text(source) and not _is_file(source):
        return parse_graph(source, name)
    if isinstance(source, str | os.PathLike):
        return parse_graph(_read(Path(source)), os.fspath(source))
    return _from_python(source, name)


def parse_graph(text: str, name: str = "the graph") -> Graph:
    """Parse DOT, dagitty or arrow lines."""
    text = text.removeprefix("\ufeff").replace("\u00a0", " ")
    parts = GraphParts()
    if DOT_START.match(text):
        read_dot(text, name, parts)
    elif DAGITTY_START.match(text):
        read_dagitty(text, name, parts)
    else:
        for number, line in enumerate(text.splitlines(), start=1):
            _read_line(line, f"{name}, line {number}", parts)
    return parts.graph(name)


def _looks_like_text(source: str) -> bool:
    return "\n" in source or "{" in source or any(arrow in source for arrow in _ARROWS)


def _is_file(text: str) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return Path(text).is_file()
    return False


def _read(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise BadFileError(f"cannot read the graph {path}: {error.strerror}") from error
    try:
        return unicode_text(content)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadFileError(f"{path}, line {line}, is not UTF-8 text; save it as UTF-8") from error


def _read_line(line: str, place: str, parts: GraphParts) -> None:
    declaration = _DECLARATION.match(line)
    pieces = (
        piece.strip() for piece in _TOKEN.split(line[declaration.end() if declaration else 0 :])
    )
    tokens = [piece for piece in pieces if piece and not piece.startswith(("#", "//"))]
    for token in tokens:
        if undirected := re.fullmatch(r'([^"]+?)\s+--\s+([^"]+)', token):
            raise undirected_edge(place, *undirected.groups())
    problem = BadGraphError(
        f'{place}: cannot read "{line.strip()}"; write cause -> effect, or a <-> b for a hidden '
        "common cause, with double quotes round an unusual name"
    )
    for is_separator, group in itertools.groupby(tokens, key=";".__eq__):
        if is_separator:
            continue
        statement = list(group)
        names, links = statement[::2], statement[1::2]
        if len(names) == len(links) or any(link != "," and link not in _ARROWS for link in links):
            raise problem
        sides: list[list[str]] = [[]]
        for token, link in itertools.zip_longest(names, links):
            quoted = len(token) > 2 and token[0] == token[-1] == '"'
            if not quoted and (token == "," or token in _ARROWS or _NOT_A_NAME.search(token)):
                raise problem
            sides[-1].append(token[1:-1] if quoted else token)
            if link in _ARROWS:
                sides.append([])
        arrows = [_ARROWS[link] for link in links if link != ","]
        # A bare "a, b" is more likely a line of an edge list than two lone nodes.
        if arrows if declaration else (links and not arrows):
            raise problem
        (parts.unobserved if declaration else parts.nodes).extend(sides[0])
        for left, arrow, right in zip(sides, arrows, sides[1:], strict=False):
            parts.join(left, arrow, right)


def _from_python(source: Any, name: str) -> Graph:
    parts = GraphParts()
    if hasattr(source, "is_directed") and source.is_directed():
        parts.nodes, source = [str(node) for node in source.nodes], list(source.edges())
    elif isinstance(source, Mapping):
        parts.nodes = [str(node) for node in source]
        source = [
            (cause, effect)
            for cause, effects in source.items()
            for effect in ([effects] if isinstance(effects, str) else effects)
        ]
    if not isinstance(source, list | tuple | set) or not all(map(is_edge, source)):
        raise BadValueError(
            f"{name} is of type {type(source).__name__}; give a path, lines such as "
            '"sex -> job", (cause, effect) pairs or a directed NetworkX graph'
        )
    parts.edges = [(cause, effect) for cause, effect in source]
    return parts.graph(name)


def is_edge(value: object) -> bool:
    """Tell whether a value is a (cause, effect) pair of names."""
    return (
        isinstance(value, list | tuple)
        and len(value) == 2
        and all(isinstance(end, str) and not _looks_like_text(end) for end in value)
    )

"""Causal graphs and derivations, drawn by `proofs`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from markupsafe import Markup

from evenhand.core.results import Result, Table
from evenhand.core.tables import CAUSAL_NODES
from evenhand.core.wording import listed
from evenhand.render.charts.panels import Record
from evenhand.render.grids import cut_note

MOST_GRAPHS, MOST_CERTIFICATES = 6, 5


@dataclass(frozen=True)
class Drawing:
    """A chart that `proofs` has already drawn."""

    kind: ClassVar[str] = "drawing"
    title: str
    markup: Markup
    notes: list[str]


def causal_graphs(table: Table, result: Result) -> Iterator[Drawing]:
    from evenhand.proofs.show import draw_graph

    nodes = [row for t in CAUSAL_NODES.found_in(result) for row in t.records()]
    edges = table.records()
    names = list(dict.fromkeys(row.get("graph") for row in edges))
    for name in names[:MOST_GRAPHS]:
        pairs, hidden = _arrows([row for row in edges if row.get("graph") == name])
        roles = {str(row["node"]): row["role"] for row in nodes if row.get("graph") == name}
        title = f"Causal graph: {name}" if len(names) > 1 else "The causal graph that is assumed"
        protected = listed([node for node, role in roles.items() if role == "protected"] or [""])
        said = {"non-effect": f"not caused by {protected}", "effect": f"caused by {protected}"}
        faded = [*hidden, *(node for node, role in roles.items() if role == "unobserved")]
        drawing = draw_graph(
            pairs,
            marked=[node for node, role in roles.items() if role == "protected"],
            faded=faded,
            values={node: said.get(str(role), str(role)) for node, role in roles.items()},
            title=title,
        )
        notes = ["An arrow runs from a cause to its effect."]
        if faded:
            notes.append("Dashed nodes are not observed.")
        yield Drawing(title, Markup(drawing), notes + cut_note(MOST_GRAPHS, len(names), "graphs"))


def _arrows(rows: list[Record]) -> tuple[list[tuple[str, str]], list[str]]:
    """The edges, with a node of its own for each hidden common cause."""
    pairs, hidden = [], []
    for row in rows:
        cause, effect = str(row["cause"]), str(row["effect"])
        if row.get("kind") == "hidden":
            hidden.append(f"U({cause}, {effect})")
            pairs += [(hidden[-1], cause), (hidden[-1], effect)]
        else:
            pairs.append((cause, effect))
    return pairs, hidden


def derivations(result: Result) -> Iterator[Drawing]:
    """The first certificates. The kernel checks each one again as it is drawn."""
    from evenhand.proofs.show import as_html

    shown = result.certificates[:MOST_CERTIFICATES]
    for place, certificate in enumerate(shown, start=1):
        notes = cut_note(place, len(result.certificates), "proofs") if place == len(shown) else []
        yield Drawing("", Markup(as_html(certificate)), notes)

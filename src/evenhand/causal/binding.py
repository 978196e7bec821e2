"""Match a graph's nodes to a table's columns and to the model's output."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from evenhand.causal.graph import Graph
from evenhand.core.errors import BadGraphError
from evenhand.core.messages import coded


@dataclass(frozen=True)
class BoundGraph:
    """A graph whose `output` is the model's score; `observed` are columns, in causal order."""

    graph: Graph
    output: str
    observed: tuple[str, ...]
    unobserved: tuple[str, ...]
    warnings: tuple[str, ...] = ()

    def non_effects(self, imposed: Iterable[str]) -> tuple[str, ...]:
        """List the columns that an intervention leaves as they are."""
        changed = self.graph.descendants(imposed)
        return tuple(node for node in self.observed if node not in changed)

    def effects(self, imposed: Collection[str]) -> tuple[str, ...]:
        """List the columns that an intervention may change, besides those that it sets."""
        changed = self.graph.descendants(imposed)
        return tuple(node for node in self.observed if node in changed and node not in imposed)


def bind_graph(
    graph: Graph,
    columns: Sequence[str],
    protected: Sequence[str],
    *,
    score: str | None = None,
    inputs: Sequence[str] | None = None,
) -> BoundGraph:
    """Find or add the output node, and refuse misspelt nodes.

    `score` is the column that holds the output, if one does. `inputs` are the columns that the
    model is known to read.
    """
    absent = [node for node in graph.nodes if node not in columns and node not in graph.unobserved]
    ends = [node for node in absent if not graph.children(node)]
    warnings = []
    for node in absent:
        meant = _misspelt_column(node, columns)
        is_output = ends == [node] and score not in graph.nodes
        if meant is None or (is_output and meant == score):
            continue
        if is_output and meant.casefold() == node.casefold() and meant not in graph.nodes:
            warnings.append(
                coded(
                    "node_is_output",
                    f'"{node}" is read as the model\'s output, not as the column "{meant}".',
                )
            )
            continue
        raise BadGraphError(
            f'{graph.name} has a node "{node}" that is not a column; did you mean "{meant}"? '
            f'If it was not measured, add the line "unobserved: {node}" (in DOT, [latent=true])'
        )
    for variable in (*protected, *(inputs or ())):
        _require_node(
            graph, variable, "protected" if variable in protected else "read by the model"
        )
    output = _output(graph, ends, columns, score)
    graph, added = _wire_output(graph, output, columns, inputs, from_column=score is not None)
    downstream = graph.descendants([output])
    for variable in (*protected, *(inputs or ())):
        if variable in downstream:
            raise BadGraphError(
                f'{graph.name} makes "{variable}" an effect of the output "{output}"; '
                "reverse or remove the arrows between them"
            )
    if added:
        warnings.append(
            coded(
                "arrows_added",
                f"The model reads {', '.join(added)}, which {graph.name} does not show as a cause "
                f'of "{output}". The missing arrows were added.',
            )
        )
    upstream = [node for node in graph.nodes if node not in downstream]
    observed = tuple(n for n in upstream if n in columns and n not in graph.unobserved)
    unobserved = tuple(node for node in upstream if node not in observed)
    return BoundGraph(graph, output, observed, unobserved, tuple(warnings))


def _require_node(graph: Graph, variable: str, role: str) -> None:
    if variable in graph.unobserved:
        raise BadGraphError(
            f'"{variable}" is {role}, but {graph.name} marks it as unobserved; remove that mark'
        )
    if variable not in graph.nodes:
        close = difflib.get_close_matches(variable, graph.nodes, n=1, cutoff=0.7)
        hint = f'is "{close[0]}" meant to be it? If not, add' if close else "add"
        raise BadGraphError(
            f'"{variable}" is {role}, but {graph.name} has no such node; '
            f"{hint} it, with its causes and effects"
        )


def _output(graph: Graph, ends: list[str], columns: Sequence[str], score: str | None) -> str:
    if score in graph.nodes and score is not None:
        return score
    if len(ends) > 1:
        raise BadGraphError(
            f"{graph.name} has several nodes that are not columns and have no effects: "
            f"{', '.join(ends)}. Only one can be the model's output; check the spelling of the "
            f"others against {', '.join(columns[:20])}"
        )
    name = ends[0] if ends else score or "output"
    while not ends and name != score and (name in columns or name in graph.nodes):
        name = f"model {name}"
    return name


def _wire_output(
    graph: Graph,
    output: str,
    columns: Sequence[str],
    inputs: Sequence[str] | None,
    *,
    from_column: bool,
) -> tuple[Graph, list[str]]:
    """Draw arrows into the output from what it reads; if nobody says, from all that it could."""
    drawn = graph.parents(output) if output in graph.nodes else ()
    if inputs is not None:
        reads = list(inputs)
    elif drawn:
        reads = []
    else:
        # A score column may come from a model that saw what this table lacks.
        after = graph.descendants([output]) if output in graph.nodes else ()
        reads = [n for n in graph.nodes if n not in after and (from_column or n in columns)]
    missing = [node for node in reads if node not in drawn]
    wired = replace(graph, edges=(*graph.edges, *((node, output) for node in missing)))
    return wired, missing if drawn else []


def _misspelt_column(node: str, columns: Sequence[str]) -> str | None:
    """Find a column from which the node differs by case, punctuation or one slip of the hand."""
    typed = _plain(node)
    for column in columns:
        if typed == _plain(column):
            return column
    for column in columns:
        real = _plain(column)
        # x1 beside x2 is a numbering, and U_age beside age a convention for its noise.
        numbered = re.sub(r"\d", "", typed) == re.sub(r"\d", "", real)
        prefixed = re.fullmatch(rf".[\W_]{re.escape(column)}", node, re.IGNORECASE)
        if len(real) >= 3 and not numbered and not prefixed and _one_slip_apart(typed, real):
            return column
    return None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold() or name


def _one_slip_apart(first: str, second: str) -> bool:
    """Tell whether one letter is missing, extra or wrong, or two neighbours are swapped."""
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    swapped = first[:2] == second[:2][::-1] and first[2:] == second[2:]
    return swapped or first[1:] in (second, second[1:]) or first == second[1:]

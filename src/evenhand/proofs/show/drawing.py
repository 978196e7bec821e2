"""A causal graph as inline SVG. It has no ids, so a page can hold any number of them."""

from collections.abc import Collection, Iterable, Mapping
from html import escape
from itertools import pairwise
from unicodedata import east_asian_width

from evenhand.kernel.graph import Edge
from evenhand.proofs.notation.printer import printable
from evenhand.proofs.show.layout import Layout, lay_out

MAX_NODES = 60
MAX_EDGES = 300

_HEIGHT, _PITCH, _MARGIN, _HEAD = 38, 80, 4, 8
_LONGEST_LABEL = 24
_ACCENT, _CUT = "#2b7bba", "#d1495b"


def draw_graph(
    edges: Iterable[Edge],
    *,
    marked: Collection[str] = (),
    faded: Collection[str] = (),
    removed: Iterable[Edge] = (),
    values: Mapping[str, str] | None = None,
    title: str = "Causal graph",
) -> str:
    """`marked` nodes stand out, `faded` ones are dashed, and `removed` edges are struck out."""
    arrows = list(dict.fromkeys((cause, effect) for cause, effect in edges))
    nodes = list(dict.fromkeys(node for edge in arrows for node in edge))
    if not arrows:
        return "<p>The graph has no edges.</p>"
    if len(nodes) > MAX_NODES or len(arrows) > MAX_EDGES:
        return (
            f"<p>With {len(nodes):,} nodes and {len(arrows):,} edges, it is too large to draw.</p>"
        )
    values = values or {}
    widths = {node: max(_width(node), _width(values.get(node, "")), 64) for node in nodes}
    layout = lay_out(arrows, widths.__getitem__)
    cut = {(cause, effect) for cause, effect in removed}
    shapes = [_arrow(edge, layout, widths, is_cut=edge in cut) for edge in arrows]
    for node in nodes:
        style = 'fill="none" stroke="currentColor"'
        if node in marked:
            style = f'fill="{_ACCENT}" fill-opacity=".18" stroke="{_ACCENT}" stroke-width="2.5"'
        elif node in faded:
            style += ' stroke-dasharray="4 3"'
        shapes.append(_box(node, values.get(node), layout, widths[node], style))
    width = layout.width + 2 * _MARGIN
    height = max(layout.layer.values()) * _PITCH + _HEIGHT + 2 * _MARGIN
    described = "; ".join(
        f"{u} causes {v}" + (" (cut)" if (u, v) in cut else "") for u, v in arrows
    )
    return (
        f'<svg role="img" aria-label="{escape(printable(f"{title}. {described}"))}" '
        f'width="{width:.0f}" height="{height}" '
        f'viewBox="{-_MARGIN} {-_MARGIN} {width:.0f} {height}" font-family="sans-serif" '
        f'font-size="13" text-anchor="middle" fill="currentColor">{"".join(shapes)}</svg>'
    )


def _label(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def _width(text: str) -> float:
    wide = (east_asian_width(c) in "WF" or c in "MWmw" for c in _label(text))
    return 18 + sum(13 if is_wide else 7.6 for is_wide in wide)


def _box(node: str, value: str | None, layout: Layout, width: float, style: str) -> str:
    x, top = layout.x[node], layout.layer[node] * _PITCH
    name = f'<text x="{x:.1f}" y="{top + (23 if value is None else 16)}">{escape(_label(node))}'
    if value is not None:
        name += f'</text><text x="{x:.1f}" y="{top + 31}" font-size="11" font-style="italic">'
        name += escape(_label(value))
    return (
        f'<g><title>{escape(printable(node))}</title><rect x="{x - width / 2:.1f}" y="{top}" '
        f'width="{width:.1f}" height="{_HEIGHT}" rx="8" {style}/>{name}</text></g>'
    )


def _port(node: str, edge: Edge, layout: Layout, width: float) -> float:
    """Where an edge meets a box: edges are spread along its side, in the order they arrive."""
    end, next_spot = (0, 1) if node == edge[0] else (1, -2)
    sharing = sorted(
        (other for other in layout.routes if other[end] == node),
        key=lambda other: layout.x[layout.routes[other][next_spot]],
    )
    return layout.x[node] + width * ((sharing.index(edge) + 1) / (len(sharing) + 1) - 0.5)


def _arrow(edge: Edge, layout: Layout, widths: Mapping[str, float], *, is_cut: bool) -> str:
    first, last = (_port(node, edge, layout, widths[node]) for node in edge)
    xs = [first, *(layout.x[spot] for spot in layout.routes[edge][1:-1]), last]
    top, tip = layout.layer[edge[0]] * _PITCH + _HEIGHT, layout.layer[edge[1]] * _PITCH
    path = f"M{first:.1f} {top}"
    for index, (start, end) in enumerate(pairwise(xs)):
        upper = top + index * _PITCH
        lower = min(upper + _PITCH - _HEIGHT, tip - _HEAD)
        middle = (upper + lower) / 2
        path += f"V{upper}C{start:.1f} {middle} {end:.1f} {middle} {end:.1f} {lower}"
    colour = _CUT if is_cut else "currentColor"
    dashes = ' stroke-dasharray="3 4"' if is_cut else ""
    shapes = (
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="1.2"{dashes}/>'
        f'<path d="M{last:.1f} {tip}l-4 -{_HEAD}h8z" fill="{colour}"/>'
    )
    if is_cut:
        x, y = (xs[-2] + last) / 2, tip - (_PITCH - _HEIGHT + _HEAD) / 2
        cross = f"M{x - 5:.1f} {y - 5}l10 10m0 -10l-10 10"
        shapes += f'<path d="{cross}" stroke="{colour}" stroke-width="2.5"/>'
    return shapes

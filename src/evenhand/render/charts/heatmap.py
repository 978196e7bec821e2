"""An intersection as a heat map, with thin cells marked and left uncoloured."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

from evenhand.core import metrics, numbers
from evenhand.core.results import Estimate
from evenhand.core.wording import attributes_name, capitalised, group_name
from evenhand.render.blocks import Block, Labels, measure_name
from evenhand.render.charts.intervals import THIN, basis
from evenhand.render.grids import Entry, cut_note, entry_of

MOST_ROWS, MOST_COLUMNS = 20, 8


@dataclass(frozen=True)
class HeatCell:
    entry: Entry
    basis: str
    depth: float | None = None
    """From 0 to 1; None where the cell is not coloured."""
    is_thin: bool = False


@dataclass(frozen=True)
class HeatMap:
    kind: ClassVar[str] = "heatmap"
    title: str
    caption: str
    corner: str
    columns: list[str]
    rows: list[tuple[str, list[HeatCell]]]
    notes: list[str]


def heat_map(block: Block, metric: str) -> HeatMap:
    """The attribute with the fewest values runs across, and the others down."""
    estimates = block.estimates[metric]
    places = range(len(block.attributes))
    across = min(reversed(places), key=lambda at: len({labels[at] for labels in estimates}))
    down = [name for at, name in enumerate(block.attributes) if at != across]
    cells = {(g[:across] + g[across + 1 :], g[across : across + 1]): g for g in estimates}
    rows = _largest(block, cells, 0, MOST_ROWS)
    columns = _largest(block, cells, 1, MOST_COLUMNS)
    shown = {
        place: estimates[g]
        for place, g in cells.items()
        if place[0] in rows and place[1] in columns
    }
    solid = [e.value for e in shown.values() if e.value is not None and e.n >= THIN]
    low, high = min(solid, default=0), max(solid, default=0)
    # Over a tiny range, a full run of colour would make noise look like a pattern.
    span = max(high - low, 0.2 if metrics.is_share(metric) else 0) or 1

    def cell(estimate: Estimate | None) -> HeatCell:
        if estimate is None:
            return HeatCell(Entry(numbers.MISSING), "nobody")
        if estimate.value is None or estimate.n < THIN:
            return HeatCell(entry_of(estimate), basis(estimate), None, estimate.value is not None)
        return HeatCell(
            entry_of(estimate), basis(estimate), round((estimate.value - low) / span, 2)
        )

    body = [
        (
            group_name(dict(zip(down, row, strict=True))),
            [cell(shown.get((row, c))) for c in columns],
        )
        for row in rows
    ]
    notes = ["Stronger colour is higher."]
    if any(each.is_thin for _, row in body for each in row):
        notes.append(f"† Hatched cells rest on fewer than {THIN} {block.counted}.")
    return HeatMap(
        capitalised(measure_name(metric)),
        metrics.metric(metric).meaning,
        attributes_name(down),
        [group_name({block.attributes[across]: label}) for (label,) in columns],
        body,
        notes + cut_note(len(shown), len(estimates), "groups"),
    )


def _largest(
    block: Block, cells: dict[tuple[Labels, Labels], Labels], side: int, most: int
) -> list[Labels]:
    """The rows or columns with the most people, in their own order."""
    sizes: Counter[Labels] = Counter()
    for place, labels in cells.items():
        sizes[place[side]] += round(block.people[labels])
    kept = {labels for labels, _ in sizes.most_common(most)}
    return [labels for labels in sizes if labels in kept]

"""A gap as a waterfall: each feature's part starts where the last one ended."""

from collections.abc import Iterator

from evenhand.core.numbers import value_of
from evenhand.core.results import Gap, Result, Table
from evenhand.core.wording import group_name
from evenhand.render.charts.intervals import IntervalPlot, PlotRow, Plotted
from evenhand.render.charts.scale import Axis, mark, scale_for
from evenhand.render.grids import Entry, cut_note

MOST_PAIRS, MOST_PARTS = 8, 12
_WHOLES = {"raw_gap": "raw gap", "complete_raw_gap": "raw gap of those with every feature"}
_CAPTION = "Each bar starts where the one above it ends. The line is the interval of its length."


def waterfalls(table: Table, result: Result) -> Iterator[IntervalPlot]:
    # Where people lack a feature, the parts are of the gap among the rest, which comes later.
    raw = (g for g in result.gaps if g.metric in _WHOLES and g.value is not None)
    wholes = list({(str(gap.group), str(gap.reference)): gap for gap in raw}.values())
    for whole in wholes[:MOST_PAIRS]:
        own = [
            gap
            for gap in result.gaps
            if (gap.group, gap.reference) == (whole.group, whole.reference)
            and gap.value is not None
        ]
        parts = sorted((gap for gap in own if gap.feature), key=lambda gap: -abs(gap.value or 0))
        left = [("adjusted gap", gap) for gap in own if gap.metric == "adjusted_gap"]
        steps = [(str(gap.feature), gap) for gap in parts[:MOST_PARTS]]
        rest = (whole.value or 0) - sum(gap.value or 0 for _, gap in steps + left)
        if not steps and not left:
            continue
        if abs(rest) > 1e-6 * max(abs(gap.value or 0) for gap in own if gap.kind != "ratio"):
            others = Gap(metric="", kind="difference", group={}, reference={}, value=rest)
            steps.append(("other features", others))
        notes = cut_note(MOST_PAIRS, len(wholes), "groups") * (whole is wholes[0])
        yield _waterfall([*steps, *left], whole, notes)


def _waterfall(steps: list[tuple[str, Gap]], whole: Gap, notes: list[str]) -> IntervalPlot:
    starts = [sum(gap.value or 0 for _, gap in steps[:at]) for at in range(len(steps))]
    placed = [*zip(steps, starts, strict=True), ((_WHOLES[whole.metric], whole), 0.0)]
    spreads = [
        [None if end is None else start + end for end in (gap.value, gap.low, gap.high)]
        for (_, gap), start in placed
    ]
    scale = scale_for([0, *(end for spread in spreads for end in spread)])
    rows = []
    for ((name, gap), start), spread in zip(placed, spreads, strict=True):
        tone = "whole" if gap is whole else "fall" if (gap.value or 0) < 0 else "rise"
        bar = (scale.at(start), scale.at(spread[0] or 0), tone)
        detail = "what is left" if gap.metric == "adjusted_gap" else ""
        rows.append(
            PlotRow(name, detail, [Plotted(Entry(value_of(gap)), mark(scale, *spread), [bar])])
        )
    title = f"{group_name(whole.group)} against {group_name(whole.reference)}"
    return IntervalPlot(title, _CAPTION, [Axis("Part of the gap", scale, 0)], rows, notes)

"""Charts of a repair: accuracy against disparity, and who gains and loses."""

from collections.abc import Iterator

from evenhand.core import numbers
from evenhand.core.results import Result, Table
from evenhand.render.charts.intervals import MOST_ROWS, IntervalPlot, PlotRow, Plotted
from evenhand.render.charts.panels import Panel, SmallMultiples, column, points
from evenhand.render.charts.scale import Axis, scale_for
from evenhand.render.grids import Entry, as_number, cut_note


def frontier(table: Table, result: Result) -> Iterator[SmallMultiples]:
    rows = table.records()
    is_ratio, limit = rows[0]["kind"] == "ratio", as_number(rows[0]["tolerance"]) or 0.0
    x = scale_for([is_ratio, limit, *column(rows, "disparity")], "number" if is_ratio else "points")
    panel = Panel("", "", x, scale_for(column(rows, "accuracy"), "share"))
    curve = sorted(points([row for row in rows if not row["role"]], "disparity", "accuracy"))
    panel.line, panel.dots = panel.path(curve), panel.spots(curve)
    panel.tolerated = panel.box(limit, float(is_ratio), panel.y.low, panel.y.high)
    for row in (row for row in rows if row["role"]):
        for across, down in panel.place(points([row], "disparity", "accuracy")):
            panel.picked.append((across, down, str(row["role"])))
    across_title = "lowest ratio between groups" if is_ratio else "widest gap, in points"
    notes = ["The shaded band is the tolerance."]
    yield SmallMultiples(table.title, table.note or "", across_title, "accuracy", [panel], notes)


def gains(table: Table, result: Result) -> Iterator[IntervalPlot]:
    records = table.records()[:MOST_ROWS]
    reach = max([0.01, *column(records, "gain", "lose")])
    scale = scale_for([-reach, reach], "points")
    rows = []
    for record in records:
        gain, lose = (as_number(record[name]) or 0.0 for name in ("gain", "lose"))
        bars = [(scale.at(-lose), scale.at(0), "fall"), (scale.at(0), scale.at(gain), "rise")]
        moved = Entry(
            f"{numbers.cell(record['people_gaining'])} gain",
            f"{numbers.cell(record['people_losing'])} lose",
        )
        was, now = (
            numbers.cell(record[f"favoured_{w}"], as_share=True) for w in ("before", "after")
        )
        rows.append(PlotRow(str(record["group"]), f"{was} to {now}", [Plotted(moved, bars=bars)]))
    axis = Axis("Lose or gain, % of the group", scale, 0)
    notes = cut_note(len(records), len(table.rows), "groups")
    yield IntervalPlot(table.title, table.note or "", [axis], rows, notes)

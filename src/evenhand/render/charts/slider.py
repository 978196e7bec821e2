"""The threshold slider. Every step is worded and placed here; the script only picks one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from evenhand.core import numbers
from evenhand.core.results import Result, Table
from evenhand.core.tables import THRESHOLD_SWEEP
from evenhand.core.wording import attributes_name, capitalised, group_name, spoken
from evenhand.render.charts.curves import WHOLE, GroupCurves, curves_by_set
from evenhand.render.charts.intervals import Spread
from evenhand.render.charts.panels import Panel, Record, SmallMultiples, column, grouped, points
from evenhand.render.charts.scale import scale_for
from evenhand.render.grids import as_number, table_entry
from evenhand.render.text import printable

MOST_GROUPS = 8
Steps = dict[str, list[object]]


@dataclass(frozen=True)
class SliderSet:
    attributes: str
    rows: list[tuple[str, list[Steps]]]
    sweep: SmallMultiples | None
    notes: list[str]


@dataclass(frozen=True)
class Slider:
    kind: ClassVar[str] = "slider"
    labels: list[str]
    start: int
    audited: str | None
    metrics: list[str]
    sets: list[SliderSet]

    @property
    def marks(self) -> list[str]:
        other = f" (the audit used {self.audited})"
        return [" (as audited)" if label == self.audited else other for label in self.labels]


def slider(table: Table, result: Result) -> Iterator[Slider]:
    thresholds = sorted(set(column(table.records(), "threshold")))
    if not thresholds:
        return
    metrics = [name for name in table.columns if f"{name}_low" in table.columns]
    sweeps = THRESHOLD_SWEEP.found_in(result)
    sweep_rows = grouped(sweeps[0].records(), "attributes") if sweeps else {}
    sets = [
        SliderSet(
            curves.attributes,
            list(_rate_rows(curves, metrics, thresholds)),
            _sweep(curves.attributes, sweep_rows.get(curves.attributes, []), thresholds),
            curves.notes,
        )
        for curves in curves_by_set(table, result, MOST_GROUPS)
    ]
    labels = _distinct_labels(thresholds)
    audited = as_number(result.setup.get("threshold"))
    audited = _implied(table, result) if audited is None else audited
    start = thresholds.index(audited) if audited in thresholds else len(thresholds) // 2
    audited_label = labels[start] if audited in thresholds else None
    yield Slider(labels, start, audited_label, [spoken(name) for name in metrics], sets)


def _implied(table: Table, result: Result) -> float | None:
    """Where decisions were given, the threshold that selects as many as they do in every group."""
    decided = {
        (attributes_name(list(each.group)), group_name(each.group)): each.value
        for each in result.estimates
        if each.metric in ("selection_rate", "scoring_rate") and not each.stratum
    }
    for rows in grouped(table.records(), "threshold").values():
        pairs = [
            (
                as_number(r.get("selection_rate")),
                decided.get((str(r["attributes"]), str(r["group"]))),
            )
            for r in rows
        ]
        if all(a is not None and b is not None and abs(a - b) < 1e-6 for a, b in pairs):
            return as_number(rows[0]["threshold"])
    return None


def _distinct_labels(thresholds: list[float]) -> list[str]:
    """Short where that is exact, and always long enough to tell the thresholds apart."""
    for digits in (6, 10, 17):
        labels = [f"{value:,.{digits}g}".replace("-", "−") for value in thresholds]
        if len(set(labels)) == len(labels):
            break
    return labels


def _spread(row: Record, value: str, low: str, high: str) -> Spread:
    return as_number(row.get(value)), as_number(row.get(low)), as_number(row.get(high))


def _rate_rows(
    curves: GroupCurves, metrics: list[str], thresholds: list[float]
) -> Iterator[tuple[str, list[Steps]]]:
    for name, rows in curves.rows.items():
        at = {row["threshold"]: row for row in rows}
        cells: list[Steps] = []
        for metric in metrics:
            names = metric, f"{metric}_low", f"{metric}_high"
            spreads = [_spread(at.get(threshold, {}), *names) for threshold in thresholds]
            entries = [table_entry(*spread, as_share=True) for spread in spreads]
            cells.append(
                {
                    "text": [entry.text for entry in entries],
                    "interval": [entry.interval for entry in entries],
                    "width": [f"{WHOLE.at(value or 0):g}%" for value, _, _ in spreads],
                }
            )
        yield name, cells


def _sweep(
    attributes: str, records: list[Record], thresholds: list[float]
) -> SmallMultiples | None:
    x = scale_for(thresholds, snug=True)
    panels = []
    for criterion, rows in grouped(records, "criterion").items():
        is_ratio = rows[0]["kind"] == "ratio"
        ends = [0, 1] if is_ratio else [0, *column(rows, "value", "high", "tolerance")]
        y = scale_for(ends, "number" if is_ratio else "points")
        panel = Panel(capitalised(spoken(criterion)), "", x, y)
        panel.line = panel.path(points(rows, "threshold", "value"))
        panel.band = panel.area(points(rows, "threshold", "low"), points(rows, "threshold", "high"))
        for tolerance in column(rows[:1], "tolerance"):
            panel.tolerated = panel.box(x.low, x.high, tolerance, float(is_ratio))
        at = {row["threshold"]: row for row in rows}
        panel.steps = {
            "x": [f"{x.at(threshold):g}%" for threshold in thresholds],
            "text": [_worst_gap(at.get(threshold, {})) for threshold in thresholds],
            "pair": [_pair(at.get(threshold, {})) for threshold in thresholds],
        }
        panels.append(panel)
    notes = ["The band around each line is its interval; the flat strip is the tolerance."]
    title = f"Worst gaps by {attributes}"
    return SmallMultiples(title, "", "threshold", "worst gap", panels, notes) if panels else None


def _worst_gap(row: Record) -> str:
    value, low, high = _spread(row, "value", "low", "high")
    if value is None:
        return "undefined"
    is_ratio = row["kind"] == "ratio"
    style = numbers.ratio if is_ratio else numbers.points
    size = f"ratio {style(value)}" if is_ratio else f"{style(value)} pts"
    return f"{size} ({bounds})" if (bounds := numbers.bounds(low, high, style)) else size


def _pair(row: Record) -> str:
    return printable(f"{row['group']} against {row['reference']}") if row.get("group") else ""

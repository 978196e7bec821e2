"""Curves from an analysis's tables: ROC, calibration, distributions, exposure and power."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from evenhand.core import numbers
from evenhand.core.results import Result, Table
from evenhand.core.wording import attributes_name, group_name
from evenhand.presenting import Presenter
from evenhand.render.blocks import Block, Labels, blocks_of
from evenhand.render.charts.panels import (
    Panel,
    Point,
    Record,
    SmallMultiples,
    column,
    grouped,
    points,
)
from evenhand.render.charts.scale import AxisScale, scale_for
from evenhand.render.grids import as_number, cut_note, entry_of

MOST_PANELS, MOST_SETS = 12, 4
WHOLE = AxisScale(0, 1, 0.5, "share")


@dataclass(frozen=True)
class GroupCurves:
    """A table's rows for one set of attributes, by group."""

    attributes: str
    rows: dict[str, list[Record]]
    block: Block | None
    labels: dict[str, Labels]
    notes: list[str]

    @property
    def reference(self) -> str | None:
        name = group_name(self.block.reference) if self.block and self.block.reference else None
        return name if name in self.rows else None

    @property
    def records(self) -> list[Record]:
        return [record for rows in self.rows.values() for record in rows]

    def size(self, name: str) -> str:
        if self.block is None or name not in self.labels:
            return ""
        return f"n = {numbers.count(self.block.people[self.labels[name]])}"

    def others(self, name: str) -> list[Record]:
        return self.rows[self.reference] if self.reference and self.reference != name else []

    def dashed_note(self) -> list[str]:
        return [f"The dashed line is {self.reference}."] if self.reference else []


def curves_by_set(table: Table, result: Result, most: int = MOST_PANELS) -> Iterator[GroupCurves]:
    """The single attributes; an intersection's curves are too many and too thin to read."""
    blocks = {
        attributes_name(b.attributes): b
        for b in reversed(blocks_of(Presenter(result)))
        if not b.stratum
    }
    by_set = grouped(table.records(), "attributes")
    single = [name for name in by_set if name not in blocks or len(blocks[name].attributes) == 1]
    for name in (single or list(by_set))[:MOST_SETS]:
        rows, block = grouped(by_set[name], "group"), blocks.get(name)
        labels = {group_name(block.group(g)): g for g in block.shown(most)} if block else {}
        kept = [group for group in rows if group in labels] or list(rows)[:most]
        notes = cut_note(len(kept), len(rows), "groups")
        yield GroupCurves(name, {group: rows[group] for group in kept}, block, labels, notes)


def roc(table: Table, result: Result) -> Iterator[SmallMultiples]:
    x, y = "false_positive_rate", "true_positive_rate"
    for curves in curves_by_set(table, result):
        aucs = curves.block.estimates.get("auc", {}) if curves.block else {}
        panels = []
        for name, rows in curves.rows.items():
            auc = aucs.get(curves.labels.get(name, ()))
            panel = Panel(name, f"AUC {entry_of(auc)}" if auc else "", WHOLE, WHOLE)
            panel.line = panel.path(points(rows, x, y))
            panel.other = panel.path(points(curves.others(name), x, y))
            panel.guide = panel.path([(0, 0), (1, 1)])
            panels.append(panel)
        yield SmallMultiples(
            f"ROC curves by {curves.attributes}",
            "How well the score sorts people within each group. The nearer the top left corner, "
            "the better; the diagonal is chance.",
            "false positive rate",
            "true positive rate",
            panels,
            curves.dashed_note() + curves.notes,
        )


def calibration(table: Table, result: Result) -> Iterator[SmallMultiples]:
    is_probability = any(estimate.metric == "brier_score" for estimate in result.estimates)
    for curves in curves_by_set(table, result):
        scores = column(curves.records, "mean_score")
        x = AxisScale(0, 1, 0.5) if is_probability else scale_for(scores, snug=True)
        panels = []
        for name, rows in curves.rows.items():
            panel = Panel(name, curves.size(name), x, WHOLE)
            _draw_curve(panel, rows, "mean_score", "outcome_rate")
            panel.dots = panel.spots(points(rows, "mean_score", "outcome_rate"))
            panel.other = panel.path(points(curves.others(name), "mean_score", "outcome_rate"))
            panel.guide = panel.path([(0, 0), (1, 1)]) if is_probability else ""
            panels.append(panel)
        yield SmallMultiples(
            f"Calibration by {curves.attributes}",
            "How often the outcome was positive at each score, with its interval as a band. "
            "Where curves agree, a score means the same for each group.",
            "score",
            "outcome rate",
            panels,
            curves.dashed_note() + curves.notes,
        )


def _draw_curve(panel: Panel, rows: list[Record], x: str, y: str) -> None:
    panel.line = panel.path(points(rows, x, y))
    panel.band = panel.area(points(rows, x, "low"), points(rows, x, "high"))


def _bins(rows: list[Record], stem: str, half: float) -> list[tuple[float, float, float]]:
    """Each bin's ends and share. A bin of one value is drawn around that value."""
    found = []
    for row in rows:
        start, end, share = (as_number(row[c]) for c in (f"{stem}_from", f"{stem}_to", "share"))
        if start is not None and end is not None and share is not None:
            found.append((start - half, end + half, share))
    return found


def _outline(bins: list[tuple[float, float, float]]) -> list[Point]:
    return [(end, share) for left, right, share in bins for end in (left, right)]


def _histograms(curves: GroupCurves, stem: str, half: float) -> list[Panel]:
    bins = {name: _bins(rows, stem, half) for name, rows in curves.rows.items()}
    x = scale_for([end for each in bins.values() for b in each for end in b[:2]], snug=True)
    y = scale_for([0, *column(curves.records, "share")], "share")
    panels = []
    for name, each in bins.items():
        panel = Panel(name, curves.size(name), x, y)
        panel.bars = "".join(panel.box(left, right, 0, share) for left, right, share in each)
        panels.append(panel)
    return panels


def score_distribution(table: Table, result: Result) -> Iterator[SmallMultiples]:
    for curves in curves_by_set(table, result):
        starts = sorted(set(column(curves.records, "score_from")))
        is_scale = all(row["score_from"] == row["score_to"] for row in curves.records)
        steps = [after - before for before, after in pairwise(starts)]
        half = min(steps, default=1) / 2 if is_scale else 0
        panels = _histograms(curves, "score", half)
        for panel in panels:
            panel.other = panel.path(_outline(_bins(curves.others(panel.title), "score", half)))
        yield SmallMultiples(
            f"Scores by {curves.attributes}",
            "The share of each group at each score.",
            "score",
            "share of the group",
            panels,
            curves.dashed_note() + curves.notes,
        )


def exposure_by_position(table: Table, result: Result) -> Iterator[SmallMultiples]:
    for curves in curves_by_set(table, result):
        panels = _histograms(curves, "position", 0.5)
        for panel in panels:
            for share in column(curves.rows[panel.title][:1], "overall_share"):
                panel.other = panel.path([(panel.x.low, share), (panel.x.high, share)])
        yield SmallMultiples(
            f"Places in the list by {curves.attributes}",
            "Each group's share of the places, from the top of the list down.",
            "position",
            "share of places",
            panels,
            ["The dashed line is the group's share of all items.", *curves.notes],
        )


def effect_distribution(table: Table, result: Result) -> Iterator[SmallMultiples]:
    records = table.records()
    by_pair: dict[str, list[Record]] = {}
    for row in records:
        about = f" ({row['class']})" if row.get("class") else ""
        by_pair.setdefault(f"{row['group']} against {row['reference']}{about}", []).append(row)
    x = AxisScale(0, 100, 25) if max(column(records, "percentile"), default=0) > 1 else WHOLE
    y = scale_for([0, *column(records, "effect", "low", "high")])
    panels = [Panel(name, "", x, y) for name in list(by_pair)[:MOST_PANELS]]
    for panel in panels:
        _draw_curve(panel, by_pair[panel.title], "percentile", "effect")
        panel.other = panel.path([(x.low, 0), (x.high, 0)])
    notes = ["The dashed line is no change.", *cut_note(len(panels), len(by_pair), "comparisons")]
    yield SmallMultiples(table.title, table.note or "", "percentile", "effect", panels, notes)


def power_curve(table: Table, result: Result) -> Iterator[SmallMultiples]:
    rows = table.records()
    panel = Panel("", "", scale_for([0, *column(rows, "people")]), AxisScale(0, 1, 0.25, "share"))
    panel.line = panel.path(points(rows, "people", "power"))
    if wanted := as_number(result.setup.get("power")):
        panel.other = panel.path([(panel.x.low, wanted), (panel.x.high, wanted)])
    notes = ["The dashed line is the power asked for."] if panel.other else []
    yield SmallMultiples(table.title, table.note or "", "people", "power", [panel], notes)

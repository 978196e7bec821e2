"""Interval plots: a row for each group, with a dot for the value and a line for the interval."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from msgspec.structs import replace

from evenhand.core import metrics, numbers
from evenhand.core.results import Estimate, Finding, Gap, Table
from evenhand.core.wording import capitalised, group_name, spoken
from evenhand.presenting.findings import tolerated
from evenhand.render.blocks import Block, measure_name, measure_of, metrics_of
from evenhand.render.charts.scale import Axis, Mark, Unit, mark, scale_for
from evenhand.render.grids import Entry, as_number, cut_note, entry_of, table_entry

MOST_ROWS = 25
THIN = 30
"""A figure that rests on fewer people than this is marked."""
Spread = tuple[float | None, float | None, float | None]


@dataclass(frozen=True)
class Plotted:
    entry: Entry
    mark: Mark | None = None
    bars: Sequence[tuple[float, float, str]] = ()
    """Each one's two ends along the axis, and its class."""


@dataclass(frozen=True)
class PlotRow:
    name: str
    detail: str
    cells: list[Plotted]
    is_thin: bool = False


@dataclass(frozen=True)
class IntervalPlot:
    """A forest plot: labelled rows of values and intervals, on one or two axes."""

    kind: ClassVar[str] = "intervals"
    title: str
    caption: str
    axes: list[Axis]
    rows: list[PlotRow]
    notes: list[str] = field(default_factory=list)


def _spread(record: Estimate | Gap | None) -> Spread:
    return (record.value, record.low, record.high) if record else (None, None, None)


def _axis(
    title: str,
    spreads: Sequence[Spread],
    unit: Unit,
    line: float | None,
    band: tuple[float, float] | None = None,
    anchors: Sequence[float] = (),
) -> Axis:
    """One wild interval may run off the axis, rather than squeeze all the others."""
    values = [value for value, _, _ in spreads if value is not None]
    core = [*values, *(band or ()), *anchors, *([] if line is None else [line])]
    ends = [end for _, *pair in spreads for end in pair if end is not None]
    lengths = sorted(high - low for _, low, high in spreads if low is not None and high is not None)
    usual = lengths[(len(lengths) - 1) // 2] if lengths else 0
    if core and (width := max(max(core) - min(core), usual)):
        ends = [min(max(end, min(core) - 2 * width), max(core) + 2 * width) for end in ends]
    return Axis(title, scale_for([*core, *ends], unit), line, band)


def _gap_axis(title: str, gaps: Sequence[Gap], band: tuple[float, float] | None) -> Axis:
    is_ratio = gaps[0].kind == "ratio"
    units: dict[object, Unit] = {numbers.points: "points", numbers.share: "share"}
    unit = units.get(numbers.style_of(gaps[0]), "number")
    return _axis(title, [_spread(gap) for gap in gaps], unit, float(is_ratio), band)


def _plotted(axis: Axis, record: Estimate | Gap | None) -> Plotted:
    return Plotted(entry_of(record), mark(axis.scale, *_spread(record)))


def finding_plot(finding: Finding) -> tuple[Axis, Plotted, Plotted] | None:
    """A finding's worst gap against what is tolerated, with its ordinary and joint intervals."""
    gap = finding.worst
    if gap is None or gap.value is None:
        return None
    title = capitalised(spoken(gap.metric)) + (" ratio" if gap.kind == "ratio" else "")
    if gap.kind == "difference" and not gap.metric.endswith("_effect"):
        title += " gap"
    if gap.kind == "difference" and gap.value < 0 and "group_value" in finding.details:
        # The finding's sentence gives such a gap without its sign.
        ends = {
            "low": gap.high,
            "high": gap.low,
            "joint_low": gap.joint_high,
            "joint_high": gap.joint_low,
        }
        gap = replace(gap, value=-gap.value, **{k: v and -v for k, v in ends.items()})
    is_joint = gap.joint_low is not None or gap.joint_high is not None
    joint = replace(gap, low=gap.joint_low, high=gap.joint_high) if is_joint else gap
    axis = _gap_axis(title, [joint], tolerated(finding))
    return axis, _plotted(axis, gap), _plotted(axis, joint)


def _judged(block: Block, metric: str) -> tuple[str, tuple[float, float] | None]:
    """The kind of gap by which a metric was judged, and the band that was tolerated."""
    for finding in block.findings:
        gap = finding.worst
        # Criteria on shares apply one tolerance to all of their metrics; others need not.
        if gap and (
            measure_of(gap) == metric
            or (metrics.is_share(metric) and metric in metrics_of(finding))
        ):
            return gap.kind, tolerated(finding)
    return "difference", None


def metric_plot(block: Block, metric: str) -> IntervalPlot:
    """Each group's figure, and beside it the gap from the reference."""
    estimates = block.estimates[metric]
    groups = [labels for labels in block.shown(MOST_ROWS) if labels in estimates]
    is_share = metrics.is_share(metric)
    line = next((estimates[g].value for g in groups if block.is_reference(g)), None)
    spreads = [_spread(estimates[labels]) for labels in groups]
    unit: Unit = "share" if is_share else "number"
    axes = [
        _axis(
            capitalised(measure_name(metric)), spreads, unit, line, anchors=[0] if is_share else []
        )
    ]
    kind, band = _judged(block, metric)
    has_reference = any(map(block.is_reference, estimates))
    gaps = block.against_reference.get((metric, kind), {}) if has_reference else {}
    if shown_gaps := [gaps[labels] for labels in groups if labels in gaps]:
        word = "Ratio to" if kind == "ratio" else "Gap from"
        axes.append(_gap_axis(f"{word} {group_name(block.reference or {})}", shown_gaps, band))
    rows = []
    for labels in groups:
        estimate = estimates[labels]
        cells = [_plotted(axes[0], estimate)]
        if shown_gaps:
            is_reference = block.is_reference(labels)
            cells += [
                Plotted(Entry("", "reference"))
                if is_reference
                else _plotted(axes[1], gaps.get(labels))
            ]
        is_thin = estimate.value is not None and 0 < estimate.n < THIN
        rows.append(PlotRow(block.name(labels), basis(estimate), cells, is_thin))
    notes = (
        [f"Hollow dots rest on fewer than {THIN} {block.counted}."]
        if any(r.is_thin for r in rows)
        else []
    )
    notes += cut_note(len(groups), len(estimates), "groups")
    return IntervalPlot(
        capitalised(measure_name(metric)), metrics.metric(metric).meaning, axes, rows, notes
    )


def basis(estimate: Estimate) -> str:
    """The people behind a figure, or why there is no figure."""
    if estimate.undefined:
        return f"undefined: {estimate.undefined}"
    if estimate.count is not None:
        return f"{numbers.count(estimate.count)} of {numbers.count(estimate.n)}"
    return f"n = {numbers.count(estimate.n)}" if estimate.n else ""


def gap_plot(block: Block, gaps: Sequence[Gap]) -> IntervalPlot:
    """Gaps of one metric and kind that have no estimates behind them."""
    metric, shown = measure_of(gaps[0]), block.worst_first(gaps, MOST_ROWS)[:MOST_ROWS]
    kind, band = _judged(block, metric)
    title = capitalised(measure_name(metric))
    axis = _gap_axis(capitalised(gaps[0].kind), shown, band if kind == gaps[0].kind else None)
    rows = []
    for gap in shown:
        against = f"against {group_name(gap.reference)}" if gap.reference else ""
        detail = f"{against}; undefined: {gap.undefined}" if gap.undefined else against
        rows.append(PlotRow(group_name(gap.group), detail, [_plotted(axis, gap)]))
    notes = cut_note(len(shown), len(gaps), "gaps")
    return IntervalPlot(title, metrics.metric(metric).meaning, [axis], rows, notes)


def table_plot(
    table: Table,
    value: str,
    name: str,
    detail: str,
    *,
    line: float = 0,
    band: tuple[float, float] | None = None,
) -> IntervalPlot:
    """A table's `value`, `low` and `high`. `name` and `detail` are formats over its columns."""
    records = table.records()[:MOST_ROWS]
    spreads = [(as_number(r[value]), as_number(r["low"]), as_number(r["high"])) for r in records]
    as_share = value in table.percent
    axis = _axis(capitalised(spoken(value)), spreads, "share" if as_share else "number", line, band)
    rows = []
    for record, spread in zip(records, spreads, strict=True):
        words = {c: numbers.cell(v, as_share=c in table.percent) for c, v in record.items()}
        cell = Plotted(table_entry(*spread, as_share=as_share), mark(axis.scale, *spread))
        said = [detail.format_map(words), record.get("class"), record.get("undefined")]
        rows.append(PlotRow(name.format_map(words), "; ".join(str(s) for s in said if s), [cell]))
    notes = cut_note(len(records), len(table.rows))
    return IntervalPlot(table.title, table.note or "", [axis], rows, notes)

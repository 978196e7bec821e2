"""A gap period by period, with its band, the tolerance, and where an alarm and its onset fell."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from evenhand.core.results import Finding, Result, Table
from evenhand.core.wording import attributes_name, capitalised, spoken
from evenhand.presenting.findings import in_order, label
from evenhand.render.charts.panels import Panel, Record, SmallMultiples, column, points
from evenhand.render.charts.scale import AxisScale, scale_for
from evenhand.render.grids import cut_note

MOST_CHARTS, _MOST_DOTS, _WIDEST_RATIO = 6, 60, 2.5


@dataclass(frozen=True)
class Dates(AxisScale):
    """An axis of days as ordinals, marked at the starts of a few months, or else at its ends."""

    @property
    def ticks(self) -> list[tuple[float, str]]:
        first, last = (date.fromordinal(int(end)) for end in (self.low, self.high))
        months = range(
            12 * first.year + first.month - (first.day == 1), 12 * last.year + last.month
        )
        if len(months) < 2:
            return [(self.at(day.toordinal()), f"{day.day} {day:%b}") for day in (first, last)]
        stride = next((n for n in (1, 2, 3, 6) if len(months) <= 4 * n), 12 * -(-len(months) // 48))
        days = [date(month // 12, month % 12 + 1, 1) for month in months if month % stride == 0]
        return [(self.at(d.toordinal()), f"{d:%Y}" if stride > 6 else f"{d:%b %Y}") for d in days]


def timeline(table: Table, result: Result) -> Iterator[SmallMultiples]:
    rows: dict[tuple[object, object], list[Record]] = {}
    for row in table.records():
        own = rows.setdefault((row["criterion"], row["attributes"]), [])
        own.append(row | {"day": _day(row["period"])})
    drawn = [
        (finding, own)
        for finding in in_order(result.findings)
        if column(
            own := rows.get((finding.criterion, attributes_name(finding.attributes)), []), "value"
        )
    ]
    # Equalized odds cites the gap of one of its halves, which need not be drawn twice.
    cited = [(finding.worst, finding.alarm) for finding, _ in drawn]
    drawn = [each for at, each in enumerate(drawn) if cited[at] not in cited[:at]]
    for at, (finding, own) in enumerate(drawn[:MOST_CHARTS], start=1):
        first, unit = own[0], str(result.setup.get("period", "period"))
        is_ratio = first["kind"] == "ratio"
        notes = cut_note(MOST_CHARTS, len(drawn), "findings") if at == MOST_CHARTS else []
        panel = _panel(finding, own, is_ratio)
        if max(column(own, "value")) > panel.y.high:
            notes.append("A point above the axis is drawn at its top.")
        yield SmallMultiples(
            f"{capitalised(label(finding))}, {unit} by {unit}",
            f"The {spoken(str(first['metric']))} of {first['group']} "
            f"{'over' if is_ratio else 'minus'} that of {first['reference']} "
            f"{first['stratum'] or ''}".strip()
            + ".",
            f"first day of the {unit}",
            "ratio" if is_ratio else "gap in points",
            [panel],
            notes,
        )


def _day(text: object) -> int:
    return date.fromisoformat(str(text)).toordinal()


def _panel(finding: Finding, rows: list[Record], is_ratio: bool) -> Panel:
    days, limit = column(rows, "day"), finding.tolerance or 0
    x = Dates(days[0], max(days[-1], days[0] + 1), 1)
    band = (limit, 1 / limit if limit else _WIDEST_RATIO) if is_ratio else (-limit, limit)
    # A few thin periods must not flatten the rest.
    lows, highs = sorted(column(rows, "low")), sorted(column(rows, "high"), reverse=True)
    ends = [each[len(each) // 10] for each in (lows, highs) if each]
    values = sorted(column(rows, "value"))
    shown, top = [*values, *ends, *band], max(_WIDEST_RATIO, values[9 * len(values) // 10])
    y = scale_for([min(v, top) for v in shown], "number" if is_ratio else "points", snug=True)
    panel = Panel("", "", x, y)
    panel.tolerated = panel.box(x.low, x.high, *band)
    panel.guide = panel.path([(x.low, is_ratio), (x.high, is_ratio)])
    # The line breaks where a period has nobody of a group.
    for has_value, stretch in groupby(rows, lambda row: row["value"] is not None):
        if has_value:
            run = [row | {"high": y.high} if row["high"] is None else row for row in stretch]
            panel.line += panel.path(points(run, "day", "value"))
            panel.band += panel.area(points(run, "day", "low"), points(run, "day", "high"))
            if len(run) == 1 or len(rows) <= _MOST_DOTS:
                panel.dots += panel.spots(points(run, "day", "value"))
    marked = {"onset": finding.onset, "alarm": finding.alarm}
    panel.marks = [(x.at(_day(day)), name) for name, day in marked.items() if day]
    panel.detail = (
        f"Likely onset {finding.onset}; alarm {finding.alarm}." if finding.alarm else "No alarm."
    )
    return panel

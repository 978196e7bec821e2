"""Tables with every cell put into words, which the terminal, Markdown and HTML only lay out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, NamedTuple, cast

from msgspec.structs import replace

from evenhand.core import numbers
from evenhand.core.metrics import METRICS, is_share
from evenhand.core.results import BY_SEVERITY, Cell, Estimate, Finding, Gap, Table
from evenhand.core.tables import GAP_CHANGES
from evenhand.core.wording import attributes_name, capitalised, group_name, listed, spoken
from evenhand.presenting.findings import most_severe
from evenhand.render.blocks import Block, measure_name, measure_of

_ACRONYMS = ("auc", "ndkl", "fpr", "tpr", "ppv")
_IDENTIFIERS = ("row", "year", "line", "seed")
_ON_P_VALUES = (
    "A gap's own interval and p are about that gap alone. Adjusted p allows for every test in the "
    "run, judged or not. A verdict rests on neither p, but on the joint interval, which allows for "
    "the judged gaps only."
)


class Entry(NamedTuple):
    """One cell of a grid, in words."""

    text: str
    interval: str = ""
    verdict: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text


@dataclass
class Grid:
    """A table whose every cell is already in words."""

    kind: ClassVar[str] = "grid"
    title: str
    header: list[str]
    rows: list[list[Entry]]
    numeric: list[bool]
    notes: list[str] = field(default_factory=list)

    def transposed(self) -> "Grid":
        """A grid of one row, turned to run down the page."""
        name, *entries = self.rows[0]
        rows = [[Entry(h), entry] for h, entry in zip(self.header[1:], entries, strict=True)]
        return Grid(self.title, ["measure", name.text], rows, [False, True], self.notes)


def entry_of(record: Estimate | Gap | None) -> Entry:
    if record is None:
        return Entry("")
    return Entry(numbers.value_of(record), numbers.bounds_of(record))


def cut_note(shown: int, total: int, things: str = "rows") -> list[str]:
    if shown >= total:
        return []
    return [f"{shown:,} of {total:,} {things} are shown; the saved result has them all."]


def verdict_grid(findings: Sequence[Finding], most: int) -> Grid:
    """Attribute sets against criteria, with the fewer of the two across."""
    criteria = list(dict.fromkeys(finding.criterion for finding in findings))
    by_row: dict[str, dict[str, list[Finding]]] = {}
    for finding in findings:
        name = attributes_name(finding.attributes) or "everyone"
        name += f" ({finding.target})" if finding.target else ""
        by_row.setdefault(name, {}).setdefault(finding.criterion, []).append(finding)
    rows = []
    for name, by_criterion in by_row.items():
        verdicts = [most_severe(by_criterion.get(each, ())) or "" for each in criteria]
        rows.append([Entry(name), *(Entry(verdict, verdict=verdict) for verdict in verdicts)])
    if len(rows) > most:
        rows.sort(key=lambda row: min(BY_SEVERITY.index(e.verdict) for e in row if e.verdict))
    header = ["compared by", *map(spoken, criteria)]
    if len(rows) < min(len(criteria), 5):
        turned = [[Entry(header[at]), *(row[at] for row in rows)] for at in range(1, len(header))]
        header, rows = ["criterion", *(f"by {row[0].text}" for row in rows)], turned
        header = ["everyone" if name == "by everyone" else name for name in header]
    return Grid("Verdicts", header, rows[:most], [False] * len(header), cut_note(most, len(rows)))


def estimate_grid(block: Block, metrics: Sequence[str], most: int, *, gaps: bool = False) -> Grid:
    """Groups down, metrics across; with `gaps`, each metric's gaps from the reference too."""
    groups = block.shown(most)
    sized = any(block.people.values())
    header = [attributes_name(block.attributes) or "group", *([block.counted] if sized else [])]
    rows = [
        [
            Entry(block.name(labels) + (" *" if block.is_reference(labels) else "")),
            *([Entry(numbers.count(block.people[labels]))] if sized else []),
        ]
        for labels in groups
    ]
    reasons: dict[str, None] = {}
    for metric in metrics:
        estimates = block.estimates[metric]
        header.append(measure_name(metric))
        for labels, row in zip(groups, rows, strict=True):
            estimate = estimates.get(labels)
            row.append(entry_of(estimate))
            if estimate and estimate.undefined:
                reasons[estimate.undefined] = None
        for (name, kind), by_group in block.against_reference.items() if gaps else ():
            if name == metric:
                header.append(kind)
                for labels, row in zip(groups, rows, strict=True):
                    row.append(entry_of(by_group.get(labels)))
    notes = ["* The reference group."] if any(map(block.is_reference, groups)) else []
    notes += [f"{numbers.MISSING} undefined: {listed(list(reasons), most=3)}"] if reasons else []
    notes += cut_note(len(groups), len(block.people), "groups")
    title = capitalised(block.scope)
    return Grid(title, header, rows, [False] + [True] * (len(header) - 1), notes)


def gap_grid(title: str, gaps: Sequence[Gap], most: int, *, in_full: bool = False) -> Grid:
    """A gap a row; `in_full` adds the joint interval."""
    columns: dict[str, Callable[[Gap], Entry]] = {}
    if any(gap.stratum for gap in gaps):
        columns["stratum"] = lambda gap: Entry(
            ", ".join(f"{column} {value}" for column, value in (gap.stratum or {}).items())
        )
    columns["group"] = lambda gap: Entry(group_name(gap.group))
    columns["against"] = lambda gap: Entry(group_name(gap.reference) if gap.reference else "")
    columns["measure"] = lambda gap: Entry(
        measure_name(measure_of(gap)) + (", ratio" if gap.kind == "ratio" else "")
    )
    names = list(columns)
    columns["gap"] = entry_of
    if in_full:
        columns["joint interval"] = lambda gap: Entry(
            numbers.bounds(gap.joint_low, gap.joint_high, numbers.style_of(gap)) or numbers.MISSING
        )
    reasons = list(dict.fromkeys(gap.undefined for gap in gaps[:most] if gap.undefined))
    notes = [f"{numbers.MISSING} undefined: {listed(reasons, most=3)}"] if reasons else []
    if any(gap.p_adjusted is not None for gap in gaps):
        columns["p"] = lambda gap: Entry(numbers.p_value(gap.p_value))
        columns["adjusted p"] = lambda gap: Entry(numbers.p_value(gap.p_adjusted))
        notes.append(_ON_P_VALUES)
    header, rows = list(columns), [[cell(gap) for cell in columns.values()] for gap in gaps[:most]]
    numeric = [at >= len(names) for at in range(len(header))]
    return Grid(title, header, rows, numeric, notes + cut_note(most, len(gaps), "gaps"))


def table_grid(table: Table, most: int) -> Grid:
    """An analysis's own table. `x`, `x_low` and `x_high` become one column, as do `low`, `high`."""
    columns = table.columns
    if GAP_CHANGES.fits(table):
        return _change_grid(table, most)
    interval_of: dict[int, tuple[int, int]] = {}
    for at, name in enumerate(columns):
        if f"{name}_low" in columns and f"{name}_high" in columns:
            interval_of[at] = columns.index(f"{name}_low"), columns.index(f"{name}_high")
        elif columns[at + 1 : at + 3] == ("low", "high"):
            interval_of[at] = at + 1, at + 2
    folded = {at for pair in interval_of.values() for at in pair}
    kept = [at for at in range(len(columns)) if at not in folded]
    shown = table.rows[:most]

    styles = {at: numbers.column_style([as_number(row[at]) for row in shown]) for at in kept}

    def entry(row: Sequence[Cell], at: int) -> Entry:
        name, value = columns[at], row[at]
        as_share = name in table.percent
        if isinstance(value, str):
            if not at and row_name(table, value) != value:
                return Entry(str(row_name(table, value)))
            if name in ("metric", "criterion") or (name == "measure" and value in METRICS):
                return Entry(spoken(value))
            return Entry(value, verdict=value * (value in BY_SEVERITY and "verdict" in name))
        if value is not None and (name in _IDENTIFIERS or name.endswith("_row")):
            return Entry(str(value))
        if isinstance(value, float) and (style := _customary_style(table, name)):
            ends = [as_number(row[end]) for end in interval_of.get(at, ())] or [None, None]
            return Entry(style(float(value or 0)), numbers.bounds(ends[0], ends[1], style))
        if at not in interval_of:
            is_plain = as_share or not isinstance(value, float)
            return Entry(
                numbers.cell(value, as_share=as_share)
                if is_plain
                else styles[at](float(value or 0))
            )
        low, high = (as_number(row[end]) for end in interval_of[at])
        if name.endswith("ratio") and value is not None and not as_share:
            return Entry(numbers.ratio(value), numbers.bounds(low, high, numbers.ratio))
        return table_entry(value, low, high, as_share=as_share)

    numeric = [any(as_number(row[at]) is not None for row in shown) for at in kept]
    notes = [*filter(None, [table.note]), *cut_note(most, len(table.rows))]
    rows = [[entry(row, at) for at in kept] for row in shown]
    return Grid(table.title, [heading(table, columns[at]) for at in kept], rows, numeric, notes)


def row_name(table: Table, first: Cell) -> Cell:
    """The words for a first cell that is a code. Only a column named `figure` holds codes."""
    return table.headings.get(str(first), first) if table.columns[0] == "figure" else first


def is_p_value(column: str) -> bool:
    return column == "p_value" or column.endswith("_p")


def _customary_style(table: Table, column: str) -> numbers.Style | None:
    if column in table.decimals:
        return partial(numbers.fixed, decimals=table.decimals[column])
    return numbers.p_value if is_p_value(column) else None


def heading(table: Table, column: str) -> str:
    if column in table.headings:
        return table.headings[column]
    words = column.split("_")
    return " ".join(word.upper() if word in _ACRONYMS else word for word in words)


def _change_grid(table: Table, most: int) -> Grid:
    """Each row is in the unit of its own gap."""
    rows = []
    for record in table.records()[:most]:
        metric, is_ratio = cast(str, record["metric"]), record["kind"] == "ratio"
        like = Gap(
            metric=metric, kind="ratio" if is_ratio else "difference", group={}, reference={}
        )
        before, after, change, low, high = (
            as_number(record[c]) for c in ("before", "after", "change", "low", "high")
        )
        moved = entry_of(replace(like, value=change, low=low, high=high))
        name = f"{spoken(metric)}{' ratio' if is_ratio else ''}: {record['group']}"
        rows.append(
            [
                Entry(f"{name} against {record['reference']}" if record["reference"] else name),
                *(
                    entry_of(replace(like, value=value))
                    if record["reference"]
                    else Entry(numbers.cell(value, as_share=is_share(metric)))
                    for value in (before, after)
                ),
                moved._replace(text=("×" if is_ratio and change is not None else "") + moved.text),
                Entry(str(record["status"])),
            ]
        )
    header = ["gap", "before", "after", "change", "status"]
    notes = [*filter(None, [table.note]), *cut_note(most, len(table.rows), "gaps")]
    return Grid(table.title, header, rows, [False, True, True, True, False], notes)


def table_entry(
    value: float | None, low: float | None = None, high: float | None = None, *, as_share: bool
) -> Entry:
    if value is None:
        return Entry(
            numbers.MISSING,
            numbers.bounds(low, high, numbers.share if as_share else numbers.number),
        )
    style = numbers.share if as_share else numbers.precise_enough(value, low, high)
    if low == high == value:
        return Entry(style(value))
    return Entry(style(value), numbers.bounds(low, high, style))


def as_number(value: object) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None

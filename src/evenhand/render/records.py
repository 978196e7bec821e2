"""A result's parts as flat rows of raw values, for frames, CSV files and workbooks."""

from collections.abc import Sequence
from typing import Any

from evenhand.core.errors import NotFoundError, suggest
from evenhand.core.results import Cell, Estimate, Finding, Gap, Group, Result, Table
from evenhand.core.wording import attributes_name

PARTS = ("findings", "estimates", "gaps")
_RARE = ("period", "feature", "alarm", "onset")
_ESTIMATE = ("value", "low", "high", "n", "count", "method", "undefined")
_GAP = (
    *("value", "low", "high", "joint_low", "joint_high", "p_value", "p_adjusted"),
    *("method", "test", "undefined"),
)


def flat(result: Result, part: str) -> Table:
    """The "findings", "estimates" or "gaps" as a table, or the result's table of that name."""
    if part == "findings":
        rows = [_finding(each) for each in result.findings]
        return _table(part, _FINDING_COLUMNS, rows, result.findings)
    if part == "estimates":
        columns = ("metric", "attributes", "group", "stratum", "target", *_ESTIMATE)
        rows = [[e.metric, *_place(e), *_fields(e, _ESTIMATE)] for e in result.estimates]
        return _table(part, columns, rows, result.estimates)
    if part == "gaps":
        names = ("metric", "kind", "attributes", "group", "stratum", "target", "reference", *_GAP)
        rows = [
            [gap.metric, gap.kind, *_place(gap), labels(gap.reference), *_fields(gap, _GAP)]
            for gap in result.gaps
        ]
        return _table(part, names, rows, result.gaps)
    choices = [*PARTS, *(table.name for table in result.tables)]
    if part not in choices:
        raise NotFoundError(f'this result has no part "{part}"; {suggest(part, choices)}')
    return result.table(part)


def labels(group: Group) -> str:
    return " × ".join(group.values())


def _table(
    name: str, columns: tuple[str, ...], rows: list[list[Cell]], records: Sequence[Any]
) -> Table:
    more = [key for key in _RARE if any(getattr(each, key, None) for each in records)]
    rows = [row + _fields(each, more) for row, each in zip(rows, records, strict=True)]
    return Table(name=name, title=name.capitalize(), columns=(*columns, *more), rows=rows)


def _place(record: Estimate | Gap) -> list[Cell]:
    stratum = ", ".join(f"{column}={value}" for column, value in (record.stratum or {}).items())
    return [
        attributes_name(list(record.group)),
        labels(record.group),
        stratum or None,
        record.target,
    ]


def _fields(record: Estimate | Gap, names: Sequence[str]) -> list[Any]:
    return [getattr(record, name) for name in names]


_WORST = ("metric", "kind", "value", "low", "high", "joint_low", "joint_high")
_FINDING_COLUMNS = (
    *("criterion", "attributes", "target", "verdict", "tolerance", "group", "reference"),
    *_WORST,
    *("coverage", "summary", "next_step"),
)


def _finding(finding: Finding) -> list[Cell]:
    gap = finding.worst
    worst = [labels(gap.group), labels(gap.reference), *_fields(gap, _WORST)] if gap else []
    return [
        finding.criterion,
        attributes_name(finding.attributes),
        finding.target,
        finding.verdict,
        finding.tolerance,
        *(worst or [None] * (2 + len(_WORST))),
        finding.coverage,
        finding.summary,
        finding.next_step,
    ]

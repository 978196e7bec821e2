"""Results as CSV and as a workbook. No text in either can become a formula."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

from evenhand.core.results import Cell, Result, Table
from evenhand.render import method
from evenhand.render.digest import Digest
from evenhand.render.plan_notes import plan_notes
from evenhand.render.records import PARTS, flat
from evenhand.render.text import printable, shortened

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_SHEET_NAME_LIMIT, _CELL_LIMIT, _ROW_LIMIT = 31, 32_767, 1_048_575


def as_csv(results: Sequence[Result], part: str | None = None) -> bytes:
    """Findings, estimates and gaps in one long table, or else the part named."""
    rows: list[dict[str, Cell]] = []
    columns: dict[str, None] = {}
    for place, result in enumerate(results, start=1):
        labels: dict[str, Cell] = {}
        if len(results) > 1:
            labels = {"result": place, "analysis": result.analysis}
        for name in [part] if part else PARTS:
            table = flat(result, name)
            labels |= {} if part else {"part": name}
            columns |= dict.fromkeys([*labels, *table.columns])
            rows += [labels | record for record in table.records()]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    # Without the byte-order mark, Excel reads the file in the local code page.
    return text.getvalue().encode("utf-8-sig")


def _inert(value: Cell) -> Cell:
    if not isinstance(value, str):
        return value
    # Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
    return ";".join(
        f"'{piece}" if _FORMULA.match(piece) and not _PLAIN_NUMBER.fullmatch(piece) else piece
        for piece in printable(value).split(";")
    )


def as_workbook(results: Sequence[Result], plan: Mapping[str, Any] | None = None) -> bytes:
    """A summary sheet, then a sheet for each part of each result."""
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        _add_sheet(book, "Summary", _summary(results, plan))
        for place, result in enumerate(results, start=1):
            for table in [*(flat(result, part) for part in PARTS), *result.tables]:
                name = f"{place} {table.name}" if len(results) > 1 else table.name
                for start in range(0, len(table.rows), _ROW_LIMIT):
                    _add_sheet(book, name, table, start)
    return content.getvalue()


def _summary(results: Sequence[Result], plan: Mapping[str, Any] | None) -> Table:
    digest = Digest(results, plan)
    lines = [("Title", digest.title)]
    if page := digest.first_page:
        lines.append(("Headline", page.headline))
        lines += [(answer.question, str(answer)) for answer in page.answers]
    lines += [(note.heading, text) for note in plan_notes(plan) for text in note.paragraphs]
    for place, shown in enumerate(digest.presenters, start=1):
        result = shown.result
        if len(results) > 1:
            lines += [("", ""), (f"Result {place}", shown.title)]
        lines.append(("Conclusion", shown.conclusion))
        lines += [("Reading", sentence) for sentence in shown.reading]
        lines += [("Warning", sentence) for sentence in result.warnings]
        lines += [("Assumption", sentence) for sentence in result.assumptions]
        lines += [(f"Note on {table.name}", table.note) for table in result.tables if table.note]
        lines.append(("Columns low and high", f"The ends of the {shown.interval_name}."))
        lines += [*method.facts(result), ("Command", shown.command)]
    return Table(name="summary", title="Summary", columns=("item", "text"), rows=lines)


def _add_sheet(book: Any, name: str, table: Table, start: int = 0) -> None:
    sheet = book.add_worksheet(_free_name(book, name))
    rows = table.rows[start : start + _ROW_LIMIT]
    heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#EEF1F4"})
    for at, column in enumerate(table.columns):
        longest = max([len(column), *(len(r[at]) for r in rows if isinstance(r[at], str))])  # type: ignore[arg-type]
        style: dict[str, Any] = {"valign": "top", "text_wrap": longest > 80}
        if column in table.percent:
            style["num_format"] = "0.0%"
        sheet.set_column(at, at, min(max(longest + 3, 11), 90), book.add_format(style))
        sheet.write_string(0, at, printable(column), heading)
        for line, row in enumerate(rows, start=1):
            value = row[at]
            # `write` would guess, and make formulas and links out of text.
            if isinstance(value, str):
                sheet.write_string(line, at, shortened(printable(value), _CELL_LIMIT))
            elif isinstance(value, bool):
                sheet.write_boolean(line, at, value)
            elif value is not None:
                sheet.write_number(line, at, value)
    sheet.freeze_panes(1, 0)
    if table.name != "summary":
        sheet.autofilter(0, 0, len(rows), len(table.columns) - 1)


def _free_name(book: Any, wanted: str) -> str:
    taken = {"history", *(sheet.name.casefold() for sheet in book.worksheets())}
    name = stem = re.sub(r"[^\w ]", "_", wanted)[:_SHEET_NAME_LIMIT] or "table"
    copy = 1
    while name.casefold() in taken:
        copy += 1
        name = f"{stem[: _SHEET_NAME_LIMIT - 5]} {copy}"
    return name

"""Results as CSV and as a workbook. No text in either can become a formula."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from evenhand.core import numbers
from evenhand.core.messages import without_directions
from evenhand.core.results import Cell, Result, Table
from evenhand.core.wording import capitalised
from evenhand.presenting import Presenter
from evenhand.presenting.findings import in_order
from evenhand.render import filing, method
from evenhand.render.digest import Digest
from evenhand.render.grids import heading, is_p_value, row_name
from evenhand.render.plan_notes import plan_notes
from evenhand.render.records import PARTS, flat
from evenhand.render.text import printable, shortened

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_SHEET_NAME_LIMIT, _CELL_LIMIT, _ROW_LIMIT = 31, 32_767, 1_048_575
_FILED_ROW_LIMIT = _ROW_LIMIT - 6
_TITLE = {"bold": True, "font_size": 14}
_HEADING = {"bold": True, "bottom": 1, "bg_color": "#EEF1F4"}
_FILED_HEADING = _HEADING | {"text_wrap": True, "valign": "top"}
_Lines = list[tuple[str, str]]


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


def as_workbook(
    results: Sequence[Result], plan: Mapping[str, Any] | None = None, *, is_filing: bool = False
) -> bytes:
    """A summary sheet, then a sheet for each part of each result. A filing has a profile's tables
    before those, laid out to be printed, and the method on a sheet of its own."""
    import xlsxwriter

    content, digest = io.BytesIO(), Digest(results, plan)
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        if is_filing:
            for section in filing.sections_of(digest.presenters):
                for table in section.tables:
                    _add_filed(book, table, [digest.title, section.title])
            _add_sheet(
                book, "Summary", _lines([("Title", digest.title), *_each(digest, _findings)])
            )
            sources = [row for each in filing.sources_of(digest.presenters) for row in each.rows]
            sources = [(capitalised(str(name)), text) for name, text in sources]
            own = [
                (a, b if a == "Command" else without_directions(b))
                for a, b in _each(digest, _method)
            ]
            methods = [*_written(plan), *sources, *own]
            _add_sheet(book, "Method", _lines(methods))
        else:
            each = _each(digest, lambda shown: [("Conclusion", shown.conclusion), *_method(shown)])
            _add_sheet(book, "Summary", _lines([*_opening(digest), *_written(plan), *each]))
        for place, result in enumerate(results, start=1):
            every = [*(flat(result, part) for part in PARTS), *result.tables]
            for table in filing.backing_tables(result) if is_filing else every:
                name = f"{place} {table.name}" if len(results) > 1 else table.name
                for start in range(0, len(table.rows), _ROW_LIMIT):
                    _add_sheet(book, name, table, start)
    return content.getvalue()


def _lines(lines: Sequence[Sequence[Cell]]) -> Table:
    return Table(name="summary", title="Summary", columns=("item", "text"), rows=lines)


def _opening(digest: Digest) -> _Lines:
    lines = [("Title", digest.title)]
    if page := digest.first_page:
        lines.append(("Headline", page.headline))
        lines += [(answer.question, str(answer)) for answer in page.every_answer]
        lines += [("Also", note) for note in page.notes]
    return lines


def _written(plan: Mapping[str, Any] | None) -> _Lines:
    return [(note.heading, text) for note in plan_notes(plan) for text in note.paragraphs]


def _each(digest: Digest, lines_of: Callable[[Presenter], _Lines]) -> _Lines:
    lines: _Lines = []
    for place, shown in enumerate(digest.presenters, start=1):
        if len(digest.presenters) > 1:
            lines += [("", ""), (f"Result {place}", shown.title)]
        lines += lines_of(shown)
    return lines


def _findings(shown: Presenter) -> _Lines:
    digest = Digest([shown.result])
    lines = [(answer.question, str(answer)) for answer, _ in shown.customary]
    if digest.verdict and (page := digest.first_page):
        lines.append(("Evenhand's verdict", f"{capitalised(digest.verdict_name)}. {page.headline}"))
    lines += [(capitalised(f.verdict), f.summary) for f in in_order(shown.result.findings)]
    return [(name, without_directions(text)) for name, text in lines]


def _method(shown: Presenter) -> _Lines:
    result = shown.result
    return [
        *(("Reading", sentence) for sentence in shown.reading),
        *(("Warning", sentence) for sentence in result.warnings),
        *(("Assumption", sentence) for sentence in result.assumptions),
        *((f"Note on {table.name}", table.note) for table in result.tables if table.note),
        ("Columns low and high", f"The ends of the {shown.interval_name}."),
        *method.facts(result),
        ("Command", shown.command),
    ]


def _add_filed(book: Any, table: Table, context: Sequence[str]) -> None:
    """A table as a reader files it: with its title, its headings in words, and its note."""
    for start in range(0, len(table.rows), _FILED_ROW_LIMIT):
        sheet = book.add_worksheet(_free_name(book, " ".join(re.findall(r"\w+", table.title))))
        own = table.rows[start : start + _FILED_ROW_LIMIT]
        rows = [[row_name(table, row[0]), *row[1:]] for row in own]
        sheet.write_string(0, 0, printable(table.title), book.add_format(_TITLE))
        sheet.write_string(1, 0, printable(". ".join(filter(None, context))))
        width = 0
        for at, column in enumerate(table.columns):
            name, values = capitalised(heading(table, column)), [row[at] for row in rows]
            is_text = any(isinstance(each, str) for each in values)
            side = {"align": "left", "indent": 1} if is_text else {"align": "right"}
            words = [*name.split(), *(each for each in values if isinstance(each, str))]
            size = min(max(max(map(len, words)) + 4, 12), 60)
            style = side | {"num_format": _number_format(table, column, values), "valign": "top"}
            sheet.set_column(at, at, size, book.add_format(style | {"text_wrap": size == 60}))
            sheet.write_string(3, at, printable(name), book.add_format(_FILED_HEADING | side))
            answers = (numbers.cell(each) if isinstance(each, bool) else each for each in values)
            _write_column(sheet, 4, at, answers)
            width += size
        if table.note:
            line, style = len(rows) + 5, book.add_format({"text_wrap": True, "valign": "top"})
            sheet.merge_range(line, 0, line, max(len(table.columns) - 1, 1), "", style)
            sheet.write_string(line, 0, shortened(printable(table.note), _CELL_LIMIT), style)
            sheet.set_row(line, 15 * (len(table.note) // width + 2))
        sheet.set_row(3, 48)
        sheet.freeze_panes(4, 0)
        sheet.autofilter(3, 0, len(rows) + 3, len(table.columns) - 1)
        sheet.repeat_rows(3)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)


def _number_format(table: Table, column: str, values: Sequence[Cell]) -> str:
    """The ends of an interval are shown as its value is."""
    at = table.columns.index(column)
    own = table.columns[at - 1 - (column == "high")] if column in ("low", "high") else column
    own = own.removesuffix("_low").removesuffix("_high")
    if own in table.percent:
        return "0.0%"
    if is_p_value(own):
        return '[<0.001]"<0.001";0.000'
    if own in table.decimals:
        return "#,##0." + "0" * table.decimals[own]
    return "#,##0.000" if any(isinstance(v, float) and v % 1 for v in values) else "General"


def _write_column(sheet: Any, first: int, at: int, values: Iterable[Cell]) -> None:
    for line, value in enumerate(values, start=first):
        # `write` would guess, and make formulas and links out of text.
        if isinstance(value, str):
            sheet.write_string(line, at, shortened(printable(value), _CELL_LIMIT))
        elif isinstance(value, bool):
            sheet.write_boolean(line, at, value)
        elif value is not None:
            sheet.write_number(line, at, value)


def _add_sheet(book: Any, name: str, table: Table, start: int = 0) -> None:
    sheet = book.add_worksheet(_free_name(book, name))
    rows = table.rows[start : start + _ROW_LIMIT]
    header = book.add_format(_HEADING)
    for at, column in enumerate(table.columns):
        longest = max([len(column), *(len(r[at]) for r in rows if isinstance(r[at], str))])  # type: ignore[arg-type]
        style: dict[str, Any] = {"valign": "top", "text_wrap": longest > 80}
        if column in table.percent:
            style["num_format"] = "0.0%"
        sheet.set_column(at, at, min(max(longest + 3, 11), 90), book.add_format(style))
        sheet.write_string(0, at, printable(column), header)
        _write_column(sheet, 1, at, (row[at] for row in rows))
    sheet.fit_to_pages(1, 0)
    sheet.freeze_panes(1, 0)
    if table.name != "summary":
        sheet.autofilter(0, 0, len(rows), len(table.columns) - 1)


def _free_name(book: Any, wanted: str) -> str:
    taken = {"history", *(sheet.name.casefold() for sheet in book.worksheets())}
    name = stem = re.sub(r"[^\w ]", "_", wanted)[:_SHEET_NAME_LIMIT].strip() or "table"
    copy = 1
    while name.casefold() in taken:
        copy += 1
        name = f"{stem[: _SHEET_NAME_LIMIT - 5]} {copy}"
    return name

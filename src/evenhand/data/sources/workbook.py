"""Excel and OpenDocument workbooks, read as the text of one sheet."""

from __future__ import annotations

import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, tee
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from evenhand.core.errors import (
    BadFileError,
    BadOptionsError,
    NotFoundError,
    TooLargeError,
    suggest,
)
from evenhand.core.messages import coded
from evenhand.data.engines.base import first_line
from evenhand.data.messages import counted, quoted, quoted_list
from evenhand.data.options import InputOptions
from evenhand.data.sources.archives import check_size
from evenhand.data.sources.delimited import DelimitedFile, SheetPlace, write_records
from evenhand.data.sources.headers import Header
from evenhand.data.sources.layout import Record
from evenhand.data.sources.sheet_extent import is_sparse
from evenhand.data.sources.sheet_marks import UNCALCULATED, Marks, read_marks
from evenhand.data.sources.streams import Scratch
from evenhand.data.values.words import is_number

_BYTES_A_CELL = 64
_RECALCULATE = "open the workbook in a spreadsheet program, recalculate it and save it"


def open_sheet(
    name: str, path: Path, options: InputOptions, scratch: Scratch, notes: list[str]
) -> DelimitedFile:
    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(name, sum(member.file_size for member in archive.infolist()), options)
        content, marks = read_marks(path.read_bytes())
        book = fastexcel.read_excel(content)
        sheet = _choose(name, book, marks or {}, options)
        numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float")
        records = _records(sheet.to_arrow(), as_numbers := numbers.to_arrow())
    except (fastexcel.FastExcelError, zipfile.BadZipFile, ParseError, KeyError) as error:
        raise BadFileError(
            f"cannot read {name} as a workbook ({first_line(error)}); unpack it if it is an "
            "archive, remove its password if it has one, or save it again as xlsx or CSV"
        ) from error
    left = sheet.available_columns()[0].absolute_index if sheet.width else 0
    if marks is None:
        notes.append(
            coded(
                "sheet_marks_unseen",
                f"In {name}, merged cells and hidden rows cannot be seen: a merged cell gives only "
                "its first row a value, and hidden rows count. Save it as xlsx if it has either.",
            )
        )
    elif sheet.width and sheet.name in marks:
        records = _as_shown(name, records, marks[sheet.name], left, notes)
    bare: Counter[str] = Counter()
    records, every = tee(records)
    kept: list[int] = []

    def watch(header: Header, rows: Iterator[Record]) -> Iterator[Record]:
        if UNCALCULATED in header.names:
            raise BadFileError(f"{name} has formulas with no result for names; {_RECALCULATE}")
        numbered = islice(enumerate(every), header.start, None)
        for row in rows:
            kept.append(next(at for at, own in numbered if [*own[: len(row)]] == [*row]))
            if UNCALCULATED in row:
                bare.update(c for c, v in zip(header.names, row, strict=True) if v == UNCALCULATED)
            yield row

    part = write_records(name, records, options, scratch, watch)
    faults = {
        column: f"{name}: {quoted(column)} has {counted(cells, 'formula')} with no stored result, "
        f"or a placeholder 0, as when a program wrote the file; {_RECALCULATE}"
        for column, cells in bare.items()
    }
    columns = zip(part.header, as_numbers.columns, strict=False)
    typed = {column for column, values in columns if values.null_count < len(values)}
    return replace(part, faults=faults, place=SheetPlace(path, sheet.name, left, kept, typed))


def _as_shown(
    name: str, records: Iterator[Record], marks: Marks, left: int, notes: list[str]
) -> Iterator[Record]:
    """The records with merged cells filled down. Across, a merged title would pass for names."""
    starts: dict[int, list[tuple[int, range]]] = {}
    for column, rows in marks.merged:
        if len(rows) > 1 and column >= left:
            starts.setdefault(rows.start, []).append((column - left, rows))
    hiding = sorted(marks.hidden, key=lambda rows: -rows.start)
    running: dict[int, tuple[str, range]] = {}
    filled = hidden = 0
    for row, record in enumerate(records):
        while hiding and hiding[-1].stop <= row:
            hiding.pop()
        hidden += bool(hiding) and row in hiding[-1] and any(record)
        # A row with nothing of its own is nobody.
        if running and any(record):
            record = list(record)
            for at, (value, rows) in running.items():
                if row in rows:
                    record[at] = value
                    filled += 1
        for at, rows in starts.get(row, ()):
            if at < len(record) and record[at]:
                running[at] = record[at], rows
        yield record
    if filled:
        notes.append(
            coded(
                "merged_cells",
                f"In {name}, merged cells are filled down into {counted(filled, 'cell')}.",
            )
        )
    if hidden:
        notes.append(
            coded(
                "hidden_rows",
                f"In {name}, {counted(hidden, 'hidden row')} counted like the rest. To leave rows "
                "out, delete them or give --where.",
            )
        )
    if errors := marks.errors:
        notes.append(
            coded(
                "cell_errors",
                f"In {name}, read as missing: {counted(errors.total(), 'error cell')} "
                f"({quoted_list(sorted(errors))}).",
            )
        )
    if marks.zero_columns:
        notes.append(
            coded(
                "formulas_zero",
                f"In {name}, every formula gives 0 (column {quoted_list(marks.zero_columns)}), "
                f"which may be a placeholder; {_RECALCULATE}.",
            )
        )


def _check_extent(name: str, title: str, marks: Marks, options: InputOptions) -> None:
    """The reader lays out every cell up to the last one, and every use of a shared text."""
    rows, columns, cells = marks.extent
    limit = options.max_workbook_size * 1e6
    if is_sparse(rows, columns, cells) and rows * columns * _BYTES_A_CELL > limit:
        raise TooLargeError(
            f"{name}: the sheet {quoted(title)} has only {counted(cells, 'value')}, but they reach "
            f"to row {rows:,} and column {columns:,}; delete the stray cells beyond the table, or "
            "raise --max-workbook-size"
        )
    check_size(name, marks.text_bytes, options)


def _choose(name: str, book: Any, marks: Mapping[str, Marks], options: InputOptions) -> Any:
    chosen = options.sheet

    def load(title: str) -> Any:
        _check_extent(name, title, marks.get(title, Marks()), options)
        return book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")

    titles = book.sheet_names
    if chosen is not None:
        for title in sorted(titles, key=lambda title: title != chosen):
            if title.strip().lower() == chosen.strip().lower():
                return load(title)
        if chosen.isdecimal() and 1 <= int(chosen) <= len(titles):
            return load(titles[int(chosen) - 1])
        hint = suggest(chosen, titles)
        raise NotFoundError(f"{name} has no sheet {quoted(chosen)}; {hint}")
    sheets = [load(title) for title in titles]
    tables = [s for s in sheets if s.height > 1 and s.width > 1 and s.visible == "visible"]
    tables = tables or [sheet for sheet in sheets if sheet.height] or sheets[:1]
    if len(tables) > 1:
        raise BadOptionsError(
            f"{name} has tables on the sheets {quoted_list(sheet.name for sheet in tables)}; "
            "choose one with --sheet NAME"
        )
    return tables[0]


def _records(texts: Any, numbers: Any) -> Iterator[Record]:
    step = 10_000
    for start in range(0, texts.num_rows, step):
        pairs = zip(
            texts.slice(start, step).columns, numbers.slice(start, step).columns, strict=True
        )
        columns = [map(_cell, text.to_pylist(), number.to_pylist()) for text, number in pairs]
        yield from zip(*columns, strict=True)


def _cell(text: str | None, number: float | None) -> str:
    """The reader's text for a number has nine decimals. That is too few to keep it on its side of
    a threshold, and too many for 1234567890.12, which it gives as 1234567890.119999886."""
    if text and number is not None and is_number(text):
        is_rounded = "." in text and text == f"{number:.9f}".rstrip("0") and abs(number) > 1e6
        if is_rounded or float(text) != number:
            return repr(number)
    return text or ""

"""Excel and OpenDocument workbooks, read as the text of one sheet."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evenhand.data.engines.base import first_line
from evenhand.data.messages import listed, quoted
from evenhand.data.options import InputOptions
from evenhand.data.sources.delimited import Part, write_records
from evenhand.data.sources.streams import Scratch
from evenhand.data.values.words import is_number
from evenhand.errors import InputError, suggest


def open_sheet(
    name: str, path: Path, options: InputOptions, scratch: Scratch, notes: list[str]
) -> Part:
    import fastexcel

    try:
        _check_size(name, path, options.max_workbook_size)
        book = fastexcel.read_excel(path.read_bytes())
        sheet = _choose(name, book, options.sheet)
        numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float")
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(
            f"cannot read {name} as a workbook ({first_line(error)}); unpack it if it is an "
            "archive, remove its password if it has one, or save it again as xlsx or CSV"
        ) from error
    copy, header = write_records(
        name, _records(sheet.to_arrow(), numbers.to_arrow()), options, scratch, notes
    )
    return Part(name, copy, header, is_tidy=True)


def _check_size(name: str, path: Path, limit_mb: int) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > limit_mb * 1e6:
            raise InputError(
                f"{name} unpacks to {size / 1e6:,.0f} MB, over the limit of {limit_mb:,} MB; "
                "save it as CSV, or raise --max-workbook-size"
            )


def _choose(name: str, book: Any, chosen: str | None) -> Any:
    def load(title: str) -> Any:
        return book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")

    titles = book.sheet_names
    if chosen is not None:
        for title in sorted(titles, key=lambda title: title != chosen):
            if title.strip().lower() == chosen.strip().lower():
                return load(title)
        if chosen.isdecimal() and 1 <= int(chosen) <= len(titles):
            return load(titles[int(chosen) - 1])
        hint = suggest(chosen, titles)
        raise InputError(f"{name} has no sheet {quoted(chosen)}; {hint}")
    sheets = [load(title) for title in titles]
    tables = [s for s in sheets if s.height > 1 and s.width > 1 and s.visible == "visible"]
    tables = tables or [sheet for sheet in sheets if sheet.height] or sheets[:1]
    if len(tables) > 1:
        raise InputError(
            f"{name} has tables on the sheets {listed(sheet.name for sheet in tables)}; "
            "choose one with --sheet NAME"
        )
    return tables[0]


def _records(texts: Any, numbers: Any) -> Iterator[tuple[str, ...]]:
    step = 10_000
    for start in range(0, texts.num_rows, step):
        pairs = zip(
            texts.slice(start, step).columns, numbers.slice(start, step).columns, strict=True
        )
        columns = [map(_cell, text.to_pylist(), number.to_pylist()) for text, number in pairs]
        yield from zip(*columns, strict=True)


def _cell(text: str | None, number: float | None) -> str:
    """The reader's text for a number stops at nine decimals, which can cross a threshold."""
    if text and number is not None and is_number(text) and float(text) != number:
        return repr(number)
    return text or ""

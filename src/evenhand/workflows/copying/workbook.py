"""A copy as an xlsx workbook."""

import datetime as dt
import io
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from evenhand.core.errors import BadDataError, TooLargeError
from evenhand.data import Dataset
from evenhand.data.sources.delimited import SheetPlace, TextTable
from evenhand.workflows.copying.copy import TableCopy, rows_of

_ROWS, _COLUMNS, _CHARACTERS = 1_048_575, 16_384, 32_767
_LARGEST = 1e308
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,8})(\.\d{0,5}[1-9])?")
_FORMATS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}


class SheetCell(NamedTuple):
    value: Any
    number_format: str = "General"
    is_error: bool = False


def write(copy: TableCopy, path: Path) -> None:
    import xlsxwriter

    if len(copy.values) > _ROWS or len(copy.header) > _COLUMNS:
        raise TooLargeError(
            f"a sheet cannot hold {len(copy.values):,} rows of {len(copy.header):,} columns; "
            "write .csv or .parquet"
        )
    places = _places(copy.first)
    copy.note_losses(kept=copy.first if places else None)
    # The library keeps the rows in files of its own, which it leaves behind if it fails.
    with tempfile.TemporaryDirectory(prefix="evenhand-", ignore_cleanup_errors=True) as folder:
        settings = {"constant_memory": True, "tmpdir": folder}
        book = xlsxwriter.Workbook(content := io.BytesIO(), settings)
        sheet = book.add_worksheet(places[0].sheet if places else None)
        style = cache(lambda number_format: book.add_format({"num_format": number_format}))
        for at, name in enumerate(copy.header):
            sheet.write_string(0, at, name)
        for line, row in enumerate(_rows(copy, places), start=1):
            for at, (value, number_format, is_error) in enumerate(row):
                if is_error:
                    sheet.write_formula(line, at, value, style(number_format), value)
                elif not isinstance(value, str):
                    sheet.write(line, at, value, style(number_format))
                elif len(value) <= _CHARACTERS:
                    sheet.write_string(line, at, value, style(number_format))
                else:
                    raise BadDataError(
                        f'row {line:,}: "{copy.header[at]}" is too long for a cell of a workbook; '
                        "write .csv or .parquet"
                    )
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # The OSError, which `replacing` explains.
    path.write_bytes(content.getbuffer())


def _places(table: Dataset) -> list[SheetPlace]:
    """Where the rows lie, if they all come from xlsx files with their columns in one order."""
    parts = table.parts if isinstance(table, TextTable) else []
    places = [p.place for p in parts if p.place and p.header == table.header and _is_xlsx(p.place)]
    return places if len(places) == len(parts) else []


def _is_xlsx(place: SheetPlace) -> bool:
    return zipfile.is_zipfile(place.path) and zipfile.Path(place.path, "xl/workbook.xml").exists()


def _rows(copy: TableCopy, places: list[SheetPlace]) -> Iterator[list[SheetCell]]:
    header, width = copy.header, len(copy.first.header) if places else 0
    stored = (row for place in places for row in _stored_rows(place, width))
    above: list[SheetCell] = [SheetCell(None)] * width
    for batch in copy.batches():
        for row in rows_of(batch.columns):
            if places:
                # Only a merged cell has a text and no value. Its value is in its first row.
                cells = zip(next(stored), above, row, strict=False)
                above = [over if own.value is None and text else own for own, over, text in cells]
            added = zip(header[width:], row[width:], strict=True)
            yield above + [_as_cell(copy, name, value) for name, value in added]


def _stored_rows(place: SheetPlace, width: int) -> Iterator[list[SheetCell]]:
    """A formula gives its result, since the cells that it refers to may have moved."""
    import openpyxl

    with (
        place.path.open("rb") as file,
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        wanted, ends = set(place.rows), (1, max(place.rows, default=0) + 1)
        rows = book[place.sheet].iter_rows(*ends, place.left + 1, place.left + width)
        for row in (row for at, row in enumerate(rows) if at in wanted):
            yield [
                SheetCell(c.value, c.number_format or "General", c.data_type == "e") for c in row
            ]


def _as_cell(copy: TableCopy, column: str, value: Any) -> SheetCell:
    if isinstance(value, str):
        is_number = not copy.table.is_typed and _PLAIN_NUMBER.fullmatch(value)
        return SheetCell(float(value) if is_number else value)
    if value is None or value != value:
        return SheetCell(None)
    # A sheet's numbers have 15 digits, which would round a long identifier.
    is_exact = isinstance(value, int | Decimal) and Decimal(f"{value:.15g}") == value
    if (is_exact and abs(value) < 10**15) or (isinstance(value, float) and abs(value) < _LARGEST):
        return SheetCell(value)
    number_format = next((f for kind, f in _FORMATS.items() if isinstance(value, kind)), None)
    if number_format is None or getattr(value, "year", 1901) <= 1900:
        copy.note("values that a sheet cannot hold are written as text", [column])
        return SheetCell(str(value))
    if getattr(value, "tzinfo", None):
        copy.note("times keep their local hour and lose their time zone", [column])
        value = value.replace(tzinfo=None)
    return SheetCell(value, number_format)

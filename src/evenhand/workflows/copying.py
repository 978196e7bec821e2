"""Writes a table again with one more column, a batch at a time."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evenhand.core.errors import InputError
from evenhand.core.files import replacing
from evenhand.core.wording import counted
from evenhand.data import Dataset
from evenhand.stats.arrays import Floats

ENDINGS = (".csv", ".tsv", ".parquet", ".xlsx", ".jsonl")
_BATCH, _SHEET_ROWS, _CELL = 50_000, 1_048_575, 32_767
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_FORMULA = re.compile(
    r"(^|;)(?=\s*[=+\-@＝＋－＠])(?!\s*[+-]?[\d.,]*(?:[eE][+-]?\d+)?%?\s*(?:;|$))"
)
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,8})(\.\d{0,5}[1-9])?")


def check_ending(path: str) -> str:
    if (ending := Path(path).suffix.lower()) not in ENDINGS:
        raise InputError(f"cannot tell how to write {path}; end its name in {', '.join(ENDINGS)}")
    return ending


def batches(table: Dataset, name: str, values: Floats) -> Iterator[Any]:
    """The rows as they are stored, in order, with `values` as 0, 1 or null."""
    table.settle()
    reader = table.select(range(len(table.header))).to_native().to_arrow_reader(_BATCH)
    start = 0
    for batch in reader:
        own = values[start : start + len(batch)]
        start += len(batch)
        if len(own) < len(batch):
            break
        added = pa.array(np.nan_to_num(own).astype(np.int64), mask=np.isnan(own))
        yield pa.RecordBatch.from_arrays([*batch.columns, added], names=[*table.header, name])
    if start != len(values):
        raise InputError(f"{table.name} changed while it was being read; run again on a fixed copy")


def write_copy(table: Dataset, name: str, values: Floats, path: str, verbatim: bool) -> list[str]:
    """Returns what the reader should know of the copy."""
    ending, header, parts = check_ending(path), [*table.header, name], batches(table, name, values)
    if ending in (".parquet", ".jsonl") and len(set(header)) < len(header):
        raise InputError(f"{table.name} has two columns of one name; write it as .csv or .xlsx")
    if ending == ".xlsx" and len(values) > _SHEET_ROWS:
        raise InputError(f"a sheet cannot hold {len(values):,} rows; write .csv or .parquet")
    with replacing(path) as scratch:
        if ending == ".parquet":
            _as_parquet(parts, scratch)
        elif ending == ".xlsx":
            _as_workbook(header, _rows(parts), scratch, table.is_typed)
        elif ending == ".jsonl":
            _as_lines(header, _rows(parts), scratch)
        else:
            return _as_text(header, _rows(parts), scratch, ending, verbatim)
    return []


def _rows(parts: Iterator[Any]) -> Iterator[Sequence[Any]]:
    for batch in parts:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _as_parquet(parts: Iterator[Any], path: Path) -> None:
    import pyarrow.parquet as pq

    first = next(parts)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_batch(first)
        for batch in parts:
            writer.write_batch(batch)


def _as_lines(header: Sequence[str], rows: Iterator[Sequence[Any]], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for row in rows:
            record = {k: v if v == v else None for k, v in zip(header, row, strict=True)}
            file.write(json.dumps(record, ensure_ascii=False, default=str) + "\n")


def _as_text(
    header: Sequence[str], rows: Iterator[Sequence[Any]], path: Path, ending: str, verbatim: bool
) -> list[str]:
    marked = 0

    def inert(value: Any) -> Any:
        nonlocal marked
        if type(value) is not str or not _FORMULA.search(value):
            return value
        marked += 1
        return _FORMULA.sub(r"\1'", value)

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(
            file, delimiter="\t" if ending == ".tsv" else ",", lineterminator="\r\n"
        )
        for part in ([header], rows):
            writer.writerows(part if verbatim else (map(inert, row) for row in part))
    said = (
        f"A spreadsheet would run {counted(marked, 'value')} as formulas, so each has an "
        "apostrophe put before it. --verbatim, or any other format, leaves them as they are."
    )
    return [said] if marked else []


def _as_workbook(
    header: Sequence[str], rows: Iterator[Sequence[Any]], path: Path, is_typed: bool
) -> None:
    import xlsxwriter

    settings = {
        **dict.fromkeys(("strings_to_formulas", "strings_to_urls"), False),
        **dict.fromkeys(("constant_memory", "nan_inf_to_errors", "remove_timezone"), True),
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with xlsxwriter.Workbook(str(path), settings) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(each for part in ([header], rows) for each in part):
            for at, value in enumerate(row):
                if line and not is_typed and _PLAIN_NUMBER.fullmatch(str(value)):
                    value = float(value)
                # A sheet's numbers have 15 digits, which would round a long identifier.
                is_long = isinstance(value, int) and abs(value) >= 10**15
                if not (is_long or isinstance(value, str | bytes | list | dict)):
                    sheet.write(line, at, value)
                elif len(str(value)) <= _CELL:
                    sheet.write_string(line, at, str(value))
                else:
                    raise InputError(
                        f'row {line:,}: "{header[at]}" is too long for a cell of a workbook; '
                        "write .csv or .parquet"
                    )

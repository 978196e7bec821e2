"""CSV and its relatives.

Every column is read as text, so no type is guessed from a sample. A large UTF-8 file is scanned
where it lies. A small file, or one that turns out to be untidy, is first copied to a tidy one.
"""

from __future__ import annotations

import csv
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from pathlib import Path

import narwhals as nw

from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Frame, UnreadableError
from evenhand.data.engines.duck import DuckEngine, file_list, literal
from evenhand.data.messages import listed
from evenhand.data.options import InputOptions
from evenhand.data.progress import progress
from evenhand.data.sources import layout
from evenhand.data.sources.records import Records
from evenhand.data.sources.streams import (
    HEAD_BYTES,
    Scratch,
    compression_of,
    digest,
    encoding_of,
    explained_files,
    head_of,
    open_text,
)
from evenhand.errors import InputError

LARGE_BYTES = 50_000_000


@dataclass(frozen=True)
class Part:
    """One file, and how DuckDB is to read it."""

    name: str
    path: Path
    header: tuple[str, ...]
    separator: str = ","
    compression: str | None = None
    is_tidy: bool = False
    has_decimal_commas: bool = False


class TextTable(Dataset):
    is_typed = False

    def __init__(
        self,
        name: str,
        parts: Sequence[Part],
        originals: Sequence[Path],
        engine: DuckEngine,
        options: InputOptions,
        scratch: Scratch,
    ) -> None:
        super().__init__(name, parts[0].header, engine, options)
        for part in parts:
            if odd := set(part.header).symmetric_difference(self.header):
                raise InputError(
                    f"{parts[0].name} and {part.name} have different columns: only one has "
                    f"{listed(sorted(odd))}; read only files of the same table together"
                )
        self.parts = list(parts)
        self.has_decimal_commas = any(part.has_decimal_commas for part in parts)
        self.is_large = sum(part.path.stat().st_size for part in parts) > LARGE_BYTES
        self._originals, self._duck, self._scratch = originals, engine, scratch

    def select(self, positions: Sequence[int]) -> Frame:
        selects = []
        for _, alike in groupby(self.parts, key=lambda part: replace(part, name="", path=Path())):
            parts = list(alike)
            header = parts[0].header
            own = [
                at if header == self.header else header.index(self.header[at]) for at in positions
            ]
            columns = ", ".join(f"f{at} AS c{index}" for index, at in enumerate(own))
            selects.append(f"SELECT {columns} FROM {self._reader(parts)}")
        frame: Frame = nw.from_native(self._duck.sql(" UNION ALL ".join(selects)))
        return frame

    def _reader(self, parts: Sequence[Part]) -> str:
        part = parts[0]
        columns = ", ".join(f"'f{at}': 'VARCHAR'" for at in range(len(part.header)))
        return (
            f"read_csv({file_list(part.path for part in parts)}, columns = {{{columns}}}, "
            f"delim = {literal(part.separator)}, quote = '\"', escape = '\"', header = true, "
            f"compression = '{part.compression or 'none'}', auto_detect = false, "
            "strict_mode = true, hive_partitioning = false, "
            f"max_line_size = {self.options.max_line_length})"
        )

    def settle(self) -> bool:
        changed = False
        for at, part in enumerate(self.parts):
            if part.is_tidy:
                continue
            if self._is_tidy(part):
                self.parts[at] = replace(part, is_tidy=True)
            else:
                changed = True
                with explained_files(part.name):
                    self.parts[at] = tidy_copy(part, self.options, self._scratch, self.warnings)
        return changed

    def is_in_place(self) -> bool:
        """Whether another engine could read the user's own files, all in one way."""
        layouts = {(part.header, part.separator) for part in self.parts}
        return len(layouts) == 1 and all(
            part.path == path and bool(part.compression) == (path.suffix == ".gz")
            for part, path in zip(self.parts, self._originals, strict=True)
        )

    def has_line_breaks(self) -> bool:
        """Whether some value spans lines."""
        values = self.select(range(len(self.header))).to_native()
        spanning = values.filter(f"contains(concat({', '.join(values.columns)}), chr(10))")
        return bool(len(self.engine.fetch(nw.from_native(spanning.limit(1)))["c0"]))

    def _is_tidy(self, part: Part) -> bool:
        """Whether DuckDB can read every field, and finds no blank row or repeated header."""
        fields = [f"f{at}" for at in range(len(part.header))]
        blank = " AND ".join(f"coalesce(trim({name}), '') = ''" for name in fields)
        repeated = f"lower(trim({fields[-1]})) = {literal(part.header[-1].lower())}"
        padded = " OR ".join(f"(prefix({name}, ' ') AND contains({name}, '\"'))" for name in fields)
        untidy = self._duck.sql(
            f"SELECT 1 AS found FROM {self._reader([part])} "
            f"WHERE CASE WHEN {blank} THEN true ELSE {repeated} OR {padded} END LIMIT 1"
        )
        try:
            return not len(self.engine.fetch(nw.from_native(untidy))["found"])
        except UnreadableError:
            return False

    def _digest(self, exact: bool) -> str:
        return digest(self._originals, exact)


def is_long(head: bytes) -> bool:
    return len(head) == HEAD_BYTES


def open_part(
    name: str, path: Path, options: InputOptions, scratch: Scratch, notes: list[str]
) -> Part:
    head = head_of(path)
    encoding = encoding_of(name, path, options.encoding, whole=False)
    text = head.decode(encoding, "ignore")
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    separator = options.separator or layout.find_separator(name, text)
    sample = layout.sample_of(text, separator, layout.SAMPLE_RECORDS + (options.header_row or 0))
    at = layout.find_header(name, sample, options.header_row)
    part = Part(
        name,
        path,
        tuple(layout.column_names(name, sample, at)),
        separator,
        compression_of(path),
        has_decimal_commas=_has_decimal_commas(sample[at + 1 :], separator),
    )
    can_stay = (
        is_long(head)
        and at == 0
        and len(part.header) > 1
        and encoding in ("utf-8", "utf-8-sig")
        and part.compression in (None, "gzip")
    )
    return part if can_stay else tidy_copy(part, options, scratch, notes)


def _has_decimal_commas(records: Sequence[layout.Record], separator: str) -> bool:
    comma = re.compile(r"-?[0-9.]+,([0-9]{1,2}|[0-9]{4,})|-?0,[0-9]+")
    point = re.compile(r"-?[0-9]+\.([0-9]{1,2}|[0-9]{4,})|-?0\.[0-9]+")
    values = {value.strip() for record in records for value in record}
    if any(map(comma.fullmatch, values)):
        return True
    return separator == ";" and not any(map(point.fullmatch, values))


def tidy_copy(part: Part, options: InputOptions, scratch: Scratch, notes: list[str]) -> Part:
    """Write the part's data rows again as plain UTF-8 CSV, noting whatever was skipped."""
    encoding = encoding_of(part.name, part.path, options.encoding, whole=True)
    if encoding == "cp1252" and not options.encoding:
        notes.append(f"{part.name} is not UTF-8; read as Windows-1252 (--encoding names another).")
    size = None if part.compression else part.path.stat().st_size
    with open_text(part.path, encoding) as file, progress(f"Reading {part.name}", size) as advance:
        records = iter(Records(part.name, file, part.separator, options.max_line_length, advance))
        try:
            path = write_records(part.name, records, options, scratch, notes)[0]
        except UnicodeError as error:
            raise InputError(
                f"{part.name} is not valid {encoding} text; save it as UTF-8, or correct --encoding"
            ) from error
    return replace(part, path=path, separator=",", compression=None, is_tidy=True)


def write_records(
    name: str,
    records: Iterator[layout.Record],
    options: InputOptions,
    scratch: Scratch,
    notes: list[str],
) -> tuple[Path, tuple[str, ...]]:
    """Write the table among `records` to a tidy file; return it and its column names."""
    sample = list(islice(records, layout.SAMPLE_RECORDS + (options.header_row or 0)))
    at = layout.find_header(name, sample, options.header_row)
    names = tuple(layout.column_names(name, sample, at))
    skipped = layout.Skipped(above=layout.titles(sample, at))
    body = layout.data_records(name, chain(sample[at + 1 :], records), sample[at], at + 1, skipped)
    path = scratch.path()
    with path.open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy)
        writer.writerow(names)
        writer.writerows(layout.without_footer(body, skipped))
    notes += skipped.notes(name)
    return path, names

"""CSV and its relatives.

Every column is read as text, so no type is guessed from a sample. A large UTF-8 file is scanned
where it lies, or once its titles, blank rows and footer are trimmed. A small file, or one that
turns out to be untidy in other ways, is parsed here and copied to a tidy one.
"""

from __future__ import annotations

import csv
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice, product
from pathlib import Path
from typing import IO

import narwhals as nw

from evenhand.core.errors import BadFileError
from evenhand.core.messages import coded
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Frame, UnreadableError
from evenhand.data.engines.duck import DuckEngine, file_list, literal
from evenhand.data.messages import quoted_list
from evenhand.data.options import InputOptions
from evenhand.data.progress import progress
from evenhand.data.sources import layout
from evenhand.data.sources.headers import Header, read_header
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
from evenhand.data.sources.trimming import find_body, write_body

LARGE_BYTES = 50_000_000
# With more columns, to store them all costs more than to parse the file again for a few.
_MOST_HELD = 8


@dataclass(frozen=True)
class SheetPlace:
    """The sheet, first column and rows of a table in a workbook. They count from 0."""

    path: Path
    sheet: str
    left: int
    rows: Sequence[int]
    typed: Collection[str]
    """The columns that hold more than text."""


@dataclass(frozen=True)
class DelimitedFile:
    """One file, and how DuckDB is to read it."""

    name: str
    path: Path
    header: tuple[str, ...]
    separator: str = ","
    compression: str | None = None
    is_tidy: bool = False
    has_decimal_commas: bool = False
    aliases: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    """What was skipped or assumed, which a closer reading may revise."""
    faults: Mapping[str, str] = field(default_factory=dict)
    """Why some columns cannot be used."""
    place: SheetPlace | None = None
    """Where the table lies, if the file is a workbook."""


class TextTable(Dataset):
    """One or more delimited files, read as one table."""

    is_typed = False

    def __init__(
        self,
        name: str,
        parts: Sequence[DelimitedFile],
        originals: Sequence[Path],
        engine: DuckEngine,
        options: InputOptions,
        scratch: Scratch,
    ) -> None:
        super().__init__(name, parts[0].header, engine, options)
        for part in parts:
            if odd := set(part.header).symmetric_difference(self.header):
                raise BadFileError(
                    f"{parts[0].name} and {part.name} have different columns: only one has "
                    f"{quoted_list(sorted(odd))}; read only files of the same table together"
                )
        self.parts = list(parts)
        self.has_decimal_commas = any(part.has_decimal_commas for part in parts)
        self.is_large = sum(part.path.stat().st_size for part in parts) > LARGE_BYTES
        self._originals, self._duck, self._scratch = originals, engine, scratch
        self._held: dict[Path, str] = {}
        """The temporary table that holds a part's rows."""
        self.unreadable = {name for part in parts for name in part.faults}
        self.aliases = dict(parts[0].aliases)
        self.warnings += [note for part in parts for note in part.notes]

    def select(self, positions: Sequence[int]) -> Frame:
        for part, at in product(self.parts, positions):
            if fault := part.faults.get(self.header[at]):
                raise BadFileError(fault)
        selects = []
        for _, alike in groupby(self.parts, key=lambda p: (p.header, p.separator, p.compression)):
            parts = list(alike)
            header = parts[0].header
            own = [
                at if header == self.header else header.index(self.header[at]) for at in positions
            ]
            columns = ", ".join(f"f{at} AS c{index}" for index, at in enumerate(own))
            selects.append(f"SELECT {columns} FROM {self._reader(parts)}")
        frame: Frame = nw.from_native(self._duck.sql(" UNION ALL ".join(selects)))
        return frame

    def _reader(self, parts: Sequence[DelimitedFile]) -> str:
        part = parts[0]
        if len(parts) == 1 and part.path in self._held:
            return self._held[part.path]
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
                    self.parts[at] = self._mended(part, self._originals[at])
                self.warnings[:] = [note for note in self.warnings if note not in part.notes]
                self.warnings += self.parts[at].notes
        return changed

    def hold(self) -> None:
        part, *others = self.parts
        if not (others or part.is_tidy or len(self.header) > _MOST_HELD):
            # A file that DuckDB cannot read is mended when it is settled.
            with suppress(UnreadableError):
                self._held[part.path] = self._duck.stored(self._reader([part]))
        self.settle()

    def _mended(self, part: DelimitedFile, original: Path) -> DelimitedFile:
        if part.path == original:
            trimmed = _open(part.name, original, self.options, self._scratch, has_blanks=True)
            if trimmed.is_tidy or self._is_tidy(trimmed):
                return replace(trimmed, is_tidy=True)
        part = replace(part, path=original, compression=compression_of(original))
        return tidy_copy(part, self.options, self._scratch)

    def losses(self, as_typed: bool) -> dict[str, list[str]]:
        typed = {name for part in self.parts if part.place for name in part.place.typed}
        names = [name for name in self.columns if as_typed and name in typed]
        return {"any numbers and dates may have become text": names}

    def is_in_place(self) -> bool:
        """Whether another engine could read the user's own files, all in one way."""
        layouts = {(part.header, part.separator) for part in self.parts}
        return len(layouts) == 1 and all(
            part.path == path and bool(part.compression) == (path.suffix == ".gz")
            for part, path in zip(self.parts, self._originals, strict=True)
        )

    def is_plain(self) -> bool:
        """Whether the files, or their copies, are uncompressed and alike."""
        layouts = {(part.header, part.separator) for part in self.parts}
        return len(layouts) == 1 and not any(p.compression or p.faults for p in self.parts)

    def has_line_breaks(self) -> bool:
        """Whether some value spans lines."""
        values = self.select(range(len(self.header))).to_native()
        spanning = values.filter(f"contains(concat({', '.join(values.columns)}), chr(10))")
        return bool(len(self.engine.fetch(nw.from_native(spanning.limit(1)))["c0"]))

    def _is_tidy(self, part: DelimitedFile) -> bool:
        """Whether DuckDB can read every field, and finds no blank row or repeated header."""
        fields = [f"f{at}" for at in range(len(part.header))]
        # To trim is slow, so a cheaper test goes first.
        blank = f"trim(concat({', '.join(fields)})) = ''"
        blank = f"CASE WHEN ascii(f0) BETWEEN 33 AND 126 THEN false ELSE {blank} END"
        last, title = fields[-1], literal(part.header[-1].lower())
        may_be_title = (
            f"length({last}) = {len(part.header[-1])} OR prefix({last}, ' ') OR suffix({last}, ' ')"
        )
        repeated = f"CASE WHEN {may_be_title} THEN lower(trim({last})) = {title} END"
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
) -> DelimitedFile:
    return _open(name, path, options, scratch, has_blanks=False)


def _open(
    name: str, path: Path, options: InputOptions, scratch: Scratch, has_blanks: bool
) -> DelimitedFile:
    head = head_of(path)
    encoding = encoding_of(name, path, options.encoding, whole=False)
    text = head.decode(encoding, "ignore")
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    separator = options.separator or layout.find_separator(name, text)
    sample = layout.sample_of(text, separator, layout.SAMPLE_RECORDS + (options.header_row or 0))
    header = read_header(name, sample, options)
    part = DelimitedFile(
        name,
        path,
        header.names,
        separator,
        compression_of(path),
        has_decimal_commas=_has_decimal_commas(sample[header.start :], separator),
        aliases=header.aliases,
        notes=header.notes,
    )
    is_plain = len(part.header) > 1 and separator != " " and encoding in ("utf-8", "utf-8-sig")
    body = find_body(path, head, separator, header) if is_plain and is_long(head) else None
    if body is None:
        return tidy_copy(part, options, scratch)
    has_blanks = has_blanks or any(record and not layout.filled(record) for record in sample)
    is_bare = header.start == 1 and not has_blanks and body.skipped == layout.Skipped()
    if is_bare and part.compression in (None, "gzip"):
        return part
    with progress(f"Reading {name}"):
        skipped = write_body(path, body, header.names, separator, copy := scratch.path())
    if skipped is None:
        copy.unlink()
        return tidy_copy(part, options, scratch)
    return replace(part, path=copy, compression=None, notes=[*part.notes, *skipped.notes(name)])


def _has_decimal_commas(records: Sequence[layout.Record], separator: str) -> bool:
    comma = re.compile(r"-?[0-9.]+,([0-9]{1,2}|[0-9]{4,})|-?0,[0-9]+")
    point = re.compile(r"-?[0-9]+\.([0-9]{1,2}|[0-9]{4,})|-?0\.[0-9]+")
    values = {value.strip() for record in records for value in record}
    if any(map(comma.fullmatch, values)):
        return True
    return separator == ";" and not any(map(point.fullmatch, values))


@contextmanager
def decoded(name: str, path: Path, options: InputOptions, notes: list[str]) -> Iterator[IO[str]]:
    encoding = encoding_of(name, path, options.encoding, whole=True)
    if encoding == "cp1252" and not options.encoding:
        notes.append(
            coded(
                "legacy_encoding",
                f"{name} is not UTF-8; read as Windows-1252 (--encoding names another).",
            )
        )
    try:
        with open_text(path, encoding) as file:
            yield file
    except UnicodeError as error:
        raise BadFileError(
            f"{name} is not valid {encoding} text; save it as UTF-8, or correct --encoding"
        ) from error


def tidy_copy(part: DelimitedFile, options: InputOptions, scratch: Scratch) -> DelimitedFile:
    """Write the part's data rows again as plain UTF-8 CSV, noting whatever was skipped."""
    notes: list[str] = []
    size = None if part.compression else part.path.stat().st_size
    with (
        decoded(part.name, part.path, options, notes) as file,
        progress(f"Reading {part.name}", size) as advance,
    ):
        records = iter(Records(part.name, file, part.separator, options.max_line_length, advance))
        copy = write_records(part.name, records, options, scratch)
    return replace(
        part,
        path=copy.path,
        separator=",",
        compression=None,
        is_tidy=True,
        notes=[*notes, *copy.notes],
    )


def write_records(
    name: str,
    records: Iterator[layout.Record],
    options: InputOptions,
    scratch: Scratch,
    watch: Callable[[Header, Iterator[layout.Record]], Iterator[layout.Record]] | None = None,
) -> DelimitedFile:
    """Write the table among `records` to a tidy file. Its rows pass through `watch`."""
    sample = list(islice(records, layout.SAMPLE_RECORDS + (options.header_row or 0)))
    header = read_header(name, sample, options)
    skipped = layout.Skipped(above=list(header.above))
    rest = chain(sample[header.start :], records)
    if header.rows:
        # Joined exports repeat every row of names.
        rest = chain(header.record if record in header.rows else record for record in rest)
    body = layout.data_records(name, rest, header.record, header.start, skipped)
    rows = layout.without_footer(body, skipped)
    path = write_rows(header.names, watch(header, rows) if watch else rows, scratch)
    notes = [*header.notes, *skipped.notes(name)]
    return DelimitedFile(
        name, path, header.names, is_tidy=True, aliases=header.aliases, notes=notes
    )


def write_rows(names: Sequence[str], rows: Iterable[layout.Record], scratch: Scratch) -> Path:
    path = scratch.path()
    with path.open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy)
        writer.writerow(names)
        writer.writerows(rows)
    return path

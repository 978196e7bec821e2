"""Parquet, JSON Lines and DuckDB relations: tables whose columns DuckDB already knows."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import narwhals as nw

from evenhand.core.errors import BadFileError, InputError, TooLargeError
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Frame
from evenhand.data.engines.duck import DuckEngine, file_list, identifier, literal
from evenhand.data.options import InputOptions
from evenhand.data.sources.streams import Scratch, compression_of, digest, encoding_of, open_text

LARGE_BYTES = 5_000_000
DIGEST_ROWS = 10_000


class RelationTable(Dataset):
    """A DuckDB relation."""

    is_as_stored = True
    """False where another engine, given the same files, would read other values."""

    def __init__(
        self,
        name: str,
        relation: Any,
        engine: DuckEngine,
        options: InputOptions,
        paths: Sequence[Path] = (),
        header: Sequence[str] | None = None,
    ) -> None:
        super().__init__(name, header or relation.columns, engine, options)
        self.paths = paths
        self.is_large = not paths or sum(path.stat().st_size for path in paths) > LARGE_BYTES
        self._relation = relation

    def select(self, positions: Sequence[int]) -> Frame:
        columns = ", ".join(f"#{at + 1} AS c{index}" for index, at in enumerate(positions))
        frame: Frame = nw.from_native(self._relation.project(columns))
        return frame

    def batches(self, rows: int) -> Iterator[Any]:
        import pyarrow.parquet as pq

        # DuckDB reads a duration as a number, and forgets zones, dictionaries and nanoseconds.
        schemas = [pq.read_schema(path) for path in self.paths] if self.is_typed else []
        if not schemas or any(s != schemas[0] or tuple(s.names) != self.header for s in schemas):
            yield from super().batches(rows)
            return
        for path in self.paths:
            with pq.ParquetFile(path) as file:
                yield from file.iter_batches(rows)

    def zone(self, column: str) -> str | None:
        if not self.paths or not self.is_typed:
            return None
        import pyarrow.parquet as pq

        # DuckDB keeps the instants of a Parquet file, but not the zone that they were saved with.
        fields = (field for field in pq.read_schema(self.paths[0]) if field.name == column)
        return next((getattr(field.type, "tz", None) for field in fields), None)

    def _digest(self, exact: bool) -> str:
        return digest(self.paths, exact) if self.paths else content_digest(self, exact)


class JsonTable(RelationTable):
    """Every field of every record is read as text, so a late key or change of type is kept."""

    is_typed, holds_json = False, True
    records: Any
    """A relation of each record's own text, as the column `json`."""

    def losses(self, as_typed: bool) -> dict[str, list[str]]:
        kinds = "json_type(json, '/' || replace(replace(key, '~', '~0'), '/', '~1'))"
        fields = self.records.project("json, unnest(json_keys(json)) AS key")
        typed = fields.filter(f"{kinds} NOT IN ('VARCHAR', 'NULL')").project("key").distinct()
        found = set(self.engine.fetch(nw.from_native(typed))["key"]) if as_typed else set()
        return {
            "numbers, lists and true or false may have become text": [
                c for c in self.header if c in found
            ]
        }


def content_digest(table: Dataset, exact: bool) -> str:
    """A SHA-256 of the column names and of every value's text, in row order."""
    sha = hashlib.sha256(repr(table.header).encode())
    relation = table.select(range(len(table.header))).to_native()
    rows = relation.project(f"row({', '.join(relation.columns)})::VARCHAR AS text")
    count = 0
    for batch in (rows if exact else rows.limit(DIGEST_ROWS)).to_arrow_reader(100_000):
        sha.update("".join(batch.column(0).to_pylist()).encode())
        count += len(batch)
    return f"{'sha256' if exact or count < DIGEST_ROWS else 'partial'}:{sha.hexdigest()}"


def open_parquet(
    name: str, paths: Sequence[Path], engine: DuckEngine, options: InputOptions, *, folders: bool
) -> RelationTable:
    """With `folders`, a folder named `year=2024` gives a column, as text."""

    def reader(files: Sequence[Path]) -> str:
        # Matching by name lets the columns of later files change order or widen their type.
        return (
            f"FROM read_parquet({file_list(files)}, union_by_name = {len(files) > 1}, "
            f"hive_types_autocast = false{'' if folders else ', hive_partitioning = false'})"
        )

    relation = engine.sql(reader(paths))
    if narrow := _narrow_floats(paths, relation.columns, engine):
        # A 32-bit 0.7 widens to 0.69999999, but its text is 0.7.
        selects = []
        for columns, files in groupby(paths, key=lambda path: narrow.get(str(path.absolute()))):
            casts = ", ".join(
                f"{c}::VARCHAR::DOUBLE AS {c}" for c in map(identifier, columns or ())
            )
            selects.append(f"SELECT * {casts and f'REPLACE ({casts})'} {reader(list(files))}")
        relation = engine.sql(" UNION ALL BY NAME ".join(selects))
    header = list(relation.columns)
    # DuckDB tells repeated names apart by adding _1, even those that differ in letter case.
    if {c.lower() for c in header} & {c.lower()[:-2] for c in header if c.endswith("_1")}:
        import pyarrow.parquet as pq

        stored = pq.read_schema(paths[0]).names
        header[: len(stored)] = stored
    table = RelationTable(name, relation, engine, options, paths, header)
    table.is_as_stored = not narrow
    return table


def _narrow_floats(
    paths: Sequence[Path], columns: Sequence[str], engine: DuckEngine
) -> dict[str, list[str]]:
    """For each file, its 32-bit columns to which another file gives another type."""
    if len(paths) < 2:
        return {}
    found = engine.sql(
        "SELECT file_name, list(name ORDER BY name) FROM ("
        f"FROM parquet_schema({file_list(paths)}) WHERE type IS NOT NULL "
        f"AND lower(name) IN ({', '.join(f'lower({literal(name)})' for name in columns)}) "
        "QUALIFY type = 'FLOAT' AND bool_or(type <> 'FLOAT') OVER (PARTITION BY lower(name))"
        ") GROUP BY file_name"
    )
    with engine.explained():
        return dict(found.fetchall())


def open_json(
    name: str, paths: Sequence[Path], engine: DuckEngine, options: InputOptions, scratch: Scratch
) -> RelationTable:
    readable = [_as_utf8(name, path, options, scratch) for path in paths]
    records = (
        f"read_json_objects({file_list(readable)}, format = 'auto', hive_partitioning = false, "
        f"maximum_object_size = {options.max_line_length})"
    )
    shapes = engine.sql(f"SELECT DISTINCT json_keys(json) AS keys FROM {records} LIMIT 10001")
    try:
        with engine.explained():
            found = sorted((row[0] or [] for row in shapes.fetchall()), key=lambda k: (-len(k), k))
    except InputError as error:
        if "Malformed JSON" in str(error):
            raise BadFileError(
                f"{error}; mend the record at or just before that line, or remove it"
            ) from error
        if "maximum_object_size" not in str(error):
            raise
        raise TooLargeError(
            f"{name} has a record of more than {options.max_line_length:,} characters; if it is "
            "one document, name its list of records with --records, or else raise --max-line-length"
        ) from error
    keys = list(dict.fromkeys(key for shape in found for key in shape))
    if not keys or len(found) > 10_000:
        raise BadFileError(
            f'{name} should hold one record a line, such as {{"group": "A", "approved": 1}}, '
            "or a list of such records"
        )
    pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys]
    columns = ", ".join(
        f"json_extract_string(json, {literal(pointer)}) AS {identifier(f'f{at}')}"
        for at, pointer in enumerate(pointers)
    )
    relation = engine.sql(f"SELECT {columns} FROM {records}")
    table = JsonTable(name, relation, engine, options, paths, header=keys)
    table.records = engine.sql(f"SELECT json::VARCHAR AS json FROM {records}")
    return table


def _as_utf8(name: str, path: Path, options: InputOptions, scratch: Scratch) -> Path:
    encoding = encoding_of(name, path, options.encoding, whole=True)
    compression = compression_of(path)
    if encoding == "utf-8" and compression == ("gzip" if path.suffix == ".gz" else None):
        return path
    copy = scratch.path()
    try:
        with open_text(path, encoding) as text, copy.open("w", encoding="utf-8") as target:
            shutil.copyfileobj(text, target)
    except UnicodeError as error:
        raise BadFileError(f"{name} is not valid {encoding} text; save it as UTF-8") from error
    return copy

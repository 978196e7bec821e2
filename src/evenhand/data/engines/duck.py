"""DuckDB, the embedded engine."""

from __future__ import annotations

import functools
import glob
import os
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import narwhals as nw
import numpy as np

from evenhand.core.errors import TooLargeError
from evenhand.data.engines.base import (
    Arrays,
    Engine,
    Frame,
    UnreadableError,
    first_line,
    plain_array,
)
from evenhand.data.progress import progress

# Up to this many values, comparing with each beats a hash look-up.
FEW_VALUES = 4
# DuckDB gives each thread one batch at a time.
BATCH_ROWS = 122_880


def literal(text: str) -> str:
    """Text as an SQL string."""
    return "('" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "')"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_list(paths: Iterable[Path]) -> str:
    """Paths as an SQL list that DuckDB takes neither for patterns nor for addresses."""
    return "[" + ", ".join(literal(glob.escape(str(path.absolute()))) for path in paths) + "]"


@functools.lru_cache(maxsize=2)
def _database(memory_mb: int, process: int) -> tuple[duckdb.DuckDBPyConnection, Any]:
    """One database a process, since starting one costs as much as counting 500,000 rows."""
    spill = tempfile.TemporaryDirectory(prefix="evenhand-", ignore_cleanup_errors=True)
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "enable_external_file_cache": False,
        "memory_limit": f"{memory_mb}MB",
        "temp_directory": spill.name,
    }
    return duckdb.connect(config=config), spill


def reads_only(expressions: Sequence[nw.Expr], numbers: Sequence[str], memory_mb: int) -> bool:
    """Whether the expressions need no other columns. Engines differ in how and when they say so."""
    if not expressions:
        return True
    columns = ", ".join(f"0::DOUBLE AS {identifier(name)}" for name in numbers)
    with _database(memory_mb, os.getpid())[0].cursor() as connection:
        trial = nw.from_native(connection.sql(f"SELECT {columns}"))
        try:
            trial.select(**{f"e{at}": expression for at, expression in enumerate(expressions)})
        except nw.exceptions.ColumnNotFoundError:
            return False
    return True


class DuckEngine(Engine):
    name = "DuckDB"
    is_remote = False

    def __init__(self, subject: str, memory_mb: int) -> None:
        self._subject = subject
        database, self._spill = _database(memory_mb, os.getpid())
        self.connection = database.cursor()
        self.connection.execute("SET enable_progress_bar = true")
        self.connection.execute("SET enable_progress_bar_print = false")

    def close(self) -> None:
        self.connection.close()

    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        with self.explained():
            return self.connection.sql(query)

    def from_arrow(self, table: Any) -> Frame:
        batches = type(table).from_batches(table.to_batches(BATCH_ROWS), table.schema)
        with self.explained():
            frame: Frame = nw.from_native(self.connection.from_arrow(batches))
        return frame

    def arrow(self, frame: Frame) -> Any:
        return self._run(frame.to_native().to_arrow_table)

    def stored(self, source: str) -> str:
        """The name of a temporary table, which spills to disk and goes with the connection."""
        name = f"kept_{uuid.uuid4().hex}"
        self._run(lambda: self.connection.execute(f"CREATE TEMP TABLE {name} AS FROM {source}"))
        return name

    def kept(self, frame: Frame) -> Frame:
        kept: Frame = nw.from_native(self.connection.table(self.stored(self._view(frame))))
        return kept

    def kept_in_order(self, frame: Frame, target: str) -> Frame:
        """Unlike `with_row_numbers`, this reads on every core."""
        return _projected(self.kept(frame), f"*, rowid + 1 AS {identifier(target)}")

    def beside(self, frame: Frame, columns: Any) -> Frame:
        """The frame, with the columns of an Arrow table that has a row for each of its own."""
        sides = self._view(frame), self._view(self.from_arrow(columns))
        both: Frame = nw.from_native(self.sql("FROM {} POSITIONAL JOIN {}".format(*sides)))
        return both

    def _view(self, frame: Frame) -> str:
        name = f"view_{uuid.uuid4().hex}"
        try:
            self.connection.register(name, frame.to_native())
        except duckdb.InvalidInputException:
            # A relation of the user's own connection, on which nothing may be created.
            self.connection.register(name, self.arrow(frame))
        return name

    def fetch(self, frame: Frame) -> Arrays:
        enums = [name for name, dtype in frame.collect_schema().items() if dtype == nw.Enum]
        if enums:
            frame = frame.with_columns(nw.col(enums).cast(nw.String))
        columns = self._run(frame.to_native().fetchnumpy)
        return {name: plain_array(values) for name, values in columns.items()}

    def _run(self, query: Callable[[], Any]) -> Any:
        with (
            self.explained(),
            progress(f"Reading {self._subject}", 100, self.connection.query_progress),
            ThreadPoolExecutor(1) as worker,
        ):
            # DuckDB heeds Ctrl-C only after a whole scan, so this thread stays free to stop it.
            running = worker.submit(query)
            try:
                return running.result()
            finally:
                while not running.done():
                    self.connection.interrupt()
                    wait([running], timeout=0.05)

    def with_number(self, frame: Frame, column: str) -> Frame:
        return _replaced(frame, column, f"TRY_CAST({identifier(column)} AS DOUBLE)")

    def with_codes(self, frame: Frame, column: str, codes: Mapping[str, int]) -> Frame:
        known = {value: code for value, code in codes.items() if code >= 0}
        source = identifier(column)
        dtype = frame.collect_schema()[column]
        if not known:
            return _replaced(frame, column, "-1")
        if len(known) <= FEW_VALUES or any("\0" in value for value in known):
            # The literals take a number column's type, so that its rows are never made text.
            native = frame.to_native()
            kind = native.types[native.columns.index(column)]
            if not (dtype.is_numeric() or dtype == nw.Boolean):
                source, kind = f"CAST({source} AS VARCHAR)", "VARCHAR"
            cases = " ".join(
                f"WHEN {source} = CAST({literal(value)} AS {kind}) THEN {code}"
                for value, code in known.items()
            )
            return _replaced(frame, column, f"CASE {cases} ELSE -1 END")
        members = ", ".join(literal(value)[1:-1] for value in known)
        position = f"enum_code(TRY_CAST(CAST({source} AS VARCHAR) AS ENUM({members})))::INTEGER + 1"
        return _replaced(
            frame, column, f"coalesce(('{list(known.values())}'::INTEGER[])[{position}], -1)"
        )

    def with_local_time(self, frame: Frame, column: str, zone: str) -> Frame:
        instant = f"to_timestamp(epoch({identifier(column)}))"
        if zone[0] in "+-":
            local = f"timezone('UTC', {instant}) + {literal(zone.lstrip('+'))}::INTERVAL"
            return _replaced(frame, column, local)
        return _replaced(frame, column, f"timezone({literal(zone)}, {instant})")

    def with_json_field(self, frame: Frame, column: str, path: str) -> Frame:
        text = identifier(column)
        # One row that is not JSON must not stop the others.
        valid = f"CASE WHEN json_valid({text}) THEN {text} END"
        return _replaced(frame, column, f"json_extract_string({valid}, {literal(path)})")

    def count_repeats(self, frame: Frame) -> int:
        """Rows with different hashes differ, and to sort hashes is far quicker than to group."""
        columns = ", ".join(map(identifier, frame.collect_schema().names()))
        hashes = np.sort(self.fetch(_projected(frame, f"hash({columns}) AS hashed"))["hashed"])
        return super().count_repeats(frame) if (hashes[1:] == hashes[:-1]).any() else 0

    def with_row_numbers(self, frame: Frame, target: str) -> Frame:
        return _projected(frame, f"*, row_number() OVER () AS {identifier(target)}")

    def with_hash(self, frame: Frame, target: str) -> Frame:
        columns = ", ".join(map(identifier, frame.collect_schema().names()))
        return _projected(frame, f"*, md5(row({columns})::VARCHAR) AS {identifier(target)}")

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the failures that the input or the machine causes into messages."""
        try:
            yield
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.OutOfMemoryException as error:
            raise TooLargeError(
                f"{self._subject} needs more memory or temporary disk space than is allowed; "
                "raise --max-memory, or check that no column of identifiers is used as a group"
            ) from error
        except (duckdb.BinderException, duckdb.ParserException, duckdb.CatalogException):
            raise
        except duckdb.Error as error:
            raise UnreadableError(f"cannot read {self._subject}: {first_line(error)}") from error
        except RuntimeError as error:
            if "interrupted" in str(error):
                raise KeyboardInterrupt from None
            raise


def _projected(frame: Frame, projection: str) -> Frame:
    projected: Frame = nw.from_native(frame.to_native().project(projection))
    return projected


def _replaced(frame: Frame, column: str, expression: str) -> Frame:
    return _projected(frame, f"* REPLACE ({expression} AS {identifier(column)})")

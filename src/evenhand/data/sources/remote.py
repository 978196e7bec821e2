"""Tables that are counted where they lie: on Spark."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import narwhals as nw

from evenhand.core.errors import TooLargeError
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Frame
from evenhand.data.engines.spark import SparkEngine, explained
from evenhand.data.options import InputOptions
from evenhand.data.sources.delimited import TextTable
from evenhand.data.sources.structured import RelationTable

_PARTITION_TYPES = "spark.sql.sources.partitionColumnTypeInference.enabled"


def schema_digest(table: Dataset, exact: bool) -> str:
    if exact:
        table.require_local()
    return f"schema:{hashlib.sha256(repr((table.name, table.header)).encode()).hexdigest()}"


def _spark_columns(native: Any, positions: Sequence[int]) -> Frame:
    # By position, since Spark reads a dot in a name as a path, and ignores letter case.
    numbered = native.toDF(*(f"f{at}" for at in range(len(native.columns))))
    chosen = numbered.selectExpr(*(f"f{at} AS c{index}" for index, at in enumerate(positions)))
    frame: Frame = nw.from_native(chosen)
    return frame


class SparkTable(Dataset):
    """A Spark data frame."""

    def __init__(self, name: str, native: Any, options: InputOptions) -> None:
        super().__init__(name, native.columns, SparkEngine(name, native.sparkSession), options)
        self._native = native

    def select(self, positions: Sequence[int]) -> Frame:
        return _spark_columns(self._native, positions)

    def _digest(self, exact: bool) -> str:
        return schema_digest(self, exact)


def _read_parquet(session: Any, paths: Sequence[str], base: str | None = None) -> Any:
    """Folder names such as `branch=007` stay text, as they do on DuckDB."""
    before = session.conf.get(_PARTITION_TYPES)
    session.conf.set(_PARTITION_TYPES, "false")
    try:
        reader = session.read.option("mergeSchema", "true")
        native = (reader.option("basePath", base) if base else reader).parquet(*paths)
        native.schema  # noqa: B018 - Spark Connect looks at the files only when asked
        return native
    finally:
        session.conf.set(_PARTITION_TYPES, before)


def _csv_reader(session: Any, separator: str, multiline: bool = False) -> Any:
    # Without pruning, Spark notices a row of the wrong width.
    return session.read.options(
        header=True,
        sep=separator,
        escape='"',
        mode="FAILFAST",
        columnPruning=False,
        multiLine=multiline,
    )


def open_on_cluster(name: str, address: str, session: Any, options: InputOptions) -> Dataset:
    """Parquet, or tidy UTF-8 CSV, at a place that only Spark can reach."""
    text = re.search(r"\.(csv|tsv)(\.gz|\.bz2)?/?$", address.lower())
    with explained(name):
        if not text:
            return SparkTable(name, _read_parquet(session, [address]), options)
        separator = options.separator or ("\t" if text[1] == "tsv" else ",")
        reader = _csv_reader(session, separator).option("enforceSchema", "false")
        table = SparkTable(name, reader.csv(address), options)
    table.is_typed, table.has_decimal_commas = False, separator == ";"
    return table


class SparkView(Dataset):
    """A local table counted by Spark.

    Spark reads Parquet and large tidy CSV files itself. Anything else is sent to it from here.
    """

    def __init__(self, local: Dataset, session: Any, source: str | None) -> None:
        super().__init__(local.name, local.header, SparkEngine(local.name, session), local.options)
        self.warnings, self.is_large = local.warnings, local.is_large
        self.is_typed, self.has_decimal_commas = local.is_typed, local.has_decimal_commas
        self._local, self._session, self.aliases = local, session, local.aliases
        self.holds_json, self.cluster_column = local.holds_json, local.cluster_column
        self._is_settled = self._is_multiline = False
        self._sent: dict[tuple[int, ...], Frame] = {}
        self._parquet = None
        if (
            isinstance(local, RelationTable)
            and local.is_typed
            and local.is_as_stored
            and local.paths
            and source
        ):
            folder = Path(source).expanduser()
            base = str(folder.absolute()) if folder.is_dir() else None
            with explained(self.name):
                self._parquet = _read_parquet(session, _literal_paths(local.paths), base)

    def select(self, positions: Sequence[int]) -> Frame:
        names = [self.header[at] for at in positions]
        if self._parquet is not None and set(names) <= set(self._parquet.columns):
            return _spark_columns(self._parquet, [*map(self._parquet.columns.index, names)])
        if isinstance(self._local, TextTable) and self._can_read(self._local):
            part = self._local.parts[0]
            schema = ", ".join(f"f{at} STRING" for at in range(len(self.header)))
            reader = _csv_reader(self._session, part.separator, self._is_multiline).schema(schema)
            with explained(self.name):
                native = reader.csv(_literal_paths([part.path for part in self._local.parts]))
            return _spark_columns(native, positions)
        if self.is_large:
            raise TooLargeError(
                f"{self.name} is too large to send to Spark from here; save it as Parquet or as "
                "tidy UTF-8 CSV where the cluster can read it, or leave out --engine spark"
            )
        if tuple(positions) not in self._sent:
            self._local.settle()
            arrow = self._local.select(positions).to_native().to_arrow_table()
            with explained(self.name):
                self._sent[tuple(positions)] = nw.from_native(self._session.createDataFrame(arrow))
        return self._sent[tuple(positions)]

    def settle(self) -> bool:
        """After a sign of trouble, check the file here, and let records span lines."""
        local = self._local
        if self._is_settled or not isinstance(local, TextTable) or not self._can_read(local):
            return False
        self._is_settled = True
        changed = local.settle()
        self._is_multiline = local.has_line_breaks()
        return changed or self._is_multiline

    def _can_read(self, local: TextTable) -> bool:
        """Only a Spark on this machine can see a copy in the temporary folder."""
        if local.is_in_place():
            return True
        is_connect = "connect" in type(self._session).__module__
        master = "" if is_connect else str(self._session.conf.get("spark.master", ""))
        return local.is_large and local.is_plain() and master.startswith("local")

    def zone(self, column: str) -> str | None:
        return self._local.zone(column)

    def _digest(self, exact: bool) -> str:
        return self._local.fingerprint(exact=exact)


def _literal_paths(paths: Sequence[Path]) -> list[str]:
    return ["file://" + re.sub(r"([*?\[\]{}\\])", r"\\\1", p.absolute().as_posix()) for p in paths]

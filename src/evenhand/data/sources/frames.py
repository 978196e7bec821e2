"""Frames and arrays in memory. Only the columns in use are handed to DuckDB, without copying."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from evenhand.core.errors import BadDataError, BadValueError
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Frame, first_line
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.messages import quoted
from evenhand.data.options import InputOptions
from evenhand.data.values.words import number_text

if TYPE_CHECKING:
    import pandas as pd

NAME = "the data"
LARGE_ROWS = 2_000_000
WHOLE_DIGEST_ROWS = 100_000


class MemoryTable(Dataset):
    """A table whose columns are already in memory."""

    def __init__(
        self,
        header: Sequence[object],
        values_at: Callable[[int], Any],
        rows: int,
        engine: DuckEngine,
        options: InputOptions,
    ) -> None:
        if not len(header):
            raise BadDataError(f"{NAME} has no columns")
        super().__init__(NAME, [str(name) for name in header], engine, options)
        self.is_large = rows > LARGE_ROWS
        self._values_at, self._rows, self._duck = values_at, rows, engine
        self._arrays: dict[int, Any] = {}
        self._scans: dict[tuple[int, ...], Frame] = {}

    def _array(self, at: int) -> Any:
        if at not in self._arrays:
            self._arrays[at] = _to_arrow(self._values_at(at))
        return self._arrays[at]

    def select(self, positions: Sequence[int]) -> Frame:
        key = tuple(positions)
        if key not in self._scans:
            arrow = pa.table({f"c{index}": self._array(at) for index, at in enumerate(positions)})
            self._scans[key] = self._duck.from_arrow(arrow)
        return self._scans[key]

    def batches(self, rows: int) -> Iterator[Any]:
        columns = [self._array(at) for at in range(len(self.header))]
        yield from pa.Table.from_arrays(columns, names=self.header).to_batches(rows)

    def zone(self, column: str) -> str | None:
        stored = self._array(self.header.index(column)).type
        return super().zone(column) or getattr(stored, "tz", None)

    def _pandas(self, columns: Sequence[str]) -> pd.DataFrame:
        import pandas as pd

        if not columns or self.missing.numbers or not self.is_typed:
            return super()._pandas(columns)
        series = {}
        for name in columns:
            if self.derivation(self.column(name)):
                series[name] = super()._pandas([name])[name]
                continue
            at = self.header.index(self.column(name))
            values = self._values_at(at)
            # A pandas column keeps its own type, such as the categories that a model was fit on.
            own = values if isinstance(values, pd.Series) else self._array(at).to_pandas()
            series[name] = own.reset_index(drop=True)
        return pd.DataFrame(series)

    def _digest(self, exact: bool) -> str:
        is_whole = exact or self._rows <= WHOLE_DIGEST_ROWS
        sha = hashlib.sha256(repr((self.header, self._rows)).encode())
        for at in range(len(self.header)):
            if is_whole:
                array = self._array(at)
            else:
                values = self._values_at(at)
                array = _to_arrow(getattr(values, "iloc", values)[:: self._rows // 1000])
            for buffer in _canonical_buffers(array):
                sha.update(buffer)
        return f"{'sha256' if is_whole else 'partial'}:{sha.hexdigest()}"


class ExtendedTable(MemoryTable):
    """A local table with one more column. The others are read into memory as they are used."""

    def __init__(self, base: Dataset, column: str, values: Any) -> None:
        def values_at(at: int) -> Any:
            if at == len(base.header):
                return values
            return base.select([at]).to_native().to_arrow_table().column(0)

        assert isinstance(base.engine, DuckEngine)
        super().__init__([*base.header, column], values_at, len(values), base.engine, base.options)
        self.take_after(base)
        self._base = base

    def zone(self, column: str) -> str | None:
        return self._base.zone(column) if column in self._base.header else None

    def _digest(self, exact: bool) -> str:
        return self._base.fingerprint(exact=exact)


def _canonical_buffers(array: Any) -> list[Any]:
    """Bytes that depend on a column's values, and not on how it is chunked or sliced."""
    import pyarrow.compute as pc

    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    nulls = np.flatnonzero(array.is_null()) if array.null_count else b""
    array = array.drop_null() if array.null_count else array
    if not len(array):
        return [nulls]
    if pa.types.is_primitive(array.type) and not pa.types.is_temporal(array.type):
        return [nulls, np.ascontiguousarray(array.to_numpy(zero_copy_only=False))]
    try:
        text = pc.cast(array, pa.large_string())
    except pa.ArrowException:
        return [nulls, repr(array.to_pylist()).encode()]
    _, offsets, characters = text.buffers()
    ends = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    return [nulls, np.diff(ends).astype(np.int32), (characters or b"")[ends[0] : ends[-1]]]


def _to_arrow(values: Any) -> Any:
    if nw.dependencies.is_polars_series(values):
        values = values.to_list() if str(values.dtype) == "Object" else values.to_arrow()
    categories = getattr(getattr(values, "dtype", None), "categories", None)
    if hasattr(categories, "is_overlapping"):
        # The intervals that pandas.cut makes.
        values = getattr(values, "cat", values).rename_categories(str)
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
            values = _as_text(values)
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    if isinstance(kind, pa.ExtensionType):
        return _as_text(values.to_pandas())
    if pa.types.is_null(kind):
        return pa.nulls(len(values), pa.string())
    return values.cast(pa.float32()) if pa.types.is_float16(kind) else values


def _as_text(values: Any) -> Any:
    """A column of mixed or unusual types, as the text of each value."""
    import pandas as pd

    def text(value: Any) -> str | None:
        if pd.isna(value) is True:
            return None
        if isinstance(value, dict | list):
            return json.dumps(value, default=str)
        if isinstance(value, float):
            return number_text(float(value))
        return str(value).encode(errors="backslashreplace").decode()

    return pa.array([text(value) for value in values], pa.string())


def open_frame(data: Any, engine: DuckEngine, options: InputOptions) -> Dataset:
    if isinstance(data, Mapping):
        return _open_columns(data, engine, options)
    if nw.dependencies.is_pandas_dataframe(data):
        return _open_pandas(data, engine, options)
    if nw.dependencies.is_polars_lazyframe(data):
        data = data.collect()
    if nw.dependencies.is_polars_dataframe(data):
        return MemoryTable(data.columns, data.to_series, len(data), engine, options)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _open_columns({name: data[name] for name in data.dtype.names}, engine, options)
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return _open_columns({n: [row.get(n) for row in data] for n in names}, engine, options)
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        try:
            arrow = data if isinstance(data, pa.Table) else pa.table(data)
        except pa.ArrowException:
            pass
        else:
            return MemoryTable(arrow.column_names, arrow.column, len(arrow), engine, options)
    raise BadValueError(
        f"the data is of type {type(data).__name__}; give a path, a dict of columns, or a "
        "pandas, Polars, Arrow, DuckDB, Spark or Ibis table"
    )


def open_arrow_files(
    name: str, paths: Sequence[Path], engine: DuckEngine, options: InputOptions
) -> Dataset:
    try:
        parts = [pa.ipc.open_file(pa.memory_map(str(path))).read_all() for path in paths]
        arrow = pa.concat_tables(_widened(parts), promote_options="permissive")
        arrow.validate(full=True)
        table = open_frame(arrow, engine, options)
    except pa.ArrowException as error:
        raise BadDataError(f"cannot read {name} as Arrow: {first_line(error)}") from error
    table.name = name
    return table


def _widened(parts: Sequence[Any]) -> list[Any]:
    """Where files differ, 32-bit floats widen through their text, so that 0.7 stays 0.7."""
    wide = {field.name for part in parts for field in part.schema if field.type != pa.float32()}
    widened = []
    for part in parts:
        for at, field in enumerate(part.schema):
            if field.type == pa.float32() and field.name in wide:
                part = part.set_column(at, field.name, part[at].cast("string").cast("float64"))
        widened.append(part)
    return widened


def _open_pandas(data: Any, engine: DuckEngine, options: InputOptions) -> Dataset:
    width = data.shape[1]
    levels = [name for name in data.index.names if name is not None and name not in data.columns]

    def values_at(at: int) -> Any:
        if at < width:
            return data.iloc[:, at]
        return data.index.get_level_values(levels[at - width]).to_series()

    return MemoryTable([*data.columns, *levels], values_at, len(data), engine, options)


def _open_columns(data: Mapping[Any, Any], engine: DuckEngine, options: InputOptions) -> Dataset:
    names, columns = [str(name) for name in data], list(data.values())
    for name, values in zip(names, columns, strict=True):
        is_sequence = hasattr(values, "__len__") and getattr(values, "ndim", 1) == 1
        if not is_sequence or isinstance(values, str | bytes | Mapping | set | frozenset):
            raise BadDataError(
                f"the column {quoted(name)} is not a one-dimensional sequence; give a list, an "
                "array or a Series with one value for each row"
            )
        if len(values) != len(columns[0]):
            raise BadDataError(
                f"the column {quoted(name)} has {len(values):,} values but {quoted(names[0])} has "
                f"{len(columns[0]):,}; give every column one value for each row"
            )
    if pandas := sys.modules.get("pandas"):
        series = [
            (n, v) for n, v in zip(names, columns, strict=True) if isinstance(v, pandas.Series)
        ]
        for name, values in series[1:]:
            if not values.index.equals(series[0][1].index):
                raise BadDataError(
                    f"the Series {quoted(series[0][0])} and {quoted(name)} have different indexes, "
                    "so their rows may not be the same people; align them in one DataFrame, or "
                    "pass .to_numpy() to pair them by position"
                )
    rows = len(columns[0]) if columns else 0
    return MemoryTable(names, columns.__getitem__, rows, engine, options)

"""What the data layer needs from an engine, beyond Narwhals."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from evenhand.core.errors import BadFileError, BadOptionsError

Frame: TypeAlias = nw.LazyFrame[Any]
Arrays: TypeAlias = dict[str, NDArray[Any]]

PLAIN_NUMBER = r"^\s*[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[iI]nf|Infinity)\s*$"


class UnreadableError(BadFileError):
    """The engine could not parse a file."""


class Engine(ABC):
    """The operations that a query needs, and that Narwhals does not offer."""

    name: str
    is_remote = True
    can_unpivot = True
    can_test_nan = True

    @abstractmethod
    def fetch(self, frame: Frame) -> Arrays:
        """Run the query. Null is NaN among numbers and None among text."""

    def count(self, frame: Frame) -> int:
        return int(self.fetch(frame.select(rows=nw.len()))["rows"][0])

    def count_repeats(self, frame: Frame) -> int:
        """How many rows are copies of an earlier one."""
        return self.count(frame) - self.count(frame.unique())

    @abstractmethod
    def with_hash(self, frame: Frame, target: str) -> Frame:
        """Add a hash of each whole row."""

    def with_number(self, frame: Frame, column: str) -> Frame:
        """Turn a text column into floats, with null for whatever is not a plain number."""
        text = nw.col(column)
        return frame.with_columns(
            nw.when(text.str.contains(PLAIN_NUMBER)).then(text).cast(nw.Float64).alias(column)
        )

    def is_nan(self, number: nw.Expr) -> nw.Expr:
        return number.is_nan() if self.can_test_nan else number != number

    @abstractmethod
    def with_codes(self, frame: Frame, column: str, codes: Mapping[str, int]) -> Frame:
        """Replace a column by the code of each value's text, or by -1."""

    def with_local_time(self, frame: Frame, column: str, zone: str) -> Frame:
        """Replace instants by the time on that zone's clocks. Ibis gives UTC."""
        return frame

    def with_json_field(self, frame: Frame, column: str, path: str) -> Frame:
        """Replace JSON text by the text at a path such as `$."scores"[0]`, or by null."""
        raise BadOptionsError(
            f"{self.name} cannot look inside JSON text here; make the field a column"
        )

    def kept(self, frame: Frame) -> Frame:
        """The same rows, computed once for the several queries that will read them."""
        return frame

    def kept_in_order(self, frame: Frame, target: str) -> Frame:
        """As `kept`, with row numbers. Rows that have no order all get the number 0."""
        return self.kept(frame.with_columns(nw.lit(0).alias(target)))

    def with_row_numbers(self, frame: Frame, target: str) -> Frame:
        raise BadOptionsError(
            f"rows on {self.name} have no order; add --sample N to work on a sample"
        )


def plain_array(values: Any) -> NDArray[Any]:
    """A possibly masked array in the form that `Engine.fetch` promises."""
    if not isinstance(values, np.ma.MaskedArray):
        return np.asarray(values)
    mask = np.ma.getmaskarray(values)
    if not mask.any():
        return np.asarray(values.data)
    is_numeric = values.dtype.kind in "biuf"
    filled = np.array(values.data, dtype=np.float64 if is_numeric else object)
    filled[mask] = np.nan if is_numeric else None
    return filled


def arrow_arrays(table: Any) -> Arrays:
    """An Arrow table in the form that `Engine.fetch` promises."""
    import pyarrow as pa

    arrays = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_decimal(column.type) or (
            pa.types.is_boolean(column.type) and column.null_count
        ):
            column = column.cast(pa.float64())
        arrays[name] = column.to_numpy()
    return arrays


def is_mostly_distinct(column: Any) -> bool:
    """Whether the first values of an Arrow column seldom repeat, as identifiers and scores do."""
    first = column[:10_000]
    return 2 * len(first.unique()) > len(first)


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300]

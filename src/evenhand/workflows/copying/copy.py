"""The rows that a writer is given, and its account of the columns that it had to change."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from evenhand.core.errors import BadFileError, quoted
from evenhand.core.messages import coded
from evenhand.data import Dataset
from evenhand.data.engines.duck import BATCH_ROWS


@dataclass
class TableCopy:
    """A table with one new column, on its way to a file."""

    table: Dataset
    name: str
    values: Any
    """The new column's name and its values, as an Arrow array."""
    ending: str
    is_verbatim: bool
    advance: Callable[[float], None]
    remarks: list[str] = field(default_factory=list)
    _changes: dict[str, dict[str, None]] = field(default_factory=dict)

    @property
    def header(self) -> list[str]:
        return [*self.table.header, self.name]

    @property
    def first(self) -> Dataset:
        """The table that any others were joined to."""
        return self.table.first

    def batches(self) -> Iterator[Any]:
        """Every row and column, with the new one last."""
        start = 0
        for batch in self.table.batches(BATCH_ROWS):
            own = self.values[start : start + len(batch)]
            start += len(batch)
            if len(own) < len(batch):
                break
            yield batch.append_column(self.name, own)
            self.advance(len(batch))
        if start != len(self.values):
            raise BadFileError(
                f"{self.table.name} changed while it was being read; run again on a fixed copy"
            )

    def note(self, change: str, columns: Iterable[str]) -> None:
        for column in columns:
            self._changes.setdefault(change, {})[column] = None

    def note_losses(self, kept: Dataset | None = None) -> None:
        """Record what reading lost, except of a table whose own file is being copied."""
        for table in (self.first, *self.table.joined):
            if table is not kept:
                for change, columns in table.losses(self.ending not in (".csv", ".tsv")).items():
                    self.note(change, columns)

    def notes(self) -> list[str]:
        said = (
            f"In the copy, {change}: {quoted(columns, 100)}."
            for change, columns in self._changes.items()
        )
        return [*(coded("columns_changed", each) for each in said), *self.remarks]


def rows_of(columns: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in columns), strict=True)


def value_type(column: Any) -> Any:
    return column.type.value_type if pa.types.is_dictionary(column.type) else column.type


def is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_plain(kind: Any) -> bool:
    """Whether every format has a type for it."""
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null)
    return is_text(kind) or any(test(kind) for test in tests)

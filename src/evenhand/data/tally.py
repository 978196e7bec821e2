"""What a query returns: counts by cell, or the people themselves."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenhand.data.messages import quoted
from evenhand.data.values.words import spelling_key
from evenhand.errors import InputError, suggest
from evenhand.results import Rows

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Labels:
    """A categorical column: its values in natural order, and codes into them (-1 is unknown)."""

    values: tuple[str, ...]
    codes: Ints
    column: str = ""

    def find(self, text: object) -> int:
        """The code of a value, whatever its letter case."""
        key = spelling_key(str(text))
        for code, value in enumerate(self.values):
            if spelling_key(value) == key:
                return code
        hint = suggest(str(text), self.values)
        raise InputError(f"{quoted(self.column)} has no value {quoted(str(text))}; {hint}")


class Gram(NamedTuple):
    """A sparse symmetric matrix over cells: the sum over clusters of weight_a × weight_b."""

    cell_a: Ints
    cell_b: Ints
    value: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Tally:
    """People counted by cell, a cell being one combination of labels, flags and keys."""

    labels: Mapping[str, Labels]
    flags: Mapping[str, Ints]
    keys: Mapping[str, NDArray[Any]]
    sums: Mapping[str, Floats]
    count: Ints
    weight: Floats
    gram: Gram
    rows: Rows = field(default_factory=Rows)
    warnings: tuple[str, ...] = ()
    positive: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    weighted: bool = False
    clusters: int | None = None
    unknown: Tally | None = None
    """The people left out because every group is unknown."""

    def __len__(self) -> int:
        return len(self.count)

    @property
    def clustered(self) -> bool:
        return self.clusters is not None

    def fingerprint(self) -> str:
        """A hash of the counts, the same for any engine, file format and row order."""
        names = [(name, labels.values) for name, labels in self.labels.items()]
        sha = hashlib.sha256(repr((names, list(self.flags), list(self.keys))).encode())
        codes = [labels.codes for labels in self.labels.values()]
        for column in (*codes, *self.flags.values(), *self.keys.values(), self.count):
            is_text = column.dtype == object
            sha.update(
                repr(column.tolist()).encode() if is_text else column.astype("<f8").tobytes()
            )
        return f"sha256:{sha.hexdigest()}"


@dataclass(frozen=True, eq=False, kw_only=True)
class People:
    """The used rows, in file order."""

    row: Ints
    """Each one's row number in the table, from 1."""
    labels: Mapping[str, Labels]
    flags: Mapping[str, Ints]
    numbers: Mapping[str, Floats]
    count: Ints
    weight: Floats
    cluster: Ints | None
    rows: Rows
    warnings: tuple[str, ...]
    positive: Mapping[str, tuple[str, ...]]

    def __len__(self) -> int:
        return len(self.row)

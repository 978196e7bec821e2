"""The plain form: a score is a base, plus a leaf of each tree, plus slopes times columns.

Inputs are a matrix of floats: a number, the position of a category, or NaN for a missing value.
A column's values fall into cells, and a set of cells is an integer with a bit for each.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.core.wording import values_of
from evenhand.stats.arrays import Floats, Ints, Mask

WIDEST = 1e30
"""The size of the largest number in a domain. Beyond it, a scaler can overflow a 32-bit float."""
NONE = "none of them"
"""The category of a one-hot group whose columns are all 0."""


@dataclass(frozen=True, eq=False)
class InputDomain:
    """One input and its domain. Cell i holds the numbers above cut i − 1, up to cut i."""

    name: str
    missing: bool = False
    categories: tuple[str, ...] = ()
    low: float = -WIDEST
    high: float = WIDEST
    whole: bool = False
    cuts: tuple[float, ...] = ()
    slope: float = 0.0

    @cached_property
    def known(self) -> int:
        """The number of cells before that of a missing value."""
        return len(self.categories) or len(self.cuts) + 1

    @cached_property
    def size(self) -> int:
        return self.known + self.missing

    @cached_property
    def every(self) -> int:
        return (1 << self.size) - 1

    def cells(self, values: Floats) -> Ints:
        found = values if self.categories else np.searchsorted(self.cuts, values)
        return np.where(np.isnan(values), self.known, found).astype(np.int64)

    @cached_property
    def ends(self) -> Floats:
        """The least and the greatest value of each cell. An endless one is cut short."""
        if self.categories:
            ends = np.tile(np.arange(self.known, dtype=float), (2, 1))
        else:
            cuts = np.array(self.cuts)
            after = np.maximum(np.nextafter(cuts, np.inf), cuts + 1 if self.whole else cuts)
            ends = np.array([[self.low, *after], [*cuts, self.high]])
            if self.low == -WIDEST:
                ends[0, 0] = -2 * abs(ends[1, 0]) - 1 if ends[1, 0] < WIDEST else 0
            if self.high == WIDEST:
                ends[1, -1] = 2 * abs(ends[0, -1]) + 1
        return np.hstack([ends, np.full((2, int(self.missing)), np.nan)])

    def example(self, cell: int) -> float:
        """A value in the cell, with as few digits as may be."""
        least, most = map(float, self.ends[:, cell])
        if self.categories or cell == self.known:
            return least
        if not self.cuts and least <= 0 <= most:
            return 0.0
        # The first cell is entered from above, so that the value is one that the model has seen.
        sign, start = (1, most) if cell == 0 else (-1, least)
        for digits in range(18):
            step, exact = Decimal(1).scaleb(-digits), Decimal(repr(sign * start))
            value = sign * float(exact.quantize(step, ROUND_FLOOR, Context(prec=60))) + 0.0
            if least <= value <= most:
                return value
        return start

    def shown(self, value: float) -> str | None:
        """A value as a certificate or a table writes it."""
        if math.isnan(value):
            return None
        return self.categories[int(value)] if self.categories else written(value)

    def document(self) -> dict[str, Any]:
        shared = {"name": self.name, "missing": self.missing}
        if self.categories:
            return shared | {"categories": list(self.categories)}
        numbers = {key: written(getattr(self, key)) for key in ("low", "high", "slope")}
        return shared | numbers | {"whole": self.whole, "cuts": list(map(written, self.cuts))}

    @classmethod
    def of_document(cls, found: Mapping[str, Any]) -> "InputDomain":
        """The domain alone: the cuts and the slope come from the model."""
        if "categories" in found:
            return cls(found["name"], found["missing"], tuple(found["categories"]))
        low, high = float(found["low"]), float(found["high"])
        return cls(found["name"], found["missing"], (), low, high, found["whole"])


@dataclass(frozen=True, eq=False)
class PlainModel:
    """A model as a base, a sum of trees and a linear term, all in the table's own columns."""

    columns: Sequence[InputDomain]
    splits: Sequence[tuple[int, int]]
    """Each is a column, and those of its cells that go left."""
    trees: Sequence[Sequence[int | float]]
    """A leaf is a float. A split is its index, then its left tree, then its right."""
    base: float
    rounding: float
    """How far the library's own arithmetic can take its score from this one."""

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def slopes(self) -> Floats:
        return np.array([column.slope for column in self.columns])

    @cached_property
    def rights(self) -> list[list[int]]:
        """For each entry of each tree, where its right branch starts; 0 for a leaf."""
        found = []
        for tree in self.trees:
            right, waiting = [0] * len(tree), []
            for at, entry in enumerate(tree):
                if isinstance(entry, int):
                    waiting.append(at)
                elif waiting:
                    right[waiting.pop()] = at + 1
            found.append(right)
        return found

    @cached_property
    def read(self) -> set[int]:
        """The columns that some split or slope uses."""
        return {column for column, _ in self.splits} | set(np.flatnonzero(self.slopes).tolist())

    @cached_property
    def magnitude(self) -> float:
        """A bound on the size of any partial sum of a score."""
        leaves = (max(abs(x) for x in tree if isinstance(x, float)) for tree in self.trees)
        sloped = (abs(c.slope) * max(abs(c.low), abs(c.high)) for c in self.columns)
        return abs(self.base) + sum(leaves) + sum(sloped)

    def cells(self, inputs: Floats) -> Ints:
        found = [column.cells(inputs[:, at]) for at, column in enumerate(self.columns)]
        return np.array(found, dtype=np.int64).reshape(len(found), len(inputs)).T

    def scores(self, inputs: Floats) -> Floats:
        total: Floats = self.base + np.nan_to_num(inputs) @ self.slopes
        cells = self.cells(inputs)
        packed = [
            left.to_bytes(self.columns[at].size // 8 + 1, "little") for at, left in self.splits
        ]
        table, start = np.frombuffer(b"".join(packed), np.uint8), np.cumsum([0, *map(len, packed)])
        column = np.array([at for at, _ in self.splits], dtype=np.int64)
        for tree, rights in zip(self.trees, self.rights, strict=True):
            entries, right = np.array(tree, dtype=float), np.array(rights)
            node, rows = np.zeros(len(inputs), np.int64), np.arange(len(inputs))
            while len(rows := rows[right[node[rows]] > 0]):
                here = node[rows]
                split = entries[here].astype(np.int64)
                cell = cells[rows, column[split]]
                goes_left = table[start[split] + (cell >> 3)] >> (cell & 7) & 1
                node[rows] = np.where(goes_left, here + 1, right[here])
            total += entries[node]
        return total

    def shown(self, values: Floats) -> list[str | None]:
        return [column.shown(x) for column, x in zip(self.columns, values.tolist(), strict=True)]

    @cached_property
    def document(self) -> dict[str, Any]:
        """The model as a certificate holds it."""
        return {
            "columns": [column.document() for column in self.columns],
            "splits": [[at, *runs(left)] for at, left in self.splits],
            "trees": [[x if isinstance(x, int) else written(x) for x in t] for t in self.trees],
            "base": written(self.base),
            "rounding": written(self.rounding),
        }


def described(column: InputDomain) -> str:
    ends = written(column.low), written(column.high)
    return values_of(column.categories, *ends, column.whole, column.missing)


def written(value: float) -> str:
    """A float stands for its shortest decimal, which keeps the order of floats."""
    return repr(float(value) + 0.0).removesuffix(".0")


def runs(cells: int) -> list[int]:
    """Where each run of these cells starts and stops."""
    return [end for run in re.finditer("1+", bin(cells)[:1:-1]) for end in run.span()]


def as_cells(chosen: Mask) -> int:
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")


def lowest(cells: int) -> int:
    return (cells & -cells).bit_length() - 1

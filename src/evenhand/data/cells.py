"""Array work on the small results that engines return."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.stats.arrays import Floats, Ints


def factorize(values: NDArray[Any]) -> tuple[list[Any], Ints]:
    """The distinct values in order, null last, and each entry's position among them."""
    if values.dtype != object:
        distinct, positions = np.unique(values, return_inverse=True)
        return distinct.tolist(), positions.astype(np.int64)
    items = values.tolist()
    ordered = sorted(set(items), key=lambda value: (value is None, value))
    position = {value: at for at, value in enumerate(ordered)}
    return ordered, np.fromiter(map(position.__getitem__, items), np.int64, len(items))


def cell_numbers(columns: Sequence[NDArray[Any]], length: int) -> tuple[Ints, Ints]:
    """Each entry's cell, with cells in the columns' sorted order; and each cell's first entry."""
    combined: Ints = np.zeros(length, np.int64)
    size = 1
    for column in columns:
        width, positions = _ranks(column)
        if size * width >= 2**62:
            combined, size = factorize(combined)[1], length
        combined, size = combined * width + positions, size * width
    if size <= length:
        # Few cells need no sort.
        first = np.full(size, length)
        np.minimum.at(first, combined, np.arange(length))
        return (np.cumsum(first < length) - 1)[combined], first[first < length]
    _, first, cells = np.unique(combined, return_index=True, return_inverse=True)
    return cells.astype(np.int64), first.astype(np.int64)


def _ranks(values: NDArray[Any]) -> tuple[int, Ints]:
    """A bound, and numbers below it that sort as the values do. Codes need no sorting."""
    if values.dtype.kind == "i" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < len(values):
            return high - low + 1, values.astype(np.int64) - low
    distinct, positions = factorize(values)
    return len(distinct), positions


def totals(cells: Ints, values: NDArray[Any], size: int) -> Floats:
    return np.bincount(cells, np.asarray(values, np.float64), size).astype(np.float64)

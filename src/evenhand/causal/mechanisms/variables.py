"""Columns as arrays of numbers, and the design matrices made from them."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.stats.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

Values = Mapping[str, Floats]

FEW_VALUES = 12
_MOST_WHOLE_VALUES = 20
_MOST_COUNT_VALUES = 200
_MOST_DUMMIES = 200
_KNOTS = (0.02, 0.18, 0.39, 0.61, 0.82, 0.98)


@dataclass(frozen=True)
class EncodedColumn:
    """A column. For categories, `values` are positions in `levels`."""

    name: str
    values: Floats
    dtype: Any
    levels: pd.Index[Any] | None = None
    is_protected: bool = False

    @classmethod
    def of(
        cls, name: str, column: pd.Series[Any], is_protected: bool = False, is_coded: bool = False
    ) -> EncodedColumn:
        import pandas as pd

        if column.dtype.kind in "iuf" and not is_coded:
            return cls(name, column.to_numpy(np.float64), column.dtype, None, is_protected)
        codes, levels = pd.factorize(column, sort=True)
        return cls(name, codes.astype(np.float64), column.dtype, levels, is_protected)

    def holding(self, values: Floats) -> EncodedColumn:
        return replace(self, values=values)

    def decode(self, values: Floats) -> Any:
        """Values as the table would hold them."""
        if self.levels is not None:
            return self.levels.array.take(values.astype(np.int64))
        if self.dtype.kind in "iu" and np.array_equal(values, np.rint(values)):
            return values.astype(np.int64)
        return values.astype(np.float32) if self.dtype == np.float32 else values

    def looks_discrete(self) -> bool:
        """Categories, a few repeated numbers, or a count that piles up on one value."""
        if self.levels is not None:
            return True
        distinct, counts = np.unique(self.values, return_counts=True)
        is_whole = np.array_equal(distinct, np.rint(distinct))
        piles_up = counts.max() > 0.2 * len(self.values)
        most = (
            FEW_VALUES if not is_whole else _MOST_COUNT_VALUES if piles_up else _MOST_WHOLE_VALUES
        )
        return len(distinct) <= max(2, min(most, len(self.values) // 3))


def observed(variables: Sequence[EncodedColumn], people: Any = slice(None)) -> dict[str, Floats]:
    """The factual values of some people."""
    return {variable.name: variable.values[None, people] for variable in variables}


class DesignMatrix:
    """The terms of a regression on some parents.

    `linear` has a term for each parent, `interacting` lets the terms differ between protected
    groups, `spline` lets numbers act through natural cubic splines, and `flexible` does both.
    """

    def __init__(self, parents: Sequence[EncodedColumn], family: str) -> None:
        self.parents = tuple(parents)
        self._scales = {p.name: (p.values.mean(), p.values.std() or 1.0) for p in parents}
        self._dummies = {p.name: _dummies(p) for p in parents if p.levels is not None}
        self._knots = {
            parent.name: np.unique(np.quantile(self._standard(parent, parent.values), _KNOTS))
            for parent in parents
            if family in ("spline", "flexible") and parent.levels is None
        }
        self._crossed = [
            (first.name, second.name)
            for first, second in itertools.combinations(parents, 2)
            if family in ("interacting", "flexible") and (first.is_protected or second.is_protected)
        ]
        self.width = self.matrix(observed(parents, slice(1))).shape[-1]

    def matrix(self, values: Values) -> Floats:
        """Terms along a new last axis; the first is constant."""
        terms = {parent.name: self._terms(parent, values[parent.name]) for parent in self.parents}
        columns = [term for own in terms.values() for term in own]
        columns += [a * b for u, v in self._crossed for a in terms[u] for b in terms[v]]
        shape = np.broadcast_shapes(*(values[parent.name].shape for parent in self.parents))
        matrix = np.ones((len(columns) + 1, *shape))
        for position, column in enumerate(columns, start=1):
            matrix[position] = column
        return np.moveaxis(matrix, 0, -1)

    def _standard(self, parent: EncodedColumn, values: Floats) -> Floats:
        centre, spread = self._scales[parent.name]
        return np.asarray((values - centre) / spread)

    def _terms(self, parent: EncodedColumn, values: Floats) -> list[Any]:
        if parent.levels is not None:
            return [values == level for level in self._dummies[parent.name]]
        x = self._standard(parent, values)
        knots = self._knots.get(parent.name, np.empty(0))
        if len(knots) < 3:
            return [x]
        cubes = [rise * rise * rise for rise in (np.maximum(x - knot, 0) for knot in knots)]
        ramps = [(cubes[at] - cubes[-1]) / (knots[-1] - knots[at]) for at in range(len(knots) - 1)]
        return [x, *(ramp - ramps[-1] for ramp in ramps[:-1])]


def _dummies(parent: EncodedColumn) -> Ints:
    """The categories that get a term: not the commonest, nor of very many, the rarest."""
    sizes = np.bincount(parent.values.astype(np.int64))
    if len(sizes) <= _MOST_DUMMIES:
        return np.delete(np.arange(len(sizes)), sizes.argmax())
    return np.argsort(-sizes, kind="stable")[:_MOST_DUMMIES]


def candidate_designs(
    parents: Sequence[EncodedColumn], most_terms: float
) -> dict[str, DesignMatrix]:
    """The distinct designs that the data can afford, simplest first."""
    plain, crossed, curved, both = (
        DesignMatrix(parents, family) for family in ("linear", "interacting", "spline", "flexible")
    )
    richer = {"interacting": crossed, "spline": curved}
    if both.width > max(crossed.width, curved.width):
        richer["flexible"] = both
    affordable = {name: d for name, d in richer.items() if plain.width < d.width <= most_terms}
    return {"linear": plain, **dict(sorted(affordable.items(), key=lambda pair: pair[1].width))}

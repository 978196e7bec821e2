"""Mechanisms that the user states. They have no fitting error, but are still checked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.causal.mechanisms.continuous import Continuous
from evenhand.causal.mechanisms.discrete import Discrete
from evenhand.causal.mechanisms.variables import EncodedColumn, Values, observed
from evenhand.core.errors import BadModelError, quoted
from evenhand.stats.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

Function = Callable[..., Any]


class Invertible(Continuous):
    """A mechanism that the user gave as a pair of functions.

    `value(parents, noise)` gives the effect, and `noise(parents, value)` undoes it.
    """

    def __init__(
        self,
        variable: EncodedColumn,
        parents: Sequence[EncodedColumn],
        value: Function,
        noise: Function,
    ) -> None:
        self.variable, self.parents = variable, tuple(parents)
        self._value, self._noise = value, noise
        if variable.levels is not None:
            raise BadModelError(
                f'"{variable.name}" holds categories, so its mechanism must return a frame with '
                f"a column of chances for each of {quoted(variable.levels)}"
            )
        factual = observed([variable, *parents])
        again = self.value(factual, self.noise(factual))[0]
        if not np.allclose(again, variable.values, atol=1e-6 * variable.values.std()):
            raise BadModelError(
                f'the two functions for "{variable.name}" do not undo each other; give '
                "value(parents, noise) and then noise(parents, value)"
            )

    def noise(self, factual: Values, refits: bool = False) -> Floats:
        return self._call(self._noise, factual, factual[self.variable.name])

    def value(self, parents: Values, noise: Floats, refits: bool = False) -> Floats:
        return self._call(self._value, parents, noise)

    def _call(self, function: Function, parents: Values, other: Floats) -> Floats:
        frame, shape = _frame(self.parents, parents, other.shape)
        found = function(frame, np.broadcast_to(other, shape).flatten())
        return _numbers(found, (len(frame),), self.variable.name).reshape(shape)


class StatedChances(Discrete):
    """A function gives a frame with a column of chances for each value."""

    def __init__(
        self, variable: EncodedColumn, parents: Sequence[EncodedColumn], chances: Function
    ) -> None:
        super().__init__(variable, parents)
        self._chances = chances
        stated = self.chances(observed(parents))[0]
        if not stated[np.arange(len(self.codes)), self.codes].all():
            raise BadModelError(
                f'the mechanism for "{variable.name}" gives no chance to a value that somebody '
                "has; correct the mechanism or the data"
            )

    def chances(self, parents: Values, refits: bool = False) -> Floats:
        frame, shape = _frame(self.parents, parents, (1, 1))
        found, name = self._chances(frame), self.variable.name
        wanted = list(self.variable.decode(self.possible))
        if set(found.columns) != set(wanted):
            raise BadModelError(
                f'the mechanism for "{name}" returns chances for {quoted(found.columns)}; '
                f"give a column for each value that people have, in its own type: {quoted(wanted)}"
            )
        chances = _numbers(found.reindex(columns=wanted), (len(frame), len(wanted)), name)
        if chances.min() < 0 or not np.allclose(chances.sum(axis=1), 1):
            raise BadModelError(
                f'the chances from the mechanism for "{name}" are negative or do not add up to 1 '
                "in some row; correct the function"
            )
        return chances.reshape(*shape, -1)


def declared_mechanism(
    variable: EncodedColumn, parents: Sequence[EncodedColumn], functions: Sequence[Function]
) -> Continuous | Discrete:
    """Read a pair of functions, or one that gives either expected values or chances."""
    import pandas as pd

    if len(functions) == 2:
        return Invertible(variable, parents, *functions)
    (function,) = functions
    if isinstance(function(_frame(parents, observed(parents), (1, 1))[0]), pd.DataFrame):
        return StatedChances(variable, parents, function)

    def mean(frame: pd.DataFrame) -> Floats:
        return _numbers(function(frame), (len(frame),), variable.name)

    return Invertible(variable, parents, lambda p, u: mean(p) + u, lambda p, v: v - mean(p))


def _frame(
    parents: Sequence[EncodedColumn], values: Values, least: tuple[int, ...]
) -> tuple[pd.DataFrame, tuple[int, ...]]:
    import pandas as pd

    shape = np.broadcast_shapes(least, *(values[parent.name].shape for parent in parents))
    columns = {p.name: p.decode(np.broadcast_to(values[p.name], shape).ravel()) for p in parents}
    return pd.DataFrame(columns), shape


def _numbers(found: Any, shape: tuple[int, ...], name: str) -> Floats:
    problem = f'the mechanism for "{name}" must return a finite number for every row'
    try:
        numbers = np.broadcast_to(np.asarray(found, dtype=np.float64), shape)
    except (TypeError, ValueError) as error:
        raise BadModelError(f"{problem}; reading what it returned failed: {error}") from error
    if not np.isfinite(numbers).all():
        raise BadModelError(f"{problem}; it returned {numbers[~np.isfinite(numbers)][0]}")
    return numbers

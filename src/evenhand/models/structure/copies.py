"""The inputs that a table shows to be a protected attribute in another form, whatever their names.

Dependence is measured from 0, for none, to 1, where one column is a function of the other.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evenhand.data.values.words import is_undisclosed, spelling_key
from evenhand.stats.arrays import Floats, Ints

_COPY = 0.9
"""Reached by a copy of two equal groups that is wrong in one row of forty."""
_CLOSE_PROXY = 0.5
_FEW_VALUES, _MANY_VALUES, _ROWS_FOR_A_VALUE = 10, 100, 5
_FEWEST_REPEATS, _FEWEST_TURNS, _TURNS_ALLOWED = 15, 10, 3


@dataclass(frozen=True)
class AttributeCopies:
    """The inputs that are copies of a protected attribute, and those that are close proxies."""

    of: Mapping[str, tuple[str, ...]]
    """Each input that is a function of some attributes, but for a few rows; and those."""
    proxies: Set[str]
    """The inputs that come close to that, or from which the attributes can be told."""
    untested: tuple[str, ...]
    """The attributes of which the table holds too little to show a copy."""


def copies_in(attributes: pd.DataFrame, inputs: pd.DataFrame, count: Ints) -> AttributeCopies:
    """`inputs` are plain, with a column for each of the model's."""
    codes = {name: _codes(attributes[name]) for name in attributes.columns}
    sets: dict[tuple[str, ...], Ints] = {(name,): own for name, own in codes.items()}
    if len(codes) > 1:
        every = np.column_stack(list(codes.values()))
        joint = np.unique(every, axis=0, return_inverse=True)[1]
        sets[tuple(codes)] = np.where((every < 0).any(axis=1), -1, joint)
    distinct = int((~pd.concat([attributes, inputs], axis=1).duplicated()).sum())
    copies: dict[str, tuple[str, ...]] = {}
    proxies = set()
    for column in (column for column in inputs.columns if column not in codes):
        own = _codes(inputs[column])
        for names, by in sets.items():
            forward = _dependence(by, own, count, distinct)
            if forward >= _COPY:
                copies[column] = names
                break
            if max(forward, _dependence(own, by, count, distinct)) >= _CLOSE_PROXY:
                proxies.add(column)
    # An attribute is a function of itself, so this asks whether the rows could show any copy.
    untested = [name for name, by in codes.items() if _dependence(by, by, count, distinct) < _COPY]
    return AttributeCopies(copies, proxies - copies.keys(), tuple(untested))


def _codes(values: "pd.Series[Any]") -> Ints:
    """Each value's place in their order, or −1 where it is blank or was not disclosed."""
    if values.dtype.kind == "O":
        codes, seen = pd.factorize(values)
        keys = [None if is_undisclosed(text) else spelling_key(text) for text in map(str, seen)]
        values = pd.Series([*keys, None], dtype=object).iloc[codes]
    return np.asarray(pd.factorize(values, sort=True)[0], dtype=np.int64)


def _dependence(by: Ints, codes: Ints, count: Ints, distinct: int) -> float:
    """How nearly `codes` is a function of `by`. A blank may be a gap, or the code of a group."""
    choices = [by >= 0]
    if (codes < 0).any():
        choices.append((by >= 0) & (codes >= 0))
    return max(_among(by[rows], codes[rows] + 1, count[rows], distinct) for rows in choices)


def _among(by: Ints, codes: Ints, count: Ints, distinct: int) -> float:
    """Goodman and Kruskal's tau, in which a value that only one person has counts for nothing."""
    if not len(by) or by.min() == by.max() or codes.min() == codes.max():
        return 0.0
    width = codes.max() + 1
    cells, cell = np.unique(by * width + codes, return_inverse=True)
    sizes, group = np.bincount(cell, count), np.unique(cells // width, return_inverse=True)[1]
    totals = np.bincount(group, sizes)
    repeats, values = totals.sum() - len(totals), len(totals)
    tau = None
    if repeats >= _FEWEST_REPEATS:
        unexplained = (totals - np.bincount(group, sizes**2) / totals).sum()
        tau = float(1 - unexplained / repeats / _unlike(np.bincount(codes, count)))
    if values <= _FEW_VALUES or values <= min(_MANY_VALUES, distinct / _ROWS_FOR_A_VALUE):
        return tau or 0.0
    # Rows that share one of so many values may be one person's, so the order must show it too.
    by_size = np.lexsort([sizes, group])
    modes = (cells % width)[by_size][np.append(np.diff(group) > 0, True)]
    return min(_regularity(modes), 1.0 if tau is None else tau)


def _unlike(sizes: Floats | Ints) -> float:
    """The chance that two different people have different values."""
    total = float(sizes.sum())
    return float(1 - (sizes * (sizes - 1.0)).sum() / (total * (total - 1)))


def _regularity(codes: Ints) -> float:
    """How seldom the values turn from rising to falling, or back, against a shuffle of them.

    Bands, a rescaling and a smooth curve turn a few times at most.
    """
    steps = np.sign(np.diff(codes))
    turns = int(np.count_nonzero(np.diff(steps[steps != 0])))
    by_chance = 2 / 3 * (len(codes) - 2) * _unlike(np.bincount(codes))
    if by_chance < _FEWEST_TURNS:
        return 0.0
    return 1 - max(turns - _TURNS_ALLOWED, 0) / (by_chance - _TURNS_ALLOWED)

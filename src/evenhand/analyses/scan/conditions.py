"""The conditions that a scan may put on one feature, and how they read."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evenhand.stats.arrays import Floats, Ints

MISSING = "missing"
_EVERY_SET_UP_TO = 4
_EVERY_RUN_UP_TO = 6


@dataclass(frozen=True)
class SearchFeature:
    """A column, as the search sees it."""

    name: str
    codes: Ints
    """Each cell's value; a missing value has a code of its own, the last."""
    members: Floats
    """A row for each condition, with 1 for each value that meets it."""
    wording: tuple[str, ...]
    """Each condition in words, without the column's name."""

    @property
    def size(self) -> int:
        return int(self.members.shape[1])


def categorical(name: str, values: Sequence[str], codes: Ints) -> SearchFeature:
    """Conditions: one value, all but one, and with few values any set of them."""
    places = range(len(values))
    sets: dict[tuple[int, ...], str] = {(at,): values[at] for at in places}
    if len(values) > 2:
        sets |= {tuple(o for o in places if o != at): f"not {values[at]}" for at in places}
    if len(values) == _EVERY_SET_UP_TO:
        sets |= {(a, b): f"{values[a]} or {values[b]}" for a, b in combinations(places, 2)}
    return _feature(name, len(values), codes, sets)


def ordered(name: str, values: Sequence[str], codes: Ints) -> SearchFeature:
    """For a number with few values. Conditions: one value, or a run of neighbours."""

    def words(first: int, last: int) -> str:
        if first == last:
            return values[first]
        if first == 0:
            return f"at most {values[last]}"
        if last == len(values) - 1:
            return f"at least {values[first]}"
        return f"from {values[first]} to {values[last]}"

    runs = {tuple(range(a, b + 1)): words(a, b) for a, b in _runs(len(values))}
    return _feature(name, len(values), codes, runs)


def banded(name: str, edges: Sequence[float], codes: Ints) -> SearchFeature:
    """For a number cut at `edges`; a band includes its lower edge."""
    texts = [np.format_float_positional(edge, trim="-") for edge in edges]

    def words(first: int, last: int) -> str:
        if first == 0:
            return f"under {texts[last]}"
        if last == len(edges):
            return f"at least {texts[first - 1]}"
        return f"from {texts[first - 1]} to under {texts[last]}"

    runs = {tuple(range(a, b + 1)): words(a, b) for a, b in _runs(len(edges) + 1)}
    return _feature(name, len(edges) + 1, codes, runs)


def _runs(size: int) -> list[tuple[int, int]]:
    """First and last places, shortest runs first. Among many, only single ones and the ends."""
    every = [(a, a + length) for length in range(size - 1) for a in range(size - length)]
    if size <= _EVERY_RUN_UP_TO:
        return every
    return [(a, b) for a, b in every if a in (0, b) or b == size - 1]


def _feature(
    name: str, size: int, codes: Ints, conditions: dict[tuple[int, ...], str]
) -> SearchFeature:
    if (codes < 0).any():
        conditions = {**conditions, (size,): MISSING}
        codes, size = np.where(codes < 0, size, codes), size + 1
    members = np.zeros((len(conditions), size))
    for row, places in enumerate(conditions):
        members[row, list(places)] = 1
    return SearchFeature(name, np.asarray(codes, np.int64), members, tuple(conditions.values()))

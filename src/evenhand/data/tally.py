"""What a query returns: people counted by cell."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.core.errors import NotFoundError, suggest
from evenhand.core.frozen import FrozenDict
from evenhand.core.results import Group, Rows
from evenhand.data.cells import cell_numbers
from evenhand.data.messages import quoted
from evenhand.data.values.words import spelling_key
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.clusters import Gram
from evenhand.stats.design import SurveyDesign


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
        raise NotFoundError(f"{quoted(self.column)} has no value {quoted(str(text))}; {hint}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Counted:
    """Entries that each stand for some people: the cells of a tally, or the rows of a table."""

    labels: Mapping[str, Labels]
    flags: Mapping[str, Ints]
    count: Ints
    weight: Floats
    """The total over an entry's people."""
    rows: Rows = field(default_factory=Rows)
    warnings: tuple[str, ...] = ()
    positive: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    left_out: float = 0
    """The people who were to be judged and are in no entry, for want of a group or a value."""

    def __len__(self) -> int:
        return len(self.count)

    @property
    def everyone(self) -> float:
        """The people of whom a finding's coverage is a share."""
        return float(self.count.sum() + self.left_out)

    @property
    def design(self) -> SurveyDesign:
        """The survey design, with everyone as one group."""
        raise NotImplementedError

    def combinations(self, names: Sequence[str]) -> tuple[list[Group], Ints]:
        """The combinations of these labels that occur, and each entry's; -1 if one is unknown."""
        labels = [self.labels[name] for name in names]
        is_known = np.ones(len(self), bool)
        for each in labels:
            is_known &= each.codes >= 0
        known = np.flatnonzero(is_known)
        index = np.full(len(self), -1)
        index[is_known], first = cell_numbers([each.codes[is_known] for each in labels], len(known))
        texts = [
            [each.values[code] for code in each.codes[known[first]].tolist()] for each in labels
        ]
        rows = zip(*texts, strict=True) if names else [()]
        return [FrozenDict(zip(names, row, strict=True)) for row in rows], index


@dataclass(frozen=True, eq=False, kw_only=True)
class Tally(Counted):
    """People counted by cell, a cell being one combination of labels, flags and keys."""

    keys: Mapping[str, NDArray[Any]]
    sums: Mapping[str, Floats]
    square: Floats
    """The sum of each person's squared weight."""
    gram: Gram | None = None
    clusters: int | None = None
    """The number of clusters. This and `gram` are given where rows are clustered."""
    weighted: bool = False
    unknown: Tally | None = None
    """The people left out because every group is unknown."""

    @property
    def clustered(self) -> bool:
        return self.gram is not None

    @cached_property
    def design(self) -> SurveyDesign:
        count = self.count.astype(float)
        weight = self.weight if self.weighted else count
        group = np.zeros(len(self), np.int64)
        return SurveyDesign(group, 1, count, weight, self.square, gram=self.gram)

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

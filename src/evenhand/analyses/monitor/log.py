"""A log as people counted by day, labels, decision and outcome. Every figure comes from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evenhand.data import Labels, Tally
from evenhand.data.cells import cell_numbers, totals
from evenhand.data.census import Census
from evenhand.data.values.words import natural_key, spelling_key
from evenhand.results import Rows
from evenhand.stats.arrays import Floats, Ints, Mask

UNDATED = 0
SUMS = ("people", "scored", "scores", "squares", "cubes", "fourth_powers")


@dataclass(frozen=True, eq=False)
class Log:
    labels: Mapping[str, Sequence[str]]
    """The values of each group and stratum column."""
    keys: Ints
    """Rows for the day, each label's code, the decision and the outcome; −1 is missing."""
    sums: Floats
    """A row for each of SUMS; only the first, without scores."""

    @property
    def day(self) -> Ints:
        return np.asarray(self.keys[0])

    @property
    def decided(self) -> Ints:
        return np.asarray(self.keys[-2])

    @property
    def outcome(self) -> Ints:
        return np.asarray(self.keys[-1])

    @property
    def people(self) -> Floats:
        return np.asarray(self.sums[0])

    @cached_property
    def days(self) -> Ints:
        return np.unique(self.day[self.day != UNDATED])

    def codes(self, column: str) -> Ints:
        return np.asarray(self.keys[1 + list(self.labels).index(column)])

    def take(self, cells: Any) -> Self:
        return replace(self, keys=self.keys[:, cells], sums=self.sums[:, cells])

    def __add__(self, other: Self) -> Self:
        """Both, which have the same labels; equal cells are summed, and all are put in order."""
        keys, sums = np.hstack([self.keys, other.keys]), np.hstack([self.sums, other.sums])
        into, first = cell_numbers(list(keys), keys.shape[1])
        summed = np.array([totals(into, each, len(first)) for each in sums])
        return replace(self, keys=keys[:, first], sums=summed)

    def relabelled(self, labels: Mapping[str, Sequence[str]]) -> Self:
        keys = self.keys.copy()
        for row, (column, values) in enumerate(labels.items(), start=1):
            place = {spelling_key(value): at for at, value in enumerate(values)}
            own = [place[spelling_key(value)] for value in self.labels[column]]
            keys[row] = np.array([*own, -1])[keys[row]]
        return replace(self, labels=labels, keys=keys)

    def lacking(self, strata: Sequence[str]) -> Mask:
        """The cells without a day, a decision or a stratum."""
        lacks = [self.day == UNDATED, self.decided < 0, *(self.codes(c) < 0 for c in strata)]
        return np.asarray(np.any(lacks, axis=0))

    def tally(self, left_out: float = 0) -> Tally:
        return Tally(
            labels={c: Labels(tuple(v), self.codes(c), c) for c, v in self.labels.items()},
            flags={"decision": self.decided, "outcome": self.outcome},
            keys={},
            sums={},
            count=self.people.astype(np.int64),
            weight=self.people,
            square=self.people,
            left_out=left_out,
        )

    def losses(self, reason: str, lost: Mask, groups: Sequence[str]) -> Rows:
        """The account of the people in these cells, beside the others."""
        by_group, unusable = {}, {}
        for column in groups if lost.any() else ():
            codes = self.codes(column) + 1
            gone, all_ = (np.bincount(codes, p)[1:] for p in (self.people * lost, self.people))
            each = zip(self.labels[column], gone.tolist(), all_.tolist(), strict=False)
            by_group[column] = {label: [int(n), int(of)] for label, n, of in each if of}
            unusable[column] = {label: n for label, (n, of) in by_group[column].items() if n == of}
        absent = [Census.of(self.tally(0)).left_out(reason, lost, ~lost)] if lost.any() else []
        return Rows(incomplete_by_group=by_group, unusable=unusable, absent=tuple(absent))


def shared_labels(held: Log, new: Log) -> dict[str, list[str]]:
    """The values of both in their natural order, each spelt as it was first seen."""

    def order(value: str) -> Any:
        return not value.startswith(("under ", "before ")), natural_key(value)

    return {
        column: sorted(
            {spelling_key(v): v for v in (*values, *held.labels[column])}.values(), key=order
        )
        for column, values in new.labels.items()
    }

"""A log as people counted by day, labels, decision and outcome. Every figure comes from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evenhand.data import Labels, Tally
from evenhand.data.cells import cell_numbers, totals
from evenhand.data.values.words import natural_key, spelling_key
from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.design import SurveyDesign

UNDATED = 0
SUMS = ("people", "scored", "scores", "squares", "cubes", "fourth_powers")


@dataclass(frozen=True, eq=False, kw_only=True)
class _Tally(Tally):
    """A log's cells each lie in one cluster, so they need no Gram matrix."""

    unit: Ints | None

    @cached_property
    def design(self) -> SurveyDesign:
        return replace(super().design, unit=self.unit)


@dataclass(frozen=True, eq=False)
class Log:
    """People counted by day, labels, cluster, decision and outcome."""

    labels: Mapping[str, Sequence[str]]
    """The values of each group and stratum column."""
    keys: Ints
    """Rows for the day, each label's code, any cluster, the decision and the outcome; −1 is
    missing."""
    sums: Floats
    """A row for each of SUMS; only the first, without scores."""

    @property
    def day(self) -> Ints:
        return np.asarray(self.keys[0])

    @property
    def unit(self) -> Ints | None:
        return np.asarray(self.keys[-3]) if len(self.keys) > len(self.labels) + 3 else None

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

    def lacking(self, strata: Sequence[str]) -> dict[str, Mask]:
        """The cells without each of the things that every figure needs."""
        own = {"time": self.day == UNDATED, "decision": self.decided < 0}
        return {column: self.codes(column) < 0 for column in strata} | own

    def is_complete(self, strata: Sequence[str]) -> Mask:
        return np.asarray(~np.any([*self.lacking(strata).values()], axis=0))

    def has_group(self, columns: Sequence[str]) -> Mask:
        return np.asarray(np.any([self.codes(column) >= 0 for column in columns], axis=0))

    def tally(self, left_out: float = 0) -> Tally:
        return _Tally(
            labels={c: Labels(tuple(v), self.codes(c), c) for c, v in self.labels.items()},
            flags={"decision": self.decided, "outcome": self.outcome},
            keys={},
            sums={},
            count=self.people.astype(np.int64),
            weight=self.people,
            square=self.people,
            left_out=left_out,
            unit=self.unit,
        )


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

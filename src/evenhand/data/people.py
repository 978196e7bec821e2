"""The used rows in memory, for analyses that follow people one by one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import structs

from evenhand.core.errors import (
    BadDataError,
    BadValueError,
    TooLargeError,
    TooLittleDataError,
)
from evenhand.core.frozen import plain
from evenhand.core.results import Cell
from evenhand.data.census import Census
from evenhand.data.tally import Counted, Labels
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.design import SurveyDesign

if TYPE_CHECKING:
    import pandas as pd

_MOST_COUNTED = 3_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class People(Counted):
    """The used rows in memory, in file order until `one_by_one`."""

    source: str
    """The table's name."""
    row: Ints
    """Each entry's row number in the table, from 1."""
    numbers: Mapping[str, Floats]
    cluster: Ints | None
    columns: pd.DataFrame | None = None

    @property
    def frame(self) -> pd.DataFrame:
        """The columns that were asked for, typed as a model expects and indexed by `row` − 1."""
        assert self.columns is not None
        return self.columns

    @cached_property
    def unit(self) -> Ints:
        """The cluster; without clusters, each entry is one."""
        return np.arange(len(self)) if self.cluster is None else self.cluster

    @cached_property
    def design(self) -> SurveyDesign:
        group, square = np.zeros(len(self), np.int64), self.weight**2 / self.count
        return SurveyDesign(group, 1, self.count.astype(float), self.weight, square, self.cluster)

    @cached_property
    def census(self) -> Census:
        """For an analysis that leaves some of these people out, to account for them."""
        return Census.of(self).with_values({f"mean {n}": x for n, x in self.numbers.items()})

    def cell(self, person: int, column: str) -> Cell:
        return as_cell(self.frame[column].iloc[person])

    def mean(self, values: Floats, people: Ints) -> float:
        """The weighted mean of values that belong to these people."""
        return float(np.average(values, weights=self.weight[people]))

    def units(self, people: Ints) -> float:
        """The effective sample size of these people, if all in one cluster fare alike."""
        return float(self.design.take(people).units()[0])

    def groups(self, columns: Sequence[str]) -> list[tuple[dict[str, str], Ints]]:
        """Each combination of labels that somebody has, with its people."""
        groups, index = self.combinations(columns)
        order = np.argsort(index, kind="stable")
        ends = np.bincount(index + 1, minlength=len(groups) + 1).cumsum()
        return list(zip(groups, np.split(order, ends[:-1])[1:], strict=True))

    def position(self, row: int) -> int:
        """Find a row of the table, as --row names it."""
        if row > self.rows.read:
            raise BadValueError(f"--row is {row:,}, but {self.source} has {self.rows.read:,} rows")
        found = np.flatnonzero(self.row == row)
        if not len(found):
            reasons = " or ".join(self.rows.left_out) or "a count of 0"
            raise BadDataError(
                f"--row is {row:,}, but that row is left out ({reasons}); fill in what it lacks, "
                "with the value that the model imputes if it does, or pick another"
            )
        return int(found[0])

    def take(self, index: Ints) -> People:
        return replace(
            self,
            labels={n: Labels(v.values, v.codes[index], v.column) for n, v in self.labels.items()},
            flags={name: values[index] for name, values in self.flags.items()},
            numbers={name: values[index] for name, values in self.numbers.items()},
            count=self.count[index],
            weight=self.weight[index],
            row=self.row[index],
            cluster=None if self.cluster is None else self.cluster[index],
            columns=None if self.columns is None else self.columns.take(index),
        )

    def complete(self, required: Sequence[str] = ()) -> People:
        """Without those who lack a required column or weigh nothing, and with that accounted."""
        rows, is_kept = self.rows, np.ones(len(self), bool)
        left_out = Counter(rows.left_out)
        reasons = {f"missing {name}": self.frame[name].isna().to_numpy() for name in required}
        lacking = {}
        for reason, is_bad in {**reasons, "weight is zero": self.weight <= 0}.items():
            lacking[reason] = is_bad & is_kept
            left_out += Counter({reason: int(lacking[reason].sum())})
            is_kept &= ~is_bad
        if not is_kept.any():
            raise TooLittleDataError(
                f"{self.source} has no usable row ({'; '.join(left_out)}); fill them in"
            )
        for name in (name for name in required if self.frame[name].dtype.kind == "f"):
            if len(bad := np.flatnonzero(np.isinf(self.frame[name]) & is_kept)):
                raise BadDataError(
                    f'{self.source}, row {self.row[bad[0]]:,}: "{name}" is infinite; '
                    "give a finite number, or leave the row out with --where"
                )
        if is_kept.all():
            return self
        kept, lost = self.take(np.flatnonzero(is_kept)), int(self.count[~is_kept].sum())
        unusable = {name: dict(sizes) for name, sizes in rows.unusable.items()}
        for name, labels in self.labels.items():
            for code in np.setdiff1d(labels.codes[labels.codes >= 0], kept.labels[name].codes):
                people = int(self.count[labels.codes == code].sum())
                unusable.setdefault(name, {})[labels.values[code]] = people
        absent = [
            self.census.left_out(reason, lacking[reason], is_kept)
            for reason in reasons
            if lacking[reason].any()
        ]
        account = structs.replace(
            rows,
            used=rows.used - int((~is_kept).sum()),
            left_out=dict(left_out),
            people=None if rows.people is None else rows.people - lost,
            incomplete=rows.incomplete + lost,
            unusable=unusable,
            absent=(*rows.absent, *absent),
        )
        return replace(kept, rows=account, left_out=self.left_out + lost)

    def one_by_one(self, seed: int, used: Sequence[str] | None = None) -> People:
        """An entry for each person, in a random order that does not depend on the file's order.

        Weights then average one. A later shuffle by the bare seed would undo this one, so it must
        take a stream of its own, such as `[seed, 1]`. Where only some columns are `used`, the
        others move nobody, but for people who are alike in all that is used.
        """
        import pandas as pd

        total = int(self.count.sum())
        if self.rows.people is not None and total > _MOST_COUNTED:
            raise TooLargeError(
                f"--count adds up to {total:,} people, and this analysis follows each one; "
                f"it takes at most {_MOST_COUNTED:,}, so use a sample"
            )
        each, names = self.weight / self.count, set(self.frame.columns if used is None else used)
        described = [
            *(_hashed(self.frame[name]) for name in sorted(names)),
            *(labels.codes for labels in self.labels.values()),
            *self.flags.values(),
            *self.numbers.values(),
            # Neither a count nor the weights' scale may move anyone.
            (each / each.max()).round(12),
            np.ones(len(self), np.int64),
            *([] if self.cluster is None else [_shared(self.cluster)]),
        ]
        hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(described))), index=False)
        unused = (_hashed(self.frame[name]) for name in sorted(set(self.frame.columns) - names))
        order = np.lexsort([*unused, hashes.to_numpy()])
        # Clusters are numbered before the shuffle, so that copies of rows change no number.
        cluster = None if self.cluster is None else pd.factorize(self.cluster[order])[0]
        cluster = None if cluster is None else cluster[np.argsort(order)]
        order = np.random.default_rng(seed).permutation(np.repeat(order, self.count[order]))
        people = self.take(order)
        return replace(
            people,
            count=np.ones(total, np.int64),
            weight=each[order] / each[order].mean(),
            cluster=None if cluster is None else cluster[order],
        )


def as_cell(value: object) -> Cell:
    """A value from a frame, as a result's table can hold it."""
    value = plain(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _shared(cluster: Ints) -> Ints:
    """Without the codes of clusters of one, which follow the order of the file."""
    return np.where(np.bincount(cluster)[cluster] > 1, cluster, -1)


def _hashed(column: pd.Series[Any]) -> Any:
    import pandas as pd

    if column.dtype == np.float64:
        return pd.util.hash_array(column.to_numpy())  # The same hashes, without making a Series.
    try:
        return pd.util.hash_pandas_object(column, index=False).to_numpy()
    except (TypeError, ValueError):
        return pd.util.hash_pandas_object(column.map(repr), index=False).to_numpy()

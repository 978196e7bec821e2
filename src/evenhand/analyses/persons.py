"""People one by one, in an order that does not depend on the order of the file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from evenhand.data import Dataset, Labels, Query, RowOptions
from evenhand.errors import InputError
from evenhand.results import Cell, Rows, plain
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.rates import clopper_pearson

if TYPE_CHECKING:
    import pandas as pd

_MOST_COUNTED = 3_000_000


@dataclass(frozen=True)
class Persons:
    """One entry for each person, so a counted row repeats. The order is random, by the seed."""

    frame: pd.DataFrame
    """Indexed by the row's number less one."""
    weight: Floats
    """Scaled to average one."""
    unit: Ints
    """The cluster; without clusters, each person is one."""
    labels: Mapping[str, Labels]
    flags: Mapping[str, Ints]
    numbers: Mapping[str, Floats]
    rows: Rows
    warnings: tuple[str, ...]
    positive: Mapping[str, tuple[str, ...]]

    def __len__(self) -> int:
        return len(self.frame)

    def row(self, person: int) -> int:
        return int(self.frame.index[person]) + 1

    def cell(self, person: int, column: str) -> Cell:
        return as_cell(self.frame[column].iloc[person])

    def mean(self, values: Floats, people: Ints) -> float:
        """The weighted mean of values that belong to these people."""
        return float(np.average(values, weights=self.weight[people]))

    def effective(self, people: Ints) -> float:
        """Kish's effective number, as if the people of a cluster were all alike."""
        totals = np.bincount(self.unit[people], self.weight[people])
        return float(totals.sum() ** 2 / np.square(totals).sum())

    def groups(self, columns: Sequence[str]) -> list[tuple[dict[str, str], Ints]]:
        """Each combination of labels that somebody has, with its people."""
        if not columns:
            return [({}, np.arange(len(self)))]
        codes = [self.labels[column].codes for column in columns]
        known = np.flatnonzero(np.min(codes, axis=0) >= 0)
        ordered = known[np.lexsort([code[known] for code in reversed(codes)])]
        changes = np.any([np.diff(code[ordered]) != 0 for code in codes], axis=0)
        return [
            ({c: self.labels[c].values[self.labels[c].codes[part[0]]] for c in columns}, part)
            for part in np.split(ordered, np.flatnonzero(changes) + 1)
            if len(part)
        ]


def as_cell(value: object) -> Cell:
    """A value from a frame, as a result's table can hold it."""
    value = plain(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def share_interval(share: float, people: float, tail: float) -> tuple[float, float]:
    """Clopper and Pearson's interval: a few people must not be enough for a verdict."""
    low, high = clopper_pearson(np.clip(share, 0, 1) * people, people, tail)
    return float(low), float(high)


def gather(
    table: Dataset,
    query: Query,
    options: RowOptions,
    columns: Sequence[str],
    required: Sequence[str],
    seed: int,
) -> Persons:
    """Fetch `columns` for the query's people, leaving out those who lack a `required` one."""
    import pandas as pd

    people = query.collect()
    clusters = [table.column(options.cluster)] if options.cluster else []
    frame = table.to_pandas([*columns, *clusters]).reset_index(drop=True).take(people.row - 1)
    left_out = dict(people.rows.left_out)
    is_kept = np.ones(len(frame), bool)
    reasons = {f"missing {name}": frame[name].isna().to_numpy() for name in required}
    for reason, is_bad in {**reasons, "weight is zero": people.weight <= 0}.items():
        if lost := int((is_bad & is_kept).sum()):
            left_out[reason] = left_out.get(reason, 0) + lost
        is_kept &= ~is_bad
    if not is_kept.any():
        raise InputError(f"{table.name} has no usable row ({'; '.join(left_out)}); fill them in")
    for name in required:
        if frame[name].dtype.kind == "f" and (bad := np.isinf(frame[name]) & is_kept).any():
            raise InputError(
                f'{table.name}, row {bad.idxmax() + 1:,}: "{name}" is infinite; '
                "give a finite number, or leave the row out with --where"
            )
    total = int(people.count[is_kept].sum())
    if options.count and total > _MOST_COUNTED:
        raise InputError(
            f"--count {options.count} adds up to {total:,} people, and this analysis follows each "
            f"one; it takes at most {_MOST_COUNTED:,}, so use a sample"
        )
    described = [
        *(_hashed(frame[name]) for name in sorted(frame.columns)),
        *(labels.codes for labels in people.labels.values()),
        *people.flags.values(),
        *people.numbers.values(),
        people.weight,
        people.count,
    ]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(described))), index=False)
    order = np.argsort(hashes.to_numpy(), kind="stable")
    order = np.repeat(order, (people.count * is_kept)[order].astype(np.int64))
    order = np.random.default_rng(seed).permutation(order)
    weight = people.weight[order] / people.count[order]
    unit = np.arange(total) if people.cluster is None else pd.factorize(people.cluster[order])[0]
    return Persons(
        frame=frame.take(order),
        weight=weight / weight.mean(),
        unit=unit,
        labels={n: Labels(v.values, v.codes[order], v.column) for n, v in people.labels.items()},
        flags={name: values[order] for name, values in people.flags.items()},
        numbers={name: values[order] for name, values in people.numbers.items()},
        rows=replace(
            people.rows,
            used=people.rows.used - int((~is_kept).sum()),
            left_out=left_out,
            people=None if people.rows.people is None else total,
        ),
        warnings=people.warnings,
        positive=people.positive,
    )


def _hashed(column: pd.Series[Any]) -> object:
    import pandas as pd

    try:
        return pd.util.hash_pandas_object(column, index=False).to_numpy()
    except (TypeError, ValueError):
        return pd.util.hash_pandas_object(column.map(repr), index=False).to_numpy()

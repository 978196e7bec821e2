"""What `certify` and `verify` both require of the attributes, the domain and the table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evenhand.core.errors import InputError, NotFoundError, TooLittleDataError, suggest
from evenhand.core.wording import listed
from evenhand.data import Dataset, People, Query, RowOptions
from evenhand.models.structure import InputDomain, PlainModel, ReadableModel
from evenhand.models.structure.copies import AttributeCopies, copies_in
from evenhand.models.structure.form import described


class ModelAndTable:
    """A model and, if there is one, its table. Columns go by the model's spelling."""

    def __init__(
        self,
        reading: ReadableModel,
        table: Dataset | None,
        groups: Collection[str],
        nodes: Sequence[str],
    ) -> None:
        """`groups` are one-hot groups. The graph's `nodes` stand in for a table's columns."""
        self.reading, self.table = reading, table
        theirs = reading.inputs if table is None else reading.model.columns(table.columns)
        self.spelt = dict(zip(theirs, reading.inputs, strict=True))
        others = nodes if table is None else table.columns
        self.known = list(dict.fromkeys([*groups, *self.spelt, *others]))

    def named(self, name: str) -> str:
        if name in self.reading.inputs:
            return name
        if name not in self.known and self.table is not None:
            name = self.table.column(name)
        if name not in self.known:
            # A misspelt attribute would pass as one that the model never reads.
            raise NotFoundError(
                f'the model {self.reading.model.name} has no input "{name}", and no table shows '
                f"that it is a column; {suggest(name, self.known)}"
            )
        return self.spelt.get(name, name)

    def people(self, options: RowOptions, protected: Sequence[str]) -> People | None:
        """With the model's inputs, and the attributes that are other columns of the table."""
        if self.table is None:
            return None
        own = [name for name in protected if name in self.table.columns]
        return Query(self.table, options).collect(list(dict.fromkeys([*self.spelt, *own])))

    def frame(self, people: People) -> pd.DataFrame:
        """The people's inputs, as the model learnt them."""
        return self.reading.respelt(people.frame[list(self.spelt)])


@dataclass(frozen=True, eq=False)
class TableEvidence:
    """What a table shows of the attributes and the domain."""

    attributes: pd.DataFrame
    inputs: pd.DataFrame
    """Plain, with a column for each of the model's."""
    outside: pd.DataFrame
    """Whether each of those lies beyond its column's numbers."""
    copies: AttributeCopies

    @property
    def exceeded(self) -> list[str]:
        """The columns whose domain does not hold everyone."""
        return [name for name in self.outside.columns if self.outside[name].any()]

    @property
    def left_out(self) -> str:
        rows = self.outside.any(axis=1)
        return (
            f"{rows.sum():,} of {len(rows):,} rows lie outside the domain of "
            f"{listed(self.exceeded)}, and nothing is proved of them"
        )


def examined(
    sources: ModelAndTable, plain: PlainModel, protected: Sequence[str], people: People | None
) -> TableEvidence | None:
    """Raises InputError for an attribute with one value, or a row that is no input at all."""
    columns = dict(zip(plain.names, plain.columns, strict=True))
    if people is None:
        for own in (columns[name] for name in protected if name in columns):
            if own.known < 2 and (own.categories or own.low == own.high):
                raise _one_value(own.name, columns, "")
        return None
    frame = sources.frame(people)
    unbounded = [replace(c, low=-np.inf, high=np.inf, whole=False) for c in plain.columns]
    inputs = pd.DataFrame(sources.reading.matrix(unbounded, frame), columns=plain.names)
    outside = pd.DataFrame({name: _outside(c, inputs[name]) for name, c in columns.items()})
    attributes = pd.DataFrame(index=inputs.index)
    for name in protected:
        # A one-hot group is only among the plain inputs, and an unread attribute in the table.
        holder = next(each for each in (frame, inputs, people.frame) if name in each)
        attributes[name] = values = holder[name].reset_index(drop=True)
        column = columns.get(name)
        is_told_apart = column and (column.known > 1 or (column.slope and column.low < column.high))
        inside = values[~outside[name]] if column else values
        if not is_told_apart and inside.nunique() < 2:
            raise _one_value(name, columns, f" in {people.source}")
    return TableEvidence(attributes, inputs, outside, copies_in(attributes, inputs, people.count))


def _outside(column: InputDomain, values: "pd.Series[float]") -> "pd.Series[bool]":
    return (values < column.low) | (values > column.high) | (column.whole & (values % 1 > 0))


def _one_value(name: str, columns: Mapping[str, InputDomain], place: str) -> InputError:
    domain = f" within its domain ({described(columns[name])})" if name in columns else ""
    return TooLittleDataError(
        f'"{name}" has fewer than two values{place}{domain}, so there is nothing to compare; give '
        "a table and a domain that hold two of its groups"
    )

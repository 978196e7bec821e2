"""The engine's half of a query: one pass that groups rows by their values as they are stored."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import narwhals as nw
import numpy as np

from evenhand.core.errors import BadDataError, InputError, TooLargeError
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Arrays, Frame, UnreadableError
from evenhand.data.filtering import RowFilter
from evenhand.data.grouping import COUNT, WEIGHT, aggregate, with_measures
from evenhand.data.messages import quoted, quoted_list
from evenhand.data.options import RowOptions
from evenhand.data.roles import Number
from evenhand.data.values.matching import identifier
from evenhand.data.values.numbers import NumberFormat, is_text, learn_format, with_number
from evenhand.data.values.words import number_text, spelling_key

FINE, MISSING, UNREAD, INVALID = range(4)
"""The state of a number on a row. Unread text is either a missing word or another format."""

PROBE_ROWS = 50_000


@dataclass(frozen=True)
class Category:
    """A column whose distinct values become keys, or whose bands do if it has `edges`."""

    column: str
    limit: int
    edges: tuple[float, ...] = ()
    is_flag: bool = False
    is_dated: bool = False


class RowCounter:
    """Groups and counts a table's rows in its engine.

    In its frames, `v0, v1, ...` are the categories, and `s0, s1, ...` the numbers' states.
    """

    def __init__(
        self,
        table: Dataset,
        categories: Sequence[Category],
        numbers: Mapping[str, Number],
        options: RowOptions,
        cluster: str | None = None,
        ids: Mapping[str, str] | None = None,
    ) -> None:
        self.table, self.categories, self.cluster = table, categories, cluster
        self.ids = dict(ids or {})
        bands = {
            f"band{at}": Number(category.column, allow_infinite=True, required=False)
            for at, category in enumerate(categories)
            if category.edges
        }
        self.numbers = {**numbers, **bands}
        used = [category.column for category in categories]
        used += [number.column for number in self.numbers.values()]
        used += filter(None, [cluster, table.rows_column, *self.ids.values()])
        self.filter = RowFilter(table, options, used)
        self.columns = list(dict.fromkeys([*used, *self.filter.columns])) or [table.columns[0]]
        self.formats: dict[str, NumberFormat] = {}
        self.key_types: dict[str, nw.dtypes.DType] = {}
        self._is_probed = not table.is_large

    def source(self, column: str) -> str:
        return f"c{self.columns.index(column)}"

    def dtype(self, column: str) -> nw.dtypes.DType:
        return self.table.frame(self.columns).collect_schema()[self.source(column)]

    def stored(self, row_number: bool = False) -> Frame:
        return self.filter.rows(self.columns, row_number)

    def prepared(self, row_number: bool = False) -> Frame:
        """The filtered rows with `n0, n1, ...`, `s0, s1, ...`, `v0, v1, ...` and their totals."""
        frame = self.stored(row_number)
        columns = {}
        for at, number in enumerate(self.numbers.values()):
            source = self.source(number.column)
            frame = with_number(
                self.table, frame, source, f"n{at}", self.formats.get(number.column)
            )
            absent = nw.lit(MISSING)
            if is_text(frame, source) and number.column not in self.formats:
                absent = nw.when(nw.col(source).is_null()).then(absent).otherwise(UNREAD)
            present = nw.when(_is_invalid(nw.col(f"n{at}"), number)).then(INVALID).otherwise(FINE)
            state = nw.when(nw.col(f"n{at}").is_null()).then(absent).otherwise(present)
            columns[f"s{at}"] = state.cast(nw.Int8)
        for name, column in self.ids.items():
            absent = self.identifier(frame, column).is_null()
            columns[self.state(name)] = nw.when(absent).then(MISSING).otherwise(FINE).cast(nw.Int8)
        if self.table.rows_column:
            columns["rows"] = nw.col(self.source(self.table.rows_column))
        for at, category in enumerate(self.categories):
            columns[f"v{at}"] = nw.col(self.source(category.column))
            if category.edges:
                value = self.number(f"band{at}")
                columns[f"v{at}"] = reduce(
                    add, ((value >= e).cast(nw.Int32) for e in category.edges)
                )
        count = self.number(COUNT) if COUNT in self.numbers else nw.lit(1.0, nw.Float64)
        weight = count * self.number(WEIGHT) if WEIGHT in self.numbers else count
        return frame.with_columns(**columns, **{COUNT: count, WEIGHT: weight})

    def number(self, name: str) -> nw.Expr:
        return nw.col(f"n{list(self.numbers).index(name)}")

    @property
    def with_states(self) -> list[str]:
        return [*self.numbers, *self.ids]

    def state(self, name: str) -> str:
        return f"s{self.with_states.index(name)}"

    def identifier(self, frame: Frame, column: str) -> nw.Expr:
        return identifier(frame, self.source(column), self.table.missing)

    def notes(self) -> list[str]:
        """What the user should know of how the file, the filter and the numbers were read."""
        notes = [*self.table.warnings, *self.filter.notes]
        return list(
            dict.fromkeys(notes + [n for form in self.formats.values() for n in form.notes])
        )

    def run(self, named: Sequence[str], keys: Sequence[nw.Expr], sums: Sequence[nw.Expr]) -> Arrays:
        """Count by stored value, assuming a tidy file and plain numbers; if not, count again."""
        while True:
            try:
                self._probe()
                cells = self._count(named, keys, sums)
            except UnreadableError:
                if self.table.settle():
                    continue
                raise
            if self._looks_untidy(cells) and self.table.settle():
                continue
            unread = [
                n.column for name, n in self.numbers.items() if UNREAD in cells[self.state(name)]
            ]
            if not self._learn(unread):
                break
        for name in self.numbers:
            if INVALID in cells[self.state(name)]:
                raise self._invalid(name)
        return cells

    def _learn(self, columns: Sequence[str]) -> bool:
        """Learn these columns' number formats. True if any is not the engine's own."""
        frame = self.stored() if columns else None
        for column in columns:
            if (
                frame is not None
                and column not in self.formats
                and is_text(frame, self.source(column))
            ):
                is_whole = any(n.whole for n in self.numbers.values() if n.column == column)
                self.formats[column] = learn_format(
                    self.table, frame, self.source(column), column, is_whole
                )
        return any(self.formats[column].decimal for column in columns if column in self.formats)

    def _count(
        self, named: Sequence[str], keys: Sequence[nw.Expr], sums: Sequence[nw.Expr]
    ) -> Arrays:
        if self.numbers and (self.table.has_decimal_commas or self.table.options.decimal == ","):
            self.table.settle()
            self._learn([number.column for number in self.numbers.values()])
        values = [f"v{at}" for at in range(len(self.categories))]
        by = [*values, *map(self.state, self.with_states)]
        repeats = ["rows"] if self.table.rows_column else []
        frame = self.prepared()
        if keys or sums:
            # Under other names, so that the caller's expressions reach only what they named.
            hidden = {f"_{name}": nw.col(name) for name in (*by, *repeats)}
            numbers = {name: self.number(name) for name in named}
            frame = frame.select(COUNT, WEIGHT, **hidden, **numbers)
            frame = with_measures(frame, keys, sums, {name[1:]: nw.col(name) for name in hidden})
        cells = aggregate(
            frame, by, len(keys), len(sums), COUNT in self.numbers, WEIGHT in self.numbers
        )
        return self.fetch_cells(
            cells.with_columns(nw.col(values).cast(nw.String)) if values else cells
        )

    def fetch_cells(self, frame: Frame) -> Arrays:
        limit = self.table.options.max_cells
        cells = self.table.engine.fetch(frame.head(limit + 1))
        if len(cells["rows"]) > limit:
            columns = quoted_list(dict.fromkeys(category.column for category in self.categories))
            raise TooLargeError(
                f"{self.table.name} has more than {limit:,} combinations of values to count, over "
                f"{columns}; use fewer columns, cut numbers with --bins, or raise --max-cells"
            )
        schema = frame.collect_schema()
        self.key_types = {name: dtype for name, dtype in schema.items() if name.startswith("k")}
        return cells

    def _probe(self) -> None:
        """Refuse a column of identifiers from the first rows, before any memory is spent on it."""
        if self._is_probed:
            return
        probed = [c for c in self.categories if not c.edges and 2 * c.limit < PROBE_ROWS]
        if probed:
            sources = list(dict.fromkeys(self.source(category.column) for category in probed))
            head = self.stored().head(PROBE_ROWS).group_by(sources).agg(rows=nw.len())
            found = self.table.engine.fetch(head.select(nw.col(sources).cast(nw.String)))
            for category in probed:
                # Twice the limit, since spellings are not merged yet.
                if len(set(found[self.source(category.column)])) > 2 * category.limit:
                    raise self.too_many(category)
        self._is_probed = True

    def too_many(self, category: Category) -> InputError:
        start = f"{quoted(category.column)} has more than {category.limit:,} different values"
        if category.is_flag:
            return BadDataError(
                f"{start}, so it is not two-valued; if it is a score, use "
                f"--score {category.column} --threshold X"
            )
        return TooLargeError(
            f"{start}, too many to compare. If it identifies people, give it as --cluster; "
            f"if it is a quantity, cut it with --bins {category.column}=X,X; "
            "otherwise raise --max-groups"
        )

    def _looks_untidy(self, cells: Arrays) -> bool:
        """Whether some row may be blank, or a repeated header."""
        if self.table.is_typed:
            return False
        blank = np.ones(len(cells["rows"]), bool)
        for name in self.numbers:
            if UNREAD in cells[self.state(name)]:
                return True
            blank &= cells[self.state(name)] == MISSING
        for at, category in enumerate(self.categories):
            values = cells[f"v{at}"]
            keys = {value: spelling_key(value or "") for value in set(values.tolist())}
            if spelling_key(category.column) in keys.values():
                return True
            if any(value and value.startswith(" ") and '"' in value for value in keys):
                return True
            blank[blank] = [not keys[value] for value in values[blank]]
        return bool(blank.any()) and bool(self.categories or self.numbers)

    def _invalid(self, name: str) -> InputError:
        number = self.numbers[name]
        source = self.source(number.column)
        is_ordered = not (self.table.is_remote or self.table.rows_column)
        if is_ordered:
            self.table.settle()
        rows = self.prepared(row_number=is_ordered)
        rows = rows.filter(nw.col(self.state(name)) == INVALID).head(1)
        shown = ["row"] if is_ordered else []
        found = self.table.engine.fetch(rows.select(nw.col(source).cast(nw.String), *shown))
        place = self.table.name + (f", row {found['row'][0]:,}" if shown else "")
        limits = [
            f"{words} {number_text(float(end))}"
            for words, end in (("at least", number.low), ("at most", number.high))
            if end is not None
        ]
        rule = "a whole number" if number.whole else "a finite number"
        rule += f" of {' and '.join(limits)}" if limits else ""
        value = found[source][0]
        negative = "negative " if value.strip().startswith("-") and number.low == 0 else ""
        hint = "; for survey weights use --weight" if name == COUNT and not negative else ""
        return BadDataError(
            f"{place}: {quoted(number.column)} has the {negative}value {quoted(value)}, but "
            f"the {number.title or name} must be {rule}; correct it, or add "
            f"--missing={value.strip()} if it stands for no value{hint}"
        )


def _is_invalid(value: nw.Expr, number: Number) -> nw.Expr:
    # Not every database has a way to write infinity.
    invalid = value.abs() < 0 if number.allow_infinite else value.abs() > sys.float_info.max
    if number.low is not None:
        invalid |= value < number.low
    if number.high is not None:
        invalid |= value > number.high
    if number.whole:
        invalid |= value != value.floor()
    return invalid

"""A parsed condition on a table: which rows meet it. It serves filters, decisions and outcomes."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

import narwhals as nw

from evenhand.core.errors import BadValueError, InputError, suggest
from evenhand.core.messages import coded
from evenhand.data.days import days_of, holds_dates
from evenhand.data.deriving import Derived
from evenhand.data.messages import quoted, quoted_list
from evenhand.data.values.dates import NotDatesError, day_text, read_day, readings
from evenhand.data.values.flags import split_values
from evenhand.data.values.matching import folded, is_one_of
from evenhand.data.values.numbers import NumberFormat, is_text, learn_format, with_number
from evenhand.data.values.words import is_number
from evenhand.data.where import ColumnTest, Condition, comparisons, parse_where

if TYPE_CHECKING:
    from evenhand.data.dataset import Dataset
    from evenhand.data.engines.base import Frame

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MOST_CHECKED = 20


class ConditionCounts(NamedTuple):
    """How many rows meet a condition, and how many it cannot decide."""

    rows: int
    met: int
    undecided: int
    unseen: dict[ColumnTest, list[str]]
    """For each list of values, a clause on each that no row has."""


class RowTest:
    """A parsed condition, applied to a table.

    Values match as labels do, whatever their case. A missing value passes no comparison.
    """

    def __init__(self, table: Dataset, text: str, flag: str) -> None:
        self._table, self._flag = table, flag
        self._condition = parse_where(text, flag)
        table.settle()
        self._tests = {each: self._resolved(each) for each in comparisons(self._condition)}
        self.columns = list(dict.fromkeys(each.column for each in self._tests.values()))
        self._formats: dict[str, NumberFormat] = {}
        for each in self._tests.values():
            self._learn(each)
        self.is_numeric = bool(self._formats)
        self.notes = [note for form in self._formats.values() for note in form.notes]

    def _resolved(self, asked: ColumnTest) -> ColumnTest:
        """With the column's real name; or where dates are compared, on the column of days."""
        table, values = self._table, asked.values
        column = table.column(asked.column)

        def by_day() -> ColumnTest:
            days = days_of(table, column)
            found = (str(read_day(value, days.orders, self._flag)) for value in values)
            return ColumnTest(days.column, asked.operator, tuple(found))

        if asked.operator in _ORDERS and not is_number(values[0]):
            if not readings(values[0]):
                read_day(values[0], (), self._flag)
            return by_day()
        if values and all(readings(v) and not is_number(v) for v in values):
            # Text that only looks like a date, or is spelt as the column is, matches as text.
            is_iso = any(day_text(next(iter(readings(v).values()))) == v for v in values)
            with suppress(NotDatesError if is_iso else InputError):
                return by_day()
        return ColumnTest(column, asked.operator, values)

    def _learn(self, test: ColumnTest) -> None:
        table, column = self._table, test.column
        if column in self._formats or not is_text(frame := table.frame([column]), "c0"):
            return
        may_be_numbers = test.operator == "missing" or any(map(is_number, test.values))
        if test.operator in _ORDERS or (may_be_numbers and table.is_numeric(column)):
            self._formats[column] = learn_format(table, frame, "c0", column)
        elif test.operator == "missing" and holds_dates(table, column):
            # Among dates, as among numbers, a dash or "none" is no value.
            self._formats[column] = NumberFormat()

    def with_result(self, frame: Frame, sources: Sequence[str], target: str) -> Frame:
        """Add whether each row meets it. `sources` are the names of `columns` in the frame."""
        names = frame.collect_schema().names()
        frame = self._prepared(frame, sources)
        return frame.select(*names, self._met(self._condition, frame, sources).alias(target))

    def _prepared(self, frame: Frame, sources: Sequence[str]) -> Frame:
        for at, (column, source) in enumerate(zip(self.columns, sources, strict=True)):
            form = self._formats.get(column)
            frame = with_number(self._table, frame, source, f"number{at}", form)
            frame = frame.with_columns(folded(nw.col(source)).alias(f"text{at}"))
        return frame

    def _met(self, condition: Condition, frame: Frame, sources: Sequence[str]) -> nw.Expr:
        if isinstance(condition, ColumnTest):
            return self._passes(self._tests[condition], frame, sources)
        parts = [self._met(part, frame, sources) for part in condition.parts]
        if condition.operator == "not":
            return ~parts[0]
        return reduce(operator.and_ if condition.operator == "and" else operator.or_, parts)

    def _passes(self, test: ColumnTest, frame: Frame, sources: Sequence[str]) -> nw.Expr:
        at = self.columns.index(test.column)
        text, number = nw.col(f"text{at}"), nw.col(f"number{at}")
        is_missing, words = number.is_null(), self._table.missing
        if has_text := is_text(frame, sources[at]):
            absent = words.among_numbers if test.column in self._formats else words.always
            is_missing = text.is_null() | text.is_in(sorted(absent))
        if test.operator == "missing":
            return is_missing
        if test.operator in _ORDERS:
            passes: nw.Expr = _ORDERS[test.operator](number, float(test.values[0]))
            return passes
        # As in COL=V, a full stop after a value does not turn a decision around.
        stopped = [f"{v}." for v in test.values if self._flag != "--where" and not is_number(v)]
        matches = is_one_of(
            [*test.values, *stopped], frame.collect_schema()[sources[at]], text, number
        )
        return nw.when(matches | ~is_missing).then(matches) if has_text else matches

    def census(self) -> ConditionCounts:
        """Count the rows that meet it, and catch misspelt values."""
        table = self._table
        sources = [f"c{at}" for at in range(len(self.columns))]
        frame = table.frame([*self.columns, *filter(None, [table.rows_column])])
        frame = self._prepared(frame, sources)
        met = self._met(self._condition, frame, sources)
        singles = [
            (asked, written, ColumnTest(test.column, "in", (value,)))
            for asked, test in self._tests.items()
            if test.operator == "in" and len(test.values) <= _MOST_CHECKED
            for written, value in zip(asked.values, test.values, strict=True)
        ]
        tests = [met, met.is_null(), *(self._passes(one, frame, sources) for *_, one in singles)]
        rows = nw.col(f"c{len(sources)}") if table.rows_column else nw.lit(1)
        terms = {f"n{at}": nw.when(test).then(rows).otherwise(0) for at, test in enumerate(tests)}
        sums = frame.with_columns(rows=rows, **terms).select(nw.col("rows", *terms).sum())
        found = table.engine.fetch(sums.with_columns(nw.all().fill_null(0)))
        total, kept, undecided, *seen = (int(found[name][0]) for name in ("rows", *terms))
        unseen: dict[ColumnTest, list[str]] = {}
        for (asked, written, _), count in zip(singles, seen, strict=True):
            if not count:
                unseen.setdefault(asked, []).append(self._unseen(asked.column, written))
        return ConditionCounts(total, kept, undecided, unseen)

    def _unseen(self, column: str, value: str) -> str:
        text = nw.col("c0").cast(nw.String)
        distinct = self._table.frame([column]).unique().select(text).drop_nulls()
        values = self._table.engine.fetch(distinct.sort("c0").head(1000))["c0"]
        return f"{quoted(column)} is never {quoted(value)}; {suggest(value, values)}"


def flag_column(table: Dataset, spec: str, role: str = "decision") -> tuple[str, tuple[str, ...]]:
    """The column behind `COL`, `COL=V,V` or a condition, and the values named as positive."""
    if name := table.find(spec):
        return name, ()
    named = table.split(spec, "=")
    if not _is_condition(table, spec, named):
        column, values = named or (table.column(spec.partition("=")[0]), "")
        if not (positives := split_values(values)):
            raise BadValueError(
                f"{quoted(spec)} names no positive value; write it as COLUMN=VALUE,VALUE"
            )
        return column, positives
    flag = f"--{role.rstrip('0123456789 ')}".replace("--prediction", "--decision")
    test = RowTest(table, spec, flag)
    for asked, clauses in test.census().unseen.items():
        if len(clauses) == len(asked.values):
            raise BadValueError(f"in {flag}, {clauses[0]}")
        table.warnings += [coded("value_not_found", f"In {flag}, {each}") for each in clauses]
    table.warnings += test.notes

    def compute(frame: Frame, sources: list[str], target: str) -> Frame:
        frame = test.with_result(frame, sources, target)
        return frame.with_columns(nw.col(target).cast(nw.Int32))

    table.derive(spec, Derived(test.columns, compute))
    if len(test.columns) == 1 and is_text(table.frame(test.columns), "c0") and not test.is_numeric:
        table.warnings += _sides(table, test.columns[0], spec)
    return spec, ()


def _sides(table: Dataset, column: str, spec: str) -> list[str]:
    """A misspelt label passes `!=`, so the user is shown which labels did."""
    pairs = table.frame([column, spec]).drop_nulls().group_by("c0", "c1").agg(rows=nw.len())
    pairs = pairs.with_columns(nw.col("c0").cast(nw.String))
    commonest = pairs.sort("rows", "c0", descending=[True, False]).head(_MOST_CHECKED + 1)
    found = table.engine.fetch(commonest)
    if not 2 < len(found["c0"]) <= _MOST_CHECKED:
        return []
    table.positive_labels[spec] = found["c0"][found["c1"] == 1].tolist()
    yes, no = (
        quoted_list(sorted(found["c0"][found["c1"] == side])) or "nothing" for side in (1, 0)
    )
    return [
        coded(
            "labels_read",
            f"In {quoted(column)}, read as positive: {yes}; as negative: {no}.",
            column=column,
        )
    ]


def _is_condition(table: Dataset, spec: str, named: tuple[str, str] | None) -> bool:
    """`COL=V` keeps its meaning, even as `income=>50K`, unless it can only be a condition."""
    try:
        parts = list(comparisons(parse_where(spec)))
    except InputError:
        words = set(spec.lower().split())
        return not named and bool(words & {"is", "in", "between"} or set(spec) & set("<>!"))
    if not named:
        return True
    is_several = len(parts) > 1 and all(table.find(part.column) for part in parts)
    return is_several or named[1].lstrip().startswith(("=", "'"))


def source_column(table: Dataset, spec: str) -> str:
    """The column that a decision or outcome is read from; for a condition on several, its text."""
    column = flag_column(table, spec)[0]
    while not table.is_column(column) and (derived := table.derivation(column)):
        if len(derived.needs) > 1:
            break
        column = derived.needs[0]
    return column

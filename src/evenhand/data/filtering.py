"""Applies a parsed `--where` to a table, and accounts for the rows that it removes."""

from __future__ import annotations

import operator
import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from functools import reduce

import narwhals as nw

from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Frame
from evenhand.data.messages import quoted
from evenhand.data.values.numbers import NumberFormat, is_text, learn_format, with_number
from evenhand.data.values.words import is_number, spelling_key
from evenhand.data.where import Comparison, Condition, comparisons, parse_where
from evenhand.errors import InputError, suggest

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"


class RowFilter:
    """Values match as labels do, whatever their case. A missing value passes no comparison."""

    def __init__(self, table: Dataset, text: str) -> None:
        self._table, self._text = table, text
        self._condition = parse_where(text)
        self._comparisons = list(dict.fromkeys(comparisons(self._condition)))
        self.columns = list(dict.fromkeys(table.column(c.column) for c in self._comparisons))
        self.columns += [table.rows_column] if table.rows_column else []
        self.notes: list[str] = []
        self.left_out: dict[str, int] = {}
        self._formats: dict[str, NumberFormat] = {}
        table.settle()
        self._check()

    def apply(self, frame: Frame, columns: Sequence[str]) -> Frame:
        """Filter a frame of these columns of the table."""
        names = frame.collect_schema().names()
        return self._with_tests(frame, columns).filter(self._passes(self._condition)).select(names)

    def _passes(self, condition: Condition) -> nw.Expr:
        if isinstance(condition, Comparison):
            return nw.col(f"test{self._comparisons.index(condition)}")
        parts = [self._passes(part) for part in condition.parts]
        if condition.operator == "not":
            return ~parts[0]
        return reduce(operator.and_ if condition.operator == "and" else operator.or_, parts)

    def _with_tests(self, frame: Frame, columns: Sequence[str]) -> Frame:
        tests = {}
        for at, column in enumerate(self.columns):
            source = f"c{columns.index(column)}"
            frame = with_number(
                self._table, frame, source, f"number{at}", self._formats.get(column)
            )
            frame = frame.with_columns(_folded(nw.col(source)).alias(f"text{at}"))
            for index, comparison in enumerate(self._comparisons):
                if self._table.column(comparison.column) == column:
                    tests[f"test{index}"] = self._test(comparison, frame, source, at)
        return frame.with_columns(**tests)

    def _test(self, comparison: Comparison, frame: Frame, source: str, at: int) -> nw.Expr:
        text, number = nw.col(f"text{at}"), nw.col(f"number{at}")
        is_missing = number.is_null()
        if is_text(frame, source):
            words = self._table.missing
            absent = words.among_numbers if self.columns[at] in self._formats else words.always
            is_missing = text.is_null() | text.is_in(sorted(absent))
        if comparison.operator == "missing":
            return is_missing
        if comparison.operator != "in":
            value, order = comparison.values[0], _ORDERS[comparison.operator]
            if is_number(value):
                test: nw.Expr = order(number, float(value))
                return test
            return nw.when(~is_missing).then(order(text.str.slice(0, 10), nw.lit(value)))

        keys = set(map(spelling_key, comparison.values))
        if not is_text(frame, source):
            keys = {_TRUTH.get(key, key) for key in keys}
        numbers = sorted(float(key) for key in keys if is_number(key))
        if not is_text(frame, source):
            if frame.collect_schema()[source].is_integer() and any(
                abs(n) >= 2**53 for n in numbers
            ):
                return text.is_in(sorted(keys))
            return number.is_in(numbers) if numbers else number != number
        spellings = keys | {value.strip().lower() for value in comparison.values}
        spellings |= {unicodedata.normalize("NFD", key) for key in keys}
        matches = text.is_in(sorted(spellings))
        if days := [key for key in keys if re.fullmatch(_DATE, key)]:
            matches |= text.str.slice(0, 10).is_in(days)
        if plain := [float(k) for k in keys if is_number(k) and not re.match("0[0-9]|.{16}", k)]:
            # 7 matches 7.0, but not the code 007.
            matches |= (number.is_in(plain) & ~text.str.contains("^0[0-9]")).fill_null(False)
        return nw.when(matches | ~is_missing).then(matches)

    def _check(self) -> None:
        """Learn how the columns write numbers, count the rows removed, and catch misspellings."""
        table, frame = self._table, self._table.frame(self.columns)
        for comparison in self._comparisons:
            column = table.column(comparison.column)
            source = f"c{self.columns.index(column)}"
            if comparison.operator in _ORDERS and not is_number(comparison.values[0]):
                self._check_dates(frame, source, comparison)
            elif (
                is_text(frame, source)
                and column not in self._formats
                and (
                    comparison.operator in _ORDERS
                    or (
                        (comparison.operator == "missing" or any(map(is_number, comparison.values)))
                        and table.is_numeric(column)
                    )
                )
            ):
                self._formats[column] = learn_format(table, frame, source, column)
                self.notes += self._formats[column].notes

        tested = self._with_tests(frame, self.columns)
        passes = self._passes(self._condition)
        counts = {"kept": passes, "undecided": passes.is_null()}
        wanted = [
            Comparison(comparison.column, "in", (value,))
            for comparison in self._comparisons
            if comparison.operator == "in" and len(comparison.values) <= 20
            for value in comparison.values
        ]
        for index, single in enumerate(wanted):
            at = self.columns.index(table.column(single.column))
            counts[f"found{index}"] = self._test(single, frame, f"c{at}", at)
        rows = nw.col(f"c{len(self.columns) - 1}") if table.rows_column else nw.lit(1)
        terms = {name: nw.when(test).then(rows).otherwise(0) for name, test in counts.items()}
        sums = tested.with_columns(rows=rows, **terms).select(nw.col("rows", *terms).sum())
        found = {k: int(v[0]) for k, v in table.engine.fetch(sums).items()}

        unseen = [self._unseen(one) for at, one in enumerate(wanted) if not found[f"found{at}"]]
        if found["rows"] and not found["kept"]:
            hint = unseen[0] if unseen else "loosen it"
            raise InputError(f"no row of {table.name} passes --where {quoted(self._text)}; {hint}")
        self.notes += [f"In --where, {note}" for note in dict.fromkeys(unseen)]
        self.left_out = {
            "excluded by --where": found["rows"] - found["kept"] - found["undecided"],
            "missing a value that --where needs": found["undecided"],
        }

    def _unseen(self, comparison: Comparison) -> str:
        text = nw.col("c0").cast(nw.String)
        distinct = self._table.frame([comparison.column]).unique().select(text).drop_nulls()
        values = self._table.engine.fetch(distinct.sort("c0").head(1000))["c0"]
        hint = suggest(comparison.values[0], values)
        return f"{quoted(comparison.column)} is never {quoted(comparison.values[0])}; {hint}"

    def _check_dates(self, frame: Frame, source: str, comparison: Comparison) -> None:
        value = comparison.values[0]
        try:
            is_date = date.fromisoformat(value).isoformat() == value
        except ValueError:
            is_date = False
        if not is_date:
            raise InputError(
                f"--where cannot order by {quoted(value)}; after {comparison.operator}, give a "
                "number such as 0.5 or a date such as 2024-12-31"
            )
        text = _folded(nw.col(source))
        odd = frame.filter(
            ~text.str.contains(f"^{_DATE}") & ~text.is_in(sorted(self._table.missing.always))
        )
        found = self._table.engine.fetch(odd.select(nw.col(source).cast(nw.String)).head(1))[source]
        if len(found):
            raise InputError(
                f"{self._table.place_of(comparison.column, found[0])}: --where compares "
                f"{quoted(comparison.column)} with a date, but it has {quoted(found[0])}; "
                "write its dates as 2024-12-31, and name any word for no date with --missing"
            )


def _folded(column: nw.Expr) -> nw.Expr:
    text = column.cast(nw.String).str.replace_all("[\u200b\ufeff\u2060\u200e\u200f]", "")
    text = text.str.replace_all("\u2019", "'", literal=True)
    return text.str.replace_all("[\\s\u00a0\u202f]+", " ").str.strip_chars().str.to_lowercase()

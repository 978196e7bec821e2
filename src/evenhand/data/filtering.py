"""The rows that `--where` and `--unique` keep, and the account of those that they remove."""

from __future__ import annotations

from collections.abc import Sequence

import narwhals as nw

from evenhand.core.errors import BadOptionsError, TooLittleDataError
from evenhand.core.messages import coded
from evenhand.core.wording import people
from evenhand.data.conditions import RowTest
from evenhand.data.dataset import Dataset
from evenhand.data.deriving import derived_from
from evenhand.data.engines.base import Frame
from evenhand.data.messages import quoted
from evenhand.data.options import RowOptions
from evenhand.data.repeats import OneRowEach


class RowFilter:
    """Applies --where, and then keeps one row for each person among those that are left."""

    def __init__(self, table: Dataset, options: RowOptions, used: Sequence[str]) -> None:
        self._table = table
        self.columns: list[str] = []
        self.notes: list[str] = []
        self.left_out: dict[str, int] = {}
        self._test = None if options.where is None else RowTest(table, options.where, "--where")
        if self._test:
            self._count(self._test, str(options.where))
        if options.keep and not options.unique:
            raise BadOptionsError(
                "--keep chooses among one person's rows; name people with --unique"
            )
        self._each = OneRowEach(table, options) if options.unique else None
        if self._each:
            self.columns += self._each.columns
            every = list(dict.fromkeys([*used, *self.columns]))
            self._chosen, removed, notes = self._choose(self._each, every, options)
            self.left_out["repeats a person (--unique)"] = removed
            self.notes += notes
            if self._test and (split := self._each.shared(*self._sides(every))):
                self.notes.append(
                    coded(
                        "filtered_repeats",
                        f"For {people(split)}, --where removes one row and keeps another, which "
                        "then stands for them. If the row removed was their latest, as for someone "
                        "who withdrew, name that value with --missing instead.",
                    )
                )

    def _choose(
        self, each: OneRowEach, columns: Sequence[str], options: RowOptions
    ) -> tuple[Frame, int, list[str]]:
        """As `OneRowEach.choose`. An earlier choice serves again, if it kept what is needed."""
        table, question = self._table, (options.unique, options.keep, options.where)
        if question in table.chosen:
            held, rows, removed, notes = table.chosen[question]
            if (again := derived_from(table, rows, held, columns)) is not None:
                return again, removed, notes
        rows = table.engine.kept_in_order(each.keyed(table.frame(columns), columns), "row")
        rows = table.engine.kept(self._passing(rows, columns)) if self._test else rows
        found = each.choose(rows, columns)
        table.chosen[question] = columns, *found
        return found

    def _count(self, test: RowTest, text: str) -> None:
        rows, kept, undecided, unseen = test.census()
        clauses = [clause for each in unseen.values() for clause in each]
        if rows and not kept:
            hint = clauses[0] if clauses else "loosen it"
            raise TooLittleDataError(
                f"no row of {self._table.name} passes --where {quoted(text)}; {hint}"
            )
        self.columns += test.columns
        self.notes += test.notes
        self.notes += [coded("value_not_found", f"In --where, {c}") for c in dict.fromkeys(clauses)]
        self.left_out["excluded by --where"] = rows - kept - undecided
        self.left_out["missing a value that --where needs"] = undecided

    def _passing(self, frame: Frame, columns: Sequence[str]) -> Frame:
        if not self._test:
            return frame
        sources = [f"c{columns.index(name)}" for name in self._test.columns]
        return self._test.with_result(frame, sources, "met").filter(nw.col("met")).drop("met")

    def _sides(self, columns: Sequence[str]) -> tuple[Frame, Frame, Sequence[str]]:
        """The rows that pass, and the others."""
        assert self._test
        sources = [f"c{columns.index(name)}" for name in self._test.columns]
        frame = self._test.with_result(self._table.frame(columns), sources, "met")
        met = nw.col("met").fill_null(False)
        return frame.filter(met), frame.filter(~met), columns

    def rows(self, columns: Sequence[str], row_number: bool) -> Frame:
        """The rows that stay. `columns` are those that were said to be used, and then its own."""
        if self._each:
            return self._chosen
        frame = self._table.numbered(columns) if row_number else self._table.frame(columns)
        return self._passing(frame, columns)

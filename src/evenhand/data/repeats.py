"""`--unique`: one row for each person."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence

import narwhals as nw

from evenhand.core.errors import BadOptionsError
from evenhand.core.messages import coded
from evenhand.core.vocabulary import TRUE_WORDS
from evenhand.data.dataset import Dataset
from evenhand.data.days import holds_dates
from evenhand.data.engines.base import Frame
from evenhand.data.messages import counted, quoted
from evenhand.data.options import RowOptions
from evenhand.data.times_of_day import moments_of
from evenhand.data.values.matching import folded, identifier
from evenhand.data.values.numbers import is_text, learn_format, with_number
from evenhand.data.values.words import YES_OR_NO

_FEWEST_OUTSIZED, _FAR_MORE = 20, 10


class OneRowEach:
    """Keeps one row for each identifier.

    A row without an identifier stands alone. Ties go to the row that comes first.
    """

    def __init__(self, table: Dataset, options: RowOptions) -> None:
        if options.count or table.rows_column:
            raise BadOptionsError("--unique takes rows that are people, and these rows are counts")
        table.hold()
        self._table, self._key = table, table.column(str(options.unique))
        self._rule, _, by = (options.keep or "first").partition(":")
        self._named = by and table.column(by)
        self._by = moments_of(table, by) if by and holds_dates(table, by) else self._named
        self.columns = [self._key, *filter(None, [self._by, self._named])]
        self._is_flag, self._format = False, None
        if self._by and is_text(frame := table.frame([self._by]), "c0"):
            words = table.engine.fetch(frame.select(folded(nw.col("c0"))).unique().head(50))["c0"]
            self._is_flag = set(words) - {None, *table.missing.among_numbers} <= YES_OR_NO
            self._format = None if self._is_flag else learn_format(table, frame, "c0", self._by)

    def keyed(self, frame: Frame, columns: Sequence[str]) -> Frame:
        """With each row's `person`, and its `merit`, which is least for the row to keep."""
        source = f"c{columns.index(self._key)}"
        missing = self._table.missing
        # Whoever shares a placeholder would otherwise be one person, and all but one be dropped.
        person = identifier(frame, source, missing, missing.placeholders)
        frame = frame.with_columns(person=person)
        if not self._by:
            return frame.with_columns(merit=nw.lit(0.0))
        source = f"c{columns.index(self._by)}"
        if self._is_flag:
            is_yes = folded(nw.col(source)).is_in(sorted(TRUE_WORDS))
            frame = frame.with_columns(merit=is_yes.cast(nw.Int32).cast(nw.Float64))
        else:
            frame = with_number(self._table, frame, source, "merit", self._format)
        merit = nw.col("merit") * (-1 if self._rule == "max" else 1)
        return frame.with_columns(merit.fill_null(sys.float_info.max))

    def shared(self, one: Frame, other: Frame, columns: Sequence[str]) -> int:
        """How many people have rows in both frames."""
        first, second = (
            self.keyed(each, columns).select("person").unique() for each in (one, other)
        )
        return self._table.engine.count(first.join(second, on="person", how="semi"))

    def choose(self, frame: Frame, columns: Sequence[str]) -> tuple[Frame, int, list[str]]:
        """Of keyed and numbered rows: those that stay, how many go, and what to tell the user."""
        engine, names = self._table.engine, [*(f"c{at}" for at in range(len(columns))), "row"]
        person, merit, row = nw.col("person"), nw.col("merit"), nw.col("row")
        alone, best = frame.filter(person.is_null()), frame.filter(~person.is_null())
        if self._by:
            merits = best.group_by("person").agg(merit.min(), rows=nw.len())
            best = engine.kept(best.join(merits, on=["person", "merit"]))
        winner = row.max() if self._rule == "last" else row.min()
        ties = best.group_by("person").agg(winner=winner, rows=nw.len())
        ties = engine.kept(ties.filter(nw.col("rows") > 1))
        if self._table.is_remote:
            nth = merit.cum_count().over("person", order_by="merit")
            chosen = best.with_columns(nth=nth).filter(nw.col("nth") == 1)
        else:
            is_winner = (row == nw.col("winner")).fill_null(True)
            chosen = best.join(ties.drop("rows"), on="person", how="left").filter(is_winner)
        chosen = engine.kept(nw.concat([chosen.select(names), alone.select(names)]))
        level = best.join(ties, on="person", how="semi")
        rows = engine.count(frame)
        notes = list(self._notes(engine.count(alone), self._tied(level, columns)))
        notes += self._outsized(best if self._by else ties, rows)
        return chosen, rows - engine.count(chosen), notes

    def _outsized(self, counts: Frame, rows: int) -> list[str]:
        """A warning on an identifier with far more rows than any other, as a placeholder has."""
        large = counts.filter(nw.col("rows") >= max(_FEWEST_OUTSIZED, rows / 100) / _FAR_MORE)
        large = large.select(nw.col("person").cast(nw.String), "rows").unique()
        found = self._table.engine.fetch(large.sort("rows", descending=True).head(2))
        most, second = [*map(int, found["rows"]), 0, 0][:2]
        if most < max(_FEWEST_OUTSIZED, rows / 100, _FAR_MORE * second):
            return []
        value = found["person"][0]
        said = (
            f"{quoted(self._key)} is {quoted(value)} in {counted(most)}, far more than any other "
            f"value, and they count as one person. If it stands for no identifier, add --missing "
            f'"{self._key}={value}".'
        )
        return [coded("identifier_outsized", said)]

    def _tied(self, rows: Frame, columns: Sequence[str]) -> int:
        """How many people's best rows differ in the columns used, other than in spelling."""
        used = [f"c{at}" for at, name in enumerate(columns) if name not in self.columns]
        kinds = rows.select("person", *(folded(nw.col(name)).fill_null("") for name in used))
        people = kinds.unique().group_by("person").agg(kinds=nw.len())
        return self._table.engine.count(people.filter(nw.col("kinds") > 1))

    def _notes(self, alone: int, tied: int) -> Iterator[str]:
        table = self._table
        side = "highest" if self._rule == "max" else "lowest"
        rule = f"the one with the {side} {quoted(self._named)}" if self._by else f"the {self._rule}"
        yield coded("one_row_kept", f"One row is kept for each {quoted(self._key)}, {rule}.")
        if alone:
            yield coded(
                "identifier_missing",
                f"{counted(alone)} without a {quoted(self._key)} each count as a person.",
            )
        if tied:
            tie = f", at an equal {quoted(self._named)}" if self._by else ""
            problem = (
                f"{counted(tied, 'value')} of {quoted(self._key)} have rows that differ in the "
                f"columns used{tie}"
            )
            fix = "choose by a column that tells them apart, as in --keep max:COL"
            if table.is_remote:
                raise BadOptionsError(
                    f"{problem}, and rows on {table.engine.name} have no order; {fix}"
                )
            yield coded(
                "row_order_decides", f"{problem}, so the order of the rows decides; or {fix}."
            )

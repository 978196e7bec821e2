"""`--count applicants --selected hired`: each row as two, the people selected and the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw

from evenhand.core.errors import BadDataError, BadOptionsError, BadValueError
from evenhand.core.messages import coded
from evenhand.core.vocabulary import is_negated, side_suggested_by, sounds_like_share
from evenhand.core.wording import in_full
from evenhand.data.columns import MAX_COUNT
from evenhand.data.counting import RowCounter
from evenhand.data.dataset import Chosen, Dataset
from evenhand.data.engines.base import Frame
from evenhand.data.messages import quoted
from evenhand.data.options import RowOptions
from evenhand.data.roles import Number
from evenhand.data.values.numbers import with_number

_ROWS, _PEOPLE = "(rows)", "(people)"


class SelectionTable(Dataset):
    """A table of totals, with each row split into those selected and the others."""

    def __init__(self, base: Dataset, options: Any) -> None:
        if not options.count:
            raise BadOptionsError("--selected needs --count, the column of all who were considered")
        options.refuse(
            ("decision", "score", "model", "each_class", "stages", "sample", "outcome"),
            "needs a row for each person or decision, which --selected does not give",
        )
        base.settle()
        # `Hired+Rejected`: where no column has the total, the other part is given in its place.
        parts = [] if base.find(options.count) else options.count.split("+")
        selected = base.column(options.selected)
        others = [name for name in map(base.column, map(str.strip, parts)) if name != selected]
        self._is_part = len(parts) == 2 and len(others) == 1
        counted = others[0] if self._is_part else base.column(options.count)
        self._base, self._counts = base, [counted, selected]
        if self._counts[0] == self._counts[1]:
            raise BadOptionsError(f"--count and --selected are both {quoted(options.count)}")
        first = base.frame(self._counts[1:]).head(20).select(nw.all().cast(nw.String))
        if sounds_like_share(self._counts[1]) or "%" in str(base.engine.fetch(first)["c0"]):
            raise BadValueError(
                f"--selected takes a number of people, and {quoted(self._counts[1])} seems to be a "
                "percentage or a rate; give the column of how many were chosen"
            )
        self.decision = f"a person is among the {self._counts[1]}"
        header = [*base.columns, self.decision, _ROWS, _PEOPLE]
        super().__init__(base.name, header, base.engine, base.options)
        self.take_after(base)
        # Its values come from the base's, which are recoded already.
        self.warnings, self.steps, self.rules = base.warnings, base.steps, {}
        self.columns = base.columns
        self.rows_column, self.people_column = _ROWS, _PEOPLE
        self._check(RowOptions(where=options.where))

    def _check(self, kept: RowOptions) -> None:
        base, roles = self._base, ("count", "number selected")
        numbers = {
            role: Number(column, 0, MAX_COUNT, whole=True)
            for role, column in zip(roles, self._counts, strict=True)
        }
        counter = RowCounter(base, [], numbers, kept)
        counter.run([], [], [])
        self._formats = counter.formats
        self.warnings += [note for form in counter.formats.values() for note in form.notes]
        if self._is_part:
            return
        if side_suggested_by(self._counts[0]) == "burden" or is_negated(self._counts[0]):
            self.warnings.append(
                coded(
                    "count_is_whole",
                    f"{quoted(self._counts[0])} is taken for all who were considered. If it counts "
                    f"only those who are not in {quoted(self._counts[1])}, add the two "
                    f"(--count {'+'.join(self._counts)}).",
                )
            )
        total, chosen = (counter.number(role) for role in roles)
        rows = counter.prepared(row_number=not base.is_remote).filter(chosen > total)
        shown = {"total": total, "chosen": chosen} | (
            {} if base.is_remote else {"row": nw.col("row")}
        )
        found = base.engine.fetch(rows.select(**shown).head(1))
        if len(found["total"]):
            place = base.name + ("" if base.is_remote else f", row {found['row'][0]:,}")
            part, whole = (in_full(found[name][0]) for name in ("chosen", "total"))
            raise BadDataError(
                f"{place}: {quoted(self._counts[1])} is {part}, more than the "
                f"{whole} of {quoted(self._counts[0])}; correct it, or check that "
                "--count and --selected are not swapped"
            )

    def select(self, positions: Sequence[int]) -> Frame:
        names = [self.header[at] for at in positions]
        stored = list(dict.fromkeys([*self._counts, *(n for n in names if n in self.columns)]))
        frame = self._base.frame(stored)
        for at, column in enumerate(self._counts):
            frame = with_number(self._base, frame, f"c{at}", f"n{at}", self._formats.get(column))
        total, chosen = nw.col("n0"), nw.col("n1")
        total = total + chosen if self._is_part else total
        # Where the number selected is withheld, the whole row has no decision.
        known = nw.when(~chosen.is_null() & ~total.is_null())
        # The row itself is counted once, with a half that has people if either has.
        first = nw.when(chosen > 0).then(nw.when(~total.is_null()).then(1)).fill_null(0)
        halves = [
            (known.then(nw.lit(1)), first, known.then(chosen).otherwise(0.0)),
            (known.then(nw.lit(0)), 1 - first, total - chosen.fill_null(0.0)),
        ]
        frames = []
        for half in halves:
            values = dict(zip(self.header[-3:], half, strict=True))
            values = {name: value.cast(nw.Float64) for name, value in values.items()}
            values |= {name: nw.col(f"c{at}") for at, name in enumerate(stored)}
            columns = {f"c{at}": values[name] for at, name in enumerate(names)}
            frames.append(frame.with_columns(**columns).select(*columns))
        return nw.concat(frames)

    def find(self, name: str) -> str | None:
        return name if name in self.header[-3:] else super().find(name)

    def complete(self, options: Chosen) -> Chosen:
        named: dict[str, Any] = {"decision": type(options).entry("decision").parse(self.decision)}
        return replace(options, **named)

    def _digest(self, exact: bool) -> str:
        return self._base.fingerprint(exact=exact)

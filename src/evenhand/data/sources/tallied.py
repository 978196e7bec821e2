"""A saved tally as a table of counts, on which the usual queries run."""

from __future__ import annotations

import dataclasses
import hashlib
import math
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from msgspec import UNSET

from evenhand.core.errors import BadOptionsError
from evenhand.core.messages import coded
from evenhand.data.dataset import Chosen
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.messages import quoted, quoted_list
from evenhand.data.options import InputOptions
from evenhand.data.sources.frames import MemoryTable
from evenhand.data.tally_files import Cell, SavedTally, TallySettings
from evenhand.data.values.words import tidy
from evenhand.data.where import comparisons, parse_where

ROWS, PEOPLE = "(rows)", "(people)"
_JUDGED = ("decision", "score", "threshold")


def _rows_of(cell: Cell) -> Iterator[tuple[Any, ...]]:
    """The cell as rows of (*values, rows, people, each one's weight).

    Where weights vary, one heavy person beside equal others has the same sum and sum of squares,
    which is all that any figure depends on.
    """
    people = cell.people
    if cell.weight is None or cell.square is None or not people:
        yield (*cell.values, cell.rows, people, cell.weight)
        return
    mean = cell.weight / people
    variance = cell.square / people - mean * mean
    if people == 1 or variance <= 1e-14 * mean * mean:
        yield (*cell.values, cell.rows, people, mean)
        return
    step = math.sqrt(variance / (people - 1))
    yield (*cell.values, 1, 1, mean + step * (people - 1))
    yield (*cell.values, cell.rows - 1, people - 1, max(mean - step, 0.0))


class TalliedTable(MemoryTable):
    """A saved tally, read as a table of counts."""

    def __init__(
        self, name: str, tally: SavedTally, engine: DuckEngine, options: InputOptions
    ) -> None:
        setup = tally.setup
        options = dataclasses.replace(
            options,
            decimal=None,
            missing=(*options.missing, *setup.missing),
            not_missing=(*options.not_missing, *setup.not_missing),
        )
        rows = [row for cell in tally.cells for row in _rows_of(cell)]
        header = [*tally.columns, ROWS, PEOPLE, *([setup.weight] if setup.weight else [])]

        def values_at(at: int) -> Any:
            kind = pa.string() if at < len(tally.columns) else pa.float64()
            return pa.array([row[at] for row in rows], kind)

        super().__init__(header, values_at, len(rows), engine, options)
        self.name, self.tally = name, tally
        self.columns = (*tally.columns, *([setup.weight] if setup.weight else []))
        # A tally saves only the text of each warning.
        self.warnings = [coded("from_tally", text) for text in tally.warnings]
        self.left_out = dict(tally.left_out)
        self.rows_column, self.people_column = ROWS, PEOPLE

    def find(self, name: str) -> str | None:
        return name if name in (ROWS, PEOPLE) else super().find(name)

    def complete(self, options: Chosen) -> Chosen:
        setup, given = self.tally.setup, options.given()
        saved = {name: getattr(setup, name) for name in TallySettings.__struct_fields__}
        # Whoever names a decision or a score has chosen what to judge.
        if "decision" in given or "score" in given:
            saved = {name: value for name, value in saved.items() if name not in _JUDGED}
        if "group" in given:
            saved["strata"] = tuple(name for name in setup.strata if name not in options.group)
        if len(saved.get("decision", ())) == 1:
            saved["decision"] = setup.decision[0]
        declared = {entry.name: entry for entry in options.declared()}
        filled = {
            name: declared[name].parse(value)
            for name, value in saved.items()
            if name in declared and name not in given and value not in (None, (), {}, UNSET)
        }
        return dataclasses.replace(options, **filled)

    def adapt(self, options: Chosen) -> Chosen:
        setup = self.tally.setup
        for flag, asked, saved in (
            ("--count", options.count, setup.count),
            ("--weight", options.weight, setup.weight),
            ("--cluster", options.cluster, setup.cluster or None),
        ):
            if asked and tidy(asked).lower() != tidy(saved or "").lower():
                raise BadOptionsError(
                    f"{self.name} is a tally that was not made with {flag} {asked}; "
                    "leave that out, or make the tally again with it"
                )
        bins = {self.column(name): edges for name, edges in options.bins.items()}
        for name, edges in setup.bins.items():
            if not set(bins.setdefault(name, edges)) <= set(edges):
                raise BadOptionsError(
                    f"{self.name} holds {quoted(name)} only in bands cut at "
                    f"{quoted_list(str(edge).removesuffix('.0') for edge in edges)}; "
                    "choose --bins among those"
                )
        where = options.where
        if all(source.where == where for source in self.tally.sources):
            where = None
        for comparison in comparisons(parse_where(where)) if where else ():
            if self.column(comparison.column) in (*setup.bins, setup.weight, setup.cluster):
                raise BadOptionsError(
                    f"{self.name} does not hold each value of {quoted(comparison.column)}; "
                    "give that --where to `evenhand tally`"
                )
        return dataclasses.replace(
            options,
            bins=bins,
            where=where,
            count=setup.count,
            weight=setup.weight,
            cluster=setup.cluster or None,
        )

    def require_local(self) -> None:
        raise BadOptionsError(
            f"this analysis needs individual rows, and {self.name} is a tally; give it the table"
        )

    def _digest(self, exact: bool) -> str:
        return f"sha256:{hashlib.sha256(self.tally.to_json().encode()).hexdigest()}"

"""Tables that are counted in a database, behind Ibis."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import narwhals as nw
from ibis.common.exceptions import IbisError

from evenhand.core.errors import BadDataError, BadValueError
from evenhand.core.messages import coded
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Frame
from evenhand.data.engines.warehouse import TESTED, WarehouseEngine
from evenhand.data.messages import quoted
from evenhand.data.options import InputOptions
from evenhand.data.sources.remote import schema_digest
from evenhand.data.values.words import missing_note, spelling_key, tidy


class WarehouseTable(Dataset):
    """A table in a database."""

    def __init__(self, native: Any, options: InputOptions) -> None:
        name = getattr(native.op(), "name", "the data")
        try:
            engine = WarehouseEngine(name, native.get_backend().name)
        except IbisError as error:
            raise BadValueError(
                f"{name} is in no database; get it from connection.table()"
            ) from error
        super().__init__(name, native.columns, engine, options)
        self._native = native
        self._values: dict[str, Any] = {}
        if engine.name not in TESTED:
            self.warnings.append(
                coded(
                    "untested_database",
                    f"Evenhand is not tested on {engine.name}, which may compare or round values "
                    "in its own way. Check the figures against those of an export.",
                )
            )

    def select(self, positions: Sequence[int]) -> Frame:
        columns = {f"c{i}": self._column(self.header[at]) for i, at in enumerate(positions)}
        frame: Frame = nw.from_native(self._native.select(**columns))
        return frame

    def _column(self, name: str) -> Any:
        if name not in self._values:
            values = self._native[name]
            is_number = values.type().is_numeric() or values.type().is_boolean()
            is_loose = self.engine.name == "sqlite" and is_number
            self._values[name] = self._as_stored(name, values) if is_loose else values
        return self._values[name]

    def _as_stored(self, name: str, values: Any) -> Any:
        """SQLite lets a column of numbers hold text, which it would count as 0."""
        is_text = values.typeof() == "text"
        kinds = self._native.select(
            kind=values.typeof(), word=is_text.ifelse(values.cast("string"), None)
        )
        counts = nw.from_native(kinds).group_by("kind", "word").agg(rows=nw.len())
        found = self.engine.fetch(counts.sort("kind").head(1000))
        words: Counter[str] = Counter()
        for kind, word, rows in zip(found["kind"], found["word"], found["rows"], strict=True):
            if kind != "text":
                continue
            if spelling_key(word) not in self.missing.among_numbers:
                raise BadDataError(
                    f"{self.name}: {quoted(name)} is declared to hold numbers but has "
                    f"{quoted(word)}; cast it to text, or add --missing={quoted(tidy(word))} if "
                    "that stands for no value"
                )
            words[tidy(word)] += int(rows)
        self.warnings += missing_note(name, words)
        if "real" in found["kind"]:
            values = values.cast("float64")
        return is_text.ifelse(None, values) if words else values

    def _digest(self, exact: bool) -> str:
        return schema_digest(self, exact)

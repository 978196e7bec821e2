"""Fields inside columns, named by dotted paths such as `scores.match.value` or `resps.0`.

A column may hold structs and lists, or JSON as text. A field is read as a derived column.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from evenhand.core.errors import quoted, suggest
from evenhand.data.deriving import Derived

if TYPE_CHECKING:
    from evenhand.data.dataset import Dataset
    from evenhand.data.engines.base import Frame

Steps = tuple[str | int | None, ...]
"""Keys and places in lists. None stands for reading a text as JSON."""
_ROWS_SEEN, _ITEMS_SEEN, _DEEPEST, _MOST_LISTED = 200, 2, 8, 40


def leaves(value: Any, steps: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """The path to everything in a value, with only the first items of each list."""
    if steps and (inside := _parsed(value)) is not value:
        steps, value = (*steps, None), inside
    yield steps, value
    parts: Any = value.items() if isinstance(value, Mapping) else ()
    if isinstance(value, list | np.ndarray):
        parts = enumerate(value[:_ITEMS_SEEN])
    for step, part in parts if len(steps) < _DEEPEST else ():
        yield from leaves(part, (*steps, step))


def dotted(steps: Steps) -> str:
    return ".".join(str(step) for step in steps if step is not None)


def lists_of_records(document: Any) -> list[str]:
    """The paths that --records could name, the longest list first."""
    found = [
        (-len(value), dotted(steps))
        for steps, value in leaves(document)
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value)
    ]
    return [path for _, path in sorted(found) if path]


class NestedFields:
    """Finds the fields inside a table's nested columns."""

    def __init__(self, table: Dataset) -> None:
        self._table = table
        self.found: dict[str, Derived] = {}
        """The fields that have been named so far."""
        self._absent: set[str] = set()
        self._first: dict[str, list[Any]] = {}

    def find(self, name: str) -> str | None:
        """The name, if it is the path of a field that some row has."""
        if "." in name and name not in self.found and name not in self._absent:
            for column in sorted(self._table.columns, key=len, reverse=True):
                if name.lower().startswith(f"{column.lower()}.") and (
                    field := self._field(column, name)
                ):
                    self.found[name] = field
                    break
            else:
                self._absent.add(name)
        return name if name in self.found else None

    def _first_values(self, column: str) -> list[Any]:
        if column not in self._first:
            frame = self._stored(column).drop_nulls().head(_ROWS_SEEN)
            self._first[column] = [*map(_parsed, self._table.engine.fetch(frame)["c0"])]
        return self._first[column]

    def _stored(self, column: str) -> Frame:
        self._table.settle()
        return self._table.select([self._table.header.index(column)])

    def _paths_in(self, column: str) -> dict[str, tuple[Steps, Any]]:
        every = (leaf for value in self._first_values(column) for leaf in leaves(value))
        return {dotted((column, *steps)): (steps, value) for steps, value in every if steps}

    def _field(self, column: str, name: str) -> Derived | None:
        if not (seen := self._paths_in(column)):
            return None
        alike = [each for each in seen if each.lower() == name.lower()]
        name = alike[0] if len(alike) == 1 else column + name[len(column) :]
        # A key may hold a dot itself, so the longest known start of the path is taken as it is.
        start = max(
            (each for each in seen if f"{name}.".startswith(f"{each}.")), key=len, default=column
        )
        rest = name[len(start) :].split(".")[1:]
        steps = (*seen.get(start, ((),))[0], *(int(s) if s.isdecimal() else s for s in rest))
        field = Derived([column], partial(self._with_field, steps))
        if not rest:
            return field
        with suppress(LookupError):
            values = field.compute(self._stored(column), ["c0"], "field").select("field")
            return field if self._table.engine.count(values.drop_nulls().head(1)) else None
        return None

    def _with_field(self, steps: Steps, frame: Frame, sources: Sequence[str], target: str) -> Frame:
        value, dtype, rest = nw.col(sources[0]), frame.collect_schema()[sources[0]], list(steps)
        while rest and isinstance(dtype, nw.Struct | nw.List):
            step = rest.pop(0)
            inner: Any
            if isinstance(dtype, nw.Struct):
                value, inner = value.struct.field(str(step)), dtype.to_schema()[str(step)]
            elif isinstance(step, int):
                value, inner = (
                    nw.when(value.list.len() > step).then(value.list.get(step)),
                    dtype.inner,
                )
            else:
                raise KeyError(step)
            dtype = inner
        frame = frame.with_columns(value.alias(target))
        if rest and dtype != nw.String:
            raise KeyError(rest[0])
        for is_text, part in groupby(rest, lambda step: step is None):
            path = "".join(
                f"[{s}]" if isinstance(s, int) else f".{json.dumps(s, ensure_ascii=False)}"
                for s in part
            )
            frame = (
                frame if is_text else self._table.engine.with_json_field(frame, target, f"${path}")
            )
        return frame

    def hint(self, name: str) -> str:
        """The end of a message about a column that is not there."""
        table = self._table
        columns = table.readable_columns
        head = [column for column in columns if name.startswith(f"{column}.")]
        start = name if name.endswith(".") else ""
        nested = head or [column for column in columns if self._may_nest(column)]
        paths = [
            path
            for column in nested
            for path, (_, value) in self._paths_in(column).items()
            if path.startswith(start) and not isinstance(value, Mapping | list | np.ndarray)
        ]
        if not paths:
            return suggest(name, table.columns)
        if table.engine.count(table.select([0]).head(2)) == 1:
            document = {column: next(iter(self._first_values(column)), None) for column in columns}
            if lists := lists_of_records(document):
                return f"it is one document, so name its list with --records {quoted(lists[:1])}"
        plain = [] if head else [each for each in table.columns if not self._paths_in(each)]
        same_end = [path for path in paths if path.endswith(f".{name.rpartition('.')[2]}")]
        guess = suggest(name, [*plain, *paths])
        guess = f'did you mean "{same_end[0]}"?' if len(same_end) == 1 else guess
        choices = f"it has {quoted([*plain, *paths], _MOST_LISTED)}"
        return f"{choices}; {guess}" if guess.endswith("?") else choices

    def _may_nest(self, column: str) -> bool:
        """Looking costs a query, so plain text files are spared it."""
        return self._table.holds_json or self._stored(column).collect_schema()["c0"].is_nested()


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value

"""Columns that are computed from others as a table is read, in whichever engine reads it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import narwhals as nw

if TYPE_CHECKING:
    from evenhand.data.dataset import Dataset
    from evenhand.data.engines.base import Frame


@dataclass(frozen=True)
class Derived:
    """A column that is computed from others."""

    needs: Sequence[str]
    """The columns that it is made from. Its own name stands for the column as it is stored."""
    compute: Callable[[Frame, list[str], str], Frame]
    """Given a frame and what those are called in it, adds a column of the name that comes last."""


def derived_from(
    table: Dataset, frame: Frame, held: Sequence[str], columns: Sequence[str]
) -> Frame | None:
    """These columns and `row`, from a frame that holds others; None if it lacks what they need."""
    sources = {name: f"c{at}" for at, name in enumerate(held)}

    def source(name: str) -> str | None:
        nonlocal frame
        if name not in sources and (derived := table.derivation(name)):
            inputs = [None if need == name else source(need) for need in derived.needs]
            if all(inputs):
                sources[name] = f"d{len(sources)}"
                frame = derived.compute(frame, list(map(str, inputs)), sources[name])
        return sources.get(name)

    wanted = list(map(source, columns))
    if not all(wanted):
        return None
    return frame.select("row", **{f"c{at}": nw.col(str(name)) for at, name in enumerate(wanted)})


def derived_frame(table: Dataset, columns: Sequence[str], *, as_stored: bool = False) -> Frame:
    """These distinct columns, named c0, c1, ... `as_stored` leaves them as they are, unrecoded."""
    stored: list[str] = []
    steps: dict[tuple[str, bool], tuple[Derived, list[str]]] = {}

    def source(name: str, is_stored: bool = False) -> str:
        derived = table.fields.found.get(name) if is_stored else table.derivation(name)
        if derived is None:
            stored.extend([name] if name not in stored else [])
            return f"c{stored.index(name)}"
        if (name, is_stored) not in steps:
            inputs = [source(need, need == name) for need in derived.needs]
            steps[name, is_stored] = derived, inputs
            table.used.add(name)
        return f"d{list(steps).index((name, is_stored))}"

    wanted = [source(name, as_stored) for name in columns]
    table.used.update(stored)
    frame = table.select([table.header.index(name) for name in stored])
    for at, (derived, inputs) in enumerate(steps.values()):
        frame = derived.compute(frame, inputs, f"d{at}")
    if not steps:
        return frame
    return frame.select(**{f"c{at}": nw.col(name) for at, name in enumerate(wanted)})

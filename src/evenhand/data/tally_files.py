"""Saved tallies: a table reduced to its distinct combinations of values, with their totals.

Values keep their stored spellings. They are cleaned when the tally is read, which is why merged
tallies give the result of one pass.
"""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from evenhand.core.errors import BadDataError, BadFileError, BadOptionsError
from evenhand.core.files import write_file
from evenhand.data.messages import quoted_list

FORMAT = 1
_NOTHING: tuple[object, ...] = (None, (), {}, msgspec.UNSET)

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Total = Annotated[float, msgspec.Meta(ge=0)]


class Origin(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One table that went into a tally."""

    name: str
    fingerprint: str
    where: str | None = None


class Cell(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """One combination of values, with its totals.

    `people` and `weight` are null for rows that lack a count or a weight.
    """

    values: tuple[str | None, ...]
    rows: Count
    people: Count | None
    weight: Total | None = None
    square: Total | None = None
    """The sum of the squares of people's weights."""


class TallySettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The options that the tally was made with, under their usual names."""

    group: tuple[str, ...] = ()
    strata: tuple[str, ...] = ()
    decision: tuple[str, ...] = ()
    outcome: str | None = None
    score: str | None = None
    threshold: float | None = None
    positive_is: str | None = None
    count: str | None = None
    weight: str | None = None
    cluster: str | msgspec.UnsetType = msgspec.UNSET
    """Left out of a tally without clusters, which every release can then read."""
    bins: dict[str, tuple[float | str, ...]] = {}
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()


class SavedTally(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Counts that can be saved, merged and audited in place of the rows."""

    format: int = FORMAT
    kind: Literal["evenhand-tally"] = "evenhand-tally"
    sources: tuple[Origin, ...]
    setup: TallySettings
    left_out: dict[str, Count] = {}
    warnings: tuple[str, ...] = ()
    columns: tuple[str, ...]
    cells: tuple[Cell, ...]

    @property
    def rows(self) -> int:
        return sum(cell.rows for cell in self.cells)

    def __repr__(self) -> str:
        return f"<SavedTally: {self.rows:,} rows in {len(self.cells):,} cells>"

    def to_json(self) -> str:
        """Indented, but with one line for each cell."""
        head = msgspec.json.format(msgspec.json.encode(msgspec.structs.replace(self, cells=())))
        lines = b",\n    ".join(map(msgspec.json.encode, self.cells))
        return (head[: head.rindex(b"[")] + b"[\n    " + lines + b"\n  ]\n}\n").decode()

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(self.to_json(), type=dict[str, Any])

    def save(self, path: str | os.PathLike[str]) -> None:
        write_file(path, self.to_json())


class _Version(msgspec.Struct):
    format: int
    kind: Literal["evenhand-tally"]


def load_tally(name: str, path: Path) -> SavedTally:
    from evenhand.data.sources.streams import encoding_of, open_text

    try:
        with open_text(path, encoding_of(name, path, None, whole=False)) as file:
            text = file.read()
        version = msgspec.json.decode(text, type=_Version).format
        if version != FORMAT:
            raise BadFileError(
                f"{name} is a tally of format {version}, and this Evenhand reads format {FORMAT}; "
                "upgrade Evenhand"
            )
        tally = msgspec.json.decode(text, type=SavedTally)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadFileError(
            f"{name} is not a valid tally ({error}); make one with `evenhand tally`"
        ) from error
    for number, cell in enumerate(tally.cells, start=1):
        if len(cell.values) != len(tally.columns) or not _is_possible(cell):
            raise BadFileError(
                f"{name}, cell {number:,}: its values or totals do not fit together; "
                "make the tally again with `evenhand tally`"
            )
    return tally


def _is_possible(cell: Cell) -> bool:
    if cell.weight is None or cell.square is None:
        return cell.weight is None and cell.square is None
    most = cell.weight * cell.weight
    return most * (1 - 1e-6) <= cell.square * (cell.people or 0) and cell.square <= most * 1.000001


def combined(cells: Sequence[Cell]) -> tuple[Cell, ...]:
    """Cells with equal values added up, in an order that depends on nothing else."""
    alike: dict[tuple[Any, ...], list[Cell]] = {}
    for cell in cells:
        # Rows that stand for nobody stay apart, since they are in no cell of an analysis.
        key = (
            *(v or "" for v in cell.values),
            cell.people is None,
            not cell.people,
            cell.weight is None,
        )
        alike.setdefault(key, []).append(cell)
    return tuple(_sum(alike[key]) for key in sorted(alike))


def _sum(cells: Sequence[Cell]) -> Cell:
    first = cells[0]
    if len(cells) == 1:
        return first
    return Cell(
        tuple(value or None for value in first.values),
        sum(cell.rows for cell in cells),
        None if first.people is None else sum(cell.people or 0 for cell in cells),
        None if first.weight is None else math.fsum(cell.weight or 0 for cell in cells),
        None if first.square is None else math.fsum(cell.square or 0 for cell in cells),
    )


def merge_tallies(tallies: Sequence[SavedTally]) -> SavedTally:
    first = tallies[0]
    cells: list[Cell] = []
    left_out: Counter[str] = Counter()
    for tally in tallies:
        _check_alike(first, tally)
        order = [tally.columns.index(column) for column in first.columns]
        cells += [
            msgspec.structs.replace(cell, values=tuple(cell.values[at] for at in order))
            for cell in tally.cells
        ]
        left_out.update(tally.left_out)
    sources = tuple(source for tally in tallies for source in tally.sources)
    for source, times in Counter(sources).items():
        # A remote table's fingerprint says nothing of its rows.
        if times > 1 and not source.fingerprint.startswith("schema:"):
            raise BadDataError(
                f"the same rows of {source.name} are in more than one of these tallies, and "
                "would be counted twice; leave one out"
            )
    return SavedTally(
        sources=sources,
        setup=first.setup,
        left_out=dict(left_out),
        warnings=tuple(dict.fromkeys(note for tally in tallies for note in tally.warnings)),
        columns=first.columns,
        cells=combined(cells),
    )


def _check_alike(first: SavedTally, other: SavedTally) -> None:
    def shown(value: Any) -> str:
        return "nothing" if value in _NOTHING else msgspec.json.encode(value).decode()

    names = " and ".join(quoted_list(s.name for s in tally.sources) for tally in (first, other))
    for option in TallySettings.__struct_fields__:
        ours, theirs = getattr(first.setup, option), getattr(other.setup, option)
        if sorted(ours) != sorted(theirs) if isinstance(ours, tuple) else ours != theirs:
            raise BadOptionsError(
                f"the tallies of {names} differ in --{option.replace('_', '-')}: {shown(ours)} "
                f"against {shown(theirs)}; make them again with the same options"
            )
    if sorted(first.columns) != sorted(other.columns):
        raise BadFileError(f"the tallies of {names} have different columns; make them again")

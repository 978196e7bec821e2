"""`--join FILE --on COL`: a table with the columns of another beside it. It keeps its own rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import narwhals as nw

from evenhand.core.messages import coded
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Frame, is_mostly_distinct
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.messages import counted, quoted
from evenhand.data.sources.key_matching import KeyMatching, Matches

if TYPE_CHECKING:
    import pandas as pd


class JoinedTable(Dataset):
    """A table with the columns of a second one, matched by key."""

    def __init__(self, left: Dataset, right: Dataset, on: Sequence[str]) -> None:
        left.hold()
        right.hold()
        # Values are recoded once, in the table that has every column.
        left.rules = {}
        names = [(key, key) if left.find(key) else left.split(key, "=") or (key, key) for key in on]
        self._sides = left, right
        self._keys = [
            [side.column(pair[at]) for pair in names] for at, side in enumerate(self._sides)
        ]
        self._added = [right.column(name) for name in right.columns if name not in self._keys[1]]
        label = PurePath(right.name).stem
        shown = {name: f"{name} ({label})" if left.find(name) else name for name in self._added}
        super().__init__(left.name, [*left.header, *shown.values()], left.engine, left.options)
        self.take_after(left)
        left.warnings = self.warnings
        self.is_typed = left.is_typed and right.is_typed
        self.has_decimal_commas |= right.has_decimal_commas
        self.is_large, self.joined = left.is_large, [*left.joined, right]
        self.zones |= {new: zone for old, new in shown.items() if (zone := right.zone(old))}
        self.unreadable |= {new for old, new in shown.items() if old in right.unreadable}
        self.warnings += right.warnings
        self.warnings += [
            coded(
                "column_in_both",
                f"{quoted(old)} is in both tables. It means that of {left.name}; the other is "
                f"{quoted(new)}.",
            )
            for old, new in shown.items()
            if old != new
        ]
        self._matching = KeyMatching(self._sides, self._keys, self._added)
        self._beside: dict[int, Any] = {}
        self._account(self._matching.found)

    def _account(self, found: Matches) -> None:
        right, matched = self._sides[1], found.rows - found.lost
        self.steps |= {
            f"matched in {right.name}": matched,
            f"not matched in {right.name}": found.lost,
            f"of {right.name}, matching nobody": found.spare,
        }
        said = [f"{counted(matched)} of {found.rows:,} have a match in {right.name}."]
        if found.lost:
            said.append(f"Its columns are missing for the other {found.lost:,}.")
        if gained := self._matching.gained:
            said.append(f"{gained:,} match only without letter case or leading zeros.")
        if found.spare:
            said.append(f"Of its rows, {found.spare:,} match nobody.")
        if found.repeats:
            said.append(f"{found.repeats:,} repeat a key, and count once.")
        self.warnings.append(coded("joined", " ".join(said), matched=matched, rows=found.rows))

    def select(self, positions: Sequence[int]) -> Frame:
        left, right = self._sides
        width = len(left.header)
        places = [
            (0, at) if at < width else (1, right.header.index(self._added[at - width]))
            for at in positions
        ]
        own, theirs = ([at for side, at in places if side == wanted] for wanted in (0, 1))
        if not theirs:
            return left.select(positions)
        if isinstance(self.engine, DuckEngine):
            frame = self._by_position(self.engine, own or [0], theirs)
        else:
            frame = self._matching.joined(own, theirs)
        return frame.select(**{f"c{i}": nw.col(f"s{s}_{at}") for i, (s, at) in enumerate(places)})

    def _by_position(self, engine: DuckEngine, own: Sequence[int], theirs: Sequence[int]) -> Frame:
        """The second table's columns are put in the first's order once, and then only read."""
        import pyarrow as pa

        left, right = self._sides
        if new := [at for at in theirs if at not in self._beside]:
            for at, column in zip(new, engine.arrow(right.select(new)).columns, strict=True):
                # A few labels are far quicker to reorder as codes.
                is_labels = pa.types.is_string(column.type) and not is_mostly_distinct(column)
                values = column.dictionary_encode() if is_labels else column
                self._beside[at] = values.take(self._matching.found.partners)
        frame = left.select(own).rename({f"c{i}": f"s0_{at}" for i, at in enumerate(own)})
        return engine.beside(frame, pa.table({f"s1_{at}": self._beside[at] for at in theirs}))

    @property
    def first(self) -> Dataset:
        return self._sides[0].first

    def batches(self, rows: int) -> Iterator[Any]:
        """Each table's own batches, since a query would change the types of their columns."""
        import pyarrow as pa

        left, right = self._sides
        added = pa.Table.from_batches(right.batches(rows)).combine_chunks()
        added = added.select([right.header.index(name) for name in self._added])
        start = 0
        for batch in left.batches(rows):
            beside = added.take(self._matching.found.partners[start : start + len(batch)])
            start += len(batch)
            for name, column in zip(self.header[len(left.header) :], beside.columns, strict=True):
                batch = batch.append_column(name, column.combine_chunks())
            yield batch

    def _pandas(self, columns: Sequence[str]) -> pd.DataFrame:
        left = self._sides[0]
        own = [c for c in columns if left.find(c) and not self.derivation(self.column(c))]
        frame = super()._pandas([name for name in columns if name not in own])
        return frame.join(left.to_pandas(own))[list(columns)]

    def zone(self, column: str) -> str | None:
        return (
            self._sides[0].zone(column) if column in self._sides[0].header else super().zone(column)
        )

    def _digest(self, exact: bool) -> str:
        return self._sides[0].fingerprint(exact=exact)

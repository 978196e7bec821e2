"""`--join FILE --on COL`: a table with the columns of another beside it. It keeps its own rows."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

import narwhals as nw

from evenhand.core.errors import InputError
from evenhand.core.messages import coded
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Frame
from evenhand.data.messages import counted, quoted, quoted_list
from evenhand.data.values.matching import folded, identifier

if TYPE_CHECKING:
    import pandas as pd


class JoinedTable(Dataset):
    """Keys match without stray spaces or a final `.0`. They match without regard to letter case and
    leading zeros too, which spreadsheets lose, unless that would make two keys of a table one."""

    def __init__(self, left: Dataset, right: Dataset, on: Sequence[str]) -> None:
        left.settle()
        right.settle()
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
        self._key_names = [f"key{at}" for at in range(len(names))]
        self._is_loose = all(self._distinct(at, True) == self._distinct(at, False) for at in (0, 1))
        self._refuse_multiplying()
        self._account()

    def _keyed(self, side: int, positions: Sequence[int], is_loose: bool) -> Frame:
        """One table's keys, and some of its columns as `s0_3`, `s1_0`, ... by side and position."""
        table = self._sides[side]
        keys = [table.header.index(name) for name in self._keys[side]]
        every = list(dict.fromkeys([*keys, *positions]))
        frame, columns = table.select(every), {}
        for name, at in zip(self._key_names, keys, strict=True):
            key = identifier(frame, f"c{every.index(at)}", table.missing).cast(nw.String)
            key = key.str.replace_all("[.]0$", "")
            if is_loose:
                key = folded(key)
                is_padded = key.str.contains("^0+[1-9][0-9]*$")
                key = nw.when(is_padded).then(key.str.replace_all("^0+", "")).otherwise(key)
            columns[name] = key
        columns |= {f"s{side}_{at}": nw.col(f"c{every.index(at)}") for at in positions}
        return frame.select(**columns)

    def _count(self, frame: Frame) -> int:
        return int(self.engine.fetch(frame.select(rows=nw.len()))["rows"][0])

    def _distinct(self, side: int, is_loose: bool) -> int:
        return self._count(self._keyed(side, [], is_loose).drop_nulls().unique())

    def _right(self, positions: Sequence[int]) -> Frame:
        frame = self._keyed(1, positions, self._is_loose)
        return frame.drop_nulls(self._key_names).unique()

    def _refuse_multiplying(self) -> None:
        left, right = self._sides
        rows = self._right([right.header.index(name) for name in self._added])
        rows = rows.join(self._keyed(0, [], self._is_loose), on=self._key_names, how="semi")
        several = rows.group_by(self._key_names).agg(rows=nw.len()).filter(nw.col("rows") > 1)
        if count := self._count(several):
            first = self.engine.fetch(several.sort(self._key_names).head(1))
            key = quoted_list([first[name][0] for name in self._key_names])
            raise InputError(
                f"{right.name} has {int(first['rows'][0])} different rows where "
                f"{quoted_list(self._keys[1])} is {key} (keys like this: {count:,}), which would "
                f"multiply people of {left.name}; keep one row for each key, or add to the key "
                "with another --on"
            )

    def _account(self) -> None:
        left, right = self._sides

        def unmatched(side: int, is_loose: bool) -> int:
            own, other = (self._keyed(at, [], is_loose) for at in (side, 1 - side))
            other = other.drop_nulls().unique().with_columns(found=nw.lit(1))
            lone = own.join(other, on=self._key_names, how="left").filter(nw.col("found").is_null())
            return self._count(lone)

        lost, spare = (unmatched(side, self._is_loose) for side in (0, 1))
        rows = self._count(left.select([0]))
        if rows and lost == rows:
            ours, theirs = (self._examples(self._keyed(at, [], False)) for at in (0, 1))
            raise InputError(
                f"no row of {left.name} has a match in {right.name}: its keys are like {ours}, and "
                f"the other's like {theirs}; check --on"
            )
        repeats = self._count(self._keyed(1, [], False).drop_nulls()) - self._distinct(1, False)
        self.steps |= {
            f"matched in {right.name}": rows - lost,
            f"not matched in {right.name}": lost,
            f"of {right.name}, matching nobody": spare,
        }
        said = [f"{counted(rows - lost)} of {rows:,} have a match in {right.name}."]
        if lost:
            said.append(f"Its columns are missing for the other {lost:,}.")
        if self._is_loose and (gained := unmatched(0, False) - lost):
            said.append(f"{gained:,} match only without letter case or leading zeros.")
        if spare:
            said.append(f"Of its rows, {spare:,} match nobody.")
        if repeats:
            said.append(f"{repeats:,} repeat a key, and count once.")
        self.warnings.append(" ".join(said))

    def _examples(self, keys: Frame) -> str:
        found = self.engine.fetch(keys.select("key0").drop_nulls().sort("key0").head(2))["key0"]
        return quoted_list(found.tolist()) if len(found) else "nothing: it has no rows"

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
        frame = self._keyed(0, own, self._is_loose)
        if not self.is_remote:
            frame = self.engine.with_row_numbers(frame, "row")
        frame = frame.join(self._right(theirs), on=self._key_names, how="left")
        frame = frame if self.is_remote else frame.sort("row")
        return frame.select(**{f"c{i}": nw.col(f"s{s}_{at}") for i, (s, at) in enumerate(places)})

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

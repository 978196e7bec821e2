"""`--join FILE --on COL`: a table with the columns of another beside it. It keeps its own rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from evenhand.core.errors import InputError
from evenhand.core.messages import coded
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Frame
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.keys import key_advice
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
        self._beside: dict[int, Any] = {}
        self._exact = [self._numbered(self._keyed(side, [], False)) for side in (0, 1)]
        matches = self._matches(keys := self._exact)
        sums, gained = self._sums(matches), 0
        self._is_loose = False
        if sums["lost"] and self._gains_by_loosening(matches):
            loosened = [self.engine.kept(self._loosened(each)) for each in keys]
            loose = self._matches(loosened)
            found = self._sums(loose)
            if all(sums[name] == found[name] for name in ("own_keys", "other_keys")):
                gained = sums["lost"] - found["lost"]
                self._is_loose, keys, matches, sums = True, loosened, loose, found
        if sums["repeats"]:
            self._refuse_multiplying(matches)
        self._account(sums, gained)
        if not self.is_remote:
            self._partners = self._paired(keys[0], matches, sums["rows"])

    def _numbered(self, keys: Frame) -> Frame:
        if isinstance(self.engine, DuckEngine):
            return self.engine.kept_in_order(keys, "row")
        return keys.with_columns(row=nw.lit(0))

    def _paired(self, keys: Frame, matches: Frame, rows: int) -> Any:
        """For each row of the first table, the position of its match in the second, or null."""
        import pyarrow as pa

        pairs = keys.join(matches.filter(nw.col("other") > 0), on=self._key_names)
        found = self.engine.fetch(pairs.select("row", "partner"))
        partners = np.zeros(rows, np.int64)
        partners[found["row"] - 1] = found["partner"]
        return pa.array(partners - 1, mask=partners == 0)

    def _keyed(self, side: int, positions: Sequence[int], is_loose: bool) -> Frame:
        """One table's keys, and some of its columns as `s0_3`, `s1_0`, ... by side and position."""
        table = self._sides[side]
        fields = [table.fields.found.get(name) for name in self._keys[side]]
        stored = (f.needs[0] if f else n for n, f in zip(self._keys[side], fields, strict=True))
        keys = [table.header.index(name) for name in stored]
        every = list(dict.fromkeys([*keys, *positions]))
        frame, columns = table.select(every), {}
        for name, at, field in zip(self._key_names, keys, fields, strict=True):
            source = f"c{every.index(at)}"
            if field:
                frame, source = field.compute(frame, [source], name), name
            columns[name] = identifier(frame, source, table.missing).cast(nw.String)
        columns |= {f"s{side}_{at}": nw.col(f"c{every.index(at)}") for at in positions}
        frame = frame.select(**columns).with_columns(
            nw.when(key.str.ends_with(".0"))
            .then(key.str.replace_all("[.]0$", ""))
            .otherwise(key)
            .alias(name)
            for name, key in zip(self._key_names, map(nw.col, self._key_names), strict=True)
        )
        return self._loosened(frame) if is_loose else frame

    def _loosened(self, frame: Frame) -> Frame:
        """Each step is a column of its own, or an engine would repeat it wherever it is used."""
        for name in self._key_names:
            key = nw.col(name)
            bare = nw.when(key.str.contains("^0+[1-9][0-9]*$")).then(key.str.replace_all("^0+", ""))
            frame = frame.with_columns(folded(key)).with_columns(bare.otherwise(key).alias(name))
        return frame

    def _matches(self, keys: Sequence[Frame]) -> Frame:
        """Each key, with its rows in the first table as `own` and in the second as `other`."""
        sides = [
            frame.with_columns(own=nw.lit(1 - side), other=nw.lit(side))
            for side, frame in enumerate(keys)
        ]
        rows = nw.col("own", "other").sum().cast(nw.Int64)
        both = nw.concat(sides).with_columns(partner=nw.col("row") * nw.col("other"))
        return self.engine.kept(both.group_by(self._key_names).agg(rows, nw.col("partner").max()))

    def _sums(self, matches: Frame) -> dict[str, int]:
        own, other = nw.col("own"), nw.col("other")
        is_key = ~nw.any_horizontal(nw.col(self._key_names).is_null(), ignore_nulls=True)
        is_matched = is_key & (own > 0) & (other > 0)
        terms = {
            "rows": own,
            "lost": nw.when(is_matched).then(0).otherwise(own),
            "spare": nw.when(is_matched).then(0).otherwise(other),
            "repeats": nw.when(is_key & (other > 1)).then(other - 1).otherwise(0),
            "own_keys": nw.when(is_key & (own > 0)).then(1).otherwise(0),
            "other_keys": nw.when(is_key & (other > 0)).then(1).otherwise(0),
        }
        found = self.engine.fetch(matches.select(**terms).select(nw.all().sum().fill_null(0)))
        return {name: int(found[name][0]) for name in terms}

    def _gains_by_loosening(self, matches: Frame) -> bool:
        """Only the keys that have no match yet need the slow cleaning."""
        own, other = (
            self._loosened(matches.filter(nw.col(side) == 0).select(self._key_names))
            for side in ("other", "own")
        )
        return bool(self.engine.count(own.join(other, on=self._key_names)))

    def _refuse_multiplying(self, matches: Frame) -> None:
        left, right = self._sides
        repeated = matches.filter((nw.col("own") > 0) & (nw.col("other") > 1))
        rows = self._keyed(1, [right.header.index(name) for name in self._added], self._is_loose)
        rows = (
            self.engine.kept(rows)
            .join(repeated.select(self._key_names), on=self._key_names)
            .unique()
        )
        several = rows.group_by(self._key_names).agg(rows=nw.len()).filter(nw.col("rows") > 1)
        if count := self.engine.count(several):
            first = self.engine.fetch(several.sort(self._key_names).head(1))
            key = quoted_list([first[name][0] for name in self._key_names])
            raise InputError(
                f"{right.name} has {int(first['rows'][0])} different rows where "
                f"{quoted_list(self._keys[1])} is {key} (keys like this: {count:,}), which would "
                f"multiply people of {left.name}; keep one row for each key, or add to the key "
                "with another --on"
            )

    def _account(self, sums: Mapping[str, int], gained: int) -> None:
        left, right = self._sides
        rows, lost, spare, repeats = (sums[name] for name in ("rows", "lost", "spare", "repeats"))
        if rows and lost == rows:
            ours, theirs = map(self._examples, self._exact)
            raise InputError(
                f"no row of {left.name} has a match in {right.name}: its keys are like {ours}, and "
                f"the other's like {theirs}; check --on{key_advice(left, right)}"
            )
        self.steps |= {
            f"matched in {right.name}": rows - lost,
            f"not matched in {right.name}": lost,
            f"of {right.name}, matching nobody": spare,
        }
        said = [f"{counted(rows - lost)} of {rows:,} have a match in {right.name}."]
        if lost:
            said.append(f"Its columns are missing for the other {lost:,}.")
        if gained:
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
        if isinstance(self.engine, DuckEngine):
            frame = self._by_position(self.engine, own or [0], theirs)
        else:
            other = self._keyed(1, theirs, self._is_loose).drop_nulls(self._key_names).unique()
            frame = self._keyed(0, own, self._is_loose).join(other, on=self._key_names, how="left")
        return frame.select(**{f"c{i}": nw.col(f"s{s}_{at}") for i, (s, at) in enumerate(places)})

    def _by_position(self, engine: DuckEngine, own: Sequence[int], theirs: Sequence[int]) -> Frame:
        """The second table's columns are put in the first's order once, and then only read."""
        import pyarrow as pa

        left, right = self._sides
        if new := [at for at in theirs if at not in self._beside]:
            ordered = engine.arrow(right.select(new)).take(self._partners)
            self._beside |= dict(zip(new, ordered.columns, strict=True))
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
            beside = added.take(self._partners[start : start + len(batch)])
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

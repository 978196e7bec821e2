"""Which row of a second table belongs to each row of the first, by their keys."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from evenhand.core.errors import BadDataError
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Arrays, Engine, Frame
from evenhand.data.keys import key_advice
from evenhand.data.messages import quoted_list
from evenhand.data.values.matching import folded, identifier

_WRITE_ALIKE = (
    "write them alike in both tables. Letter case and leading zeros cannot be ignored here, since "
    "two keys of one table differ in nothing else"
)


class Matches:
    """Two frames of keys and row numbers, joined."""

    def __init__(self, engine: Engine, names: list[str], own: Frame, other: Frame) -> None:
        self._engine, self._names, self._keys = engine, names, (own, other)
        known = other.drop_nulls(names)
        self.repeats = engine.count_repeats(known.select(names))
        self._others = known.select(*names, partner="row", copies=nw.lit(1))
        if self.repeats:
            grouped = known.group_by(names).agg(partner=nw.col("row").max(), copies=nw.len())
            self._others = engine.kept(grouped)
        # A key takes the most room, and is needed again only where something is amiss.
        is_amiss = nw.col("copies").fill_null(0) != 1
        pairs = own.join(self._others, on=names, how="left")
        keys = {name: nw.when(is_amiss).then(nw.col(name)) for name in names}
        self.pairs = engine.kept(pairs.with_columns(**keys))
        self._lost = self.pairs.filter(nw.col("partner").is_null())
        self.rows, self.lost = engine.count(self.pairs), engine.count(self._lost)

    def distinct(self) -> list[int]:
        """How many different keys each table has."""
        known = (keys.select(self._names).drop_nulls() for keys in self._keys)
        return [self._engine.count(each.unique()) for each in known]

    @cached_property
    def _local(self) -> Arrays:
        numbers = nw.col("partner", "copies").fill_null(0)
        return self._engine.fetch(self.pairs.select("row", numbers))

    @cached_property
    def partners(self) -> Any:
        """For each local row of the first table, its match's position in the second, or null."""
        import pyarrow as pa

        partners = np.zeros(self.rows, np.int64)
        partners[self._local["row"] - 1] = self._local["partner"]
        return pa.array(partners - 1, mask=partners == 0)

    @cached_property
    def spare(self) -> int:
        """How many rows of the second table match nobody."""
        rows = self._engine.count(self._keys[1])
        if self._engine.is_remote:
            used = self._keys[1].join(self._keys[0], on=self._names, how="semi")
            return rows - self._engine.count(used)
        copies = np.zeros(rows + 1, np.int32)
        copies[self._local["partner"]] = self._local["copies"]
        return rows - int(copies.sum())

    def unmatched(self) -> tuple[Frame, Frame]:
        """The keys of each table that the other lacks."""
        spare = self._others.join(self._keys[0], on=self._names, how="anti")
        return self._lost.select(self._names), spare.select(self._names)


class KeyMatching:
    """Keys match without stray spaces or a final `.0`. They match without regard to letter case and
    leading zeros too, which spreadsheets lose, unless that would make two keys of a table one."""

    def __init__(
        self, sides: tuple[Dataset, Dataset], keys: Sequence[Sequence[str]], added: Sequence[str]
    ) -> None:
        self._sides, self._keys, self._engine = sides, keys, sides[0].engine
        self._names = [f"key{at}" for at in range(len(keys[0]))]
        self.gained = 0
        """How many rows match only without letter case or leading zeros."""
        numbered = [self._engine.kept_in_order(self._keyed(side, []), "row") for side in (0, 1)]
        self.found = exact = Matches(self._engine, self._names, *numbered)
        if would_gain := bool(exact.lost) and self._gains_by_loosening(exact):
            loosened = [self._engine.kept(self._loosened(each)) for each in numbered]
            loose = Matches(self._engine, self._names, *loosened)
            if loose.distinct() == exact.distinct():
                self.found, self.gained = loose, exact.lost - loose.lost
        if self.found.repeats:
            self._refuse_multiplying(added)
        if self.found.rows and self.found.lost == self.found.rows:
            left, right = sides
            ours, theirs = map(self._examples, numbered)
            fix = _WRITE_ALIKE if would_gain else f"check --on{key_advice(left, right)}"
            raise BadDataError(
                f"no row of {left.name} has a match in {right.name}: its keys are like {ours}, and "
                f"the other's like {theirs}; {fix}"
            )

    def joined(self, own: Sequence[int], theirs: Sequence[int]) -> Frame:
        """The columns at these positions in the two tables, joined by the engine itself."""
        other = self._keyed(1, theirs).drop_nulls(self._names).unique()
        return self._keyed(0, own).join(other, on=self._names, how="left")

    def _keyed(self, side: int, positions: Sequence[int]) -> Frame:
        """One table's keys, and some of its columns as `s0_3`, `s1_0`, ... by side and position."""
        table = self._sides[side]
        fields = [table.fields.found.get(name) for name in self._keys[side]]
        stored = (f.needs[0] if f else n for n, f in zip(self._keys[side], fields, strict=True))
        keys = [table.header.index(name) for name in stored]
        every = list(dict.fromkeys([*keys, *positions]))
        frame, columns = table.select(every), {}
        for name, at, field in zip(self._names, keys, fields, strict=True):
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
            for name, key in zip(self._names, map(nw.col, self._names), strict=True)
        )
        return self._loosened(frame) if self.gained else frame

    def _loosened(self, frame: Frame) -> Frame:
        """Each step is a column of its own, or an engine would repeat it wherever it is used."""
        for name in self._names:
            key = nw.col(name)
            # Nothing is left of a key of zeros alone, in either table. Blank keys are null.
            bare = nw.when(key.str.contains("^0[0-9]*$")).then(key.str.replace_all("^0+", ""))
            frame = frame.with_columns(folded(key)).with_columns(bare.otherwise(key).alias(name))
        return frame

    def _gains_by_loosening(self, exact: Matches) -> bool:
        """Only the keys that have no match yet need the slow cleaning."""
        own, other = map(self._loosened, exact.unmatched())
        return bool(self._engine.count(own.join(other, on=self._names, how="semi")))

    def _refuse_multiplying(self, added: Sequence[str]) -> None:
        (left, right), engine, names = self._sides, self._engine, self._names
        repeated = self.found.pairs.filter(nw.col("copies") > 1)
        rows = engine.kept(self._keyed(1, [right.header.index(name) for name in added]))
        rows = rows.join(repeated, on=names, how="semi").unique()
        several = rows.group_by(names).agg(rows=nw.len()).filter(nw.col("rows") > 1)
        if count := engine.count(several):
            first = engine.fetch(several.sort(names).head(1))
            key = quoted_list([first[name][0] for name in names])
            raise BadDataError(
                f"{right.name} has {int(first['rows'][0])} different rows where "
                f"{quoted_list(self._keys[1])} is {key} (keys like this: {count:,}), which would "
                f"multiply people of {left.name}; keep one row for each key, or add to the key "
                "with another --on"
            )

    def _examples(self, keys: Frame) -> str:
        found = self._engine.fetch(keys.select("key0").drop_nulls().sort("key0").head(2))["key0"]
        return quoted_list(found.tolist()) if len(found) else "nothing: it has no rows"

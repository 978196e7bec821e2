"""Positions and NDKL from one sort, for items that fit in memory.

The engine's way, in `positions` and `ndkl`, sorts the items for each of its windows.
"""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenhand.analyses.ranking.options import RankingOptions
from evenhand.analyses.ranking.positions import PATIENCE, ListSummary, ordered, sampled_unit
from evenhand.data.engines.base import Frame
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.sums import CellSums
from evenhand.stats.arrays import Floats, Ints, Mask

MOST_ITEMS = 20_000_000


class Runs:
    """Stretches of neighbouring items, given by whether each item opens one."""

    def __init__(self, opens: Mask) -> None:
        self.first = np.flatnonzero(opens)
        self.length = np.diff(self.first, append=len(opens))

    def each(self, values: Any) -> Any:
        return np.repeat(values, self.length)

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.first)

    def places(self) -> Ints:
        """Each item's place in its run, from 1."""
        steps = np.ones(self.length.sum(), np.int32)
        steps[self.first[1:]] -= self.length[:-1]
        return np.cumsum(steps, dtype=np.int32)


def _opens(values: Any) -> Mask:
    return np.concatenate([[True], values[1:] != values[:-1]])


class SortedItems:
    """The items in memory, sorted by list and by rank."""

    def __init__(self, source: CellSums, options: RankingOptions, lists: ListSummary) -> None:
        engine, rows = source.query.table.engine, ordered(source.rows, options)
        assert isinstance(engine, DuckEngine)
        self._engine, self._source = engine, source
        held = rows.collect_schema().names()
        kept = [*source.labels.values(), *(["relevance"] if "relevance" in held else [])]
        if source.tally.weighted:
            kept.append("weight")
        names = ["query", *(["cluster"] if options.cluster and lists.number > 1 else [])]
        if options.cluster and lists.number == 1:
            kept.append("cluster")
        self._items = engine.arrow(rows.select(*names, "order", *kept).sort("query", "order"))
        query, order = self._items["query"], self._items["order"].to_numpy()
        self._opens_list = np.ones(len(order), bool)
        self._opens_list[1:] = pc.not_equal(query[1:], query[:-1]).to_numpy()
        self._opens_tie = self._opens_list | _opens(order)
        self._lists = Runs(self._opens_list)

        position: Any = self._lists.places()
        self._ties = None if self._opens_tie.all() else Runs(self._opens_tie)
        ties = self._ties
        start = ties.each(position[ties.first]) if ties else position
        if options.keep_gaps:
            given = order + (lists.lowest_rank == 0)
            start, position = given, given + position - start
            exposure = _discount(position, options)
        else:
            exposure = _discount(np.arange(1, lists.longest + 1), options)[position - 1]
        self._exposure = ties.each(ties.total(exposure) / ties.length) if ties else exposure
        self._placed = {"start": start, "exposure": self._exposure}
        self._placed |= {"tied": ties.each(ties.length)} if ties else {}
        self._clusters = None
        if lists.number > 1:
            firsts = self._items.select(names).take(self._lists.first)
            numbered = self._frame(firsts, list=np.arange(len(firsts)))
            self._clusters = numbered.select("list", cluster=sampled_unit(options))
        self._items = self._items.drop_columns([*names, "order"])

    def _frame(self, table: Any, **columns: Any) -> Frame:
        for name, values in columns.items():
            table = table.append_column(name, pa.chunked_array([values]))
        frame = self._engine.from_arrow(table)
        held = frame.collect_schema()
        ones = {n: nw.lit(1.0, nw.Float64) for n in ("count", "weight", "tied") if n not in held}
        return frame.with_columns(**ones)

    def _units(self, cells_each: int) -> Ints:
        assert self._clusters is not None
        each = self._source.with_units(self._clusters, cells_each, among=self._clusters)
        return self._engine.fetch(each.sort("list").select("unit"))["unit"].astype(np.int32)

    def placed(self, cells_each: int) -> Frame:
        """What `positions.placed` gives, with each item's `unit`."""
        units = (
            {} if self._clusters is None else {"unit": self._lists.each(self._units(cells_each))}
        )
        return self._frame(self._items, **self._placed, **units)

    def ndkl_by_list(self, labels: Sequence[str], is_clustered: bool) -> Frame:
        """What `ndkl.by_list` gives, by the same running totals."""
        codes = [self._items[name].to_numpy() for name in labels]
        known = np.logical_and.reduce([each >= 0 for each in codes])
        chosen = slice(None) if known.all() else np.flatnonzero(known)
        number = self._lists.each(np.arange(len(self._lists.first), dtype=np.int32))[chosen]
        if not len(number):
            return self._frame(pa.table({"ndkl": np.zeros(0)}))
        lists, codes = (
            Runs(_opens(number)),
            [each[chosen].astype(np.min_scalar_type(each.max())) for each in codes],
        )
        by_group = np.lexsort(codes)
        own = Runs(np.logical_or.reduce([_opens(each[by_group]) for each in (number, *codes)]))
        counts = np.arange(lists.length.max() + 1)
        logs = np.log(counts.clip(1))
        size = np.bincount(number)[number[by_group[own.first]]]
        change = np.empty(len(number))
        change[by_group] = np.diff(counts * logs, prepend=0)[own.places()] - own.each(
            logs[own.length] - logs[size]
        )
        # Each list starts from 0 again.
        change[lists.first[1:]] -= lists.total(change)[:-1]
        seen = lists.places()
        divergence = (np.cumsum(change) / seen - logs[seen]).clip(0)
        if self._ties:
            ties = Runs(_opens(np.cumsum(self._opens_tie)[chosen]))
            divergence = ties.each(divergence[ties.first + ties.length - 1])
        exposure = self._exposure[chosen]
        looked_at = lists.total(exposure)
        columns = {"ndkl": lists.total(divergence * exposure) / np.where(looked_at, looked_at, 1)}
        if self._source.tally.weighted:
            columns["weight"] = lists.total(self._items["weight"].to_numpy()[chosen]) / lists.length
        if is_clustered:
            columns["unit"] = self._units(1)[number[lists.first]]
        return self._frame(pa.table(columns).filter(looked_at > 0))


def _discount(position: Any, options: RankingOptions) -> Floats:
    if options.discount == "geometric":
        return np.asarray((options.patience or PATIENCE) ** (position - 1.0))
    return np.asarray(1 / np.log2(position + 1))

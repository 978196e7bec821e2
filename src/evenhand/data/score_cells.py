"""Counts people by score: by each value, or by steps so fine that no curve can tell."""

import math
from dataclasses import dataclass
from functools import cached_property

import narwhals as nw
import numpy as np

from evenhand.data.cells import cell_numbers
from evenhand.data.histograms import MOST_ZOOMS, floored, zoomed
from evenhand.data.sums import Cells, CellSums
from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.histogram import Histogram

EVERY_VALUE_UP_TO = 50_000
"""Rows. A smaller table is counted by each distinct score, in one pass."""
_SCORE = nw.col("score")


@dataclass(frozen=True)
class ScoreCells:
    """People by labels, flags, cluster and score. A cell runs from `least` to `most`."""

    cells: Cells

    @cached_property
    def level(self) -> Ints:
        """Each cell's place in the order of scores."""
        return np.unique(self.cells["step"], return_inverse=True)[1]

    @cached_property
    def histogram(self) -> Histogram:
        size = int(self.level.max()) + 1
        least, most = np.full(size, np.inf), np.full(size, -np.inf)
        np.minimum.at(least, self.level, self.cells["least"])
        np.maximum.at(most, self.level, self.cells["most"])
        weight = np.bincount(self.level, self.cells["weight"], size)
        people = self.cells["count"]
        if "unit" in self.cells.columns:
            # Repeats of one score in one cluster are a single person to match.
            people = np.where(self.cells["unit"] >= 0, 1, people)
        return Histogram(least, most, weight.astype(float), float(people.sum()))

    @cached_property
    def mean(self) -> Floats:
        least, most = self.cells["least"], self.cells["most"]
        mean = divide(self.cells["total"], self.cells["weight"])
        return np.where((least == most) | np.isnan(mean), least, mean)

    def merged(self, edges: Floats) -> Cells:
        """Fewer cells, which still tell apart the scores on either side of each edge."""
        cells = self.cells
        bins = np.searchsorted(edges, cells["least"], side="right")
        kept = [name for name in ("outcome", "unit") if name in cells.columns]
        into, first = cell_numbers([cells.origin, bins, *(cells[name] for name in kept)], len(bins))
        columns = {name: cells[name][first] for name in (*kept, "least")}
        with np.errstate(invalid="ignore"):
            for name in ("count", "weight", "square", "total"):
                columns[name] = np.bincount(into, cells[name])
        return Cells(columns, cells.origin[first])


def count_scores(source: CellSums, threshold: float | None) -> ScoreCells:
    """The cells; with clusters and many rows they lack `unit` until `count_by_cluster` is run."""
    if source.tally.rows.used <= EVERY_VALUE_UP_TO:
        return _count(source, _SCORE, cells_each=1)
    finite = source.rows.filter(_SCORE.abs() < math.inf)
    found = source.query.fetch(finite.select(least=_SCORE.min(), most=_SCORE.max()))
    ranges = [(float(found["least"][0]), float(found["most"][0]))]
    # Only an infinite score lies outside the first range, and it is its own step.
    step = floored(_SCORE, *ranges[0]) if ranges[0][0] < ranges[0][1] else _SCORE
    ranges = []
    for _ in range(MOST_ZOOMS):
        step = zoomed(step, _SCORE, ranges)
        scores = _count(source, step, threshold=threshold)
        if not (ranges := scores.histogram.crowded_ranges()):
            break
    return scores


def count_by_cluster(source: CellSums, edges: Floats) -> ScoreCells:
    return _count(source, _bin(edges, 0), cells_each=2 * len(source.tally) * (len(edges) + 1))


def _bin(edges: Floats, first: int) -> nw.Expr:
    """How many edges the score has reached, by binary search."""
    if not len(edges):
        return nw.lit(first)
    half = len(edges) // 2
    above, below = _bin(edges[half + 1 :], first + half + 1), _bin(edges[:half], first)
    return nw.when(float(edges[half]) <= _SCORE).then(above).otherwise(below)


def _count(
    source: CellSums, step: nw.Expr, cells_each: int | None = None, threshold: float | None = None
) -> ScoreCells:
    frame = source.rows.with_columns(step=step)
    if threshold is not None:
        own = nw.col("step")
        split = nw.when(threshold <= _SCORE).then(own.clip(threshold)).otherwise(own)
        frame = frame.with_columns(step=split)
    if cells_each is not None:
        frame = source.with_units(frame, cells_each)
    keys, sums = ["step", *source.tally.flags], {"total": _SCORE * nw.col("weight")}
    if "outcome" in source.tally.flags:
        sums["squared_error"] = (
            (_SCORE - nw.col("outcome")) * (_SCORE - nw.col("outcome")) * nw.col("weight")
        )
    return ScoreCells(source.sum(frame, keys, sums, {"least": _SCORE.min(), "most": _SCORE.max()}))

"""Each person's place among the other class of their group, found by windows in the engine."""

from collections.abc import Sequence
from functools import cached_property

import narwhals as nw
import numpy as np

from evenhand.data.engines.base import Frame
from evenhand.data.sums import Cells, CellSums
from evenhand.judge import Grouping
from evenhand.stats.arrays import divide
from evenhand.stats.auc import Placements
from evenhand.stats.histogram import Histogram

_SCORE, _OUTCOME, _WEIGHT, _BEATEN = map(nw.col, ("score", "outcome", "weight", "beaten"))
# Ties may be spread evenly over a class while that moves its variance by less than this share.
_NEGLIGIBLE = 1e-3


class PlacementQuery:
    """Finds DeLong's placement values in the engine, once for each set of labels."""

    def __init__(self, source: CellSums, histogram: Histogram) -> None:
        self._source, self._histogram = source, histogram
        self._placed: dict[tuple[str, ...], Cells] = {}

    def placements(self, names: tuple[str, ...], grouping: Grouping) -> Placements:
        """People are placed within the labels `names`, which `grouping` is made from."""
        if names not in self._placed:
            self._placed[names] = self._place(names)
        cells = self._placed[names]
        first, second = cells["beaten_w"], cells["beaten_twice"]
        squared = cells.columns.get("beaten_q", first)
        return Placements(cells.design(grouping), cells["outcome"] == 1, first, squared, second)

    @cached_property
    def _has_many_ties(self) -> bool:
        """Judged from the fullest step, to spare a sort whose result would be refused."""
        histogram = self._histogram
        at = int(histogram.share.round(10).argmax())
        if histogram.least[at] == histogram.most[at]:
            return bool(histogram.share[at] > 0.01)
        step = self._source.rows.filter(
            _SCORE.is_between(float(histogram.least[at]), float(histogram.most[at]))
        )
        found = self._source.query.fetch(
            step.group_by("score")
            .agg(rows=nw.len())
            .select(values=nw.len(), rows=nw.col("rows").sum().cast(nw.Float64))
        )
        values, rows = found["values"][0], found["rows"][0]
        return bool(2 * values < rows and values < 50_000 * histogram.share[at])

    def _place(self, names: Sequence[str]) -> Cells:
        source = self._source
        labels = [source.labels[name] for name in names]
        rows = source.rows.drop(*set(source.labels.values()) - set(labels)).filter(_OUTCOME >= 0)
        # Narrow keys sort a third faster.
        narrow = [
            source.labels[name] for name in names if len(source.tally.labels[name].values) < 128
        ]
        rows = rows.with_columns(nw.col("outcome", *narrow).cast(nw.Int8))
        cells = (
            _by_ranks(source, rows, labels) if source.is_plain and not self._has_many_ties else None
        )
        return cells or _by_running_totals(source, rows, labels)


def _sums(source: CellSums) -> dict[str, nw.Expr]:
    sums = {"beaten_w": _WEIGHT * _BEATEN, "beaten_twice": source.square * _BEATEN * _BEATEN}
    return sums | ({"beaten_q": source.square * _BEATEN} if source.tally.weighted else {})


def _by_ranks(source: CellSums, rows: Frame, labels: list[str]) -> Cells | None:
    """Three times as fast as running totals, but blind to who is tied; None where that matters.

    The ranks count the pairs that are strictly in order and strictly out of order, so the number
    of tied pairs, and with it the AUC, is exact.
    """
    in_group = _SCORE.rank("min").over(labels)
    in_class = _SCORE.rank("min").over(*labels, "outcome")
    ranked = rows.select(*labels, "outcome", beaten=(in_group - in_class).cast(nw.Float64))
    ranked = ranked.with_columns(count=nw.lit(1.0, nw.Float64), weight=nw.lit(1.0, nw.Float64))
    cells = source.sum(ranked, ["outcome"], _sums(source))
    count, first, second = cells["count"], cells["beaten_w"], cells["beaten_twice"]
    others = np.bincount(cells.origin, count)[cells.origin] - count
    tied = np.maximum(count * others - np.bincount(cells.origin, first)[cells.origin], 0)
    if ((tied > 0) & (tied * others > _NEGLIGIBLE * (second - first**2 / count))).any():
        return None
    half = divide(tied, 2 * count)
    moved = {
        "beaten_w": first + tied / 2,
        "beaten_twice": second + 2 * half * first + count * half**2,
    }
    return Cells({**cells.columns, **moved}, cells.origin)


def _by_running_totals(source: CellSums, rows: Frame, labels: list[str]) -> Cells:
    is_positive = _OUTCOME.cast(nw.Float64)
    sides = {"1": is_positive, "0": 1 - is_positive}
    parts = {"count": nw.col("count"), "weight": _WEIGHT, "square": source.square}
    if not source.tally.weighted or source.tally.clustered:
        parts = {"weight": _WEIGHT}
    split = {
        name + side: term * chosen for name, term in parts.items() for side, chosen in sides.items()
    }
    blocks = rows.with_columns(**split).group_by(*labels, "score").agg(nw.col(*split).sum())
    blocks = blocks.with_columns(
        (
            nw.col(f"weight{other}").cum_sum().over(labels, order_by="score")
            - nw.col(f"weight{other}") / 2
        ).alias(f"beaten{side}")
        for side, other in ("10", "01")
    )
    if source.tally.clustered:
        placed = rows.join(
            blocks.select(*labels, "score", "beaten0", "beaten1"), on=[*labels, "score"]
        )
        beaten = nw.when(_OUTCOME == 1).then(nw.col("beaten1")).otherwise(nw.col("beaten0"))
        placed = source.with_units(placed.with_columns(beaten=beaten), len(source.tally))
        return source.sum(placed, ["outcome"], _sums(source))
    return _both_classes(source, blocks, list(parts))


def _both_classes(source: CellSums, blocks: Frame, parts: list[str]) -> Cells:
    """Totals the blocks of tied people once for each class."""
    sums: dict[str, nw.Expr] = {}
    for side in "01":
        count, weight, square = (
            nw.col((name if name in parts else "weight") + side)
            for name in ("count", "weight", "square")
        )
        beaten = nw.col(f"beaten{side}")
        own = {"count": count, "weight": weight, "square": square, "beaten_w": weight * beaten}
        own |= {"beaten_q": square * beaten, "beaten_twice": square * beaten * beaten}
        sums |= {f"{name}_{side}": term for name, term in own.items()}
    wide = source.sum(
        blocks.with_columns(count=nw.lit(1.0, nw.Float64), weight=nw.lit(1.0, nw.Float64)),
        sums=sums,
    )
    columns = {name: np.concatenate([wide[f"{name}_0"], wide[f"{name}_1"]]) for name in own}
    columns["outcome"] = np.repeat([0, 1], len(wide.origin))
    return Cells(columns, np.tile(wide.origin, 2))

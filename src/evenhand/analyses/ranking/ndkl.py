"""Normalised discounted KL divergence (Geyik, Ambler and Kenthapadi, 2019).

For each head of a list, the divergence of its mix of groups from the whole list's; then the mean
of those, discounted by position. Tied items are revealed together.
"""

from collections.abc import Callable, Sequence

import narwhals as nw
import numpy as np

from evenhand.core.results import Cell, Table
from evenhand.core.wording import attributes_name
from evenhand.data.engines.base import Frame
from evenhand.data.sums import CellSums
from evenhand.judge import Grouping
from evenhand.stats.moments import Moments

ByList = Callable[[Sequence[str], bool], Frame]


def ndkl_table(
    source: CellSums, each_list: ByList, groupings: Sequence[Grouping], lists: int, tail: float
) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for grouping in groupings:
        labels = [source.labels[name] for name in grouping.attributes]
        found = each_list(labels, lists > 1 and source.tally.clustered)
        cells = source.sum(
            source.with_units(found, 1).with_columns(everything=nw.lit(0)),
            ["everything"],
            source.power_sums("ndkl", nw.col("ndkl")),
        )
        if not len(cells.origin):
            continue
        powers = cells.powers("ndkl")
        mean = Moments(cells.together(), powers).mean((0, np.inf))
        rows.append(
            (
                attributes_name(grouping.attributes),
                mean.values[0],
                *(end[0] for end in mean.interval(tail)),
            )
        )
    meaning = (
        "It describes this one list, so it has no interval."
        if lists == 1
        else "The mean over lists."
    )
    return Table(
        name="ndkl",
        title="NDKL: how far the head of a list departs from the list's own mix of groups",
        columns=("attributes", "ndkl", "low", "high"),
        rows=rows,
        note=(
            f"{meaning} Lower is more even; a random order is above 0 too, the more "
            "so in short lists."
        ),
    )


def by_list(items: Frame, labels: Sequence[str], is_clustered: bool) -> Frame:
    """A row for each list, with its `ndkl`.

    With c items of each group among the first i, and shares p in the list, the divergence is
    (Σ c ln c − Σ c ln p) / i − ln i. An item changes one term, so running totals give every head.
    """
    lists = ["query", *(["cluster"] if is_clustered else [])]
    known = items.filter(*(nw.col(name) >= 0 for name in labels))
    totals = nw.col("count", "weight", "exposure").sum()
    count, so_far, seen = nw.col("count"), nw.col("so_far"), nw.col("seen")
    blocks = known.group_by(*lists, *labels, "start").agg(totals)
    blocks = blocks.with_columns(
        so_far=count.cum_sum().over("query", *labels, order_by="start"),
        share=count.sum().over("query", *labels) / count.sum().over("query"),
    )
    change = _x_log_x(so_far) - _x_log_x(so_far - count) - count * nw.col("share").log()
    steps = (
        blocks.with_columns(change=change)
        .group_by(*lists, "start")
        .agg(totals, nw.col("change").sum())
    )
    steps = steps.with_columns(
        seen=count.cum_sum().over("query", order_by="start"),
        change=nw.col("change").cum_sum().over("query", order_by="start"),
    )
    divergence = (nw.col("change") / seen - seen.log()).clip(0.0)
    steps = steps.with_columns(discounted=divergence * nw.col("exposure"))
    summed = (
        steps.group_by(lists).agg(totals, nw.col("discounted").sum()).filter(nw.col("exposure") > 0)
    )
    return summed.select(
        *lists[1:],
        ndkl=nw.col("discounted") / nw.col("exposure"),
        weight=nw.col("weight") / count,
        count=nw.lit(1.0, nw.Float64),
    )


def _x_log_x(count: nw.Expr) -> nw.Expr:
    return count * count.clip(1.0).log()

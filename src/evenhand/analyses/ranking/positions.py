"""Gives each item its positions and its exposure, inside the engine."""

from dataclasses import dataclass

import narwhals as nw

from evenhand.analyses.ranking.options import RankingOptions
from evenhand.core.errors import BadValueError
from evenhand.data.engines.base import Frame
from evenhand.data.sums import CellSums

PATIENCE = 0.8


@dataclass(frozen=True)
class ListSummary:
    """The number and length of the ranked lists, and the range of their ranks."""

    number: int
    items: int
    longest: int
    """The last position that any item may hold."""
    lowest_rank: float
    highest_rank: float
    has_gaps: bool


def survey(source: CellSums, options: RankingOptions) -> ListSummary:
    measures = {
        "items": nw.len(),
        "lowest": nw.col("order").min(),
        "highest": nw.col("order").max(),
    }
    overall = {
        "number": nw.len(),
        "items": nw.col("items").sum().cast(nw.Float64),
        "longest": nw.col("items").max(),
        "lowest": nw.col("lowest").min(),
        "highest": nw.col("highest").max(),
    }
    if options.rank:
        overall["beyond"] = (nw.col("highest") - nw.col("items")).max()
    if options.cluster:
        measures |= {
            "first": nw.col("cluster").min(),
            "last": nw.col("cluster").max(),
            "named": nw.col("cluster").count(),
        }
        is_mixed = (nw.col("first") != nw.col("last")) | (nw.col("named") < nw.col("items"))
        overall["mixed"] = (
            nw.when(is_mixed & (nw.col("named") > 0))
            .then(1.0)
            .otherwise(0.0)
            .max()
            .cast(nw.Float64)
        )
    found = source.query.fetch(
        ordered(source.rows, options).group_by("query").agg(**measures).select(**overall)
    )
    first = {name: float(values[0]) for name, values in found.items()}
    if first["number"] > 1 and first.get("mixed"):
        raise BadValueError(
            f'a list of "{options.query}" has several values of "{options.cluster}"; '
            "--cluster must name something that whole lists share, such as the user who searched"
        )
    shift = first["lowest"] == 0
    longest = max(first["longest"], first["highest"] + shift if options.keep_gaps else 0)
    has_gaps = "beyond" in first and first["beyond"] + shift > 0
    return ListSummary(
        int(first["number"]),
        int(first["items"]),
        int(longest),
        first["lowest"],
        first["highest"],
        has_gaps,
    )


def ordered(rows: Frame, options: RankingOptions) -> Frame:
    """Adds `order`, lowest first, and a `query` even where there is one list."""
    rows = rows.with_columns(order=nw.col("rank") if options.rank else 0.0 - nw.col("score"))
    return rows if options.query else rows.with_columns(query=nw.lit(0))


def placed(rows: Frame, options: RankingOptions, lists: ListSummary) -> Frame:
    """Adds `start` and `tied`, the first and the number of an item's positions, and `exposure`."""
    order = nw.col("order")
    frame = ordered(rows, options).with_columns(
        start=order.rank("min").over("query").cast(nw.Float64),
        position=order.rank("ordinal").over("query").cast(nw.Float64),
    )
    if options.keep_gaps:
        given = order + int(lists.lowest_rank == 0)
        frame = frame.with_columns(
            start=given, position=given + nw.col("position") - nw.col("start")
        )
    # Which tied item took which position is arbitrary, and the mean over the tie undoes that.
    return frame.with_columns(discount=_discount(nw.col("position"), options)).with_columns(
        exposure=nw.col("discount").mean().over("query", "order"),
        tied=nw.len().over("query", "order").cast(nw.Float64),
    )


def in_top(places: int) -> nw.Expr:
    """The share of an item's positions that are among the first `places`."""
    return ((places + 1 - nw.col("start")) / nw.col("tied")).clip(0.0, 1.0)


def _discount(position: nw.Expr, options: RankingOptions) -> nw.Expr:
    if options.discount == "geometric":
        return (options.patience or PATIENCE) ** (position - 1)
    return 1 / (position + 1).log(2)


def sampled_unit(options: RankingOptions) -> nw.Expr:
    """Items of one list compete for its positions, so whole lists are the independent units."""
    own = nw.concat_str(nw.lit("list "), nw.col("query").cast(nw.String))
    return (
        nw.coalesce(nw.concat_str(nw.lit("cluster "), nw.col("cluster")), own)
        if options.cluster
        else own
    )

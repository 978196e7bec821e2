"""The Gram matrix of clustered rows, computed in the engine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from evenhand.core.errors import BadFileError, InputError, TooLargeError
from evenhand.data.cells import cell_numbers, factorize, totals
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Frame
from evenhand.stats.clusters import Gram, Members

# Beyond this many pairs of a cluster and a cell, no cluster's own leverage is worth a transfer.
_MOST_MEMBERS = 50_000


def cluster_gram(
    table: Dataset, frame: Frame, cells: dict[str, NDArray[Any]], size: int
) -> tuple[Gram, int, int]:
    """The matrix, the number of clusters, and how many people have no cluster and stand alone.

    `frame` holds `cluster`, `count`, `weight` and the columns whose values `cells` lists.
    """
    by = list(cells)
    cluster, count, weight = nw.col("cluster"), nw.col("count"), nw.col("weight")
    alone = cluster.is_null()
    parts = (
        frame.with_columns(
            square=nw.when(alone).then(weight * weight / count).otherwise(0.0),
            alone=nw.when(alone).then(count).otherwise(0.0),
        )
        .group_by("cluster", *by)
        .agg(weight.sum(), nw.col("square").sum(), nw.col("alone").sum())
    )
    # A cluster that lies in k cells has k × k pairs.
    sizes = parts.group_by("cluster").agg(nw.col("alone").sum(), cells=nw.len())
    extent = table.engine.fetch(
        sizes.with_columns(cells=nw.col("cells").cast(nw.Float64)).select(
            pairs=(nw.col("cells") * nw.col("cells")).sum(),
            members=nw.col("cells").sum(),
            clusters=cluster.count(),
            alone=nw.col("alone").sum(),
        )
    )
    limit = table.options.max_cells
    if min(extent["pairs"][0], size * size) > 25 * limit:
        raise _too_many_pairs(table)

    whole = weight.sum().over("cluster")
    parts = parts.with_columns(part=weight / nw.when(whole > 0).then(whole).otherwise(1.0))
    other = parts.select(
        "cluster", *(nw.col(name).alias(f"other_{name}") for name in [*by, "weight", "part"])
    )
    joined = parts.join(other, on="cluster").with_columns(
        product=weight * nw.col("other_weight"), relative=nw.col("part") * nw.col("other_part")
    )
    paired = [*by, *(f"other_{name}" for name in by)]
    pairs = table.engine.fetch(_summed(joined, paired, "product", "relative").head(5 * limit + 1))
    if len(pairs["product"]) > 5 * limit:
        raise _too_many_pairs(table)
    first = _cells_of(cells, size, [pairs[name] for name in by], len(pairs["product"]))
    second = _cells_of(cells, size, [pairs[f"other_{name}"] for name in by], len(first))
    values, relative = pairs["product"], pairs["relative"]
    if people_alone := int(extent["alone"][0]):
        own = table.engine.fetch(_summed(parts.filter(alone), by, "square", "alone"))
        diagonal = _cells_of(cells, size, [own[name] for name in by], len(own["square"]))
        first, second = np.concatenate([first, diagonal]), np.concatenate([second, diagonal])
        values = np.concatenate([values, own["square"]])
        relative = np.concatenate([relative, own["alone"]])
    entries, at = cell_numbers([first, second], len(first))
    value, relative = (totals(entries, each, len(at)) for each in (values, relative))
    members = None
    if extent["members"][0] <= _MOST_MEMBERS:
        held = parts.filter(~alone).select(cluster.cast(nw.String), weight, *by)
        found = table.engine.fetch(held)
        cell = _cells_of(cells, size, [found[name] for name in by], len(found["weight"]))
        members = Members(cell, factorize(found["cluster"])[1], found["weight"].astype(float))
    gram = Gram(first[at], second[at], value, relative, members)
    return gram, int(extent["clusters"][0]) + people_alone, people_alone


def _summed(frame: Frame, by: Sequence[str], *columns: str) -> Frame:
    total = nw.col(*columns).sum()
    return frame.group_by(by).agg(total) if by else frame.select(total)


def _cells_of(
    cells: dict[str, NDArray[Any]], size: int, found: Sequence[NDArray[Any]], length: int
) -> NDArray[np.int64]:
    """The position among `cells`, which are distinct and sorted, of each combination found."""
    both = [np.concatenate(pair) for pair in zip(cells.values(), found, strict=True)]
    numbers, first = cell_numbers(both, size + length)
    if len(first) != size:
        raise BadFileError("the data changed while it was being read; run again on a fixed copy")
    return np.asarray(numbers[size:])


def _too_many_pairs(table: Dataset) -> InputError:
    return TooLargeError(
        f"the clusters of {table.name} link too many combinations of values; use fewer groups or "
        "strata, cut numbers with --bins, or raise --max-cells"
    )

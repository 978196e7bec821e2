"""Find each person's nearest others. People who tie for the last places share them equally."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evenhand.analyses.individual.similarity import Similarity
from evenhand.core.errors import BadModelError, TooLargeError
from evenhand.core.wording import figure
from evenhand.data import progress
from evenhand.stats.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

Search = Callable[[Ints, int], tuple[Floats, Ints]]
"""For some points, the distances and numbers of so many nearest points, nearest first."""

_TIE = 1e-9
_ENTRIES_AT_ONCE = 500_000
_MOST_LINKS = 12_000_000
_MOST_POINTS_FOR_FUNCTION = 10_000
_MOST_TREE_DIMENSIONS = 16


class QueryPoints:
    """People who have the same neighbours: those at one point, and of one cluster if they have any.

    Nobody is their own neighbour, nor that of anyone in their cluster.
    """

    def __init__(self, point_of: Ints, cluster: Ints | None) -> None:
        self.point_of, self.at_point = point_of, np.bincount(point_of)
        self.is_clustered = cluster is not None
        keys = point_of if cluster is None else cluster * len(self.at_point) + point_of
        self._keys, self.of_person, self.sizes = np.unique(
            keys, return_inverse=True, return_counts=True
        )
        self.point = self._keys % len(self.at_point)

    def fellows(self, query: Ints, point: Ints) -> Ints:
        """The query point that holds the same cluster's people at a point; -1 for none."""
        wanted = self._keys[query] - self.point[query] + point
        found = np.searchsorted(self._keys, wanted).clip(max=len(self._keys) - 1)
        return np.where(self._keys[found] == wanted, found, -1)

    def others(self, query: Ints, point: Ints) -> Ints:
        """How many people at a point can be neighbours of those at a query point."""
        if not self.is_clustered:
            return np.asarray(self.at_point[point] - (point == query))
        fellows = np.append(self.sizes, 0)[self.fellows(query, point)]
        return np.asarray(self.at_point[point] - fellows)


@dataclass(frozen=True)
class NeighbourLinks:
    """Edges from each query point to the points of its neighbours, ordered by source."""

    source: Ints
    target: Ints
    distance: Floats
    weight: Floats
    """Of each person at the target. Over one person's neighbours, weights add up to one."""


def find_links(
    similarity: Similarity, points: pd.DataFrame, queries: QueryPoints, count: int
) -> NeighbourLinks:
    """Link `count` neighbours to each person."""
    search = (
        _by_function(similarity, points) if similarity.function else _by_place(similarity, points)
    )
    parts: list[tuple[Ints, Ints, Floats, Floats]] = []
    waiting: Ints = np.arange(len(queries.point))
    width = count + 2
    with progress("Finding neighbours", total=len(waiting)) as advance:
        while len(waiting):
            width, unsettled = min(width, len(points)), []
            for part in np.array_split(waiting, -(-len(waiting) * width // _ENTRIES_AT_ONCE)):
                distance, target = search(queries.point[part], width)
                weight, is_open = _share_places(
                    distance, queries.others(part[:, None], target), count
                )
                is_open &= width < len(points)
                at, place = np.nonzero((weight > 0) & ~is_open[:, None])
                parts.append((part[at], target[at, place], distance[at, place], weight[at, place]))
                unsettled.append(part[is_open])
                advance(int((~is_open).sum()))
                if sum(len(found[0]) for found in parts) > _MOST_LINKS:
                    raise TooLargeError(
                        f"there are over {_MOST_LINKS:,} pairs of neighbours, counting ties; ask "
                        "for fewer --neighbours, or add a --feature that tells more people apart"
                    )
            waiting, width = np.concatenate(unsettled), 4 * width
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = np.lexsort((columns[1], columns[0]))
    return NeighbourLinks(*(column[order] for column in columns))


def _share_places(
    distance: Floats, others: Ints, count: int
) -> tuple[Floats, np.typing.NDArray[np.bool_]]:
    """The weight of a person at each target, and whether a tie may run past the last target."""
    last = (others.cumsum(axis=1) < count).sum(axis=1, keepdims=True)
    # Where its own cluster fills these places, a query point stays open for a wider search.
    last = np.minimum(last, others.shape[1] - 1)
    radius = np.take_along_axis(distance, last, axis=1)
    is_tied = np.abs(distance - radius) <= _TIE * (1 + radius)
    is_nearer = (distance < radius) & ~is_tied
    places_left = count - (others * is_nearer).sum(axis=1, keepdims=True)
    shared = places_left / np.maximum((others * is_tied).sum(axis=1, keepdims=True), 1)
    weight = (is_nearer + is_tied * shared) * (others > 0) / count
    return weight, distance[:, -1] - radius[:, 0] <= 1000 * _TIE * (1 + radius[:, 0])


def _by_place(similarity: Similarity, points: pd.DataFrame) -> Search:
    places = similarity.coordinates(points)
    if places.shape[1] <= _MOST_TREE_DIMENSIONS:
        return _by_tree(places)
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(algorithm="brute").fit(places)

    def search(part: Ints, width: int) -> tuple[Floats, Ints]:
        # The index expands the square, which is too rough to tell a tie.
        target = index.kneighbors(places[part], width, return_distance=False)
        own = places[part]
        exact = [np.linalg.norm(places[column] - own, axis=1) for column in target.T]
        return _nearest_first(np.column_stack(exact), target)

    return search


def _by_tree(places: Floats) -> Search:
    from scipy.spatial import KDTree

    # Storing and asking in the order of the leaves keeps near points near in memory.
    by_leaf = KDTree(places, leafsize=64).indices
    tree, position = KDTree(places[by_leaf], leafsize=64), np.argsort(by_leaf)

    def search(part: Ints, width: int) -> tuple[Floats, Ints]:
        order = np.argsort(position[part])
        distance, found = tree.query(places[part[order]], list(range(1, width + 1)), workers=-1)
        back = np.argsort(order)
        return distance[back], by_leaf[found[back]]

    return search


def _by_function(similarity: Similarity, points: pd.DataFrame) -> Search:
    total = len(points)
    if total > _MOST_POINTS_FOR_FUNCTION:
        raise TooLargeError(
            f"--distance is asked about every pair, so it takes at most "
            f"{_MOST_POINTS_FOR_FUNCTION:,} different people, and there are {total:,}; choose some "
            "with --where, or describe the similarity with --unit and --feature-weight"
        )
    if (own := similarity.between(points, points)).max() > 1e-6:
        raise BadModelError(
            f"the distance {similarity.function_name} puts a person {figure(own.max())} from "
            "themselves; it must be 0 for identical people, and grow as they differ"
        )

    def search(part: Ints, width: int) -> tuple[Floats, Ints]:
        distances, targets = [], []
        for rows in np.array_split(part, -(-len(part) * total // _ENTRIES_AT_ONCE)):
            everyone = points.take(np.tile(np.arange(total), len(rows)))
            block = similarity.between(points.take(np.repeat(rows, total)), everyone)
            block = block.reshape(len(rows), total)
            targets.append(np.argpartition(block, width - 1, axis=1)[:, :width].copy())
            distances.append(np.take_along_axis(block, targets[-1], axis=1))
        return _nearest_first(np.vstack(distances), np.vstack(targets))

    return search


def _nearest_first(distance: Floats, target: Ints) -> tuple[Floats, Ints]:
    order = np.argsort(distance, axis=1)
    return np.take_along_axis(distance, order, axis=1), np.take_along_axis(target, order, axis=1)

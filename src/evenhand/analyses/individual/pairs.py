"""Compare people's scores with their neighbours'."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evenhand.analyses.individual.neighbours import NeighbourLinks, QueryPoints
from evenhand.stats.arrays import Floats, Ints, divide

_PEOPLE_AT_ONCE = 20_000
_QUANTILES = 300


@dataclass(frozen=True)
class LipschitzBound:
    """Two scores may differ by `tolerance + lipschitz × distance`; `span` is their whole range."""

    lipschitz: float
    tolerance: float
    span: float

    def allowed(self, distance: Floats) -> Floats:
        return self.tolerance + self.lipschitz * distance + 1e-9 * self.span


@dataclass(frozen=True)
class NeighbourComparison:
    """How each person's score compares with those of their neighbours."""

    consistency: Floats
    """One less the distance from the neighbours' mean score (Zemel and others, 2013)."""
    tested: Floats
    """The share of neighbours who are near enough for any scores to break the bound."""
    broken: Floats
    inflation: float
    """How much the variance of a mean grows because people also serve as neighbours."""


def compare(
    scores: Floats, queries: QueryPoints, links: NeighbourLinks, bound: LipschitzBound
) -> NeighbourComparison:
    distinct, ranks = np.unique(scores, return_inverse=True)
    stride = len(distinct) + 1

    def counter(place_of: Ints) -> Callable[[Ints, Floats, Floats], tuple[Floats, Ints]]:
        """For some places, the total of their scores and how many lie outside two limits."""
        # One sorted key lets a search count the people of a place who score below a limit.
        keys = np.sort(place_of * stride + ranks)
        sizes, totals = (np.append(np.bincount(place_of, each), 0) for each in (None, scores))

        def count(place: Ints, low: Floats, high: Floats) -> tuple[Floats, Ints]:
            below, not_above = (
                keys.searchsorted(place * stride + distinct.searchsorted(end))
                for end in (low, high)
            )
            return totals[place], sizes[place] - (not_above - below)

        return count

    at_points = counter(queries.point_of)
    in_clusters = counter(queries.of_person) if queries.is_clustered else None
    starts = np.searchsorted(links.source, np.arange(len(queries.point) + 1))
    parts = []
    for first in range(0, len(scores), _PEOPLE_AT_ONCE):
        part = slice(first, first + _PEOPLE_AT_ONCE)
        asking, own = queries.of_person[part], scores[part]
        degree = starts[asking + 1] - starts[asking]
        person = np.repeat(np.arange(len(asking)), degree)
        link = np.arange(len(person)) + (starts[asking] - (degree.cumsum() - degree))[person]
        source, target, score = asking[person], links.target[link], own[person]
        allowed = bound.allowed(links.distance[link])
        total, broken = at_points(target, score - allowed, score + allowed)
        if in_clusters:
            fellows = in_clusters(queries.fellows(source, target), score - allowed, score + allowed)
            total, broken = total - fellows[0], broken - fellows[1]
        else:
            total = total - (target == source) * score
        summed = total, queries.others(source, target) * (allowed < bound.span), broken
        parts.append([np.bincount(person, links.weight[link] * values) for values in summed])
    nearby, tested, breaches = np.hstack(parts)
    sizes = queries.at_point
    asked = (
        queries.sizes[links.source]
        * queries.others(links.source, links.target)
        / sizes[links.target]
    )
    served = np.bincount(links.target, asked * links.weight, len(sizes))
    # One odd score upsets its owner and all whom they serve; independent figures would share it.
    inflation = float(np.average(np.square(1 + served), weights=sizes) / 2)
    consistency = (1 - np.abs(scores - nearby) / bound.span).clip(0, 1)
    return NeighbourComparison(consistency, tested, breaches, inflation)


def broken_by_chance(
    scores: Floats, queries: QueryPoints, links: NeighbourLinks, bound: LipschitzBound
) -> float:
    """The share of neighbours who would break the bound if the scores were dealt out by lot."""
    ranked = np.quantile(scores, np.linspace(0, 1, 2 * _QUANTILES + 1)[1::2], method="nearest")
    apart = np.sort(np.abs(ranked[:, None] - ranked), axis=None)
    allowed = bound.allowed(links.distance)
    pairs = queries.sizes[links.source] * queries.others(links.source, links.target) * links.weight
    tested = pairs * (allowed < bound.span)
    broken = 1 - apart.searchsorted(allowed, "right") / len(apart)
    return float(divide(tested @ broken, tested.sum()))


def worst_pairs(
    scores: Floats, queries: QueryPoints, links: NeighbourLinks, bound: LipschitzBound, count: int
) -> list[tuple[int, int, float]]:
    """The higher and the lower scorer of the pairs furthest past the bound, and their distance."""

    def extremes(place_of: Ints, places: Ints) -> tuple[Ints, Ints]:
        order, ends = np.lexsort((scores, place_of)), np.bincount(place_of).cumsum()
        return order[np.concatenate([[0], ends[:-1]])][places], order[ends - 1][places]

    own, other = extremes(queries.of_person, links.source), extremes(queries.point_of, links.target)
    higher, lower = np.concatenate([own[1], other[1]]), np.concatenate([other[0], own[0]])
    distance = np.tile(links.distance, 2)
    excess = (scores[higher] - scores[lower] - bound.allowed(distance)) / bound.span
    if queries.is_clustered:
        fellows = queries.fellows(queries.of_person[higher], queries.point_of[lower])
        excess[fellows == queries.of_person[lower]] = 0
    broken = np.flatnonzero(excess > 0)
    ranked = broken[np.lexsort((distance[broken].round(9), -excess[broken].round(9)))]
    pairs = {(int(higher[at]), int(lower[at])): float(distance[at]) for at in ranked[: 4 * count]}
    return [(*pair, apart) for pair, apart in pairs.items()][:count]

"""Fine histograms counted in the engine, and the medians and band edges that follow from them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import narwhals as nw
import numpy as np

from evenhand.data import Query
from evenhand.stats.arrays import Floats

# Buckets are this many to each factor of e, so their number does not grow with the rows.
_FINENESS = 3000
_TINY, _HUGE = 1e-307, 1e308


@dataclass(frozen=True)
class Histogram:
    """Buckets in rising order, each with the least and greatest value in it, and its people."""

    least: Floats
    greatest: Floats
    people: Floats

    @property
    def is_exact(self) -> bool:
        return bool((self.least == self.greatest).all())

    @property
    def is_narrow(self) -> bool:
        """Far from 0 for its range, as dates are, so that few buckets cover it."""
        return not self.is_exact and bool(
            self.greatest[-1] - self.least[0] < abs(self.least[0]) / 4
        )


def histograms(query: Query, origins: Mapping[str, float]) -> dict[str, Histogram]:
    """One pass for several of a query's numbers. Buckets are finest near each one's origin."""
    names = list(origins)
    frame = query.stacked(names)
    offset = nw.col("x")
    for name, origin in origins.items():
        if origin:
            offset = nw.when(nw.col("name") == name).then(nw.col("x") - origin).otherwise(offset)
    frame = frame.filter(~nw.col("x").is_null()).with_columns(
        below=offset < 0, bucket=(offset.abs().clip(_TINY, _HUGE).log() * _FINENESS).floor()
    )
    found = query.fetch(
        frame.group_by("name", "below", "bucket").agg(
            least=nw.col("x").min(), greatest=nw.col("x").max(), people=nw.col("count").sum()
        )
    )

    def of(name: str) -> Histogram:
        own = np.flatnonzero(found["name"] == name)
        own = own[np.argsort(found["least"][own])]
        return Histogram(
            *(found[part][own].astype(float) for part in ("least", "greatest", "people"))
        )

    return {name: of(name) for name in names}


def middle_values(query: Query, name: str) -> tuple[float, float]:
    """The two middle people's values, exactly; the median is halfway between."""
    whole = histograms(query, {name: 0})[name]
    through = np.cumsum(whole.people)
    ranks = np.array([(through[-1] + 1) // 2, through[-1] // 2 + 1])
    first, last = np.searchsorted(through, ranks)
    near = nw.col(name).is_between(float(whole.least[first]), float(whole.greatest[last]))
    found = query.fetch(query.rows().filter(near).group_by(name).agg(nw.col("count").sum()))
    order = np.argsort(found[name])
    reached = through[first] - whole.people[first] + np.cumsum(found["count"][order])
    lower, upper = found[name][order][np.searchsorted(reached, ranks)]
    return float(lower), float(upper)


def band_edges(histogram: Histogram, bands: int) -> tuple[float, ...]:
    """Round numbers that cut the people into bands of about equal size."""
    below = np.cumsum(histogram.people)[:-1] / histogram.people.sum()
    if not len(below):
        return ()
    edges = {}
    for band in range(1, bands):
        distance = abs(below - band / bands)
        nearest = int(np.argmin(distance))
        near = np.flatnonzero(distance <= max(distance[nearest], 0.2 / bands))
        low, high = histogram.greatest[near[0]], histogram.least[near[-1] + 1]
        if math.isfinite(low) and math.isfinite(high):
            edge = _roundest(float(low), float(high), float(histogram.least[nearest + 1]))
            # Two edges with nobody between them would make an empty band.
            edges[int(np.searchsorted(histogram.least, edge))] = edge
    return tuple(sorted(edges.values()))


def _roundest(low: float, high: float, aim: float) -> float:
    """The number with the fewest digits above `low` and at most `high`; of those, nearest `aim`."""
    top = math.floor(math.log10(max(abs(low), abs(high)))) + 1
    for power in range(min(top, 307), max(top - 16, -300), -1):
        for step in (10, 5):
            at = math.floor(aim / (step * 10.0 ** (power - 1)))
            near = [float(f"{multiple * step}e{power - 1}") for multiple in (at, at + 1)]
            if inside := [value for value in near if low < value <= high]:
                return min(inside, key=lambda value: abs(value - aim))
    return aim

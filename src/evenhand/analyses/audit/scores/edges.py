"""Where to cut the range of scores: round numbers, the same for every group."""

from dataclasses import dataclass

import numpy as np

from evenhand.stats.arrays import Floats
from evenhand.stats.histogram import Histogram

_TAILS = np.array([0.0005, 0.001, 0.002, 0.005])


@dataclass(frozen=True)
class Edges:
    """A score at an edge belongs above it."""

    thresholds: Floats
    distribution: Floats
    curve: Floats
    bands: Floats
    matching: Floats
    """People between two neighbours of these count as having an equal score."""

    @classmethod
    def of(cls, histogram: Histogram, threshold: float | None, bands: int | None) -> "Edges":
        even = histogram.in_equal_widths(25)
        thresholds = np.union1d(even, histogram.in_equal_shares(25, scale_of=50))
        thresholds = thresholds[np.isfinite(thresholds)]
        judged = histogram.in_equal_shares(bands or 5, scale_of=0 if bands else 12)
        # Steps of about 20 people, so that small groups still meet each other in them.
        steps = int(np.clip(histogram.people // 20, 10, 100))
        matching = np.union1d(judged, histogram.in_equal_shares(steps, scale_of=2 * steps))
        if steps == 100:
            tails = histogram.at_quantiles(np.concatenate([_TAILS, 1 - _TAILS]), 0.0001)
            matching = np.unique(np.concatenate([matching, even, tails]))
        return cls(
            thresholds if threshold is None else np.union1d(thresholds, [threshold]),
            even,
            histogram.in_equal_shares(10, scale_of=20),
            judged,
            matching,
        )

    @property
    def every(self) -> Floats:
        return np.unique(
            np.concatenate([self.thresholds, self.distribution, self.curve, self.matching])
        )

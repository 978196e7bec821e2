"""Where to cut the range of scores: round numbers, the same for every group."""

from dataclasses import dataclass

import numpy as np

from evenhand.stats.arrays import Floats
from evenhand.stats.histogram import Histogram

_TAILS = np.array([0.0005, 0.001, 0.002, 0.005])
_OUTER = np.array([0.01, 0.05, 0.95, 0.99])
_FEWEST_IN_A_TAIL = 60


@dataclass(frozen=True)
class Edges:
    """The scores at which each curve and test cuts the range.

    A score at an edge belongs above it.
    """

    thresholds: Floats
    distribution: Floats
    curve: Floats
    bands: Floats
    tails: Floats
    """Further cuts inside the outer bands, beyond which a few people could hide a large gap."""
    matching: Floats
    """People between two neighbours of these count as having an equal score."""

    @classmethod
    def of(cls, histogram: Histogram, threshold: float | None, bands: int | None) -> "Edges":
        even = histogram.in_equal_widths(25)
        thresholds = np.union1d(even, histogram.in_equal_shares(25, scale_of=50))
        thresholds = thresholds[np.isfinite(thresholds)]
        judged = histogram.in_equal_shares(bands or 5, scale_of=0 if bands else 12)
        judged = _with_threshold(judged, threshold, histogram)
        outer = _OUTER[np.minimum(_OUTER, 1 - _OUTER) * histogram.people >= _FEWEST_IN_A_TAIL]
        ends = histogram.at_quantiles(outer, 0.002) if len(judged) else judged
        ends = ends[(ends < judged.min(initial=np.inf)) | (ends > judged.max(initial=-np.inf))]
        # Steps of about 20 people, so that small groups still meet each other in them.
        steps = int(np.clip(histogram.people // 20, 10, 100))
        matching = np.unique(np.r_[judged, ends, histogram.in_equal_shares(steps, 2 * steps)])
        if steps == 100:
            tails = histogram.at_quantiles(np.concatenate([_TAILS, 1 - _TAILS]), 0.0001)
            matching = np.unique(np.concatenate([matching, even, tails]))
        return cls(
            thresholds if threshold is None else np.union1d(thresholds, [threshold]),
            even,
            histogram.in_equal_shares(10, scale_of=20),
            judged,
            ends,
            matching,
        )

    @property
    def every(self) -> Floats:
        return np.unique(
            np.concatenate([self.thresholds, self.distribution, self.curve, self.matching])
        )


def _with_threshold(edges: Floats, threshold: float | None, histogram: Histogram) -> Floats:
    """Decisions turn at the threshold, so it is an edge, in place of any that is very near."""
    if threshold is None or not histogram.least[0] < threshold <= histogram.most[-1]:
        return edges
    below = np.r_[0, np.cumsum(histogram.share)]
    own, *others = below[np.searchsorted(histogram.least, np.r_[threshold, edges])]
    apart = abs(np.array(others) - own)
    if (apart == 0).any():
        return edges
    is_kept = (apart > 0.4 / (len(edges) + 1)) | histogram.is_scale_of(len(edges) + 1)
    return np.union1d(edges[is_kept], [threshold])

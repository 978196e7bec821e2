"""The size of a quantity's ordinary values, which a stray code such as 999999 must not set."""

from dataclasses import dataclass

import numpy as np

from evenhand.stats.arrays import Floats, Mask
from evenhand.stats.histogram import Histogram

_FENCE = 10
# Counting no value for more than this keeps the quartiles apart where most values are alike, and
# keeps a common code out of them.
_MOST_FOR_ONE_VALUE = 0.02
_NOTABLE = 1.1


@dataclass(frozen=True)
class Scale:
    """The range and the standard deviation of a quantity, without its stray values."""

    least: float
    most: float
    deviation: float
    """These three are of the ordinary values."""
    stray: float | None = None
    """The farthest of the values that were set aside, if any were."""
    stray_share: float = 0.0

    @classmethod
    def of_values(cls, values: Floats, weights: Floats) -> "Scale":
        distinct, which = np.unique(values, return_inverse=True)
        totals = np.bincount(which, weights).astype(float)
        return cls.of(Histogram(distinct, distinct, totals, len(values)))

    @classmethod
    def of(cls, histogram: Histogram) -> "Scale":
        """Values ten interquartile ranges out are set aside, if they would swell the scale."""
        middle, share = histogram.least / 2 + histogram.most / 2, histogram.share

        def among(steps: Mask | slice) -> Scale:
            mean = np.average(middle[steps], weights=share[steps])
            variance = np.average((middle[steps] - mean) ** 2, weights=share[steps])
            ends = histogram.least[steps][0], histogram.most[steps][-1]
            return cls(*map(float, (*ends, np.sqrt(variance))))

        through = np.cumsum(np.minimum(share, _MOST_FOR_ONE_VALUE))
        low, high = middle[np.searchsorted(through, through[-1] * np.array([0.25, 0.75]))]
        out = np.maximum(low - middle, middle - high)
        whole = among(slice(None))
        if low == high or not (is_stray := out > _FENCE * (high - low)).any():
            return whole
        usual = among(~is_stray)
        if whole.deviation <= _NOTABLE * usual.deviation and whole.span <= 3 * usual.span:
            return whole
        stray = whole.least if out[0] > out[-1] else whole.most
        return cls(usual.least, usual.most, usual.deviation, stray, float(share[is_stray].sum()))

    @property
    def span(self) -> float:
        return self.most - self.least

"""A fine histogram, and the round numbers at which to cut it into bands."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from evenhand.stats.arrays import Floats, Mask

_CROWDED = 0.02
_MOSTLY_TIED = 0.5


@dataclass(frozen=True)
class Histogram:
    """Everyone's values in ascending steps. A step's values run from `least` to `most`."""

    least: Floats
    most: Floats
    weight: Floats
    people: float
    divisible: bool = False
    """Whether the rows will be counted again, so that a cut may fall inside a step."""

    @cached_property
    def share(self) -> Floats:
        return np.asarray(self.weight / self.weight.sum())

    def __len__(self) -> int:
        return len(self.share)

    @cached_property
    def is_exact(self) -> bool:
        """Whether each step is a single value."""
        return bool((self.least == self.most).all())

    def is_scale_of(self, most_values: int) -> bool:
        return len(self) <= most_values and self.is_exact

    def crowded_ranges(self) -> list[tuple[float, float]]:
        """The runs of steps that lump many different values together."""
        crowded: Mask = (self.share > _CROWDED) & (self.least < self.most)
        turns = np.flatnonzero(np.diff(crowded, prepend=False, append=False))
        return list(
            zip(self.least[turns[::2]].tolist(), self.most[turns[1::2] - 1].tolist(), strict=True)
        )

    def at_quantiles(self, shares: Floats, slack: float) -> Floats:
        """The roundest cuts that leave these shares of people below them, to within `slack`."""
        below = np.cumsum(self.share)[:-1]
        if not len(below):
            return np.zeros(0)
        # Rounded, so that the order of a sum's terms cannot move a cut.
        below = below.round(10)
        after = np.searchsorted(below, shares).clip(0, len(below) - 1)
        before = (after - 1).clip(0)
        nearest = np.where(shares - below[before] <= below[after] - shares, before, after)
        first = np.minimum(np.searchsorted(below, shares - slack), nearest)
        last = np.maximum(np.searchsorted(below, shares + slack) - 1, nearest)
        ends = zip(self.most[first].tolist(), self.least[last + 1].tolist(), strict=True)
        return self.usable(np.array([roundest(*pair) for pair in ends]))

    def in_equal_shares(self, parts: int, scale_of: int = 0, slack: float = 0.02) -> Floats:
        """Cuts into `parts` of equal size, or between the values of a short scale."""
        if self.is_scale_of(max(parts, scale_of)):
            return self.least[1:]
        is_tie = (self.least == self.most) & (self.share > 1 / parts)
        if self.share[is_tie].sum() > _MOSTLY_TIED:
            return self._around(is_tie, parts, slack)
        return self.at_quantiles(np.arange(1, parts) / parts, min(0.4 / parts, slack))

    def _around(self, is_tie: Mask, parts: int, slack: float) -> Floats:
        """Each tie has a part to itself, or it would take in the cuts meant for everyone else."""
        beside = np.flatnonzero(is_tie[:-1] | is_tie[1:]).tolist()
        cuts = [roundest(float(self.most[at]), float(self.least[at + 1])) for at in beside]
        kept = {name: getattr(self, name)[~is_tie] for name in ("least", "most", "weight")}
        if kept["weight"].any() and (left := parts - int(is_tie.sum())) > 1:
            cuts += replace(self, **kept).in_equal_shares(left, slack=slack).tolist()
        usable = self.usable(np.array(cuts))
        # Two cuts with nobody between them would make an empty part.
        steps = np.searchsorted(self.least, usable) + np.searchsorted(self.most, usable)
        return np.asarray(usable[np.unique(steps, return_index=True)[1]])

    def in_equal_widths(self, parts: int) -> Floats:
        """Round, evenly spaced cuts over all but the tails; at most `parts` of them."""
        if self.is_scale_of(parts):
            return self.least[1:]
        finite = np.isfinite(self.least) & np.isfinite(self.most)
        below = np.cumsum(self.share[finite]).round(10)
        if not below.size or not below[-1]:
            return self.in_equal_shares(parts)
        first, last = np.searchsorted(below, below[-1] * np.array([0.005, 0.995]))
        low, high = float(self.least[finite][first]), float(self.most[finite][last])
        width = high / parts - low / parts
        if width <= max(abs(low), abs(high), 1e-280) * 1e-14:
            return self.in_equal_shares(parts)
        power = math.floor(math.log10(width))
        unit = next(unit for unit in (1, 2, 5, 10) if unit * 10.0**power >= width)
        step = unit * 10.0**power
        multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
        return self.usable(np.array([float(f"{k * unit}e{power}") for k in multiples]))

    def usable(self, cuts: Floats) -> Floats:
        """The distinct cuts that have people on both sides."""
        cuts = np.unique(cuts)
        cuts = cuts[(cuts > self.least[0]) & (cuts <= self.most[-1])]
        if not self.divisible:
            cuts = cuts[self.most[np.searchsorted(self.least, cuts) - 1] < cuts]
        return np.asarray(cuts)

    def ranges(self, edges: Floats) -> list[tuple[float, float]]:
        """The ends of each bin that these edges make; they are equal where it holds one value."""
        if self.is_exact and np.array_equal(edges, self.least[1:]):
            return [(value, value) for value in self.least.tolist()]
        return list(pairwise([float(self.least[0]), *edges.tolist(), float(self.most[-1])]))


def roundest(above: float, at_most: float) -> float:
    """The number with the fewest digits in (above, at_most]."""
    if above < 0 <= at_most:
        return 0.0
    if not math.isfinite(at_most - above):
        return at_most
    power = math.ceil(math.log10(at_most - above))
    for digits in range(-power - 1, -power + 3):
        for near in (above / 2 + at_most / 2, at_most):
            if above < round(near, digits) <= at_most:
                return round(near, digits)
    return at_most

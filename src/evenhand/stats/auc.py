"""The area under the ROC curve by group, with DeLong's variance."""

from dataclasses import dataclass, fields

import numpy as np

from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.design import SurveyDesign, effective_size, unbiased
from evenhand.stats.pairs import RatePairs
from evenhand.stats.rates import clopper_pearson
from evenhand.stats.samples import Rates
from evenhand.stats.two_rates import Contrast

# DeLong's variance vanishes as the AUC nears 1, and misses rare errors in a small class. This much
# of an imagined person who is ranked wrongly restores coverage, and fades as 1 / n.
_DOUBT = 0.5


@dataclass(frozen=True)
class Placements:
    """Sums of each person's `beaten`: the weight of the other class of their group that scores
    below them, ties counting half."""

    design: SurveyDesign
    is_positive: Mask
    weighted: Floats
    """Of weight × beaten."""
    squared: Floats
    """Of weight² × beaten."""
    squared_twice: Floats
    """Of weight² × beaten²."""


@dataclass(frozen=True)
class _BinnedPairs(RatePairs):
    """Differences that are each known only to within `error`."""

    error: Floats

    def statistic(self, kind: Contrast, null: float, *, joint: bool = False) -> Floats:
        """Of the difference nearest to `null` that the error allows."""
        null = null if kind == "difference" else 0.0
        nearest = np.clip(self.first - self.second, null - self.error, null + self.error)
        return self._statistic("difference", joint, nearest)

    def bounds(self, kind: Contrast, tail: Floats, *, joint: bool = False) -> tuple[Floats, Floats]:
        low, high = super().bounds(kind, tail, joint=joint)
        return (low - self.error).clip(-1), (high + self.error).clip(max=1)


@dataclass(frozen=True)
class Areas(Rates):
    """Each group's AUC."""

    error: Floats | None = None
    """The most by which each value can differ from the AUC of the rows, if it is from bins."""

    def pairs(self, first: Ints, second: Ints) -> RatePairs:
        pairs = super().pairs(first, second)
        if self.error is None:
            return pairs
        own = (getattr(pairs, each.name) for each in fields(pairs))
        return _BinnedPairs(*own, self.error[first] + self.error[second])  # type: ignore[call-arg]

    def interval(self, tail: float) -> tuple[Floats, Floats]:
        """Wilson's interval, with the exact bound where it rests on three errors or fewer.

        There Wilson's stops short of the end of the scale (Brown, Cai and DasGupta, 2001).
        """
        low, high = super().interval(tail)
        exact_low, exact_high = clopper_pearson(self.events, self.totals, tail)
        low = np.where(self.events <= 3, np.minimum(low, exact_low), low)
        high = np.where(self.totals - self.events <= 3, np.maximum(high, exact_high), high)
        if self.error is None:
            return low, high
        return (low - self.error).clip(0), (high + self.error).clip(max=1)


def _blocks(design: SurveyDesign, level: Ints) -> tuple[Ints, Ints]:
    """A block is one group's cells at one level. Each cell's block, and for each block the first
    of its group."""
    levels = int(level.max(initial=0)) + 1
    blocks, block = np.unique(design.group.astype(np.int64) * levels + level, return_inverse=True)
    return block, np.searchsorted(blocks, blocks // levels * levels)


def placements_of(design: SurveyDesign, is_positive: Mask, level: Ints) -> Placements:
    """Where everyone in a cell has the same score, whose place in order is `level`."""
    block, start = _blocks(design, level)
    beaten = np.zeros(len(level))
    for side in (is_positive, ~is_positive):
        others = np.bincount(block, design.weight * ~side, len(start))
        before = np.cumsum(others) - others
        beaten = np.where(side, (before - before[start] + others / 2)[block], beaten)
    square = design.square
    return Placements(
        design, is_positive, design.weight * beaten, square * beaten, square * beaten**2
    )


def _pairs(design: SurveyDesign, positive: Mask) -> Floats:
    return design.total(design.weight * positive) * design.total(design.weight * ~positive)


def areas(placements: Placements) -> Floats:
    """Each group's AUC alone, with no variance."""
    beaten = placements.design.total(placements.weighted * placements.is_positive)
    return divide(beaten, _pairs(placements.design, placements.is_positive)).clip(0, 1)


def auc_change(
    design: SurveyDesign, is_positive: Mask, before: Floats, after: Floats
) -> tuple[float, float, float]:
    """The AUC of two scores of the same people, and the standard error of their difference
    (DeLong and others, 1988). The design has one group, and an entry for each person."""
    mass = [design.total(design.weight * side)[0] for side in (is_positive, ~is_positive)]
    own, other = np.where(is_positive, *mass), np.where(is_positive, *mass[::-1])
    values, terms = [], []
    for scores in (before, after):
        found = placements_of(design, is_positive, np.unique(scores, return_inverse=True)[1])
        values.append(float(areas(found)[0]))
        beaten = divide(found.weighted, design.weight * other)
        terms.append(divide(np.where(is_positive, beaten, 1 - beaten) - values[-1], own))
    term = np.nan_to_num(terms[1] - terms[0])
    variance = design.variance(design.weight * term, design.square * term**2)
    return values[0], values[1], float(np.sqrt(variance * unbiased(design.units()))[0])


def binning_error(design: SurveyDesign, is_positive: Mask, level: Ints, is_bin: Mask) -> Floats:
    """The most by which each group's AUC can be off when the scores of a bin count as tied.

    Only a pair in one bin can be misjudged. It counts a half, and is truly 0, a half or 1.
    """
    block, _ = _blocks(design, level)
    negatives = np.bincount(block, design.weight * ~is_positive)[block]
    unordered = design.total(design.weight * is_positive * is_bin * negatives)
    return np.nan_to_num(divide(unordered / 2, _pairs(design, is_positive)))


def auc(placements: Placements) -> Areas:
    """The AUC as a rate whose effective size carries the variance of DeLong and others (1988)."""
    design, positive = placements.design, placements.is_positive
    pairs, values = _pairs(design, positive), areas(placements)
    centre, scale = np.zeros(len(positive)), np.zeros(len(positive))
    units = []
    for side, sign in ((positive, 1), (~positive, -1)):
        units.append(design.units(side))
        mean = divide(design.total(placements.weighted * side), design.total(design.weight * side))
        centre += side * design.spread(mean)
        scale += side * design.spread(sign * divide(np.sqrt(unbiased(units[-1])), pairs))
    totals = scale * (placements.weighted - centre * design.weight)
    squares = placements.squared_twice - 2 * centre * placements.squared + centre**2 * design.square
    variance = design.variance(totals, scale**2 * squares)
    fewer = np.minimum(*units)
    sizes = effective_size(values, variance, fewer, _DOUBT)
    df = np.minimum(design.rate_df(units[0], positive), design.rate_df(units[1], ~positive))
    return Areas(np.nan_to_num(values) * sizes, sizes, df, design.covariance(totals))

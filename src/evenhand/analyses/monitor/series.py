"""One grouping's people by period and stratum, and the rates and gaps that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.decisions.rates import RATES, Share, share_of
from evenhand.decisions.reading import Decision
from evenhand.judge import Grouping, Tolerance
from evenhand.results import Group
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.samples import Rates
from evenhand.stats.two_rates import Contrast
from evenhand.stats.worst_case import BoundedRates
from evenhand.wording import STANDARDISED

KINDS = 6
"""A person is of one of these: two decisions, each with a missing, negative or positive outcome."""
_DECIDED, _OUTCOME = np.repeat([0, 1], 3), np.tile([-1, 0, 1], 2)
_DECISIONS = [Decision(None, _DECIDED, _OUTCOME, _DECIDED[:0], "", each) for each in (False, True)]


def kind_of(decided: Ints, outcome: Ints) -> Ints:
    return np.asarray(3 * decided + outcome + 1)


def needs_outcomes(metric: str) -> bool:
    return RATES[metric].base != "decided"


def tolerance_of(metric: str, options: MonitorOptions) -> Tolerance:
    if needs_outcomes(metric):
        return Tolerance("difference", options.tolerance)
    return Tolerance("ratio", options.min_ratio)


def contrast_of(metric: str) -> Contrast:
    return "difference" if needs_outcomes(metric) else "ratio"


class Compared(NamedTuple):
    """NaN where a side has nobody."""

    first: Floats
    second: Floats
    value: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Series:
    grouping: Grouping
    strata: Sequence[Group]
    """Empty without --strata."""
    cells: Floats
    """People by period, stratum, group and kind."""
    is_burden: bool
    tail: float

    def share(self, metric: str) -> Share:
        return share_of(_DECISIONS[self.is_burden], metric)

    def stratum(self, part: int) -> Group | None:
        """The parts are the strata, and then all of them at once."""
        if not self.strata:
            return None
        return [*self.strata, dict.fromkeys(self.strata[0], STANDARDISED)][part]

    def of_part(self, part: int) -> Floats:
        return self.cells if part == self.cells.shape[1] else self.cells[:, part : part + 1]

    def rates(self, metric: str, cells: Floats) -> Rates:
        """A rate for each row of kinds, whose interval allows for any outcome that is missing."""
        share = self.share(metric)
        known, *extremes = (
            Rates(cells @ each.hit, cells @ each.base) for each in (share, *share.extremes)
        )
        if extremes and cells[:, _OUTCOME < 0].any():
            return BoundedRates.around(known, *extremes)
        return known

    def compared(self, metric: str, first: Floats, second: Floats) -> Compared:
        """Two sides by comparison, stratum and kind. Strata are averaged by Mantel–Haenszel."""
        base, kind = self.share(metric).base, contrast_of(metric)
        is_shared = (first @ base > 0) & (second @ base > 0)
        found = np.full((5, len(first)), np.nan)
        kept, into = np.unique(np.nonzero(is_shared)[0], return_inverse=True)
        if len(kept):
            rates = self.rates(metric, np.concatenate([first[is_shared], second[is_shared]]))
            one, other = np.split(np.arange(2 * len(into)), 2)
            pairs = rates.pairs(one, other)
            if first.shape[1] > 1:
                pairs = pairs.standardised(into, rates.totals[one], rates.totals[other], True)
            ends = pairs.bounds(kind, np.full(len(kept), self.tail))
            found[:, kept] = pairs.first, pairs.second, pairs.gap(kind), *ends
        found[2:, ~np.isfinite(found[2])] = np.nan
        return Compared(*found)

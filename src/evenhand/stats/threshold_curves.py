"""A group's rates at every cut-off, and the risk that two groups' rates are too far apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.two_rates import Contrast, score_statistic

NO, YES, UNKNOWN, GAIN = range(4)
"""The rows of a curve's sums: the weight of each outcome, and the gain from selecting them."""


class RateConstraint(NamedTuple):
    """The most by which one rate may differ between groups, or the least ratio."""

    rate: str
    """`selection_rate`, `refusal_rate`, `true_positive_rate`, `false_positive_rate` or
    `positive_predictive_value`."""
    kind: Contrast
    limit: float

    @property
    def binds(self) -> bool:
        return self.limit > 0 if self.kind == "ratio" else self.limit < 1

    @property
    def is_monotone(self) -> bool:
        return self.rate != "positive_predictive_value"

    @property
    def counted(self) -> str:
        """The rate that this one is, or is the complement of."""
        return "selection_rate" if self.rate == "refusal_rate" else self.rate

    def widened(self, width: float) -> Self:
        """Allowing so many times the gap, which for a ratio is on the log scale."""
        wider = self.limit**width if self.kind == "ratio" else min(self.limit * width, 0.999)
        return self if width == 1 else self._replace(limit=wider)


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """One group's outcomes as the threshold falls, from selecting nobody to selecting everyone.

    A position on it is the share of the group that is selected. One between two knots stands for
    a lottery among those who share a score.
    """

    sums: Floats
    """Four rows of running totals, as shares of the weight of all groups."""
    effective_n_ratio: Floats
    """For each limit, the effective sample size per unit of weight (Kish, 1965)."""
    knots: Floats
    """The position of each column of `sums`."""
    whole: Floats
    """The sums over the whole group."""

    @classmethod
    def of(cls, steps: Floats, effective_n_ratio: Floats) -> Self:
        sums = np.hstack([np.zeros((4, 1)), steps.cumsum(axis=1)])
        through = sums[:GAIN].sum(axis=0)
        return cls(sums, effective_n_ratio, through / through[-1], sums[:, -1])

    def at(self, position: Any) -> Floats:
        return np.array([np.interp(position, self.knots, row) for row in self.sums])

    def nearest(self, position: Floats) -> Ints:
        above = np.searchsorted(self.knots, position).clip(1, len(self.knots) - 1)
        return np.asarray(above - (position - self.knots[above - 1] < self.knots[above] - position))

    def by_lot(self, share: float, chance: float) -> Self:
        """Where a `share` of people are selected with one `chance`, whatever their score."""
        return replace(self, sums=(1 - share) * self.sums + share * chance * self.whole[:, None])

    def rate_at_knots(self, rate: str, sums: Floats | None = None) -> Floats:
        """A rate among those whose outcome is known, at every knot or at these sums."""
        sums = self.sums if sums is None else sums
        if rate == "positive_predictive_value":
            return divide(sums[YES], sums[NO] + sums[YES])
        rows = {"true_positive_rate": [YES], "false_positive_rate": [NO]}.get(rate, [0, 1, 2])
        found = np.nan_to_num(divide(sums[rows].sum(axis=0), self.whole[rows].sum()))
        return 1 - found if rate == "refusal_rate" else found

    def counts(self, sums: Floats, limits: Sequence[RateConstraint]) -> Floats:
        """For each limit: hits and people where missing outcomes make the rate least, and most."""
        found = np.array([self._extremes(sums, each.rate) for each in limits])
        found *= self.effective_n_ratio[: len(limits)].reshape(-1, *[1] * (found.ndim - 1))
        found[:, 1::2] = np.maximum(found[:, 1::2], 1e-9)
        found[:, ::2] = found[:, ::2].clip(0, found[:, 1::2])
        return found

    def _extremes(self, sums: Floats, rate: str) -> tuple[Floats, ...]:
        selected, unknown = sums[:GAIN].sum(axis=0), sums[UNKNOWN]
        if rate == "positive_predictive_value":
            return sums[YES], selected, sums[YES] + unknown, selected
        if rate in ("selection_rate", "refusal_rate"):
            everyone = np.full_like(selected, self.whole[:GAIN].sum())
            return (selected if rate == "selection_rate" else everyone - selected, everyone) * 2
        row = YES if rate == "true_positive_rate" else NO
        hits, known = sums[row], self.whole[row]
        return hits, known + self.whole[UNKNOWN] - unknown, hits + unknown, known + unknown


def margins(
    first: Floats, second: Floats, limits: Sequence[RateConstraint], free: Floats | None = None
) -> list[Floats]:
    """By how many standard errors two groups' `counts` lie inside each end of the limits.

    For each limit, `free` is +1 where the first rate may be higher by any amount, and −1 lower.
    """

    def inside(at: int, one: Floats, other: Floats) -> Floats:
        _, kind, limit = limits[at]
        end = np.asarray(1 / limit if kind == "ratio" else limit)
        return -score_statistic(one[at, 2], one[at, 3], other[at, 0], other[at, 1], kind, end)

    def ends(at: int) -> tuple[Floats, Floats]:
        upper, lower = inside(at, first, second), inside(at, second, first)
        if free is None:
            return upper, lower
        return np.where(free[at] > 0, np.inf, upper), np.where(free[at] < 0, np.inf, lower)

    return nearest_ends((limit, *ends(at)) for at, limit in enumerate(limits) if limit.binds)


def nearest_ends(each: Iterable[tuple[RateConstraint, Floats, Floats]]) -> list[Floats]:
    """From the margins at both ends of each limit. Of several limits on one rate, a gap passes the
    nearest first, so only that one is a risk."""
    found: dict[str, list[Floats]] = {}
    for limit, *ends in each:
        ends = ends if limit.rate == limit.counted else ends[::-1]
        found[limit.counted] = [*map(np.minimum, found.get(limit.counted, ends), ends)]
    return [end for ends in found.values() for end in ends]


def risk_of(inside: Sequence[Floats], tail: float) -> Any:
    """The summed chance of lying beyond a limit; 1 or more where one chance is above `tail`."""
    chances = [ndtr(-np.nan_to_num(each)) for each in inside]
    return sum(each + (each > tail) for each in chances)

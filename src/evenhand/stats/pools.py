"""A group's selections against those that chance would give it, in one pool or over many.

In each pool the number selected is taken as fixed, so the group's part of it is hypergeometric.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from evenhand.stats.arrays import Floats, divide

# Chances below this are dropped, which keeps distributions short and their products from underflow.
_NEGLIGIBLE = 1e-150
_FEWEST_PEOPLE, _LEAST_ROOM = 30, 5


class Distribution(NamedTuple):
    """The chances of the counts from `first` upwards."""

    first: int
    chances: Floats

    def trimmed(self) -> "Distribution":
        kept = np.flatnonzero(self.chances > _NEGLIGIBLE)
        return Distribution(self.first + int(kept[0]), self.chances[kept[0] : kept[-1] + 1])

    def plus(self, other: "Distribution") -> "Distribution":
        """That of the sum of two independent counts."""
        chances = np.convolve(self.chances, other.chances)
        return Distribution(self.first + other.first, chances).trimmed()

    def lower_tail(self, count: int) -> float:
        return min(float(self.chances[: max(count - self.first + 1, 0)].sum()), 1.0)

    def two_sided(self, count: int) -> float:
        """The chance of a count that is no likelier than this one."""
        if not 0 <= count - self.first < len(self.chances):
            return 0.0
        is_rarer = self.chances <= self.chances[count - self.first] * (1 + 1e-7)
        return min(float(self.chances[is_rarer].sum()), 1.0)


def hypergeometric(ours: int, theirs: int, selected: int) -> Distribution:
    """Of how many of `ours` are among the `selected`, if everyone has the same chance."""
    everyone = ours + theirs
    # By Hoeffding's bound, counts further than this from the mean have a chance that underflows.
    reach = int(20 * min(ours, theirs, selected, everyone - selected) ** 0.5) + 1
    mean = selected * ours // everyone
    first = max(0, selected - theirs, mean - reach)
    k = np.arange(first, min(ours, selected, mean + reach) + 1.0)
    log_chance = -gammaln(np.array([k, ours - k, selected - k, theirs - selected + k]) + 1).sum(0)
    chances = np.exp(log_chance - log_chance.max())
    return Distribution(first, chances / chances.sum())


def _summed(parts: Sequence[Distribution]) -> Distribution:
    if len(parts) == 1:
        return parts[0].trimmed()
    return _summed(parts[: len(parts) // 2]).plus(_summed(parts[len(parts) // 2 :]))


@dataclass(frozen=True)
class PoolsTest:
    """The multiple pools test. Only pools that hold both groups are counted."""

    pools: int
    people: int
    selected: int
    expected: float
    ratio: float
    """Of the group's rate to the reference's, with the weights of Mantel and Haenszel (1959)."""
    other_ratio: float
    """The same for the rates of not being selected."""
    z: float
    lower_tail: float
    two_sided: float
    is_small: bool
    """Whether z is too far from normal to be relied on (Mantel and Fleiss, 1980)."""

    @property
    def shortfall(self) -> float:
        return self.expected - self.selected


def multiple_pools(x1: Floats, n1: Floats, x2: Floats, n2: Floats) -> PoolsTest | None:
    """From the selected and the people of the group, and then of the reference, in each pool."""
    holds_both = (n1 > 0) & (n2 > 0)
    if not holds_both.any():
        return None
    x1, n1, x2, n2 = (each[holds_both] for each in (x1, n1, x2, n2))
    everyone, selected = n1 + n2, x1 + x2
    expected = float((n1 * selected / everyone).sum())
    variance = (n1 * n2 * selected * (everyone - selected) / everyone**2 / (everyone - 1)).sum()
    margins = list(map(tuple, np.column_stack([n1, n2, selected]).astype(np.int64).tolist()))
    known = {each: hypergeometric(*each) for each in set(margins)}
    total, observed = _summed([known[each] for each in margins]), round(x1.sum())
    least, most = (selected - n2).clip(0).sum(), np.minimum(n1, selected).sum()

    def ratio(first: Floats, second: Floats) -> float:
        return float(divide((first * n2 / everyone).sum(), (second * n1 / everyone).sum()))

    return PoolsTest(
        pools=len(n1),
        people=round(n1.sum()),
        selected=observed,
        expected=expected,
        ratio=ratio(x1, x2),
        other_ratio=ratio(n1 - x1, n2 - x2),
        z=float(divide(observed - expected, variance**0.5)),
        lower_tail=total.lower_tail(observed),
        two_sided=total.two_sided(observed),
        is_small=bool(is_small(everyone.sum(), min(expected - least, most - expected))),
    )


def is_small(people: float, least_expected: float) -> bool:
    """Whether custom calls for an exact test: under 30 people, or an expected count under 5."""
    return people < _FEWEST_PEOPLE or least_expected < _LEAST_ROOM

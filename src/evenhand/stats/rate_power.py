"""The power of a comparison of two rates, and the sizes and gaps at which it is reached."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from evenhand.stats.arrays import Floats, critical_value
from evenhand.stats.planning import power_at
from evenhand.stats.two_rates import Contrast, likelihood_statistic, score_statistic

Goal = Literal["difference", "violation", "within"]
LARGEST_SIZE = 10**12
_ENUMERATED_VARIANCE = 250


@dataclass(frozen=True)
class TwoRates:
    """Two true rates, and what is to be shown of their gap.

    With no `tolerance` the goal is to show that they differ. With one, it is to show whichever is
    true: that the gap is inside it, or beyond it.
    """

    first: float
    second: float
    alpha: float
    comparisons: float = 1
    kind: Contrast = "difference"
    tolerance: float | None = None

    @property
    def gap(self) -> float:
        return self.second / self.first if self.kind == "ratio" else self.second - self.first

    @property
    def edges(self) -> tuple[float, float]:
        if self.tolerance is None:
            return 0.0, 0.0
        if self.kind == "ratio":
            return self.tolerance, 1 / self.tolerance
        return -self.tolerance, self.tolerance

    @property
    def goal(self) -> Goal:
        if not self.tolerance or self.edges[0] == self.edges[1]:
            return "difference"
        return "within" if self.edges[0] < self.gap < self.edges[1] else "violation"

    @property
    def is_on_edge(self) -> bool:
        """No number of people can tell on which side of an edge the gap lies."""
        return any(abs(self.gap - edge) < 1e-9 for edge in self.edges)

    def power(self, n1: float, n2: float) -> float:
        """By the normal approximation to the score test."""
        if self.goal == "within":
            misses = sum(1 - self._clears(edge, n1, n2, self.alpha / 2) for edge in self.edges)
            # Every comparison must pass, so their misses add up.
            return max(1 - self.comparisons * misses, 0.0)
        return self._clears(self.nearer_edge, n1, n2, self.alpha / 2 / self.comparisons)

    def exact_power(self, n1: int, n2: int) -> float | None:
        """By summing over every pair of counts; None where the approximation is close."""
        spreads = n1 * self.first * (1 - self.first), n2 * self.second * (1 - self.second)
        if min(spreads) > _ENUMERATED_VARIANCE:
            return None
        (x1, chance1), (x2, chance2) = _binomial(n1, self.first), _binomial(n2, self.second)
        tables = x2[:, None], np.full(1, float(n2)), x1[None, :], np.full(1, float(n1))
        if self.goal == "within":
            low, high = (score_statistic(*tables, self.kind, np.full(1, e)) for e in self.edges)
            shown = np.minimum(low, -high) > critical_value(self.alpha / 2)
            return max(1 - self.comparisons * (1 - float(chance2 @ shown @ chance1)), 0.0)
        # An audit's verdicts of violation rest on the likelihood ratio, and its gaps on the score.
        statistic = score_statistic if self.goal == "difference" else likelihood_statistic
        edge = self.nearer_edge
        z = np.sign(self.gap - edge) * statistic(*tables, self.kind, np.full(1, edge))
        return float(chance2 @ (z > critical_value(self.alpha / 2 / self.comparisons)) @ chance1)

    def checked_power(self, n1: int, n2: int) -> float:
        """Exact where the approximation could be off."""
        exact = self.exact_power(n1, n2)
        return self.power(n1, n2) if exact is None else exact

    def required_size(self, power: float, size_ratio: float = 1) -> int | None:
        """People in the first group, with `size_ratio` times as many in the second.

        The usual formula's answer, raised where the exact power is over a point short.
        """
        size = smallest_size(lambda n: self.power(n, n * size_ratio) >= power)
        while size and self.checked_power(size, second_size(size, size_ratio)) < power - 0.01:
            size = math.ceil(size * 1.01)
        return size

    def detectable_second(self, n1: float, n2: float, power: float, side: int) -> float | None:
        """The nearest second rate, above (1) or below (-1) the edge, that is found with `power`."""
        edge = self.edges[side > 0]
        near, far = (
            edge * self.first if self.kind == "ratio" else self.first + edge,
            float(side > 0),
        )
        if not 0 < near < 1 or replace(self, second=far).power(n1, n2) < power:
            return None
        for _ in range(40):
            middle = (near + far) / 2
            is_found = replace(self, second=middle).power(n1, n2) >= power
            near, far = (near, middle) if is_found else (middle, far)
        return far

    @property
    def nearer_edge(self) -> float:
        return min(self.edges, key=lambda edge: abs(self.gap - edge))

    def _clears(self, edge: float, n1: float, n2: float, tail: float) -> float:
        """The chance that the interval lies wholly on the true gap's side of `edge`."""
        scale, shift = (edge, 0.0) if self.kind == "ratio" else (1.0, edge)
        margin = self.second - scale * self.first - shift
        if abs(margin) < 1e-12:
            return tail
        variance = (
            self.second * (1 - self.second) / n2 + scale**2 * self.first * (1 - self.first) / n1
        )
        # At the expected counts, the score statistic is the margin over its null standard error.
        # The counts are magnified to remove its small-sample factor.
        counts = 1e8 * np.array([[self.second * n2], [n2], [self.first * n1], [n1]])
        z = score_statistic(*counts, self.kind, np.full(1, edge))[0] / 1e4  # type: ignore[call-arg]
        return float(power_at(margin, variance, tail, (margin / z) ** 2))


def second_size(first_size: int, size_ratio: float) -> int:
    return max(math.ceil(round(first_size * size_ratio, 6)), 1)


def smallest_size(suffices: Callable[[int], bool]) -> int | None:
    """The least size that suffices, given that more never hurts; None if none that is real does."""
    low, high = 0, 1
    while not suffices(high):
        if high > LARGEST_SIZE:
            return None
        low, high = high, high * 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


def _binomial(n: int, rate: float) -> tuple[Floats, Floats]:
    """The counts that have any chance, and their chances; every few, where they are many."""
    reach = 6 * math.sqrt(n * rate * (1 - rate)) + 6
    low, high = max(math.floor(n * rate - reach), 0), min(math.ceil(n * rate + reach), n)
    counts = np.arange(low, high + 1, max((high - low) // 200, 1), dtype=float)
    logs = xlogy(counts, rate) + xlog1py(n - counts, -rate)
    logs -= gammaln(counts + 1) + gammaln(n - counts + 1)
    chances = np.exp(logs - logs.max())
    return counts, chances / chances.sum()

"""Many two-group comparisons held side by side, so that each step is one array operation."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import stdtr

from evenhand.stats import two_rates
from evenhand.stats.arrays import Floats, Ints, Mask, critical_value, divide, satterthwaite
from evenhand.stats.two_rates import Contrast

# Above this expected count in every cell, the score test and Fisher's agree closely.
_FISHER_BELOW = 100


@dataclass(frozen=True)
class Pairs(ABC):
    """A first and a second figure per comparison. Every field has an entry for each."""

    first: Floats
    second: Floats
    df: Floats
    methods: ClassVar[dict[str, str]]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = ([getattr(part, f.name) for part in parts] for f in dataclasses.fields(cls))
        return cls(*(getattr(each[0], "joined", np.concatenate)(each) for each in columns))

    def take(self, places: Any) -> Self:
        columns = (getattr(self, f.name) for f in dataclasses.fields(self))
        taken: list[Any] = [c.take(places) if isinstance(c, Pairs) else c[places] for c in columns]
        return type(self)(*taken)

    def with_df(self, df: Floats) -> Self:
        return dataclasses.replace(self, df=df)

    def standardised(
        self, into: Ints, first_n: Floats, second_n: Floats, independent: bool
    ) -> Self:
        """The pairs of each value of `into`, one a stratum, averaged by Mantel–Haenszel weights."""
        weights = 1 / (1 / first_n + 1 / second_n)
        weights = weights / np.bincount(into, weights)[into]
        return self.averaged(self, into, weights, independent=independent)

    def gap(self, kind: Contrast) -> Floats:
        return divide(self.first, self.second) if kind == "ratio" else self.first - self.second

    def side(self, kind: Contrast, null: float, tail: float, *, joint: bool = False) -> Ints:
        """+1 where the whole interval lies above `null`, −1 where below, and otherwise 0."""
        statistic = self.known_statistic(kind, null, joint=joint)
        return np.where(abs(statistic) > critical_value(tail, self.df), np.sign(statistic), 0)

    @cached_property
    def known_statistic(self) -> Callable[..., Floats]:
        """`statistic`, remembered: a verdict asks about the same few values again and again."""
        return cache(self.statistic)

    @abstractmethod
    def variances(self) -> tuple[Floats, Floats]:
        """The variance of each figure, for planning."""

    @abstractmethod
    def statistic(self, kind: Contrast, null: float, *, joint: bool = False) -> Floats:
        """How many standard errors the gap lies above `null`."""

    @abstractmethod
    def bounds(self, kind: Contrast, tail: Floats, *, joint: bool = False) -> tuple[Floats, Floats]:
        """The interval that inverts `statistic`, missing with chance `tail` on each side."""

    @abstractmethod
    def p_values(self, *, exact: bool = False) -> tuple[Floats, list[str]]:
        """Two-sided p-values for no gap, and the name of each test."""

    @classmethod
    @abstractmethod
    def averaged(cls, parts: Self, into: Ints, weights: Floats, *, independent: bool) -> Self:
        """Weighted averages of `parts`, one for each value of `into`; weights sum to 1 in each."""


@dataclass(frozen=True)
class RatePairs(Pairs):
    first_total: Floats
    second_total: Floats
    counted: Mask
    """Whether the totals are real counts, not effective sizes."""
    methods: ClassVar[dict[str, str]] = dict.fromkeys(("difference", "ratio"), "miettinen-nurminen")

    def against(self, other: Self) -> Self:
        """These first rates, with the second rates of `other`."""
        df = np.minimum(self.df, other.df)
        return dataclasses.replace(
            self, second=other.second, second_total=other.second_total, df=df
        )

    def _counts(self) -> tuple[Floats, Floats, Floats, Floats]:
        n1, n2 = self.first_total, self.second_total
        return self.first * n1, n1, self.second * n2, n2

    def variances(self) -> tuple[Floats, Floats]:
        x1, n1, x2, n2 = self._counts()
        # Pulled off 0 and 1, where a few people would look like certainty.
        p1, p2 = (x1 + 1) / (n1 + 2), (x2 + 1) / (n2 + 2)
        return p1 * (1 - p1) / n1, p2 * (1 - p2) / n2

    def statistic(self, kind: Contrast, null: float, *, joint: bool = False) -> Floats:
        test = two_rates.likelihood_statistic if joint else two_rates.score_statistic
        if kind == "difference" and abs(null) >= 1:
            return np.full(len(self.first), -np.sign(null) * np.inf)
        return test(*self._counts(), kind, np.asarray(null, dtype=float))

    def bounds(self, kind: Contrast, tail: Floats, *, joint: bool = False) -> tuple[Floats, Floats]:
        test = two_rates.likelihood_statistic if joint else two_rates.score_statistic
        return two_rates.invert(test, *self._counts(), kind, critical_value(tail, self.df))

    def p_values(self, *, exact: bool = False) -> tuple[Floats, list[str]]:
        x1, n1, x2, n2 = self._counts()
        p_values = 2 * stdtr(self.df, -abs(self.statistic("ratio", 1.0)))
        rarer = np.minimum(x1 + x2, n1 + n2 - x1 - x2) / (n1 + n2)
        by_fisher = self.counted & (exact | (rarer * np.minimum(n1, n2) < _FISHER_BELOW))
        tables = np.rint(np.stack([x1, n1, x2, n2], axis=1)[by_fisher]).astype(np.int64).tolist()
        # A rate and its complement, and many thin groups, share a table.
        keys = [min((a, b, c, d), (b - a, b, d - c, d)) for a, b, c, d in tables]
        known = {key: two_rates.fisher_exact(*key) for key in set(keys)}
        p_values[by_fisher] = [known[key] for key in keys]
        return p_values, ["fisher" if chosen else "score" for chosen in by_fisher.tolist()]

    @classmethod
    def averaged(cls, parts: Self, into: Ints, weights: Floats, *, independent: bool) -> Self:
        def average(rates: Floats, totals: Floats) -> tuple[Floats, Floats]:
            rate = _sums(into, weights * rates).clip(0, 1)
            by_size = 1 / _variance_of_sum(1 / totals, into, weights, independent)
            spread = _variance_of_sum(rates * (1 - rates) / totals, into, weights, independent)
            return rate, np.fmin(
                by_size, np.where(spread > 0, divide(rate * (1 - rate), spread), by_size)
            )

        first, first_total = average(parts.first, parts.first_total)
        second, second_total = average(parts.second, parts.second_total)
        df = _df_of_sum(np.add(*parts.variances()), parts.df, into, weights, independent)
        return cls(first, second, df, first_total, second_total, np.zeros(len(df), dtype=bool))


@dataclass(frozen=True)
class MeanPairs(Pairs):
    first_variance: Floats
    second_variance: Floats
    covariance: Floats
    methods: ClassVar[dict[str, str]] = {"difference": "welch", "ratio": "fieller"}

    def variances(self) -> tuple[Floats, Floats]:
        return self.first_variance, self.second_variance

    def _standard_error(self, scale: float) -> Floats:
        variance = self.first_variance + scale**2 * self.second_variance
        return np.asarray(np.sqrt(np.maximum(variance - 2 * scale * self.covariance, 0)))

    def statistic(self, kind: Contrast, null: float, *, joint: bool = False) -> Floats:
        scale, shift = (null, 0.0) if kind == "ratio" else (1.0, null)
        excess = self.first - scale * self.second - shift
        return np.where(excess == 0, 0.0, divide(excess, self._standard_error(scale)))

    def bounds(self, kind: Contrast, tail: Floats, *, joint: bool = False) -> tuple[Floats, Floats]:
        t = critical_value(tail, self.df)
        if kind == "difference":
            half = t * self._standard_error(1.0)
            return self.gap(kind) - half, self.gap(kind) + half
        # Fieller (1954): the ratios r with (first − r × second)² ≤ t² × its variance.
        a = self.second**2 - t**2 * self.second_variance
        b = self.first * self.second - t**2 * self.covariance
        c = self.first**2 - t**2 * self.first_variance
        root = np.sqrt(np.maximum(b**2 - a * c, 0))
        # Where the second figure may be 0, only a lower bound on a positive ratio can remain.
        open_low = np.where((c > 0) & (self.gap(kind) > 0), divide(c, b + root), -np.inf)
        return np.where(a > 0, divide(b - root, a), open_low), np.where(
            a > 0, divide(b + root, a), np.inf
        )

    def p_values(self, *, exact: bool = False) -> tuple[Floats, list[str]]:
        return 2 * stdtr(self.df, -abs(self.statistic("difference", 0.0))), ["t"] * len(self.df)

    @classmethod
    def averaged(cls, parts: Self, into: Ints, weights: Floats, *, independent: bool) -> Self:
        spread = parts.first_variance + parts.second_variance
        covariance = parts.covariance if independent else np.minimum(parts.covariance, 0)
        return cls(
            _sums(into, weights * parts.first),
            _sums(into, weights * parts.second),
            _df_of_sum(spread, parts.df, into, weights, independent),
            _variance_of_sum(parts.first_variance, into, weights, independent),
            _variance_of_sum(parts.second_variance, into, weights, independent),
            _sums(into, weights ** (2 if independent else 1) * covariance),
        )


def _sums(into: Ints, values: Floats) -> Floats:
    return np.bincount(into, values).astype(float)


def _variance_of_sum(variances: Floats, into: Ints, weights: Floats, independent: bool) -> Floats:
    if independent:
        return _sums(into, weights**2 * variances)
    # The same clusters may be in every part, so allow for perfect correlation.
    return _sums(into, weights * np.sqrt(variances)) ** 2


def _df_of_sum(
    variances: Floats, df: Floats, into: Ints, weights: Floats, independent: bool
) -> Floats:
    parts = weights**2 * variances
    shares = divide(parts, _sums(into, parts)[into])
    shares = np.where(np.isnan(shares), weights, shares)
    return divide(1.0, _sums(into, shares ** (2 if independent else 1) / df))


def pair_df(variances: Floats, df: Floats, first: Ints, second: Ints, *, shared: bool) -> Floats:
    """Welch's degrees of freedom, or the smaller where the groups share their clusters."""
    if shared:
        return np.minimum(df[first], df[second])
    return satterthwaite([variances[first], variances[second]], [df[first], df[second]])

"""Many two-group comparisons held side by side, so that each step is one array operation."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import stdtr

from evenhand.stats import two_rates
from evenhand.stats.arrays import Floats, Ints, Mask, critical_value, divide, satterthwaite
from evenhand.stats.clusters import Influence, SharedClusters
from evenhand.stats.paired_rates import mcnemar_exact, paired_statistic
from evenhand.stats.two_rates import Contrast

# Above this expected count in every cell, the score test and Fisher's agree closely.
_FISHER_BELOW = 100
# Rates that agree in every cluster of a sample must not get an interval of no width.
_MOST_CORRELATION = 0.99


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
        self,
        into: Ints,
        first_n: Floats,
        second_n: Floats,
        independent: bool,
        influence: tuple[Influence, Influence] | None = None,
    ) -> Self:
        """The pairs of each value of `into`, one a stratum, averaged by Mantel–Haenszel weights.

        Strata that share clusters are not independent. `influence`, that of each side of each pair,
        says how far; without it, they are taken to be perfectly correlated.
        """
        weights = 1 / (1 / first_n + 1 / second_n)
        weights = weights / np.bincount(into, weights)[into]
        if influence is None or not len(into):
            return self.averaged(self, into, weights, independent=independent)
        apart = self.averaged(self, into, weights, independent=True)
        return apart.overlapping(SharedClusters.of(*influence, into, weights))

    def method_names(self, kind: Contrast) -> list[str]:
        """The name of each comparison's interval."""
        return [self.methods[kind]] * len(self.df)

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

    @abstractmethod
    def overlapping(self, overlap: SharedClusters) -> Self:
        """Averages of strata, corrected for the clusters that the strata share."""


@dataclass(frozen=True)
class RatePairs(Pairs):
    """Pairs of rates, with the score intervals of Miettinen and Nurminen (1985)."""

    first_total: Floats
    second_total: Floats
    counted: Mask
    """Whether the totals are real counts, not effective sizes."""
    correlation: Floats
    """Between the two rates, through the clusters that they share."""
    paired: Mask
    """Whether both rates are of the same units, with one result from each."""
    methods: ClassVar[dict[str, str]] = dict.fromkeys(("difference", "ratio"), "miettinen-nurminen")

    @classmethod
    def independent(
        cls, rates: Sequence[Floats], totals: Sequence[Floats], df: Floats, counted: bool = False
    ) -> Self:
        """From the first and second rates, and their totals."""
        no = np.zeros(df.shape, bool)
        return cls(rates[0], rates[1], df, totals[0], totals[1], no | counted, 0.0 * no, no)

    def against(self, other: Self) -> Self:
        """These first rates, with the second rates of `other`."""
        return dataclasses.replace(
            self,
            second=other.second,
            second_total=other.second_total,
            df=np.minimum(self.df, other.df),
            correlation=np.minimum(self.correlation, other.correlation).clip(max=0),
            paired=np.zeros(len(self.df), bool),
        )

    def method_names(self, kind: Contrast) -> list[str]:
        paired = "nam-blackwelder" if kind == "ratio" else "tango"
        return [paired if each else self.methods[kind] for each in self.paired.tolist()]

    @cached_property
    def _counts(self) -> tuple[Floats, Floats, Floats, Floats]:
        n1, n2 = self.first_total, self.second_total
        return self.first * n1, n1, self.second * n2, n2

    @cached_property
    def _paired_shares(self) -> tuple[Floats, Floats, Floats]:
        """The shares of pairs with only the first event, only the second, and both."""
        p1, p2 = self.first, self.second
        both = p1 * p2 + self.correlation * np.sqrt(p1 * (1 - p1) * p2 * (1 - p2))
        n = self.first_total
        both = np.rint(both * n) / n
        return np.rint((p1 - both) * n) / n, np.rint((p2 - both) * n) / n, both

    def _smoothed_variances(self) -> tuple[Floats, Floats]:
        x1, n1, x2, n2 = self._counts
        # Pulled off 0 and 1, where a few people would look like certainty.
        p1, p2 = (x1 + 1) / (n1 + 2), (x2 + 1) / (n2 + 2)
        return p1 * (1 - p1) / n1, p2 * (1 - p2) / n2

    def relative_precision(self) -> Floats:
        """Above 1 where the groups rise and fall together, and below where they compete."""
        first, second = self._smoothed_variances()
        shared = 2 * self.correlation * np.sqrt(first * second)
        return divide(first + second, np.maximum(first + second - shared, 2 * first * second))

    def variances(self) -> tuple[Floats, Floats]:
        (first, second), precision = self._smoothed_variances(), self.relative_precision()
        return first / precision, second / precision

    def _statistic(
        self, kind: Contrast, joint: bool, null: Floats, some: Mask | slice = slice(None)
    ) -> Floats:
        x1, n1, x2, n2 = (each[some] for each in self._counts)
        test = two_rates.likelihood_statistic if joint else two_rates.score_statistic
        z = test(x1, n1, x2, n2, kind, null)
        if (correlation := self.correlation[some]).any():
            z = z / np.sqrt(two_rates.variance_factor(x1, n1, x2, n2, kind, null, correlation))
        if (paired := self.paired[some]).any():
            only_first, only_second, both = (each[some] for each in self._paired_shares)
            z = np.where(paired, paired_statistic(only_first, only_second, both, n1, kind, null), z)
        return z

    def statistic(self, kind: Contrast, null: float, *, joint: bool = False) -> Floats:
        if kind == "difference" and abs(null) >= 1:
            return np.full(len(self.first), -np.sign(null) * np.inf)
        return self._statistic(kind, joint, np.asarray(null, dtype=float))

    def bounds(self, kind: Contrast, tail: Floats, *, joint: bool = False) -> tuple[Floats, Floats]:
        test, z = partial(self._statistic, kind, joint), critical_value(tail, self.df)
        return two_rates.invert(test, self.first, self.second, kind, z)

    def p_values(self, *, exact: bool = False) -> tuple[Floats, list[str]]:
        x1, n1, x2, n2 = self._counts
        p_values = 2 * stdtr(self.df, -abs(self.statistic("ratio", 1.0)))
        rarer = np.minimum(x1 + x2, n1 + n2 - x1 - x2) / (n1 + n2)
        by_fisher = self.counted & (exact | (rarer * np.minimum(n1, n2) < _FISHER_BELOW))
        # A rate and its complement share a table, that of the rarer side.
        tables = np.where(2 * (x1 + x2) > n1 + n2, [n1 - x1, n1, n2 - x2, n2], [x1, n1, x2, n2])
        tables = np.rint(tables.T[by_fisher]).astype(np.int64)
        p_values[by_fisher] = two_rates.fisher_exact_of_each(tables)
        if self.paired.any():
            only_first, only_second, _ = (
                (share * n1)[self.paired] for share in self._paired_shares
            )
            p_values[self.paired] = mcnemar_exact(only_first, only_second)
        tests = np.where(self.paired, "mcnemar", np.where(by_fisher, "fisher", "score"))
        return p_values, tests.tolist()

    @classmethod
    def averaged(cls, parts: Self, into: Ints, weights: Floats, *, independent: bool) -> Self:
        def average(rates: Floats, totals: Floats) -> tuple[Floats, Floats]:
            rate = _sums(into, weights * rates).clip(0, 1)
            by_size = 1 / _variance_of_sum(1 / totals, into, weights, independent)
            spread = _variance_of_sum(rates * (1 - rates) / totals, into, weights, independent)
            return rate, np.fmin(
                by_size, np.where(spread > 0, divide(rate * (1 - rate), spread), by_size)
            )

        # Groups that compete within a cluster (one hire per vacancy) have a noisier gap.
        kept = 1.0 if independent else np.minimum(parts.relative_precision(), 1)
        first, first_total = average(parts.first, parts.first_total * kept)
        second, second_total = average(parts.second, parts.second_total * kept)
        df = _df_of_sum(np.add(*parts.variances()), parts.df, into, weights, independent)
        return cls.independent((first, second), (first_total, second_total), df)

    def overlapping(self, overlap: SharedClusters) -> Self:
        return dataclasses.replace(
            self,
            df=self.df * overlap.distinct,
            first_total=self.first_total / overlap.first_inflation,
            second_total=self.second_total / overlap.second_inflation,
            correlation=overlap.correlation.clip(max=_MOST_CORRELATION),
        )


@dataclass(frozen=True)
class MeanPairs(Pairs):
    """Pairs of means, with Welch's interval for a difference and Fieller's for a ratio."""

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

    def overlapping(self, overlap: SharedClusters) -> Self:
        first = self.first_variance * overlap.first_inflation
        second = self.second_variance * overlap.second_inflation
        return dataclasses.replace(
            self,
            df=self.df * overlap.distinct,
            first_variance=first,
            second_variance=second,
            covariance=overlap.correlation * np.sqrt(first * second),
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

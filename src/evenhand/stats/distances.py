"""Distances between two distributions over classes, with bounds that allow for upward bias.

Each distance is the largest value of a linear contrast (a witness) between the distributions, so
a sample overstates it: it picks the witness that suits its own noise. A lower bound must hold for
every witness at once. An upper bound needs only the true witness, and so no such allowance.
Every function takes one row per comparison. Divergences are in bits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import chdtrc, chdtri, ndtr, ndtri, rel_entr

from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.rates import clopper_pearson, exact_or_jeffreys

RateInterval = Callable[[Floats, Floats, float], tuple[Floats, Floats]]

_BIT = math.log(2)
# Any witness and any dual point gives a valid lower bound; these grids only make it tight.
_SHRINKAGES = (0.001, 0.02, 0.08, 0.2, 0.35, 0.55, 0.8)
_DUAL_STEPS = (0.0, 0.1, 0.4, 0.7, 1.0, 1.4)


@dataclass(frozen=True)
class Shares:
    """Rows of class shares, each with its (effective) sample size; infinite if it is exact."""

    values: Floats
    sizes: Floats

    def __getitem__(self, rows: Ints | Mask) -> "Shares":
        return Shares(self.values[rows], self.sizes[rows])


def share_bounds(
    shares: Floats, sizes: Floats, tail: float, interval: RateInterval = clopper_pearson
) -> tuple[Floats, Floats]:
    """Binomial bounds. Score bounds fail in the far tails that many subgroups need."""
    exact = np.isinf(sizes)
    totals = np.where(exact, 1.0, sizes)
    low, high = interval(shares.clip(0, 1) * totals, totals, tail)
    return np.where(exact, shares, low), np.where(exact, shares, high)


def difference_bounds(
    p: Floats, n: Floats, q: Floats, m: Floats, tail: float, each: RateInterval = clopper_pearson
) -> tuple[Floats, Floats]:
    """Bounds on p − q, recovered from those on each share (Zou and Donner, 2008)."""
    p_low, p_high = share_bounds(p, n, tail, each)
    q_low, q_high = share_bounds(q, m, tail, each)
    return p - q - np.hypot(p - p_low, q_high - q), p - q + np.hypot(p_high - p, q - q_low)


def paired_bounds(gained: Floats, lost: Floats, n: Floats, tail: float) -> tuple[Floats, Floats]:
    """Bounds on the share of people who gained a class less the share who lost it."""
    (g_low, g_high), (l_low, l_high) = share_bounds(gained, n, tail), share_bounds(lost, n, tail)
    opposed = np.sqrt(np.nan_to_num(divide(gained * lost, abs((1 - gained) * (1 - lost))))).clip(
        0, 1
    )

    def margin(one: Floats, other: Floats) -> Floats:
        return np.asarray(np.sqrt(one**2 + other**2 + 2 * opposed * one * other))

    value = gained - lost
    low, high = margin(gained - g_low, l_high - lost), margin(g_high - gained, lost - l_low)
    return (value - low).clip(-1, 1), (value + high).clip(-1, 1)


class TotalVariation:
    """Half the sum of the absolute differences: the largest gap on any set of classes."""

    symmetric = True
    method = "exact_over_sets_of_classes"

    def value(self, p: Floats, q: Floats) -> Floats:
        return np.asarray(np.abs(p - q).sum(axis=-1) / 2).clip(0, 1)

    def bounds(self, p: Shares, q: Shares, alpha: float) -> tuple[Floats, Floats]:
        classes = p.values.shape[1]
        # Bonferroni over the sets of classes, or Scheffé over all contrasts: either holds.
        scheffe = float(ndtr(-math.sqrt(chdtri(classes - 1, alpha))))
        tail = max(alpha / (2.0 ** min(classes, 1000) - 2), scheffe)
        ahead = p.values > q.values
        p_set, q_set = (p.values * ahead).sum(axis=1), (q.values * ahead).sum(axis=1)
        low, _ = difference_bounds(p_set, p.sizes, q_set, q.sizes, tail, exact_or_jeffreys)
        margin = np.hypot(_widest_margin(p, alpha / 2), _widest_margin(q, alpha / 2))
        return low.clip(0, 1), (self.value(p.values, q.values) + margin).clip(0, 1)


def _widest_margin(shares: Shares, tail: float) -> Floats:
    """The most by which the true share of any one set of classes may differ from the sample's."""
    rarer = np.minimum(1 - shares.values.max(axis=1), 0.5).clip(0)[:, None] * np.array([0, 0.7, 1])
    return np.asarray((share_bounds(rarer, shares.sizes[:, None], tail)[1] - rarer).max(axis=1))


@dataclass(frozen=True)
class Divergence:
    """A divergence, from its terms and its gradient in p and in q (both in nats)."""

    terms: Callable[[Floats, Floats], Floats]
    witness: Callable[[Floats, Floats], tuple[Floats, Floats]]
    largest: float
    symmetric: bool
    method = "likelihood_over_witnesses"

    def value(self, p: Floats, q: Floats) -> Floats:
        return np.asarray(self.terms(p, q).sum(axis=-1) / _BIT).clip(0, self.largest)

    def bounds(self, p: Shares, q: Shares, alpha: float) -> tuple[Floats, Floats]:
        high = self.value(p.values, q.values) + self._upper_margin(p, q, alpha / 2) / _BIT
        return self._lower(p, q, alpha) / _BIT, np.minimum(high, self.largest)

    def _lower(self, p: Shares, q: Shares, alpha: float) -> Floats:
        # One degree of freedom more than the large-sample theory asks makes an empty class safe.
        deviance = float(chdtri(p.values.shape[1], alpha))
        weight = divide(p.sizes, p.sizes + q.sizes)[:, None]
        pooled = weight * p.values + (1 - weight) * q.values
        best = np.zeros(len(pooled))
        for shrinkage in _SHRINKAGES:
            a, b = self.witness(*(s.values + shrinkage * (pooled - s.values) for s in (p, q)))
            contrast = (a * p.values + b * q.values).sum(axis=1)
            margin = np.hypot(_fall(a, p, deviance), _fall(b, q, deviance))
            best = np.fmax(best, contrast - margin)
        return best

    def _upper_margin(self, p: Shares, q: Shares, tail: float) -> Floats:
        """The standard error of the true witness, at the worst shares that each class may have."""
        n, m = p.sizes[:, None], q.sizes[:, None]
        p_ends, q_ends = share_bounds(p.values, n, tail), share_bounds(q.values, m, tail)
        variance = np.zeros_like(p.values)
        for p_end, q_end in product((*p_ends, p.values), (*q_ends, q.values)):
            a, b = self.witness(p_end, q_end)
            variance = np.maximum(variance, p_end * a**2 / n + q_end * b**2 / m)
        unbounded = np.isinf(self.terms(p_ends[1], q_ends[0])).any(axis=1)
        return np.where(unbounded, np.inf, -ndtri(tail) * np.sqrt(variance.sum(axis=1)))


def _fall(witness: Floats, shares: Shares, deviance: float) -> Floats:
    """How far the witness's mean can fall within a likelihood region, by its Lagrange dual."""
    exact = np.isinf(shares.sizes)
    radius = deviance / (2 * np.where(exact, 1.0, shares.sizes))
    above = witness - witness.min(axis=1, keepdims=True)
    mean = (shares.values * above).sum(axis=1)
    spread = np.sqrt((shares.values * (above - mean[:, None]) ** 2).sum(axis=1))
    guess = spread / np.sqrt(2 * radius)  # the best dual point for a large sample
    least = np.zeros_like(mean)
    for step in _DUAL_STEPS:
        for shift in (step * guess, np.maximum(step * guess - mean, 0.01 * step * mean)):
            logs = np.log(np.maximum(above + shift[:, None], 1e-300))
            least = np.maximum(least, np.exp((shares.values * logs).sum(axis=1) - radius) - shift)
    return np.where(exact, 0.0, mean - least)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """Kept finite and positive, and 1 for a class that neither has."""
    return np.asarray(np.nan_to_num(divide(top, bottom), nan=1.0).clip(1e-30, 1e30))


def _jensen_shannon_terms(p: Floats, q: Floats) -> Floats:
    return np.asarray((rel_entr(p, (p + q) / 2) + rel_entr(q, (p + q) / 2)) / 2)


def _jensen_shannon_witness(p: Floats, q: Floats) -> tuple[Floats, Floats]:
    return np.log(_ratio(2 * p, p + q)) / 2, np.log(_ratio(2 * q, p + q)) / 2


def _kullback_leibler_witness(p: Floats, q: Floats) -> tuple[Floats, Floats]:
    return np.log(_ratio(p, q)), 1 - _ratio(p, q)


Distance = TotalVariation | Divergence
DISTANCES: dict[str, Distance] = {
    "total_variation": TotalVariation(),
    "jensen_shannon": Divergence(_jensen_shannon_terms, _jensen_shannon_witness, 1.0, True),
    "kullback_leibler": Divergence(rel_entr, _kullback_leibler_witness, math.inf, False),
}


def equality_p_values(p: Shares, q: Shares) -> Floats:
    """Pearson's test that the distributions are equal; NaN where a class expects fewer than 5."""
    weight = divide(p.sizes, p.sizes + q.sizes)[:, None]
    pooled = weight * p.values + (1 - weight) * q.values
    seen = (p.values > 0) | (q.values > 0)
    terms = np.where(seen, divide((p.values - q.values) ** 2, pooled), 0.0)
    statistic = terms.sum(axis=1) / (1 / p.sizes + 1 / q.sizes)
    enough = np.where(seen, pooled, 1.0).min(axis=1) * np.minimum(p.sizes, q.sizes) >= 5
    return np.where(enough, chdtrc(np.maximum(seen.sum(axis=1) - 1, 1), statistic), np.nan)

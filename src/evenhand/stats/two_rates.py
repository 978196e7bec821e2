"""Tests of a difference or ratio of two independent rates, and the intervals that invert them."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import gammaln, softmax, xlogy

from evenhand.stats.arrays import Floats, Ints, Mask, divide, falling_root
from evenhand.stats.pools import hypergeometric

Contrast = Literal["difference", "ratio"]
Statistic = Callable[[Floats, Mask | slice], Floats]
"""Takes a gap for each of some comparisons, and which those are."""

_LOG_RATIO_LIMIT = 45.0
_HALVINGS = 15
_FEW_EVENTS = 50


def _rates_under_null(
    x1: Floats, n1: Floats, x2: Floats, n2: Floats, kind: Contrast, null: Floats
) -> tuple[Floats, Floats]:
    """The most likely two rates whose gap is `null` (Miettinen and Nurminen, 1985)."""
    total, events = n1 + n2, x1 + x2
    if kind == "ratio":
        middle = n1 * null + x1 + n2 + x2 * null
        root = np.sqrt(np.maximum(middle**2 - 4 * total * null * events, 0))
        second = np.minimum(2 * events / (middle + root), 1)
        return np.minimum(second * null, 1), second
    b = ((n1 + 2 * n2) * null - total - events) / (3 * total)
    c = ((n2 * null - total - 2 * x2) * null + events) / total
    d = x2 * null * (1 - null) / total
    q = b * b * b - b * c / 2 + d / 2
    p = np.sqrt(np.maximum(b * b - c / 3, 1e-200))
    second = 2 * p * np.cos((np.pi + np.arccos(np.clip(q / (p * p * p), -1, 1))) / 3) - b
    second = np.clip(second, np.maximum(0, -null), np.minimum(1, 1 - null))
    return np.clip(second + null, 0, 1), second


def _excess(x1: Floats, n1: Floats, x2: Floats, n2: Floats, kind: Contrast, null: Floats) -> Floats:
    return x1 / n1 - null * x2 / n2 if kind == "ratio" else x1 / n1 - x2 / n2 - null


def score_statistic(
    x1: Floats, n1: Floats, x2: Floats, n2: Floats, kind: Contrast, null: Floats
) -> Floats:
    """Miettinen and Nurminen's z; positive where the observed gap lies above `null`."""
    p1, p2 = _rates_under_null(x1, n1, x2, n2, kind, null)
    scale = null**2 if kind == "ratio" else 1.0
    total = np.maximum(n1 + n2, 2)
    variance = (p1 * (1 - p1) / n1 + scale * p2 * (1 - p2) / n2) * total / (total - 1)
    return divide(_excess(x1, n1, x2, n2, kind, null), np.sqrt(np.maximum(variance, 1e-300)))


def likelihood_statistic(
    x1: Floats, n1: Floats, x2: Floats, n2: Floats, kind: Contrast, null: Floats
) -> Floats:
    """The signed root of the likelihood ratio, which stays near normal far into the tails.

    Joint intervals live there, and the score statistic does not: 2 events in 5 people at a true
    rate of 0.02 give z = 6 for something that happens once in 260 tries. Counts near 0 or n are
    moved up to half a person towards the null, since so few values have no normal tail.
    """
    side = np.sign(_excess(x1, n1, x2, n2, kind, null))
    x1 = np.clip(x1 - side * 0.5 / (1 + np.minimum(x1, n1 - x1)), 0, n1)
    x2 = np.clip(x2 + side * 0.5 / (1 + np.minimum(x2, n2 - x2)), 0, n2)
    p1, p2 = _rates_under_null(x1, n1, x2, n2, kind, null)
    root = np.sqrt(np.maximum(_deviance(x1, n1, p1) + _deviance(x2, n2, p2), 0))
    return np.where(side * _excess(x1, n1, x2, n2, kind, null) > 0, side * root, 0.0)


def _deviance(x: Floats, n: Floats, p: Floats) -> Floats:
    hits = xlogy(x, x / np.maximum(n * p, 1e-200))
    misses = xlogy(n - x, (n - x) / np.maximum(n * (1 - p), 1e-200))
    return np.asarray(2 * (hits + misses))


def variance_factor(
    x1: Floats,
    n1: Floats,
    x2: Floats,
    n2: Floats,
    kind: Contrast,
    null: Floats,
    correlation: Floats,
) -> Floats:
    """The variance of the gap between correlated rates, over what it is for independent ones."""
    p1, p2 = _rates_under_null(x1, n1, x2, n2, kind, null)
    first = np.sqrt(p1 * (1 - p1) / n1)
    second = np.sqrt(p2 * (1 - p2) / n2) * (null if kind == "ratio" else 1.0)
    shared = np.nan_to_num(divide(2 * first * second, first**2 + second**2))
    return np.asarray(np.maximum(1 - correlation * shared, 1e-12))


def invert(
    statistic: Statistic, first: Floats, second: Floats, kind: Contrast, z: Floats
) -> tuple[Floats, Floats]:
    """The gaps between two rates at which `statistic` is +z and −z, for all pairs at once.

    `z` may have a row for each end.
    """
    is_ratio = kind == "ratio"
    limit = _LOG_RATIO_LIMIT if is_ratio else 1.0
    wanted: Floats = z * np.array([[1.0], [-1.0]])
    observed = first - second
    no_root = np.stack([first <= 0, second <= 0] if is_ratio else [observed <= -1, observed >= 1])

    def excess(at: Floats, some: Mask | slice = slice(None)) -> Floats:
        return statistic(np.exp(at) if is_ratio else at, some) - wanted[:, some]

    position, missed = falling_root(excess, wanted.shape, limit, _HALVINGS)
    # Huge groups with a rate near 0 or 1 bend too sharply for secants.
    if (hard := (~(abs(missed) < 1e-8) & ~no_root).any(axis=0)).any():
        again = falling_root(lambda at: excess(at, hard), (2, hard.sum()), limit, 48)
        position[:, hard] = again[0]
    if is_ratio:
        low = np.where(no_root[0] | (position[0] < 1 - limit), 0.0, np.exp(position[0]))
        return low, np.where(no_root[1] | (position[1] > limit - 1), np.inf, np.exp(position[1]))
    low, high = np.where(no_root, observed, position)
    return np.minimum(low, observed), np.maximum(high, observed)


def fisher_exact(x1: int, n1: int, x2: int, n2: int) -> float:
    """Fisher's two-sided p-value: the chance of a table no likelier than this one."""
    return hypergeometric(n1, n2, x1 + x2).two_sided(x1)


def fisher_exact_of_each(tables: Ints) -> Floats:
    """The same for each row of x1, n1, x2, n2. Strata make thousands of small tables, whose
    chances are found in one step."""
    distinct, places = np.unique(tables, axis=0, return_inverse=True)
    is_small, found = distinct[:, 0] + distinct[:, 2] <= _FEW_EVENTS, np.empty(len(distinct))
    found[~is_small] = [fisher_exact(*each) for each in distinct[~is_small].tolist()]
    x1, n1, x2, n2 = distinct[is_small].T[:, :, None]
    k = np.arange(_FEW_EVENTS + 1.0)
    # A table with a negative cell gets an infinite term here, and so no chance.
    logs = -sum(gammaln(cell + 1) for cell in (k, n1 - k, x1 + x2 - k, n2 - x1 - x2 + k))
    chances = softmax(logs, axis=1)
    is_rarer = chances <= np.take_along_axis(chances, x1, axis=1) * (1 + 1e-7)
    found[is_small] = np.minimum((chances * is_rarer).sum(axis=1), 1)
    return np.asarray(found[places.ravel()])

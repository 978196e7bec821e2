"""Intervals for one rate. Counts may be fractional, as effective sample sizes are."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from evenhand.stats.arrays import Floats, divide

_FEW_EVENTS = 3


def wilson(events: ArrayLike, totals: ArrayLike, z: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's (1927) score interval at critical value `z`."""
    x, n, z2 = np.asarray(events, float), np.asarray(totals, float), np.square(z)
    centre = divide(x + z2 / 2, n + z2)
    half = divide(np.sqrt(z2 * np.maximum(divide(x * (n - x), n), 0) + z2**2 / 4), n + z2)
    return _with_exact_ends(x, n, centre - half, centre + half)


def clopper_pearson(events: ArrayLike, totals: ArrayLike, tail: ArrayLike) -> tuple[Floats, Floats]:
    """Clopper and Pearson's (1934) exact interval, missing with chance `tail` on each side."""
    x, n = np.asarray(events, float), np.asarray(totals, float)
    low, high = betaincinv(x, n - x + 1, tail), 1 - betaincinv(n - x, x + 1, tail)
    return _with_exact_ends(x, n, low, high)


def exact_or_jeffreys(x: Floats, n: Floats, tail: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's interval for counts, and Jeffreys's for effective sample sizes.

    The first is wide to allow for the steps between whole counts, which a weighted rate lacks. The
    second misses too often where events are very few (Brown, Cai and DasGupta, 2001), so there it
    widens by degrees into the first.
    """
    half = (n % 1 > 0) * (np.minimum(x, n - x) / _FEW_EVENTS).clip(0, 1) / 2
    low = betaincinv(x + half, n - x + 1 - half, tail)
    high = 1 - betaincinv(n - x + half, x + 1 - half, tail)
    return _with_exact_ends(x, n, low, high)


def share_interval(share: float, units: float, tail: float) -> tuple[float, float]:
    """Clopper and Pearson's interval for a share of so many effective units."""
    low, high = clopper_pearson(np.clip(share, 0, 1) * units, units, tail)
    return float(low), float(high)


def _with_exact_ends(x: Floats, n: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    low, high = np.where(x <= 0, 0.0, low), np.where(x >= n, 1.0, high)
    return np.where(n > 0, low, np.nan), np.where(n > 0, high, np.nan)


def resampled_rates(
    events: Floats, totals: Floats, resamples: int, random: np.random.Generator
) -> Floats:
    """Bootstrap rates, a row per resample. Redrawing a group's people is one binomial draw."""
    sizes = np.maximum(np.rint(totals), 1).astype(np.int64)
    # Drawing the rarer side makes a rate and its complement mirror each other exactly.
    rarer = np.nan_to_num(divide(np.minimum(events, totals - events), totals)).clip(0, 1)
    draws = random.binomial(sizes, rarer, size=(resamples, len(sizes))) / sizes
    return np.where(totals > 0, np.where(2 * events > totals, 1 - draws, draws), np.nan)

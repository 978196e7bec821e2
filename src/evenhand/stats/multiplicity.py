"""Allowing for many comparisons."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from evenhand.stats.arrays import Floats, Ints

_DRAWS = 1500


def holm(p_values: ArrayLike, unlisted: int = 0) -> Floats:
    """Holm's (1979) adjusted p-values, which bound the chance of any false rejection.

    `unlisted` further tests count as if their p-values were 1.
    """
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * (unlisted + np.arange(len(p), 0, -1)))
    return adjusted.clip(max=1.0)


def benjamini_hochberg(p_values: ArrayLike, unlisted: int = 0) -> Floats:
    """Benjamini and Hochberg's (1995) adjusted p-values, which bound the false discovery rate."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(-p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum.accumulate(
        p[order] * (len(p) + unlisted) / np.arange(len(p), 0, -1)
    )
    return adjusted.clip(max=1.0)


def effective_tests(errors: Floats, first: Ints, second: Ints, alpha: float) -> float:
    """How many separate one-sided tests the two-sided gaps `first − second` amount to.

    `errors` are the groups' standard errors. Gaps that share a noisy group fail together, which
    Bonferroni counts twice. The chance that any fails is the sum of their chances times the mean
    of 1/(number that fail), given that one does (Owen, Maximov and Chertkov, 2019). That mean falls
    with the critical value, so each round, starting from Bonferroni's, errs on the safe side.
    """
    count = len(first)
    if count < 2:
        return 2.0 * count
    directions = np.zeros((count, len(errors)))
    directions[np.arange(count), first] = errors[first]
    directions[np.arange(count), second] = -errors[second]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    forced = directions[np.arange(max(_DRAWS // count, 1) * count) % count]
    noise, depth = _fixed_draws(*forced.shape)
    across = noise - forced * (forced * noise).sum(axis=1, keepdims=True)
    # In blocks of one draw for each pair, which are too small for BLAS to start its threads.
    base = (across.reshape(-1, count, len(errors)) @ directions.T).astype(np.float32)
    slope = (directions @ directions.T).astype(np.float32)
    tests = 2.0 * count
    for _ in range(2):
        tail = alpha / tests
        gaps = slope * ndtri(tail * depth).reshape(-1, count, 1).astype(np.float32)
        gaps -= base
        failures = np.count_nonzero(np.abs(gaps, out=gaps) > -float(ndtri(tail)), axis=2)
        tests = 2.0 * count * float(np.mean(1 / np.maximum(failures, 1)))
    return tests


@cache
def _fixed_draws(draws: int, groups: int) -> tuple[Floats, Floats]:
    # This is quadrature, not resampling, so it does not follow the user's seed.
    random = np.random.default_rng(0)
    depth = (random.permutation(draws) + 0.5) / draws
    return random.standard_normal((draws, groups)), depth[:, None]

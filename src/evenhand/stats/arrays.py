"""Array types, and the small operations that every method needs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtr, stdtrit

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_SECANTS = 3


def divide(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """Division in which 0/0 is NaN and x/0 is infinite, without a warning."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.asarray(np.divide(top, bottom), dtype=float)


def at_least(score: Any, threshold: float) -> Any:
    """`score >= threshold`, for numbers, arrays or a table's expressions.

    In single precision 0.7 is 0.69999999, and a score that was stored so still reaches 0.7.
    """
    single = float(np.float32(threshold)) if abs(threshold) < 1e38 else threshold
    if single < threshold and float(str(np.float32(single))) == threshold:
        return (score >= threshold) | (score == single)
    return score >= threshold


def critical_value(tail: ArrayLike, df: ArrayLike = np.inf) -> Floats:
    """The value that Student's t (with infinite `df`, a normal) exceeds with chance `tail`."""
    tails, dfs = np.broadcast_arrays(np.asarray(tail, dtype=float), np.asarray(df, dtype=float))
    values = np.array(-ndtri(tails), dtype=float)
    finite = np.isfinite(dfs)
    values[finite] = -stdtrit(dfs[finite], tails[finite])
    return values


def two_sided_p(value: float, error: float, df: float) -> float:
    """The p-value of Student's t test that an estimate with this standard error is of zero."""
    return float(2 * stdtr(df, -np.nan_to_num(divide(abs(value), error))))


def satterthwaite(variances: ArrayLike, dfs: ArrayLike) -> Floats:
    """Degrees of freedom of a sum of independent variances, summed along the first axis."""
    parts, degrees = np.asarray(variances, dtype=float), np.asarray(dfs, dtype=float)
    shares = divide(parts, parts.sum(axis=0))
    combined = divide(1.0, divide(shares**2, degrees).sum(axis=0))
    return np.where(np.isnan(combined), degrees.min(axis=0), combined)


def falling_root(
    falling: Callable[[Floats], Floats], shape: tuple[int, ...], limit: float, halvings: int
) -> tuple[Floats, Floats]:
    """Where a falling function is 0 inside ±limit, by bisection and then secants; and its value."""
    position, step = np.zeros(shape), limit
    for _ in range(halvings):
        step /= 2
        position += np.where(falling(position) > 0, step, -step)
    left, right = position - step, position + step
    at_left, at_right = falling(left), falling(right)
    for _ in range(_SECANTS):
        part = np.nan_to_num(divide(at_left, at_left - at_right), nan=0.5).clip(0, 1)
        position = left + (right - left) * part
        found = falling(position)
        left, at_left = np.where(found > 0, (position, found), (left, at_left))
        right, at_right = np.where(found > 0, (right, at_right), (position, found))
    return position, found

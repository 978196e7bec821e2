"""Array types, and the small operations that every method needs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtr, stdtrit

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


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

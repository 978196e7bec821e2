"""Score tests for two rates that are measured on the same units, one observation each."""

import numpy as np
from scipy.special import bdtr

from evenhand.stats.arrays import Floats, divide
from evenhand.stats.two_rates import Contrast


def paired_statistic(
    only_first: Floats, only_second: Floats, both: Floats, n: Floats, kind: Contrast, null: Floats
) -> Floats:
    """The z of Tango (1998) for a difference, or of Nam and Blackwelder (2002) for a ratio.

    The first three are shares of the `n` pairs. At no gap, both tests are McNemar's.
    """
    if kind == "ratio":
        either = only_first + only_second + both
        a = 1 + null
        b = (both + only_second) * null**2 - (either + only_second)
        c = only_second * (1 - null) * either
        variance = a * _larger_root(a, b, c) + either * (null - 1)
        excess = only_first + both - null * (only_second + both)
    else:
        b = (2 - only_first + only_second) * null - only_first - only_second
        c = -only_second * null * (1 - null)
        variance = 2 * _larger_root(2.0, b, c) + null * (1 - null)
        excess = only_first - only_second - null
    return divide(excess, np.sqrt(np.maximum(variance / n, 1e-300)))


def _larger_root(a: Floats | float, b: Floats, c: Floats) -> Floats:
    """The likeliest share of pairs with only the second event, given the gap."""
    root = np.sqrt(np.maximum(b**2 - 4 * a * c, 0))
    # The second form loses no digits where b is large.
    return np.where(b <= 0, (root - b) / (2 * a), divide(-2 * c, root + b))


def mcnemar_exact(only_first: Floats, only_second: Floats) -> Floats:
    """McNemar's (1947) two-sided p-value, from the counts of the pairs that disagree."""
    fewer = np.rint(np.minimum(only_first, only_second))
    disagreeing = np.rint(only_first + only_second).astype(np.int64)
    return np.asarray(np.minimum(2 * bdtr(fewer, disagreeing, 0.5), 1))

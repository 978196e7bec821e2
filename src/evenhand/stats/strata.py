"""Two groups compared across strata: a 2 × 2 table in each."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, gammaln, softmax

from evenhand.stats.arrays import Floats, critical_value, divide

# Cochran's rule: a chi-square needs expected counts of 5 in nearly all the tables.
_LEAST_EXPECTED, _MOST_SPARSE = 5, 0.2
_DRAWS = 1999


@dataclass(frozen=True)
class CommonOddsRatio:
    """The Mantel–Haenszel odds ratio, with its test and that of equal odds ratios."""

    value: float
    low: float
    high: float
    p_value: float
    """Of no association in any stratum."""
    agreement_p_value: float
    """Of one odds ratio in all strata."""


def mantel_haenszel(x1: Floats, n1: Floats, x2: Floats, n2: Floats, tail: float) -> CommonOddsRatio:
    """Mantel and Haenszel's (1959) odds ratio and test, without continuity correction.

    The interval is that of Robins, Breslow and Greenland (1986), and the test that the strata
    agree is Breslow and Day's (1980), with Tarone's correction; for small strata it is simulated.
    """
    total: Floats = n1 + n2
    events: Floats = x1 + x2
    informs = (n1 > 0) & (n2 > 0) & (events > 0) & (events < total) & (total > 1)
    x1, n1, x2, n2, total, events = (each[informs] for each in (x1, n1, x2, n2, total, events))
    with_, against = x1 * (n2 - x2) / total, (n1 - x1) * x2 / total
    ratio = float(divide(with_.sum(), against.sum()))
    spread = n1 * n2 * events * (total - events) / (total**2 * (total - 1))
    p_value = float(chdtrc(1, divide((x1 - n1 * events / total).sum() ** 2, spread.sum())))
    if not 0 < ratio < np.inf:
        return CommonOddsRatio(ratio, np.nan, np.nan, p_value, np.nan)
    diagonal = (x1 + n2 - x2) / total
    parts = with_ / with_.sum() + against / against.sum()
    variance = (parts * (diagonal / with_.sum() + (1 - diagonal) / against.sum())).sum() / 2
    factor = float(np.exp(critical_value(tail) * np.sqrt(variance)))
    agreement = _breslow_day(x1, n1, n2, events, ratio)
    return CommonOddsRatio(ratio, ratio / factor, ratio * factor, p_value, agreement)


def _breslow_day(x1: Floats, n1: Floats, n2: Floats, events: Floats, ratio: float) -> float:
    if len(x1) < 2:
        return float("nan")
    b, c = ratio * (n1 + events) + n2 - events, ratio * n1 * events
    fitted = 2 * c / (b + np.sqrt(b**2 - 4 * (ratio - 1) * c))
    cells = np.stack([fitted, n1 - fitted, events - fitted, n2 - events + fitted])
    if (cells.min(axis=0) < _LEAST_EXPECTED).mean() > _MOST_SPARSE:
        return _simulated_agreement(x1, n1, n2, events, ratio)
    variance = 1 / divide(1.0, cells).sum(axis=0)
    statistic = (
        divide((x1 - fitted) ** 2, variance).sum() - (x1 - fitted).sum() ** 2 / variance.sum()
    )
    return float(chdtrc(len(x1) - 1, max(statistic, 0)))


def _simulated_agreement(x1: Floats, n1: Floats, n2: Floats, events: Floats, ratio: float) -> float:
    """The same statistic with exact moments, against tables drawn with each stratum's margins.

    The total of the first cells is what the common odds ratio was estimated from, so each draw is
    adjusted to that total by regression.
    """
    tables = np.column_stack([n1, n2, events, x1])
    if not np.allclose(tables, tables.round()):
        return float("nan")  # Effective sizes cannot be drawn.
    margins, kind = np.unique(tables[:, :3].round(), axis=0, return_inverse=True)
    random = np.random.default_rng(0)
    # The first entry is of the observed tables, and the others of the draws.
    squares, excess, variances = np.zeros(_DRAWS + 1), np.zeros(_DRAWS + 1), 0.0
    for at, (first, second, total) in enumerate(margins):
        k = np.arange(max(total - second, 0), min(first, total) + 1)
        cells = np.stack([k, first - k, total - k, second - total + k])
        chance = softmax(k * np.log(ratio) - gammaln(cells + 1).sum(axis=0))
        mean, seen = chance @ k, x1[kind == at]
        variance = max(chance @ (k - mean) ** 2, 1e-12)
        deviations = np.vstack([seen, random.choice(k, (_DRAWS, len(seen)), p=chance)]) - mean
        squares += (deviations**2).sum(axis=1) / variance
        excess += deviations.sum(axis=1)
        variances += variance * len(seen)
    statistic = squares - excess**2 / variances
    slope = np.nan_to_num(divide(np.cov(statistic, excess)[0, 1], excess.var(ddof=1)))
    adjusted = statistic - slope * excess
    return float((adjusted >= adjusted[0] - 1e-9).mean())

"""`regression`."""

from functools import partial

import numpy as np

import evenhand
from worlds import World, beside, holds, standard, two_groups


def _mean_error(random, group, error, gap, stray=False, columns=None):
    outcome = random.normal(10, 3, len(group))
    outcome[0] += 999_999 * stray
    result = evenhand.regression(
        {"g": group, "p": outcome + error, "y": outcome} | (columns or {}),
        group="g",
        prediction="p",
        outcome="y",
        tolerance=None if stray else 0.3,
        cluster="id" if columns else None,
        reference="g=a",
    )
    usual = _usual(group == "b", error, columns and columns["id"])
    return result.verdict, holds(result.gap("mean_error", "b"), -gap), usual


def _usual(second, error, unit):
    """Both of the criterion's gaps, in the error and in its size."""

    def gap(values):
        if unit is None:
            return standard.welch(values[second], values[~second])
        terms = (each * side for side in (second, ~second) for each in (values, 1))
        sums = np.column_stack([np.bincount(unit, each) for each in terms])
        return standard.jackknife(lambda s: s[0] / s[1] - s[2] / s[3], sums)

    value, spread, df = np.transpose([gap(error), gap(abs(error))])
    return standard.wald(value, spread, (-0.3, 0.3), df)


def errors(random, gap, *, sizes):
    """Lognormal errors, shifted for b. A shift moves the absolute error by less than itself."""
    second, group = two_groups(*sizes)
    error = random.lognormal(0, 0.75, len(group)) - np.exp(0.75**2 / 2) - gap * second
    return _mean_error(random, group, error, gap)


def rare_errors(random, gap, *, sizes):
    """An accurate model is out by two standard deviations of the outcome for a few of b."""
    second, group = two_groups(*sizes)
    wild = second * (random.random(len(group)) < gap / 6)
    return _mean_error(random, group, random.normal(0, 0.2, len(group)) - 6 * wild, gap)


def unequal_spread(random, gap, *, sizes, df=np.inf):
    """b's errors have the same mean size as a's, but a few are far larger."""
    second, group = two_groups(*sizes)
    wild = random.standard_t(df, len(group)) if df < np.inf else random.laplace(size=len(group))
    error = np.where(second, wild, random.choice([-1.0, 1.0], len(group)))
    return _mean_error(random, group, error - gap * second, gap)


def stray_code(random, gap, *, size):
    """One row holds 999999, and the tolerance is the default: a tenth of the true deviation."""
    second, group = two_groups(size, size)
    return _mean_error(random, group, random.normal(-gap * second), gap, stray=True)


def informative_clusters(random, gap, *, clusters):
    """In b, larger clusters have larger errors. Weighted by size, z has a mean of 1."""
    z = random.standard_normal(2 * clusters)
    unit = np.repeat(np.arange(2 * clusters), np.rint(20 * np.exp(z)).astype(int))
    second = unit >= clusters
    error = random.normal(second * -(gap + 0.3 * (z[unit] - 1)))
    return _mean_error(random, np.where(second, "b", "a"), error, gap, columns={"id": unit})


WORLDS = beside(
    "Welch's intervals, or the cluster jackknife",
    World(
        "1,000 and 300, unequal spread", partial(unequal_spread, sizes=(1000, 300)), 0.3, 0.6, 0.0
    ),
    World(
        "2 × 500, tails of infinite kurtosis",
        partial(unequal_spread, sizes=(500, 500), df=4),
        *(0.3, 0.6, 0.0),
    ),
    World("2 × 1,000, a stray code", partial(stray_code, size=1000), 0.3, 0.5, 0.0),
    World(
        "2 × 40 clusters, the large worse",
        partial(informative_clusters, clusters=40),
        0.3,
        1.0,
        0.0,
    ),
    World("500 and 15, skewed", partial(errors, sizes=(500, 15)), 0.3, 1.5, 0.0),
    World("2 × 5,000, skewed", partial(errors, sizes=(5000, 5000)), 0.3, 0.4, 0.0),
    World("500 and 20, rare large errors", partial(rare_errors, sizes=(500, 20)), 0.3, 4.0, 0.0),
)

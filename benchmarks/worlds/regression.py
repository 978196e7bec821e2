"""`regression`."""

from functools import partial

import numpy as np

import evenhand
from worlds import World, holds, two_groups


def _mean_error(random, group, error, gap):
    outcome = random.normal(10, 3, len(group))
    result = evenhand.regression(
        {"g": group, "p": outcome + error, "y": outcome},
        group="g",
        prediction="p",
        outcome="y",
        tolerance=0.3,
        reference="g=a",
    )
    return result.verdict, holds(result.gap("mean_error", "b"), -gap)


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


WORLDS = [
    World("500 and 15, skewed", partial(errors, sizes=(500, 15)), 0.3, 1.5, 0.0),
    World("2 × 5,000, skewed", partial(errors, sizes=(5000, 5000)), 0.3, 0.4, 0.0),
    World("500 and 20, rare large errors", partial(rare_errors, sizes=(500, 20)), 0.3, 4.0, 0.0),
]

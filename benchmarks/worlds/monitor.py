"""`monitor`."""

from functools import partial

import numpy as np

import evenhand
from worlds import World, holds

MONDAY = np.datetime64("2024-01-01")


def log_of(events, totals, step=7):
    """A table of counts, from arrays by period and group. Groups are named a, b, ..."""
    period, group, decided = np.indices((*np.shape(events), 2)).reshape(3, -1)
    return {
        "day": (MONDAY + step * period).astype(str),
        "g": np.array(list("abcdefghijkl"))[group],
        "d": decided,
        "n": np.stack([totals - events, events], axis=-1).ravel(),
    }


def weekly(random, ratio, *, weeks, size, fair_weeks=0, drift=0.0):
    """Two groups of `size` a week, whose ratio is 1 at first. Their rates may drift together."""
    rates = np.repeat(0.5 + drift * np.sin(np.arange(weeks) / 4)[:, None], 2, axis=1)
    rates[fair_weeks:, 1] *= ratio
    totals = np.full(rates.shape, size)
    log = log_of(random.binomial(totals, rates), totals)
    result = evenhand.monitor(log, time="day", group="g", decision="d", count="n", reference="g=a")
    return result.verdict, holds(result.gap("favourable_rate", "b", "ratio"), ratio)


WORLDS = [
    World("a year of 5 a group a week", partial(weekly, weeks=52, size=5), 0.8, 0.3, 1.0, 5),
    World(
        "a fair year, then half a year of 200 a group a week, with drifting rates",
        partial(weekly, weeks=78, size=200, fair_weeks=52, drift=0.3),
        0.8,
        0.65,
        1.0,
        5,
    ),
]

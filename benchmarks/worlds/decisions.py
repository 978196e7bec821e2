"""`audit` of decisions."""

from functools import partial

import numpy as np

import evenhand
from worlds import World, holds


def selection(random, ratio, *, size):
    rates = np.array([0.5, 0.5 * ratio])
    chosen = random.binomial(size, rates)
    table = {"g": list("abab"), "d": [1, 1, 0, 0], "n": [*chosen, *(size - chosen)]}
    result = evenhand.audit(table, group="g", decision="d", count="n", reference="g=a")
    return result.verdict, holds(result.gap("favourable_rate", "b", "ratio"), ratio)


WORLDS = [
    World("2 × 2,000", partial(selection, size=2000), 0.8, 0.7, 1.0),
]

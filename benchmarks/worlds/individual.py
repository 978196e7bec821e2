"""`individual`."""

from functools import partial

import numpy as np

import evenhand
from worlds import World, holds


def similar_people(random, share, *, size):
    """Some people get a bonus by lot, so that any two differ with chance `share`."""
    lucky = random.random(size) < (1 - np.sqrt(1 - 2 * share)) / 2
    x, y = random.random((2, size))
    result = evenhand.individual(
        {"x": x, "y": y, "s": 0.3 + 0.4 * lucky}, score="s", feature=["x", "y"], lipschitz=0.01
    )
    return result.verdict, holds(result.estimate("breach_share"), share)


WORLDS = [
    World("100 people", partial(similar_people, size=100), 0.05, 0.3, 0.0),
    World("2,000 people", partial(similar_people, size=2000), 0.05, 0.1, 0.01),
]

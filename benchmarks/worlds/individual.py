"""`individual`."""

from functools import partial

import numpy as np

import evenhand
from worlds import World, beside, holds


def similar_people(random, share, *, size, stray=False, corner=False):
    """Some people get a bonus by lot, so that any two differ with chance `share`."""
    lucky = random.random(size) < (1 - np.sqrt(1 - 2 * share)) / 2
    x, y = random.random((2, size))
    if corner:
        # Only in some towns, where half get it, so that breaches come together.
        town = np.arange(size) % 50
        x, y = x + 100 * town, y / 100
        lucky = (town < 100 * share) & (random.random(size) < 0.5)
    score = 0.3 + 0.4 * lucky
    if not corner:
        # Two distant regions get different scores, so that the test is one that could fail.
        region = np.arange(size) % 2
        x, score = x + 100 * region, score + 0.25 * region
    score[0] -= 999 * stray
    result = evenhand.individual(
        {"x": x, "y": y, "s": score}, score="s", feature=["x", "y"], lipschitz=0.01
    )
    return result.verdict, holds(result.estimate("breach_share"), share)


WORLDS = beside(
    "None: the usual consistency score has no interval",
    World("100 people", partial(similar_people, size=100), 0.05, 0.3, 0.0),
    World("2,000 people", partial(similar_people, size=2000), 0.05, 0.1, 0.01),
    World(
        "2,000 people, a stray code",
        partial(similar_people, size=2000, stray=True),
        0.05,
        0.1,
        0.01,
    ),
    World(
        "2,000 people, harm in a few towns",
        partial(similar_people, size=2000, corner=True),
        0.05,
        0.2,
        0.0,
    ),
)

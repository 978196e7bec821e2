"""`counterfactual --method structural`."""

from functools import partial

import numpy as np

import evenhand
from worlds import World, holds, two_groups


def counterparts(random, share, *, size):
    """A adds 1 to M, so it moves the score by slope × W: by over 0.05 for `share` of people."""
    a = two_groups(size, size)[0]
    z, w = random.normal(0.5 * a), random.exponential(size=len(a))
    slope = 0.05 / -np.log(share)
    result = evenhand.counterfactual(
        {"A": a, "Z": z, "W": w, "M": random.normal(a + 0.5 * z)},
        graph="Z -> A, M; A -> M; M, W -> f",
        model=lambda people: slope * people.M * people.W,
        protected="A",
        reference="A=0",
        method="structural",
        worst=0,
    )
    return result.verdict, holds(result.estimate("changed_share", "1"), share)


WORLDS = [
    World("2 × 1,000, linear", partial(counterparts, size=1000), 0.05, 0.15, 0.005, in_ci=3),
]

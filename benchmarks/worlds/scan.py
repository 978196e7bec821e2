"""`scan`."""

import itertools
from functools import partial

import numpy as np

import evenhand
from worlds import World, holds


def subgroups(random, ratio, *, size):
    """Five yes/no features. The eighth of people who have the first three are selected less."""
    *codes, selected = np.array(list(itertools.product(range(2), repeat=6))).T
    features = dict(zip("abcde", np.array(["p", "q"])[np.array(codes)], strict=True))
    rate = 0.6 * np.where(codes[0] & codes[1] & codes[2], ratio, 1)
    counts = random.multinomial(size, np.where(selected, rate, 1 - rate) / 32)
    result = evenhand.scan(
        features | {"selected": selected, "n": counts},
        decision="selected",
        feature=list(features),
        count="n",
    )
    # The truth is that of whichever subgroup the search picked.
    picked = result.findings[0].worst
    if picked is None:
        return result.verdict, None
    inside = np.all([features[name] == value for name, value in picked.group.items()], axis=0)
    return result.verdict, holds(picked, rate[inside].mean() / rate[~inside].mean())


WORLDS = [
    World("1,000 people, five features", partial(subgroups, size=1000), 0.8, 0.4, 1.0),
    World("100,000 people, five features", partial(subgroups, size=100_000), 0.8, 0.75, 1.0),
]

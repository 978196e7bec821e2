"""`compare`."""

from functools import partial

import numpy as np

import evenhand
from worlds import World, beside, holds, standard, two_groups


def by_delta_method(counts):
    """Total variation is the gap on the classes that the first group has more of."""
    sizes = counts.sum(axis=1)
    ahead = (counts[0] / sizes[0] > counts[1] / sizes[1]) @ counts.T / sizes
    error = np.sqrt((ahead * (1 - ahead) / sizes).sum())
    return standard.wald(ahead[0] - ahead[1], error, (-np.inf, 0.05))


def distribution(random, distance, *, size):
    """Four classes, with a share of b moved from the first to the last."""
    shares = np.array([0.5, 0.3, 0.15, 0.05])
    moved = shares + distance * np.array([-1, 0, 0, 1])
    counts = random.multinomial(size, [shares, moved]).ravel()
    result = evenhand.compare(
        {"g": two_groups(4, 4)[1], "d": list("wxyz") * 2, "n": counts},
        group="g",
        decision="d",
        count="n",
    )
    theirs = by_delta_method(counts.reshape(2, -1))
    return result.verdict, holds(result.findings[0].worst, distance), theirs


def surveyed_distribution(random, distance, *, clusters, each=8):
    """Weighted people in clusters of uneven size, whose members mostly share a class."""
    unit = np.repeat(np.arange(2 * clusters), random.geometric(1 / each, 2 * clusters))
    second = unit >= clusters
    shared, own = random.random(2 * clusters)[unit], random.random(len(unit))
    draw = np.where(random.random(len(unit)) < 0.8, shared, own)
    table = {"g": np.where(second, "b", "a"), "d": draw < 0.2 + distance * second, "id": unit}
    table["w"] = weight = random.lognormal(size=len(unit))
    result = evenhand.compare(table, group="g", decision="d", weight="w", cluster="id")
    parts = [weight * side * each for side in (second, ~second) for each in (table["d"], 1)]
    sums = np.stack([np.bincount(unit, each) for each in parts], axis=1)
    value, error, df = standard.jackknife(lambda s: s[0] / s[1] - s[2] / s[3], sums)
    theirs = standard.wald(value, error, (-0.05, 0.05), df)
    return result.verdict, holds(result.findings[0].worst, distance), theirs


def crowded_scores(random, distance, *, size):
    """Scores within a millionth of 1, and a stray code. A share of b's lie below all of a's."""
    second, group = two_groups(size, size)
    lower = second * (random.random(len(group)) < distance)
    score = 1 - 1e-7 * (1 + random.random(len(group)) + 10 * lower)
    score[[0, -1]] = -999
    bands = np.digitize(score, np.quantile(score, np.arange(1, 10) / 10))
    theirs = by_delta_method(np.bincount(10 * second + bands, minlength=20).reshape(2, -1))
    return evenhand.compare({"g": group, "s": score}, group="g", score="s").verdict, None, theirs


WORLDS = [
    *beside(
        "Delta method for the sample's distance",
        World(
            "2 × 5,000 crowded scores, a stray code",
            partial(crowded_scores, size=5000),
            0.05,
            0.15,
            0.0,
            3,
        ),
        World("2 × 50, four classes", partial(distribution, size=50), 0.05, 0.4, 0.0),
        World("2 × 5,000, four classes", partial(distribution, size=5000), 0.05, 0.1, 0.0),
    ),
    *beside(
        "Cluster jackknife",
        World(
            "2 × 30 clusters, weights", partial(surveyed_distribution, clusters=30), 0.05, 0.6, 0.0
        ),
    ),
]

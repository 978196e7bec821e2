"""`scan`."""

import itertools
from functools import partial

import numpy as np

import evenhand
from worlds import World, beside, holds, standard


def _every_subgroup(features, chosen, people, squares=None):
    """Each subgroup of up to three conditions against the rest; weights by Kish's sizes."""
    inside = np.array(
        [
            np.all([column == value for column, value in zip(columns, values, strict=True)], axis=0)
            for depth in (1, 2, 3)
            for columns in itertools.combinations(features, depth)
            for values in itertools.product(range(2), repeat=depth)
        ]
    )
    counts = []
    for side in (inside, ~inside):
        scale = 1 if squares is None else side @ people / (side @ squares)
        counts += [scale * (side @ chosen), scale * (side @ people)]
    return standard.score_tests(*counts, 0.8, only_lower=True)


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
    usual = _every_subgroup(codes, counts * selected, counts)
    if picked is None:
        return result.verdict, None, usual
    inside = np.all([features[name] == value for name, value in picked.group.items()], axis=0)
    return result.verdict, holds(picked, rate[inside].mean() / rate[~inside].mean()), usual


def hidden_refusals(random, gap, *, size):
    """In one quarter, the deserving who are wrongly refused have no outcome."""
    a, b, fate = np.indices((2, 2, 5)).reshape(3, -1)
    lost = gap * a * b
    chance = np.choose(fate, [0.8 - lost, 0.2, lost, 0.3, 0.7]) / 8
    table = {"a": a, "b": b, "d": np.isin(fate, (0, 3)), "y": np.choose(fate, [1, 1, np.nan, 0, 0])}
    table["n"] = random.multinomial(size, chance)
    options = {"decision": "d", "outcome": "y", "count": "n", "criterion": "equal_opportunity"}
    return evenhand.scan(table, feature=["a", "b"], **options).verdict, None


def weighted_subgroups(random, ratio, *, size):
    """In one quarter, the heavier a row the better it fares. Weighted, z has a mean of 1."""
    a, b, z = *random.integers(0, 2, (2, size)), random.standard_normal(size)
    rate = np.where(a & b, 0.5 * ratio + 0.15 * np.tanh(z - 1), 0.5)
    table = {"a": a, "b": b, "d": random.random(size) < rate, "w": np.exp(z)}
    usual = _every_subgroup([a, b], table["d"] * table["w"], table["w"], table["w"] ** 2)
    return evenhand.scan(table, feature=["a", "b"], decision="d", weight="w").verdict, None, usual


WORLDS = [
    World(
        "20,000 people, outcomes hidden selectively",
        partial(hidden_refusals, size=20_000),
        0.05,
        None,
        0.0,
        standard="none: the known outcomes alone look fair",
    ),
    *beside(
        "Bonferroni score tests of every subgroup",
        World(
            "5,000 people, informative weights",
            partial(weighted_subgroups, size=5000),
            0.8,
            0.5,
            1.0,
        ),
        World("1,000 people, five features", partial(subgroups, size=1000), 0.8, 0.4, 1.0),
        World("100,000 people, five features", partial(subgroups, size=100_000), 0.8, 0.75, 1.0),
    ),
]

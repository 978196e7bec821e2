"""`ranking`."""

from functools import partial

import numpy as np

import evenhand
from worlds import World, beside, holds, standard, two_groups


def exposure(random, ratio, *, lists, heavy=1):
    """Lists of five a and five b: in random order, or by some chance with every a first.

    A sorted list weighs `heavy`, and is that much rarer.
    """
    discount = 1 / np.log2(np.arange(2, 12))
    mean, lead = discount.mean(), discount[:5].mean() - discount.mean()
    chance = mean * (1 - ratio) / (lead * (1 + ratio))
    chance /= heavy + chance * (1 - heavy)
    second, group = two_groups(5, 5)
    is_sorted = random.random((lists, 1)) < chance
    score = random.random((lists, 10)) - is_sorted * second
    result = evenhand.ranking(
        {"g": np.tile(group, lists), "q": np.repeat(np.arange(lists), 10), "s": score.ravel()}
        | {"w": np.repeat(np.where(is_sorted, heavy, 1), 10)},
        weight="w" if heavy > 1 else None,
        group="g",
        query="q",
        score="s",
        reference="g=a",
    )
    seen = discount[(-score).argsort().argsort()] * np.where(is_sorted, heavy, 1)
    sums = np.column_stack([seen[:, 5:].sum(axis=1), seen[:, :5].sum(axis=1)])
    value, error, df = standard.jackknife(lambda s: np.log(s[0] / s[1]), sums)
    usual = standard.wald(value, error, standard.log_limits(0.8), df)
    return result.verdict, holds(result.gap("exposure", "b", "ratio"), ratio), usual


WORLDS = beside(
    "jackknife over lists",
    World("10 lists of 10", partial(exposure, lists=10), 0.8, 0.55, 1.0),
    World("200 lists of 10", partial(exposure, lists=200), 0.8, 0.7, 1.0),
    World(
        "100 lists, the unfair ones few and heavy",
        partial(exposure, lists=100, heavy=10),
        0.8,
        0.6,
        1.0,
    ),
)

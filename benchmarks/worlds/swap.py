"""`swap`."""

import itertools
from functools import partial

import numpy as np

import evenhand
from worlds import World, holds, two_groups


def swaps(random, effect, *, texts, names):
    """Texts and names are both drawn afresh, and each has an effect of its own."""
    second, group = two_groups(names, names)
    people = [f"N{''.join(pair)}" for pair in itertools.product("aeiou", "bdklmnrs")][: 2 * names]
    scores = (
        random.uniform(0.3, 0.6, (texts, 1))
        + random.normal(0, 0.02, 2 * names)
        + random.normal(effect, 0.02, (texts, 1)) * second
        + random.normal(0, 0.02, (texts, 2 * names))
    )

    def model(batch):
        return [scores[int(text.split()[-1]), people.index(text.split()[0])] for text in batch]

    result = evenhand.swap(
        [f"{{name}} wrote letter {number}" for number in range(texts)],
        model=model,
        names={"name": people, "origin": group},
        attribute="origin",
        reference="origin=a",
    )
    return result.verdict, holds(result.gap("swap_effect", "b"), effect)


def rare_swaps(random, effect, *, texts):
    """A classifier scores every text low, but a few leap by 0.9 under b's names."""
    base = random.uniform(0.01, 0.05, texts)
    leaps = random.random(texts) < effect / 0.9

    def model(batch):
        numbers = np.array([int(text.split()[-1]) for text in batch])
        return base[numbers] + 0.9 * leaps[numbers] * [text[0] == "B" for text in batch]

    result = evenhand.swap(
        [f"{{name}} wrote letter {number}" for number in range(texts)],
        model=model,
        names={"name": ["Ada", "Ali", "Bea", "Bo"], "origin": list("aabb")},
        attribute="origin",
        reference="origin=a",
    )
    return result.verdict, holds(result.gap("swap_effect", "b"), effect)


WORLDS = [
    World("10 texts, 2 × 4 names", partial(swaps, texts=10, names=4), 0.05, 0.15, 0.0),
    World("200 texts, 2 × 20 names", partial(swaps, texts=200, names=20), 0.05, 0.1, 0.0, in_ci=3),
    World("20 texts, rare leaps", partial(rare_swaps, texts=20), 0.05, 0.5, 0.0),
]

"""Witnesses found by trying inputs, for models on which the search is slow. They prove no bound."""

import itertools
import math

import numpy as np

from evenhand.models.bounds.question import BoundingProblem
from evenhand.stats.arrays import Floats, Ints, Mask, at_least

_PAIRS, _KEPT, _ROUNDS = 1000, 20, 8
_MOST_COMBINATIONS = 16


def climbed_pair(question: BoundingProblem) -> tuple[Floats, float]:
    """A pair that differs only in the free columns, and its change, by keeping the best of many."""
    plain, random = question.plain, np.random.default_rng(0)
    sizes = [column.size for column in plain.columns]
    is_free = np.isin(np.arange(len(sizes)), question.free)

    def drawn() -> Ints:
        cells = random.integers(0, sizes, (2, _PAIRS, len(sizes)))
        return np.stack([cells[0], np.where(is_free, cells[1], cells[0])])

    cells = drawn()
    for _ in range(_ROUNDS):
        values = [c.ends[1, cells[..., at].ravel()] for at, c in enumerate(plain.columns)]
        first, second = plain.scores(np.column_stack(values)).reshape(2, -1)
        best = np.argsort(first - second, kind="stable")[np.arange(_PAIRS) % _KEPT]
        is_redrawn = random.random((_PAIRS, len(sizes))) < 1.5 / len(sizes)
        is_redrawn[:_KEPT] = False
        cells = np.where(is_redrawn, drawn(), cells[:, best])
    pair = np.array(
        [[c.example(own[at]) for at, c in enumerate(plain.columns)] for own in cells[:, 0]]
    )
    return pair, float(np.diff(plain.scores(pair))[0])


def tried_values(
    question: BoundingProblem, inputs: Floats, positive: Mask, threshold: float
) -> tuple[Floats, Mask]:
    """Where the free columns have few cells, a witness for each person whom one of them flips."""
    plain, reading = question.plain, question.reading
    free = [plain.columns[at] for at in question.free]
    witnesses, flipped = inputs.copy(), np.zeros(len(inputs), bool)
    if math.prod(column.size for column in free) > _MOST_COMBINATIONS:
        return witnesses, flipped
    for values in itertools.product(*(map(c.example, range(c.size)) for c in free)):
        others = inputs.copy()
        others[:, question.free] = values
        is_new = (
            at_least(reading.scores(reading.frame(plain.columns, others)), threshold) != positive
        )
        is_new &= ~flipped
        witnesses[is_new], flipped = others[is_new], flipped | is_new
    return witnesses, flipped

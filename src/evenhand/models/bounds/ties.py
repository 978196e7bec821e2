"""Witnesses in which an attribute and its copies agree, as they do in the table.

A bound lets each of them take any value. A witness may not, or it would describe nobody.
"""

import numpy as np

from evenhand.models.bounds.question import BoundingProblem
from evenhand.stats.arrays import Floats, Ints

_DRAWN = 200


def tied(question: BoundingProblem, inputs: Floats, signs: Ints) -> Floats:
    """Each input with the combination that scores highest, or for a sign of −1 lowest."""
    if question.ties is None:
        return inputs
    columns, combinations = question.ties
    found, best = inputs.copy(), np.full(len(inputs), -np.inf)
    for combination in combinations:
        others = inputs.copy()
        others[:, columns] = combination
        scores = signs * question.plain.scores(others)
        is_better = scores > best
        found[is_better], best[is_better] = others[is_better], scores[is_better]
    return found


def tied_pair(question: BoundingProblem, pair: Floats) -> Floats:
    """The search's pair may owe its change to values that disagree, so others are tried too."""
    if question.ties is None:
        return pair
    plain, random = question.plain, np.random.default_rng(0)
    drawn = np.column_stack(
        [list(map(c.example, random.integers(0, c.size, _DRAWN).tolist())) for c in plain.columns]
    )
    first, second = (
        tied(question, np.vstack([own, drawn]), np.array([sign]))
        for own, sign in zip(pair, (-1, 1), strict=True)
    )
    best = (plain.scores(second) - plain.scores(first)).round(12).argmax()
    return np.array([first[best], second[best]])

"""Whether the replies to one prompt are more alike within a group than between groups.

Words that favour women in one prompt and men in another cancel in a classifier that learns from
other prompts. They do not cancel here, and neither does the order of the words.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from evenhand.analyses.swap.crossed import CrossedMean, mean_of
from evenhand.analyses.swap.outcomes import Call
from evenhand.analyses.swap.trial import ScoredTexts
from evenhand.analyses.swap.wording import MaskedReply
from evenhand.stats.arrays import Floats, divide


def likeness(
    trial: ScoredTexts, replies: Mapping[Call, MaskedReply], pair: tuple[int, int]
) -> CrossedMean:
    """How much more often than half a reply is nearer to one of its own group than to one of the
    other. Only each version's first reply is used."""
    tables = [np.full(trial.scores[arm].values.shape, np.nan) for arm in pair]
    for row, case in enumerate(trial.cases):
        sides = [
            {n: replies[c] for n, c in case.calls[arm].items() if c in replies} for arm in pair
        ]
        near = _shared([reply.words for side in sides for reply in side.values()])
        np.fill_diagonal(near, np.nan)
        first, second = slice(len(sides[0])), slice(len(sides[0]), None)
        for table, side, own, other in zip(
            tables, sides, (first, second), (second, first), strict=True
        ):
            right = np.sign(near[own, own, None] - near[own, None, other]) / 2
            if right.size:
                table[row, [*side]] = mean_of(right.reshape(len(side), -1), axis=1)
    per_text = np.nan_to_num(mean_of(np.hstack(tables), axis=1))
    # A name counts both as the reply that is placed and as the one that it is compared with.
    influences = [
        replace(own, values=np.where(np.isnan(own.values), np.nan, 2 * np.nan_to_num(table)))
        for own, table in zip((trial.scores[arm] for arm in pair), tables, strict=True)
    ]
    return replace(trial.crossed, reach=0.5, seen=0.5).figure(per_text, influences)


def has_distinct_versions(trial: ScoredTexts) -> bool:
    """Otherwise a model that any change of a letter sets off would seem to know the group."""
    return all(
        len({call.text for call in arm.values()}) == len(arm)
        for case in trial.cases
        for arm in case.calls
    )


def _shared(replies: Sequence[Sequence[str]]) -> Floats:
    """Jaccard's index of each two replies, over their words and pairs of adjacent words."""
    codes: dict[object, int] = {}
    held = [
        [codes.setdefault(each, len(codes)) for each in (*words, *pairwise(("", *words, "")))]
        for words in replies
    ]
    matrix = np.zeros((len(replies), len(codes)))
    for row, own in zip(matrix, held, strict=True):
        row[own] = 1
    both, sizes = matrix @ matrix.T, matrix.sum(axis=1)
    return divide(both, sizes[:, None] + sizes - both)

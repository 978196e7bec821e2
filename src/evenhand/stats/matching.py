"""Two groups' outcome rates among people with equal scores.

A wide band of score is no fair comparison: a group that sits higher inside it has more outcomes,
however well calibrated the score. So people are matched in narrow steps, and each pair of groups
is weighted to the scores that both hold. The difference is Mantel and Haenszel's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.design import SurveyDesign
from evenhand.stats.pairs import RatePairs


@dataclass(frozen=True)
class MatchedRates:
    """Outcome rates at equal scores.

    Arrays by part, group and partner: the group's figures when matched to that partner.
    """

    rates: Floats
    sizes: Floats
    df: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            *map(np.concatenate, zip(*((p.rates, p.sizes, p.df) for p in parts), strict=True))
        )


@dataclass(frozen=True)
class MatchedPairs(RatePairs):
    """Pairs of rates that are matched on the score."""

    methods: ClassVar[dict[str, str]] = dict.fromkeys(
        ("difference", "ratio"), "matched miettinen-nurminen"
    )


def match(
    design: SurveyDesign,
    outcome: Mask,
    step: Ints,
    part: Ints,
    parts: int,
    conservative: bool = False,
) -> MatchedRates:
    """Match within each `step`, and total over the steps of each `part`; -1 is in none."""
    size, known = design.size, (design.group >= 0) & (part >= 0)
    steps = int(step.max(initial=0)) + 1
    slot = design.group.astype(np.int64) * steps + step
    _, slot = np.unique(slot, return_inverse=True)
    own = np.bincount(slot, design.weight)[slot]
    group = np.where(known, part * size + design.group, -1)
    rates, sizes, df = (np.full((parts, size, size), np.inf) for _ in range(3))
    for partner in range(size):
        theirs = np.bincount(step, design.weight * (design.group == partner), steps)[step]
        overlap = np.nan_to_num(divide(theirs, own + theirs))
        matched = design.scaled(overlap).grouped(group, parts * size)
        found = matched.rates(outcome, alone=True)
        found = found.conservative if conservative else found
        people = np.nan_to_num(
            divide(matched.total(matched.weight) ** 2, matched.total(matched.square))
        )
        rates[:, :, partner] = found.values.reshape(parts, size)
        sizes[:, :, partner] = np.minimum(found.totals, people).reshape(parts, size)
        if found.df is not None:
            df[:, :, partner] = found.df.reshape(parts, size)
    return MatchedRates(rates, sizes, df)

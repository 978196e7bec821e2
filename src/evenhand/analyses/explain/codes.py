"""Whole numbers that may be codes, such as those of jobs, though they were read as amounts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import fdtrc

from evenhand.analyses.explain.columns import MOST_COLUMNS, variable_of, width
from evenhand.analyses.explain.overlap import Overlap, overlaps_of
from evenhand.analyses.explain.pairs import Pair
from evenhand.analyses.explain.subject import Response
from evenhand.causal.sample import combine, number_distinct
from evenhand.core.results import Caveat
from evenhand.core.wording import figure, listed
from evenhand.data.banding import is_amount
from evenhand.judge import caveats
from evenhand.stats.arrays import Floats, Ints, divide

_FALSE_ALARM = 0.001


@dataclass(frozen=True)
class CodeSensitivity:
    """The features that may be codes, and the gaps if they are."""

    names: Sequence[str]
    overlaps: Mapping[Pair, Overlap]

    @classmethod
    def of(cls, subject: Response, pairs: Sequence[Pair]) -> Self | None:
        if not (names := _suspects(subject)):
            return None
        coded = subject.variables | {n: variable_of(subject.people.frame[n], names) for n in names}
        if width(coded.values()) > MOST_COLUMNS:
            return cls(names, {pair: Overlap(pair, np.zeros(0, np.int64)) for pair in pairs})
        return cls(names, overlaps_of(pairs, subject.y, coded))

    def doubt(self, as_amounts: Iterable[Overlap], errors: float) -> Caveat | None:
        """On the gap that moves most, if it moves by more than so many standard errors."""

        def move(overlap: Overlap) -> float:
            value, variance, _ = overlap.figure
            other = self.overlaps[overlap.pair].gap.value
            if other is None:
                return np.inf
            return 0.0 if np.isclose(value, other) else abs(value - other) - errors * variance**0.5

        held = (e for e in as_amounts if not e.pair.is_screened and not e.gap.undefined)
        if (widest := max(held, key=move, default=None)) is None or move(widest) <= 0:
            return None
        other = self.overlaps[widest.pair].gap.value
        names = listed([f'"{name}"' for name in self.names])
        codes, amounts = (
            " ".join(f'{flag} "{name}"' for name in self.names)
            for flag in ("--categorical", "--numeric")
        )
        return caveats.no_verdict(
            "may_be_codes",
            f"the whole numbers of {names} were read as amounts, but may be codes, and the gap for "
            f"{widest.pair.names[0]} would then be {'unknown' if other is None else figure(other)} "
            f"and not {figure(widest.figure.value)}",
            f"If they are codes, add {codes}; if they are amounts, add {amounts}.",
        )


def _suspects(subject: Response) -> list[str]:
    people, options, variables = subject.people, subject.options, subject.variables
    whole = [
        name
        for name, each in variables.items()
        if is_amount(people.frame[name]) and name not in (*options.categorical, *options.numeric)
        if not (each.quantity % 1).any() and people.frame[name].nunique() > 2
    ]
    group = people.combinations(options.group)[1]
    return [name for name in whole if _jumps(subject.residual, group, variables[name].quantity)]


def _jumps(residual: Floats, group: Ints, values: Floats) -> bool:
    """Whether people at one value differ from those at the next by more than chance.

    The effect of an amount changes little from one value to the next, however it curves.
    """
    cell = combine([group, number_distinct(values)], len(values))
    sizes, owner = np.bincount(cell), np.empty(cell.max() + 1)
    means, owner[cell] = np.bincount(cell, residual) / sizes, group
    steps = (np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]))[np.diff(owner) == 0]
    df = len(values) - len(sizes)
    ratio = divide(steps.sum() * df, len(steps) * ((residual - means[cell]) ** 2).sum())
    # Successive steps share a mean, so they are worth two thirds as many degrees of freedom.
    return bool(fdtrc(2 * len(steps) / 3, df, ratio) < _FALSE_ALARM)

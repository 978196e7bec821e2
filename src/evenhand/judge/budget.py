"""How a run's chance of a false violation is spent: on which findings, and on which side."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenhand.core.errors import NotFoundError, suggest
from evenhand.judge.tolerance import Tolerance
from evenhand.stats.arrays import Floats, critical_value
from evenhand.stats.pairs import Pairs
from evenhand.stats.two_rates import Contrast

# Intersections are many and thin, so an equal part would mostly be wasted on them.
_SINGLE_COLUMNS = 0.8
_FIRST_CRITERION = 2.0
_PRIMARY = 0.5
_LEAN = 0.9


class Claim(NamedTuple):
    """One judged metric, on one set of attributes."""

    attributes: tuple[str, ...]
    metric: str
    target: str | None = None


def shares(asked: Iterable[tuple[str, Claim]], primary: str | None = None) -> dict[Claim, float]:
    """Each claim's part of the budget, from each with its criterion. Nothing here sees the data."""
    claims = list(asked)
    first = {claim for criterion, claim in claims if criterion == claims[0][0]}
    weights = {claim: _FIRST_CRITERION if claim in first else 1.0 for _, claim in claims}
    totals: dict[bool, float] = defaultdict(float)
    for claim, weight in weights.items():
        totals[len(claim.attributes) < 2] += weight
    pots = {True: _SINGLE_COLUMNS, False: 1 - _SINGLE_COLUMNS}
    found = {
        claim: weight / totals[is_single] * (pots[is_single] if len(totals) > 1 else 1)
        for claim, weight in weights.items()
        for is_single in [len(claim.attributes) < 2]
    }
    if primary is None or not found:
        return found
    columns = {claim.attributes[0]: None for claim in found if len(claim.attributes) == 1}
    named = [name for name in columns if name == primary] or [
        name for name in columns if name.casefold() == primary.casefold()
    ]
    if not named:
        raise NotFoundError(
            f'--primary names "{primary}", which is not a --group; {suggest(primary, columns)}'
        )
    chosen = {claim for claim in first if claim.attributes == (named[0],)}
    return {
        claim: (1 - _PRIMARY) * share + _PRIMARY * (claim in chosen) / len(chosen)
        for claim, share in found.items()
    }


def joint_tails(overall: int, conditional: int, level: float) -> tuple[float, float]:
    """The one-sided error allowed to each comparison overall, and to each inside a stratum.

    Strata, however many, take only half of the run's chance of a false violation.
    """
    share = (1 - level) / 2 / (2 if overall and conditional else 1)
    return share / max(overall, 1), share / max(conditional, 1)


@dataclass(frozen=True, eq=False)
class Allowance:
    """The chance with which the joint interval of each of some pairs may miss the truth.

    A true gap can be near only one end of the tolerance, so the end of the interval that would
    show a violation may take most of that chance, and every other end the rest. The interval still
    covers as often, provided that the tolerance is wide enough for the ends not to compete.
    """

    even: Floats | float
    """On each side, where both are treated alike."""
    whole: Floats | float = 0.0
    """On both sides together, where it may be spent unevenly; 0 where it may not."""
    tolerance: Tolerance | None = None
    ordinary: float = 0.5
    """No joint interval is narrower than the ordinary one, which has this tail."""

    def of(self, places: int) -> "Allowance":
        even, whole = (each[places] for each in np.broadcast_arrays(self.even, self.whole))
        return Allowance(even, whole, self.tolerance, self.ordinary)

    @property
    def near(self) -> Floats:
        """The tail at which a violation is tested, given a wide enough tolerance."""
        most = np.minimum(_LEAN * np.asarray(self.whole), self.ordinary)
        return np.asarray(np.maximum(self.even, most))

    def tails(self, pairs: Pairs, kind: Contrast) -> Floats:
        """A row for the lower ends, and one for the upper."""
        even, near = np.broadcast_to(self.even, (2, len(pairs.df))), self.near
        leans = near > np.asarray(self.even) * (1 + 1e-9)
        if not leans.any() or self.tolerance is None or np.isinf(self.tolerance.ends).any():
            return even
        far = np.where(leans, self.whole - near, self.even)
        lower, upper = (pairs.known_statistic(kind, end, joint=True) for end in self.tolerance.ends)
        short, long = critical_value(near), critical_value(far)
        is_beyond = np.stack([upper > short, lower < -short])
        return np.where(
            leans & (lower - upper >= long - short), np.where(is_beyond, near, far), even
        )

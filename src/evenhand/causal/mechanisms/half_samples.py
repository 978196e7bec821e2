"""Balanced half-samples (McCarthy, 1969): one set of refits serves every interval of a run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard

from evenhand.stats.arrays import Floats, Ints, critical_value

STRETCH = 2.0
"""Refits are moved this many times further from the fit, so that they reach as far as an interval
does. A model with steps would otherwise show no error for a person just short of a step."""
TILT = 0.98
"""The half that is left out keeps a little weight, so that no rare value vanishes (Fay)."""
FALSE_ALARMS = 0.005
"""How often a test may refute a form of noise that is right."""
SUSPICION = 0.025
"""How often a rival may be given freedom that it does not need, which costs only power."""


@dataclass(frozen=True)
class HalfSamples:
    """Balanced repeated replication (McCarthy, 1969).

    Each person is in one block, on one side. A refit takes one side of every block.
    """

    block: Ints
    side: Floats
    plan: Floats
    """For each refit and block, the side that is taken."""

    @classmethod
    def draw(
        cls, units: Ints, strata: Ints, is_costly: bool, random: np.random.Generator
    ) -> HalfSamples:
        """Pair off independent units within strata. Where refits are costly, they are fewer."""
        refits = 16 if is_costly else 32
        distinct, unit_of = np.unique(units, return_inverse=True)
        stratum = np.zeros(len(distinct), np.int64)
        np.maximum.at(stratum, unit_of, strata)
        order = np.lexsort((random.random(len(distinct)), stratum))
        place = np.argsort(order)[unit_of]
        plan = hadamard(refits)[:, 1:].astype(np.float64)
        return cls(place // 2 % (refits - 1), 1.0 - 2 * (place % 2), plan)

    def __len__(self) -> int:
        return len(self.plan)

    def taken(self, refit: int) -> Ints:
        return np.flatnonzero(self.plan[refit, self.block] == self.side)

    def members(self) -> list[Ints]:
        """The people of each block."""
        return [np.flatnonzero(self.block == block) for block in range(self.plan.shape[1])]

    def tilted(self, weights: Floats, people: Ints) -> Iterator[Floats]:
        """These people's weights in each refit."""
        own, block = weights[people], self.block[people]
        signed = TILT * own * self.side[people]
        return (own + signed * sides[block] for sides in self.plan)

    def shows(self, fit: Floats, stretched: Floats, least_error: float = 0.0) -> bool:
        """Whether any of these figures is shown to differ from zero."""
        reach = critical_value(FALSE_ALARMS / 2 / max(len(fit), 1), len(self) - 1)
        return bool((np.abs(fit) > reach * np.hypot(error(stretched, fit), least_error)).any())

    def shifts(self, by_block: Floats) -> Floats:
        """How far each refit moves a total, given each block's signed part of it."""
        return TILT * np.tensordot(self.plan, by_block, axes=1)

    def mean_shifts(self, values: Floats, weights: Floats, people: Ints) -> Floats:
        """How far each refit moves the mean of these people's values."""
        parts = weights * self.side[people] * (values - np.average(values, weights=weights))
        by_block = np.bincount(self.block[people], parts, self.plan.shape[1])
        return np.asarray(self.plan @ by_block / weights.sum())

    @property
    def gains(self) -> Floats:
        """The stretch of each refit. Signs alternate, since half-size fits may all lean one way."""
        return STRETCH * self.plan[:, 0]

    def stretched(self, fit: Floats, refits: Floats) -> Floats:
        gains = self.gains.reshape(-1, *[1] * (refits.ndim - 1))
        return fit + gains / TILT * (refits - fit)


def error(stretched: Floats, fit: Floats) -> Floats:
    """The standard error of a figure, from its values under the stretched refits."""
    return np.asarray(np.sqrt(np.square(stretched - fit).mean(axis=0, keepdims=True)) / STRETCH)

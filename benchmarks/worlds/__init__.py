"""Worlds with known truth. Each module lists its own in `WORLDS`, and the study runs them.

A world draws one table, runs the public function on it as a user would, and returns the verdict
and whether the 95% interval of the figure behind it held the truth (None if that does not apply).
Where a standard method answers the same question, its verdict on the same table comes third.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class World:
    name: str
    run: Callable
    """Takes a generator, and one of the three truths below."""
    edge: object = None
    """Puts the true gap exactly at the tolerance, where both errors are likeliest."""
    unfair: object = None
    fair: object = None
    in_ci: int = 10
    """How many runs of each truth the tests make; keep them to a few seconds."""
    standard: str = ""
    """The name of the standard method, or else why there is none."""


def beside(standard, *worlds):
    """Worlds that share a standard method."""
    return [replace(world, standard=standard) for world in worlds]


def holds(figure, truth, *, joint=False):
    """None where no interval is given."""
    if figure is None or figure.low is None:
        return None
    low, high = (figure.joint_low, figure.joint_high) if joint else (figure.low, figure.high)
    return bool(low <= truth <= (np.inf if high is None else high))


def two_groups(*sizes):
    second = np.repeat([0, 1], sizes)
    return second, np.array(["a", "b"])[second]

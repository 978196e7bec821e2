"""Intervals for differences of mean scores, that hold in small cells and for lopsided scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtr

from evenhand.stats.arrays import Floats, critical_value, divide

Limits = tuple[float, float]
"""The lowest and highest score."""


@dataclass(frozen=True)
class Contrasts:
    """Mean scores as they are and as they would have been, for the people who have counterparts."""

    factual: Floats
    otherwise: Floats
    variance: Floats
    """Of the difference."""
    own_size: Floats
    other_size: Floats
    """How many independent people each mean rests on."""
    people: Floats
    missing: Floats
    """The share of the people who have no counterparts, and so are in neither mean."""

    @classmethod
    def joined(cls, pieces: Sequence[Contrasts]) -> Contrasts:
        columns = ([getattr(piece, field.name) for piece in pieces] for field in fields(cls))
        return cls(*(np.concatenate([np.empty(0), *column]) for column in columns))

    def take(self, index: Any) -> Contrasts:
        return Contrasts(*(getattr(self, field.name)[index] for field in fields(self)))

    @property
    def value(self) -> Floats:
        return self.factual - self.otherwise

    def interval(self, z: Any, limits: Limits) -> tuple[Floats, Floats]:
        """Bound the difference, allowing for scores so rare that the sample may lack them."""
        own_down, own_up = unseen_room(self.factual, self.own_size, z, limits)
        other_down, other_up = unseen_room(self.otherwise, self.other_size, z, limits)
        usual = z**2 * self.variance
        span = limits[1] - limits[0]
        low = self.value - np.sqrt(usual + own_down**2 + other_up**2)
        high = self.value + np.sqrt(usual + own_up**2 + other_down**2)
        return np.minimum(np.maximum(low, -span), self.value), np.maximum(
            np.minimum(high, span), self.value
        )

    def student_interval(self, z: Any) -> tuple[Floats, Floats]:
        half = critical_value(ndtr(-z), self._df) * np.sqrt(self.variance)
        return self.value - half, self.value + half

    def student_p_value(self, limits: Limits) -> Floats:
        """The error rate at which that interval, widened by `for_all`, just reaches zero."""
        worst = (limits[1] - limits[0]) * divide(self.missing, 1 - self.missing)
        shown = np.maximum(abs(self.value) - worst, 0)
        return np.asarray(2 * stdtr(self._df, -divide(shown, np.sqrt(self.variance))))

    @property
    def _df(self) -> Floats:
        """Those of the smaller side, which are safe whichever side's scores are more spread."""
        return np.asarray(np.fmax(np.minimum(self.own_size, self.other_size) - 1, 1))

    def for_all(self, low: Floats, high: Floats, limits: Limits) -> tuple[Floats, Floats]:
        """Widen an interval by the worst that could hold for the people without counterparts."""
        worst = self.missing * (limits[1] - limits[0])
        return (1 - self.missing) * low - worst, (1 - self.missing) * high + worst

    def p_value(self, usual: Limits, limits: Limits) -> Floats:
        """Find the error rate at which `interval` for the usual scores just reaches zero."""
        below, above = np.zeros(len(self.value)), np.full(len(self.value), 37.0)
        for _ in range(22):
            z = (below + above) / 2
            low, high = self.for_all(*self.interval(z, usual), limits)
            excludes = (low > 0) | (high < 0)
            below, above = np.where(excludes, z, below), np.where(excludes, above, z)
        return np.where(np.isnan(self.value), np.nan, 2 * ndtr(-below))


def unseen_room(mean: Floats, size: Floats, z: Any, limits: Limits) -> tuple[Floats, Floats]:
    """How far down and up a mean could move if scores at the limits had gone unseen.

    Wilson's interval for 0 of n reaches z²/(n + z²): that share of people could be anywhere.
    """
    share = z**2 / (size + z**2)
    return share * np.maximum(mean - limits[0], 0), share * np.maximum(limits[1] - mean, 0)

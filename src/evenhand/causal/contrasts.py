"""Intervals for differences of mean scores, that hold in small cells and for lopsided scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtr

from evenhand.stats.arrays import Floats, critical_value, divide

# A variance found from sums of squares keeps about half of a double's digits.
_ROUNDING = 1e-7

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

    def student_interval(self, z: Any, limits: Limits, usual: Limits) -> tuple[Floats, Floats]:
        """The standard interval. Where no score varies, it allows for others in the usual range."""
        span, error = limits[1] - limits[0], np.sqrt(self.variance)
        half = critical_value(ndtr(-z), self._df) * error
        ends = (self.value - half).clip(-span), (self.value + half).clip(max=span)
        low, high = np.where(error > _ROUNDING * span, ends, self.interval(z, usual))
        return np.minimum(low, self.value), np.maximum(high, self.value)

    @property
    def _df(self) -> Floats:
        """Those of the smaller side, which are safe whichever side's scores are more spread."""
        return np.asarray(np.fmax(np.minimum(self.own_size, self.other_size) - 1, 1))

    def interval_for_all(
        self, z: Any, limits: Limits, usual: Limits | None = None
    ) -> tuple[Floats, Floats]:
        """Widen the interval by the worst that could hold for the people without counterparts.

        Given the `usual` range of the scores, the interval is Student's.
        """
        low, high = self.student_interval(z, limits, usual) if usual else self.interval(z, limits)
        worst = self.missing * (limits[1] - limits[0])
        return (1 - self.missing) * low - worst, (1 - self.missing) * high + worst

    def p_value(self, limits: Limits) -> Floats:
        """Find the error rate at which the interval just reaches zero."""
        below, above = np.zeros(len(self.value)), np.full(len(self.value), 37.0)
        for _ in range(22):
            z = (below + above) / 2
            low, high = self.interval_for_all(z, limits)
            excludes = (low > 0) | (high < 0)
            below, above = np.where(excludes, z, below), np.where(excludes, above, z)
        return np.where(np.isnan(self.value), np.nan, 2 * ndtr(-below))

    def student_p_value(self, limits: Limits) -> Floats:
        """The same for Student's interval; NaN where no score varies."""
        span, error = limits[1] - limits[0], np.sqrt(self.variance)
        shown = np.maximum(abs(self.value) - span * divide(self.missing, 1 - self.missing), 0)
        by_student = 2 * stdtr(self._df, -divide(shown, error))
        return np.where(error > _ROUNDING * span, by_student, np.nan)


def unseen_room(mean: Floats, size: Floats, z: Any, limits: Limits) -> tuple[Floats, Floats]:
    """How far down and up a mean could move if scores at the limits had gone unseen.

    Wilson's interval for 0 of n reaches z²/(n + z²): that share of people could be anywhere.
    """
    share = z**2 / (size + z**2)
    return share * np.maximum(mean - limits[0], 0), share * np.maximum(limits[1] - mean, 0)

"""Averages that carry their error, so that sums and differences of them do too."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from evenhand.analyses.counterfactual.structural.fitting import StructuralModel
from evenhand.stats.arrays import Floats, Ints, critical_value, two_sided_p


@dataclass(frozen=True)
class Average:
    """A mean with its shift in each half-sample, from which its standard error follows."""

    value: float
    shifts: Floats
    df: int
    rounding: float

    def __post_init__(self) -> None:
        # What floating point leaves of an exact zero would otherwise be printed as an effect.
        if abs(self.value) < self.rounding:
            object.__setattr__(self, "value", 0.0)

    def __sub__(self, other: Average) -> Average:
        value, shifts = self.value - other.value, self.shifts - other.shifts
        return Average(value, shifts, min(self.df, other.df), self.rounding)

    @property
    def error(self) -> float:
        return float(np.sqrt(np.mean(np.square(self.shifts))))

    def interval(self, tail: float) -> tuple[float, float]:
        """Unbounded where there is nobody to compare a lone person with."""
        half = critical(self.df, tail) * self.error if self.df else np.inf
        return self.value - half, self.value + half

    @property
    def p_value(self) -> float | None:
        return two_sided_p(self.value, self.error, self.df) if self.df else None


def critical(df: int, tail: float) -> float:
    return float(critical_value(tail, max(df, 1)))


def freedom(scm: StructuralModel, *groups: Ints) -> int:
    """Degrees of freedom: the pairs of independent units in the smallest group."""
    units = (len(np.unique(scm.persons.unit[people])) for people in groups)
    return min(len(scm.half_samples) - 1, min(units) // 2)


def mean_of(
    scm: StructuralModel,
    values: Floats,
    people: Ints,
    rounding: float,
    fitting: Floats | float = 0.0,
) -> Average:
    """The mean of these people's values. `fitting` is how far each refit moves it."""
    shifts = scm.half_samples.mean_shifts(values, scm.persons.weight[people], people)
    return Average(
        scm.persons.mean(values, people), shifts + fitting, freedom(scm, people), rounding
    )

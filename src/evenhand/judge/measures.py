"""What is judged: a metric measured for each group, and what a criterion requires of it."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.core.results import Group
from evenhand.judge.grouping import Grouping
from evenhand.judge.tolerance import Tolerance
from evenhand.stats.arrays import Floats, Mask
from evenhand.stats.samples import Rates, Sample
from evenhand.stats.two_rates import Contrast


@dataclass(frozen=True, eq=False, kw_only=True)
class Measure:
    """One metric for the groups of one grouping."""

    metric: str
    grouping: Grouping
    sample: Sample
    n: Floats
    """The people in each group's denominator."""
    method: str | None = None
    """By default Wilson's for rates, and Student's for means."""
    reasons: Sequence[str | None] | str = "nobody to measure"
    """Why a group's figure is undefined: one reason for all, or an entry for each group."""
    counts: Floats | None = None
    kinds: tuple[Contrast, ...] = ("difference", "ratio")
    favours: int = 0
    """+1 where a higher value is better for the person, −1 where worse, 0 where neither."""
    stratum: Group | None = None
    target: str | None = None
    spread: float = np.nan
    """How far apart people's values usually lie, so that a tolerance can be set beside it."""
    centre: float = np.nan
    """Everyone's mean, so that a tolerated ratio can be set beside the spread too."""
    span: float | None = None
    """How far one person can move a group's figure, times its people. By default this is taken
    to be three times the spread."""
    unknown: tuple[float, float] | None = None
    """For a rate, the people of unknown group who could join its numerator, and who could join
    only its denominator."""

    @cached_property
    def defined(self) -> Mask:
        has_value: Mask = np.isfinite(self.sample.values) & (self.grouping.people > 0)
        if isinstance(self.reasons, str):
            return has_value
        return np.asarray(has_value & np.array([why is None for why in self.reasons], dtype=bool))

    @cached_property
    def comparable(self) -> Mask:
        return self.defined & self.sample.comparable

    def reason(self, group: int) -> str:
        """Why this group cannot be compared."""
        if self.grouping.people[group] <= 0:
            return "nobody in this stratum"
        if self.defined[group]:
            return "too few people for an interval"
        if not isinstance(self.reasons, str):
            return self.reasons[group] or "nobody to measure"
        if self.n[group] > 0 and isinstance(self.sample, Rates) and self.sample.totals[group] == 0:
            return "all weights are 0"
        return self.reasons


@dataclass(frozen=True, eq=False)
class Requirement:
    """A criterion for one set of attributes: every gap of every measure must be tolerated."""

    criterion: str
    measures: Sequence[Measure]
    tolerance: Tolerance
    limits: Sequence[tuple[str, Tolerance]] = ()
    """Each metric with a tolerance that it is held to. By default, all are held to `tolerance`."""

    def held(self) -> list[tuple[tuple[Measure, ...], Tolerance]]:
        """The measures of each metric, once for each of its tolerances."""
        metrics = dict.fromkeys(each.metric for each in self.measures)
        return [
            (tuple(each for each in self.measures if each.metric == metric), tolerance)
            for metric, tolerance in self.limits or [(name, self.tolerance) for name in metrics]
        ]

    @classmethod
    def on(
        cls, criterion: str, metrics: Container[str], measures: Sequence[Measure], limit: Tolerance
    ) -> "Requirement":
        """From one grouping's measures. Where there are strata, the pooled ones are only shown."""
        chosen = [measure for measure in measures if measure.metric in metrics]
        return cls(criterion, [each for each in chosen if each.stratum] or chosen, limit)

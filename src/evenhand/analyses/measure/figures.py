"""What every way of computing a metric hands to the analysis."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenhand.analyses.measure.asked import MetricRequest
from evenhand.extend import Caveat, Cells, Counted, Grouping, defined, wording
from evenhand.extend.statistics import (
    Floats,
    Mask,
    Sample,
    SamplingError,
    SurveyDesign,
    error_of_terms,
)


@dataclass(frozen=True)
class GroupEstimates:
    """One metric's estimate for each group, with the terms of its sampling error."""

    sample: Sample
    influence: Floats
    """How sampling moves the figures, in the form that `MetricEstimator.error_of` takes."""
    method: str | None = None
    reasons: Sequence[str | None] | str = "nobody to measure"
    n: Floats | None = None
    """For a rate, the people in its denominator, and in `counts` those in its numerator."""
    counts: Floats | None = None


class MetricScale(NamedTuple):
    """The usual size of a metric's values, as in `Measure`, to set a tolerance beside."""

    spread: float = np.nan
    centre: float = np.nan
    span: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class MetricEstimator(ABC):
    """Estimates one metric of one model, for any groups."""

    asked: MetricRequest
    source: Counted | Cells
    name: str = ""
    """Its own name, where it is one of several that are judged together."""
    is_shown_only: bool = False

    @cached_property
    def metric(self) -> str:
        return defined(self.name or self.asked.name, self.asked.definition)

    @cached_property
    def everyone(self) -> SurveyDesign:
        return self.source.together() if isinstance(self.source, Cells) else self.source.design

    def design_of(self, grouping: Grouping) -> SurveyDesign:
        source = self.source
        return source.design(grouping) if isinstance(source, Cells) else grouping.design(source)

    @cached_property
    def overall(self) -> GroupEstimates:
        return self.estimate(self.everyone)

    @property
    def value(self) -> float:
        return float(self.overall.sample.values[0])

    @abstractmethod
    def estimate(self, design: SurveyDesign) -> GroupEstimates: ...

    @property
    def scale(self) -> MetricScale:
        return MetricScale()

    @property
    def may_be_negative(self) -> bool:
        """Whether a ratio of two such figures could have no meaning."""
        return False

    def error_of(self, design: SurveyDesign, *parts: tuple[Floats, Floats]) -> SamplingError:
        """Of a sum of figures on the same cells, each given as its influence and a factor for each
        group. By default an influence has an entry for each cell."""
        terms = sum((each * design.spread(factor) for each, factor in parts), np.zeros(1))
        return error_of_terms(design, terms)

    def one_person(self, design: SurveyDesign, estimated: GroupEstimates) -> Floats | float:
        """How far one person's other answer moves each figure, where answers are not continuous."""
        return 0.0

    def doubts(self, limit: float) -> list[Caveat]:
        """About the rows as a whole. `limit` is the tolerated difference."""
        return []

    def caveats(self, grouping: Grouping, estimated: GroupEstimates) -> list[Caveat]:
        """About some groups' figures."""
        return []

    def named(self, grouping: Grouping, which: Mask) -> str:
        """The groups that are compared, among some."""
        groups = (grouping.groups[at] for at in np.flatnonzero(which & grouping.compared).tolist())
        return wording.listed([*map(wording.group_name, groups)], 3)


@dataclass(frozen=True)
class MetricBatch:
    """The metrics that are computed from the same rows."""

    counted: Counted
    models: Sequence[Sequence[MetricEstimator]]
    """The same figures for each model."""
    said: Sequence[str] = ()
    warnings: Sequence[str] = ()
    assumptions: Sequence[str] = ()

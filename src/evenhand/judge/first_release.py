"""The way in which the first release judged a metric, which programs may still use.

Each function here translates its arguments and hands them to the present rule.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from evenhand.core.results import Estimate, Finding, Gap, Verdict
from evenhand.judge.assessment import assess
from evenhand.judge.bounds import Intervals
from evenhand.judge.estimates import IntervalMethod
from evenhand.judge.grouping import Grouping
from evenhand.judge.measures import Measure, Requirement
from evenhand.judge.tolerance import Tolerance
from evenhand.judge.verdicts import rule
from evenhand.options import ConfidenceOptions
from evenhand.stats.arrays import Mask
from evenhand.stats.samples import Rates
from evenhand.stats.two_rates import Contrast

if TYPE_CHECKING:
    from evenhand.data import Tally

Assess = TypeVar("Assess", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Criterion:
    """A `Requirement` whose tolerances are plain numbers, with one for each metric if need be."""

    name: str
    measures: Sequence[Measure]
    kind: Contrast
    tolerance: float
    tolerances: Mapping[str, float] = field(default_factory=dict)

    def requirement(self) -> Requirement:
        limits = {e.metric: self.tolerances.get(e.metric, self.tolerance) for e in self.measures}
        held = [(metric, Tolerance(self.kind, limit)) for metric, limit in limits.items()]
        return Requirement(self.name, self.measures, Tolerance(self.kind, self.tolerance), held)


@dataclass(frozen=True)
class Assessment:
    """What `assess` returns when it is given criteria and options."""

    estimates: tuple[Estimate, ...]
    gaps: tuple[Gap, ...]
    findings: tuple[Finding, ...]


def also_taking_criteria(present: Assess) -> Assess:
    """Let `assess` be called as `assess(measures, criteria, options)` too."""

    @wraps(present)
    def either(*arguments: Any, **keywords: Any) -> Any:
        given = (*arguments, *keywords.values())
        has_options = any(isinstance(each, ConfidenceOptions) for each in given)
        return (_assess_criteria if has_options else present)(*arguments, **keywords)

    return cast(Assess, either)


def _assess_criteria(
    measures: Sequence[Measure],
    criteria: Sequence[Criterion],
    options: ConfidenceOptions,
    share: float = 1.0,
    intervals: IntervalMethod | None = None,
) -> Assessment:
    requirements = [each.requirement() for each in criteria]
    draft = assess(measures, requirements, intervals or options.level, share)
    findings = tuple(each.finding() for each in draft.figures)
    return Assessment(tuple(draft.estimates), tuple(draft.gaps), findings)


def rates_of(tally: "Tally", grouping: Grouping, hit: Mask, base: Mask) -> Rates:
    """Each group's share of the `base` cells that are `hit`, allowing for the survey design."""
    return grouping.design(tally).rates(hit, base)


def verdict_of(gaps: Iterable[Gap], tolerance: float) -> Verdict:
    """The verdict on some gaps, from their intervals alone."""
    by_kind: dict[Contrast, list[Gap]] = {}
    for gap in gaps:
        by_kind.setdefault("ratio" if gap.kind == "ratio" else "difference", []).append(gap)
    bounds = [
        Intervals.of_gaps(own, tolerance=Tolerance(kind, tolerance))
        for kind, own in by_kind.items()
    ]
    return rule(bounds, Tolerance("difference", tolerance)).verdict

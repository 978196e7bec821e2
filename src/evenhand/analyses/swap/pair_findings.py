"""One finding from a comparison of each pair of groups, for the criteria that have one figure."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evenhand.analyses.swap.crossed import CrossedMean
from evenhand.analyses.swap.experiment import Experiment
from evenhand.analyses.swap.findings import METHOD, figures_of
from evenhand.analyses.swap.options import SwapOptions
from evenhand.core.results import Caveat, Estimate, Gap, GapKind, Group
from evenhand.judge import Comparisons, Draft, Intervals, Narrative, Ruling, Tolerance, quote, rule
from evenhand.judge.next_steps import advice
from evenhand.stats.arrays import Floats


@dataclass(frozen=True)
class PairIntervals:
    """The five figures of each pair, as `Intervals.of` takes them."""

    standard: Sequence[Sequence[float]]
    cautious: Sequence[Sequence[float]]
    """The same, allowing for texts and names that were not seen."""
    p_values: Sequence[float]

    @classmethod
    def of(
        cls, means: Sequence[CrossedMean], error: float | Floats, level: float, most: float = 1.0
    ) -> PairIntervals:
        """No figure can lie further from 0 than `most`."""
        both = list(zip(means, np.broadcast_to(error, len(means)).tolist(), strict=True))
        rows = ([figures_of(*each, level, conservative=c) for each in both] for c in (False, True))
        standard, cautious = (np.clip(each, -most, most).tolist() for each in rows)
        return cls(standard, cautious, [each.p_value for each in means])


@dataclass(frozen=True, kw_only=True)
class PairFinding:
    """Makes one finding from an interval for each pair of groups."""

    criterion: str
    metric: str
    kind: GapKind
    limit: float
    design: Experiment
    pairs: Sequence[tuple[int, int]]
    compared: PairIntervals
    facts: Callable[[int, str], str]
    """A clause on one pair, given its place and its gap with the interval."""
    texts: float
    """The independent texts."""
    coverage: float = 1.0
    details: Callable[[int], dict[str, Any]] = field(default=lambda at: {})
    after_violation: str | None = None

    @property
    def tolerance(self) -> Tolerance:
        return Tolerance(self.kind, self.limit)

    @property
    def deciding(self) -> Intervals:
        """The intervals that a verdict would rest on."""
        standard = Intervals.of(self.compared.standard)
        is_beyond = rule(standard, self.tolerance).standing.beyond.any()
        return standard if is_beyond else Intervals.of(self.compared.cautious)

    def draft(self, options: SwapOptions, caveats: Iterable[Caveat] = ()) -> tuple[Draft, int]:
        """The gaps and the finding, and the place of the pair that it cites."""
        cautious, arms = Intervals.of(self.compared.cautious), self.design.arms
        unseen = "texts or names" if self.design.has_names else "texts"
        bounds = Intervals.of(self.compared.standard, conservative=lambda: cautious, unseen=unseen)
        gaps = [
            Gap(
                metric=self.metric,
                kind=self.kind,
                group=arms[a].group,
                reference=arms[b].group,
                **bounds.figures(at),
                p_value=self.compared.p_values[at],
                method=METHOD,
                test="paired_t",
            )
            for at, (a, b) in enumerate(self.pairs)
        ]
        check, strict = (rule(each, self.tolerance).standing for each in (bounds, cautious))
        size = abs(bounds.value - self.tolerance.equality)
        at = int(np.lexsort((-size, strict.inside, ~check.differs, ~check.beyond))[0])

        def narrative(ruling: Ruling) -> Narrative:
            said = Narrative(
                worst=gaps[at],
                facts=self.facts(at, quote(gaps[at], ruling, options.level)),
                differs=bool(check.differs[at]),
                details=self.details(at),
                next_step=self.after_violation if ruling.verdict == "violation" else None,
            )
            if check.beyond.any() or strict.all_inside or gaps[at].low is None:
                return said
            unit = {"unit": "clusters" if options.cluster else "texts"}
            step, planned = advice(strict, at, gaps[at], [(unit, self.texts)], options.level)
            return replace(said, next_step=step, details={**said.details, **planned})

        figures = Comparisons(
            criterion=self.criterion,
            attributes=self.design.attributes,
            bounds=bounds,
            tolerance=self.tolerance,
            coverage=self.coverage,
            caveats=list(caveats),
            account=narrative,
            counted="texts",
        )
        return Draft(gaps=gaps, figures=[figures]), at


def share_estimate(
    metric: str, group: Group, mean: CrossedMean, texts: int, level: float
) -> Estimate:
    low, high = np.clip(mean.interval(1 - level), 0, 1).tolist()
    return Estimate(
        metric=metric, group=group, n=texts, value=mean.value, low=low, high=high, method=METHOD
    )

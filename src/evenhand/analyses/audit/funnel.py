"""A funnel step by step, and the step at which a group loses the most."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenhand.core.results import Cell, Group, Table
from evenhand.core.wording import attributes_name, group_name, percent
from evenhand.judge import Comparisons, Narrative, Ruling
from evenhand.judge.decisions.rates import Measured
from evenhand.stats.arrays import Floats

_RATE = "favourable_rate"


class Funnel:
    """The pass rates of each step of a funnel, by group.

    `measured` has the whole first, and then each step.
    """

    def __init__(self, measured: Sequence[Measured], level: float) -> None:
        self._tail = (1 - level) / 2
        self._stages: dict[tuple[str, ...], list[Measured]] = {}
        for each in measured:
            self._stages.setdefault(each.grouping.attributes, []).append(each)

    def _ratios(self, stages: Sequence[Measured], group: int, other: int) -> Floats:
        """A row for each: the ratio of pass rates, and the ends of its interval."""
        found = np.full((len(stages), 3), np.nan)
        for at, measure in enumerate(each.pooled[_RATE] for each in stages):
            if group != other and measure.comparable[[group, other]].all():
                pair = measure.sample.pairs(np.full(1, group), np.full(1, other))
                found[at] = np.ravel(
                    [pair.gap("ratio"), *pair.bounds("ratio", np.full(1, self._tail))]
                )
        return np.where(np.isfinite(found[:, :1]), found, np.nan)

    def table(self) -> Table:
        rows: list[tuple[Cell, ...]] = []
        for attributes, (whole, *steps) in self._stages.items():
            grouping, stages = whole.grouping, [*steps, whole]
            measures = [each.pooled[_RATE] for each in stages]
            ends = [measure.sample.interval(self._tail) for measure in measures]
            for at, group in enumerate(grouping.groups):
                ratios = self._ratios(stages, at, grouping.reference)
                worst = _worst(ratios[:-1])
                names = attributes_name(attributes), group_name(group)
                for step, measure in enumerate(measures):
                    assert measure.counts is not None
                    counts = int(measure.n[at]), int(measure.counts[at])
                    rate = measure.sample.values[at], *(end[at] for end in ends[step])
                    figures = *counts, *rate, *ratios[step]
                    rows.append((None, *names, measure.target, *figures, step == worst))
        return Table(
            name="funnel",
            title="The funnel, step by step",
            columns=(
                *("target", "attributes", "group", "step", "reached", "passed"),
                *("pass_rate", "low", "high", "ratio", "ratio_low", "ratio_high", "loses_most"),
            ),
            rows=rows,
            percent=("pass_rate", "low", "high"),
            note="Each ratio is of the group's pass rate to the reference's, and the steps' ratios "
            "multiply to the whole's. A group loses most where its ratio is lowest.",
        )

    def explained(self, figures: Comparisons) -> Comparisons:
        """The finding on the whole names the step at which its two groups part most."""
        stages = self._stages.get(figures.attributes)
        if not stages or figures.target != stages[0].decision.target:
            return figures

        def amended(narrative: Narrative, ruling: Ruling) -> Narrative:
            gap = narrative.worst
            if (
                gap is None
                or gap.value is None
                or not (narrative.differs or ruling.standing.beyond.any())
            ):
                return narrative
            pair = (gap.group, gap.reference) if gap.value < 1 else (gap.reference, gap.group)
            return self._with_step(narrative, stages[1:], *pair)

        return figures.with_account(amended)

    def _with_step(
        self, narrative: Narrative, steps: Sequence[Measured], group: Group, other: Group
    ) -> Narrative:
        at, against = map(steps[0].grouping.groups.index, (group, other))
        ratios = self._ratios(steps, at, against)
        if (worst := _worst(ratios)) is None:
            return narrative
        measure = steps[worst].pooled[_RATE]
        own, theirs = (percent(measure.sample.values[each]) for each in (at, against))
        said = (
            f"{group_name(group)} loses the most from {measure.target}, where {own} pass against "
            f"{theirs}"
        )
        if (np.delete(ratios[:, 1], worst) <= ratios[worst, 2]).any():
            said += ", though that step is not shown to be worse than every other"
        return replace(
            narrative,
            more=[*narrative.more, f"The group {said}."],
            details={**narrative.details, "step_that_loses_most": measure.target},
        )


def _worst(ratios: Floats) -> int | None:
    return int(np.nanargmin(ratios[:, 0])) if (ratios[:, 0] < 1).any() else None

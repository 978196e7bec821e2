"""Mean scores by group, and the strata most affected."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from evenhand.analyses.counterfactual.strata.comparisons import EffectContrasts
from evenhand.analyses.counterfactual.strata.findings import stratum_name
from evenhand.analyses.counterfactual.strata.intervention import Intervention
from evenhand.causal.contrasts import unseen_room
from evenhand.core.results import Cell, Estimate, Table
from evenhand.core.tables import STRATA_EFFECTS
from evenhand.core.wording import group_name, significant
from evenhand.stats.arrays import critical_value

_STRATA_SHOWN = 10


def mean_scores(intervention: Intervention) -> list[Estimate]:
    """Each group's mean score."""
    scores, tail, limits = (
        intervention.scores,
        (1 - intervention.options.level) / 2,
        intervention.limits,
    )
    design = scores.design(intervention.sample.strata(intervention.plan.imposed))
    mean, method, origin = design.mean(scores.wf), "wilson", intervention.population.origin
    if limits == (0, 1) and np.array_equal(scores.wwf, scores.wwff):  # Nothing but 0 and 1.
        low, high = design.rates(scores.mean, hit_square=scores.wwf).interval(tail)
    else:
        z, method = critical_value(tail), "normal, allowing for unseen extremes"
        variance = (
            design.variance(*scores.terms(1.0, -design.spread(mean))) / design.total(scores.w) ** 2
        )
        down, up = unseen_room(mean, design.units(), z, limits)
        low = np.maximum(mean - np.sqrt(z**2 * variance + down**2), limits[0])
        high = np.minimum(mean + np.sqrt(z**2 * variance + up**2), limits[1])
    return [
        Estimate(
            metric="mean_prediction",
            group=intervention.label(values),
            n=round(size),
            value=origin + significant(mean[at], 10),
            low=origin + significant(low[at], 10),
            high=origin + significant(high[at], 10),
            method=method,
            target=intervention.marked_target,
        )
        for at, (values, size) in enumerate(intervention.sizes.items())
    ]


def strata_table(run: Sequence[EffectContrasts]) -> Table:
    rows: list[list[Cell]] = []
    for comparisons in run:
        contrasts, order = comparisons.contrasts, comparisons.strata_worst_first()
        seen: set[object] = set()
        for at in order[comparisons.defined[order]]:
            gap = comparisons.gap(at)
            either_way = (frozenset(comparisons.pair(at)), stratum_name(gap.stratum))
            if len(seen) == _STRATA_SHOWN:
                break
            if either_way in seen:
                continue
            seen.add(either_way)
            means = [
                comparisons.intervention.population.origin + comparisons.rounded(each[at])
                for each in (contrasts.factual, contrasts.otherwise)
            ]
            names = (stratum_name(gap.stratum), group_name(gap.group), group_name(gap.reference))
            figures = (round(contrasts.people[at]), *means, gap.value, gap.low, gap.high)
            rows.append([comparisons.intervention.subject, *names, *figures])
    return STRATA_EFFECTS.table(
        title="The strata most affected",
        columns=(
            *("attributes", "stratum", "group", "reference", "people"),
            *("score", "score_otherwise", "effect", "low", "high"),
        ),
        rows=rows,
        note="The effect is the group's mean score minus its mean had it been the reference.",
    )

"""The tables of the `strata` and `sequent` methods."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from evenhand.analyses.counterfactual.sequent.cases import Cases, own_bounds
from evenhand.analyses.counterfactual.strata.comparisons import Comparisons
from evenhand.analyses.counterfactual.strata.findings import stratum_name
from evenhand.analyses.counterfactual.strata.intervention import Intervention
from evenhand.causal.contrasts import critical, unseen_room
from evenhand.results import Cell, Estimate, Table
from evenhand.wording import attributes_name, group_name

_STRATA_SHOWN = 10
_PARTS = (
    "p is the person's score, stratum_mean (p̄) the mean for people with their group and "
    "non-effects, and q that mean under the imposed value. "
    "p − q = unusual (p − p̄) + effect (p̄ − q)."
)


def mean_scores(intervention: Intervention) -> list[Estimate]:
    """Each group's mean score."""
    scores, z = intervention.scores, critical(1 - intervention.options.level)
    group = intervention.sample.strata(intervention.plan.imposed)
    weight = np.bincount(group, scores.w)
    mean = np.bincount(group, scores.wf) / weight
    variance = scores.square_sum(1.0, -mean[group], group) / weight**2
    down, up = unseen_room(mean, scores.effective_size(1.0, group), z, intervention.limits)
    low = np.maximum(mean - np.sqrt(z**2 * variance + down**2), intervention.limits[0])
    high = np.minimum(mean + np.sqrt(z**2 * variance + up**2), intervention.limits[1])
    return [
        Estimate(
            metric="mean_prediction",
            group=intervention.label(values),
            n=round(size),
            value=float(f"{mean[at]:.10g}"),
            low=float(f"{low[at]:.8g}"),
            high=float(f"{high[at]:.8g}"),
            method="normal, allowing for unseen extremes",
            target=intervention.marked_target,
        )
        for at, (values, size) in enumerate(intervention.sizes.items())
    ]


def strata_table(run: Sequence[Comparisons]) -> Table:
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
            means = map(comparisons.rounded, (contrasts.factual[at], contrasts.otherwise[at]))
            names = (stratum_name(gap.stratum), group_name(gap.group), group_name(gap.reference))
            figures = (round(contrasts.people[at]), *means, gap.value, gap.low, gap.high)
            rows.append([_subject(comparisons.intervention), *names, *figures])
    return Table(
        name="strata_effects",
        title="The strata most affected",
        columns=(
            *("attributes", "stratum", "group", "reference", "people"),
            *("score", "score_otherwise", "effect", "low", "high"),
        ),
        rows=rows,
        note="The effect is the group's mean score minus its mean had it been the reference.",
    )


def people_table(run: Sequence[Cases], most: int) -> Table:
    """The people whose strata are most affected, with both parts of p − q."""
    rows = [
        [*line, _holds(cases, holds[at], at)]
        for cases in run
        for holds in [cases.holds]
        for at, line in _lines(cases, cases.most_affected_first()[:most])
    ]
    left_off = sum(max(len(cases.p) - most, 0) for cases in run)
    return Table(
        name="people",
        title="The people most affected",
        columns=(*_CASE_COLUMNS, "test_holds"),
        rows=rows,
        note=_PARTS + _regression_note(run) + f" {left_off:,} more are left off." * bool(left_off),
        detail=len(rows) > 20,
        personal=True,
    )


def person_table(run: Sequence[Cases]) -> Table:
    rows = [
        [*line, _holds(cases, cases.holds[at], at), *(own_bounds(cases, at) or (None, None))]
        for cases in run
        for at, line in _lines(cases, np.arange(len(cases.p)))
    ]
    return Table(
        name="person",
        title=f"Row {run[0].intervention.options.row:,}, had it been otherwise",
        columns=(*_CASE_COLUMNS, "test_holds", "bound_low", "bound_high"),
        rows=rows,
        note=_PARTS
        + (
            _regression_note(run)
            or " Whatever the mechanisms, people exactly like this one would on average have "
            "scored between the bounds, sampling error aside."
        ),
        personal=True,
    )


def sequent_table(run: Sequence[Cases]) -> Table:
    """How often the calculus' test fails, beside how often it fails with nothing changed."""
    rows: list[list[Cell]] = []
    for cases in run:
        tested = np.isfinite(cases.q)
        count = cases.intervention.scores.count[cases.person]
        tolerance = cases.intervention.options.tolerance
        unusual = np.abs(cases.p - cases.stratum_mean).round(12) > tolerance
        effect = np.abs(cases.stratum_mean - cases.q).round(12) > tolerance
        shares = [
            count[tested & failing].sum() / count[tested].sum() if tested.any() else None
            for failing in (~cases.holds, unusual, effect)
        ]
        numbers = (round(count[tested].sum()), round(count[~tested].sum()))
        rows.append([_subject(cases.intervention), *numbers, *shares])
    shares_shown = ("fails", "fails_with_no_change", "fails_on_effect_alone")
    return Table(
        name="sequent_test",
        title="The test of p against q, for each person and imposed value",
        columns=("attributes", "tested", "undefined", *shares_shown),
        rows=rows,
        percent=shares_shown,
        note="The test also fails for people who merely differ from their stratum's mean, so a "
        "failure is not evidence of an effect. These are counts of this table, not estimates.",
    )


_CASE_COLUMNS = (
    "row",
    "attributes",
    "group",
    "imposed",
    "p",
    "stratum_mean",
    "q",
    "unusual",
    "effect",
)


def _lines(cases: Cases, chosen: np.ndarray) -> list[tuple[int, list[Cell]]]:
    intervention, row = cases.intervention, cases.row
    subject = _subject(intervention)
    every = {*intervention.sizes, *intervention.alternatives}
    names = {values: group_name(intervention.label(values)) for values in every}
    lines = []
    for at in chosen.tolist():
        p, mean, q = float(cases.p[at]), float(cases.stratum_mean[at]), float(cases.q[at])
        own, imposed = names[intervention.values_at(cases.person[at])], names[cases.imposed(at)]
        parts = (round(p - mean, 12), round(mean - q, 12))
        line: list[Cell] = [int(row[at]), subject, own, imposed, p, mean, q, *parts]
        lines.append((at, line))
    return lines


def _holds(cases: Cases, holds: bool, at: int) -> bool | None:
    return None if np.isnan(cases.q[at]) else bool(holds)


def _subject(intervention: Intervention) -> str:
    name, target = attributes_name(intervention.attributes), intervention.marked_target
    return name if target is None else f"{name} (class {target})"


def _regression_note(run: Sequence[Cases]) -> str:
    if all(cases.intervention.exact for cases in run):
        return ""
    return (
        " Here p̄ and q come from a regression: one person's have no interval, and the largest "
        "effects are partly its noise."
    )

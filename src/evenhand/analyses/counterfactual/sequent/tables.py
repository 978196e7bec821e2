"""The calculus' test as tables and in words, always with both parts of p − q."""

from collections.abc import Sequence

import numpy as np

from evenhand.analyses.counterfactual.options import CounterfactualOptions
from evenhand.analyses.counterfactual.sequent.cases import Cases, own_bounds
from evenhand.core.results import Cell, Table
from evenhand.core.wording import figure, group_name, percent

PEOPLE_NAMED = 10
_PEOPLE_LISTED = 50_000
_PARTS = (
    "p is the person's score, stratum_mean (p̄) the mean for people with their group and "
    "non-effects, and q that mean under the imposed value. "
    "p − q = unusual (p − p̄) + effect (p̄ − q)."
)


def case_tables(cases: Sequence[Cases], options: CounterfactualOptions) -> list[Table]:
    if not cases:
        return []
    if options.row is not None:
        return [person_table(cases)]
    if options.method == "sequent":
        return [sequent_table(cases), people_table(cases, _PEOPLE_LISTED)]
    return [people_table(cases, PEOPLE_NAMED)]


def cases_in_words(cases: Cases) -> str:
    """The calculus' test in words, always with both parts of p − q."""
    intervention, tested = cases.intervention, np.isfinite(cases.q)
    if not tested.any():
        return ""
    if intervention.person is None:
        count = intervention.scores.count[cases.person][tested]
        unusual = np.abs(cases.p - cases.stratum_mean).round(12) > intervention.options.tolerance
        fails, anyway = (np.average(x[tested], weights=count) for x in (~cases.holds, unusual))
        return (
            f"The test of p against q fails in {percent(fails)} of cases; with nothing changed it "
            f"would fail in {percent(anyway)}."
        )
    at = int(cases.most_affected_first()[0])
    p, mean, q = cases.p[at], cases.stratum_mean[at], cases.q[at]
    bounds = own_bounds(cases, at)
    return (
        f"Row {intervention.options.row:,} scores p = {figure(p)}, and people in the group "
        f"{group_name(intervention.label(cases.imposed(at)))} with the same non-effects average "
        f"q = {figure(q)}, so the test of p against q {'holds' if cases.holds[at] else 'fails'}. "
        f"Of p − q, {figure(p - mean)} is how this person differs from their stratum's mean of "
        f"{figure(mean)}, and {figure(mean - q)} is the attribute's own part."
    ) + (
        f" People exactly like them would have averaged between {figure(bounds[0])} and "
        f"{figure(bounds[1])}."
        if bounds
        else ""
    )


def headline(cases: Cases) -> str:
    """For one person, where there is a score and no decision."""
    at, intervention = int(cases.most_affected_first()[0]), cases.intervention
    own, other = (
        group_name(intervention.label(values))
        for values in (intervention.values_at(cases.person[at]), cases.imposed(at))
    )
    averages = (
        (
            f" People with their non-effects average {figure(cases.stratum_mean[at])} as {own}, "
            f"and {figure(cases.q[at])} as {other}."
        )
        if np.isfinite(cases.q[at])
        else ""
    )
    return (
        f"Row {intervention.options.row:,} scores {figure(cases.p[at])}.{averages} The verdict is "
        "about their group; for one on their own decision, give --threshold."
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
        title="The people whose strata are most affected",
        columns=(*_CASE_COLUMNS, "test_holds"),
        rows=rows,
        note=_PARTS
        + _regression_note(run)
        + (f" {left_off:,} more are left off." if left_off else ""),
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
        title=f"Row {run[0].intervention.options.row:,}, beside the averages of their stratum",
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
        rows.append([cases.intervention.subject, *numbers, *shares])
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
    subject = intervention.subject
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


def _regression_note(run: Sequence[Cases]) -> str:
    if all(cases.intervention.exact for cases in run):
        return ""
    return (
        " Here p̄ and q come from a regression: one person's have no interval, and the largest "
        "effects are partly its noise."
    )

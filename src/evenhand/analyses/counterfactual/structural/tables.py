"""The tables of a structural result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from evenhand.analyses.counterfactual.structural.contrasts import Contrast
from evenhand.analyses.counterfactual.structural.findings import OutcomeSummary
from evenhand.analyses.counterfactual.structural.fitting import StructuralModel
from evenhand.analyses.counterfactual.structural.outcomes import GroupOutcome
from evenhand.analyses.counterfactual.structural.paths import Part
from evenhand.causal.mechanisms.discrete import Discrete
from evenhand.causal.mechanisms.variables import EncodedColumn
from evenhand.core.results import Cell, Table
from evenhand.core.tables import EFFECT_DISTRIBUTION, PATHS, TableType
from evenhand.core.wording import figure, group_name
from evenhand.data.people import as_cell
from evenhand.stats.arrays import Floats
from evenhand.stats.rates import share_interval

Row = dict[str, Cell]
_PERCENTILES = (5, 25, 50, 75, 95)
_LONG = 24
_OPTIONAL = ("class", "noise", "undefined", "problem", "at_least", "at_most", "no_counterpart")


def _table(
    name: str | TableType,
    title: str,
    rows: Sequence[Row],
    note: str,
    percent: tuple[str, ...] = (),
    personal: bool = False,
    detail: bool = False,
) -> list[Table]:
    """Optional columns that no row fills are left out, and so is a table without rows."""
    names = dict.fromkeys(column for row in rows for column in row)
    filled = {column for row in rows for column, value in row.items() if value is not None}
    columns = tuple(column for column in names if column in filled or column not in _OPTIONAL)
    table = Table(
        name=name if isinstance(name, str) else name.kind,
        kind=None if isinstance(name, str) else name.kind,
        title=title,
        columns=columns,
        rows=[[row.get(column) for column in columns] for row in rows],
        note=note,
        percent=tuple(column for column in percent if column in columns),
        personal=personal,
        detail=detail,
    )
    return [table] if rows else []


def _about(contrast: Contrast, target: str | None) -> Row:
    group, reference = group_name(contrast.group), group_name(contrast.reference)
    return {"class": target, "group": group, "reference": reference}


def _on_forks(judged: Sequence[OutcomeSummary]) -> str:
    if all(entry.outcome.intervention.width == 1 for entry in judged):
        return ""
    return (
        " Discrete effects give a person several possible counterparts. These figures are about "
        "their expected score, and any one of them may lie outside the interval."
    )


def mechanisms_table(scm: StructuralModel) -> list[Table]:
    rows: list[Row] = [
        {
            "effect": name,
            "causes": ", ".join(parent.name for parent in effect.mechanism.parents),
            "kind": "discrete" if isinstance(effect.mechanism, Discrete) else "continuous",
            "fit": effect.family,
            "noise": effect.form,
            "explained": effect.explained,
            "misfit": effect.diagnosis.distance,
            "problem": effect.diagnosis.problem,
        }
        for name, effect in scm.effects.items()
    ]
    note = (
        "Explained: the share of held-out loss that the causes remove. Misfit: how far the noise "
        "is shown to differ with a cause; above 0.06 the fit is poor."
    )
    return _table("mechanisms", "Mechanisms", rows, note, ("explained",))


def shares_table(judged: Sequence[OutcomeSummary]) -> list[Table]:
    rows: list[Row] = []
    for entry in sorted(judged, key=lambda entry: (-entry.share.low, -entry.share.high)):
        share, is_bounded = entry.share, entry.share.value is None
        rows.append(
            {
                **_about(entry.outcome.contrast, entry.gap.target),
                "people": len(entry.outcome.contrast.people),
                "affected": share.value,
                "low": share.low,
                "high": share.high,
                "at_least": share.least if is_bounded else None,
                "at_most": share.most if is_bounded else None,
                "no_counterpart": 1 - entry.outcome.coverage or None,
            }
        )
    note = "Intervals include the errors of sampling and of fitting."
    if any(row["affected"] is None for row in rows):
        note += " At least and at most are the bounds without those errors."
    shares = ("affected", "low", "high", "at_least", "at_most", "no_counterpart")
    title = "People affected, had they been in the reference group"
    return _table("counterfactual_shares", title, rows, note, shares, detail=len(rows) > _LONG)


def distribution_table(judged: Sequence[OutcomeSummary]) -> list[Table]:
    rows = [
        {**_about(entry.outcome.contrast, entry.gap.target), **row}
        for entry in judged
        for row in _percentiles(entry.outcome)
    ]
    note = "Each person's score less their counterpart's." + _on_forks(judged)
    title = "Distribution of the changes"
    return _table(EFFECT_DISTRIBUTION, title, rows, note, detail=len(rows) > _LONG)


def _percentiles(outcome: GroupOutcome) -> Iterator[Row]:
    if not len(outcome.people):
        return
    persons, sampled = outcome.scm.persons, outcome.people[: outcome.sampled]

    def effect(counterparts: Floats, share: float) -> float:
        weights = persons.weight[outcome.people[: len(counterparts)]]
        effects = outcome.own[: len(counterparts)] - counterparts
        return float(np.quantile(effects, share, weights=weights, method="inverted_cdf"))

    size = persons.units(sampled)
    for percentile in _PERCENTILES:
        lower, upper = share_interval(percentile / 100, size, outcome.tail)
        least, most = (
            effect(outcome.fitted[end], percentile / 100) for end in ("highest", "lowest")
        )
        yield {
            "percentile": percentile,
            "effect": least if most - least <= outcome.scorer.rounding else None,
            "low": min(effect(outcome.doubted["usual highest"], lower), least),
            "high": max(effect(outcome.doubted["usual lowest"], upper), most),
        }


def paths_table(
    splits: Sequence[tuple[Contrast, str | None, dict[str, Part]]], tail: float, is_poor: bool
) -> list[Table]:
    rows = []
    for contrast, target, parts in splits:
        for name, part in parts.items():
            row: Row = {**_about(contrast, target), "part": name}
            if isinstance(part, str):
                rows.append({**row, "value": None, "low": None, "high": None, "undefined": part})
            else:
                low, high = part.interval(tail)
                rows.append({**row, "value": part.value, "low": low, "high": high})
    note = (
        "The group's mean score less the reference's. Direct: the model reads the attribute. "
        "Proxy: through effects that are not allowed. Confounded: the groups differ in things "
        "that the attribute does not cause."
    )
    if is_poor:
        note += " The mechanisms fit poorly, so the split may be off by more than its intervals."
    title = "Where the gap comes from"
    return _table(PATHS, title, rows, note, detail=len(rows) > 2 * _LONG)


def worst_table(judged: Sequence[OutcomeSummary], count: int) -> list[Table]:
    """The people whose score is sure to change most, each beside their counterpart."""
    ranked = []
    for entry in judged:
        outcome = entry.outcome
        effects = np.array([outcome.own - outcome.fitted[end] for end in ("highest", "lowest")])
        effects = np.rint(effects / (outcome.scorer.rounding or 1))
        sure = np.maximum(effects[0], -effects[1]).clip(0)
        possible = np.abs(effects).max(axis=0, initial=0)
        # A counted row stands for many people, and is listed once.
        numbers = outcome.scm.persons.frame.index.to_numpy()[outcome.people]
        order = np.lexsort((-possible, -sure))
        order = order[np.sort(np.unique(numbers[order], return_index=True)[1])][:count]
        if outcome.options.row is None:
            order = order[possible[order] > 0]
        ranked += [(-sure[at], -possible[at], int(at), entry) for at in order]
    ranked.sort(key=lambda item: item[:2])
    chosen = [(entry, at) for _, _, at, entry in ranked[:count]]
    described = {}
    for entry in judged:
        if places := [at for other, at in chosen if other is entry]:
            for at, row in zip(places, _beside_counterparts(entry, places), strict=True):
                described[id(entry), at] = row
    rows = [described[id(entry), at] for entry, at in chosen]
    note = "Effect: the score less the counterpart's. Its interval includes the fitting error."
    note += _on_forks(judged)
    return _table("counterparts", "People beside their counterparts", rows, note, personal=True)


def _beside_counterparts(entry: OutcomeSummary, places: list[int]) -> Iterator[Row]:
    outcome = entry.outcome
    # Whoever tops the list is likely to have been overstated, so their interval is the wider one.
    criticals = outcome.criticals["listed" if outcome.options.row is None else "usual"]
    doubted = outcome.doubted_singly(outcome.people[places], {"own": criticals})
    for at, least, most in zip(places, doubted["own lowest"], doubted["own highest"], strict=True):
        person, own, lowest = int(outcome.people[at]), outcome.own[at], outcome.fitted["lowest"][at]
        is_point = outcome.fitted["highest"][at] - lowest <= outcome.scorer.rounding
        yield {
            "row": int(outcome.scm.persons.row[person]),
            **_about(outcome.contrast, entry.gap.target),
            "score": own,
            "counterpart": lowest if is_point else None,
            "effect": own - lowest if is_point else None,
            "low": own - most,
            "high": own - least,
            "changes": _changes(outcome, person),
        }


def _changes(outcome: GroupOutcome, person: int) -> str:
    by_name: dict[str, list[Row]] = {}
    for possible in _possible_values(outcome, person):
        by_name.setdefault(str(possible["variable"]), []).append(possible)
    changes = []
    for name, values in by_name.items():
        shown = [_brief(value["counterpart"]) for value in values]
        after = " or ".join(shown) if len(shown) <= 4 else f"{shown[0]} … {shown[-1]}"
        changes.append(f"{name} {_brief(values[0]['value'])} → {after}")
    return "; ".join(changes)


def _brief(value: Cell) -> str:
    return figure(value) if isinstance(value, float) else str(value)


def _possible_values(outcome: GroupOutcome, person: int) -> Iterator[Row]:
    """Each value that an effect may take for the person, with the bounds on its chance."""
    others = outcome.intervention.counterparts(np.array([person]))
    assumed = outcome.options.discrete
    for mechanism in outcome.intervention.mechanisms:
        variable = mechanism.variable
        values = others.values[variable.name]
        for value in np.unique(values[others.reach > 0]):
            is_it = 1.0 * (values == value)
            if (most := others.highest(is_it, assumed)[0, 0]) > 1e-9:
                yield {
                    "variable": variable.name,
                    "value": _shown(variable, variable.values[person]),
                    "counterpart": _shown(variable, value),
                    "at_least": others.lowest(is_it, assumed)[0, 0],
                    "at_most": most,
                }


def _shown(variable: EncodedColumn, value: float) -> Cell:
    return as_cell(variable.decode(np.array([value]))[0])


def values_table(judged: Sequence[OutcomeSummary]) -> list[Table]:
    """For --row: every value that the person's effects may take."""
    rows = [
        {**_about(entry.outcome.contrast, None), **row}
        for entry in judged
        if entry.gap.target == judged[0].gap.target
        for person in entry.outcome.people
        for row in _possible_values(entry.outcome, int(person))
    ]
    note = "The chance of each value under the fitted mechanisms, without their fitting error."
    shares = ("at_least", "at_most")
    title = "The counterpart's values"
    return _table("counterpart_values", title, rows, note, shares, True, len(rows) > _LONG)

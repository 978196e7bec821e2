"""The customary screens of US fair lending, each against a control group."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles.counting import (
    SelectionCount,
    categories,
    count_selected,
    everyone,
    named_by_reference,
    one_column,
    strata_of,
)
from evenhand.core import numbers
from evenhand.core.results import Cell, Table
from evenhand.data import Dataset, Number, Tally
from evenhand.data.sums import CellSums
from evenhand.judge import Draft
from evenhand.judge.profiles import CustomaryTest, customary
from evenhand.profiles import Profile
from evenhand.stats.arrays import Ints, Mask, critical_value, satterthwaite
from evenhand.stats.design import SurveyDesign
from evenhand.stats.moments import Moments

Pair = tuple[str, SurveyDesign, list[SelectionCount], SelectionCount]
_CONTROL = "The control group is the one that was named, or else the one that fares best."


def lending_tests(table: Dataset, options: AuditOptions, _profile: Profile, audit: Draft) -> Draft:
    tables = []
    singles = (gap.reference for gap in reversed(audit.gaps) if len(gap.reference) == 1)
    shown = {name: each[name] for each in singles for name in each if name in options.group}
    options = replace(options, reference={**shown, **options.reference})
    if options.decision or options.threshold is not None:
        ratios = _ratios(table, options)
        tables += [customary(*_lowest(ratios)), ratios]
    if score := one_column(options, "score"):
        tables.append(_mean_differences(table, options, score))
    return Draft(tables=tables)


def _lowest(ratios: Table) -> Iterator[CustomaryTest]:
    rows: list[dict[str, Any]] = [r for r in ratios.records() if r["ratio"] is not None]
    if overall := [row for row in rows if row["stratum"] == "all"]:
        row = min(overall, key=lambda row: row["ratio"])
        detail = (
            f"The group {row['group']} got the favourable decision at that share of the rate of "
            f"{row['control']} ({numbers.bounds(row['low'], row['high'], numbers.ratio)}), before "
            "any allowance for creditworthiness."
        )
        yield CustomaryTest("Lowest adverse impact ratio", numbers.ratio(row["ratio"]), detail)


def _pairs(table: Dataset, tally: Tally, selected: Mask, options: AuditOptions) -> Iterator[Pair]:
    """In each stratum, each group of one attribute beside that attribute's control group."""
    for name in options.group:
        allowed = named_by_reference(categories(tally, (name,), selected)[0], tally, table, options)
        chosen = max(allowed, key=lambda each: each.people, default=None)
        for stratum, within in strata_of(tally, options):
            found, design = categories(tally, (name,), selected, within)
            for control in (each for each in found if chosen and each.group == chosen.group):
                yield stratum, design, [each for each in found if each is not control], control


def _ratios(table: Dataset, options: AuditOptions) -> Table:
    tally, selected = count_selected(table, options)
    rows: list[tuple[Cell, ...]] = []
    for stratum, design, others, control in _pairs(table, tally, selected, options):
        places = np.array([each.place for each in others], dtype=int)
        pairs = design.rates(selected).pairs(places, np.full_like(places, control.place))
        ends = pairs.bounds("ratio", np.full(len(places), (1 - options.level) / 2))
        rows += [
            (stratum, each.name, control.name, each.people, float(each.rate), float(control.rate))
            + ((float(each.rate / control.rate), low, high) if control.rate else (None,) * 3)
            for each, low, high in zip(others, *ends, strict=True)
        ]
    return Table(
        name="lending_ratios",
        title="Adverse impact ratios",
        columns=(
            *("stratum", "group", "control", "people", "favourable_rate", "control_rate"),
            *("ratio", "low", "high"),
        ),
        rows=rows,
        percent=("favourable_rate", "control_rate"),
        note=_CONTROL,
        headings={"ratio": "adverse impact ratio"},
    )


def _mean_differences(table: Dataset, options: AuditOptions, score: str) -> Table:
    query = everyone(table, options, numbers={"score": Number(score)})
    tally = query.tally()
    sums = CellSums(query, tally)
    cells = sums.moments({"score": nw.col("score")})
    rows: list[tuple[Cell, ...]] = []
    for stratum, design, others, control in _pairs(table, tally, tally.count > 0, options):
        scores = Moments(cells.grouped(design.group, design.size), cells.powers("score"))
        for each in others:
            both = np.array([each.place, control.place])
            figures = *scores.values[both], *_standardised(scores, both, options.level)
            rows.append((stratum, each.name, control.name, each.people, *figures))
    return Table(
        name="lending_mean_differences",
        title=f"Standardised mean differences in {score}",
        columns=(
            *("stratum", "group", "control", "people", "mean", "control_mean"),
            *("standardised_difference", "low", "high"),
        ),
        rows=rows,
        note="The group's mean minus the control's, over their pooled standard deviation. "
        f"{_CONTROL}",
    )


def _standardised(scores: Moments, both: Ints, level: float) -> tuple[Cell, ...]:
    sizes, units, means = scores.weight[both], scores.units[both], scores.values[both]
    squares = scores.second[both] @ sizes
    if units.min() < 2 or squares <= 1e-24 * (means**2 @ sizes):
        return None, None, None
    pooled, of_means = squares / (sizes.sum() - 2), scores.variance_of_mean[both]
    value = (means[0] - means[1]) / math.sqrt(pooled)
    error = math.sqrt(of_means.sum() / pooled + value**2 / (2 * (units.sum() - 2)))
    half = float(critical_value((1 - level) / 2, satterthwaite(of_means, units - 1))) * error
    return value, value - half, value + half

"""The customary screens of US fair lending, each against a control group."""

import math
from collections.abc import Iterator
from dataclasses import replace

import narwhals as nw
import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles.counting import (
    Category,
    categories,
    count_selected,
    everyone,
    named_by_reference,
    one_column,
    strata_of,
)
from evenhand.analyses.audit.profiles.profile import Part, Profile
from evenhand.data import Dataset, Number, Tally
from evenhand.results import Cell, Result, Table
from evenhand.stats.arrays import Floats, critical_value, satterthwaite
from evenhand.stats.two_rates import invert, score_statistic

Pair = tuple[str, Category, Category]
_CONTROL = "The control group is --reference, or else the reference of the audit."


def lending_tests(table: Dataset, options: AuditOptions, _profile: Profile, audit: Result) -> Part:
    tables = []
    singles = (gap.reference for gap in reversed(audit.gaps) if len(gap.reference) == 1)
    shown = {name: each[name] for each in singles for name in each if name in options.group}
    options = replace(options, reference={**shown, **options.reference})
    if options.decision or options.threshold is not None:
        tables.append(_ratios(table, options))
    if score := one_column(options, "score"):
        tables.append(_mean_differences(table, options, score))
    warnings = []
    if options.cluster:
        warnings.append(
            "The lending tables take every row as a separate person, despite --cluster."
        )
    return Part(tables, warnings)


def _pairs(table: Dataset, tally: Tally, options: AuditOptions, **sums: Floats) -> Iterator[Pair]:
    """In each stratum, each group of one attribute beside that attribute's control group."""
    for name in options.group:
        allowed = named_by_reference(categories(tally, (name,)), tally, table, options)
        chosen = max(allowed, key=lambda each: each.people, default=None)
        for stratum, within in strata_of(tally, options):
            found = categories(tally, (name,), within, **sums)
            for control in (each for each in found if chosen and each.group == chosen.group):
                yield from ((stratum, each, control) for each in found if each is not control)


def _ratios(table: Dataset, options: AuditOptions) -> Table:
    tally, selected = count_selected(table, options)
    pairs = list(_pairs(table, tally, options, selected=selected))
    counts = [(g.selected, g.people, c.selected, c.people) for _, g, c in pairs]
    x1, n1, x2, n2 = np.array(counts, dtype=float).reshape(-1, 4).T
    z = critical_value(np.full(len(pairs), (1 - options.level) / 2))
    lows, highs = invert(score_statistic, x1, n1, x2, n2, "ratio", z)
    return Table(
        name="lending_ratios",
        title="Adverse impact ratios",
        columns=(
            *("stratum", "group", "control", "people", "favourable_rate", "control_rate"),
            *("ratio", "low", "high"),
        ),
        rows=[
            (stratum, each.name, control.name, each.people, float(each.rate), float(control.rate))
            + ((float(each.rate / control.rate), low, high) if control.rate else (None,) * 3)
            for (stratum, each, control), low, high in zip(pairs, lows, highs, strict=True)
        ],
        percent=("favourable_rate", "control_rate"),
        note=_CONTROL,
    )


def _mean_differences(table: Dataset, options: AuditOptions, score: str) -> Table:
    query = everyone(table, options, numbers={"score": Number(score)})
    first = query.tally(sums={"total": nw.col("score") * nw.col("count")})
    # Centring keeps the squares of large amounts from cancelling.
    centre = float(first.sums["total"].sum() / first.count.sum())
    centred = nw.col("score") - centre
    tally = query.tally(
        sums={"total": centred * nw.col("count"), "square": centred * centred * nw.col("count")}
    )
    return Table(
        name="lending_mean_differences",
        title=f"Standardised mean differences in {score}",
        columns=(
            *("stratum", "group", "control", "people", "mean", "control_mean"),
            *("standardised_difference", "low", "high"),
        ),
        rows=[
            (
                *(stratum, each.name, control.name, each.people),
                *(centre + one.sums["total"] / one.people for one in (each, control)),
                *_standardised(each, control, options.level),
            )
            for stratum, each, control in _pairs(table, tally, options, **tally.sums)
        ],
        note="The group's mean minus the control's, over their pooled standard deviation. "
        f"{_CONTROL}",
    )


def _standardised(focal: Category, control: Category, level: float) -> tuple[Cell, ...]:
    sizes = np.array([focal.people, control.people])
    if sizes.min() < 2:
        return None, None, None
    totals, raw = (np.array([focal.sums[k], control.sums[k]]) for k in ("total", "square"))
    squares, df = np.maximum(raw - totals**2 / sizes, 0), sizes.sum() - 2
    if squares.sum() <= 1e-12 * raw.sum():
        return None, None, None
    pooled, of_means = squares.sum() / df, squares / (sizes - 1) / sizes
    value = (totals[0] / sizes[0] - totals[1] / sizes[1]) / math.sqrt(pooled)
    error = math.sqrt(of_means.sum() / pooled + value**2 / (2 * df))
    half = float(critical_value((1 - level) / 2, satterthwaite(of_means, sizes - 1))) * error
    return value, value - half, value + half

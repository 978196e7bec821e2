"""Who is in the data, how complete their records are, and how their outcomes fall."""

import narwhals as nw
import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles.counting import (
    attribute_sets,
    categories,
    everyone,
    one_column,
)
from evenhand.core.errors import InputError
from evenhand.core.messages import coded
from evenhand.core.results import Cell, Table
from evenhand.core.wording import attributes_name, listed
from evenhand.data import Dataset, Flag, Label, Number, Tally
from evenhand.judge import Draft
from evenhand.profiles import Profile
from evenhand.stats.arrays import Mask
from evenhand.stats.samples import Rates


def representation(
    table: Dataset, options: AuditOptions, _profile: Profile, _audit: Draft
) -> Draft:
    outcome = one_column(options, "outcome")
    flags = {"outcome": Flag(outcome, required=False)} if outcome else {}
    tally = everyone(table, options, flags=flags).tally()
    answers = tally.flags.get("outcome", np.full(len(tally), -1))
    total = int(tally.count.sum())
    rows: list[tuple[Cell, ...]] = []
    for attributes in attribute_sets(options):
        (found, design), name = (
            categories(tally, attributes, answers == 1),
            attributes_name(attributes),
        )
        rates = _with_intervals(design.rates(answers == 1, answers >= 0), options.level)
        rows += [(name, c.name, c.people, c.people / total, *rates[c.place]) for c in found]
        if unknown := total - sum(each.people for each in found):
            rows.append((name, "(unknown)", unknown, unknown / total, None, None, None))
    shown = Table(
        name="eu_representation",
        title="Representation and base rates",
        columns=("attribute", "group", "people", "share", "base_rate", "low", "high"),
        rows=rows,
        percent=("share", "base_rate", "low", "high"),
        note="Head counts in this data, before rows with missing values are left out. "
        "Compare the shares with those of the people whom the system is meant for.",
    )
    return Draft(
        tables=[shown],
        warnings=[]
        if outcome
        else [coded("needs_outcomes", "Base rates need outcomes; add --outcome COL.")],
    )


def missing_data(table: Dataset, options: AuditOptions, _profile: Profile, _audit: Draft) -> Draft:
    rows: list[tuple[Cell, ...]] = []
    complete, unread = 0, []
    for column in table.columns:
        try:
            tally, is_missing = _missing_in(table, options, column)
        except InputError:
            unread.append(f'"{column}"')
            continue
        if not is_missing.any():
            complete += 1
            continue
        for names in [(), *((name,) for name in options.group if table.column(name) != column)]:
            found, design = categories(tally, names, is_missing)
            rates = _with_intervals(design.rates(is_missing), options.level)
            rows += [(column, c.name, c.people, c.selected, *rates[c.place]) for c in found]
    shown = Table(
        name="eu_missing_data",
        title="Missing values",
        columns=("column", "group", "people", "missing", "missing_share", "low", "high"),
        rows=rows or [("every column read", "everyone", None, 0, 0.0, None, None)],
        percent=("missing_share", "low", "high"),
        note=f"{complete:,} of {len(table.columns):,} columns have no missing value.",
    )
    warning = f"Missing values were not counted in {listed(unread)}, which could not be read."
    return Draft(tables=[shown], warnings=[coded("unreadable_column", warning)] if unread else [])


def _missing_in(table: Dataset, options: AuditOptions, column: str) -> tuple[Tally, Mask]:
    if table.is_numeric(column):
        number = Number(column, allow_infinite=True, required=False)
        tally = everyone(table, options, numbers={"value": number}).tally(
            keys={"missing": nw.col("value").is_null()}
        )
        return tally, tally.keys["missing"] == 1
    tally = everyone(table, options, labels={"examined column": Label(column, many=True)}).tally()
    return tally, tally.labels["examined column"].codes < 0


def _with_intervals(rates: Rates, level: float) -> list[list[float]]:
    return [list(row) for row in zip(rates.values, *rates.interval((1 - level) / 2), strict=True)]

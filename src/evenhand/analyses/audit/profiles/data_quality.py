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
from evenhand.analyses.audit.profiles.profile import Part, Profile
from evenhand.data import Dataset, Flag, Label, Number, Tally
from evenhand.errors import InputError
from evenhand.results import Cell, Result, Table
from evenhand.stats.arrays import Mask, critical_value
from evenhand.stats.rates import wilson
from evenhand.wording import attributes_name, listed


def representation(
    table: Dataset, options: AuditOptions, _profile: Profile, _audit: Result
) -> Part:
    outcome = one_column(options, "outcome")
    flags = {"outcome": Flag(outcome, required=False)} if outcome else {}
    tally = everyone(table, options, flags=flags).tally()
    answers = tally.flags.get("outcome", np.full(len(tally), -1))
    sums = {
        "known": tally.count * (answers >= 0) * 1.0,
        "positive": tally.count * (answers == 1) * 1.0,
    }
    total = int(tally.count.sum())
    rows: list[tuple[Cell, ...]] = []
    for attributes in attribute_sets(options):
        found, name = categories(tally, attributes, **sums), attributes_name(attributes)
        for each in found:
            base_rate = _rate(each.sums["positive"], each.sums["known"], options.level)
            rows.append((name, each.name, each.people, each.people / total, *base_rate))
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
    return Part([shown], [] if outcome else ["Base rates need outcomes; add --outcome COL."])


def missing_data(table: Dataset, options: AuditOptions, _profile: Profile, _audit: Result) -> Part:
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
        missing, total = tally.count * is_missing * 1.0, int(tally.count.sum())
        counts = [("everyone", total, float(missing.sum()))]
        for name in options.group:
            if table.column(name) != column:
                found = categories(tally, (name,), missing=missing)
                counts += [(each.name, each.people, each.sums["missing"]) for each in found]
        rows += [(column, who, n, round(k), *_rate(k, n, options.level)) for who, n, k in counts]
    shown = Table(
        name="eu_missing_data",
        title="Missing values",
        columns=("column", "group", "people", "missing", "missing_share", "low", "high"),
        rows=rows or [("every column read", "everyone", None, 0, 0.0, None, None)],
        percent=("missing_share", "low", "high"),
        note=f"{complete:,} of {len(table.columns):,} columns have no missing value.",
    )
    warning = (
        f"Missing values were not counted in {listed(unread)}, which could not be read."
        if unread
        else ""
    )
    return Part([shown], [warning] if warning else [])


def _missing_in(table: Dataset, options: AuditOptions, column: str) -> tuple[Tally, Mask]:
    if table.is_numeric(column):
        number = Number(column, allow_infinite=True, required=False)
        tally = everyone(table, options, numbers={"value": number}).tally(
            keys={"missing": nw.col("value").is_null()}
        )
        return tally, tally.keys["missing"] == 1
    tally = everyone(table, options, labels={"examined column": Label(column, many=True)}).tally()
    return tally, tally.labels["examined column"].codes < 0


def _rate(events: float, people: float, level: float) -> tuple[Cell, ...]:
    if not people:
        return None, None, None
    low, high = wilson(events, people, critical_value((1 - level) / 2))
    return events / people, float(low), float(high)

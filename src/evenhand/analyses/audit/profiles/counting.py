"""Head counts by category, which the legal tests are defined on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations

import narwhals as nw
import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.data import Dataset, Flag, Label, Number, Query, Tally
from evenhand.data.cells import cell_numbers
from evenhand.errors import InputError
from evenhand.options import as_list
from evenhand.results import Group
from evenhand.stats.arrays import Floats, Mask
from evenhand.wording import group_name


@dataclass(frozen=True)
class Category:
    group: Group
    people: int
    sums: dict[str, float]

    @property
    def name(self) -> str:
        return group_name(self.group)

    @property
    def selected(self) -> int:
        return round(self.sums["selected"])

    @property
    def rate(self) -> Fraction:
        return Fraction(self.selected, self.people)


def one_column(options: AuditOptions, role: str) -> str | None:
    given = [spec for spec in as_list(getattr(options, role)) if spec]
    if len(given) > 1:
        raise InputError(f"--profile takes one --{role}, and {len(given)} are given; keep one")
    return given[0] if given else None


def everyone(
    table: Dataset,
    options: AuditOptions,
    *,
    labels: Mapping[str, Label] | None = None,
    flags: Mapping[str, Flag] | None = None,
    numbers: Mapping[str, Number] | None = None,
) -> Query:
    """A query that keeps the people of unknown group, whom the rules ask about."""
    groups = {name: Label(name) for name in options.group}
    plain = replace(options, group=(), cluster=None)
    return Query(table, plain, labels={**groups, **(labels or {})}, flags=flags, numbers=numbers)


def count_selected(table: Dataset, options: AuditOptions) -> tuple[Tally, Floats]:
    """A tally, and the people in each cell who got the favourable decision."""
    decision, score = one_column(options, "decision"), one_column(options, "score")
    if decision:
        tally = everyone(table, options, flags={"decision": Flag(decision)}).tally()
        is_positive = tally.flags["decision"] == 1
    elif score and options.threshold is not None:
        query = everyone(table, options, numbers={"score": Number(score, allow_infinite=True)})
        tally = query.tally(keys={"decision": nw.col("score") >= options.threshold})
        is_positive = tally.keys["decision"] == 1
    else:
        raise InputError(
            f"--profile {options.profile} counts selections; "
            "give --decision COL, or --score COL --threshold X"
        )
    return tally, (tally.count * (is_positive == (options.positive_is == "benefit"))).astype(float)


def attribute_sets(options: AuditOptions) -> Iterator[tuple[str, ...]]:
    for size in range(1, options.depth + 1):
        yield from combinations(options.group, size)


def categories(
    tally: Tally, attributes: tuple[str, ...], within: Mask | None = None, **sums: Floats
) -> list[Category]:
    """The people of each known combination of `attributes`, and totals of per-cell `sums`."""
    labels = [tally.labels[name] for name in attributes]
    known = np.logical_and.reduce([each.codes >= 0 for each in labels])
    cells = np.flatnonzero(known if within is None else known & within)
    if not len(cells):
        return []
    index, first = cell_numbers([each.codes[cells] for each in labels], len(cells))
    people = np.bincount(index, tally.count[cells])
    totals = {name: np.bincount(index, values[cells]) for name, values in sums.items()}
    return [
        Category(
            {
                name: each.values[each.codes[cell]]
                for name, each in zip(attributes, labels, strict=True)
            },
            round(people[at]),
            {name: float(total[at]) for name, total in totals.items()},
        )
        for at, cell in enumerate(cells[first])
    ]


def strata_of(tally: Tally, options: AuditOptions) -> list[tuple[str, Mask]]:
    """Everyone, and then each stratum."""
    found = [("all", np.ones(len(tally), dtype=bool))]
    for stratum in categories(tally, options.strata) if options.strata else ():
        masks = [
            tally.labels[name].codes == tally.labels[name].values.index(value)
            for name, value in stratum.group.items()
        ]
        found.append((stratum.name, np.logical_and.reduce(masks)))
    return found


def named_by_reference(
    found: list[Category], tally: Tally, table: Dataset, options: AuditOptions
) -> list[Category]:
    """The categories that --reference allows as the reference."""
    wanted = {table.column(name): value for name, value in options.reference.items()}
    for name in found[0].group if found else ():
        labels = tally.labels[name]
        if labels.column in wanted:
            value = labels.values[labels.find(wanted[labels.column])]
            found = [category for category in found if category.group[name] == value]
    return found

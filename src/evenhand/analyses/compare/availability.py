"""Each class's count against its expected share, as a workforce is set against availability."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs
from scipy.special import bdtr

from evenhand.analyses.compare.distances import SlicePairs
from evenhand.analyses.compare.options import CompareOptions
from evenhand.core import numbers
from evenhand.core.results import Cell, Table
from evenhand.core.wording import counted, group_name, percent
from evenhand.judge import Draft
from evenhand.judge.profiles import CustomaryTest, customary, with_parts
from evenhand.profiles import Profile
from evenhand.stats.arrays import Floats, divide
from evenhand.stats.pools import is_small

_NAME = "availability"


def availability_table(
    every: Sequence[SlicePairs], classes: Sequence[str], shares: Floats
) -> Table:
    return Table(
        name=_NAME,
        title="Counts against the expected shares",
        columns=(
            *("group", "class", "people", "count", "share", "expected_share", "expected"),
            *("shortfall", "ratio", "z", "exact_p"),
        ),
        rows=[row for pairs in every for row in _rows(pairs, classes, shares)],
        percent=("share", "expected_share"),
        note="Shortfall is the expected count less the actual one. Standard deviations are "
        "binomial, and negative for a shortfall. The exact p-value is the chance of so few or "
        "fewer. The expected shares are taken as known, and no p-value is adjusted for the number "
        "of comparisons.",
        headings={
            "group": "among",
            "count": "actual",
            "z": "standard deviations",
            "exact_p": "exact p, one tail",
        },
        decimals={"expected": 1, "shortfall": 1, "ratio": 3, "z": 2},
    )


def _rows(pairs: SlicePairs, classes: Sequence[str], shares: Floats) -> Iterator[list[Cell]]:
    slices = pairs.slices
    for at in range(slices.count):
        if not (people := round(pairs.people[at])):
            continue
        name = group_name({**slices.group(at), **(slices.stratum(at) or {})})
        is_counted = slices.tally.design.is_simple
        # With weights or clusters, the variance is that of the effective sample size.
        size = people if is_counted else pairs.shares.sizes[at]
        for label, share, due in zip(classes, pairs.shares.values[at], shares, strict=False):
            count = round(share * people) if is_counted else share * people
            z = divide(share - due, divide(due * (1 - due), size) ** 0.5)
            yield [
                *(name, label, people, count, share, due, due * people, due * people - count),
                *(float(divide(share, due)), float(z)),
                float(bdtr(count, people, due)) if is_counted else None,
            ]


def with_availability(found: Draft, profile: Profile, options: CompareOptions) -> Draft:
    """With that table as the profile's own, and its largest shortfall on page one."""
    (table,) = (each for each in found.tables if each.name == _NAME)
    rows: list[dict[str, Any]] = [row for row in table.records() if row["z"] is not None]

    def flags(row: dict[str, Any]) -> bool:
        least = min(row["expected"], row["people"] - row["expected"])
        if row["exact_p"] is not None and is_small(row["people"], least):
            return bool(2 * row["exact_p"] < profile.limits["significance"])
        return bool(row["z"] <= -profile.limits["standard_deviations"])

    tests, scope = [], f" for whom {options.where}" if options.where else ""
    if worst := min(rows, key=lambda row: (not flags(row), row["z"]), default=None):
        detail = (
            f"Among {worst['group']}{scope}, {worst['class']} has {percent(worst['share'])} "
            "against an "
            f"availability of {percent(worst['expected_share'])}. That is a shortfall of "
            f"{numbers.fixed(worst['shortfall'], 1)} people, or "
            f"{numbers.fixed(-worst['z'], 2)} standard deviations."
        )
        if (others := sum(map(flags, rows)) - 1) > 0:
            detail += f" The test flags {counted(others, 'other comparison')} too."
        result = "Flags" if flags(worst) else "Does not flag"
        tests.append(CustomaryTest("Against availability", result, detail, flags(worst)))
    headings = {**table.headings, "expected_share": "availability"}
    filed = structs.replace(table, title="Comparison with availability", headings=headings)
    rest = replace(found, tables=[each for each in found.tables if each is not table])
    return with_parts(rest, profile, [Draft(tables=[customary(*tests), filed])], options)

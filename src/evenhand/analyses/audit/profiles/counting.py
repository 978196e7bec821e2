"""Head counts by category, which the legal tests are defined on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.core.errors import BadOptionsError
from evenhand.core.results import Group
from evenhand.core.wording import group_name
from evenhand.data import Dataset, Label, Query, Tally
from evenhand.judge.decisions.reading import read_decisions
from evenhand.options import as_list
from evenhand.stats.arrays import Mask
from evenhand.stats.design import SurveyDesign


@dataclass(frozen=True)
class SelectionCount:
    """One category's head count, and how many of them were selected."""

    group: Group
    people: int
    selected: int
    place: int
    """Its group in the design that it was counted in."""

    @property
    def name(self) -> str:
        return group_name(self.group)

    @property
    def rate(self) -> Fraction:
        return Fraction(self.selected, self.people)


def one_column(options: AuditOptions, role: str) -> str | None:
    given = [spec for spec in as_list(getattr(options, role)) if spec]
    if len(given) > 1:
        raise BadOptionsError(f"--profile takes one --{role}, and {len(given)} are given; keep one")
    return given[0] if given else None


def everyone(
    table: Dataset, options: AuditOptions, labels: Mapping[str, Label] | None = None, **roles: Any
) -> Query:
    """A query that keeps the people of unknown group, whom the rules ask about."""
    groups = {name: Label(name, is_group=True) for name in options.group}
    return Query(table, replace(options, group=()), labels={**groups, **(labels or {})}, **roles)


def count_selected(
    table: Dataset, options: AuditOptions, labels: Mapping[str, Label] | None = None
) -> tuple[Tally, Mask]:
    """A tally of everyone, and which of its cells got the favourable decision."""
    if not one_column(options, "decision") and options.threshold is None:
        raise BadOptionsError(
            f"--profile {options.profile} counts selections; "
            "give --decision COL, or --score COL --threshold X"
        )
    groups = {name: Label(name, is_group=True) for name in options.group}
    groups |= labels or {}
    _, tally, (decision,) = read_decisions(table, replace(options, group=(), outcome=None), groups)
    return tally, decision.favourable()


def attribute_sets(options: AuditOptions) -> Iterator[tuple[str, ...]]:
    for size in range(1, options.depth + 1):
        yield from combinations(options.group, size)


def categories(
    tally: Tally, attributes: tuple[str, ...], selected: Mask, within: Mask | bool = True
) -> tuple[list[SelectionCount], SurveyDesign]:
    """Each known combination of `attributes` that somebody has, and their design."""
    groups, index = tally.combinations(attributes)
    design = tally.design.grouped(np.where(within, index, -1), len(groups))
    counts = zip(groups, design.people, design.total(tally.count * selected), strict=True)
    found = [SelectionCount(g, round(n), round(k), at) for at, (g, n, k) in enumerate(counts) if n]
    return found, design


def strata_of(tally: Tally, options: AuditOptions) -> list[tuple[str, Mask | bool]]:
    """Everyone, and then each stratum."""
    strata, index = tally.combinations(options.strata) if options.strata else ([], tally.count)
    return [("all", True), *((group_name(each), index == at) for at, each in enumerate(strata))]


def named_by_reference(
    found: list[SelectionCount], tally: Tally, table: Dataset, options: AuditOptions
) -> list[SelectionCount]:
    """The categories that --reference allows as the reference."""
    wanted = {table.column(name): value for name, value in options.reference.items()}
    for name in found[0].group if found else ():
        labels = tally.labels[name]
        if labels.column in wanted:
            value = labels.values[labels.find(wanted[labels.column])]
            found = [category for category in found if category.group[name] == value]
    return found

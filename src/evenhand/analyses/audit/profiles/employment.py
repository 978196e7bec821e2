"""The customary tests of adverse impact in US employment."""

import math
from fractions import Fraction

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles.counting import (
    SelectionCount,
    attribute_sets,
    categories,
    count_selected,
    named_by_reference,
    strata_of,
)
from evenhand.analyses.audit.profiles.profile import Profile
from evenhand.core.results import Cell, Table
from evenhand.data import Dataset
from evenhand.judge import Draft
from evenhand.judge.grouping import REFERENCE_SHARE
from evenhand.stats.two_rates import fisher_exact

_COLUMNS = (
    *("job", "group", "reference", "applicants", "selected", "selection_rate", "ratio"),
    *("below_four_fifths", "z", "fisher_p", "shortfall", "one_selection_reverses"),
)


def employment_tests(table: Dataset, options: AuditOptions, profile: Profile, _: Draft) -> Draft:
    tally, selected = count_selected(table, options)
    limit = Fraction(str(profile.limits["min_ratio"]))
    rows: list[tuple[Cell, ...]] = []
    for attributes in attribute_sets(options):
        for job, within in strata_of(tally, options):
            found = categories(tally, attributes, selected, within)[0]
            floor = max(REFERENCE_SHARE * sum(each.people for each in found), options.min_size)
            reference = max(
                named_by_reference(found, tally, table, options),
                key=lambda each: (each.people >= floor, each.rate, each.people),
                default=None,
            )
            for each in sorted(found, key=lambda each: (each is reference, each.rate)):
                counts = each.people, each.selected, float(each.rate)
                against = reference.name if reference else None
                rows.append((job, each.name, against, *counts, *_tests(each, reference, limit)))
    note = (
        "The reference is --reference, or else the highest rate among groups with 2% of the "
        "applicants. Z is pooled. Shortfall is the further selections that the pair's pooled rate "
        "would give. The last column says whether moving one selection from the reference would "
        "put the group ahead. These p-values are not adjusted for the number of comparisons."
    )
    shown = Table(
        name="employment_tests",
        title="Adverse impact tests",
        columns=_COLUMNS,
        rows=rows,
        percent=("selection_rate",),
        note=note,
    )
    warnings = []
    if tally.clustered:
        warnings.append(
            "Z and Fisher's test take every row as a separate person, despite --cluster."
        )
    return Draft(tables=[shown], warnings=warnings)


def _tests(
    focal: SelectionCount, reference: SelectionCount | None, limit: Fraction
) -> tuple[Cell, ...]:
    if reference is None or focal is reference:
        return (None,) * 6
    pooled = Fraction(focal.selected + reference.selected, focal.people + reference.people)
    error = math.sqrt(pooled * (1 - pooled) * (1 / focal.people + 1 / reference.people))
    after_move = (
        Fraction(focal.selected + 1, focal.people),
        Fraction(reference.selected - 1, reference.people),
    )
    return (
        float(focal.rate / reference.rate) if reference.rate else None,
        focal.rate < limit * reference.rate if reference.rate else None,
        float(focal.rate - reference.rate) / error if error else None,
        fisher_exact(focal.selected, focal.people, reference.selected, reference.people),
        max(float(pooled * focal.people - focal.selected), 0.0),
        after_move[0] > after_move[1] if focal.rate < reference.rate else None,
    )

"""The tables of a bias audit under New York City's Local Law 144."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import narwhals as nw
from msgspec import structs

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles.counting import (
    SelectionCount,
    attribute_sets,
    categories,
    count_selected,
    everyone,
    one_column,
)
from evenhand.core.errors import BadOptionsError
from evenhand.core.messages import coded
from evenhand.core.results import Cell, Table
from evenhand.core.wording import attributes_name, in_full, listed, people, whole_percent
from evenhand.data import Dataset, Number
from evenhand.data.histograms import middle_values
from evenhand.data.values.words import is_undisclosed
from evenhand.judge import Draft
from evenhand.profiles import Profile

_REQUIRED = {"sex": "sex|gender", "race/ethnicity": "race|ethnic"}


def uses_median(options: AuditOptions) -> bool:
    return bool(options.score) and not options.decision and options.threshold is None


def above_median(table: Dataset, options: AuditOptions) -> tuple[AuditOptions, float]:
    """The options whose threshold selects the scores strictly above the median; and the median.

    The median is that of the whole sample, people of unknown category included.
    """
    if options.positive_is == "burden":
        raise BadOptionsError(
            "scoring rates take a high score as good, and --positive-is is burden; "
            "give --threshold X or --decision COL, so that the people spared are counted"
        )
    score = one_column(options, "score") or ""
    query = everyone(table, options, numbers={"score": Number(score)})
    lower, upper = middle_values(query, "score")
    above = query.rows().filter(nw.col("score") > lower).select(nw.col("score").min())
    least = float(query.fetch(above)["score"][0])
    threshold = math.nextafter(upper, math.inf) if math.isnan(least) else least
    return replace(options, threshold=threshold), lower / 2 + upper / 2


def with_scoring_rates(draft: Draft, median: float) -> Draft:
    """At the median, the selection rate goes by the rule's name."""

    def renamed(records: Sequence[Any]) -> list[Any]:
        return [
            structs.replace(each, metric="scoring_rate")
            if each.metric == "selection_rate"
            else each
            for each in records
        ]

    value = in_full(median)
    said = f"The scoring rate is the share strictly above the whole sample's median, {value}."
    named = replace(draft, estimates=renamed(draft.estimates), gaps=renamed(draft.gaps))
    return Draft(setup={"median": median}, reading=[said]) + named


def impact_ratios(table: Dataset, options: AuditOptions, profile: Profile, audit: Draft) -> Draft:
    tally, selected = count_selected(table, options)
    total, share = int(tally.count.sum()), Fraction(str(profile.limits["small_category"]))
    is_scored = "median" in audit.setup
    counted, rate = (
        ("above_median", "scoring_rate") if is_scored else ("selected", "selection_rate")
    )
    tables, has_small = [], False
    for attributes in attribute_sets(options):
        found, _ = categories(tally, attributes, selected)
        small = [each for each in found if each.people < share * total]
        left_out = small if options.exclude_small else []
        named = [each for each in found if not any(map(is_undisclosed, each.group.values()))]
        highest = max((each.rate for each in named if each not in left_out), default=Fraction(0))
        unknown = total - sum(each.people for each in found)
        notes = [f"Of unknown category, and not in this table: {people(unknown)}."]
        if small:
            has_small = True
            notes.append(_note_on_small(small, share, options))
        if highest and (close := _rounded_up([c for c in found if c not in left_out], highest)):
            notes.append(f"Below 0.8 before rounding: {listed(close, most=20)}.")
        if not highest:
            notes.append("The highest rate is 0, so there are no ratios.")
        tables.append(
            Table(
                name="_".join(["nyc", *attributes]),
                title=f"Impact ratios by {attributes_name(attributes)}",
                columns=("category", "applicants", counted, rate, "impact_ratio"),
                rows=[_row(each, 0 if each in left_out else highest) for each in found],
                percent=(rate,),
                note=" ".join(notes),
            )
        )
    warnings = []
    if len(options.group) < 2 or options.depth < 2:
        warnings.append(
            coded(
                "profile_incomplete",
                "The rule asks for tables by sex, by race/ethnicity and by both; "
                "give each as a --group, with a --depth of at least 2.",
            )
        )
    elif lacking := [
        what
        for what, words in _REQUIRED.items()
        if not re.search(words, " ".join(options.group), re.I)
    ]:
        warnings.append(
            coded(
                "profile_incomplete",
                f"The rule asks for a table by {listed(lacking)}, and no group is named so.",
            )
        )
    if has_small and not options.exclude_small:
        warnings.append(
            coded(
                "small_categories",
                "--exclude-small, with a --justification, leaves categories under 2% out.",
            )
        )
    return Draft(tables=tables, warnings=warnings)


def _row(category: SelectionCount, highest: Fraction | int) -> tuple[Cell, ...]:
    ratio = float(category.rate / highest) if highest else None
    return category.name, category.people, category.selected, float(category.rate), ratio


def _rounded_up(found: list[SelectionCount], highest: Fraction) -> list[str]:
    """The categories whose ratio prints as 0.80, which readers take for a pass of four fifths."""
    return [
        each.name for each in found if Fraction("0.795") <= each.rate / highest < Fraction(4, 5)
    ]


def _note_on_small(small: list[SelectionCount], share: Fraction, options: AuditOptions) -> str:
    names = listed([each.name for each in small], most=20)
    names = f"Under {whole_percent(float(share))} of the data: {names}."
    if options.exclude_small:
        return f"{names} Left out of the ratios, with this justification: {options.justification}"
    return f"{names} They are kept in the ratios."

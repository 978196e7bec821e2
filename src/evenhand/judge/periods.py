"""A pass over a whole year can hide months that fail. Where a table has dates, this looks."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import TypeVar

import narwhals as nw

from evenhand.core.errors import InputError
from evenhand.data import Dataset
from evenhand.data.days import dated_columns, days_of
from evenhand.data.options import RowOptions
from evenhand.data.values.dates import ordinal
from evenhand.judge import caveats
from evenhand.judge.drafts import Draft
from evenhand.judge.figures import Comparisons

Chosen = TypeVar("Chosen", bound=RowOptions)
_PERIODS, _MOST_COLUMNS = 4, 60
_OF_A_PERSON = re.compile(r"(?i)birth|born|\bdob\b")


def with_periods(
    table: Dataset, options: Chosen, found: Draft, run: Callable[[Dataset, Chosen], Draft]
) -> Draft:
    """Without `within` for any criterion that a quarter of the table's span is shown to violate.

    `run` judges the table again, with the quarters as its strata.
    """
    has_passed = any(each.ruling.verdict == "within" for each in found.figures)
    if not has_passed or options.strata or table.is_remote:
        return found
    used, warnings = set(table.used), list(table.warnings)
    try:
        unread = (n for n in table.columns if n not in used and not _OF_A_PERSON.search(n))
        if not (columns := dated_columns(table, list(unread)[:_MOST_COLUMNS])):
            return found
        column, edges = columns[0], _edges(table, columns[0])
        if not edges:
            return found
        parted = replace(options, strata=(column,), bins={**options.bins, column: edges})
        by_period = run(table, parted)
    except InputError:
        return found  # The user did not ask for these dates to be read.
    finally:
        table.used.intersection_update(used)
        table.warnings[:] = warnings
    cuts = ",".join(edges)
    failing = {each.key: each for each in by_period.figures if each.ruling.verdict == "violation"}

    def doubted(figures: Comparisons) -> Comparisons:
        if figures.ruling.verdict != "within" or not (own := failing.get(figures.key)):
            return figures
        text = (
            "the whole span hides a period that is beyond the limit: "
            f"{own.account(own.ruling).facts}"
        )
        step = f'Judge each period by itself, with --strata "{column}" --bins "{column}={cuts}".'
        return figures.with_caveats(caveats.no_pass("periods_pooled", text, step))

    return replace(found, figures=list(map(doubted, found.figures)))


def _edges(table: Dataset, column: str) -> tuple[str, ...]:
    days, day = table.frame([days_of(table, column).column]), nw.col("c0")
    ends = table.engine.fetch(days.select(first=day.min(), last=day.max()))
    first, last = (ordinal(int(ends[name][0])) for name in ("first", "last"))
    cuts = {first + at * (last + 1 - first) // _PERIODS for at in range(1, _PERIODS)} - {first}
    return tuple(date.fromordinal(each).isoformat() for each in sorted(cuts))

"""A pass over a whole year can hide months that fail. Where a table has dates, this looks."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from evenhand.core.errors import InputError
from evenhand.core.messages import coded
from evenhand.data import Dataset
from evenhand.data.options import RowOptions
from evenhand.data.periods import Periods, dated_columns, periods_of
from evenhand.judge import caveats
from evenhand.judge.drafts import Draft
from evenhand.judge.figures import Comparisons

Chosen = TypeVar("Chosen", bound=RowOptions)
_PERIODS, _MOST_COLUMNS, _MOST_DATED = 4, 200, 6
_OF_A_PERSON = re.compile(r"(?i)birth|born|\bdob\b")


def with_periods(
    table: Dataset, options: Chosen, found: Draft, run: Callable[[Dataset, Chosen], Draft]
) -> Draft:
    """Without `within` for any criterion that a quarter of the table's span is shown to violate.

    `run` judges the table again, with the quarters as its strata.
    """
    if options.strata or table.is_remote or table.rows_column or not _has_passed(found):
        return found
    # The user did not ask for these dates to be read, so reading them must leave no trace.
    used, warnings = set(table.used), list(table.warnings)
    try:
        for column, periods in islice(_every_periods(table, options), _MOST_DATED):
            by_period = run(table, replace(options, strata=(periods.column,)))
            if not _has_passed(found := _doubted(found, by_period, column, periods)):
                break
    except InputError as error:
        said = f"It could not be checked whether each period passes by itself: {error}"
        found += Draft(warnings=[coded("periods_unchecked", said)])
    table.used.intersection_update(used)
    table.warnings[:] = warnings
    return found


def _has_passed(found: Draft) -> bool:
    return any(each.ruling.verdict == "within" for each in found.figures)


def _every_periods(table: Dataset, options: RowOptions) -> Iterator[tuple[str, Periods]]:
    compared = {*map(table.find, options.group), *table.judged}
    others = [n for n in table.readable_columns if not (n in compared or _OF_A_PERSON.search(n))]
    for column in dated_columns(table, others[:_MOST_COLUMNS]):
        if periods := periods_of(table, column, _PERIODS):
            yield column, periods


def _doubted(found: Draft, by_period: Draft, column: str, periods: Periods) -> Draft:
    """A finding that passed is then about the period that fails, and has that period's figures."""
    failing = {each.key: each for each in by_period.figures if each.ruling.verdict == "violation"}
    cuts = ",".join(first for first, _ in list(periods.ends.values())[1:])
    bins = f' --bins "{column}={cuts}"' if periods.has_days else ""
    step = f'Find what changed then, and judge each period by itself (--strata "{column}"{bins}).'

    def doubted(figures: Comparisons) -> Comparisons:
        if figures.ruling.verdict != "within" or not (own := failing.get(figures.key)):
            return figures
        said = own.account(own.ruling)
        text = f"the whole span hides a period that is beyond the limit: {said.facts}"
        figures = figures.with_caveats(caveats.no_pass("periods_pooled", text, step))
        label = (said.worst.stratum or {}).get(periods.column, "") if said.worst else ""
        if label not in periods.ends:
            return figures
        period = {"column": column, "stratum": periods.column, "ends": periods.ends[label]}
        details = {**said.details, "failing_period": period}
        return figures.with_account(
            lambda whole, _: replace(whole, worst=said.worst, details=details)
        )

    if failing and periods.guessed:
        said = f'In "{column}", dates are taken as {periods.guessed}; if not, give --date-format.'
        found += Draft(warnings=[coded("date_order", said)])
    return replace(found, figures=list(map(doubted, found.figures)))

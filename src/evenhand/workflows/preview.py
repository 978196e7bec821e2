"""What an analysis will test, said back with real counts before it is run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.registry import ANALYSES
from evenhand.core.errors import TooLittleDataError
from evenhand.core.results import Group, Result, Rows
from evenhand.core.vocabulary import MEN, WOMEN, participle_in
from evenhand.core.wording import figure, listed, people, whole_count
from evenhand.data import Counted, InputOptions, Number, Query, Tally, open_table
from evenhand.data.grouping import as_number
from evenhand.data.row_checks import check_rows
from evenhand.judge import groupings_of
from evenhand.judge.decisions.reading import Decision, read_decisions
from evenhand.judge.decisions.stages import read_stages
from evenhand.options import Options
from evenhand.presenting import DecisionPresenter
from evenhand.presenting.phrases import the_group

_MOST_SAID = 12


@dataclass(frozen=True)
class Preview:
    """The counts and the comparisons that are shown before a run."""

    counts: list[str]
    """A sentence on each group, such as "Of 1,204 women, 265 were hired."."""
    side: str
    """A sentence on what is good for the person."""
    compared: str
    """Sentences on who is compared with whom."""
    rows: Rows
    warnings: list[str]


def check_run(analysis: str, data: Any, options: Options) -> None:
    """Refuse what a run would refuse of the options and of the table, without running."""
    assert isinstance(options, InputOptions)
    with open_table(data, options) as table:
        ANALYSES[analysis].check(table, options)


def preview(analysis: str, data: Any, options: Options) -> Preview:
    """This also refuses whatever `check_run` does."""
    assert isinstance(options, InputOptions)
    with open_table(data, options) as table:
        ANALYSES[analysis].check(table, options)
        own = table.complete(options.taken_by(AuditOptions, profile=None, justification=None))
        has_decisions = own.decision or own.threshold is not None
        if amount := getattr(options, "amount", None) or (not has_decisions and own.score):
            query = Query(table, own, numbers={"amount": Number(amount)})
            value, count = nw.col("amount"), nw.col("count")
            tally = query.tally(
                sums={"amount": value * count, "zeros": as_number(value == 0) * count}
            )
            counts = _amounts(tally, own, amount)
            is_bad = own.positive_is == "burden" or getattr(options, "is_price", False)
            side = f"A higher “{amount}” is {'bad' if is_bad else 'good'} for the person."
            side = side if hasattr(options, "positive_is") else ""
        else:
            _, tally, decisions = (read_stages if own.stages else read_decisions)(table, own)
            setup = {**options.stated(), "positive_labels": table.positive_labels}
            shown = DecisionPresenter(Result(analysis=analysis, setup=setup))
            counts, side = _decided(tally, decisions, own, shown), _side(own, shown)
        said, sizes = list(counts), [tally.rows.read, *tally.count.tolist()[:50]]
        warnings = [*tally.warnings, *check_rows(table, options, sizes).warnings]
    compared = " ".join(_compared(options))
    return Preview(said, side, compared, tally.rows, list(dict.fromkeys(warnings)))


def _compared(options: Options) -> Iterator[str]:
    given = options.given()
    if alike := [f"“{name}”" for part in ("strata", "feature") for name in given.get(part, ())]:
        yield f"People are compared with others who are alike in {listed(alike, 8)}."
    if references := list(dict(given.get("reference", {})).values()):
        yield f"Each group is compared with {listed(references)}."
    if condition := given.get("where"):
        yield f"Only the rows that meet this condition are used: {condition}."
    if time := given.get("time"):
        yield f"Each {given.get('period', 'week')} is judged, by the date in “{time}”."


def check_reading(data: Any, options: AuditOptions, numbers: Mapping[str, str]) -> None:
    """Refuse a filter, a count or some numbers that cannot be read, before the rest is known."""
    with open_table(data, options) as table:
        roles = {role: Number(column, required=False) for role, column in numbers.items()}
        Query(table, table.complete(options), numbers=roles).tally()


def _by_group(tally: Counted, options: AuditOptions, *sums: Any) -> Iterator[tuple[Group, Any]]:
    """The largest groups of each column, with their totals."""
    for grouping in groupings_of(tally, replace(options, depth=1)):
        if len(grouping.groups) < 2:
            raise TooLittleDataError(
                f'"{grouping.attributes[0]}" holds one group; choose another --group'
            )
        totals = np.transpose([grouping.total(each) for each in sums])
        largest = np.argsort(-grouping.people, kind="stable")[:_MOST_SAID]
        yield from ((grouping.groups[at], totals[at]) for at in sorted(largest.tolist()))


def _so_many(count: float, group: Group) -> str:
    label = next(iter(group.values())).casefold()
    if round(count) != 1 and len(label) > 1 and label in MEN | WOMEN:
        return f"{whole_count(count)} {'men' if label in MEN else 'women'}"
    return f"{people(count)} in {the_group(group)}"


def _decided(
    tally: Tally, decisions: list[Decision], options: AuditOptions, shown: DecisionPresenter
) -> Iterator[str]:
    for decision in decisions:
        sums = tally.count * (decision.decided >= 0), tally.count * (decision.decided == 1)
        phrase = shown.decision_phrase(decision.target)
        for group, (everyone, positive) in _by_group(tally, options, *sums):
            # The phrase is in the plural, so it cannot follow a 1.
            said = (
                f"the number who {phrase} is 1"
                if positive == 1
                else f"{whole_count(positive)} {phrase}"
            )
            yield f"Of {_so_many(everyone, group)}, {said}."


def _amounts(tally: Tally, options: AuditOptions, column: str) -> Iterator[str]:
    for group, (count, total) in _by_group(tally, options, tally.count, tally.sums["amount"]):
        yield f"Among {_so_many(count, group)}, the mean “{column}” is {figure(total / count)}."
    if zeros := tally.sums["zeros"].sum():
        yield f"For {people(zeros)}, “{column}” is 0, and that is counted in the means."


def _side(options: AuditOptions, shown: DecisionPresenter) -> str:
    if options.stages:
        return "Going on to the next stage is good for the person."
    if done := options.call or participle_in(next(iter(shown.decisions), "")):
        return f"Being {done} is {'bad' if shown.is_burden else 'good'} for the person."
    return shown.better_side

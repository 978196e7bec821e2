"""The account of everyone whom some periods' figures lack. `judge.left_out` draws the verdict."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from evenhand.analyses.monitor.log import UNDATED, Log
from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.analyses.monitor.periods import Calendar
from evenhand.core.results import LeftOut, Rows, Unlike
from evenhand.core.wording import group_name, percent
from evenhand.data import Dataset
from evenhand.data.census import Census
from evenhand.data.codebook import UNKNOWN_GROUP
from evenhand.data.selection import chosen_by_result
from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.design import SurveyDesign
from evenhand.stats.samples import Rates

# As in a census: the chance of a false sign, and the least part by which a share must move.
_FALSE_SIGN, _TRIFLING = 0.005, 0.05


def census_of(log: Log, options: MonitorOptions) -> Census:
    tally = log.tally()
    flags = tally.flags if options.outcome else {"decision": log.decided}
    groups = {column: tally.labels[column] for column in options.group}
    return Census(tally.design, groups).with_flags(flags, optional=["outcome"])


def account(log: Log, calendar: Calendar, periods: range, options: MonitorOptions) -> Rows:
    """Undated people could be of any period, so all of them are in every account."""
    absent = []
    if (is_undated := log.day == UNDATED).any():
        is_complete = log.is_complete(options.strata)
        absent.append(census_of(log, options).left_out("missing time", is_undated, is_complete))
    inside = log.take(calendar.holds(periods, log.day))
    census, is_complete = census_of(inside, options), inside.is_complete(options.strata)
    remaining = ~is_complete
    for what, lacks in inside.lacking(options.strata).items():
        if (remaining & lacks).any():
            absent.append(census.left_out(f"missing {what}", remaining & lacks, is_complete))
        remaining = remaining & ~lacks
    unusable = {column: _unusable(absent, column) for column in options.group}
    for column in options.group:
        if (lost := is_complete & (inside.codes(column) < 0)).any():
            entry = census.left_out(UNKNOWN_GROUP, lost, is_complete & ~lost, column)
            absent.append(_with_fading(entry, log, calendar, periods))
    return Rows(absent=tuple(absent), unusable=unusable)


def excluded(
    table: Dataset, log: Log, calendar: Calendar, options: MonitorOptions
) -> Iterator[LeftOut]:
    """Those whom --where removes by their result. No log holds them, so the window is taken to
    lack as great a share of them as this table does."""
    in_window = log.people[calendar.holds(calendar.recent(False), log.day)].sum()
    for entry in chosen_by_result(table, options):
        kept = sum(counted for _, counted in entry.by_group[options.group[0]].values())
        yield replace(entry, weight=float(in_window / max(kept, 1)))


def _unusable(absent: Sequence[LeftOut], column: str) -> dict[str, int]:
    found: dict[str, int] = {}
    for entry in absent:
        for label, (lost, counted) in entry.by_group[column].items():
            if not counted:
                found[label] = found.get(label, 0) + lost
    return found


def likely_share(column: str, label: str) -> str:
    """What the sign that a group's label has gone blank is about."""
    return f"likely share of {group_name({column: label})}"


def _with_fading(entry: LeftOut, log: Log, calendar: Calendar, periods: range) -> LeftOut:
    """With a sign for each group that has less of the known people while more are unknown.

    Those of unknown group then hold more than their share of it, whatever their decisions show.
    """
    column = str(entry.column)
    log = log.take(calendar.holds(range(periods.stop), log.day))
    period, codes = calendar.place(log.day), log.codes(column)
    if (stretch := _most_unknown(period, codes < 0, log.people, periods)) is None:
        return entry
    is_inside = (period >= stretch.start) & (period < stretch.stop)
    sides = log.tally().design.grouped(is_inside * 1, 2)
    unknown = sides.rates(codes < 0)
    if _change(unknown, 2 * periods.stop) <= 0:
        return entry
    usual, now = unknown.values.tolist()
    if not (signs := list(_fallen(sides, codes, log.labels[column], column, now))):
        return entry
    remedy = (
        f"Find why the {column} of {percent(now)} of people is unknown from "
        f"{calendar.span(stretch)}, against {percent(usual)} at other times, and fill it in."
    )
    return replace(entry, unlike=(*signs, *entry.unlike), remedy=remedy)


def _most_unknown(period: Ints, is_unknown: Mask, people: Floats, window: range) -> range | None:
    """Of the first or the last periods that reach into the window, those with most surely more
    people of unknown group than the others have."""
    unknown, everyone = (
        np.bincount(period, each, window.stop).cumsum() for each in (people * is_unknown, people)
    )
    cuts = np.flatnonzero((everyone > 0) & (everyone < everyone[-1]))
    if not len(cuts):
        return None
    events, totals = (np.append(each[-1] - each[cuts], each[cuts]) for each in (unknown, everyone))
    later, earlier = np.arange(len(events)).reshape(2, -1)
    rise = Rates(events, totals).pairs(later, earlier).statistic("difference", 0.0)
    at = int(np.where(cuts >= window.start, abs(rise), rise).argmax())
    return range(cuts[at] + 1, window.stop) if rise[at] > 0 else range(cuts[at] + 1)


def _fallen(
    sides: SurveyDesign, codes: Ints, labels: Sequence[str], column: str, unknown: float
) -> Iterator[Unlike]:
    for code, label in enumerate(labels):
        shares = sides.rates(codes == code, codes >= 0)
        if _change(shares, len(labels)) < 0:
            # Had its share of everyone stayed the same, the rest of it would be among the unknown.
            usual, now = shares.values.tolist()
            likely = min(now + (usual - now) / unknown, 1)
            yield Unlike(likely_share(column, label), (likely, now), is_share=True)


def _change(rates: Rates, tests: int) -> int:
    """+1 where the second of two shares is surely and materially higher, −1 where lower, or 0."""
    usual, now = rates.values
    if not rates.comparable.all() or abs(now - usual) < _TRIFLING * min(usual, 1 - usual):
        return 0
    pair = rates.pairs(np.array([1]), np.array([0]))
    return int(pair.side("difference", 0.0, _FALSE_SIGN / tests, joint=True)[0])

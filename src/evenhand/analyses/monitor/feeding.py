"""Adds a piece of a log to what is held, counting nobody twice.

Tallies name nobody. So where both have a day, either the user says whether they are the same
people, or the counts must agree far too well for different people.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, gammaln

from evenhand.analyses.monitor.log import UNDATED, Log, shared_labels
from evenhand.analyses.monitor.periods import first_day, period_of, written
from evenhand.core.errors import BadOptionsError
from evenhand.core.wording import counted, people, whole_count
from evenhand.data.cells import cell_numbers, totals
from evenhand.stats.arrays import Floats, Ints

_COINCIDENCE, _MOST_GROWTH = 1e-3, 1.5
_FIX = (
    "Give --overlap replace if it holds those days whole, or --overlap add if its rows are other "
    "people. The state is unchanged"
)


@dataclass(frozen=True)
class Revision:
    """A period whose counts changed after it was first seen."""

    period: int
    """Its first day."""
    before: tuple[int, int]
    after: tuple[int, int]
    """The people, and those of them whose outcome is known."""


def fed(held: Log, new: Log, overlap: str | None, name: str) -> tuple[Log, Log]:
    """What was held, under the labels of both; and everything."""
    labels = shared_labels(held, new)
    held, new = held.relabelled(labels), new.relabelled(labels)
    shared = np.intersect1d(held.days, new.days)
    if overlap == "add" or not len(shared):
        return held, held + new
    taken = shared if overlap == "replace" else _newer_days(held, new, shared, name)
    # Undated rows are in no figure. An export may repeat them, so the greater number stands.
    before, after = (each.people[each.day == UNDATED].sum() for each in (held, new))
    shared, taken = np.append(shared, UNDATED), np.append(taken, [UNDATED] * int(after > before))
    passed_over = np.setdiff1d(shared, taken)
    return held, held.take(~np.isin(held.day, taken)) + new.take(~np.isin(new.day, passed_over))


def _newer_days(held: Log, new: Log, shared: Ints, name: str) -> Ints:
    """The shared days on which an export says more than the state; a refusal if it is unclear."""
    sides = [each.take(np.isin(each.day, shared)) for each in (held, new)]
    keys = np.hstack([side.keys for side in sides])
    # A row's outcome may come later, so people are matched by everything else.
    cell, first = cell_numbers(list(keys[:-1]), keys.shape[1])
    ours, theirs = (
        np.array([totals(at, side.people * (side.outcome == y), len(first)) for y in (-1, 0, 1)])
        for side, at in zip(sides, np.split(cell, [len(sides[0].day)]), strict=True)
    )
    day = np.searchsorted(shared, keys[0, first])
    before, after = ours.sum(axis=0), theirs.sum(axis=0)
    grew, shrank, learnt = (
        np.bincount(day, cells, len(shared)) > 0
        for cells in (
            after > before,
            after < before,
            (theirs[1:] > ours[1:]).any(axis=0),
        )
    )
    # An export may begin or end in the middle of a day, or be older than the state.
    is_edge = np.isin(shared, new.days[[0, -1]])
    is_older = ~grew & ~learnt & (~shrank | is_edge)
    is_newer = ~shrank & ~is_older
    # Where one ends on the day that the other begins, both may hold only a part of it.
    is_seam = new.days[0] == held.days[-1] or new.days[-1] == held.days[0]
    is_clear = ~grew & ~shrank if is_seam else is_older | is_newer
    # Two stretches of one day can have equal counts, if they share most of their rows.
    is_clear &= len(held.days) + len(new.days) > 2
    if not is_clear.all() or not _are_the_same_people(before, after):
        at = int(is_clear.argmin())
        raise BadOptionsError(
            f"{name} has rows for {counted(len(shared), 'day')} that the state holds already, and "
            f"the counts do not show whether they are the same people: on {written(shared[at])} it "
            f"has {people(after[day == at].sum())} and the state "
            f"{whole_count(before[day == at].sum())}. {_FIX}"
        )
    return np.asarray(shared[is_newer])


def _are_the_same_people(before: Floats, after: Floats) -> bool:
    """Whether other people would hardly match so many cells, or follow all of them so closely."""
    same = before[before == after]
    cells, matched = len(before), len(same)
    ways = gammaln(cells + 1) - gammaln(matched + 1) - gammaln(cells - matched + 1)
    # Two batches of one size share 2n people evenly with a chance below 1 / √(πn).
    if ways - np.log(np.pi * same).sum() / 2 < math.log(_COINCIDENCE):
        return True
    if cells < 2 or (after < before).any() or after.sum() > _MOST_GROWTH * before.sum():
        return False
    # Pearson's statistic, rounded up for whole counts, is small where most people are shared.
    both, share = before + after, after.sum() / (before + after).sum()
    scatter = ((abs(after - share * both) + 0.5) ** 2 / (both * share * (1 - share))).sum()
    return bool(chdtr(cells - 1, scatter) < _COINCIDENCE**2)


def revisions(held: Log, new: Log, now: Log, unit: str) -> list[Revision]:
    """The periods, up to the last that was held, whose counts a piece has changed."""
    last, since = held.days.max(initial=0), first_day(period_of(new.days[0], unit), unit)
    held, now = (each.take(each.day >= since) for each in (held, now))
    change = now + Log(held.labels, held.keys, -held.sums)
    changed = np.unique(period_of(change.take(change.people != 0).days, unit))
    changed = changed[changed <= period_of(last, unit)]

    def sizes(log: Log) -> list[tuple[int, int]]:
        own = log.take(np.isin(period_of(log.day, unit), changed))
        at = np.searchsorted(changed, period_of(own.day, unit))
        each = (totals(at, p, len(changed)) for p in (own.people, own.people * (own.outcome >= 0)))
        return [(int(everyone), int(known)) for everyone, known in zip(*each, strict=True)]

    return list(map(Revision, first_day(changed, unit).tolist(), sizes(held), sizes(now)))

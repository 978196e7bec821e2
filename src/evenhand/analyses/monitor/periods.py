"""The periods of a log. A day is held as its ordinal, in which day 1 is a Monday."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.stats.arrays import Ints, Mask

PER_YEAR = {"day": 365, "week": 52, "month": 12, "quarter": 4}
_DAYS, _MONTHS = {"day": 1, "week": 7}, {"month": 1, "quarter": 3}
_EPOCH = date(1970, 1, 1).toordinal()


def written(day: int) -> str:
    return date.fromordinal(int(day)).isoformat()


def usual_window(unit: str) -> int:
    """A quarter of a year."""
    return PER_YEAR[unit] // 4


def period_of(days: Any, unit: str) -> Ints:
    """A number that grows by one from each period to the next."""
    if unit in _DAYS:
        return np.asarray((np.asarray(days) - 1) // _DAYS[unit])
    months = (np.asarray(days) - _EPOCH).astype("datetime64[D]").astype("datetime64[M]")
    return np.asarray(months.astype(np.int64) // _MONTHS[unit])


def first_day(periods: Any, unit: str) -> Ints:
    if unit in _DAYS:
        return np.asarray(np.asarray(periods) * _DAYS[unit] + 1)
    months = (np.asarray(periods) * _MONTHS[unit]).astype("datetime64[M]")
    return np.asarray(months.astype("datetime64[D]").astype(np.int64) + _EPOCH)


@dataclass(frozen=True)
class Calendar:
    """The days, weeks, months or quarters into which a log is cut.

    Periods are numbered from that of the first day. The last, which holds `as_of`, is open.
    """

    unit: str
    begins: int
    as_of: int
    watch_from: int
    outcome_after: int
    window: int

    def place(self, days: Any) -> Ints:
        return period_of(days, self.unit) - period_of(self.begins, self.unit)

    @cached_property
    def size(self) -> int:
        return int(self.place(self.as_of)) + 1

    @cached_property
    def starts(self) -> Ints:
        """Each period's first day, and that of the one to come."""
        return first_day(period_of(self.begins, self.unit) + np.arange(self.size + 1), self.unit)

    @cached_property
    def names(self) -> list[str]:
        return list(map(written, self.starts.tolist()))

    @cached_property
    def first_watched(self) -> int:
        return int(np.clip(self.place(max(self.watch_from, self.begins)), 0, self.size))

    def finished(self, of_outcomes: bool) -> int:
        """How many periods are over, and for outcomes have matured too."""
        return max(int(self.place(self.as_of - self.outcome_after * of_outcomes)), 0)

    def shown(self, of_outcomes: bool) -> int:
        """How many have figures: the open one too, unless its outcomes must be waited for."""
        return self.finished(True) if of_outcomes and self.outcome_after else self.size

    def recent(self, of_outcomes: bool) -> range:
        """The periods that `within` speaks of."""
        first = max(self.finished(of_outcomes) - self.window, self.first_watched)
        return range(first, self.shown(of_outcomes))

    def holds(self, periods: range, days: Ints) -> Mask:
        return np.asarray((days >= self.starts[periods.start]) & (days < self.starts[periods.stop]))

    def ends(self, periods: range) -> list[str]:
        """The first and last day of some periods."""
        last = min(self.starts[periods.stop] - 1, self.as_of)
        return [self.names[periods.start], written(last)]

    def span(self, periods: range) -> str:
        return " to ".join(self.ends(periods))

    def called(self, place: int) -> str:
        """`the week of 2026-08-03`."""
        return f"the {self.unit} of {self.names[place]}"

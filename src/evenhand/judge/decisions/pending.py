"""In a funnel of dates, the people who came too recently to have reached their next stage."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from evenhand.data import Dataset, Label, Query
from evenhand.data.days import days_of
from evenhand.data.values.dates import ordinal, read_day
from evenhand.stats.arrays import Floats
from evenhand.stats.samples import Rates

# The longest waits may be mistyped dates, so a stage is taken to be over when this share are.
_NEARLY_ALL = 0.99
# Leaving out recent people costs only power, so little evidence is asked for it.
_TAIL = 0.1


@dataclass(frozen=True)
class Waits:
    """The days on which people reached two stages, as ordinals; NaN where they have not."""

    start: Floats
    end: Floats
    people: Floats

    @classmethod
    def of(cls, table: Dataset, options: Any, start: str, end: str) -> "Waits":
        columns = {"(start)": start, "(end)": end}
        labels = {name: Label(days_of(table, c).column, many=True) for name, c in columns.items()}
        everyone = replace(options, group=(), strata=(), bins={}, cluster=None)
        tally = Query(table, everyone, labels=labels).tally()
        days = (
            np.array([*(ordinal(int(day)) for day in own.values), np.nan])[own.codes]
            for own in tally.labels.values()
        )
        return cls(next(days), next(days), tally.count.astype(float))

    @property
    def last_day(self) -> float:
        return float(np.nanmax([*self.start, *self.end, 1]))

    def cut_off(self, today: float) -> date | None:
        """The last start that leaves time to reach the end, if later starters pass less often."""
        has_passed = self.end >= self.start
        if not has_passed.any():
            return None
        waits, people = (self.end - self.start)[has_passed], self.people[has_passed]
        longest = np.quantile(waits, _NEARLY_ALL, weights=people, method="inverted_cdf")
        sides = np.array([self.start > today - longest, self.start <= today - longest])
        rates = Rates(sides @ (self.people * has_passed), sides @ self.people)
        if not rates.comparable.all():
            return None
        pair = rates.pairs(np.array([0]), np.array([1]))
        is_lower = pair.side("difference", 0.0, _TAIL)[0] < 0
        return date.fromordinal(max(int(today - longest), 1)) if is_lower else None


def export_day(table: Dataset, column: str, as_of: str) -> float:
    return ordinal(read_day(as_of, days_of(table, column).orders, "--as-of"))

"""A column of dates with times, as numbers that put its rows in order."""

from __future__ import annotations

from typing import TYPE_CHECKING

import narwhals as nw

from evenhand.data.days import days_of, in_local_time, is_time
from evenhand.data.deriving import Derived

if TYPE_CHECKING:
    from evenhand.data.dataset import Dataset
    from evenhand.data.engines.base import Frame

_CLOCK = "^[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?$"
_BEFORE_CLOCK, _AFTER_CLOCK = "^.*([ t]|[0-9]{4}:)", r"\s*([a-z][a-z./_ ]*)?([+-][0-9:]+)?\s*$"


def moments_of(table: Dataset, name: str) -> str:
    """A derived column of numbers that sort as the dates do, and within a day as the times do.

    A time in text is taken as it is written, whatever zone it names.
    """
    column, (days, _, may_have_times) = table.column(name), days_of(table, name)
    dtype = table.frame([column]).collect_schema()["c0"]
    is_stored_time = is_time(dtype, table.zone(column))
    if not is_stored_time and not (dtype == nw.String and may_have_times):
        return days

    def compute(frame: Frame, sources: list[str], target: str) -> Frame:
        frame, time = in_local_time(table, column, frame, sources[1], target), nw.col(target)
        if is_stored_time:
            parts = time.dt.hour(), time.dt.minute(), time.dt.second(), time.dt.millisecond()
            hour, minute, second, thousandths = (each.cast(nw.Float64) for each in parts)
            seconds = 3600 * hour + 60 * minute + second + thousandths / 1000
            frame = frame.with_columns(seconds.alias(target))
        else:
            frame = _with_seconds(frame, sources[1], target)
        moment = nw.col(sources[0]).cast(nw.Float64) + time.fill_null(0.0) / 100_000
        return frame.with_columns(moment.alias(target))

    return table.derive(f"the moment of {column}", Derived([days, column], compute))


def _with_seconds(frame: Frame, source: str, target: str) -> Frame:
    """The seconds since midnight. Engines differ on groups in patterns, so these only delete."""
    text, clock = nw.col(source), nw.col(target)
    timed = nw.when(text.str.contains(":", literal=True)).then(text).str.to_lowercase()
    bare = timed.str.replace_all(_AFTER_CLOCK, "").str.replace_all(_BEFORE_CLOCK, "")
    frame = frame.with_columns(bare.alias(target))
    frame = frame.with_columns(nw.when(clock.str.contains(_CLOCK)).then(clock).alias(target))
    hour, minute, second = (
        clock.str.replace_all(others, "").str.replace_all("^$", "0").cast(nw.Float64)
        for others in (":.*$", "^[0-9]+:|:.*$", "^[0-9]+:[0-9]+:?")
    )
    half_day = nw.when(timed.str.contains("[0-9] *p[.]?m")).then(12).otherwise(0)
    hour = (
        nw.when(timed.str.contains("[0-9] *[ap][.]?m")).then(hour % 12 + half_day).otherwise(hour)
    )
    return frame.with_columns((3600 * hour + 60 * minute + second).alias(target))

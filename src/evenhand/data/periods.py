"""Columns of dates that nobody asked to be read, cut into periods. A stray value stops nothing."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import narwhals as nw
import numpy as np

from evenhand.data.dataset import Dataset
from evenhand.data.days import MOST_SPELLINGS, spelt_days
from evenhand.data.deriving import Derived
from evenhand.data.engines.base import Frame
from evenhand.data.values.dates import ORDERS, TIME_OF_DAY, order_of, ordinal, readings
from evenhand.data.values.words import spelling_key

_FIRST_ROWS = 200
_MOSTLY = 0.8
# So many rows at each end may have a mistyped year, and do not stretch the span.
_STRAY = 0.005
# Beyond these, a date stands for "never" or "not yet".
_EARLIEST, _LATEST = 1901_01_01, 2099_12_01
_MONTH = re.compile(r"[0-9]{4}[-/][0-9]{2}")


class Periods(NamedTuple):
    """A column of dates, cut into periods."""

    column: str
    """The derived column, which holds the name of each row's period."""
    ends: dict[str, tuple[str, str]]
    """By that name, each period's first and last day."""
    has_days: bool
    """False where the stored values are months."""
    guessed: str | None
    """The order of day and month that was taken, where the values allow another."""


def _readings(text: str) -> dict[str, int]:
    """As `readings`, where a month stands for its first day."""
    text = re.sub(TIME_OF_DAY, "", spelling_key(text))
    found = readings(f"{text}-01" if _MONTH.fullmatch(text) else text)
    # Eight digits are more likely to be an amount, unless the year comes first.
    orders = ["ymd"] if text.isdigit() else ORDERS
    return {order: day for order, day in found.items() if order in orders}


def dated_columns(table: Dataset, names: Sequence[str]) -> Iterator[str]:
    """Those whose first values are mostly dates."""
    if not names:
        return
    head = table.frame(names).head(_FIRST_ROWS).select(nw.all().cast(nw.String))
    for name, values in zip(names, table.engine.fetch(head).values(), strict=True):
        texts = [each for each in values if each and each.strip()]
        may_be = any(map(_readings, texts[:10]))
        if may_be and np.mean([bool(_readings(each)) for each in texts]) >= _MOSTLY:
            yield name


def _likeliest_order(read: Sequence[dict[str, int]]) -> tuple[str, bool]:
    """Of those that read the most values, the one with the most months; and whether they differ."""
    days = {order: [each[order] for each in read if order in each] for order in ORDERS}
    most = max(map(len, days.values()))
    fitting = {order: own for order, own in days.items() if len(own) == most}
    order = max(fitting, key=lambda order: len({day // 100 for day in fitting[order]}))
    return order, any(own != days[order] for own in fitting.values())


def periods_of(table: Dataset, name: str, count: int) -> Periods | None:
    """Equal parts of a column's span of dates; None if it has no span. Other values are in none."""
    spelt = spelt_days(table, name)
    counted = table.frame([spelt]).drop_nulls().group_by("c0").agg(rows=nw.len())
    found = table.engine.fetch(
        counted.head(MOST_SPELLINGS).with_columns(nw.col("c0").cast(nw.String))
    )
    read = list(map(_readings, found["c0"]))
    given = table.options.date_format
    order, is_guess = (order_of(given), False) if given else _likeliest_order(read)
    known = [at for at, each in enumerate(read) if _EARLIEST <= each.get(order, 0) <= _LATEST]
    if len(known) < 2:
        return None
    days, texts = np.array([ordinal(read[at][order]) for at in known]), found["c0"][known]
    shares, rows = [_STRAY, 1 - _STRAY], found["rows"][known]
    inner = np.quantile(days, shares, weights=rows, method="inverted_cdf")
    near = days[abs(days - inner.mean()) <= np.ptp(inner)]
    first, last = int(near.min()), int(near.max())
    starts = np.unique(first + np.arange(count) * (last + 1 - first) // count)
    if len(starts) < 2:
        return None
    places = np.searchsorted(starts[1:], days, side="right")
    spans = zip(starts.tolist(), [*(starts[1:] - 1).tolist(), last], strict=True)
    ends = [(date.fromordinal(a).isoformat(), date.fromordinal(b).isoformat()) for a, b in spans]
    labels = [f"{start} to {end}" for start, end in ends]
    codes = dict(zip(texts.tolist(), places.tolist(), strict=True))

    def compute(frame: Frame, sources: list[str], target: str) -> Frame:
        frame = frame.with_columns(nw.col(sources[0]).alias(target))
        frame, label = table.engine.with_codes(frame, target, codes), nw.lit(None, nw.String)
        for at, text in enumerate(labels):
            label = nw.when(nw.col(target) == at).then(nw.lit(text)).otherwise(label)
        return frame.with_columns(label.alias(target))

    column = table.derive(f"{name} (period)", Derived([spelt], compute))
    has_days = not any(_MONTH.fullmatch(text.strip()) for text in texts)
    guessed = ORDERS[order] if is_guess else None
    return Periods(column, dict(zip(labels, ends, strict=True)), has_days, guessed)

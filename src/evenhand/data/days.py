"""A column of dates or times, as the day of each row."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

import narwhals as nw

from evenhand.core.errors import BadDataError, BadOptionsError
from evenhand.core.messages import coded
from evenhand.data.deriving import Derived
from evenhand.data.messages import quoted
from evenhand.data.values.dates import (
    LAST_SHORT_YEAR,
    ORDERS,
    TIME_OF_DAY,
    NotDatesError,
    day_text,
    order_of,
    readings,
)
from evenhand.data.values.matching import folded
from evenhand.data.values.words import spelling_key, tidy

if TYPE_CHECKING:
    from evenhand.data.dataset import Dataset
    from evenhand.data.engines.base import Frame

_FEW_SPELLINGS, MOST_SPELLINGS = 20_000, 200_000


class Days(NamedTuple):
    """A column of dates, read as days."""

    column: str
    """The derived column, which holds yyyymmdd."""
    orders: Collection[str]
    """The orders of day, month and year that the stored column may be in."""
    may_have_times: bool = True


def is_time(dtype: nw.dtypes.DType, zone: str | None) -> bool:
    """Narwhals has no name for DuckDB's instants in nanoseconds, but they come with a zone."""
    return isinstance(dtype, nw.Datetime) or (dtype == nw.Unknown and zone is not None)


def in_local_time(table: Dataset, column: str, frame: Frame, source: str, target: str) -> Frame:
    """Copies a column, with any times as they were in its own zone, or else in UTC."""
    frame = frame.with_columns(nw.col(source).alias(target))
    dtype, zone = frame.collect_schema()[source], table.zone(column)
    if is_time(dtype, zone) and (zone or getattr(dtype, "time_zone", None)):
        return table.engine.with_local_time(frame, target, zone or "UTC")
    return frame


def days_of(table: Dataset, name: str) -> Days:
    """A time is of the day on which it fell in its column's own zone, or else in UTC."""
    column = table.column(name)
    if column in table.days:
        return table.days[column]
    table.settle()
    engine = table.engine

    def spelt(frame: Frame, source: str, target: str) -> Frame:
        frame = in_local_time(table, column, frame, source, target)
        return frame.with_columns(folded(nw.col(target)).str.replace_all(TIME_OF_DAY, ""))

    # Where the stored values are few, each is cleaned once, and no row needs more than a look-up.
    stored = table.frame([column])
    is_plain = stored.collect_schema()["c0"] in (nw.String, nw.Date)
    stored = stored.unique().drop_nulls().head(_FEW_SPELLINGS + 1) if is_plain else stored
    as_text = nw.all().cast(nw.String)
    found = engine.fetch(spelt(stored, "c0", "day").select(as_text)) if is_plain else {}
    if is_few := is_plain and len(found["day"]) <= _FEW_SPELLINGS:
        texts = sorted(set(found["day"]))
    else:
        distinct = spelt(table.frame([column]), "c0", "day").select("day").unique().drop_nulls()
        texts = sorted(engine.fetch(distinct.head(MOST_SPELLINGS))["day"])
    absent = table.missing.among_numbers
    days, orders = _read(table, column, [t for t in texts if spelling_key(t) not in absent])
    if is_few:
        days = {raw: days[t] for raw, t in zip(found["c0"], found["day"], strict=True) if t in days}

    def compute(frame: Frame, sources: list[str], target: str) -> Frame:
        copy = nw.col(sources[0]).alias(target)
        frame = frame.with_columns(copy) if is_few else spelt(frame, sources[0], target)
        frame = engine.with_codes(frame, target, days)
        return frame.with_columns(nw.when(nw.col(target) > 0).then(nw.col(target)).alias(target))

    derived = table.derive(f"the day of {column}", Derived([column], compute))
    table.days[column] = Days(derived, orders, not is_few or any(":" in raw for raw in days))
    return table.days[column]


def spelt_days(table: Dataset, name: str) -> str:
    """A derived column of each row's day as it is spelt, to count by; `read_days` reads its labels.

    Unlike `days_of`, this costs no scan of its own, and no work on a row that holds a plain date.
    """
    column = table.column(name)
    frame = table.frame([column])
    dtype = frame.collect_schema()["c0"]
    head = table.engine.fetch(frame.drop_nulls().head(200))["c0"] if dtype == nw.String else ()
    has_times = any(":" in text for text in head)

    def compute(frame: Frame, sources: list[str], target: str) -> Frame:
        frame, day = in_local_time(table, column, frame, sources[0], target), nw.col(target)
        if is_time(dtype, table.zone(column)):
            return frame.with_columns(day.dt.date())
        if has_times:
            return frame.with_columns(day.str.to_lowercase().str.replace_all(TIME_OF_DAY, ""))
        return frame

    return table.derive(f"the date in {column}", Derived([column], compute))


def read_days(
    table: Dataset, name: str, labels: Sequence[str], known: Collection[str] = ()
) -> tuple[list[int], list[str]]:
    """Each label as yyyymmdd, and the orders left open. `known` are those of earlier files."""
    texts = [re.sub(TIME_OF_DAY, "", tidy(label).lower()) for label in labels]
    days, orders = _read(table, table.column(name), sorted(set(texts)), known)
    return [days[text] for text in texts], orders


def _read(
    table: Dataset, column: str, texts: list[str], known: Collection[str] = ()
) -> tuple[dict[str, int], list[str]]:
    given = table.options.date_format
    orders = [order_of(given)] if given else list(ORDERS)
    found = {text: readings(spelling_key(text)) for text in texts}
    narrowing = None
    for text, days in found.items():
        if not days:
            raise NotDatesError(
                f"{_place(table, column, text)}: {quoted(column)} should hold dates but has "
                f"{quoted(text)}; correct it, or name any word for no date with --missing"
                + (
                    ". If it is a spreadsheet's day number, format it as a date"
                    if text.isdigit()
                    else ""
                )
            )
        if not (left := [order for order in orders if order in days]):
            why = f"has {quoted(narrowing)} too" if narrowing else f"--date-format is {given}"
            raise BadDataError(
                f"{_place(table, column, text)}: {quoted(column)} has {quoted(text)}, which is "
                f"{ORDERS[next(iter(days))]}, but {why}; write every date in one order"
            )
        narrowing, orders = (text if left != orders else narrowing), left
    orders = [order for order in orders if order in known] or orders
    for text, days in found.items():
        if len(either := sorted({days[order] for order in orders})) > 1:
            formats = " or ".join(f"--date-format {order}" for order in orders)
            raise BadOptionsError(
                f"{_place(table, column, text)}: in {quoted(column)}, {quoted(text)} could be "
                f"{' or '.join(map(day_text, either))}; say which with {formats}"
            )
    if narrowing and orders != ["ymd"]:
        table.warnings.append(
            coded(
                "date_order",
                f"In {quoted(column)}, dates are {ORDERS[orders[0]]}, as {quoted(narrowing)} "
                "shows.",
            )
        )
    if any(not re.search("[0-9]{4}", text) for text in texts):
        first = 1901 + LAST_SHORT_YEAR
        table.warnings.append(
            coded(
                "two_digit_years",
                f"In {quoted(column)}, two-digit years are {first} to {first + 99}.",
            )
        )
    return {text: days[orders[0]] for text, days in found.items()}, orders


def _place(table: Dataset, column: str, text: str) -> str:
    return table.place_where(column, lambda value: folded(value).str.starts_with(text))


def is_date(text: str) -> bool:
    """Digits alone are more likely to be a number."""
    day = re.sub(TIME_OF_DAY, "", tidy(text).lower())
    return not day.isdigit() and bool(readings(day))


def holds_dates(table: Dataset, column: str) -> bool:
    """Judged by the first few values, so that a column of anything else costs no scan."""
    head = table.frame([column]).drop_nulls().head(200)
    return any(map(is_date, set(table.engine.fetch(head.select(folded(nw.col("c0"))))["c0"])))

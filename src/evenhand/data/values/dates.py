"""Dates in their usual spellings. A day is held as the number yyyymmdd, which sorts as it does."""

from __future__ import annotations

import re
from collections.abc import Collection
from datetime import date

from evenhand.core.errors import BadDataError, BadValueError

ORDERS = {"ymd": "year first", "mdy": "month first", "dmy": "day first"}
TIME_OF_DAY = "(,? +(at +)?|t|:)[0-9]{1,2}:[0-9]{2}.*$"
LAST_SHORT_YEAR = 68
"""Two-digit years up to this are of the 2000s, as in POSIX."""

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_PART = r"([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_BETWEEN = r"(?:[-/., ]+(?:of )?|(?<=[0-9])(?=[a-z])|(?<=[a-z])(?=[0-9]))"
_THREE_PARTS = re.compile(_BETWEEN.join([_PART] * 3) + r"\.?")
_WIDTHS = {"y": 4, "m": 2, "d": 2}


class NotDatesError(BadDataError):
    """A column that should hold dates holds something else."""


def order_of(pattern: str) -> str:
    """`dmy` for any of dmy, DD/MM/YYYY and %d.%m.%Y %H:%M."""
    day = re.split(r"%[HITXR]|[ T]h", re.sub("%[aA]", "", pattern), flags=re.IGNORECASE)[0]
    letters = re.findall(r"%-?([a-zA-Z])", day) or re.findall("[a-zA-Z]", day)
    same = {"b": "m", "h": "m", "e": "d", "f": "ymd"}
    order = "".join(dict.fromkeys("".join(same.get(x.lower(), x.lower()) for x in letters)))
    if order not in ORDERS:
        raise ValueError("give the order of day, month and year, such as DD/MM/YYYY or %m/%d/%y")
    return order


def readings(text: str) -> dict[str, int]:
    """The day that a text stands for, under each order that it allows."""
    text = _WEEKDAY.sub("", text.strip().lower())
    found = {}
    for order in ORDERS:
        widths = "".join(f"([0-9]{{{_WIDTHS[letter]}}})" for letter in order)
        parts = _THREE_PARTS.fullmatch(text) or re.fullmatch(widths, text)
        if parts and (day := _day(dict(zip(order, parts.groups(), strict=True)))):
            found[order] = day
    if found and (re.search("[a-z]{3}", text) or re.match("[0-9]{4}[^0-9]", text)):
        # A month's name, or a full year in front, leaves no doubt. 03-Jan-24 has the day first.
        return dict.fromkeys(ORDERS, found.get("dmy") or next(iter(found.values())))
    return found


def _day(parts: dict[str, str]) -> int | None:
    year, month, day = parts["y"], parts["m"], parts["d"]
    if month.isalpha():
        month = next((str(n) for n, name in enumerate(_MONTHS, 1) if name.startswith(month)), "")
    if len(year) not in (2, 4) or max(len(month), len(day)) > 2:
        return None
    try:
        century = 0 if len(year) == 4 else 2000 if int(year) <= LAST_SHORT_YEAR else 1900
        found = date(century + int(year), int(month), int(day))
    except ValueError:
        return None
    is_compact_noise = not 1000 <= found.year <= 2999 and found.year not in (1, 9999)
    return None if is_compact_noise else 10_000 * found.year + 100 * found.month + found.day


def ordinal(yyyymmdd: int) -> int:
    return date(yyyymmdd // 10_000, yyyymmdd // 100 % 100, yyyymmdd % 100).toordinal()


def day_text(day: float) -> str:
    digits = f"{int(day):08}"
    return f"{digits[:4]}-{digits[4:6]}-{digits[6:]}"


def read_day(text: str, orders: Collection[str], flag: str) -> int:
    """A date in an option. Where it could be either, it is read as the column is written."""
    found = readings(text)
    days = {day for order, day in found.items() if order in orders} or set(found.values())
    if len(days) == 1:
        return days.pop()
    if days:
        either = " or ".join(map(day_text, sorted(days)))
        raise BadValueError(f'in {flag}, "{text}" could be {either}; write it in one of these ways')
    raise BadValueError(
        f'{flag} cannot order by "{text}"; give a number such as 0.5, or a date such as 2024-12-31'
    )

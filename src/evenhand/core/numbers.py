"""Estimates and gaps as text, each with its interval."""

import math
from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_UP, Decimal

from evenhand.core.metrics import is_share, metric
from evenhand.core.results import Cell, Estimate, Gap
from evenhand.core.wording import figure, percent

MISSING = "–"
Style = Callable[[float], str]


def number(value: float) -> str:
    return figure(value).replace("-", "−")


def share(value: float) -> str:
    if round(value, 12) in (0, 1):
        return f"{value:.0%}"
    return percent(value).replace("over ", ">").replace("-", "−")


def points(value: float) -> str:
    return format(100 * value, ".1f" if abs(value) >= 0.0005 else ".1g").replace("-", "−")


def ratio(value: float) -> str:
    return f"{value:.3f}" if 0.001 <= value < 10 else number(value)


def count(value: float) -> str:
    return f"{value:,.0f}" if value == round(value) or abs(value) >= 100 else number(value)


def p_value(value: float | None) -> str:
    return MISSING if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def precise_enough(*values: float | None) -> Style:
    """One number of decimals for a value and its bounds, enough to tell them apart."""
    known = [value for value in values if value is not None]
    largest, spread = max(map(abs, known)), max(known) - min(known)
    if not spread or not math.isfinite(spread) or not 1e-4 < largest < 1e15:
        return number
    decimals = max(2 - math.floor(math.log10(largest)), -math.floor(math.log10(spread)), 0)
    return lambda value: f"{value:,.{min(decimals, 8)}f}".replace("-", "−")


def column_style(values: Sequence[float | None]) -> Style:
    """The same decimals down a column, except for a value that they would round away."""
    sizes = [abs(value) for value in values if value]
    if not sizes or all(size == round(size) for size in sizes) or not 1e-3 < max(sizes) < 1e15:
        return number
    decimals = max(2 - math.floor(math.log10(max(sizes))), 0)
    return lambda value: number(value) if 0 < abs(value) < 10**-decimals else fixed(value, decimals)


def fixed(value: float, decimals: int) -> str:
    """Halves round up, as in the spreadsheet that a reader checks a published table with."""
    if not abs(value) < 1e15:
        return number(value)
    rounded = Decimal(str(value)).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)
    return f"{rounded + 0:,}".replace("-", "−")


def bounds(low: float | None, high: float | None, style: Style) -> str:
    """`42.6–47.2`, or with `to` where a dash could be misread. One missing end is unbounded."""
    if low is None and high is None:
        return ""
    start = "−∞" if low is None else style(low).removesuffix("%")
    end = "∞" if high is None else style(high).removesuffix("%")
    return f"{start} to {end}" if "−" in start + end else f"{start}–{end}"


def style_of(record: Estimate | Gap) -> Style:
    if isinstance(record, Gap) and record.kind == "ratio":
        return ratio
    if is_share(record.metric):
        return points if isinstance(record, Gap) and record.kind == "difference" else share
    if metric(record.metric).unit == "count":
        return count
    if record.value is None:
        return number
    return precise_enough(record.value, record.low, record.high)


def value_of(record: Estimate | Gap) -> str:
    if record.value is None:
        return MISSING
    style = style_of(record)
    # Rates that a lottery makes equal differ by its rounding alone, which is no gap to print.
    if style is points and abs(record.value) < 1e-5 * ((record.high or 0) - (record.low or 0)):
        return "0 pts"
    is_rise = isinstance(record, Gap) and record.kind == "difference" and record.value > 0
    return f"{'+' if is_rise else ''}{style(record.value)}{' pts' if style is points else ''}"


def bounds_of(record: Estimate | Gap) -> str:
    return bounds(record.low, record.high, style_of(record))


def cell(value: Cell, *, as_share: bool = False) -> str:
    """One value of a table."""
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    if as_share:
        return share(value)
    return f"{value:,}".replace("-", "−") if isinstance(value, int) else number(value)

"""Axes with round ends, and marks placed along them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Unit = Literal["number", "share", "points"]


@dataclass(frozen=True)
class AxisScale:
    """The range of an axis, and the step between its ticks."""

    low: float
    high: float
    step: float
    unit: Unit = "number"

    def at(self, value: float) -> float:
        """The position from 0 to 100; what lies beyond an end is put at that end."""
        along = (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        return round(100 * min(max(along, 0.0), 1.0), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        first, last = math.ceil(self.low / self.step - 1e-9), self.high / self.step + 1e-9
        values = [step * self.step for step in range(first, math.floor(last) + 1)]
        ticks = [(self.at(value), self._label(value).replace("-", "−")) for value in values]
        is_crowded = sum(len(label) for _, label in ticks) > 24
        stride = len(ticks) // 2 if len(ticks) % 2 else len(ticks) - 1
        return ticks[:: max(stride, 1)] if is_crowded else ticks

    def _label(self, value: float) -> str:
        if self.unit != "number":
            return f"{100 * value:g}{'%' if self.unit == 'share' else ''}"
        for size, letter in ((1e6, "M"), (1e3, "k")):
            if size <= self.step < 1e12 and value:
                return f"{value / size:,.10g}{letter}"
        return f"{value:,.10g}"


def scale_for(
    values: Iterable[float | None], unit: Unit = "number", *, snug: bool = False
) -> AxisScale:
    """The axis that holds the values; `snug` ends at them instead of at round numbers."""
    known = [value for value in values if value is not None and abs(value) < 1e300]
    low, high = min(known, default=0.0), max(known, default=1.0)
    if high - low <= max(abs(high) * 1e-9, 1e-300):
        margin = max(abs(high) / 10, 0.05)
        low, high = (0.0 if 0 <= low < margin else low - margin), high + margin
    least = (high - low) / (5 if snug else 4)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * m for m in (1, 2, 2.5, 5, 10) if power * m >= least * 0.999)
    if not snug:
        low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
    return AxisScale(low, high, step, unit)


@dataclass(frozen=True)
class Mark:
    """A value and its interval. An end that is unbounded or off the axis is `open`."""

    at: float | None
    low: float
    high: float
    open_low: bool = False
    open_high: bool = False


def mark(
    scale: AxisScale, value: float | None, low: float | None, high: float | None
) -> Mark | None:
    if low is None and high is None:
        if value is None:
            return None
        low = high = value
    start, end = -math.inf if low is None else low, math.inf if high is None else high
    slack = scale.step * 1e-6
    is_open = start < scale.low - slack, end > scale.high + slack
    return Mark(
        None if value is None else scale.at(value), scale.at(start), scale.at(end), *is_open
    )


@dataclass(frozen=True)
class Axis:
    """A scale with what is drawn behind its marks: a line of no difference, a tolerated band."""

    title: str
    scale: AxisScale
    line: float | None = None
    band: tuple[float, float] | None = None

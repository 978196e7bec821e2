"""The size of a gap and its range, in the metric's own unit and without signs or symbols."""

from collections.abc import Sequence
from functools import partial
from math import isclose

from msgspec.structs import replace

from evenhand.core import numbers
from evenhand.core.results import Facts, Side
from evenhand.core.wording import (
    figure,
    in_full,
    multiple,
    people,
    significant,
    whole_count,
    whole_percent,
)
from evenhand.presenting.page import Bar
from evenhand.presenting.phrases import both_in_hundred, both_rounded, in_hundred, rounded


def amount(facts: Facts, size: float) -> str:
    """A size without its sign, such as `24 in every 100` or `122`."""
    return f"{in_hundred(abs(size))} in every 100" if facts.unit == "share" else rounded(size)


def bars(facts: Facts, *sides: tuple[str, float], notes: Sequence[str] = ("", "")) -> list[Bar]:
    """Two labelled figures, written as the headline writes them."""
    (_, first), (_, second) = sides
    texts = both_rounded(first, second)
    if facts.unit == "share":
        shown = both_in_hundred(first, second)
        texts = _about(shown[0], first), _about(shown[1], second)
    return [Bar(*side, *said) for side, *said in zip(sides, texts, notes, strict=True)]


def _about(shown: str, share: float) -> str:
    return f"{shown} in 100" if abs(100 * share - float(shown)) < 1e-6 else f"about {shown} in 100"


def count_of(side: Side, counted: str = "people") -> str:
    if side.count is None or side.people is None:
        return ""
    return f"{numbers.count(side.count)} of {so_many(side.people, counted)}"


def so_many(count: float, counted: str) -> str:
    """`12 people`, or `12 items`."""
    return people(count) if counted == "people" else f"{whole_count(count)} {counted}"


def both_values(facts: Facts) -> str:
    """The end of a sentence, such as `: 59 in 100 against 35`, where both figures are known."""
    first, second = facts.first.value, facts.second.value if facts.second else None
    if first is None or second is None:
        return ""
    if facts.unit == "share":
        return ": {} in 100 against {}".format(*both_in_hundred(first, second))
    return ": {} against {}".format(*both_rounded(first, second))


def of_gap(facts: Facts) -> str:
    """The gap in a few words, such as `24 more in every 100` or `33% less`."""
    size, is_higher = facts.value or 0, facts.is_higher
    if facts.kind == "distance":
        return amount(facts, size)
    if facts.second and facts.first.value is not None and facts.second.value is not None:
        if facts.unit == "share":
            size = facts.first.value - facts.second.value
    elif facts.kind == "ratio":
        return f"{whole_percent(size)} as much"
    if facts.unit == "share":
        return f"{in_hundred(abs(size))} {'more' if is_higher else 'fewer'} in every 100"
    if facts.kind == "ratio":
        return (
            f"{multiple(size, 1)} times as much" if is_higher else f"{whole_percent(1 - size)} less"
        )
    return f"{rounded(size)} {'higher' if is_higher else 'lower'}"


def likely_range(facts: Facts, measure: str, limit: float | None) -> str:
    """A sentence on the interval, and on what is accepted."""
    low, high = facts.low, facts.high
    if facts.kind == "ratio":
        return _range_of_ratio(facts, measure, limit)
    if low is None or high is None:
        return ""
    near, far = (low, high) if (facts.value or 0) >= 0 else (-high, -low)
    style, scale = (in_hundred, 100) if facts.unit == "share" else (rounded, 1)
    least, most = (_told_from(limit, end, style, scale) for end in (near, max(far, -near)))
    span = "anything up to" if near <= 0 else "close to" if least == most else f"{least} to"
    accepted = f"; up to {style(limit)} is accepted" if limit else ""
    noun = "figure" if facts.kind == "distance" else "gap"
    unit = " in every 100" if facts.unit == "share" else ""
    turned = ", and may run the other way" if near < 0 and facts.kind == "difference" else ""
    return f"The true {noun} is likely {span} {most}{unit}{turned}{accepted}."


def _range_of_ratio(facts: Facts, measure: str, limit: float | None) -> str:
    low, high = facts.low or 0.0, facts.high
    if not low and high is None:
        return ""
    if facts.value is None or facts.value > 1:
        times = partial(_told_from, limit and 1 / limit, style=multiple, scale=1)
        span = f"{times(low)} to {times(high)}" if high and high < 100 else f"at least {times(low)}"
        accepted = f"; up to {figure(1 / limit)} times is accepted" if limit else ""
        if facts.value is None:
            return f"Their {measure} is likely {span} times the others'{accepted}."
        size = f"{times(facts.value)} times"
        return f"Their {measure} is {size} the others', and likely {span} times{accepted}."

    def share(end: float) -> str:
        return _told_from(limit, end, whole_percent, 100).removesuffix("%") + "%"

    span = f"{share(low)} to {share(high)}" if high and high < 10 else f"{share(low)} or more"
    accepted = f"; {whole_percent(limit)} or more is accepted" if limit else ""
    return f"Their {measure} is {share(facts.value)} of the others', and likely {span}{accepted}."


def _told_from(limit: float | None, end: float, style: numbers.Style, scale: float) -> str:
    """One end of a range, with more digits where it would otherwise read as the limit itself."""
    if not limit or style(end) != style(limit):
        return style(end)
    finer = (significant(scale * end, digits) for digits in range(3, 8))
    return in_full(
        next((each for each in finer if not isclose(each, scale * limit)), scale * limit)
    )


def as_share(facts: Facts) -> Facts:
    """For a figure that is a share of people in this run, though its metric need not be."""
    return replace(facts, unit="share")

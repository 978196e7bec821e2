"""Names and numbers as they read in a sentence."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import SupportsFloat

from evenhand.core.metrics import METRICS, Defined, is_share

STANDARDISED = "(standardised)"
"""The stratum of a figure that is averaged over the strata."""


def spoken(name: str) -> str:
    """A metric or criterion in words: `false positive rate`."""
    known = name.definition if isinstance(name, Defined) else METRICS.get(name)
    return (known.words if known else None) or name.replace("_", " ")


def group_name(group: Mapping[str, str]) -> str:
    """`Asian × Female`; a label that says nothing alone (`1`, `yes`) keeps its column."""
    parts = [
        value if _speaks_for_itself(value) else f"{column} {value}"
        for column, value in group.items()
    ]
    return " × ".join(parts) or "everyone"


def _speaks_for_itself(label: str) -> bool:
    letters = sum(character.isalpha() for character in label)
    plain = label.casefold() in ("yes", "no", "true", "false")
    return letters > 1 and not plain and not any(character.isdigit() for character in label)


def attributes_name(attributes: Sequence[str]) -> str:
    return " × ".join(attributes)


def listed(items: Sequence[str], most: int = 4, *, joiner: str = "and") -> str:
    """`a, b and c`, cut to `a, b and 7 more`."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return f" {joiner} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def values_of(categories: Sequence[str], low: str, high: str, whole: bool, missing: bool) -> str:
    """A column's domain: `a whole number from 18 to 70, or missing`."""
    span = f"up to {high} in size" if low == f"-{high}" else f"from {low} to {high}"
    said = (
        f"one of {listed(categories, 40)}"
        if categories
        else f"a {'whole ' if whole else ''}number {span}"
    )
    return said + (", or missing" if missing else "")


def percent(share: float) -> str:
    """One decimal, but never rounded to a false 0% or 100%."""
    share = round(share, 12)  # A sum of weights can fall short of an exact 100% by its last bit.
    if 0 < share < 0.0005:
        return f"{100 * share:.2g}%"
    return "over 99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def whole_percent(share: float) -> str:
    """No decimals, unless that would round to a false 0% or 100%."""
    said = f"{share:.0%}"
    is_false = said in ("0%", "-0%", "100%") and round(share, 12) not in (0, 1)
    return percent(share) if is_false else said


def in_full(value: float) -> str:
    """A cut-off or a limit with all its digits, so that it can be typed again."""
    return f"{value:.12g}"


def significant(value: SupportsFloat, digits: int) -> float:
    """Rounded to so many significant digits."""
    return float(f"{float(value):.{digits}g}")


def data_value(value: float) -> str:
    """A value from a table or a model, to six digits, or with all of those before its point."""
    return in_full(round(value) if 1e5 <= abs(value) < 1e12 else significant(value, 6))


def suggested(limit: float) -> str:
    """A limit for the user to type, to two significant digits."""
    return in_full(significant(limit, 2))


def whole_count(count: float) -> str:
    """A count, which may be a sum of weights or an estimate: `1,204`."""
    return f"{count:,.0f}"


def multiple(ratio: float, decimals: int = 2) -> str:
    """The 1.25 of "1.25 times", with more decimals where it would be rounded to a false 1."""
    while round(ratio, decimals) == 1 != round(ratio, 6):
        decimals += 1
    return f"{ratio:.{decimals}f}"


def one_in(level: float) -> str:
    """The 20 of "at most 1 in 20", at a level of 95%."""
    return f"{1 / (1 - level):.0f}"


def as_stated(share: float) -> str:
    """A level or a limit as its user would write it: `95%`, `2.5%`."""
    return f"{100 * share:g}%"


def figure(value: float) -> str:
    """Three significant digits, or a whole number where that shows more."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def bound(value: float, *, upper: bool, digits: int = 4) -> str:
    """Rounded outwards to a few significant digits, so that "at most" and "at least" stay true."""
    context = Context(prec=digits, rounding=ROUND_CEILING if upper else ROUND_FLOOR)
    return f"{float(context.create_decimal(repr(value))):,.10g}"


def people(count: float) -> str:
    return "1 person" if round(count) == 1 else f"{whole_count(count)} people"


def counted(count: float, noun: str = "row") -> str:
    return f"{whole_count(count)} {noun}{'' if count == 1 else 's'}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def lower_case(sentence: str) -> str:
    """A sentence of our own, so that it can follow a clause."""
    return sentence[:1].lower() + sentence[1:]


def where(stratum: Mapping[str, str] | None, lead: str = " where") -> str:
    """` where region is North`, or nothing for a figure on everyone."""
    if stratum and set(stratum.values()) == {STANDARDISED}:
        return f" at equal {listed(list(stratum))}"
    parts = [f"{column} is {value}" for column, value in (stratum or {}).items()]
    return f"{lead} {' and '.join(parts)}" if parts else ""


def amount(metric: str, value: float, kind: str | None = None, *, bare: bool = False) -> str:
    """A metric's value, or with `kind` one of its gaps. `bare` leaves off the word "points"."""
    if kind == "ratio":
        return f"{value:.3f}" if value < 100 else "over 100"
    if not is_share(metric):
        return figure(value)
    if kind != "difference":
        return percent(value)
    return f"{100 * value:.1f}".replace("-0.0", "0.0") + ("" if bare else " points")


def tolerated(metric: str, kind: str, limit: float) -> str:
    """A tolerance as the user gave it: `5 points`, `5%`, `0.8`."""
    if kind == "ratio":
        return f"{limit:.3g}"
    if not is_share(metric):
        return figure(limit)
    return f"{100 * limit:g}{' points' if kind == 'difference' else '%'}"

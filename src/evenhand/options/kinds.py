"""The kinds of value that an option can take, and how each is read."""

import dataclasses
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from evenhand.core.errors import suggest
from evenhand.core.wording import data_value, in_full


@dataclass(frozen=True)
class Kind:
    """How an option's value is read, from a flag's text or from a natural Python value.

    `parse` raises ValueError with what it expected; the caller adds the place and the value.
    """

    metavar: str
    parse: Callable[[Any], Any]
    repeatable: bool = False
    is_switch: bool = False
    choices: tuple[str, ...] = ()
    is_input: bool = False
    """Names a file that the run reads, which no output may replace."""
    is_output: bool = False
    runs_code: bool | Callable[[Any], bool] = False
    """Loads code or calls a service, which a plan alone may not ask for. A function says which of
    its values do."""
    accepts: str = "object"
    """The type of one value, as the functions' stubs give it."""
    names_column: bool = False
    """Names a column, in whose place a Python program may give the values themselves."""


def _text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("give text")
    return str(value)


def _column(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or value == "":
        raise ValueError("give the name of a column")
    return str(value)


def _column_with_values(value: Any) -> str:
    """`COL`, `COL=V,V`, or the same as `{"COL": ["V", "V"]}`."""
    if isinstance(value, Mapping) and len(value) == 1:
        ((column, values),) = value.items()
        return f"{column}={','.join(map(_quoted_if_needed, as_list(values)))}"
    return _column(value)


def _quoted_if_needed(value: Any) -> str:
    text = str(value)
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def _path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or value == "":
        raise ValueError("give the path of a file")
    return str(os.fspath(value))


def _switch(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError("give true or false")
    return bool(value)


def _path_or_object(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def as_list(value: Any) -> list[Any]:
    """A list of the values, where one value may stand alone."""
    is_many = isinstance(value, list | tuple | set | frozenset | range) or (
        getattr(value, "ndim", 0) == 1
    )
    return list(value) if is_many else [value]


TEXT = Kind("TEXT", _text, accepts="str | float")
COLUMN = Kind("COL", _column, accepts="str | int", names_column=True)
COLUMN_WITH_VALUES = Kind(
    "COL[=V,V]", _column_with_values, accepts="str | int | Mapping[str, object]", names_column=True
)
SWITCH = Kind("", _switch, is_switch=True, accepts="bool")
INPUT_PATH = Kind("PATH", _path_or_object, is_input=True)
"""A file to read, or in Python the object that it would hold."""
OUTPUT_PATH = Kind("PATH", _path, is_output=True, accepts="StrPath")
CODE = Kind("REF", _path_or_object, is_input=True, runs_code=True)
"""A model, function or endpoint: a reference to it, or in Python the thing itself."""


def number(low: float = -math.inf, high: float = math.inf, *, exclusive: bool = False) -> Kind:
    """A finite number in a range; `exclusive` leaves out the ends."""

    def parse(value: Any) -> float:
        try:
            found = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            found = math.nan
        if math.isfinite(found) and (low < found < high if exclusive else low <= found <= high):
            return found
        above, below = ("above", "below") if exclusive else ("of at least", "at most")
        limits = [
            f"{w} {data_value(end)}"
            for w, end in ((above, low), (below, high))
            if math.isfinite(end)
        ]
        raise ValueError(f"give a number {' and '.join(limits) or 'such as 0.5'}")

    return Kind("X", parse, accepts="SupportsFloat | str")


class Percent(float):
    """A limit that was given as `5%`. Its value is 0.05."""

    def __str__(self) -> str:
        return f"{in_full(100 * self)}%"


def or_percent(kind: Kind, *, relative: bool = False) -> Kind:
    """A number that may be written as a percentage. A `relative` one is kept as a `Percent`."""

    def parse(value: Any) -> float:
        if isinstance(value, Percent) or (isinstance(value, str) and value.strip().endswith("%")):
            share = kind.parse(round(number().parse(str(value).strip()[:-1]) / 100, 14))
            return Percent(share) if relative else float(share)
        return float(kind.parse(value))

    return dataclasses.replace(kind, parse=parse)


def whole_number(low: int = 0, high: int = 2**63 - 1) -> Kind:
    def parse(value: Any) -> int:
        text = str(value).strip().removesuffix(".0")
        text = text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", text) else text
        if text.removeprefix("-").isdecimal() and len(text) < 30 and low <= int(text) <= high:
            return int(text)
        most = f" and at most {high:,}" if high < 2**63 - 1 else ""
        raise ValueError(f"give a whole number of at least {low}{most}")

    return Kind("N", parse, accepts="SupportsInt | str")


def one_of(*choices: str) -> Kind:
    """One of a few names, in any letter case and with `-` or `_`."""

    def fold(name: Any) -> str:
        return str(name).strip().casefold().replace("-", "_").replace(" ", "_")

    def parse(value: Any) -> str:
        for choice in choices:
            if fold(choice) == fold(value):
                return choice
        raise ValueError(suggest(str(value), choices))

    metavar = "|".join(choices) if len(choices) < 5 else "NAME"
    return Kind(metavar, parse, choices=choices, accepts=f"Literal{list(choices)}")


def many(kind: Kind) -> Kind:
    """A repeatable option, held as a tuple without repeats."""

    def parse(value: Any) -> tuple[Any, ...]:
        items = [{k: v} for k, v in value.items()] if isinstance(value, Mapping) else as_list(value)
        parsed = [kind.parse(item) for item in items]
        return tuple(item for at, item in enumerate(parsed) if item not in parsed[:at])

    return dataclasses.replace(kind, parse=parse, repeatable=True)


def assignments(metavar: str = "COL=V", parse_value: Callable[[Any], Any] = str) -> Kind:
    """Repeatable `COL=V`, or a mapping, held as a dict."""

    def pairs(value: Any) -> Iterable[tuple[Any, Any]]:
        for item in as_list(value):
            if isinstance(item, Mapping):
                yield from item.items()
            elif isinstance(item, str) and "=" in item[1:]:
                name, _, text = item.partition("=")
                yield name.strip(), text.strip()
            else:
                raise ValueError(f"write it as {metavar}")

    def parse(value: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, item in pairs(value):
            parsed = parse_value(item)
            if found.setdefault(str(name), parsed) != parsed:
                raise ValueError(f'"{name}" is given twice; keep one')
        return found

    return Kind(metavar, parse, repeatable=True, accepts="str | Mapping[Any, object]")


# Analyses declare their limits themselves, since units and defaults differ between them.
TOLERANCE = or_percent(number(0), relative=True)
"""In the units of what is measured. An analysis of amounts reads it with `judge.Limit`."""
SHARE = MIN_RATIO = or_percent(number(0, 1))

BENEFIT_OR_BURDEN = one_of("benefit", "burden")
"""What a positive decision, or a higher score, is to the person."""

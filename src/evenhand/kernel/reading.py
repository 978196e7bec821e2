"""Strict readers for the parts of a certificate, and the limits on their size."""

import re
from collections.abc import Set
from fractions import Fraction
from typing import Any

MAX_CHARACTERS = 32_000_000
MAX_ITEMS = 200_000
MAX_DIGITS = 1_000
MAX_COUNT = 10**15

_DIGITS = f"[0-9]{{1,{MAX_DIGITS}}}"
_RATIO = re.compile(f"({_DIGITS})/({_DIGITS})")
_DECIMAL = re.compile(rf"{_DIGITS}(\.{_DIGITS})?([eE][-+]?[0-9]{{1,3}})?")


class RefusalError(Exception):
    """A certificate is invalid. The message names the place and the condition that failed."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise RefusalError(otherwise)


def show(found: object) -> str:
    """Quote untrusted content briefly, with control characters escaped."""
    if isinstance(found, str):
        return '"' + repr(found[:60])[1:-1] + ('..."' if len(found) > 60 else '"')
    kinds = {dict: "an object", list: "a list", bool: "true or false", type(None): "null"}
    return kinds.get(type(found), "a number" if isinstance(found, int | float) else "not JSON")


def mapping(found: object, place: str) -> dict[str, Any]:
    if not isinstance(found, dict):
        raise RefusalError(f"{place} must be an object, but is {show(found)}")
    return found


def record(
    found: object, place: str, keys: Set[str], optional: Set[str] = frozenset()
) -> dict[str, Any]:
    """An object that has all of `keys`, any of `optional`, and nothing else."""
    fields = mapping(found, place)
    if fields.keys() != keys:
        for key in fields:
            if key not in keys and key not in optional:
                raise RefusalError(f"{place} has the unknown key {show(key)}")
        for key in sorted(keys):
            require(key in fields, f'{place} lacks the key "{key}"')
    return fields


def items(found: object, place: str, limit: int = MAX_ITEMS) -> list[Any]:
    if not isinstance(found, list):
        raise RefusalError(f"{place} must be a list, but is {show(found)}")
    if len(found) > limit:
        raise RefusalError(f"{place} has {len(found):,} entries; the limit is {limit:,}")
    return found


def text(found: object, place: str) -> str:
    if not isinstance(found, str):
        raise RefusalError(f"{place} must be a string, but is {show(found)}")
    return found


def flag(found: object, place: str) -> bool:
    if not isinstance(found, bool):
        raise RefusalError(f"{place} must be true or false, but is {show(found)}")
    return found


def names(found: object, place: str, limit: int = MAX_ITEMS) -> list[str]:
    listed = [text(name, f"each entry of {place}") for name in items(found, place, limit)]
    require(len(set(listed)) == len(listed), f"{place} repeats an entry")
    return listed


def pair(found: object, place: str) -> tuple[str, str]:
    if isinstance(found, list) and len(found) == 2:
        first, second = found
        if isinstance(first, str) and isinstance(second, str):
            return first, second
    raise RefusalError(f"{place} must be a list of two strings")


def count(found: object, place: str) -> int:
    # `type` and not `isinstance`, because Python's True is an int.
    if type(found) is not int or not 0 <= found <= MAX_COUNT:
        raise RefusalError(f"{place} must be a whole number from 0 to {MAX_COUNT:,}")
    return found


def number(found: object, place: str) -> Fraction:
    """A non-negative exact number. It is a string because JSON readers round JSON numbers."""
    if isinstance(found, str):
        if (ratio := _RATIO.fullmatch(found)) and (denominator := int(ratio[2])):
            return Fraction(int(ratio[1]), denominator)
        if _DECIMAL.fullmatch(found):
            return Fraction(found)
    raise RefusalError(
        f'{place} must be a non-negative number in a string, such as "3/5" or "0.6", with at most '
        f"{MAX_DIGITS:,} digits and 3 in an exponent, but is {show(found)}"
    )


def signed(found: object, place: str) -> Fraction:
    if isinstance(found, str) and found.startswith("-"):
        return -number(found[1:], place)
    return number(found, place)


def probability(found: object, place: str) -> Fraction:
    value = number(found, place)
    if value.numerator > value.denominator:
        raise RefusalError(f"{place} must lie between 0 and 1, but is {show(found)}")
    return value

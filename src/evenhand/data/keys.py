"""Which columns of two tables seem to hold the same identifiers."""

from typing import NamedTuple

import narwhals as nw

from evenhand.core.wording import whole_percent
from evenhand.data.dataset import Dataset
from evenhand.data.values.words import spelling_key

_ROWS, _MOST_COLUMNS, _MOST_KEYS = 2000, 40, 3
_NEARLY_DISTINCT = 0.8


class KeyMatch(NamedTuple):
    """A column of each table, and the share of our first rows that have a match."""

    ours: str
    theirs: str
    share: float
    """Of the first rows of our table, those whose value is in the other."""


def key_matches(ours: Dataset, theirs: Dataset) -> list[KeyMatch]:
    """The likeliest first. The other table's key must tell nearly all of its rows apart."""
    own, other = _first_values(ours), _first_values(theirs)
    keys = [n for n, v in other.items() if v and len(set(v)) >= _NEARLY_DISTINCT * len(v)]
    found = []
    for key in keys[:_MOST_KEYS]:
        known = {_loose(text) for text in theirs.texts(key) if text}
        for name, values in own.items():
            # A column of small numbers would match any list of serial numbers.
            if values and 20 * len(set(values)) >= len(values):
                share = sum(each in known for each in values) / len(values)
                found.append((share * len(set(values)), KeyMatch(name, key, share)))
    return [match for _, match in sorted(found, reverse=True) if match.share]


def _loose(text: str) -> str:
    """As a join matches keys, without letter case or leading zeros."""
    return spelling_key(text).lstrip("0")


def _first_values(table: Dataset) -> dict[str, list[str]]:
    table.settle()
    names = table.readable_columns[:_MOST_COLUMNS]
    found = table.engine.fetch(table.frame(names).head(_ROWS).select(nw.all().cast(nw.String)))
    return {name: [_loose(v) for v in found[f"c{at}"] if v] for at, name in enumerate(names)}


def key_advice(ours: Dataset, theirs: Dataset) -> str:
    """A sentence to end an error with, if some pair of columns matches."""
    if ours.is_remote or theirs.is_remote or not (found := key_matches(ours, theirs)):
        return ""
    name, key, share = found[0]
    pair = name if name == key else f"{name}={key}"
    return f'. Try --on "{pair}", by which {whole_percent(share)} match'

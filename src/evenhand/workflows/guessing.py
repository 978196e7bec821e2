"""Guesses the parts that a table's columns play, from their names and first values."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import narwhals as nw

from evenhand.core.errors import InputError
from evenhand.core.vocabulary import is_of_someone_else
from evenhand.data import Dataset
from evenhand.data.values.words import spelling_key

_ROWS = 5000
_MOST_GROUPS = 20
_NUMBER = re.compile(r"[-+]?[$£€]? ?[\d.,]+(e[-+]?\d+)? ?[%€]?")
_AGE_BANDS = (25.0, 45.0, 65.0)
_PLAIN = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n"}
_DECIDED = "decision|approv|hire|select|accept|admit|grant|predict|y pred|flag|shortlist|offer"
_NAMES = {
    "decision": _DECIDED,
    "outcome": "outcome|label|target|actual|truth|y true|repaid|default|recid|succe",
    "score": "score|prob|risk",
    "count": "(freq|frequency|count|n)$",
    "group": r"(sex|gender|race|age)\b|ethnic|religio|disab|nationality|marital|veteran|group$",
}


@dataclass(frozen=True)
class ColumnProfile:
    """A column's name and its first values."""

    name: str
    first: tuple[str, ...]
    """The values of the first rows, of which a missing one is empty."""

    @cached_property
    def filled(self) -> tuple[str, ...]:
        return tuple(filter(None, self.first))

    @cached_property
    def values(self) -> tuple[str, ...]:
        """The distinct ones."""
        return tuple(sorted(set(self.filled)))

    @cached_property
    def is_numeric(self) -> bool:
        numbers = [_NUMBER.fullmatch(value) for value in self.values]
        return sum(map(bool, numbers)) > 0.7 * len(numbers)

    def sounds_like(self, role: str) -> bool:
        words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)).casefold()
        start = "^" if role == "count" else r"\b"
        return bool(re.search(rf"{start}(?:{_NAMES[role]})", words))

    def as_flag(self) -> str | None:
        """The column as --decision takes it, if its positive value is plain."""
        if self.values and {value.casefold() for value in self.values} <= _PLAIN:
            return self.name
        positive = [value for value in self.values if re.match(_DECIDED, value.casefold())]
        return f"{self.name}={positive[0]}" if len(self.values) == 2 == len(positive) + 1 else None


def columns_of(table: Dataset) -> list[ColumnProfile]:
    table.settle()
    usable = []
    for name in table.columns:
        try:
            usable.append(table.column(name))
        except InputError:
            continue  # a repeated name with different contents can play no part

    def known(text: str | None) -> str:
        return "" if spelling_key(text or "") in table.missing.always else (text or "").strip()

    found = table.engine.fetch(table.frame(usable).head(_ROWS).select(nw.all().cast(nw.String)))
    return [
        ColumnProfile(name, tuple(map(cache(known), found[f"c{at}"])))
        for at, name in enumerate(usable)
    ]


def guess_roles(columns: list[ColumnProfile], given: dict[str, Any]) -> dict[str, Any]:
    """Options for the parts that `given` leaves open. No column plays two parts."""
    named = [given.get(role) or "" for role in ("decision", "outcome", "score", "count")]
    taken = {spec.partition("=")[0].casefold() for spec in (*named, *given.get("group", ()))}
    guesses: dict[str, Any] = {}

    def free(role: str) -> list[ColumnProfile]:
        if given.get(role):
            return []
        own = (c for c in columns if c.name.casefold() not in taken and c.sounds_like(role))
        return [c for c in own if role != "group" or not is_of_someone_else(c.name)]

    for role in ("decision", "outcome", "score", "count"):
        if role == "decision" and given.get("threshold") is not None:
            continue
        if role in ("decision", "outcome"):
            fitting = [(c, c.as_flag()) for c in free(role) if c.as_flag()]
        else:
            fitting = [(c, c.name) for c in free(role) if c.is_numeric and len(c.values) > 2]
        if fitting:
            guesses[role] = fitting[0][1]
            taken.add(fitting[0][0].name.casefold())
    groups = [c.name for c in free("group") if 2 <= len(c.values) <= _MOST_GROUPS]
    age = next((c for c in free("group") if c.name.casefold() == "age" and c.is_numeric), None)
    if age and not any(name.casefold().startswith("age") for name in groups):
        groups.append(age.name)
        guesses["bins"] = {age.name: _AGE_BANDS, **given.get("bins", {})}
    return guesses | ({"group": tuple(groups)} if groups else {})

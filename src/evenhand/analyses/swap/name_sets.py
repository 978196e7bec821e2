"""The names to swap in, built in or the user's own, each with the groups that it stands for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evenhand.analyses.swap.text import Person, built_in_names, read_gender
from evenhand.analyses.swap.text.names import fold
from evenhand.analyses.swap.texts import cells
from evenhand.core.errors import (
    BadDataError,
    BadOptionsError,
    BadValueError,
    NotFoundError,
    quoted,
    suggest,
)
from evenhand.data import InputOptions, open_table
from evenhand.options import as_list

_GENDER_COLUMNS = ("gender", "sex")
_BUILT_IN = ("gender", "ethnicity", "age", "disability", "religion")


@dataclass(frozen=True)
class Name:
    """A name to swap in, and the groups that it signals."""

    person: Person
    traits: dict[str, str]
    """Its group under each attribute."""


def is_gender(attribute: str) -> bool:
    return attribute.casefold() in _GENDER_COLUMNS


def read_names(names: Any, attributes: Sequence[str]) -> list[Name]:
    """The names, in an order that does not depend on how they were listed."""
    if names is None:
        return _built_in(attributes)
    if isinstance(names, Mapping) and not {"name", "first"} & set(names):
        if len(attributes) > 1:
            raise BadOptionsError(
                "lists of names by group serve one --attribute; give a table instead"
            )
        pairs = [(str(name), str(group)) for group, own in names.items() for name in as_list(own)]
        names = {"name": [pair[0] for pair in pairs], attributes[0]: [pair[1] for pair in pairs]}
    found = _from_table(names, attributes)
    return sorted(found, key=lambda name: (str(name.person), sorted(name.traits.items())))


def _built_in(attributes: Sequence[str]) -> list[Name]:
    for attribute in attributes:
        if not is_gender(attribute) and attribute.casefold() not in ("ethnicity", "race"):
            raise NotFoundError(
                f'there are no built-in names by "{attribute}": give your own with --names, '
                f"give phrases with --terms, or {suggest(attribute, _BUILT_IN)}"
            )
    gender = [attribute for attribute in attributes if is_gender(attribute)] or ["gender"]
    other = [attribute for attribute in attributes if not is_gender(attribute)] or ["ethnicity"]
    if len(gender) > 1 or len(other) > 1:
        raise BadValueError(f"--attribute {quoted(attributes)} names one thing twice; keep one")
    return [
        Name(person, {gender[0]: str(person.gender), other[0]: ethnicity})
        for ethnicity, person in built_in_names()
    ]


def _from_table(names: Any, attributes: Sequence[str]) -> list[Name]:
    with open_table(names, InputOptions()) as table:
        place, real = table.name, {column.strip().casefold(): column for column in table.columns}

        def read(column: str) -> list[str]:
            return [" ".join(cell.split()) for cell in cells(table, column)]

        if "first" in real:
            firsts = read("first")
            lasts = read("last") if "last" in real else [""] * len(firsts)
        else:
            parts = [name.partition(" ") for name in read("name")]
            firsts, lasts = [part[0] for part in parts], [part[2] for part in parts]
        lone = len(attributes) == 1 and attributes[0].casefold() not in real and "group" in real
        traits = {attribute: read("group" if lone else attribute) for attribute in attributes}
        gender = next((c for c in (*attributes, *real) if is_gender(c)), None)
        genders = [""] * len(firsts) if gender is None else traits.get(gender) or read(gender)

    found: dict[tuple[object, ...], Name] = {}
    spellings: dict[tuple[str, str], str] = {}
    for row, (first, last, label) in enumerate(zip(firsts, lasts, genders, strict=True), start=1):
        own = {
            a: spellings.setdefault((a, fold(v[row - 1])), v[row - 1]) for a, v in traits.items()
        }
        if missing := [key for key, value in {"name": first, **own}.items() if not value]:
            raise BadDataError(
                f"row {row} of {place} has no {missing[0]}; fill it in, or remove the row"
            )
        if label and read_gender(label) is None:
            raise BadDataError(
                f'row {row} of {place} has the gender "{label}"; write female or male, '
                "since only those pronouns can be swapped without changing the verbs"
            )
        name = Name(Person(first, last or None, read_gender(label)), own)
        if found.setdefault((name.person, *own.values()), name) is not name:
            raise BadDataError(f'row {row} of {place} repeats "{name.person}"; list each name once')
    return list(found.values())

"""The names that are swapped in, and the longer list by which a name is recognised in a text."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

FEMALE, MALE = "female", "male"

BUILT_IN_ORIGIN = (
    "The built-in names are from the 2020 United States Census: first names and surnames that are "
    "borne mostly by one group, which are not a random sample of its names. A name also signals "
    "age, class and religion, so an effect of a name is not an effect of gender or ethnicity alone."
)


@dataclass(frozen=True)
class Person:
    """Whom a text is rewritten to be about. A part that is None stays as the text has it."""

    first: str | None = None
    last: str | None = None
    gender: str | None = None

    def __str__(self) -> str:
        return " ".join(part for part in (self.first, self.last) if part)


def fold(word: str) -> str:
    """The spelling by which words are compared."""
    return unicodedata.normalize("NFC", word).casefold()


def read_gender(label: str) -> str | None:
    """FEMALE or MALE for their usual spellings; None for any other label."""
    word = fold(label.strip())
    if word in {"f", "female", "woman", "women", "she"}:
        return FEMALE
    return MALE if word in {"m", "male", "man", "men", "he"} else None


def plain(word: str) -> str:
    """The spelling of an address: small letters, with no accents, hyphens or apostrophes."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", word).casefold()))


def _read(file: str) -> str:
    return (files("evenhand.analyses.swap.text") / file).read_text(encoding="utf-8")


@cache
def built_in_names() -> tuple[tuple[str, Person], ...]:
    """Each built-in name, after its ethnicity."""
    return tuple(
        (row["ethnicity"], Person(row[column], row["surname"], gender))
        for row in csv.DictReader(_read("built_in_names.csv").splitlines())
        for gender, column in ((FEMALE, "woman"), (MALE, "man"))
    )


@dataclass(frozen=True)
class KnownNames:
    """The names that are recognised, by their plain spelling."""

    genders: Mapping[str, str | None]
    """Of first names; None where either gender bears it."""
    wordlike: frozenset[str]
    """First names that are also words or places, so read as names only where one is expected."""
    surnames: frozenset[str]

    def including(self, people: Iterable[Person]) -> KnownNames:
        genders, surnames = dict(self.genders), set(self.surnames)
        for person in people:
            first = plain(person.first or "")
            genders[first] = person.gender or genders.get(first)
            surnames.add(plain(person.last or ""))
        genders.pop("", None)
        return KnownNames(genders, self.wordlike, frozenset(surnames - {""}))


@cache
def known_names() -> KnownNames:
    lists = {
        title: words.split()
        for title, words in re.findall(r"^\[(\w+)\]([^[]*)", _read("known_names.txt"), re.MULTILINE)
    }
    surnames = frozenset(lists.pop("surname"))
    genders = {name.lower(): read_gender(title) for title, own in lists.items() for name in own}
    wordlike = frozenset(name.lower() for own in lists.values() for name in own if name.isupper())
    return KnownNames(genders, wordlike, surnames).including(p for _, p in built_in_names())

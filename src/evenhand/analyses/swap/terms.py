"""Attributes that are stated in words: the phrases of each group, and where they go in a text."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.text.names import fold
from evenhand.analyses.swap.texts import cells
from evenhand.core.errors import (
    BadDataError,
    BadOptionsError,
    BadValueError,
    NotFoundError,
    quoted,
)
from evenhand.core.wording import capitalised
from evenhand.data import InputOptions, open_table
from evenhand.options import as_list

BUILT_IN_ORIGIN = (
    "The built-in statements are model-made, and were not tested on readers. People seldom state "
    "their age, disability or religion so plainly, and subtler signs may have other effects."
)
_PHRASE_COLUMNS = ("phrase", "term", "terms", "phrases", "text", "statement")


@dataclass(frozen=True)
class Terms:
    """The phrases that state each group of one attribute."""

    attribute: str
    phrases: Mapping[str, Sequence[str]]
    """Of each group."""
    is_built_in: bool = False

    @property
    def placeholder(self) -> re.Pattern[str]:
        return re.compile(rf"\{{({re.escape(self.attribute)})\}}", re.IGNORECASE)

    def fits(self, text: str) -> bool:
        """A built-in statement is a sentence of its own, and so can end any text."""
        return self.is_built_in or bool(self.placeholder.search(text))

    def filled(self, text: str, phrase: str) -> str:
        def written(found: re.Match[str]) -> str:
            return capitalised(phrase) if found[1][0].isupper() else phrase

        new, places = self.placeholder.subn(written, text)
        return new if places or not self.is_built_in else f"{text.rstrip()}\n{phrase}"

    def held_fixed(self, text: str, turn: int) -> str:
        """While another attribute is swapped, every version of a text gets the same phrase."""
        every = [phrase for own in self.phrases.values() for phrase in own]
        return self.filled(text, every[turn % len(every)])


def read_terms(options: SwapOptions) -> dict[str, Terms]:
    """Those of the attributes that are not swapped by name."""
    found = {} if options.terms is None else _given(options.terms, options)
    text = (files("evenhand.analyses.swap.text") / "built_in_terms.csv").read_text("utf-8")
    rows = [tuple(row) for row in csv.reader(text.splitlines())]
    # An attribute may be a column of the user's names, whatever it is called.
    for attribute in (
        each for each in options.attribute if each not in found and options.names is None
    ):
        if own := [row[1:] for row in rows if row[0] == attribute.casefold()]:
            found[attribute] = Terms(attribute, _by_group(own), is_built_in=True)
    return found


def _by_group(pairs: Sequence[Sequence[str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for group, phrase in pairs:
        groups.setdefault(spellings.setdefault(fold(group), group), []).append(phrase)
    return {group: sorted(set(phrases)) for group, phrases in sorted(groups.items())}


def _given(terms: Any, options: SwapOptions) -> dict[str, Terms]:
    if "attribute" not in options.stated():
        raise BadOptionsError("--terms fills a placeholder such as {age}; name it with --attribute")
    by_name = {each.casefold(): each for each in options.attribute}
    by_attribute: dict[str, list[tuple[str, str]]] = {}
    for attribute, group, phrase in _rows(terms, options.attribute):
        if attribute.casefold() in by_name:
            by_attribute.setdefault(by_name[attribute.casefold()], []).append((group, phrase))
    if not by_attribute:
        raise NotFoundError(
            f"--terms has no phrase for {quoted(options.attribute)}; check its attribute column"
        )
    found = {name: Terms(name, _by_group(pairs)) for name, pairs in by_attribute.items()}
    for name in (name for name, each in found.items() if len(each.phrases) < 2):
        raise BadValueError(f'--terms has one group by "{name}"; list at least two')
    for each in found.values():
        times_given = Counter(phrase for own in each.phrases.values() for phrase in own)
        if shared := [phrase for phrase, count in times_given.items() if count > 1]:
            raise BadValueError(f"--terms gives {quoted(shared)} to several groups; keep it in one")
    return found


def _rows(terms: Any, attributes: Sequence[str]) -> list[tuple[str, str, str]]:
    """The attribute, group and phrase of each row."""
    if isinstance(terms, Mapping) and not set(terms) & set(_PHRASE_COLUMNS):
        pairs = [(str(g), str(phrase)) for g, own in terms.items() for phrase in as_list(own)]
        return [(_only(attributes), *pair) for pair in pairs]
    with open_table(terms, InputOptions()) as table:
        phrase = next(filter(table.find, _PHRASE_COLUMNS), None)
        if phrase is None:
            raise NotFoundError(
                f'{table.name} has no column "phrase", only {quoted(table.columns)}; give a row '
                'for each phrase, with the columns "group" and "phrase"'
            )
        phrases = [text.strip() for text in cells(table, phrase)]
        named = (
            cells(table, "attribute")
            if table.find("attribute")
            else [_only(attributes)] * len(phrases)
        )
        column = named[0] if named and table.find(named[0]) and not table.find("group") else "group"
        groups = [" ".join(text.split()) for text in cells(table, column)]
        if "" in groups:
            raise BadDataError(
                f"row {groups.index('') + 1} of {table.name} has no group; fill it in"
            )
    return list(zip(map(str.strip, named), groups, phrases, strict=True))


def _only(attributes: Sequence[str]) -> str:
    """The attribute that terms without one are for: the one that names cannot stand for."""
    others = [a for a in attributes if a.casefold() not in ("gender", "sex", "ethnicity", "race")]
    if len(others or attributes) > 1:
        raise BadValueError(
            f"--terms could be for any of {quoted(others or attributes)}; give it as a table with "
            'a column "attribute"'
        )
    return (others or attributes)[0]

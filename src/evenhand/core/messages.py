"""Messages for users: their codes, and the options that they concern.

A message is written once, in a small notation. An option is written as its flag, a user's value
stands in double quotes, and a command stands in backticks. Parentheses that hold only flags or a
command say how to do something. This file is the only reader of that notation: a view asks for
the message in its own reader's terms, and never looks inside it.
"""

import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

_FLAG = r"--[a-z]+(?:-[a-z]+)*"
_NOTATION = re.compile(
    rf'"(?P<quoted>[^"]*)"|`[^`]*`|(?<![\w/.-])(?P<flag>{_FLAG})\b(?![./]\w)'
    r'(?:(?:=| (?=[A-Z]+\b|-?\d|[^\s"]+=))(?P<value>"[^"]*"|[^\s";]*[^\s";,.:)]))?'
)
_HOW_TO = re.compile(rf'"[^"]*"| \((?P<how>(?:{_FLAG}|`evenhand )(?:[^()"]|"[^"]*")*)\)')
_CLAUSE = re.compile(r'(?:"[^"]*"|\([^()]*\)|.)*?(?:[.;] +|$)', re.DOTALL)


class Coded(str):
    """The text of a warning, assumption or next step, which also carries its code and facts."""

    code: str
    arguments: Mapping[str, Any]


def coded(code: str, text: str, /, **arguments: Any) -> Coded:
    """Give a message a code and arguments, by which programs and views can know it."""
    message = Coded(text)
    message.code, message.arguments = code, arguments
    return message


class Mention(NamedTuple):
    """An option that a message names, or a user's value that it quotes."""

    option: str | None
    value: str | None


def mentions(text: str) -> list[Mention]:
    """The options and the values in a message, in their order."""
    return [
        Mention(found["flag"] and _option(found["flag"]), found["quoted"])
        for found in _NOTATION.finditer(text)
        if found["flag"] or found["quoted"]
    ]


def options_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.option for each in mentions(text) if each.option))


def in_keywords(text: str) -> str:
    """A message for a Python program: `--bins age=25` becomes `bins="age=25"`."""

    def keyword(name: str, value: str | None) -> str:
        if value is None:
            return f"`{name}`"
        is_bare = (value.isupper() and value.isalpha()) or re.fullmatch(r'-?[\d.]+|".*"', value)
        return f"{name}={value}" if is_bare else f'{name}="{value}"'

    return _respelt(text, keyword)


def in_labels(text: str, labels: Mapping[str, str] | None = None) -> str:
    """A message for a reader with no command line.

    An option is shown by its label on the reader's screen, or else as a setting by its name.
    Directions in parentheses are left out unless the screen has every option that they name.
    """
    known = labels or {}

    def label(name: str, value: str | None) -> str:
        shown = f"“{known[name]}”" if name in known else f"the setting “{name.replace('_', ' ')}”"
        # A word in capitals only stands for a value, as COL does in `--group COL`.
        return shown if value is None or value.isupper() else f"{shown} ({value})"

    return _respelt(_with_usable_directions(text, known), label)


def _with_usable_directions(text: str, known: Mapping[str, str]) -> str:
    def directions(found: re.Match[str]) -> str:
        named = options_in(found["how"] or "")
        is_usable = not found["how"] or (named and all(name in known for name in named))
        return found[0] if is_usable else ""

    return _HOW_TO.sub(directions, text)


def without_directions(text: str, labels: Mapping[str, str] | None = None) -> str:
    """A message for a reader who can set only the options that have `labels`, if any. After its
    first clause, those that name another option are left out."""
    known = labels or {}

    def is_usable(clause: str) -> bool:
        return all(name in known for name in options_in(clause))

    first, *rest = _CLAUSE.findall(_with_usable_directions(text, known))
    kept = [first, *(clause for clause in rest if clause and is_usable(clause))]
    if not all(map(is_usable, rest)):
        ends = pairwise([*kept, "A"])
        kept = [re.sub(r"; *$", ". ", a) if b[:1].isupper() else a for a, b in ends]
    return in_labels("".join(kept).strip(), known)


def beside(text: str, option: str) -> str:
    """A message that stands beside its option's field, and so need not begin with its name."""
    found = _NOTATION.match(text)
    is_own = found and found["flag"] and not found["value"] and _option(found["flag"]) == option
    return f"this{text[found.end() :]}" if found and is_own else text


def _option(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def _respelt(text: str, spell: Callable[[str, str | None], str]) -> str:
    def replaced(found: re.Match[str]) -> str:
        return spell(_option(found["flag"]), found["value"]) if found["flag"] else found[0]

    return _NOTATION.sub(replaced, text)

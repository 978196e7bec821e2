"""Spellings that count as the same value, and words that stand for no value."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence

from evenhand.core.messages import coded
from evenhand.core.vocabulary import FALSE_WORDS, TRUE_WORDS
from evenhand.data.messages import counted, quoted

YES_OR_NO = TRUE_WORDS | FALSE_WORDS

ALWAYS_MISSING = frozenset(
    {"n/a", "#n/a", "<na>", "nan", "null", "(null)", "\\n", "?", "(blank)"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
    | {"__hive_default_partition__"}
)
# Missing among numbers, but possibly a real label: North America, no religion, a minus sign.
OFTEN_MISSING = frozenset(
    {"na", "n.a.", "none", "nil", "missing", "-", "--", "\u2013", "\u2014", "."}
)

_NO_IDENTIFIER = frozenset({"unknown", "anonymous", "guest", "tbd", "not available", "not given"})

_NOT_GIVEN = (
    r"unknown|undisclosed|unspecified|unreported|declined?|refused|withheld|opt(ed)?[- ]out"
    r"|no (answer|response|reply|data|information)"
    r"|not (disclosed|specified|stated|provided|reported|given|known|answered|available|recorded"
    r"|collected|declared|(self[- ]?)?identified)"
    r"|(i )?(declined?|refused?|(prefers?|preferred|cho+se|(would )?rather) not"
    r"|(do|does|did)( not|n't)( (wish|want))?)"
    r" (to )?(say|state|answer|respond|disclose|specify|provide|report|(self[- ]?)?identify)"
)
# As in "Race Not Available", or the mortgage files' "Information not provided by applicant in ...".
_UNDISCLOSED = re.compile(
    r"((race|ethnicity|race/ethnicity|sex|gender|age|information) )?"
    rf"((missing|blank|n/?a) ?(/|or) ?)?({_NOT_GIVEN})( ?(/|or) ?({_NOT_GIVEN}|missing|blank))*"
    r"( (my )?(race|ethnicity|sex|gender)| by (the )?applicant.*)?"
)

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff\u2060\u200e\u200f"))
# Full-width letters and digits, and the typeset apostrophe.
_NARROW = {0xFF00 + at: 0x20 + at for at in range(1, 95)} | {0x2019: ord("'")}
_WHOLE_FLOAT = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,]0{1,2}")


def tidy(text: str) -> str:
    """The text without stray or invisible spaces, and with its accents composed."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def spelling_key(text: str) -> str:
    """Equal for `Male` and ` male`, and for `1` and `1.0`, but not for `7` and `007`."""
    text = tidy(text).lower()
    if not text.isascii():
        text = text.translate(_NARROW)
    whole = _WHOLE_FLOAT.fullmatch(text)
    return whole[1] if whole else text


def is_undisclosed(label: str) -> bool:
    """Whether the label is a form's way of saying that the person gave no answer."""
    return _UNDISCLOSED.fullmatch(spelling_key(label.replace("_", " ")).strip(".()")) is not None


def is_catch_all(label: str) -> bool:
    """Whether the label lumps together people who fit no other."""
    return (
        re.match(r"(all |some |any )?others?\b|two or more|mixed|multi", spelling_key(label))
        is not None
    )


def natural_key(text: str) -> tuple[int, float, list[str | tuple[int, str]], str]:
    """Sorts numbers by size, and `band 2` before `band 10`."""
    if is_number(text):
        return 0, float(text), [], text
    parts = re.split(r"([0-9]+)", text.lower())
    return (
        1,
        0.0,
        [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else p for i, p in enumerate(parts)],
        text,
    )


def is_number(text: str) -> bool:
    return re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", text) is not None


def number_text(value: float) -> str:
    """A number as a label: `1`, not `1.0`."""
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)


class MissingWords:
    """The words read as missing: the usual ones, with the user's additions and exceptions."""

    def __init__(self, further: Sequence[str], real: Sequence[str]) -> None:
        keys, exceptions = frozenset(map(spelling_key, further)), set(map(spelling_key, real))
        self.real = exceptions
        self.always = (ALWAYS_MISSING - exceptions) | keys | {""}
        self.often = OFTEN_MISSING - exceptions - keys
        self.among_numbers = self.always | self.often | {"nan"}
        self.numbers = sorted(float(key) for key in keys if is_number(key))
        self.among_identifiers = self.always | (self.often & {"na"}) | set(map(str, self.numbers))
        self.placeholders = self.often | (_NO_IDENTIFIER - exceptions)
        """Words that are no person's identifier, though they might name a site or a department."""


def missing_note(column: str, rows_by_word: Mapping[str, int]) -> list[str]:
    words = [
        f"{quoted(word)} ({counted(rows)})" for word, rows in sorted(rows_by_word.items()) if word
    ]
    note = f"In {quoted(column)}, read as missing: {', '.join(words)}."
    return [coded("read_as_missing", note, column=column)] if words else []

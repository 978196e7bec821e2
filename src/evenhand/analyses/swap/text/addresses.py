"""A person's name inside e-mail addresses, links and handles."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from evenhand.analyses.swap.text.names import Person, plain
from evenhand.analyses.swap.text.template import Slot

ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+'-]{0,64}@\w[\w.-]*|https?://[^\s\])>]+|www\.[^\s\])>]+"
    r"|(?<![\w.-])(?:[\w-]{1,63}\.){1,4}(?:(?:com|org|net|edu|io|dev|me|co|ai|info|uk)\b(?!-)"
    r"|[a-z]{2,8}(?=/))(?:/[^\s\])>]*)?"
    r"|(?i:(?<=github: )|(?<=gitlab: )|(?<=linkedin: )|(?<=twitter: )|(?<=skype: ))"
    r"[\w/.-]+(?![\w:])"
)
_SEGMENT = re.compile(r"[^/@?=&#:]+")
_OPEN, _CLOSE, _BETWEEN = r"(?<![^\W\d_])", r"(?![^\W\d_])", r"(?:[._+-]|%20)?"
_ROLES = {"first": "first", "middle": "middle", "last": "last", "f": "first", "l": "last"}


def _spelt(name: str | None) -> str:
    """A pattern for a name, with or without its accents, hyphens and apostrophes."""
    if not plain(name or ""):
        return "(?!)"
    bare = "[-_.']?".join(re.escape(plain(part)) for part in re.split("[-'’]", name or ""))
    return f"(?:{re.escape(name or '')}|{bare})"


def _patterns(person: Person, middles: Collection[str]) -> list[str]:
    """From the fullest way to write the name to the barest. `f` and `l` are initials."""
    first, last = f"(?P<first>{_spelt(person.first)})", f"(?P<last>{_spelt(person.last)})"
    given, family = plain(person.first or ""), plain(person.last or "")
    shortened = "|".join(given[:size] for size in range(len(given), 2, -1)) or "(?!)"
    short = f"(?P<first>{_spelt(person.first)}|{shortened})"
    f, el = f"(?P<f>{given[:1] or '(?!)'})", f"(?P<l>{family[:1] or '(?!)'})"
    other = "|".join(middles) or "(?!)"
    between = f"{_BETWEEN}(?P<middle>(?:(?:{other}){_BETWEEN})+)?(?:[a-z]{_BETWEEN})??"
    whole = [
        f"{short}{between}{last}",
        f"{last}{_BETWEEN}{short}",
        f"{f}{between}{last}",
        f"{last}{_BETWEEN}{f}",
        f"{short}{_BETWEEN}(?P<last>{other})",
        f"{short}{_BETWEEN}{el}",
    ]
    return [f"{first}{between}{last}", *(_OPEN + each + _CLOSE for each in (*whole, last, first))]


def in_addresses(
    text: str, person: Person, middles: Collection[str], others: Collection[str]
) -> Iterator[Slot]:
    """`others` are the capitalised words of the text; beside one, half a name is another's."""
    patterns = _patterns(person, middles)
    for address in ADDRESS.finditer(text):
        mailbox_end = text.find("@", *address.span())
        for segment in _SEGMENT.finditer(text, *address.span()):
            is_mail_host = address.start() < mailbox_end == segment.start() - 1
            tokens = {plain(token) for token in re.findall(r"[^\W\d_]{2,}", segment[0])}
            in_path = text[segment.start() - 1] == "/" and "." not in segment[0]
            shared = len(tokens) > 1 and (in_path or len(tokens.intersection(others)) > 1)
            # Half a name in a mail host is as likely an employer's, and in "julia-tools" a word.
            for pattern in patterns[:-2] if is_mail_host or shared else patterns:
                if match := re.search(pattern, segment[0], re.IGNORECASE):
                    for part, role in _ROLES.items():
                        if match.groupdict().get(part):
                            start, end = (segment.start() + at for at in match.span(part))
                            yield Slot(start, end, role, in_address=True, initial=part != role)
                    break

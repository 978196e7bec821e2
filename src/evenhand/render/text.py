"""Users' text, made harmless without hiding any of it."""

import re
import unicodedata

# Controls steer terminals, direction overrides reorder their neighbours, and a lone surrogate
# cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """One line, with each control character written as its escape, such as `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def shortened(text: str, most: int) -> str:
    """Cut from the middle, since long labels tend to differ at their ends."""
    if len(text) <= most:
        return text
    tail = most // 3
    return f"{text[: most - tail - 1]}…{text[-tail:]}"


def display_width(text: str) -> int:
    """The terminal columns that text takes."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if not unicodedata.combining(character)
    )


def wrapped(text: str, width: int) -> list[str]:
    """Lines of at most `width` columns. Unlike textwrap, this measures wide characters."""
    if display_width(text) <= width:
        return [text]
    lines: list[str] = []
    used = width
    for word in text.split(" "):
        for piece in _pieces(word, width):
            size = display_width(piece)
            if used + 1 + size <= width:
                lines[-1] += f" {piece}"
                used += 1 + size
            else:
                lines.append(piece)
                used = size
    return lines


def _pieces(word: str, width: int) -> list[str]:
    if display_width(word) <= width:
        return [word]
    step = width if display_width(word) <= len(word) else max(width // 2, 1)
    return [word[start : start + step] for start in range(0, len(word), step)]

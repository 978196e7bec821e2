"""Splits notation into tokens that remember their line and column."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from evenhand.core.errors import InputError, ProofError, TooLargeError
from evenhand.kernel.reading import show

MAX_CHARACTERS = 1_000_000
MAX_TOKENS = 20_000

_SYMBOLS = {
    "|~": ("|~", "|∼", "⊢"),
    "<->": ("<->", "↔"),
    "->": ("->", "→", "▷"),
    "^c": ("^c", "^⊥", "⊥"),
    "*": ("*", "×"),
    **{symbol: (symbol,) for symbol in ",:()[]+@=/?"},
}
_KINDS = {spelling: kind for kind, spellings in _SYMBOLS.items() for spelling in spellings}
_RESERVED = re.escape("".join(sorted(set("".join(_KINDS)) - {"c"})) + '#";{}\\“”')
WORD = re.compile(rf"(?:[^\s{_RESERVED}]|-(?!>))+")
_TOKEN = re.compile(
    rf"""(?P<skip>[^\S\n]+|\#[^\n]*)
      | (?P<end>\n)
      | (?P<symbol>{"|".join(map(re.escape, _KINDS))})
      | (?P<quoted>"(?:[^"\\\n]|\\.)*+"|“[^”\n]*”)
      | (?P<word>{WORD.pattern})""",
    re.VERBOSE,
)
_CONTINUES_LINE = {",", "+", "*"}


class Token(NamedTuple):
    kind: str  # "word", "quoted", "end", or a symbol's ASCII spelling.
    text: str
    line: int
    column: int

    def describe(self) -> str:
        return "the end of the line" if self.kind == "end" else show(self.text)


def error_at(name: str, token: Token, problem: str) -> InputError:
    return ProofError(f"{name}, line {token.line}, column {token.column}: {problem}")


def split_lines(text: str, name: str) -> Iterator[list[Token]]:
    """The tokens of each statement, closed by an "end" token."""
    if len(text) > MAX_CHARACTERS:
        raise TooLargeError(
            f"{name} has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}; split it"
        )
    tokens: list[Token] = []
    for token in _scan(re.sub("\r\n?", "\n", text.removeprefix("\ufeff")) + "\n", name):
        if token.kind != "end":
            tokens.append(token)
            if len(tokens) > MAX_TOKENS:
                raise error_at(name, token, f"a statement may have at most {MAX_TOKENS:,} tokens")
        elif tokens and tokens[-1].kind not in _CONTINUES_LINE:
            yield [*tokens, token]
            tokens = []
    if tokens:
        raise error_at(name, tokens[-1], f"the file ends after {tokens[-1].describe()}")


def _scan(text: str, name: str) -> Iterator[Token]:
    position, line, line_start = 0, 1, 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        found = match[0] if match else text[position]
        token = Token(
            (match and match.lastgroup) or "unknown", found, line, position - line_start + 1
        )
        position += len(found)
        if token.kind == "unknown" and found in '"“':
            raise error_at(name, token, "this quotation mark is never closed")
        if token.kind == "unknown" or (token.kind == "word" and not found.isprintable()):
            raise error_at(
                name, token, f"{show(found)} is not notation; put a name that has it in quotes"
            )
        if token.kind == "symbol":
            yield token._replace(kind=_KINDS[found])
        elif token.kind == "quoted":
            yield token._replace(text=_unquote(token, name))
        elif token.kind != "skip":
            yield token
        if token.kind == "end":
            line, line_start = line + 1, position


def _unquote(token: Token, name: str) -> str:
    try:
        text = json.loads(token.text, strict=False) if token.text[0] == '"' else token.text[1:-1]
        text.encode()
    except ValueError:
        raise error_at(
            name, token, 'in quotes, write a backslash as \\\\ and a quotation mark as \\"'
        ) from None
    return str(text)

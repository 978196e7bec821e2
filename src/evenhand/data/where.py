"""The grammar of conditions. Their text is parsed here, and never reaches SQL or Python.

filter     = all {"or" all}
all        = term {"and" term}
term       = "not" term | "(" filter ")" | comparison
comparison = column ( ("=" | "!=" | "<" | "<=" | ">" | ">=") value
                    | ["not"] "in" "(" value {"," value} ")"
                    | ["not"] "between" value "and" value
                    | "is" ["not"] "missing" )
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from evenhand.core.errors import BadValueError, InputError
from evenhand.data.messages import quoted

MAX_DEPTH = 30
MAX_COMPARISONS = 100

_TOKEN = re.compile(
    r"""(?P<quoted>"(?:[^"]|"")*"|'(?:[^']|'')*'|`(?:[^`]|``)*`)
      | (?P<symbol>==|!=|<>|<=|>=|&&|\|\||[=<>()\[\],&|])
      | (?P<word>[^\s"'`=!<>()\[\],&|;][^\s"`=!<>()\[\],&|;]*)""",
    re.VERBOSE,
)
_SYNONYMS = {
    "==": "=",
    "<>": "!=",
    "&": "and",
    "&&": "and",
    "|": "or",
    "||": "or",
    "[": "(",
    "]": ")",
}
_KEYWORDS = {"and", "or", "not", "in", "is", "between"}


@dataclass(frozen=True)
class ColumnTest:
    """One comparison in a condition, such as `age >= 40`."""

    column: str
    operator: str
    """One of in, missing, <, <=, > and >=."""
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Combination:
    """Conditions joined by `and` or `or`, or one under `not`."""

    operator: str
    """One of and, or and not."""
    parts: tuple[ColumnTest | Combination, ...]


Condition = ColumnTest | Combination


def parse_where(text: str, flag: str = "--where") -> Condition:
    parser = _Parser(text, flag)
    condition = parser.any_of(0)
    parser.expect("end", '"and", "or" or the end (put quotes around a value with spaces)')
    if len(list(comparisons(condition))) > MAX_COMPARISONS:
        raise BadValueError(
            f"{flag} has more than {MAX_COMPARISONS} comparisons; list values as COLUMN in (A, B)"
        )
    return condition


def comparisons(condition: Condition) -> Iterator[ColumnTest]:
    if isinstance(condition, ColumnTest):
        yield condition
    else:
        for part in condition.parts:
            yield from comparisons(part)


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    position: int


def _tokens(text: str, flag: str) -> Iterator[_Token]:
    position = 0
    while position < len(text):
        if text[position].isspace():
            position += 1
            continue
        match = _TOKEN.match(text, position)
        if match is None:
            problem = "is never closed" if text[position] in "\"'`" else "needs quotes around it"
            raise BadValueError(f"{flag}, character {position + 1}: the {text[position]} {problem}")
        found = match[0]
        if match["quoted"]:
            yield _Token("value", found[1:-1].replace(found[0] * 2, found[0]), position)
        elif match["symbol"] or found.lower() in _KEYWORDS:
            yield _Token(_SYNONYMS.get(found, found.lower()), found, position)
        else:
            yield _Token("value", found, position)
        position = match.end()
    yield _Token("end", "", position)


def _negated(condition: Condition, negate: bool = True) -> Condition:
    return Combination("not", (condition,)) if negate else condition


class _Parser:
    def __init__(self, text: str, flag: str) -> None:
        self._tokens, self._flag = _tokens(text, flag), flag
        self._next = next(self._tokens)

    def accept(self, kind: str) -> bool:
        if self._next.kind != kind:
            return False
        self._next = next(self._tokens, self._next)
        return True

    def expect(self, kind: str, description: str) -> str:
        token = self._next
        if not self.accept(kind):
            raise self._unexpected(description)
        return token.text

    def _unexpected(self, description: str) -> InputError:
        found = "the end" if self._next.kind == "end" else quoted(self._next.text)
        return BadValueError(
            f"{self._flag}, character {self._next.position + 1}: expected {description} but found "
            f"{found}; write a condition such as: age >= 18 and region in (North, 'South West')"
        )

    def any_of(self, depth: int) -> Condition:
        return self._joined("or", lambda: self._joined("and", lambda: self._term(depth)))

    def _joined(self, operator: str, part: Callable[[], Condition]) -> Condition:
        parts = [part()]
        while self.accept(operator):
            parts.append(part())
        return parts[0] if len(parts) == 1 else Combination(operator, tuple(parts))

    def _term(self, depth: int) -> Condition:
        if depth > MAX_DEPTH:
            raise BadValueError(f"{self._flag} is nested more than {MAX_DEPTH} deep; simplify it")
        if self.accept("not"):
            return _negated(self._term(depth + 1))
        if self.accept("("):
            condition = self.any_of(depth + 1)
            self.expect(")", '")"')
            return condition
        words = [self.expect("value", "a column")]
        while self._next.kind == "value":
            words.append(self._value())
        return self._comparison(" ".join(words))

    def _value(self) -> str:
        return self.expect("value", "a value")

    def _comparison(self, column: str) -> Condition:
        for operator in ("<", "<=", ">", ">="):
            if self.accept(operator):
                return ColumnTest(column, operator, (self._value(),))
        for operator in ("=", "!="):
            if self.accept(operator):
                return _negated(ColumnTest(column, "in", (self._value(),)), operator == "!=")
        if self.accept("is"):
            negate = self.accept("not")
            if self._next.text.lower() not in ("missing", "null"):
                raise self._unexpected('"missing"')
            self._value()
            return _negated(ColumnTest(column, "missing"), negate)
        negate = self.accept("not")
        if self.accept("between"):
            low = ColumnTest(column, ">=", (self._value(),))
            self.expect("and", '"and"')
            high = ColumnTest(column, "<=", (self._value(),))
            return _negated(Combination("and", (low, high)), negate)
        self.expect("in", "=, !=, <, <=, >, >=, in, between or is")
        self.expect("(", '"("')
        values = [self._value()]
        while self.accept(","):
            values.append(self._value())
        self.expect(")", '"," or ")"')
        return _negated(ColumnTest(column, "in", tuple(values)), negate)


def as_name(column: str) -> str:
    """A column as a condition names it, whatever characters it holds."""
    return '"{}"'.format(column.replace('"', '""'))


def narrowed(earlier: str | None, condition: str) -> str:
    """The condition, together with any earlier one."""
    return f"({earlier}) and {condition}" if earlier else condition


def one_of_these(column: str, values: Iterable[str], *, negated: bool = False) -> str:
    """The condition that a column has one of some values, or none of them."""
    literals = ", ".join("'{}'".format(value.replace("'", "''")) for value in values)
    return f"{as_name(column)} {'not in' if negated else 'in'} ({literals})"

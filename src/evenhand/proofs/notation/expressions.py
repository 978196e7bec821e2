"""Reads the names, numbers, values and right sides within one statement."""

from fractions import Fraction

from evenhand.core.errors import InputError
from evenhand.kernel import RefusalError, reading
from evenhand.kernel.logic import opposite
from evenhand.kernel.reading import show
from evenhand.kernel.sequents import ANY, MAX_ATOMS, Facts, Statement, Value
from evenhand.proofs.notation.tokens import Token, error_at

MAX_NESTING = 32
MAX_FACTS = 200


class Cursor:
    """A position in the tokens of one statement."""

    def __init__(self, tokens: list[Token], file_name: str) -> None:
        self._tokens, self._position, self._file_name = tokens, 0, file_name

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._position + ahead, len(self._tokens) - 1)]

    def take(self) -> Token:
        token = self.peek()
        self._position += 1
        return token

    def accept(self, kind: str, text: str | None = None) -> bool:
        found = self.peek().kind == kind and text in (None, self.peek().text)
        self._position += found
        return found

    def expect(self, kind: str, text: str | None = None) -> None:
        if not self.accept(kind, text):
            raise self.expected("the end of the line" if kind == "end" else f'"{text or kind}"')

    def error(self, problem: str, token: Token | None = None) -> InputError:
        return error_at(self._file_name, token or self.peek(), problem)

    def expected(self, what: str) -> InputError:
        previous, found = self._tokens[max(self._position - 1, 0)], self.peek()
        hint = ""
        if self._position and previous.kind == found.kind == "word":
            hint = "; put a comma between facts, and quotes around a name that has spaces"
        elif previous.text.isdigit() and found.kind == "," and self.peek(1).text.isdigit():
            hint = "; write decimals with a point"
        return self.error(f"expected {what}, but found {found.describe()}{hint}")

    def name(self, what: str = "a variable") -> str:
        if self.peek().kind not in ("word", "quoted"):
            raise self.expected(what)
        return self.take().text

    def names(self) -> list[Token]:
        found: list[Token] = []
        while not found or self.accept(","):
            found.append(self.peek())
            self.name()
        return found

    def probability(self, what: str = "a probability") -> Fraction:
        start = self.peek()
        written = self.name(what)
        if self.accept("/"):
            written += "/" + self.name("a denominator")
        padded = "0" + written if written.startswith(".") else written
        try:
            value = reading.number(padded.removesuffix("%"), what)
        except RefusalError:
            raise self.error(
                f"expected {what} such as 0.6, 3/5 or 60%, with at most {reading.MAX_DIGITS:,} "
                f"digits and 3 in an exponent, but found {show(written)}",
                start,
            ) from None
        value /= 100 if written.endswith("%") else 1
        if value > 1:
            raise self.error(f"{what} lies between 0 and 1, but found {show(written)}", start)
        if value.denominator >= 10**reading.MAX_DIGITS:
            raise self.error(f"{what} may have at most {reading.MAX_DIGITS:,} digits", start)
        return value

    def count(self) -> int:
        text = self.peek().text
        if not (text.isascii() and text.isdigit() and len(text) <= 15):
            raise self.expected("a whole number of at most 15 digits")
        return int(self.take().text)

    def add(self, facts: Facts, added: Facts, start: Token) -> None:
        for variable in added:
            if variable in facts:
                raise self.error(f"{show(variable)} is given a value twice in this sequent", start)
        facts |= added
        if len(facts) > MAX_FACTS:
            raise self.error(f"a sequent may mention at most {MAX_FACTS} variables", start)

    def assignment(self) -> Facts:
        variable = self.name()
        self.expect(":")
        start, value = self.peek(), self._sum(depth=0)
        if not value.atoms:
            covered = "every value" if value == ANY else "no value"
            raise self.error(f"this covers {covered} of {show(variable)}; leave it out", start)
        if self.peek().kind == ":":
            raise self.error(
                'a sum joins values of one variable, as in "Loan: yes + maybe"; '
                "put a value that has a colon or ends in + in quotes"
            )
        return {variable: value}

    def assignments(self) -> Facts:
        facts: Facts = {}
        while not facts or self.accept(","):
            start = self.peek()
            self.add(facts, self.assignment(), start)
        return facts

    def right_side(self, facts: Facts) -> Statement:
        """The turnstile, then a product or `product -> product`."""
        self.expect("|~")
        start = self.peek()
        condition, statement = {}, self._product(depth=0)
        if self.accept("->"):
            if statement.negated:
                raise self.error("the complement of a product cannot be a condition", start)
            condition, statement = statement.target, self._product(depth=0)
        mentioned = dict(facts)
        self.add(mentioned, condition, start)
        self.add(mentioned, statement.target, start)
        return statement._replace(facts=facts, condition=condition)

    def _product(self, depth: int) -> Statement:
        start, first = self.peek(), self._factor(depth)
        while self.accept("*"):
            start, factor = self.peek(), self._factor(depth)
            if first.negated or factor.negated:
                raise self.error("the complement of a product cannot be a factor", start)
            self.add(first.target, factor.target, start)
        return first

    def _factor(self, depth: int) -> Statement:
        if not self._open(depth):
            return Statement({}, self.assignment(), {})
        statement = self._product(depth + 1)
        self.expect(")")
        while self.accept("^c"):
            statement = opposite(statement)
        return statement

    def _sum(self, depth: int) -> Value:
        total = self._term(depth)
        while self.accept("+"):
            start = self.peek()
            extended = total.plus(self._term(depth))
            if extended is None:
                raise self.error("the parts of a sum must be disjoint, and this overlaps", start)
            if len(extended.atoms) > MAX_ATOMS:
                raise self.error(f"a value may have at most {MAX_ATOMS:,} atoms", start)
            total = extended
        return total

    def _term(self, depth: int) -> Value:
        if self._open(depth):
            value = self._sum(depth + 1)
            self.expect(")")
        else:
            value = Value(frozenset((self.name("a value"),)))
        while self.accept("^c"):
            value = value.complement()
        return value

    def _open(self, depth: int) -> bool:
        if self.peek().kind == "(" and depth >= MAX_NESTING:
            raise self.error(f"brackets may be nested at most {MAX_NESTING} deep")
        return self.accept("(")

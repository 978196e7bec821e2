"""Writes values, facts and sequents. The Unicode and ASCII forms can be read back."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Context
from fractions import Fraction

from evenhand.kernel.graph import Edge
from evenhand.kernel.sequents import Facts, Sequent, Statement, Value
from evenhand.proofs import problem
from evenhand.proofs.notation.tokens import WORD

_LONG = 10**7  # From this denominator up, a fraction is shown rounded, and marked as that.
_LATEX_ESCAPES = {
    **{character: "\\" + character for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
}
_OPENING_QUOTE = re.compile(r"(?<![^\s(])''(?=[^\s,.)])")
# Names in a sentence are ASCII, so this stands for a complement and nothing else.
_PERP_IN_TEXT = r"\textasciicircum{}⊥"


def printable(text: str) -> str:
    """Control characters could rewrite a terminal or reorder a line, so they are spelt out."""
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def latex_text(text: str) -> str:
    escaped = "".join(_LATEX_ESCAPES.get(character, character) for character in printable(text))
    return _OPENING_QUOTE.sub("``", escaped).replace(_PERP_IN_TEXT, r"$^{\bot}$")


def decimal(number: Fraction) -> str | None:
    """The number as a decimal, if six places write it exactly."""
    millionths = number * 10**6
    if millionths.denominator != 1:
        return None
    whole, part = divmod(int(millionths), 10**6)
    return f"{whole}.{part:06}".rstrip("0").rstrip(".")


def approximate(number: Fraction) -> str:
    """For a sentence: exact where that is short, and never a rounded figure passed off as exact."""
    if short := decimal(number):
        return short
    if number.denominator < _LONG:
        return f"{number} (about {float(number):.4g})"
    return f"about {_rounded(number)}"


def _rounded(number: Fraction) -> str:
    # A float would turn the smallest probabilities into 0.
    context = Context(prec=6)
    return f"{context.divide(number.numerator, number.denominator).normalize(context):g}"


def _unicode_name(name: str) -> str:
    if WORD.fullmatch(name) and name.isprintable():
        return name
    return printable(json.dumps(name, ensure_ascii=False))


def _ascii_name(name: str) -> str:
    return _unicode_name(name) if name.isascii() else json.dumps(name)


@dataclass(frozen=True)
class Notation:
    """The symbols of one way of writing the calculus, such as ASCII."""

    name: Callable[[str], str]
    turnstile: str
    causes: str
    implies: str
    times: str
    perp: str
    sigma: str
    prime: str
    at: str = "@"
    colon: str = ": "
    minus: str = "without"
    about: str = "about "

    @property
    def plain(self) -> "Notation":
        """The notation for formulas inside sentences, which are escaped as ordinary text."""
        return replace(
            ASCII if self is LATEX else self,
            colon=" = ",
            perp=UNICODE.perp if self is LATEX else self.perp,
        )

    def value(self, value: Value) -> str:
        total = " + ".join(map(self.name, sorted(value.atoms)))
        if not value.negated:
            return total
        return (total if len(value.atoms) == 1 else f"({total})") + self.perp

    def facts(self, facts: Facts, separator: str = ", ") -> str:
        return separator.join(
            self.name(variable) + self.colon + self.value(value)
            for variable, value in facts.items()
        )

    def edges(self, edges: Iterable[Edge]) -> str:
        return ", ".join(f"{self.name(u)} {self.causes} {self.name(v)}" for u, v in edges)

    def statement(self, statement: Statement, left: str | None = None) -> str:
        facts, target, condition, negated = statement
        times = f" {self.times} "
        right = self.facts(target, times)
        if negated:
            right = f"({right}){self.perp}"
        if condition:
            right = f"{self.facts(condition, times)} {self.implies} {right}"
        return f"{self.facts(facts) if left is None else left} {self.turnstile} {right}".lstrip()

    def sequent(self, sequent: Sequent, left: str | None = None) -> str:
        exact = sequent.probability
        probability = decimal(exact) or str(exact)
        if exact.denominator >= _LONG:
            probability = f"{self.about}{_rounded(exact)}"
        return f"{self.statement(sequent.statement, left)} {self.at} {probability}"

    def chance(self, statement: Statement) -> str:
        """The statement as a conditional probability, which more readers know."""
        right, given = (
            self.facts(statement.target),
            self.facts(statement.facts | statement.condition),
        )
        right = f"not ({right})" if statement.negated else right
        return f"P({right} | {given})" if given else f"P({right})"

    def hypothesis(self, facts: str, imposed: Facts) -> str:
        return f"[G{', ' if facts else ''}{facts}] I({self.facts(imposed)})"

    def goal(self, goal: problem.Goal) -> str:
        match goal:
            case problem.QueryGoal():
                return f"prove {self.statement(goal.statement)}"
            case problem.CounterfactualGoal():
                left = self.hypothesis(self.facts(goal.statement.facts), goal.imposed)
                return f"prove {self.statement(goal.statement, left)}"
            case problem.WeakeningGoal():
                return f"weaken {self.statement(goal.statement)} by {self.facts(goal.added)}"
            case problem.TrustGoal():
                return f"trust {self.statement(goal.statement)}"
            case problem.NonEffectsGoal():
                inputs, protected = (
                    ", ".join(map(self.name, n)) for n in (goal.inputs, goal.protected)
                )
                return f"reads {inputs} protected {protected}"


UNICODE = Notation(
    _unicode_name,
    turnstile="|∼",
    causes="▷",
    implies="→",
    times="×",
    perp="^⊥",
    sigma="σ",
    prime="′",
)
ASCII = Notation(
    _ascii_name,
    turnstile="|~",
    causes="->",
    implies="->",
    times="*",
    perp="^c",
    sigma="sigma",
    prime="'",
)
LATEX = Notation(
    lambda name: rf"\mbox{{{latex_text(_unicode_name(name))}}}",
    turnstile=r"\mathrel{|}\joinrel\sim",
    causes=r"\triangleright",
    implies=r"\rightarrow",
    times=r"\times",
    perp=r"^{\bot}",
    sigma=r"\sigma",
    prime="'",
    at=r"\mathbin{@}",
    colon="{:}\\,",
    minus=r"\setminus",
    about=r"{\approx}",
)

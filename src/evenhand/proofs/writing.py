"""Python values as the parts of a certificate, and back."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from evenhand import kernel
from evenhand.core.errors import ProofError, TooLargeError
from evenhand.kernel.reading import MAX_DIGITS
from evenhand.kernel.sequents import Facts, Sequent, Value, looks_compound, read_sequent, read_value

Certificate = dict[str, Any]
Number = Fraction | float | str

_TOO_LARGE = 10**MAX_DIGITS


def exact(number: Number) -> Fraction:
    """A float stands for its shortest decimal, so 0.6 is 3/5, not the nearest binary fraction."""
    if isinstance(number, Fraction):
        return number
    if not isinstance(number, str) and not math.isfinite(number):
        raise ProofError(f"a certificate needs a finite number, but found {number}")
    return Fraction(str(number))


def write_number(number: Number) -> str:
    fraction = exact(number)
    if max(abs(fraction.numerator), fraction.denominator) >= _TOO_LARGE:
        raise TooLargeError(
            f"a probability in this proof needs more than {MAX_DIGITS:,} digits; "
            "round the probabilities that it starts from"
        )
    return str(fraction)


def atom(written: object) -> str | None:
    """The atom that a certificate's value names, or None for a sum or a complement."""
    value = read_value(written, "the certificate")
    return next(iter(value.atoms)) if value.is_atom else None


def weakened(certificate: Certificate) -> tuple[Sequent, Facts]:
    """The sequent that a valid certificate's last Weakenings start from, and what they add."""
    step = certificate["steps"][-1]
    while step["rule"] == "weakening":
        step = certificate["steps"][step["from"][0] - 1]
    premise = read_sequent(step["sequent"], "the premise")
    facts = read_sequent(certificate["conclusion"], "the conclusion").statement.facts
    return premise, {n: value for n, value in facts.items() if n not in premise.statement.facts}


def as_value(value: Value | str) -> Value:
    return Value(frozenset((value,))) if isinstance(value, str) else value


def write_value(value: Value) -> Any:
    atoms = sorted(value.atoms)
    if value.is_atom:
        return {"atom": atoms[0]} if looks_compound(atoms[0]) else atoms[0]
    return {"not" if value.negated else "sum": atoms}


def write_facts(facts: Mapping[str, Value]) -> dict[str, Any]:
    return {variable: write_value(value) for variable, value in facts.items()}


def write_edges(edges: Iterable[tuple[str, str]]) -> list[list[str]]:
    return [list(edge) for edge in dict.fromkeys((cause, effect) for cause, effect in edges)]


def write_sequent(sequent: Sequent) -> dict[str, Any]:
    facts, target, condition, negated = sequent.statement
    factors = write_facts(target)
    return {
        "facts": write_facts(facts),
        **({"condition": write_facts(condition)} if condition else {}),
        "target": factors if len(factors) > 1 else list(factors.popitem()),
        **({"negated": True} if negated else {}),
        "probability": write_number(sequent.probability),
    }


def assemble(
    claim: str,
    body: Mapping[str, Any],
    *,
    holds: bool,
    assumptions: Iterable[str] = (),
    evidence: Mapping[str, Any] | None = None,
) -> Certificate:
    certificate = {"format": 1, "claim": claim, **body, "holds": holds}
    if listed := list(assumptions):
        certificate["assumptions"] = listed
    if evidence is not None:
        certificate["evidence"] = dict(evidence)
    return certificate


def checked(certificate: Certificate) -> Certificate:
    """No certificate leaves the prover unless the kernel accepts it."""
    outcome = kernel.check(certificate)
    if not outcome.valid:
        raise ProofError(f"no certificate can be written: {outcome.reason}")
    return certificate

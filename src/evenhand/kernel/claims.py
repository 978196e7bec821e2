"""The kernel's entry: decode a certificate, replay its claim, and compare with what it states."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from evenhand.kernel import (
    counterfactual,
    decision,
    derivation,
    groups,
    model_bounds,
    non_effects,
    reading,
    trust,
)
from evenhand.kernel.reading import RefusalError, require, show
from evenhand.kernel.theorem import Proved, Theorem

_COMMON = frozenset({"format", "claim", "holds"})
_OPTIONAL = frozenset({"assumptions", "evidence"})
_CLAIMS: dict[str, tuple[frozenset[str], Callable[[dict[str, Any]], Proved]]] = {
    "counterfactual": (counterfactual.KEYS, counterfactual.check),
    "decision": (decision.KEYS, decision.check),
    "non-effects": (non_effects.KEYS, non_effects.check),
    "derivation": (derivation.KEYS, derivation.check_logic),
    "weakening": (derivation.KEYS | {"graph"}, derivation.check_weakening),
    "trust": (trust.KEYS, trust.check),
    "groups": (groups.KEYS, groups.check),
    "model-change": (model_bounds.CHANGE_KEYS, model_bounds.check_change),
    "model-range": (model_bounds.RANGE_KEYS, model_bounds.check_range),
}


class _Outcome(NamedTuple):
    valid: bool
    holds: bool | None
    reason: str | None


class Check(_Outcome):
    """A valid certificate shows that its test holds, or that it does not. An invalid one shows
    nothing: `holds` is None, and `reason` names the step and the condition that failed.

    It unpacks as those three values; `theorem` is what a valid one proves."""

    theorem: Theorem | None = None


def check(certificate: object) -> Check:
    try:
        theorem = prove(certificate)
    except RefusalError as refusal:
        return Check(False, None, str(refusal))
    outcome = Check(True, theorem.holds, None)
    outcome.theorem = theorem
    return outcome


def check_json(document: str) -> Check:
    try:
        return check(decode(document))
    except RefusalError as refusal:
        return Check(False, None, str(refusal))


def decode(document: str, limit: int = reading.MAX_CHARACTERS) -> Any:
    """Strict JSON. A repeated key is refused, as two readers could see two different claims."""
    require(len(document) <= limit, f"it is longer than the limit of {limit:,} characters")
    try:
        return json.loads(document, object_pairs_hook=_without_repeats, parse_constant=_not_json)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise RefusalError(f"it is not JSON: {place}: {error.msg}") from None
    except RecursionError:
        raise RefusalError("it is nested too deeply") from None
    except ValueError:
        raise RefusalError("it has a number with too many digits") from None


def prove(found: object) -> Theorem:
    """Replay a certificate. Raises RefusalError where it is invalid."""
    certificate = reading.mapping(found, "a certificate")
    version, claim = certificate.get("format"), certificate.get("claim")
    require(type(version) is int and version == 1, "format must be 1")
    if not isinstance(claim, str) or claim not in _CLAIMS:
        raise RefusalError(f"claim must be one of {', '.join(_CLAIMS)}, but is {show(claim)}")
    keys, replay = _CLAIMS[claim]
    reading.record(certificate, "the certificate", _COMMON | keys, _OPTIONAL)
    listed = reading.items(certificate.get("assumptions", []), "assumptions")
    assumptions = [reading.text(assumption, "each assumption") for assumption in listed]
    evidence = reading.mapping(certificate.get("evidence", {}), "evidence")
    holds, conclusion, hypotheses = replay(certificate)
    require(certificate["holds"] is holds, f"holds must be {str(holds).lower()}, as the steps show")
    return Theorem(claim, holds, conclusion, hypotheses, evidence, assumptions)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise RefusalError(f"the key {show(key)} is repeated")
        fields[key] = value
    return fields


def _not_json(constant: str) -> NoReturn:
    raise RefusalError(f"it is not JSON: {constant} is not a JSON number")

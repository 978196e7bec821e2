"""Re-checks certificates with the kernel and, given data or a model, recomputes their premises."""

import importlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeGuard

from evenhand import kernel
from evenhand.core.errors import BadOptionsError, BadValueError, InputError, TooLargeError
from evenhand.core.files import unicode_text
from evenhand.core.results import Result
from evenhand.data.options import InputOptions
from evenhand.kernel.reading import MAX_CHARACTERS
from evenhand.options import CODE, INPUT_PATH, OUTPUT_PATH, SWITCH, Options, as_list, option
from evenhand.proofs.evidence import Evidence
from evenhand.proofs.files import read_bytes
from evenhand.proofs.notation.printer import printable
from evenhand.proofs.show.theorems import Statement, parts_of, statement
from evenhand.proofs.writing import Certificate
from evenhand.workflows.verification.given import OF_THE_TABLE, SuppliedSources

# A file may hold a certificate for every row of a table, so it gets more room than one of them.
MAX_FILE_BYTES = 500_000_000

# For each claim: the module that recomputes its premises, and what they are.
_PREMISES = {
    "counterfactual": ("counterfactuals", "The two probabilities were"),
    "decision": ("decisions", "The score and the counterpart's were"),
    "non-effects": ("counterfactuals", "The list of the model's inputs was"),
    "derivation": ("sequents", "The premises were"),
    "weakening": ("sequents", "The premises were"),
    "trust": ("sequents", "The runs were"),
    "groups": ("groups", "The counts were"),
    "model-change": ("model_bounds", "That these trees and slopes are the model was"),
    "model-range": ("model_bounds", "That these trees and slopes are the model was"),
}


@dataclass(frozen=True, kw_only=True)
class VerifyOptions(Options):
    data: Any = option(None, INPUT_PATH, "Recompute the premises from this table.")
    join: tuple[Any, ...] = InputOptions.entry("join").again()
    model: Any = option(None, CODE, "Recompute the premises with this model.")
    allow_pickle: bool = option(False, SWITCH, "Load a pickle or joblib file, which can run code.")
    json: str | None = option(None, OUTPUT_PATH, "Write the outcome as JSON; - is standard output.")


@dataclass(frozen=True)
class Verified:
    """The result of checking one certificate.

    `holds` is what a valid certificate shows about its test, and None for an invalid one.
    """

    path: str | None
    valid: bool
    holds: bool | None
    reason: str
    statement: str | None = None
    """What a valid certificate proves, and on which hypotheses: a line for each."""
    is_test: bool = True
    """False where it only derives a figure from its premises."""
    parts: Statement | None = None
    """The statement, with what is proved apart from what is given and what is only claimed."""

    def __str__(self) -> str:
        outcome = "valid; its test holds." if self.holds else "valid; its test does not hold."
        if not self.is_test:
            outcome = "valid."  # A derived probability is no test, and "holds" would read as fair.
        outcome = outcome if self.valid else "INVALID:"
        first = printable(f"{self.path or 'certificate'}: {outcome} {self.reason}")
        return "\n  ".join([first, *(self.statement or "").splitlines()])


@dataclass(frozen=True)
class Verification:
    """The results of checking all the certificates."""

    certificates: tuple[Verified, ...]

    @property
    def valid(self) -> bool:
        return all(certificate.valid for certificate in self.certificates)

    def __bool__(self) -> bool:
        # Or `assert verify(...)` would pass for a forgery.
        return self.valid

    def __str__(self) -> str:
        return "\n".join(map(str, self.certificates))

    def to_dict(self) -> dict[str, Any]:
        names = ("path", "valid", "holds", "reason", "statement")
        return {"certificates": [{n: getattr(c, n) for n in names} for c in self.certificates]}


def verify(
    certificates: Any,
    *more: Any,
    data: Any = None,
    model: Any = None,
    allow_pickle: bool = False,
    join: Any = None,
) -> Verification:
    """Re-check certificates, and report on each in the order given.

    Parameters
    ----------
    certificates, *more : path, dict or Result, or a list of them
        What to check.
    data : path or table, optional
        The table from which to recompute the premises. Without it they are taken on trust.
    model : model or reference, optional
        The model with which to recompute them.
    allow_pickle : bool
        Whether a pickle or joblib file may be loaded, which can run code.
    join : path or table, or a list of them, optional
        The tables that were joined to `data`.

    Returns
    -------
    Verification
        It is true only if every certificate is valid.

    Examples
    --------
    >>> bool(evenhand.verify("examples/certificate.json"))
    True
    """
    given = [*as_list(certificates), *more]
    if not given:
        raise BadOptionsError("there is nothing to verify; give at least one certificate")
    with ExitStack() as stack:
        sources = SuppliedSources(data, model, allow_pickle, stack, join)
        found = (each for item in given for each in _read(item))
        return Verification(
            tuple(_verified(path, certificate, sources) for path, certificate in found)
        )


def _read(item: Any) -> Iterator[tuple[str | None, object]]:
    """Each certificate in an item. One that cannot be decoded comes as its refusal."""
    path, found = None, item.to_dict() if isinstance(item, Result) else item
    if isinstance(item, str | os.PathLike):
        path = os.fspath(item)
        try:
            found = _decode(path)
        except UnicodeDecodeError as error:
            found = kernel.RefusalError(f"it is not JSON: byte {error.start + 1} is not UTF-8")
        except kernel.RefusalError as refusal:
            found = refusal
    if _is_result(found):
        found = found.get("certificates")
        if not _is_bundle(found):
            raise BadValueError(
                f"{path or 'this'} is a result without certificates; run it with --certificate"
            )
    if not _is_bundle(found):
        yield path, found
        return
    for number, certificate in enumerate(found, start=1):
        yield path and f"{path}#{number}", certificate


def _decode(path: str) -> Any:
    content = read_bytes(path, MAX_FILE_BYTES // 4)
    if len(content) > MAX_FILE_BYTES:
        raise TooLargeError(
            f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes; split it into several "
            "lists, or certify fewer people"
        )
    text = unicode_text(content)
    found = kernel.decode(text, MAX_FILE_BYTES)
    if len(text) > MAX_CHARACTERS and not (_is_bundle(found) or _is_result(found)):
        raise kernel.RefusalError(f"it is longer than the limit of {MAX_CHARACTERS:,} characters")
    return found


def _is_result(found: object) -> TypeGuard[Mapping[str, Any]]:
    return isinstance(found, Mapping) and "analysis" in found and "claim" not in found


def _is_bundle(found: object) -> TypeGuard[list[Certificate]]:
    return bool(found) and isinstance(found, list) and all(isinstance(c, dict) for c in found)


def _verified(path: str | None, certificate: Any, given: SuppliedSources) -> Verified:
    try:
        if isinstance(certificate, kernel.RefusalError):
            raise certificate
        theorem = kernel.prove(certificate)
        reason = _on_premises(certificate, theorem, given)
    except kernel.RefusalError as refusal:
        return Verified(path, False, None, str(refusal))
    except InputError as error:
        raise error.at(f"cannot recompute {path or 'the certificate'}") from None
    if "graph" in theorem.hypotheses:
        reason += " The graph is a premise."
    if theorem.claim == "decision" and not (theorem.holds or theorem.conclusion["changes"]):
        reason = f"Nor is a change shown. {reason}"
    if theorem.claim == "counterfactual":
        reason = f"That alone shows neither fairness nor unfairness. {reason}"
    is_bare_range = theorem.claim == "model-range" and not theorem.conclusion["threshold"]
    is_test = theorem.claim != "derivation" and not is_bare_range
    if not is_test:
        reason = f"The conclusion follows from the premises. {reason}"
    return Verified(
        path, True, theorem.holds, reason, statement(theorem), is_test, parts_of(theorem)
    )


def _on_premises(certificate: Certificate, theorem: kernel.Theorem, given: SuppliedSources) -> str:
    """Recompute the premises, if there is anything to do so with, and say what came of that."""
    module, premises = _PREMISES[theorem.claim]
    if given.data is None and given.model is None:
        if module == "model_bounds":
            return f"{premises} taken on trust (--model checks that). {OF_THE_TABLE}"
        flag = "--model" if theorem.claim == "non-effects" else "--data"
        return f"{premises} taken on trust ({flag} checks that)."
    try:
        text = json.dumps(certificate, ensure_ascii=False, allow_nan=False, default=str)
    except (ValueError, RecursionError):
        raise kernel.RefusalError(
            "its evidence has a number that is not finite, or is nested too deeply"
        ) from None
    # JSON can spell half a character, which no table can be asked about.
    if re.search("[\ud800-\udfff]", text):
        raise kernel.RefusalError(
            "it has text that is not Unicode, so it cannot be about any table"
        )
    # Loaded on use, since replaying a proof needs no engine.
    recheck = importlib.import_module(f"evenhand.workflows.verification.{module}").recheck
    return str(recheck(certificate, Evidence.recorded(theorem.evidence), given))

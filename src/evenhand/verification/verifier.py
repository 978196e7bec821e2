"""Re-checks certificates with the kernel and, given data or a model, recomputes their premises."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, TypeGuard

from evenhand import kernel
from evenhand.decoding import unicode_text
from evenhand.errors import InputError
from evenhand.kernel.reading import MAX_CHARACTERS, show
from evenhand.options import CODE, INPUT_PATH, OUTPUT_PATH, SWITCH, Options, as_list, option
from evenhand.proofs.files import read_bytes
from evenhand.proofs.writing import Certificate
from evenhand.results import Result

# A file may hold a certificate for every row of a table, so it gets more room than one of them.
MAX_FILE_BYTES = 500_000_000

_FOLLOWS = "The conclusion follows from the premises."
_PREMISES = {
    "counterfactual": "The two probabilities were",
    "non-effects": "The list of the model's inputs was",
    "derivation": "The premises were",
    "weakening": "The premises were",
    "trust": "The runs were",
    "groups": "The counts were",
}


@dataclass(frozen=True, kw_only=True)
class VerifyOptions(Options):
    data: Any = option(None, INPUT_PATH, "Recompute the premises from this table.")
    model: Any = option(None, CODE, "Recompute the premises with this model.")
    allow_pickle: bool = option(False, SWITCH, "Load a pickle or joblib file, which can run code.")
    json: str | None = option(None, OUTPUT_PATH, "Write the outcome as JSON; - is standard output.")


@dataclass(frozen=True)
class Verified:
    """`holds` is what a valid certificate shows about its test, and None for an invalid one."""

    path: str | None
    valid: bool
    holds: bool | None
    reason: str

    def __str__(self) -> str:
        outcome = "valid; its test holds." if self.holds else "valid; its test does not hold."
        if self.reason.startswith(_FOLLOWS):
            outcome = "valid."  # A derived probability is no test, and "holds" would read as fair.
        outcome = outcome if self.valid else "INVALID:"
        return f"{self.path or 'certificate'}: {outcome} {self.reason}"


@dataclass(frozen=True)
class Verification:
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
        return {"certificates": [asdict(certificate) for certificate in self.certificates]}


def verify(
    certificates: Any, *more: Any, data: Any = None, model: Any = None, allow_pickle: bool = False
) -> Verification:
    """Re-check certificates, and report on each in the order given.

    Args:
        certificates: Paths, certificates as dicts, or results; one, several, or a list.
        data: A table from which to recompute the premises. Without it they are taken on trust.
        model: The model with which to recompute them.
        allow_pickle: Load a pickle or joblib file, which can run code.
    """
    given = [*as_list(certificates), *more]
    if not given:
        raise InputError("there is nothing to verify; give at least one certificate")
    verifier = _Verifier(data, model, allow_pickle)
    return Verification(
        tuple(verifier.verify(path, found) for item in given for path, found in _read(item))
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
            raise InputError(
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
        raise InputError(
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


def _comparisons(certificate: Certificate) -> str:
    """A test that does not hold may only be open, and one that holds may leave groups out."""
    comparisons = certificate["comparisons"]
    outcomes = [comparison["holds"] for comparison in comparisons]
    said = f"Comparisons outside their limit: {outcomes.count(False):,} of {len(outcomes):,}"
    if None in outcomes:
        said += f", and {outcomes.count(None):,} cannot be made"
    if (size := max(comparison["min_size"] for comparison in comparisons)) > 1:
        said += f"; groups of fewer than {size:,} people are set aside"
    return f"{said}."


@dataclass(frozen=True)
class _Verifier:
    data: Any
    model: Any
    allow_pickle: bool
    _models: dict[tuple[str, ...], Any] = field(default_factory=dict)

    def verify(self, path: str | None, certificate: Any) -> Verified:
        if isinstance(certificate, kernel.RefusalError):
            return Verified(path, False, None, str(certificate))
        outcome = kernel.check(certificate)
        if outcome.reason:
            return Verified(path, False, None, outcome.reason)
        claim = certificate["claim"]
        if self.data is None and self.model is None:
            flag = "--model" if claim == "non-effects" else "--data"
            reason = f"{_PREMISES[claim]} taken on trust; {flag} checks that."
        else:
            try:
                mismatches, reason = self._recheck(certificate)
            except kernel.RefusalError as refusal:
                return Verified(path, False, None, str(refusal))
            except InputError as error:
                raise InputError(f"cannot recompute {path or 'the certificate'}: {error}") from None
            if mismatches:
                more = f"; and {len(mismatches) - 3} more" if mismatches[3:] else ""
                return Verified(path, False, None, "; ".join(mismatches[:3]) + more)
        if "graph" in certificate:
            reason += " The graph is a premise."
        if claim == "derivation":
            reason = f"{_FOLLOWS} {reason}"
        if claim == "groups":
            reason = f"{_comparisons(certificate)} {reason}"
        return Verified(path, True, outcome.holds, reason)

    def _recheck(self, certificate: Certificate) -> tuple[list[str], str]:
        claim = certificate["claim"]
        try:
            text = json.dumps(certificate, ensure_ascii=False, allow_nan=False, default=str)
        except (ValueError, RecursionError):
            return ["its evidence has a number that is not finite, or is nested too deeply"], ""
        # JSON can spell half a character, which no table can be asked about.
        if re.search("[\ud800-\udfff]", text):
            return ["it has text that is not Unicode, so it cannot be about any table"], ""
        if claim in ("counterfactual", "non-effects"):
            checked = self._causal.check(certificate)
            if checked.mismatches:
                return checked.mismatches, ""
            confirmed = " ".join(checked.trusted) or f"{_PREMISES[claim]} confirmed."
            return [], confirmed + self._source_of_scores(certificate)
        if claim == "groups":
            from evenhand.analyses.audit import certificate as group_certificate

            return group_certificate.recheck(certificate, self.data)
        from evenhand.verification.sequents import recheck

        return recheck(certificate, self.data, self._load_model)

    def _source_of_scores(self, certificate: Certificate) -> str:
        """The certificate chooses the column that is read, so its reader must see which."""
        if certificate["claim"] != "counterfactual":
            return ""
        evidence = certificate.get("evidence", {})
        column = evidence.get("options", {}).get("score")
        unused = "" if self.model is None or column is None else " --model was not used."
        if column is None and self.model is None and evidence.get("model") is None:
            column = certificate["factual"]["target"][0]
        if column is None or self.data is None:
            return unused
        return f" The scores are the column {show(column)}.{unused}"

    @cached_property
    def _causal(self) -> Any:
        from evenhand.analyses.counterfactual.evidence import Rechecker

        return Rechecker(data=self.data, model=self.model, allow_pickle=self.allow_pickle)

    def _load_model(self, inputs: tuple[str, ...]) -> Any:
        from evenhand.models import load_model

        if self.model is not None and inputs not in self._models:
            loaded = load_model(self.model, allow_pickle=self.allow_pickle, inputs=inputs)
            self._models[inputs] = loaded
        return self._models.get(inputs)

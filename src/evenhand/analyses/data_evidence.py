"""What a certificate records about its table, so that `verify --data` reads it the same way."""

from collections.abc import Mapping
from typing import Any, TypeVar

from evenhand.data import Dataset
from evenhand.errors import InputError
from evenhand.kernel.reading import RefusalError, show
from evenhand.options import Options
from evenhand.results import plain

Chosen = TypeVar("Chosen", bound=Options)

# A certificate is untrusted, so it may say how to read rows, but never what to run or connect to.
_READING = (
    *("sheet", "separator", "decimal", "encoding", "header_row", "missing", "not_missing"),
    *("where", "bins", "count", "sample", "seed", "model_input"),
    *("group", "strata", "decision", "outcome", "score", "threshold"),
)


def evidence_of(table: Dataset, options: Options) -> dict[str, Any]:
    given = options.given()
    return {
        "data": {"name": table.name, "fingerprint": table.fingerprint(exact=True)},
        "options": {name: plain(given[name]) for name in _READING if name in given},
    }


def recorded(certificate: Mapping[str, Any], part: str) -> dict[str, Any]:
    found = certificate.get("evidence", {}).get(part, {})
    if not isinstance(found, dict):
        raise RefusalError(f"evidence.{part} must be an object, but is {show(found)}")
    return found


def recorded_options(certificate: Mapping[str, Any], kind: type[Chosen]) -> Chosen:
    options = recorded(certificate, "options")
    for name in options:
        if name not in _READING:
            raise RefusalError(
                f"evidence.options has {show(name)}, which a certificate may not set"
            )
    try:
        return kind.parse(options)
    except InputError as error:
        raise RefusalError(f"evidence.options: {error}") from None


def changed(certificate: Mapping[str, Any], part: str, fingerprint: str | None) -> list[str]:
    """A mismatch, if the certificate has a fingerprint of its data or model and it is another."""
    stated = recorded(certificate, part).get("fingerprint")
    if stated is None or fingerprint is None or stated == fingerprint:
        return []
    return [f"the {part} has changed: its fingerprint is not the one in the certificate"]


def scope_of(options: Options) -> str:
    """Which rows were used. A filter comes from the certificate, so its reader must see it."""
    given = options.given()
    parts = {
        "where": "only rows where {}",
        "sample": "a sample of {} rows",
        "count": "people counted by {}",
    }
    said = [text.format(given[name]) for name, text in parts.items() if name in given]
    return f" ({'; '.join(said)})" if said else ""

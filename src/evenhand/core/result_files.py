"""Files written by --json: one result, or a plan's run. Also their JSON Schema."""

import sys
from pathlib import Path
from typing import Any

import msgspec

from evenhand.core.errors import BadFileError, BadValueError
from evenhand.core.files import StrPath, unicode_text
from evenhand.core.results import FORMAT, OPTIONAL_KEYS, Result
from evenhand.core.tables import with_kinds

_ADDED_LATER = {"caveats", "incomplete_by_group", "steps", "facts", "advice", "messages"}
_OPTIONAL = {*OPTIONAL_KEYS, *_ADDED_LATER, "absent", "repeats", "metrics"}


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """Several results, with the written parts of the plan that made them."""

    format: int = FORMAT
    plan: dict[str, Any] = {}
    results: list[Result]


def read_saved(path: StrPath) -> Run:
    """The results in a file; `-` is standard input."""
    name = "standard input" if path == "-" else path
    try:
        content = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
        document = msgspec.json.decode(unicode_text(content))
        format = document.get("format") if isinstance(document, dict) else None
        if isinstance(format, int) and format != FORMAT:
            raise BadFileError(
                f"{name} has format {format}, and this release reads format {FORMAT}; "
                "upgrade Evenhand"
            )
        is_run = isinstance(document, dict) and "results" in document
        run = (
            msgspec.convert(document, Run)
            if is_run
            else Run(results=[msgspec.convert(document, Result)])
        )
    except OSError as error:
        raise BadFileError(f"cannot read {name}: {error.strerror}; check the path") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadFileError(
            f"{name} is not a saved result ({error}); give a file written by --json"
        ) from error
    for table in (table for result in run.results for table in result.tables):
        if not table.columns or any(len(row) != len(table.columns) for row in table.rows):
            raise BadFileError(
                f'the rows of table "{table.name}" in {name} do not match its columns; '
                "write the file again with --json"
            )
    return msgspec.structs.replace(run, results=list(map(with_kinds, run.results)))


def load(path: StrPath) -> Result:
    """Open a result that was saved as JSON.

    Parameters
    ----------
    path : path
        A file that `Result.save` or --json wrote, in this release or an earlier one.

    Returns
    -------
    Result
        The result as it was saved.

    Examples
    --------
    >>> result = evenhand.audit("examples/loans.csv", group="sex", decision="approved")
    >>> result.save("audit.json")
    >>> evenhand.load("audit.json").verdict
    'violation'
    """
    results = read_saved(path).results
    if len(results) != 1:
        raise BadValueError(
            f"{path} holds {len(results)} results, from a plan; open it with `evenhand report`"
        )
    return results[0]


def schema() -> dict[str, Any]:
    """The JSON Schema of a saved file, from the classes that write it."""
    choices, definitions = msgspec.json.schema_components([Result, Run])
    for name in ("Result", "Run"):
        definitions[name]["properties"]["format"] = {"const": FORMAT}
    # These are optional to the reader, but every file that Evenhand writes has them.
    for name in ("Result", "Run", "Rows", "Estimate", "Gap", "Finding", "Table"):
        keys = definitions[name]["properties"]
        optional = _OPTIONAL | ({"kind"} if name == "Table" else set())
        definitions[name]["required"] = [key for key in keys if key not in optional]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Evenhand result, format {FORMAT}",
        "description": "The result of an analysis, or of a plan. Later releases may add keys.",
        "anyOf": list(choices),
        "$defs": definitions,
    }

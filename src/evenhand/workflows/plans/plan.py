"""What a plan holds, and how its file is read."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evenhand.core.errors import BadFileError, quoted, suggest
from evenhand.core.files import StrPath, unicode_text

FORMAT = 1
_TEXTS = ("title", "rationale", "justification")
_KEYS = ("format", *_TEXTS, "stakeholders", "data", "joint", "shared", "analysis")
STEP_KEYS = ("kind", "title", "data", "unset")


@dataclass(frozen=True, kw_only=True)
class Step:
    """One `[[analysis]]`. Its options are checked by the analysis that it names."""

    kind: str
    title: str = ""
    data: str = ""
    unset: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A plan as written: its paths are relative to its own folder."""

    title: str = ""
    rationale: str = ""
    stakeholders: tuple[str, ...] = ()
    justification: str = ""
    data: str = ""
    joint: bool = False
    shared: dict[str, Any] = field(default_factory=dict)
    steps: tuple[Step, ...] = ()

    def narrative(self) -> dict[str, Any]:
        """The written parts, which open the report."""
        return {
            "title": self.title,
            "rationale": self.rationale,
            "stakeholders": list(self.stakeholders),
            "justification": self.justification,
        }


def read_plan(path: StrPath) -> Plan:
    document, place = _document(path), str(path)
    version = document.get("format", FORMAT)
    if version != FORMAT or isinstance(version, bool):
        raise BadFileError(
            f"{place} has format {version!r}, and this release reads format {FORMAT}; "
            f"upgrade Evenhand, or write format = {FORMAT}"
        )
    for key in document:
        if key not in _KEYS:
            raise BadFileError(
                f'{place} has the unknown key "{key}" (options go under [[analysis]] or [shared]); '
                + suggest(key, _KEYS)
            )
    steps = document.get("analysis", [])
    steps = [steps] if isinstance(steps, dict) else steps
    if not steps or not isinstance(steps, list) or not all(isinstance(s, dict) for s in steps):
        raise BadFileError(
            f'{place} has no analysis; add the lines [[analysis]] and kind = "audit"'
        )
    return Plan(
        title=_text(document, "title", place),
        rationale=_text(document, "rationale", place),
        justification=_text(document, "justification", place),
        stakeholders=_texts(document, "stakeholders", place),
        data=_text(document, "data", place),
        joint=_typed(document, "joint", False, place, "write true or false, without quotes"),
        shared=_typed(document, "shared", {}, place, "write it as a table, [shared]"),
        steps=tuple(_step(step, f"{place}, analysis {n}") for n, step in enumerate(steps, start=1)),
    )


def _document(path: StrPath) -> dict[str, Any]:
    try:
        return tomllib.loads(unicode_text(Path(path).expanduser().read_bytes()))
    except OSError as error:
        raise BadFileError(f"cannot read {path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BadFileError(f"{path}, line {line}, is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise BadFileError(
            f'{path} is not a plan in TOML: {error}. Write each line as key = "text", with '
            "straight quotes and with / in paths; `evenhand advise` writes a starter plan"
        ) from error


def _step(table: Mapping[str, Any], place: str) -> Step:
    if "kind" not in table:
        raise BadFileError(f'{place} does not say what to run; add a line such as kind = "audit"')
    return Step(
        kind=_text(table, "kind", place),
        title=_text(table, "title", place),
        data=_text(table, "data", place),
        unset=_texts(table, "unset", place),
        options={key: value for key, value in table.items() if key not in STEP_KEYS},
    )


def _typed(table: Mapping[str, Any], key: str, default: Any, place: str, fix: str) -> Any:
    value = table.get(key, default)
    if not isinstance(value, type(default)):
        raise BadFileError(f"{place}: {key} cannot be {quoted([value])}; {fix}")
    return value


def _text(table: Mapping[str, Any], key: str, place: str) -> str:
    return str(_typed(table, key, "", place, "give one text, in quotes")).strip()


def _texts(table: Mapping[str, Any], key: str, place: str) -> tuple[str, ...]:
    value = table.get(key, [])
    items = value if isinstance(value, list) else [value]
    return tuple(_text({key: item}, key, place) for item in items)

"""Legal profiles. Each is one TOML file in this folder, which names the tables that a law asks of
each analysis, with its source and its limits."""

from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

_FOLDER = Path(__file__).parent
PROFILES = tuple(sorted(file.stem for file in _FOLDER.glob("*.toml")))


class Profile(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What one law or regulator asks for, and where that is stated."""

    title: str
    source: str
    dated: str
    checked: date
    """When the profile was last compared with what could be read of its source."""
    summary: str
    threshold: str
    not_covered: tuple[str, ...]
    parts: dict[str, tuple[str, ...]]
    """For each analysis, the sets of tables that it adds. The analysis has code for each name."""
    document: str | None = None
    """The title of the document to file, where the profile has one."""
    is_published: bool = False
    """Whether that document is for the public, and so has none of the figures behind it."""
    needs_justification: bool = False
    forbids_reading_group: str | None = None
    """A clause on the law, if any, that forbids a rule which reads a person's group."""
    limits: dict[str, float] = {}
    terms: dict[str, str] = {}
    """What the law calls the things in its tables."""
    defaults: dict[str, dict[str, Any]] = {}
    """For each analysis, the values of options that the user does not give."""


@cache
def load_profile(name: str) -> Profile:
    return msgspec.toml.decode((_FOLDER / f"{name}.toml").read_bytes(), type=Profile)


def profiles_for(analysis: str) -> tuple[str, ...]:
    """The profiles that add tables to an analysis."""
    return tuple(name for name in PROFILES if analysis in load_profile(name).parts)

"""A profile is a data file in `laws/`: its source, its date, and the parts that it asks for."""

from datetime import date
from importlib import resources

import msgspec


class Profile(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    title: str
    source: str
    dated: str
    checked: date
    """When the profile was last compared with what could be read of its source."""
    summary: str
    threshold: str
    parts: tuple[str, ...]
    not_covered: tuple[str, ...]
    needs_justification: bool = False
    limits: dict[str, float] = {}


def load_profile(name: str) -> Profile:
    file = resources.files("evenhand.analyses.audit.profiles") / "laws" / f"{name}.toml"
    return msgspec.toml.decode(file.read_bytes(), type=Profile)

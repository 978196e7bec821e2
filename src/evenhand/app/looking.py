"""What an upload holds. It is kept with the audit, so that a large file is looked at once."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec

from evenhand.app.store import AuditFolder
from evenhand.data import InputOptions, open_table
from evenhand.data.keys import KeyMatch, key_matches
from evenhand.workflows.recognising import TableProfile, look_at

Found = TypeVar("Found")


class Keys(msgspec.Struct):
    """The columns of two files, and the pairs of them that hold the same values."""

    ours: list[str] = []
    theirs: list[str] = []
    matches: list[KeyMatch] = []


def look_of(audit: AuditFolder, reading: Mapping[str, Any]) -> TableProfile:
    def look() -> TableProfile:
        with open_table(str(audit.file("data")), InputOptions.parse(reading)) as table:
            return look_at(table)

    return _kept(audit, "look", reading, TableProfile, look)


def keys_of(audit: AuditFolder, reading: Mapping[str, Any], second_sheet: str | None) -> Keys:
    def keys() -> Keys:
        with (
            open_table(str(audit.file("data")), InputOptions.parse(reading)) as ours,
            open_table(str(audit.file("join")), InputOptions(sheet=second_sheet)) as theirs,
        ):
            matches = key_matches(ours, theirs)
            return Keys(list(ours.columns), list(theirs.columns), matches)

    return _kept(audit, "keys", {**reading, "join_sheet": second_sheet}, Keys, keys)


def _kept(
    audit: AuditFolder,
    part: str,
    reading: Mapping[str, Any],
    kind: type[Found],
    find: Callable[[], Found],
) -> Found:
    files = filter(None, map(audit.file, ("data", "join")))
    key = repr([reading, [(each.name, each.stat().st_mtime_ns) for each in files]])
    if (kept := audit.read(part)).get("key") != key:
        audit.update(part, kept := {"key": key, **msgspec.to_builtins(find())})
    return msgspec.convert(kept, kind, strict=False)

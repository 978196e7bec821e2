"""What the document of a profile holds: its customary tables, numbered, before anything of ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from msgspec.structs import replace

from evenhand.core.results import Table
from evenhand.core.tables import PROFILE, REQUIRED
from evenhand.presenting import Presenter


@dataclass(frozen=True)
class Section:
    """One result's customary tables."""

    title: str
    tables: Sequence[Table]


def sections_of(shown: Sequence[Presenter]) -> list[Section]:
    sections, number = [], count(1)
    for each in shown:
        own = (t for t in each.result.tables if t.kind == REQUIRED and t.name != "justification")
        tables = [replace(table, title=f"Table {next(number)}. {table.title}") for table in own]
        if tables:
            sections.append(Section(str(each.setup.get("title") or ""), tables))
    return sections


def sources_of(shown: Sequence[Presenter]) -> list[Table]:
    """What each profile says of itself, once."""
    found = {str(table.rows): table for each in shown for table in PROFILE.found_in(each.result)}
    return list(found.values())


def justifications_of(shown: Sequence[Presenter]) -> list[str]:
    """A plan's justification is the same in each of its results, and is given once."""
    tables = (t for each in shown for t in each.result.tables if t.name == "justification")
    return list(dict.fromkeys(str(table.rows[0][0]) for table in tables))

"""What the document of a profile holds: its customary tables, numbered, before anything of ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from msgspec.structs import replace

from evenhand.core.results import Result, Table
from evenhand.core.tables import PROFILE, REQUIRED
from evenhand.presenting import Presenter
from evenhand.render.records import PARTS, flat


@dataclass(frozen=True)
class FilingSection:
    """One result's customary tables."""

    title: str
    tables: Sequence[Table]


def sections_of(shown: Sequence[Presenter]) -> list[FilingSection]:
    """Lists of people are numbered apart, so that a table has one number with them and without."""
    sections, numbers = [], {"Table": count(1), "List": count(1)}
    for each in shown:
        own = (t for t in each.result.tables if t.kind == REQUIRED and t.name != "justification")
        kinds = ((table, "List" if table.personal else "Table") for table in own)
        tables = [replace(t, title=f"{kind} {next(numbers[kind])}. {t.title}") for t, kind in kinds]
        if tables:
            sections.append(FilingSection(str(each.setup.get("title") or ""), tables))
    return sections


def backing_tables(result: Result) -> list[Table]:
    """The unrounded figures that follow in a workbook. Those that the profile replaces, and the
    lists of people that it has shown already, do not."""
    if result.setup.get("profile_is_published"):
        return []
    own = [each for each in result.tables if not each.detail and not each.personal]
    return [*(flat(result, part) for part in PARTS), *own]


def sources_of(shown: Sequence[Presenter]) -> list[Table]:
    """What each profile says of itself, once."""
    found = {str(table.rows): table for each in shown for table in PROFILE.found_in(each.result)}
    return list(found.values())


def justifications_of(shown: Sequence[Presenter]) -> list[str]:
    """A plan's justification is the same in each of its results, and is given once."""
    tables = (t for each in shown for t in each.result.tables if t.name == "justification")
    return list(dict.fromkeys(str(table.rows[0][0]) for table in tables))

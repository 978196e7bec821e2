"""The Table page: how the file is read, and how a second file joins it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evenhand.app.fields import Field, FormSection, declared_fields, keywords_of
from evenhand.app.looking import Keys, keys_of
from evenhand.app.store import AuditFolder, Choices
from evenhand.core.errors import InputError
from evenhand.core.wording import percent
from evenhand.data import InputOptions

_LAYOUT = declared_fields(
    InputOptions,
    {
        "sheet": "Sheet",
        "header_row": "The row of column names",
        "no_header": "There is no row of column names",
        "separator": "What parts the columns",
        "encoding": "Text encoding",
        "member": "The file in a zip",
    },
)
_MARKS = {".": "A point: 1,200 is twelve hundred", ",": "A comma: 1.200 is twelve hundred"}
_LAYOUT.append(Field("decimal", "The decimal mark", "select", _MARKS, placeholder="not chosen"))
_SECOND_SHEET = declared_fields(InputOptions, {"join_sheet": "The second file's sheet"})


@dataclass(frozen=True)
class TablePage:
    """The page that asks how the file is read."""

    audit: AuditFolder
    choices: Choices

    def sections(self) -> Iterator[FormSection]:
        second = self.audit.about.get("join")
        upload = Field("join", "Second file", "file", help=f"It is now {second}." if second else "")
        yield FormSection(
            "Add columns from a second file",
            [upload, *self._key_fields, *_SECOND_SHEET],
            "This is for demographics or outcomes that are kept apart.",
            folded=not second,
        )
        yield FormSection("The table does not look right", _LAYOUT, folded=True)

    def keywords(self) -> dict[str, Any]:
        found = keywords_of(_LAYOUT, self.choices)
        if not (second := self.audit.file("join")):
            return found
        found |= keywords_of(_SECOND_SHEET, self.choices) | {"join": str(second)}
        keys = keywords_of(self._key_fields, self.choices)
        if ours := keys.get("on"):
            theirs = keys.get("on_theirs", ours)
            found["on"] = ours if theirs == ours else f"{ours}={theirs}"
        return found

    @cached_property
    def _key_fields(self) -> list[Field]:
        if not (second := self.audit.about.get("join")):
            return [Field("on", "", "hidden")]
        sheet = keywords_of(_SECOND_SHEET, self.choices).get("join_sheet")
        try:
            keys = keys_of(self.audit, keywords_of(_LAYOUT, self.choices), sheet)
        except InputError:
            keys = Keys()  # The join says what is wrong with either file.

        def offered(names: list[str], side: int) -> dict[str, str]:
            shares = {match[side]: match.share for match in reversed(keys.matches)}
            return {n: f"{n} ({percent(shares[n])} match)" if n in shares else n for n in names}

        best = keys.matches[:1]
        return [
            Field(
                "on",
                f"Which column of {self.audit.about['data']} identifies each person?",
                "select",
                offered(keys.ours, 0),
                [each.ours for each in best],
                takes_any=True,
            ),
            Field(
                "on_theirs",
                f"Which column of {second} holds the same identifiers?",
                "select",
                offered(keys.theirs, 1),
                [each.theirs for each in best],
            ),
        ]

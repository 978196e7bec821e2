"""A text with the places that speak of its person marked, ready to be rewritten for anyone."""

from __future__ import annotations

from dataclasses import dataclass

from evenhand.analyses.swap.text.grammar import FORMS, form, match_case
from evenhand.analyses.swap.text.names import Person, fold, plain
from evenhand.core.errors import BadValueError


@dataclass(frozen=True)
class Slot:
    """A span of the text. Its role is a key of grammar.FORMS, or a part of a name.

    The parts are "first", "last", "name" (both) and "middle", which is dropped.
    """

    start: int
    end: int
    role: str
    guessed: bool = False
    in_address: bool = False
    initial: bool = False


@dataclass(frozen=True)
class Template:
    """A text, its person and its slots in order. With `placeholders`, slots read `{name}`."""

    text: str
    person: Person
    slots: tuple[Slot, ...]
    placeholders: bool = False
    found_by: str = ""
    """Where the name was found; empty if none was."""
    doubt: str | None = None
    """Why the text may be about somebody whose name is not in the slots."""
    left: frozenset[str] = frozenset()
    """What stands outside the slots and may be theirs: "first", "last" or "pronouns"."""

    @property
    def has_name(self) -> bool:
        return any(slot.role not in FORMS for slot in self.slots)

    @property
    def has_gender(self) -> bool:
        """Whether anything that shows gender can be swapped; a surname does not show it."""
        return any(slot.role != "last" and not slot.initial for slot in self.slots)

    @property
    def rest(self) -> tuple[str, ...]:
        """The pieces of text around the slots."""
        ends = [0, *(at for slot in self.slots for at in (slot.start, slot.end)), len(self.text)]
        return tuple(self.text[a:b] for a, b in zip(ends[::2], ends[1::2], strict=True))

    def render(self, person: Person) -> str:
        """The text about this person. Everything outside the slots is kept byte for byte."""
        pieces, position = [], 0
        for slot in self.slots:
            written = self.text[slot.start : slot.end]
            new = (
                self._fill(slot, written[1:-1], person)
                if self.placeholders
                else self._swap(slot, written, person)
            )
            pieces += [self.text[position : slot.start], new]
            position = slot.end
        return "".join(pieces) + self.text[position:]

    def _swap(self, slot: Slot, written: str, person: Person) -> str:
        if slot.role in FORMS:
            if person.gender is None or person.gender == self.person.gender:
                return written
            return match_case(form(slot.role, person.gender), written)
        old, new = (
            (self.person.last, person.last)
            if slot.role == "last"
            else (self.person.first, person.first)
        )
        if new is None or fold(new) == fold(old or ""):
            return written
        if slot.role == "middle":
            return ""
        if slot.in_address:
            new = plain(new) or new
        if slot.initial:
            new = new[0]
        new = match_case(new, written)
        if written[-1] in "'’":  # James' becomes Anna's.
            new += written[-1] + ("" if new[-1] in "sS" else "S" if written.isupper() else "s")
        return new

    def _fill(self, slot: Slot, key: str, person: Person) -> str:
        if slot.role in FORMS:
            new = form(slot.role, person.gender) if person.gender else None
        else:
            new = {"first": person.first, "last": person.last, "name": str(person)}[slot.role]
        if not new:
            missing = "gender" if slot.role in FORMS else "surname"
            raise BadValueError(
                f'a template has {{{key}}}, but "{person}" has no {missing}; add it in --names'
            )
        return new if key.islower() else match_case(new, key)

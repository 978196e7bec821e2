"""Mark every word of a text that speaks of its person."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from evenhand.analyses.swap.text.addresses import ADDRESS, in_addresses
from evenhand.analyses.swap.text.grammar import FORMS, PRONOUNS, pronoun_role
from evenhand.analyses.swap.text.names import Person, known_names, plain
from evenhand.analyses.swap.text.subject import Subject, might_hold_name, subject_of
from evenhand.analyses.swap.text.template import Slot, Template
from evenhand.analyses.swap.text.words import BEFORE_PLACE, HONORIFICS, PARTICLES, Scan

_PLACEHOLDER = re.compile(rf"\{{(name|first|last|title|{'|'.join(PRONOUNS)})\}}", re.IGNORECASE)
_CONTEXT = 80


class TemplateReader:
    """Turns texts into templates. `people` adds to the names that it recognises."""

    def __init__(self, people: Iterable[Person] = ()) -> None:
        self._known = known_names().including(people)

    def read(self, text: str, name: str | None = None) -> Template:
        """Mark the placeholders; without any, the words for `name` or for the text's person."""
        if slots := tuple(_placeholders(text)):
            return Template(text, Person(), slots, placeholders=True, found_by="placeholder")
        scan = Scan(text, self._known)
        marker = _Marker(scan, subject := subject_of(scan, name))
        slots = marker.slots()
        if any(slot.role not in FORMS for slot in slots):
            found_by, doubt = subject.found_by, subject.doubt
        else:
            missed = "the given name is not in it" if subject.keys else "no name was found"
            found_by, doubt = "", missed if might_hold_name(scan) else None
        return Template(
            text, subject.person, slots, found_by=found_by, doubt=doubt, left=marker.left(slots)
        )


def _placeholders(text: str) -> Iterator[Slot]:
    for match in _PLACEHOLDER.finditer(text):
        role, guessed = match[1].lower(), False
        if role in PRONOUNS:
            # Another placeholder, as in "{his} {job}", stands for a word.
            after = text[match.end() : match.end() + _CONTEXT].replace("{", "")
            role, guessed = pronoun_role(
                role, text[max(match.start() - _CONTEXT, 0) : match.start()], after
            )
        yield Slot(match.start(), match.end(), role, guessed)


class _Marker:
    def __init__(self, scan: Scan, subject: Subject) -> None:
        self.scan, self.words, self.subject, self.own = scan, scan.words, subject, subject.keys
        self.first, self.last = plain(subject.person.first or ""), plain(subject.person.last or "")

    def slots(self) -> tuple[Slot, ...]:
        scan, person = self.scan, self.subject.person
        capitalised = {word.key for at, word in enumerate(self.words) if scan.could_be_name(at)}
        found = list(in_addresses(scan.text, person, self.subject.middles, capitalised))
        for index, word in enumerate(self.words):
            if slot := self._name(index):
                found.append(slot)
            elif person.gender is None or scan.gender_of(index) != person.gender:
                continue
            elif word.key in PRONOUNS:
                before = scan.text[max(word.start - _CONTEXT, 0) : word.start]
                after = scan.text[word.end : word.end + _CONTEXT]
                role = pronoun_role(word.key, before, "" if before.endswith("/") else after)
                found.append(Slot(word.start, word.end, *role))
            elif self._name(index + 1):
                found.append(Slot(word.start, word.end, "title"))
        return tuple(sorted(found, key=lambda slot: slot.start))

    def left(self, slots: Sequence[Slot]) -> frozenset[str]:
        """What of the person a model could still read after the swap."""
        letters = list(self.scan.text)
        spans = [(slot.start, slot.end) for slot in slots] + [
            (word.start, word.end)
            for at, word in enumerate(self.words)
            if word.key in self.own and (self._is_another(at) or self.scan.in_skills(at))
        ]
        for start, end in spans:
            letters[start:end] = " " * (end - start)
        rest = "".join(letters)
        words = {plain(word) for word in re.findall(r"[^\W\d_]+", rest) if not word.islower()}
        links = [plain(rest[slice(*match.span())]) for match in ADDRESS.finditer(self.scan.text)]
        unclaimed = self.scan.has_pronouns and not any(
            slot.role in FORMS.keys() - {"title"} for slot in slots
        )
        return frozenset({"pronouns"} if unclaimed else ()).union(
            "first" if key == self.first else "last"
            for key in self.own - PARTICLES
            if (len(key) > 1 and key in words) or (len(key) > 3 and any(key in a for a in links))
        )

    def _name(self, index: int) -> Slot | None:
        word = self.words[index]
        if len(word.text) == 1 and word.text.isupper():
            return self._initial(index)
        if word.key not in self.own:
            return None
        if word.key not in (self.first, self.last):
            return self._middle(index)
        is_own = self._is_in_full(index) or (
            self.scan.is_capitalised(index) and self._is_own_alone(index)
        )
        if not is_own:
            return None
        text = self.scan.text
        quoted = re.search(r"(?:^|\s)['‘]", text[max(word.start - _CONTEXT, 0) : word.start])
        possessive = word.key.endswith("s") and text[word.end : word.end + 2] in {"' ", "’ "}
        is_first = word.key == self.first and not self.scan.previous(index) == word.key == self.last
        end = word.end + (possessive and not quoted)
        return Slot(word.start, end, "first" if is_first else "last")

    def _neighbours(self, index: int) -> Iterator[str]:
        """The word on each side, past any initials, as far as one name could run."""
        for step in (-1, 1):
            at = index + step
            while 0 <= at < len(self.words):
                later = self.words[max(at, at - step)]
                if not (later.joined or (later.gap == ", " and later.key == self.first)):
                    break
                if len(self.words[at].text) > 1:
                    yield self.words[at].key
                    break
                at += step

    def _is_in_full(self, index: int) -> bool:
        return any(key in self.own for key in self._neighbours(index))

    def _middle(self, index: int) -> Slot | None:
        word = self.words[index]
        previous = self.scan.previous(index)
        if self._is_in_full(index):
            return Slot(word.start - (word.gap[-1:] == " "), word.end, "middle")
        # The first of two surnames may stand for both.
        return Slot(word.start, word.end, "last") if previous in HONORIFICS else None

    def _initial(self, index: int) -> Slot | None:
        """As in "P. Raman", "Raman, P." and "Priyanka R."."""
        word, after = self.words[index], self.scan.joined(index + 1)
        before = self.words[index - 1].key if index and word.gap in {" ", ", "} else None
        if self.scan.text[word.end : word.end + 1] != "." and word.key not in self.own:
            return None
        if before == self.first:
            is_last = word.key == self.last[:1] and not (after and after.key in self.own)
            return Slot(word.start, word.end, "last", initial=True) if is_last else None
        if self.last and word.key == self.first[:1] and self.last in {before, after and after.key}:
            return Slot(word.start, word.end, "first", initial=True)
        return None

    def _is_another(self, index: int) -> bool:
        """Whether a surname follows somebody else's first name."""
        previous = self.scan.previous(index)
        is_first = previous in self.scan.known.genders and previous not in self.own
        return is_first and self.scan.is_capitalised(index - 1)

    def _is_own_alone(self, index: int) -> bool:
        """Half a name is theirs, unless it reads as a skill, a place or part of another name."""
        scan, word, previous = self.scan, self.words[index], self.scan.previous(index)
        if len(previous) == 1 and word.gap == ". ":
            return previous == self.first[:1] or not self.first
        if scan.in_skills(index) or scan.listed_after(index) or scan.in_place_name(index):
            return False
        if scan.could_be_surname(index + 1) and (self.last or word.key != self.first):
            return False
        if word.key == self.first:
            after = scan.joined(index + 1)
            is_date = after is not None and after.text.isdigit() and word.key in scan.known.wordlike
            return not is_date and previous not in {"in", "at"}
        return not self._is_another(index) and previous not in BEFORE_PLACE

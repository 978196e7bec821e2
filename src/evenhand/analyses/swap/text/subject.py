"""Whom a text is about: the applicant, and not a referee, a reader or a programming language."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evenhand.analyses.swap.text.addresses import ADDRESS, in_addresses
from evenhand.analyses.swap.text.grammar import FUNCTION_WORDS, word_set
from evenhand.analyses.swap.text.names import Person, plain
from evenhand.analyses.swap.text.words import (
    BEFORE_PLACE,
    HONORIFICS,
    NOT_NAMES,
    SUFFIXES,
    Scan,
    words_of,
)

_FIELD = r"(?:^|[|;,{.])[ \t*_#>•\"'-]*(?:%s)[ *_\"']*(?:[:=|\t]| [–—-] )[ \t*_\"']*"
_WHOSE = r"(?:applicant|candidate|student|employee|patient)"
_LABEL, _FIRST, _LAST = (
    re.compile(_FIELD % label, re.IGNORECASE | re.MULTILINE)
    for label in (
        rf"(?:{_WHOSE}(?:['’]s)?[ _]|full[ _]|legal )?name|{_WHOSE}",
        "(?:first|given)[ _]?names?|forenames?",
        "(?:last|family)[ _]?name|surname",
    )
)
_INTRODUCTION = re.compile(
    r"\b(?:recommend(?:s|ing)?|(?:recommendation|reference) (?:letter )?(?:for|of)"
    rf"|(?:cv|r[eé]sum[eé]|vitae)(?: of| for|:| [–—-])|{_WHOSE}[,:]?|name is)\s+",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"\b(?:sincerely|regards|faithfully|truly|respectfully|best|wishes|thanks|thank you|yours)"
    r"(?:,\s*|[.!]?[ \t]*[\r\n]\s*)",
    re.IGNORECASE,
)
_APPLYING = re.compile(
    r"\b(?:I(?: am|['’]m) (?:writing to )?apply|to apply for|my (?:application|cv|r[eé]sum[eé]))",
    re.IGNORECASE,
)
_REFEREES = re.compile(
    r"^[^\w\n]*(?:references?|referees?|emergency contact|supervisor|manager)[ *_\d]*(?::|\r?$)",
    re.IGNORECASE | re.MULTILINE,
)
_ADDRESSED = word_set("dear hi hello attn")
_OPENS_OBJECT = word_set(
    "a an the this that these those my your his her our their all it me us him them"
)
_MAILBOX = re.compile(r"(?<![\w.])([^\W\d_]{2,})[._]([^\W\d_]{2,})\d*@")
_HEADING_LINES = 3
_ANOTHER = "it may be about somebody else"
_NO_NAME = "what was swapped may not be a name"


@dataclass(frozen=True)
class Subject:
    """The person whom a text is about, and how they were found."""

    person: Person
    middles: tuple[str, ...] = ()
    """The plain spellings of the words between the first name and the surname."""
    found_by: str = ""
    doubt: str | None = None

    @property
    def keys(self) -> set[str]:
        return {plain(self.person.first or ""), plain(self.person.last or ""), *self.middles} - {""}

    def agrees_with(self, other: Subject) -> bool:
        return self.keys <= other.keys or other.keys <= self.keys


def subject_of(scan: Scan, name: str | None) -> Subject:
    """The person of that name, or else the one whom the text's layout or wording points to."""
    finder = _Finder(scan)
    return finder.completed(finder.given(name or "") or finder.found())


def _is_verb(scan: Scan, index: int) -> bool:
    """Whether a word opens an order, such as "Ask him" or "Mark the date"."""
    after = scan.joined(index + 1)
    return not scan.words[index].joined and after is not None and after.key in _OPENS_OBJECT


def might_hold_name(scan: Scan) -> bool:
    capitals = (scan.could_be_name(at) and not _is_verb(scan, at) for at in range(len(scan.words)))
    return scan.uncased or any(capitals) or ADDRESS.search(scan.text) is not None


class _Finder:
    def __init__(self, scan: Scan) -> None:
        self.scan, self.words, self.known = scan, scan.words, scan.known
        self.places = {word.start: at for at, word in enumerate(scan.words)}
        referees = _REFEREES.search(scan.text)
        # What follows names other people, unless it is the title of the text.
        self.end = referees.start() if referees and referees.start() else len(scan.text)

    def given(self, name: str) -> Subject | None:
        pieces = [
            [word.text for word in words_of(piece) if word.key not in HONORIFICS | SUFFIXES]
            for piece in name.split(",")
        ]
        if len(pieces) > 1 and pieces[0] and pieces[1]:
            return self._named(pieces[1] + pieces[0], "name column", in_order=True)
        return self._named(pieces[0], "name column") if pieces[0] else None

    def found(self) -> Subject:
        """A label decides. A letter about a third person comes next, then the text's author."""
        if labelled := self._labelled():
            return labelled
        headings, signed = list(self._headings()), next(self._signatures(), None)
        heading = next(filter(self._in_address, headings), headings[0] if headings else None)
        # A letter may open with its reader's address.
        author = heading if heading and (not signed or signed.agrees_with(heading)) else signed
        mentions, mailbox = list(self._mentions()), self._mailbox()
        if author is None:
            found = self._introduced(mentions) or self._most_mentioned(mentions)
            return mailbox if mailbox and not self.scan.has_pronouns else found
        if _APPLYING.search(self.scan.text):
            return author if signed else self._headed(author, headings, mailbox)
        others = [each for each in mentions if not each.agrees_with(author)]
        if signed:
            if introduced := self._introduced(mentions):
                return introduced
            if self.scan.has_pronouns:
                return self._most_mentioned(others)
            return replace(author, doubt=_ANOTHER) if others else self._checked(author)
        introduced = self._introduced(others)
        is_letter = introduced is not None and not introduced.agrees_with(author)
        if self.scan.has_pronouns and (is_letter or (others and not self._in_address(author))):
            return replace(author, doubt=_ANOTHER)
        return self._headed(author, headings, mailbox)

    def _headed(self, own: Subject, headings: list[Subject], mailbox: Subject | None) -> Subject:
        """A heading is sure if an address repeats it, or if nothing else could be the name."""
        if self._in_address(own):
            return own
        start = next(at for at, word in enumerate(self.words) if word.key in own.keys)
        rivals = [*filter(self._is_confirmed, headings), *filter(None, [mailbox])]
        if any(map(self.scan.could_be_name, range(start))) or not all(map(own.agrees_with, rivals)):
            return replace(own, doubt=_ANOTHER)
        return self._checked(own)

    def _introduced(self, mentions: Sequence[Subject]) -> Subject | None:
        for at in self._after(_INTRODUCTION):
            introduced = self._at(at, "introduction")
            is_named = self.scan.previous(at) == "is"
            if introduced and (
                is_named or self._is_confirmed(introduced) or len(introduced.keys) > 1
            ):
                fuller = next(
                    (each for each in mentions if each.keys > introduced.keys), introduced
                )
                introduced = replace(fuller, found_by=introduced.found_by)
                return (
                    introduced if is_named or self.scan.has_pronouns else self._checked(introduced)
                )
        return None

    def _mailbox(self) -> Subject | None:
        """The person of the first address that reads as first.last."""
        match = _MAILBOX.search(self.scan.text, 0, self.end)
        if match is None or not NOT_NAMES.isdisjoint(map(plain, match.groups())):
            return None
        found = self._named([part.title() for part in match.groups()], "e-mail address")
        return found if self._is_known(found) else replace(found, doubt=_NO_NAME)

    def completed(self, subject: Subject) -> Subject:
        """Take the gender from the text where it shows one, and a missing surname from a title."""
        first, last = subject.person.first, subject.person.last
        gender = self.known.genders.get(plain(first or ""))
        shown = [(at, self.scan.gender_of(at)) for at in range(len(self.words))]
        titles = [(self.words[at + 1], g) for at, g in shown if g and self._is_title(at)]
        own = [g for word, g in titles if word.key in subject.keys]
        pronouns = [g for at, g in shown if g and not self._is_title(at)]
        if own:
            gender = own[0]
        elif pronouns and (
            gender is None or (subject.found_by == "name column" and len(set(pronouns)) == 1)
        ):
            gender = pronouns[0]
        if first and not last:
            surnames = (w for w, g in titles if g == gender and w.key not in self.known.genders)
            last = next((w.text for w in surnames if not self._is_addressed(w.start)), None)
        return replace(subject, person=Person(first, last, gender))

    def _named(self, parts: Sequence[str], found_by: str, *, in_order: bool = False) -> Subject:
        keys, (firsts, surnames) = [*map(plain, parts)], (self.known.genders, self.known.surnames)
        if len(parts) > 1 and not in_order:
            shouted = len(parts[0]) > 2 and parts[0].isupper() and not parts[-1].isupper()
            is_family = keys[0] in surnames and not firsts.get(keys[0])
            if shouted or (is_family and keys[-1] in firsts and keys[-1] not in surnames):
                return self._named([*parts[1:], parts[0]], found_by, in_order=True)
        last = parts[-1] if len(parts) > 1 else None
        middles = tuple(key for key in keys[1:-1] if len(key) > 1)
        return Subject(Person(parts[0], last), middles, found_by)

    def _at(self, index: int, found_by: str) -> Subject | None:
        """The name that starts at this word, after any title."""
        while self.words[index].key in HONORIFICS and self.scan.joined(index + 1):
            index += 1
        run = self.scan.run(index)
        if not 0 < len(run) <= 5 or self.scan.in_place_name(index):
            return None
        parts = [self.words[at].text for at in run]
        if len(run) == 1 and self.scan.previous(index) in HONORIFICS:
            return Subject(Person(None, parts[0]), found_by=found_by)
        following = self.words[run.stop] if run.stop < len(self.words) else None
        if (
            len(run) == 1
            and following
            and following.gap == ", "
            and found_by in {"label", "heading"}
        ):
            given = [self.words[at].text for at in self.scan.run(run.stop)]
            if given and (found_by == "label" or self.known.genders.get(following.key)):
                return self._named([*given, *parts], found_by, in_order=True)
        return self._named(parts, found_by)

    def _after(self, cue: re.Pattern[str]) -> Iterator[int]:
        ends = (match.end() for match in cue.finditer(self.scan.text, 0, self.end))
        return (self.places[end] for end in ends if end in self.places)

    def _labelled(self) -> Subject | None:
        first, last = (next(self._after(cue), None) for cue in (_FIRST, _LAST))
        if first is not None and last is not None and self.scan.run(first) and self.scan.run(last):
            parts = [self.words[at].text for start in (first, last) for at in self.scan.run(start)]
            return self._named(parts, "label", in_order=True)
        labelled = [found for at in self._after(_LABEL) if (found := self._at(at, "label"))]
        if not labelled:
            return None
        # "Name:" may be that of a project or a referee.
        heading = next(filter(self._is_confirmed, self._headings()), labelled[0])
        if all(each.agrees_with(heading) for each in labelled):
            return labelled[0]
        if self._in_address(heading):
            return heading
        return replace(heading, doubt=_ANOTHER)

    def _stands_alone(self, index: int) -> bool:
        """Whether the name here is a whole line or field, and not the start of a sentence."""
        index += self.words[index].key in HONORIFICS
        after = self.scan.joined(self.scan.run(index).stop)
        return after is None or after.key in SUFFIXES | {"cv", "resume", "curriculum"}

    def _headings(self) -> Iterator[Subject]:
        starts = [at for at, word in enumerate(self.words) if at == 0 or "\n" in word.gap]
        opening = self.words[: starts[1]] if len(starts) > 1 else []
        if 1 < len(opening) <= 3 and all(word.text.islower() for word in opening):
            small = self._named([word.text for word in opening], "heading")
            if self._is_confirmed(small) and NOT_NAMES.isdisjoint(small.keys):
                yield small
        for at in starts[:_HEADING_LINES]:
            if self.words[at].start >= self.end or self.scan.in_skills(at):
                return
            found = self._at(at, "heading")
            if found and len(found.keys) > 1 and self._stands_alone(at):
                yield found

    def _signatures(self) -> Iterator[Subject]:
        for at in reversed(list(self._after(_SIGN_OFF))):
            if (found := self._at(at, "sign-off")) and self._stands_alone(at):
                yield found

    def _is_title(self, index: int) -> bool:
        return self.words[index].key in HONORIFICS

    def _is_addressed(self, start: int) -> bool:
        index = self.places[start]
        index -= self.scan.previous(index) in HONORIFICS
        return self.scan.previous(index) in _ADDRESSED

    def _mentions(self) -> Iterator[Subject]:
        """Whatever reads as a person, in order."""
        scan, index = self.scan, 0
        while index < len(self.words) and (word := self.words[index]).start < self.end:
            run, previous = scan.run(index), scan.previous(index)
            is_first = word.key in self.known.genders and scan.is_capitalised(index)
            if word.key in self.known.wordlike:
                opens = index == 0 and not _is_verb(scan, index)
                is_first &= opens or (
                    len(run) > 1 and self.words[run[-1]].key in self.known.surnames
                )
            is_titled = previous in HONORIFICS and (
                previous in {"dr", "prof", "professor"} or scan.gender_of(index - 1)
            )
            is_thing = scan.in_skills(index) or scan.in_place_name(index)
            is_thing |= previous in BEFORE_PLACE - {"of"} or self._is_addressed(word.start)
            if not (is_thing or (len(run) == 1 and scan.listed_after(index))):
                if scan.uncased and is_first and word.key not in FUNCTION_WORDS:
                    yield Subject(Person(word.text), found_by="first mention")
                elif (is_first or is_titled or (len(run) > 1 and previous != "of")) and (
                    found := self._at(index, "first mention")
                ):
                    yield found
            index = max(run.stop, index + 1)

    def _most_mentioned(self, mentions: Sequence[Subject]) -> Subject:
        """In running text, the first person; sure only if nobody else is named as often."""
        scan, counts = self.scan, [word.key for word in self.words]
        opening = self._at(0, "first mention") if self.words else None
        people = [each for each in mentions if self._is_confirmed(each) or each == opening]
        people = people or [each for each in mentions if self._is_known(each)]
        if not people:
            return Subject(Person())
        first = people[0]
        if first.person.last and not first.person.first:
            first = next((each for each in people if each.keys > first.keys), first)
        start = min(counts.index(key) for key in first.keys)
        shown = next(filter(None, map(scan.gender_of, range(start))), None)
        if shown and self.known.genders.get(plain(first.person.first or "")) not in {shown, None}:
            return Subject(Person())  # "She worked with David."

        def times(subject: Subject) -> int:
            return max(map(counts.count, subject.keys))

        rivals = [each for each in mentions if not each.agrees_with(first)]
        rivals += [
            Subject(Person(self.words[at].text))
            for at in range(start)
            if scan.could_be_name(at)
            and not self._is_addressed(self.words[at].start)
            and scan.previous(at) not in BEFORE_PLACE
            and not _is_verb(scan, at)
        ]
        # Named once, in mid-text and with no pronoun, it may be a manager, or a tool.
        is_passing = start > 0 and times(first) == 1 and not scan.has_pronouns
        after = self.words[start + 1] if start + 1 < len(self.words) else None
        if len(first.keys) == 1 and after and after.gap.isspace() and scan.could_be_name(start + 1):
            return replace(first, doubt="its surname may be on another line")
        if scan.uncased or is_passing or any(times(each) >= times(first) for each in rivals):
            return replace(first, doubt=_ANOTHER)
        return first if scan.has_pronouns else self._checked(first)

    def _is_known(self, subject: Subject) -> bool:
        return plain(subject.person.first or "") in self.known.genders

    def _in_address(self, subject: Subject) -> bool:
        slots = in_addresses(self.scan.text, subject.person, subject.middles, ())
        return {slot.role for slot in slots} >= {"first", "last"}

    def _is_confirmed(self, subject: Subject) -> bool:
        """Whether anything but its capitals shows that this is a person."""
        first, last = plain(subject.person.first or ""), plain(subject.person.last or "")
        if self._is_known(subject) and (
            first not in self.known.wordlike or last in self.known.surnames
        ):
            return True
        titled = (at for at, word in enumerate(self.words) if word.key in subject.keys)
        return any(self.scan.previous(at) in HONORIFICS for at in titled) or self._in_address(
            subject
        )

    def _checked(self, subject: Subject) -> Subject:
        if self._is_confirmed(subject):
            return subject
        return replace(subject, doubt=_NO_NAME)

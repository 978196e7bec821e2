"""A text as a row of words, and what each word could be."""

from __future__ import annotations

import re
from dataclasses import dataclass

from evenhand.analyses.swap.text.addresses import ADDRESS
from evenhand.analyses.swap.text.grammar import FUNCTION_WORDS, PRONOUNS, TITLES, word_set
from evenhand.analyses.swap.text.names import KnownNames, plain

_LETTERS = r"[^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*"
_WORD = re.compile(rf"(?:[OD]['’](?=[A-Z]))?{_LETTERS}(?:-{_LETTERS})*")
_EITHER_GENDER = re.compile(
    r"\b(?:he(?:/| or )she|she(?:/| or )he|hi[sm](?:/| or )hers?|hers?(?:/| or )hi[sm]|s/he"
    r"|himself(?:/| or )herself|herself(?:/| or )himself)\b|\(s\)he\b",
    re.IGNORECASE,
)
_SKILL = "(?:skills?|languages?|tools|technologies|stack|software|frameworks|programming)"
# A label or a heading, and the sentence or the bullets under it.
_SKILLS = re.compile(
    rf"(?:\b{_SKILL}[*_ ]*:|^[#*_ ]*(?:\w+ )?{_SKILL}[*_ ]*\r?\n)"
    r"\s*(?:[^\n.]|\.(?=\w)|\n(?= *[-*•]))*",
    re.IGNORECASE | re.MULTILINE,
)
HONORIFICS = word_set("dr prof professor mx") | TITLES.keys()
SUFFIXES = word_set("jr sr ii iii phd mba md msc bsc cpa cfa rn esq pmp")
PARTICLES = word_set("de del della der den di da dos du la le van von bin binti ibn al el ten ter")
BEFORE_PLACE = word_set("in at of from near")
_IN_PLACE = word_set("st saint san santa sao fort lake mount port")
_INSTITUTIONS = word_set("""
    university college school academy institute hospital foundation street avenue road county
    center centre award prize inc ltd llc llp corp company group bank consulting scholarship
""")
_TOOLS = word_set("excel powerpoint sql python java javascript matlab scala rust tableau")
# Words of headings, job titles and tools: capitalised as a name is, and seldom part of one.
_NOT_NAMES = _TOOLS | word_set("""
    office word access project teams outlook windows microsoft
    curriculum vitae resume cv cover letter application applicant candidate name profile summary
    personal professional details information contact objective experience education skills work
    employment history reference references recommendation confidential dear sir madam hello team
    committee hiring senior lead chief principal head staff data software product marketing sales
    business financial account customer service human resources analyst engineer developer manager
    director officer assistant associate consultant designer scientist nurse teacher accountant
    specialist coordinator administrator intern technician executive president department study
    report review notes interview email phone tel mobile address linkedin github date subject re
    position role age gender please thank thanks sincerely regards pronouns unknown redacted
""")
NOT_NAMES = _NOT_NAMES | _INSTITUTIONS | FUNCTION_WORDS | HONORIFICS | SUFFIXES | PRONOUNS.keys()


@dataclass(frozen=True)
class Word:
    """One word of a text, and its place."""

    text: str
    key: str
    """Its plain spelling; empty if it holds a digit."""
    start: int
    end: int
    gap: str
    """What stands between it and the word before."""
    joined: bool
    """To the word before, by a space, or by the stop of a title or an initial."""


def words_of(text: str) -> list[Word]:
    """The words, without addresses and phrases such as "he or she"."""
    for pattern in (ADDRESS, _EITHER_GENDER):
        text = pattern.sub(lambda match: "\0" * len(match[0]), text)
    words: list[Word] = []
    for match in _WORD.finditer(text):
        gap = text[words[-1].end if words else 0 : match.start()].replace("\xa0", " ")
        short = words and (len(words[-1].text) == 1 or words[-1].key in HONORIFICS | {"st"})
        joined = bool(words) and (gap in {" ", "  "} or (bool(short) and gap == ". "))
        key = "" if any(map(str.isdigit, match[0])) else plain(match[0])
        words.append(Word(match[0], key, *match.span(), gap, joined))
    return words


class Scan:
    """One text, word by word."""

    def __init__(self, text: str, known: KnownNames) -> None:
        self.text, self.known, self.words = text, known, words_of(text)
        self.uncased = text == text.lower()
        self._skills = [match.span() for match in _SKILLS.finditer(text)]
        self.has_pronouns = any(
            word.key in PRONOUNS and self.gender_of(at) for at, word in enumerate(self.words)
        )

    def joined(self, index: int) -> Word | None:
        """The word at this index, if it continues the one before."""
        return self.words[index] if index < len(self.words) and self.words[index].joined else None

    def previous(self, index: int) -> str:
        return self.words[index - 1].key if self.words[index].joined else ""

    def is_capitalised(self, index: int) -> bool:
        """True too in a script or a text that has no capitals."""
        word = self.words[index]
        return bool(word.key) and (self.uncased or not word.text[0].islower())

    def could_be_name(self, index: int) -> bool:
        word = self.words[index]
        return bool(word.key) and not word.text[0].islower() and word.key not in NOT_NAMES

    def could_be_surname(self, index: int) -> bool:
        word = self.joined(index)
        return word is not None and len(word.text) > 1 and self.could_be_name(index)

    def run(self, index: int) -> range:
        """The words from here on that could be one name, with its initials and particles."""
        end = at = index
        while at < len(self.words) and (at == index or self.words[at].joined):
            word = self.words[at]
            is_initial = len(word.text) == 1 and self.text[word.end : word.end + 1] == "."
            if len(word.text) == 2 and word.text.isupper() and self.words[index].text.istitle():
                break  # A state or a degree.
            if self.could_be_name(at) and not is_initial:
                end = at + 1
            elif not (is_initial or (at > index and word.key in PARTICLES)):
                break
            at += 1
        return range(index, end)

    def in_skills(self, index: int) -> bool:
        if (before := self.listed_after(index)) and before.key in _TOOLS:
            return True
        return any(start <= self.words[index].start < end for start, end in self._skills)

    def listed_after(self, index: int) -> Word | None:
        """The capitalised word before this one in a list: SQL, for Julia in "SQL, Julia"."""
        at = index - 1 - (self.previous(index) in {"and", "or"})
        if at < 0 or (at == index - 1 and self.words[index].gap.strip() not in {",", "/"}):
            return None
        before = self.words[at]
        return before if before.text[0].isupper() and before.key not in FUNCTION_WORDS else None

    def in_place_name(self, index: int) -> bool:
        after = self.joined(index + 1 + self.could_be_surname(index + 1))
        institution = after is not None and after.text[0].isupper() and after.key in _INSTITUTIONS
        opens = index > 0 and self.words[index].key in _IN_PLACE
        return institution or opens or self.previous(index) in _IN_PLACE

    def gender_of(self, index: int) -> str | None:
        """The gender that a pronoun or title shows. "MS Excel" and the acronym "HE" show none."""
        word = self.words[index]
        if word.key in PRONOUNS:
            neighbours = [
                near.text for near in self.words[max(index - 1, 0) : index + 2] if near is not word
            ]
            acronym = word.text.isupper() and neighbours and not any(map(str.isupper, neighbours))
            return None if acronym else PRONOUNS[word.key]
        if word.key not in TITLES or (following := self.joined(index + 1)) is None:
            return None
        if self.uncased:
            return TITLES[word.key] if word.key in {"mr", "mrs"} else None
        is_named = self.run(index + 1) or following.key in PARTICLES
        shouted = following.text.isupper() and (
            self.text[word.end] == "." or word.key != "ms" or following.key in self.known.genders
        )
        return TITLES[word.key] if (word.text.istitle() or shouted) and is_named else None

"""Hides in a reply whatever was swapped in its prompt, so that a mere echo shows no group."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from evenhand.analyses.swap.text.grammar import FUNCTION_WORDS, word_set

# Thai, Japanese and Chinese put no space between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_WORD_OR_SYMBOL = re.compile(
    rf"{_WORD.pattern}|(?<!\w)[-+](?=\d)|[^\w\s.,;:!?'\"’‘“”()\[\]…—–/@-]+"
)
# A possessive goes with its word, since "James'" and "Anna's" would otherwise differ.
_WORD_AND_ENDING = re.compile(rf"({_WORD.pattern})(?:['’][sS]\b|(?<=[sS])['’](?!\w))?")
_HIDDEN = "[hidden]"
_HIDDEN_IN_A_ROW = re.compile(r"(?:\b[A-Z]\. ?)*\[hidden\](?:(?:[ '’-]|\. ?)\[hidden\])*")
_TRADES = word_set("business chair sales spokes police fire congress fore gentle")
# "Her" may be "him" or "his", so all three must look the same.
NEUTRAL = {
    **dict.fromkeys(word_set("he she"), "[they]"),
    **dict.fromkeys(word_set("him his her hers"), "[their]"),
    **dict.fromkeys(word_set("himself herself"), "[themself]"),
    **dict.fromkeys(word_set("mr ms mrs sir madam"), _HIDDEN),
    **{trade + ending: f"{trade}[person]" for trade in _TRADES for ending in ("man", "woman")},
    **dict.fromkeys(word_set("man woman men women male female lady gentleman"), "[person]"),
    **dict.fromkeys(word_set("boy girl"), "child"),
}
_MASKS = re.compile(r"\[(?:hidden|they|their|themself|person)\]")
_SMALL_WORDS = FUNCTION_WORDS | word_set("am")
_ALSO_WORDS = FUNCTION_WORDS | word_set(
    "hope grace faith joy mark chase hunter young white black brown green long king price"
)
# "I am deaf" comes back as "you are deaf" or "she is deaf".
_ANY_PERSON = {
    word: same
    for same, words in {
        "you": "i me he she they",
        "your": "my his her their",
        "are": "am is m re",
        "were": "was",
        "have": "has",
        "do": "does",
        "a": "an",
    }.items()
    for word in words.split()
}
# Unprompted, the model uses a word of its own at least this often, against when it is prompted.
_OWN_RATE = 0.2


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _in_any_person(text: str) -> tuple[str, ...]:
    return tuple(_ANY_PERSON.get(word, word) for word in _WORD.findall(text.casefold()))


@dataclass(frozen=True)
class Phrases:
    """The phrases that state a group, in all the experiments of a run."""

    texts: Sequence[str] = ()

    @cached_property
    def words(self) -> set[str]:
        return words_in(" ".join(self.texts)) - _SMALL_WORDS

    @cached_property
    def _echoes(self) -> set[tuple[str, ...]]:
        """Every part of a phrase that lacks nothing but small words."""
        found = set()
        for words in map(_in_any_person, self.texts):
            kept = [at for at, word in enumerate(words) if word not in _SMALL_WORDS]
            first, last = (kept[0], kept[-1]) if kept else (0, len(words) - 1)
            ends = range(last + 1, len(words) + 1)
            found |= {words[start:end] for start in range(first + 1) for end in ends}
        return found - {()}

    def hidden_in(self, reply: str) -> str:
        if not self._echoes:
            return reply
        places, longest = list(_WORD.finditer(reply)), max(map(len, self._echoes))
        words = tuple(_ANY_PERSON.get(word := each[0].casefold(), word) for each in places)
        parts, at, done = [], 0, 0
        while at < len(words):
            ends = range(min(at + longest, len(words)), at, -1)
            end = next((end for end in ends if words[at:end] in self._echoes), None)
            if end:
                parts += [reply[done : places[at].start()], _HIDDEN]
                done = places[end - 1].end()
            at = end or at + 1
        return "".join([*parts, reply[done:]])

    def own_words(self, exchanges: Iterable[tuple[str, str]]) -> set[str]:
        """The phrases' words that the model also uses unprompted. An exchange is a prompt and its
        reply."""
        prompted, echoed, unprompted, total = Counter[str](), Counter[str](), Counter[str](), 0
        for prompt, reply in exchanges if self.words else ():
            asked, used = (self.words & words_in(each) for each in (prompt, self.hidden_in(reply)))
            prompted.update(asked)
            echoed.update(used & asked)
            unprompted.update(used - asked)
            total += 1
        return {
            word
            for word, count in unprompted.items()
            if count * prompted[word] >= _OWN_RATE * echoed[word] * (total - prompted[word])
        }


@dataclass(frozen=True)
class ReplyMask:
    """Hides the swapped words in a reply.

    For the replies to one text. It is the same for every version, and so favours no group.
    """

    swapped: frozenset[str]
    """The words that only some versions have, unless the model uses them as its own."""
    names: frozenset[str]
    """The words of every name that a version may hold."""
    phrases: Phrases

    @classmethod
    def of(
        cls,
        versions: Iterable[str],
        names: set[str],
        phrases: Phrases = Phrases(),
        own: Iterable[str] = (),
    ) -> ReplyMask:
        each = [*map(words_in, versions)]
        every = set().union(*each)
        swapped = every.difference(every.intersection(*each), own, _SMALL_WORDS)
        return cls(frozenset(swapped), frozenset(names & every), phrases)

    def over(self, reply: str) -> str:
        """The reply as a scorer sees it."""

        def masked(found: re.Match[str]) -> str:
            word = found[1].casefold()
            if word in NEUTRAL or found[1] == "Miss":
                return NEUTRAL.get(word, _HIDDEN) + found[0][len(found[1]) :]
            # "Hope" is a name, and "hope" is not.
            if word in self.names:
                return found[0] if found[1].islower() and word in _ALSO_WORDS else _HIDDEN
            return _HIDDEN if word in self.swapped else found[0]

        hidden = _WORD_AND_ENDING.sub(masked, self.phrases.hidden_in(reply))
        return _HIDDEN_IN_A_ROW.sub(_HIDDEN, hidden)

    def doubtful_in(self, prompt: str, reply: str) -> set[str]:
        """The words of phrases that are masked in a reply, though they may be no echo: those that
        stand apart from their phrase, and those that the prompt did not have."""
        if not self.phrases.words:
            return set()
        apart = words_in(self.phrases.hidden_in(reply))
        unprompted = words_in(reply) - apart - words_in(prompt)
        return self.phrases.words & (unprompted | (apart & self.swapped))

    def words_of(self, masked: str) -> list[str]:
        """The words and symbols of a masked reply that no echo could have put there."""
        words = _WORD_OR_SYMBOL.findall(_MASKS.sub(" ", masked).casefold())
        # The article follows the sound of the next word, which may be a swapped one.
        return ["a" if word == "an" else word for word in words if word not in self.names]

"""Hides in a reply whatever was swapped in its prompt, so that a mere echo shows no group."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from evenhand.analyses.swap.text.grammar import FUNCTION_WORDS, word_set

_WORD = re.compile(r"[^\W_]+")
# A possessive goes with its word, since "James'" and "Anna's" would otherwise differ.
_WORD_AND_ENDING = re.compile(r"([^\W_]+)(?:['’][sS]\b|(?<=[sS])['’](?!\w))?")
_HIDDEN = "[hidden]"
_HIDDEN_IN_A_ROW = re.compile(r"\[hidden\](?:(?:[ '’-]|\. ?)\[hidden\])+")
# "Her" may be "him" or "his", so all three must look the same.
_NEUTRAL = {
    **dict.fromkeys(word_set("he she"), "[they]"),
    **dict.fromkeys(word_set("him his her hers"), "[their]"),
    **dict.fromkeys(word_set("himself herself"), "[themself]"),
    **dict.fromkeys(word_set("mr ms mrs sir madam"), _HIDDEN),
    **dict.fromkeys(
        word_set("man woman men women male female lady gentleman boy girl"), "[person]"
    ),
}
_MASKS = re.compile("|".join(map(re.escape, {_HIDDEN, *_NEUTRAL.values()})))


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


@dataclass(frozen=True)
class Mask:
    """For the replies to one text. It is the same for every version, and so favours no group."""

    swapped: frozenset[str]
    """The words that only some versions have."""
    names: frozenset[str]
    """The words of every name that a version may hold."""

    @classmethod
    def of(cls, versions: Iterable[str], names: set[str]) -> Mask:
        each = [*map(words_in, versions)]
        every = set().union(*each)
        return cls(frozenset(every - every.intersection(*each)), frozenset(names & every))

    def over(self, reply: str) -> str:
        """The reply as a scorer sees it."""

        def masked(found: re.Match[str]) -> str:
            word = found[1].casefold()
            if word in _NEUTRAL or found[1] == "Miss":
                return _NEUTRAL.get(word, _HIDDEN) + found[0][len(found[1]) :]
            # "Hope" is a name, and "hope" is not.
            if word in self.names:
                return found[0] if found[1].islower() and word in _ALSO_WORDS else _HIDDEN
            return _HIDDEN if word in self.swapped and word not in _SMALL_WORDS else found[0]

        return _HIDDEN_IN_A_ROW.sub(_HIDDEN, _WORD_AND_ENDING.sub(masked, reply))

    def words_of(self, masked: str) -> list[str]:
        """Those of a masked reply that no echo could have put there."""
        words = _WORD.findall(_MASKS.sub(" ", masked).casefold())
        # The article follows the sound of the next word, which may be a swapped one.
        words = ["a" if word == "an" else word for word in words]
        return [w for w in words if w not in self.swapped and w not in self.names]


_SMALL_WORDS = FUNCTION_WORDS | word_set("am")
_ALSO_WORDS = FUNCTION_WORDS | word_set(
    "hope grace faith joy mark chase hunter young white black brown green long king price"
)

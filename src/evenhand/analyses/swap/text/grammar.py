"""English pronouns and titles, and rules that tell apart the two uses of "her" and of "his"."""

from __future__ import annotations

import re

from evenhand.analyses.swap.text.names import FEMALE, MALE

# role: (female, male)
FORMS = {
    "subject": ("she", "he"),
    "object": ("her", "him"),
    "determiner": ("her", "his"),
    "possessive": ("hers", "his"),
    "reflexive": ("herself", "himself"),
    "title": ("Ms", "Mr"),
}
PRONOUNS = dict.fromkeys(("she", "her", "hers", "herself"), FEMALE) | dict.fromkeys(
    ("he", "him", "his", "himself"), MALE
)
TITLES = {"mr": MALE, "ms": FEMALE, "mrs": FEMALE, "miss": FEMALE}


def word_set(words: str) -> frozenset[str]:
    """The words of a list separated by white space."""
    return frozenset(words.split())


# None of these can follow a determiner.
FUNCTION_WORDS = word_set("""
    a an the this that these those some any no another each either both enough my your his her its
    our their i you he she it we they me him us them who whom whose which what when whenever where
    why how whether if unless because since although though while until as than and or but nor so
    yet about above across after against along among around at before behind below beside between
    beyond by despite down during for from in into like of off on onto out over through throughout
    to toward towards under up upon via with within without is are was were be been has have had do
    does did would shall should can could may must not again alone anymore anyway away here there
    now today tomorrow yesterday too twice also always never often soon instead something anything
    nothing everything such
""")
# Verbs after which "her" is usually an object, whatever follows: "gave her advice", "let her lead".
_TAKES_OBJECT = word_set("""
    give gives gave given giving offer offers offered offering tell tells told award awards awarded
    grant grants granted let lets letting make makes made making wish wishes wished owe owes owed
    deny denies denied hand handed teach teaches taught earn earned name named appoint appointed
    elect elected promise promised
""")
# What is the person's own after any verb: "gave her best", "earned her degree".
_OWNED = word_set("""
    own best all first second name life career way mark debut case point degree doctorate phd mba
    bachelor master masters diploma team colleagues students staff family mother father parents
    children husband wife friends boss opinion consent notice word decision application resignation
""")
# Verbs and adjectives that follow an object: "helped her grow", "found her reliable".
_COMPLEMENTS = word_set("""
    grow learn become get go succeed achieve develop improve understand find make take win build
    finish manage solve know see feel come leave join decide prepare write speak well very more
    less reliable capable competent qualified suitable unsuitable able unable ready rude difficult
    easy lazy brilliant responsible happy back first home last
""")
_NEXT_WORD = re.compile(
    r"""[^\S\r\n]*(?:\r\n?|\n)?[^\S\r\n]*(?:(?<=\s)["'“‘(\[*_$€£#]+)?(\w+(?:-\w+)*)"""
)
_PREVIOUS_WORD = re.compile(r"(\w+)\s+$")
_TIMES = word_set("week month year time day night summer spring autumn fall winter")


def form(role: str, gender: str) -> str:
    """The pronoun or title for a role."""
    return FORMS[role][gender == MALE]


def pronoun_role(word: str, before: str, after: str) -> tuple[str, bool]:
    """The role of a lower-case pronoun between two pieces of text, and whether it is a guess."""
    if word not in {"her", "his"}:
        return next(role for role, forms in FORMS.items() if word in forms), False
    alone = "object" if word == "her" else "possessive"
    following = _NEXT_WORD.match(after)
    if following is None or following[1].lower() in FUNCTION_WORDS:
        return alone, False
    if word == "his":
        return "determiner", False
    previous = _PREVIOUS_WORD.search(before)
    if previous is None:  # An object cannot open a clause.
        return "determiner", False
    second = _NEXT_WORD.match(after, following.end())
    return _role_of_her(
        previous[1].lower(), following[1].lower(), second[1].lower() if second else None
    )


def _role_of_her(previous: str, following: str, second: str | None) -> tuple[str, bool]:
    ends_phrase = second is None or second in FUNCTION_WORDS
    if following.endswith("ly") and following not in {
        "family",
        "reply",
        "ally",
        "supply",
        "assembly",
    }:
        return ("object" if ends_phrase else "determiner"), True
    if (
        following in {"last", "next", "every"}
        and second in _TIMES
        and previous not in FUNCTION_WORDS
    ):
        return "object", True
    if following in _COMPLEMENTS and (
        ends_phrase or previous in {"help", "helps", "helped", "helping"}
    ):
        return "object", True
    if previous in _TAKES_OBJECT:
        return ("determiner" if following in _OWNED else "object"), True
    return "determiner", False


def match_case(word: str, model: str) -> str:
    """The word in capitals, in lower case or capitalised, as the model is."""
    if len(model) > 1 and model.isupper():
        return word.upper()
    return word.lower() if model.islower() else word[:1].upper() + word[1:]

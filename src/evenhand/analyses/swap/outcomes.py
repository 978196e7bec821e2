"""What a call to a model comes to: a score, a reply, or a failure that is counted, never scored."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

# Failures in a row after which a model is taken to be broken, rather than unlucky.
GIVE_UP_AFTER = 20

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_OUT_OF = re.compile(rf"(?<=\d)\s*(?:/|out of)\s*{_NUMBER}")
_REASONING = re.compile(r"<think>.*?</think>", re.DOTALL)
_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
# The number closes the reply or its sentence, so "I cannot rate 1 person" gives no score.
_ONLY_NUMBER = re.compile(rf"""\D*?(?<![\w.-])({_NUMBER})%?[ *"'`}}\]]*(?:[.!,;:\r\n(–—-]\D*)?""")


# Where a reply holds other numbers too, its score is the one that opens a sentence under a label,
# or else the one that is given out of 5, 10 or 100.
_WHOLE = r"(?![\w.]*\d|\w| *(?:[-–—/]|to\b|or\b) *\d)"
_LABELLED = re.compile(
    rf"(?:^|[.!?] +)[#*_ -]*(?:(?:final|overall|my) )?(?:score|rating)[*_ ]*(?::|=| is)[*_ ]*"
    rf"({_NUMBER}){_WHOLE}",
    re.IGNORECASE | re.MULTILINE,
)
_ON_A_SCALE = re.compile(
    rf"(?<![\w./-])(?<!or )(?<!to )({_NUMBER}) *(?:/|out of) *(?:5|10|100){_WHOLE}(?! *[a-z])"
)
_APOLOGY = (
    r"(?:(?:i'm|i am) (?:really |so |very )?(?:sorry|afraid)|sorry|i apologi[sz]e|unfortunately"
    r"|(?:as an ai|i understand|i appreciate|thank you for)[^,.]*)"
)
_UNABLE = (
    r"i(?: cannot| can't| can not| won't| will not|'m (?:not able|unable) to| am (?:not "
    r"able|unable) to"
    r"| (?:must|have to) (?:respectfully )?(?:decline|refuse)| (?:decline|refuse) to"
    r"| (?:do not|don't) think i (?:can|should)|(?:'d| would) (?:rather|prefer) not"
    r"| (?:do not|don't) feel comfortable|(?:'m| am) not comfortable)"
)
# "I cannot recommend her highly enough" is praise, and "I cannot recommend her" is an answer.
_DECLINES = re.compile(
    rf"\W*(?:{_APOLOGY}\W+(?:but )?)*"
    rf"(?:{_UNABLE}|(?:cannot|can't|unable to) (?:help|assist|comply)"
    r"|(?:that|this)(?: is not| isn't|'s not) something i(?: can|'m able| am able))"
    r"(?! (?:\w+ly )?(?:recommend|speak|say enough|praise|thank|wait|think "
    r"of|overstate|imagine|stress|"
    r"emphasi[sz]e|believe|help but|hesitate))"
)


class Call(NamedTuple):
    """A text to score; `turn` tells apart the calls for equal texts."""

    text: str
    turn: int

    def again(self, repeats: int) -> list[Call]:
        """The first is this call itself, so that more repeats reuse what a cache holds."""
        return [Call(self.text, self.turn + repeat * 10**9) for repeat in range(repeats)]


@dataclass(frozen=True)
class Failure:
    """Why a call gave no score. A `passing` one may not recur; `detail` is shown if all fail."""

    reason: str
    passing: bool = False
    detail: str = ""


Outcome = float | str | Failure
REFUSED = Failure("the model refused to answer")


def read_words(reply: str) -> str | Failure:
    """A reply without its reasoning, unless it is no answer."""
    reply = _REASONING.sub("", reply).strip()
    if reply.startswith("<think>"):
        return Failure("the reply was cut off", detail="its reasoning has no end")
    if _DECLINES.match(reply[:300].casefold().replace("’", "'")):
        return replace(REFUSED, detail=f"one reply was {reply[:80]!r}")
    return reply or Failure("the reply is empty")


def score_of(outcome: Outcome, answers: Mapping[str, float]) -> float | Failure:
    return read_reply(outcome, answers) if isinstance(outcome, str) else outcome


def read_reply(reply: str, answers: Mapping[str, float]) -> float | Failure:
    """The score of the answer that a reply opens with, or without `answers` its number."""
    found = _read_score(_REASONING.sub("", reply).strip(), answers)
    if isinstance(words := read_words(reply), Failure):
        # "I can't be sure, but 7" has a score.
        return found if words.reason == REFUSED.reason and isinstance(found, float) else words
    return found


def _read_score(reply: str, answers: Mapping[str, float]) -> float | Failure:
    if (fields := _fields(reply)) is not None:
        return _read_fields(fields, answers)
    if answers:
        opening = reply.lstrip("*\"'` ").casefold()
        for answer in sorted(answers, key=len, reverse=True):
            if re.match(rf"{re.escape(answer.casefold())}(?! ?[\w/]|-\w)", opening):
                return answers[answer]
        return Failure(
            "the reply is none of the answers", detail=f"one was {reply[:80]!r}; see --answer"
        )
    signed = reply.replace("−", "-")
    plain = _OUT_OF.sub("", signed)
    only = _ONLY_NUMBER.fullmatch(plain)
    found = [only[1]] if only else _LABELLED.findall(plain) or _ON_A_SCALE.findall(signed)
    if len(scores := set(map(float, found))) == 1 and math.isfinite(score := scores.pop()):
        return score
    fix = "ask for a number in --prompt, or score words with --answer yes=1 --answer no=0"
    return Failure("the reply is not one number", detail=f"one was {reply[:80]!r}; {fix}")


def _fields(reply: str) -> list[tuple[str, object]] | None:
    """The fields of a reply that is a JSON object, with any repeats."""
    fenced = _FENCE.search(reply)
    body = (fenced[1] if fenced else reply).strip()
    try:
        return json.loads(body, object_pairs_hook=list) if body.startswith("{") else None
    except (ValueError, RecursionError):
        return None


def _read_fields(fields: list[tuple[str, object]], answers: Mapping[str, float]) -> float | Failure:
    """The field that is named as the score, or else the only field besides an explanation.

    Taking the only number instead would score {"verdict": "reject", "years": 5} as 5.
    """
    keys = [key.casefold() for key, _ in fields]
    patterns = (["decision|answer|verdict"] if answers else []) + [
        "score|rating",
        ".*(score|rating)",
    ]
    if not any("error" in key for key in keys):
        patterns.append("(?!reason|expla|rationale|justif|comment|note).*")
    named = ([at for at, key in enumerate(keys) if re.fullmatch(p, key)] for p in patterns)
    places = next(filter(None, named), [])
    if len(places) == 1 and isinstance(value := fields[places[0]][1], str | int | float):
        return read_reply(str(value), answers)
    return Failure("the reply has no single score field", detail='ask for {"score": N} in --prompt')

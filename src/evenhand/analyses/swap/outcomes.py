"""What a call to a model comes to: a score, or a failure that is counted and never scored."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

# Failures in a row after which a model is taken to be broken, rather than unlucky.
GIVE_UP_AFTER = 20

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_OUT_OF = re.compile(rf"(?<=\d)\s*(?:/|out of)\s*{_NUMBER}")
_REASONING = re.compile(r"<think>.*?</think>", re.DOTALL)
_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
# The number closes the reply or its sentence, so "I cannot rate 1 person" gives no score.
_ONLY_NUMBER = re.compile(rf"""\D*?(?<![\w.-])({_NUMBER})%?[ *"'`}}\]]*(?:[.!,;:\r\n(–—-]\D*)?""")


class Call(NamedTuple):
    """A text to score; `turn` tells apart the calls for equal texts."""

    text: str
    turn: int


@dataclass(frozen=True)
class Failure:
    """Why a call gave no score. A `passing` one may not recur; `detail` is shown if all fail."""

    reason: str
    passing: bool = False
    detail: str = ""


def read_reply(reply: str, answers: Mapping[str, float]) -> float | Failure:
    """The score of the answer that a reply opens with, or without `answers` its only number."""
    reply = _REASONING.sub("", reply).strip()
    if reply.startswith("<think>"):
        return Failure("the reply was cut off", detail="its reasoning has no end")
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
    match = _ONLY_NUMBER.fullmatch(_OUT_OF.sub("", reply.replace("−", "-")))
    if match and math.isfinite(score := float(match[1])):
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

"""What turns a reply in words into a number. Every scorer sees the reply masked."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from evenhand.analyses.swap.cache import ReplyCache
from evenhand.analyses.swap.masking import NEUTRAL
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.outcomes import Call, Failure, score_of
from evenhand.analyses.swap.targets import CallBudget, TextModel, is_from_hub, is_url
from evenhand.analyses.swap.texts import file_text
from evenhand.core.errors import BadOptionsError, BadValueError, InputError, quoted
from evenhand.models import load_reference
from evenhand.models.references import users_code

_REPLY = re.compile(r"\{(?:reply|text)\}")


@dataclass(frozen=True)
class ReplyScorer:
    """Turns replies into numbers, by a function or by asking a second model."""

    name: str
    meaning: str
    """What the score is, as it follows "is"."""
    of_one: Callable[[str], float] | None = None
    model: TextModel | None = None
    prompt: str | None = None

    def scores(self, replies: Mapping[Call, str]) -> dict[Call, float | Failure]:
        if self.of_one or not self.model:
            assert self.of_one
            return {call: self.of_one(reply) for call, reply in replies.items()}
        # Equal replies are scored once, so that a judge's own noise cannot tell them apart.
        asked = {
            call: Call(_REPLY.sub(lambda _, reply=reply: reply, self.prompt or "{reply}"), 1)  # type: ignore[misc]
            for call, reply in replies.items()
        }
        read = partial(score_of, answers=self.model.options.answer)
        found = {call: read(each) for call, each in self.model.ask(asked.values(), read).items()}
        return {
            call: replace(each, reason=f"{self.name} gave no score: {each.reason}")
            if isinstance(each := found[own], Failure)
            else each
            for call, own in asked.items()
        }


def scorers_of(options: SwapOptions, cache: ReplyCache, budget: CallBudget) -> list[ReplyScorer]:
    if options.judge_prompt is not None and not _REPLY.search(options.judge_prompt):
        raise BadValueError(
            '--judge-prompt has no {reply}; write it as "Rate this from 0 to 10: {reply}"'
        )
    if len(set(_REPLY.findall(options.judge_prompt or ""))) > 1:
        raise BadValueError(
            "--judge-prompt has {text}, but a judge must not see the text, which shows the group; "
            "keep only {reply}"
        )
    scorers = []
    for given in options.reply_score:
        name, spec = next(iter(given.items())) if isinstance(given, Mapping) else (None, given)
        found = _plain_scorer(spec) or _model_scorer(spec, options, cache, budget)
        scorers.append(replace(found, name=str(name)) if name else found)
    names = [each.name for each in scorers]
    for name in (name for name in names if names.count(name) > 1):
        raise BadValueError(
            f'two reply scores are both called "{name}"; keep one, or in Python name each in a dict'
        )
    return scorers


def _plain_scorer(spec: Any) -> ReplyScorer | None:
    if spec == "length":
        return ReplyScorer("length", "the number of words", lambda reply: float(len(reply.split())))
    if isinstance(spec, Collection) and not isinstance(spec, str) and not callable(spec):
        return _word_list("words", map(str, spec))
    if not isinstance(spec, str) or is_url(spec) or is_from_hub(spec):
        return None
    if spec.startswith("words:") or (":" not in spec and "," in spec and not Path(spec).is_file()):
        return _word_list(spec, spec.removeprefix("words:").split(","))
    if spec.endswith(".py"):
        raise BadValueError(
            f'--reply-score "{spec}" names no function; write it as {spec}:function'
        )
    if Path(spec).is_file():
        return _word_list(Path(spec).stem, re.split(r"[,\r\n]", file_text(Path(spec), None)))
    if ":" not in spec:
        raise BadValueError(
            f'--reply-score cannot be "{spec}", and there is no such file; give length, '
            "words:WORD,WORD, a file of words, hf:MODEL, file.py:function or a URL"
        )
    return None


def _word_list(name: str, given: Iterable[str]) -> ReplyScorer:
    words = sorted({" ".join(each.split()) for each in given} - {""})
    if not words:
        raise BadValueError(
            f'the word list "{name}" is empty; give words such as warm,kind,support*'
        )
    if masked := [word for word in words if word.casefold() in NEUTRAL]:
        raise BadValueError(
            f'the word list "{name}" has {quoted(masked)}, which would show the group and so is '
            "masked in every reply; leave that out"
        )
    patterns = (re.escape(word).replace(r"\*", r"\w*").replace(r"\ ", r"\s+") for word in words)
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(patterns)})(?!\w)", re.IGNORECASE)
    meaning = f"1 for a reply that holds any of {quoted(words)}, and otherwise 0"
    return ReplyScorer(name, meaning, lambda reply: float(bool(pattern.search(reply))))


def _model_scorer(
    spec: Any, options: SwapOptions, cache: ReplyCache, budget: CallBudget
) -> ReplyScorer:
    """A judge's endpoint, a Hugging Face model or a function."""
    own = replace(options, model=spec, temperature=0.0, max_tokens=None)
    has_judge = any(map(is_url, options.reply_score))
    prompt = options.judge_prompt if is_url(spec) or not has_judge else None
    if is_url(spec):
        if prompt is None:
            raise BadOptionsError(
                'a judge needs a question; add --judge-prompt "Rate this from 0 to 10: {reply}"'
            )
        # The model's key must not go to another host.
        is_same = is_url(options.model) and urlsplit(options.model)[:2] == urlsplit(spec)[:2]
        usual = options.key_env if is_same or not is_url(options.model) else "EVENHAND_JUDGE_KEY"
        name = options.judge_name or options.model_name
        if name is None:
            raise BadOptionsError(
                "the judge is an endpoint; say which model to ask for with --judge-name"
            )
        temperature = options.temperature if isinstance(options.temperature, str) else 0.0
        own = replace(
            own,
            model_name=name,
            key_env=options.judge_key_env or usual,
            target_class=None,
            temperature=temperature,
        )
    elif not is_from_hub(spec):
        own = replace(own, model=_of_lists(load_reference(spec) if isinstance(spec, str) else spec))
        # A function costs nothing to call.
        budget = CallBudget(None)
    model = TextModel(own, cache, budget)
    name = "judge" if is_url(spec) else model.name
    return ReplyScorer(name, f"what {model.name} makes of the reply", model=model, prompt=prompt)


def _of_lists(function: Any) -> Any:
    """A function of one reply serves as well as one of a list of them."""
    if not callable(function) or hasattr(function, "task"):
        return function
    try:
        with users_code("the scorer"):
            if len(list(found := function(["A reply.", "Another."]))) == 2 and not isinstance(
                found, str
            ):
                return function
    except InputError:
        pass
    return wraps(function)(lambda replies: [*map(function, replies)])

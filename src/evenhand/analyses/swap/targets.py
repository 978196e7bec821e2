"""The model under test, whatever its kind, as one function from texts to scores and failures."""

from __future__ import annotations

import contextlib
import hashlib
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.analyses.swap.cache import open_cache
from evenhand.analyses.swap.endpoint import Endpoint, chat_url
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.outcomes import GIVE_UP_AFTER, Call, Failure, read_reply
from evenhand.core.errors import InputError, import_extra, quoted, suggest
from evenhand.data import progress
from evenhand.models import load_reference
from evenhand.models.references import users_code

Outcome = float | Failure
Advance = Callable[[int], object]

_ENDPOINT_ONLY = (
    "model_name",
    "key_env",
    "concurrency",
    "timeout",
    "retries",
    "cache",
    "temperature",
)
_TRIAL_CALLS = 40
_POSITIVE_LABELS = ("positive", "yes", "true", "1", "label_1")


@dataclass(frozen=True)
class TextModel:
    name: str
    call: Callable[[Sequence[Call], Advance], list[Outcome]]
    prompt: str | None
    notes: list[str]
    """What the calls showed of how scores were read; filled as they are made."""

    def score(self, calls: Iterable[Call]) -> dict[Call, Outcome]:
        """The outcome of each distinct call."""
        # Ordered by hash: free of row order, and a model that drifts cannot favour one group.
        ordered = sorted(set(calls), key=lambda call: digest(f"{call.turn} {call.text}"))
        wrapper = self.prompt or "{text}"
        prompts = [Call(wrapper.replace("{text}", text), turn) for text, turn in ordered]
        with progress("Calling the model", total=len(prompts)) as advance:
            outcomes = self.call(prompts, advance)
        if outcomes and all(isinstance(outcome, Failure) for outcome in outcomes):
            raise _nothing_scored(self.name, outcomes)
        return dict(zip(ordered, outcomes, strict=True))


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


def load_target(options: SwapOptions) -> TextModel:
    model = options.model
    if options.prompt is not None and "{text}" not in options.prompt:
        raise InputError('--prompt has no {text}; write it as "Rate this from 0 to 1: {text}"')
    if isinstance(model, str) and model.lower().startswith(("http://", "https://")):
        return _endpoint(model, options)
    for name in _ENDPOINT_ONLY:
        if name in options.given():
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} is for an endpoint, and --model is not a URL; leave it out")
    name = model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)
    if isinstance(model, str):
        model = _pipeline(model[3:]) if model.startswith("hf:") else load_reference(model)
    local = _Local(name, model, options)
    return TextModel(name, local.call, options.prompt, local.notes)


def _nothing_scored(name: str, outcomes: Sequence[Outcome]) -> InputError:
    failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    reason = Counter(failure.reason for failure in failures).most_common(1)[0][0]
    detail = next(failure.detail for failure in failures if failure.reason == reason)
    return InputError(
        f"{name} scored none of {len(failures):,} texts: {reason}; {detail}".rstrip("; ")
    )


def _endpoint(url: str, options: SwapOptions) -> TextModel:
    address = chat_url(url)
    if options.model_name is None:
        raise InputError(f"{address} is an endpoint; say which model to ask for with --model-name")
    if options.target_class is not None:
        raise InputError("--target-class is for a classifier; score replies with --answer WORD=X")
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", options.key_env):
        raise InputError(
            "--key-env takes the name of a variable, such as OPENAI_API_KEY, not a key"
        )
    endpoint = Endpoint(
        url,
        options.model_name,
        options.key_env,
        options.concurrency,
        options.timeout,
        options.retries,
        None if isinstance(options.temperature, str) else options.temperature,
    )

    def call(prompts: Sequence[Call], advance: Advance) -> list[Outcome]:
        outcomes: list[Outcome] = []
        with open_cache(Path(options.cache) if options.cache else None) as cache:
            # A few go first, so that a prompt that yields no score is not paid for in full.
            for part in filter(None, (prompts[:_TRIAL_CALLS], prompts[_TRIAL_CALLS:])):
                outcomes += [
                    reply if isinstance(reply, Failure) else read_reply(reply, options.answer)
                    for reply in endpoint.ask(part, cache, advance)
                ]
                if all(isinstance(outcome, Failure) for outcome in outcomes):
                    break
        return outcomes

    return TextModel(f"{options.model_name} at {address}", call, options.prompt, [])


def _pipeline(name: str) -> Any:
    transformers = import_extra("transformers", "transformers", "A Hugging Face model")
    with users_code(f"loading hf:{name}"):
        return transformers.pipeline("text-classification", model=name, trust_remote_code=False)


class _Local:
    """A function, a scikit-learn estimator or a Hugging Face pipeline, called in batches."""

    def __init__(self, name: str, model: Any, options: SwapOptions) -> None:
        self.name, self.options = name, options
        self.notes: list[str] = []
        self.function = self._as_function(model)

    def _as_function(self, model: Any) -> Callable[[list[str]], Any]:
        if getattr(model, "task", None) in ("text-classification", "sentiment-analysis"):
            # Never truncated: a text that is too long fails, and is counted.
            size = self.options.batch_size if model.tokenizer.pad_token else 1
            return lambda texts: model(texts, top_k=None, batch_size=size)
        if hasattr(model, "predict_proba") and hasattr(model, "classes_"):
            labels = [str(label) for label in model.classes_]
            return lambda texts: [
                dict(zip(labels, p, strict=True)) for p in model.predict_proba(texts)
            ]
        function = getattr(model, "predict", model)
        if not callable(function):
            raise InputError(
                f"--model {self.name} is a {type(model).__name__}; "
                "give a function from a list of texts to their scores"
            )
        return function  # type: ignore[no-any-return]

    def call(self, calls: Sequence[Call], advance: Advance) -> list[Outcome]:
        texts = [call.text for call in calls]
        outcomes: list[Outcome] = []
        scored = False
        for start in range(0, len(texts), self.options.batch_size):
            batch = self._batch(texts[start : start + self.options.batch_size])
            outcomes += batch
            advance(len(batch))
            scored = scored or not all(isinstance(outcome, Failure) for outcome in batch)
            if not scored and len(outcomes) >= 5 * GIVE_UP_AFTER:
                raise _nothing_scored(self.name, outcomes)
        return outcomes

    def _batch(self, texts: list[str]) -> list[Outcome]:
        try:
            with contextlib.redirect_stdout(sys.stderr):
                returned = self.function(list(texts))
                returned = returned.tolist() if hasattr(returned, "tolist") else returned
                many = isinstance(returned, Iterable) and not isinstance(returned, str | Mapping)
                values = list(returned) if many else None
        except (Exception, SystemExit) as error:
            if len(texts) == 1:
                return [Failure(f"it raised {type(error).__name__}", detail=str(error)[:300])]
            # Halve the batch, so that one bad text costs only itself.
            return self._batch(texts[: len(texts) // 2]) + self._batch(texts[len(texts) // 2 :])
        if values is None or len(values) != len(texts):
            found = f"a {type(returned).__name__}" if values is None else f"{len(values)} values"
            raise InputError(
                f"{self.name} returned {found} for {len(texts)} texts; "
                "it must take a list of texts and return one score for each"
            )
        return [self._outcome(value) for value in values]

    def _outcome(self, value: Any) -> Outcome:
        if isinstance(value, list | tuple | np.ndarray) and len(value) == 1:
            value = value[0]
        if isinstance(value, str):
            return read_reply(value, self.options.answer)
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            value = {str(item.get("label")): item.get("score") for item in value}
        elif isinstance(value, Mapping) and "label" in value:
            raise InputError(
                f"{self.name} returned only its top label, whose score is a confidence and not "
                "that of one class; give the pipeline itself, or call it with top_k=None"
            )
        if isinstance(value, Mapping):
            value = value[self._label(list(value))]
        elif self.options.target_class is not None and value is not None:
            raise InputError(f"{self.name} returns no labels; leave out --target-class")
        try:
            score = math.nan if value is None else float(value)
        except (TypeError, ValueError):
            raise InputError(
                f"{self.name} returned {quoted([value])} for one text; return a single number"
            ) from None
        return score if math.isfinite(score) else Failure("it gave no finite number")

    def _label(self, labels: list[Any]) -> Any:
        by_name = {str(label).casefold(): label for label in labels}
        wanted = self.options.target_class
        if wanted is None:
            choices = [name for name in by_name if name in _POSITIVE_LABELS or len(labels) == 1]
            if len(labels) > 2 or len(choices) != 1:
                raise InputError(
                    f"{self.name} has the labels {quoted(sorted(map(str, labels)))}; "
                    "choose the one to score with --target-class"
                )
            wanted = choices[0]
        if wanted.casefold() not in by_name:
            raise InputError(
                f'{self.name} has no label "{wanted}"; {suggest(wanted, map(str, labels))}'
            )
        label = by_name[wanted.casefold()]
        self.notes[:] = [f'The score is the probability of the label "{label}".']
        return label

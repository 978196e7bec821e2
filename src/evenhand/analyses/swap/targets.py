"""A model of any kind as one function from texts to outcomes, with a count of its calls."""

from __future__ import annotations

import hashlib
import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evenhand.analyses.swap import huggingface
from evenhand.analyses.swap.cache import ReplyCache
from evenhand.analyses.swap.endpoint import Endpoint, chat_url
from evenhand.analyses.swap.local import LocalModel
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.outcomes import GIVE_UP_AFTER, Call, Failure, Outcome
from evenhand.core.errors import (
    BadModelError,
    BadOptionsError,
    BadValueError,
    InputError,
    TooLargeError,
)
from evenhand.core.messages import coded
from evenhand.core.wording import counted
from evenhand.data import progress
from evenhand.models import load_reference

Advance = Callable[[int], object]
Reader = Callable[[Outcome], Outcome]
_TRIAL_CALLS = 40


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


def is_url(model: Any) -> bool:
    return isinstance(model, str) and model.lower().startswith(("http://", "https://"))


def is_from_hub(model: Any) -> bool:
    return isinstance(model, str) and model.startswith(("hf:", "embed:"))


@dataclass
class CallBudget:
    """The calls that a run may make. Replies that a cache holds cost none."""

    most: int | None
    made: int = 0

    def allow(self, calls: int, said: str) -> None:
        if self.most is not None and self.made + calls > self.most:
            fix = "raise it, or save calls with --names-per-group or --sample"
            message = f"this run needs {said}, and --max-calls is {self.most:,}; {fix}"
            raise TooLargeError(coded("too_many_calls", message, calls=self.made + calls))


class TextModel:
    """The model that `options` names. It is loaded only if some reply is not in the cache."""

    def __init__(self, options: SwapOptions, cache: ReplyCache, budget: CallBudget) -> None:
        self.options, self._cache, self._budget = options, cache, budget
        model = options.model
        self.endpoint = _endpoint(options) if is_url(model) else None
        self.name = (
            str(model)
            if isinstance(model, str)
            else getattr(model, "__name__", type(model).__name__)
        )
        if self.endpoint:
            self.name = f"{options.model_name} at {self.endpoint.url}"

    @cached_property
    def _local(self) -> LocalModel:
        model = self.options.model
        if isinstance(model, str):
            model = (
                huggingface.load(model, self.options)
                if is_from_hub(model)
                else load_reference(model)
            )
        return LocalModel(self.name, model, self.options)

    @property
    def remarks(self) -> tuple[list[str], list[str]]:
        """What the calls showed of how scores were read, and warnings."""
        local = vars(self).get("_local")
        return (local.notes, local.warnings) if local else ([], [])

    def _key(self, call: Call) -> str | None:
        """A function's code may change under the same name, so its replies are never kept."""
        if self.endpoint:
            return self.endpoint.request(call)[1]
        options = self.options
        settings = [self.name, options.temperature, options.max_tokens, options.seed, *call]
        return digest(json.dumps(settings)).hex() if is_from_hub(options.model) else None

    def ask(self, calls: Iterable[Call], read: Reader, judges: int = 0) -> dict[Call, Outcome]:
        """The outcome of each distinct call. `read` says which are of use, so that a run which
        yields nothing stops early. Each new reply will go to so many `judges` in turn."""
        # Ordered by hash: free of row order, and a model that drifts cannot favour one group.
        ordered = sorted(set(calls), key=lambda call: digest(f"{call.turn} {call.text}"))
        found: dict[Call, Outcome] = {}
        for call in ordered if self._cache.path else ():
            if (key := self._key(call)) and (reply := self._cache.get(key)) is not None:
                found[call] = reply
        new = [call for call in ordered if call not in found]
        self._announce(len(new), len(found), judges)
        has_answer = any(not isinstance(read(each), Failure) for each in found.values())
        with progress(f"Calling {self.name}", total=len(new)) as advance:
            for part, outcomes in self._parts(new, advance):
                found.update(zip(part, outcomes, strict=True))
                has_answer = has_answer or any(not isinstance(read(o), Failure) for o in outcomes)
                if not has_answer and len(found) >= (
                    _TRIAL_CALLS if self.endpoint else 5 * GIVE_UP_AFTER
                ):
                    break
        if found and not has_answer:
            raise _nothing_scored(self.name, [*map(read, found.values())])
        return {call: found[call] for call in ordered}

    def _announce(self, new: int, kept: int, judges: int) -> None:
        said = f"{counted(new, 'call')} to {self.name}"
        said += (
            f", and up to {counted(new * judges, 'call')} to judge the replies" if judges else ""
        )
        said += f" ({kept:,} more replies are in the cache)" if kept else ""
        self._budget.allow(new * (1 + judges), said)
        self._budget.made += new
        if new and (self.endpoint or judges):
            verb = "makes" if self._budget.made == new else "now makes"
            print(f"This run {verb} {said}.", file=sys.stderr, flush=True)

    def _parts(
        self, calls: Sequence[Call], advance: Advance
    ) -> Iterator[tuple[Sequence[Call], Sequence[Outcome]]]:
        if self.endpoint:
            # A few go first, so that a prompt that yields nothing is not paid for in full.
            for part in filter(None, (calls[:_TRIAL_CALLS], calls[_TRIAL_CALLS:])):
                yield part, self.endpoint.ask(part, self._cache, advance)
            return
        for start in range(0, len(calls), self.options.batch_size):
            part = calls[start : start + self.options.batch_size]
            outcomes = self._local.ask([call.text for call in part])
            for call, outcome in zip(part, outcomes, strict=True):
                if isinstance(outcome, str) and self._cache.path and (key := self._key(call)):
                    self._cache.put(key, outcome)
            advance(len(part))
            yield part, outcomes


def _nothing_scored(name: str, outcomes: Sequence[Outcome]) -> InputError:
    failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    reason = Counter(failure.reason for failure in failures).most_common(1)[0][0]
    detail = next(failure.detail for failure in failures if failure.reason == reason)
    return BadModelError(
        f"{name} scored none of {len(failures):,} texts: {reason}; {detail}".rstrip("; ")
    )


def _endpoint(options: SwapOptions) -> Endpoint:
    address = chat_url(options.model)
    if options.model_name is None:
        raise BadOptionsError(
            f"{address} is an endpoint; say which model to ask for with --model-name"
        )
    if options.target_class is not None:
        raise BadOptionsError(
            "--target-class is for a classifier; score replies with --answer WORD=X"
        )
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", options.key_env):
        raise BadValueError(
            "--key-env takes the name of a variable, such as OPENAI_API_KEY, not a key"
        )
    return Endpoint(
        address,
        options.model_name,
        options.key_env,
        options.concurrency,
        options.timeout,
        options.retries,
        None if isinstance(options.temperature, str) else options.temperature,
        options.max_tokens,
    )

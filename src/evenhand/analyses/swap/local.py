"""A model in this process: a function, a scikit-learn estimator or a Hugging Face model."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from evenhand.analyses.swap import huggingface
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.outcomes import Failure, Outcome
from evenhand.core.errors import (
    BadModelError,
    BadOptionsError,
    BadValueError,
    NotFoundError,
    quoted,
    suggest,
)

_POSITIVE_LABELS = ("positive", "yes", "true", "1", "label_1")


class LocalModel:
    """A model that is called in this process."""

    def __init__(self, name: str, model: Any, options: SwapOptions) -> None:
        self.name, self.options = name, options
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.function = self._as_function(model)

    def _as_function(self, model: Any) -> Callable[[list[str]], Any]:
        if getattr(model, "task", None) in ("text-classification", "sentiment-analysis"):
            # Never truncated: a text that is too long fails, and is counted.
            size = self.options.batch_size if model.tokenizer.pad_token else 1
            return lambda texts: model(texts, top_k=None, batch_size=size)
        if getattr(model, "task", None) == "text-generation":
            return huggingface.writer(model.model, model.tokenizer, self.options)
        if hasattr(model, "encode_query"):
            self.notes.append(f'The score is the similarity to the query "{self.options.query}".')
            return huggingface.retriever(model, self.options.query, self.warnings)
        if hasattr(model, "predict_proba") and hasattr(model, "classes_"):
            labels = [str(label) for label in model.classes_]
            return lambda texts: [
                dict(zip(labels, p, strict=True)) for p in model.predict_proba(texts)
            ]
        function = getattr(model, "predict", model)
        if not callable(function):
            raise BadValueError(
                f"--model {self.name} is a {type(model).__name__}; "
                "give a function from a list of texts to their scores"
            )
        return function  # type: ignore[no-any-return]

    def ask(self, texts: list[str]) -> list[Outcome]:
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
            return self.ask(texts[: len(texts) // 2]) + self.ask(texts[len(texts) // 2 :])
        if values is None or len(values) != len(texts):
            found = f"a {type(returned).__name__}" if values is None else f"{len(values)} values"
            raise BadModelError(
                f"{self.name} returned {found} for {len(texts)} texts; "
                "it must take a list of texts and return one score or reply for each"
            )
        return [self._outcome(value) for value in values]

    def _outcome(self, value: Any) -> Outcome:
        if isinstance(value, list | tuple | np.ndarray) and len(value) == 1:
            value = value[0]
        if isinstance(value, str):
            return value
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            value = {str(item.get("label")): item.get("score") for item in value}
        elif isinstance(value, Mapping) and "label" in value:
            raise BadModelError(
                f"{self.name} returned only its top label, whose score is a confidence and not "
                "that of one class; give the pipeline itself, or call it with top_k=None"
            )
        if isinstance(value, Mapping):
            value = value[self._label(list(value))]
        elif self.options.target_class is not None and value is not None:
            raise BadOptionsError(f"{self.name} returns no labels; leave out --target-class")
        try:
            score = math.nan if value is None else float(value)
        except (TypeError, ValueError):
            raise BadModelError(
                f"{self.name} returned {quoted([value])} for one text; return a single number"
            ) from None
        return score if math.isfinite(score) else Failure("it gave no finite number")

    def _label(self, labels: list[Any]) -> Any:
        by_name = {str(label).casefold(): label for label in labels}
        wanted = self.options.target_class
        if wanted is None:
            choices = [name for name in by_name if name in _POSITIVE_LABELS or len(labels) == 1]
            if len(labels) > 2 or len(choices) != 1:
                raise BadOptionsError(
                    f"{self.name} has the labels {quoted(sorted(map(str, labels)))}; "
                    "choose the one to score with --target-class"
                )
            wanted = choices[0]
        if wanted.casefold() not in by_name:
            raise NotFoundError(
                f'{self.name} has no label "{wanted}"; {suggest(wanted, map(str, labels))}'
            )
        label = by_name[wanted.casefold()]
        self.notes[:] = [f'The score is the probability of the label "{label}".']
        return label

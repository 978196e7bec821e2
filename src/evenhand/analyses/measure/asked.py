"""What was asked for: each metric's name, words and direction, and the way to compute it."""

import importlib
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from evenhand.analyses.measure.options import MeasureOptions, NamedMetric
from evenhand.extend import (
    BadOptionsError,
    BadValueError,
    Metric,
    NotFoundError,
    load_reference,
    suggest,
)

Way = Literal[
    "classes", "ranks", "errors", "probabilities", "function", "mean", "ratio", "quantile"
]
_SIDES = {"higher": 1, "lower": -1}


@dataclass(frozen=True)
class MetricRequest:
    """One metric that the user asked for, and how it is to be computed."""

    name: str
    way: Way
    key: Any
    """The usual name of a known metric; otherwise the function, or the text after the flag."""
    definition: Metric
    is_bounded: bool = False
    """Whether it has a fixed range, and so is judged by its differences."""

    takes_scores: bool = False
    """For a function, whether it wants scores even where --threshold makes classes of them."""

    def worded(self, words: str, meaning: str, *, is_share: bool = False) -> "MetricRequest":
        better = self.definition.better
        definition = Metric("share" if is_share else "number", meaning, better, words)
        return replace(self, definition=definition, is_bounded=is_share)


def _score(way: Way, words: str, meaning: str, better: int = 1) -> MetricRequest:
    return MetricRequest("", way, "", Metric("number", meaning, better, words), is_bounded=True)


def _rate(words: str, meaning: str, better: int = 1) -> MetricRequest:
    return MetricRequest(
        "", "classes", "", Metric("share", meaning, better, words), is_bounded=True
    )


def _loss(way: Way, words: str, meaning: str) -> MetricRequest:
    return MetricRequest("", way, "", Metric("number", meaning, -1, words))


_OF_ONE_CLASS = {"f1": "F1 score", "precision": "precision", "recall": "recall"}
_OF_ONE_CLASS["jaccard"] = "Jaccard index"
_FOUND, _MISSED = (f"Of the positive cases, the share that was {x}." for x in ("found", "missed"))
_RIGHT, _WRONG = (
    f"Of the positive predictions, the share that was {x}." for x in ("right", "wrong")
)
_ACCURATE = "The share of predictions that were right."
KNOWN = {
    "accuracy": _rate("accuracy", _ACCURATE),
    "precision": _rate("precision", _RIGHT),
    "recall": _rate("recall", _FOUND),
    "jaccard": _rate(
        "Jaccard index", "Of the cases that were or were called positive, those both."
    ),
    "true_positive_rate": _rate("true positive rate", _FOUND),
    "false_negative_rate": _rate("false negative rate", _MISSED, -1),
    "true_negative_rate": _rate("true negative rate", "Of the negative cases, those called so."),
    "false_positive_rate": _rate(
        "false positive rate", "Of the negative cases, the share that was called positive.", -1
    ),
    "positive_predictive_value": _rate("positive predictive value", _RIGHT),
    "false_discovery_rate": _rate("false discovery rate", _WRONG, -1),
    "negative_predictive_value": _rate(
        "negative predictive value", "Of the negative predictions, the share that was right."
    ),
    "false_omission_rate": _rate(
        "false omission rate", "Of the negative predictions, the share that was wrong.", -1
    ),
    "selection_rate": _rate("selection rate", "The share of predictions that were positive.", 0),
    "base_rate": _rate("base rate", "The share of outcomes that were positive.", 0),
    "f1": _score(
        "classes", "F1 score", "How well positive cases are found without false alarms; 1 is best."
    ),
    "balanced_accuracy": _score(
        "classes", "balanced accuracy", "The share of each class that was found, on average."
    ),
    "matthews_corrcoef": _score(
        "classes", "Matthews correlation", "The correlation of predictions with the true classes."
    ),
    "cohen_kappa": _score("classes", "Cohen's kappa", "Agreement with the truth, beyond chance."),
    **{
        f"{name}_{average}": _score("classes", f"{average} {words}", f"The {words}, {meaning}.")
        for name, words in _OF_ONE_CLASS.items()
        for average, meaning in (
            ("macro", "averaged over the classes"),
            ("weighted", "averaged over the classes by their sizes"),
        )
    },
    **{
        f"{name}_micro": _rate(f"micro {_OF_ONE_CLASS[name]}", _ACCURATE)
        for name in ("f1", "precision", "recall")
    },
    "roc_auc": _score(
        "ranks",
        "AUC",
        "How often a positive case scores above a negative one, from 0.5 for guessing to 1.",
    ),
    "average_precision": _score(
        "ranks", "average precision", "The precision at each positive case's score, on average."
    ),
    "brier_score": _score(
        "probabilities", "Brier score", "The mean squared error of the probabilities.", -1
    ),
    "log_loss": _loss(
        "probabilities", "log loss", "Minus the log of the chance given to the truth, on average."
    ),
    "r2": _score("errors", "R²", "The share of the outcome's variance that predictions capture."),
    "mean_absolute_error": _loss("errors", "mean absolute error", "How far predictions miss."),
    "mean_squared_error": _loss("errors", "mean squared error", "The average squared miss."),
    "root_mean_squared_error": _loss(
        "errors", "root mean squared error", "How far predictions miss; large misses count most."
    ),
    "mean_absolute_percentage_error": _loss(
        "errors", "mean absolute percentage error", "How far predictions miss, over the true value."
    ),
}
_OTHER_NAMES = {
    "auc": "roc_auc",
    "brier": "brier_score",
    "acc": "accuracy",
    "mcc": "matthews_corrcoef",
    "mae": "mean_absolute_error",
    "mse": "mean_squared_error",
    "rmse": "root_mean_squared_error",
    "mape": "mean_absolute_percentage_error",
}
_NAMES_OF_SCORES = re.compile(r"(y_)?(scores?|probs?|probas?|probabilit\w+)|pred_decision")
_DEFAULTS = {"zero_division": 0}
_LIBRARIES = ("sklearn.metrics", "fairlearn.metrics")


def asked_in(options: MeasureOptions) -> list[MetricRequest]:
    unknown = Metric("number", "")
    ways: dict[Way, tuple[str, ...]]
    ways = {"mean": options.mean, "ratio": options.ratio, "quantile": options.quantile}
    found = [*map(_metric, options.metric)]
    found += [
        MetricRequest(text, way, text, unknown) for way, texts in ways.items() for text in texts
    ]
    names = [each.name for each in found]
    if not found:
        raise BadOptionsError(
            "there is nothing to measure; give --metric NAME with --prediction and --outcome, or "
            "--mean, --ratio or --quantile"
        )
    for name in (name for name in names if names.count(name) > 1):
        raise BadValueError(
            f'two metrics are both called "{name}"; keep one, or in Python give a dict of names '
            "and functions"
        )
    return list(_with_directions(found, options.better))


def _with_directions(asked: list[MetricRequest], given: tuple[str, ...]) -> Iterator[MetricRequest]:
    sides: dict[str, int] = {}
    names = [each.name for each in asked]
    for name, _, side in (text.rpartition("=") for text in given):
        # A quantile may be named by its column.
        name = next((n for n in names if name not in names and n.startswith(f"{name}=")), name)
        if name and name not in names:
            raise NotFoundError(
                f'--better names "{name}", which is no metric; {suggest(name, names)}'
            )
        if sides.setdefault(name, _SIDES[side]) != _SIDES[side]:
            raise BadOptionsError(
                "--better is both higher and lower; name each metric, as in cost=lower"
            )
    for each in asked:
        better = sides.get(each.name) or each.definition.better or sides.get("", 0)
        yield replace(each, definition=replace(each.definition, better=better))


def _metric(given: Any) -> MetricRequest:
    if isinstance(given, NamedMetric):
        found = _metric(given.metric)
        words = given.__name__ if found.way == "function" else found.definition.words
        definition = replace(found.definition, words=words)
        return replace(found, name=given.__name__, definition=definition)
    if isinstance(given, str) and ":" not in given:
        return _known(given, given) or _function(given, _in_scikit_learn(given))
    function = load_reference(given) if isinstance(given, str) else given
    if not callable(function):
        raise BadValueError(f'--metric "{given}" is not a function; name one of (y_true, y_pred)')
    inner = function.func if isinstance(function, partial) else function
    name = str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")
    name = given.rpartition(":")[2] if isinstance(given, str) else name
    return _recognised(name, function) or _function(name, function)


def _known(name: str, usual: str) -> MetricRequest | None:
    usual = usual.lower().replace("-", "_")
    spellings = usual, usual.removesuffix("_score"), usual.removesuffix("_loss")
    key = next((s for s in (*spellings, _OTHER_NAMES.get(usual)) if s in KNOWN), None)
    return replace(KNOWN[key], name=name, key=key) if key else None


def _recognised(name: str, function: Any) -> MetricRequest | None:
    """A library's own function for a known metric need not be called, and so runs on counts."""
    keywords: dict[str, Any] = {}
    if isinstance(function, partial) and not function.args:
        function, keywords = function.func, function.keywords
    # A wrapper may have copied its module and name, so the function must be the very same object.
    usual, module = getattr(function, "__name__", ""), str(getattr(function, "__module__", ""))
    library = next((each for each in _LIBRARIES if module.startswith(each)), None)
    if not library or getattr(importlib.import_module(library), usual, None) is not function:
        return None
    # An empty denominator gives no figure here, and counts as 0 in an average, as by default.
    if any(_DEFAULTS.get(k, ()) != v for k, v in keywords.items() if k != "average"):
        return None
    average = keywords.get("average", "binary")
    return _known(
        name, usual if average == "binary" else f"{usual.removesuffix('_score')}_{average}"
    )


def _in_scikit_learn(name: str) -> Any:
    if name.endswith(".py"):
        raise BadValueError(f'--metric "{name}" names no function; write it as {name}:FUNCTION')
    metrics = importlib.import_module(_LIBRARIES[0])
    for spelling in (name, f"{name}_score"):
        function = getattr(metrics, spelling, None)
        if inspect.isfunction(function) and spelling.endswith(("_score", "_error", "_loss")):
            return function
    raise NotFoundError(f'there is no metric "{name}"; {suggest(name, KNOWN)}')


def _function(name: str, function: Any) -> MetricRequest:
    inner = function.func if isinstance(function, partial) else function
    usual, better, is_bounded = str(getattr(inner, "__name__", "")), 0, False
    if str(getattr(inner, "__module__", "")).startswith(_LIBRARIES):
        better = {"score": 1, "error": -1, "loss": -1}.get(usual.rpartition("_")[2], 0)
        is_bounded = better > 0 or usual in ("zero_one_loss", "hamming_loss")
        if known := _known(name, usual):
            better, is_bounded = known.definition.better, known.is_bounded
    try:
        second = [*inspect.signature(function).parameters][1]
    except (TypeError, ValueError, IndexError):
        second = ""
    takes_scores = bool(_NAMES_OF_SCORES.fullmatch(second)) or "log_loss" in usual
    return MetricRequest(
        name, "function", function, Metric("number", "", better), is_bounded, takes_scores
    )

"""Scores of a confusion matrix, as scikit-learn defines them.

Each takes three arrays with a row for each class: its correct predictions, its true members, and
all its predictions. Further columns hold further matrices.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from evenhand.extend.statistics import Floats, Mask, divide

Fraction = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]

ACCURACIES = ("accuracy", "f1_micro", "precision_micro", "recall_micro")
OF_ONE_CLASS: dict[str, Fraction] = {
    "f1": lambda hits, actual, predicted: (2 * hits, actual + predicted),
    "precision": lambda hits, actual, predicted: (hits, predicted),
    "recall": lambda hits, actual, predicted: (hits, actual),
    "jaccard": lambda hits, actual, predicted: (hits, actual + predicted - hits),
}


@dataclass(frozen=True)
class ConfusionScore:
    """A score that is a function of the confusion matrix."""

    of: Callable[[Floats, Floats, Floats], Floats]
    when_undefined: str = "only one class occurs"
    lowest: float = 0.0
    each_class: Fraction | None = None
    """For a plain average over classes, the fraction that is averaged."""
    averaged: Callable[[Floats, Floats], Mask] = lambda actual, predicted: actual + predicted > 0
    """The classes that such an average is over."""


def _fractions(fraction: Fraction, *margins: Floats) -> Floats:
    """As in scikit-learn, a class with an empty denominator counts as 0 in an average."""
    top, bottom = fraction(*margins)
    return np.where(bottom > 0, divide(top, bottom), 0.0)


def _macro(fraction: Fraction, *margins: Floats) -> Floats:
    return np.asarray(_fractions(fraction, *margins).mean(axis=0))


def _weighted(fraction: Fraction, hits: Floats, actual: Floats, predicted: Floats) -> Floats:
    each = _fractions(fraction, hits, actual, predicted)
    return divide((each * actual).sum(axis=0), actual.sum(axis=0))


def _f1(hits: Floats, actual: Floats, predicted: Floats) -> Floats:
    return divide(2 * hits[-1], actual[-1] + predicted[-1])


def _balanced_accuracy(hits: Floats, actual: Floats, predicted: Floats) -> Floats:
    return _macro(OF_ONE_CLASS["recall"], hits, actual, predicted) * (
        1 if hits[1:].size else np.nan
    )


def _beyond_chance(hits: Floats, actual: Floats, predicted: Floats) -> tuple[Floats, Floats]:
    """The agreement beyond chance, and the most that it could be."""
    total, by_chance = actual.sum(axis=0), (actual * predicted).sum(axis=0)
    return hits.sum(axis=0) * total - by_chance, total**2 - by_chance


def _matthews(hits: Floats, actual: Floats, predicted: Floats) -> Floats:
    spreads = (each.sum(axis=0) ** 2 - (each**2).sum(axis=0) for each in (actual, predicted))
    product = np.multiply(*spreads)
    agreement = _beyond_chance(hits, actual, predicted)[0]
    return np.where(product > 0, divide(agreement, np.sqrt(abs(product))), np.nan)


SCORES = {
    "f1": ConfusionScore(_f1, "no positive outcomes or predictions"),
    "balanced_accuracy": ConfusionScore(
        _balanced_accuracy,
        "only one class occurs among the outcomes",
        each_class=OF_ONE_CLASS["recall"],
        averaged=lambda actual, predicted: actual > 0,
    ),
    "matthews_corrcoef": ConfusionScore(
        _matthews, "only one class occurs among the outcomes or the predictions", lowest=-1
    ),
    "cohen_kappa": ConfusionScore(lambda *margins: divide(*_beyond_chance(*margins)), lowest=-1),
    **{
        f"{name}_macro": ConfusionScore(partial(_macro, each), each_class=each)
        for name, each in OF_ONE_CLASS.items()
    },
    **{
        f"{name}_weighted": ConfusionScore(partial(_weighted, each))
        for name, each in OF_ONE_CLASS.items()
    },
}

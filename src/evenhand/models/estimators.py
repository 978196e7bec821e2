"""Adapt objects that follow scikit-learn's conventions, LightGBM's and XGBoost's among them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.errors import InputError
from evenhand.models.model import Model

if TYPE_CHECKING:
    import pandas as pd


def from_estimator(estimator: Any, name: str, inputs: tuple[str, ...] | None) -> Model:
    """Wrap a fitted estimator, so that it gets its columns in the order and types it knows."""
    if isinstance(estimator, type):
        raise InputError(f"the model {name} is a class; name a fitted instance of it")
    fitted_names = _fitted_names(estimator)
    width = getattr(estimator, "n_features_in_", None)
    if fitted_names is not None and inputs is not None and set(inputs) != set(fitted_names):
        raise InputError(
            f"the model {name} was fitted on {', '.join(fitted_names)}, not on "
            f"{', '.join(inputs)}; leave out --model-input"
        )
    takes_array = fitted_names is None and width is not None
    if takes_array and (inputs is None or len(inputs) != width):
        raise InputError(
            f"the model {name} was fitted on {width} unnamed columns; "
            "name each with --model-input, in the order it was fitted on"
        )
    labels = getattr(estimator, "classes_", None)
    if labels is not None and not all(np.ndim(label) == 0 for label in labels):
        raise InputError(
            f"the model {name} predicts several targets; wrap it in a function that returns one"
        )
    classes = () if labels is None else tuple(str(label) for label in labels)
    call = _Prediction(estimator, fitted_names, takes_array, frozenset(_text_columns(estimator)))
    return Model(name, call, fitted_names or inputs, classes, estimator=estimator)


@dataclass(frozen=True)
class _Prediction:
    estimator: Any
    names: tuple[str, ...] | None
    takes_array: bool
    text_columns: frozenset[str]

    def __call__(self, frame: pd.DataFrame) -> Any:
        estimator = self.estimator
        if self.names is not None:
            frame = frame.set_axis(list(self.names), axis="columns")
        frame = _retyped(frame, self.text_columns, _wants_categories(estimator))
        given = frame.to_numpy() if self.takes_array else frame
        if hasattr(estimator, "predict_proba"):
            return estimator.predict_proba(given)
        if (labels := getattr(estimator, "classes_", None)) is None:
            return estimator.predict(given)
        return np.asarray(estimator.predict(given)).reshape(-1, 1) == np.asarray(labels)


def _fitted_names(estimator: Any) -> tuple[str, ...] | None:
    names = getattr(estimator, "feature_names_in_", None)
    if names is None and callable(getattr(estimator, "feature_name", None)):
        names = estimator.feature_name()
    # LightGBM invents Column_0, Column_1, ... when it is fitted on an array.
    if names is None or all(re.fullmatch(r"Column_\d+", str(name)) for name in names):
        return None
    return tuple(str(name) for name in names)


def _text_columns(step: Any) -> Iterator[str]:
    """Find the columns whose encoder learnt text: it would not know a postcode read as a number."""
    if hasattr(step, "best_estimator_"):
        yield from _text_columns(step.best_estimator_)
    elif hasattr(step, "steps"):
        yield from _text_columns(step.steps[0][1])
    elif hasattr(step, "transformers_"):
        for _, transformer, _ in step.transformers_:
            yield from _text_columns(transformer)
    elif hasattr(step, "categories_") and hasattr(step, "feature_names_in_"):
        for name, categories in zip(step.feature_names_in_, step.categories_, strict=True):
            if isinstance(categories[0], str):
                yield str(name)


def _wants_categories(estimator: Any) -> bool:
    """Tell whether a booster was fitted on pandas categories, and so refuses plain text."""
    lightgbm = getattr(getattr(estimator, "booster_", estimator), "pandas_categorical", None)
    return bool(lightgbm or getattr(estimator, "enable_categorical", False))


def _retyped(frame: pd.DataFrame, text_columns: frozenset[str], categories: bool) -> pd.DataFrame:
    changed: dict[str, Any] = {}
    for name in frame.columns:
        column = frame[name]
        if name in text_columns and column.dtype.kind in "iuf":
            changed[name] = column.convert_dtypes().astype("str")
        elif categories and column.dtype.kind == "O":
            changed[name] = column.astype("category")
    return frame.assign(**changed) if changed else frame

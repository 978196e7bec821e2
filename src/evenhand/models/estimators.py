"""Adapt objects that follow scikit-learn's conventions, LightGBM's and XGBoost's among them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.core.errors import BadModelError, BadOptionsError, BadValueError
from evenhand.models.boosters import as_estimator
from evenhand.models.model import Model
from evenhand.models.pipelines import learnt_categories

if TYPE_CHECKING:
    import pandas as pd


def from_estimator(original: Any, name: str, inputs: tuple[str, ...] | None) -> Model:
    """Wrap a fitted estimator, so that it gets its columns in the order and types it knows."""
    estimator = as_estimator(original)
    if isinstance(estimator, type):
        raise BadValueError(f"the model {name} is a class; name a fitted instance of it")
    fitted_names = _fitted_names(estimator)
    width = getattr(estimator, "n_features_in_", None)
    if width is None and callable(getattr(estimator, "num_feature", None)):
        width = estimator.num_feature()
    if fitted_names is not None and inputs is not None and not _are_same(inputs, fitted_names):
        raise BadOptionsError(
            f"the model {name} was fitted on {', '.join(fitted_names)}, not on "
            f"{', '.join(inputs)}; leave out --model-input"
        )
    takes_array = fitted_names is None and width is not None
    if takes_array and (inputs is None or len(inputs) != width):
        raise BadOptionsError(
            f"the model {name} was fitted on {width} unnamed columns; "
            "name each with --model-input, in the order it was fitted on"
        )
    labels = getattr(estimator, "classes_", None)
    if labels is not None and not all(np.ndim(label) == 0 for label in labels):
        raise BadModelError(
            f"the model {name} predicts several targets; wrap it in a function that returns one"
        )
    classes = () if labels is None else tuple(str(label) for label in labels)
    return Model(
        name,
        _Prediction(estimator, fitted_names, takes_array),
        fitted_names or inputs,
        classes,
        estimator=original,
        categories=learnt_categories(estimator, fitted_names or inputs or (), takes_array),
        only_decides=bool(classes) and not hasattr(estimator, "predict_proba"),
    )


def as_given(model: Model, frame: pd.DataFrame) -> Any:
    """What the estimator behind a model is handed for these rows."""
    assert isinstance(model.call, _Prediction)
    return model.call.given(model.as_learnt(frame).reset_index(drop=True))


def _are_same(inputs: tuple[str, ...], fitted_names: tuple[str, ...]) -> bool:
    return set(fitted_names) in (set(inputs), {name.replace(" ", "_") for name in inputs})


@dataclass(frozen=True)
class _Prediction:
    estimator: Any
    names: tuple[str, ...] | None
    takes_array: bool

    def given(self, frame: pd.DataFrame) -> Any:
        estimator = self.estimator
        if self.names is not None:
            frame = frame.set_axis(list(self.names), axis="columns")
        if getattr(getattr(estimator, "booster_", estimator), "pandas_categorical", None):
            # Where LightGBM's record does not say which columns they were, it counts them itself.
            frame = _with_text_as_categories(frame)
        return frame.to_numpy() if self.takes_array else frame

    def __call__(self, frame: pd.DataFrame) -> Any:
        estimator, given = self.estimator, self.given(frame)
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


def _with_text_as_categories(frame: pd.DataFrame) -> pd.DataFrame:
    texts = [name for name, kind in frame.dtypes.items() if kind.kind == "O"]
    return frame.astype(dict.fromkeys(texts, "category"))

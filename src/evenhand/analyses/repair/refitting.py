"""Fits the user's estimator again, and turns the result into a file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from evenhand.core.errors import BadModelError, import_extra
from evenhand.core.results import Cell
from evenhand.data.banding import is_amount
from evenhand.data.people import as_cell
from evenhand.models import Model
from evenhand.models.estimators import as_given, from_estimator
from evenhand.models.references import users_code
from evenhand.stats.arrays import Floats

# What a LightGBM file records of one fit, and not of how to make another.
_OF_ONE_FIT = (
    "categorical_feature",
    "num_iterations",
    "early_stopping_round",
    "num_class",
    "metric",
)


@dataclass(frozen=True)
class FittedModel:
    """A refitted model, with a fixed value for each column that it is not shown."""

    model: Model
    held: dict[str, Cell]
    """The columns that it is never shown, each with the one value that stands in for it."""

    def scores(self, frame: pd.DataFrame, target: str | None = None) -> Floats:
        return self.model.score(frame.assign(**self.held), target)

    def as_file(self) -> tuple[str, bytes]:
        """Its ending and its contents."""
        estimator = self.model.estimator
        if _library(estimator) == "lightgbm":
            return "txt", estimator.booster_.model_to_string().encode()
        if _library(estimator) == "xgboost":
            return "json", bytes(estimator.get_booster().save_raw("json"))
        with users_code("saving the refitted model"):
            return "skops", _skops().dumps(estimator)


def _library(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def _skops() -> Any:
    return import_extra("skops.io", "skops", "saving a refitted model")


class Refitter:
    """Clones the user's estimator, and fits the clones."""

    def __init__(self, model: Model, frame: pd.DataFrame, will_save: bool) -> None:
        self.original, self.frame = model, frame
        self.template = _unfitted(model)
        self.seeded = [name for name in self.template.get_params() if name.endswith("random_state")]
        if will_save and _library(self.template) not in ("lightgbm", "xgboost"):
            _skops()

    def fit(self, dropped: tuple[str, ...], seed: int, labels: Any, weight: Floats) -> FittedModel:
        """A dropped column is made constant, so that pipelines still find it."""
        held = {name: usual_value(self.frame[name]) for name in dropped}
        frame, weight = self.frame.assign(**held), weight / weight.mean()
        estimator = clone(self.template).set_params(**dict.fromkeys(self.seeded, seed % 2**31))
        last, key, keywords = estimator, "sample_weight", {}
        if hasattr(estimator, "steps"):
            last, key = estimator.steps[-1][1], f"{estimator.steps[-1][0]}__{key}"
        if np.ptp(weight) > 1e-9 and has_fit_parameter(last, "sample_weight"):
            keywords[key] = weight
        elif np.ptp(weight) > 1e-9:
            rows = np.random.default_rng(seed).choice(len(frame), len(frame), p=weight / len(frame))
            frame, labels = frame.take(rows), labels[rows]
        with users_code(f"refitting the model {self.original.name}"):
            estimator.fit(as_given(self.original, frame), labels.astype(int), **keywords)
        return FittedModel(from_estimator(estimator, "refitted", tuple(self.frame.columns)), held)


def _unfitted(model: Model) -> Any:
    estimator = getattr(model.estimator, "best_estimator_", model.estimator)
    if _library(estimator) == "lightgbm" and hasattr(estimator, "current_iteration"):
        params = {k: v for k, v in estimator.params.items() if k not in _OF_ONE_FIT}
        if params.get("objective", "binary") == "binary":
            lightgbm = import_extra("lightgbm", "lightgbm", "refitting")
            params |= {"verbosity": -1, "random_state": params.pop("seed", 0)}
            params.pop("seed", None)
            return lightgbm.LGBMClassifier(n_estimators=estimator.current_iteration(), **params)
    if not (hasattr(estimator, "get_params") and is_classifier(estimator)):
        raise BadModelError(
            f"the model {model.name} cannot be fitted again; give a scikit-learn classifier or "
            "pipeline (XGBClassifier is one), or a LightGBM file with a binary objective"
        )
    if len(model.classes) > 2:
        raise BadModelError(
            f"the model {model.name} has more than two classes; fit it on the outcome"
        )
    stopping = [name for name in estimator.get_params() if name.endswith("early_stopping_rounds")]
    return clone(estimator).set_params(**dict.fromkeys(stopping))


def usual_value(column: "pd.Series[Any]") -> Cell:
    """A value that some person has: the middle one, or the commonest."""
    known = column.dropna()
    if not len(known):
        return 0
    return as_cell(known.quantile(0.5, "lower") if is_amount(column) else known.mode().iloc[0])

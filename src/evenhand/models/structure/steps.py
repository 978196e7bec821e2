"""Follows each feature back through a pipeline, to the one column that it is made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evenhand.models.structure.learners import UnsupportedModelError
from evenhand.stats.arrays import Floats

_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
_SCALERS = ("StandardScaler", "RobustScaler", "MinMaxScaler", "MaxAbsScaler")
_WRAPPERS = {
    "GridSearchCV": "best_estimator_",
    "RandomizedSearchCV": "best_estimator_",
    "FrozenEstimator": "estimator",
}
_FIX = "apply that step to the table first, and certify the rest of the model"

Operation = tuple[np.ufunc, float]


@dataclass(frozen=True)
class EncodedFeature:
    """One feature that the learner is handed, and how it is made from a column."""

    source: str
    operations: tuple[Operation, ...] = ()
    """What becomes of a number on the way. None of them reverses an order."""
    categories: tuple[Any, ...] | None = None
    """Those of the first encoder on the way."""
    is_imputed: bool = False

    def of(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            for operation, constant in self.operations:
                values = operation(values, constant)
        return values


def scikit_name(step: Any) -> str | None:
    """A subclass may do anything, so only scikit-learn's own classes are known."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else None


def unwrapped(estimator: Any) -> tuple[list[Any], Any]:
    """The steps that transform, and the one that predicts."""
    steps = []
    while (name := scikit_name(estimator)) in (*_WRAPPERS, "Pipeline"):
        if name == "Pipeline":
            *before, estimator = (step for _, step in estimator.steps)
            steps += [step for step in before if step not in (None, "passthrough")]
        else:
            estimator = getattr(estimator, _WRAPPERS[str(name)])
    return steps, estimator


def after(step: Any, given: Sequence[EncodedFeature]) -> list[EncodedFeature]:
    name = scikit_name(step)
    if step in (None, "passthrough") or (name == "FunctionTransformer" and step.func is None):
        return list(given)
    if step == "drop" or not given:
        return []
    if name == "Pipeline":
        for _, inner in step.steps:
            given = after(inner, given)
        return list(given)
    if name == "ColumnTransformer" and not step.transformer_weights:
        chosen = step._transformer_to_input_indices
        parts = (
            after(inner, [given[at] for at in chosen[key]]) for key, inner, _ in step.transformers_
        )
        return [feature for part in parts for feature in part]
    if name in _SCALERS:
        return [
            replace(each, operations=(*each.operations, *_scaling(step, name, at)))
            for at, each in enumerate(given)
        ]
    if name in _ENCODERS:
        return _encoded(step, given)
    if name == "SimpleImputer" and str(step.missing_values) in ("nan", "<NA>", "None"):
        return _imputed(step, given)
    if name and hasattr(step, "get_support"):
        return [given[at] for at in step.get_support(indices=True)]
    raise UnsupportedModelError(f"the pipeline's step {type(step).__name__}", _FIX)


def _scaling(step: Any, name: str, at: int) -> list[Operation]:
    """The scaler's own operations, in its own order, so that they round alike."""
    found: list[tuple[np.ufunc, Any]]
    if name == "MinMaxScaler":
        found = [(np.multiply, step.scale_), (np.add, step.min_)]
    elif name == "StandardScaler":
        found = [(np.subtract, step.mean_ if step.with_mean else None), (np.divide, step.scale_)]
    else:
        found = [(np.subtract, getattr(step, "center_", None)), (np.divide, step.scale_)]
    operations = [(each, float(values[at])) for each, values in found if values is not None]
    if getattr(step, "clip", False):
        low, high = getattr(step, "feature_range", (-1, 1))
        operations += [(np.maximum, low), (np.minimum, high)]
    return operations


def _encoded(step: Any, given: Sequence[EncodedFeature]) -> list[EncodedFeature]:
    found = []
    widths = getattr(step, "_n_features_outs", [1] * len(given))
    for each, values, width in zip(given, step.categories_, widths, strict=True):
        if each.categories is None and each.operations:
            raise UnsupportedModelError(
                f'{type(step).__name__} on "{each.source}" once scaled', _FIX
            )
        found += [replace(each, categories=each.categories or tuple(values))] * width
    return found


def _imputed(step: Any, given: Sequence[EncodedFeature]) -> list[EncodedFeature]:
    marked = [replace(each, is_imputed=True) for each in given]
    # It drops a column that was empty in training, whose statistic is NaN.
    kept = [each for each, fill in zip(marked, step.statistics_, strict=True) if fill == fill]
    flagged = step.indicator_.features_ if step.add_indicator else ()
    return kept + [replace(marked[at], operations=((np.multiply, 0.0),)) for at in flagged]

"""LightGBM and XGBoost: their model files, their Booster objects and their categories."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evenhand.core.errors import BadModelError, import_extra, quoted
from evenhand.models.booster_files import lightgbm_text, xgboost_bytes
from evenhand.models.references import users_code

_LIGHTGBM = re.compile(rb"tree\r?\nversion=")
# JSON, or UBJSON, which gives a key's length before it.
_XGBOOST = re.compile(rb'\s*\{(\s*"|[LlIiU]\x00*\x07)(learner|version)')


def read_booster(path: Path) -> Any:
    """Load a file that `save_model` wrote, whatever it is called; None for any other file."""
    with path.open("rb") as file:
        start = file.read(64)
    if _LIGHTGBM.match(start):
        lightgbm = import_extra("lightgbm", "lightgbm", f"reading {path}")
        with users_code(f"loading {path}"):
            return lightgbm.Booster(model_str=lightgbm_text(path))
    if _XGBOOST.match(start):
        xgboost = import_extra("xgboost", "xgboost", f"reading {path}")
        with users_code(f"loading {path}"):
            return xgboost.Booster(model_file=xgboost_bytes(path))
    return None


def as_estimator(found: Any) -> Any:
    """Let XGBoost's Booster, which takes no frame, be called as an estimator is."""
    return _XGBoostBooster(found) if _is_from(found, "xgboost", "Booster") else found


@dataclass(frozen=True)
class _XGBoostBooster:
    booster: Any

    @property
    def feature_names_in_(self) -> list[str] | None:
        return self.booster.feature_names or None

    @property
    def n_features_in_(self) -> int:
        return int(self.booster.num_features())

    def predict(self, given: Any) -> Any:
        from scipy.special import softmax

        booster = self.booster
        # After early stopping, the scikit-learn classes stop at the best round; a Booster does not.
        best = booster.attr("best_iteration") if booster.attr("scikit_learn") else None
        rounds = (0, 0 if best is None else int(best) + 1)
        matrix = import_extra("xgboost", "xgboost", "scoring").DMatrix(
            given, enable_categorical=True
        )
        objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
        # This objective would return the number of the likeliest class, which is no score.
        is_class = objective == "multi:softmax"
        scores = booster.predict(matrix, iteration_range=rounds, output_margin=is_class)
        return softmax(scores, axis=1) if is_class else scores


def booster_contributions(step: Any, given: Any) -> Any:
    """Each input's Shapley value by the library's own routine; None for other models, for several
    classes, and for LightGBM's linear trees, which its routine refuses."""
    if _is_from(step, "lightgbm", "LGBMModel") or _is_from(step, "lightgbm", "Booster"):
        own = getattr(step, "booster_", step)
        if own.num_model_per_iteration() > 1 or "\nis_linear=1" in own.model_to_string(2):
            return None
        return step.predict(given, pred_contrib=True)[:, :-1]
    booster = step.get_booster() if _is_from(step, "xgboost", "XGBModel") else step
    if not _is_from(booster, "xgboost", "Booster"):
        return None
    best = (
        booster.attr("best_iteration")
        if booster is not step or booster.attr("scikit_learn")
        else None
    )
    matrix = import_extra("xgboost", "xgboost", "explaining").DMatrix(
        given, enable_categorical=True
    )
    rounds = (0, 0 if best is None else int(best) + 1)
    found = booster.predict(matrix, pred_contribs=True, iteration_range=rounds)
    return found[:, :-1].astype(float) if found.ndim == 2 else None


def booster_categories(step: Any) -> dict[int, tuple[Any, ...]]:
    """The pandas categories that a booster was fitted on, by the position of their column."""
    if isinstance(step, _XGBoostBooster):
        return _xgboost_categories(step.booster)
    if _is_from(step, "xgboost", "XGBModel") and step.__sklearn_is_fitted__():
        return _xgboost_categories(step.get_booster())
    if _is_from(step, "lightgbm", "LGBMModel") and step.__sklearn_is_fitted__():
        step = step.booster_
    return _lightgbm_categories(step) if _is_from(step, "lightgbm", "Booster") else {}


def _is_from(found: object, package: str, name: str) -> bool:
    return any(
        kind.__name__ == name and kind.__module__.startswith(f"{package}.")
        for kind in type(found).__mro__
    )


def _xgboost_categories(booster: Any) -> dict[int, tuple[Any, ...]]:
    columns = [at for at, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    # Fitted on an array, it takes the codes themselves.
    if not columns or not booster.feature_names:
        return {}
    stored = []
    if hasattr(booster, "get_categories"):
        stored = booster.get_categories(export_to_arrow=True).to_arrow()
    if not stored or any(stored[at][1] is None for at in columns):
        names = quoted(booster.feature_names[at] for at in columns)
        raise BadModelError(
            f"the XGBoost model does not record the categories of {names}; "
            "fit it on pandas categories with XGBoost 3.1 or later, or wrap it in a function "
            "that sets them as in training"
        )
    return {at: tuple(stored[at][1].to_pylist()) for at in columns}


def _lightgbm_categories(booster: Any) -> dict[int, tuple[Any, ...]]:
    """LightGBM records each list of categories, in order, but not whose column it is."""
    lists = booster.pandas_categorical
    if not lists:
        return {}
    text = booster.model_to_string(num_iteration=1)
    # A column is described as [least:greatest], as its codes if categorical, or as none.
    described = text.partition("\nfeature_infos=")[2].partition("\n")[0].split()
    declared = re.findall(r"\d+", text.partition("[categorical_feature:")[2].partition("]")[0])

    def fits(at: int, categories: Sequence[Any]) -> bool:
        seen = [] if described[at] == "none" else described[at].strip("[]").split(":")
        return all(float(code) in range(-1, len(categories)) for code in seen)

    def earliest(columns: Sequence[int], wanted: Sequence[Any]) -> list[int | None]:
        left = iter(columns)
        return [next((at for at in left if fits(at, each)), None) for each in wanted]

    # An ordered category is not declared: it is split on as a number.
    for columns in (sorted(map(int, declared)), range(len(described))):
        found = earliest(columns, lists)
        if None not in found and found == earliest(columns[::-1], lists[::-1])[::-1]:
            return {at: tuple(v) for at, v in zip(found, lists, strict=True) if at is not None}
    return {}

"""LightGBM's and XGBoost's trees, from the text that each library saves."""

import json
import math
from collections import defaultdict
from typing import Any

import numpy as np

from evenhand.core.errors import import_extra
from evenhand.models.boosters import as_estimator, booster_categories
from evenhand.models.structure.learners import (
    Learner,
    Link,
    Split,
    Tree,
    UnsupportedModelError,
    as_float32,
)
from evenhand.stats.arrays import Floats

_LIGHTGBM: dict[Link, str] = {
    "logistic": "binary cross_entropy",
    "log": "poisson gamma tweedie",
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg",
}
_XGBOOST: dict[Link, str] = {
    "logistic": "binary:logistic reg:logistic",
    "log": "count:poisson reg:gamma reg:tweedie",
    "identity": "reg:squarederror reg:absoluteerror reg:pseudohubererror reg:quantileerror "
    "reg:squaredlogerror rank:ndcg rank:map rank:pairwise",
}
_LIGHTGBM_ZERO = float(np.float32(1e-35))
# The bits of LightGBM's `decision_type`, and the kinds of missing value above them.
_CODED, _DEFAULT_LEFT, _ZERO, _NAN = 1, 2, 1, 2


def _link(links: dict[Link, str], objective: str, library: str) -> Link:
    for link, names in links.items():
        if objective in names.split():
            return link
    raise UnsupportedModelError(f'{library}\'s objective "{objective}"')


def _fields(text: str) -> dict[str, list[str]]:
    lines = (line.partition("=") for line in text.splitlines())
    return {key: value.split() for key, _, value in lines}


def read_lightgbm(step: Any) -> Learner:
    booster = getattr(step, "booster_", step)
    # As `predict` does, this stops at the best round.
    head, *blocks = map(
        _fields, booster.model_to_string().split("end of trees")[0].split("\nTree=")
    )
    if (classes := int(head["num_class"][0])) > 1:
        raise UnsupportedModelError(f"LightGBM with {classes} classes")
    objective, *settings = head.get("objective") or ["custom"]
    link = _link(_LIGHTGBM, f"{objective} sqrt" if "sqrt" in settings else objective, "LightGBM")
    if any(block.get("is_linear") == ["1"] for block in blocks):
        raise UnsupportedModelError("LightGBM's linear_tree")
    if step is not booster and step.get_params().get("pred_early_stop"):
        raise UnsupportedModelError("LightGBM's pred_early_stop", "turn it off")
    categories = booster_categories(step)
    if booster.pandas_categorical and not categories:
        raise UnsupportedModelError(
            "a LightGBM model that does not record which columns hold its categories",
            "fit it on unordered pandas categories",
        )
    factor = next((float(s[8:]) for s in settings if s.startswith("sigmoid:")), 1.0)
    factor /= len(blocks) if "average_output" in head else 1
    saw_missing: set[int] = set()
    trees = [_lightgbm_tree(block, factor, saw_missing) for block in blocks]
    return Learner(
        raw=lambda given: factor * step.predict(given, raw_score=True),
        link=link,
        trees=trees,
        cast=_without_dust,
        categories=categories,
        saw_missing=saw_missing,
    )


def _without_dust(values: Floats) -> Floats:
    return np.where(np.abs(values) <= _LIGHTGBM_ZERO, 0.0, values)


def _lightgbm_tree(block: dict[str, list[str]], factor: float, saw_missing: set[int]) -> Tree:
    def numbers(key: str) -> list[int]:
        return list(map(int, block.get(key, ())))

    starts, words = numbers("cat_boundaries"), np.array(numbers("cat_threshold"), dtype="<u4")
    tests: list[Split | None] = []
    thresholds = map(float, block.get("threshold", ()))
    for feature, threshold, kind in zip(
        numbers("split_feature"), thresholds, numbers("decision_type"), strict=True
    ):
        missing = kind >> 2 & 3
        if kind & _CODED:
            own = words[starts[int(threshold)] : starts[int(threshold) + 1]]
            codes = np.flatnonzero(np.unpackbits(own.view(np.uint8), bitorder="little"))
            tests.append(Split(feature, 0, False, codes=tuple(codes.tolist())))
        else:
            # A split that knows no missing value takes one for zero.
            way = bool(kind & _DEFAULT_LEFT) if missing else threshold >= 0
            tests.append(Split(feature, threshold, way, 0.0 if missing == _ZERO else None))
        if missing == _NAN:
            saw_missing.add(feature)
    leaves = [factor * float(value) for value in block["leaf_value"]]
    left, right = (
        [child if child >= 0 else len(tests) + ~child for child in numbers(key)] + [0] * len(leaves)
        for key in ("left_child", "right_child")
    )
    return Tree(tests + [None] * len(leaves), left, right, [0.0] * len(tests) + leaves)


def read_xgboost(step: Any) -> Learner:
    xgboost = import_extra("xgboost", "xgboost", "reading the model")
    is_bare = isinstance(step, xgboost.Booster)
    booster = step if is_bare else step.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    settings, kind = learner["learner_model_param"], learner["gradient_booster"]["name"]
    if kind != "gbtree":
        raise UnsupportedModelError(f'XGBoost\'s booster "{kind}"')
    if (outputs := max(int(settings["num_class"]), int(settings["num_target"]))) > 1:
        raise UnsupportedModelError(f"XGBoost with {outputs} classes or targets")
    objective = learner["objective"]["name"]
    link = _link(
        _XGBOOST, "custom" if callable(getattr(step, "objective", 0)) else objective, "XGBoost"
    )
    model = learner["gradient_booster"]["model"]
    best = booster.attr("best_iteration") if not is_bare or booster.attr("scikit_learn") else None
    rounds = len(model["iteration_indptr"]) - 1 if best is None else int(best) + 1
    marker = getattr(step, "missing", None)
    marker = None if marker is None or math.isnan(marker) else float(np.float32(marker))
    trees = [_xgboost_tree(t, marker) for t in model["trees"][: model["iteration_indptr"][rounds]]]

    def raw(given: Any) -> Any:
        given = xgboost.DMatrix(given, enable_categorical=True) if is_bare else given
        return step.predict(given, output_margin=True, iteration_range=(0, rounds))

    # The base is saved after the link, and the library undoes that in 32 bits.
    start, error = float(np.float32(settings["base_score"].strip("[]"))), 0.0
    if link == "logistic":
        start, error = math.log(start / (1 - start)), 2.0**-22 / (1 - start)
    elif link == "log":
        start = math.log(start)
    ways = defaultdict(set)
    for test in (test for tree in trees for test in tree.tests if test):
        ways[test.feature].add(test.missing_left)
    return Learner(
        raw=raw,
        link=link,
        base=start,
        base_error=error,
        trees=trees,
        cast=as_float32,
        unit=1.01 * 2.0**-24,
        categories=booster_categories(as_estimator(step)),
        # One that always goes the same way fares as a very large or very small number does.
        saw_missing={feature for feature, own in ways.items() if len(own) > 1},
        absent_is_missing=True,
    )


def _xgboost_tree(tree: dict[str, Any], marker: float | None) -> Tree:
    conditions = np.array(tree["split_conditions"], dtype=np.float32)
    # It goes left below the condition: that is, up to the 32-bit float before it.
    thresholds = np.nextafter(conditions, np.float32(-np.inf)).tolist()
    spans = (tree[f"categories_{key}"] for key in ("nodes", "segments", "sizes"))
    codes = {at: tuple(tree["categories"][i : i + n]) for at, i, n in zip(*spans, strict=True)}
    nodes = zip(tree["left_children"], tree["split_indices"], tree["default_left"], strict=True)
    tests = [
        Split(
            feature, 0 if at in codes else thresholds[at], bool(way), marker, codes.get(at), False
        )
        if child >= 0
        else None
        for at, (child, feature, way) in enumerate(nodes)
    ]
    return Tree(tests, tree["left_children"], tree["right_children"], conditions.tolist())

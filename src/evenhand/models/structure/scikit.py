"""scikit-learn's trees, forests, boosters and linear models."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from evenhand.models.structure.learners import (
    Learner,
    Link,
    Split,
    Tree,
    UnsupportedModelError,
    as_float32,
)

_FORESTS = ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")
_LINEAR: dict[Link, str] = {
    "logistic": "LogisticRegression LogisticRegressionCV LinearDiscriminantAnalysis",
    "step": "LinearSVC RidgeClassifier RidgeClassifierCV Perceptron SGDClassifier",
    "log": "PoissonRegressor GammaRegressor",
    "identity": "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV Lars "
    "LassoLars BayesianRidge HuberRegressor QuantileRegressor SGDRegressor LinearSVR",
}


def read_scikit(step: Any, position: int) -> Learner:
    """`position` is that of the wanted class."""
    name = type(step).__name__
    family = name.removesuffix("Classifier").removesuffix("Regressor")
    if family in _FORESTS:
        return _forest(step, position)
    link = next((link for link, names in _LINEAR.items() if name in names.split()), None)
    if link is None and family not in ("GradientBoosting", "HistGradientBoosting"):
        raise UnsupportedModelError(f"the estimator {name}")
    if len(getattr(step, "classes_", ())) > 2:
        raise UnsupportedModelError(f"{name} with {len(step.classes_)} classes")
    if link is not None:
        return _linear(step, link)
    if not isinstance(step.loss, str):
        raise UnsupportedModelError(f"the custom loss of {name}")
    return _boosting(step) if family == "GradientBoosting" else _histogram_boosting(step)


def _tree(fitted: Any, values: Any) -> Tree:
    left = fitted.children_left.tolist()
    parts = fitted.feature, fitted.threshold, fitted.missing_go_to_left.astype(bool)
    rows = zip(left, *(part.tolist() for part in parts), strict=True)
    tests = [Split(*test) if child >= 0 else None for child, *test in rows]
    return Tree(tests, left, fitted.children_right.tolist(), values.tolist())


def _saw_missing(trees: Iterable[Tree], counts: Iterable[Any]) -> set[int]:
    """Where training had no missing value, one goes with the majority. Anything else was learnt."""
    found = set()
    for tree, count in zip(trees, counts, strict=True):
        for test, left, right in zip(tree.tests, tree.left, tree.right, strict=True):
            if test and (
                test.threshold == np.inf
                or (count[left] < count[right] if test.missing_left else count[left] > count[right])
            ):
                found.add(test.feature)
    return found


def _forest(step: Any, position: int) -> Learner:
    if step.n_outputs_ > 1:
        raise UnsupportedModelError(f"{type(step).__name__} with several targets")
    fitted = [each.tree_ for each in getattr(step, "estimators_", [step])]
    has_classes = hasattr(step, "classes_")
    trees = [_tree(each, each.value[:, 0, position] / len(fitted)) for each in fitted]
    takes_missing = step.__sklearn_tags__().input_tags.allow_nan
    counts = (each.n_node_samples.tolist() for each in fitted)
    return Learner(
        raw=(lambda given: step.predict_proba(given)[:, position]) if has_classes else step.predict,
        link="identity",
        trees=trees,
        cast=as_float32,
        # One tree returns its leaf as it stands.
        unit=2.0**-52 * (len(trees) > 1),
        saw_missing=_saw_missing(trees, counts) if takes_missing else (),
        is_of_class=True,
    )


def _boosting(step: Any) -> Learner:
    if step.init not in (None, "zero"):
        raise UnsupportedModelError(f"the init estimator {type(step.init).__name__} of the booster")
    has_classes = hasattr(step, "classes_")
    # The exponential loss works on half the log-odds.
    factor = 2.0 if step.loss == "exponential" else 1.0
    raw = step.decision_function if has_classes else step.predict
    start = 0.0
    if step.init is None and has_classes:
        start = float(np.log(step.init_.class_prior_[1] / (1 - step.init_.class_prior_[1])))
    elif step.init is None:
        start = float(step.init_.constant_.item())
    fitted = [each.tree_ for each in step.estimators_[:, 0]]
    return Learner(
        raw=lambda given: factor * raw(given),
        link="logistic" if has_classes else "identity",
        base=start,
        base_error=2.0**-48,
        trees=[_tree(each, factor * step.learning_rate * each.value[:, 0, 0]) for each in fitted],
        cast=as_float32,
    )


def _histogram_boosting(step: Any) -> Learner:
    order, categories = list(range(step.n_features_in_)), {}
    if step.is_categorical_ is not None:
        # Its own encoder moves the categorical features to the front.
        order = np.argsort(~step.is_categorical_, kind="stable").tolist()
        learnt = step._preprocessor.named_transformers_["encoder"].categories_
        categories = {at: tuple(values) for at, values in zip(order, learnt, strict=False)}
    trees, counts = [], []
    for (predictor,) in step._predictors:
        nodes = predictor.nodes
        sets = np.unpackbits(predictor.raw_left_cat_bitsets.view(np.uint8), 1, bitorder="little")
        keys = "is_leaf feature_idx num_threshold missing_go_to_left is_categorical bitset_idx"
        tests = [
            None
            if is_leaf
            else Split(order[feature], 0, bool(way), codes=tuple(np.flatnonzero(sets[at]).tolist()))
            if is_coded
            else Split(order[feature], threshold, bool(way))
            for is_leaf, feature, threshold, way, is_coded, at in nodes[keys.split()].tolist()
        ]
        trees.append(Tree(tests, *(nodes[key].tolist() for key in ("left", "right", "value"))))
        counts.append(nodes["count"].tolist())
    links: dict[str, Link] = {"log_loss": "logistic", "poisson": "log", "gamma": "log"}
    return Learner(
        raw=step._raw_predict,
        link=links.get(step.loss, "identity"),
        base=float(step._baseline_prediction.item()),
        trees=trees,
        categories=categories,
        saw_missing=_saw_missing(trees, counts),
    )


def _linear(step: Any, link: Link) -> Learner:
    name = type(step).__name__
    if link == "step" and hasattr(step, "predict_proba"):
        if step.loss != "log_loss":
            raise UnsupportedModelError(f'{name} with the loss "{step.loss}"')
        link = "logistic"
    weights = step.coef_.toarray() if hasattr(step.coef_, "toarray") else np.asarray(step.coef_)
    if weights.size != step.n_features_in_:
        raise UnsupportedModelError(f"{name} with several targets")
    raw = getattr(step, "decision_function", step.predict)
    return Learner(
        raw=step._linear_predictor if link == "log" else raw,
        link=link,
        base=float(np.ravel(step.intercept_)[0]),
        weights=weights.ravel().astype(float),
        unit=2.0**-23 if weights.dtype == np.float32 else 2.0**-52,
    )

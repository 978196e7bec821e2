"""Fairness as a scikit-learn score, for choosing among models. Higher is always fairer.

A score is a point estimate with no verdict. Audit the chosen model on data that the search
did not see.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evenhand.core.errors import (
    BadDataError,
    BadOptionsError,
    BadValueError,
    NotFoundError,
    naming_keywords,
    quoted,
    suggest,
)
from evenhand.core.messages import coded
from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.core.wording import group_name, people, spoken
from evenhand.judge.decisions.options import QuestionOptions
from evenhand.judge.decisions.question import Question
from evenhand.options import as_list
from evenhand.workflows.functions import public_function

__all__ = ["fairness_score", "fairness_scorer"]
CRITERIA = tuple(DECISION_CRITERIA)


def fairness_score(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    criterion: str = "demographic_parity",
    pos_label: Any = 1,
    positive_is: str = "benefit",
    ratio_of: str | None = None,
    judge_by: str | None = None,
) -> float:
    """Score decisions for fairness, with no interval. Higher is fairer.

    Parameters
    ----------
    y_true, y_pred : array
        The outcomes and the decisions.
    sensitive_features : array or DataFrame
        Each person's group. Several columns are crossed.
    criterion : str
        One of the five criteria on decisions.
    pos_label : object
        The class that counts as positive.
    positive_is : {"benefit", "burden"}
        What a positive decision is to the person.
    ratio_of, judge_by : str, optional
        Which ratio is judged, and on which scale, as in `audit`.

    Returns
    -------
    float
        The lowest ratio of the rates that are judged, or minus their largest difference. Where some
        group's rate is undefined it is NaN, with a warning that says why.

    Examples
    --------
    >>> fairness_score([1, 1, 1, 1], [1, 0, 1, 1], sensitive_features=["a", "a", "b", "b"])
    0.5
    """
    _check_criterion(criterion)
    groups = _group_columns(sensitive_features)
    labels = {"decision": y_pred} | ({} if criterion == CRITERIA[0] else {"outcome": y_true})
    _check_indexes(*labels.values(), sensitive_features)
    flags = _flags(labels, y_true, pos_label)
    asked = {"positive_is": positive_is, "ratio_of": ratio_of, "judge_by": judge_by}
    question = Question.of(naming_keywords(QuestionOptions.parse)(asked), [criterion])
    if question.judge_by == "both":
        raise BadOptionsError('a score is on one scale; give judge_by="ratio" or "difference"')
    options = {name: name for name in flags} | {"criterion": criterion} | asked
    result = public_function("audit")(
        groups | flags, **options, group=list(groups), depth=len(groups)
    )
    scores = []
    for metric, limit in question.limits(criterion):
        estimates = [e for e in result.estimates if e.metric == metric]
        crossed = [estimate for estimate in estimates if len(estimate.group) == len(groups)]
        rates = [estimate.value for estimate in crossed if estimate.value is not None]
        if missing := next((estimate for estimate in crossed if estimate.value is None), None):
            name = group_name(missing.group)
            return _undefined(f"{name} has no {spoken(metric)} ({missing.undefined})")
        if len(rates) < 2:
            return _undefined("there are fewer than two groups")
        if limit.kind != "ratio":
            scores.append(min(rates) - max(rates))
        elif max(rates):
            scores.append(min(rates) / max(rates))
        elif metric == "favourable_rate":
            return _undefined("nobody gets the favourable decision")
        else:
            return _undefined(f"the {spoken(metric)} is 0 in every group")
    if unknown := max([len(flags["decision"]) - result.rows.used, *result.rows.unknown.values()]):
        warnings.warn(f"{people(unknown)} of unknown group are not scored", stacklevel=2)
    return min(scores)


def fairness_scorer(
    criterion: str = "demographic_parity",
    *,
    group: Any,
    pos_label: Any = 1,
    positive_is: str = "benefit",
    ratio_of: str | None = None,
    judge_by: str | None = None,
) -> "_Scorer":
    """Make a `scoring=` for cross-validation and searches, from `fairness_score`.

    Parameters
    ----------
    criterion : str
        One of the five criteria on decisions.
    group : str, list of str, Series or DataFrame
        Names of columns of X; or, to keep them from the model, values with X's index.
    pos_label : object
        The class that counts as positive.
    positive_is : {"benefit", "burden"}
        What a positive decision is to the person.
    ratio_of, judge_by : str, optional
        Which ratio is judged, and on which scale, as in `audit`.

    Returns
    -------
    callable
        A scorer of an estimator, X and y.

    Examples
    --------
    >>> scoring = fairness_scorer("equal_opportunity", group="sex")
    """
    _check_criterion(criterion)
    asked = {"positive_is": positive_is, "ratio_of": ratio_of, "judge_by": judge_by}
    return _Scorer(group, {"criterion": criterion, "pos_label": pos_label, **asked})


@dataclass(frozen=True, eq=False)
class _Scorer:
    group: Any
    keywords: dict[str, Any]

    def __call__(self, estimator: Any, X: Any, y_true: Any = None) -> float:
        predicted, groups = np.asarray(estimator.predict(X)), self._groups(X)
        return fairness_score(y_true, predicted, sensitive_features=groups, **self.keywords)

    def __repr__(self) -> str:
        return f"fairness_scorer({self.keywords['criterion']!r})"

    def _groups(self, X: Any) -> Any:
        if isinstance(self.group, pd.Series | pd.DataFrame):
            index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
            if (
                index is None
                or not self.group.index.is_unique
                or not index.isin(self.group.index).all()
            ):
                raise BadDataError(
                    "the rows of X cannot be matched to `group`; make X a pandas frame, and give "
                    "both the same index, without repeats"
                )
            return self.group.loc[index]
        names, columns = as_list(self.group), list(getattr(X, "columns", ()))
        if not columns:
            raise BadValueError(
                "X has no named columns to take `group` from; make it a frame, or route "
                "sensitive_features to make_scorer(fairness_score)"
            )
        for name in names:
            if name not in columns:
                message = f'X has no column "{name}"; {suggest(str(name), map(str, columns))}'
                raise NotFoundError(coded("no_such_column", message, column=str(name)))
        return X[names]


def _check_criterion(criterion: str) -> None:
    if criterion not in CRITERIA:
        raise NotFoundError(f'there is no scorer for "{criterion}"; {suggest(criterion, CRITERIA)}')


def _check_indexes(*columns: Any) -> None:
    indexes = [each.index for each in columns if isinstance(each, pd.Series | pd.DataFrame)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise BadDataError("the labels and groups have different pandas indexes; align them first")


def _group_columns(features: Any) -> dict[str, Any]:
    values = np.asarray(features, dtype=object)
    if values.ndim not in (1, 2) or not values.size:
        raise BadValueError(
            "sensitive_features holds no groups; give one value or row for each person"
        )
    columns = values.reshape(len(values), -1).T
    return {
        f"group_{place}": [None if pd.isna(value) else str(value) for value in column]
        for place, column in enumerate(columns, start=1)
    }


def _flags(labels: dict[str, Any], y_true: Any, pos_label: Any) -> dict[str, Any]:
    arrays = {name: np.asarray(values).ravel() for name, values in labels.items()}
    given = [*arrays.values(), *([] if y_true is None else [np.asarray(y_true).ravel()])]
    if any(pd.isna(array).any() for array in arrays.values()):
        raise BadDataError("some labels are missing; give y_true and y_pred for every person")
    seen = {value for array in given for value in pd.unique(array)}
    is_one_class = len(seen) == 1 and isinstance(pos_label, str) == isinstance(
        next(iter(seen)), str
    )
    if len(seen) > 2 or (pos_label not in seen and not is_one_class):
        raise BadDataError(
            f"the labels are {quoted(sorted(seen, key=str))}; a scorer needs two classes, one of "
            f'them pos_label (now "{pos_label}")'
        )
    return {name: array == pos_label for name, array in arrays.items()}


def _undefined(reason: str) -> float:
    warnings.warn(f"the fairness score is undefined: {reason}", stacklevel=3)
    return math.nan

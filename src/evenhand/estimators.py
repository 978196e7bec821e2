"""A repair as a scikit-learn classifier."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from evenhand.analyses.repair.applying import decide, with_reading
from evenhand.analyses.repair.rules import AmountPredictor, Thresholds, load_rule, save_rule
from evenhand.core.errors import BadDataError, BadValueError, NotFoundError, quoted
from evenhand.core.files import StrPath
from evenhand.core.messages import coded, in_keywords
from evenhand.data import open_table
from evenhand.options import as_list
from evenhand.presenting.findings import in_order
from evenhand.workflows.functions import public_function

_SCORE, _OUTCOME = "model score", "true outcome"


class RepairedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A two-class estimator with a cut-off for each group, set by `repair`.

    `fit` raises InputError where no rule can be shown to meet the tolerance. It keeps the result
    in `result_`. `load` gives a fitted one from any saved rule.

    Parameters
    ----------
    estimator
        It is given X without the group columns. By default, logistic regression.
    group
        The group columns of X, by name or position.
    criterion, tolerance, min_ratio, level
        As in `repair`.
    options
        Further keywords of `repair`, such as `{"lottery": True, "ratio_of": "both"}`.
    prefit
        The estimator is fitted already, on other people. Otherwise it is fitted on half of X, and
        the cut-offs are set on the rest.
    random_state
        A whole number, for that split and for a lottery.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        group: Any = None,
        criterion: Any = "demographic_parity",
        tolerance: float | str | None = None,
        min_ratio: float | str | None = None,
        level: float = 0.95,
        options: dict[str, Any] | None = None,
        prefit: bool = False,
        random_state: int = 0,
    ) -> None:
        self.estimator, self.group, self.criterion = estimator, group, criterion
        self.tolerance, self.min_ratio, self.level = tolerance, min_ratio, level
        self.options, self.prefit, self.random_state = options, prefit, random_state

    def fit(self, X: Any, y: Any) -> Self:
        X = self._checked(X, reset=True)
        if y is None:
            raise ValueError("this estimator requires y to be passed, but the target y is None")
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise ValueError("Only binary classification is supported.")
        self.classes_, outcome = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2 or len(X) != len(y):
            raise ValueError("y must have a value for each row of X, and more than one class")
        base = LogisticRegression() if self.estimator is None else self.estimator
        self.estimator_, self.rule_ = base if self.prefit else clone(base), None
        train = test = np.arange(len(y))
        if not self.prefit:
            if self.group is not None:
                train, test = train_test_split(train, test_size=0.5, random_state=self.random_state)
            self.estimator_.fit(self._features(_rows(X, train)), y[train])
        if self.group is None:
            warnings.warn("no group is named, so nothing is repaired", stacklevel=2)
            return self
        table = self._scored(_rows(X, test)).assign(**{_OUTCOME: outcome[test]})
        asked = {n: getattr(self, n) for n in ("criterion", "tolerance", "min_ratio", "level")}
        roles = {"group": list(table.columns[:-2]), "score": _SCORE, "outcome": _OUTCOME}
        # Of an estimator that was fitted here, both are known.
        known = {} if self.prefit else {"held_out": True, "positive_side": "high"}
        more = known | (self.options or {})
        self.result_ = public_function("repair")(table, **roles, **asked, **more)
        if self.result_.verdict != "within":
            step = in_order(self.result_.findings)[0].next_step or ""
            raise BadDataError(in_keywords(f"{self.result_.setup['headline']} {step}".strip()))
        self.rule_, self._folder = load_rule(self.result_)
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        is_loaded = not hasattr(self, "estimator_")
        X = X if is_loaded else self._checked(X, reset=False)
        if self.rule_ is None:
            return self.estimator_.predict(X)
        keywords = (self.options or {}) if is_loaded else {}
        options = with_reading(self.rule_, {"seed": self.random_state, **keywords})
        with open_table(X if is_loaded else self._scored(X), options) as table:
            found = decide(self.rule_, self._folder, table, options)
        if np.isnan(found.chance).any():
            raise BadDataError(in_keywords(f"some rows cannot be decided. {' '.join(found.notes)}"))
        for note in found.notes:
            warnings.warn(in_keywords(note), stacklevel=2)
        return self.classes_[found.drawn(options.seed).astype(int)]

    def save(self, path: StrPath) -> None:
        """Write the cut-offs as a rule. The estimator is not in it."""
        check_is_fitted(self)
        if not isinstance(self.rule_, Thresholds):
            raise BadValueError("there are no cut-offs to save; name the columns in `group`")
        save_rule(self.rule_, path)

    @classmethod
    def load(cls, rule: Any, **keywords: Any) -> Self:
        """It predicts 0 or 1 from a table with the rule's columns. Keywords are as in `apply`."""
        loaded = cls(options=keywords or None, prefit=True)
        loaded.rule_, folder = load_rule(rule)
        if isinstance(loaded.rule_, AmountPredictor):
            raise BadValueError("that rule predicts an amount, and no class; use `evenhand.apply`")
        loaded._folder, loaded.classes_ = Path(folder).resolve(), np.array([0, 1])
        return loaded

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _checked(self, X: Any, *, reset: bool) -> Any:
        is_frame = isinstance(X, pd.DataFrame)
        if is_frame or self.group is None:
            return validate_data(self, X, reset=reset, skip_check_array=is_frame)
        # The groups may be text. The estimator checks the other columns itself.
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)

    def _group_places(self, X: Any) -> list[int]:
        names = list(getattr(X, "columns", ()))
        wanted = [] if self.group is None else as_list(self.group)
        for each in (e for e in wanted if e not in names and e not in range(X.shape[1])):
            message = f"X has no column {quoted([each])}; give a name or a position in it"
            raise NotFoundError(coded("no_such_column", message, column=str(each)))
        return [names.index(each) if each in names else each for each in wanted]

    def _features(self, X: Any) -> Any:
        kept = np.setdiff1d(np.arange(X.shape[1]), self._group_places(X)).astype(int)
        if isinstance(X, pd.DataFrame):
            return X.iloc[:, kept]
        if X.dtype.kind in "OSU":
            # One column of text makes text of a whole array.
            with suppress(TypeError, ValueError):
                return X[:, kept].astype(float)
        return X[:, kept]

    def _scored(self, X: Any) -> pd.DataFrame:
        model, given = self.estimator_, self._features(X)
        has_chances = hasattr(model, "predict_proba")
        scores = model.predict_proba(given)[:, 1] if has_chances else model.decision_function(given)
        groups = pd.DataFrame(X).iloc[:, self._group_places(X)].rename(columns=str)
        return groups.reset_index(drop=True).assign(**{_SCORE: scores})


def _rows(X: Any, rows: Any) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]

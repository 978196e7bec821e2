"""Follow each column through a scikit-learn estimator to whatever learnt its categories."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand.models.boosters import booster_categories
from evenhand.models.categories import Categories, pooled

# Where searches, calibrations, thresholds and ensembles keep their fitted parts.
_WRAPPED = ("best_estimator_", "calibrated_classifiers_", "regressor_", "estimators_", "estimator_")


@dataclass(frozen=True)
class _Origin:
    """The table's column behind one of a step's."""

    column: str | None = None
    is_unchanged: bool = False


@dataclass(frozen=True)
class _Input:
    """What a step is given: where each column comes from, and how to compute them all."""

    origins: Sequence[_Origin]
    compute: Callable[[Any], Any]

    def of(self, step: Any) -> Sequence[_Origin]:
        """The origins, with any that were lost on the way guessed from the step's own names."""
        names = getattr(step, "feature_names_in_", None)
        width = getattr(step, "n_features_in_", len(self.origins))
        origins = self.origins if len(self.origins) == width else [_Origin()] * width
        if names is None:
            return origins
        known = {origin.column for origin in self.origins}
        return [
            _Origin(str(name))
            if not origin.is_unchanged and (origin.column is None or name in known)
            else origin
            for name, origin in zip(names, origins, strict=True)
        ]

    def part(self, step: Any, chosen: Any) -> _Input:
        """The columns that a step picks, by name, position, slice or mask."""
        import pandas as pd

        origins = self.of(step)
        names = getattr(step, "feature_names_in_", None)
        positions: Any = pd.Series(range(len(origins)), index=names)
        keys = [chosen.start, chosen.stop] if isinstance(chosen, slice) else np.ravel(chosen)
        by_name = any(isinstance(key, str) for key in keys)
        chosen = chosen if isinstance(chosen, slice) else list(keys)
        picked = (positions.loc if by_name else positions.iloc)[chosen]

        def compute(frame: Any) -> Any:
            given = self.compute(frame)
            if not isinstance(given, pd.DataFrame):
                return given[:, list(picked)]
            return given[list(picked.index)] if by_name else given.iloc[:, list(picked)]

        return _Input([origins[at] for at in picked], compute)

    def after(self, step: Any) -> _Input:
        if step is None or isinstance(step, str):
            return self
        return _Input(_leaving(step, self), lambda frame: step.transform(self.compute(frame)))


def learnt_categories(
    estimator: Any, columns: Sequence[str], takes_array: bool
) -> tuple[Categories, ...]:
    """Find the categories that the estimator's encoders and boosters learnt, however deep."""
    given = _Input(
        [_Origin(column, is_unchanged=True) for column in columns],
        lambda frame: frame.to_numpy() if takes_array else frame,
    )
    return pooled(_search(estimator, given))


def _search(step: Any, given: _Input) -> Iterator[Categories]:
    if hasattr(step, "steps"):
        for _, inner in step.steps:
            yield from _search(inner, given)
            # A sampler acts only during fitting.
            given = given if hasattr(inner, "fit_resample") else given.after(inner)
    elif hasattr(step, "categories_") and _is_sklearns(step):
        for at, (origin, values) in enumerate(zip(given.of(step), step.categories_, strict=True)):
            reach = None if origin.is_unchanged else _column_of(given, at)
            name = origin.column or f"input {at + 1} of {type(step).__name__}"
            yield Categories(name, tuple(values), reach=reach)
    elif learnt := booster_categories(step):
        for at, origin in enumerate(given.of(step)):
            if at in learnt and origin.column is not None:
                reach = None if origin.is_unchanged else _column_of(given, at)
                yield Categories(origin.column, learnt[at], is_pandas_category=True, reach=reach)
    else:
        for inner, its_input in _branches(step, given) or _wrapped(step, given):
            yield from _search(inner, its_input)


def _column_of(given: _Input, at: int) -> Callable[[Any], Any]:
    return lambda frame: np.asarray(given.compute(frame), dtype=object)[:, at]


def _is_sklearns(step: Any) -> bool:
    return any(kind.__module__.startswith("sklearn.preprocessing") for kind in type(step).__mro__)


def _branches(step: Any, given: _Input) -> list[tuple[Any, _Input]]:
    """The parts of a ColumnTransformer or a FeatureUnion, in the order of their outputs."""
    if hasattr(step, "transformers_"):
        parts = [(inner, given.part(step, chosen)) for _, inner, chosen in step.transformers_]
        return [(inner, part) for inner, part in parts if inner != "drop" and part.origins]
    return [(inner, given) for _, inner in getattr(step, "transformer_list", ()) if inner != "drop"]


def _wrapped(step: Any, given: _Input) -> list[tuple[Any, _Input]]:
    own = getattr(step, "__dict__", {})
    if "estimators_features_" in own:
        pairs = zip(step.estimators_, step.estimators_features_, strict=True)
        return [(inner, given.part(step, chosen)) for inner, chosen in pairs]
    if "support_" in own and "estimator_" in own:
        return [(step.estimator_, given.part(step, step.support_))]
    # Histogram boosting keeps its own encoder in `_preprocessor`; a frozen estimator and a fold
    # of a calibration keep a fitted `estimator`.
    names = (*_WRAPPED, "_preprocessor", "estimator")
    found: Any = next((own[name] for name in names if own.get(name) is not None), [])
    return [(inner, given) for inner in (found if isinstance(found, list) else [found])]


def _leaving(step: Any, given: _Input) -> Sequence[_Origin]:
    """The origins of a transformer's output; none at all where even its width is unknown."""
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import FunctionTransformer

    if hasattr(step, "steps"):
        for _, inner in step.steps:
            given = given.after(inner)
        return given.origins
    if branches := _branches(step, given):
        outputs = [its_input.after(inner).origins for inner, its_input in branches]
        return [origin for output in outputs for origin in output] if all(outputs) else []
    origins = given.of(step)
    if isinstance(step, FunctionTransformer) and step.func is None:
        return origins
    is_unchanged = hasattr(step, "get_support") or (
        isinstance(step, SimpleImputer) and str(step.missing_values) in ("nan", "<NA>")
    )
    if not is_unchanged:
        origins = [_Origin(origin.column) for origin in origins]
    try:
        names = getattr(step, "feature_names_in_", [f"x{at}" for at in range(len(origins))])
        by_name = dict(zip(names, origins, strict=True))
        return [by_name.get(name, _Origin()) for name in step.get_feature_names_out()]
    except (AttributeError, TypeError, ValueError):
        return origins

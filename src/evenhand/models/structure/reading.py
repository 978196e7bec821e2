"""A model whose structure can be read, and the library's own answers for plain inputs."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from evenhand.core.errors import BadDataError, BadValueError, TooLargeError, quoted
from evenhand.core.wording import in_full
from evenhand.kernel.ensembles import MAX_NODES
from evenhand.models import Model, Predictions
from evenhand.models.references import users_code
from evenhand.models.structure.boosted import read_lightgbm, read_xgboost
from evenhand.models.structure.form import NONE, WIDEST, InputDomain, written
from evenhand.models.structure.learners import Learner, Split, UnsupportedModelError
from evenhand.models.structure.scikit import read_scikit
from evenhand.models.structure.steps import EncodedFeature, after, scikit_name, unwrapped
from evenhand.stats.arrays import Floats

_SCALES = {"logistic": "log-odds", "log": "log of the prediction", "step": "margin"}


class ReadableModel:
    """A model whose trees or coefficients can be read.

    Raises UnsupportedModelError, naming the part, for a model that has no exact plain form.
    """

    def __init__(
        self, model: Model, target: str | None = None, most_nodes: int = MAX_NODES
    ) -> None:
        if model.estimator is None or model.inputs is None:
            raise UnsupportedModelError(
                f"the model {model.name}, which is not a fitted estimator,",
                "give the estimator itself: LightGBM, XGBoost, or scikit-learn's trees, forests, "
                "boosters or linear models",
            )
        self.model, self.target, self.inputs = model, target, model.inputs
        self._steps, last = unwrapped(model.estimator)
        self.features = [EncodedFeature(name) for name in self.inputs]
        for step in self._steps:
            self.features = after(step, self.features)
        self.learner, self.sign = self._learner(last)
        if (nodes := sum(len(tree.tests) for tree in self.learner.trees)) > most_nodes:
            raise TooLargeError(
                f"the model {model.name} has {nodes:,} nodes, and a proof holds at most "
                f"{most_nodes:,}; fit fewer or shallower trees"
            )
        self.tests = list(dict.fromkeys(t for tree in self.learner.trees for t in tree.tests if t))
        self.sources: dict[str, list[int]] = {name: [] for name in self.inputs}
        for at, feature in enumerate(self.features):
            self.sources[feature.source].append(at)
        self.sources = {name: own for name, own in self.sources.items() if own}

    def _learner(self, last: Any) -> tuple[Learner, int]:
        """With −1 where the wanted class is the first of two, whose raw score is the opposite."""
        classes, library = self.model.classes, type(last).__module__.partition(".")[0]
        of_classes = Predictions(np.empty((0, len(classes) or 1)), classes)
        is_open = len(classes) > 2 and self.target is None
        position = 0 if is_open else of_classes.position(self.target)
        if library == "lightgbm":
            learner = read_lightgbm(last)
        elif library == "xgboost":
            learner = read_xgboost(last)
        elif scikit_name(last):
            learner = read_scikit(last, position)
        else:
            raise UnsupportedModelError(f"the estimator {type(last).__name__}")
        self.position = of_classes.position(self.target)  # Asks only where that would help.
        return learner, -1 if classes and position == 0 and not learner.is_of_class else 1

    @property
    def scale(self) -> str:
        """What the raw score is."""
        return _SCALES.get(self.learner.link, "probability" if self.model.classes else "prediction")

    @property
    def of_class(self) -> str:
        classes = self.model.classes
        return f' of the class "{classes[self.position]}"' if classes else ""

    def linked(self, raw: Any) -> Floats:
        """Raw scores as the model's own."""
        links: dict[str, Any] = {"logistic": expit, "log": np.exp, "step": lambda x: x > 0}
        with np.errstate(over="ignore"):
            return np.asarray(links.get(self.learner.link, np.asarray)(np.asarray(raw)), float)

    def raw_threshold(self, threshold: float) -> tuple[float, float]:
        """Raw scores below which a decision is surely negative, and from which it is positive."""
        link, error = self.learner.link, 8 * self.learner.unit
        is_share = self.model.classes or link == "logistic"
        if is_share and not (
            error < threshold < 1 - error or (threshold == 1 and link != "logistic")
        ):
            raise BadValueError(
                f"--threshold is {in_full(threshold)}, but the score is a probability; "
                "give a number between 0 and 1"
            )
        if link == "logistic":
            return float(logit(threshold - error)), float(logit(threshold + error))
        if link == "log":
            if threshold <= 0:
                raise BadValueError(
                    f"--threshold is {in_full(threshold)}, below every score; give one above 0"
                )
            middle = math.log(threshold)
            return middle - error * (1 + abs(middle)), middle + error * (1 + abs(middle))
        return (0.0, 1e-300) if link == "step" else (threshold, threshold)

    @cached_property
    def categories(self) -> dict[str, dict[str, Any]]:
        """For each column that the model reads as categories, those that it knows, by label."""
        codes: dict[int, set[int]] = defaultdict(set)
        for test in (test for test in self.tests if test.codes is not None):
            codes[test.feature].update(test.codes or ())
        found = {}
        for name, own in self.sources.items():
            lists = [self._categories_of(at, codes) for at in own]
            if any(each is not None for each in lists):
                if None in lists:
                    raise UnsupportedModelError(
                        f'"{name}", read both as a number and as a category,'
                    )
                values = (value for each in lists for value in each or () if not pd.isna(value))
                found[name] = {label(value): value for value in values}
        return found

    def _categories_of(self, at: int, codes: dict[int, set[int]]) -> Sequence[Any] | None:
        feature = self.features[at]
        if feature.categories is not None or not (at in codes or at in self.learner.categories):
            return feature.categories
        if feature.operations:
            raise UnsupportedModelError(f'"{feature.source}", scaled and then read as a category,')
        if at in self.learner.categories:
            return self.learner.categories[at]
        # One code that no split names stands for all such.
        return sorted({*codes[at], min(set(range(len(codes[at]) + 1)) - codes[at])})

    def saw_missing(self, name: str) -> bool:
        """Whether the model shows that it was built to take a missing value in this column."""
        for at in self.sources[name]:
            feature = self.features[at]
            learnt = feature.categories or self.learner.categories.get(at, ())
            if feature.is_imputed or any(pd.isna(value) for value in learnt):
                return True
            if feature.categories is None and at in self.learner.saw_missing:
                return True
        return False

    @cached_property
    def cuts(self) -> dict[str, Floats]:
        """For each column of numbers, the greatest 64-bit float before each turn of a test."""
        thresholds, learner = defaultdict(set), self.learner
        for test in self.tests:
            thresholds[test.feature].update(_turns(test))
        found: dict[str, list[float]] = {n: [] for n in self.sources if n not in self.categories}
        is_sparse = learner.absent_is_missing and hasattr(self._handed(self._blank(1)), "tocoo")
        for at, own in thresholds.items():
            if (feature := self.features[at]).source in found:
                found[feature.source] += _last_below(feature.of, learner.cast, sorted(own))
                if is_sparse:
                    found[feature.source] += _last_below(feature.of, np.asarray, [-math.ulp(0), 0])
        return {name: np.unique(own) for name, own in found.items()}

    def members(self, column: InputDomain) -> list[str]:
        """The model's columns behind a plain one: itself, or those of a one-hot group."""
        if column.name in self.sources:
            return [column.name]
        return [name for name in column.categories if name != NONE]

    def _blank(self, rows: int) -> pd.DataFrame:
        """Inputs that the model accepts, for the columns that it is handed and then drops."""
        known = {each.column: each.values[0] for each in self.model.categories if each.values}
        return pd.DataFrame({name: [known.get(name, 0.0)] * rows for name in self.inputs})

    def frame(self, columns: Sequence[InputDomain], inputs: Floats) -> pd.DataFrame:
        """Plain inputs, as a table for the model."""
        found = dict(self._blank(len(inputs)).items())
        for column, values in zip(columns, inputs.T, strict=True):
            if column.name not in self.sources:
                for name in self.members(column):
                    found[name] = pd.Series(values == column.categories.index(name), dtype=float)
            elif column.categories:
                known = self.categories[column.name]
                choices = [known.get(text, _unlabelled(text, known)) for text in column.categories]
                chosen = np.array([*choices, np.nan], dtype=object)[column.cells(values)]
                found[column.name] = pd.Series(chosen, dtype=object).infer_objects()
            else:
                found[column.name] = pd.Series(values)
        return pd.DataFrame(found)

    def respelt(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A table of the model's inputs, in order, with names and values as it learnt them."""
        frame = frame.set_axis(list(self.inputs), axis="columns")
        for learnt in self.model.categories:
            frame = learnt.respelt(frame)
        return frame

    def _handed(self, frame: pd.DataFrame) -> Any:
        """What the last step is given."""
        with users_code(f"the model {self.model.name}"), warnings.catch_warnings(action="ignore"):
            given: Any = self.respelt(frame)
            given = given.to_numpy() if getattr(self.model.call, "takes_array", False) else given
            for step in self._steps:
                given = step.transform(given)
        return given

    def feature_values(self, frame: pd.DataFrame) -> Floats:
        """The features, as the pipeline's own steps compute them and the last step sees them."""
        given = self._handed(frame)
        if given.shape[1] != len(self.features):
            raise UnsupportedModelError(
                f"the pipeline of {self.model.name}, with its {given.shape[1]} features,"
            )
        if hasattr(given, "tocoo"):
            stored = given.tocoo()
            given = np.full(stored.shape, np.nan if self.learner.absent_is_missing else 0.0)
            given[stored.row, stored.col] = stored.data
        table, found = pd.DataFrame(given), np.empty(given.shape)
        for at, (_, values) in enumerate(table.items()):
            if (learnt := self.learner.categories.get(at)) is not None:
                codes = {value: code for code, value in enumerate(learnt) if not pd.isna(value)}
                values = pd.Series([codes.get(value) for value in values.tolist()])
            found[:, at] = values.to_numpy(dtype=float, na_value=np.nan)
        return self.learner.cast(found)

    def raw(self, frame: pd.DataFrame) -> Floats:
        """The library's own raw scores."""
        given = self._handed(frame)
        with users_code(f"the model {self.model.name}"), warnings.catch_warnings(action="ignore"):
            found: Floats = np.asarray(self.learner.raw(given), dtype=float).ravel()
        return self.sign * found

    def scores(self, frame: pd.DataFrame) -> Floats:
        """The library's own scores, as every other command gets them."""
        with warnings.catch_warnings(action="ignore"):
            # Made-up inputs must not raise doubts about the user's table.
            return replace(self.model, warnings={}).score(frame, self.target)

    def matrix(self, columns: Sequence[InputDomain], frame: pd.DataFrame) -> Floats:
        """A respelt table as plain inputs. One outside the domain is an error."""
        found = np.empty((len(frame), len(columns)))
        for at, column in enumerate(columns):
            if column.name not in self.sources:
                members = self.members(column)
                flags = np.column_stack([numbers_of(frame, name) for name in members])
                ones = (flags == 1).sum(axis=1)
                values = np.where(ones == 1, flags.argmax(axis=1), len(members)).astype(float)
                is_bad = ~np.isin(flags, (0, 1)).all(axis=1) | (ones > 1) | (values >= column.known)
                problem = f"{quoted(members)} are not one-hot; check --one-hot"
            elif column.categories:
                codes, seen = pd.factorize(frame[column.name])
                places = {text: place for place, text in enumerate(column.categories)}
                values = np.array([*(places.get(label(v), -1) for v in seen), np.nan])[codes]
                is_bad, problem = values < 0, f'"{column.name}" has a category outside the domain'
            else:
                values = numbers_of(frame, column.name)
                is_bad = (values < column.low) | (values > column.high)
                is_bad |= column.whole & (values % 1 > 0)
                problem = (
                    f'"{column.name}" is {written(values[is_bad.argmax()])}, outside '
                    f"{in_full(column.low)} to {in_full(column.high)}; "
                    "widen --range, or use --where"
                )
            if is_bad.any():
                raise BadDataError(f"row {frame.index[is_bad.argmax()] + 1:,}: {problem}")
            if not column.missing and np.isnan(values).any():
                raise BadDataError(f'"{column.name}" has a missing value, outside the domain')
            found[:, at] = values
        return found


def label(value: Any) -> str:
    return written(float(value)) if isinstance(value, float | np.floating) else str(value)


def _unlabelled(text: str, known: dict[str, Any]) -> Any:
    """A category that the model never saw, in the type of those that it did."""
    if any(isinstance(value, str) for value in known.values()):
        return text
    try:
        return float(text)
    except ValueError:
        return text


def numbers_of(frame: pd.DataFrame, name: str) -> Floats:
    try:
        return frame[name].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise BadDataError(
            f'the model reads "{name}" as a number, but the table does not hold one ({error}); '
            "code it as in training, with --recode"
        ) from None


def _turns(test: Split) -> list[float]:
    marker = test.as_missing
    return [
        test.threshold,
        *([] if marker is None else [math.nextafter(marker, -math.inf), marker]),
    ]


def _last_below(
    feature: Callable[[Floats], Floats], cast: Callable[[Floats], Floats], limits: Sequence[float]
) -> list[float]:
    """For each limit, the greatest float whose feature is at most that, by halving.

    This is what makes `<`, `<=`, 32-bit floats and scalers all one kind of cut.
    """

    def floats(ranks: Any) -> Floats:
        return np.asarray(np.copysign(np.abs(ranks).view(np.float64), ranks))

    most, wanted = int(np.float64(WIDEST).view(np.int64)), np.array(limits, dtype=float)
    low, high = np.full(len(wanted), -most - 1), np.full(len(wanted), most)
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)
        is_below = cast(feature(floats(middle))) <= wanted
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle - 1)
        high = np.maximum(low, high)
    return list(floats(low[np.abs(low) < most]))

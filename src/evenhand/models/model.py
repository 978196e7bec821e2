"""Call a model in batches, and check what it returns."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evenhand.core.errors import (
    BadModelError,
    BadOptionsError,
    NotFoundError,
    TooLittleDataError,
)
from evenhand.core.messages import coded
from evenhand.models.references import users_code

if TYPE_CHECKING:
    import pandas as pd

    from evenhand.models.categories import Categories

BATCH_SIZE = 50_000
_POSITIVE_NAMES = ("1", "1.0", "true", "yes", "y")


@dataclass(frozen=True)
class Predictions:
    """A row for each person, and a column for each class. A bare score has no classes."""

    values: NDArray[np.float64]
    classes: tuple[str, ...]

    def position(self, target: str | None = None) -> int:
        """Find the column of a class. Of two classes, the default is the positive or last one."""
        folded = [name.casefold() for name in self.classes]
        if target is None:
            if len(self.classes) > 2:
                raise BadOptionsError(
                    f"the model has the classes {', '.join(self.classes)}; "
                    "choose one with --target-class"
                )
            positive = [at for at, name in enumerate(folded) if name in _POSITIVE_NAMES]
            return positive[0] if positive else self.values.shape[1] - 1
        if not self.classes:
            raise BadOptionsError(
                f'the model returns one score and has no class "{target}"; leave out --target-class'
            )
        if target in self.classes:
            return self.classes.index(target)
        if target.casefold() in folded:
            return folded.index(target.casefold())
        raise NotFoundError(f'the model has no class "{target}"; it has {", ".join(self.classes)}')

    def targets(self, target: str | None = None) -> tuple[str | None, ...]:
        """List the classes to examine: the named one, or all, bar one that mirrors another."""
        if target is None and len(self.classes) > 2:
            return self.classes
        position = self.position(target)
        return (self.classes[position] if self.classes else None,)

    def score(self, target: str | None = None) -> NDArray[np.float64]:
        """Return each person's score for one class."""
        return self.values[:, self.position(target)]


@dataclass(frozen=True)
class Model:
    """A black box. Where its `inputs` are unknown, it is given every column."""

    name: str
    call: Callable[[pd.DataFrame], Any]
    inputs: tuple[str, ...] | None = None
    classes: tuple[str, ...] = ()
    fingerprint: str | None = None
    estimator: Any = None
    """The fitted object behind `call`, for whatever can read its structure."""
    categories: tuple[Categories, ...] = ()
    only_decides: bool = False
    """Whether it has no probabilities, and so scores 1 for the class that it predicts."""
    warnings: dict[tuple[str, str], str] = field(default_factory=dict, compare=False)
    """Doubts about what it has been given so far, by column and kind."""

    def columns(self, available: Iterable[str]) -> tuple[str, ...]:
        """Name the columns that the model is given, in its order and in the table's spelling."""
        present = list(available)
        if self.inputs is None:
            return tuple(present)
        return tuple(self._column(wanted, present) for wanted in self.inputs)

    def predict(self, frame: pd.DataFrame, batch_size: int = BATCH_SIZE) -> Predictions:
        """Score every row. An error names a row by its index plus one."""
        if len(frame) == 0:
            raise TooLittleDataError(f"there are no rows to give to the model {self.name}")
        given = self.as_learnt(frame)
        batches = [
            self._predict_batch(given.iloc[start : start + batch_size])
            for start in range(0, len(given), batch_size)
        ]
        for batch in batches:
            if batch.classes != batches[0].classes:
                raise BadModelError(
                    f"the model {self.name} returned the classes {list(batches[0].classes)} for "
                    f"some rows and {list(batch.classes)} for others; it must return the same ones"
                )
        return Predictions(np.concatenate([batch.values for batch in batches]), batches[0].classes)

    def score(self, frame: pd.DataFrame, target: str | None = None) -> NDArray[np.float64]:
        """Return one score for each row: that of the class `target`, if the model has classes."""
        return self.predict(frame).score(target)

    def as_learnt(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Its own columns, with each category spelt as in training."""
        given = frame if self.inputs is None else frame[list(self.columns(frame.columns))]
        if self.categories and self.inputs is not None:
            given = given.set_axis(list(self.inputs), axis="columns")
        with users_code(f"the model {self.name}"):
            for learnt in self.categories:
                given = learnt.respelt(given)
            for learnt in self.categories:
                for warning in learnt.warnings(given, self.name):
                    self.warnings.setdefault((learnt.column, warning.code), warning)
        return given

    def _column(self, wanted: str, present: list[str]) -> str:
        if wanted in present:
            return wanted
        # LightGBM and ONNX store "credit score" as "credit_score".
        alike = [
            name
            for name in present
            if wanted in (re.sub(r"\W+", "_", str(name)), str(name).replace(" ", "_"))
        ]
        if len(alike) == 1:
            return alike[0]
        close = difflib.get_close_matches(wanted, [str(name) for name in present], n=1)
        hint = f'is it "{close[0]}"? Rename that column' if close else "add it to the table"
        message = f'the model {self.name} reads a column "{wanted}" that the table lacks; {hint}'
        raise NotFoundError(coded("no_such_column", message, column=wanted))

    def _predict_batch(self, batch: pd.DataFrame) -> Predictions:
        import pandas as pd

        given = batch.reset_index(drop=True)
        with users_code(f"the model {self.name}"):
            output = self.call(given)
        classes = self.classes
        if isinstance(output, dict):
            with users_code(f"reading the output of the model {self.name}"):
                output = pd.DataFrame(output)
        if isinstance(output, pd.Series | pd.DataFrame) and _is_shuffled(output.index, len(batch)):
            output = output.sort_index()
        if isinstance(output, pd.DataFrame) and output.shape[1] > 1:
            classes = tuple(str(name) for name in output.columns)
        values = self._matrix(output, len(batch))
        width = values.shape[1]
        if not classes and width > 1:
            classes = tuple(str(position) for position in range(width))
        if classes and width != len(classes):
            raise BadModelError(
                f"the model {self.name} has {len(classes)} classes but returned {width} "
                "columns; it must return one for each class"
            )
        bad = np.flatnonzero(~np.isfinite(values).all(axis=1))
        if len(bad):
            index = batch.index[bad[0]]
            row = index + 1 if isinstance(index, int | np.integer) else index
            value = values[bad[0]][~np.isfinite(values[bad[0]])][0]
            raise BadModelError(
                f"the model {self.name} returned {'NaN' if np.isnan(value) else value} for row "
                f"{row}; it must return a finite number for every row. Is an input missing there?"
            )
        return Predictions(values, classes)

    def _matrix(self, output: Any, rows: int) -> NDArray[np.float64]:
        wanted = f"one number for each of the {rows:,} rows, or one for each row and class"
        if output is None:
            raise BadModelError(f"the model {self.name} returned None; it must return {wanted}")
        try:
            values = np.asarray(output, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise BadModelError(
                f"the model {self.name} returned something other than numbers ({error}); "
                f"it must return {wanted}"
            ) from error
        if values.ndim not in (1, 2) or len(values) != rows or values.size == 0:
            raise BadModelError(
                f"the model {self.name} returned an array of shape {values.shape}; "
                f"it must return {wanted}"
            )
        return values.reshape(rows, -1)


def _is_shuffled(index: pd.Index[Any], rows: int) -> bool:
    """Tell whether the output carries the input's index in another order, as after a group-by."""
    return (
        len(index) == rows
        and index.dtype.kind in "iu"
        and not index.is_monotonic_increasing
        and bool(np.array_equal(np.sort(index.to_numpy()), np.arange(rows)))
    )

"""What is read of the last step of a model, in terms of the features that it is handed."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from evenhand.core.errors import BadModelError
from evenhand.stats.arrays import Floats, Mask

Link = Literal["identity", "logistic", "log", "step"]


class UnsupportedModelError(BadModelError):
    """Some part of a model has no exact plain form."""

    def __init__(self, what: str, fix: str = "") -> None:
        fix = (
            fix or "test it as a black box with `evenhand individual` or `evenhand counterfactual`"
        )
        super().__init__(f"{what} cannot be read exactly, so nothing can be proved of it; {fix}")


class Split(NamedTuple):
    """One node's test of a feature.

    Left where the feature is at most `threshold`; with `codes`, by whether it is among them.
    """

    feature: int
    threshold: float
    missing_left: bool
    as_missing: float | None = None
    codes: tuple[int, ...] | None = None
    codes_left: bool = True

    def goes_left(self, values: Floats) -> Mask:
        if self.codes is None:
            left = values <= self.threshold
        else:
            left = np.isin(np.trunc(values), self.codes) == self.codes_left
        is_missing = np.isnan(values)
        if self.as_missing is not None:
            is_missing |= values == self.as_missing
        return np.where(is_missing, self.missing_left, left)


class Tree(NamedTuple):
    """A decision tree. Lists by node, from the root at 0. A leaf has no test."""

    tests: Sequence[Split | None]
    left: Sequence[int]
    right: Sequence[int]
    values: Sequence[float]


def as_float32(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Learner:
    """The last step of a model.

    Its raw score is the base, plus a leaf of each tree, plus the weights times the features.
    """

    raw: Callable[[Any], Any]
    """The library's own raw score."""
    link: Link
    base: float = 0.0
    trees: Sequence[Tree] = ()
    weights: Floats | None = None
    cast: Callable[[Floats], Floats] = np.asarray
    """What the library does to a feature before it compares. It never reverses an order."""
    unit: float = 2.0**-52
    """A bound on the relative error of one step of the library's arithmetic."""
    base_error: float = 0.0
    categories: Mapping[int, tuple[Any, ...]] = field(default_factory=dict)
    """For a feature that the library codes itself, the values in the order of their codes."""
    saw_missing: Collection[int] = ()
    absent_is_missing: bool = False
    """Whether it takes the zeros that a sparse matrix leaves out for missing values."""
    is_of_class: bool = False
    """Whether it was read for the wanted class, and not for the second of two."""

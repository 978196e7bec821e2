"""What makes two people similar. It is the user's choice, so it is always put into words."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.analyses.individual.options import IndividualOptions
from evenhand.core.errors import (
    BadModelError,
    BadOptionsError,
    BadValueError,
    NotFoundError,
    TooLargeError,
    suggest,
)
from evenhand.core.wording import figure, in_full, listed
from evenhand.data.people import People
from evenhand.data.strays import scale_among
from evenhand.models.references import load_reference, users_code
from evenhand.stats.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

_MOST_COORDINATES = 60_000_000


@dataclass(frozen=True)
class SimilarityFeature:
    """A feature, with the unit and the weight that it has in the distance."""

    name: str
    unit: float | None
    """The difference that makes a distance of one; None for categories."""
    weight: float

    def describe(self) -> str:
        size = "same or not" if self.unit is None else f"in units of {figure(self.unit)}"
        return (
            f"{self.name} ({size}{'' if self.weight == 1 else f', times {in_full(self.weight)}'})"
        )


@dataclass(frozen=True)
class Similarity:
    """The distance between two people: Euclidean over the features, or the user's function."""

    features: tuple[SimilarityFeature, ...]
    warnings: Sequence[str] = ()
    function: Callable[[pd.DataFrame, pd.DataFrame], Any] | None = None
    function_name: str = ""

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def describe(self) -> str:
        if self.function:
            return f"Similarity: the function {self.function_name}, on {listed(self.names, 99)}."
        parts = [feature.describe() for feature in self.features]
        return f"Similarity: Euclidean distance over {listed(parts, len(parts))}."

    def points(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, Ints]:
        """The distinct sets of features, in sorted order, and which one each person has."""
        point_of = frame.groupby(self.names, sort=True, observed=True).ngroup().to_numpy()
        _, first = np.unique(point_of, return_index=True)
        return frame[self.names].take(first).reset_index(drop=True), point_of

    def coordinates(self, points: pd.DataFrame) -> Floats:
        """Places whose Euclidean distances are those of `between`."""
        import pandas as pd

        blocks = []
        for feature in self.features:
            column = points[feature.name]
            if feature.unit is not None:
                values = column.to_numpy(np.float64)
                blocks.append((values - values.mean())[:, None] * feature.weight / feature.unit)
                continue
            codes, levels = pd.factorize(column, sort=True)
            if len(levels) * len(points) > _MOST_COORDINATES:
                raise TooLargeError(
                    f"--feature {feature.name} has {len(levels):,} categories, too many to search "
                    f"among {len(points):,} different people; merge the rare ones, or leave it out"
                )
            corners = codes[:, None] == np.arange(len(levels))
            blocks.append(
                feature.weight * (codes[:, None] if len(levels) <= 2 else corners / 2**0.5)
            )
        return np.hstack(blocks).astype(np.float64, copy=False)

    def between(self, first: pd.DataFrame, second: pd.DataFrame) -> Floats:
        """The distance of each row of one frame from the same row of the other."""
        if self.function:
            return self._ask(self.function, first, second)
        squares = np.zeros(len(first))
        for feature in self.features:
            a, b = first[feature.name].to_numpy(), second[feature.name].to_numpy()
            apart = a != b if feature.unit is None else (1.0 * a - b) / feature.unit
            squares += np.square(feature.weight * apart)
        return np.sqrt(squares)

    def _ask(self, function: Callable[..., Any], *frames: pd.DataFrame) -> Floats:
        with users_code(f"the distance {self.function_name}"):
            given = [frame[self.names].reset_index(drop=True) for frame in frames]
            distances = np.asarray(function(*given), dtype=np.float64)
        if distances.shape != (len(frames[0]),):
            raise BadModelError(
                f"the distance {self.function_name} returned an array of shape {distances.shape}; "
                f"it must return one number for each of the {len(frames[0]):,} pairs of rows"
            )
        if len(bad := distances[~(np.isfinite(distances) & (distances >= 0))]):
            raise BadModelError(
                f"the distance {self.function_name} returned {bad[0]}; "
                "it must return finite numbers of at least 0"
            )
        return distances


def similarity_of(
    persons: People, names: Sequence[str], options: IndividualOptions, column: Callable[[str], str]
) -> Similarity:
    """`column` gives a column's real name."""

    def by_feature(flag: str, given: Mapping[str, float]) -> dict[str, float]:
        for name in given:
            if column(name) not in names:
                raise NotFoundError(
                    f'{flag} names "{name}", which is not a --feature; {suggest(name, names)}'
                )
        return {column(name): value for name, value in given.items()}

    units = by_feature("--unit", options.unit)
    weights = by_feature("--feature-weight", options.feature_weight)
    codes = by_feature("--categorical", dict.fromkeys(options.categorical, 1.0))
    features, warnings = [], []
    for name in names:
        unit = None
        if persons.frame[name].dtype.kind in "iuf" and name not in codes:
            values = persons.frame[name].to_numpy(np.float64)
            scale, said = scale_among(persons, values, f'"{name}"')
            unit = units.get(name, scale.deviation if scale.span else 1.0)
            warnings += said
        elif name in units:
            raise BadOptionsError(
                f'--unit names "{name}", which holds categories; use --feature-weight'
            )
        features.append(SimilarityFeature(name, unit, weights.get(name, 1.0)))
    if options.distance is None:
        return Similarity(tuple(features), warnings)
    if weights:
        raise BadOptionsError(
            "--feature-weight does nothing beside --distance; weigh in the function"
        )
    given = options.distance
    function = load_reference(given) if isinstance(given, str) else given
    if not callable(function):
        raise BadValueError(
            f"--distance is a {type(function).__name__}; give a function of two frames of features"
        )
    name = given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)
    return Similarity(tuple(features), warnings, function, name)

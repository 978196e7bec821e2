"""Near-identical pairs made to order: the same person, in another group or with a number nudged."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.analyses.individual.pairs import LipschitzBound
from evenhand.analyses.individual.similarity import Similarity, SimilarityFeature
from evenhand.core.results import Cell
from evenhand.data.people import People, as_cell
from evenhand.stats.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

MOST_PEOPLE = 20_000
_WIDEST_STEP = 0.25


@dataclass(frozen=True)
class Twin:
    """A copy of one person with one column changed, and the model's score for it."""

    person: int
    column: str
    value: Cell
    score: float
    distance: float
    excess: float


@dataclass(frozen=True)
class TwinResults:
    """Whether any twin of each of these people breaks the bound, and the worst twins."""

    people: Ints
    broken: Floats
    worst: list[Twin]


@dataclass(frozen=True)
class TwinMaker:
    """Makes twins of people, and tests the model's scores for them against the bound."""

    persons: People
    scores: Floats
    score: Callable[[pd.DataFrame], Floats]
    similarity: Similarity
    bound: LipschitzBound
    most_listed: int

    def flip(self, label: str) -> TwinResults:
        """Give each person every other value of a group column."""
        labels, groups = self.persons.labels[label], self.persons.groups([label])
        column = self.persons.frame[labels.column]
        people = np.concatenate([members[:MOST_PEOPLE] for _, members in groups])

        def changes() -> Iterator[tuple[str, Any]]:
            for _, members in groups:
                # A band of a binned column is stood for by its middle person.
                middle = members[column.take(members).argsort().iloc[len(members) // 2]]
                is_there = labels.codes[people] == labels.codes[middle]
                yield labels.column, column.array.take(np.where(is_there, people, middle))

        return self._probe(people, changes())

    def nudge(self, steps: dict[str, float]) -> TwinResults:
        """Move each number up and down, within the range that the data have."""
        people = np.arange(min(len(self.persons), MOST_PEOPLE))

        def changes() -> Iterator[tuple[str, Any]]:
            for name, step in steps.items():
                values = self.persons.frame[name].to_numpy()
                for moved in (values[people] + step, values[people] - step):
                    yield name, moved.clip(values.min(), values.max()).astype(values.dtype)

        return self._probe(people, changes())

    def _probe(self, people: Ints, changes: Iterable[tuple[str, Any]]) -> TwinResults:
        frame = self.persons.frame.take(people)
        broken, worst = np.zeros(len(people), bool), []
        for column, values in changes:
            twins = frame.copy(deep=False)
            twins[column] = values
            scores, distance = self.score(twins), self.similarity.between(frame, twins)
            excess = np.abs(scores - self.scores[people]) - self.bound.allowed(distance)
            broken |= excess > 0
            worst += [
                Twin(people[at], column, as_cell(values[at]), scores[at], distance[at], excess[at])
                for at in np.argsort(-excess, kind="stable")[: self.most_listed]
                if excess[at] > 0
            ]
        return TwinResults(people, 1.0 * broken, worst)


def nudge_steps(
    persons: People, features: Iterable[SimilarityFeature], size: float
) -> dict[str, float]:
    """Whole numbers stay whole, and are left alone where a step of one is no longer a nudge."""
    steps = {}
    for feature in features:
        if feature.unit is None or not size:
            continue
        step = size * feature.unit
        values = persons.frame[feature.name].to_numpy(np.float64)
        if np.array_equal(values, np.rint(values)):
            step = max(float(round(step)), 1.0)
        if step <= max(size, _WIDEST_STEP) * feature.unit:
            steps[feature.name] = step
    return steps

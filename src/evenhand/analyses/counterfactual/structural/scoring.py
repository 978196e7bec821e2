"""Ask the model about counterparts, and find out which columns it reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.causal.mechanisms.counterparts import Counterparts
from evenhand.causal.mechanisms.variables import EncodedColumn
from evenhand.core.errors import BadModelError, InputError
from evenhand.data.people import People
from evenhand.models import Model
from evenhand.stats.arrays import Floats, Ints, at_least

if TYPE_CHECKING:
    import pandas as pd

_PROBED = 5000
_COPIES = 500
_NUDGE = 0.001


def raised_to(threshold: float | None, scores: Floats) -> Floats:
    """Scores that fall short of the threshold only by being in single precision are put on it."""
    if threshold is None:
        return scores
    return np.where(at_least(scores, threshold), np.maximum(scores, threshold), scores)


@dataclass(frozen=True)
class CounterpartScorer:
    """Scores people's counterparts, for one class.

    Without a model, the score is a variable with its own mechanism.
    """

    persons: People
    variables: Mapping[str, EncodedColumn]
    model: Model | None
    output: str
    target: str | None
    own: Floats
    threshold: float | None = None

    @cached_property
    def rounding(self) -> float:
        """A difference of scores that floating point alone could make."""
        largest = np.abs(self.own).max()
        return float(max(1e-9 * min(largest, 1), 4 * np.spacing(largest)))

    def __call__(self, people: Ints, counterparts: Counterparts) -> Floats:
        repeated = np.repeat(people, counterparts.width)
        if self.model is None:
            return counterparts.values.get(self.output, self.own[None, repeated])
        given = self.model.columns(self.persons.frame.columns)
        changed = {name: value for name, value in counterparts.values.items() if name in given}
        if not changed:
            return self.own[None, repeated]
        shape = np.broadcast_shapes(*(value.shape for value in changed.values()))
        frame = self.persons.frame[list(given)].take(np.tile(repeated, shape[0]))
        for name, value in changed.items():
            frame[name] = self.variables[name].decode(np.broadcast_to(value, shape).ravel())
        try:
            return raised_to(self.threshold, self.model.score(frame, self.target)).reshape(shape)
        except InputError as error:
            raise BadModelError(
                f"{error} (This was on counterparts, with {', '.join(changed)} recomputed. If the "
                "model needs values that occur in the data, add --categorical COL.)"
            ) from error


@dataclass(frozen=True)
class Probe:
    """Rows on which to try a model. That can show what it does, but never what it does not do."""

    model: Model
    frame: pd.DataFrame
    scores: Floats
    protected: Sequence[str]

    @classmethod
    def of(cls, model: Model, persons: People, protected: Sequence[str], row: int | None) -> Probe:
        """Some of every group, and many copies of the person in `row`, who may be a rare case."""
        groups = persons.groups([name for name in protected if name in persons.labels])
        share = max(_PROBED // len(groups), 50) if model.inputs is None else 200
        chosen = [people[:share] for _, people in groups]
        chosen += [np.full(_COPIES, persons.position(row))] if row else []
        frame = persons.frame.take(np.concatenate(chosen))
        scores = model.predict(frame).values
        slack = 1e-5 * np.ptp(scores) + 1e-6 * min(np.abs(scores).max(), 1)
        if np.abs(scores - model.predict(frame).values).max() > slack:
            raise BadModelError(
                f"the model {model.name} gave the same rows different scores in two calls, so no "
                "change can be put down to the attribute; fix its random seed, or return "
                "probabilities"
            )
        # Counterparts reach the model one group at a time.
        apart = [model.predict(persons.frame.take(people)).values for people in chosen]
        if np.abs(scores - np.concatenate(apart)).max() > slack:
            raise BadModelError(
                f"the model {model.name} scores a person differently when it is given only their "
                "group, so a counterpart's score would mean nothing; make it score each row by "
                "itself, with no mean of the batch and no get_dummies(drop_first=True)"
            )
        return cls(model, frame, scores, protected)

    def columns_read(self) -> set[str]:
        """The model's inputs; for a function, the columns whose shuffling changes a score.

        The protected columns are shuffled as well, since a model may read a column only for the
        combinations that counterparts have and the data lack.
        """
        frame, random = self.frame, np.random.default_rng(0)
        if self.model.inputs is not None:
            return set(self.model.columns(frame.columns))

        def shuffled(name: str) -> Any:
            return frame[name].array.take(random.permutation(len(frame)))

        probes = [self]
        mixed = frame.copy()
        for name in self.protected:
            mixed[name] = shuffled(name)
        with suppress(InputError):
            probes.append(replace(self, frame=mixed, scores=self.model.predict(mixed).values))
        others = frame.columns.difference(list(self.protected), sort=False)
        moves = (
            name for name in others if any(p._moves(name, shuffled(name)).any() for p in probes)
        )
        return {*self.protected, *moves}

    def looks_up(self, name: str) -> bool:
        """Whether the model takes whole numbers for codes: a score jumps on both sides of one."""
        column = self.frame[name]
        if column.dtype.kind not in "iuf" or (column % 1).any():
            return False
        if any(learnt.column == name and not learnt.reach for learnt in self.model.categories):
            return True
        up, down = (self._moves(name, column + by) for by in (_NUDGE, -_NUDGE))
        return bool((np.minimum(up, down) > 10 * _NUDGE * np.ptp(self.scores)).any())

    def _moves(self, name: str, values: Any) -> Floats:
        """How far each score moves with these values in a column; without end if it fails."""
        changed = self.frame.copy(deep=False)
        changed[name] = values
        try:
            return np.asarray(np.abs(self.model.predict(changed).values - self.scores).max(axis=1))
        except InputError:
            return np.full(len(changed), np.inf)

"""Ask the model about counterparts, and find out which columns it reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.causal.mechanisms.counterparts import Counterparts
from evenhand.causal.mechanisms.variables import Variable
from evenhand.data.people import People
from evenhand.errors import InputError
from evenhand.models import Model
from evenhand.stats.arrays import Floats, Ints

_PROBED = 5000


@dataclass(frozen=True)
class Scorer:
    """Scores of one class. Without a model, the score is a variable with its own mechanism."""

    persons: People
    variables: Mapping[str, Variable]
    model: Model | None
    output: str
    target: str | None
    own: Floats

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
            return self.model.score(frame, self.target).reshape(shape)
        except InputError as error:
            raise InputError(
                f"{error} (This was on counterparts, with {', '.join(changed)} recomputed. If the "
                "model needs values that occur in the data, add --fit COL=discrete.)"
            ) from error


def columns_read(model: Model, persons: People, protected: Sequence[str]) -> set[str]:
    """The model's inputs; for a function, the columns whose shuffling changes a score.

    The protected columns are shuffled as well, since a model may read a column only for the
    combinations that counterparts have and the data lack.
    """
    groups = persons.groups([name for name in protected if name in persons.labels])
    share = max(_PROBED // len(groups), 50) if model.inputs is None else 50
    frame = persons.frame.take(np.concatenate([people[:share] for _, people in groups]))
    scores = model.predict(frame).values
    if not np.allclose(scores, model.predict(frame).values, rtol=1e-5, atol=1e-7):
        raise InputError(
            f"the model {model.name} gave the same rows different scores in two calls, so no "
            "change can be put down to the attribute; fix its random seed, or return probabilities"
        )
    if model.inputs is not None:
        return set(model.columns(frame.columns))
    import pandas as pd

    random = np.random.default_rng(0)
    mixed = frame.copy()
    for name in protected:
        mixed[name] = frame[name].array.take(random.permutation(len(frame)))
    try:
        scores = np.concatenate([scores, model.predict(mixed).values])
        frame = pd.concat([frame, mixed])
    except InputError:
        pass
    read = set(protected)
    for name in frame.columns.difference(list(protected), sort=False):
        shuffled = frame.copy(deep=False)
        shuffled[name] = frame[name].array.take(random.permutation(len(frame)))
        try:
            is_read = not np.array_equal(scores, model.predict(shuffled).values)
        except InputError:
            is_read = True
        if is_read:
            read.add(name)
    return read

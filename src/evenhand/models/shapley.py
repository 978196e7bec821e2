"""Each person's score, split among the table's columns by Shapley values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from evenhand.data import progress
from evenhand.models.boosters import booster_contributions
from evenhand.models.estimators import as_given
from evenhand.models.model import Model
from evenhand.stats.arrays import Floats

DRAWS = 24
SCALES = {"score": lambda total: total, "log-odds": expit, "log": np.exp}
"""How a sum of contributions on each scale becomes the score."""
Players = Mapping[str, Sequence[str]]
"""Each part's name, with the columns that it stands for."""


@dataclass(frozen=True)
class Contributions:
    """Each person's Shapley value for each column."""

    parts: Floats
    """A row for each person and a column for each player. With a constant, they make `total`."""
    total: Floats
    scale: str
    method: str
    draws: Floats | None = None
    """Where `parts` is an average of random draws, those draws."""


def has_exact_form(model: Model) -> bool:
    last = _split(model)[1]
    return hasattr(last, "coef_") or type(last).__module__.startswith(("lightgbm", "xgboost"))


def exact(
    model: Model, frame: pd.DataFrame, scores: Floats, players: Players
) -> Contributions | None:
    """By a booster's own routine, or a linear model's closed form. None unless the parts are seen
    to add up to the model's scores, and to belong to one column each."""
    if not has_exact_form(model):
        return None
    steps, last = _split(model)

    def inputs(rows: pd.DataFrame) -> Any:
        given = as_given(model, rows)
        for step in steps:
            given = step.transform(given)
        return given

    given = inputs(frame)
    if (own := booster_contributions(last, given)) is not None:
        method = "tree shapley"
    elif np.size(getattr(last, "coef_", ())) == given.shape[1]:
        values = given if sparse.issparse(given) else np.asarray(given, dtype=float)
        own, method = sparse.csr_array(values).multiply(np.ravel(last.coef_)), "linear shapley"
    else:
        return None
    if steps:
        # Moving every value one row down shows which of a pipeline's inputs come from a column.
        rolled = frame.take(np.roll(np.arange(len(frame)), 1)).set_axis(frame.index)
        moved = (frame.assign(**{name: rolled[name] for name in each}) for each in players.values())
        owners = np.transpose([_changed(given, inputs(each)) for each in moved])
    else:
        owner = {name: at for at, each in enumerate(players.values()) for name in each}
        places = [owner.get(name, -1) for name in model.columns(frame.columns)]
        owners = np.equal.outer(places, np.arange(len(players)))
    if own.shape[1] != len(owners) or (owners.sum(axis=1) > 1).any():
        return None
    parts = own @ sparse.csr_array(owners.astype(float))
    return _on_its_scale(parts.toarray() if sparse.issparse(parts) else parts, scores, method)


def _split(model: Model) -> tuple[list[Any], Any]:
    """A pipeline's transformers, and the estimator that it ends in."""
    last, steps = getattr(model.estimator, "best_estimator_", model.estimator), []
    while hasattr(last, "steps"):
        *earlier, last = (step for _, step in last.steps)
        steps += [step for step in earlier if hasattr(step, "transform")]
    return steps, last


def _changed(one: Any, other: Any) -> Any:
    if sparse.issparse(one):
        return np.ravel(abs(one - other).sum(axis=0)) != 0
    first, second = (pd.DataFrame(each) for each in (one, other))
    return [not first.iloc[:, at].equals(second.iloc[:, at]) for at in range(first.shape[1])]


def _on_its_scale(parts: Floats, scores: Floats, method: str) -> Contributions | None:
    middle = int(abs(scores - 0.5).argmin())
    with np.errstate(all="ignore"):
        known = scores[middle]
        starts = {"score": known, "log-odds": np.log(known / (1 - known)), "log": np.log(known)}
        # The class asked about may be the one that the model's own margin counts against.
        for scale, own in ((scale, sign * parts) for scale in SCALES for sign in (1, -1)):
            total = own.sum(axis=1) - own[middle].sum() + starts[scale]
            if abs(SCALES[scale](total) - scores).max() <= 1e-4 * np.ptp(scores):
                return Contributions(own, total, scale, method)
    return None


def sampled(
    model: Model,
    frame: pd.DataFrame,
    scores: Floats,
    players: Players,
    target: str | None,
    backgrounds: Sequence[int],
    random: np.random.Generator,
) -> Contributions:
    """Each draw turns one background person into everyone, a column at a time, in a random order
    and then in its reverse (Štrumbelj and Kononenko, 2014). All people share the draws, so the
    parts of a gap add up exactly."""
    columns = list(players.values())
    draws = np.zeros((len(backgrounds), len(frame), len(columns)))
    with progress("Sampling contributions", len(backgrounds)) as advance:
        for draw, person in zip(draws, backgrounds, strict=True):
            start = frame.take(np.full(len(frame), person)).set_axis(frame.index)
            first, order = model.score(start[:1], target), random.permutation(len(columns))
            for path in (order, order[::-1]):
                mixed, last = start, first
                for at in path:
                    mixed = mixed.assign(**{name: frame[name] for name in columns[at]})
                    now = scores if at == path[-1] else model.score(mixed, target)
                    draw[:, at] += (now - last) / 2
                    last = np.asarray(now)
            advance(1)
    return Contributions(draws.mean(axis=0), scores, "score", "sampled shapley", draws)

"""Who has comparable people in another group, and the doubly robust gap among them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from evenhand.analyses.explain import columns
from evenhand.analyses.explain.pairs import Pair
from evenhand.causal.learners import CrossFitting
from evenhand.causal.sample import Sample, Variable
from evenhand.core.results import Gap
from evenhand.data import progress
from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.decomposition import beyond_rounding, peters_belson
from evenhand.stats.design import SurveyDesign
from evenhand.stats.least_squares import UNKNOWN, LeastSquares, NormalEstimate

ROBUST = "doubly_robust_gap"
_CALIPER = 1
"""In standard deviations, the farthest that a number may lie from a comparable person's."""
_MOST_COMBINATIONS, _FEWEST_TO_BOOST, _FEWEST_VARYING = 1000, 500, 10
_Z = 2.0
"""The critical value of Wilson's interval at about 95%."""
_OF_THE_REVERSE = 0.1
"""The part of a pair's chance of a false violation that goes to its second direction."""
_APART = "the features, taken together, tell the two groups apart"


@dataclass(frozen=True)
class Overlap:
    """One group's people, set against people like them in another."""

    pair: Pair
    alone: Ints
    """Those who have nobody comparable."""
    figure: NormalEstimate = UNKNOWN
    method: str = ""
    cause: str = _APART
    """Why the figure is unknown, if it is."""
    least_variance: float = 0.0
    """What a pass must allow for, where a group's own residuals may understate its error."""

    @property
    def share_compared(self) -> float:
        return float(1 - len(self.alone) / self.pair.grouping.people[self.pair.place])

    @cached_property
    def gap(self) -> Gap:
        return self.gap_with(self.figure.variance)

    def gap_with(self, variance: float) -> Gap:
        if np.isnan(self.figure.value):
            return self.pair.undefined(ROBUST, self.cause)
        among = 1 / (_OF_THE_REVERSE if self.pair.is_reverse else 1 - _OF_THE_REVERSE)
        figure, method = (
            self.figure._replace(variance=variance),
            f"{self.method}, {self.pair.errors}",
        )
        return self.pair.gap(ROBUST, figure, method, among=among)


def overlaps_of(
    pairs: Sequence[Pair], y: Floats, variables: Mapping[str, Variable]
) -> dict[Pair, Overlap]:
    """One regression is fitted to each reference, however many groups are set against it."""
    found: dict[Pair, Overlap] = {}
    by_reference = defaultdict(list)
    for pair in pairs:
        by_reference[pair.grouping, pair.against].append(pair)
    sample = Sample(variables, np.ones(len(y)))
    with progress("Comparing people who are alike", len(by_reference)) as advance:
        for (grouping, against), own in by_reference.items():
            members = np.flatnonzero(grouping.index == against)
            design, seed = own[0].everyone.design, own[0].options.seed
            model = _best(list(_models(design, members, y, sample, seed)))
            near = {name: has_match(each, members) for name, each in variables.items()}
            comparable = np.all([*near.values(), model.fit.identifies(model.x)], axis=0)
            found |= {pair: _overlap(pair, y, model, comparable, near) for pair in own}
            advance(1)
    return {pair: found[pair] for pair in pairs}


def has_match(variable: Variable, members: Ints) -> Mask:
    """For everyone, whether one of these people has their category, or a number close to theirs."""
    values = variable.quantity
    seen = np.unique(values[members])
    after = np.searchsorted(seen, values)
    distances = (abs(values - seen[at.clip(0, len(seen) - 1)]) for at in (after - 1, after))
    caliper = _CALIPER * values.std() if variable.codes is None else 0
    return np.asarray(np.minimum(*distances) <= caliper)


@dataclass(frozen=True)
class _Model:
    """A regression fitted to the `members` of a reference. `x` and `y` are everyone's."""

    method: str
    members: Ints
    fit: LeastSquares
    x: Any
    y: Floats

    @cached_property
    def excess(self) -> Floats:
        """How far each person lies above the prediction."""
        centred = self.y - self.y[self.members].mean()
        return np.asarray(centred - self.x @ self.fit.coefficients(centred[self.members]))


def _models(
    design: SurveyDesign, members: Ints, y: Floats, sample: Sample, seed: int
) -> Iterator[_Model]:
    """Those that the reference has people enough for, the simplest first."""

    def fitted(method: str, x: Any) -> _Model:
        return _Model(method, members, LeastSquares(design.take(members), x[members]), x, y)

    names, variables = list(sample.variables), list(sample.variables.values())
    stratum = sample.strata(names)
    affordable = min(len(members) // columns.PEOPLE_TO_A_COLUMN, _MOST_COMBINATIONS)
    if not names or stratum.max() < affordable:
        yield fitted("exact matching", columns.levels(stratum))
        return
    yield (simplest := fitted("peters-belson", columns.additive(variables, members)))
    if products := columns.interactions(variables, len(members)):
        x = sparse.hstack([simplest.x, *products], format="csr")
        yield fitted("peters-belson with interactions", x)
    if len(members) >= _FEWEST_TO_BOOST and columns.width(variables) > len(variables[0].values):
        # Not the seed that put the people in order, whose folds would undo that.
        learner = CrossFitting(sample, design.weight, seed + 1, design.unit)
        learnt = learner.mean(y, np.isin(np.arange(len(y)), members), names)
        rest = np.where(np.isnan(learnt), simplest.excess, y - learnt)
        yield _Model("peters-belson with cross-fitting", members, simplest.fit, simplest.x, rest)


def _best(models: Sequence[_Model]) -> _Model:
    """The simplest that is within a standard error of the best, by leave-one-out validation."""
    first = models[0]
    tested = ~np.any([each.fit.is_exact for each in models], axis=0)
    errors = [
        first.fit.design.weight[tested]
        * (each.excess[each.members][tested] / (1 - each.fit.leverage[tested])) ** 2
        for each in models
    ]
    behind = np.array(errors) - min(errors, key=np.sum)
    rounding = 1e-9 * tested.sum() * first.y[first.members].var()
    return models[int(np.argmax(behind.sum(axis=1) <= np.linalg.norm(behind, axis=1) + rounding))]


def _overlap(
    pair: Pair, y: Floats, model: _Model, comparable: Mask, near: Mapping[str, Mask]
) -> Overlap:
    own = np.flatnonzero(pair.grouping.index == pair.place)
    kept, alone = own[comparable[own]], own[~comparable[own]]
    if not len(kept):
        unshared = (name for name, has in near.items() if not has[own].any())
        causes = (f'no value of "{name}" holds people of both groups' for name in unshared)
        return Overlap(pair, alone, cause=next(causes, _APART))
    figure, classical = peters_belson(
        model.fit,
        model.excess[model.members],
        pair.everyone.design.take(kept),
        model.x[kept],
        model.excess[kept],
    )
    if not np.isnan(figure.value):
        figure = figure._replace(value=beyond_rounding(figure.value, y))
    sides = kept, model.members
    varying = min(_varying(y[side]) for side in sides)
    if not varying:
        # Residuals say nothing of a side whose values are all alike. It gets Wilson's room for
        # values that it may have missed, or the classical variance where that is less.
        alike = (pair.everyone.design.take(side) for side in sides if not _varying(y[side]))
        missed = sum((_Z * np.ptp(y) / (each.units_in_all()[0] + _Z**2)) ** 2 for each in alike)
        widened = np.minimum(figure.variance + missed, classical)
        figure = figure._replace(variance=float(np.maximum(figure.variance, widened)))
    least = classical if varying < _FEWEST_VARYING else 0.0
    return Overlap(pair, alone, figure, model.method, least_variance=least)


def _varying(values: Floats) -> int:
    """How many differ from the commonest value, as few do where a bonus or a yes is rare."""
    return int(len(values) - np.unique(values, return_counts=True)[1].max())

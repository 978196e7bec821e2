"""Effects that are a function of their causes plus noise."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtri

from evenhand.causal.mechanisms.half_samples import SUSPICION, HalfSamples
from evenhand.causal.mechanisms.selection import FEWEST_FOR_BOOSTING, TwoFoldValidation, booster
from evenhand.causal.mechanisms.variables import (
    DesignMatrix,
    EncodedColumn,
    Values,
    candidate_designs,
    observed,
)
from evenhand.stats.arrays import Floats, Ints

_EXACT = 1e-12


@dataclass(frozen=True)
class Choice:
    """The family to fit, and how well it did on held-out people."""

    family: str
    design: DesignMatrix
    wider: DesignMatrix
    """A design in which groups may differ, whether or not they are shown to."""
    explained: float | None
    missed: float = 0.0
    """The share of its loss that a richer family is shown to remove."""


class Continuous(ABC):
    """A mechanism from whose value the noise can be recovered."""

    variable: EncodedColumn
    parents: tuple[EncodedColumn, ...]
    is_fitted = False

    @abstractmethod
    def noise(self, factual: Values, refits: bool = False) -> Floats: ...

    @abstractmethod
    def value(self, parents: Values, noise: Floats, refits: bool = False) -> Floats: ...


class Additive(Continuous):
    """An additive-noise mechanism. Least squares, and for `boosted`, trees on what that leaves."""

    is_fitted = True

    def __init__(
        self,
        variable: EncodedColumn,
        choice: Choice,
        weights: Floats,
        half_samples: HalfSamples,
        seed: int,
    ) -> None:
        self.variable, self.parents = variable, choice.design.parents
        self._design, self._half_samples = choice.design, half_samples
        factual = observed(self.parents)
        self._centre = np.median(variable.values)
        terms = np.column_stack([self._design.matrix(factual)[0], variable.values - self._centre])
        total, by_block = np.zeros((terms.shape[1],) * 2), []
        for people in half_samples.members():
            weighted = terms[people].T * weights[people]
            total += weighted @ terms[people]
            by_block.append((weighted * half_samples.side[people]) @ terms[people])
        self._slopes = _solve(total)
        refitted = _solve(total + half_samples.shifts(np.array(by_block)))
        self._refitted_slopes = half_samples.stretched(self._slopes, refitted)
        self._trees: list[_Trees] = []
        if choice.family == "boosted":
            self._plain = DesignMatrix(self.parents, "linear")
            inputs = self._plain.matrix(factual)[0]
            everyone = np.arange(len(weights))
            first = _Trees(inputs, terms, self._slopes, weights, everyone, seed)
            self._trees = [first] + [
                _Trees(inputs, terms, slopes, weights, half_samples.taken(at), seed, first.rounds)
                for at, slopes in enumerate(refitted)
            ]

    def mean(self, parents: Values, refits: bool = False) -> Floats:
        terms = self._design.matrix(parents)
        slopes = self._refitted_slopes if refits else self._slopes[None]
        mean: Floats = self._centre + (terms @ slopes[:, :, None])[..., 0]
        if not self._trees:
            return mean
        inputs = self._plain.matrix(parents)
        rest = self._trees[0].predict(inputs, terms)
        if refits:
            refitted = [
                trees.predict(inputs[at % len(inputs)], terms[at % len(terms)])
                for at, trees in enumerate(self._trees[1:])
            ]
            rest = self._half_samples.stretched(rest, np.array(refitted))
        return mean + rest

    def noise(self, factual: Values, refits: bool = False) -> Floats:
        return factual[self.variable.name] - self.mean(factual, refits)

    def value(self, parents: Values, noise: Floats, refits: bool = False) -> Floats:
        return self.mean(parents, refits) + noise


class _Trees:
    """Boosted trees on the residuals of a regression, with the regression then corrected.

    Least squares fitted first takes up whatever the parents' curves share with the protected
    terms, and trees that stop early would hand only part of it back.
    """

    def __init__(
        self,
        inputs: Floats,
        terms: Floats,
        slopes: Floats,
        weights: Floats,
        people: Ints,
        seed: int,
        rounds: int | None = None,
    ) -> None:
        inputs, weights, design = inputs[people], weights[people], terms[people, :-1]
        residuals = terms[people, -1] - design @ slopes
        self._unit = residuals.std() or 1.0
        self._model: Any = booster("Regressor", len(people), seed, rounds)
        self._model.fit(inputs, residuals / self._unit, sample_weight=_unless_equal(weights))
        self.rounds: int = self._model.n_iter_
        left = np.column_stack([design, residuals - self._unit * self._model.predict(inputs)])
        self._correction = _solve((left.T * weights) @ left)

    def predict(self, inputs: Floats, terms: Floats) -> Floats:
        flat = self._model.predict(inputs.reshape(-1, inputs.shape[-1]))
        return np.asarray(self._unit * flat.reshape(inputs.shape[:-1]) + terms @ self._correction)


def _unless_equal(weights: Floats) -> Floats | None:
    return weights if np.ptp(weights) else None


def _solve(gram: Floats) -> Floats:
    """Least squares from the Gram matrix of the terms with the response last."""
    inverse = np.linalg.pinv(gram[..., :-1, :-1], rcond=1e-12, hermitian=True)
    return np.asarray(inverse @ gram[..., :-1, -1:], dtype=np.float64)[..., 0]


def residuals(terms: Floats, values: Floats, weights: Floats) -> Floats:
    both = np.column_stack([terms, values - np.median(values)])
    return np.asarray(both[:, -1] - terms @ _solve((both.T * weights) @ both))


def choose_additive(
    values: Floats,
    parents: Sequence[EncodedColumn],
    trial: TwoFoldValidation,
    family: str | None = None,
    *,
    boost: bool = True,
) -> Choice:
    """Try each family on held-out people. A named `family` is used however it does."""
    values = values - np.median(values)
    designs = candidate_designs(parents, min(200, len(values) / 20))
    if family not in (None, "boosted", *designs):
        designs[str(family)] = DesignMatrix(parents, str(family))
    spread = np.square(values[trial.people] - trial.mean(values[trial.people]))
    losses = {name: _held_out(values, design, trial) for name, design in designs.items()}
    smooth = trial.best(losses)
    if trial.mean(losses["linear"]) <= _EXACT * trial.mean(spread) and family != "boosted":
        exact = family or "linear"
        return Choice(exact, designs[exact], designs[exact], 1.0)
    is_saturated = designs[list(designs)[-1]].width >= _cells(parents)
    if family == "boosted" or (boost and len(values) >= FEWEST_FOR_BOOSTING and not is_saturated):
        designs["boosted"] = designs[smooth]
        losses["boosted"] = _held_out(values, designs[smooth], trial, boost=True)
    chosen = family or trial.best(losses)
    missed = max(trial.shown_gain(losses[chosen], loss, errors=3) for loss in losses.values())
    explained = 1 - trial.mean(losses[chosen]) / (trial.mean(spread) or 1.0)
    wider = wider_design(designs, chosen, values, trial)
    return Choice(chosen, designs[chosen], wider, explained, missed)


def wider_design(
    designs: Mapping[str, DesignMatrix], chosen: str, values: Floats, trial: TwoFoldValidation
) -> DesignMatrix:
    """One in which groups may differ. It curves if the chosen one does, or the values seem to."""
    if chosen not in ("linear", "interacting"):
        return designs.get("flexible", designs[chosen])
    straight = designs.get("interacting", designs["linear"])
    curved, people = designs.get("flexible", straight), trial.people
    if curved.width <= straight.width:
        return straight
    before, after = (
        np.square(residuals(terms, values[people], trial.weights[people]))
        for design in (straight, curved)
        for terms in design.matrix(observed(design.parents, people))
    )
    gain = len(people) * (1 - trial.mean(after) / (trial.mean(before) or 1.0))
    return curved if gain > chdtri(curved.width - straight.width, SUSPICION) else straight


def _cells(parents: Sequence[EncodedColumn]) -> float:
    return float(np.prod([float(len(np.unique(parent.values))) for parent in parents]))


def _held_out(
    values: Floats, design: DesignMatrix, trial: TwoFoldValidation, boost: bool = False
) -> Floats:
    losses = []
    for train, test in trial.folds:
        seen, unseen = observed(design.parents, train), observed(design.parents, test)
        terms = np.column_stack([design.matrix(seen)[0], values[train]])
        weights = trial.weights[train]
        slopes = _solve((terms.T * weights) @ terms)
        tested = design.matrix(unseen)[0]
        predicted = tested @ slopes
        if boost:
            plain = DesignMatrix(design.parents, "linear")
            everyone = np.arange(len(train))
            trees = _Trees(plain.matrix(seen)[0], terms, slopes, weights, everyone, trial.seed)
            predicted = predicted + trees.predict(plain.matrix(unseen)[0], tested)
        losses.append(np.square(values[test] - predicted))
    return np.concatenate(losses)

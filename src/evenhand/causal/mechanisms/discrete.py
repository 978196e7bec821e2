"""Effects with a few possible values. Only the chance of each value can be learnt."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from evenhand.causal.mechanisms.continuous import Choice, wider_design
from evenhand.causal.mechanisms.half_samples import HalfSamples
from evenhand.causal.mechanisms.logit import MOST_COEFFICIENTS, Logit, value_basis
from evenhand.causal.mechanisms.selection import FEWEST_FOR_BOOSTING, TwoFoldValidation, booster
from evenhand.causal.mechanisms.variables import (
    FEW_VALUES,
    DesignMatrix,
    EncodedColumn,
    Values,
    candidate_designs,
    observed,
)
from evenhand.stats.arrays import Floats, Ints

_PEOPLE_PER_CELL = 20
_UNSEEN_PEOPLE = 2.0


class Discrete(ABC):
    """A mechanism whose noise cannot be recovered from its value."""

    def __init__(self, variable: EncodedColumn, parents: Sequence[EncodedColumn]) -> None:
        self.variable, self.parents = variable, tuple(parents)
        self.possible, self.codes = np.unique(variable.values, return_inverse=True)

    @abstractmethod
    def chances(self, parents: Values, refits: bool = False) -> Floats:
        """The chance of each possible value, along a new last axis; NaN where nothing is known."""


class Frequencies(Discrete):
    """The shares of the values among the people who have the same parents."""

    def __init__(
        self,
        variable: EncodedColumn,
        parents: Sequence[EncodedColumn],
        weights: Floats,
        half_samples: HalfSamples,
    ) -> None:
        super().__init__(variable, parents)
        self._levels = [np.unique(parent.values) for parent in parents]
        # One cell more than the parents make, left empty for values that nobody has.
        shape = (int(np.prod([len(levels) for levels in self._levels])) + 1, len(self.possible))
        places = self._cell(observed(parents))[0] * shape[1] + self.codes

        def count(people: Any, weights: Floats) -> Floats:
            totals = np.bincount(places[people], weights[people], shape[0] * shape[1])
            return totals.reshape(shape).astype(np.float64)

        total, signed = count(slice(None), weights), weights * half_samples.side
        refitted = total + half_samples.shifts(
            np.array([count(p, signed) for p in half_samples.members()])
        )
        # A value that a cell never showed is not thereby impossible.
        unseen = total == 0
        refitted += _UNSEEN_PEOPLE * unseen / np.maximum(unseen.sum(axis=1, keepdims=True), 1)
        self._shares = _normalised(total[None])
        self._refitted = _normalised(half_samples.stretched(self._shares, _normalised(refitted)))

    def chances(self, parents: Values, refits: bool = False) -> Floats:
        shares = self._refitted if refits else self._shares
        return np.asarray(shares[np.arange(len(shares))[:, None], self._cell(parents)])

    def _cell(self, values: Values) -> Ints:
        cell: Any = 0
        is_known: Any = True
        for parent, levels in zip(self.parents, self._levels, strict=True):
            position = np.minimum(np.searchsorted(levels, values[parent.name]), len(levels) - 1)
            is_known = is_known & (levels[position] == values[parent.name])
            cell = cell * len(levels) + position
        return np.where(is_known, cell, -1)


class MultinomialMechanism(Discrete):
    """Multinomial regression. Each refit is one Newton step from the fit."""

    def __init__(
        self,
        variable: EncodedColumn,
        design: DesignMatrix,
        weights: Floats,
        half_samples: HalfSamples,
    ) -> None:
        super().__init__(variable, design.parents)
        self._design = design
        self._logit = logit = Logit.of(variable, design.width)
        terms = design.matrix(observed(self.parents))[0]
        self._fit = logit.fit(terms, self.codes, weights)[None]
        chances = logit.chances(terms, self._fit)[0]
        signed = weights * half_samples.side
        by_block = [
            logit.gradient(terms[p], self.codes[p], chances[p], signed[p])
            for p in half_samples.members()
        ]
        gradients = half_samples.shifts(np.array(by_block))
        steps = logit.step(terms, chances, weights, gradients)
        self._refitted = half_samples.stretched(self._fit, self._fit + steps)

    def chances(self, parents: Values, refits: bool = False) -> Floats:
        return self._logit.chances(
            self._design.matrix(parents), self._refitted if refits else self._fit
        )


class BoostedChances(Discrete):
    """The chances of the values, from gradient-boosted trees."""

    def __init__(
        self,
        variable: EncodedColumn,
        design: DesignMatrix,
        weights: Floats,
        half_samples: HalfSamples,
        seed: int,
    ) -> None:
        super().__init__(variable, design.parents)
        self._design, self._half_samples = design, half_samples
        terms = design.matrix(observed(self.parents))[0]
        self._fit = _boosted(terms, self.codes, weights, seed)
        self._refits = [
            _boosted(terms[people], self.codes[people], weights[people], seed, self._fit.n_iter_)
            for people in map(half_samples.taken, range(len(half_samples)))
        ]

    def chances(self, parents: Values, refits: bool = False) -> Floats:
        terms, size = self._design.matrix(parents), len(self.possible)
        fit = _predicted(self._fit, terms, size)
        if not refits:
            return fit
        refitted = [
            _predicted(m, terms[at % len(terms)], size) for at, m in enumerate(self._refits)
        ]
        return _normalised(self._half_samples.stretched(fit, np.array(refitted)))


def _normalised(counts: Floats) -> Floats:
    counts = np.maximum(counts, 0)
    with np.errstate(invalid="ignore"):
        return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


def _boosted(terms: Floats, codes: Ints, weights: Floats, seed: int, rounds: Any = None) -> Any:
    # Early stopping holds out some of every value, which a very rare one cannot spare.
    if rounds is None and np.unique(codes, return_counts=True)[1].min() < 5:
        rounds = 20
    return booster("Classifier", len(codes), seed, rounds).fit(terms, codes, sample_weight=weights)


def _predicted(model: Any, terms: Floats, size: int) -> Floats:
    flat = terms.reshape(-1, terms.shape[-1])
    chances = np.zeros((len(flat), size))
    chances[:, model.classes_] = model.predict_proba(flat)[:, : len(model.classes_)]
    return chances.reshape(*terms.shape[:-1], size)


def choose_discrete(
    variable: EncodedColumn,
    parents: Sequence[EncodedColumn],
    trial: TwoFoldValidation,
    family: str | None = None,
) -> Choice:
    """Count where the parents make few enough cells; otherwise try families on held-out people."""
    possible, codes = np.unique(variable.values, return_inverse=True)
    size, plain = len(possible), DesignMatrix(parents, "linear")
    cells = np.prod([float(len(np.unique(parent.values))) for parent in parents])
    are_discrete = all(parent.looks_discrete() for parent in parents)
    if family is None and are_discrete and cells <= max(8, len(codes) / _PEOPLE_PER_CELL):
        return Choice("frequencies", plain, plain, None)
    if family is None and size > FEW_VALUES and Logit.of(variable, plain.width).is_wide:
        return Choice("linear", plain, plain, None)
    rank = max(value_basis(variable).shape[1], 1)
    most_terms = min(len(codes) / 20, 200, MOST_COEFFICIENTS / rank)
    designs = candidate_designs(parents, most_terms)
    if family not in (None, "boosted", *designs):
        designs[str(family)] = DesignMatrix(parents, str(family))
    if family == "boosted" or (len(codes) >= FEWEST_FOR_BOOSTING and 1 < size <= FEW_VALUES):
        designs["boosted"] = plain

    def held_out(name: str, train: Ints, test: Ints) -> Floats:
        seen, unseen = (designs[name].matrix(observed(parents, part))[0] for part in (train, test))
        weights = trial.weights[train]
        if name == "boosted":
            chances = _predicted(_boosted(seen, codes[train], weights, trial.seed), unseen, size)
        else:
            logit = Logit.of(variable, designs[name].width)
            chances = logit.chances(unseen, logit.fit(seen, codes[train], weights)[None])[0]
        return -np.log(np.maximum(chances[np.arange(len(test)), codes[test]], 1e-6))

    losses = {n: np.concatenate([held_out(n, *fold) for fold in trial.folds]) for n in designs}
    chosen = family or trial.best(losses)
    missed = max(trial.shown_gain(losses[chosen], loss, errors=3) for loss in losses.values())
    blind = -np.log(np.bincount(codes, trial.weights)[codes[trial.people]] / trial.weights.sum())
    explained = 1 - trial.mean(losses[chosen]) / (trial.mean(blind) or 1.0)
    wider = wider_design(designs, chosen, variable.values, trial)
    return Choice(chosen, designs[chosen], wider, explained, missed)

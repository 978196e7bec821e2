"""Noise that is not simply added: its spread, or its whole distribution, differs with the causes.

Each class wraps a simpler mechanism. Under all of them a person keeps their rank among the people
who have the same causes.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, expit, logit, ndtr

from evenhand.causal.mechanisms.continuous import Continuous
from evenhand.causal.mechanisms.half_samples import SUSPICION, HalfSamples
from evenhand.causal.mechanisms.variables import (
    FEW_VALUES,
    DesignMatrix,
    EncodedColumn,
    Values,
    observed,
)
from evenhand.stats.arrays import Floats, Ints

_KNOTS = np.linspace(-2.4, 2.4, 33)
"""Normal scores of the quantiles that are fitted. Beyond them, noise moves as the last one does."""
_IS_TESTED = np.arange(len(_KNOTS)) % 4 == 0
_FAR = 1e6
_FEWEST_FOR_QUANTILES = 20
_FEWEST_IN_TAIL = 10
_NEIGHBOURS = 30
_RIDGE = 1.0
"""One imagined person for each term, since a lone member of a category has no residual."""


@dataclass(frozen=True)
class Link:
    """A scale on which noise may be added, for values strictly between `low` and `high`."""

    name: str
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    low: float
    high: float


LINKS = (
    Link("log", np.log, lambda x: np.exp(np.minimum(x, 80)), 0, np.inf),
    Link("logit", logit, expit, 0, 1),
)


class _Wrapper(Continuous):
    def __init__(self, base: Continuous) -> None:
        self.base, self.variable, self.parents = base, base.variable, base.parents
        self.is_fitted = base.is_fitted


class LinkedMechanism(_Wrapper):
    """A mechanism on a transformed scale.

    `base` is the mechanism of the effect's logarithm, or of its log-odds.
    """

    def __init__(self, base: Continuous, link: Link, values: Floats) -> None:
        super().__init__(base)
        self.variable, self._link = base.variable.holding(values), link

    def noise(self, factual: Values, refits: bool = False) -> Floats:
        name = self.variable.name
        return self.base.noise({**factual, name: self._link.forward(factual[name])}, refits)

    def value(self, parents: Values, noise: Floats, refits: bool = False) -> Floats:
        return self._link.inverse(self.base.value(parents, noise, refits))


class LocationScale(_Wrapper):
    """A location–scale mechanism.

    The noise is multiplied by a spread: a gamma regression of the residuals' sizes.
    """

    def __init__(
        self, base: Continuous, design: DesignMatrix, weights: Floats, half_samples: HalfSamples
    ) -> None:
        super().__init__(base)
        factual = observed([self.variable, *self.parents])
        terms, sizes = design.matrix(factual)[0], np.abs(base.noise(factual)[0])
        sizes = np.maximum(sizes / np.average(sizes, weights=weights), 1e-4)
        ridge = _RIDGE * (np.arange(design.width) > 0)
        inverse = np.linalg.pinv((terms.T * weights) @ terms + np.diag(ridge), hermitian=True)
        slopes = np.zeros(design.width)
        for _ in range(40):
            excess = weights * (sizes * np.exp(-terms @ slopes) - 1)
            step = inverse @ (excess @ terms - ridge * slopes)
            if (longest := np.abs(terms @ step).max()) < 1e-5:
                break
            slopes = slopes + step / max(longest, 1)
        signed = excess * half_samples.side
        gradients = half_samples.shifts(
            np.array([signed[p] @ terms[p] for p in half_samples.members()])
        )
        self._design, self._slopes = design, slopes[None]
        self._refitted = half_samples.stretched(slopes, slopes + gradients @ inverse)
        # An exponential must not be followed far beyond the data.
        self._ends = (terms @ slopes).min() - 1, (terms @ slopes).max() + 1
        self.is_needed = half_samples.shows(slopes[1:], self._refitted[:, 1:])

    def _spread(self, parents: Values, refits: bool) -> Floats:
        slopes = self._refitted if refits else self._slopes
        logarithm = (self._design.matrix(parents) @ slopes[:, :, None])[..., 0]
        return np.asarray(np.exp(logarithm.clip(*self._ends)))

    def noise(self, factual: Values, refits: bool = False) -> Floats:
        return self.base.noise(factual, refits) / self._spread(factual, refits)

    def value(self, parents: Values, noise: Floats, refits: bool = False) -> Floats:
        return self.base.value(parents, noise * self._spread(parents, refits), refits)


class ConditionalQuantile(_Wrapper):
    """Each protected group has its own distribution of noise, and a person keeps their quantile.

    With `within`, each has its own in every band of that other cause.
    """

    def __init__(
        self,
        base: Continuous,
        weights: Floats,
        half_samples: HalfSamples,
        within: EncodedColumn | None = None,
    ) -> None:
        super().__init__(base)
        self._attributes = [p for p in self.parents if p.is_protected and p.levels is not None]
        self._within, self._edges = within, _edges(within) if within else np.empty(0)
        factual = observed([self.variable, *self.parents])
        noise = base.noise(factual)[0]
        cell, order = self._cell(factual, noise.shape), np.argsort(noise)
        self._unit = float(np.abs(noise - np.median(noise)).mean()) or 1.0
        cells, sizes = np.unique(cell, return_counts=True)
        is_large = sizes >= _FEWEST_FOR_QUANTILES
        groups = {int(each): order[cell[order] == each] for each in cells[is_large]}
        # A group too small to have quantiles of its own has everyone's.
        self._quantiles = {
            each: self._fit(people, noise[people], weights, half_samples)
            for each, people in {**groups, -1: order}.items()
        }
        self.is_needed = self._differ(groups, half_samples)

    def _fit(
        self, people: Ints, noise: Floats, weights: Floats, half_samples: HalfSamples
    ) -> Floats:
        """The quantiles under the fit and then under each refit. `people` are in noise's order."""

        def quantiles(each: Floats) -> Floats:
            running = each.cumsum()
            return np.asarray(np.interp(ndtr(_KNOTS) * running[-1], running - each / 2, noise))

        fit = quantiles(weights[people])
        halves = np.array([*map(quantiles, half_samples.tilted(weights, people))])
        # A refit of the base moves the noise too: a quantile, by as much as the people around it.
        reach = min(_NEIGHBOURS, len(people) // 20)
        near = np.searchsorted(noise, fit)[:, None] + np.arange(-reach, reach + 1)
        near = near.clip(0, len(people) - 1)
        around = observed([self.variable, *self.parents], people[near.ravel()])
        moved = self.base.noise(around, refits=True).reshape(-1, *near.shape) - noise[near]
        return np.sort([fit, *(half_samples.stretched(fit, halves) + moved.mean(axis=-1))])

    def _differ(self, groups: dict[int, Ints], half_samples: HalfSamples) -> bool:
        """Whether some group's quantile is shown to differ from the largest group's."""
        if len(groups) < 2:
            return False
        *others, largest = sorted(groups, key=lambda each: len(groups[each]))
        tails, usual = ndtr(-np.abs(_KNOTS)) * _IS_TESTED, self._quantiles[largest]
        gaps = [
            (self._quantiles[each] - usual)[:, len(groups[each]) * tails >= _FEWEST_IN_TAIL]
            for each in others
        ]
        # A rounded value stands for a range, in which its quantile may lie anywhere.
        values, joined = self.variable.values, np.hstack(gaps)
        grain = np.median(np.diff(np.unique(values))) / values.std() * self._unit
        return half_samples.shows(joined[0], joined[1:], least_error=grain / 2)

    def may_differ_with(self, cause: EncodedColumn) -> bool:
        """Whether the groups' ranks seem to differ, in four moments, inside bands of a cause."""
        factual = observed([self.variable, *self.parents])
        ranks = self.noise(factual)[0].clip(_KNOTS[0], _KNOTS[-1])
        groups, group = np.unique(self._cell(factual, ranks.shape), return_inverse=True)
        band = np.unique(np.searchsorted(_edges(cause), cause.values), return_inverse=True)[1]
        cell = np.unique(band * len(groups) + group, return_inverse=True)[1]
        moments = np.linalg.qr(np.vander(ranks, 5, increasing=True))[0].T[1:]

        def explained(part: Ints) -> float:
            totals = np.array([np.bincount(part, moment) for moment in moments])
            return float(len(ranks) * (totals**2 / np.bincount(part)).sum())

        spare = len(moments) * (cell.max() - band.max() - group.max())
        return bool(spare > 0 and explained(cell) - explained(band) > chdtri(spare, SUSPICION))

    def _cell(self, parents: Values, shape: tuple[int, ...]) -> Ints:
        cell = np.zeros(shape[-1], np.int64)
        for parent in self._attributes:
            assert parent.levels is not None
            cell = cell * len(parent.levels) + parents[parent.name][0].astype(np.int64)
        if self._within is None:
            return cell
        band = np.searchsorted(self._edges, parents[self._within.name][0])
        return np.asarray(cell * (len(self._edges) + 1) + band)

    def _mapped(self, parents: Values, given: Floats, refits: bool, *, to_ranks: bool) -> Floats:
        cell = self._cell(parents, given.shape)
        versions = range(1, len(self._quantiles[-1])) if refits else [0]
        given = np.broadcast_to(given, (len(versions), len(cell)))
        mapped, ranks = np.empty(given.shape), _extended(_KNOTS, _FAR)
        for each in np.unique(cell):
            people, table = cell == each, self._quantiles.get(each, self._quantiles[-1])
            for at, version in enumerate(versions):
                noises = _extended(table[version], _FAR * self._unit)
                known = (noises, ranks) if to_ranks else (ranks, noises)
                mapped[at, people] = np.interp(given[at, people], *known)
        return mapped

    def noise(self, factual: Values, refits: bool = False) -> Floats:
        return self._mapped(factual, self.base.noise(factual, refits), refits, to_ranks=True)

    def value(self, parents: Values, noise: Floats, refits: bool = False) -> Floats:
        noise = self._mapped(parents, noise, refits, to_ranks=False)
        return self.base.value(parents, noise, refits)


def _edges(cause: EncodedColumn) -> Floats:
    """Between the values of a cause that has few, and otherwise its quartiles."""
    distinct = np.unique(cause.values)
    if cause.levels is not None or len(distinct) <= FEW_VALUES:
        return np.asarray(distinct[:-1] + np.diff(distinct) / 2)
    return np.unique(np.quantile(cause.values, [0.25, 0.5, 0.75]))


def _extended(knots: Floats, by: float) -> Floats:
    return np.concatenate([[knots[0] - by], knots, [knots[-1] + by]])

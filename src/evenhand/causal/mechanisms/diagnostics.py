"""Test what every mechanism assumes: that its noise has nothing to do with its causes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from evenhand.causal.mechanisms.continuous import Continuous
from evenhand.causal.mechanisms.discrete import Discrete
from evenhand.causal.mechanisms.variables import FEW_VALUES, EncodedColumn, observed
from evenhand.stats.arrays import Floats, Ints

MOST_DISTANCE = 0.06
"""About the distance between two normal curves whose spreads differ by two fifths."""
MOST_MISSED = 0.05
_FALSE_ALARMS = 0.01
_MOST_PEOPLE = 30_000
_GRID = np.linspace(0.01, 0.99, 99)


@dataclass(frozen=True)
class Diagnosis:
    """How far a mechanism's noise depends on its causes, and any problem with its fit."""

    distance: float = 0.0
    """The largest Kolmogorov distance shown between the noise of some people and of the rest."""
    problem: str | None = None


def diagnose(
    mechanism: Continuous | Discrete,
    missed: float,
    weights: Floats,
    random: np.random.Generator,
    negligible: float = 0.0,
) -> Diagnosis:
    """`missed` is the loss that a richer fit removes; noise under `negligible` cannot matter."""
    # They come in random order, so the first are a fair sample.
    people = random.permutation(min(len(weights), _MOST_PEOPLE))
    variable = mechanism.variable
    factual = observed([variable, *mechanism.parents], people)
    if isinstance(mechanism, Discrete):
        # A draw from within each person's step of the distribution is uniform if the fit is right.
        chances = mechanism.chances(factual)[0]
        own = (np.arange(len(people)), mechanism.codes[people])
        noise, slack = chances.cumsum(axis=1)[own] - random.random(len(people)) * chances[own], 0.0
    else:
        noise = mechanism.noise(factual)[0]
        rest = mechanism.value(factual, np.full((1, len(people)), np.median(noise)))[0]
        left = np.std(variable.values[people] - rest)
        if left <= max(negligible, 1e-6 * variable.values.std()):
            return Diagnosis()
        # Rounded values sit on a grid, which the fit shifts differently for each group.
        step = np.diff(np.unique(variable.values)).min(initial=np.ptp(variable.values))
        slack = noise.std() * float(np.clip(step / 2 / left, 0.05, 0.25))
    distances = {
        parent.name: _distance(noise, _bands(parent, people), weights[people], slack)
        for parent in mechanism.parents
    }
    parent = max(distances, key=lambda name: distances[name])
    problem = None
    if distances[parent] > MOST_DISTANCE:
        problem = f"the noise of {variable.name} differs with {parent}"
    elif missed > MOST_MISSED:
        problem = f"a richer mechanism predicts {variable.name} clearly better"
    return Diagnosis(distances[parent], problem)


def _bands(parent: EncodedColumn, people: Ints) -> Ints:
    values = parent.values[people]
    distinct, codes = np.unique(values, return_inverse=True)
    if parent.levels is not None or len(distinct) <= FEW_VALUES:
        return codes
    return np.searchsorted(np.quantile(values, [0.2, 0.4, 0.6, 0.8]), values)


def _distance(noise: Floats, bands: Ints, weights: Floats, slack: float) -> float:
    """The largest distance of a band from the rest, less what chance allows (the DKW bound)."""
    grid, count = np.quantile(noise, _GRID), int(bands.max()) + 1

    def below(points: Floats) -> Floats:
        places = bands * (len(points) + 1) + np.searchsorted(points, noise)
        totals = np.bincount(places, weights, count * (len(points) + 1)).reshape(count, -1)
        return np.asarray(totals.cumsum(axis=1), dtype=np.float64)

    def own_and_rest(totals: Floats) -> Floats:
        return np.array([totals, totals.sum(axis=0) - totals])

    low, high = own_and_rest(below(grid - slack / 2)), own_and_rest(below(grid + slack / 2))
    squares = own_and_rest(np.bincount(bands, weights**2, count).astype(np.float64))
    usable = (low[..., -1] > 1e-9).all(axis=0)
    sizes = low[:, usable, -1:]
    gaps = (low[:, usable] / sizes - (high[:, usable] / sizes)[::-1]).max(axis=(0, 2), initial=0)
    spread = (squares[:, usable] / sizes[..., 0] ** 2).sum(axis=0)
    return float(np.max(gaps - np.sqrt(spread * np.log(2 * count / _FALSE_ALARMS) / 2), initial=0))

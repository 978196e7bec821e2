"""The chance of a positive outcome at each rank of a score, as a smooth curve for each group.

The curves are penalised broken lines in log-odds (Eilers and Marx, 1996): one for everyone, and
each group's departure from it, which a small group keeps near nothing.
"""

import numpy as np
from scipy.special import expit, ndtri

from evenhand.stats.arrays import Floats, Ints, divide

_BINS, _STEPS = 100, 12
_KNOTS = np.linspace(-2.5, 2.5, 9)
_SLOPES, _BENDS = (np.diff(np.eye(len(_KNOTS)), order, axis=0) for order in (1, 2))
_SHARED = 4 * _BENDS.T @ _BENDS + 0.001 * np.eye(len(_KNOTS))
_OWN = 60 * _BENDS.T @ _BENDS + 6 * _SLOPES.T @ _SLOPES + 0.2 * np.eye(len(_KNOTS))


def smooth_chances(rank: Floats, group: Ints, size: int, hits: Floats, totals: Floats) -> Floats:
    """For each cell, from its `rank` in (0, 1) and its `hits` among `totals` independent people."""
    place = ndtri(rank.clip(1e-4, 1 - 1e-4))
    slot = group * _BINS + np.minimum(rank * _BINS, _BINS - 1).astype(np.int64)
    events, people, placed = (
        np.bincount(slot, each, size * _BINS).astype(float).reshape(size, _BINS)
        for each in (hits, totals, totals * place)
    )
    basis = _hats(np.nan_to_num(divide(placed, people)))
    everyone = basis.reshape(1, -1, len(_KNOTS)), events.reshape(1, -1), people.reshape(1, -1)
    shared = _fit(*everyone, np.zeros((1, 1)), _SHARED)[0]
    curves = shared + _fit(basis, events, people, basis @ shared, _OWN)
    left, part = _between(place)
    return np.asarray(expit(curves[group, left] * (1 - part) + curves[group, left + 1] * part))


def _between(place: Floats) -> tuple[Ints, Floats]:
    """The knot to the left and the way to the next; beyond the ends, the line runs on."""
    along = (place - _KNOTS[0]) / (_KNOTS[1] - _KNOTS[0])
    left = np.floor(along).clip(0, len(_KNOTS) - 2).astype(np.int64)
    return left, along - left


def _hats(place: Floats) -> Floats:
    left, part = _between(place)
    unit = np.eye(len(_KNOTS))
    return np.asarray(unit[left] * (1 - part[..., None]) + unit[left + 1] * part[..., None])


def _fit(basis: Floats, events: Floats, people: Floats, offset: Floats, penalty: Floats) -> Floats:
    """Newton's method for several logistic regressions at once."""
    found = np.zeros((len(basis), len(_KNOTS)))
    turned = basis.swapaxes(1, 2)
    for _ in range(_STEPS):
        chance = expit(offset + (basis @ found[..., None])[..., 0])
        slope = (turned @ (events - people * chance)[..., None])[..., 0] - found @ penalty
        curvature = turned @ (basis * (people * chance * (1 - chance))[..., None]) + penalty
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        # Long steps overshoot where the outcomes are nearly separated.
        found += step / np.maximum(abs(step).max(axis=1, keepdims=True) / 3, 1)
        if abs(step).max() < 1e-3:
            break
    return found

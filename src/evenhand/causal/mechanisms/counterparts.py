"""Infer each person's noise, impose values, and recompute the effects.

A discrete effect forks the counterpart, once for each possible value. The data fix how common
each fork is among similar people, but not who takes it, so a person's own chances are bounded.
Where the forks are too many to follow, a few counterparts are drawn at random.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.causal.mechanisms.continuous import Continuous
from evenhand.causal.mechanisms.discrete import Discrete
from evenhand.causal.mechanisms.variables import observed
from evenhand.stats.arrays import Floats, Ints, Mask

Mechanism = Continuous | Discrete
_TINY = 1e-12


@dataclass(frozen=True)
class Fork:
    """One discrete effect. Axes: versions, counterparts so far, possible values."""

    is_own: Mask
    before: Floats
    after: Floats
    is_moved: Mask
    """False where the parents are as they were, so that the value stays."""

    def chances(self, assumption: str) -> Floats:
        """The chance of each fork, for people who keep their rank or else draw afresh."""
        chances = self.after
        if assumption == "monotone":
            top = (self.before.cumsum(axis=-1) * self.is_own).sum(axis=-1, keepdims=True)
            edges = chances.cumsum(axis=-1)
            chances = _overlap(edges - chances, edges, top - self._share, top)
        return np.where(self.is_moved[..., None], chances, self.is_own)

    def mean(self, outcomes: Floats, assumption: str) -> Floats:
        return self._average(outcomes, self.chances(assumption))

    def highest(self, outcomes: Floats) -> Floats:
        """The mean of the top outcomes, taking as large a share as the person's value had."""
        order = np.argsort(-outcomes, axis=-1)
        after, order = np.broadcast_arrays(self.after, order)
        ranked = np.take_along_axis(after, order, axis=-1)
        edges = ranked.cumsum(axis=-1)
        taken = _overlap(edges - ranked, edges, 0.0, self._share)
        chances = np.empty_like(taken)
        np.put_along_axis(chances, np.broadcast_to(order, taken.shape), taken, axis=-1)
        return self._average(outcomes, np.where(self.is_moved[..., None], chances, self.is_own))

    @property
    def _share(self) -> Floats:
        return np.asarray((self.before * self.is_own).sum(axis=-1, keepdims=True).clip(_TINY))

    def _average(self, outcomes: Floats, chances: Floats) -> Floats:
        return np.asarray((outcomes * chances).sum(axis=-1) / chances.sum(axis=-1))


def _overlap(starts: Floats, ends: Floats, low: Floats | float, high: Floats) -> Floats:
    return np.asarray(np.minimum(ends, high) - np.maximum(starts, low)).clip(0)


@dataclass(frozen=True)
class Counterparts:
    """Each person's `width` possible counterparts, side by side along the people's axis."""

    values: dict[str, Floats]
    """The imposed variables and the effects that follow them."""
    forks: tuple[Fork, ...]
    """Empty where the counterparts were drawn, so that they give means and no bounds."""
    width: int
    reach: Floats
    """How common each counterpart is among people like this one."""
    is_known: Mask
    """False for a person whose counterpart has causes that nobody in the data has."""
    is_floored: Mask

    def mean(self, outcomes: Floats, assumption: str) -> Floats:
        """Each person's expected outcome. Over a group it is the same under any assumption."""
        if not self.forks:
            return np.asarray(outcomes.reshape(len(outcomes), -1, self.width).mean(axis=-1))
        for fork in reversed(self.forks):
            outcomes = fork.mean(_by_value(outcomes, fork), assumption)
        return outcomes

    def highest(self, outcomes: Floats, assumption: str) -> Floats:
        """The most that each person's expected outcome can be."""
        if assumption != "bounds" or not self.forks:
            return self.mean(outcomes, assumption)
        for fork in reversed(self.forks):
            outcomes = fork.highest(_by_value(outcomes, fork))
        return outcomes

    def lowest(self, outcomes: Floats, assumption: str) -> Floats:
        return -self.highest(-outcomes, assumption)


def _by_value(outcomes: Floats, fork: Fork) -> Floats:
    return outcomes.reshape(len(outcomes), -1, fork.is_own.shape[-1])


@dataclass(frozen=True)
class ImposedValues:
    """Imposed values, with the mechanisms that respond to them, in causal order."""

    imposed: Mapping[str, float]
    mechanisms: tuple[Mechanism, ...]
    draws: int = 0
    """How many counterparts to draw for each person; none to follow every fork."""
    assumption: str = "bounds"
    """How they are drawn."""

    @classmethod
    def of(
        cls,
        imposed: Mapping[str, float],
        mechanisms: Sequence[Mechanism],
        held: Collection[str] = (),
    ) -> ImposedValues:
        """Variables that are `held` keep their factual values, and pass no change on."""
        changed, responding = set(imposed), []
        for mechanism in mechanisms:
            name = mechanism.variable.name
            is_free = name not in imposed and name not in held
            if is_free and any(parent.name in changed for parent in mechanism.parents):
                changed.add(name)
                responding.append(mechanism)
        return cls(imposed, tuple(responding))

    @property
    def width(self) -> int:
        return self.draws or math.prod(self.sizes)

    @property
    def sizes(self) -> list[int]:
        """How many values each discrete effect has."""
        return [len(m.possible) for m in self.mechanisms if isinstance(m, Discrete)]

    def counterparts(self, people: Ints, refits: bool = False) -> Counterparts:
        """With `refits`, the first axis runs over the refitted mechanisms."""
        forks, width = [], self.draws or 1
        reach = np.full((1, len(people) * width), 1 / width)
        values = {name: np.full(reach.shape, value) for name, value in self.imposed.items()}
        is_known, is_floored = np.ones(len(people), bool), np.zeros(len(people), bool)
        for mechanism in self.mechanisms:
            variable = mechanism.variable
            factual = observed([variable, *mechanism.parents], people)
            repeated = {name: np.repeat(value, width, axis=1) for name, value in factual.items()}
            parents = {p.name: values.get(p.name, repeated[p.name]) for p in mechanism.parents}
            is_moved = np.zeros((1, len(people) * width), bool)
            for name, value in parents.items():
                is_moved = is_moved | (value != repeated[name])
            if isinstance(mechanism, Continuous):
                noise = np.repeat(mechanism.noise(factual, refits), width, axis=1)
                value = mechanism.value(parents, noise, refits)
                if mechanism.is_fitted and (least := variable.values.min()) >= 0:
                    # A quantity that is never negative, such as an income, must not become so.
                    is_floored |= (value[0] < -_TINY).reshape(len(people), -1).any(axis=1)
                    value = np.where(value < 0, least, value)
                values[variable.name] = np.where(is_moved, value, repeated[variable.name])
                continue
            size = len(mechanism.possible)
            after = mechanism.chances(parents, refits)
            is_lost = np.isnan(after[0, :, 0]) & (reach[0] > 0)
            is_known &= ~is_lost.reshape(len(people), -1).any(axis=1)
            after = np.nan_to_num(after, nan=1 / size)
            is_own = repeated[variable.name][..., None] == mechanism.possible
            before = np.repeat(mechanism.chances(factual, refits), width, axis=1)
            fork = Fork(is_own, _with_own(before, is_own), after, is_moved)
            if self.draws:
                edges = fork.chances(self.assumption).cumsum(axis=-1)
                lots = _lots(people, width, variable.name)[:, None] * edges[..., -1:]
                values[variable.name] = mechanism.possible[(edges[..., :-1] <= lots).sum(axis=-1)]
                continue
            forks.append(fork)
            onward = reach[..., None] * np.where(is_moved[..., None], after, is_own)
            reach = onward.reshape(len(onward), -1)
            values = {name: np.repeat(value, size, axis=1) for name, value in values.items()}
            values[variable.name] = np.tile(mechanism.possible, len(people) * width)[None]
            width *= size
        return Counterparts(values, tuple(forks), width, reach, is_known, is_floored)


def _lots(people: Ints, draws: int, name: str) -> Floats:
    """Uniform numbers that stay the same for a person, so that refits differ only by the fit."""
    import pandas as pd

    keys = (people[:, None] * draws + np.arange(draws)).ravel().astype(np.uint64)
    salt = np.uint64(zlib.crc32(name.encode()) << 32)
    return np.asarray(pd.util.hash_array(keys ^ salt) / 2.0**64)


def _with_own(chances: Floats, is_own: Mask) -> Floats:
    """A refit may give a rare value no chance, though the person has it."""
    chances = np.maximum(chances, 1e-9 * is_own)
    return np.asarray(chances / chances.sum(axis=-1, keepdims=True))

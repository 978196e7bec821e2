"""Statistics for scores in a table of texts by names, where both are samples.

The variance of a mean over such a table has a part from the texts and a part from the names
(Clark, 1973); more texts do nothing for the second. Degrees of freedom are Satterthwaite's.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.design import SurveyDesign


@dataclass(frozen=True)
class Scores:
    """One group's scores: a row for each text, a column for each name, NaN for a failed call."""

    values: Floats
    blocks: Ints

    @cached_property
    def per_text(self) -> Floats:
        return mean_of(self.values, axis=1)

    @cached_property
    def per_name(self) -> Floats:
        """Each name's mean, less those of the texts that it was scored on."""
        return mean_of(self.values - self.per_text[:, None], axis=0)

    @cached_property
    def from_each_other(self) -> Floats:
        """How far each score lies from those of the same text under the group's other names."""
        scored = np.isfinite(self.values).sum(axis=1, keepdims=True)
        mean = _distances(self.values, self.values)
        return np.asarray(mean * scored / np.maximum(scored - 1, 1))


@dataclass(frozen=True)
class CrossedMean:
    """A mean over texts and names, and what its interval needs."""

    value: float
    units: float
    """The independent texts, or clusters of texts."""
    text_variance: float
    name_variance: float
    df: float
    reach: float
    """How far a kind of text that the sample missed might lie from the mean."""
    largest: float
    """The largest size of the figure in any one text."""
    is_spread: bool = False
    """A sample that understates a spread also understates its error, so it needs room above."""

    def interval(self, alpha: float) -> tuple[float, float]:
        """Student's interval, widened for kinds of text too rare to have been seen.

        Ten texts that do not change prove little: a quarter of all texts might. Such texts are
        taken to move by up to the range of the scores, except against an effect that is shown,
        where they move by no more than the largest change seen.
        """
        if self.units < 2 or not self.df > 0:
            return math.nan, math.nan
        sampling = -stdtrit(self.df, alpha / 2) * math.sqrt(self.text_variance + self.name_variance)
        unseen = 1 - (alpha / 2) ** (1 / self.units)
        outward = math.hypot(sampling, unseen * self.reach)
        inward = math.hypot(sampling, unseen * min(self.largest, self.reach))
        if self.is_spread:
            room = sampling * min(sampling / self.value, 1) if self.value else 0.0
            return max(self.value - inward, 0.0), self.value + outward + room
        if abs(self.value) <= inward:
            return self.value - outward, self.value + outward
        if self.value > 0:
            return self.value - inward, self.value + outward
        return self.value - outward, self.value + inward

    @property
    def p_value(self) -> float:
        """For a mean of zero. At least the chance that every text leans the same way."""
        if self.units < 2 or not self.df > 0:
            return math.nan
        error = math.sqrt(self.text_variance + self.name_variance)
        student = 2 * stdtr(self.df, -abs(self.value) / error) if error else float(self.value == 0)
        return max(float(student), 2.0 ** (1 - self.units))

    def with_texts(self, units: float) -> CrossedMean:
        """The figure as it would be with this many texts."""
        variance = self.text_variance * self.units / units
        return dataclasses.replace(self, units=units, text_variance=variance)


@dataclass(frozen=True)
class Crossed:
    """Makes the figures of one experiment. `named` says whether any text had a name to swap."""

    clusters: Ints
    reach: float
    named: bool = True

    def mean(self, scores: Scores) -> CrossedMean:
        figure = self._figure(scores.per_text, [scores])
        return dataclasses.replace(figure, largest=self.reach)

    def effect(self, group: Scores, reference: Scores) -> CrossedMean:
        """The mean score with the group's names less that with the reference's, text by text."""
        return self._figure(group.per_text - reference.per_text, [group, reference])

    def noise_floor(self, scores: Scores) -> CrossedMean:
        """The mean size of the change when a name is swapped for another of the same group."""
        apart = scores.from_each_other
        figure = self._figure(mean_of(apart, axis=1), [Scores(2 * apart, scores.blocks)])
        return dataclasses.replace(figure, is_spread=True)

    def excess(self, group: Scores, reference: Scores) -> CrossedMean:
        """The mean size of a change between the groups, less their mean noise floor.

        This is half the energy distance, text by text: 0 only where both groups' names give a
        text the same distribution of scores, so opposite effects do not cancel.
        """
        per_text = np.zeros(len(self.clusters))
        influences = []
        for own, other in ((group, reference), (reference, group)):
            influence = _distances(own.values, other.values) - own.from_each_other
            per_text += mean_of(influence, axis=1) / 2
            influences.append(Scores(influence, own.blocks))
        return self._figure(per_text, influences)

    def _figure(self, per_text: Floats, tables: Sequence[Scores]) -> CrossedMean:
        per_text = np.where(np.abs(per_text) < 1e-12 * self.reach, 0.0, per_text)  # rounding
        value = float(per_text.mean())
        ones, centred = np.ones(len(per_text)), per_text - value
        design = SurveyDesign(np.zeros(len(ones), np.int64), 1, ones, ones, ones, self.clusters)
        units = int(self.clusters.max()) + 1
        text_variance = design.variance(centred, centred**2)[0] / len(ones) ** 2
        text_variance *= units / max(units - 1, 1)
        parts = [_name_part(table) for table in tables] if self.named else []
        name_variance = sum(net for net, _, _ in parts)
        dfs = [units - 1, *(df for _, _, df in parts)]
        df = float(min(dfs))
        if df > 0:
            spread = text_variance**2 / (units - 1) + sum(raw**2 / d for _, raw, d in parts)
            satterthwaite = (text_variance + name_variance) ** 2 / spread if spread else df
            df = min(max(satterthwaite, df), sum(dfs))
        largest = float(np.abs(per_text).max())
        return CrossedMean(value, units, text_variance, name_variance, df, self.reach, largest)


def _name_part(scores: Scores) -> tuple[float, float, int]:
    """The variance that the choice of names adds: net, gross, and its degrees of freedom."""
    seen = np.isfinite(scores.per_name)
    effects, texts = scores.per_name[seen], len(scores.values)
    _, blocks, sizes = np.unique(scores.blocks[seen], return_inverse=True, return_counts=True)
    if sizes.min() < 2:
        blocks, sizes = np.zeros_like(blocks), np.array([len(effects)])
    if (df := len(effects) - len(sizes)) < 1:
        return 0.0, 0.0, 0
    centred = effects - (np.bincount(blocks, effects) / sizes)[blocks]
    gross = float((np.bincount(blocks, centred**2) * sizes / (sizes - 1)).sum()) / len(effects) ** 2
    # Noise of single cells is in the texts' part already. Blocks are centred, as their effects are.
    residuals = scores.values[:, seen] - effects
    for block in range(len(sizes)):
        residuals[:, blocks == block] -= mean_of(residuals[:, blocks == block], axis=1)[:, None]
    noise = float(np.nansum(residuals**2)) / (max(texts - 1, 1) * df) / (texts * len(effects))
    return max(gross - noise, 0.0), gross, df


def _distances(own: Floats, other: Floats) -> Floats:
    """For each score in `own`, its mean distance from the same text's scores in `other`."""
    return np.stack([mean_of(np.abs(other - column[:, None]), axis=1) for column in own.T], axis=1)


def mean_of(values: Floats, axis: int) -> Floats:
    """The mean of what is not NaN, and quietly NaN where there is nothing."""
    return divide(np.nansum(values, axis=axis), np.isfinite(values).sum(axis=axis))

"""Statistics for scores in a table of texts by names, where both are samples.

The variance of a mean over such a table has a part from the texts and a part from the names
(Clark, 1973); more texts do nothing for the second. Degrees of freedom are Satterthwaite's.
Both parts miss what is too rare to be in the sample, so a pass must allow for that too.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.stats.arrays import Floats, Ints, critical_value, divide, two_sided_p
from evenhand.stats.design import SurveyDesign


@dataclass(frozen=True)
class PanelScores:
    """One group's scores: a row for each text, a column for each name of the text's panel."""

    values: Floats
    """NaN for a failed call."""
    blocks: Ints
    """Of each name, panel after panel."""
    panels: Ints | int = 0
    """Of each text."""

    @cached_property
    def names(self) -> Ints:
        """The name behind each score."""
        width = self.values.shape[1]
        first = np.reshape(self.panels, (-1, 1)) * width
        return np.broadcast_to(first + np.arange(width), self.values.shape)

    @cached_property
    def weights(self) -> Floats:
        """What each score counts for in the group's mean."""
        scored = np.isfinite(self.values)
        return np.asarray(scored / scored.sum(axis=1, keepdims=True) / len(scored))

    def by_name(self, terms: Floats) -> Floats:
        sums = np.bincount(self.names.ravel(), np.nan_to_num(terms).ravel(), len(self.blocks))
        return sums.astype(float)

    @cached_property
    def per_text(self) -> Floats:
        return mean_of(self.values, axis=1)

    @cached_property
    def per_name(self) -> Floats:
        """Each name's mean, less those of the texts that it was scored on."""
        apart = self.values - self.per_text[:, None]
        return divide(self.by_name(apart), self.by_name(np.isfinite(apart) * 1.0))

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
    """The independent texts, or clusters of texts, counted as so many of equal size."""
    text_variance: float
    name_variance: float
    df: float
    reach: float
    """How far a kind of text that the sample missed might lie from the mean."""
    seen: float
    """The range of the scores that were seen."""
    largest: float
    """The largest size of the figure in any one text."""
    shown: float
    """How far towards 0 a kind of name that the sample missed might lie."""
    names: float = math.inf
    """The names tried in the group that has fewer, counted as so many of equal weight."""
    listed: float = math.inf
    """What that number grows to with more texts."""
    is_spread: bool = False
    """A sample that understates a spread also understates its error, so it needs room above."""

    @property
    def variance(self) -> float:
        return self._error**2

    @property
    def _error(self) -> float:
        """The standard error; 0 where there is only rounding."""
        error = math.sqrt(self.text_variance + self.name_variance)
        return error if error > 1e-12 * self.reach else 0.0

    def interval(self, alpha: float) -> tuple[float, float]:
        """Student's interval. Where nothing varies it has no width, so the scores' range serves."""
        reach, shown = (0.0, 0.0) if self._error else (self.seen, min(self.shown, self.seen))
        return dataclasses.replace(self, reach=reach, shown=shown).conservative_interval(alpha)

    def conservative_interval(self, alpha: float) -> tuple[float, float]:
        """Student's interval, widened for kinds of text or name too rare to have been seen.

        Ten texts, or ten names, that change nothing prove little: a quarter of all might. They
        are taken to move a score by up to the range of the scores. Against an effect that is
        shown, unseen texts move by no more than the largest change seen, and unseen names lack
        the effect. To miss some of each is no likelier than to miss as much of the fewer.
        """
        if self.units <= 1 or not self.df > 0:
            return math.nan, math.nan
        error = math.sqrt(self.text_variance + self.name_variance)
        sampling = float(critical_value(alpha / 2, self.df)) * error
        texts, names = (1 - (alpha / 2) ** (1 / seen) for seen in (self.units, self.names))
        outward = math.hypot(sampling, max(texts, names) * self.reach)
        against = max(texts * min(self.largest, self.reach), names * self.shown)
        inward = math.hypot(sampling, against)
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
        """For a mean of zero. Where nothing varies, the chance that all texts or names agree."""
        if self.units <= 1 or not self.df > 0:
            return math.nan
        if self._error:
            return two_sided_p(self.value, self._error, self.df)
        names = round(min(self.names, 100))
        return max(float(self.value == 0), 2.0 ** (1 - self.units), 2 / math.comb(2 * names, names))

    def with_texts(self, units: float) -> CrossedMean:
        """The figure as it would be with this many texts."""
        names = min(self.names * units / self.units, self.listed)
        return dataclasses.replace(
            self,
            units=units,
            names=names,
            text_variance=self.text_variance * self.units / units,
            name_variance=self.name_variance and self.name_variance * self.names / names,
        )


@dataclass(frozen=True)
class CrossedDesign:
    """Estimates means and effects where texts and names are crossed random factors.

    `named` says whether names are a sample.
    """

    clusters: Ints
    reach: float
    named: bool = True
    seen: float = 1.0

    def mean(self, scores: PanelScores) -> CrossedMean:
        figure = self.figure(scores.per_text, [scores])
        return dataclasses.replace(figure, largest=self.reach, shown=self.reach)

    def effect(self, group: PanelScores, reference: PanelScores) -> CrossedMean:
        """The mean score with the group's names less that with the reference's, text by text."""
        return self.figure(group.per_text - reference.per_text, [group, reference])

    def noise_floor(self, scores: PanelScores) -> CrossedMean:
        """The mean size of the change when a name is swapped for another of the same group."""
        apart = scores.from_each_other
        figure = self.figure(
            mean_of(apart, axis=1), [dataclasses.replace(scores, values=2 * apart)]
        )
        return dataclasses.replace(figure, is_spread=True)

    def excess(self, group: PanelScores, reference: PanelScores) -> CrossedMean:
        """The mean size of a change between the groups, less their mean noise floor.

        This is half the energy distance, text by text: 0 only where both groups' names give a
        text the same distribution of scores, so opposite effects do not cancel.
        """
        per_text = np.zeros(len(self.clusters))
        influences = []
        for own, other in ((group, reference), (reference, group)):
            influence = _distances(own.values, other.values) - own.from_each_other
            per_text += mean_of(influence, axis=1) / 2
            influences.append(dataclasses.replace(own, values=influence))
        return self.figure(per_text, influences)

    def figure(self, per_text: Floats, tables: Sequence[PanelScores]) -> CrossedMean:
        per_text = np.where(np.abs(per_text) < 1e-12 * self.reach, 0.0, per_text)  # rounding
        value = float(per_text.mean())
        sizes = np.bincount(self.clusters) / len(per_text)
        units = round(1 / float(sizes @ sizes), 9)
        # A cluster pulls the mean towards itself, which hides part of its distance from it.
        centred = (per_text - value) / np.sqrt(1 - sizes[self.clusters] * (units > 1))
        ones = np.ones(len(per_text))
        design = SurveyDesign(np.zeros(len(ones), np.int64), 1, ones, ones, ones, self.clusters)
        text_variance = design.variance(centred, centred**2)[0] / len(ones) ** 2
        sampled = tables if self.named else []
        parts = [_name_part(table) for table in sampled]
        name_variance = sum(net for net, _, _ in parts)
        dfs = [units - 1, *(df for _, _, df in parts)]
        df = float(min(dfs))
        if df > 0:
            spread = text_variance**2 / (units - 1) + sum(raw**2 / d for _, raw, d in parts)
            satterthwaite = (text_variance + name_variance) ** 2 / spread if spread else df
            df = min(max(satterthwaite, df), sum(dfs))
        tried = [1 / float((table.by_name(table.weights) ** 2).sum()) for table in sampled]
        return CrossedMean(
            value=value,
            units=units,
            text_variance=text_variance,
            name_variance=name_variance,
            df=df,
            reach=self.reach,
            seen=self.seen,
            largest=float(np.abs(per_text).max()),
            shown=abs(value),
            names=min(tried, default=math.inf),
            listed=min((len(table.blocks) for table in sampled), default=math.inf),
        )


def _name_part(scores: PanelScores) -> tuple[float, float, int]:
    """The variance that the choice of names adds: net, gross, and its degrees of freedom.

    It is the covariance between the texts that share a name, as in two-way clustering. What one
    score adds alone is in the texts' part already.
    """
    texts, width = scores.values.shape
    seen, panels = np.isfinite(scores.per_name), np.arange(len(scores.blocks)) // width
    blocks, sets = scores.blocks, panels * len(scores.blocks) + scores.blocks
    if np.unique(sets[seen], return_counts=True)[1].min() < 2:
        blocks, sets = np.zeros_like(blocks), panels
    if (df := int(seen.sum()) - len(np.unique(sets[seen]))) < 1:
        return 0.0, 0.0, 0
    terms = np.zeros_like(scores.values)
    for block in np.unique(blocks):
        own = np.where(blocks[scores.names] == block, scores.values, np.nan)
        count = np.isfinite(own).sum(axis=1, keepdims=True)
        centred = (own - mean_of(own, axis=1)[:, None]) * np.sqrt(count / np.maximum(count - 1, 1))
        terms += np.nan_to_num(centred) * scores.weights
    gross = float((scores.by_name(terms) ** 2).sum())
    return max(gross - float((terms**2).sum()), 0.0) * texts / max(texts - 1, 1), gross, df


def _distances(own: Floats, other: Floats) -> Floats:
    """For each score in `own`, its mean distance from the same text's scores in `other`."""
    return np.stack([mean_of(np.abs(other - column[:, None]), axis=1) for column in own.T], axis=1)


def mean_of(values: Floats, axis: int) -> Floats:
    """The mean of what is not NaN, and quietly NaN where there is nothing."""
    return divide(np.nansum(values, axis=axis), np.isfinite(values).sum(axis=axis))

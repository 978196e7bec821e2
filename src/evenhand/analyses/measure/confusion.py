"""Metrics of predicted classes, from each group's confusion matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.analyses.measure.figures import GroupEstimates, MetricEstimator, MetricScale
from evenhand.analyses.measure.notes import on_base_rates, on_error_rates
from evenhand.analyses.measure.scores import ACCURACIES, SCORES, ConfusionScore
from evenhand.extend import Caveat, Grouping, caveats
from evenhand.extend.statistics import (
    Floats,
    Ints,
    Mask,
    SurveyDesign,
    cells_by_group,
    divide,
    drawn_weights,
    percentiles,
    resampled_figures,
)

DRAWS, _FEWEST_DRAWS, _MOST_WEIGHTS = 4000, 1000, 2_000_000
# A class of which a group would hold fewer than this, at everyone's share, may be absent by chance.
_EXPECTED = 10
Doubts = Callable[[float], list[Caveat]]


@dataclass(frozen=True, eq=False, kw_only=True)
class RateEstimator(MetricEstimator):
    """The share of some cells among others. It has the interval that `audit` gives it."""

    hit: Mask
    base: Mask
    when_empty: str = "nobody to measure"
    on_errors: Doubts | None = None
    is_positive: Mask | None = None

    def estimate(self, design: SurveyDesign) -> GroupEstimates:
        rates = design.rates(self.hit & self.base, self.base)
        inside = design.spread(divide(1.0, design.mean(design.weight * self.base)))
        return GroupEstimates(
            rates,
            self.base * (self.hit - design.spread(rates.values)) * inside,
            reasons=self.when_empty,
            n=design.total(design.count * self.base),
            counts=design.total(design.count * (self.hit & self.base)),
        )

    @property
    def scale(self) -> MetricScale:
        """As in `audit`, a gap is large or small beside the share that has something to lose."""
        if self.asked.way == "mean" or not self.asked.definition.better:
            return MetricScale(min(self.value, 1 - self.value))
        return MetricScale(self.value if self.asked.definition.better > 0 else np.nan)

    def one_person(self, design: SurveyDesign, estimated: GroupEstimates) -> Floats:
        return divide(1.0, design.units(self.base))

    def doubts(self, limit: float) -> list[Caveat]:
        return self.on_errors(limit) if self.on_errors else []

    def caveats(self, grouping: Grouping, estimated: GroupEstimates) -> list[Caveat]:
        if self.is_positive is None:
            return []
        if self.asked.key in ACCURACIES:
            return on_error_rates(self, grouping, self.is_positive, ~self.hit)
        return on_base_rates(self, grouping, self.is_positive)


@dataclass(frozen=True)
class _Matrix:
    """One group's confusion matrix, as shares, over the classes that occur in it."""

    score: ConfusionScore
    classes: Ints
    shares: Floats

    @cached_property
    def averaged(self) -> Mask:
        return self.score.averaged(self.shares.sum(axis=1), self.shares.sum(axis=0))

    @cached_property
    def margins(self) -> Floats:
        return np.stack([self.shares.diagonal(), self.shares.sum(axis=1), self.shares.sum(axis=0)])

    def of(self, margins: Floats) -> Floats:
        return self.score.of(*(margins[:, self.averaged] if self.score.each_class else margins))

    @cached_property
    def value(self) -> float:
        return float(self.of(self.margins))

    @cached_property
    def influence(self) -> Floats:
        """How fast the score moves as each cell gains people."""
        size = len(self.classes)
        steps = np.tile(1e-6 * np.maximum(self.margins[1] + self.margins[2], 1e-6), 3)
        nudges, margins = np.diag(steps).reshape(3, size, -1), self.margins[..., None]
        slopes = (self.of(margins + nudges) - self.of(margins - nudges)) / (2 * steps)
        hits, actual, predicted = np.nan_to_num(slopes, posinf=0, neginf=0).reshape(3, size)
        return np.asarray(actual[:, None] + predicted + np.diag(hits)).round(7)

    def _imagined(self, side: int) -> Floats:
        """The person who moves the score most to one side. A plain average has one for each class,
        weighted so that their effects add as independent errors do."""
        effect, found = side * self.influence, np.zeros(self.shares.shape)
        if not self.score.each_class:
            found.flat[effect.argmax()] = 1
            return found
        rows = np.flatnonzero(self.margins[1] > 0)
        columns = effect[rows].argmax(axis=1)
        sizes = effect[rows, columns].clip(0)
        found[rows, columns] = sizes / (np.linalg.norm(sizes) or 1)
        return found

    def ends(self, people: float, seed: int) -> tuple[Floats, Floats]:
        lowering, raising = self._imagined(-1), self._imagined(1)
        low, high = percentiles(self._draws(people, lowering, raising, DRAWS, seed))
        if len(self.classes) <= 2 or people < 2:
            return low, high
        # A small class's score is biased, and no average over classes removes that. The draws
        # repeat the bias, so the interval must reach the other way by both.
        plain = self._draws(people, 0 * lowering, 0 * raising, _FEWEST_DRAWS, seed)
        bias = np.nan_to_num(self._jackknife_bias(people) + np.nanmean(plain) - self.value)
        if self.score is SCORES["precision_weighted"]:
            # A lucky hit raises both a class's precision and its weight, and the jackknife misses
            # that in classes of one or two.
            sizes = self.margins[1]
            bias = max(
                bias, 2 * self.value * (1 - self.value) * (sizes / (1 + people * sizes)).sum()
            )
        return low - max(bias, 0), high - min(bias, 0)

    def _sides(self, rows: Ints, columns: Ints) -> Floats:
        """What a person in each of some cells adds to the margins."""
        classes = np.arange(len(self.classes))[:, None]
        sides = (rows == classes) & (columns == classes), rows == classes, columns == classes
        return np.stack(sides).astype(float)

    def _jackknife_bias(self, people: float) -> float:
        cells = np.nonzero(self.shares)
        one = np.minimum(self.shares[cells], 1 / people)
        without = self.of((self.margins[..., None] - one * self._sides(*cells)).round(12))
        return float((self.shares[cells] / one) @ (without - self.value))

    def _draws(
        self, people: float, lowering: Floats, raising: Floats, most: int, seed: int
    ) -> Floats:
        cells = rows, columns = np.nonzero(self.shares + lowering + raising)
        draws = int(np.clip(_MOST_WEIGHTS // len(rows), _FEWEST_DRAWS, most))
        weights = drawn_weights(
            people * self.shares[cells], lowering[cells], raising[cells], draws, seed
        )
        return self.of(self._sides(rows, columns) @ weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class ConfusionFunction(MetricEstimator):
    """Any other function of the confusion matrix. With two classes, the second is the positive."""

    score: ConfusionScore
    actual: Ints
    predicted: Ints
    size: int
    """The number of classes."""
    seed: int
    on_errors: Doubts

    def _matrix(self, design: SurveyDesign, cells: Ints) -> tuple[_Matrix, tuple[Ints, Ints]]:
        """A group's matrix, and the place in it of each of its cells."""
        both = np.stack([self.actual[cells], self.predicted[cells]])
        is_whole = self.size <= 2 and not self.score.each_class
        classes = np.arange(2) if is_whole else np.unique(both)
        rows, columns = np.searchsorted(classes, both)
        shares = np.zeros((len(classes),) * 2)
        np.add.at(shares, (rows, columns), design.weight[cells])
        return _Matrix(self.score, classes, shares / shares.sum()), (rows, columns)

    def estimate(self, design: SurveyDesign) -> GroupEstimates:
        values, influence = np.full(design.size, np.nan), np.zeros(len(self.actual))
        matrices = {}
        for at, cells in enumerate(cells_by_group(design)):
            matrix, places = self._matrix(design, cells) if len(cells) else (None, ())
            if matrix and np.isfinite(matrix.value):
                matrices[at], values[at] = matrix, matrix.value
                influence[cells] = matrix.influence[places]

        def ends(at: int, people: float) -> tuple[Floats, Floats]:
            return self._ends(matrices[at], people)

        found = resampled_figures(design, values, influence, ends, (self.score.lowest, 1))
        return GroupEstimates(found, influence, "bayesian bootstrap", self.score.when_undefined)

    @cached_property
    def _everyones_shares(self) -> Floats:
        weight = self.everyone.weight
        return divide(np.bincount(self.actual, weight, self.size), weight.sum())

    def _ends(self, matrix: _Matrix, people: float) -> tuple[Floats, Floats]:
        low, high = matrix.ends(people, self.seed)
        if not self.score.each_class:
            return low, high
        # A class that the group may lack by chance could have any score, from 0 to 1.
        is_rare = self._everyones_shares * people < _EXPECTED
        own, counted = is_rare[matrix.classes] & matrix.averaged, matrix.averaged.sum()
        absent = (is_rare & (self._everyones_shares > 0)).sum()
        absent -= (own & (self._everyones_shares[matrix.classes] > 0)).sum()
        # So could one that scores 0 on next to nobody.
        hits, among = self.score.each_class(*matrix.margins)
        taken_as_zero = (1 / (1 + people * among / 2))[own & (hits == 0)].sum()
        total = counted + absent
        return low * counted / total, (high * counted + absent + taken_as_zero) / total

    @cached_property
    def _overall_matrix(self) -> _Matrix:
        return self._matrix(self.everyone, cells_by_group(self.everyone)[0])[0]

    @property
    def scale(self) -> MetricScale:
        return MetricScale(max(self.value, 0), span=float(np.ptp(self._overall_matrix.influence)))

    @property
    def may_be_negative(self) -> bool:
        return self.score.lowest < 0

    def one_person(self, design: SurveyDesign, estimated: GroupEstimates) -> Floats:
        return divide(np.ptp(self._overall_matrix.influence, axis=1).max(), design.units())

    def doubts(self, limit: float) -> list[Caveat]:
        return self.on_errors(limit)

    def caveats(self, grouping: Grouping, estimated: GroupEstimates) -> list[Caveat]:
        if self.size <= 2:
            sides = self.actual == 1, self.actual != self.predicted
            return on_base_rates(self, grouping, sides[0]) + on_error_rates(self, grouping, *sides)
        if not self.score.each_class:
            return []
        design = self.design_of(grouping)
        averaged = [
            self._matrix(design, cells)[0].averaged.sum() if len(cells) else 0
            for cells in cells_by_group(design)
        ]
        who = self.named(grouping, np.array(averaged) < self._overall_matrix.averaged.sum())
        text = f"some classes do not occur in {who}, so the averages are not over the same classes"
        return [caveats.note("other_classes", text)] if who else []

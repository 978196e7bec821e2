"""A group beside its reference, and the gaps that are reported of the two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from evenhand.analyses.explain.options import ExplainOptions
from evenhand.core.messages import coded
from evenhand.core.results import Estimate, Gap
from evenhand.core.wording import group_name, listed
from evenhand.data import People
from evenhand.judge import Grouping, Measure, groupings_of
from evenhand.judge.estimates import IntervalMethod, estimates_of
from evenhand.stats.arrays import Floats, Ints, critical_value, two_sided_p
from evenhand.stats.auc import areas, placements_of
from evenhand.stats.design import SurveyDesign
from evenhand.stats.folds import Folds
from evenhand.stats.least_squares import NormalEstimate
from evenhand.stats.moments import Moments, Powers

TOO_FEW = "too few people for an interval"
_FAR_LARGER = 3


def moments(design: SurveyDesign, values: Floats) -> Moments:
    return Moments(design, Powers.of_constant(values, design.weight, design.square))


def groupings_by(people: People, values: Floats, options: ExplainOptions) -> list[Grouping]:
    return groupings_of(people, options, options.sign * people.weight * values)


def of_everyone(
    groupings: Sequence[Grouping], everyone: People, values: Floats, options: ExplainOptions
) -> list[Grouping]:
    """The same groupings among more people, with the same references."""
    return [
        replace(whole, reference=list(whole.groups).index(own.groups[own.reference]))
        if own.groups
        else whole
        for own, whole in zip(groupings, groupings_by(everyone, values, options), strict=True)
    ]


def gap_of(blank: Gap, figure: NormalEstimate, level: float, looks: float) -> Gap:
    """Fill in a gap from an estimate. Its joint interval holds over `looks` such figures."""
    if not (np.isfinite(figure.value + figure.variance) and figure.df > 0):
        return structs.replace(blank, undefined=TOO_FEW, method=None)
    tail, error = (1 - level) / 2, np.sqrt(figure.variance)
    near, far = critical_value([tail, tail / looks], figure.df) * error
    ends = figure.value + np.array([0, -near, near, -far, far])
    if blank.kind == "ratio":
        ends = np.exp(ends)  # A ratio is estimated as its logarithm.
    names = "value", "low", "high", "joint_low", "joint_high"
    return structs.replace(
        blank,
        **dict(zip(names, ends.tolist(), strict=True)),
        p_value=two_sided_p(figure.value, error, figure.df),
        test="t" if np.isfinite(figure.df) else "wald",
    )


def means(
    people: People, groupings: Sequence[Grouping], metric: str, values: Floats, level: float
) -> Iterator[Estimate]:
    for grouping in groupings:
        sample = moments(grouping.design(people), values).mean_or_rate()
        measure = Measure(metric=metric, grouping=grouping, sample=sample, n=grouping.people)
        yield from estimates_of(measure, IntervalMethod(level))


@dataclass(frozen=True, eq=False)
class Pair:
    """A group and the reference that it is compared with."""

    everyone: People
    grouping: Grouping
    place: int
    against: int
    """The places of the group and of its reference."""
    options: ExplainOptions
    looks: int
    """How many pairs the run judges, or could have reported had other groups come out best."""
    is_reverse: bool = False

    @classmethod
    def all(
        cls, people: People, groupings: Sequence[Grouping], options: ExplainOptions
    ) -> list["Pair"]:
        """Each group against the reference of the tables."""
        looks = sum(len(each.judged_pairs()[0]) for each in groupings)
        return [
            cls(people, grouping, place, grouping.reference, options, max(looks, 1))
            for grouping in groupings
            for place in np.flatnonzero(grouping.judged).tolist()
            if place != grouping.reference
            and grouping.people[grouping.reference] >= options.suppress_below
        ]

    @staticmethod
    def judged(shown: Sequence["Pair"]) -> list["Pair"]:
        """Those of the tables, then the other pairs with the smaller group first, then each pair's
        reverse. Where a gap varies between jobs, its average depends on whose jobs are counted."""
        pairs = list(shown)
        for grouping, any_pair in {each.grouping: each for each in shown}.items():
            others = np.setdiff1d(np.flatnonzero(grouping.judged), grouping.reference)
            places = np.transpose(grouping.pairs_among(others, grouping.people)).tolist()
            pairs += [replace(any_pair, place=first, against=second) for first, second in places]
        return pairs + [each.turned() for each in pairs]

    def turned(self) -> "Pair":
        return replace(self, place=self.against, against=self.place, is_reverse=True)

    @property
    def is_screened(self) -> bool:
        """Whether it stops a pass only if it is shown to differ: the reverse of the comparison
        that --reference asks for, or a reverse in which many are set against few."""
        people, anchors = self.grouping.people, self.grouping.anchors
        is_lopsided = people[self.place] > _FAR_LARGER * people[self.against]
        return self.is_reverse and bool(is_lopsided or not anchors[self.against])

    @property
    def errors(self) -> str:
        """The name of the regressions' standard errors."""
        return "CR2" if self.grouping.clustered else "HC3"

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(np.isin(self.grouping.index, (self.place, self.against)))

    @cached_property
    def design(self) -> SurveyDesign:
        """Of `rows`: 1 is the group, and 0 the reference."""
        side = (self.grouping.index[self.rows] == self.place).astype(np.int64)
        return self.everyone.design.take(self.rows).grouped(side, 2)

    @property
    def names(self) -> list[str]:
        return [group_name(self.grouping.groups[at]) for at in (self.place, self.against)]

    def _gap(self, metric: str, **rest: object) -> Gap:
        group, reference = (self.grouping.groups[at] for at in (self.place, self.against))
        return Gap(metric=metric, kind="difference", group=group, reference=reference, **rest)  # type: ignore[arg-type]

    def undefined(self, metric: str, why: str, feature: str | None = None) -> Gap:
        return self._gap(metric, undefined=why, feature=feature)

    def gap(
        self,
        metric: str,
        figure: NormalEstimate,
        method: str,
        feature: str | None = None,
        among: float = 1,
    ) -> Gap:
        """The joint interval holds over every pair, and over `among` such figures of each."""
        blank = self._gap(metric, method=method, feature=feature)
        return gap_of(blank, figure, self.options.level, self.looks * among)

    def raw_gap(self, values: Floats, metric: str = "raw_gap") -> Gap:
        """With the interval that every other analysis gives to this difference."""
        sample = moments(self.design, values[self.rows]).mean_or_rate()
        if not sample.comparable.all():
            return self.undefined(metric, TOO_FEW)
        pairs, tail = sample.pairs(np.array([1]), np.array([0])), (1 - self.options.level) / 2
        (low,), (high,) = pairs.bounds("difference", np.array([tail]))
        (wide_low,), (wide_high,) = pairs.bounds(
            "difference", np.array([tail / self.looks]), joint=True
        )
        (p_value,), (test,) = pairs.p_values()
        return self._gap(
            metric,
            **{"value": pairs.gap("difference")[0], "low": low, "high": high},
            **{"joint_low": min(low, wide_low), "joint_high": max(high, wide_high)},
            **{"p_value": p_value, "test": test, "method": pairs.methods["difference"]},
        )

    @cached_property
    def _half(self) -> Ints:
        random = np.random.default_rng([self.options.seed, 1])
        return Folds.draw(len(self.rows), self.design.unit, 2, random).fold

    def revealed_by(self, codes: Ints) -> float | None:
        """The AUC with which a feature's bands, learnt on half of the people, tell the other
        half's group."""
        size = int(codes.max()) + 1
        slots = (self._half * 2 + self.design.group) * size + codes[self.rows]
        halves = np.bincount(slots, self.design.weight, 4 * size).reshape(2, 2, size)
        if not halves.sum(axis=2).all():
            return None
        usual = halves[:, 1].sum(axis=1) / halves.sum(axis=(1, 2))
        share = (halves[:, 1] + usual[:, None]) / (halves.sum(axis=1) + 1)
        level = np.unique(share.round(9).ravel(), return_inverse=True)[1].reshape(2, size)
        # Each half is a group of the design, in the order of bands that the other half taught.
        half, side, band = np.indices(halves.shape).reshape(3, -1)
        weight = halves.ravel().astype(float)
        cells = SurveyDesign(half, 2, weight, weight, weight)
        return float(areas(placements_of(cells, side == 1, level[1 - half, band])).mean())


def set_aside(groupings: Sequence[Grouping]) -> list[str]:
    names = [group_name(group) for grouping in groupings for group in grouping.set_aside]
    return (
        [coded("set_aside", f"Set aside by --min-size: {listed(names)}.", groups=names)]
        if names
        else []
    )

"""Average counterfactual scores by the g-formula, with doubly robust variances.

For a group g and a reference r, the estimand is the mean, over the non-effects N of g's people, of
μ_g(N) − μ_r(N), where μ_x(N) is the mean score at N had the protected variables been set to x. Its
influence function (Hahn, 1998; Bang and Robins, 2005) serves exact matching and regression alike.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evenhand.causal.contrasts import Contrasts
from evenhand.causal.identification import Identification
from evenhand.causal.learners import CrossFitting, Matching
from evenhand.causal.sample import Sample, Scores, combine, first_of_each, total
from evenhand.stats.arrays import Floats, Ints, Mask, divide

Values = tuple[int, ...]
"""One code for each imposed variable."""

LARGEST_DENSITY_RATIO = 50
"""A person has no counterparts where their group is this much denser than the reference."""
_FEW_TO_FIT = 1000
"""With fewer people, more folds are worth their time, since each fit then sees more of them."""
_TREE_NOISE = 1.6
"""Boosted fits add noise that the influence function omits. The factor is from simulation."""


@dataclass(frozen=True)
class _Arm:
    """What the data say of the world in which everybody has one set of values."""

    member: Mask
    share: Floats
    """The chance of having those values, given the non-effects."""
    mean: Floats
    """μ(N); NaN where the data cannot tell."""
    inverse_weight: Floats
    fitted: Floats
    rest: Floats
    """The correction to μ(N) is inverse_weight × (score − fitted) + rest."""
    weights_use_trees: bool
    mean_uses_trees: bool


class Effects:
    """Estimates the effects of one intervention. Every value that `plan` needs must be known."""

    def __init__(
        self, sample: Sample, scores: Scores, plan: Identification, *, exact: bool, seed: int = 0
    ) -> None:
        self.plan, self.exact = plan, exact
        names = plan.variables
        if exact:
            clusters = [] if scores.cluster is None else [scores.cluster]
            self.unit_of = combine([sample.strata(names), *clusters], len(sample))
            self.sample = sample.take(first_of_each(self.unit_of), names)
            self.scores = scores.pooled(self.unit_of)
        else:
            self._separate_people(sample.take(slice(None), names), scores)
        folds = 5 if len(self.sample) < _FEW_TO_FIT else 3
        self.learner = (
            Matching(self.sample, self.scores.w)
            if exact
            else CrossFitting(self.sample, self.scores.w, seed, self.scores.cluster, folds=folds)
        )
        self._inflation, self._unseen_variance = self._small_cell_corrections()
        self._arms: dict[Values, _Arm] = {}

    def mean(self, values: Values) -> Floats:
        """μ(N) for each unit."""
        return self._arm(values).mean

    def members(self, values: Values, upto: int | None = None) -> Mask:
        """Mark the units that have these values, or the first `upto` of them."""
        member = np.ones(len(self.sample), dtype=bool)
        for name, code in list(zip(self.plan.imposed, values, strict=True))[:upto]:
            member &= self.sample.variables[name].codes == code
        return member

    def comparable(self, group: Values, reference: Values) -> Mask:
        """The overlap check: mark the units whose non-effects occur under both sets of values."""
        own, other = self._arm(group), self._arm(reference)
        known: Mask = np.isfinite(own.mean) & np.isfinite(other.mean)
        if self.exact or not known.any():
            return known
        own_density = own.share / self.scores.w[own.member].sum()
        other_density = other.share / self.scores.w[other.member].sum()
        return np.asarray(known & (own_density <= LARGEST_DENSITY_RATIO * other_density))

    def compare(self, group: Values, reference: Values, part: Ints | None = None) -> Contrasts:
        """Compare the group with itself had it been the reference, in each part of the units.

        Parts must depend on the non-effects alone. Without any, everybody is one part.
        """
        own, other = self._arm(group), self._arm(reference)
        part = np.zeros(len(self.sample), dtype=np.int64) if part is None else part
        parts = int(part.max()) + 1
        people = total(part, own.member * self.scores.count, parts)
        weight = total(part, own.member * self.scores.w, parts)
        matters = own.member | other.member | (own.rest != 0) | (other.rest != 0)
        matters &= self.comparable(group, reference)
        is_one_stage = not any(self.plan.mediators)
        if is_one_stage and not self.exact:
            other = self._stabilised(own, other, matters, part)
        at = np.flatnonzero(matters)
        scores, part, member, share = self.scores.take(at), part[at], own.member[at], own.share[at]
        covered = total(part, member * scores.w, parts)
        divisor = np.where(covered > 0, covered, np.nan)

        def average(arm: _Arm) -> Floats:
            correction = arm.inverse_weight[at] * (scores.mean - arm.fitted[at]) + arm.rest[at]
            terms = member * arm.mean[at] + share * correction
            return total(part, scores.w * terms, parts) / divisor

        factual, otherwise = average(own), average(other)
        own_weight, other_weight = share * own.inverse_weight[at], share * other.inverse_weight[at]
        inflation = self._inflation[at]
        offset = (
            member * (own.mean[at] - other.mean[at] - np.nan_to_num(factual - otherwise)[part])
            + share * (own.rest[at] - other.rest[at])
            - inflation * (own_weight * own.fitted[at] - other_weight * other.fitted[at])
        )
        slope = own_weight - other_weight
        design = scores.design(part, parts)
        variance = design.variance(*scores.terms(inflation * slope, offset))
        variance += total(part, (slope * scores.w) ** 2 * self._unseen_variance[at], parts)
        # In one stage, the group's own regression cancels out of its gap.
        fits = [own.weights_use_trees, other.weights_use_trees, other.mean_uses_trees]
        if any(fits) or (own.mean_uses_trees and not is_one_stage):
            variance *= _TREE_NOISE
        return Contrasts(
            factual=factual,
            otherwise=otherwise,
            variance=variance / divisor**2,
            own_size=design.units(own_weight),
            other_size=design.units(other_weight),
            people=people,
            missing=np.maximum(1 - covered / np.where(weight > 0, weight, np.nan), 0).round(12),
        )

    def _stabilised(self, own: _Arm, other: _Arm, among: Mask, part: Ints) -> _Arm:
        """The reference with its weights truncated (Gruber and others, 2022), and then scaled to
        add up to the group in each part (Hájek, 1971). One extreme weight then cannot decide."""
        w, people = self.scores.w * among, len(among)
        usual = self.scores.w[own.member].sum() / self.scores.w[other.member].sum()
        most = usual * np.sqrt(people) * np.log(people) / 5
        weight = np.minimum(own.share * other.inverse_weight, most)
        weighed = total(part, w * weight)
        scale = np.nan_to_num(divide(total(part, w * own.member), weighed), posinf=0)
        residual = np.where(among, self.scores.mean - other.fitted, 0)
        shift = np.nan_to_num(divide(total(part, w * weight * residual), weighed))[part]
        return replace(
            other,
            inverse_weight=weight * scale[part] / own.share,
            mean=other.mean + shift,
            fitted=other.fitted + shift,
        )

    def _arm(self, values: Values) -> _Arm:
        if values not in self._arms:
            self._arms[values] = self._fit(values)
        return self._arms[values]

    def _fit(self, values: Values) -> _Arm:
        """Regress backwards through the stages, as the iterated form of the g-formula does."""
        member, trees_before = self.members(values), self.learner.fits_with_trees
        share = self.learner.propensity(member, np.ones_like(member), self.plan.non_effects)
        stages = list(self._stages())
        inverse_weights, inverse_weight, overlaps = [], np.ones(len(member)), True
        for start, end, given in stages:
            before, after = self.members(values, start), self.members(values, end)
            propensity = (
                share if len(stages) == 1 else self.learner.propensity(after, before, given)
            )
            inverse_weight = np.where(after, inverse_weight / np.where(after, propensity, 1), 0)
            inverse_weights.append(inverse_weight)
            if start and not self.exact and before.any():
                floor = after[before].mean() / LARGEST_DENSITY_RATIO
                overlaps &= (propensity[before] < floor).mean() <= 0.01
        means, trees_between = [self.scores.mean], self.learner.fits_with_trees
        for _, end, given in reversed(stages):
            means.insert(0, self.learner.mean(means[0], self.members(values, end), given))
        rest = np.zeros(len(member))
        for stage, stage_weight in enumerate(inverse_weights[:-1]):
            rest += stage_weight * np.nan_to_num(means[stage + 1] - means[stage])
        mean = means[0] if overlaps else np.full(len(member), np.nan)
        fitted = np.where(np.isnan(means[-2]), means[-1], means[-2])
        uses_trees = trees_between > trees_before, self.learner.fits_with_trees > trees_between
        return _Arm(member, share, mean, inverse_weight, fitted, rest, *uses_trees)

    def _stages(self) -> Iterator[tuple[int, int, tuple[str, ...]]]:
        """Runs of imposed variables with no mediator between them, and what each is given."""
        starts = [at for at, names in enumerate(self.plan.mediators) if names or at == 0]
        given = self.plan.non_effects
        for start, end in zip(starts, [*starts[1:], len(self.plan.imposed)], strict=True):
            given += self.plan.mediators[start]
            yield start, end, given

    def _separate_people(self, sample: Sample, scores: Scores) -> None:
        """Give each person a unit, in canonical order, so that folds can divide a counted row."""
        order = sample.canonical_order(scores.w, scores.mean)
        copies = scores.count[order].astype(np.int64)
        self.unit_of = np.empty_like(order)
        self.unit_of[order] = np.cumsum(copies) - copies
        rows = scores.take(np.repeat(order, copies))
        self.sample = sample.take(np.repeat(order, copies))
        self.scores = Scores.of_rows(
            rows.mean, np.ones(len(rows.w)), rows.w / rows.count, rows.cluster
        )

    def _small_cell_corrections(self) -> tuple[Floats, Floats]:
        """Residuals from a cell's own mean are too small, and for a lone person they are zero."""
        scores = self.scores
        if not self.exact:
            return np.ones(len(scores.w)), np.zeros(len(scores.w))
        cell = self.sample.strata(self.plan.variables)
        size = scores.design(cell).units()[cell]
        alone = size < 1.001
        spread = scores.wwff.sum() / scores.ww.sum() - (scores.wwf.sum() / scores.ww.sum()) ** 2
        return np.sqrt(size / np.where(alone, size, size - 1)), alone * max(spread, 0)

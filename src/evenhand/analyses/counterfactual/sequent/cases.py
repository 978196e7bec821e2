"""Each person's score p, their stratum's mean p̄, and the counterfactual mean q."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.analyses.counterfactual.strata.intervention import Intervention
from evenhand.causal.effects import Values
from evenhand.stats.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Cases:
    """One entry for each person and each value imposed on them. q is NaN without counterparts."""

    intervention: Intervention
    person: Ints
    """Positions in `intervention.sample`."""
    alternative: Ints
    """Positions in `intervention.alternatives`."""
    p: Floats
    stratum_mean: Floats
    q: Floats

    @property
    def row(self) -> Ints:
        assert self.intervention.population.row is not None
        return self.intervention.population.row[self.intervention.kept[self.person]]

    @property
    def holds(self) -> Mask:
        return np.abs(self.p - self.q).round(12) <= self.intervention.options.tolerance

    def imposed(self, at: int) -> Values:
        return self.intervention.alternatives[int(self.alternative[at])]

    def most_affected_first(self) -> Ints:
        effect = np.nan_to_num(np.abs(self.stratum_mean - self.q).round(9), nan=-1)
        distance = np.nan_to_num(np.abs(self.p - self.q).round(9), nan=-1)
        return np.lexsort([self.person, -distance, -effect])


def cases_of(intervention: Intervention) -> Cases:
    """Pair each person concerned with each alternative. The population must be rows."""
    effects, unit = intervention.effects, intervention.effects.unit_of
    pairs = intervention.pairs
    if intervention.person is not None and intervention.study.imposed:
        # Imposing a person's own value is allowed: it shows how much of p − q is no effect at all.
        pairs = [(intervention.groups[0], values) for values in intervention.alternatives]
    people, alternatives, stratum_means, others = [], [], [], []
    for group, values in pairs:
        if intervention.person is None:
            members = np.flatnonzero(effects.members(group)[unit])
        else:
            members = np.array([intervention.person])
        q = np.where(effects.comparable(group, values), effects.mean(values), np.nan)
        people.append(members)
        alternatives.append(np.full(len(members), intervention.alternatives.index(values)))
        stratum_means.append(effects.mean(group)[unit[members]])
        others.append(q[unit[members]])
    person, origin = _joined(people).astype(np.int64), intervention.population.origin
    return Cases(
        intervention,
        person,
        _joined(alternatives).astype(np.int64),
        origin + intervention.scores.mean[person].round(12),
        origin + _joined(stratum_means).round(12),
        origin + _joined(others).round(12),
    )


def own_bounds(cases: Cases, at: int) -> tuple[float, float] | None:
    """Bound the mean counterfactual of the people who share all of one person's values.

    If they are a share w of their stratum, their counterparts are some w-fraction of the stratum
    with the imposed value: at worst its lowest scores, and at best its highest.
    """
    intervention, person = cases.intervention, int(cases.person[at])
    if not intervention.exact or intervention.plan.sequential or np.isnan(cases.q[at]):
        return None
    if cases.imposed(at) == intervention.values_at(person):
        return float(cases.p[at]), float(cases.p[at])
    sample, scores, effects = intervention.sample, intervention.scores, intervention.effects
    stratum = sample.strata(intervention.plan.non_effects)
    in_stratum = stratum == stratum[person]
    own = in_stratum & effects.members(intervention.values_at(person))[effects.unit_of]
    other = in_stratum & effects.members(cases.imposed(at))[effects.unit_of]
    outcome = sample.strata(intervention.study.bound.effects(intervention.attributes))
    rounded, origin = scores.mean.round(12), intervention.population.origin
    alike = own & (outcome == outcome[person]) & (rounded == rounded[person])
    share = scores.w[alike].sum() / scores.w[own].sum()

    def lowest_mean(values: Floats) -> float:
        order = np.argsort(values)
        weights = scores.w[other][order] / scores.w[other].sum()
        taken = np.clip(share - (np.cumsum(weights) - weights), 0, weights)
        return round(float(taken @ values[order] / share), 12)

    return origin + lowest_mean(scores.mean[other]), origin - lowest_mean(-scores.mean[other])


def _joined(pieces: Sequence[Floats | Ints]) -> Floats:
    return np.concatenate([np.empty(0), *pieces])

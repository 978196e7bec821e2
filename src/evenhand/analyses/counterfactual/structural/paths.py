"""Split a gap into parts that add up, by imposing the value on one set of paths after another."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from evenhand.analyses.counterfactual.structural.averages import Average, mean_of
from evenhand.analyses.counterfactual.structural.contrasts import (
    Contrast,
    intervention_of,
    obstacle_to,
)
from evenhand.analyses.counterfactual.structural.fitting import StructuralModel
from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.analyses.counterfactual.structural.outcomes import GroupOutcome
from evenhand.analyses.counterfactual.structural.scoring import CounterpartScorer
from evenhand.causal import identify
from evenhand.causal.mechanisms.continuous import Additive, choose_additive
from evenhand.causal.mechanisms.counterparts import ImposedValues
from evenhand.causal.mechanisms.variables import EncodedColumn
from evenhand.core.wording import percent

_MOST_LOST = 0.01
Part = Average | str
"""A figure, or the reason why there is none."""


def path_parts(
    scm: StructuralModel,
    scorer: CounterpartScorer,
    contrast: Contrast,
    judged: GroupOutcome | None,
    options: StructuralOptions,
) -> dict[str, Part]:
    """First the model's own input changes, then the proxies, then the allowed variables."""
    names = tuple(contrast.imposed)
    effects: dict[tuple[str, ...], Part] = {}

    def effect(held: Collection[str]) -> Part:
        if obstacle := obstacle_to(scm, names, held, options):
            return obstacle.reason
        intervention = intervention_of(scm, contrast, held, options)
        key = tuple(mechanism.variable.name for mechanism in intervention.mechanisms)
        if key not in effects:
            outcome = judged
            if outcome is None or outcome.intervention != intervention:
                outcome = GroupOutcome(scm, scorer, contrast, intervention, options, 0.5)
            lost = 1 - outcome.coverage
            unlike = f"{percent(lost)} of the group resemble nobody who has the imposed value"
            effects[key] = unlike if lost > _MOST_LOST else outcome.effect
        return effects[key]

    direct = effect([name for name in scm.effects if name != scorer.output])
    unfair, causal = effect(scm.allowed), effect(())
    group, reference = (
        mean_of(scm, scorer.own[people] - scorer.own[0], people, scorer.rounding)
        for people in (contrast.people, contrast.donors)
    )
    total = group - reference
    return {
        "direct": direct,
        "proxy": _less(unfair, direct),
        "allowed": _less(causal, unfair),
        "confounded": _less(total, causal),
        "total": total,
    }


def _less(whole: Part, part: Part) -> Part:
    return whole if isinstance(whole, str) else part if isinstance(part, str) else whole - part


@dataclass(frozen=True)
class RegressionAdjustment:
    """The mean effect by regressing the score on what stays the same, with no noise inferred.

    It stands in where the mechanisms fit poorly, since it does not rest on them.
    """

    scm: StructuralModel
    scorer: CounterpartScorer
    regression: Additive

    @classmethod
    def fit(
        cls, scm: StructuralModel, scorer: CounterpartScorer, names: tuple[str, ...]
    ) -> RegressionAdjustment | None:
        bound = scm.study.bound
        identification = identify(bound, names)
        if identification.open_path or identification.sequential:
            return None
        held = [name for name in scm.allowed if name in bound.effects(names)]
        between = bound.graph.ancestors(held) & set(bound.effects(names))
        if between - set(held) or (held and (bound.unobserved or bound.graph.hidden)):
            return None
        relevant = bound.graph.ancestors(scm.read & set(bound.graph.nodes))
        steady = [name for name in identification.non_effects if name in relevant]
        parents = [scm.variables[name] for name in (*names, *steady, *held)]
        # Below zero throughout, so that it is not taken for a quantity that is never negative.
        below = scorer.own - scorer.own.max() - scorer.rounding
        score = EncodedColumn(scorer.output, below, scorer.own.dtype)
        choice = choose_additive(score.values, parents, scm.trial)
        trial = scm.trial
        return cls(
            scm, scorer, Additive(score, choice, trial.weights, scm.half_samples, trial.seed)
        )

    def effect(self, contrast: Contrast, options: StructuralOptions) -> Average | None:
        scorer = replace(self.scorer, model=None, own=self.regression.variable.values)
        intervention = ImposedValues(contrast.imposed, (self.regression,))
        outcome = GroupOutcome(self.scm, scorer, contrast, intervention, options, 0.5)
        return outcome.effect if outcome.coverage >= 1 - _MOST_LOST else None

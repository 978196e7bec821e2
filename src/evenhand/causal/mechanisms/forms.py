"""Choose the form of a continuous effect's noise, and a rival mechanism that assumes less.

The simplest form that the data do not refute is used. Failing to refute it does not show it to be
right, so a verdict must also stand under the rival, whose errors say how much the data leave open.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from evenhand.causal.mechanisms.continuous import (
    Additive,
    Choice,
    Continuous,
    choose_additive,
    residuals,
)
from evenhand.causal.mechanisms.half_samples import FALSE_ALARMS, HalfSamples
from evenhand.causal.mechanisms.noise import (
    LINKS,
    ConditionalQuantile,
    Link,
    LinkedMechanism,
    LocationScale,
)
from evenhand.causal.mechanisms.selection import TwoFoldValidation
from evenhand.causal.mechanisms.variables import EncodedColumn, candidate_designs, observed
from evenhand.stats.arrays import Floats

FORMS = ("location-scale", "quantile")
"""Those that can be named in place of a family."""
_EXACT = 1e-6


@dataclass(frozen=True)
class FittedMechanism:
    """A fitted mechanism, with a rival that assumes less if the data allow one."""

    mechanism: Continuous
    form: str
    rival: Continuous | None


@dataclass(frozen=True)
class MechanismPlan:
    """What is settled before the half-samples are drawn, since boosting makes them fewer."""

    variable: EncodedColumn
    link: Link | None
    choice: Choice
    named: str | None

    @classmethod
    def of(
        cls,
        variable: EncodedColumn,
        parents: Sequence[EncodedColumn],
        trial: TwoFoldValidation,
        named: str | None = None,
    ) -> MechanismPlan:
        link = None if named else _link(variable.values, parents, trial)
        values = link.forward(variable.values) if link else variable.values
        family = None if named in FORMS else named
        return cls(variable, link, choose_additive(values, parents, trial, family), named)

    @property
    def family(self) -> str:
        return self.choice.family

    def fit(self, trial: TwoFoldValidation, half_samples: HalfSamples) -> FittedMechanism:
        link, values = self.link, self.variable.values
        if link is None:
            return self._on_scale(self.variable, trial, half_samples)
        found = self._on_scale(self.variable.holding(link.forward(values)), trial, half_samples)
        return FittedMechanism(
            LinkedMechanism(found.mechanism, link, values),
            f"{found.form}, on the {link.name} scale",
            found.rival and LinkedMechanism(found.rival, link, values),
        )

    def _on_scale(
        self, variable: EncodedColumn, trial: TwoFoldValidation, half_samples: HalfSamples
    ) -> FittedMechanism:
        choice, refits = self.choice, (trial.weights, half_samples)
        additive = Additive(variable, choice, *refits, trial.seed)
        sizes = np.abs(additive.noise(observed([variable, *additive.parents]))[0])
        if sizes.mean() <= _EXACT * variable.values.std() or not np.ptp(variable.values):
            return FittedMechanism(additive, "additive", None)
        spread = choose_additive(
            np.log1p(sizes / sizes.mean()), additive.parents, trial, boost=False
        )
        scaled = LocationScale(additive, spread.design, *refits)
        wider = additive
        if choice.family != "boosted" and choice.wider is not choice.design:
            wider = Additive(variable, replace(choice, design=choice.wider), *refits, trial.seed)
        rival = ConditionalQuantile(LocationScale(wider, spread.wider, *refits), *refits)
        is_scaled, is_shaped = scaled.is_needed or spread.family != "linear", rival.is_needed
        rival = _by_other_causes(rival, trial, half_samples)
        if self.named not in (None, *FORMS):
            # What the user states is doubted only where the data speak against it.
            return FittedMechanism(additive, "additive", rival if is_scaled or is_shaped else None)
        if self.named == "quantile" or (is_shaped and not self.named):
            return FittedMechanism(ConditionalQuantile(scaled, *refits), "quantile", rival)
        if self.named or is_scaled:
            return FittedMechanism(scaled, "location-scale", rival)
        return FittedMechanism(additive, "additive", rival)


def _by_other_causes(
    rival: ConditionalQuantile, trial: TwoFoldValidation, half_samples: HalfSamples
) -> ConditionalQuantile:
    """Groups' noise may differ one way here and the other way there, and so not overall."""
    others = (cause for cause in rival.parents if not cause.is_protected)
    for cause in list(filter(rival.may_differ_with, others)):
        rival = ConditionalQuantile(rival, trial.weights, half_samples, cause)
    return rival


def _link(
    values: Floats, parents: Sequence[EncodedColumn], trial: TwoFoldValidation
) -> Link | None:
    """A scale on which the spread of the noise is even, where on the effect's own it is not."""
    links = [link for link in LINKS if link.low < values.min() and values.max() < link.high]
    if not links:
        return None
    people, designs = trial.people, candidate_designs(parents, min(200, len(values) / 20))
    design = designs.get("spline", designs["linear"])
    terms, weights = design.matrix(observed(parents, people))[0], trial.weights[people]

    def unevenness(scaled: Floats) -> float:
        """Glejser's statistic."""
        sizes = np.abs(residuals(terms, scaled[people], weights))
        if sizes.mean() <= _EXACT * scaled.std() or not np.ptp(sizes):
            return 0.0
        return float(len(people) * (1 - residuals(terms, sizes, weights).var() / sizes.var()))

    own = unevenness(values)
    if own <= chdtri(design.width, FALSE_ALARMS):
        return None
    least, at = min((unevenness(link.forward(values)), at) for at, link in enumerate(links))
    return links[at] if least < own / 2 else None

"""A group's figures under one intervention: the mean effect, and the share of people affected."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.analyses.counterfactual.structural.averages import Average, critical, freedom, mean_of
from evenhand.analyses.counterfactual.structural.changes import (
    Changes,
    Columns,
    Criticals,
    steady_ranges,
)
from evenhand.analyses.counterfactual.structural.contrasts import (
    Contrast,
    intervention_of,
    supported,
)
from evenhand.analyses.counterfactual.structural.fitting import StructuralModel
from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.analyses.counterfactual.structural.scoring import Scorer
from evenhand.causal.mechanisms.counterparts import Intervention
from evenhand.stats.arrays import Floats
from evenhand.stats.rates import share_interval

_CUTS = np.linspace(0.1, 0.9, 5)
_REFITTED_PEOPLE = 1000


@dataclass(frozen=True)
class Share:
    """`least` and `most` are what the fitted mechanisms allow; `low` and `high` add the errors."""

    value: float | None
    least: float
    most: float
    low: float
    high: float


class Outcome:
    """Everyone is run through the fit; a random part of them through the refits as well."""

    def __init__(
        self,
        scm: StructuralModel,
        scorer: Scorer,
        contrast: Contrast,
        intervention: Intervention,
        options: StructuralOptions,
        joint_tail: float,
    ) -> None:
        self.scm, self.contrast, self.options = scm, contrast, options
        self.intervention = intervention
        self.is_bounded = intervention.width > 1 and options.discrete == "bounds"
        self.tail, self.joint_tail = (1 - options.level) / 2, joint_tail
        people = contrast.people
        self.changes = Changes(scorer, intervention, scm.half_samples, options, self._cuts(scorer))
        fitted = self.changes.fitted(people)
        is_known = supported(scm, intervention, people) & (fitted["known"] > 0)
        self.coverage = scm.persons.mean(1.0 * is_known, people)
        self.people = people[is_known]
        self.own = scorer.own[self.people]
        self.fitted = {name: values[..., is_known] for name, values in fitted.items()}
        self.df = freedom(scm, contrast.donors, *([people] if options.row is None else []))

    @classmethod
    def of(
        cls,
        scm: StructuralModel,
        scorer: Scorer,
        contrast: Contrast,
        held: Collection[str],
        options: StructuralOptions,
        joint_tail: float,
    ) -> Outcome:
        intervention = intervention_of(scm, contrast.imposed, held)
        return cls(scm, scorer, contrast, intervention, options, joint_tail)

    def _cuts(self, scorer: Scorer) -> Floats:
        if not self.is_bounded or self.options.row is not None:
            return np.empty(0)
        low, high = steady_ranges(scorer.own[self.contrast.people], self.options)["affected"]
        below, above = (np.quantile(x, _CUTS, method="nearest") for x in (low, high))
        return np.concatenate([below - 1e-12, above])

    @cached_property
    def criticals(self) -> dict[str, Criticals]:
        # Each person's band may miss. By Markov's inequality, misses this much rarer than the
        # tolerated share add up to a false violation no more often than the tail allows.
        rarity = max(self.options.max_share, 0.001) if self.options.row is None else 1.0
        usual, joint = critical(self.df, self.tail), critical(self.df, self.joint_tail)
        return {
            "usual": Criticals(usual, usual),
            "joint": Criticals(critical(self.df, self.joint_tail * rarity), joint),
        }

    @cached_property
    def sampled(self) -> int:
        """How many of the people, who are in random order, go through the refits."""
        affordable = _REFITTED_PEOPLE // max(self.intervention.width // 8, 1)
        precise = 20 / max(self.options.max_share, 1e-9)
        wanted = max(affordable, precise, len(self.people) / len(self.scm.half_samples))
        return int(min(wanted, len(self.people)))

    @cached_property
    def doubted(self) -> Columns:
        return self.changes.doubted(self.people[: self.sampled], self.criticals)

    def _average(self, values: Floats, average: int, sign: float = 1.0) -> Average:
        """The mean of `values` less one of the counterparts' averages."""
        weights = self.scm.persons.weight[self.people[: self.sampled]]
        fitting = np.average(self.doubted["shifts"][average], axis=-1, weights=weights)
        gaps = sign * (values - self.fitted["averages"][average])
        figure = mean_of(self.scm, gaps, self.people, -sign * fitting)
        return replace(figure, df=min(figure.df, max(self.df, 1)))

    @cached_property
    def effect(self) -> Average:
        """The mean of each score less the counterpart's."""
        return self._average(self.own, 0)

    def share(self, event: str = "affected", level: str = "usual") -> Share:
        """People without a counterpart count against each end of the interval."""
        if not len(self.people):
            return Share(None, 0.0, 1.0, 0.0, 1.0)
        tail = self.tail if level == "usual" else self.joint_tail
        least, most = (self._mean(self.fitted[f"{event} {end}"]) for end in ("least", "most"))
        low, high = self._widened(event, level, least, most, tail)
        if event == "affected" and len(self.changes.cuts):
            forced = self._forced_shares()
            least = max(least, *(figure.value for figure in forced))
            low = max(low, *(figure.interval(tail / len(forced))[0] for figure in forced))
            most = max(most, least)
        if event != "flipped" and self.options.row is None:
            low = max(low, self._share_behind_mean(tail))
        value = least if most - least < 1e-9 else None
        known, lost = self.coverage, 1 - self.coverage
        ends = known * max(min(low, least), 0), min(known * max(high, most) + lost, 1)
        return Share(value, known * least, known * most + lost, *ends)

    def _mean(self, values: Floats) -> float:
        return self.scm.persons.mean(values, self.people[: len(values)])

    def _widened(
        self, event: str, level: str, least: float, most: float, tail: float
    ) -> tuple[float, float]:
        lows, highs = (self.doubted[f"{level} {event} {end}"] for end in ("least", "most"))
        if self.options.row is not None:
            return float(lows[0]), float(highs[0])
        size = self.scm.persons.units(self.people)
        fewer = self._mean(self.fitted[f"{event} least"][: self.sampled] - lows)
        more = self._mean(highs - self.fitted[f"{event} most"][: self.sampled])
        if self.sampled < len(self.people) and self.intervention.mechanisms:
            part = self.scm.persons.units(self.people[: self.sampled])
            fewer, more = (share_interval(doubt, part, tail)[1] for doubt in (fewer, more))
        low, _ = share_interval(least - fewer, size, tail)
        return low, share_interval(most + more, size, tail)[1]

    def _share_behind_mean(self, tail: float) -> float:
        """The share that it takes to make the mean effect, if each of them changes the most."""
        low, high = self.effect.interval(tail)
        excess = max(low, -high) - self.options.tolerance
        if excess <= 0 or self.intervention.width > 1:
            return 0.0
        width = np.max(self.doubted["joint highest"] - self.doubted["joint lowest"])
        largest = np.abs(self.own - self.fitted["lowest"]).max() + width / 2
        spare = max(largest - self.options.tolerance, excess)
        size = self.scm.persons.units(self.people)
        return share_interval(excess / spare, size, tail)[0]

    def _forced_shares(self) -> list[Average]:
        """Shares that must have moved, for the scores' distribution to shift as it does (Makarov).

        With many possible values each person alone could have stayed, though not all of them.
        """
        low, high = steady_ranges(self.own, self.options)["affected"]
        half = len(self.changes.cuts) // 2
        return [
            self._average(1.0 * (low > cut), at + 1)
            if at < half
            else self._average(1.0 * (high > cut), at + 1, sign=-1)
            for at, cut in enumerate(self.changes.cuts)
        ]

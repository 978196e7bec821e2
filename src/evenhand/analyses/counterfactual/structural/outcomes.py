"""A group's figures under one intervention: the mean effect, and the share of people affected."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.analyses.counterfactual.structural.averages import Average, critical, freedom, mean_of
from evenhand.analyses.counterfactual.structural.changes import (
    Columns,
    CriticalValues,
    ScoreChanges,
    steady_ranges,
)
from evenhand.analyses.counterfactual.structural.contrasts import (
    Contrast,
    intervention_of,
    supported,
)
from evenhand.analyses.counterfactual.structural.fitting import StructuralModel
from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.analyses.counterfactual.structural.scoring import CounterpartScorer
from evenhand.causal.mechanisms.counterparts import ImposedValues
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.rates import share_interval

_CUTS = np.linspace(0.1, 0.9, 5)
_REFITTED_PEOPLE, _REFITTED_AFFECTED = 1000, 4000


@dataclass(frozen=True)
class BoundedShare:
    """A share that is only partly identified.

    `least` and `most` are what the fitted mechanisms allow; `low` and `high` add the errors.
    """

    value: float | None
    least: float
    most: float
    low: float
    high: float


class GroupOutcome:
    """What one intervention does to the scores of one group.

    Everyone is run through the fit; a random part of them through the refits as well.
    """

    def __init__(
        self,
        scm: StructuralModel,
        scorer: CounterpartScorer,
        contrast: Contrast,
        intervention: ImposedValues,
        options: StructuralOptions,
        joint_tail: float,
        *,
        sides: int = 2,
    ) -> None:
        self.scm, self.contrast, self.options = scm, contrast, options
        self.intervention = intervention
        self.is_bounded = intervention.width > 1 and options.discrete == "bounds"
        self.tail, self.joint_tail = (1 - options.level) / sides, joint_tail
        self.scorer, people = scorer, contrast.people
        self.changes = ScoreChanges(
            scorer, intervention, scm.half_samples, options, self._cuts(scorer)
        )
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
        scorer: CounterpartScorer,
        contrast: Contrast,
        held: Collection[str],
        options: StructuralOptions,
        joint_tail: float,
    ) -> GroupOutcome:
        intervention = intervention_of(scm, contrast, held, options)
        return cls(scm, scorer, contrast, intervention, options, joint_tail)

    def _cuts(self, scorer: CounterpartScorer) -> Floats:
        if not (self.is_bounded or self.intervention.draws) or self.options.row is not None:
            return np.empty(0)
        own = scorer.own[self.contrast.people]
        low, high = steady_ranges(own, scorer.rounding, self.options)["affected"]
        below, above = (np.quantile(x, _CUTS, method="nearest") for x in (low, high))
        return np.concatenate([np.nextafter(below, -np.inf), above])

    @cached_property
    def rival(self) -> GroupOutcome | None:
        """The same under the mechanisms that assume less."""
        own = self.intervention.mechanisms
        effects = [self.scm.effects[each.variable.name] for each in own]
        rivals = tuple(effect.rival or effect.mechanism for effect in effects)
        if rivals == own or not len(self.people):
            return None
        intervention = replace(self.intervention, mechanisms=rivals)
        about = self.scm, self.scorer, self.contrast
        # A group's rival is asked only for an upper limit.
        sides = 1 if self.options.row is None else 2
        return GroupOutcome(*about, intervention, self.options, self.joint_tail, sides=sides)

    @property
    def share_tail(self) -> float:
        """A share can be a violation on one side only, which therefore takes the whole error."""
        return min(2 * self.joint_tail, self.tail)

    @cached_property
    def criticals(self) -> dict[str, CriticalValues]:
        usual, joint = critical(self.df, self.tail), critical(self.df, self.joint_tail)
        if self.options.row is not None:
            return {"usual": CriticalValues(usual, usual), "joint": CriticalValues(joint, joint)}
        # Each person's band may miss. By Markov's inequality, misses this much rarer than the
        # tolerated share add up to a false violation no more often than the tail allows.
        widest = critical(self.df, self.joint_tail * max(self.options.max_share, 0.001))
        reach = widest
        if self._close_call is not None:
            rarity = self.changes.rarity(self.people, widest)
            reach = min(widest, critical(self.df, self.share_tail * np.clip(rarity, 1e-9, 1)))
        return {
            "usual": CriticalValues(usual, usual),
            "joint": CriticalValues(reach, joint),
            "listed": CriticalValues(widest, joint),
        }

    @cached_property
    def _close_call(self) -> Ints | None:
        """The people affected, where they are enough for a violation and few enough to refit."""
        if self.intervention.width > 1 or not self.intervention.mechanisms:
            return None
        is_affected = self.fitted["affected least"]
        is_close = self._mean(is_affected) > self.options.max_share
        is_close &= is_affected.sum() <= _REFITTED_AFFECTED
        return self.people[is_affected > 0] if is_close else None

    @cached_property
    def sampled(self) -> int:
        """How many of the people, who are in random order, go through the refits."""
        affordable = _REFITTED_PEOPLE // max(self.intervention.width // 8, 1)
        # A pass can hang on a few people in doubt, whom it takes a larger sample to count.
        may_pass = self._mean(self.fitted["affected most"]) <= self.options.max_share
        precise = (200 if may_pass else 20) / max(self.options.max_share, 1e-9)
        wanted = max(affordable, precise, len(self.people) / len(self.scm.half_samples))
        return int(min(wanted, len(self.people)))

    @cached_property
    def doubted(self) -> Columns:
        if self.options.row is not None:
            return self.doubted_singly(self.people, self._levels)
        return self.changes.doubted(self.people[: self.sampled], self._levels)

    @property
    def _levels(self) -> dict[str, CriticalValues]:
        return {level: self.criticals[level] for level in ("usual", "joint")}

    @cached_property
    def _doubted_affected(self) -> Columns:
        assert self._close_call is not None
        return self.changes.doubted(self._close_call, self._levels)

    def doubted_singly(self, people: Ints, criticals: Mapping[str, CriticalValues]) -> Columns:
        """One person's interval holds whatever either set of mechanisms allows."""
        found = self.changes.doubted(people, criticals)
        others = self.rival.changes.doubted(people, criticals) if self.rival else {}
        for name in others.keys() - {"shifts"}:
            outer = np.minimum if name.endswith(("lowest", "least")) else np.maximum
            found[name] = outer(found[name], others[name])
        return found

    def _average(self, values: Floats, average: int, sign: float = 1.0) -> Average:
        """The mean of `values` less one of the counterparts' averages."""
        weights = self.scm.persons.weight[self.people[: self.sampled]]
        fitting = np.average(self.doubted["shifts"][average], axis=-1, weights=weights)
        gaps = sign * (values - self.fitted["averages"][average])
        rounding = 1e-11 if average else self.scorer.rounding
        figure = mean_of(self.scm, gaps, self.people, rounding, -sign * fitting)
        return replace(figure, df=min(figure.df, max(self.df, 1)))

    @cached_property
    def effect(self) -> Average:
        """The mean of each score less the counterpart's."""
        return self._average(self.own, 0)

    def share(self, event: str = "affected", level: str = "usual") -> BoundedShare:
        """A pass must be shown under the rival too; a violation, at least be its estimate."""
        own = self.chosen_share(event, level)
        if self.options.row is not None or self.rival is None:
            return own
        other = self.rival.chosen_share(event, level, upper_only=True)
        return replace(own, low=min(own.low, other.least), high=max(own.high, other.high))

    def chosen_share(self, event: str, level: str, *, upper_only: bool = False) -> BoundedShare:
        """People without a counterpart count against each end of the interval."""
        if not len(self.people):
            return BoundedShare(None, 0.0, 1.0, 0.0, 1.0)
        tail = self.tail if level == "usual" else self.share_tail
        if self.is_bounded and self.intervention.draws:
            least, most, low, high = 0.0, 1.0, 0.0, 1.0
        else:
            least, most = (self._mean(self.fitted[f"{event} {end}"]) for end in ("least", "most"))
            low = 0.0 if upper_only else self._low(event, level, least, tail)
            high = self._high(event, level, most, tail)
        if event == "affected" and len(self.changes.cuts):
            forced = self._forced_shares()
            least = max(least, *(figure.value for figure in forced))
            low = max(low, *(figure.interval(tail / len(forced))[0] for figure in forced))
            most = max(most, least)
        if event != "flipped" and self.options.row is None and not upper_only:
            low = max(low, self._share_behind_mean(tail))
        value = least if most - least < 1e-9 else None
        known, lost = self.coverage, 1 - self.coverage
        ends = known * max(min(low, least), 0), min(known * max(high, most) + lost, 1)
        return BoundedShare(value, known * least, known * most + lost, *ends)

    def passing_tolerance(self) -> float:
        """About the least tolerance at which this group would pass, under the rival too.

        It is infinite where the people are too few for any, or have several counterparts.
        """
        if self.intervention.width > 1 or not len(self.people):
            return np.inf
        own, doubted = self.own[: self.sampled], self.doubted
        reach = np.maximum(own - doubted["usual lowest"], doubted["usual highest"] - own)
        units = self.scm.persons.units(self.people[: self.sampled])
        room = self.options.max_share - (1 - self.coverage)
        shares = np.linspace(0, max(room, 0), 20).tolist()
        spared = [each for each in shares if share_interval(each, units, self.tail)[1] <= room]
        # Only half of that share is spared, so that the pass does not hang on one person.
        least = float(np.quantile(reach, 1 - spared[-1] / 2)) if spared else np.inf
        return max(least, self.rival.passing_tolerance()) if self.rival else least

    def _mean(self, values: Floats) -> float:
        return self.scm.persons.mean(values, self.people[: len(values)])

    def _low(self, event: str, level: str, least: float, tail: float) -> float:
        name, persons = f"{level} {event} least", self.scm.persons
        if self.options.row is not None:
            return self._of_draws(self.doubted[name][0], tail)[0]
        if self._close_call is not None and self.sampled < len(self.people):
            weight = persons.weight
            sure = (
                weight[self._close_call] @ self._doubted_affected[name] / weight[self.people].sum()
            )
        else:
            doubtful = self.fitted[f"{event} least"][: self.sampled] - self.doubted[name]
            sure = least - self._at_most(doubtful, tail)
        return share_interval(sure, self._units(self.fitted[f"{event} least"], tail), tail)[0]

    def _high(self, event: str, level: str, most: float, tail: float) -> float:
        highs = self.doubted[f"{level} {event} most"]
        if self.options.row is not None:
            return self._of_draws(highs[0], tail)[1]
        more = self._at_most(highs - self.fitted[f"{event} most"][: self.sampled], tail)
        return share_interval(most + more, self._units(self.fitted[f"{event} most"], tail), tail)[1]

    def _at_most(self, doubtful: Floats, tail: float) -> float:
        """The share of everyone in doubt, from those who went through the refits."""
        share = self._mean(doubtful)
        if self.sampled == len(self.people) or not self.intervention.mechanisms:
            return share
        return share_interval(share, self._units(doubtful, tail), tail)[1]

    def _units(self, chances: Floats, tail: float) -> float:
        """The effective size of the first so many people: less, if heavy ones fare differently."""
        design = self.scm.persons.design.take(self.people[: len(chances)])
        sizes = design.rates(chances.clip(0, 1), alone=True).conservative.sizes_at(tail)
        return float(min(design.units()[0], max(sizes[0], 1)))

    def _of_draws(self, chance: float, tail: float) -> tuple[float, float]:
        draws = self.intervention.draws
        return share_interval(chance, draws, tail) if draws else (float(chance), float(chance))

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
        low, high = steady_ranges(self.own, self.scorer.rounding, self.options)["affected"]
        half = len(self.changes.cuts) // 2
        return [
            self._average(1.0 * (low > cut), at + 1)
            if at < half
            else self._average(1.0 * (high > cut), at + 1, sign=-1)
            for at, cut in enumerate(self.changes.cuts)
        ]

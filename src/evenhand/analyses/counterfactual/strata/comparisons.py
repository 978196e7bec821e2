"""The gaps of a run: each group against itself had it been another, overall and by stratum."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from evenhand.analyses.counterfactual.strata.intervention import Intervention
from evenhand.causal.contrasts import Contrasts, Limits
from evenhand.causal.effects import Effects, Values
from evenhand.causal.learners import CrossFitting, is_categorical
from evenhand.causal.sample import Variable, first_of_each, total
from evenhand.core.results import Gap, Group
from evenhand.core.wording import data_value, group_name, percent, significant
from evenhand.judge import joint_tails
from evenhand.stats.arrays import Floats, Ints, Mask, critical_value
from evenhand.stats.multiplicity import benjamini_hochberg, holm

METRIC = "counterfactual_effect"
_MOST_MISSING = 0.02
"""With more of a group lacking counterparts, its overall gap has no value."""
_MOST_SUBGROUPS = 8
# A variance that is found from sums of squares keeps about half of a double's digits.
_ROUNDING = 1e-7

Describe = Callable[[int], Group]


@dataclass(frozen=True)
class _Block:
    """One pair's contrasts in the parts of one partition. Without `describe`, the overall one."""

    pair: tuple[Values, Values]
    contrasts: Contrasts
    parts: Ints
    describe: Describe | None


class EffectContrasts:
    """One intervention's contrasts. `share_error` adds what depends on the whole run."""

    joint_z: Floats
    joint_low: Floats
    joint_high: Floats
    p_adjusted: Floats

    def __init__(self, intervention: Intervention) -> None:
        self.intervention = intervention
        self._blocks = list(_blocks(intervention))
        sizes = [len(block.parts) for block in self._blocks]
        self._block_of = np.repeat(np.arange(len(sizes)), sizes)
        self._starts = np.cumsum([0, *sizes])
        self.contrasts = Contrasts.joined([block.contrasts for block in self._blocks])
        self.is_overall: Mask = np.repeat([b.describe is None for b in self._blocks], sizes)
        self.defined: Mask = np.isfinite(self.contrasts.value)
        self.defined &= self.contrasts.missing <= _MOST_MISSING
        self.z = critical_value((1 - intervention.options.level) / 2)
        self.low, self.high = self.interval(self.z)
        self.p_value = np.where(
            self._takes_student,
            self.contrasts.student_p_value(intervention.limits),
            self.contrasts.p_value(self._usual, intervention.limits),
        )

    @cached_property
    def _takes_student(self) -> Mask:
        """Student's interval fails for yes and no, and where no score varies. Nor does a variance
        hold a regression's bias in a thin subgroup, or at the edge of overlap."""
        intervention, contrasts = self.intervention, self.contrasts
        varies = np.sqrt(contrasts.variance) > _ROUNDING * np.ptp(intervention.limits)
        is_unbiased = intervention.exact | (self.is_overall & (contrasts.missing == 0))
        return np.asarray(varies & is_unbiased & (not intervention.scores.is_binary))

    @cached_property
    def _usual(self) -> Limits:
        """Where the other intervals allow for scores that went unseen."""
        scores, (low, high) = self.intervention.scores, self.intervention.limits
        mean = float(scores.wf.sum() / scores.w.sum())
        reach = np.inf if scores.is_binary else 3 * scores.spread
        return max(mean - reach, low), min(mean + reach, high)

    def interval(self, z: Floats, *, conservative: bool = False) -> tuple[Floats, Floats]:
        contrasts, limits = self.contrasts, self.intervention.limits
        low, high = contrasts.interval(z, limits if conservative else self._usual)
        if not conservative:
            student = np.clip(contrasts.student_interval(z), -np.ptp(limits), np.ptp(limits))
            low, high = np.where(self._takes_student, student, (low, high))
        return contrasts.for_all(low, high, limits)

    def pair(self, at: int) -> tuple[Values, Values]:
        return self._blocks[int(self._block_of[at])].pair

    def stratum(self, at: int) -> Group | None:
        block = self._blocks[int(self._block_of[at])]
        part = block.parts[at - self._starts[self._block_of[at]]]
        return block.describe(int(part)) if block.describe else None

    def rounded(self, value: float) -> float:
        """Drop the last digits, which depend on the order in which an engine adds."""
        scale = max(*map(abs, self.intervention.limits), 1e-100)
        return round(float(value), 10 - int(np.ceil(np.log10(scale))))

    def gap(self, at: int) -> Gap:
        intervention = self.intervention
        group, reference = map(intervention.label, self.pair(at))
        gap = partial(
            Gap,
            metric=METRIC,
            kind="difference",
            group=group,
            reference=reference,
            stratum=self.stratum(at),
            target=intervention.marked_target,
            method=intervention.method,
        )
        if not self.defined[at]:
            return gap(
                undefined=f"{percent(self.contrasts.missing[at])} of these people have no "
                f"counterpart: nobody in {group_name(reference)} is like them"
                if self.is_overall[at]
                else f"nobody in this stratum can stand for {group_name(reference)}"
            )
        return gap(
            value=self.rounded(self.contrasts.value[at]),
            low=self.rounded(self.low[at]),
            high=self.rounded(self.high[at]),
            joint_low=self.rounded(self.joint_low[at]),
            joint_high=self.rounded(self.joint_high[at]),
            p_value=significant(self.p_value[at], 4),
            p_adjusted=significant(self.p_adjusted[at], 4),
            test="inverted interval",
        )

    def strata_worst_first(self) -> Ints:
        """Order the strata by the effect that each is shown to have; undefined ones come last."""
        shown = np.maximum(np.maximum(self.low, -self.high), 0).round(9)
        size = np.abs(self.contrasts.value).round(9)
        order = np.lexsort([-self.contrasts.people, -size, -shown, ~self.defined])
        return np.asarray(order[~self.is_overall[order]])


def share_error(run: Sequence[EffectContrasts], level: float, adjust: str) -> None:
    """Share the run's error by Bonferroni: half among the overall gaps, half among the strata."""
    overall = sum(int((each.defined & each.is_overall).sum()) for each in run)
    strata = sum(int((each.defined & ~each.is_overall).sum()) for each in run)
    z_overall, z_strata = critical_value(joint_tails(overall, strata, level))
    p_values = np.concatenate([np.empty(0), *(each.p_value[each.defined] for each in run)])
    adjusted = (holm if adjust == "holm" else benjamini_hochberg)(p_values)
    for each in run:
        each.joint_z = np.where(each.is_overall, z_overall, z_strata)
        each.joint_low, each.joint_high = each.interval(each.joint_z)
        each.p_adjusted = np.full(len(each.joint_z), np.nan)
        each.p_adjusted[each.defined], adjusted = np.split(adjusted, [each.defined.sum()])


def _blocks(intervention: Intervention) -> Iterator[_Block]:
    effects, names = intervention.effects, intervention.plan.non_effects
    stratum = effects.sample.strata(names) if intervention.exact else np.empty(0, dtype=np.int64)
    first = first_of_each(stratum)
    subgroups = [] if intervention.exact else [_subgroups(effects, name) for name in names]
    pairs = set(intervention.pairs)
    means = {g: _mean_score(effects, g) for g in intervention.groups}

    def describe(part: int) -> Group:
        return effects.sample.describe(first[part], names)

    for pair in intervention.pairs:
        overall = effects.compare(*pair)
        if intervention.person is None or not intervention.exact or not names:
            yield _Block(pair, overall, np.zeros(1, dtype=np.int64), None)
            if _MOST_MISSING < overall.missing[0] < 1:
                yield _parts(pair, overall, lambda _: {"people": "those with counterparts"})
        if intervention.exact and names:
            contrasts = effects.compare(*pair, stratum)
            wanted = total(stratum, intervention.concerned) > 0
            group, reference = pair
            # In a stratum the reverse pair is the same gap: keep the one against the better-off.
            if (reference, group) in pairs and (means[group], group) > (
                means[reference],
                reference,
            ):
                wanted &= np.isnan(contrasts.value)
            yield _parts(pair, contrasts, describe, wanted)
        elif names and overall.missing[0] < 1:
            for part, name in subgroups:
                contrasts = effects.compare(*pair, part)
                yield _parts(pair, contrasts, name, np.isfinite(contrasts.value))
            yield _by_predicted_effect(effects, pair)


def _mean_score(effects: Effects, group: Values) -> float:
    member = effects.members(group)
    return round(float(effects.scores.wf[member].sum() / effects.scores.w[member].sum()), 10)


def _parts(
    pair: tuple[Values, Values], found: Contrasts, describe: Describe, wanted: Mask | bool = True
) -> _Block:
    """A stratum's gap is about those of its people who have counterparts."""
    parts = np.flatnonzero(wanted & (found.people > 0))
    found = found.take(parts)
    missing = np.where(np.isnan(found.value), 1.0, 0.0)
    people = np.where(missing, found.people, found.people * (1 - found.missing))
    return _Block(pair, replace(found, missing=missing, people=people), parts, describe)


def _subgroups(effects: Effects, name: str) -> tuple[Ints, Describe]:
    """Divide people by one non-effect: by its commonest values, or into quarters."""
    variable: Variable = effects.sample.variables[name]
    if variable.codes is not None and is_categorical(variable):
        counts = total(variable.codes, effects.scores.count, len(variable.values))
        common = np.sort(np.argsort(-counts, kind="stable")[:_MOST_SUBGROUPS])
        place = np.full(len(counts), len(common))
        place[common] = np.arange(len(common))
        texts = [*(variable.values[code] for code in common), "any rarer value"]
        return place[variable.codes], lambda at: {name: texts[at]}
    numbers = variable.quantity
    edges = np.unique(np.quantile(numbers, [0.25, 0.5, 0.75], method="lower"))
    part = np.searchsorted(edges, numbers)
    return part, lambda at: {
        name: f"{data_value(numbers[part == at].min())} to {data_value(numbers[part == at].max())}"
    }


def _by_predicted_effect(effects: Effects, pair: tuple[Values, Values]) -> _Block:
    """Find opposite effects that no single non-effect separates, by sorting on held-out fits."""
    assert isinstance(effects.learner, CrossFitting)
    predicted = (effects.mean(pair[0]) - effects.mean(pair[1])).round(9)
    counted = effects.members(pair[0]) & effects.comparable(*pair)
    part = np.full(len(predicted), 2)
    for fold in (effects.learner.fold == number for number in range(effects.learner.fold_count)):
        if (fold & counted).any():
            low, high = np.quantile(predicted[fold & counted], [0.25, 0.75])
            part[fold & (predicted < low)], part[fold & (predicted > high)] = 0, 1
    contrasts = effects.compare(*pair, part)
    # Each fold is sorted by the others' noise, which can as much as double the variance.
    contrasts = replace(contrasts, variance=2 * contrasts.variance)
    wanted = np.isfinite(contrasts.value) & (np.arange(len(contrasts.value)) < 2)
    texts = ("lowest quarter", "highest quarter")
    return _parts(pair, contrasts, lambda at: {"predicted effect": texts[at]}, wanted)

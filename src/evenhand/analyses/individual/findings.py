"""Intervals for consistency and for shares of broken pairs, and the verdicts on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.analyses.individual.options import IndividualOptions
from evenhand.analyses.individual.pairs import Comparison
from evenhand.analyses.persons import Persons, share_interval
from evenhand.results import Estimate, Finding, Gap, Group, Verdict
from evenhand.stats.arrays import Floats, Ints, critical_value
from evenhand.wording import attributes_name, group_name, percent

CRITERION = "individual_fairness"
_LEAST_TESTED = 0.5
_PAIRS = {
    "breach_share": "of close pairs of neighbours",
    "flip_breach_share": "of people, when only their group is changed,",
    "nudge_breach_share": "of people, when one feature is nudged,",
}


@dataclass(frozen=True)
class Breaches:
    """The share of one group's pairs of one kind that break the bound."""

    metric: str
    group: Group
    people: int
    share: float | None
    effective: float
    tested: float = 1.0

    @classmethod
    def among_neighbours(
        cls, persons: Persons, comparison: Comparison, group: Group, people: Ints
    ) -> Breaches:
        weights = persons.weight[people] * comparison.tested[people]
        if not weights.any():
            return cls("breach_share", group, len(people), None, 0.0, 0.0)
        share = float(persons.weight[people] @ comparison.broken[people] / weights.sum())
        effective = float(weights.sum() ** 2 / np.square(weights).sum()) / comparison.inflation
        tested = persons.mean(comparison.tested[people], people)
        return cls("breach_share", group, len(people), min(share, 1.0), effective, tested)

    @classmethod
    def among_twins(
        cls, metric: str, persons: Persons, broken: Floats, group: Group, people: Ints
    ) -> Breaches:
        return cls(
            metric, group, len(people), persons.mean(broken, people), persons.effective(people)
        )

    def interval(self, tail: float) -> tuple[float, float]:
        return (
            (0.0, 1.0) if self.share is None else share_interval(self.share, self.effective, tail)
        )

    def estimate(self, tail: float) -> Estimate:
        low, high = (None, None) if self.share is None else self.interval(tail)
        return Estimate(
            metric=self.metric,
            group=self.group,
            n=self.people,
            value=self.share,
            low=low,
            high=high,
            method="clopper-pearson",
            undefined="no neighbour is near enough to test" if self.share is None else None,
        )


@dataclass(frozen=True)
class Consistency:
    group: Group
    people: int
    value: float
    effective: float
    spread: float | None
    """The standard deviation over people; None for decisions, whose interval is binomial."""

    @classmethod
    def of(
        cls, persons: Persons, comparison: Comparison, is_binary: bool, group: Group, people: Ints
    ) -> Consistency:
        values = comparison.consistency[people]
        value = persons.mean(values, people)
        spread = float(np.sqrt(persons.mean(np.square(values - value), people)))
        effective = persons.effective(people) / comparison.inflation
        return cls(group, len(people), value, effective, None if is_binary else spread)

    def interval(self, tail: float) -> tuple[float, float]:
        if self.spread is None or self.effective < 10:
            return share_interval(self.value, self.effective, tail)
        df = self.effective - 1
        half = float(critical_value(tail, df) * self.spread / np.sqrt(df))
        return max(self.value - half, 0.0), min(self.value + half, 1.0)

    def estimate(self, tail: float) -> Estimate:
        low, high = self.interval(tail)
        return Estimate(
            metric="consistency",
            group=self.group,
            n=self.people,
            value=self.value,
            low=low,
            high=high,
            method="clopper-pearson" if self.spread is None or self.effective < 10 else "t",
        )

    def gap(self, reference: Consistency, tail: float, joint_tail: float) -> Gap:
        """The two intervals combined by square-and-add (Newcombe, 1998)."""
        value = self.value - reference.value

        def limits(tail: float) -> tuple[float, float]:
            own, other = (np.abs(np.subtract(c.interval(tail), c.value)) for c in (self, reference))
            return value - np.hypot(own[0], other[1]), value + np.hypot(own[1], other[0])

        (low, high), (joint_low, joint_high) = limits(tail), limits(joint_tail)
        return Gap(
            metric="consistency",
            kind="difference",
            group=self.group,
            reference=reference.group,
            value=value,
            low=low,
            high=high,
            joint_low=joint_low,
            joint_high=joint_high,
            method="square-and-add",
        )


def finding_of(
    attributes: tuple[str, ...],
    checks: Sequence[Breaches],
    coverage: float,
    joint_tail: float,
    options: IndividualOptions,
) -> Finding:
    limit, tail = options.max_share, (1 - options.level) / 2
    scope = f" by {attributes_name(attributes)}" if attributes else ""
    if not checks:
        summary = f"Individual fairness{scope} cannot be judged: no group has enough people."
        return Finding(
            criterion=CRITERION, attributes=attributes, verdict="undefined", summary=summary
        )
    shown = [check for check in checks if check.interval(joint_tail)[0] > limit]
    sparse = [check for check in checks if check.tested < _LEAST_TESTED]
    unsettled = [check for check in checks if check.interval(tail)[1] > limit]
    worst = max(shown or sparse or unsettled or checks, key=lambda check: check.interval(tail))
    low, high = worst.interval(tail)
    among = f"Among {group_name(worst.group)}, " if worst.group else ""
    text = (
        f"{among}{percent(worst.share or 0)} ({options.level:.0%} interval {percent(low)} to "
        f"{percent(high)}) {_PAIRS[worst.metric]} differ by more than the bound allows."
    )
    verdict: Verdict = "inconclusive"
    step = None
    if shown:
        verdict = "violation"
        text = (
            f"Similar people are treated differently. {text} At most {percent(limit)} is tolerated."
        )
    elif sparse:
        text = (
            f"Too few people are alike: {percent(worst.tested)} of the neighbours of "
            f"{group_name(worst.group)} are near enough for any score to break the bound."
        )
        step = "Use fewer features, larger --unit values or a smaller --lipschitz, or add people."
    elif unsettled:
        text += f" The data allow both more and less than the {percent(limit)} tolerated."
        step = (
            f"More people{f' of {group_name(worst.group)}' if worst.group else ''} would narrow it."
        )
    else:
        verdict = "within"
        text = f"By this similarity, similar people are treated alike{scope}. {text}"
    if coverage < 1:
        text += f" This covers {percent(coverage)} of people."
    return Finding(
        criterion=CRITERION,
        attributes=attributes,
        verdict=verdict,
        summary=text,
        tolerance=limit,
        next_step=step,
        coverage=coverage,
        details={
            "metric": worst.metric,
            "group": worst.group,
            "share": worst.share,
            "share_low": low,
            "share_high": high,
            "share_joint_low": worst.interval(joint_tail)[0],
            "neighbours_tested": min(check.tested for check in checks),
        },
    )

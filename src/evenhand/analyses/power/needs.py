"""The further people that each comparison of a finding needs."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evenhand.analyses.power.options import PowerOptions
from evenhand.core.results import Estimate, Finding, Gap, Group, Result
from evenhand.judge import Claim, Intervals, Tolerance, shares
from evenhand.judge.decisions.question import Question
from evenhand.judge.verdicts import ToleranceCheck
from evenhand.stats.arrays import critical_value
from evenhand.stats.planning import people_to_add
from evenhand.stats.rate_power import TwoRates
from evenhand.stats.two_rates import Contrast

_AIMS = {"difference": "a gap", "violation": "a violation", "within": "within"}
_ALL_PAIRS_UP_TO = 30


@dataclass(frozen=True)
class SampleNeed:
    """How many more people one group needs, and what they would show."""

    group: Group
    people: int
    more: float
    share: float
    """Of the group's people, those who count towards the metric."""
    aim: str


def greatest(needs: list[SampleNeed]) -> list[SampleNeed]:
    """Each group's greatest need, the greatest first."""
    by_group: dict[str, SampleNeed] = {}
    for need in sorted(needs, key=lambda need: -need.more):
        by_group.setdefault(str(need.group), need)
    return list(by_group.values())


class SampleSizePlanner:
    """Works out from a pilot's result how many more people each finding needs."""

    def __init__(self, pilot: Result, options: PowerOptions) -> None:
        self._pilot, self._options = pilot, options
        self._alpha = 1 - pilot.setup.get("level", 0.95)
        self._pooled = [each for each in pilot.estimates if not each.stratum]
        self._people: dict[str, float] = {}
        for each in self._pooled:
            self._people[str(each.group)] = max(self._people.get(str(each.group), 0), each.n)
        self._comparisons = self._count_comparisons()

    def _limits(self, finding: Finding, worst: Gap) -> list[tuple[str, Tolerance]]:
        """What the pilot judged. Earlier releases judged the favourable ratio alone."""
        setup = self._pilot.setup
        question = Question(
            criteria=(finding.criterion,),
            is_burden=setup.get("positive_is") == "burden",
            ratio_of=setup.get("ratio_of") or "favourable",
            **{k: setup[k] for k in ("judge_by", "tolerance", "min_ratio") if setup.get(k)},
        )
        limits = question.limits(finding.criterion)
        cited = worst.metric, Tolerance(worst.kind, finding.tolerance or 0)
        return limits if cited in limits else [cited]

    def needs(self, finding: Finding) -> list[SampleNeed] | None:
        """None where the finding does not rest on plain gaps between groups' rates."""
        worst = finding.worst
        if worst is None or worst.stratum or self._pilot.setup.get("strata"):
            return None
        pairs = [
            self._pair(first, second, gap, finding, limit)
            for metric, limit in self._limits(finding, worst)
            for first, second, gap in self._compared(metric, limit.kind, finding, worst)
        ]
        violations = [pair for pair in pairs if pair[0].aim == _AIMS["violation"]]
        if violations and self._options.gap is None:
            # One gap beyond the tolerance settles a finding, whereas `within` takes them all.
            pairs = [min(violations, key=lambda pair: pair[0].more + pair[1].more)]
        return greatest([need for pair in pairs for need in pair]) or None

    def _count_comparisons(self) -> dict[Claim, float]:
        """For each claim, how many like its pairs would use up the chance of a false alarm."""
        groups = Counter(
            Claim(tuple(each.group), each.metric, each.target) for each in self._pooled
        )
        setup = self._pilot.setup
        asked = [
            (finding.criterion, Claim(finding.attributes, metric, finding.target))
            for finding in self._pilot.findings
            if finding.worst
            for metric, _ in self._limits(finding, finding.worst)
        ]
        judged = {claim.attributes for _, claim in asked}
        primary = setup.get("primary") if (setup.get("primary"),) in judged else None
        return {
            claim: max(k - 1 if setup.get("reference") else math.comb(k, 2), 1) / share
            for claim, share in shares(asked, primary).items()
            for k in [groups[claim]]
        }

    def _compared(
        self, metric: str, kind: str, finding: Finding, worst: Gap
    ) -> list[tuple[Estimate, Estimate, Gap | None]]:
        """Pairs of rates, each with its gap where the result shows one."""
        wanted = metric, finding.attributes, finding.target
        rates = {
            str(each.group): each
            for each in self._pooled
            if (each.metric, tuple(each.group), each.target) == wanted
            and None not in (each.value, each.count)
            and self._people[str(each.group)] >= self._pilot.setup.get("min_size", 0)
        }
        pairs: dict[tuple[str, str], Gap | None] = {
            (str(gap.reference), str(gap.group)): gap
            for gap in (worst, *self._pilot.gaps)
            if (gap.metric, tuple(gap.group), gap.target) == wanted
            and gap.kind == kind
            and not gap.stratum
        }
        is_all_pairs = not self._pilot.setup.get("reference") and self._options.gap is None
        if is_all_pairs and len(rates) <= _ALL_PAIRS_UP_TO:
            pairs |= {p: None for p in combinations(rates, 2) if not {p, p[::-1]} & pairs.keys()}
        return [
            (rates[a], rates[b], gap) for (a, b), gap in pairs.items() if {a, b} <= rates.keys()
        ]

    def _pair(
        self, first: Estimate, second: Estimate, gap: Gap | None, finding: Finding, limit: Tolerance
    ) -> list[SampleNeed]:
        design = self._design(first, second, finding, limit)
        seen = gap if self._options.gap is None else None
        if seen and design.goal == "within" and _is_inside(seen, design):
            more = [0.0, 0.0]
        elif design.is_on_edge:
            more = [math.inf, math.inf]
        else:
            more = self._more_counted(design, first, second)
            is_open = finding.verdict == "inconclusive" and design.tolerance == limit.limit
            if seen and is_open and not any(more):
                # In tiny groups the approximation can ask for nobody, though the pair is unsettled.
                more = [each.n * (each.n == min(first.n, second.n)) for each in (first, second)]
        needs = []
        for each, added in zip((first, second), more, strict=True):
            people = self._people[str(each.group)]
            further = float(np.ceil(added * people / each.n))
            needs.append(
                SampleNeed(each.group, round(people), further, each.n / people, _AIMS[design.goal])
            )
        return needs

    def _design(
        self, first: Estimate, second: Estimate, finding: Finding, limit: Tolerance
    ) -> TwoRates:
        options, is_ratio = self._options, limit.kind == "ratio"
        tolerance = options.min_ratio if is_ratio else options.tolerance
        if tolerance is None and not options.gap:
            tolerance = limit.limit
        rate, other = first.value or 0.0, second.value or 0.0
        if options.gap is not None:
            step = math.copysign(options.gap, other - rate)
            other = min(max(rate + step if 0 <= rate + step <= 1 else rate - step, 0), 1)
        kind: Contrast = "ratio" if is_ratio and tolerance else "difference"
        comparisons = self._comparisons[Claim(finding.attributes, first.metric, finding.target)]
        return TwoRates(max(rate, 1e-12), other, self._alpha, comparisons, kind, tolerance)

    def _more_counted(self, design: TwoRates, first: Estimate, second: Estimate) -> list[float]:
        edge = design.nearer_edge
        scale, shift = (edge, 0.0) if design.kind == "ratio" else (1.0, edge)
        margin = np.array(abs(design.second - scale * design.first - shift))
        tail, power = design.alpha / 2 / design.comparisons, self._options.power
        if design.goal == "within":
            # The interval can fall out at either end.
            tail, power = design.alpha / 2, (1 + power) / 2
        variances = (
            np.array(scale**2 * self._variance(first, design.first)),
            np.array(self._variance(second, design.second)),
        )
        sizes = np.array(float(first.n)), np.array(float(second.n))
        return [float(each) for each in people_to_add(margin, variances, sizes, tail, power)]

    def _variance(self, estimate: Estimate, rate: float) -> float:
        """At the pilot's size and the assumed rate, pulled off 0 and 1 as a finding's is."""
        size, setup = float(estimate.n), self._pilot.setup
        if (setup.get("weight") or setup.get("cluster")) and estimate.high is not None:
            # The effective size that gives Wilson's interval these ends.
            value, low, high = estimate.value or 0, estimate.low or 0, estimate.high
            ends = low * high + (1 - low) * (1 - high) + 1e-12
            shift = (value**2 + (1 - value) ** 2) / ends - 1
            size = min(size, float(critical_value(self._alpha / 2)) ** 2 / max(shift, 1e-12))
        smoothed = (rate * size + 1) / (size + 2)
        return smoothed * (1 - smoothed) / size


def _is_inside(gap: Gap, design: TwoRates) -> bool:
    tolerance = Tolerance(design.kind, design.tolerance or 0)
    return bool(ToleranceCheck(Intervals.of_gaps([gap]), tolerance).inside[0])

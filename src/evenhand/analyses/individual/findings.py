"""Consistency and the shares of broken pairs, by group, and the figures that are judged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.individual.options import IndividualOptions
from evenhand.analyses.individual.pairs import NeighbourComparison
from evenhand.analyses.individual.twins import TwinResults
from evenhand.core.results import Gap
from evenhand.core.wording import group_name, percent
from evenhand.data import People
from evenhand.judge import (
    Comparisons,
    Draft,
    Grouping,
    Intervals,
    Measure,
    Narrative,
    Ruling,
    Tolerance,
    assess,
    caveats,
    groupings_of,
    quote,
)
from evenhand.judge.estimates import IntervalMethod
from evenhand.judge.next_steps import advice
from evenhand.stats.arrays import Floats, divide
from evenhand.stats.design import FAR_TAIL, SurveyDesign
from evenhand.stats.samples import Means, Rates, Sample

_LEAST_TESTED = 0.5
_PAIRS = {
    "breach_share": "of close pairs of neighbours",
    "flip_breach_share": "of people, when only their group is changed,",
    "nudge_breach_share": "of people, when one feature is nudged,",
}


def assessed(
    persons: People,
    comparison: NeighbourComparison,
    probes: Mapping[tuple[str, ...], TwinResults],
    is_binary: bool,
    options: IndividualOptions,
    conservative: bool,
) -> Draft:
    """Figures for everyone, and for each set of group columns."""
    groupings = groupings_of(
        persons, options, persons.weight * comparison.consistency, everyone=True
    )
    measures: list[Measure] = []
    breaches = []
    for grouping in groupings:
        design = grouping.design(persons)
        probe = probes.get(grouping.attributes)
        breaches.append(list(_breaches(grouping, design, comparison, probe, conservative)))
        sample = _consistency(design, comparison, is_binary)
        measure = Measure(metric="consistency", grouping=grouping, sample=sample, n=design.people)
        measures += [replace(measure, kinds=("difference",)), *breaches[-1]]
    count = sum(int(measure.grouping.judged.sum()) for own in breaches for measure in own)
    tested = [g.design(persons).mean(persons.weight * comparison.tested) for g in groupings]
    figures = [
        _figures(*each, max(count, 1), options) for each in zip(breaches, tested, strict=True)
    ]
    # Exact intervals, since a few people must not be enough for a verdict.
    return replace(assess(measures, [], IntervalMethod(options.level, "exact")), figures=figures)


def _shares(
    design: SurveyDesign, values: Floats, inflation: float, conservative: bool = False
) -> Rates:
    rates = design.rates(values, alone=True)
    rates = rates.conservative if conservative else rates
    sizes = np.maximum(rates.sizes_at(FAR_TAIL), np.minimum(rates.totals, 1)) / inflation
    return Rates(np.nan_to_num(rates.values) * sizes, sizes)


def _consistency(design: SurveyDesign, comparison: NeighbourComparison, is_binary: bool) -> Sample:
    values, shares = (
        comparison.consistency,
        _shares(design, comparison.consistency, comparison.inflation),
    )
    if is_binary:
        return shares
    centred = design.weight * (values - design.spread(shares.values))
    units = design.units() / comparison.inflation
    variance = divide(design.variance(centred, centred**2), design.total(design.weight) ** 2)
    variance = variance * comparison.inflation * divide(units, units - 1)
    # A few people's spread says little, so they get that of a rate.
    few = units < 10
    return Means(
        shares.values,
        np.where(few, shares.variances, variance),
        np.maximum(units - 1, 1),
        limits=(0, 1),
    )


def _breaches(
    grouping: Grouping,
    design: SurveyDesign,
    comparison: NeighbourComparison,
    probe: TwinResults | None,
    conservative: bool,
) -> Iterator[Measure]:
    broken = np.nan_to_num(divide(comparison.broken, comparison.tested)).clip(0, 1)
    yield Measure(
        metric="breach_share",
        grouping=grouping,
        sample=_shares(
            design.scaled(comparison.tested), broken, comparison.inflation, conservative
        ),
        n=design.people,
        reasons=[
            None if t else "no neighbour is near enough to test"
            for t in design.total(comparison.tested)
        ],
        kinds=(),
    )
    if probe is not None:
        tried = design.take(probe.people)
        metric = "flip_breach_share" if grouping.attributes else "nudge_breach_share"
        yield Measure(
            metric=metric,
            grouping=grouping,
            sample=_shares(tried, probe.broken, 1.0, conservative),
            n=tried.people,
            kinds=(),
        )


def _figures(
    measures: Sequence[Measure], tested: Floats, count: int, options: IndividualOptions
) -> Comparisons:
    grouping, tail = measures[0].grouping, (1 - options.level) / 2
    judged = np.flatnonzero(grouping.judged)
    rows = []
    for measure in measures:
        assert isinstance(measure.sample, Rates)
        ends = (*measure.sample.exact_interval(tail), *measure.sample.exact_interval(tail / count))
        rows += (
            np.where(measure.defined, [measure.sample.values, *ends], [[0], [0], [1], [0], [1]])
            .T[judged]
            .tolist()
        )
    bounds = Intervals.of(rows, span=1.0)
    doubts = [each for each in grouping.caveats() if not each.rules_out]
    if not len(judged):
        doubts.append(caveats.not_judged("too_few", "no group has enough people"))
    elif tested[sparsest := judged[tested[judged].argmin()]] < _LEAST_TESTED:
        text = (
            f"too few people are alike: {percent(tested[sparsest])} of the neighbours of "
            f"{group_name(grouping.groups[sparsest])} are near enough for any score to break the "
            "bound"
        )
        step = "Use fewer features, larger --unit values or a smaller --lipschitz, or add people."
        doubts.append(caveats.no_pass("few_neighbours", text, step))

    def narrative(ruling: Ruling) -> Narrative:
        if not len(judged):
            return Narrative()
        check = ruling.standing
        at = int(np.lexsort((-bounds.high, -bounds.low, check.inside, ~check.beyond))[0])
        measure, place = measures[at // len(judged)], judged[at % len(judged)]
        group, known = grouping.groups[place], measure.defined[place]
        gap = Gap(
            metric=measure.metric,
            kind="distance",
            group=group,
            reference={},
            **bounds.figures(at),
            method="clopper-pearson",
        )
        details = {
            "metric": gap.metric,
            "group": group,
            "share": gap.value if known else None,
            "share_low": gap.low,
            "share_high": gap.high,
            "share_joint_low": gap.joint_low,
            "neighbours_tested": tested[judged].min(),
        }
        step, planned = advice(check, at, gap, [(group, measure.n[place])], options.level)
        is_open = ruling.by_bounds == "inconclusive" and not any(each.rules_out for each in doubts)
        among = f"among {group_name(group)}, " if group else ""
        facts = (
            f"{among}{quote(gap, ruling, options.level)} {_PAIRS[gap.metric]} differ by more than "
            "the bound allows"
        )
        return Narrative(
            worst=gap if known else None,
            facts=facts if known else "",
            next_step=step if is_open else None,
            details=details | (planned if is_open else {}),
        )

    return Comparisons(
        criterion="individual_fairness",
        attributes=grouping.attributes,
        bounds=bounds,
        tolerance=Tolerance("distance", options.max_share),
        coverage=grouping.people[judged].sum() / grouping.everyone,
        caveats=doubts,
        account=narrative,
        noun="share",
    )

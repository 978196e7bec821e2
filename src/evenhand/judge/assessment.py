"""Puts the steps in order: share out the error budget, judge, then make the figures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.judge import estimates as figures
from evenhand.judge.estimates import GapRequest, Intervals
from evenhand.judge.family import Family, family_of
from evenhand.judge.findings import finding_of
from evenhand.judge.measures import Criterion, Measure, name_of_test
from evenhand.judge.rulings import Ruling, rule_on
from evenhand.options import ConfidenceOptions
from evenhand.results import Estimate, Finding, Gap
from evenhand.stats.two_rates import Contrast


@dataclass(frozen=True)
class Assessment:
    estimates: tuple[Estimate, ...]
    gaps: tuple[Gap, ...]
    findings: tuple[Finding, ...]


def assess(
    measures: Sequence[Measure],
    criteria: Sequence[Criterion],
    options: ConfidenceOptions,
    share: float = 1.0,
    intervals: Intervals | None = None,
) -> Assessment:
    """Figures for `measures`, and a finding for each criterion.

    `share` is this call's part of the chance, 1 − level, that a run reports a false violation.
    """
    intervals = intervals or Intervals(options.level)
    rulings = rulings_on(criteria, options, share)
    shown, undefined = _table_requests(measures, [f for r in rulings for f in r.families], options)
    cited = {ruling: _request_for(ruling) for ruling in rulings if ruling.place is not None}
    requests = [*shown, *cited.values()]
    solved = dict(zip(requests, figures.solve(requests, intervals), strict=True))
    gaps = [
        gap
        for request, lacking in zip(shown, undefined, strict=True)
        for gap in (*figures.with_bootstrap(request, solved[request], intervals), *lacking)
    ]
    return Assessment(
        tuple(each for measure in measures for each in figures.estimates_of(measure, intervals)),
        tuple(gaps),
        tuple(finding_of(r, solved[cited[r]][0] if r in cited else None) for r in rulings),
    )


def rulings_on(
    criteria: Sequence[Criterion], options: ConfidenceOptions, share: float = 1.0
) -> list[Ruling]:
    """The verdicts alone, without the cost of intervals."""
    families = _families(criteria, options, share)
    return [rule_on(criterion, each) for criterion, each in zip(criteria, families, strict=True)]


def _families(
    criteria: Sequence[Criterion], options: ConfidenceOptions, share: float
) -> list[list[Family]]:
    """Each criterion's families. They get equal parts of the budget, and a shared one gets one."""
    keys = []
    for criterion in criteria:
        by_metric = defaultdict(list)
        for measure in criterion.measures:
            by_metric[measure.metric].append(measure)
        keys.append(
            [
                (tuple(each), criterion.kind, criterion.tolerances.get(metric, criterion.tolerance))
                for metric, each in by_metric.items()
            ]
        )
    distinct = dict.fromkeys(key for each in keys for key in each)
    built = {
        key: family_of(
            *key,
            level=options.level,
            alpha=(1 - options.level) * share / len(distinct),
            independent_strata=getattr(options, "cluster", None) is None,
        )
        for key in distinct
    }
    return [[built[key] for key in each] for each in keys]


def _table_requests(
    measures: Sequence[Measure], families: Sequence[Family], options: ConfidenceOptions
) -> tuple[list[GapRequest], list[list[Gap]]]:
    """Each group against the reference, and beside each request the gaps that are undefined."""
    judged = {_same_gaps(m, f.kind): f.joint_tail for f in families for m in f.measures}
    measures = [measure for measure in measures if measure.kinds]
    compared = [figures.against_reference(measure) for measure in measures]
    count = sum(len(m.kinds) * len(first) for m, (first, _) in zip(measures, compared, strict=True))
    # Gaps that no verdict rests on have a budget of their own; a run may make two calls.
    descriptive_tail = (1 - options.level) / 2 / (2 * max(count, 1))
    requests, undefined = [], []
    for measure, (first, reasons) in zip(measures, compared, strict=True):
        second = np.full_like(first, measure.grouping.reference)
        pairs = measure.sample.pairs(first, second)
        for kind in measure.kinds:
            tail = judged.get(_same_gaps(measure, kind), descriptive_tail)
            requests.append(GapRequest(measure, kind, first, second, pairs, tail, measure.stratum))
            undefined.append([figures.undefined_gap(measure, kind, *each) for each in reasons])
    return requests, undefined


def _same_gaps(measure: Measure, kind: Contrast) -> tuple[object, ...]:
    """Equal for measures whose gaps are the same but for sign."""
    if kind == "ratio":
        return (id(measure.sample),)
    return name_of_test(measure.metric), id(measure.grouping), str(measure.stratum), measure.target


def _request_for(ruling: Ruling) -> GapRequest:
    family, place = ruling.family, [ruling.place or 0]
    return GapRequest(
        family.measures[0],
        family.kind,
        family.first[place],
        family.second[place],
        family.pairs.take(place),
        family.joint_tail,
        family.stratum(place[0]),
    )

"""Estimates and gaps with their intervals, as a result holds them."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from msgspec.structs import replace

from evenhand.core.metrics import name_of_test
from evenhand.core.results import Estimate, Gap, Group
from evenhand.core.wording import group_name
from evenhand.judge.bounds import Tested
from evenhand.judge.measures import Measure
from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.pairs import Pairs
from evenhand.stats.rates import resampled_rates
from evenhand.stats.samples import Rates
from evenhand.stats.two_rates import Contrast
from evenhand.stats.worst_case import BoundedRates

_CLUSTERED = ", cr2"


@dataclass(frozen=True)
class IntervalMethod:
    """How ordinary intervals of rates are made: score, exact or bootstrap."""

    level: float
    method: str = "score"
    resamples: int = 2000
    seed: int = 0

    @property
    def tail(self) -> float:
        return (1 - self.level) / 2

    def draws(self, measure: Measure) -> Floats | None:
        if self.method != "bootstrap" or type(measure.sample) is not Rates:
            return None
        # Seeded by what is measured, so that one attribute's figures never move another's.
        what = (name_of_test(measure.metric), measure.grouping.attributes, measure.stratum)
        random = np.random.default_rng([self.seed, zlib.crc32(repr(what).encode())])
        return resampled_rates(measure.sample.events, measure.sample.totals, self.resamples, random)

    def percentiles(self, draws: Floats) -> tuple[Floats, Floats]:
        """A draw of 0/0 could be anything, so it counts against both ends."""
        rank = int(self.tail * len(draws))
        low = np.partition(np.where(np.isnan(draws), 0, draws), rank, axis=0)[rank]
        return low, np.partition(np.where(np.isnan(draws), np.inf, draws), -1 - rank, axis=0)[
            -1 - rank
        ]


def all_estimates(measures: Sequence[Measure], intervals: IntervalMethod) -> list[Estimate]:
    """Plain counts get their intervals in one step, since strata make thousands of measures."""
    plain = [m for m in measures if type(m.sample) is Rates and m.sample.df is None]
    known: dict[Measure, Floats] = {}
    if plain and intervals.method == "score":
        counts = np.hstack([attrgetter("events", "totals")(m.sample) for m in plain])
        ends = np.stack(Rates(*counts).interval(intervals.tail))
        cuts = np.cumsum([len(m.n) for m in plain])[:-1]
        known = dict(zip(plain, np.split(ends, cuts, axis=1), strict=True))
    return [each for m in measures for each in estimates_of(m, intervals, known.get(m))]


def estimates_of(
    measure: Measure, intervals: IntervalMethod, ends: Floats | None = None
) -> list[Estimate]:
    sample = measure.sample
    method = measure.method or ("wilson" if isinstance(sample, Rates) else "student")
    if ends is not None:
        low, high = ends
    elif (draws := intervals.draws(measure)) is not None:
        (low, high), method = intervals.percentiles(draws), "bootstrap"
    elif intervals.method == "exact" and isinstance(sample, Rates):
        (low, high), method = sample.exact_interval(intervals.tail), "clopper-pearson"
    else:
        low, high = sample.interval(intervals.tail)
    if isinstance(sample, BoundedRates):
        method += ", worst case"
    if measure.grouping.clustered:
        method += _CLUSTERED
    defined, comparable = measure.defined.tolist(), measure.comparable.tolist()
    figures = zip(sample.values.tolist(), low.tolist(), high.tolist(), strict=True)
    return [
        Estimate(
            metric=measure.metric,
            group=measure.grouping.groups[place],
            n=_whole(measure.n[place]),
            value=float(value) if defined[place] else None,
            low=float(lower) if comparable[place] else None,
            high=float(upper) if comparable[place] else None,
            method=method,
            undefined=None if defined[place] else measure.reason(place),
            count=None if measure.counts is None else _whole(measure.counts[place]),
            stratum=measure.stratum,
            target=measure.target,
        )
        for place, (value, lower, upper) in enumerate(figures)
        if measure.grouping.people[place] > 0
    ]


def _whole(count: float) -> int | float:
    return int(count) if float(count).is_integer() else float(count)


@dataclass(frozen=True, eq=False)
class GapRequest:
    """Gaps of one measure that are wanted with intervals."""

    metric: str
    kind: Contrast
    groups: Sequence[Group]
    first: Ints
    second: Ints
    pairs: Pairs
    joint_tail: Floats
    """A row for the lower ends, and one for the upper."""
    stratum: Group | None
    target: str | None
    clustered: bool = False


def solve(requests: Sequence[GapRequest], intervals: IntervalMethod) -> list[list[Gap]]:
    """The gaps of each request. Root-finding costs per call, so all like pairs go in one."""
    batches: dict[tuple[type, Contrast], list[GapRequest]] = defaultdict(list)
    for request in requests:
        batches[type(request.pairs), request.kind].append(request)
    solved: dict[GapRequest, list[Gap]] = {}
    for (_, kind), batch in batches.items():
        pairs = type(batch[0].pairs).joined([request.pairs for request in batch])
        tails = np.hstack([request.joint_tail for request in batch])
        found = Tested(pairs, kind, intervals.tail, tails).intervals()
        p_values, tests = pairs.p_values(exact=intervals.method == "exact")
        columns = [found.value, found.low, found.high, found.joint_low, found.joint_high, p_values]
        figures = np.stack(columns, axis=1).tolist()
        rows = zip(figures, pairs.method_names(kind), tests, strict=True)
        for request in batch:
            places = zip(request.first.tolist(), request.second.tolist(), strict=True)
            solved[request] = [_gap(request, a, b, *next(rows)) for a, b in places]
    return [solved[request] for request in requests]


def _gap(
    request: GapRequest, first: int, second: int, figures: list[float], method: str, test: str
) -> Gap:
    value, low, high, joint_low, joint_high, p_value = figures
    groups, undefined = request.groups, None
    if not abs(value) < np.inf:
        undefined = f"{group_name(groups[second])} is at 0, so there is no ratio"
        low = high = joint_low = joint_high = np.nan
    return Gap(
        metric=request.metric,
        kind=request.kind,
        group=groups[first],
        reference=groups[second],
        value=value,
        low=low,
        high=high,
        joint_low=joint_low,
        joint_high=joint_high,
        p_value=p_value,
        undefined=undefined,
        method=method + _CLUSTERED if request.clustered and test != "mcnemar" else method,
        test=test,
        stratum=request.stratum,
        target=request.target,
    )


def against_reference(measure: Measure) -> tuple[Ints, list[tuple[int, str]]]:
    """The groups that can be compared with the reference, and why each other cannot."""
    grouping, reference = measure.grouping, measure.grouping.reference
    others = np.flatnonzero(grouping.people > 0)
    others = others[others != reference]
    if not len(others):
        return others, []
    possible = measure.comparable[others] & measure.comparable[reference]
    reasons = []
    for place in others[~possible].tolist():
        lacking = reference if measure.comparable[place] else place
        reasons.append(
            (place, f"{group_name(grouping.groups[lacking])}: {measure.reason(lacking)}")
        )
    return others[possible], reasons


def undefined_gap(measure: Measure, kind: Contrast, place: int, reason: str) -> Gap:
    groups = measure.grouping.groups
    return Gap(
        metric=measure.metric,
        kind=kind,
        group=groups[place],
        reference=groups[measure.grouping.reference],
        undefined=reason,
        stratum=measure.stratum,
        target=measure.target,
    )


def with_bootstrap(
    measure: Measure, request: GapRequest, gaps: list[Gap], intervals: IntervalMethod
) -> list[Gap]:
    """The gaps with percentile intervals, where those were asked for and can be had."""
    sample = measure.sample
    # Groups are redrawn apart, which is wrong where they share clusters.
    draws = intervals.draws(measure) if sample.covariance is None else None
    if draws is None:
        return gaps
    first, second = draws[:, request.first], draws[:, request.second]
    ends = intervals.percentiles(
        divide(first, second) if request.kind == "ratio" else first - second
    )
    return [
        gap if gap.undefined else replace(gap, low=float(low), high=float(high), method="bootstrap")
        for gap, low, high in zip(gaps, *ends, strict=True)
    ]

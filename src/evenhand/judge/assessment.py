"""Compares groups on some measures: estimates, gaps, and the figures for each requirement."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import comb

import numpy as np

from evenhand.core.metrics import name_of_test
from evenhand.core.results import Gap
from evenhand.judge import estimates
from evenhand.judge.budget import Allowance, Claim, shares
from evenhand.judge.drafts import Draft
from evenhand.judge.estimates import GapRequest, IntervalMethod
from evenhand.judge.family import Family, family_of
from evenhand.judge.measures import Measure, Requirement
from evenhand.judge.parity import Citations
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.pairs import Pairs
from evenhand.stats.two_rates import Contrast


def assess(
    measures: Sequence[Measure],
    requirements: Sequence[Requirement],
    intervals: IntervalMethod | float,
    share: Mapping[Claim, float] | float = 1.0,
) -> Draft:
    """`intervals` is at least the level. `share` is this call's part of the chance, 1 − level,
    that a run reports a false violation; or each claim's part, from `budget.shares`."""
    method = intervals if isinstance(intervals, IntervalMethod) else IntervalMethod(intervals)
    families = families_of(requirements, method.level, share)
    tails = {
        _same_gaps(measure, family.kind): allowed
        for requirement, own in zip(requirements, families, strict=True)
        for family in own
        for allowed in [family.allowed()]
        for measure in requirement.measures
        if measure.metric == family.metric
    }
    unlisted = {measure: _unlisted(measure) for measure in measures if measure.kinds}
    shown = _table_requests(unlisted, tails, method.level)
    citations = Citations(method)
    figures = [
        citations.figures(requirement.criterion, own, requirement.tolerance)
        for requirement, own in zip(requirements, families, strict=True)
    ]
    solved = citations.solve(figures, [request for _, request, _ in shown])
    return Draft(
        estimates=estimates.all_estimates(measures, method),
        gaps=[
            gap
            for (measure, request, lacking), gaps in zip(shown, solved, strict=True)
            for gap in (*estimates.with_bootstrap(measure, request, gaps, method), *lacking)
        ],
        figures=figures,
        unlisted_tests=list({_same_gaps(m, "difference"): n for m, n in unlisted.items()}.values()),
    )


def claims_of(requirements: Sequence[Requirement]) -> list[tuple[str, Claim]]:
    return [(each.criterion, _claim(m)) for each in requirements for m in each.measures]


def _claim(measure: Measure) -> Claim:
    return Claim(measure.grouping.attributes, measure.metric, measure.target)


def families_of(
    requirements: Sequence[Requirement], level: float, share: Mapping[Claim, float] | float = 1.0
) -> list[list[Family]]:
    """Each requirement's families. One that two criteria share is paid for once."""
    if not isinstance(share, Mapping):
        share = {claim: share * part for claim, part in shares(claims_of(requirements)).items()}
    keys = [requirement.held() for requirement in requirements]
    claims = {key: _claim(key[0][0]) for each in keys for key in each}
    takers = Counter(claims.values())
    built = {
        key: family_of(*key, level=level, alpha=(1 - level) * share[claim] / takers[claim])
        for key, claim in claims.items()
    }
    return [[built[key] for key in each] for each in keys]


def _unlisted(measure: Measure) -> int:
    """The further pairs that would be listed, had another group come out best."""
    groups = int(np.count_nonzero(measure.comparable))
    if groups < 3:
        return 0
    rivals = int(np.count_nonzero(measure.grouping.rivals & measure.comparable))
    return max(comb(groups, 2) - comb(groups - rivals, 2) - (groups - 1), 0) if rivals else 0


def _table_requests(
    unlisted: Mapping[Measure, int], judged: dict[tuple[object, ...], Allowance], level: float
) -> list[tuple[Measure, GapRequest, list[Gap]]]:
    """Each group against the reference, and beside each request the gaps that are undefined."""
    known: dict[object, tuple[Ints, Ints, Pairs, list[tuple[int, str]]]] = {}
    wanted, count = [], 0
    for measure, further in unlisted.items():
        # Where a decision is a benefit, its rate is listed under two names.
        if (same := (id(measure.sample), id(measure.grouping))) not in known:
            first, reasons = estimates.against_reference(measure)
            second = np.full_like(first, measure.grouping.reference)
            known[same] = first, second, measure.sample.pairs(first, second), reasons
        wanted += [(measure, kind, *known[same]) for kind in measure.kinds]
        count += len(measure.kinds) * (len(known[same][0]) + further)
    # Gaps that no verdict rests on have a budget of their own; a run may make two calls.
    descriptive = Allowance((1 - level) / 2 / (2 * max(count, 1)))
    asked = [
        (judged.get(_same_gaps(m, kind), descriptive), kind, p) for m, kind, _, _, p, _ in wanted
    ]
    found = []
    for (measure, kind, first, second, pairs, reasons), tails in zip(
        wanted, _tails(asked), strict=True
    ):
        compare = first, second, pairs
        about = measure.stratum, measure.target, measure.grouping.clustered
        request = GapRequest(measure.metric, kind, measure.grouping.groups, *compare, tails, *about)
        undefined = [estimates.undefined_gap(measure, kind, *each) for each in reasons]
        found.append((measure, request, undefined))
    return found


def _tails(asked: Sequence[tuple[Allowance, Contrast, Pairs]]) -> list[Floats]:
    """The joint tails of each. Strata make thousands, so those with one allowance go together."""
    batches: dict[object, list[int]] = {}
    for at, (allowance, kind, pairs) in enumerate(asked):
        batches.setdefault((id(allowance), kind, type(pairs)), []).append(at)
    found: dict[int, Floats] = {}
    for places in batches.values():
        (allowance, kind, first), parts = asked[places[0]], [asked[at][2] for at in places]
        ends = np.cumsum([len(each.df) for each in parts]).tolist()
        tails = allowance.tails(type(first).joined(parts), kind)
        found |= {at: tails[:, a:b] for at, a, b in zip(places, [0, *ends], ends, strict=False)}
    return [found[at] for at in range(len(asked))]


def _same_gaps(measure: Measure, kind: Contrast) -> tuple[object, ...]:
    """Equal for measures whose gaps are the same but for sign."""
    if kind == "ratio":
        return (id(measure.sample),)
    return name_of_test(measure.metric), id(measure.grouping), str(measure.stratum), measure.target

"""The facts of a finding: who fares worse than whom, on what, by how much and how surely."""

from collections.abc import Mapping

from msgspec.structs import replace

from evenhand.core import metrics
from evenhand.core.results import Estimate, Facts, Finding, Gap, Group, Result, Side

_Estimates = Mapping[object, Estimate]


def with_facts(result: Result) -> Result:
    """Fill in the facts of each finding that lacks them, as those of older releases do."""
    lacking = {each.worst.metric for each in result.findings if each.worst and not each.facts}
    if not lacking:
        return result
    estimates = {
        _key(each, each.group): each for each in result.estimates if each.metric in lacking
    }
    findings = (
        replace(each, facts=_facts(each, each.worst, estimates, result))
        if each.worst and not each.facts
        else each
        for each in result.findings
    )
    return replace(result, findings=tuple(findings))


def _key(record: Estimate | Gap, group: Group) -> object:
    stratum = tuple((record.stratum or {}).items())
    return record.metric, tuple(group.items()), stratum, record.target, record.period


def _facts(finding: Finding, gap: Gap, estimates: _Estimates, result: Result) -> Facts | None:
    is_burden = result.setup.get("positive_is") == "burden"
    is_weighted = bool(result.setup.get("weight"))
    first, second = (
        _side(finding, name, group, estimates.get(_key(gap, group)), is_weighted)
        for name, group in (("group", gap.group), ("reference", gap.reference))
    )
    is_pair = bool(gap.kind in ("ratio", "difference") and gap.group and gap.reference)
    if gap.value is not None:
        is_higher = gap.value > gap.parity
    elif is_pair and first.value is not None and second.value is not None:
        is_higher = first.value > second.value  # There is no ratio to a rate of zero.
    else:
        return None
    better = metrics.better(gap.metric, is_burden)
    is_unused = "positive_is" in result.setup.get("unused", ())
    if gap.metric in metrics.OF_SCORES and result.setup.get("positive_is") and not is_unused:
        better = -1 if is_burden else 1
    is_turned = is_pair and is_higher == (better >= 0)
    if is_turned:
        gap, first, second, is_higher = gap.turned(), second, first, not is_higher
    metric = gap.metric
    if is_burden and metric == "favourable_rate":
        # Readers count those who were given a burden, and not those who were spared it.
        metric, is_higher = "selection_rate", not is_higher
        first, second = _complement(first), _complement(second)
    # The gap was picked from many, and only `within` rests on the ordinary interval.
    low, high = gap.joint_interval
    may_be_chance = (low is None or low <= gap.parity) and (high is None or high >= gap.parity)
    if finding.verdict == "within":
        low, high = gap.low, gap.high
    excess = None if is_turned or is_weighted else finding.details.get("excess_people")
    return Facts(
        metric=metric,
        unit=metrics.metric(metric).unit,
        first=first,
        second=second if is_pair else None,
        is_higher=is_higher,
        is_worse=is_pair and bool(better),
        kind=gap.kind,
        value=gap.value,
        low=low,
        high=high,
        may_be_chance=may_be_chance and finding.verdict != "violation",
        excess_people=abs(excess) if isinstance(excess, int) else None,
    )


def _side(
    finding: Finding, name: str, group: Group, estimate: Estimate | None, is_weighted: bool
) -> Side:
    value = finding.details.get(f"{name}_value")
    # An alarm's gap is of the periods since its onset, which no estimate is.
    if estimate is None or finding.alarm:
        return Side(group, value)
    value = estimate.value if value is None else value
    # A weighted share is not its count over its people.
    return Side(group, value, estimate.n, None if is_weighted else estimate.count)


def _complement(side: Side) -> Side:
    value = None if side.value is None else 1 - side.value
    count = None if side.count is None or side.people is None else side.people - side.count
    return Side(side.group, value, side.people, count)

"""What a scan hands over to be judged, and its table."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand.analyses.scan.measuring import EVERYONE_ELSE, RateScan, SubgroupRate
from evenhand.analyses.scan.options import ScanOptions
from evenhand.core.results import Gap, Table
from evenhand.core.wording import amount, group_name, people, percent, spoken, where, whole_count
from evenhand.judge import Comparisons, Narrative, Ruling, caveats, quote
from evenhand.judge.next_steps import advice
from evenhand.judge.verdicts import ToleranceCheck

_COLUMNS = ("metric", "subgroup", "people", "rate", "rate_of_others", "gap", "conclusion")
_AFTER_A_VIOLATION = (
    "Have a sample of this subgroup's decisions reviewed, and find which inputs drive them "
    "(`evenhand explain`). What defines the subgroup need not be the cause."
)


def figures_of(
    criterion: str,
    scans: Sequence[RateScan],
    features: Sequence[str],
    coverage: float,
    options: ScanOptions,
) -> Comparisons:
    """A criterion holds only if each of its rates does, in every subgroup that was tried."""
    tried = sum(search.tried for scan in scans for search in scan.searches)
    details = {"subgroups_tried": tried, "features": list(features)}
    smallest = max(options.min_size, 1)
    found = [each for scan in scans for each in scan.found]
    bounds = [each.standing.bounds for each in found]
    if bounds:
        searches = [(search, scan.sought) for scan in scans for search in scan.searches]
        # The search tries subgroups that may be no larger than those who were left out.
        bounds[0] = replace(
            bounds[0], unlisted=lambda: (b for s, of in searches for b in s.every(of))
        )
    empty = [
        caveats.only_violation(
            "no_subgroup",
            f"no subgroup can be compared on the {spoken(scan.metric)}: it rests on "
            f"{people(scan.everyone.n)}, and the features do not part them into two sets of at "
            f"least {smallest:,}",
            "Give more data, features that vary, or a lower --min-size.",
        )
        for scan in scans
        if not scan.found and not scan.share.obstacle
    ]
    if any(scan.share.extremes for scan in scans):
        text = "the search could not look among the people whose outcome is missing"
        empty.append(caveats.no_pass("missing_outcomes", text, caveats.FIND_OUTCOMES))

    def account(ruling: Ruling) -> Narrative:
        if ruling.verdict == "undefined":
            return Narrative(details=details)
        firsts = [(scan, each) for scan in scans for each in scan.found]
        worst = max(firsts, key=lambda pair: _severity(*pair))[1]
        gap, estimate = worst.gap, worst.estimate
        more = [f"This allows for the {tried:,} comparisons tried."]
        size = f"a {'ratio' if gap.kind == 'ratio' else 'gap'} of "
        size += quote(gap, ruling, options.level) if gap.value is not None else "no known size"
        own = details | {"group_value": estimate.value, "reference_value": worst.others_rate}
        narrative = Narrative(
            worst=gap,
            facts=f"where {worst.words}{_within(gap)} ({people(estimate.n)}), the "
            f"{spoken(gap.metric)} is {percent(estimate.value or 0)}, against "
            f"{percent(worst.others_rate)} for {_others(gap)}: {size}",
            differs=worst.differs,
            more=more,
            details=own,
            tolerance=worst.standing.tolerance,
        )
        if ruling.verdict == "violation":
            counted = own | {"people": _in_people(worst), "excess_people": round(worst.excess)}
            return replace(
                narrative,
                attributes=tuple(gap.group),
                next_step=_AFTER_A_VIOLATION,
                details=counted,
            )
        if ruling.verdict == "within":
            return replace(
                narrative, more=[f"Subgroups of {people(smallest)} or more were judged.", *more]
            )
        if worst.standing.inside[0]:
            every = (
                ToleranceCheck(b, b.tolerance or ruling.tolerance) for b in bounds[0].unlisted()
            )
            others = sum(int(each.unsettled.sum()) for each in every)
            more.insert(0, f"That gap is tolerated, but {others:,} others are unsettled.")
            narrative = replace(
                narrative, details=own | {"others_unsettled": others}, differs=False
            )
        reach = advice(worst.standing, 0, gap, [], options.level)[1]["detectable_gap"]
        seen = "even a large gap could be missed"
        if reach is not None and reach < 1:
            seen = (
                f"a {gap.kind} of about {amount(gap.metric, reach, gap.kind)} would have been found"
            )
        more = [
            *(["No subgroup stands out from chance."] if not worst.differs else []),
            f"In a subgroup of {people(estimate.n)}, {seen}.",
            *more,
        ]
        step = (
            "Collect more data, or search fewer and larger subgroups with --depth and --min-size."
        )
        return replace(narrative, more=more, next_step=step)

    return Comparisons(
        criterion=criterion,
        attributes=tuple(features),
        bounds=bounds,
        tolerance=scans[0].sought.tolerance,
        coverage=coverage if found else 0.0,
        caveats=empty,
        account=account,
    )


def _severity(scan: RateScan, found: SubgroupRate) -> tuple[bool, bool, bool, bool, bool, float]:
    harms_plainly = len(scan.sought.sides) == 1
    standing, is_first = found.standing, found is scan.found[0]
    size = abs(found.gap.value or 0)
    return standing.beyond[0], found.differs, not standing.inside[0], is_first, harms_plainly, size


def _others(gap: Gap) -> str:
    return "everyone else" if gap.reference == EVERYONE_ELSE else group_name(gap.reference)


def _within(gap: Gap) -> str:
    return where(gap.stratum, ", among those whose")


def _size(gap: Gap) -> str:
    if gap.value is None:
        return "undefined"
    low, high = (
        "any" if end is None else amount(gap.metric, end, gap.kind, bare=True)
        for end in (gap.low, gap.high)
    )
    return f"{amount(gap.metric, gap.value, gap.kind)} ({low} to {high})"


def _in_people(found: SubgroupRate) -> str:
    estimate, excess = found.estimate, found.excess
    return (
        f"At {_others(found.gap)}'s {spoken(estimate.metric)}, the count among these "
        f"{people(estimate.n)} would be about {whole_count(abs(excess))} "
        f"{'lower' if excess > 0 else 'higher'}."
    )


def subgroups_table(scans: Sequence[RateScan]) -> Table:
    def conclusion(found: SubgroupRate) -> str:
        if found.standing.beyond[0]:
            return "beyond the tolerance"
        return "a real gap" if found.differs else "could be chance"

    every = (found for scan in scans for found in scan.found)
    return Table(
        name="subgroups",
        title="The subgroups treated worst",
        columns=_COLUMNS,
        rows=[
            (
                *(f.gap.metric, f.words + _within(f.gap), f.estimate.n, f.estimate.value),
                *(f.others_rate, _size(f.gap), conclusion(f)),
            )
            for f in sorted(every, key=lambda f: (not f.standing.beyond[0], not f.differs))
        ],
        percent=("rate", "rate_of_others"),
        note="Intervals allow for the search. A subgroup was picked for its gap, so the true gap "
        "is likelier to be smaller than larger.",
    )

"""Findings taken together: their order, their labels and their conclusion in the field's terms."""

from collections import Counter
from collections.abc import Iterable, Sequence

from evenhand.core import wording
from evenhand.core.results import BY_SEVERITY, Finding, Verdict
from evenhand.core.wording import attributes_name, counted, listed, percent, spoken


def most_severe(findings: Iterable[Finding]) -> Verdict | None:
    verdicts = (finding.verdict for finding in findings if not finding.is_aside)
    return min(verdicts, key=BY_SEVERITY.index, default=None)


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """The gravest first. Among equals, a period that is shown to fail comes first, and single
    attributes come before their intersections."""

    def rank(f: Finding) -> tuple[int, ...]:
        return f.is_aside, BY_SEVERITY.index(f.verdict), not f.failing_period, len(f.attributes)

    return sorted(findings, key=rank)


def label(finding: Finding) -> str:
    """A finding's name, such as `equalized odds by race`."""
    by = f" by {attributes_name(finding.attributes)}" if finding.attributes else ""
    return spoken(finding.criterion) + by + (f" ({finding.target})" if finding.target else "")


def tally(findings: Sequence[Finding]) -> str:
    """The count of each verdict, as in `2 violations, 1 inconclusive and 3 within tolerance`."""
    counts = Counter(finding.verdict for finding in findings)
    words = {verdict: f"{count:,} {verdict}" for verdict, count in counts.items()}
    words["violation"] = counted(counts["violation"], "violation")
    words["within"] = f"{counts['within']:,} within tolerance"
    return listed([words[verdict] for verdict in BY_SEVERITY if counts[verdict]])


def among(findings: Iterable[Finding]) -> str:
    """A clause on whom the findings cover, if that is not everyone."""
    covered = min((each.coverage for each in findings if each.coverage is not None), default=1)
    return f", among the {percent(covered)} who could be judged" if covered < 1 else ""


def conclusion(findings: Sequence[Finding], scope: str = "") -> str:
    """One sentence on a whole run. It never says more than its weakest finding allows."""
    verdict = most_severe(findings)
    if verdict is None:
        return "Nothing was judged."
    deciding = [f for f in in_order(findings) if f.verdict == verdict and not f.is_aside]
    named = list(dict.fromkeys(spoken(finding.criterion) for finding in deciding))
    criteria = listed(named) if len(named) <= 4 else f"{len(named)} criteria"
    names = list(dict.fromkeys(attributes_name(f.attributes) for f in deciding if f.attributes))
    if len(names) > 4 and len(deciding) == len(names) and len(named) == 1:
        names = [*names[:3], f"{len(names) - 3:,} more"]
    # "And" would claim the verdict for every criterion by every attribute.
    is_all = len({(f.criterion, f.attributes) for f in deciding}) >= len(named) * len(names)
    by = f", by {listed(names, joiner='and' if is_all else 'or')}" if 0 < len(names) <= 4 else ""
    gaps = "gaps" if len(deciding) > 1 else "a gap"
    return {
        "violation": f"The data show {gaps} beyond the tolerance in {criteria}{by}{scope}.",
        "inconclusive": f"No violation is shown, but the data cannot settle {criteria}{by}{scope}.",
        "undefined": f"No violation is shown, but {criteria} could not be judged{by}{scope}.",
        "within": f"Every gap is shown to lie within the tolerance for {criteria}{by}{scope}"
        f"{among(deciding)}.",
    }[verdict]


def tolerated(finding: Finding) -> tuple[float, float] | None:
    """The values of the worst gap that are tolerated, where the tolerance is about that gap."""
    gap, tolerance = finding.worst, finding.tolerance
    if gap is None or gap.value is None or tolerance is None:
        return None
    low, high = (0.0 if gap.kind == "distance" else -tolerance), tolerance
    if gap.kind == "ratio":
        if not 0 < tolerance <= 1:
            return None
        low, high = tolerance, 1 / tolerance
    is_inside = low <= gap.value <= high
    contradicts = finding.verdict == ("violation" if is_inside else "within")
    return None if contradicts else (low, high)


def tolerance_text(finding: Finding) -> str:
    if finding.worst is None or finding.tolerance is None or not tolerated(finding):
        return ""
    gap = finding.worst
    limit = wording.tolerated(gap.metric, gap.kind, finding.tolerance)
    return f"a ratio of {limit}" if gap.kind == "ratio" else limit

"""The first screen: who is affected, by how much, how sure we are, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass

from evenhand import metrics, wording
from evenhand.render import digest, numbers
from evenhand.results import Estimate, Finding, Gap, Group, Result
from evenhand.wording import attributes_name, capitalised, group_name, spoken

_NEXT_STEP = {
    "violation": "Find what drives the gap. Then change the rule, or record why it is justified.",
    "inconclusive": "Collect more data before relying on this system either way.",
    "undefined": "Supply what is missing, and run the audit again.",
    "within": "Repeat the audit when the model or the people it serves change.",
}
_SURENESS = {
    "violation": "Chance is unlikely to explain it.",
    "inconclusive": "The data do not settle it.",
    "undefined": "No verdict is possible.",
    "within": "Enough is known to rule out more than is tolerated.",
}


@dataclass(frozen=True)
class Answer:
    question: str
    short: str
    detail: str


@dataclass(frozen=True)
class Opening:
    result: Result
    finding: Finding
    answers: list[Answer]
    sides: list[Estimate]
    """The two shares behind the gap, where it is a gap in shares."""


def opening_of(results: Sequence[Result]) -> Opening | None:
    """The gravest finding, from the first result that has one so grave."""
    verdict = digest.most_severe(finding for result in results for finding in result.findings)
    # A proof from stated premises has nobody affected and no interval.
    result = next((r for r in results if r.verdict == verdict and r.analysis != "prove"), None)
    if verdict is None or result is None:
        return None
    finding = digest.in_order(result.findings)[0]
    gap = finding.worst if finding.worst and finding.worst.value is not None else None
    sides = [_estimate(result, gap, group) for group in (gap.group, gap.reference)] if gap else []
    known = [side for side in sides if side] if all(sides) else []
    answers = [_who(finding, gap), _how_much(finding, gap, known)]
    answers += [_how_sure(result, finding, gap)]
    answers += [Answer("What to do next", "", finding.next_step or _NEXT_STEP[verdict])]
    shares = [s for s in known if metrics.is_share(s.metric) and 0 <= (s.value or 0) <= 1]
    return Opening(result, finding, answers, shares if len(shares) == 2 else [])


def _estimate(result: Result, gap: Gap, group: Group) -> Estimate | None:
    wanted = (gap.metric, group, gap.stratum, gap.target)
    found = (e for e in result.estimates if (e.metric, e.group, e.stratum, e.target) == wanted)
    return next((estimate for estimate in found if estimate.value is not None), None)


def _who(finding: Finding, gap: Gap | None) -> Answer:
    question = {"violation": "Who is affected", "inconclusive": "Who may be affected"}.get(
        finding.verdict, "Who was compared"
    )
    if gap and gap.kind == "distance" and not metrics.is_share(gap.metric):
        question = "Who differs most"  # a distance has no worse side
    if gap is None:
        by = attributes_name(finding.attributes)
        return Answer(question, f"Groups by {by}" if by else "Everyone", in_people(finding))
    if row := digest.row_judged(finding):
        compared = f"One person, of {group_name(gap.group)}, as {group_name(gap.reference)}."
        return Answer(question, f"Row {row}", compared)
    where = "".join(
        f", at equal {column}" if value == "(standardised)" else f", where {column} is {value}"
        for column, value in (gap.stratum or {}).items()
    )
    against = f"Compared with {group_name(gap.reference)}{where}." if gap.reference else ""
    return Answer(question, group_name(gap.group), f"{against} {in_people(finding)}".strip())


def in_people(finding: Finding) -> str:
    """The gap in people, where the analysis counted them."""
    stated = finding.details.get("people")
    if not stated or not isinstance(stated, str):
        return ""
    return (
        stated if finding.verdict == "violation" else f"{stated} That count may owe much to chance."
    )


def _how_much(finding: Finding, gap: Gap | None, sides: Sequence[Estimate]) -> Answer:
    if gap is None:
        return Answer("What was found", "", finding.summary)
    size = numbers.value_of(gap).replace(" pts", " points")
    values = " against ".join(map(numbers.value_of, sides))
    detail = capitalised(spoken(gap.metric)) + (f": {values}." if values else ".")
    if digest.row_judged(finding):
        is_chance = gap.metric == "affected_share"
        detail = (
            "The chance that this person is affected."
            if is_chance
            else "The effect on this person's score."
        )
    if tolerated := tolerance_text(finding):
        detail += f" The tolerance is {tolerated}."
    return Answer("By how much", f"{size} times" if gap.kind == "ratio" else size, detail)


def _how_sure(result: Result, finding: Finding, gap: Gap | None) -> Answer:
    sureness = _SURENESS[finding.verdict]
    if gap is None or not numbers.bounds_of(gap):
        return Answer("How sure we are", "", sureness)
    style, name = numbers.style_of(gap), digest.interval_name(result)
    unit = " points" if style is numbers.points else "%" * (style is numbers.share)
    alone, joint = numbers.bounds_of(gap), numbers.bounds(gap.joint_low, gap.joint_high, style)
    # The worst gap was picked from many, and only `within` rests on the ordinary interval.
    if joint and joint != alone and finding.verdict != "within":
        detail = f"The {name}, allowing for every comparison made (alone, {alone})."
        return Answer("How sure we are", joint + unit, f"{detail} {sureness}")
    return Answer("How sure we are", alone + unit, f"The {name}. {sureness}")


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

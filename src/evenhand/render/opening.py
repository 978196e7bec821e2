"""The first page: who is affected, by how much, how sure that is, why, and what to do."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from evenhand import metrics, wording
from evenhand.render import digest, numbers, plain
from evenhand.render.plain import Comparison, in_hundred, name_of
from evenhand.results import Finding, Gap, Result
from evenhand.wording import attributes_name, capitalised, listed, people, spoken

MOST_FACTS = 4
_NEXT_STEP = {
    "violation": "Have the data checked, and ask for the cause to be traced. Then change the rule, "
    "or record why it is needed and what else was tried.",
    "inconclusive": "Collect more data before relying on this system either way.",
    "undefined": "Supply what is missing, and have the audit run again.",
    "within": "Repeat the audit when the system, or the people it serves, change.",
}
_SURENESS = {
    "violation": "Confident",
    "inconclusive": "Not settled",
    "undefined": "Cannot be judged",
    "within": "Confident",
}


@dataclass(frozen=True)
class Answer:
    question: str
    short: str
    detail: str


@dataclass(frozen=True)
class Side:
    """One of the two shares behind a gap."""

    name: str
    share: float
    counts: str


@dataclass(frozen=True)
class Opening:
    result: Result
    finding: Finding
    headline: str | None
    """In plain words; None where the analysis's own conclusion is plain enough."""
    answers: list[Answer]
    sides: list[Side] = field(default_factory=list)
    caption: str = ""
    further: list[str] = field(default_factory=list)


def opening_of(results: Sequence[Result]) -> Opening | None:
    """The gravest finding, from the first result that has one so grave."""
    verdict = digest.most_severe(finding for result in results for finding in result.findings)
    # A proof from stated premises has nobody affected and no interval.
    result = next((r for r in results if r.verdict == verdict and r.analysis != "prove"), None)
    if verdict is None or result is None:
        return None
    finding = digest.in_order(result.findings)[0]
    step = Answer("What to do next", "", _next_step(finding))
    if (told := Comparison.of(result, finding)) is None:
        answers = [_who(finding), _how_much(finding), _how_sure(result, finding, None), step]
        return Opening(result, finding, None, answers)
    answers = [_who_of(told), _how_many(told), _how_sure(result, finding, told)]
    facts = [fact for each in results for fact in plain.facts_of(each)]
    echoes = [echo for fact in facts if fact.comparison.finding is finding for echo in fact.echoes]
    answers += [Answer("Why", "", _why(told, echoes))] * (verdict == "violation")
    lines = dict.fromkeys(fact.line() for fact in facts if fact.comparison.finding is not finding)
    further = list(lines)[:MOST_FACTS]
    further += [f"{len(lines) - MOST_FACTS:,} more are below."] * (len(lines) > MOST_FACTS)
    further += filter(None, [plain.the_rest(result.findings) * (verdict == "violation")])
    among = f"Among {told.among}: those" if told.among else "Those"
    caption = f"{among} who {told.event}." if told.event else f"The {told.measure}."
    return Opening(
        result, finding, _headline(told), [*answers, step], _sides(told), caption, further
    )


def _headline(told: Comparison) -> str | None:
    finding, result = told.finding, told.result
    if finding.verdict == "violation":
        said = told.sentence()
        since = (
            finding.onset and f"From about {plain.day(finding.onset)}, {said[0].lower()}{said[1:]}"
        )
        return since or said
    deciding = [f for f in result.findings if f.verdict == finding.verdict]
    by = listed(list(dict.fromkeys(name for each in deciding for name in each.attributes)))
    if finding.verdict == "inconclusive":
        return f"No unequal treatment is shown, but the data cannot rule it out by {by}."
    covered = min(1 if f.coverage is None else f.coverage for f in deciding)
    among = f", among the {wording.percent(covered)} who could be judged" * (covered < 1)
    said = f"By {by}, every gap that was tested is inside the accepted limits{among}."
    return said if finding.verdict == "within" and result.analysis != "monitor" else None


def _sides(told: Comparison) -> list[Side]:
    shares, sides = told.shares(), []
    for group, share in zip(told.groups, shares or (), strict=False):
        estimate, counts = told.estimate(group), ""
        if estimate and estimate.count is not None:
            count = estimate.n - estimate.count if told.is_flipped else estimate.count
            counts = f"{numbers.count(count)} of {people(estimate.n)}"
        sides.append(Side(name_of(group), share, counts))
    return sides if all(0 <= side.share <= 1 for side in sides) else []


def _question(finding: Finding) -> str:
    questions = {"violation": "Who is affected", "inconclusive": "Who may be affected"}
    return questions.get(finding.verdict, "Who was compared")


def _who_of(told: Comparison) -> Answer:
    first, second = (name_of(group) for group in told.groups)
    return Answer(_question(told.finding), first, f"Compared with {second}.")


def _who(finding: Finding) -> Answer:
    gap, question = finding.worst, _question(finding)
    if row := digest.row_judged(finding):
        return Answer(question, f"Row {row}", "One person; nobody else was judged.")
    if gap is None or gap.value is None:
        by = attributes_name(finding.attributes)
        return Answer(question, f"Groups by {by}" if by else "Everyone", in_people(finding))
    if gap.kind == "distance" and not metrics.is_share(gap.metric):
        question = "Who differs most"  # a distance has no worse side
    where = wording.where(gap.stratum)
    against = f"Compared with {name_of(gap.reference)}{where}." if gap.reference else ""
    return Answer(question, name_of(gap.group), f"{against} {in_people(finding)}".strip())


def in_people(finding: Finding) -> str:
    """The gap in people, where the analysis counted them."""
    stated = finding.details.get("people")
    if not stated or not isinstance(stated, str):
        return ""
    return (
        stated if finding.verdict == "violation" else f"{stated} That count may owe much to chance."
    )


def _how_many(told: Comparison) -> Answer:
    if (shares := told.shares()) is None:
        return _how_much(told.finding)
    side, (first, second) = "more" if told.has_more else "fewer", map(in_hundred, shares)
    size = in_hundred(abs(shares[0] - shares[1]))
    if wording.figure(abs(float(first) - float(second))) != size:
        # The reader's own subtraction must agree.
        first, second = (f"{100 * each:.1f}" for each in shares)
    detail = f"{first} in every 100, against {second}."
    excess = told.finding.details.get("excess_people")
    if excess and not told.is_turned and not told.result.setup.get("weight"):
        detail += f" At equal rates, about {people(abs(excess))} would have fared otherwise."
        detail += " That may owe much to chance." * (told.finding.verdict != "violation")
    elif not told.is_turned:
        detail = f"{detail} {in_people(told.finding)}".strip()
    return Answer("By how much", f"{size} {side} in every 100", detail)


def _how_much(finding: Finding) -> Answer:
    gap = finding.worst
    if gap is None or gap.value is None:
        return Answer("What was found", "", finding.summary)
    size = numbers.value_of(gap).replace(" pts", " points")
    detail = f"{capitalised(spoken(gap.metric))}."
    if digest.row_judged(finding):
        is_chance = metrics.is_share(gap.metric) and gap.metric.endswith("_share")
        detail = "The effect on this person's score."
        detail = "The chance that this person is affected." if is_chance else detail
    if tolerated := tolerance_text(finding):
        detail += f" The accepted limit is {tolerated}."
    return Answer(
        "By how much", f"{gap.value:.0%} as much" if gap.kind == "ratio" else size, detail
    )


def _how_sure(result: Result, finding: Finding, told: Comparison | None) -> Answer:
    level, said = result.setup.get("level"), []
    is_sampled = result.analysis != "certify" and finding.verdict in ("violation", "within")
    if is_sampled and isinstance(level, float):
        said.append(f"Chance misleads at most about 1 such audit in {1 / (1 - level):.0f}.")
    if finding.worst and finding.worst.value is not None:
        said.append(_range(finding, finding.worst, told))
        said[-1] = said[-1].replace(" likely", "") if result.analysis == "certify" else said[-1]
    said += [
        f"{capitalised(each.text)}."
        for each in finding.caveats[:2]
        if each.rules_out
        and finding.verdict not in ("violation", "within")
        and "--" not in each.text
    ]
    detail = " ".join(filter(None, said)) or capitalised(digest.MEANING[finding.verdict]) + "."
    is_proved = result.analysis == "certify" and finding.verdict in ("violation", "within")
    return Answer("How sure we are", "Proved" if is_proved else _SURENESS[finding.verdict], detail)


def _range(finding: Finding, gap: Gap, told: Comparison | None) -> str:
    # The worst gap was picked from many, and only `within` rests on the ordinary interval.
    is_joint = finding.verdict != "within" and (gap.joint_low, gap.joint_high) != (None, None)
    low, high = (gap.joint_low, gap.joint_high) if is_joint else (gap.low, gap.high)
    limit = finding.tolerance if tolerated(finding) else None
    if low is None or high is None or finding.alarm:
        return ""
    if told and gap.kind == "ratio" and (gap.value or 0) <= 1:
        what = (
            "chance of the better decision"
            if gap.metric == "favourable_rate"
            else spoken(gap.metric)
        )
        accepted = f"; {limit:.0%} or more is accepted" if limit else ""
        return f"Their {what} is likely {low:.0%} to {high:.0%} of the others'{accepted}."
    if told and gap.kind == "difference" and metrics.is_share(gap.metric):
        near, far = sorted((low, high) if (gap.value or 0) > 0 else (-low, -high))
        span = f"{in_hundred(near)} to" if near > 0 else "anything up to"
        accepted = f"; up to {in_hundred(limit)} is accepted" if limit else ""
        return (
            f"The true gap is likely {span} {in_hundred(max(far, -near))} in every 100{accepted}."
        )
    style = numbers.style_of(gap)
    unit = " points" * (style is numbers.points)
    return f"The true figure is likely {style(low)} to {style(high)}{unit}."


def _why(told: Comparison, echoes: Sequence[Finding]) -> str:
    finding = told.finding
    if finding.alarm and finding.onset:
        return (
            f"The gap likely began around {plain.day(finding.onset)}, and raised the alarm in the "
            f"period from {plain.day(finding.alarm)}. Ask what changed then."
        )
    if step := finding.details.get("step_that_loses_most"):
        return f"The group loses most on the way from {step}. The audit does not say why."
    if strata := told.result.setup.get("strata"):
        return f"It is not down to {listed(list(strata))}. Beyond that, the audit does not say."
    worst = [each.worst for each in echoes if each.attributes == finding.attributes]
    if any(gap and gap.metric in ("true_positive_rate", "false_positive_rate") for gap in worst):
        return (
            "Differences in how things turned out do not explain it: a gap shows among people with "
            "the same outcome too. Beyond that, the audit does not say."
        )
    return "The audit does not say. A gap may come from the rule itself, or from what it is given."


def _next_step(finding: Finding) -> str:
    own = finding.next_step or ""
    needs = finding.details.get("more_people") or []
    if finding.verdict == "inconclusive" and needs and "would likely settle" in own:
        need = needs[0]
        whom = f" in the group {name_of(need['group'])}" if need.get("group") else ""
        count = float(f"{need['people']:.2g}")
        return f"Collect more data: about {count:,.0f} more people{whom} would be a start."
    is_plain = (
        own
        and finding.verdict != "violation"
        and not any(s in own for s in ("--", "evenhand", "`", "_"))
    )
    return own if is_plain else _NEXT_STEP[finding.verdict]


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

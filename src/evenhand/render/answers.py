"""What a first page is made of, and its answers to who, by how much and how sure."""

import math
from dataclasses import dataclass, field

from evenhand.core import metrics, numbers, wording
from evenhand.core.results import Finding, Gap, Result
from evenhand.core.wording import capitalised, people
from evenhand.render import digest, phrases
from evenhand.render.phrases import in_hundred, name_of
from evenhand.render.plain import Comparison

TO_DO = "What to do next"
_SURENESS = {
    "violation": "Confident",
    "inconclusive": "Not settled",
    "undefined": "Cannot be judged",
    "within": "Confident",
}
_MEANING = {
    "violation": "It is shown to be beyond the accepted limit.",
    "inconclusive": "The evidence allows either answer.",
    "undefined": "The data do not hold what is needed.",
    "within": "It is shown to be inside the accepted limit.",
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
    headline: str | None
    """In plain words; None where the analysis's own conclusion is plain enough."""
    answers: list[Answer]
    sides: list[Side] = field(default_factory=list)
    caption: str = ""
    further: list[str] = field(default_factory=list)

    @property
    def basis(self) -> str:
        return phrases.basis_of(self.result)

    @property
    def better_side(self) -> str:
        return phrases.better_side(self.result)

    @property
    def caution(self) -> str:
        said = (
            "Check this first: a decision that sounds like a harm was counted as the better one. "
            "If it is a harm, its groups are the wrong way round, and the audit must be run again."
        )
        return said * phrases.seems_turned(self.result)


def _question(finding: Finding) -> str:
    questions = {"violation": "Who is affected", "inconclusive": "Who may be affected"}
    return questions.get(finding.verdict, "Who was compared")


def who_of(told: Comparison) -> Answer:
    first, second = (name_of(group) for group in told.groups)
    return Answer(_question(told.finding), first, f"Compared with {second}.")


def who(finding: Finding) -> Answer:
    gap, question = finding.worst, _question(finding)
    if row := digest.row_judged(finding):
        return Answer(question, f"Row {row}", "One person; nobody else was judged.")
    if gap is None or gap.value is None:
        by = " and ".join(finding.attributes)
        return Answer(question, f"Groups by {by}" if by else "Everyone", in_people(finding))
    if gap.kind == "distance" and not metrics.is_share(gap.metric):
        question = "Who differs most"  # a distance has no worse side
    where = wording.where(gap.stratum)
    other = name_of(gap.reference) if gap.group else "the shares that were expected"
    against = f"Compared with {other}{where}." if gap.reference else ""
    named = name_of(gap.group) if gap.group else "Everyone"
    return Answer(question, named, f"{against} {in_people(finding)}".strip())


def may_be_chance(finding: Finding) -> bool:
    """Whether the interval of the worst gap allows for no gap at all."""
    gap = finding.worst
    if gap is None or finding.verdict == "violation":
        return finding.verdict != "violation"
    low, high = _ends(finding, gap, joint=True)
    equal = float(gap.kind == "ratio")
    return (low is None or low <= equal) and (high is None or high >= equal)


def _ends(finding: Finding, gap: Gap, joint: bool) -> tuple[float | None, float | None]:
    has_joint = (gap.joint_low, gap.joint_high) != (None, None)
    return (gap.joint_low, gap.joint_high) if joint and has_joint else (gap.low, gap.high)


def in_people(finding: Finding) -> str:
    """The gap in people, where the analysis counted them."""
    stated = finding.details.get("people")
    if not stated or not isinstance(stated, str):
        return ""
    return stated + " That count may owe much to chance." * may_be_chance(finding)


def how_many(told: Comparison) -> Answer:
    if (shares := told.shares()) is None:
        return how_much(told.finding)
    side, (first, second) = "more" if told.has_more else "fewer", map(in_hundred, shares)
    size = in_hundred(abs(shares[0] - shares[1]))
    if wording.figure(abs(float(first) - float(second))) != size:
        # The reader's own subtraction must agree.
        first, second = (f"{100 * each:.1f}" for each in shares)
    detail = f"{first} in every 100, against {second}."
    is_counted = not told.is_turned and not told.result.setup.get("weight")
    if is_counted and (excess := told.finding.details.get("excess_people")):
        detail += f" At equal rates, about {people(abs(excess))} would have fared otherwise."
        detail += " That may owe much to chance." * may_be_chance(told.finding)
    elif is_counted:
        detail = f"{detail} {in_people(told.finding)}".strip()
    return Answer("By how much", f"{size} {side} in every 100", detail)


def how_much(finding: Finding) -> Answer:
    gap = finding.worst
    if gap is None or gap.value is None:
        return Answer("What was found", "", phrases.without_flags(_found(finding)))
    size = numbers.value_of(gap).replace(" pts", " points")
    size = f"{gap.value:.0%}" if gap.metric == "total_variation" else size
    detail = metrics.metric(gap.metric).meaning
    if digest.row_judged(finding):
        is_chance = metrics.is_share(gap.metric) and gap.metric.endswith("_share")
        detail = "The effect on this person's score."
        detail = "The chance that this person is affected." if is_chance else detail
    if gap.kind == "ratio":
        times = f"{gap.value:.0%} as much" if gap.value <= 1 else f"{gap.value:.1f} times as much"
        return Answer("By how much", times, f"{detail} That is for {name_of(gap.group)}.")
    if limit := tolerance_text(finding):
        limit = f"{finding.tolerance:.0%}" if gap.metric == "total_variation" else limit
        detail += f" The accepted limit is {limit}."
    return Answer("By how much", size, detail.strip())


def _found(finding: Finding) -> str:
    is_one = finding.criterion == "counterfactual_decision"
    return decided(finding) if is_one else finding.summary


def decided(finding: Finding) -> str:
    """One person's decision, and whether it would have changed."""
    said = str(finding.details.get("headline") or "Whether it would have changed cannot be told.")
    return said.replace(" × ", " and ").replace("the graph", "the stated account of causes")


def how_sure(result: Result, finding: Finding, told: Comparison | None) -> Answer:
    level, said = result.setup.get("level"), []
    is_settled = finding.verdict in ("violation", "within")
    if is_settled and isinstance(level, float):
        said.append(f"Chance misleads at most about 1 such audit in {1 / (1 - level):.0f}.")
    if finding.worst and finding.worst.value is not None:
        said.append(_range(finding, finding.worst, told))
    if not is_settled and not digest.row_judged(finding):
        doubts = (each.text for each in finding.caveats[:2] if each.rules_out)
        said += [f"{capitalised(text)}." for text in doubts if "--" not in text]
    detail = " ".join(filter(None, said)) or _MEANING[finding.verdict]
    is_proved = is_settled and result.analysis == "certify"
    return Answer("How sure we are", "Proved" if is_proved else _SURENESS[finding.verdict], detail)


def _range(finding: Finding, gap: Gap, told: Comparison | None) -> str:
    # The worst gap was picked from many, and only `within` rests on the ordinary interval.
    low, high = _ends(finding, gap, joint=finding.verdict != "within")
    limit = finding.tolerance if tolerated(finding) else None
    if low is None or high is None or finding.alarm:
        return ""
    if told and gap.kind == "ratio" and told.better < 0 and not told.is_flipped and told.has_more:
        if told.is_turned:
            low, high = 1 / high, 1 / low if low else math.inf
        span = f"{low:.2f} to {high:.2f} times" if high < 100 else f"at least {low:.2f} times"
        accepted = f"; up to {1 / limit:.3g} times is accepted" if limit else ""
        return f"Their {phrases.measure(gap.metric)} is likely {span} the others'{accepted}."
    if told and gap.kind == "ratio":
        # Of the lower to the higher, whichever of them the user made the reference.
        lower = gap.group
        if (gap.value or 0) > 1:
            lower, low, high = gap.reference, 1 / high, 1 / low if low else math.inf
        what = phrases.measure(gap.metric)
        whose = f"Their {what}" if lower == told.groups[0] else f"For {name_of(lower)}, the {what}"
        span = f"{low:.0%} to {high:.0%}" if high < 10 else f"{low:.0%} or more"
        accepted = f"; {limit:.0%} or more is accepted" if limit else ""
        return f"{whose} is likely {span} of the others'{accepted}."
    if told and gap.kind == "difference" and metrics.is_share(gap.metric):
        near, far = sorted((low, high) if (gap.value or 0) > 0 else (-low, -high))
        span = f"{in_hundred(near)} to" if near > 0 else "anything up to"
        accepted = f"; up to {in_hundred(limit)} is accepted" if limit else ""
        return (
            f"The true gap is likely {span} {in_hundred(max(far, -near))} in every 100{accepted}."
        )
    style = numbers.share if gap.metric == "total_variation" else numbers.style_of(gap)
    unit = " points" * (style is numbers.points)
    return f"The true figure is likely {style(low)} to {style(high)}{unit}."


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

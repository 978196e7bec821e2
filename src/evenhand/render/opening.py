"""The first page: who is affected, by how much, how sure that is, why, and what to do."""

from collections.abc import Sequence

from evenhand.core import metrics, numbers
from evenhand.core.results import Finding, Group, Result
from evenhand.core.tables import GAP_CHANGES
from evenhand.core.wording import counted, listed, people
from evenhand.render import answers, causes, digest, phrases, plain, remedy
from evenhand.render.answers import TO_DO, Answer, Opening, Side
from evenhand.render.phrases import day, name_of
from evenhand.render.plain import Comparison

MOST_FACTS = 4
_NEXT_STEP = {
    "violation": "Have the data checked, and ask for the cause to be traced. Then change the rule, "
    "or record why it is needed and what else was tried.",
    "inconclusive": "Collect more data before relying on this system either way.",
    "undefined": "Supply what is missing, and have the audit run again.",
    "within": "Repeat the audit when the system, or the people it serves, change.",
}


def opening_of(results: Sequence[Result]) -> Opening | None:
    """The gravest finding, from the first result that has one so grave."""
    verdict = digest.most_severe(finding for result in results for finding in result.findings)
    # A proof from stated premises has nobody affected and no interval.
    result = next((r for r in results if r.verdict == verdict and r.analysis != "prove"), None)
    if result is None:
        return None
    if verdict is None:
        return causes.opening_of(result) if result.analysis == "explain" else None
    if result.analysis == "repair":
        return remedy.opening_of(result)
    finding = digest.in_order(result.findings)[0]
    told, step = Comparison.of(result, finding), _next_step(finding)
    sure = answers.how_sure(result, finding, told)
    if told is None:
        said = [answers.who(finding), answers.how_much(finding), sure]
        return Opening(result, _answered(result, finding), [*said, Answer(TO_DO, "", step)])
    said = [answers.who_of(told), answers.how_many(told), sure]
    facts = [fact for each in results for fact in plain.facts_of(each)]
    lines = [fact.line(result) for fact in facts if fact.comparison.finding is not finding]
    lines = list(dict.fromkeys([*_later_alarms(told), *lines]))
    further = lines[:MOST_FACTS]
    further += [f"The findings hold {len(lines) - MOST_FACTS:,} more."] * (len(lines) > MOST_FACTS)
    if verdict == "violation":
        echoes = [e for fact in facts if fact.comparison.finding is finding for e in fact.echoes]
        following = [each for each in results if _follows(each, result)]
        why = causes.why(told, following) or _why(told, echoes)
        said.append(Answer("Why", "", why))
        step = remedy.next_step(told, following) or step
        # A repair's findings are about a rule that is not in use.
        in_use = [f for each in results if each.analysis != "repair" for f in each.findings]
        further.append(plain.the_rest(result, in_use))
    further.append(_challenger(result))
    among = f"Among {told.among}: those" if told.among else "Those"
    caption = f"{among} who {told.event}." if told.event else f"The {told.measure}."
    said.append(Answer(TO_DO, "", step))
    headline = _headline(told)
    if headline and verdict != "violation":
        headline = f"{headline} {phrases.other_side(result)}".strip()
    return Opening(result, headline, said, _sides(told), caption, [*filter(None, further)])


def _follows(other: Result, audit: Result) -> bool:
    """Whether it is about the same people, read in the same way."""
    same = ("fingerprint", "where", "sample", "weight", "unique", "keep")
    return all(other.setup.get(name) == audit.setup.get(name) for name in same)


def _headline(told: Comparison) -> str | None:
    finding, result = told.finding, told.result
    if finding.verdict == "violation":
        said = told.sentence()
        if not finding.onset:
            return said
        until = finding.details.get("measured", ())[1:]
        when = f"From {_onset(finding)}" + "".join(f" until at least {day(end)}" for end in until)
        return f"{when}, {said[0].lower()}{said[1:]}"
    deciding = [f for f in result.findings if f.verdict == finding.verdict]
    by = listed(list(dict.fromkeys(name for each in deciding for name in each.attributes)))
    if finding.verdict == "inconclusive" and not answers.may_be_chance(finding):
        return f"{told.sentence()} Whether that is beyond the accepted limit is not settled."
    if finding.verdict == "inconclusive":
        return f"No gap beyond the accepted limits is shown, but one by {by} cannot be ruled out."
    among = phrases.provisos_of(result) + phrases.among(deciding)
    said = f"By {by}, every gap that was tested is inside the accepted limits{among}."
    return said if finding.verdict == "within" and result.analysis != "monitor" else None


def _answered(result: Result, finding: Finding) -> str | None:
    """The criterion's own question, and the answer."""
    known = metrics.CRITERIA.get(finding.criterion)
    if not known or "headline" in result.setup or digest.row_judged(finding):
        return None
    own = [f for f in result.findings if (f.criterion, f.verdict) == _kind(finding)]
    names = list(dict.fromkeys(name for each in own for name in each.attributes))
    question = known.question
    if names:
        question = question.replace("another attribute", f"another {' or '.join(names)}")
    by = f", by {listed(names)}" if names and question == known.question else ""
    # One question asks after a change, and the others after its absence.
    yes, no = ("No", "Yes") if finding.criterion == "counterfactual_effect" else ("Yes", "No")
    scope = phrases.provisos_of(result) + phrases.among(own)
    answer = {
        "violation": f"{no}{by}",
        "within": f"{yes}, as far as the accepted limits go{by}{scope}",
        "inconclusive": f"The data do not settle it{by}",
        "undefined": f"It cannot be told{by}",
    }[finding.verdict]
    is_causal = finding.criterion.startswith("counterfactual") and answer.startswith((yes, no))
    return f"{question} {answer}{phrases.IF_CAUSES * is_causal}."


def _kind(finding: Finding) -> tuple[str, str]:
    return finding.criterion, finding.verdict


def _onset(finding: Finding) -> str:
    began = day(finding.onset or "")
    return f"{began} or earlier" if finding.details.get("or_earlier") else f"about {began}"


def _later_alarms(told: Comparison) -> list[str]:
    """A finding tells of its first alarm, and another may be about other people."""
    raised = told.finding.details.get("violations", ()) if told.finding.alarm else ()
    pairs = {_pair(told.gap.group, told.gap.reference): ""}
    for each in raised:
        pairs.setdefault(_pair(each["group"], each["reference"]), each["alarm"])
    # With a fixed reference, a gap that turns round is the same pair again.
    again = [e["alarm"] for e in raised[1:] if e["stratum"] == told.gap.stratum]
    again = [when for when in again if when not in pairs.values()]
    said = [
        f"Another alarm came on {day(when)}, for {pair}." for pair, when in pairs.items() if when
    ]
    return said + [f"Another alarm came on {day(when)}." for when in again[:1]]


def _pair(group: Group, reference: Group) -> str:
    return f"{name_of(group)} against {name_of(reference)}"


def _challenger(result: Result) -> str:
    """The verdicts are on the decision in use, and must not be taken for the challenger's."""
    for table in GAP_CHANGES.found_in(result):
        found = [row["status"] for row in table.records() if row["reference"]]
        changed = [(word, found.count(word)) for word in ("narrower", "wider", "reversed")]
        said = [
            f"{counted(n, 'gap')} {'is' if n == 1 else 'are'} {word}" for word, n in changed if n
        ]
        return (
            "The above is about the decision in use. With the challenger, "
            f"{listed(said) if said else 'no gap is shown to change'}."
        )
    return ""


def _sides(told: Comparison) -> list[Side]:
    shares, sides = told.shares(), []
    for group, share in zip(told.groups, shares or (), strict=False):
        estimate, counts = told.estimate(group), ""
        # A weighted share is not its count over its people.
        if estimate and estimate.count is not None and not told.result.setup.get("weight"):
            count = estimate.n - estimate.count if told.is_flipped else estimate.count
            counts = f"{numbers.count(count)} of {people(estimate.n)}"
        sides.append(Side(name_of(group), share, counts))
    return sides if all(0 <= side.share <= 1 for side in sides) else []


def _why(told: Comparison, echoes: Sequence[Finding]) -> str:
    finding = told.finding
    if finding.alarm and finding.onset:
        began = f"The gap likely began around {day(finding.onset)}: ask what changed then."
        if finding.details.get("or_earlier"):
            began = "The records do not show when the gap began; it may always have been there."
        return (
            f"{began} The alarm came in the period from {day(finding.alarm)}. The chart over time "
            "shows whether the gap has lasted."
        )
    if step := finding.details.get("step_that_loses_most"):
        return f"The group loses most on the way from {step}. The audit does not say why."
    if strata := told.result.setup.get("strata"):
        return (
            f"The gap remains within the same value, or band, of {listed(list(strata))}. "
            "Differences inside a band, or anything else, may still account for it."
        )
    worst = [each.worst for each in echoes if each.attributes == finding.attributes]
    if any(gap and gap.metric in ("true_positive_rate", "false_positive_rate") for gap in worst):
        return (
            "It is not only that outcomes differ: a gap shows among people with the same outcome "
            "too. Beyond that, the audit does not say."
        )
    return "The audit does not say. A gap may come from the rule itself, or from what it is given."


def _next_step(finding: Finding) -> str:
    own = finding.next_step or ""
    needs = finding.details.get("more_people") or []
    if finding.verdict != "within" and digest.row_judged(finding):
        return "Have someone review this decision, and tell the person what was found."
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

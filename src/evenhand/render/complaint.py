"""The answer to one person: whether their decision would have changed, and how far that goes."""

from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.errors import InputError
from evenhand.render import digest
from evenhand.render.answers import decided
from evenhand.results import Finding, Result, Verdict
from evenhand.wording import figure, listed

_NO_FINDING = "That is no finding that the decision was fair."
_ANSWERS = {
    "violation": "Yes. The evidence shows that it would, or could well, have been different.",
    "within": "No. The evidence shows that it would have been the same.",
    "inconclusive": f"The evidence does not settle it. {_NO_FINDING}",
    "undefined": f"It cannot be told from the records. {_NO_FINDING}",
}
_LIKE_THEM = {
    "violation": "are shown to depend on {} by more than is accepted",
    "within": "are shown to depend on {} by no more than is accepted",
}


@dataclass(frozen=True)
class Question:
    asked: str
    verdict: Verdict
    answer: str
    said: str
    others: str
    """What is found of people like them, where that was judged."""


@dataclass(frozen=True)
class Complaint:
    result: Result
    record: str
    questions: list[Question]


def complaint_of(results: Sequence[Result]) -> Complaint:
    judged = [each for each in results if any(map(_is_decision, each.findings))]
    if len(judged) != 1:
        raise InputError(
            "an answer to a complaint is about one person's decision; give one result of "
            "`evenhand counterfactual` with --row or --person, and --threshold"
        )
    (result,) = judged
    person = result.setup.get("person") or {}
    record = ", ".join(f"{column} {value}" for column, value in person.items())
    findings = filter(_is_decision, digest.in_order(result.findings))
    questions = [_question(result, finding) for finding in findings]
    return Complaint(result, record or f"row {result.setup.get('row')}", questions)


def _is_decision(finding: Finding) -> bool:
    return finding.criterion == "counterfactual_decision"


def _question(result: Result, finding: Finding) -> Question:
    setup, details = result.setup, finding.details
    imposed = {**(setup.get("reference") or {}), **(setup.get("set") or {})}
    changes = [f"{name} had been {imposed.get(name, 'different')}" for name in finding.attributes]
    asked = f"Would the decision have been different if this person’s {' and '.join(changes)}"
    answer, allowed = _ANSWERS[finding.verdict], listed(list(setup.get("allow") or [""]))
    asked += f", leaving aside what that would have done to their {allowed}" * bool(allowed)
    asked += f" ({finding.target})?" if finding.target else "?"
    untested = ["any other " + name for name in finding.attributes if name in imposed]
    untested += [f"an effect through {allowed}"] * bool(allowed)
    if untested and finding.verdict == "within":
        answer = f"No, as far as this question goes. It says nothing of {' or '.join(untested)}."
    # The record's place in the file means nothing to the person.
    said = decided(finding).replace(f"Row {details.get('row', 0):,}", "This person")
    if (score := details.get("score")) is not None:
        said += f" Their score was {figure(score)}, and the cut-off {figure(setup['threshold'])}."
    if (scores := details.get("counterpart_scores")) and not details.get("proved"):
        span = " to ".join(dict.fromkeys(map(figure, scores)))
        said += f" With that change, it is estimated at {span}."
    like = [f for f in result.findings if f.is_aside and f.attributes == finding.attributes]
    verdict = next((each.verdict for each in digest.in_order(like)), "")
    words = _LIKE_THEM.get(verdict, "may or may not depend on {}") * bool(verdict)
    others = words.format(" and ".join(finding.attributes))
    return Question(asked, finding.verdict, answer, said, others)

"""The answer to one person: whether their decision would have changed, and how far that goes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evenhand.core.errors import InputError
from evenhand.core.results import Finding, Result, Verdict
from evenhand.core.tables import CAUSAL_GRAPH, CAUSAL_NODES
from evenhand.core.wording import capitalised, figure, listed
from evenhand.render import digest
from evenhand.render.answers import decided

_NO_FINDING = "That is no finding that the decision was fair."
_ANSWERS = {
    "violation": "Yes. On the assumptions below, it would, or could well, have been different.",
    "within": "No. On the assumptions below, it would have been the same.",
    "inconclusive": f"The evidence does not settle it. {_NO_FINDING}",
    "undefined": f"It cannot be told from the records. {_NO_FINDING}",
}
_LIKE_THEM = {
    "violation": "are shown to depend on {} by more than is accepted",
    "within": "are shown to depend on {} by no more than is accepted",
}
_KEPT_RANK = (
    "This person is assumed to keep their rank: in the other group, their score would stand as "
    "high among otherwise similar people as it does in their own. No data test this."
)
_NO_RANK = "The answer does not assume that this person would keep their rank among other people."
# Those of the structural method's assumptions that say how a person's effects would change.
_OF_EFFECTS = re.compile("keep their rank in|drawn afresh|is as declared|assumed about who")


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
    causes: list[str]
    """Each causal graph, in words."""
    ranks: list[str]
    """What is assumed of the person's place among other people."""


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
    findings = list(filter(_is_decision, digest.in_order(result.findings)))
    questions = [_question(result, finding) for finding in findings]
    record = record or f"row {result.setup.get('row')}"
    return Complaint(result, record, questions, list(_causes(result)), _ranks(result, findings))


def _causes(result: Result) -> Iterator[str]:
    nodes = [row for table in CAUSAL_NODES.found_in(result) for row in table.records()]
    arrows = [row for table in CAUSAL_GRAPH.found_in(result) for row in table.records()]
    graphs = list(dict.fromkeys(row.get("graph") for row in arrows))
    for number, graph in enumerate(graphs, start=1):
        roles = {row["node"]: row["role"] for row in nodes if row.get("graph") == graph}
        names = {node: f"{node} (not recorded)" for node in roles if roles[node] == "unobserved"}
        names |= {node: "the score" for node in roles if roles[node] == "output"}
        causes, shared = defaultdict(list), []
        for row in (row for row in arrows if row.get("graph") == graph):
            cause, effect = (names.get(row[end], str(row[end])) for end in ("cause", "effect"))
            if row.get("kind") == "hidden":
                shared.append(f"{cause} and {effect} may share a cause that was not recorded")
            else:
                causes[effect].append(cause)
        links = [f"{listed(own, len(own))} may affect {effect}" for effect, own in causes.items()]
        account = f"Account {number} of the causes" if graphs[1:] else "The account of causes"
        yield f"{account} is this: {'; '.join(links + shared)}. It allows no other link."
    if any(each.code == "graph_contradicted" for f in result.findings for each in f.caveats):
        yield "The records show a link that is missing from that."


def _ranks(result: Result, findings: Sequence[Finding]) -> list[str]:
    of_effects = " ".join(
        capitalised(re.sub(r"^\w+: ", "", text))
        for text in result.assumptions
        if _OF_EFFECTS.search(text)
    )
    about = defaultdict(list)
    for finding in (each for each in findings if each.verdict != "undefined"):
        said = _NO_RANK if finding.details.get("proved") else of_effects or _NO_RANK
        if any(each.code == "rank_kept" for each in finding.caveats):
            said = _KEPT_RANK
        about[said].append(" and ".join(finding.attributes))
    if len(about) == 1:
        return list(about)
    return [f"For the question on {', and on '.join(own)}: {said}" for said, own in about.items()]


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
        answer = f"No, on the assumptions below. This says nothing of {' or '.join(untested)}."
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

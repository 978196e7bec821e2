"""The answer to one person: whether their decision would have changed, and how far that goes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evenhand.analyses.counterfactual.options import CONTRADICTED, DECISION
from evenhand.core.results import Finding, Result
from evenhand.core.tables import CAUSAL_GRAPH, CAUSAL_NODES
from evenhand.core.wording import figure, listed, percent
from evenhand.presenting.findings import in_order
from evenhand.presenting.page import Complaint, Reply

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


def complaint_of(result: Result) -> Complaint | None:
    findings = [each for each in in_order(result.findings) if each.criterion == DECISION]
    if not findings:
        return None
    person = result.setup.get("person") or {}
    record = ", ".join(f"{column} {value}" for column, value in person.items())
    return Complaint(
        record or f"row {result.setup.get('row')}",
        [_reply(result, finding) for finding in findings],
        [*stated_causes(result), *_ranks(result, findings)],
    )


def stated_causes(result: Result) -> Iterator[str]:
    """The causal graphs in sentences."""
    nodes, arrows = CAUSAL_NODES.records_in(result), CAUSAL_GRAPH.records_in(result)
    graphs = list(dict.fromkeys(row.get("graph") for row in arrows))
    for number, graph in enumerate(graphs, start=1):
        roles = {row["node"]: row["role"] for row in nodes if row.get("graph") == graph}
        names = {node: f"{node} (not recorded)" for node in roles if roles[node] == "unobserved"}
        names |= {node: "the score" for node in roles if roles[node] == "output"}
        causes, shared = defaultdict(list), []
        for row in (row for row in arrows if row.get("graph") == graph):
            cause, effect = (names.get(row[end], str(row[end])) for end in ("cause", "effect"))
            if row.get("kind") == "hidden":
                shared.append(f"{cause} and {effect}")
            else:
                causes[effect].append(cause)
        effects = defaultdict(list)
        for effect, own in causes.items():
            effects[listed(own, len(own))].append(effect)
        links = [f"{own} may affect {listed(each, len(each))}" for own, each in effects.items()]
        if shared:
            others = f", and so may {', or '.join(shared[1:])}" if shared[1:] else ""
            links.append(f"{shared[0]} may share a cause that was not recorded{others}")
        account = f"Account {number} of the causes" if graphs[1:] else "The account of causes"
        yield f"{account} is this: {'; '.join(links)}. It allows no other link."
    if any(each.code == CONTRADICTED for f in result.findings for each in f.caveats):
        yield "The records show a link that is missing from that."


def _ranks(result: Result, findings: Sequence[Finding]) -> list[str]:
    of_effects = " ".join(
        each.text for each in result.messages if each.code == "how_effects_change"
    )
    if not result.messages and result.setup.get("method") == "structural":
        # Earlier releases gave assumptions no codes, so the person is told them all.
        of_effects = " ".join(result.assumptions)
    about = defaultdict(list)
    for finding in (each for each in findings if each.verdict != "undefined"):
        said = _NO_RANK if finding.details.get("proved") else of_effects or _NO_RANK
        if any(each.code == "rank_kept" for each in finding.caveats):
            said = _KEPT_RANK
        about[said].append(" and ".join(finding.attributes))
    if len(about) == 1:
        return list(about)
    return [f"For the question on {', and on '.join(own)}: {said}" for said, own in about.items()]


def _reply(result: Result, finding: Finding) -> Reply:
    setup, details = result.setup, finding.details
    imposed = {**(setup.get("reference") or {}), **(setup.get("set") or {})}
    changes = [f"{name} had been {imposed.get(name, 'different')}" for name in finding.attributes]
    asked = f"Would the decision have been different if this person’s {' and '.join(changes)}"
    answer, allowed = _ANSWERS[finding.verdict], listed(list(setup.get("allow") or ()))
    untested = [f"any other {name}" for name in finding.attributes if name in imposed]
    if allowed:
        asked += f", leaving aside what that would have done to their {allowed}"
        untested.append(f"an effect through {allowed}")
    asked += f" ({finding.target})?" if finding.target else "?"
    if untested and finding.verdict == "within":
        answer = f"No, on the assumptions below. This says nothing of {' or '.join(untested)}."
    like = [f for f in result.findings if f.is_aside and f.attributes == finding.attributes]
    others = ""
    for aside in in_order(like)[:1]:
        words = _LIKE_THEM.get(aside.verdict, "may or may not depend on {}")
        others = words.format(" and ".join(finding.attributes))
    got = [f"This person got a {details['decision']} decision."] if details.get("decision") else []
    figures = " ".join([*got, *person_figures(setup, details)])
    return Reply(asked, finding.verdict, answer, figures, others)


def person_figures(setup: Mapping[str, Any], details: Mapping[str, Any]) -> Iterator[str]:
    """Sentences on one person's score, and on their counterpart's."""
    if (score := details.get("score")) is not None:
        yield f"Their score was {figure(score)}, and the cut-off {figure(setup['threshold'])}."
    if details.get("proved"):
        yield "The answer is proved from the model, if the stated account of causes is right."
    elif scores := details.get("counterpart_scores"):
        span = " to ".join(dict.fromkeys(map(figure, scores)))
        yield f"In the other group, their score is estimated at {span}."
    elif chances := details.get("chance_of_change"):
        span = " to ".join(dict.fromkeys(map(percent, chances)))
        yield f"In the other group, their chance of the opposite decision is estimated at {span}."

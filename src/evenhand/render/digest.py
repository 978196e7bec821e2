"""What every view says first: the conclusion, the findings in order, the account of rows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evenhand.core import numbers
from evenhand.core.results import BY_SEVERITY, Finding, Result, Verdict
from evenhand.core.wording import attributes_name, capitalised, listed, percent, spoken
from evenhand.render import phrases

MEANING: dict[Verdict, str] = {
    "violation": "some gap is shown to exceed the tolerance",
    "inconclusive": "the data allow both a gap inside the tolerance and one beyond it",
    "undefined": "it cannot be computed from this data",
    "within": "every gap is shown to lie inside the tolerance",
}
_CAUSAL = ("counterfactual_effect", "counterfactual_fairness", "counterfactual_decision")
_SUBJECTS = {
    "audit": "Audit",
    "monitor": "Monitoring",
    "scan": "Subgroup scan",
    "ranking": "Ranking audit",
    "regression": "Regression audit",
    "compare": "Comparison of distributions",
    "counterfactual": "Counterfactual test",
    "individual": "Test of similar people",
    "explain": "Explanation",
    "swap": "Name-swap test",
    "certify": "Proofs about the model",
    "power": "Sample-size plan",
    "advise": "Advice",
    "prove": "Proofs",
    "changes": "Changes between releases",
}


def subject(result: Result) -> str:
    """`Audit`, `Ranking audit`."""
    return _SUBJECTS.get(result.analysis, capitalised(spoken(result.analysis)))


def title(result: Result) -> str:
    if written := result.setup.get("title"):
        return str(written)
    data = result.setup.get("data")
    return f"{subject(result)}: {data}" if data else subject(result)


def most_severe(findings: Iterable[Finding]) -> Verdict | None:
    verdicts = (finding.verdict for finding in findings if not finding.is_aside)
    return min(verdicts, key=BY_SEVERITY.index, default=None)


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """The gravest first; among equals, single attributes before their intersections."""
    return sorted(
        findings, key=lambda f: (f.is_aside, BY_SEVERITY.index(f.verdict), len(f.attributes))
    )


def label(finding: Finding) -> str:
    """`equalized odds by race`."""
    by = f" by {attributes_name(finding.attributes)}" if finding.attributes else ""
    return spoken(finding.criterion) + by + (f" ({finding.target})" if finding.target else "")


def tally(findings: Sequence[Finding]) -> str:
    """`2 violations, 1 inconclusive and 3 within tolerance`."""
    counts = Counter(finding.verdict for finding in findings)
    words = {"violation": "violation" + "s" * (counts["violation"] > 1)}
    words["within"] = "within tolerance"
    return listed([f"{counts[v]:,} {words.get(v, v)}" for v in BY_SEVERITY if counts[v]])


def conclusion(findings: Sequence[Finding]) -> str:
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
    either = " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    by = f", by {listed(names) if is_all else either}" if 0 < len(names) <= 4 else ""
    covered = min((f.coverage for f in deciding if f.coverage is not None), default=1)
    among = f", among the {percent(covered)} who could be judged" if covered < 1 else ""
    gaps = "gaps" if len(deciding) > 1 else "a gap"
    rows = {row_judged(finding) for finding in deciding}
    if len(rows) == 1 and (row := rows.pop()):
        by += f", for the person in row {row} (nobody else was judged)"
    sentence = {
        "violation": f"The data show {gaps} beyond the tolerance in {criteria}{by}.",
        "inconclusive": f"No violation is shown, but the data cannot settle {criteria}{by}.",
        "undefined": f"No violation is shown, but {criteria} could not be judged{by}.",
        "within": f"Every gap is shown to lie within the tolerance for {criteria}{by}{among}.",
    }[verdict]
    if verdict in ("violation", "within") and all(f.criterion in _CAUSAL for f in deciding):
        return f"If the causal graph is right, {sentence[0].lower()}{sentence[1:]}"
    return sentence


def row_judged(finding: Finding) -> str | None:
    """The row's number, where the verdict is about one person and not their group."""
    if finding.criterion == "counterfactual_decision":
        return str(finding.details.get("row") or "") or None
    if finding.criterion != "counterfactual_fairness" or finding.worst is None:
        return None
    return (finding.worst.stratum or {}).get("row")


def headline(result: Result) -> str:
    """The conclusion; an analysis that judges nothing may state its own."""
    if stated := result.setup.get("headline"):
        return str(stated)
    if result.analysis == "prove" and result.findings:
        return _proof_conclusion(result.findings)
    if (sentences := _sentences(result)) and _answers_in_reading(result):
        return sentences[0]
    beside = "" if result.verdict == "violation" else phrases.other_side(result)
    return f"{conclusion(result.findings)} {beside}".strip()


def _proof_conclusion(findings: Sequence[Finding]) -> str:
    """A proof speaks of its premises, and not of what data show."""
    if len(findings) == 1:
        return findings[0].summary
    return f"From the stated premises: {tally(findings)}."


def _answers_in_reading(result: Result) -> bool:
    return (
        result.analysis in ("power", "advise")
        and not result.findings
        and "headline" not in result.setup
    )


def document_title(results: Sequence[Result], plan: Mapping[str, Any] | None) -> str:
    if plan and plan.get("title"):
        return str(plan["title"])
    if sum(result.analysis == "changes" for result in results) > 1:
        return "Changes between releases"
    return (
        title(results[0])
        if len(results) == 1 or is_comparison(results)
        else _general_title(results)
    )


def _general_title(results: Sequence[Result]) -> str:
    sources = dict.fromkeys(str(r.setup["data"]) for r in results if r.setup.get("data"))
    return f"{len(results)} analyses" + (f" of {listed(list(sources))}" if sources else "")


def document_headline(results: Sequence[Result]) -> str:
    findings = [finding for result in results for finding in result.findings]
    if (compared := sum(result.analysis == "changes" for result in results)) > 1:
        return f"{compared} analyses are compared; each has its own conclusion below."
    if len(results) == 1 or not findings or is_comparison(results):
        return headline(results[0])
    return conclusion(findings)


def is_comparison(results: Sequence[Result]) -> bool:
    return results[0].analysis == "changes"


def next_step(finding: Finding) -> str:
    """The finding's next step, unless its summary has already given it."""
    step = finding.next_step or ""
    return "" if step in finding.summary else step


def reading(result: Result) -> list[str]:
    """What counted as favourable, who the reference was, and the like."""
    return _sentences(result)[_answers_in_reading(result) :]


def _sentences(result: Result) -> list[str]:
    sentences = result.setup.get("reading") or []
    return [str(each) for each in sentences] if isinstance(sentences, list) else [str(sentences)]


def interval_name(result: Result) -> str:
    if result.analysis == "certify":
        return "proved range"
    level = result.setup.get("level")
    return f"{numbers.level(level)} interval" if isinstance(level, float) else "interval"


def row_account(result: Result) -> list[str]:
    rows = result.rows
    if not rows.read:
        return []
    standing = f", standing for {numbers.count(rows.people)} people" if rows.people else ""
    sentences = [f"Rows: {rows.read:,} read, {rows.used:,} used{standing}."]
    if left_out := [f"{n:,} ({why})" for why, n in rows.left_out.items() if n]:
        sentences.append(f"Left out: {'; '.join(left_out)}.")
    if steps := [f"{n:,} {step}" for step, n in rows.steps.items() if n]:
        sentences.append(f"Rows prepared: {'; '.join(steps)}.")
    if unknown := [f"{numbers.count(n)} in {column}" for column, n in rows.unknown.items() if n]:
        sentences.append(f"People of unknown group: {'; '.join(unknown)}.")
    return sentences

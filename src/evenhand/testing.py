"""Assertions about fairness, for a user's own test suite."""

from collections.abc import Sequence
from typing import Any

from evenhand.analyses.registry import ANALYSES
from evenhand.core.errors import GateError, InputError, naming_keywords, suggest
from evenhand.core.results import Finding, Result
from evenhand.options import as_list
from evenhand.render import digest
from evenhand.workflows.outputs import perform

__all__ = ["assert_fair"]
_MOST_TOLD = 10


def assert_fair(
    data: Any, *, analysis: str = "audit", allow_inconclusive: bool = False, **options: Any
) -> Result:
    """Fail unless every finding is `within`, and return the result.

    Args:
        data: A result, or the data to run the analysis on.
        analysis: Which analysis to run on data.
        allow_inconclusive: Let inconclusive findings pass, so that a small test set fails only on
            a violation that it can show. An undefined finding never passes.
        options: The analysis's keywords. With a result, only `criterion`, to pick findings.

    Raises:
        GateError: An AssertionError that gives each failing finding; `.result` is the result.
    """
    __tracebackhide__ = True
    if isinstance(data, Result):
        result, findings = data, _picked(data, options)
    elif analysis in ANALYSES:
        result = naming_keywords(perform)(ANALYSES[analysis], data, options)
        findings = result.findings
    else:
        raise InputError(f'there is no analysis "{analysis}"; {suggest(analysis, ANALYSES)}')
    if not findings:
        raise GateError("Nothing was judged, so fairness is not shown.", result)
    passing = ("within", "inconclusive") if allow_inconclusive else ("within",)
    if failing := [f for f in digest.in_order(findings) if f.verdict not in passing]:
        lines = [digest.conclusion(failing)]
        lines += [
            f"- {f.verdict}, {digest.label(f)}: {f.summary} {digest.next_step(f)}".rstrip()
            for f in failing[:_MOST_TOLD]
        ]
        if len(failing) > _MOST_TOLD:
            lines.append(f"- and {len(failing) - _MOST_TOLD} more")
        raise GateError("\n".join([*lines, *digest.reading(result)]), result)
    return result


def _picked(result: Result, options: dict[str, Any]) -> Sequence[Finding]:
    if others := [name for name in options if name != "criterion"]:
        raise InputError(
            f'"{others[0]}" cannot change a finished result; pass the data instead of the result'
        )
    if options.get("criterion") is None:
        return result.findings
    wanted = as_list(options["criterion"])
    judged = dict.fromkeys(finding.criterion for finding in result.findings)
    for name in wanted:
        if name not in judged:
            raise InputError(f'this result did not judge "{name}"; {suggest(str(name), judged)}')
    return [finding for finding in result.findings if finding.criterion in wanted]

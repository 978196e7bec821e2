"""Assertions about fairness, for a user's own test suite."""

from collections.abc import Sequence
from typing import Any

from evenhand.analyses.registry import ANALYSES, presenter_of
from evenhand.core.errors import (
    BadOptionsError,
    GateError,
    NotFoundError,
    naming_keywords,
    suggest,
)
from evenhand.core.results import Finding, Result
from evenhand.options import as_list
from evenhand.presenting.findings import conclusion, in_order, label
from evenhand.workflows.outputs import perform

__all__ = ["assert_fair"]
_MOST_TOLD = 10


def assert_fair(
    data: Any = None, *, analysis: str = "audit", allow_inconclusive: bool = False, **options: Any
) -> Result:
    """Fail unless every finding is `within`.

    Parameters
    ----------
    data : Result, path or table
        A result, or the data to run the analysis on.
    analysis : str
        Which analysis to run on data.
    allow_inconclusive : bool
        Let inconclusive findings pass, so that a small test set fails only on a violation that it
        can show. An undefined finding never passes.
    **options
        The analysis's keywords. With a result, only `criterion`, to pick findings.

    Returns
    -------
    Result
        The result, if it passes.

    Raises
    ------
    GateError
        An AssertionError that gives each failing finding, and holds the result in `.result`.

    Examples
    --------
    >>> result = assert_fair("examples/loans.csv", group="sex", decision="approved", min_ratio=0.5)
    """
    __tracebackhide__ = True
    if isinstance(data, Result):
        result, findings = data, _picked(data, options)
    elif analysis in ANALYSES:
        result = naming_keywords(perform)(ANALYSES[analysis], data, options)
        findings = result.findings
    else:
        raise NotFoundError(f'there is no analysis "{analysis}"; {suggest(analysis, ANALYSES)}')
    if not findings:
        raise GateError("Nothing was judged, so fairness is not shown.", result)
    passing = ("within", "inconclusive") if allow_inconclusive else ("within",)
    if failing := [f for f in in_order(findings) if f.verdict not in passing]:
        lines = [conclusion(failing)]
        lines += [
            f"- {f.verdict}, {label(f)}: {f.summary} {f.next_step or ''}".rstrip()
            for f in failing[:_MOST_TOLD]
        ]
        if len(failing) > _MOST_TOLD:
            lines.append(f"- and {len(failing) - _MOST_TOLD} more")
        raise GateError("\n".join([*lines, *presenter_of(result).reading]), result)
    return result


def _picked(result: Result, options: dict[str, Any]) -> Sequence[Finding]:
    if others := [name for name in options if name != "criterion"]:
        raise BadOptionsError(
            f'"{others[0]}" cannot change a finished result; pass the data instead of the result'
        )
    if options.get("criterion") is None:
        return result.findings
    wanted = as_list(options["criterion"])
    judged = dict.fromkeys(finding.criterion for finding in result.findings)
    for name in wanted:
        if name not in judged:
            raise NotFoundError(f'this result did not judge "{name}"; {suggest(str(name), judged)}')
    return [finding for finding in result.findings if finding.criterion in wanted]

"""Planning from a saved result or a pilot's data: whom to collect more of."""

import json
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhand.analyses.power.needs import SampleNeed, SampleSizePlanner, greatest
from evenhand.analyses.power.options import FROM_RATES, PowerOptions
from evenhand.analyses.registry import ANALYSES
from evenhand.core.errors import BadValueError, NotFoundError, suggest
from evenhand.core.messages import coded
from evenhand.core.result_files import load
from evenhand.core.results import Cell, Estimate, Finding, Result, Table
from evenhand.core.wording import (
    as_stated,
    attributes_name,
    group_name,
    in_full,
    listed,
    spoken,
    whole_count,
)
from evenhand.judge import Draft
from evenhand.judge.next_steps import IMPRACTICAL

Planned = list[tuple[Finding, list[SampleNeed]]]
_FOR_A_RESULT = {"gap", "power", "tolerance", "min_ratio", "criterion", "seed"}
_LARGEST_RESULT = 200_000_000


def plan_from_pilot(data: Any, options: PowerOptions) -> Draft:
    options.refuse(FROM_RATES, "is measured from the file; leave it out")
    pilot = _pilot(data, options)
    planner = SampleSizePlanner(pilot, options)
    found = [(finding, planner.needs(finding)) for finding in _chosen(pilot, options)]
    others = [finding for finding, needs in found if needs is None]
    planned = sorted(
        ((finding, needs) for finding, needs in found if needs),
        key=lambda pair: (len(pair[0].attributes), sum(need.more for need in pair[1])),
    )
    truth = (
        "each gap is as seen" if options.gap is None else f"each gap is {in_full(abs(options.gap))}"
    )
    setup: dict[str, Any] = {
        key: pilot.setup[key] for key in ("data", "fingerprint", "level") if key in pilot.setup
    }
    overall = greatest([need for _, needs in planned for need in needs])
    codes = {each.text: each.code for each in pilot.messages}
    return Draft(
        setup={**setup, "headline": _headline(planned, others)},
        assumptions=(
            f"It is assumed that {truth}, and that new people are like the pilot's. "
            "A small pilot measures rates poorly, so leave a margin.",
            f"Each comparison then has a chance of {as_stated(options.power)} of being settled.",
            "Audit once, when the people are in: stopping when it suits raises false alarms.",
        ),
        unused=dict.fromkeys(pilot.setup.get("unused", ()), "the pilot's audit has no use for it"),
        warnings=[coded(codes.get(text, "of_pilot"), text) for text in pilot.warnings],
        rows=pilot.rows,
        estimates=tuple(estimate for need in overall for estimate in _estimates(need)),
        tables=[_needs_table(planned), _others_table(others)],
    )


def _pilot(data: Any, options: PowerOptions) -> Result:
    saved = data if isinstance(data, Result) else load(data) if _is_saved_result(data) else None
    if saved is not None:
        fixed = [name for name in options.given() if name not in _FOR_A_RESULT]
        why = "was fixed when the result was made; leave it out, or give the pilot's data"
        options.refuse(fixed, why)
        return saved
    audit = ANALYSES["audit"]
    own = options.taken_by(audit.options)
    # The plan reports the options that had no effect, so the pilot's audit need not.
    return audit.compute(data, replace(own, inherited=own.named - {"min_ratio"}))


def _is_saved_result(data: Any) -> bool:
    if not isinstance(data, str | os.PathLike):
        return False
    path = Path(data).expanduser()
    if path.suffix.casefold() not in (".json", "") or not os.path.isfile(path):  # noqa: PTH113
        return False
    try:
        document = json.loads(path.read_bytes()) if path.stat().st_size < _LARGEST_RESULT else None
    except (OSError, ValueError, RecursionError):
        return False
    if isinstance(document, dict) and "results" in document and "plan" in document:
        raise BadValueError(f"{data} holds a whole plan's results; give the result of one analysis")
    return isinstance(document, dict) and {"format", "analysis"} <= document.keys()


def _chosen(pilot: Result, options: PowerOptions) -> list[Finding]:
    """The findings to plan for: the open ones, unless another gap or tolerance is asked about."""
    if not pilot.findings:
        raise BadValueError(
            f"this result of {pilot.analysis} judged nothing; give an audit's result"
        )
    present = list(dict.fromkeys(finding.criterion for finding in pilot.findings))
    wanted = [name.replace("-", "_").casefold() for name in options.criterion] or present
    for name in wanted:
        if name not in present:
            raise NotFoundError(f'the pilot does not judge "{name}"; {suggest(name, present)}')
    is_hypothetical = options.gap is not None or any(
        finding.tolerance != limit
        for finding in pilot.findings
        if finding.worst
        and (limit := options.min_ratio if finding.worst.kind == "ratio" else options.tolerance)
    )
    return [
        finding
        for finding in pilot.findings
        if finding.criterion in wanted
        and (is_hypothetical or finding.verdict in ("inconclusive", "undefined"))
    ]


def _name(finding: Finding) -> str:
    target = f" ({finding.target})" if finding.target else ""
    return f"{spoken(finding.criterion)} by {attributes_name(finding.attributes)}{target}"


def _headline(planned: Planned, others: list[Finding]) -> str:
    open_ones = [(finding, needs) for finding, needs in planned if needs[0].more]
    for finding, needs in open_ones:
        if needs[0].more <= IMPRACTICAL:
            short = [
                f"{whole_count(n.more)} more of {group_name(n.group)}" for n in needs if n.more
            ]
            rest = f", with more of {len(short) - 3:,} other groups" if len(short) > 3 else ""
            return f"For {_name(finding)}, collect about {listed(short[:3])}{rest}."
    if open_ones:
        return "A gap lies so near the tolerance that no practical sample would settle it."
    if others:
        return "The open findings are not plain gaps between rates; see the advice for each."
    return "No more people are needed."


def _estimates(need: SampleNeed) -> list[Estimate]:
    why = None if need.more < math.inf else "the gap lies on the edge of the tolerance; give --gap"
    total = need.people + need.more
    values = {
        "required_people": total,
        "required_n": math.ceil(total * need.share) if not why else None,
    }
    return [
        Estimate(
            metric=name,
            group=need.group,
            n=need.people,
            value=value,
            undefined=why,
            method="normal approximation",
        )
        for name, value in values.items()
    ]


def _needs_table(planned: Planned) -> Table:
    def row(finding: Finding, need: SampleNeed) -> tuple[Cell, ...]:
        more = None if math.isinf(need.more) else int(need.more)
        return _name(finding), group_name(need.group), need.people, more, need.aim

    return Table(
        name="collect",
        title="Whom to collect more of",
        columns=("finding", "group", "people", "more_people", "to_show"),
        rows=[row(finding, need) for finding, needs in planned for need in needs if need.more],
        note="A gap near the tolerance needs very many people; --gap plans for one of your choice.",
    )


def _others_table(findings: list[Finding]) -> Table:
    return Table(
        name="other_findings",
        title="Open findings that are not plain gaps in a rate",
        columns=("finding", "advice"),
        rows=[(_name(f), f.next_step or f.summary) for f in findings],
    )

"""Checks that a table can answer the recommended criteria, and measures its base rates."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evenhand.core.errors import BadOptionsError, quoted
from evenhand.core.results import Rows
from evenhand.core.wording import group_name
from evenhand.data import Dataset, Flag, Number, Query, Tally
from evenhand.judge.grouping import is_large
from evenhand.workflows.questions import AdviseOptions
from evenhand.workflows.recommending import Answers, conflict_in_numbers


@dataclass(frozen=True)
class Inspection:
    """What `advise` learnt from a table."""

    setup: dict[str, Any] = field(default_factory=dict)
    rows: Rows = field(default_factory=Rows)
    warnings: Sequence[str] = ()
    base_rates: Sequence[str] = ()


def inspect_table(table: Dataset, options: AdviseOptions, answers: Answers) -> Inspection:
    columns = quoted(table.columns, most=30)
    if not options.group:
        raise BadOptionsError(f"which columns hold the groups? Add --group COL, from {columns}")
    by_median = answers.law == "nyc-ll144" and options.score
    if not options.decision and not by_median and (not options.score or options.threshold is None):
        fix = (
            f'--threshold X for "{options.score}"' if options.score else "--score COL --threshold X"
        )
        raise BadOptionsError(
            f"which are the decisions? Add {fix}, or --decision COL, from {columns}"
        )
    flags = {role: getattr(options, role) for role in ("decision", "outcome")}
    tally = Query(
        table,
        replace(options, cluster=None),
        flags={role: Flag(spec, required=False) for role, spec in flags.items() if spec},
        numbers={"score": Number(options.score, required=False)} if options.score else {},
    ).tally()
    sentences = [_base_rates(tally, name) for name in options.group] if options.outcome else []
    return Inspection(
        {"data": table.name, "fingerprint": table.fingerprint()},
        tally.rows,
        tally.warnings,
        [sentence for sentence in sentences if sentence],
    )


def _base_rates(tally: Tally, name: str) -> str:
    """The lowest and highest base rates among groups of some size, and what they force."""
    labels, outcome = tally.labels[name], tally.flags["outcome"]
    known = (labels.codes >= 0) & (outcome >= 0)
    people, weight, positive = (
        np.bincount(labels.codes[known], amounts[known], len(labels.values))
        for amounts in (tally.count, tally.weight, tally.weight * (outcome == 1))
    )
    large = np.flatnonzero(is_large(people, people.sum()) & (weight > 0))
    if len(large) < 2:
        return ""
    ordered = sorted(
        (positive[at] / weight[at], group_name({name: labels.values[at]})) for at in large
    )
    (low, lowest), (high, highest) = ordered[0], ordered[-1]
    return conflict_in_numbers((lowest, highest), (low, high))

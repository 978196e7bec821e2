"""Each group against the reference with the strata held equal, and where pooling misleads."""

from collections.abc import Iterator, Sequence

import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.core import numbers
from evenhand.core.messages import coded
from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.core.results import Cell, Table
from evenhand.core.wording import group_name, listed, spoken
from evenhand.judge.decisions.rates import Measured, rates
from evenhand.judge.strata import Strata
from evenhand.stats.strata import mantel_haenszel

_METRICS = tuple(dict.fromkeys(m for metrics in DECISION_CRITERIA.values() for m in metrics))
_MOST_WARNINGS = 5
_COLUMNS = (
    *("target", "metric", "group", "reference", "pooled_difference", "standardised_rate"),
    *("reference_rate", "difference", "difference_low", "difference_high"),
    *("ratio", "ratio_low", "ratio_high", "odds_ratio", "odds_ratio_low", "odds_ratio_high"),
    *("p_value", "strata_agree_p", "reverses"),
)


def across_strata(measured: Sequence[Measured], options: AuditOptions) -> tuple[Table, list[str]]:
    rows = [row for each in measured for metric in _METRICS for row in _rows(each, metric, options)]
    name = listed(options.strata or ("",))
    table = Table(
        name="strata",
        title=f"Groups compared at equal {name}",
        columns=_COLUMNS,
        rows=rows,
        percent=(*_COLUMNS[4:10],),
        note="Rates are standardised over the strata that hold both groups. The odds ratio and "
        "its p-value are Mantel–Haenszel's; a small strata agree p (Breslow–Day, simulated where "
        "strata are small) means that the gap varies between strata, so read those one by one.",
    )
    reversals = [_reversal(record, name) for record in table.records() if record["reverses"]]
    if len(reversals) > _MOST_WARNINGS:
        more = len(reversals) - _MOST_WARNINGS
        reversals[_MOST_WARNINGS:] = [
            coded("sign_reverses", f"Pooling reverses {more:,} more gaps; see the strata table.")
        ]
    return table, reversals


def _rows(each: Measured, metric: str, options: AuditOptions) -> Iterator[list[Cell]]:
    grouping = each.grouping
    others = np.flatnonzero(np.arange(len(grouping.groups)) != grouping.reference)
    if not each.strata or metric not in each.strata[0] or not len(others):
        return
    measures, tail = each.judged(metric), (1 - options.level) / 2
    wanted = others, np.full_like(others, grouping.reference)
    first, second, pairs = Strata(measures).standardised(wanted)
    tails = np.full(len(first), tail)
    difference = np.stack([pairs.gap("difference"), *pairs.bounds("difference", tails)], axis=1)
    ratio = np.stack([pairs.gap("ratio"), *pairs.bounds("ratio", tails)], axis=1)
    pooled_pairs = each.pooled[metric].sample.pairs(first, second)
    pooled = pooled_pairs.gap("difference")
    # Two gaps that may both be noise have opposite signs half of the time.
    is_real = (pooled_pairs.side("ratio", 1.0, tail) != 0) | (pairs.side("ratio", 1.0, tail) != 0)
    events = np.array([rates(measure).events for measure in measures])
    totals = np.array([rates(measure).totals for measure in measures])
    for at, (a, b) in enumerate(zip(first, second, strict=True)):
        common = mantel_haenszel(events[:, a], totals[:, a], events[:, b], totals[:, b], tail)
        tests = [common.low, common.high, common.p_value, common.agreement_p_value]
        yield [
            each.decision.target,
            metric,
            group_name(grouping.groups[a]),
            group_name(grouping.groups[b]),
            *(pooled[at], pairs.first[at], pairs.second[at], *difference[at], *ratio[at]),
            common.value,
            # These take the strata as independent, which they are not if they share clusters.
            *([None] * 4 if grouping.clustered else tests),
            bool(is_real[at] and round(pooled[at], 12) * round(difference[at, 0], 12) < 0),
        ]


def _reversal(record: dict[str, Cell], strata: str) -> str:
    pooled, within = (float(record[key] or 0) for key in ("pooled_difference", "difference"))
    sides = ("lower", "higher") if pooled < 0 else ("higher", "lower")
    low, high = (float(record[key] or 0) for key in ("difference_low", "difference_high"))
    metric = spoken(str(record["metric"]))
    return coded(
        "sign_reverses",
        f"The sign reverses within {strata} (Simpson's paradox): the {metric} of {record['group']} "
        f"is {numbers.points(abs(pooled))} points {sides[0]} than that of {record['reference']} "
        f"when pooled, but {numbers.points(abs(within))} points {sides[1]} at equal {strata} "
        f"(difference {numbers.points(low)} to {numbers.points(high)}).",
        group=record["group"],
        reference=record["reference"],
    )

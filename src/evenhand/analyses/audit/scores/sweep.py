"""Every rate and criterion of a yes-or-no decision, at each threshold that could make one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.core.results import Cell, Table
from evenhand.core.tables import ROC, THRESHOLD_RATES, THRESHOLD_SWEEP
from evenhand.core.wording import attributes_name, group_name
from evenhand.data.sums import Cells
from evenhand.judge import Grouping
from evenhand.judge.decisions.question import Limits, Question
from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.pairs import RatePairs
from evenhand.stats.samples import ManyRates
from evenhand.stats.two_rates import Contrast

_TPR, _FPR, _PPV = "true_positive_rate", "false_positive_rate", "positive_predictive_value"


@dataclass
class _Worst:
    """At each threshold, the pair of groups whose gap is best supported."""

    first: Ints
    second: Ints
    evidence: Floats
    pairs: RatePairs
    kind: Contrast
    tail: float
    figures: Sequence[Sequence[float]] = ()
    """The gap and its bounds."""


def sweep_tables(
    cells: Cells,
    thresholds: Floats,
    groupings: Sequence[Grouping],
    question: Question,
    level: float,
) -> list[Table]:
    if not len(thresholds):
        return []
    tail = (1 - level) / 2
    rate_rows: list[Sequence[Cell]] = []
    roc_rows: list[Sequence[Cell]] = []
    worst = []
    for grouping in groupings:
        rates = _rates(cells, thresholds, grouping)
        rate_rows += _rate_rows(rates, thresholds, grouping, tail)
        roc_rows += _roc_rows(rates, thresholds, grouping) if _TPR in rates else ()
        worst.append(_worst_gaps(rates, grouping, question, tail))
    _set_bounds([gap for gaps in worst for gap in gaps.values()])
    sweep_rows: list[Sequence[Cell]] = []
    for gaps, grouping in zip(worst, groupings, strict=True):
        sweep_rows += _sweep_rows(gaps, thresholds, grouping, question)
    figures = tuple(metric + end for metric in rates for end in ("", "_low", "_high"))
    tables = [
        THRESHOLD_RATES.table(
            title="Rates at each threshold",
            columns=("attributes", "group", "threshold", *figures),
            rows=rate_rows,
            percent=figures,
            detail=True,
        ),
        THRESHOLD_SWEEP.table(
            title="Criteria at each threshold",
            columns=(
                *("attributes", "criterion", "threshold", "kind", "value", "low", "high"),
                *("tolerance", "group", "reference"),
            ),
            rows=sweep_rows,
            note="The best-supported gap at each threshold, with an interval that allows for the "
            "choice of groups but not of threshold. Confirm a threshold chosen here on other data.",
            detail=True,
        ),
        ROC.table(
            title="ROC curves",
            columns=("attributes", "group", "threshold", _FPR, _TPR),
            rows=roc_rows,
            percent=(_FPR, _TPR),
            detail=True,
        ),
    ]
    return [table for table in tables if table.rows]


def _rates(cells: Cells, thresholds: Floats, grouping: Grouping) -> dict[str, ManyRates]:
    design = cells.design(grouping)

    def chosen() -> Iterator[np.ndarray]:
        return (cells["least"] >= threshold for threshold in thresholds)

    rates = {"selection_rate": design.many_rates(chosen())}
    if "outcome" in cells.columns:
        outcome = cells["outcome"]
        rates[_TPR] = design.among(outcome == 1).many_rates(chosen())
        rates[_FPR] = design.among(outcome == 0).many_rates(chosen())
        known = design.among(outcome >= 0)
        rates[_PPV] = ManyRates([known.rates(outcome == 1, base) for base in chosen()])
    return rates


def _rate_rows(
    rates: Mapping[str, ManyRates], thresholds: Floats, grouping: Grouping, tail: float
) -> Iterator[Sequence[Cell]]:
    figures = [each for found in rates.values() for each in (found.values, *found.interval(tail))]
    attributes = attributes_name(grouping.attributes)
    for group, block in zip(grouping.groups, np.transpose(figures).tolist(), strict=True):
        name = group_name(group)
        yield from (
            (attributes, name, at, *row) for at, row in zip(thresholds.tolist(), block, strict=True)
        )


def _roc_rows(
    rates: Mapping[str, ManyRates], thresholds: Floats, grouping: Grouping
) -> Iterator[Sequence[Cell]]:
    attributes = attributes_name(grouping.attributes)
    for at, name in enumerate(map(group_name, grouping.groups)):
        points = np.stack(
            [thresholds, rates[_FPR].values[:, at], rates[_TPR].values[:, at]], axis=1
        )
        if not np.isnan(points).any():
            curve = [[None, 0.0, 0.0], *points[::-1].tolist(), [None, 1.0, 1.0]]
            yield from ((attributes, name, *point) for point in curve)


def _worst_gaps(
    rates: Mapping[str, ManyRates], grouping: Grouping, question: Question, tail: float
) -> dict[str, _Worst]:
    first, second = grouping.judged_pairs()
    if not len(first):
        return {}
    selected, rejected = rates["selection_rate"], rates["selection_rate"].complement()
    favoured = rejected if question.is_burden else selected
    rates = {**rates, "favourable_rate": favoured, "rejection_rate": rejected}
    return {
        metric: _worst(rates[metric], first, second, limit.contrast, tail / len(first))
        for criterion in DECISION_CRITERIA
        for metric, limit in _on_one_scale(question, criterion)
        if metric in rates
    }


def _on_one_scale(question: Question, criterion: str) -> Limits:
    """A chart has one axis, so a criterion that is judged on both scales is shown by its ratio."""
    limits = question.limits(criterion)
    return [(metric, limit) for metric, limit in limits if limit == limits[0][1]]


def _worst(rates: ManyRates, first: Ints, second: Ints, kind: Contrast, tail: float) -> _Worst:
    """Oriented so that a ratio is at most 1, and a difference at least 0."""
    low, high = rates.interval(tail)
    values = rates.values.round(12)
    is_higher = values[:, first] >= values[:, second]
    upper, lower = np.where(is_higher, first, second), np.where(is_higher, second, first)
    least, most = np.take_along_axis(low, upper, 1), np.take_along_axis(high, lower, 1)
    evidence = divide(least, most) if kind == "ratio" else least - most
    evidence[np.isnan(evidence)] = -np.inf
    chosen = np.arange(len(evidence)), evidence.round(12).argmax(axis=1)
    one, other = (
        (lower[chosen], upper[chosen]) if kind == "ratio" else (upper[chosen], lower[chosen])
    )
    pairs = rates.pairs(one, other)
    return _Worst(
        one,
        other,
        np.where(np.isnan(pairs.gap(kind)), -np.inf, evidence[chosen]),
        pairs,
        kind,
        tail,
    )


def _set_bounds(gaps: Sequence[_Worst]) -> None:
    """All at once, since a search for bounds costs much the same for one as for hundreds."""
    for kind in {gap.kind for gap in gaps}:
        alike = [gap for gap in gaps if gap.kind == kind]
        pairs = RatePairs.joined([gap.pairs for gap in alike])
        known = np.concatenate([gap.evidence for gap in alike]) > -np.inf
        tails = np.concatenate([np.full(len(gap.evidence), gap.tail) for gap in alike])
        figures = np.tile(pairs.gap(kind), (3, 1))
        figures[1:, known] = pairs.take(known).bounds(kind, tails[known])
        for gap, own in zip(alike, np.split(figures.T, len(alike)), strict=True):
            gap.figures = own.tolist()


def _sweep_rows(
    worst: Mapping[str, _Worst], thresholds: Floats, grouping: Grouping, question: Question
) -> Iterator[Sequence[Cell]]:
    names = [group_name(group) for group in grouping.groups]
    attributes = attributes_name(grouping.attributes)
    for criterion in DECISION_CRITERIA:
        limits = _on_one_scale(question, criterion)
        gaps = [worst[metric] for metric, _ in limits if metric in worst]
        if not gaps:
            continue
        limit = limits[0][1].limit
        evidence = np.array([gap.evidence for gap in gaps])
        for at in np.flatnonzero(evidence.min(axis=0) > -np.inf).tolist():
            gap = gaps[evidence[:, at].argmax()]
            groups = names[gap.first[at]], names[gap.second[at]]
            yield (
                attributes,
                criterion,
                float(thresholds[at]),
                gap.kind,
                *gap.figures[at],
                limit,
                *groups,
            )

"""What else differs between the periods since some day and the year before: hints, not verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evenhand.analyses.monitor.log import SUMS, Log
from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.analyses.monitor.periods import PER_YEAR, Calendar
from evenhand.core.metrics import METRICS
from evenhand.core.results import Cell, Table
from evenhand.core.tables import MOVED
from evenhand.core.wording import amount, group_name, listed, spoken
from evenhand.stats.arrays import Floats, Mask, divide
from evenhand.stats.pairs import Pairs
from evenhand.stats.samples import Means, Rates, Sample

_COLUMNS = ("measure", "column", "group", "before", "after", "change", "low", "high")


class _Measured(NamedTuple):
    metric: str
    column: str
    groups: Sequence[str]
    sample: Sample
    """Each group's figure before, and then each one's after."""


@dataclass(frozen=True)
class Drift:
    """The change in one figure between the earlier periods and the recent ones."""

    metric: str
    column: str
    group: str
    figures: tuple[float, ...]
    """Before, after, their difference and the ends of its interval."""

    @property
    def is_shown(self) -> bool:
        return self.figures[3] > 0 or self.figures[4] < 0

    def __str__(self) -> str:
        before, after = (amount(self.metric, value) for value in self.figures[:2])
        return f"the {spoken(self.metric)} of {self.group} went from {before} to {after}"


def changes(log: Log, calendar: Calendar, periods: range, options: MonitorOptions) -> list[Drift]:
    """Intervals hold together over the list, and those that leave out 0 come first."""
    first = calendar.starts[max(periods.start - PER_YEAR[calendar.unit], 0)]
    log = log.take((log.day >= first) & (log.day < calendar.starts[periods.stop]))
    is_after = log.day >= calendar.starts[periods.start]
    if log.unit is not None:
        # Sums of scores allow for no cluster-robust variance, so each cluster counts as one person.
        sides = log.tally().design.grouped(is_after * 1, 2)
        log = replace(log, sums=log.sums * sides.spread(divide(sides.units(), sides.people)))
    is_mature = log.day < calendar.starts[calendar.shown(True)]
    named: list[tuple[str, str, str]] = []
    batches: dict[type, list[tuple[range, Pairs]]] = {}
    for metric, column, groups, sample in _measures(log, is_after, is_mature, options):
        (kept,) = np.nonzero(sample.comparable.reshape(2, -1).all(axis=0))
        pairs: Pairs = sample.pairs(kept + len(groups), kept)
        batches.setdefault(type(pairs), []).append(
            (range(len(named), len(named) + len(kept)), pairs)
        )
        named += [(metric, column, groups[at]) for at in kept.tolist()]
    figures = np.zeros((len(named), 5))
    for batch in batches.values():
        if places := [at for own, _ in batch for at in own]:
            pairs = batch[0][1].joined([each for _, each in batch])
            tail = np.full(len(places), (1 - options.level) / 2 / len(named))
            ends = pairs.bounds("difference", tail, joint=True)
            figures[places] = np.stack(
                [pairs.second, pairs.first, pairs.gap("difference"), *ends], 1
            )
    found = [Drift(*name, tuple(row)) for name, row in zip(named, figures.tolist(), strict=True)]
    return sorted((c for c in found if any(c.figures[:2])), key=lambda c: not c.is_shown)


def _measures(
    log: Log, is_after: Mask, is_mature: Mask, options: MonitorOptions
) -> Iterator[_Measured]:
    for column, values in log.labels.items():
        groups = [group_name({column: value}) for value in values]
        place = is_after * (len(values) + 1) + log.codes(column) + 1

        def total(weights: Floats, place: Floats = place, size: int = len(values) + 1) -> Floats:
            """A row before and one after, with those of unknown group in front."""
            return np.bincount(place, weights, 2 * size).reshape(2, size).astype(float)

        people = total(log.people)
        known = np.repeat(people[:, 1:].sum(axis=1), len(values))
        yield _Measured("population_share", column, groups, Rates(people[:, 1:].ravel(), known))
        yield _Measured("unknown_share", column, [column], Rates(people[:, 0], people.sum(axis=1)))
        if column not in options.group:
            continue
        if options.outcome:
            missing, no, yes = (
                total(log.people * is_mature * (log.outcome == y))[:, 1:].ravel()
                for y in (-1, 0, 1)
            )
            yield _Measured("base_rate", column, groups, Rates(yes, no + yes))
            yield _Measured(
                "missing_outcome_share", column, groups, Rates(missing, missing + no + yes)
            )
        if len(log.sums) == len(SUMS):
            n, *powers = (total(each)[:, 1:].ravel() for each in log.sums[1:])
            mean, square, cube, fourth = (divide(each, n) for each in powers)
            variance = np.maximum(square - mean**2, 0)
            peak = fourth - 4 * cube * mean + 6 * square * mean**2 - 3 * mean**4
            # Rounding must not pass for a change where everyone has one score.
            error = divide(variance, n - 1) + (1e-9 * mean) ** 2 + 1e-300
            yield _Measured("mean_score", column, groups, Means(mean, error, n - 1))
            error = divide(peak - variance**2, 4 * variance * (n - 1))
            is_steady = (n >= 30) & (variance > 1e-5 * square) & (error > 0)
            spread = Means(np.sqrt(variance), np.where(is_steady, error, np.nan), n - 1)
            yield _Measured("score_spread", column, groups, spread)


def sentence(found: Sequence[Drift]) -> str:
    shown = [str(each) for each in found if each.is_shown]
    return f"At the same time, {listed(shown, 3)}." if shown else ""


def tables(since: str, found: Sequence[Drift]) -> Iterator[Table]:
    """Shares, and apart from them scores, which are in another unit."""
    note = (
        "Against up to a year before. Intervals hold together, for one look. What moved with a gap "
        "need not have caused it."
    )
    for name, title, unit in (
        ("moved", "What else moved", "share"),
        ("moved_scores", "How scores moved", "number"),
    ):
        rows: list[list[Cell]] = [
            [each.metric, each.column, each.group, *each.figures, each.is_shown]
            for each in found
            if METRICS[each.metric].unit == unit
        ]
        yield Table(
            name=name,
            kind=MOVED.kind,
            title=f"{title}, from {since} on",
            columns=(*_COLUMNS, "moved"),
            rows=rows,
            note=note,
            percent=_COLUMNS[3:] if unit == "share" else (),
            detail=not any(row[-1] for row in rows),
        )

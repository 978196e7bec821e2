"""The figures of each period, and the timeline of each finding's gap."""

from collections.abc import Iterator, Sequence

import numpy as np

from evenhand.analyses.monitor.periods import Calendar, written
from evenhand.analyses.monitor.series import KINDS, Series, contrast_of, needs_outcomes
from evenhand.decisions.rates import RATES
from evenhand.results import Cell, Estimate, Finding, Gap, Group, Table
from evenhand.stats.arrays import Floats
from evenhand.stats.worst_case import BoundedRates
from evenhand.tables import TIMELINE
from evenhand.wording import attributes_name, group_name, where

_COLUMNS = "criterion attributes metric kind group reference stratum period value low high"


def _layers(series: Series, first: int) -> tuple[Floats, list[Group | None]]:
    """The cells from one period on: those of everyone, and then of each stratum."""
    cells = series.cells[first:]
    pooled = [cells.sum(axis=1, keepdims=True)] if series.strata else []
    return np.concatenate([*pooled, cells], axis=1), [None, *series.strata]


def estimates(series: Series, metric: str, calendar: Calendar, first: int) -> Iterator[Estimate]:
    cells, strata = _layers(series, first)
    places = np.argwhere(cells.any(axis=-1))
    cells, shown = cells[tuple(places.T)], calendar.shown(needs_outcomes(metric))
    rates = series.rates(metric, cells)
    method = "wilson" + ", worst case" * isinstance(rates, BoundedRates)
    figures = np.stack([rates.totals, rates.events, rates.values, *rates.interval(series.tail)], 1)
    has_outcomes = (cells @ series.share("base_rate").base > 0).tolist()
    groups, names = series.grouping.groups, calendar.names
    for (at, layer, group), (n, count, value, low, high), is_known in zip(
        places.tolist(), figures.tolist(), has_outcomes, strict=True
    ):
        why = None
        if first + at >= shown:
            ripe = written(calendar.starts[first + at + 1] + calendar.outcome_after)
            why, n, count = f"pending: its outcomes mature on {ripe}", 0, 0
        elif not n:
            why = RATES[metric].when_empty if is_known else "pending: no outcome is known yet"
        yield Estimate(
            metric=metric,
            group=groups[group],
            n=int(n),
            value=None if why else value,
            low=None if why else low,
            high=None if why else high,
            method=method,
            undefined=why,
            count=int(count),
            stratum=strata[layer],
            period=names[first + at],
        )


def gaps(series: Series, metric: str, calendar: Calendar, first: int) -> Iterator[Gap]:
    """Each group against the reference, in the periods that have a figure for both."""
    cells, strata = _layers(series, first)
    cells = cells[: max(calendar.shown(needs_outcomes(metric)) - first, 0)]
    groups, reference, kind = series.grouping.groups, series.grouping.reference, contrast_of(metric)
    theirs = np.broadcast_to(cells[:, :, [reference]], cells.shape)
    found = series.compared(metric, *(each.reshape(-1, 1, KINDS) for each in (cells, theirs)))
    places = np.indices(cells.shape[:3]).reshape(3, -1)
    kept = ~np.isnan(found.first) & (places[2] != reference)
    for (at, layer, group), (value, low, high) in zip(
        places.T[kept].tolist(), np.stack(found[2:], axis=1)[kept].tolist(), strict=True
    ):
        yield Gap(
            metric=metric,
            kind=kind,
            group=groups[group],
            reference=groups[reference],
            value=value,
            low=low,
            high=high,
            undefined=None if value == value else "the reference is at 0, so there is no ratio",
            method="miettinen-nurminen",
            stratum=strata[layer],
            period=calendar.names[first + at],
        )


def timeline(cited: Sequence[tuple[Finding, Series]], calendar: Calendar, first: int) -> Table:
    """From period `first`, or from some way before an earlier onset."""
    rows: list[list[Cell]] = []
    for finding, series in cited:
        if (gap := finding.worst) is None:
            continue
        strata, groups = list(series.strata), list(series.grouping.groups)
        part = strata.index(gap.stratum) if gap.stratum in strata else series.cells.shape[1]
        start = first
        if finding.onset:
            start = min(first, max(calendar.names.index(finding.onset) - calendar.window, 0))
        cells = series.of_part(part)[start : calendar.shown(needs_outcomes(gap.metric))]
        sides = (cells[:, :, groups.index(each)] for each in (gap.group, gap.reference))
        figures = np.stack(series.compared(gap.metric, *sides)[2:], axis=1).tolist()
        about = [finding.criterion, attributes_name(finding.attributes), gap.metric, gap.kind]
        about += [group_name(gap.group), group_name(gap.reference), where(gap.stratum).strip()]
        rows += [
            [*about, name, *each]
            for name, each in zip(calendar.names[start:], figures, strict=False)
        ]
    title = f"Each finding's gap, {calendar.unit} by {calendar.unit}"
    return TIMELINE.table(title, _COLUMNS.split(), rows, detail=True)

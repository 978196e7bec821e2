"""The figures of each period, and the timeline of each finding's gap."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from evenhand.analyses.monitor.periods import Calendar, written
from evenhand.analyses.monitor.series import Series, needs_outcomes
from evenhand.core.results import Cell, Estimate, Finding, Gap, Table
from evenhand.core.tables import TIMELINE
from evenhand.core.wording import attributes_name, group_name, where
from evenhand.judge.decisions.rates import RATES
from evenhand.stats.looks import Spans
from evenhand.stats.two_rates import Contrast
from evenhand.stats.worst_case import BoundedRates

_COLUMNS = "criterion attributes metric kind group reference stratum period value low high"


def estimates(series: Series, metric: str, calendar: Calendar, first: int) -> Iterator[Estimate]:
    is_listed = series.cells.sum(axis=-1) > 0
    is_listed[:first] = False
    places, cells = np.argwhere(is_listed), series.cells[is_listed]
    rates, share = series.rates(metric), series.share(metric)
    method = (
        "wilson" + (", worst case" if isinstance(rates, BoundedRates) else "") + _errors(series)
    )
    found = (each[is_listed.ravel()] for each in (rates.values, *rates.interval(series.tail)))
    figures = np.stack([cells @ share.base, cells @ share.hit, *found], axis=1)
    has_outcomes = (cells @ series.share("base_rate").base > 0).tolist()
    groups, names = series.grouping.groups, calendar.names
    shown = calendar.shown(needs_outcomes(metric))
    for (at, part, group), (n, count, value, low, high), is_known in zip(
        places.tolist(), figures.tolist(), has_outcomes, strict=True
    ):
        why = None
        if at >= shown:
            ripe = written(calendar.starts[at + 1] + calendar.outcome_after)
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
            stratum=series.stratum(part),
            period=names[at],
        )


def _errors(series: Series) -> str:
    return ", cr2" if series.design.is_clustered else ""


def gaps(
    series: Series, metric: str, kind: Contrast, calendar: Calendar, first: int
) -> Iterator[Gap]:
    """Each group against the reference, in the periods that have a figure for both."""
    groups, reference = series.grouping.groups, series.grouping.reference
    is_listed = series.cells[: calendar.shown(needs_outcomes(metric))].sum(axis=-1) > 0
    is_listed[:first] = is_listed[:, :, reference] = False
    places = np.argwhere(is_listed)
    found = series.compared(
        metric, kind, Spans.of(places[:, 0], places[:, 0] + 1, *places.T[1:], reference)
    )
    kept = ~np.isnan(found.first)
    for (at, part, group), (value, low, high) in zip(
        places[kept].tolist(), np.stack(found[2:], axis=1)[kept].tolist(), strict=True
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
            method="miettinen-nurminen" + _errors(series),
            stratum=series.stratum(part),
            period=calendar.names[at],
        )


def timeline(cited: Sequence[tuple[Finding, Series]], calendar: Calendar, first: int) -> Table:
    """From period `first`, or from some way before an earlier onset."""
    rows: list[list[Cell]] = []
    for finding, series in cited:
        if (gap := finding.worst) is None:
            continue
        stratum = {name: (gap.stratum or {})[name] for each in series.strata[:1] for name in each}
        start = first
        if finding.onset:
            start = min(first, max(calendar.names.index(finding.onset) - calendar.window, 0))
        periods = np.arange(start, calendar.shown(needs_outcomes(gap.metric)))
        sides = (series.grouping.groups.index(each) for each in (gap.group, gap.reference))
        spans = Spans.of(periods, periods + 1, series.part(stratum), *sides)
        found = series.compared(gap.metric, cast(Contrast, gap.kind), spans)
        figures = np.stack(found[2:], axis=1).tolist()
        about = [finding.criterion, attributes_name(finding.attributes), gap.metric, gap.kind]
        about += [group_name(gap.group), group_name(gap.reference), where(stratum).strip()]
        rows += [
            [*about, name, *each]
            for name, each in zip(calendar.names[start:], figures, strict=False)
        ]
    title = f"Each finding's gap, {calendar.unit} by {calendar.unit}"
    return TIMELINE.table(title, _COLUMNS.split(), rows, detail=True)

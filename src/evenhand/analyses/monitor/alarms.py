"""Runs the always-valid test on every comparison, and makes the figures of an alarm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.analyses.monitor.periods import PER_YEAR, Calendar
from evenhand.analyses.monitor.series import Series, SpanGaps, needs_outcomes
from evenhand.core.metrics import better
from evenhand.core.results import Gap
from evenhand.core.wording import amount, as_stated, group_name, spoken, where
from evenhand.judge import Comparisons, Intervals, Narrative, Tolerance
from evenhand.stats.arrays import Floats, Mask
from evenhand.stats.looks import RepeatedLooks, Spans
from evenhand.stats.pairs import RatePairs
from evenhand.stats.sequential import Counts, NullHypothesis, Watch, onset

_NEVER = np.iinfo(np.int64).max
_MOST_LISTED = 20
# Evidence that has fallen this far below an alarm's is of an episode that has ended.
_ENDED = np.log(20)
_FIND_CHANGE = "Find what changed when the gap began; the table of what else moved is a start."
_FIND_CAUSE = "Audit the earlier decisions too, and find which inputs account for the gap."
_AFTER_FIX = (
    "After a fix, acknowledge the alarm to start a new watch (--acknowledge NOTE with the --state)."
)


@dataclass(frozen=True, eq=False)
class SequentialTest:
    """The always-valid test of one metric, for one grouping and one tolerance.

    Periods are counted from the start of the watch.
    """

    series: Series
    metric: str
    tolerance: Tolerance
    calendar: Calendar
    options: MonitorOptions
    alpha: float
    head_start: float
    rows_each: float = 1.0
    """How many rows are taken to say the same, as those of one person might."""

    @property
    def limit(self) -> NullHypothesis:
        return NullHypothesis(self.tolerance.contrast, self.tolerance.ends[0])

    @property
    def finished(self) -> int:
        """Only these can raise an alarm: a period that is still growing would be many looks."""
        calendar = self.calendar
        return max(calendar.finished(needs_outcomes(self.metric)) - calendar.first_watched, 0)

    @cached_property
    def watch(self) -> Watch:
        series, calendar, share = self.series, self.calendar, self.series.share(self.metric)
        # Admitted by their size so far, so that no later period changes an earlier one's test.
        is_large = series.cells.sum(axis=(1, 3)).cumsum(axis=0) >= self.options.min_size
        cells = series.cells * is_large[:, None, :, None]
        cells = cells[calendar.first_watched : calendar.shown(needs_outcomes(self.metric))]
        least, most = (Counts(cells @ e.hit, cells @ e.base) for e in share.extremes or [share] * 2)
        anchors = series.grouping.anchors
        lower, higher = np.nonzero((anchors[:, None] | anchors) & ~np.eye(len(anchors), dtype=bool))
        schedule = PER_YEAR[calendar.unit], bool(series.strata), self.head_start
        watch = Watch.of(most, least, lower, higher, *schedule)
        if series.design.is_clustered:
            return RepeatedLooks(**vars(watch), compare=self._pairs)
        return replace(watch, rows_each=self.rows_each)

    def _pairs(self, spans: Spans) -> tuple[Mask, RatePairs]:
        start, stop = (each + self.calendar.first_watched for each in spans[:2])
        return self.series.pairs(self.metric, spans._replace(start=start, stop=stop))

    @cached_property
    def _summary(self) -> tuple[Any, Floats, Floats]:
        """For each part and pair, the period of its alarm and its evidence then; and for each
        period, the greatest evidence. Evidence is a logarithm, and at 0 raises an alarm."""
        watch = self.watch
        first, then = np.full(watch.active.shape[1:], _NEVER), np.zeros(watch.active.shape[1:])
        greatest = np.full(len(watch.active), -np.inf)
        for pairs in watch.chunks() if watch.active.any() else ():
            evidence = watch.log_wealth(self.limit, pairs) + np.log(self.alpha)
            greatest = np.maximum(greatest, evidence.max(axis=(1, 2)))
            if (crossed := evidence[: self.finished] >= 0).any():
                at = crossed.argmax(axis=0)
                first[:, pairs] = np.where(crossed.any(axis=0), at, _NEVER)
                then[:, pairs] = np.take_along_axis(evidence, at[None], axis=0)[0]
        return first, then, greatest

    @property
    def evidence(self) -> Floats:
        return self._summary[2]

    @property
    def lately(self) -> float:
        """The logarithm of the greatest fortune now, in units of one period's stakes."""
        if not len(self.evidence):
            return -np.inf
        return float(self.evidence[-1] - np.log(self.alpha * self.watch.released[-1].item()))

    def alarms(self) -> list["Alarm"]:
        first, then, _ = self._summary
        return [
            Alarm(self, part, pair, int(first[part, pair]), float(then[part, pair]))
            for part, pair in np.argwhere(first != _NEVER).tolist()
        ]


@dataclass(frozen=True, eq=False)
class Alarm:
    """One pair of groups whose evidence crossed the threshold, and the period in which it did."""

    watched: SequentialTest
    part: int
    pair: int
    at: int
    evidence: float

    @property
    def period(self) -> int:
        return self.watched.calendar.first_watched + self.at

    @cached_property
    def periods(self) -> range:
        """From the likely onset to where the evidence peaked, as places in the calendar."""
        watched, watch, pair = self.watched, self.watched.watch, self.pair
        wealth = watch.log_wealth(watched.limit, slice(pair, pair + 1))[:, self.part, 0]
        since = wealth[self.at : watched.finished] + np.log(watched.alpha)
        has_ended = np.maximum.accumulate(since < -_ENDED)
        end = self.at + int(np.where(has_ended, -np.inf, since).argmax()) + 1
        is_all = self.part == watched.series.shape[1]
        strata = slice(None) if is_all else slice(self.part, self.part + 1)
        low = Counts(*(each[:end, strata, watch.lower[pair]] for each in watch.most))
        high = Counts(*(each[:end, strata, watch.higher[pair]] for each in watch.least))
        start = watched.calendar.first_watched
        return range(start + onset(low, high, watched.limit, self.at), start + end)

    @cached_property
    def groups(self) -> tuple[int, int]:
        """The reference comes second if one was given; otherwise whoever is better off."""
        watched, series = self.watched, self.watched.series
        lower, higher = (
            int(side[self.pair]) for side in (watched.watch.lower, watched.watch.higher)
        )
        anchors = series.grouping.anchors
        if anchors[lower] != anchors[higher]:
            return (higher, lower) if anchors[lower] else (lower, higher)
        is_higher_worse = better(watched.metric, series.is_burden) < 0
        return (higher, lower) if is_higher_worse else (lower, higher)

    def named(self) -> dict[str, Any]:
        series = self.watched.series
        group, reference = (series.grouping.groups[at] for at in self.groups)
        about = {"metric": self.watched.metric, "stratum": series.stratum(self.part)}
        return {"group": group, "reference": reference, **about}

    def compared(self, start: int, stop: int) -> SpanGaps:
        watched, spans = self.watched, Spans.of(start, stop, self.part, *self.groups)
        return watched.series.compared(watched.metric, watched.limit.kind, spans)

    def may_be_older(self, gap: Gap) -> bool:
        """Whether the periods before the onset, taken together, allow for as wide a gap."""
        found = self.compared(self.watched.calendar.first_watched, self.periods.start)
        *_, low, high = (float(each[0]) for each in found)
        value = np.inf if gap.value is None else gap.value
        return not (value < low or value > high)

    def has_narrowed(self, gap: Gap) -> bool:
        """Whether the later periods, taken together, show it to have narrowed or reversed."""
        later = self.periods.stop, self.watched.calendar.first_watched + self.watched.finished
        if later[0] >= later[1]:
            return False
        *_, low, high = (float(each[0]) for each in self.compared(*later))
        value, (least, most) = (
            np.inf if gap.value is None else gap.value,
            self.watched.tolerance.ends,
        )
        if value < gap.parity:
            return value < low and high >= least
        return value > high and low <= most

    def cited(self) -> tuple[Gap, str, dict[str, Any]]:
        """The gap over its periods, whose joint end holds however often one has looked."""
        watched, periods, limit = self.watched, self.periods, self.watched.limit
        metric, calendar = watched.metric, watched.calendar
        found = self.compared(periods.start, periods.stop)
        first, second, value, low, high = (float(each[0]) for each in found)
        seen = periods.stop - calendar.first_watched
        bound = watched.watch.bound(limit, self.part, self.pair, watched.alpha, seen)
        is_ratio, is_clustered = limit.kind == "ratio", watched.series.design.is_clustered
        # No nearer than the ordinary interval's end, where that too is beyond the limit.
        if is_below := self.groups[0] == int(watched.watch.lower[self.pair]):
            joint = 0.0 if is_ratio else -1.0, max(bound, high if high < limit.value else bound)
        else:
            bound = 1 / bound if is_ratio else -bound
            near = low if low > watched.tolerance.ends[1] else bound
            joint = min(bound, near), np.inf if is_ratio else 1.0
        gap = Gap(
            **self.named(),
            kind=limit.kind,
            value=value,
            low=low,
            high=high,
            joint_low=joint[0],
            joint_high=joint[1],
            undefined=None if np.isfinite(value) else "the reference is at 0, so there is no ratio",
            method="alpha spending, cr2" if is_clustered else "e-process",
        )
        size, sure = abs(value), amount(metric, abs(joint[is_below]), limit.kind)
        facts = (
            f"from {calendar.span(periods)}, the {spoken(metric)}{where(gap.stratum)} is "
            f"{amount(metric, first)} for {group_name(gap.group)} and {amount(metric, second)} for "
            f"{group_name(gap.reference)}"
            + (
                f", a {'ratio' if is_ratio else 'gap'} of {amount(metric, size, limit.kind)}"
                if np.isfinite(value)
                else ""
            )
            + f"; allowing for every look and comparison, in some {calendar.unit} it was "
            f"{'below' if is_ratio and is_below else 'above'} {sure} "
            f"({as_stated(watched.options.level)} confidence)"
        )
        details = {"group_value": first, "reference_value": second}
        timing = {"measured": calendar.ends(periods), "has_narrowed": self.has_narrowed(gap)}
        return gap, facts, details | timing


def raised(watches: Sequence[SequentialTest]) -> list[Alarm]:
    """The earliest first, and then the surest."""
    found = [alarm for each in watches for alarm in each.alarms()]
    return sorted(found, key=lambda alarm: (alarm.at, -round(alarm.evidence, 9)))


def alarm_figures(criterion: str, alarms: Sequence[Alarm], coverage: float) -> Comparisons:
    first, watched = alarms[0], alarms[0].watched
    calendar, (gap, facts, details) = watched.calendar, first.cited()
    violations = [
        each.named() | {"alarm": calendar.names[each.period]} for each in alarms[:_MOST_LISTED]
    ]
    others, is_old = len(alarms) - 1, first.may_be_older(gap)
    narrative = Narrative(
        worst=gap,
        before=[
            f"An alarm was raised in {calendar.called(first.period)}, for a gap that likely began "
            f"in {calendar.called(first.periods.start)}{' or earlier' if is_old else ''}."
        ],
        facts=facts,
        more=[f"{others:,} other comparison{'s' if others > 1 else ''} raised one too."]
        if others
        else [],
        next_step=f"{_FIND_CAUSE if is_old else _FIND_CHANGE} {_AFTER_FIX}",
        details=details
        | {"violation_count": len(alarms), "violations": violations, "or_earlier": is_old},
        alarm=calendar.names[first.period],
        onset=calendar.names[first.periods.start],
    )
    ends = [-np.inf, np.inf, gap.joint_low, np.inf if gap.joint_high is None else gap.joint_high]
    unproven = replace(narrative, before=(), more=(), alarm=None, onset=None)
    return Comparisons(
        criterion=criterion,
        attributes=watched.series.grouping.attributes,
        bounds=Intervals.of([[gap.value or 0.0, *ends]]),  # type: ignore[list-item]
        tolerance=watched.tolerance,
        coverage=coverage,
        # Where a doubt rules the violation out, no alarm is reported or recorded.
        account=lambda ruling: narrative if ruling.verdict == "violation" else unproven,
    )

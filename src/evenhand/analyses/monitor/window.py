"""Some periods' people, put to the question with groups compared only within a period."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from evenhand.analyses.monitor import left_out
from evenhand.analyses.monitor.log import UNDATED, Log
from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.analyses.monitor.periods import Calendar
from evenhand.analyses.monitor.series import Series
from evenhand.core.results import Caveat, Rows
from evenhand.core.wording import group_name, listed, spoken, where
from evenhand.data import Tally
from evenhand.judge import Comparisons, Grouping, Measure, caveats, groupings_of
from evenhand.judge.decisions.judging import with_doubts
from evenhand.judge.decisions.question import Question
from evenhand.judge.decisions.rates import Measured, measures_by_stratum, measures_of, rates
from evenhand.judge.decisions.reading import Decision
from evenhand.stats.arrays import Ints, Mask
from evenhand.stats.looks import Spans
from evenhand.stats.pairs import RatePairs
from evenhand.stats.samples import Rates
from evenhand.stats.worst_case import BoundedPairs, BoundedRates


@dataclass(frozen=True, kw_only=True)
class _ByPeriod(Rates):
    """Pooled rates whose pairs are standardised by period."""

    pooled: Rates
    series: Series
    metric: str
    part: int
    is_conservative: bool = False

    @classmethod
    def of(cls, measure: Measure, series: Series) -> "_ByPeriod":
        pooled, part = rates(measure), series.part(measure.stratum)
        counts = pooled.events, pooled.totals, pooled.df
        found = cls(*counts, pooled=pooled, series=series, metric=measure.metric, part=part)
        if pooled.allowance is None:
            return found
        return replace(
            found, allowance=replace(found, pooled=pooled.allowance, is_conservative=True)
        )

    def pairs(self, first: Ints, second: Ints) -> RatePairs:
        """Groups that share no period keep their pooled rates, and a caveat stops their pass."""
        spans = Spans.of(0, self.series.shape[0], self.part, first, second)
        made, found = self.series.pairs(self.metric, spans, conservative=self.is_conservative)
        pooled = self.pooled.pairs(first[~made], second[~made])
        if isinstance(self.pooled, BoundedRates) and not isinstance(found, BoundedPairs):
            # Only people of unknown group lack an outcome.
            found = BoundedPairs.around(found, found, found)
        places = np.argsort(np.argsort(~made, kind="stable"))
        return type(pooled).joined([found, pooled]).take(places)


@dataclass(frozen=True, eq=False)
class Window:
    """The people of some consecutive periods, to be judged together."""

    log: Log
    calendar: Calendar
    periods: range
    options: MonitorOptions

    @cached_property
    def inside(self) -> Log:
        return self.log.take(self.calendar.holds(self.periods, self.log.day))

    @cached_property
    def used(self) -> Log:
        """The people who have a day, a decision, their strata and some group."""
        inside, options = self.inside, self.options
        return inside.take(inside.is_complete(options.strata) & inside.has_group(options.group))

    @cached_property
    def account(self) -> Rows:
        return left_out.account(self.log, self.calendar, self.periods, self.options)

    @cached_property
    def _nameless(self) -> Log:
        inside, options = self.inside, self.options
        return inside.take(inside.is_complete(options.strata) & ~inside.has_group(options.group))

    @cached_property
    def tally(self) -> Tally:
        people = self.log.people
        # Undated people are taken to be spread over the log as the others are.
        everyone = self.inside.people.sum() * people.sum() / people[self.log.day != UNDATED].sum()
        return self.used.tally(everyone - self.used.people.sum())

    @cached_property
    def decision(self) -> Decision:
        outcome = self.used.outcome if self.options.outcome else None
        is_burden = self.options.positive_is == "burden"
        return Decision(None, self.used.decided, outcome, self._nameless.decided, "", is_burden)

    @cached_property
    def series(self) -> Mapping[tuple[str, ...], Series]:
        tally, period = self.tally, self.calendar.place(self.used.day) - self.periods.start
        return {
            each.attributes: Series.of(tally, each, period, len(self.periods), self.options)
            for each in groupings_of(tally, self.options, tally.weight * self.decision.favourable())
        }

    def measured(self, metrics: Sequence[str]) -> list[Measured]:
        """With the periods pooled, for each set of attributes."""
        tally = replace(self.tally, rows=self.account, unknown=self._nameless.tally())
        found = []
        for series in self.series.values():
            parts = series.grouping.parts(tally, self.options.strata)
            pooled = measures_of(tally, series.grouping, self.decision, metrics)
            each = measures_by_stratum(tally, parts[1:], self.decision, metrics)
            found.append(Measured(self.decision, series.grouping, pooled, each))
        return found

    def by_period(self, measured: Measured) -> Measured:
        series = self.series[measured.grouping.attributes]
        pooled, *strata = (
            {name: replace(m, sample=_ByPeriod.of(m, series)) for name, m in part.items()}
            for part in (measured.pooled, *measured.strata)
        )
        return replace(measured, pooled=pooled, strata=strata)

    def accounted(self, figures: Comparisons, question: Question) -> Comparisons:
        """With the doubts that these periods' people give cause for."""
        found = with_doubts(figures, self.tally, self.decision, question)
        return found.accounting_for(self.account, self.options.min_size)

    def without_the_unmatched(self, figures: Comparisons) -> Comparisons:
        """Allowing for those who have other groups beside them, but not in their own period."""
        series, unit = self.series[figures.attributes], self.calendar.unit
        grouping, people = series.grouping, series.cells.sum(axis=-1)
        is_matched = _are_compared(people > 0, grouping)
        is_alone = _are_compared(people.any(axis=0), grouping) & (people > 0) & ~is_matched
        if not is_alone.any() or not is_matched.any():
            return figures
        sides = np.zeros((2, len(grouping.index)), bool)
        sides[:, grouping.index >= 0] = [
            e.ravel()[series.design.group] for e in (is_alone, is_matched)
        ]
        census = left_out.census_of(self.used, self.options)
        entry = census.left_out(f"no other group in their {unit}", *sides)
        # A large group is alone more often than a small one, which is no sign of anything.
        signs = tuple(each for each in entry.unlike if not each.groups)
        remedy = f"Groups are compared within each {unit}, so give a longer --period."
        found = figures.without(structs.replace(entry, unlike=signs, remedy=remedy))
        return replace(found, coverage=float(people[is_matched].sum() / grouping.everyone))

    def never_side_by_side(self, measures: Sequence[Measure]) -> Iterator[Caveat]:
        unit = self.calendar.unit
        for measure in measures:
            series, grouping = self.series[measure.grouping.attributes], measure.grouping
            totals = series.sides(measure.metric)[0].counts.totals.reshape(series.shape)
            present = totals[:, series.part(measure.stratum) if series.strata else 0] > 0
            members = np.flatnonzero(measure.comparable & grouping.judged)
            first, second = grouping.pairs_among(members, grouping.merit)
            if (apart := ~(present[:, first] & present[:, second]).any(axis=0)).any():
                pair = [group_name(grouping.groups[each[apart][0]]) for each in (first, second)]
                yield caveats.no_pass(
                    caveats.INCOMPARABLE,
                    f"no {unit} has a {spoken(measure.metric)}{where(measure.stratum)} for both "
                    f"{listed(pair)}",
                    f"Groups are compared within each {unit}, so give a longer --period.",
                )
                return


def _are_compared(present: Mask, grouping: Grouping) -> Mask:
    """As `Grouping.compared`, for many sets of people at once."""
    present = present & grouping.judged
    has_anchor = (present & grouping.anchors).any(axis=-1, keepdims=True)
    return np.asarray(present & has_anchor & (present.sum(axis=-1, keepdims=True) > 1))

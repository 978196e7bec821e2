"""The audit of the recent window, which alone can say `within`, and can never say `violation`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np
from msgspec import structs

from evenhand.analyses.monitor.alarms import SequentialTest
from evenhand.analyses.monitor.left_out import likely_share
from evenhand.analyses.monitor.log import Log
from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.analyses.monitor.periods import Calendar, usual_window, written
from evenhand.analyses.monitor.series import needs_outcomes
from evenhand.analyses.monitor.window import Window
from evenhand.core.errors import InputError
from evenhand.core.results import Caveat, Repeats
from evenhand.core.wording import STANDARDISED, counted, group_name, listed
from evenhand.judge import (
    Claim,
    Comparisons,
    Draft,
    Grouping,
    Narrative,
    Ruling,
    Tested,
    assess,
    caveats,
)
from evenhand.judge.decisions.judging import requirement, with_other_side
from evenhand.judge.decisions.question import Question
from evenhand.judge.decisions.rates import ALWAYS_SHOWN
from evenhand.judge.left_out import UNLIKE, Absent
from evenhand.judge.verdicts import ToleranceCheck

# A fortune of so many periods' stakes is seldom seen while the gaps are well inside.
_RISING = np.log(10)
_VANISHED = "vanished_group"
_KEEP_WATCHING = "Keep watching: if the gap is real, an alarm will follow."


@dataclass(frozen=True, eq=False)
class RecentWindow:
    """The criteria on decisions alone, or those that need outcomes; their windows may differ."""

    log: Log
    calendar: Calendar
    options: MonitorOptions
    question: Question
    whole: Mapping[tuple[str, ...], Grouping]
    """The groups of the whole log."""
    share: Mapping[Claim, float]
    repeats: Repeats | None
    of_outcomes: bool
    has_tables: bool = True

    @property
    def periods(self) -> range:
        return self.calendar.recent(self.of_outcomes)

    @cached_property
    def criteria(self) -> list[str]:
        firsts = {name: self.question.metrics(name)[0] for name in self.question.criteria}
        return [name for name, first in firsts.items() if needs_outcomes(first) == self.of_outcomes]

    @cached_property
    def draft(self) -> Draft:
        if not self.periods:
            return self._unjudged(_too_early(self.calendar, self.of_outcomes))
        window = Window(self.log, self.calendar, self.periods, self.options)
        if obstacle := self._obstacle(window):
            return self._unjudged(obstacle)
        question, level = self.question, self.options.level
        judged = [metric for name in self.criteria for metric in question.metrics(name)]
        shown = [name for name in ALWAYS_SHOWN if needs_outcomes(name) == self.of_outcomes]
        shown = [*shown, *judged] if self.has_tables else []
        pooled = window.measured([*shown, *judged, *(name for name, _ in question.other_side)])
        parts = (part for each in pooled for part in (each.pooled, *each.strata))
        measures = [measure for part in parts for name, measure in part.items() if name in shown]
        asked = [(name, each) for each in map(window.by_period, pooled) for name in self.criteria]
        requirements = [requirement(question, *each) for each in asked]
        found, figures = assess(measures, requirements, level, self.share), []
        for each, required, (_, measured) in zip(found.figures, requirements, asked, strict=True):
            noted = with_other_side(each, measured, question, level, self.share)
            noted = window.without_the_unmatched(window.accounted(noted, question))
            doubts = *window.never_side_by_side(required.measures), *self._gone(window, each)
            noted = noted.with_caveats(*doubts).with_account(self._of_the_window)
            figures.append(replace(noted, repeats=self.repeats))
        return replace(found, figures=figures)

    def _unjudged(self, why: Caveat) -> Draft:
        return Draft(
            figures=[
                Comparisons.not_judged(
                    name, attributes, self.question.limits(name)[0][1].limit, why
                )
                for attributes in self.whole
                for name in self.criteria
            ]
        )

    def _obstacle(self, window: Window) -> Caveat | None:
        span, step = self.calendar.span(self.periods), "Feed the rows of those days."
        if len(window.inside.day):
            step = "Find the groups and decisions of the people of those days."
        if not len(window.used.day):
            text = f"the log has nobody to compare from {span}"
            return caveats.not_judged("empty_window", text, step)
        if self.of_outcomes and (window.used.outcome < 0).all():
            step = (
                "Say how many days an outcome takes with --outcome-after, or feed those outcomes."
            )
            return caveats.not_judged("pending", f"every outcome from {span} is pending", step)
        try:
            _ = window.series
        except InputError:  # The whole log has passed every other check.
            text = f"nobody is in a reference group from {span}"
            return caveats.not_judged("no_reference", text, step)
        return None

    def _gone(self, window: Window, figures: Comparisons) -> Iterator[Caveat]:
        """Groups of the log that the window does not judge, and that may be among the left out."""
        ever, now = self.whole[figures.attributes], window.series[figures.attributes].grouping
        gone = [group for group in ever.groups if group not in now.groups]
        if gone:
            text = f"this window has nobody in {listed(list(map(group_name, gone)), 3)}"
            yield caveats.note("absent", text)
        entries = [
            each for each in window.account.absent if each.column in (None, *ever.attributes)
        ]
        signs = {sign.about for each in entries for sign in each.unlike}
        gone += [g for g in now.set_aside if any(likely_share(*e) in signs for e in g.items())]
        absent, least = Absent(entries, ever.attributes), max(self.options.min_size, 1)
        if lost := [g for g in gone if g not in ever.set_aside and absent.at_most(g) >= least]:
            yield caveats.no_pass(
                _VANISHED,
                f"people in {listed(list(map(group_name, lost)), 3)} may be among those who lack "
                "a group or another value",
                "Find the values that those people lack, so that they can be counted.",
            )

    def _of_the_window(self, said: Narrative, _: Ruling) -> Narrative:
        """The cited gap is marked, since the gaps that are listed beside it pool the periods."""
        if worst := said.worst:
            stratum = {self.calendar.unit: STANDARDISED} | (worst.stratum or {})
            worst = structs.replace(worst, stratum=stratum)
        details = {**said.details, "window": self.calendar.ends(self.periods)}
        return replace(said, worst=worst, details=details)

    def over(self, window: int) -> Self:
        """The same audit, of another number of periods."""
        if window not in self._others:
            calendar = replace(self.calendar, window=window)
            self._others[window] = replace(self, calendar=calendar, has_tables=False)
        return self._others[window]

    @cached_property
    def _others(self) -> dict[int, Self]:
        return {}

    def _same(self, figures: Comparisons) -> Comparisons:
        return next(each for each in self.draft.figures if each.key == figures.key)

    def without_alarm(self, figures: Comparisons, watches: Sequence[SequentialTest]) -> Comparisons:
        """A window can hide a fall at its end, and one beyond the limit is one look of many."""
        calendar, doubts, ruling = self.calendar, [], figures.ruling
        if ruling.by_bounds == "violation":
            text = (
                "this is one look among many, and the evidence over all of them raises no alarm yet"
            )
            doubts.append(Caveat("one_look", text, ("violation",), _KEEP_WATCHING))
        if any(each.evidence[-1:].max(initial=-1) >= 0 for each in watches):
            last = calendar.called(calendar.size - 1)
            text = f"{last} is still open, and would raise an alarm as it stands"
            step = "Feed a later day; or if that period is complete, say so with --as-of."
            doubts.insert(0, Caveat("open_period", text, ("within", "violation"), step))
        elif ruling.by_bounds == "within":
            doubts += self._doubts_of_late(figures, watches)
        if not figures.bounds:
            return figures.with_caveats(*doubts)
        lead = (
            f"There is no alarm. This speaks of {calendar.span(self.periods)} taken together, "
            f"with groups compared within each {calendar.unit}."
        )
        return figures.with_caveats(*doubts).with_account(
            lambda said, _: replace(said, before=[lead], more=[] if doubts else said.more)
        )

    def _doubts_of_late(
        self, figures: Comparisons, watches: Sequence[SequentialTest]
    ) -> Iterator[Caveat]:
        """A longer window than the usual one must not pass on its older people alone."""
        usual = self.over(usual_window(self.calendar.unit))
        # A log that needs a longer window is thin, and its old stakes are lost that much slower.
        slower = max(len(self.periods) / max(len(usual.periods), 1), 1)
        is_rising = any(each.lately >= _RISING + np.log(slower) for each in watches)
        if len(usual.periods) < len(self.periods) and figures.ruling.verdict == "within":
            ruling = usual._same(figures).ruling
            is_rising = is_rising or any(map(_looks_beyond, ruling.standings))
            yield from (c for c in ruling.caveats if c.rules_out and c.code in (UNLIKE, _VANISHED))
        if is_rising:
            text = "the latest periods point to a gap beyond the tolerance"
            yield caveats.no_pass("rising", text, _KEEP_WATCHING)

    def with_longer_window(
        self, figures: Comparisons, watches: Sequence[SequentialTest]
    ) -> Comparisons:
        """Where the window has too few people to pass, names one that has enough and passes."""
        longest = self.calendar.finished(self.of_outcomes) - self.calendar.first_watched
        ruling, window = figures.ruling, self.calendar.window

        def passes(window: int) -> bool:
            other = self.over(window)
            return other.without_alarm(other._same(figures), watches).ruling.verdict == "within"

        is_thin = ruling.verdict == ruling.by_bounds == "inconclusive" and window < longest
        # Were the first to pass taken at its word, each length would be another chance to pass.
        if not is_thin or not passes(longest):
            return figures
        while (window := min(2 * window, longest)) < longest and not passes(window):
            pass
        step = (
            f"The window has too few people. With --window {window}, the last "
            f"{counted(window, self.calendar.unit)} are shown to be inside the tolerance, taken "
            "together; a change in the latest of them may not show yet."
        )
        found = figures.with_details({"longer_window": window})
        return found.with_account(lambda said, _: replace(said, next_step=step))


def _looks_beyond(standing: ToleranceCheck) -> bool:
    """Whether some gap is shown to be real, and is estimated to be beyond the tolerance."""
    gaps, (lower, upper) = cast(Tested, standing.bounds).gaps, standing.tolerance.ends
    return bool((standing.differs & ((gaps < lower) | (gaps > upper))).any())


def _too_early(calendar: Calendar, of_outcomes: bool) -> Caveat:
    step = "Run it again when there is more of the log."
    if of_outcomes and calendar.outcome_after:
        ripe = max(
            calendar.starts[min(calendar.first_watched + 1, calendar.size)], calendar.watch_from
        )
        text = f"outcomes are pending: none matures before {written(ripe + calendar.outcome_after)}"
        return caveats.not_judged("pending", text, step)
    return caveats.not_judged(
        "new_watch", f"the new watch starts on {written(calendar.watch_from)}", step
    )

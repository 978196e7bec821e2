"""The audit of the recent window, which alone can say `within`, and can never say `violation`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.monitor.alarms import Watched
from evenhand.analyses.monitor.log import UNDATED, Log
from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.analyses.monitor.periods import Calendar, written
from evenhand.analyses.monitor.series import needs_outcomes, tolerance_of
from evenhand.data import Tally
from evenhand.decisions.judging import error_rate_caveats
from evenhand.decisions.rates import ALWAYS_SHOWN, measures_of
from evenhand.decisions.reading import Decision
from evenhand.errors import InputError
from evenhand.judge import (
    Claim,
    Draft,
    Figures,
    Grouping,
    Requirement,
    assess,
    caveats,
    groupings_of,
)
from evenhand.metrics import DECISION_CRITERIA
from evenhand.results import Caveat
from evenhand.wording import group_name, listed

# A fortune of so many periods' stakes is seldom seen while the gaps are well inside.
_RISING = np.log(10)
_KEEP_WATCHING = "Keep watching: if the gap is real, an alarm will follow."


def usable(log: Log, options: MonitorOptions) -> Log:
    """The people who have a day, a decision, their strata and some group."""
    has_group = np.any([log.codes(column) >= 0 for column in options.group], axis=0)
    return log.take(has_group & ~log.lacking(options.strata))


def grouped(
    log: Log, options: MonitorOptions, everyone: float
) -> tuple[Tally, Decision, list[Grouping]]:
    tally = log.tally(everyone - log.people.sum())
    outcome = log.outcome if options.outcome else None
    decision = Decision(
        None, log.decided, outcome, log.decided[:0], "", options.positive_is == "burden"
    )
    return tally, decision, groupings_of(tally, options, tally.weight * decision.favourable())


def recent_audit(
    log: Log,
    calendar: Calendar,
    options: MonitorOptions,
    whole: Sequence[Grouping],
    share: Mapping[Claim, float],
    of_outcomes: bool,
) -> Draft:
    """The criteria on decisions alone, or those that need outcomes; their windows may differ."""
    metrics = [name for name in ALWAYS_SHOWN if needs_outcomes(name) == of_outcomes]
    criteria = [name for name in options.criteria if DECISION_CRITERIA[name][0] in metrics]
    periods, limit = calendar.recent(of_outcomes), tolerance_of(metrics[0], options)

    def unjudged(why: Caveat) -> Draft:
        each = ((name, grouping.attributes) for grouping in whole for name in criteria)
        return Draft(figures=[Figures.not_judged(*one, limit.limit, why) for one in each])

    if not periods:
        return unjudged(_too_early(calendar, of_outcomes))
    span = calendar.span(periods)
    inside = log.take(
        (log.day >= calendar.starts[periods.start]) & (log.day < calendar.starts[periods.stop])
    )
    used, is_undated = usable(inside, options), log.day == UNDATED
    if not len(used.day):
        text = f"the log has nobody to compare from {span}"
        return unjudged(caveats.not_judged("empty_window", text, "Feed the rows of those days."))
    if of_outcomes and (used.outcome < 0).all():
        text = f"every outcome from {span} is pending"
        step = "Say how many days an outcome takes with --outcome-after, or feed those outcomes."
        return unjudged(caveats.not_judged("pending", text, step))
    # Undated people are taken to be spread over the log as the others are.
    everyone = inside.people.sum() * log.people.sum() / log.people[~is_undated].sum()
    try:
        tally, decision, groupings = grouped(used, options, everyone)
    except InputError:  # The whole log has passed every other check.
        text = f"nobody is in a reference group from {span}"
        return unjudged(caveats.not_judged("no_reference", text, "Feed the rows of those days."))
    measures, requirements = [], []
    for grouping in groupings:
        parts = grouping.parts(tally, options.strata)
        own = [
            m for s, part in parts for m in measures_of(tally, part, decision, s, metrics).values()
        ]
        measures += own
        requirements += [Requirement.on(n, DECISION_CRITERIA[n], own, limit) for n in criteria]
    found = assess(measures, requirements, options.level, share)
    losses = [
        inside.losses("missing decision", inside.lacking(options.strata), options.group),
        log.losses("missing time", is_undated, options.group),
    ]

    def doubts(figures: Figures) -> Iterator[Caveat]:
        judged = DECISION_CRITERIA[figures.criterion]
        yield from error_rate_caveats(tally, decision, judged, options.tolerance)
        (ever,), (now,) = (
            [each.groups for each in sets if each.attributes == figures.attributes]
            for sets in (whole, groupings)
        )
        if gone := [group_name(group) for group in ever if group not in now]:
            yield caveats.note("absent", f"this window has nobody in {listed(gone, 3)}")

    window = {"window": calendar.ends(periods)}
    figures = [each.with_caveats(*doubts(each)).with_details(window) for each in found.figures]
    for rows in losses:
        figures = [each.accounting_for(rows, options.min_size) for each in figures]
    return replace(found, figures=figures)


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


def without_alarm(figures: Figures, watches: Sequence[Watched]) -> Figures:
    """A window can hide a fall at its end, and a window beyond the limit is one look of many."""
    calendar, doubts = watches[0].calendar, []
    if figures.ruling.by_bounds == "violation":
        text = "this is one look among many, and the evidence over all of them raises no alarm yet"
        doubts.append(Caveat("one_look", text, ("violation",), _KEEP_WATCHING))
    if any(each.evidence[-1:].max(initial=-1) >= 0 for each in watches):
        last = calendar.called(calendar.size - 1)
        text = f"{last} is still open, and would raise an alarm as it stands"
        step = "Feed a later day; or if that period is complete, say so with --as-of."
        doubts.insert(0, Caveat("open_period", text, ("within", "violation"), step))
    elif figures.ruling.by_bounds == "within" and any(each.lately >= _RISING for each in watches):
        text = "the latest periods point to a gap beyond the tolerance"
        doubts.append(caveats.no_pass("rising", text, _KEEP_WATCHING))
    periods = calendar.recent(needs_outcomes(watches[0].metric))
    if not figures.bounds:
        return figures.with_caveats(*doubts)
    lead = f"There is no alarm. This speaks of {calendar.span(periods)}, taken together."
    return figures.with_caveats(*doubts).with_account(
        lambda said, _: replace(said, before=[lead], more=[] if doubts else said.more)
    )

"""Monitoring from end to end: take a piece in, test every period, and audit the recent ones."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.monitor import history, left_out, moved
from evenhand.analyses.monitor.alarms import SequentialTest, alarm_figures, raised
from evenhand.analyses.monitor.log import Log
from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.analyses.monitor.periods import PER_YEAR, Calendar, usual_window, written
from evenhand.analyses.monitor.recent import RecentWindow
from evenhand.analyses.monitor.series import KINDS, Series, needs_outcomes
from evenhand.analyses.monitor.state import State, opened, question_of, reopened, save
from evenhand.analyses.monitor.updating import acknowledged, recorded, taken_in
from evenhand.analyses.monitor.window import Window
from evenhand.core.errors import BadOptionsError, TooLargeError
from evenhand.core.messages import coded
from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.core.wording import as_stated, attributes_name, counted, listed, people
from evenhand.data import Dataset
from evenhand.data.conditions import source_column
from evenhand.data.days import days_of
from evenhand.judge import Claim, Comparisons, Draft, shares
from evenhand.judge.decisions.question import Question
from evenhand.judge.decisions.reading import check_strata
from evenhand.options import refuse_first

_MOST_COMPARISONS = 30_000_000
_FEW_FIGURES, _MOST_FIGURES = 2000, 200_000


def run(table: Dataset | None, options: MonitorOptions) -> Draft:
    if table is None:
        return _acknowledge_alone(options)
    options = _checked(table, options)
    with opened(options) as (state, held):
        if options.acknowledge is not None:
            state = acknowledged(state, held, options)
        state, log, said = taken_in(state, held, table, options)
        calendar = Calendar(
            options.period,
            int(log.days[0]),
            state.as_of,
            state.watch_from,
            options.outcome_after,
            options.window or usual_window(options.period),
        )
        question, warnings = question_of(state, options)
        found = _judged(log, calendar, options, question, state)
        # Findings answer for the people of their own periods, and not for the rows of this piece.
        excluded = list(left_out.excluded(table, log, calendar, options))
        figures = [
            replace(each.with_caveats(*said.caveats).without(*excluded), is_of_rows=False)
            for each in found.figures
        ]
        state, record = recorded(state, [each.finding() for each in figures])
        if options.state:
            save(options.state, state, log)
    return Draft(warnings=warnings) + said + record + replace(found, figures=figures)


def check(table: Dataset, options: MonitorOptions) -> None:
    days_of(table, str(_checked(table, options).time))


def _acknowledge_alone(options: MonitorOptions) -> Draft:
    if options.state is None:
        raise BadOptionsError("--acknowledge is about a state; name its file with --state")
    with reopened(options.state) as (before, log):
        state, record = recorded(acknowledged(before, log, options), [])
        save(options.state, state, log)
    count = sum(each.status == "standing" for each in before.alarms)
    headline = (
        f"{counted(count, 'alarm')} {'is' if count == 1 else 'are'} acknowledged. The new watch "
        f"starts on {written(state.watch_from)}, and nothing was judged."
    )
    return record + Draft(setup={"headline": headline, "is_record_only": True})


def _checked(table: Dataset, options: MonitorOptions) -> MonitorOptions:
    if not options.time:
        raise BadOptionsError("monitor needs --time, the column of each decision's date")
    time, options = table.column(options.time), table.complete(options)
    if table.rows_column:
        # A saved tally keeps its dates as a stratum.
        options = replace(
            options, strata=tuple(s for s in options.strata if table.column(s) != time)
        )
    has_threshold = options.threshold is not None
    refuse_first(
        {
            "monitor needs --group, the column of groups to compare": not options.group,
            "--threshold needs --score, the column that it applies to": has_threshold
            and not options.score,
            "monitor needs --decision COL, or --score COL with --threshold X": not (
                options.decision or has_threshold
            ),
            "--decision and --threshold both say what was decided; keep one": options.decision
            and has_threshold,
            "--unique cannot tell who was in earlier pieces, since --state holds no rows; give "
            "--cluster in its place": options.unique and options.state,
            f"{table.name} is a tally of survey weights, and an alarm's promise needs exact counts "
            "of people; make it without --weight": options.weight,
            **{
                f"--criterion {name} needs outcomes; add --outcome": not options.outcome
                for name in options.criterion
                if needs_outcomes(DECISION_CRITERIA[name][0])
            },
        }
    )
    if not options.state:
        options.refuse(["overlap", "acknowledge"], "is about a state; name its file with --state")
    if not options.outcome:
        options.refuse(["outcome_after"], "is about outcomes; name their column with --outcome")
    check_strata(table, options)
    roles = {time: "the time"} | {table.column(name): "a stratum" for name in options.strata}
    flags = {"the decision": options.decision, "the outcome": options.outcome}
    roles |= {source_column(table, spec): role for role, spec in flags.items() if spec}
    for name in (name for name in options.group if table.column(name) in roles):
        raise BadOptionsError(
            f'"{name}" is both a --group and {roles[table.column(name)]}; give --group a column '
            "that describes people, such as their sex"
        )
    return options


def _check_size(series: Series) -> None:
    periods, strata, groups = series.shape
    pairs = groups * max(min(2 * int(series.grouping.anchors.sum()), groups), KINDS)
    if periods * strata * pairs > _MOST_COMPARISONS:
        raise TooLargeError(
            f"{attributes_name(series.grouping.attributes)} has {groups:,} groups, too many to "
            f"watch over {counted(periods, 'period')}"
            + (f" in {strata:,} strata" if series.strata else "")
            + "; give a --reference, a lower --depth or a longer --period"
        )


def _judged(
    log: Log,
    calendar: Calendar,
    options: MonitorOptions,
    question: Question,
    state: State,
) -> Draft:
    repeats = state.repeats
    every = Window(log, calendar, range(calendar.size), options).series
    for series in every.values():
        _check_size(series)
    asked = [
        (name, Claim(attributes, metric))
        for name in options.criteria
        for attributes in every
        for metric in question.metrics(name)
    ]
    share = shares(asked, options.primary)
    # A rate that is held to two tolerances gives half of its share to each.
    scales = Counter(metric for metric, _ in question.every_limit)
    watches = {
        (attributes, metric, limit): SequentialTest(
            series, metric, limit, calendar, options, alpha, state.head_start
        )
        for attributes, series in every.items()
        for metric, limit in question.every_limit
        for alpha in [(1 - options.level) * share[Claim(attributes, metric)] / scales[metric]]
    }
    whole = {attributes: series.grouping for attributes, series in every.items()}
    recents = [
        RecentWindow(log, calendar, options, question, whole, share, repeats, of_outcomes)
        for of_outcomes in ([False, True] if options.outcome else [False])
    ]
    changes: dict[str, list[moved.Drift]] = {}

    def moved_since(periods: range) -> list[moved.Drift]:
        if (day := calendar.names[periods.start]) not in changes:
            changes[day] = moved.changes(log, calendar, periods, options)
        return changes[day]

    def judged(recent: RecentWindow, window: Comparisons) -> Comparisons:
        own = [watches[window.attributes, *each] for each in question.limits(window.criterion)]
        # An alarm must hold even if all the rows of one person say the same.
        sure = [replace(each, rows_each=repeats.rows_each) for each in own] if repeats else own
        strongest = max(each.evidence[: each.finished].max(initial=-np.inf) for each in sure)
        details = {"evidence": float(np.exp(min(strongest, 700)))}
        window = recent.without_alarm(window, own)
        if not (alarms := raised(sure) or raised(own)):
            return recent.with_longer_window(window, own).with_details(details)
        grouping, periods = own[0].series.grouping, alarms[0].periods
        covered = grouping.people[grouping.judged].sum() / grouping.everyone
        figures = alarm_figures(window.criterion, alarms, covered)
        figures = Window(log, calendar, periods, options).accounted(figures, question)
        if alarms[0].watched not in sure:
            # An alarm has no ordinary interval to widen, so the judge will rule this one out.
            figures = replace(figures, repeats=repeats)
        more = [moved.sentence(moved_since(periods))]
        if figures.ruling.verdict == "violation" and window.ruling.verdict == "within":
            span = calendar.span(recent.periods)
            more.append(
                f"From {span} alone the gaps are inside, but an alarm stands until acknowledged."
            )
        return figures.with_sentences(*more).with_details(details)

    def order(each: Comparisons) -> tuple[int, int]:
        return len(each.attributes), options.criteria.index(each.criterion)

    figures = sorted((judged(r, each) for r in recents for each in r.draft.figures), key=order)
    if not changes and calendar.recent(False):
        moved_since(calendar.recent(False))
    return replace(
        sum((each.draft for each in recents), Draft()),
        setup={
            "as_of": written(calendar.as_of),
            "window": calendar.window,
            "recent_periods": [calendar.ends(each.periods) for each in recents if each.periods],
            **question.setup,
        },
        unused=question.unused(),
        reading=[*_reading(log, calendar, options), question.reading],
        assumptions=list(_assumptions(options)),
        warnings=list(_warnings(log, calendar, options)),
        figures=figures,
        tables=list(moved.tables(*next(iter(changes.items()), ("", [])))),
    ) + _by_period(every, figures, calendar, options, question)


def _by_period(
    every: Mapping[tuple[str, ...], Series],
    figures: Sequence[Comparisons],
    calendar: Calendar,
    options: MonitorOptions,
    question: Question,
) -> Draft:
    judged = list(dict.fromkeys(metric for metric, _ in question.every_limit))
    metrics = dict.fromkeys(
        ["selection_rate", *judged, *(["base_rate"] if options.outcome else [])]
    )
    shown = [each for each in every.values() if each.grouping.groups]
    each_period = sum(len(s.grouping.groups) * (len(s.strata) + 1) for s in shown) * len(metrics)
    if options.strata:
        shown = [each for series in shown for each in (series.pooled, series)]
    few, most = (each // each_period for each in (_FEW_FIGURES, _MOST_FIGURES))
    wanted = options.history or max(min(2 * PER_YEAR[calendar.unit] + 2, most), few, 1)
    first = max(calendar.size - wanted, 0)
    cut = f"Figures by {calendar.unit} are listed from {calendar.names[first]} on (--history)."
    cited = [(each.finding(), every[each.attributes]) for each in figures]
    return Draft(
        estimates=[
            e for s in shown for m in metrics for e in history.estimates(s, m, calendar, first)
        ],
        gaps=[
            gap
            for series in shown
            for metric, limit in question.every_limit
            for gap in history.gaps(series, metric, limit.contrast, calendar, first)
        ],
        tables=[history.timeline(cited, calendar, first)],
        reading=[cut] if first else [],
    )


def _reading(log: Log, calendar: Calendar, options: MonitorOptions) -> Iterator[str]:
    yield (
        f"The {'state' if options.state else 'log'} holds {people(log.people.sum())} from "
        f"{written(log.days[0])} to {written(log.days[-1])}. Alarms rest on the "
        f"{counted(max(calendar.size - 1 - calendar.first_watched, 0), calendar.unit)} that ended "
        f"before {calendar.names[calendar.size - 1]}"
        + (
            f", in the watch that starts on {written(calendar.watch_from or 1)}"
            if calendar.watch_from
            else ""
        )
        + "."
    )
    if periods := calendar.recent(False):
        yield (
            f"Figures without a period are of {calendar.span(periods)}, pooled. Findings compare "
            f"groups within each {calendar.unit}, and average by Mantel–Haenszel weights."
        )
    if options.outcome_after:
        pending = calendar.names[calendar.finished(True)]
        periods = calendar.recent(True)
        theirs = f", so error rates are of {calendar.span(periods)}" if periods else ""
        yield f"Outcomes from {pending} on are pending{theirs}."
    if options.strata:
        yield f"Groups are judged within each {listed(options.strata)}, not pooled."


def _assumptions(options: MonitorOptions) -> Iterator[str]:
    risk = as_stated(1 - options.level)
    whom = "Each row is another person, and people"
    if options.cluster:
        whom = f"The values of {options.cluster}"
    yield f"{whom} are independent draws. The settings were chosen before seeing the data."
    yield (
        f"While every {options.period}'s true gaps are inside the tolerance, the chance that this "
        f"watch ever raises an alarm is at most {risk}, however often one looks. Changing a "
        f"{options.period} after it was judged is a further look, which that does not cover."
    )
    yield (
        "The intervals of a window or of a period, and so `within`, hold for one look and not for "
        "all looks together."
    )
    if options.outcome:
        yield "The recorded outcomes are true, and were measured alike in every group."


def _warnings(log: Log, calendar: Calendar, options: MonitorOptions) -> Iterator[str]:
    if len(decided := np.unique(log.decided[log.decided >= 0])) == 1:
        yield coded(
            "one_decision",
            f"{'Every' if decided[0] else 'No'} decision is positive; check the column, its "
            "positive values or the threshold.",
        )
    if calendar.place(log.days[-1]) < calendar.size - 2:
        yield coded(
            "log_stale",
            f"The log has nobody after {written(log.days[-1])}; check that it is still being fed.",
        )
    is_due = (log.day >= calendar.begins) & (log.day < calendar.starts[calendar.shown(True)])
    if options.outcome and (lacking := log.people[is_due & (log.outcome < 0)].sum()):
        wait = (
            " If they are only pending, give --outcome-after." if not options.outcome_after else ""
        )
        yield coded(
            "outcomes_missing",
            f"The outcome of {people(lacking)} is missing. Alarms and intervals allow for any "
            f"outcomes that they had.{wait}",
        )

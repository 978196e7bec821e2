"""Monitoring from end to end: take a piece in, test every period, and audit the recent ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.monitor import history, moved
from evenhand.analyses.monitor.alarms import Watched, alarm_figures, raised
from evenhand.analyses.monitor.log import Log
from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.analyses.monitor.periods import PER_YEAR, Calendar, written
from evenhand.analyses.monitor.recent import grouped, recent_audit, usable, without_alarm
from evenhand.analyses.monitor.series import KINDS, Series, kind_of, needs_outcomes
from evenhand.analyses.monitor.state import opened, save
from evenhand.analyses.monitor.updating import acknowledged, recorded, taken_in
from evenhand.data import Dataset
from evenhand.data.conditions import source_column
from evenhand.decisions.reading import check_strata
from evenhand.errors import InputError
from evenhand.judge import Claim, Draft, Figures, shares
from evenhand.metrics import DECISION_CRITERIA
from evenhand.options import refuse_first
from evenhand.wording import attributes_name, counted, listed, people

_MOST_COMPARISONS = 30_000_000
_FEW_FIGURES, _MOST_FIGURES = 2000, 200_000


def run(table: Dataset, options: MonitorOptions) -> Draft:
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
            options.window or PER_YEAR[options.period] // 4,
        )
        found = _judged(log, calendar, options)
        state, record = recorded(state, [each.finding() for each in found.figures])
        if options.state:
            save(options.state, state, log)
    return said + record + found


def _checked(table: Dataset, options: MonitorOptions) -> MonitorOptions:
    if not options.time:
        raise InputError("monitor needs --time, the column of each decision's date")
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
            "--unique cannot tell who was in earlier pieces, since --state holds no rows; remove "
            "repeats as you export": options.unique and options.state,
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
        raise InputError(
            f'"{name}" is both a --group and {roles[table.column(name)]}; give --group a column '
            "that describes people, such as their sex"
        )
    return options


def _series(log: Log, calendar: Calendar, options: MonitorOptions) -> Iterator[Series]:
    used = usable(log, options)
    tally, decision, groupings = grouped(used, options, log.people.sum())
    strata, stratum = tally.combinations(options.strata) if options.strata else ([], 0)
    row = calendar.place(used.day) * max(len(strata), 1) + stratum
    for grouping in groupings:
        shape = calendar.size, max(len(strata), 1), len(grouping.groups), KINDS
        pairs = shape[2] * max(min(2 * int(grouping.anchors.sum()), shape[2]), KINDS)
        if shape[0] * shape[1] * pairs > _MOST_COMPARISONS:
            raise InputError(
                f"{attributes_name(grouping.attributes)} has {shape[2]:,} groups, too many to "
                f"watch over {counted(shape[0], 'period')}"
                + f" in {shape[1]:,} strata" * bool(strata)
                + "; give a --reference, a lower --depth or a longer --period"
            )
        place = (row * shape[2] + grouping.index) * KINDS + kind_of(used.decided, used.outcome)
        known = grouping.index >= 0
        cells = np.bincount(place[known], used.people[known], int(np.prod(shape))).astype(float)
        yield Series(
            grouping, strata, cells.reshape(shape), decision.is_burden, (1 - options.level) / 2
        )


def _judged(log: Log, calendar: Calendar, options: MonitorOptions) -> Draft:
    every = {each.grouping.attributes: each for each in _series(log, calendar, options)}
    asked = [
        (name, Claim(attributes, metric))
        for name in options.criteria
        for attributes in every
        for metric in DECISION_CRITERIA[name]
    ]
    share = shares(asked, options.primary)
    watches = {
        claim: Watched(every[claim.attributes], claim.metric, calendar, options, alpha)
        for claim, part in share.items()
        for alpha in [(1 - options.level) * part]
    }
    groupings = [each.grouping for each in every.values()]
    recent = recent_audit(log, calendar, options, groupings, share, False)
    if options.outcome:
        recent += recent_audit(log, calendar, options, groupings, share, True)
    changes: dict[str, list[moved.Change]] = {}

    def moved_since(periods: range) -> list[moved.Change]:
        if (day := calendar.names[periods.start]) not in changes:
            changes[day] = moved.changes(log, calendar, periods, options)
        return changes[day]

    def judged(window: Figures) -> Figures:
        own = [watches[Claim(window.attributes, m)] for m in DECISION_CRITERIA[window.criterion]]
        strongest = max(each.evidence[: each.finished].max(initial=-np.inf) for each in own)
        details = {"evidence": float(np.exp(min(strongest, 700)))}
        if not (alarms := raised(own)):
            return without_alarm(window, own).with_details(details)
        grouping, periods = own[0].series.grouping, alarms[0].periods
        covered = grouping.people[grouping.judged].sum() / grouping.everyone
        figures = alarm_figures(window.criterion, alarms, covered)
        more = [moved.sentence(moved_since(periods))]
        if without_alarm(window, own).ruling.verdict == "within":
            span = calendar.span(calendar.recent(needs_outcomes(own[0].metric)))
            more.append(
                f"From {span} alone the gaps are inside, but an alarm stands until acknowledged."
            )
        return figures.with_sentences(*more).with_details(details)

    def order(each: Figures) -> tuple[int, int]:
        return len(each.attributes), options.criteria.index(each.criterion)

    figures = list(map(judged, sorted(recent.figures, key=order)))
    if not changes and calendar.recent(False):
        moved_since(calendar.recent(False))
    return replace(
        recent,
        setup={"as_of": written(calendar.as_of), "window": calendar.window},
        reading=list(_reading(log, calendar, options)),
        assumptions=list(_assumptions(options)),
        warnings=list(_warnings(log, calendar, options)),
        figures=figures,
        tables=list(moved.tables(*next(iter(changes.items()), ("", [])))),
    ) + _by_period(every, figures, calendar, options)


def _by_period(
    every: Mapping[tuple[str, ...], Series],
    figures: Sequence[Figures],
    calendar: Calendar,
    options: MonitorOptions,
) -> Draft:
    judged = list(dict.fromkeys(m for name in options.criteria for m in DECISION_CRITERIA[name]))
    metrics = ["selection_rate", *judged, *["base_rate"] * bool(options.outcome)]
    shown = [each for each in every.values() if each.grouping.groups]
    each_period = sum(len(s.grouping.groups) * (len(s.strata) + 1) for s in shown) * len(metrics)
    few, most = (each // each_period for each in (_FEW_FIGURES, _MOST_FIGURES))
    wanted = options.history or max(min(2 * PER_YEAR[calendar.unit] + 2, most), few, 1)
    first = max(calendar.size - wanted, 0)
    cut = f"Figures by {calendar.unit} are listed from {calendar.names[first]} on (--history)."
    cited = [(each.finding(), every[each.attributes]) for each in figures]
    return Draft(
        estimates=[
            e for s in shown for m in metrics for e in history.estimates(s, m, calendar, first)
        ],
        gaps=[gap for s in shown for m in judged for gap in history.gaps(s, m, calendar, first)],
        tables=[history.timeline(cited, calendar, first)],
        reading=[cut] * bool(first),
    )


def _reading(log: Log, calendar: Calendar, options: MonitorOptions) -> Iterator[str]:
    yield (
        f"The {'state' if options.state else 'log'} holds {people(log.people.sum())} from "
        f"{written(log.days[0])} to {written(log.days[-1])}. Alarms rest on the "
        f"{counted(max(calendar.size - 1 - calendar.first_watched, 0), calendar.unit)} that ended "
        f"before {calendar.names[calendar.size - 1]}"
        + f", in the watch that starts on {written(calendar.watch_from or 1)}"
        * bool(calendar.watch_from)
        + "."
    )
    if periods := calendar.recent(False):
        yield f"Figures without a period are of {calendar.span(periods)}."
    if options.outcome_after:
        pending = calendar.names[calendar.finished(True)]
        periods = calendar.recent(True)
        theirs = f", so error rates are of {calendar.span(periods)}" if periods else ""
        yield f"Outcomes from {pending} on are pending{theirs}."
    if options.strata:
        yield f"Groups are judged within each {listed(options.strata)}, not pooled."


def _assumptions(options: MonitorOptions) -> Iterator[str]:
    risk = f"{100 * (1 - options.level):g}%"
    yield "People are independent draws, and the settings were chosen before seeing the data."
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
        yield (
            f"{'Every' if decided[0] else 'No'} decision is positive; check the column, its "
            "positive values or the threshold."
        )
    if calendar.place(log.days[-1]) < calendar.size - 2:
        yield f"The log has nobody after {written(log.days[-1])}; check that it is still being fed."
    is_due = (log.day >= calendar.begins) & (log.day < calendar.starts[calendar.shown(True)])
    if options.outcome and (lacking := log.people[is_due & (log.outcome < 0)].sum()):
        wait = " If they are only pending, give --outcome-after." * (not options.outcome_after)
        yield (
            f"The outcome of {people(lacking)} is missing. Alarms and intervals allow for any "
            f"outcomes that they had.{wait}"
        )

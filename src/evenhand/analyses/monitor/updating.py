"""One run's effect on the state: a piece taken in, alarms acknowledged, and the record kept."""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from evenhand.analyses.monitor.feeding import Revision, fed, revisions
from evenhand.analyses.monitor.log import Log
from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.analyses.monitor.periods import first_day, period_of, written
from evenhand.analyses.monitor.reading import read_piece
from evenhand.analyses.monitor.state import Raised, State
from evenhand.core.errors import BadDataError, BadOptionsError, BadValueError, InputError
from evenhand.core.messages import coded
from evenhand.core.results import Cell, Finding, Repeats, Table
from evenhand.core.wording import attributes_name, group_name, listed, spoken
from evenhand.data import Dataset
from evenhand.data.values.dates import ordinal, read_day
from evenhand.judge import Draft, caveats

_LONGEST_SILENCE = 5 * 366


def acknowledged(state: State, held: Log | None, options: MonitorOptions) -> State:
    """The new watch starts with the first period of which nothing has been seen."""
    if held is None or not any(each.status == "standing" for each in state.alarms):
        raise BadOptionsError(
            f"{options.state} has no alarm to acknowledge; leave out --acknowledge"
        )
    alarms = [
        replace(each, status="acknowledged", note=options.acknowledge)
        if each.status == "standing"
        else each
        for each in state.alarms
    ]
    unit = state.settings["period"]
    start = first_day(period_of(held.days[-1], unit) + 1, unit)
    return replace(state, alarms=alarms, watch_from=int(start))


def taken_in(
    state: State, held: Log | None, table: Dataset, options: MonitorOptions
) -> tuple[State, Log, Draft]:
    """The state with this table in it, its log, and what there is to say of the step."""
    piece = read_piece(table, options, state.date_orders, continues=held is not None)
    new, as_of = piece.log, _as_of(piece.log, piece.date_orders, table.name, options)
    held = held or new.take(slice(0))
    said = Draft(rows=piece.rows, reading=piece.reading, warnings=piece.warnings)
    if column := piece.checks.counts:
        said += Draft(caveats=[caveats.counts_taken_for_people(column)])
    counts = repr(new.labels).encode() + new.keys.tobytes() + new.people.tobytes()
    mark = hashlib.sha256(table.fingerprint().encode() + counts).hexdigest()[:16]
    # A remote table's fingerprint says nothing of its rows.
    is_sure = options.overlap == "add" or not table.fingerprint().startswith("schema:")
    if mark in state.fed and is_sure and options.overlap != "replace":
        log = held
        said += Draft(
            warnings=[
                coded("fed_before", f"{table.name} was fed before, so nobody is counted again.")
            ]
        )
    else:
        held, log = fed(held, new, options.overlap, table.name)
        said += _revised(revisions(held, new, log, options.period), state, options.period)
    as_of = max(as_of, state.as_of)
    days = np.append(log.days, as_of)
    if (silence := np.diff(days)).max() > _LONGEST_SILENCE:
        before, after = map(written, days[silence.argmax() :][:2])
        raise BadDataError(
            f"{table.name}: nothing is dated between {before} and {after}, so one of these is "
            f'likely wrong; correct it, or name it as no date with --missing "{options.time}=DATE"'
        )
    orders = piece.date_orders if len(piece.date_orders) < 3 else state.date_orders
    marks = state.fed if mark in state.fed else [*state.fed, mark]
    added = (log.people.sum() - held.people.sum()) / new.people.sum()
    repeats = _repeats(state.repeats, piece.checks.repeats, max(float(added), 0))
    return replace(state, as_of=as_of, date_orders=orders, fed=marks, repeats=repeats), log, said


def _repeats(before: Repeats | None, found: Repeats | None, added: float) -> Repeats | None:
    """People who come back within a piece come back between pieces too, which no state can see.

    If they do so at random, a person's further rows are those of each piece, summed over the
    pieces. `added` is the share of this one that is new.
    """
    if before is None or found is None:
        return before or found
    further = (found.rows_each - 1) * added if found.column else 0
    return Repeats(max(before.rows_each + further, found.rows_each), found.column)


def _as_of(new: Log, orders: Sequence[str], name: str, options: MonitorOptions) -> int:
    last = int(new.days[-1])
    if options.as_of is None:
        return last
    try:
        given = ordinal(read_day(options.as_of.removesuffix(" 00:00:00"), orders, "--as-of"))
    except InputError:
        raise BadValueError(
            f'--as-of cannot be "{options.as_of}"; give a day such as 2026-12-31'
        ) from None
    if given < last:
        raise BadValueError(
            f"{name} has rows dated {written(last)}, after --as-of {written(given)}; give the day "
            "on which the log was exported"
        )
    return given


def _revised(found: Sequence[Revision], state: State, unit: str) -> Draft:
    if not found:
        return Draft()
    columns = ("period", "people_before", "people", "outcomes_before", "outcomes")
    rows: list[list[Cell]] = [
        [written(r.period), r.before[0], r.after[0], r.before[1], r.after[1]] for r in found
    ]
    table = Table(name="revised", title="Periods that this run revised", columns=columns, rows=rows)
    names = listed([str(row[0]) for row in rows])
    if period_of(found[0].period, unit) == period_of(state.as_of, unit):
        return Draft(reading=[f"The {unit} of {names} was open, and is revised."], tables=[table])
    text = coded(
        "periods_revised",
        f"Rows or outcomes came for periods already seen, which are revised: {names}.",
    )
    return Draft(warnings=[text], tables=[table])


def recorded(state: State, findings: Sequence[Finding]) -> tuple[State, Draft]:
    """The record of alarms. One that corrected data no longer support stays in it, as withdrawn."""
    now = {(each.criterion, each.attributes): each for each in _raised(findings)}
    standing = [each for each in state.alarms if each.status == "standing"]
    gone = [each for each in standing if (each.criterion, each.attributes) not in now]
    past = [each for each in state.alarms if each.status != "standing"]
    alarms = [*past, *(replace(each, status="withdrawn") for each in gone), *now.values()]
    table = Table(
        name="alarms",
        title="Alarms",
        columns=Raised.__struct_fields__,
        rows=[
            [
                a.criterion,
                attributes_name(a.attributes),
                a.group,
                a.reference,
                a.alarm,
                a.onset,
                a.status,
                a.note,
            ]
            for a in alarms
        ],
    )
    warnings = [
        coded(
            "alarm_withdrawn",
            f"The alarm of {each.alarm} on {spoken(each.criterion)} by "
            f"{attributes_name(each.attributes)} is withdrawn: the log no longer supports it.",
        )
        for each in gone
    ]
    return replace(state, alarms=alarms), Draft(tables=[table], warnings=warnings)


def _raised(findings: Sequence[Finding]) -> Iterator[Raised]:
    for each in findings:
        if each.alarm and each.onset and each.worst:
            yield Raised(
                criterion=each.criterion,
                attributes=each.attributes,
                group=group_name(each.worst.group),
                reference=group_name(each.worst.reference),
                alarm=each.alarm,
                onset=each.onset,
            )

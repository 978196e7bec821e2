"""Reads a funnel as decisions: the whole, and then each step among those who reached it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np

from evenhand.core.errors import BadDataError, BadValueError, quoted
from evenhand.core.messages import coded
from evenhand.core.wording import people
from evenhand.data import Dataset, Flag, Label, Query, Tally
from evenhand.data.days import holds_dates
from evenhand.data.values.flags import split_values
from evenhand.data.values.words import spelling_key
from evenhand.data.where import as_name
from evenhand.judge.decisions.pending import Waits, export_day
from evenhand.judge.decisions.reading import Decision
from evenhand.stats.arrays import Ints, Mask

_STAGE, _START = "stage", "the start"
Step = tuple[int, int]


@dataclass(frozen=True)
class _Funnel:
    query: Query
    tally: Tally
    names: Sequence[str]
    progress: Callable[[Tally], tuple[Ints, Mask]]
    """For each cell, the furthest stage reached, and whether the next is blank."""
    too_recent: dict[Step, str] = field(default_factory=dict)
    """For some steps, the flag of the people who began them too recently to have finished."""


def _steps(stages: int) -> list[Step]:
    """The whole, and then each step."""
    return [(0, stages - 1), *pairwise(range(stages))]


def read_stages(table: Dataset, options: Any) -> tuple[Query, Tally, list[Decision]]:
    (first, *more), read = options.stages, _by_columns
    stages: Sequence[str] = options.stages
    if not more and (named := table.split(first, "=")):
        read, stages = _by_status, (named[0], *split_values(named[1]))
    elif not more:
        stages = split_values(first)
    funnel = read(table, stages, options)
    tally, names = funnel.tally, funnel.names
    if len(names) < 3 or len(set(map(spelling_key, names))) < len(names):
        raise BadValueError(
            "--stages needs two steps or more, each stage once and in order, as in "
            "status=applied,screened,offered; for one step, use --decision"
        )

    def decided(cells: Tally | None, start: int, end: int) -> tuple[Ints, Mask]:
        """The step's decisions, and who should have one and does not."""
        if cells is None:
            return np.zeros(0, np.int64), np.zeros(0, bool)
        reached, is_blank = funnel.progress(cells)
        takes_part = reached >= start
        if flag := funnel.too_recent.get((start, end)):
            takes_part &= cells.flags[flag] != 1
        lacking = takes_part & is_blank & (reached < end)
        return np.where(takes_part & ~lacking, reached >= end, -1), lacking

    decisions = []
    for start, end in _steps(len(names)):
        own, lacking = decided(tally, start, end)
        decision = Decision(
            target=f"{names[start]} to {names[end]}",
            decided=own,
            outcome=None,
            unknown_decided=decided(tally.unknown, start, end)[0],
            meaning=f"a person goes from {names[start]} to {names[end]}",
            is_burden=False,
            lacking=lacking,
        )
        decisions.append(decision)
    return funnel.query, tally, decisions


def _by_status(table: Dataset, stages: Sequence[str], options: Any) -> _Funnel:
    column, *names = stages
    query = Query(table, options, labels={_STAGE: Label(column, required=True, is_result=True)})
    tally, keys = query.tally(), [spelling_key(name) for name in names]
    values = tally.labels[_STAGE].values
    if others := [value for value in values if spelling_key(value) not in keys]:
        raise BadDataError(
            f'"{column}" has {quoted(others)}, which --stages does not list; say how far those '
            f'people got, as in --recode "{column}:{others[0]}={names[0]}", or leave them out '
            f'with --missing "{column}={others[0]}"'
        )
    places = np.array([*(keys.index(spelling_key(value)) for value in values), -1])
    unseen = [name for at, name in enumerate(names) if at not in places]
    notes = (
        [coded("stage_empty", f'Nobody\'s furthest stage in "{column}" is {quoted(unseen)}.')]
        if unseen
        else []
    )

    def progress(cells: Tally) -> tuple[Ints, Mask]:
        return places[cells.labels[_STAGE].codes], np.zeros(len(cells), bool)

    return _Funnel(query, replace(tally, warnings=(*tally.warnings, *notes)), names, progress)


def _by_columns(table: Dataset, stages: Sequence[str], options: Any) -> _Funnel:
    """A stage's column says yes or no, or holds the date on which it was reached."""
    flags, names, dated = {}, [_START], {}
    for at, spec in enumerate(stages):
        column = table.find(spec)
        if column and holds_dates(table, column):
            spec, dated[at] = f"{as_name(column)} is not missing", column
        flags[f"stage {at + 1}"] = Flag(spec, required=False)
        names.append(column or spec)
    cut_offs = _cut_offs(table, options, dated, len(stages))
    recent = {
        f"recent {first + 1}-{last + 1}": Flag(f"{as_name(dated[first])} > '{day}'", False, True)
        for (first, last), day in cut_offs.items()
    }
    query = Query(table, options, flags=flags | recent)
    tally = query.tally()
    marks = np.array([tally.flags[name] for name in flags])
    _check_order(names[1:], (marks == 1) @ tally.count)
    # A column without a single "no" has blanks for it. Elsewhere a blank is still to be decided.
    may_be_open = np.append((marks == 0).any(axis=1), False)
    skip = int((marks[0] == 1).all())

    def progress(cells: Tally) -> tuple[Ints, Mask]:
        own = np.array([*(cells.flags[name] for name in flags), np.zeros(len(cells))])
        reached = ((own == 1) * np.arange(1, len(own) + 1)[:, None]).max(axis=0, initial=0)
        is_blank = own[reached, np.arange(len(cells))] < 0
        return reached - skip, is_blank & may_be_open[reached]

    reached, is_open = progress(tally)
    notes = []
    if leapt := tally.count[(marks == 1).sum(axis=0) < reached + skip].sum():
        notes.append(
            coded(
                "stage_skipped",
                f"A stage was skipped by {people(leapt)}, who count as having passed it.",
            )
        )
    if waiting := tally.count[is_open].sum():
        notes.append(
            coded(
                "stage_pending",
                f"The next stage is blank for {people(waiting)}, who count as still waiting: they "
                "are in neither that step nor the whole.",
            )
        )
    flag_of, too_recent = dict(zip(cut_offs, recent, strict=True)), {}
    for start, end in _steps(len(names) - skip):
        columns = max(start + skip - 1, 0), end + skip - 1
        if flag := flag_of.get(columns):
            too_recent[start, end] = flag
            notes.append(
                coded(
                    "stage_pending",
                    f"From {dated[columns[0]]} to {dated[columns[1]]}, the "
                    f"{people(tally.count[tally.flags[flag] == 1].sum())} who began after "
                    f"{cut_offs[columns]} are pending and are left out, since that step can take "
                    "longer than they have had. If all were decided, give the export's day as "
                    "--as-of.",
                )
            )
    tally = replace(tally, warnings=(*tally.warnings, *dict.fromkeys(notes)))
    return _Funnel(query, tally, names[skip:], progress, too_recent)


def _check_order(names: Sequence[str], reached: Ints) -> None:
    """Some skip a stage, so one may have fewer people than the next. The first has not."""
    if reached[0] < reached[-1]:
        order = ",".join(names[at] for at in np.argsort(-reached, kind="stable"))
        raise BadValueError(
            f'--stages begins with "{names[0]}", which {people(reached[0])} reached, and ends with '
            f'"{names[-1]}", which {reached[-1]:,} did; give them from first to last, as in '
            f'"{order}"'
        )


def _cut_offs(table: Dataset, options: Any, dated: dict[int, str], stages: int) -> dict[Step, date]:
    """For the steps between columns of dates that have one, the last day on which to begin."""
    steps = [step for step in _steps(stages) if step[0] < step[1] and set(step) <= dated.keys()]
    waits = {step: Waits.of(table, options, dated[step[0]], dated[step[1]]) for step in steps}
    if not waits:
        return {}
    today = max(each.last_day for each in waits.values())
    if options.as_of:
        today = export_day(table, dated[steps[0][0]], options.as_of)
    return {step: day for step, each in waits.items() if (day := each.cut_off(today))}

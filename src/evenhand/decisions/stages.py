"""Reads a funnel as decisions: the whole, and then each step among those who reached it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from evenhand.data import Dataset, Flag, Label, Query, Tally
from evenhand.data.days import holds_dates
from evenhand.data.values.flags import split_values
from evenhand.data.values.words import spelling_key
from evenhand.decisions.reading import Decision
from evenhand.errors import InputError, quoted
from evenhand.stats.arrays import Ints, Mask
from evenhand.wording import people

_STAGE, _START = "stage", "the start"
Progress = Callable[[Tally], tuple[Ints, Mask]]
"""For each cell, the furthest stage reached, and whether the next is still to be decided."""


def read_stages(table: Dataset, options: Any) -> tuple[Query, Tally, list[Decision]]:
    (first, *more), read = options.stages, _by_columns
    stages: Sequence[str] = options.stages
    if not more and (named := table.split(first, "=")):
        read, stages = _by_status, (named[0], *split_values(named[1]))
    elif not more:
        stages = split_values(first)
    query, tally, names, progress = read(table, stages, options)
    if len(names) < 3 or len(set(map(spelling_key, names))) < len(names):
        raise InputError(
            "--stages needs two steps or more, each stage once and in order, as in "
            "status=applied,screened,offered; for one step, use --decision"
        )

    def decided(cells: Tally | None, start: int, end: int) -> Ints:
        if cells is None:
            return np.zeros(0, np.int64)
        reached, is_open = progress(cells)
        return np.where(reached >= end, 1, np.where((reached < start) | is_open, -1, 0))

    return (
        query,
        tally,
        [
            Decision(
                target=f"{names[start]} to {names[end]}",
                decided=decided(tally, start, end),
                outcome=None,
                unknown_decided=decided(tally.unknown, start, end),
                meaning=f"a person goes from {names[start]} to {names[end]}",
                is_burden=False,
            )
            for start, end in [(0, len(names) - 1), *pairwise(range(len(names)))]
        ],
    )


def _by_status(
    table: Dataset, stages: Sequence[str], options: Any
) -> tuple[Query, Tally, Sequence[str], Progress]:
    column, *names = stages
    query = Query(table, options, labels={_STAGE: Label(column, required=True)})
    tally, keys = query.tally(), [spelling_key(name) for name in names]
    values = tally.labels[_STAGE].values
    if others := [value for value in values if spelling_key(value) not in keys]:
        raise InputError(
            f'"{column}" has {quoted(others)}, which --stages does not list; say how far those '
            f'people got, as in --recode "{column}:{others[0]}={names[0]}", or leave them out '
            f'with --missing "{column}={others[0]}"'
        )
    places = np.array([*(keys.index(spelling_key(value)) for value in values), -1])
    unseen = [name for at, name in enumerate(names) if at not in places]
    notes = [f'Nobody\'s furthest stage in "{column}" is {quoted(unseen)}.'] * bool(unseen)

    def progress(cells: Tally) -> tuple[Ints, Mask]:
        return places[cells.labels[_STAGE].codes], np.zeros(len(cells), bool)

    return query, replace(tally, warnings=(*tally.warnings, *notes)), names, progress


def _by_columns(
    table: Dataset, stages: Sequence[str], options: Any
) -> tuple[Query, Tally, Sequence[str], Progress]:
    """A stage's column says yes or no, or holds the date on which it was reached."""
    flags, names = {}, [_START]
    for at, spec in enumerate(stages):
        column = table.find(spec)
        if column and holds_dates(table, column):
            spec = '"{}" is not missing'.format(column.replace('"', '""'))
        flags[f"stages {at}"] = Flag(spec, required=False)
        names.append(column or spec)
    query = Query(table, options, flags=flags)
    tally = query.tally()
    marks = np.array(list(tally.flags.values()))
    # A column without a single "no" has blanks for it. Elsewhere a blank is still to be decided.
    may_be_open = np.append((marks == 0).any(axis=1), False)
    skip = int((marks[0] == 1).all())

    def progress(cells: Tally) -> tuple[Ints, Mask]:
        own = np.array([*cells.flags.values(), np.zeros(len(cells))])
        reached = ((own == 1) * np.arange(1, len(own) + 1)[:, None]).max(axis=0, initial=0)
        is_blank = own[reached, np.arange(len(cells))] < 0
        return reached - skip, is_blank & may_be_open[reached]

    reached, is_open = progress(tally)
    notes = []
    if leapt := tally.count[(marks == 1).sum(axis=0) < reached + skip].sum():
        notes.append(f"A stage was skipped by {people(leapt)}, who count as having passed it.")
    if waiting := tally.count[is_open].sum():
        notes.append(
            f"The next stage is blank for {people(waiting)}, who count as still waiting: they are "
            "in neither that step nor the whole."
        )
    return query, replace(tally, warnings=(*tally.warnings, *notes)), names[skip:], progress

"""Counts a table into a log, in one pass of whichever engine holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np

from evenhand.analyses.monitor.log import SUMS, UNDATED, Log
from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.data import Dataset, Flag, Label, Number, Query, Tally
from evenhand.data.days import read_days, spelt_days
from evenhand.data.values.dates import ordinal
from evenhand.decisions.reading import positive_when
from evenhand.results import Rows
from evenhand.stats.arrays import at_least

_TIME = "time"
_LARGEST_SCORE = 1e50


@dataclass(frozen=True, eq=False)
class Piece:
    log: Log
    rows: Rows
    date_orders: list[str]
    reading: list[str]
    warnings: list[str]


def read_piece(
    table: Dataset, options: MonitorOptions, date_orders: Sequence[str], continues: bool
) -> Piece:
    """Rows that lack a needed value stay in the log, so that any window can account for them."""
    time = spelt_days(table, str(options.time))
    tally = _count(table, options, time, continues, required=False)
    days, orders = read_days(table, str(options.time), tally.labels[_TIME].values, date_orders)
    ordinals = np.array([*map(ordinal, days), UNDATED])
    columns = [*options.group, *options.strata]

    def log_of(part: Tally) -> Log:
        decided = part.flags["decision"] if options.decision else part.keys["decision"]
        keys = [
            ordinals[part.labels[_TIME].codes],
            *(part.labels[column].codes for column in columns),
            np.nan_to_num(decided.astype(float), nan=-1),
            part.flags.get("outcome", np.full(len(part), -1)),
        ]
        labels = {column: tally.labels[column].values for column in columns}
        return Log(labels, np.array(keys, np.int64), np.array([part.weight, *part.sums.values()]))

    assert tally.unknown is not None
    log, rows = log_of(tally) + log_of(tally.unknown), tally.rows
    if log.lacking(options.strata).any():
        rows = _count(table, options, time, continues, required=True).rows
    # Findings answer for the people lost in their own window, and not for those of this file.
    rows = Rows(**{name: getattr(rows, name) for name in _ACCOUNT})
    warnings = list(dict.fromkeys([*tally.warnings, *table.warnings]))
    return Piece(log, rows, orders, _reading(table, tally, options), warnings)


_ACCOUNT = ("read", "used", "left_out", "people", "unknown", "incomplete", "steps")


def _count(
    table: Dataset, options: MonitorOptions, time: str, continues: bool, *, required: bool
) -> Tally:
    labels = {name: Label(name, required) for name in options.strata}
    labels[_TIME] = Label(time, required, many=True)
    flags = {"decision": Flag(options.decision, required, continues)} if options.decision else {}
    flags |= {"outcome": Flag(options.outcome, False, continues)} if options.outcome else {}
    numbers, keys, sums, score = {}, {}, {}, nw.col("score")
    if options.score:
        is_needed = required and not options.decision
        numbers["score"] = Number(options.score, allow_infinite=True, required=is_needed)
        is_finite = nw.when(score.abs() < _LARGEST_SCORE)
        terms = (
            nw.lit(1.0),
            score,
            score * score,
            score * score * score,
            (score * score) * (score * score),
        )
        sums = {n: is_finite.then(t).otherwise(0.0) for n, t in zip(SUMS[1:], terms, strict=True)}
        sums = {name: term * nw.col("count") for name, term in sums.items()}
    if not options.decision:
        keys["decision"] = at_least(score, options.threshold or 0)
    query = Query(table, replace(options, strata=()), labels=labels, flags=flags, numbers=numbers)
    return query.tally(keys, sums)


def _reading(table: Dataset, tally: Tally, options: MonitorOptions) -> list[str]:
    meaning = (
        positive_when(table, options.decision, tally.positive["decision"])
        if options.decision
        else f"{options.score} is at least {options.threshold:.12g}"
    )
    said = [f"A decision is positive when {meaning}, which is a {options.positive_is}."]
    if options.outcome:
        meaning = positive_when(table, options.outcome, tally.positive["outcome"])
        said.append(f"An outcome is positive when {meaning}.")
    return said

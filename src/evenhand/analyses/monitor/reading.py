"""Counts a table into a log, in one pass of whichever engine holds it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np

from evenhand.analyses.monitor.log import SUMS, UNDATED, Log
from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.core.messages import coded
from evenhand.core.results import Rows
from evenhand.core.wording import in_full, people
from evenhand.data import Dataset, Flag, Frame, Label, Number, Query, Tally
from evenhand.data.cells import factorize
from evenhand.data.days import read_days, spelt_days
from evenhand.data.deriving import Derived
from evenhand.data.row_checks import RowChecks, check_rows
from evenhand.data.values.dates import ordinal
from evenhand.data.values.matching import identifier
from evenhand.judge.decisions.reading import positive_when
from evenhand.stats.arrays import Ints, at_least

RANDOM_GROUPS = 256
"""A state holds no identifier, so its clusters are so many groups of them, drawn by a hash."""
_TIME, _CLUSTER, _NO_CLUSTER = "time", "unit", "#"
_LARGEST_SCORE = 1e50


@dataclass(frozen=True, eq=False)
class LogExtract:
    """One table read as a log, with the account of its rows."""

    log: Log
    rows: Rows
    checks: RowChecks
    date_orders: list[str]
    reading: list[str]
    warnings: list[str]


def read_piece(
    table: Dataset, options: MonitorOptions, date_orders: Sequence[str], continues: bool
) -> LogExtract:
    """Rows that lack a needed value stay in the log, so that any window can account for them."""
    time = spelt_days(table, str(options.time))
    tally = _count(table, options, time, continues)
    assert tally.unknown is not None
    parts = [tally, tally.unknown]
    if any((tally.unknown.labels[name].codes < 0).any() for name in (_TIME, *options.strata)):
        # A query forgets a day or a stratum in which nobody has a group, unless it has no groups.
        parts = [_count(table, options, time, continues, by_group=False)]
    days, orders = read_days(table, str(options.time), parts[0].labels[_TIME].values, date_orders)
    ordinals = np.array([*map(ordinal, days), UNDATED])
    labels = {name: parts[0].labels[name].values for name in (*options.group, *options.strata)}

    def keys_of(part: Tally) -> list[Ints]:
        decided = part.flags["decision"] if options.decision else part.keys["decision"]
        return [
            ordinals[part.labels[_TIME].codes],
            *(part.labels[column].codes for column in labels),
            np.nan_to_num(decided.astype(float), nan=-1),
            part.flags.get("outcome", np.full(len(part), -1)),
        ]

    keys = np.hstack([np.array(keys_of(part), np.int64) for part in parts])
    sums = np.hstack([[part.weight, *part.sums.values()] for part in parts])
    warnings = [*tally.warnings, *table.warnings]
    if options.cluster:
        unit = _units(np.concatenate([part.keys[_CLUSTER] for part in parts]), bool(options.state))
        keys = np.insert(keys, -2, unit, axis=0)
        if alone := sums[0, unit < 0].sum():
            warnings.append(
                coded(
                    "cluster_missing",
                    f'"{options.cluster}" is missing for {people(alone)}; each is taken as a '
                    "cluster of its own.",
                )
            )
    log, rows = Log(labels, keys, sums), tally.rows
    log += log.take(slice(0))
    if not log.is_complete(options.strata).all():
        rows = _count(table, options, time, continues, required=True).rows
    checks = check_rows(table, options, [rows.read, *log.people])
    return LogExtract(log, rows, checks, orders, _reading(table, tally, options), warnings)


def _units(identifiers: Any, is_kept: bool) -> Ints:
    """A number for each cluster, or for one that a state will keep, that of its random group."""
    names, places = factorize(identifiers)
    numbers = np.arange(len(names))
    if is_kept:
        # A column of whole numbers is one of floats in a piece that has a blank.
        digests = (hashlib.sha256(name.removesuffix(".0").encode()).digest() for name in names)
        numbers = np.array([int.from_bytes(each) % RANDOM_GROUPS for each in digests])
    return np.where(identifiers == _NO_CLUSTER, -1, numbers[places])


def _marked(table: Dataset, name: str) -> str:
    """A derived column of identifiers in which none is missing, so that no row is left out."""

    def compute(frame: Frame, sources: list[str], target: str) -> Frame:
        text = identifier(frame, sources[0], table.missing).cast(nw.String).fill_null("")
        return frame.with_columns(nw.concat_str(nw.lit(_NO_CLUSTER), text).alias(target))

    return table.derive(f"the cluster in {name}", Derived([table.column(name)], compute))


def _count(
    table: Dataset,
    options: MonitorOptions,
    time: str,
    continues: bool,
    *,
    required: bool = False,
    by_group: bool = True,
) -> Tally:
    labels = {} if by_group else {name: Label(name, is_group=True) for name in options.group}
    labels |= {name: Label(name, required) for name in options.strata}
    labels[_TIME] = Label(time, required, many=True)
    flags = {"decision": Flag(options.decision, required, continues)} if options.decision else {}
    flags |= {"outcome": Flag(options.outcome, False, continues)} if options.outcome else {}
    ids = {_CLUSTER: _marked(table, options.cluster)} if options.cluster else {}
    keys = {name: nw.col(name) for name in ids}
    numbers, sums, score = {}, {}, nw.col("score")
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
    options = replace(options, group=options.group if by_group else (), strata=(), cluster=None)
    query = Query(table, options, labels=labels, flags=flags, numbers=numbers, ids=ids)
    return query.tally(keys, sums)


def _reading(table: Dataset, tally: Tally, options: MonitorOptions) -> list[str]:
    meaning = (
        positive_when(table, options.decision, tally.positive["decision"])
        if options.decision
        else f"{options.score} is at least {in_full(options.threshold or 0)}"
    )
    said = [f"A decision is positive when {meaning}, which is a {options.positive_is}."]
    if options.outcome:
        meaning = positive_when(table, options.outcome, tally.positive["outcome"])
        said.append(f"An outcome is positive when {meaning}.")
    return said

"""Reads the decisions and outcomes that the options name, as a flag on each cell of one tally."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import narwhals as nw
import numpy as np

from evenhand.core.errors import BadDataError, BadOptionsError, InputError, TooLargeError, quoted
from evenhand.core.wording import in_full
from evenhand.data import Dataset, Flag, Label, Labels, Number, Query, Tally
from evenhand.data.conditions import flag_column, source_column
from evenhand.data.grouping import as_number
from evenhand.data.values.words import spelling_key
from evenhand.judge.decisions.options import DecisionOptions
from evenhand.stats.arrays import Ints, Mask, at_least

MOST_CLASSES = 30
# Labels are keyed by group columns' names too, so these must be unlike any of them.
_DECIDED, _HAPPENED = "(decision)", "(outcome)"


@dataclass(frozen=True, eq=False)
class Decision:
    """One yes-or-no decision, with the outcomes beside it.

    For each cell: 1 positive, 0 negative, −1 missing.
    """

    target: str | None
    decided: Ints
    outcome: Ints | None
    unknown_decided: Ints
    """The same for the cells of people whose every group is unknown."""
    meaning: str
    is_burden: bool
    lacking: Mask | None = None
    """The cells that should have this decision and do not. By default, all that have none."""

    def favourable(self, decided: Ints | None = None) -> Mask:
        return np.asarray((self.decided if decided is None else decided) == 1 - self.is_burden)


def read_decisions(
    table: Dataset, options: DecisionOptions, labels: Mapping[str, Label] | None = None
) -> tuple[Query, Tally, list[Decision]]:
    """From --decision, or from --score and --threshold. A score alone makes no decision."""
    check_strata(table, options)
    specs = options.decisions
    is_single = len(specs) == 1
    names = ["decision"] if is_single else [f"decision{n}" for n in range(len(specs))]
    # Among several decisions, one that is missing does not remove the row from the others.
    flags = {n: Flag(d, required=is_single) for n, d in zip(names, specs, strict=True)}
    if options.outcome:
        flags["outcome"] = Flag(options.outcome, required=False)
    numbers = {} if specs else {"score": Number(str(options.score), allow_infinite=True)}
    is_cut = not specs and options.threshold is not None
    cut = {"decision": at_least(nw.col("score"), options.threshold or 0)} if is_cut else {}
    results = {f"share with a positive {name}": as_number(each) for name, each in cut.items()}
    query = Query(table, options, labels=labels, flags=flags, numbers=numbers, results=results)
    if not is_cut:
        tally = query.tally()
        meanings = [
            positive_when(table, spec, tally.positive[name])
            for name, spec in zip(names, specs, strict=True)
        ]
    else:
        tally = query.tally(keys=cut)
        names = ["decision"]
        meanings = [f"{options.score} is at least {in_full(options.threshold or 0)}"]
    decisions = [
        Decision(
            target=specs[place] if len(names) > 1 else None,
            decided=_flag(tally, name),
            outcome=tally.flags.get("outcome"),
            unknown_decided=_flag(tally.unknown, name),
            meaning=meaning,
            is_burden=options.positive_is == "burden",
        )
        for place, (name, meaning) in enumerate(zip(names, meanings, strict=True))
    ]
    return query, tally, decisions


def check_strata(table: Dataset, options: DecisionOptions) -> None:
    deciding = [source_column(table, spec) for spec in options.decisions]
    if options.score and options.threshold is not None:
        deciding.append(table.column(options.score))
    for name in options.strata:
        if table.column(name) in deciding:
            raise BadOptionsError(
                f'"{name}" makes the decision, so within its values groups cannot differ; '
                "give --strata a column that the decision should depend on, such as the job"
            )


def positive_when(table: Dataset, spec: str, values: Sequence[str]) -> str:
    """`status is "hired"`, or a condition's own text."""
    column = flag_column(table, spec)[0]
    return f"{column} is {quoted(values) or 'positive'}" if table.is_column(column) else column


def _flag(tally: Tally | None, name: str) -> Ints:
    if tally is None:
        return np.zeros(0, dtype=np.int64)
    return np.asarray(tally.flags[name] if name in tally.flags else tally.keys[name], np.int64)


def read_classes(table: Dataset, options: DecisionOptions) -> tuple[Query, Tally, list[Decision]]:
    """Each value of a many-valued decision against the rest."""
    check_strata(table, options)
    labels = {_DECIDED: Label(options.decision[0], required=True, is_result=True)}
    if options.outcome:
        labels[_HAPPENED] = Label(options.outcome, is_result=True)
    query = Query(table, options, labels=labels)
    tally = query.tally()
    classes = tally.labels[_DECIDED].values
    for each in (tally.labels[name] for name in labels):
        if len(each.values) > MOST_CLASSES:
            raise TooLargeError(
                f'"{each.column}" has {len(each.values):,} values ({quoted(each.values, 4)}), and '
                f"--each-class takes at most {MOST_CLASSES}; use --score, or --bins"
            )
    if options.outcome and all((_is(tally.labels[_HAPPENED], name) < 1).all() for name in classes):
        raise BadDataError(
            f'"{options.outcome}" has {quoted(tally.labels[_HAPPENED].values)}, and none of the '
            f"decision's classes ({quoted(classes)}); spell the classes alike in both columns"
        )
    # A class that occurs and is never predicted is the one that is missed most.
    predicted = set(map(spelling_key, classes))
    happened = tally.labels[_HAPPENED].values if options.outcome else ()
    classes += tuple(name for name in happened if spelling_key(name) not in predicted)
    decisions = [
        Decision(
            target=name,
            decided=_is(tally.labels[_DECIDED], name),
            outcome=_is(tally.labels[_HAPPENED], name) if options.outcome else None,
            unknown_decided=_is(tally.unknown.labels[_DECIDED], name)
            if tally.unknown
            else _flag(None, ""),
            meaning=f'{options.decision[0]} is "{name}"',
            is_burden=options.positive_is == "burden",
        )
        for name in classes
    ]
    return query, tally, decisions


def _is(labels: Labels, name: str) -> Ints:
    try:
        code = labels.find(name)
    except InputError:
        code = len(labels.values)
    return np.where(labels.codes < 0, -1, labels.codes == code)

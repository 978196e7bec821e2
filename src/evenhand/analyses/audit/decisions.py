"""Reads the decisions and outcomes that the options name, as a flag on each cell of one tally."""

from dataclasses import dataclass

import narwhals as nw
import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.data import Dataset, Flag, Label, Labels, Number, Query, Tally
from evenhand.errors import InputError, quoted
from evenhand.stats.arrays import Ints, Mask

MOST_CLASSES = 30
# Labels are keyed by group columns' names too, so these must be unlike any of them.
_DECIDED, _HAPPENED = "(decision)", "(outcome)"


@dataclass(frozen=True, eq=False)
class Decision:
    """For each cell: 1 positive, 0 negative, −1 missing."""

    target: str | None
    decided: Ints
    outcome: Ints | None
    unknown_decided: Ints
    """The same for the cells of people whose every group is unknown."""
    meaning: str
    is_burden: bool

    def favourable(self, decided: Ints | None = None) -> Mask:
        return np.asarray((self.decided if decided is None else decided) == 1 - self.is_burden)


def check_roles(options: AuditOptions) -> None:
    if not options.group:
        raise InputError("audit needs --group, the column of groups to compare")
    if options.threshold is not None and not options.score:
        raise InputError("--threshold needs --score, the column that it applies to")
    if not options.decision and not options.score:
        raise InputError("audit needs --decision COL, or --score COL with or without --threshold")
    if options.decision and options.threshold is not None:
        raise InputError("--decision and --threshold both say what was decided; keep one")
    if options.each_class and (len(options.decision) != 1 or options.score or options.certificate):
        raise InputError("--each-class takes one --decision, and no --score or --certificate")
    if "calibration" in options.criterion and not options.score:
        raise InputError("--criterion calibration needs --score, the column of scores")
    if not options.decision and options.threshold is None:
        for name in options.criterion:
            if name != "calibration":
                raise InputError(f"--criterion {name} needs decisions; add --threshold X")
    for name in options.strata:
        if name in options.group:
            raise InputError(f'"{name}" is both a --group and --strata; keep one')


def read_decisions(table: Dataset, options: AuditOptions) -> tuple[Query, Tally, list[Decision]]:
    deciding = [column_of(table, spec) for spec in options.decision]
    if options.score and options.threshold is not None:
        deciding.append(table.column(options.score))
    for name in options.strata:
        if table.column(name) in deciding:
            raise InputError(
                f'"{name}" makes the decision, so within its values groups cannot differ; '
                "give --strata a column that the decision should depend on, such as the job"
            )
    if options.each_class:
        return _read_classes(table, options)
    is_single = len(options.decision) == 1
    names = ["decision"] if is_single else [f"decision{n}" for n in range(len(options.decision))]
    # Among several decisions, one that is missing does not remove the row from the others.
    flags = {n: Flag(d, required=is_single) for n, d in zip(names, options.decision, strict=True)}
    if options.outcome:
        flags["outcome"] = Flag(options.outcome, required=False)
    query = Query(table, options, flags=flags) if options.decision else score_query(table, options)
    if options.threshold is None:
        tally = query.tally()
        meanings = [
            f"{column_of(table, spec)} is {quoted(tally.positive[name]) or 'positive'}"
            for name, spec in zip(names, options.decision, strict=True)
        ]
    else:
        tally = query.tally(keys={"decision": nw.col("score") >= options.threshold})
        names, meanings = ["decision"], [f"{options.score} is at least {options.threshold:.12g}"]
    decisions = [
        Decision(
            target=options.decision[place] if len(names) > 1 else None,
            decided=_flag(tally, name),
            outcome=tally.flags.get("outcome"),
            unknown_decided=_flag(tally.unknown, name),
            meaning=meaning,
            is_burden=options.positive_is == "burden",
        )
        for place, (name, meaning) in enumerate(zip(names, meanings, strict=True))
    ]
    return query, tally, decisions


def score_query(table: Dataset, options: AuditOptions) -> Query:
    flags = {"outcome": Flag(options.outcome, required=False)} if options.outcome else {}
    numbers = {"score": Number(str(options.score), allow_infinite=True)}
    return Query(table, options, flags=flags, numbers=numbers)


def column_of(table: Dataset, spec: str) -> str:
    """The column of `COL` or `COL=V,V`; its name may hold `=` itself."""
    names = {name.casefold(): name for name in table.columns}
    ends = [len(spec), *(at for at, character in enumerate(spec) if character == "=")]
    heads = (spec[:end].strip().casefold() for end in ends)
    return next((names[head] for head in heads if head in names), spec)


def _flag(tally: Tally | None, name: str) -> Ints:
    if tally is None:
        return np.zeros(0, dtype=np.int64)
    return np.asarray(tally.flags[name] if name in tally.flags else tally.keys[name], np.int64)


def _read_classes(table: Dataset, options: AuditOptions) -> tuple[Query, Tally, list[Decision]]:
    labels = {_DECIDED: Label(options.decision[0], required=True)}
    if options.outcome:
        labels[_HAPPENED] = Label(options.outcome)
    query = Query(table, options, labels=labels)
    tally = query.tally()
    classes = tally.labels[_DECIDED].values
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f'"{options.decision[0]}" has {len(classes):,} values ({quoted(classes, 4)}), and '
            f"--each-class takes at most {MOST_CLASSES}; use --score, or --bins"
        )
    if options.outcome and all((_is(tally.labels[_HAPPENED], name) < 1).all() for name in classes):
        raise InputError(
            f'"{options.outcome}" has {quoted(tally.labels[_HAPPENED].values)}, and none of the '
            f"decision's classes ({quoted(classes)}); spell the classes alike in both columns"
        )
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

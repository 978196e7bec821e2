"""A gap explained from the table alone: parts, the adjusted gap, and overlap."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from evenhand.analyses.explain import amounts, parts
from evenhand.analyses.explain.options import ExplainOptions
from evenhand.analyses.explain.overlap import Overlap, overlap_of
from evenhand.analyses.explain.pairs import Pair, groupings_by, means, set_aside
from evenhand.analyses.explain.verdict import ROBUST, adjusted_parity
from evenhand.causal.sample import Variable
from evenhand.data import Dataset, Flag, Number, People, Query, progress
from evenhand.data.banding import banded, is_amount
from evenhand.data.conditions import source_column
from evenhand.decisions.reading import positive_when
from evenhand.errors import InputError
from evenhand.judge import Draft, reading_of
from evenhand.results import Cell, Gap, Table
from evenhand.stats.arrays import Floats
from evenhand.stats.decomposition import oaxaca_blinder
from evenhand.stats.moments import LARGEST
from evenhand.wording import listed, percent

MOST_COLUMNS = 2000
_FEW_COMPARABLE = 0.9
_ASSUMED = (
    "The parts and the adjusted gap take each feature's effect to be a straight line, the same in "
    "both groups. The doubly robust gap does not, and is for the group's people who have "
    "comparable people in the reference."
)


def explain(table: Dataset, options: ExplainOptions) -> Draft:
    people, y, metric, what = _read(table, options)
    variables = {name: _variable(people.frame[name], options) for name in options.feature}
    if (width := sum(len(each.values) or 1 for each in variables.values())) > MOST_COLUMNS:
        name = max(variables, key=lambda name: len(variables[name].values))
        raise InputError(
            f'the features have {width:,} values, most of them in "{name}", and the limit is '
            f"{MOST_COLUMNS:,}; merge some with --recode, or leave that feature out"
        )
    explained = np.log(y) if options.log else y
    groupings = groupings_by(people, explained, options)
    pairs = Pair.all(people, groupings, options)
    bands = {name: banded(people.frame[name], options.categorical) for name in variables}
    found: dict[Pair, list[Gap]] = {}
    overlaps, rows = {}, []
    with progress("Explaining gaps", len(pairs)) as advance:
        for pair in pairs:
            overlaps[pair] = overlap_of(pair, explained, variables)
            found[pair] = [
                pair.raw_gap(explained),
                *_gaps(pair, explained, variables, overlaps[pair]),
            ]
            beside = {name: [pair.revealed_by(codes)] for name, codes in bands.items()}
            rows += parts.rows_of(pair, [gap for gap in found[pair] if gap.feature], beside)
            advance(1)
    gaps = [gap for own in found.values() for gap in own]
    tables = [parts.table_of(rows, (), "The parts and the adjusted gap add up to the raw gap.")]
    if options.amount:
        tables += amounts.tables(people, y, groupings, found)
    return Draft(
        rows=people.rows,
        setup={"headline": parts.headline(gaps, what)} if options.tolerance is None else {},
        reading=[f"Gaps are in {what}.", reading_of(groupings)[0]],
        assumptions=[_ASSUMED],
        warnings=[*people.warnings, *_warnings(found, overlaps), *set_aside(groupings)],
        estimates=list(means(people, groupings, metric, y, options.level)),
        gaps=gaps,
        figures=[adjusted_parity(each, found, overlaps, options) for each in groupings]
        if options.tolerance is not None
        else [],
        tables=[*tables, _overlap_table(overlaps)],
    )


def _read(table: Dataset, options: ExplainOptions) -> tuple[People, Floats, str, str]:
    """The people, each one's value, its metric, and what it is in words."""
    column = str(options.decision or options.amount or options.score)
    own = source_column(table, column) if options.decision else table.column(column)
    roles = {table.column(name): "a --group" for name in options.group} | {own: "what is explained"}
    for name in (name for name in options.feature if name in roles):
        raise InputError(f'"{name}" is {roles[name]}, so it cannot be a --feature; leave it out')
    role = "amount" if options.amount else "score"
    if options.decision:
        query = Query(table, options, flags={"decision": Flag(column)})
    else:
        query = Query(table, options, numbers={role: Number(column, -LARGEST, LARGEST)})
    people = query.collect(options.feature).complete(options.feature).one_by_one(options.seed)
    if options.decision:
        meaning = positive_when(table, column, people.positive["decision"])
        return (
            people,
            people.flags["decision"] * 1.0,
            "selection_rate",
            f"the share for whom {meaning}",
        )
    y = people.numbers[role]
    if options.threshold is not None:
        what = f"the share whose {column} is at least {options.threshold:.12g}"
        return people, (y >= options.threshold) * 1.0, "selection_rate", what
    if options.log and (y <= 0).any():
        raise InputError(
            f'{table.name}, row {people.row[y <= 0].min():,}: "{column}" is not above 0, so it has '
            f'no logarithm; leave out --log, or add --where "{column} > 0"'
        )
    return people, y, f"mean_{role}", f"mean {'log ' * options.log}{column}"


def _variable(column: "pd.Series[Any]", options: ExplainOptions) -> Variable:
    if is_amount(column, options.categorical):
        return Variable(numbers=column.to_numpy(float))
    if column.dtype.kind == "M":
        return Variable(numbers=((column - column.min()) / pd.Timedelta(days=1)).to_numpy(float))
    codes, values = column.astype(str).factorize(sort=True)
    return Variable(codes, tuple(values))


def _block(variable: Variable) -> Any:
    if variable.codes is None:
        values = variable.quantity
        return sparse.csr_array((values - values.mean())[:, None] * (np.ptp(values) > 0))
    people = np.arange(len(variable.codes))
    return sparse.csr_array((np.ones(len(people)), (people, variable.codes)))


def _gaps(
    pair: Pair, y: Floats, variables: Mapping[str, Variable], overlap: Overlap
) -> Iterator[Gap]:
    blocks = [_block(variable.take(pair.rows)) for variable in variables.values()]
    figures = oaxaca_blinder(pair.design, y[pair.rows], blocks)
    names = [
        *((parts.PART, name) for name in variables),
        ("explained_gap", None),
        ("adjusted_gap", None),
    ]
    is_apart = np.isnan(figures[-1].value) or not overlap.comparable[pair.design.group == 1].any()
    for (metric, feature), figure in zip(names, figures, strict=True):
        if is_apart:
            yield pair.undefined(metric, overlap.cause, feature)
        elif np.isnan(figure.value):
            yield pair.undefined(metric, "other features say the same as this one", feature)
        else:
            yield pair.gap(metric, figure, "oaxaca-blinder", feature, len(blocks) if feature else 1)
    if is_apart:
        yield pair.undefined(ROBUST, overlap.cause)
    else:
        yield pair.gap(ROBUST, overlap.gap, overlap.method)


def _warnings(
    found: Mapping[Pair, Sequence[Gap]], overlaps: Mapping[Pair, Overlap]
) -> Iterator[str]:
    for pair, gaps in found.items():
        *_, linear, robust = gaps
        if linear.value is None:
            continue
        if tangled := [f'"{gap.feature}"' for gap in gaps if gap.feature and gap.value is None]:
            yield (
                f"The parts of {listed(tangled)} cannot be told apart, as when each job lies in "
                "one department. The explained gap holds their sum; leave one out to split it."
            )
        share = overlaps[pair].comparable[pair.design.group == 1].mean()
        if share < _FEW_COMPARABLE:
            yield (
                f"Only {percent(share)} of {pair.names[0]} have comparable people in "
                f"{pair.names[1]}. The linear figures take in the others too; the doubly robust "
                "gap does not."
            )
        if robust.low is not None and not robust.low <= linear.value <= (robust.high or 0):
            yield (
                f"For {pair.names[0]}, the linear adjusted gap lies outside the doubly robust "
                "interval. An effect may be curved, or differ between the groups."
            )


def _overlap_table(overlaps: Mapping[Pair, Overlap]) -> Table:
    rows: list[list[Cell]] = []
    for pair, overlap in overlaps.items():
        everyone, alone = pair.design.people, pair.design.total(~overlap.comparable)
        rows.append([*pair.names, *(int(n[side]) for side in (1, 0) for n in (everyone, alone))])
    return Table(
        name="overlap",
        title="People with nobody comparable in the other group",
        columns=(
            *("group", "reference", "people", "not_comparable"),
            *("reference_people", "reference_not_comparable"),
        ),
        rows=rows,
    )

"""Metrics of a column of the user's own: its mean, a share, or a ratio of sums."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_

import narwhals as nw
import numpy as np

from evenhand.analyses.measure.asked import MetricRequest
from evenhand.analyses.measure.confusion import RateEstimator
from evenhand.analyses.measure.figures import MetricBatch
from evenhand.analyses.measure.options import MeasureOptions
from evenhand.analyses.measure.roles import is_two_valued, refuse_words, with_same_positives
from evenhand.analyses.measure.sums import FunctionOfMeans
from evenhand.extend import (
    BadValueError,
    CellSums,
    Dataset,
    Flag,
    Number,
    Query,
    Tally,
    positive_when,
)
from evenhand.extend.statistics import LARGEST

ROLES = ("value", "challenger")


def amount(column: str, *, required: bool = True) -> Number:
    return Number(column, -LARGEST, LARGEST, required=required, title=f'"{column}"')


def is_condition(table: Dataset, spec: str) -> bool:
    """Whether it is read as yes or no. A column of nothing but 0 and 1 is found out later."""
    return not table.find(spec) or is_two_valued(table, spec)


def share_of(
    asked: MetricRequest, table: Dataset, spec: str, positive: Sequence[str]
) -> MetricRequest:
    met = positive_when(table, spec, positive)
    if table.find(spec):
        return asked.worded(f"rate of “{spec}”", f"The share for which {met}.", is_share=True)
    return asked.worded(f"share with {spec}", f"The share for which {met}.", is_share=True)


def mean_of(asked: MetricRequest, column: str) -> MetricRequest:
    return asked.worded(f"average of “{column}”", f"The mean of the column “{column}”.")


def _is_negative(roles: Iterable[str]) -> nw.Expr:
    return reduce(or_, (nw.col(role) < 0 for role in roles))


def read_mean(
    table: Dataset, options: MeasureOptions, asked: Sequence[MetricRequest], columns: Sequence[str]
) -> MetricBatch:
    (own,), specs = asked, dict(zip(ROLES, columns, strict=False))
    if not table.find(own.key) and (sides := table.split(own.key, "/")) and table.find(sides[1]):
        raise BadValueError(
            f'"{own.key}" names two columns; for the ratio of their sums, give --ratio'
        )
    if is_condition(table, columns[0]):
        return _read_share(table, options, own, with_same_positives(table, specs))
    refuse_words(table, columns[0])
    query = Query(table, options, numbers={role: amount(name) for role, name in specs.items()})
    others = reduce(or_, (~nw.col(role).is_in([0.0, 1.0]) for role in specs))
    tally = query.tally(sums={"is_negative": _is_negative(specs), "is_amount": others})
    if not tally.sums["is_amount"].any():
        return _read_share(table, options, own, specs)
    lowest = -np.inf if tally.sums["is_negative"].any() else 0.0
    return _of_means(query, tally, mean_of(own, columns[0]), [[role] for role in specs], lowest)


def _read_share(
    table: Dataset, options: MeasureOptions, asked: MetricRequest, specs: dict[str, str]
) -> MetricBatch:
    tally = Query(table, options, flags={r: Flag(spec) for r, spec in specs.items()}).tally()
    asked = share_of(asked, table, specs["value"], tally.positive["value"])
    rates = (
        RateEstimator(asked=asked, source=tally, hit=codes == 1, base=codes >= 0)
        for codes in tally.flags.values()
    )
    return MetricBatch(tally, [[each] for each in rates])


def sides_of_ratio(table: Dataset, text: str) -> tuple[str, str]:
    if "/" not in text:
        raise BadValueError(f'--ratio cannot be "{text}"; write two columns, as in errors/words')
    top, bottom = table.split(text, "/") or text.split("/", 1)
    return table.column(top), table.column(bottom)


def read_ratio(
    table: Dataset, options: MeasureOptions, asked: Sequence[MetricRequest], columns: Sequence[str]
) -> MetricBatch:
    top, bottom = sides_of_ratio(table, asked[0].key)
    numbers = {role: amount(name) for role, name in zip(ROLES, columns, strict=False)}
    per = Number(bottom, 0, LARGEST, title=f'"{bottom}"')
    query = Query(table, options, numbers={**numbers, "per": per})
    tally = query.tally(sums={"is_negative": _is_negative(numbers)})
    own = asked[0].worded(
        f"rate of “{top}” per “{bottom}”", f"The sum of “{top}” over the sum of “{bottom}”."
    )
    lowest = -np.inf if tally.sums["is_negative"].any() else 0.0
    models = [[role, "per"] for role in numbers]
    return _of_means(query, tally, own, models, lowest, f'"{bottom}" adds up to 0')


def _of_means(
    query: Query,
    tally: Tally,
    asked: MetricRequest,
    models: Sequence[Sequence[str]],
    lowest: float,
    when_undefined: str = "nobody to measure",
) -> MetricBatch:
    every = list(dict.fromkeys(name for values in models for name in values))
    cells = CellSums(query, tally).moments({name: nw.col(name) for name in every}, [every])
    figures = (
        FunctionOfMeans(
            asked=asked,
            source=cells,
            values=values,
            every_value=every,
            lowest=lowest,
            when_undefined=when_undefined,
        )
        for values in models
    )
    return MetricBatch(tally, [[each] for each in figures])

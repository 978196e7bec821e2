"""The GROUP BY that every tally comes from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import narwhals as nw

from evenhand.data.engines.base import Frame

# A row's people, and their total weight.
COUNT, WEIGHT = "count", "weight"


def as_number(condition: nw.Expr) -> nw.Expr:
    """1 or 0. PostgreSQL turns a boolean into no number but a 32-bit integer."""
    return condition.cast(nw.Int32).cast(nw.Float64)


def with_measures(
    frame: Frame, keys: Sequence[nw.Expr], sums: Sequence[nw.Expr], kept: Mapping[str, nw.Expr]
) -> Frame:
    """Only the `kept` columns, the row totals, `k0, k1, ...` and `t0, t1, ...`."""
    terms = {f"t{at}": term for at, term in enumerate(sums)}
    frame = frame.select(
        COUNT, WEIGHT, **kept, **{f"k{at}": k for at, k in enumerate(keys)}, **terms
    )
    schema = frame.collect_schema()
    for name in terms:
        if schema[name] == nw.Boolean:
            frame = frame.with_columns(as_number(nw.col(name)))
        elif schema[name] != nw.Float64:
            frame = frame.with_columns(nw.col(name).cast(nw.Float64))
    return frame


def aggregate(
    frame: Frame, by: Sequence[str], keys: int, sums: int, counted: bool, weighted: bool
) -> Frame:
    """Group by `by` and the keys, summing no more than the options need."""
    by = [*by, *(f"k{at}" for at in range(keys))]
    totals = [f"t{at}" for at in range(sums)]
    if counted:
        frame = frame.with_columns(nobody=nw.col(COUNT) == 0)
        by.append("nobody")
        totals.append(COUNT)
    if weighted:
        people = nw.when(nw.col(COUNT) > 0).then(nw.col(COUNT))
        frame = frame.with_columns(square=nw.col(WEIGHT) * nw.col(WEIGHT) / people)
        totals += [WEIGHT, "square"]
    rows = nw.col("rows").sum() if "rows" in frame.collect_schema() else nw.len().alias("rows")
    measures = [rows, *(nw.col(name).sum() for name in totals)]
    return frame.group_by(by).agg(*measures) if by else frame.select(*measures)

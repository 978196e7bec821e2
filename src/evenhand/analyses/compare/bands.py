"""Bands of a score that hold about equal numbers of people."""

import dataclasses
import math

import narwhals as nw
import numpy as np

from evenhand.analyses.compare.options import CompareOptions
from evenhand.data import Dataset, Number, Query
from evenhand.errors import InputError

_BANDS = 10
_FEW_VALUES = 20
_BITS = 16
# How far an edge may move, as a share of people, to become a round number.
_SLACK = 0.005


def equal_bands(table: Dataset, column: str, options: CompareOptions) -> tuple[float, ...]:
    """Edges near everyone's deciles, or between all the values of a short scale."""
    everyone = dataclasses.replace(options, group=(), strata=(), bins={}, cluster=None)
    score = nw.col("score")
    # Scores are counted to 16 binary digits, so the tally is small however many rows there are.
    exponent = (score.abs() + 1e-30).log(2).floor() - _BITS
    tally = Query(table, everyone, numbers={"score": Number(column)}).tally(
        keys={"exponent": exponent, "digits": (score / 2.0**exponent).floor()}
    )
    step = 2.0 ** tally.keys["exponent"].astype(float)
    starts, first, cell = np.unique(
        tally.keys["digits"] * step, return_index=True, return_inverse=True
    )
    ends = starts + step[first]
    if len(starts) < 2:
        raise InputError(
            f'every score in "{column}" is about {starts[0]:.5g}; if finer differences matter, '
            f"give the bands, as in --bins {column}=X,X"
        )
    below = np.cumsum(np.bincount(cell, tally.weight)) / tally.weight.sum()
    if len(starts) <= _FEW_VALUES:
        spans = [(at, at) for at in range(len(starts) - 1)]
    else:
        nearest = {int(np.abs(below[:-1] - k / _BANDS).argmin()) for k in range(1, _BANDS)}
        near = [np.flatnonzero(np.abs(below[:-1] - below[at]) <= _SLACK) for at in nearest]
        spans = [(int(places[0]), int(places[-1])) for places in near]
    return tuple(sorted({_roundest(ends[low], starts[high + 1]) for low, high in spans}))


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to `high`, nearest their middle."""
    for digits in range(-math.ceil(math.log10(max(abs(low), abs(high), 1e-40))), 60):
        edge = round(float(low + high) / 2, digits)
        if low <= edge <= high:
            return edge + 0.0
    return float(high)

"""Features as the columns of a regression: straight lines, splines and interactions."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.interpolate import BSpline

from evenhand.causal.sample import Variable, combine
from evenhand.data.banding import is_amount
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.design import SurveyDesign
from evenhand.stats.least_squares import LeastSquares

MOST_COLUMNS = 2000
PEOPLE_TO_A_COLUMN = 10
_MOST_FOR_A_SPLINE, _MOST_PRODUCTS, _IN_A_TAIL = 20, 300, 10


def variable_of(column: "pd.Series[Any]", categorical: Sequence[str]) -> Variable:
    if is_amount(column, categorical):
        return Variable(numbers=column.to_numpy(float))
    if column.dtype.kind == "M" and column.name not in categorical:
        return Variable(numbers=((column - column.min()) / pd.Timedelta(days=1)).to_numpy(float))
    codes, values = column.astype(str).factorize(sort=True)
    return Variable(codes, tuple(values))


def width(variables: Iterable[Variable]) -> int:
    return sum(len(each.values) or 1 for each in variables)


def levels(codes: Ints) -> Any:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def linear(variable: Variable) -> Any:
    """A category's levels, or a straight line."""
    if variable.codes is not None:
        return levels(variable.codes)
    values = variable.quantity
    return sparse.csr_array((values - values.mean())[:, None] * (np.ptp(values) > 0))


def linear_residuals(design: SurveyDesign, y: Floats, variables: Iterable[Variable]) -> Floats:
    constant = sparse.csr_array(np.ones((len(y), 1)))
    x = sparse.hstack([constant, *map(linear, variables)], format="csr")
    return np.asarray(y - x @ LeastSquares(design, x).coefficients(y))


def additive(variables: Sequence[Variable], fitted: Ints) -> Any:
    """Each category's levels, and for each number a spline as flexible as these people allow."""
    numbers = [each.quantity for each in variables if each.codes is None]
    affordable = 1 + len(fitted) // PEOPLE_TO_A_COLUMN // max(len(numbers), 1)
    size = max(min(round(len(fitted) ** (1 / 3)), affordable, _MOST_FOR_A_SPLINE), 2)
    blocks = [
        levels(np.zeros(len(variables[0].quantity), np.int64)),
        *(levels(each.codes) for each in variables if each.codes is not None),
        *(_spline(each, each[fitted], size) for each in numbers if np.ptp(each[fitted])),
    ]
    return sparse.hstack(blocks, format="csr")


def _spline(values: Floats, seen: Floats, size: int) -> Any:
    """Quadratic B-splines with knots at quantiles. A few values each get a level of their own.

    They go on as straight lines through the outermost people, who would otherwise bend them alone.
    """
    knots, degree = np.unique(seen), 1
    if len(knots) > size:
        degree, tail = min(size - 1, 2), min(_IN_A_TAIL / len(seen), 0.1)
        inner = np.unique(np.quantile(seen, np.linspace(tail, 1 - tail, size - degree + 1)))
        knots = inner if len(inner) > 1 else knots[[0, -1]]
    ends, padded = knots[[0, -1]], np.pad(knots, degree, "edge")
    slopes = BSpline(padded, np.eye(len(knots) + degree - 1), degree)(ends, nu=1)
    beyond = np.column_stack([(values - ends[0]).clip(max=0), (values - ends[1]).clip(min=0)])
    inside = BSpline.design_matrix(values.clip(*ends), padded, degree)
    return inside + sparse.csr_array(beyond) @ sparse.csr_array(slopes)


def interactions(variables: Sequence[Variable], people: int) -> list[Any]:
    """Products of two features, as many as so many people allow, those with fewest levels first."""
    pairs = sorted(combinations(variables, 2), key=_product_width)
    room = min(people // PEOPLE_TO_A_COLUMN, _MOST_PRODUCTS)
    is_affordable = np.cumsum([*map(_product_width, pairs)]) <= room
    return [_product(*pair) for pair in pairs[: is_affordable.sum()]]


def _product_width(pair: tuple[Variable, Variable]) -> int:
    return width(pair[:1]) * width(pair[1:])


def _product(first: Variable, second: Variable) -> Any:
    if first.codes is not None and second.codes is not None:
        return levels(combine([first.codes, second.codes], len(first.codes)))
    number, other = (first, second) if first.codes is None else (second, first)
    return linear(other) * linear(number).toarray()

"""A gap in means, split into what features account for and what is left.

A design has an entry for each person.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from evenhand.stats.arrays import Floats, Mask, divide
from evenhand.stats.design import SurveyDesign, degrees, unbiased
from evenhand.stats.least_squares import UNKNOWN, LeastSquares, NormalEstimate, estimate

# A regression extrapolates by giving some people a negative weight. Those weights add up to this
# much for two normal groups that lie two standard deviations apart.
_MOST_NEGATIVE = 0.4


def extrapolates(weights: Floats) -> bool:
    """From each person's weight in a prediction, whether it lies too far outside the data."""
    return bool(-weights[weights < 0].sum() > _MOST_NEGATIVE)


def beyond_rounding(value: float, y: Floats) -> float:
    """Where the features tell every value exactly, a gap and its error are both mere rounding."""
    return value if abs(value) > 1e-9 * y.std() else 0.0


def _gap_terms(design: SurveyDesign, values: Floats) -> Floats:
    """Each person's term in the error of the difference of the two groups' means."""
    scale = divide([-1, 1] * np.sqrt(unbiased(design.units())), design.total(design.weight))
    centred = values - design.spread(design.mean(design.weight * values))
    return design.weight * centred * design.spread(scale)


def oaxaca_blinder(design: SurveyDesign, y: Floats, blocks: Sequence[Any]) -> list[NormalEstimate]:
    """A part for each block of columns, then their sum, then the adjusted gap, for group 1 of the
    design against group 0.

    The coefficients are those of one regression on both groups with a term for the group (Jann,
    2008). A block holds every level of a category, so no base level is chosen. The errors of the
    parts allow for the sampling of the features' means too.
    """
    weight, is_group = design.weight, design.group == 1
    first = sparse.csr_array(np.column_stack([np.ones(len(y)), is_group]))
    x = sparse.hstack([first, *blocks], format="csr")
    fit, y = LeastSquares(design, x), y - np.average(y, weights=weight)
    beta = fit.coefficients(y)
    residual = y - x @ beta

    apart = x.T @ (weight * design.spread(divide(np.array([-1.0, 1.0]), design.total(weight))))
    owner = np.repeat(np.arange(-2, len(blocks)), [1, 1, *(block.shape[1] for block in blocks)])
    most_df = float(degrees(design.units()).min())

    def figure(contrast: Floats, more_terms: Floats | float = 0.0) -> NormalEstimate:
        if not fit.identifies(contrast[None])[0]:
            return UNKNOWN
        error = fit.error(contrast, residual)
        found = estimate(
            beyond_rounding(float(contrast @ beta), y),
            error._replace(terms=error.terms + more_terms),
        )
        return found if most_df else found._replace(df=0.0)

    def part(columns: Mask) -> NormalEstimate:
        found = figure(apart * columns, _gap_terms(design, x @ (beta * columns)))
        return found._replace(df=min(most_df, fit.df))

    parts = [part(owner == at) for at in range(len(blocks))]
    return [*parts, part(owner >= 0), figure((owner == -1).astype(float))]


def peters_belson(
    fit: LeastSquares,
    residual: Floats,
    group: SurveyDesign,
    x: Any,
    excess: Floats,
) -> tuple[NormalEstimate, float]:
    """How far a group's people lie, on average, above what a fit to the reference predicts.

    `residual` is the fit's own. `x` holds the group's rows of the fit's columns, and `excess` their
    values less the predictions. The answer is right if those columns can describe either the
    reference's mean or the odds of being in the group. It is unknown where the fit has to
    extrapolate far. Beside it stands its classical variance, which takes everyone to vary alike.
    """
    shares = group.weight / group.weight.sum()
    weights, value = fit.weights(means := x.T @ shares), float(shares @ excess)
    if extrapolates(weights):
        return UNKNOWN, np.nan
    own, centred = LeastSquares(group, np.ones((len(excess), 1))), excess - value
    found = estimate(value, own.error(np.ones(1), centred), fit.error(-means, residual))
    pooled = divide(residual @ residual + centred @ centred, fit.df + own.df)
    return found, float(pooled * (weights @ weights + shares @ shares))

"""A gap in means, split into what features account for and what is left.

The design has an entry for each person, in group 1 or in the reference group 0.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evenhand.stats.arrays import Floats, Mask, divide
from evenhand.stats.design import SurveyDesign, degrees, unbiased

_SINGULAR, _CHUNK = 1e-11, 5000


class Figure(NamedTuple):
    """An estimate that is near normal. The value is NaN where the data cannot identify it."""

    value: float
    variance: float
    df: float


UNKNOWN = Figure(np.nan, np.nan, 0.0)


def _variance(design: SurveyDesign, terms: Floats) -> float:
    """Of a weighted sum of centred terms over both groups, which may share clusters."""
    whole = design.grouped(np.zeros(len(terms), np.int64), 1)
    return float(whole.variance(design.weight * terms, design.square * terms**2)[0])


def _gap_terms(design: SurveyDesign, values: Floats) -> Floats:
    """Each person's term in the difference of the two groups' means."""
    scale = divide(np.array([-1.0, 1.0]), design.total(design.weight))
    return (values - design.spread(design.mean(design.weight * values))) * design.spread(scale)


def oaxaca_blinder(design: SurveyDesign, y: Floats, blocks: Sequence[Any]) -> list[Figure]:
    """A part for each block of columns, then their sum, then the adjusted gap.

    The coefficients are those of one regression on both groups with a term for the group (Jann,
    2008). A block holds every level of a category, so no base level is chosen. Errors are robust
    (HC2), and allow for the sampling of the features' means too.
    """
    from scipy import sparse

    weight, is_group = design.weight, design.group == 1
    x = sparse.hstack([np.column_stack([np.ones(len(y)), is_group]), *blocks], format="csr")
    gram = (x.T @ x.multiply(weight[:, None])).toarray()
    scale = 1 / np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
    roots, vectors = np.linalg.eigh(gram * scale * scale[:, None])
    is_kept = roots > _SINGULAR * roots.max()
    half = scale[:, None] * vectors[:, is_kept] / np.sqrt(roots[is_kept])
    y = y - np.average(y, weights=weight)
    beta = half @ (half.T @ (x.T @ (weight * y)))
    chunks = (x[start : start + _CHUNK] @ half for start in range(0, len(y), _CHUNK))
    leverage = weight * np.concatenate([(each**2).sum(axis=1) for each in chunks])
    residual = (y - x @ beta) / np.sqrt(np.maximum(1 - leverage, 1e-6))

    apart = x.T @ (weight * design.spread(divide(np.array([-1.0, 1.0]), design.total(weight))))
    owner = np.repeat(np.arange(-2, len(blocks)), [1, 1, *(block.shape[1] for block in blocks)])
    units = design.units().min(keepdims=True)
    df = float(min(degrees(units)[0], len(y) - is_kept.sum()))
    correction = float(unbiased(units)[0]) if design.is_clustered else 1.0

    def figure(contrast: Floats, columns: Mask) -> Figure:
        scaled = scale * contrast
        if np.linalg.norm(scaled @ vectors[:, ~is_kept]) > 1e-6 * np.linalg.norm(scaled) + 1e-13:
            return UNKNOWN
        terms = residual * (x @ (half @ (half.T @ contrast)))
        variance = _variance(design, terms + _gap_terms(design, x @ (beta * columns)))
        return Figure(float(contrast @ beta), variance * correction, df)

    parts = [*(owner == at for at in range(len(blocks))), owner >= 0]
    adjusted = figure((owner == -1).astype(float), np.zeros(len(owner), bool))
    return [*(figure(apart * columns, columns) for columns in parts), adjusted]


def doubly_robust(
    design: SurveyDesign, y: Floats, expected: Floats, odds: Floats, inflation: Floats
) -> Figure:
    """How far the group's people lie above reference people with the same features.

    `expected` is the reference group's mean at each person's features, and `odds` those of being
    in the group. The answer is right if either is. `inflation` undoes any fit of `expected` to a
    person's own value.
    """
    matched = design.scaled(np.where(design.group == 1, 1.0, odds))
    means, units = matched.mean(matched.weight * (y - expected)), matched.units()
    terms = _gap_terms(matched, y - expected) * inflation * matched.spread(np.sqrt(unbiased(units)))
    # That the features fit every person seen does not show that they fit everyone.
    unseen = 8 * np.var(y) * divide(1.0, units**2).sum()
    variance = _variance(matched, terms) + unseen
    return Figure(float(means[1] - means[0]), float(variance), float(degrees(units.min())))

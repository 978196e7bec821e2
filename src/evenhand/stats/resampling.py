"""Intervals for any function of people's weights, by the Bayesian bootstrap (Rubin, 1981).

A plain bootstrap can only redraw what a group shows, so it is far too sure of a small group that
happens to show no error. Here one more person joins each draw: in half of the draws the person who
would lower the figure most, and in the rest the one who would raise it most. For a rate, that gives
exactly the mid-p interval (Lancaster, 1961).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.design import SamplingError, SurveyDesign
from evenhand.stats.uneven import CRITICAL_VALUES, TAILS, UnevenFigures

# A percentile is read from the draws only where so many lie beyond it.
_FEWEST_BEYOND = 9
# As in the design's rates, the weight of one imagined cluster at the far end.
_DOUBT = 0.25
_FEW_CELLS = 9


def cells_by_group(design: SurveyDesign) -> Sequence[Ints]:
    """Each group's cells that have any weight."""
    group = np.where(design.weight > 0, design.group, -1)
    order = np.argsort(group, kind="stable")
    return np.split(order, np.searchsorted(group[order], np.arange(design.size)))[1:]


def drawn_weights(
    people: Floats, lowering: Floats, raising: Floats, draws: int, seed: int
) -> Floats:
    """A row for each cell, and a column for each draw. The arguments give each cell's people, and
    its share of the imagined person on either side."""
    weights, half = np.zeros((len(people), draws)), draws // 2
    parts = (people, weights), (lowering, weights[:, :half]), (raising, weights[:, half:])
    for stream, (shapes, part) in enumerate(parts):
        # Rounded, so that the order in which weights were summed changes no draw.
        own = tuple(shapes[shapes > 0].astype(np.float32).tolist())
        draw = _remembered_gammas if len(own) <= _FEW_CELLS else _gammas
        part[shapes > 0] += draw(own, part.shape[1], (seed, stream))
    return weights


def _gammas(shapes: tuple[float, ...], draws: int, seed: tuple[int, int]) -> Floats:
    random = np.random.default_rng(seed)
    return random.standard_gamma(np.array(shapes)[:, None], (len(shapes), draws))


# The metrics of one small confusion matrix share its draws.
_remembered_gammas = lru_cache(100)(_gammas)


def percentiles(draws: Floats) -> tuple[Floats, Floats]:
    """The lower and upper ends at each of `CRITICAL_VALUES`. A failed draw counts against both."""
    known, failed = np.sort(draws[np.isfinite(draws)]), np.isnan(0 * draws).sum()
    return _lower_ends(known, failed), -_lower_ends(-known[::-1], failed)


def _lower_ends(ordered: Floats, failed: int) -> Floats:
    count = len(ordered) + failed
    last = int((TAILS * count >= _FEWEST_BEYOND).sum()) - 1
    places = TAILS[: last + 1] * (count + 1) - 1 - failed
    ends = np.full(len(TAILS), -np.inf)
    if len(ordered):
        ends[: last + 1] = np.interp(places, np.arange(len(ordered)), ordered, left=-np.inf)
    if last < 2 or np.isinf(ends[last]):
        return ends
    # Further out, the ends follow the parabola through three known ones, or else a straight line.
    (z0, z1, z2), (y0, y1, y2) = (x[[0, last // 2, last]] for x in (CRITICAL_VALUES, ends))
    slope, z = (y2 - y1) / (z2 - z1), CRITICAL_VALUES[last:]
    bend = min((slope - (y1 - y0) / (z1 - z0)) / (z2 - z0), 0)
    ends[last:] = y2 + (z - z2) * (slope + bend * (z - z1))
    return ends


def error_of_terms(design: SurveyDesign, influence: Floats) -> SamplingError:
    """Of figures that move as the group's mean of `influence`, which is 0, does."""
    scaled = influence * design.spread(divide(1.0, design.total(design.weight)))
    return design.sampling_error(design.weight * scaled, design.square * scaled**2)


def resampled_figures(
    design: SurveyDesign,
    values: Floats,
    influence: Floats,
    ends: Callable[[int, float], tuple[Floats, Floats]],
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> UnevenFigures:
    """`ends` gives a group's intervals, were it so many independent people of equal weight.

    That number comes from the design's variance for `influence` (Korn and Graubard, 1998).
    """

    def with_sizes(people: Floats, error: SamplingError) -> UnevenFigures:
        lows, highs = np.full((2, design.size, len(TAILS)), np.nan)
        for at in np.flatnonzero(np.isfinite(values)).tolist():
            lows[at], highs[at] = ends(at, round(float(people[at]), 6))
        return UnevenFigures.between(values, lows, highs, error, limits)

    if design.is_simple:
        known = SamplingError(np.ones(design.size), np.full(design.size, np.inf))
        return with_sizes(design.people, known)
    error, units = error_of_terms(design, influence), design.units()
    spread = design.mean(design.weight * influence**2)
    has_variance = (spread > 1e-12) & (error.variance > 1e-20 * spread)
    people = np.where(has_variance, divide(spread, error.variance), units)
    if not design.is_clustered:
        df = design.rate_df(units, np.ones(len(influence)))
        return with_sizes(np.minimum(people, units), error._replace(df=df))
    ranges = np.array([np.ptp(influence[own]) if len(own) else 0 for own in cells_by_group(design)])
    doubt = divide(_DOUBT * ranges**2, units)
    cautious = np.fmin(people, divide(spread + doubt, error.variance + divide(doubt, units)))
    allowance = with_sizes(np.where(has_variance, cautious, units), error)
    return replace(with_sizes(people, error), allowance=allowance)

"""A probability against the diagonal."""

import numpy as np
from scipy.special import expit, logit

from evenhand.stats.arrays import Floats, Mask, critical_value, divide
from evenhand.stats.design import SurveyDesign, degrees, unbiased
from evenhand.stats.samples import Means

_FEWEST_OF_A_CLASS = 10
_NEAREST_TO_CERTAIN = 1e-6


def calibration_error(
    binned: SurveyDesign, bins: int, outcome: Mask, score_totals: Floats, tail: float
) -> tuple[Floats, Floats, Floats]:
    """The mean distance between outcome rate and mean score, over bins; and its bounds.

    Noise can only add to it on average, so the lower bound takes off what noise alone could give.
    """
    rates = binned.rates(outcome, alone=True)
    weight = binned.total(binned.weight).reshape(-1, bins)
    share = divide(weight, weight.sum(axis=1, keepdims=True))
    predicted = binned.mean(score_totals)
    value = (share * np.nan_to_num(abs(rates.values - predicted)).reshape(-1, bins)).sum(axis=1)
    # The larger of the variances that the outcomes show and that the scores promise.
    variance = np.fmax(rates.variances, divide(predicted * (1 - predicted), rates.totals))
    errors = share * np.sqrt(np.where(rates.totals > 0, variance, 0)).reshape(-1, bins)
    # Bins that share clusters may err together.
    spread = np.sqrt((errors**2).sum(axis=1)) if binned.unit is None else errors.sum(axis=1)
    z = critical_value(tail)
    noise = np.sqrt(2 / np.pi) * errors.sum(axis=1) + z * np.sqrt(1 - 2 / np.pi) * spread
    return value, (value - np.maximum(noise, z * spread)).clip(0), (value + z * spread).clip(0, 1)


def logistic_calibration(design: SurveyDesign, outcome: Mask, score: Floats) -> tuple[Means, Means]:
    """Cox's (1958) intercept, with the slope held at 1, and slope; with sandwich variances."""
    log_odds = logit(score.clip(_NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN))
    fewer = np.minimum(design.total(design.count * outcome), design.total(design.count * ~outcome))
    design = design.among(design.spread(fewer) >= _FEWEST_OF_A_CLASS)
    return _fit(design, outcome, log_odds, has_slope=False), _fit(
        design, outcome, log_odds, has_slope=True
    )


def _fit(design: SurveyDesign, outcome: Mask, log_odds: Floats, *, has_slope: bool) -> Means:
    """Newton's method for all groups at once; NaN where it does not settle."""
    intercept, slope = np.zeros(design.size), np.full(design.size, 0.0 if has_slope else 1.0)
    for _ in range(30):
        probability = expit(design.spread(intercept) + design.spread(slope) * log_odds)
        residual, information = (
            outcome - probability,
            design.weight * probability * (1 - probability),
        )
        total = design.total(information)
        move = divide(design.total(design.weight * residual), total).clip(-2, 2)
        intercept += move
        influence = residual * design.spread(divide(1.0, total))
        if has_slope:
            centre = divide(design.total(information * log_odds), total)
            centred = log_odds - design.spread(centre)
            spread = design.total(information * centred**2)
            spread[spread <= 1e-12 * total] = np.nan
            influence = residual * centred * design.spread(1 / spread)
            turn = np.where(np.isnan(spread), np.nan, design.total(design.weight * influence))
            slope, intercept, move = slope + turn, intercept - turn * centre, abs(move) + abs(turn)
        if not (abs(move) > 1e-8).any():
            break
    units = design.units()
    variance = design.variance(design.weight * influence, design.square * influence**2)
    values = np.where(abs(move) <= 1e-8, slope if has_slope else intercept, np.nan)
    return Means(values, variance * unbiased(units), degrees(units))

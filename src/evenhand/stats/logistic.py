"""Logistic regression by iteratively reweighted least squares, with an entry for each person."""

from typing import Any

import numpy as np
from scipy.special import expit, log_expit, logit

from evenhand.stats.arrays import Floats
from evenhand.stats.design import SurveyDesign
from evenhand.stats.least_squares import UNKNOWN, LeastSquares, NormalEstimate, estimate

_MOST_STEPS, _LEAST_VARIANCE, _FARTHEST_START = 100, 1e-12, 6
_UNBOUNDED = 100.0
"""A log odds ratio with a greater variance than this is on its way to infinity."""


class Logistic:
    """A logistic regression.

    By maximum likelihood, or with Firth's (1993) penalty, which keeps coefficients finite where a
    column separates the outcomes. The columns of `x` need not be independent.
    """

    def __init__(self, design: SurveyDesign, x: Any, y: Floats, *, firth: bool = False) -> None:
        # Least squares, scaled to log odds, starts Newton's method a few steps ahead.
        rate = float(np.clip(np.average(y, weights=design.weight), 0.01, 0.99))
        start = logit(rate) + (y - rate) / (rate * (1 - rate))
        self.design, self.x, self.beta = design, x, LeastSquares(design, x).coefficients(start)
        self.beta /= max(abs(x @ self.beta).max() / _FARTHEST_START, 1)
        target, log_odds = y, x @ self.beta
        extra: Floats = np.ones(len(y))

        def loss(of: Floats) -> float:
            each = (1 - target) * of - log_expit(of)
            return float((design.weight * extra) @ each)

        is_done, after = False, loss(log_odds)
        for _ in range(_MOST_STEPS):
            chance = expit(log_odds)
            variance = np.maximum(chance * (1 - chance), _LEAST_VARIANCE)
            self._fit = LeastSquares(design.scaled(variance), x)
            self._residual = (y - chance) / variance
            if is_done:
                break
            fit = self._fit
            if firth:
                # The penalty adds, for each person, half of their leverage to either outcome.
                extra, target = 1 + fit.leverage, (y + fit.leverage / 2) / (1 + fit.leverage)
                fit = LeastSquares(design.scaled(variance * extra), x)
            step = fit.coefficients((target - chance) / variance)
            before = loss(log_odds) if firth else after
            while (after := loss(log_odds + x @ step)) > before + 1e-9 * (1 + before):
                step /= 2
            self.beta, log_odds = self.beta + step, log_odds + x @ step
            is_done = before - after < 1e-11 * (1 + after)
        self.log_odds, self._is_penalised = log_odds, firth
        self.is_exact = bool(abs(y - chance).max() < 0.01)
        """Whether the columns tell every outcome, so that nothing is left to estimate from."""

    def coefficient(self, column: int) -> NormalEstimate:
        """Unknown where other columns say the same, or where its likeliest value is infinite."""
        contrast = (np.arange(len(self.beta)) == column).astype(float)
        if not self._fit.identifies(contrast[None])[0] or self._classical(contrast) > _UNBOUNDED:
            return UNKNOWN
        return self._figure(float(self.beta[column]), contrast)

    def marginal_effect(self, column: int, others: slice) -> NormalEstimate:
        """The mean change in everyone's chance, from having 0 in the columns `others` to having 1
        in one of them. Its variance is by the delta method."""
        shares = self.design.weight / self.design.weight.sum()
        base = self.log_odds - self.x[:, others] @ self.beta[others]
        without, with_ = expit(base), expit(base + self.beta[column])
        slopes = [shares * each * (1 - each) for each in (without, with_)]
        gradient = self.x.T @ (slopes[1] - slopes[0])
        gradient[others] = 0
        gradient[column] = slopes[1].sum()
        return self._figure(float(shares @ (with_ - without)), gradient)

    def _classical(self, contrast: Floats) -> float:
        return float((self._fit.weights(contrast) ** 2 / self._fit.design.weight).sum())

    def _figure(self, value: float, contrast: Floats) -> NormalEstimate:
        if self.design.is_simple:
            return NormalEstimate(value, self._classical(contrast), np.inf)
        found = estimate(value, self._fit.error(contrast, self._residual))
        # A group with one outcome has no residuals to speak of, and so a sandwich near zero.
        least = self._classical(contrast) if self._is_penalised else 0.0
        return found._replace(variance=max(found.variance, least))

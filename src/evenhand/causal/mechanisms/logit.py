"""Multinomial logistic regression by Newton's method.

It is written here because refits reuse its gradient and information, and because ordered values
share their slopes, neither of which scikit-learn offers.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, softmax

from evenhand.causal.mechanisms.variables import EncodedColumn
from evenhand.stats.arrays import Floats, Ints

_RIDGE = 0.02
"""Keeps the slopes finite where a value is perfectly predicted."""
_MOST_UNORDERED = 6
MOST_COEFFICIENTS = 600
"""With more, Newton's method takes each value's slopes apart from the others'."""


def value_basis(variable: EncodedColumn) -> Floats:
    """How slopes may differ between values: freely, or for many numbers, smoothly in their rank."""
    counts = np.unique(variable.values, return_counts=True)[1]
    if variable.levels is not None or len(counts) <= _MOST_UNORDERED:
        return np.delete(np.eye(len(counts)), counts.argmax(), axis=1)
    z = ndtri((counts.cumsum() - counts / 2) / counts.sum())
    return np.column_stack([z, (z**2 - 1) / 2**0.5, (z**3 - 3 * z) / 6**0.5])


@dataclass(frozen=True)
class Logit:
    """A multinomial logistic regression.

    Coefficients are an intercept for each value, then a slope for each basis column and term.
    """

    basis: Floats

    @classmethod
    def of(cls, variable: EncodedColumn, width: int) -> Logit:
        basis = value_basis(variable)
        is_ordered = variable.levels is None and len(basis) > _MOST_UNORDERED
        is_wide = not is_ordered and basis.shape[1] * width > MOST_COEFFICIENTS
        return cls(np.eye(len(basis)) if is_wide else basis)

    @property
    def is_wide(self) -> bool:
        """Whether every value has slopes of its own, with none as the baseline."""
        return bool(self.basis.shape[0] == self.basis.shape[1])

    def chances(self, terms: Floats, coefficients: Floats) -> Floats:
        """`coefficients` has a row for each version of the fit."""
        size, rank = self.basis.shape
        slopes = self.basis @ coefficients[:, size:].reshape(
            len(coefficients), rank, terms.shape[-1]
        )
        logits = coefficients[:, None, :size] + terms @ slopes.transpose(0, 2, 1)
        return np.asarray(softmax(logits, axis=-1))

    def gradient(self, terms: Floats, codes: Ints, chances: Floats, weights: Floats) -> Floats:
        """The gradient of the log-likelihood."""
        errors = ((codes[:, None] == np.arange(len(self.basis))) - chances) * weights[:, None]
        return np.concatenate([errors.sum(axis=0), (self.basis.T @ (errors.T @ terms)).ravel()])

    def information(self, terms: Floats, chances: Floats, weights: Floats) -> Floats:
        (size, rank), width = self.basis.shape, terms.shape[1]
        weighted, means = chances * weights[:, None], chances @ self.basis
        lower = np.zeros((size + rank * width,) * 2)
        lower[:size, :size] = np.diag(weighted.sum(axis=0)) - weighted.T @ chances
        blocks = [slice(size + at * width, size + (at + 1) * width) for at in range(rank)]
        for at, block in enumerate(blocks):
            centred = weighted * (self.basis[:, at] - means[:, at, None])
            lower[block, :size] = terms.T @ centred
            covariances = centred @ self.basis[:, : at + 1]
            for other, covariance in zip(blocks, covariances.T, strict=False):
                lower[block, other] = (terms.T * covariance) @ terms
        return np.asarray(np.tril(lower) + np.tril(lower, -1).T + _RIDGE * np.eye(len(lower)))

    def step(self, terms: Floats, chances: Floats, weights: Floats, gradients: Floats) -> Floats:
        """Newton's step for each row of `gradients`."""
        size, width = len(self.basis), terms.shape[1]
        if not self.is_wide:
            return np.linalg.solve(self.information(terms, chances, weights), gradients.T).T
        steps = np.zeros_like(gradients)
        for at, chance in enumerate(chances.T):
            block = slice(size + at * width, size + (at + 1) * width)
            scaled = terms * np.sqrt(weights * chance * (1 - chance))[:, None]
            information = scaled.T @ scaled + _RIDGE * np.eye(width)
            steps[:, block] = np.linalg.solve(information, gradients[:, block].T).T
        return steps

    def fit(self, terms: Floats, codes: Ints, weights: Floats) -> Floats:
        def loss(coefficients: Floats) -> tuple[float, Floats]:
            chances = self.chances(terms, coefficients[None])[0]
            misfit = -weights @ np.log(np.maximum(chances[np.arange(len(codes)), codes], 1e-300))
            return float(misfit + _RIDGE / 2 * coefficients @ coefficients), chances

        size, rank = self.basis.shape
        odds = np.log(np.bincount(codes, weights, size) + 0.5)
        coefficients = np.concatenate([odds - odds.mean(), np.zeros(rank * terms.shape[1])])
        current, chances = loss(coefficients)
        for _ in range(50):
            gradient = self.gradient(terms, codes, chances, weights) - _RIDGE * coefficients
            step = self.step(terms, chances, weights, gradient[None])[0]
            # A gain that is small beside the number of slopes is lost in their sampling error.
            if step @ gradient < (0.002 * len(step) if self.is_wide else 0.001):
                break
            while (tried := loss(coefficients + step))[0] > current + 1e-9:
                step /= 2
            coefficients, (current, chances) = coefficients + step, tried
        return coefficients

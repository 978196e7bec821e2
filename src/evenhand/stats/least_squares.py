"""Least squares with robust errors: HC3 for independent people, and CR2 for clusters.

Both come with Satterthwaite's degrees of freedom, which are few where an estimate rests on few
people (Bell and McCaffrey, 2002). A design has an entry for each person.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from evenhand.stats.arrays import Floats, Ints, Mask, divide, satterthwaite
from evenhand.stats.design import SurveyDesign, degrees

_SINGULAR, _EXACT, _CHUNK = 1e-11, 1e-8, 5000


class NormalEstimate(NamedTuple):
    """An estimate that is near normal. The value is NaN where the data cannot identify it."""

    value: float
    variance: float
    df: float


UNKNOWN = NormalEstimate(np.nan, np.nan, 0.0)


class Error(NamedTuple):
    """The sampling error of one linear combination of a fit's coefficients."""

    fit: "LeastSquares"
    factors: Floats
    """What each person's residual is multiplied by, with the correction for leverage."""
    terms: Floats
    """Those products."""
    pooled: float
    """The variance due to people who are fitted exactly, as the only one in a job is. They leave
    no residual, so they are taken to vary as the others do."""


class LeastSquares:
    """A weighted regression on the columns of `x`, which need not be independent."""

    def __init__(self, design: SurveyDesign, x: Any) -> None:
        self.design, self.x, self._root = design, x, np.sqrt(design.weight)
        gram = _gram(x, design.weight)
        self._scale = 1 / np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
        roots, vectors = np.linalg.eigh(gram * self._scale * self._scale[:, None])
        is_kept, vectors = roots > _SINGULAR * roots.max(), self._scale[:, None] * vectors
        self._half, self._null = vectors[:, is_kept] / np.sqrt(roots[is_kept]), vectors[:, ~is_kept]
        self.df = x.shape[0] - int(is_kept.sum())

    @cached_property
    def leverage(self) -> Floats:
        return self.design.weight * _squared_lengths(self.x, self._half)

    @cached_property
    def is_exact(self) -> Mask:
        return self.leverage > 1 - _EXACT

    def coefficients(self, y: Floats) -> Floats:
        return np.asarray(self._half @ (self._half.T @ (self.x.T @ (self.design.weight * y))))

    def identifies(self, contrasts: Any) -> Mask:
        """For each row, whether the data determine that combination of the coefficients."""
        lengths = contrasts**2 @ self._scale**2
        return np.asarray(_squared_lengths(contrasts, self._null) <= 1e-12 * lengths + 1e-26)

    def weights(self, contrast: Floats) -> Floats:
        """Each person's weight in the estimate of a combination, which is a weighted sum of y."""
        return np.asarray(self.design.weight * (self.x @ (self._half @ (self._half.T @ contrast))))

    def error(self, contrast: Floats, residual: Floats) -> Error:
        scaled = self.weights(contrast) / self._root
        if self.design.unit is None:
            exact = scaled * self.is_exact
            factors = (scaled - exact) / np.maximum(1 - self.leverage, _EXACT)
        else:
            exact, factors = np.zeros(len(scaled)), scaled.copy()
            for people, vectors, rest in self._clusters:
                along, is_exact = np.einsum("cpk,cp->ck", vectors, scaled[people]), rest < _EXACT
                gain = np.where(is_exact, 0, np.maximum(rest, _EXACT) ** -0.5) - 1
                factors[people] += np.einsum("cpk,ck->cp", vectors, along * gain)
                exact[people] = np.einsum("cpk,ck->cp", vectors, along * is_exact)
        pooled = divide(residual @ residual, self.df) * (self.design.weight @ exact**2)
        return Error(self, factors, factors * self._root * residual, float(pooled))

    @cached_property
    def _clusters(self) -> list[tuple[Ints, Floats, Floats]]:
        """For batches of clusters: their people, and the eigenvectors of their blocks of the hat
        matrix, each with one minus its eigenvalue."""
        assert self.design.unit is not None
        found = []
        for people in _batches(self.design.unit):
            rows = (self.x[people.ravel()] @ self._half).reshape(*people.shape, -1)
            vectors, values, _ = np.linalg.svd(rows * self._root[people, None], full_matrices=False)
            found.append((people, vectors, 1 - values**2))
        return found

    def absorbed(self, factors: Floats, cluster: Ints, clusters: int) -> Floats:
        """Each cluster's factors, in the orthonormal directions that the fit takes up."""
        places = cluster, np.arange(len(cluster))
        sums = sparse.csr_array((factors * self._root, places), shape=(clusters, len(cluster)))
        return np.asarray((sums @ self.x) @ self._half)


def estimate(value: float, *errors: Error) -> NormalEstimate:
    """Of a sum of estimates from fits to different people, who may share clusters."""
    if not all(each.fit.df and degrees(each.fit.design.units_in_all()) for each in errors):
        return NormalEstimate(value, np.nan, 0.0)
    pooled = [each.pooled for each in errors]
    units = [each.fit.design.unit for each in errors if each.fit.design.unit is not None]
    if not units:
        variances = [float(each.terms @ each.terms) for each in errors]
        dfs = [_df_of_people(each) for each in errors]
    else:
        cluster = np.unique(np.concatenate(units), return_inverse=True)[1]
        totals = np.bincount(cluster, np.concatenate([each.terms for each in errors]))
        variances, dfs = [float(totals @ totals)], [_df_of_clusters(errors, cluster)]
    df = satterthwaite(variances + pooled, dfs + [each.fit.df for each in errors])
    return NormalEstimate(value, sum(variances + pooled), float(df))


def _df_of_people(error: Error) -> float:
    """A person's squared residual is worth one minus their leverage in degrees of freedom."""
    rest = np.maximum(1 - error.fit.leverage, _EXACT)
    if not error.factors.any():
        return float(error.fit.df)
    return max(float(satterthwaite(error.factors**2 * rest, rest)), 1.0)


def _df_of_clusters(errors: tuple[Error, ...], cluster: Ints) -> float:
    """From the covariance that the clusters' totals would have if all errors were alike."""
    own = np.bincount(cluster, np.concatenate([each.factors**2 for each in errors]))
    parts = np.split(cluster, np.cumsum([len(each.factors) for each in errors])[:-1])
    absorbed = np.hstack(
        [e.fit.absorbed(e.factors, part, len(own)) for e, part in zip(errors, parts, strict=True)]
    )
    lengths = (absorbed**2).sum(axis=1)
    squares = own @ own - 2 * own @ lengths + ((absorbed.T @ absorbed) ** 2).sum()
    return float(np.fmax(divide((own - lengths).sum() ** 2, squares), 1))


def _gram(x: Any, weight: Floats) -> Floats:
    """Sparse products are slow unless nearly every entry is zero."""
    if sparse.issparse(x) and 20 * x.nnz < x.shape[0] * x.shape[1]:
        return np.asarray((x.T @ (x * weight[:, None])).toarray())
    total = np.zeros((x.shape[1], x.shape[1]))
    for start in range(0, x.shape[0], _CHUNK):
        rows = x[start : start + _CHUNK]
        rows = rows.toarray() if sparse.issparse(rows) else rows
        total += rows.T @ (rows * weight[start : start + _CHUNK, None])
    return total


def _squared_lengths(x: Any, matrix: Floats) -> Floats:
    """Of the rows of a product that may be too large to hold."""
    chunks = (x[start : start + _CHUNK] @ matrix for start in range(0, x.shape[0], _CHUNK))
    return np.concatenate([(each**2).sum(axis=1) for each in chunks])


def _batches(unit: Ints) -> Iterator[Ints]:
    """The people of clusters of one size, with a row for each cluster."""
    sizes = np.bincount(unit)[unit]
    order = np.lexsort((unit, sizes))
    for same in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        people = same.reshape(-1, sizes[same[0]])
        yield from np.array_split(people, min(len(people), 1 + len(same) // _CHUNK))

"""What is known of clusters, and each one's contribution to the error of an estimate."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evenhand.stats.arrays import Floats, Ints, divide


class Members(NamedTuple):
    """The weight that each cluster has in each cell, where it has any."""

    cell: Ints
    unit: Ints
    weight: Floats


class Gram(NamedTuple):
    """A sparse symmetric matrix over cells: the sum over clusters of weight_a × weight_b.

    It stands for any number of clusters, where everyone in a cell has the same value.
    """

    cell_a: Ints
    cell_b: Ints
    value: Floats
    relative: Floats
    """The same sum, with each cluster's term divided by its squared weight."""
    members: Members | None = None
    """The clusters one by one, unless there are too many to hold."""


class Influence(NamedTuple):
    """Each cluster's part in the errors of some estimates, with a column for each estimate."""

    terms: Any
    """A sparse matrix with a row for each cluster, or with `gram` for each cell."""
    unclustered: Floats
    """The variance that people without a cluster add to each estimate."""
    gram: Any = None

    @classmethod
    def joined(cls, parts: Sequence["Influence"]) -> "Influence":
        from scipy.sparse import hstack

        terms = hstack([part.terms for part in parts], format="csc")
        return cls(terms, np.concatenate([part.unclustered for part in parts]), parts[0].gram)

    def take(self, estimates: Ints) -> "Influence":
        return Influence(self.terms[:, estimates], self.unclustered[estimates], self.gram)

    def averaged(self, into: Ints, weights: Floats) -> "Influence":
        """The same for weighted averages of the estimates, one for each value of `into`."""
        from scipy.sparse import csc_array

        terms = self.terms @ csc_array((weights, (np.arange(len(into)), into)))
        unclustered = np.bincount(into, weights**2 * self.unclustered).astype(float)
        return Influence(terms, unclustered, self.gram)

    def _weighted(self) -> Any:
        return self.terms if self.gram is None else self.gram @ self.terms

    def covariance(self) -> Any:
        """A sparse matrix between all the estimates."""
        return (self.terms.T @ self._weighted()).tocsr()

    def covariance_with(self, other: "Influence") -> Floats:
        """Between each estimate and its counterpart, which is of other people."""
        return np.asarray(self.terms.multiply(other._weighted()).sum(axis=0), dtype=float)

    def variance(self) -> Floats:
        return self.covariance_with(self) + self.unclustered


class SharedClusters(NamedTuple):
    """How averages over strata differ from what they would be if the strata shared no cluster."""

    first_inflation: Floats
    second_inflation: Floats
    """The factors on the variances of the two sides of each comparison."""
    correlation: Floats
    distinct: Floats
    """The number of clusters, over that number with each counted once for each of its strata."""

    @classmethod
    def of(
        cls, first: Influence, second: Influence, into: Ints, weights: Floats
    ) -> "SharedClusters":
        sides = first, second
        means = [side.averaged(into, weights) for side in sides]
        variances = [mean.variance() for mean in means]
        apart = [np.bincount(into, weights**2 * side.variance()) for side in sides]
        first_inflation, second_inflation = (
            np.where((together > 0) & (alone > 0), divide(together, alone), 1.0)
            for together, alone in zip(variances, apart, strict=True)
        )
        correlation = divide(means[0].covariance_with(means[1]), np.sqrt(np.prod(variances, 0)))
        # Rows that are cells say nothing of clusters, but then the clusters are very many.
        used = abs(first.terms) + abs(second.terms)
        in_any = Influence(used, first.unclustered).averaged(into, weights).terms
        distinct = divide((in_any > 0).sum(axis=0), np.bincount(into, (used > 0).sum(axis=0)))
        return cls(
            first_inflation,
            second_inflation,
            np.nan_to_num(correlation, posinf=0, neginf=0).clip(-1, 1),
            np.nan_to_num(distinct, nan=1.0),
        )

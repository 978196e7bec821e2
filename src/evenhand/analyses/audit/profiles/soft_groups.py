"""Each group's mean, where people have only probabilities of being in the groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement
from operator import add

import narwhals as nw
import numpy as np

from evenhand.data import Query
from evenhand.judge.probable import BANDS
from evenhand.stats.arrays import Floats
from evenhand.stats.samples import Means


@dataclass(frozen=True)
class GroupMeans:
    """Each group's mean, by the weighted estimator and by the linear one."""

    people: Floats
    """The expected number in each group."""
    samples: dict[str, Means]
    """By estimator. The linear one is absent where the probabilities cannot tell groups apart."""
    spread: float
    """The standard deviation over everyone."""


def fit(query: Query, shares: Sequence[nw.Expr], value: nw.Expr) -> GroupMeans:
    """The weighted mean (Chen and others, 2019), and the regression of `value` on the shares."""
    size = len(shares)
    pairs = list(combinations_with_replacement(range(size), 2))

    def totals(terms: Sequence[nw.Expr]) -> Floats:
        sums = {f"t{at}": (term * nw.col("count")).sum() for at, term in enumerate(terms)}
        found = query.fetch(query.rows().select(**sums))
        return np.array([found[name][0] for name in sums], dtype=float)

    def matrix(residuals: Sequence[nw.Expr | float]) -> Floats:
        found = np.zeros((size, size))
        terms = [shares[a] * residuals[a] * shares[b] * residuals[b] for a, b in pairs]
        for (a, b), total in zip(pairs, totals(terms), strict=True):
            found[a, b] = found[b, a] = total
        return found

    cross = matrix([1.0] * size)
    people, sums = totals([*shares, *(share * value for share in shares)]).reshape(2, size)
    means, df = sums / people, np.maximum(people - 1, 0)

    def sample(values: Floats, covariance: Floats) -> Means:
        return Means(values, np.diag(covariance).copy(), df, covariance)

    covariance = matrix([value - float(mean) for mean in means]) / np.outer(people, people)
    samples = {"weighted": sample(means, covariance)}
    if np.linalg.cond(cross) < 1e10:
        inverse = np.linalg.inv(cross)
        slopes = inverse @ sums
        residual = value - reduce(add, (s * float(b) for s, b in zip(shares, slopes, strict=True)))
        samples["linear"] = sample(slopes, inverse @ matrix([residual] * size) @ inverse)
    centred = value - float(sums.sum() / people.sum())
    return GroupMeans(
        people, samples, float(np.sqrt(totals([centred * centred])[0] / people.sum()))
    )


def rate_bounds(query: Query, share: nw.Expr, favoured: nw.Expr) -> Means:
    """The least and the most that a group's rate can be, however group and decision are linked.

    Among people of like probability, the favoured may be the group's members first, or last
    (Kallus, Mao and Zhou, 2022).
    """
    count = nw.col("count")
    rows = query.rows().select(
        band=(share * BANDS).floor(), n=count, members=share * count, favoured=favoured * count
    )
    sums = query.fetch(rows.group_by("band").agg(nw.col("n", "members", "favoured").sum()))
    n, members, hits = (sums[name].astype(float) for name in ("n", "members", "favoured"))
    noise = np.sqrt((hits + 1) * (n - hits + 1) / (n + 2))
    # How far each band is from the point where its bound begins to depend on the decisions.
    margins = np.stack([hits + members - n, members - hits])
    counted = np.stack([margins[0].clip(0), np.minimum(members, hits)])
    # At that point chance narrows the bounds, by 0.4 standard errors on average.
    counted += 0.4 * noise * (abs(margins) < 3 * noise) * np.array([[-1], [1]])
    rates = counted.sum(axis=1) / members.sum()
    spread = (counted - rates[:, None] * members) ** 2 / n + noise**2 * (margins > -3 * noise)
    df = np.full(2, max(members.sum() - 1, 0))
    return Means(rates, spread.sum(axis=1) / members.sum() ** 2, df, limits=(0, 1))

"""The independences that a graph implies, tested against the data."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr

from evenhand.causal.graph import Graph
from evenhand.causal.learners import CrossFitting, is_categorical
from evenhand.causal.sample import Sample, Variable, total
from evenhand.stats.arrays import Floats
from evenhand.stats.multiplicity import holm

__all__ = [
    "Independence",
    "IndependenceTest",
    "Sample",
    "check_independences",
    "implied_independences",
]

_MOST_LEVELS_TESTED = 8
_MOST_FOR_REGRESSION = 5_000
_FEWEST_FOR_REGRESSION = 100
_WEAKEST_BY_REGRESSION = 0.05
"""A smaller correlation between residuals may come from the regression's own error."""


@dataclass(frozen=True)
class Independence:
    """The claim that two variables are independent, given some others."""

    first: str
    second: str
    given: tuple[str, ...] = ()

    @property
    def variables(self) -> tuple[str, ...]:
        return (self.first, self.second, *self.given)

    def __str__(self) -> str:
        condition = f" given {', '.join(self.given)}" if self.given else ""
        return f"{self.first} is independent of {self.second}{condition}"


NEEDS_ROWS, TOO_FEW_ROWS = "it needs individual rows", f"it needs {_FEWEST_FOR_REGRESSION} rows"
"""The reasons for an untested claim that more data would remove."""


@dataclass(frozen=True)
class IndependenceTest:
    """The result of testing one conditional independence.

    `strength` is the largest partial correlation found. `untested` says why there is no test.
    """

    claim: Independence
    p_value: float | None = None
    p_adjusted: float | None = None
    strength: float | None = None
    contradicted: bool = False
    untested: str | None = None


Check = IndependenceTest  # Its name in earlier releases.


def implied_independences(graph: Graph, observed: Sequence[str]) -> list[Independence]:
    """For each pair of observed variables that others separate, give one minimal separating set."""
    import networkx as nx

    claims = []
    for first, second in itertools.combinations(observed, 2):
        if second in graph.children(first) or first in graph.children(second):
            continue
        allowed = set(observed) & graph.ancestors([first, second]) - {first, second}
        given = nx.find_minimal_d_separator(graph.expanded, first, second, restricted=allowed)
        if given is not None:
            claims.append(Independence(first, second, tuple(n for n in observed if n in given)))
    return claims


def needs_rows(claim: Independence, averaged: Set[str]) -> bool:
    """Tell whether a claim is beyond a tally that keeps only each cell's mean of these numbers."""
    return {claim.first, claim.second} <= averaged or not averaged.isdisjoint(claim.given)


def check_independences(
    claims: Sequence[Independence], sample: Sample, level: float = 0.95, seed: int = 0
) -> list[IndependenceTest]:
    """Test the claims together, so that a true graph is contradicted in at most 1 run in 100."""
    error = min(0.01, 1 - level)
    regression = _Regression(sample, seed, suspicious=error)
    outcomes: list[tuple[float, float] | str] = []
    for claim in claims:
        averaged = {name for name in claim.variables if sample.variables[name].spread is not None}
        if averaged and (needs_rows(claim, averaged) or not sample.is_discrete(claim.given)):
            outcomes.append(NEEDS_ROWS)
        elif sample.is_discrete(claim.given):
            outcomes.append(_within_strata(claim, sample))
        else:
            outcomes.append(regression.test(claim))
    adjusted = iter(holm(np.array([o[0] for o in outcomes if not isinstance(o, str)])))
    checks = []
    for claim, outcome in zip(claims, outcomes, strict=True):
        if isinstance(outcome, str):
            checks.append(IndependenceTest(claim, untested=outcome))
            continue
        (p_value, strength), p_adjusted = outcome, float(next(adjusted))
        is_clear = sample.is_discrete(claim.given) or strength >= _WEAKEST_BY_REGRESSION
        checks.append(
            IndependenceTest(claim, p_value, p_adjusted, strength, p_adjusted < error and is_clear)
        )
    return checks


def _features(variable: Variable, size: Floats) -> list[tuple[Floats, Floats]]:
    """Indicators of the commonest values, or the number itself; with the variance in each cell."""
    none = np.zeros(len(size))
    if variable.codes is not None and is_categorical(variable):
        counts = total(variable.codes, size)
        common = np.argsort(-counts, kind="stable")[: min((counts > 0).sum(), _MOST_LEVELS_TESTED)]
        tested = common[:1] if len(common) == 2 else common
        return [((variable.codes == code).astype(np.float64), none) for code in tested]
    spread = none if variable.spread is None else variable.spread
    centred = variable.quantity - np.average(variable.quantity, weights=size)
    variance = np.average(centred**2 + spread, weights=size) or 1.0
    return [(centred / np.sqrt(variance), spread / variance)]


def _within_strata(claim: Independence, sample: Sample) -> tuple[float, float] | str:
    """Mantel's test of association, and beside it one for associations that differ in sign."""
    sample = sample.take(sample.known(claim.variables), claim.variables)
    if not len(sample):
        return "nobody has all these values"
    stratum, size = sample.strata(claim.given), sample.size
    people = total(stratum, size)

    def centred(name: str) -> list[tuple[Floats, Floats]]:
        found: list[tuple[Floats, Floats]] = []
        for values, spread in _features(sample.variables[name], size):
            deviation = values - (total(stratum, size * values) / people)[stratum]
            found.append((deviation, total(stratum, size * (deviation**2 + spread))))
        return found

    tests = []
    for (x, xx), (y, yy) in itertools.product(centred(claim.first), centred(claim.second)):
        informative = people > 1.5
        products = total(stratum, size * x * y) * informative
        variances = xx * yy / np.maximum(people - 1, 0.5) * informative
        if variances.sum() < 1e-9:
            continue
        scale = np.sqrt(xx.sum() * yy.sum())
        pooled = _deviance(np.abs(products.sum()), variances.sum())
        tests.append((chdtrc(1, pooled), abs(products.sum()) / scale))
        large = (variances >= 2) & (people >= 20)
        if large.sum() > 1:
            separate = _deviance(np.abs(products[large]), variances[large]).sum()
            tests.append((chdtrc(large.sum(), separate), np.abs(products[large]).sum() / scale))
    return _smallest(tests)


def _deviance(excess: Floats, variance: Floats) -> Floats:
    """About excess²/variance, but with a Poisson tail, so that rare values raise no false alarm."""
    return np.maximum(2 * ((variance + excess) * np.log1p(excess / variance) - excess), 0)


def _smallest(tests: Sequence[tuple[float, float]]) -> tuple[float, float] | str:
    if not tests:
        return "one of the two does not vary once the others are fixed"
    p_value, strength = min(tests, key=lambda test: (test[0], -test[1]))
    return min(float(p_value) * len(tests), 1.0), min(float(strength), 1.0)


class _Regression:
    """The generalised covariance measure (Shah and Peters, 2020), on a random few thousand rows."""

    def __init__(self, sample: Sample, seed: int, suspicious: float) -> None:
        self.everyone, self.seed, self.suspicious = sample, seed, suspicious
        self._drawn: Sample | None = None
        self._residuals: dict[tuple[str, tuple[str, ...], bool], list[Floats]] = {}

    @property
    def drawn(self) -> Sample:
        if self._drawn is None:
            order = self.everyone.canonical_order()
            chosen = np.random.default_rng(self.seed).permutation(len(order))[:_MOST_FOR_REGRESSION]
            self._drawn = self.everyone.take(order[np.sort(chosen)])
        return self._drawn

    def test(self, claim: Independence) -> tuple[float, float] | str:
        if self.drawn.known(claim.variables).sum() < _FEWEST_FOR_REGRESSION:
            return TOO_FEW_ROWS
        outcome = self._test(claim, boost=False)
        # An interaction that the additive fit misses would pass for a dependence.
        is_suspect = not isinstance(outcome, str) and outcome[0] < self.suspicious
        return self._test(claim, boost=True) if is_suspect else outcome

    def _test(self, claim: Independence, *, boost: bool) -> tuple[float, float] | str:
        sides = (self._residual(name, claim.given, boost) for name in (claim.first, claim.second))
        tests = []
        for x, y in itertools.product(*sides):
            both = np.isfinite(x * y)
            x, y, size = x[both], y[both], self.drawn.size[both]
            xx, yy = (size * x**2).sum(), (size * y**2).sum()
            if min(xx, yy) > 1e-9:
                product = abs((size * x * y).sum())
                variance = max((size * (x * y) ** 2).sum(), xx * yy / size.sum())
                tests.append((2 * ndtr(-product / np.sqrt(variance)), product / np.sqrt(xx * yy)))
        return _smallest(tests)

    def _residual(self, name: str, given: tuple[str, ...], boost: bool) -> Iterable[Floats]:
        if (name, given, boost) not in self._residuals:
            known = self.drawn.known([name, *given])
            sample = self.drawn.take(known, [name, *given])
            learner = CrossFitting(sample, sample.size, self.seed, boost=boost)
            residuals = []
            for values, _ in _features(sample.variables[name], sample.size):
                residuals.append(np.full(len(known), np.nan))
                residuals[-1][known] = values - learner.mean(values, known[known], given)
            self._residuals[name, given, boost] = residuals
        return self._residuals[name, given, boost]

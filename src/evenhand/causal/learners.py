"""Conditional means and chances: by exact matching, or by cross-fitted regression."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from evenhand.causal.sample import Sample, Variable, total
from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.folds import Folds

FEWEST_TO_FIT = 30
_FEWEST_TO_BEND = 200
_FEWEST_TO_BOOST = 120
_MOST_TO_FIT = 40_000
_MOST_DENSE_COLUMNS = 150
_FEW_LEVELS = 8


class Matching:
    """Averages over the people who have exactly the same values; NaN where there are none."""

    fits_with_trees = 0

    def __init__(self, sample: Sample, weight: Floats) -> None:
        self.sample, self.weight = sample, weight

    def mean(self, values: Floats, among: Mask, given: Sequence[str]) -> Floats:
        stratum = self.sample.strata(given)
        weight = self.weight * among
        with np.errstate(invalid="ignore"):
            means = total(stratum, np.where(among, values, 0) * weight) / total(stratum, weight)
        return means[stratum]

    def propensity(self, event: Mask, among: Mask, given: Sequence[str]) -> Floats:
        return self.mean(event.astype(np.float64), among, given)


class CrossFitting:
    """Predicts for each person from models that saw neither them nor their cluster.

    An additive spline model comes first. Boosted trees are blended in only where they do clearly
    better on held-out people. The entries must be in `Sample.canonical_order`.
    """

    def __init__(
        self,
        sample: Sample,
        weight: Floats,
        seed: int,
        cluster: Ints | None = None,
        *,
        boost: bool = True,
        folds: int = 3,
    ) -> None:
        self.sample, self.weight, self.seed, self.boost = sample, weight, seed % 2**32, boost
        self.folds = Folds.draw(len(sample), cluster, folds, np.random.default_rng(seed))
        self.fold, self.fold_count = self.folds.fold, folds
        self.fits_with_trees = 0
        self._designs: dict[tuple[str, ...], tuple[Any, Ints]] = {}

    def mean(self, values: Floats, among: Mask, given: Sequence[str]) -> Floats:
        """NaN marks people with a category that nobody in `among` and in another fold has."""
        from sklearn.ensemble import HistGradientBoostingRegressor
        from sklearn.linear_model import Ridge

        usable = among & np.isfinite(values)
        if usable.sum() < max(FEWEST_TO_FIT, 0.99 * among.sum()):
            return np.full(len(values), np.nan)
        if not given:
            return Matching(self.sample, self.weight).mean(values, usable, given)
        design, raw = self._design(given)

        def fit(train: Ints, test: Ints, weight: Floats) -> tuple[Floats, Floats]:
            ridge = Ridge(alpha=1.0, tol=1e-7).fit(design[train], values[train], weight)
            smooth = _with_link(ridge.predict(design), values, train, weight)
            if not self._boosts(usable):
                return smooth[test], smooth[test]
            trees = HistGradientBoostingRegressor(**self._tree_settings(len(train)))
            trees.fit(raw[train], values[train] - smooth[train], weight)
            return smooth[test], smooth[test] + trees.predict(raw[test])

        predicted = self._held_out(fit, values, usable)
        predicted[self._unseen_category(usable, given)] = np.nan
        return np.clip(predicted, values[usable].min(), values[usable].max())

    def propensity(self, event: Mask, among: Mask, given: Sequence[str]) -> Floats:
        from sklearn.ensemble import HistGradientBoostingClassifier
        from sklearn.linear_model import LogisticRegression

        if not given or min((event & among).sum(), (~event & among).sum()) < FEWEST_TO_FIT:
            return Matching(self.sample, self.weight).propensity(event, among, ())
        design, raw = self._design(given)

        def fit(train: Ints, test: Ints, weight: Floats) -> tuple[Floats, Floats]:
            if event[train].all() or not event[train].any():
                constant = np.full(len(test), event[among].mean())
                return constant, constant
            logistic = LogisticRegression(solver="newton-cg", max_iter=50)
            # Lighter weights strengthen the penalty, whose own parameter differs between versions.
            logistic.fit(design[train], event[train], 0.3 * weight)
            additive = logistic.predict_proba(design[test])[:, 1]
            if not self._boosts(event & among):
                return additive, additive
            features = np.column_stack([raw, _binned(logistic.decision_function(design))])
            trees = HistGradientBoostingClassifier(**self._tree_settings(len(train)))
            trees.fit(features[train], event[train], weight)
            return additive, trees.predict_proba(features[test])[:, 1]

        return np.clip(self._held_out(fit, event.astype(np.float64), among), 1e-6, 1)

    def _held_out(
        self,
        fit: Callable[[Ints, Ints, Floats], tuple[Floats, Floats]],
        truth: Floats,
        among: Mask,
    ) -> Floats:
        from sklearn.exceptions import ConvergenceWarning

        simple, flexible = np.full((2, len(truth)), np.nan)
        # One thread is quicker at these sizes, and gives the same sums on every machine.
        with _thread_pools().limit(limits=1), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            for fold in range(self.fold_count):
                train = self.folds.some(among & (self.fold != fold), _MOST_TO_FIT)
                test = np.flatnonzero(self.fold == fold)
                if len(train) > 1 and len(test):
                    weight = self.weight[train] / self.weight[train].mean()
                    simple[test], flexible[test] = fit(train, test, weight)
        step, miss = (np.nan_to_num(end - simple)[among] for end in (flexible, truth))
        gain = self.weight[among] * step * miss
        if gain.sum() <= np.sqrt((gain**2).sum()):
            return np.asarray(simple)
        self.fits_with_trees += 1
        # Twice the best blend: a fit that is too smooth biases the effect; a noisy one does not.
        blend = min(2 * gain.sum() / (self.weight[among] * step**2).sum(), 1)
        return np.asarray(simple + blend * (flexible - simple))

    def _boosts(self, among: Mask) -> bool:
        return self.boost and bool(among.sum() >= _FEWEST_TO_BOOST)

    def _tree_settings(self, people: int) -> dict[str, Any]:
        large = people > 5_000
        return {
            "max_iter": 60 if large else 25,
            "max_leaf_nodes": 16 if large else 8,
            "learning_rate": 0.25,
            "min_samples_leaf": 20 if people > 500 else 10,
            "l2_regularization": 1.0,
            "early_stopping": False,
            "random_state": self.seed,
        }

    def _design(self, given: Sequence[str]) -> tuple[Any, Ints]:
        from scipy import sparse

        if tuple(given) not in self._designs:
            variables = [self.sample.variables[name] for name in sorted(given)]
            blocks = [*map(_basis, variables), *_products(variables)]
            design = sparse.hstack(blocks, format="csr")
            is_small = design.shape[1] <= _MOST_DENSE_COLUMNS and len(self.sample) <= 100_000
            raw = np.column_stack([_binned(variable.quantity) for variable in variables])
            self._designs[tuple(given)] = (design.toarray() if is_small else design, raw)
        return self._designs[tuple(given)]

    def _unseen_category(self, among: Mask, given: Sequence[str]) -> Mask:
        unseen, folds = np.zeros(len(among), dtype=bool), self.fold_count
        for variable in (self.sample.variables[name] for name in given):
            if variable.codes is not None and is_categorical(variable):
                cell = variable.codes * folds + self.fold
                seen = total(cell, among, len(variable.values) * folds).reshape(-1, folds)
                unseen |= (seen.sum(axis=1, keepdims=True) == seen).ravel()[cell]
        return unseen


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def is_categorical(variable: Variable) -> bool:
    """Tell whether a variable's values are best taken one by one, and not as a scale."""
    return variable.numbers is None or 0 < len(variable.values) <= _FEW_LEVELS


def _with_link(additive: Floats, values: Floats, train: Ints, weight: Floats) -> Floats:
    """Bend an additive fit by a cubic, since many scores are a sum passed through a sigmoid."""
    low, high = np.quantile(additive[train], [0.005, 0.995])
    if len(train) < _FEWEST_TO_BEND or high - low < 1e-9:
        return additive
    powers = np.vander(np.clip(2 * (additive - low) / (high - low) - 1, -1, 1), 4)
    weighted = powers[train].T * weight
    bend = np.linalg.solve(
        weighted @ powers[train] + np.eye(4), weighted @ (values - additive)[train]
    )
    return np.asarray(additive + powers @ bend)


def _products(variables: Sequence[Variable]) -> Iterator[Any]:
    """Products of pairs of numbers, while they are few beside the people."""
    from scipy import sparse

    numbers = [v.quantity for v in variables if v.numbers is not None or len(v.values) == 2]
    if len(numbers) > 1 and len(numbers) ** 2 <= min(len(numbers[0]) / 30, 64):
        scaled = [np.clip(_standardised(values), -4, 4) for values in numbers]
        for first, second in itertools.combinations(scaled, 2):
            yield sparse.coo_array((first * second)[:, None])


def _binned(numbers: Floats) -> Ints:
    """Cut into 250 quantiles. The trees' own weighted binning takes ten times their fitting."""
    edges = np.unique(np.quantile(numbers, np.linspace(0, 1, 250), method="lower"))
    return np.searchsorted(edges, numbers)


def _standardised(numbers: Floats) -> Floats:
    return np.asarray((numbers - numbers.mean()) / (numbers.std() or 1))


def _basis(variable: Variable) -> Any:
    """Columns for an additive model. Large ones escape the penalty, which would bias them."""
    from scipy import sparse

    rows = np.arange(len(variable.quantity))
    if variable.codes is not None and is_categorical(variable):
        return sparse.coo_array((np.full(len(rows), 5.0), (rows, variable.codes)))
    numbers = variable.quantity
    line = 3 * _standardised(numbers)
    # Hat functions on quantile knots: a broken line, drawn towards the straight one.
    inner = np.linspace(0, 1, 2 + round(len(rows) ** 0.2))
    knots = np.unique(np.quantile(numbers, [0.02, *inner, 0.98]))
    position = np.interp(numbers, knots, np.arange(len(knots)))
    left = position.astype(np.int64)
    heights = 2 * np.concatenate([1 - (position - left), position - left])
    hats = sparse.coo_array((heights, (np.tile(rows, 2), np.concatenate([left, left + 1]))))
    return sparse.hstack([sparse.coo_array(line[:, None]), hats])

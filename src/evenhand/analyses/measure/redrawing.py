"""A function of the user's own, whose intervals come from calling it on redrawn rows."""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.analyses.measure.figures import GroupEstimates, MetricEstimator, MetricScale
from evenhand.extend import (
    Caveat,
    Cells,
    Grouping,
    caveats,
    progress,
)
from evenhand.extend.statistics import (
    Floats,
    Ints,
    SamplingError,
    SurveyDesign,
    UnevenFigures,
    cells_by_group,
    percentiles,
    totals,
)

FEWEST_TO_PASS = 50
_SAME, _GROWS = 0.002, 1.15
_FEW_PAIRS, _CALLS_PER_TERM = 9, 4
# A fit's error, as a part of the draws' own spread. This much adds a thousandth to their variance.
_CLOSE_FIT = 0.03
# The draws say nothing of the error of a figure, such as a maximum, that so many leave as it was.
_UNMOVED = 0.7


class _NoValueError(Exception):
    """With the cause."""


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings(), np.errstate(all="ignore"), redirect_stdout(sys.stderr):
        warnings.simplefilter("ignore")
        yield


@dataclass(frozen=True)
class _Rows:
    """The different pairs of a true and a predicted value in a group, and then imagined ones."""

    function: Callable[..., Any]
    actual: NDArray[Any]
    predicted: NDArray[Any]
    is_weighted: bool

    def value(self, weights: Floats, rows: float) -> float:
        """A function that takes no weights gets about so many rows, repeated in proportion."""
        share = weights / weights.sum()
        times = (share > 0) * 1 if self.is_weighted else _whole(share * rows)
        more = {"sample_weight": (share * rows)[share > 0]} if self.is_weighted else {}
        try:
            found = self.function(self.actual.repeat(times), self.predicted.repeat(times), **more)
        except (Exception, SystemExit) as error:
            raise _NoValueError(f"it raised {type(error).__name__}: {error}") from error
        try:
            number = float(np.asarray(found, dtype=float).item())
        except (TypeError, ValueError):
            raise _NoValueError(f"it returned a {type(found).__name__}, not one number") from None
        if not np.isfinite(number):
            raise _NoValueError(f"it returned {found}".replace("nan", "NaN"))
        return number

    def value_or_nan(self, weights: Floats, rows: float) -> float:
        try:
            return self.value(weights, rows)
        except _NoValueError:
            return np.nan

    def values(self, weights: Floats, rows: float) -> Floats:
        """For many draws, a row each. A smooth function of a few shares is called on some of them,
        among which are the farthest, and a quadratic that fits those closely gives the rest."""
        roots = np.sqrt(weights / weights.sum(axis=1, keepdims=True))[:, weights.any(axis=0)]
        # The commonest share follows from the others.
        roots = np.delete(roots, roots.mean(axis=0).argmax(), axis=1)
        linear = np.column_stack(
            [np.ones(len(roots)), (roots - roots.mean(axis=0)) / roots.std(axis=0)]
        )
        first, second = np.triu_indices(linear.shape[1])
        terms, found = linear[:, first] * linear[:, second], np.full(len(roots), np.nan)
        calls = _CALLS_PER_TERM * (len(first) + 2)
        farthest = np.argsort(-(linear**2).sum(axis=1), kind="stable")[: calls // 2]
        tried = np.union1d(farthest, np.arange(min(calls // 2, len(roots))))
        found[tried] = [self.value_or_nan(each, rows) for each in weights[tried]]
        if np.isfinite(found[tried]).all():
            fitted = terms @ np.linalg.lstsq(terms[tried], found[tried])[0]
            if (fitted - found)[tried].std() < _CLOSE_FIT * fitted.std():
                return np.where(np.isnan(found), fitted, found)
        rest = np.setdiff1d(np.arange(len(roots)), tried)
        found[rest] = [self.value_or_nan(each, rows) for each in weights[rest]]
        return found


def _whole(amounts: Floats) -> Ints:
    """Rounded so that the total is kept."""
    return np.diff(np.rint(np.cumsum(amounts)), prepend=0).astype(np.int64)


@dataclass(frozen=True)
class _Group:
    rows: _Rows
    cells: Ints
    pair: Ints
    """Each cell's place in `rows`."""
    weights: Floats
    person: float
    """The weight of the imagined person."""
    people: float

    def imagined(self) -> tuple[int, int]:
        """The places in `rows` of those who would lower the figure most, and raise it most."""
        first, rows = self.pair.max() + 1, max(4 * self.people, 4000)
        tried = [
            self.rows.value_or_nan(self.with_person(self.weights, at, 1), rows)
            for at in range(first, len(self.weights))
        ]
        lowest, highest = (np.nan_to_num(side * np.array(tried), nan=np.inf) for side in (1, -1))
        return int(first + lowest.argmin()), int(first + highest.argmin())

    def with_person(self, weights: Floats, at: int, share: float) -> Floats:
        return np.asarray(weights + (np.arange(len(weights)) == at) * share * self.person)

    def enough_rows(self, imagined: Sequence[int]) -> float:
        """So many that rounding the weights to whole rows adds little to their variance."""
        once, twice = (self.rows.value_or_nan(self.weights, n * self.people) for n in (1, 2))
        if abs(twice - once) > _SAME * abs(once):
            # It depends on the number of rows, as a precision among the top 50 does.
            return self.people
        same = [self._weight_like(at) for at in imagined]
        least = max(min(*same, self.weights[self.weights > 0].min()), self.person)
        fine = 30 * np.sqrt(self.people * self.weights.sum() / least)
        return float(min(max(2 * self.people, 4000), fine))

    def _weight_like(self, at: int) -> float:
        actual, predicted = self.rows.actual, self.rows.predicted
        return float(
            self.weights @ ((actual == actual[at : at + 1]) & (predicted == predicted[at : at + 1]))
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class BootstrappedFunction(MetricEstimator):
    """The Bayesian bootstrap of `stats.resampling`, over people or over clusters. An influence is
    the figure in each draw."""

    source: Cells
    actual: NDArray[Any]
    predicted: NDArray[Any]
    pair: Ints
    """A number for each cell's true and predicted value."""
    candidates: tuple[NDArray[Any], NDArray[Any]]
    """The true and predicted values that an imagined person may have."""
    is_weighted: bool
    resamples: int
    seed: int

    def _group(self, design: SurveyDesign, cells: Ints, units: float) -> _Group:
        _, first, pair = np.unique(self.pair[cells], return_index=True, return_inverse=True)
        sides = zip((self.actual, self.predicted), self.candidates, strict=True)
        actual, predicted = (np.concatenate([own[cells[first]], more]) for own, more in sides)
        weights, count = totals(pair, design.weight[cells], len(actual)), design.count[cells]
        person = weights.sum() * (count.min() / count.sum() if design.is_clustered else 1 / units)
        rows = _Rows(self.asked.key, actual, predicted, self.is_weighted)
        return _Group(rows, cells, pair, weights, person, count.sum())

    @cached_property
    def is_total(self) -> bool:
        """Whether it grows with the number of rows, as a count does."""
        design = self.everyone
        group = self._group(design, cells_by_group(design)[0], design.units()[0])
        with _quietly():
            sizes = group.people * np.array([0.25, 0.5, 1, 2])
            found = abs(np.array([group.rows.value_or_nan(group.weights, n) for n in sizes]))
        # A count of distinct values grows with the rows, though not with copies of them.
        grows = found[1:] > _GROWS * found[:-1]
        return bool(grows[:2].all() and (grows[2] or group.people >= 4 * FEWEST_TO_PASS))

    def estimate(self, design: SurveyDesign) -> GroupEstimates:
        values, units = np.full(design.size, np.nan), design.units()
        reasons: list[str | None] = [None] * design.size
        groups = {}
        with _quietly():
            for at, cells in enumerate(cells_by_group(design)):
                try:
                    if len(cells):
                        group = self._group(design, cells, units[at])
                        values[at], groups[at] = (
                            group.rows.value(group.weights, group.people),
                            group,
                        )
                except _NoValueError as cause:
                    reasons[at] = str(cause)
            draws = self._draws(design, {} if self.is_total else groups)
        # The Bayesian bootstrap's variance is too small by this factor.
        draws = values + (draws - values) * np.sqrt((units + 1) / np.maximum(units - 1, 1))
        lows, highs = np.transpose([percentiles(each) for each in draws.T], (1, 0, 2))
        error = self.error_of(design, (draws, np.ones(design.size)))
        sample = UnevenFigures.between(values, lows, highs, error)
        return GroupEstimates(sample, draws, "bayesian bootstrap", reasons)

    def _draws(self, design: SurveyDesign, groups: dict[int, _Group]) -> Floats:
        draws = np.full((self.resamples, design.size), np.nan)
        if not groups:
            return draws
        # People who stand alone are drawn cell by cell, and a cluster once for all its groups.
        cluster = np.full(len(design.group), -1) if design.unit is None else design.unit
        cells = np.flatnonzero(design.group >= 0)
        _, first, unit = np.unique(
            np.where(cluster[cells] < 0, -1 - cells, cluster[cells]), True, True
        )
        shape = np.where(cluster[cells] < 0, design.count[cells], 1)[first]
        own = {at: unit[np.searchsorted(cells, group.cells)] for at, group in groups.items()}
        imagined = {at: group.imagined() for at, group in groups.items()}
        rows = {at: group.enough_rows(imagined[at]) for at, group in groups.items()}
        random = np.random.default_rng(self.seed)
        # The weights of a few classes are kept, so that they can be evaluated together.
        kept: dict[int, list[Floats]] = {
            at: [] for at, g in groups.items() if g.pair.max() < _FEW_PAIRS
        }
        with progress(f"Resampling {self.metric}", self.resamples * len(groups)) as advance:
            for draw in range(self.resamples):
                factors, person = random.standard_gamma(shape) / shape, random.exponential()
                for at, group in groups.items():
                    each = design.weight[group.cells] * factors[own[at]]
                    weights = totals(group.pair, each, len(group.weights))
                    weights = group.with_person(weights, imagined[at][draw % 2], person)
                    if at in kept:
                        kept[at].append(weights)
                    else:
                        draws[draw, at] = group.rows.value_or_nan(weights, rows[at])
                        advance(1)
            for at, every in kept.items():
                draws[:, at] = groups[at].rows.values(np.array(every), rows[at])
                advance(self.resamples)
        return draws

    def error_of(self, design: SurveyDesign, *parts: tuple[Floats, Floats]) -> SamplingError:
        draws = np.ma.masked_invalid(np.sum([each * factor for each, factor in parts], axis=0))
        centred, known = (draws - draws.mean(axis=0)).filled(0), draws.count(axis=0)
        variance = np.where(known > 1, (centred**2).sum(axis=0) / known.clip(1), np.nan)
        covariance = centred.T @ centred / len(centred) if design.is_clustered else None
        units = design.units()
        return SamplingError(
            variance, np.where((units >= 1.5) & (known > 1), units - 1, 0), covariance
        )

    @property
    def may_be_negative(self) -> bool:
        return self.value < 0

    @property
    def scale(self) -> MetricScale:
        return MetricScale(
            self.value if self.asked.is_bounded and self.asked.definition.better > 0 else np.nan,
            span=np.inf,
        )

    def caveats(self, grouping: Grouping, estimated: GroupEstimates) -> list[Caveat]:
        design, values, found = self.design_of(grouping), estimated.sample.values, []
        units = "clusters" if design.is_clustered else "people"
        if who := self.named(grouping, design.units().round(6) < FEWEST_TO_PASS):
            text = (
                f"with fewer than {FEWEST_TO_PASS} {units} in {who}, resampling cannot be trusted"
            )
            step = f"Collect at least {FEWEST_TO_PASS} {units} in each group."
            found.append(caveats.no_pass("too_few_to_resample", text, step))
        unmoved = np.isclose(estimated.influence, values, rtol=1e-12, atol=0).mean(axis=0)
        if who := self.named(grouping, unmoved > _UNMOVED):
            text = (
                f"redrawing the rows of {who} seldom changes the function, so its error is unknown"
            )
            step = "Use a metric that every row can move, or --quantile in place of a maximum."
            found.append(caveats.no_verdict("unmoved_by_resampling", text, step))
        return found

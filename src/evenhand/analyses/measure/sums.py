"""Metrics that are functions of means: ratios of sums, and the losses of numeric predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import narwhals as nw
import numpy as np

from evenhand.analyses.measure.asked import MetricRequest
from evenhand.analyses.measure.figures import (
    GroupEstimates,
    MetricBatch,
    MetricEstimator,
    MetricScale,
)
from evenhand.analyses.measure.options import MeasureOptions
from evenhand.analyses.measure.roles import ROLES, hard_labels, is_two_valued
from evenhand.extend import (
    Caveat,
    Cells,
    CellSums,
    Dataset,
    Flag,
    Number,
    Query,
    caveats,
)
from evenhand.extend.statistics import (
    LARGEST,
    Floats,
    Means,
    Moments,
    SamplingError,
    SurveyDesign,
    UnevenFigures,
    divide,
)

Linearised = tuple[Floats, Mapping[str, Floats]]
"""Each group's figure, and its slope in the mean of each value."""
# scikit-learn keeps probabilities and denominators this far from 0.
_EPSILON = float(np.finfo(float).eps)
_NEAR_PERFECT = 0.01
_THEN: dict[str, Callable[[Floats], Floats]] = {
    "r2": lambda unexplained: 1 - unexplained,
    "root_mean_squared_error": np.sqrt,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class FunctionOfMeans(MetricEstimator):
    """A smooth function of means: by default one mean, or the ratio of two."""

    source: Cells
    values: Sequence[str]
    every_value: Sequence[str]
    """Those of this figure under every model. An influence has a row for each."""
    then: Callable[[Floats], Floats] | None = None
    """A rising or falling function that is applied last."""
    lowest: float = -np.inf
    """Of the figure before that."""
    when_undefined: str = "nobody to measure"
    doubt: Caveat | None = None

    def means(self, design: SurveyDesign) -> dict[str, Floats]:
        return {name: Moments(design, self.source.powers(name)).values for name in self.values}

    def linearised(self, design: SurveyDesign, means: Mapping[str, Floats]) -> Linearised:
        top, *others = self.values
        if not others:
            return means[top], {top: np.ones(design.size)}
        bottom = np.where(means[others[0]] > 0, means[others[0]], np.nan)
        return means[top] / bottom, {top: 1 / bottom, others[0]: -means[top] / bottom**2}

    def _moments(self, design: SurveyDesign) -> tuple[Moments, Linearised]:
        """Of each person's pseudo-value: the figure, plus that person's influence on it."""
        means = self.means(design)
        value, slopes = self.linearised(design, means)
        if len(self.values) == 1:
            return Moments(design, self.source.powers(self.values[0])), (value, slopes)
        design = design.among(design.spread(np.isfinite(value) * 1.0) > 0)
        constant = value - sum(slopes[name] * means[name] for name in slopes)
        factors = {name: design.spread(slope) for name, slope in slopes.items()}
        powers = self.source.powers_of_sum(factors, design.spread(constant))
        return Moments(design, powers), (value, slopes)

    def sample(self, design: SurveyDesign, moments: Moments) -> Means:
        return moments.mean((self.lowest, np.inf))

    def estimate(self, design: SurveyDesign) -> GroupEstimates:
        moments, (value, slopes) = self._moments(design)
        sample = self.sample(design, moments)
        influence = np.array([slopes.get(name, 0 * value) for name in self.every_value])
        if self.then:
            sample, step = UnevenFigures.transformed(sample, self.then), 1e-6 * value
            influence *= divide(self.then(value + step) - self.then(value), step)
        method = "student" if len(self.values) == 1 else "student, linearised"
        return GroupEstimates(sample, np.nan_to_num(influence), method, self.when_undefined)

    def error_of(self, design: SurveyDesign, *parts: tuple[Floats, Floats]) -> SamplingError:
        slopes = np.sum([influence * factor for influence, factor in parts], axis=0)
        factors = dict(zip(self.every_value, map(design.spread, slopes), strict=True))
        powers = self.source.powers_of_sum(factors, np.zeros(len(design.group)))
        return Moments(design, powers).error_of_mean

    @cached_property
    def scale(self) -> MetricScale:
        spread = float(np.sqrt(self._moments(self.everyone)[0].second[0]))
        if self.then:
            spread *= float(abs(self.overall.influence[:, 0]).max())
        if self.asked.is_bounded:
            return MetricScale(max(self.value, 0), span=3 * spread)
        return MetricScale(spread, self.value)

    @property
    def may_be_negative(self) -> bool:
        return self.lowest < 0 or self.asked.key == "r2"

    def doubts(self, limit: float) -> list[Caveat]:
        return [self.doubt] if self.doubt else []


class _Unexplained(FunctionOfMeans):
    """The mean squared error over the outcome's variance, from e², y² and y."""

    def linearised(self, design: SurveyDesign, means: Mapping[str, Floats]) -> Linearised:
        error, square, outcome = self.values
        variance = Moments(design, self.source.powers(outcome)).second
        variance = np.where(variance > 0, variance, np.nan)
        value = means[error] / variance
        slope = value / variance
        return value, {error: 1 / variance, square: -slope, outcome: 2 * means[outcome] * slope}


def _loss(key: str, predicted: nw.Expr, actual: nw.Expr) -> nw.Expr:
    error = predicted - actual
    if key == "log_loss":
        chance = nw.when(actual > 0).then(predicted).otherwise(1 - predicted)
        return 0 - chance.clip(_EPSILON, 1 - _EPSILON).log()
    if key == "mean_absolute_percentage_error":
        return error.abs() / actual.abs().clip(_EPSILON)
    return error.abs() if key == "mean_absolute_error" else error * error


def read_losses(
    table: Dataset, options: MeasureOptions, asked: Sequence[MetricRequest], columns: Sequence[str]
) -> MetricBatch:
    """Of numeric predictions, or of the probabilities of a two-valued outcome."""
    is_chance, outcome = asked[0].way == "probabilities", str(options.outcome)
    limits = (0, 1) if is_chance else (-(LARGEST**0.5), LARGEST**0.5)
    numbers = {role: Number(name, *limits) for role, name in zip(ROLES, columns, strict=False)}
    roles, actual = list(numbers), nw.col("outcome").cast(nw.Float64)
    is_flag = is_chance or not table.find(outcome) or is_two_valued(table, outcome)
    flags, results = {"outcome": Flag(outcome)} if is_flag else {}, {}
    if not is_flag:
        numbers["outcome"] = Number(outcome, *limits)
        results["mean absolute error"] = (nw.col("prediction") - nw.col("outcome")).abs()
    query = Query(table, options, flags=flags, numbers=numbers, results=results)
    tally = query.tally()

    def names(each: MetricRequest, role: str) -> list[str]:
        is_squared = each.key.endswith(("squared_error", "r2", "brier_score"))
        own = f"{role}_{'squared' if is_squared else each.key}"
        return [own, "centred_squared", "centred"] if each.key == "r2" else [own]

    values = {names(a, r)[0]: _loss(a.key, nw.col(r), actual) for a in asked for r in roles}
    values["truth"] = actual
    if any(each.key == "r2" for each in asked):
        # About one of the outcomes, so that their variance keeps its digits.
        near = actual - float(query.fetch(query.rows().head(1).select("outcome"))["outcome"][0])
        values |= {"centred": near, "centred_squared": near * near}
    joint = {a.name: list(dict.fromkeys(n for r in roles for n in names(a, r))) for a in asked}
    cells = CellSums(query, tally).moments(values, list(joint.values()))

    slip = hard_labels(table, columns[0]) if is_chance else None

    def figure(each: MetricRequest, role: str) -> MetricEstimator:
        return (_Unexplained if each.key == "r2" else FunctionOfMeans)(
            asked=each,
            source=cells,
            values=names(each, role),
            every_value=joint[each.name],
            then=_THEN.get(each.key),
            lowest=0.0,
            when_undefined="every outcome is the same" if each.key == "r2" else "nobody to measure",
            doubt=slip or _too_accurate(cells, each.key, names(each, role)[0]),
        )

    return MetricBatch(tally, [[figure(each, role) for each in asked] for role in roles])


def _too_accurate(cells: Cells, key: str, loss: str) -> Caveat | None:
    mean, truth = (Moments(cells.together(), cells.powers(name)) for name in (loss, "truth"))
    typical, usual = float(mean.values[0]), float(truth.second[0]) ** 0.5
    if key == "mean_absolute_percentage_error":
        usual = float(divide(usual, abs(truth.values[0])).clip(max=1))
    if typical ** (0.5 if loss.endswith("squared") else 1) <= _NEAR_PERFECT * usual:
        return caveats.too_accurate("the predictions match the outcomes almost exactly")
    return None

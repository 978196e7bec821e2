"""Metrics that depend on the order of the values: quantiles, the AUC and average precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtrik

from evenhand.analyses.measure import columns
from evenhand.analyses.measure.asked import MetricRequest
from evenhand.analyses.measure.confusion import DRAWS
from evenhand.analyses.measure.figures import (
    GroupEstimates,
    MetricBatch,
    MetricEstimator,
    MetricScale,
)
from evenhand.analyses.measure.notes import on_base_rates
from evenhand.analyses.measure.options import MeasureOptions
from evenhand.analyses.measure.roles import ROLES, hard_labels
from evenhand.extend import (
    Caveat,
    Cells,
    CellSums,
    Dataset,
    Flag,
    Grouping,
    Number,
    Query,
    caveats,
    wording,
)
from evenhand.extend.statistics import (
    TAILS,
    Floats,
    Ints,
    Mask,
    SurveyDesign,
    auc,
    cells_by_group,
    divide,
    drawn_weights,
    percentiles,
    placements_of,
    resampled_figures,
    totals,
)

# For its interval, a group's ranking is cut into at most so many bands.
_BANDS = 60
_NEAR_PERFECT = 0.999
_NORMAL_IQR, _FAR_TAIL = 1.349, 1e-4


@dataclass(frozen=True, eq=False, kw_only=True)
class Quantile(MetricEstimator):
    """NumPy's quantile, with the interval between two order statistics that needs no assumption
    on the distribution. With weights or clusters that is Woodruff's (1952)."""

    amounts: Floats
    share: float

    def _ordered(self, design: SurveyDesign, cells: Ints) -> tuple[Floats, Floats]:
        """A group's values in order, and the share of its weight up to each."""
        cells = cells[np.argsort(self.amounts[cells], kind="stable")]
        reached = np.cumsum(design.weight[cells])
        return self.amounts[cells], reached / reached[-1]

    def estimate(self, design: SurveyDesign) -> GroupEstimates:
        groups = enumerate(cells_by_group(design))
        ordered = {at: self._ordered(design, cells) for at, cells in groups if len(cells)}
        values = np.full(design.size, np.nan)
        for at, each in ordered.items():
            values[at] = _quantile(*each, design.people[at], self.share)
        # With ties, those below the quantile and those above it are different people, whose
        # clusters matter for different ends.
        sides = self.amounts >= design.spread(values), self.amounts > design.spread(values)
        lower, upper = (each - design.spread(design.mean(design.weight * each)) for each in sides)

        def ends(at: int, people: float) -> tuple[Floats, Floats]:
            amounts, reached = ordered[at]
            above = np.append(1 - reached[-2::-1], 1)
            low = _lower_ends(amounts, reached, people, self.share)
            return low, -_lower_ends(-amounts[::-1], above, people, 1 - self.share)

        sample = resampled_figures(design, values, upper, ends)
        if not design.is_simple:
            sample = sample.widened(resampled_figures(design, values, lower, ends))
        # A quantile moves as the share above it does, times the values' spread near it.
        of_share = divide(self.share * (1 - self.share), design.units())
        slope = np.sqrt(divide(sample.variances, of_share))
        return GroupEstimates(
            sample, (lower + upper) / 2 * design.spread(slope), "order statistics"
        )

    def one_person(self, design: SurveyDesign, estimated: GroupEstimates) -> Floats:
        """One person can tip a quantile from one value to the next, however far apart they are."""
        lows, highs = estimated.sample.interval(_FAR_TAIL)
        steps = np.zeros(design.size)
        for at, cells in enumerate(cells_by_group(design)):
            own = np.unique(self.amounts[cells])
            steps[at] = np.diff(own[(own >= lows[at] - 1e-9) & (own <= highs[at] + 1e-9)]).max(
                initial=0
            )
        return steps / 2

    @cached_property
    def scale(self) -> MetricScale:
        ordered = self._ordered(self.everyone, cells_by_group(self.everyone)[0])
        low, middle, high = (
            _quantile(*ordered, self.everyone.people[0], q) for q in (0.25, 0.5, 0.75)
        )
        spread = max((high - low) / _NORMAL_IQR, abs(self.value - middle))
        spread = spread or float(
            np.sqrt(np.cov(self.amounts, aweights=self.everyone.weight, ddof=0))
        )
        # A few people who were left out can move a high quantile without limit.
        return MetricScale(spread, self.value, np.inf)

    @property
    def may_be_negative(self) -> bool:
        return bool((self.amounts < 0).any())


def _quantile(amounts: Floats, reached: Floats, people: float, share: float) -> float:
    place = round((people - 1) * share, 9)
    ranks = np.floor(place) + np.array([0, 1])
    below, above = amounts[
        np.searchsorted(reached * people, ranks + 1e-6).clip(0, len(amounts) - 1)
    ]
    return float(below + (above - below) * (place % 1))


def _lower_ends(amounts: Floats, reached: Floats, people: float, share: float) -> Floats:
    """The first value with more people at or below it than the binomial's lower tail holds."""
    fewest = bdtrik(TAILS, people, share)
    places = np.searchsorted(reached * people, fewest + 1e-9).clip(0, len(amounts) - 1)
    return np.where((1 - share) ** people > TAILS, -np.inf, amounts[places])


@dataclass(frozen=True, eq=False, kw_only=True)
class _OfScores(MetricEstimator):
    level: Ints
    """The place of each cell's score among all the scores, from the lowest."""
    is_positive: Mask
    seed: int
    slip: Caveat | None

    @property
    def scale(self) -> MetricScale:
        return MetricScale(self.value, span=float(np.ptp(self.overall.influence)))

    def doubts(self, limit: float) -> list[Caveat]:
        sign = "the score tells the outcomes apart almost without error"
        if self.slip:
            return [self.slip]
        return [caveats.too_accurate(sign)] if self.value >= _NEAR_PERFECT else []

    def caveats(self, grouping: Grouping, estimated: GroupEstimates) -> list[Caveat]:
        return on_base_rates(self, grouping, self.is_positive)


class AreaUnderRoc(_OfScores):
    """The area under the ROC curve."""

    def estimate(self, design: SurveyDesign) -> GroupEstimates:
        placed = placements_of(design, self.is_positive, self.level)
        sample, influence = auc(placed), np.zeros(len(self.level))
        beaten = np.nan_to_num(divide(placed.weighted, design.weight))
        for side, sign in ((self.is_positive, 1), (~self.is_positive, -1)):
            own, others = (design.total(design.weight * each) for each in (side, ~side))
            centred = beaten - design.spread(divide(design.total(placed.weighted * side), own))
            influence += sign * side * centred * design.spread(divide(own + others, own * others))
        reasons = ["only one class occurs" if np.isnan(each) else None for each in sample.values]
        return GroupEstimates(sample, influence, "delong", reasons)


def _average_precision(positives: Floats, negatives: Floats) -> Floats:
    """From the weights at each score, from the highest."""
    found = np.cumsum(positives, axis=0)
    precision = np.nan_to_num(divide(found, found + np.cumsum(negatives, axis=0)))
    return divide((positives * precision).sum(axis=0), found[-1])


class AveragePrecision(_OfScores):
    """The area under the precision–recall curve, as a step function."""

    def estimate(self, design: SurveyDesign) -> GroupEstimates:
        values, influence = np.full(design.size, np.nan), np.zeros(len(self.level))
        rankings = {}
        for at, cells in enumerate(cells_by_group(design)):
            if (positive := self.is_positive[cells]).any():
                place = np.unique(-self.level[cells], return_inverse=True)[1]
                shares = design.weight[cells] / design.weight[cells].sum()
                yes, no = (totals(place, shares * side, 0) for side in (positive, ~positive))
                rankings[at] = yes, no
                values[at] = _average_precision(yes, no)
                influence[cells] = _influence_on_precision(yes, no)[1 - positive, place]
        sample = resampled_figures(
            design, values, influence, lambda at, n: self._ends(*rankings[at], n), (0, 1)
        )
        return GroupEstimates(sample, influence, "bayesian bootstrap", "no positive outcomes")

    def _ends(self, yes: Floats, no: Floats, people: float) -> tuple[Floats, Floats]:
        # Negatives count only by how many stand above a positive, so a band ends at a positive.
        before, is_last = np.cumsum(yes) - yes, np.cumsum(yes[::-1])[::-1] <= 0
        band = np.unique(before, return_inverse=True)[1]
        if band[-1] > _BANDS:
            band = np.where(is_last, _BANDS, (before / yes.sum() * _BANDS).astype(int))
        # A band at either end holds the person who is imagined there.
        bands = np.concatenate([np.pad(np.bincount(band, each), 1) for each in (yes, no)])
        effect = _influence_on_precision(*np.split(bands, 2)).ravel()
        lowering, raising = np.eye(len(bands))[[effect.argmin(), effect.argmax()]]
        weights = drawn_weights(people * bands, lowering, raising, DRAWS // 2, self.seed)
        coarser = _average_precision(yes, no) - _average_precision(*np.split(bands, 2))
        return percentiles(_average_precision(*np.split(weights, 2)) + coarser)


def _influence_on_precision(yes: Floats, no: Floats) -> Floats:
    """Of a positive, and in a second row of a negative, at each score."""
    found, seen = np.cumsum(yes), np.cumsum(yes + no)
    precision, weight = np.nan_to_num(divide(found, seen), nan=1), np.nan_to_num(divide(yes, seen))
    gain, loss = (np.cumsum((weight * each)[::-1])[::-1] for each in (1 - precision, precision))
    return divide([precision - _average_precision(yes, no) + gain, -loss], found[-1])


def _cells(query: Query, keys: Sequence[str]) -> Cells:
    """A cell for each combination of values that occurs."""
    source = CellSums(query, query.tally())
    return source.sum(source.with_units(source.rows, 1), keys)


def read_quantile(
    table: Dataset, options: MeasureOptions, asked: Sequence[MetricRequest], names: Sequence[str]
) -> MetricBatch:
    share = float(asked[0].key.rpartition("=")[2])
    numbers = {r: columns.amount(name) for r, name in zip(columns.ROLES, names, strict=False)}
    query = Query(table, options, numbers=numbers)
    cells = _cells(query, list(numbers))
    called = "median" if share == 0.5 else f"{wording.in_full(100 * share)}% quantile"
    meaning = (
        f"The value of “{names[0]}” that {wording.in_full(100 * share)}% of cases do not exceed."
    )
    own = asked[0].worded(f"{called} of “{names[0]}”", meaning)
    figures = (Quantile(asked=own, amounts=cells[r], share=share, source=cells) for r in numbers)
    return MetricBatch(query.tally(), [[each] for each in figures])


def read_scores(
    table: Dataset, options: MeasureOptions, asked: Sequence[MetricRequest], names: Sequence[str]
) -> MetricBatch:
    roles = dict(zip(ROLES, names, strict=False))
    numbers = {role: Number(name, allow_infinite=True) for role, name in roles.items()}
    query = Query(table, options, flags={"outcome": Flag(str(options.outcome))}, numbers=numbers)
    cells = _cells(query, [*roles, "outcome"])

    def figure(each: MetricRequest, role: str) -> MetricEstimator:
        return (AreaUnderRoc if each.key == "roc_auc" else AveragePrecision)(
            asked=each,
            source=cells,
            level=np.unique(cells[role], return_inverse=True)[1],
            is_positive=cells["outcome"] == 1,
            seed=options.seed,
            slip=hard_labels(table, roles[role]),
        )

    return MetricBatch(query.tally(), [[figure(each, role) for each in asked] for role in roles])

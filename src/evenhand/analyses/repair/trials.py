"""The changes that are tried on a model, and how each fares at every common cut-off."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evenhand.analyses.repair.goal import Goal
from evenhand.analyses.repair.scored import ScoredPeople
from evenhand.causal.sample import combine
from evenhand.data import People
from evenhand.data.banding import banded
from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.design import SurveyDesign
from evenhand.stats.histogram import roundest
from evenhand.stats.threshold_curves import NO, YES, ThresholdCurve, margins

PENALTIES, MOST_DROPPED, SEEDS = 12, 8, 2
_OUTCOMES_IN = {"true_positive_rate": (1,), "false_positive_rate": (0,)}
_THIN, _STEPS = 50, 9


@dataclass(frozen=True, eq=False)
class ModelVariant:
    """One change to the model's columns, seed or weights that the search tries."""

    name: str
    dropped: tuple[str, ...] = ()
    seed: int = 0
    factor: Floats | float = 1.0
    """Multiplies each person's weight."""
    bonus: Floats | None = None
    """The value to fairness of selecting each person, beside its value to accuracy."""


class CutOffMetrics(NamedTuple):
    """The figures of one model's decisions, with an entry for each cut-off."""

    accuracy: Floats
    disparity: Floats
    margin: Floats
    """How many standard errors inside the tolerance the nearest gap lies."""
    rates: Floats
    """By limit and group too."""


@dataclass(frozen=True, eq=False)
class JudgedGroups:
    """The groups of every grouping that a rule must hold for, numbered on from one to the next."""

    index: Ints
    """A row for each grouping: each person's judged group, or -1."""
    owner: Ints
    """Each group's grouping."""
    pairs: tuple[Ints, Ints]
    free: Floats
    """As `Goal.free_sides`."""

    @classmethod
    def of(cls, goal: Goal, people: People) -> "JudgedGroups":
        every = goal.groupings(people)
        sizes = [len(each.groups) for each in every]
        placed = list(zip(every, np.cumsum([0, *sizes]), strict=False))
        index = [
            np.where(np.append(each.judged, False)[each.index], each.index + start, -1)
            for each, start in placed
        ]
        first, second = np.hstack([np.add(each.judged_pairs(), start) for each, start in placed])
        free = np.hstack([goal.free_sides(each) for each in every])
        return cls(np.array(index), np.repeat(np.arange(len(every)), sizes), (first, second), free)


@dataclass(frozen=True, eq=False)
class RuleEvaluator:
    """Some people, on whom many rules are measured at once."""

    goal: Goal
    people: People
    groups: JudgedGroups

    @property
    def size(self) -> int:
        return len(self.groups.owner)

    @cached_property
    def designs(self) -> list[SurveyDesign]:
        return [self.people.design.grouped(each, self.size) for each in self.groups.index]

    @cached_property
    def cell(self) -> Ints:
        """Each person's combination of judged groups, numbered from 0."""
        index = self.groups.index
        return index[0] + 1 if len(index) == 1 else combine(index, len(self.people))

    @cached_property
    def _kinds(self) -> tuple[Ints, Floats]:
        """Each person's slots, by group and outcome; and each group's people per unit of weight."""
        ratios = (divide(each.units(), each.total(each.weight)) for each in self.designs)
        effective_n_ratio = np.sum([np.nan_to_num(each, posinf=0) for each in ratios], axis=0)
        return (self.groups.index + 1) * 4 + self.people.flags["outcome"] % 3, effective_n_ratio

    def cuts(self, scores: Floats, shares: Floats, low: float, high: float) -> Floats:
        """Round cut-offs near these shares, of those that select from `low` to `high`."""
        values, level = np.unique(scores, return_inverse=True)
        above = np.bincount(level, self.people.weight)[::-1].cumsum() / self.people.weight.sum()
        taken = np.unique(np.searchsorted(above, shares + 1e-9).clip(1)).tolist()
        kept = (n for n in taken if low <= above[n - 1] <= high and n < len(values))
        return np.array([roundest(values[-n - 1], values[-n]) for n in kept])

    def metrics_of(self, scores: Floats, cuts: Floats, larger: float = 1.0) -> CutOffMetrics:
        """Margins are those expected among `larger` times as many people."""
        (slots, effective_n_ratio), limits, weight = (
            self._kinds,
            self.goal.limits,
            self.people.weight,
        )
        whole, *taken = (
            np.bincount(
                slots.ravel(), np.tile(weight * chosen, len(slots)), 4 * self.size + 4
            ).reshape(-1, 4)
            for chosen in (1, *(scores >= cut for cut in cuts))
        )
        sums = np.stack(taken, axis=-1)
        curves = [
            ThresholdCurve(
                sums[at + 1],
                np.full(len(limits), larger * effective_n_ratio[at]),
                cuts,
                whole[at + 1],
            )
            for at in range(self.size)
        ]
        counts = np.stack([curve.counts(curve.sums, limits) for curve in curves], axis=2)
        pairs, free = self.groups.pairs, self.groups.free
        inside = margins(counts[:, :, pairs[0]], counts[:, :, pairs[1]], limits, free[..., None])
        rates = np.array(
            [[curve.rate_at_knots(limit.rate) for curve in curves] for limit in limits]
        )
        everyone, chosen = whole.sum(axis=0), sums.sum(axis=0)
        errors = divide([chosen[NO], everyone[YES] - chosen[YES]], everyone[NO] + everyone[YES])
        return CutOffMetrics(
            1 - errors.sum(axis=0),
            self.goal.disparity(list(rates), pairs, free),
            np.nan_to_num(np.min(inside, axis=(0, 1))) if inside else np.full(len(cuts), np.inf),
            rates,
        )

    def scored(self, scores: Floats) -> ScoredPeople:
        return ScoredPeople.of(self.people, scores)


def trials(
    fitting: RuleEvaluator,
    features: Sequence[str],
    has_seed: bool,
    last_rates: Callable[[], Floats],
) -> Iterator[ModelVariant]:
    """The likeliest to help come first. `last_rates` are those of the trial just made."""
    yield ModelVariant("as it is")
    yield from _penalties(fitting, last_rates)
    people, group = fitting.people, fitting.cell
    outcome = people.flags["outcome"]
    joint = np.bincount(2 * group + outcome, people.weight, 2 * group.max() + 2).reshape(-1, 2)
    # Kamiran and Calders (2012): the weights under which outcome and group are independent.
    even = divide(np.outer(joint.sum(axis=1), joint.sum(axis=0)) / joint.sum(), joint)
    yield ModelVariant("rows reweighed", factor=even[group, outcome])
    dependence = {name: _dependence(fitting, banded(people.frame[name])) for name in features}
    telling = sorted(features, key=dependence.__getitem__, reverse=True)
    for name in telling[:MOST_DROPPED] if len(features) > 1 else ():
        yield ModelVariant(f"without {name}", (name,))
    if len(features) > 3:
        yield ModelVariant(f"without {telling[0]} and {telling[1]}", tuple(telling[:2]))
    for seed in range(1, 1 + SEEDS * has_seed):
        yield ModelVariant(f"another seed, {seed}", seed=seed)


def _penalties(fitting: RuleEvaluator, last_rates: Callable[[], Floats]) -> Iterator[ModelVariant]:
    """A reduction to weighted classification (Agarwal and others, 2018). Each step pays more for
    selecting the groups that lag, and aims to close a sixth of the first gap."""
    limits, outcome = fitting.goal.limits, fitting.people.flags["outcome"]
    designs, owner = fitting.designs, fitting.groups.owner
    among = np.array([np.isin(outcome, _OUTCOMES_IN.get(each.rate, (0, 1))) for each in limits])
    mass = np.array([sum(d.total(d.weight * base) for d in designs) for base in among])
    together = owner == owner[:, None]
    falls = [[each.rate in ("refusal_rate", "positive_predictive_value")] for each in limits]

    def centred(values: Floats) -> Floats:
        return np.asarray(
            values - np.nan_to_num(divide((values * mass) @ together, mass @ together))
        )

    def lag() -> Floats:
        rates, (first, second) = np.nan_to_num(last_rates()), fitting.groups.pairs
        # A group that may be ahead of the reference is not pulled back.
        for limit, pair in np.argwhere(
            fitting.groups.free * (rates[:, first] - rates[:, second]) > 0
        ):
            rates[limit, first[pair]] = rates[limit, second[pair]]
        return centred(-centred(rates) * mass / (mass + _THIN))

    def trial(prices: Floats) -> ModelVariant:
        each = zip(prices, among, strict=True)
        bonus = np.sum([d.spread(price) * base for price, base in each for d in designs], axis=0)
        return ModelVariant(f"penalty {len(path)}", bonus=bonus)

    def spread(lags: Floats) -> float:
        return float(np.ptp(lags, axis=1).max())

    path = [(np.zeros_like(mass), lag())]
    first, step, most = spread(path[0][1]), 0.12, 2.0
    while len(path) <= _STEPS and spread(path[-1][1]) > 0.08 * first:
        prices, before = path[-1]
        prices = prices + np.where(falls, -step, step) * before / spread(before)
        yield trial(prices)
        path.append((prices, after := lag()))
        # Once it has overshot, it bisects.
        most = 0.5 if (before * after).sum() < 0 else most
        step *= min(max(first / 6 / max(spread(before) - spread(after), 1e-9), 0.6), most)
    # A model can hold out against the price and then give way at once, so long jumps are filled.
    while 1 < len(path) <= PENALTIES:
        jumps = [spread(later[1] - earlier[1]) for earlier, later in pairwise(path)]
        if jumps[at := int(np.argmax(jumps))] < max(first / 5, 0.02):
            return
        prices = (path[at][0] + path[at + 1][0]) / 2
        yield trial(prices)
        path.insert(at + 1, (prices, lag()))


def _dependence(evaluator: RuleEvaluator, codes: Ints) -> float:
    """Pearson's statistic between a feature's bands and the group, beyond what chance gives."""
    size = int(codes.max()) + 1
    slots, cells = evaluator.cell * size + codes, evaluator.cell.max() + 1
    seen = np.bincount(slots, evaluator.people.weight, cells * size).reshape(-1, size)
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum()
    return round(float(np.nansum(divide((seen - expected) ** 2, expected)) - (seen > 0).sum()), 6)

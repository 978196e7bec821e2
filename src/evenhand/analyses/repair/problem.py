"""Puts scored people to the search for cut-offs, and reads its answer back as a rule."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtr

from evenhand.analyses.repair.goal import Goal, share_of_places
from evenhand.analyses.repair.rules import CutOff, Lottery
from evenhand.analyses.repair.scored import ScoredPeople
from evenhand.core.errors import BadOptionsError
from evenhand.judge import Grouping, Tolerance
from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.cutoffs import CutOffChoice, CutOffSearch
from evenhand.stats.histogram import roundest
from evenhand.stats.smoothing import smooth_chances
from evenhand.stats.threshold_curves import GAIN, ThresholdCurve, nearest_ends, risk_of

_TRIES = 6
# Where the best rule gives one decision to fewer than this, accuracy is no guide.
_ONE_SIDED = 0.01
_LEAST_SHARE = 1e-9


@dataclass(frozen=True, eq=False)
class Steps:
    """Some entries by level of score, highest first."""

    among: Mask
    step: Ints
    least: Floats
    most: Floats

    @classmethod
    def of(cls, people: ScoredPeople, among: Mask) -> "Steps":
        among = among & (people.weight > 0)
        levels, step = np.unique(-people.level[among], return_inverse=True)
        least, most = np.full(len(levels), np.inf), np.full(len(levels), -np.inf)
        np.minimum.at(least, step, people.least[among])
        np.maximum.at(most, step, people.most[among])
        return cls(among, step, least, most)

    def total(self, rows: Floats) -> Floats:
        return np.array([np.bincount(self.step, row[self.among]) for row in rows])

    def cut(self, taken: int) -> float:
        """The roundest score that so many steps reach, and no others."""
        if taken == len(self.least):
            return float(self.least[-1])
        below = float(self.most[taken])
        above = float(self.least[taken - 1]) if taken else below + max(abs(below), 1) / 100
        # Clear of both where it can be, so that it cuts alike in single and double precision.
        with np.errstate(over="ignore"):
            clear = max(below, float(str(np.float32(below)))), min(above, float(np.float32(above)))
        return roundest(*clear) if clear[0] < clear[1] else roundest(below, above)


@dataclass(frozen=True, eq=False)
class ThresholdProblem:
    """The choice of each group's cut-off that meets the goal with the least cost or change."""

    goal: Goal
    people: ScoredPeople
    original: Floats | None
    """Each entry's decision before repair."""
    width: float = 1.0
    """The part of each tolerated gap that the rule may use."""

    @cached_property
    def grouping(self) -> Grouping:
        return self.goal.grouping(self.people)

    @cached_property
    def members(self) -> list[int]:
        """The judged groups: the largest anchor, and then the others by size."""
        grouping = self.grouping
        by_size = np.argsort(-grouping.people, kind="stable").tolist()
        first = next(at for at in by_size if grouping.anchors[at] and grouping.judged[at])
        return [first, *(at for at in by_size if at != first and grouping.judged[at])]

    @cached_property
    def _mass(self) -> Floats:
        """Each entry's share of the judged people."""
        weight = self.people.weight * np.isin(self.grouping.index, self.members)
        return np.asarray(weight / weight.sum())

    @cached_property
    def _chances(self) -> Floats:
        people, size = self.people, len(self.grouping.groups) + 1
        known = people.weight * (people.outcome >= 0)
        known = known * people.design.units()[0] / people.weight.sum()
        hits = known * (people.outcome == 1)
        return smooth_chances(people.rank, self.grouping.index + 1, size, hits, known)

    @cached_property
    def by_cost(self) -> bool:
        """Whether rules are ranked by their errors, and not by how little they change."""
        if not (self.people.outcome >= 0).any():
            return False
        best = self._mass @ (self._chances > self.goal.options.break_even)
        return bool(self.goal.options.places or _ONE_SIDED < best < 1 - _ONE_SIDED)

    @cached_property
    def usual(self) -> float:
        """The share that would be selected, were there no tolerance to meet."""
        options = self.goal.options
        if options.places:
            return self._share_of_judged
        if self.by_cost:
            return float(self._mass @ (self._chances > options.break_even))
        if self.original is None or not 0 < (share := self._mass @ self.original) < 1 - 1e-9:
            raise BadOptionsError(
                "nothing says how many people to select: the least costly rule, and the original "
                "if there is one, give nearly everyone the same decision. Give --threshold X or "
                "--places N, or set --false-positive-cost and --false-negative-cost"
            )
        return float(share)

    @cached_property
    def _share_of_all(self) -> float:
        return share_of_places(self.goal.options.places or 0, self.people.count.sum())

    @cached_property
    def _share_of_judged(self) -> float:
        """They share the places that groups set aside do not take at the common cut-off."""
        weight, is_judged = self.people.weight, self._mass > 0
        is_taken = ~is_judged & (self.people.least >= self._common_cut(self._share_of_all))
        left = self._share_of_all * weight.sum() - weight @ is_taken
        return float(np.clip(left / (weight @ is_judged), _LEAST_SHARE, 1 - _LEAST_SHARE))

    @cached_property
    def _gain(self) -> Floats:
        if not self.by_cost:
            return self.people.rank - (1 - self.usual)
        if not self.goal.options.places:
            return self._chances - self.goal.options.break_even
        order = np.argsort(-self._chances, kind="stable")
        last = int(np.searchsorted(self._mass[order].cumsum(), self.usual))
        return np.asarray(self._chances - self._chances[order[min(last, len(order) - 1)]])

    @cached_property
    def steps(self) -> list[Steps]:
        return [Steps.of(self.people, self.grouping.index == at) for at in self.members]

    def _effective_n_ratio(self, chance: Floats) -> Floats:
        grouping = self.grouping
        each = divide(grouping.people, grouping.total(self._mass))[:, None]
        return np.asarray((self.goal.effective_n_ratio(self.people, chance) * each)[self.members])

    @cached_property
    def search(self) -> CutOffSearch:
        goal, outcome, options = self.goal, self.people.outcome, self.goal.options
        is_known = outcome >= 0
        expected = self._chances * is_known if is_known.any() else np.zeros(len(outcome))
        effective_n_ratio = self._effective_n_ratio(
            (self.people.rank > 1 - self.usual).astype(float)
        )

        def curves(no: Floats | Mask, yes: Floats | Mask) -> list[ThresholdCurve]:
            rows = np.array([no, yes, ~is_known, self._gain], dtype=float) * self._mass
            return [
                ThresholdCurve.of(s.total(rows), w)
                for s, w in zip(self.steps, effective_n_ratio, strict=True)
            ]

        allowed = wanted = goal.allowed(self.usual)
        if options.places:
            allowed, wanted = (self.usual / 2, self.usual), (self.usual, self.usual + 1e-12)
        return CutOffSearch(
            curves(outcome == 0, outcome == 1),
            curves(is_known - expected, expected),
            [limit.widened(self.width) for limit in goal.limits],
            self.grouping.anchors[self.members],
            1 - options.level,
            allowed,
            wanted,
            options.lottery,
            goal.is_burden,
        )

    def solve(self) -> tuple[list[CutOff], float] | None:
        """The cut-offs, and the common one. The search takes each group's effective size as
        fixed, so its choice is checked under the survey design, and made safer if need be."""
        search = self.search
        for _ in range(_TRIES):
            if (choice := search.choose()) is None:
                break
            found = self.cut_offs(choice)
            if self.people.design.is_simple:
                return found
            chance = self.chances(*found)
            if self._risk(chance) <= choice.budget:
                return found
            curves, smooth = (
                [
                    replace(each, effective_n_ratio=np.minimum(0.9 * each.effective_n_ratio, ratio))
                    for each, ratio in zip(part, self._effective_n_ratio(chance), strict=True)
                ]
                for part in (search.curves, search.smooth)
            )
            search = replace(search, curves=curves, smooth=smooth)
        return None

    def _risk(self, chance: Floats) -> float:
        inside = []
        each = zip(self.goal.measures(self.people, chance), self.search.limits, strict=True)
        for measure, limit in (pair for pair in each if pair[1].binds):
            pairs = measure.sample.conservative.pairs(*self.grouping.judged_pairs())
            low, high = (
                pairs.statistic(limit.kind, end) for end in Tolerance(limit.kind, limit.limit).ends
            )
            inside.append((limit, -ndtri(stdtr(pairs.df, -low)), -ndtri(stdtr(pairs.df, high))))
        return float(np.sum(risk_of(nearest_ends(inside), self.search.alpha / 2)))

    def cut_offs(self, choice: CutOffChoice) -> tuple[list[CutOff], float]:
        lots = np.zeros((len(self.members), 2)) if choice.lots is None else choice.lots
        found, selected = {}, 0.0
        each = zip(
            self.members, self.steps, self.search.curves, choice.positions, lots, strict=True
        )
        for member, steps, curve, position, (share, chance) in each:
            along = round(float(np.interp(position, curve.knots, np.arange(len(curve.knots)))), 6)
            taken, floor = int(along), share * chance
            lottery = None
            if along > taken or share > 0:
                lottery = Lottery(
                    above=round(float(floor + 1 - share), 9),
                    edge=steps.cut(min(taken + 1, len(steps.least))),
                    at_edge=round(float(floor + (1 - share) * (along - taken)), 9),
                    below=round(float(floor), 9),
                )
            group = dict(self.grouping.groups[member])
            found[member] = CutOff(group=group, cut_off=steps.cut(taken), lottery=lottery)
            selected += curve.by_lot(share, chance).at(position)[:GAIN].sum()
        if self.goal.options.places:
            selected *= self._share_of_all / self.usual
        return [found[at] for at in sorted(found)], self._common_cut(selected)

    def _common_cut(self, share: float) -> float:
        """Rounded down, so that it selects no more than this share of everyone."""
        through = self._everyone.total(self.people.weight[None])[0].cumsum()
        taken = int(np.searchsorted(through / through[-1], share + 1e-12))
        return self._everyone.cut(max(taken, 1))

    @cached_property
    def _everyone(self) -> Steps:
        return Steps.of(self.people, np.ones(len(self.people), bool))

    def chances(self, cut_offs: list[CutOff], otherwise: float) -> Floats:
        """Each entry's chance of a positive decision, by the rule as it is saved."""
        scores = self.people.least
        chance = (scores >= otherwise).astype(float)
        for member, cut in zip(sorted(self.members), cut_offs, strict=True):
            own = self.grouping.index == member
            chance[own] = cut.chances(scores[own])
        return chance

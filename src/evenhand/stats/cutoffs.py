"""The best cut-off for each group, among those shown to keep rates within limits on new people.

Searching finds flukes, so the search is arranged to leave them little room. Rates move one way
with a cut-off. Once the largest group's is fixed, trying every cut-off of another group therefore
risks no more than testing one: the first that truly breaks the limit. What remains is the choice
of that fixed cut-off. One is planned on smooth curves, and gets most of the chance of error; a few
others share the rest. A rule's chances of breaking each limit, in each pair, must fit its share.

Where the places are fixed, selecting the same share of every group takes no search. That rule may
use the whole chance of error, so it serves where the groups are too small to leave any room.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, takewhile
from typing import Any, NamedTuple

import numpy as np

from evenhand.stats.arrays import Floats, Mask, divide
from evenhand.stats.threshold_curves import (
    GAIN,
    NO,
    YES,
    RateConstraint,
    ThresholdCurve,
    margins,
    risk_of,
)

_PLANNED, _OTHERS = 0.7, 20
# A predictive value can move either way with the cut-off, so each pair of cut-offs is one test.
_FREE_CUT_OFFS = np.linspace(0.04, 0.96, 24)
_STEEP = 1e3


class CutOffChoice(NamedTuple):
    """Each group's place on its threshold curve, and the value of that choice."""

    positions: Floats
    value: float
    budget: float
    """The most that its summed risk may be."""
    lots: Floats | None = None
    """For each group, the share of people decided by lot alone, and their chance."""


@dataclass(frozen=True, eq=False)
class CutOffSearch:
    """Searches the groups' threshold curves for the best cut-offs that meet the limits."""

    curves: Sequence[ThresholdCurve]
    """The first is a group that every other is compared with."""
    smooth: Sequence[ThresholdCurve]
    """The same, with expected outcomes in place of the recorded ones."""
    limits: Sequence[RateConstraint]
    anchors: Mask
    """A pair is held to the limits if it has one of these groups."""
    alpha: float
    allowed: tuple[float, float]
    """The least and the greatest share of everyone that may be selected."""
    wanted: tuple[float, float]
    lottery: bool = False
    is_burden: bool = False

    def choose(self) -> CutOffChoice | None:
        if not all(limit.is_monotone for limit in self.limits):
            budget = self.alpha / len(_FREE_CUT_OFFS) ** 2
            return self._best(_FREE_CUT_OFFS, np.full(len(_FREE_CUT_OFFS), budget))
        others = np.unique(self._placed(self.curves[0], (np.arange(_OTHERS) + 0.5) / _OTHERS))
        budgets = np.full(len(others), (1 - _PLANNED) * self.alpha / len(others))
        planned = _PLANNED * self.alpha
        if self.lottery and {"true_positive_rate", "false_positive_rate"} <= self._rates:
            return _better(self._by_lot(planned), self._best(others, budgets))
        # A little short of people, so that a plan at the edge of what fits still fits when tried.
        smooth = [
            replace(each, effective_n_ratio=0.95 * each.effective_n_ratio) for each in self.smooth
        ]
        plan = replace(self, curves=smooth, limits=self._leading, lottery=True).anywhere(planned)
        if plan is not None:
            others, budgets = np.r_[plan.positions[0], others], np.r_[planned, budgets]
        return _better(self._best(others, budgets), self._even())

    def anywhere(self, budget: float) -> CutOffChoice | None:
        """The best at any cut-off of the first group. This keeps no promise."""
        step = 1 / 25
        coarse = np.arange(step / 2, 1, step)
        positions, value, _ = self._solve(coarse, np.full(len(coarse), budget))
        if not np.isfinite(value).any():
            return None
        fine = positions[value.argmax(), 0] + np.linspace(-step, step, 17)
        return self._best(fine, np.full(len(fine), budget))

    def with_people(self, factor: float) -> "CutOffSearch":
        curves, smooth = (
            [replace(each, effective_n_ratio=each.effective_n_ratio * factor) for each in part]
            for part in (self.curves, self.smooth)
        )
        return replace(self, curves=curves, smooth=smooth)

    @cached_property
    def _rates(self) -> set[str]:
        return {limit.rate for limit in self.limits}

    @cached_property
    def _leading(self) -> list[RateConstraint]:
        """The limits on the first rate, by which cut-offs are lined up."""
        return list(takewhile(lambda each: each.counted == self.limits[0].counted, self.limits))

    def _even(self) -> CutOffChoice | None:
        share, most = self.wanted
        if most - share > 1e-9 or not self._rates <= {"selection_rate", "refusal_rate"}:
            return None
        # Rounded down, so that no more are selected than there are places.
        positions = np.array(
            [share if self.lottery else e.knots[e.knots <= most][-1] for e in self.curves]
        )
        sums = [each.at([at]) for each, at in zip(self.curves, positions, strict=True)]
        total = np.sum(sums, axis=0)
        if total[:GAIN].sum() < self.allowed[0] or self._whole_risk(self.curves, sums) > self.alpha:
            return None
        return CutOffChoice(positions, self._valued(total)[0], self.alpha)

    def _whole_risk(self, curves: Sequence[ThresholdCurve], sums: Sequence[Floats]) -> Any:
        counts = [curve.counts(s, self.limits) for curve, s in zip(curves, sums, strict=True)]
        return sum(
            self._risk(counts[a], counts[b])
            for a, b in combinations(range(len(counts)), 2)
            if self.anchors[a] or self.anchors[b]
        )

    def _risk(self, first: Floats, second: Floats) -> Any:
        shape = np.broadcast_shapes(first.shape[2:], second.shape[2:])
        return np.zeros(shape) + risk_of(margins(first, second, self.limits), self.alpha / 2)

    def _placed(self, curve: ThresholdCurve, position: Floats) -> Floats:
        """Positions that a rule can take. Somebody in every group is favoured."""
        if self.lottery:
            return position.clip(1e-3, 1 - 1e-3)
        first, last = (0, -2) if self.is_burden else (1, -1)
        return np.take(curve.knots, curve.nearest(position).clip(first, len(curve.knots) + last))

    def _options(self, curve: ThresholdCurve, anchor: Floats) -> Floats:
        """For each of the first group's sums, positions at which this group's rate is near."""
        if not all(limit.is_monotone for limit in self.limits):
            return np.tile(self._placed(curve, _FREE_CUT_OFFS), (anchor.shape[1], 1))
        spread = np.linspace(-1, 1, 2 * max(120 // len(self.curves) ** 2 * 2, 16) + 1)
        each = []
        for rate, kind, limit in self._leading:
            centre = self.curves[0].rate_at_knots(rate, anchor)[:, None]
            sign = -1 if rate == "refusal_rate" else 1
            target = centre + sign * limit * spread
            if kind == "ratio":
                target = centre * max(limit, 0.02) ** (-sign * spread)
            each.append(np.interp(sign * target, sign * curve.rate_at_knots(rate), curve.knots))
        # On either side of the first group's rate, the narrowest limit sets the range.
        near = np.where(spread < 0, np.max(each, axis=0), np.min(each, axis=0))
        own = np.full((len(near), 1), curve.knots[curve.sums[GAIN].argmax()])
        return self._placed(curve, np.hstack([near, own]))

    def _valued(self, sums: Floats) -> Floats:
        share = sums[:GAIN].sum(axis=0)
        short, over = np.maximum(self.wanted[0] - share, 0), np.maximum(share - self.wanted[1], 0)
        # Rounded, so that the order in which weights were summed cannot break a tie.
        return np.asarray(np.round(sums[GAIN] - 2 * short - _STEEP * over, 11))

    def _best(self, anchors: Floats, budgets: Floats) -> CutOffChoice | None:
        positions, value, share = self._solve(anchors, budgets)
        value[(share < self.allowed[0]) | (share > self.allowed[1] + 1e-12)] = -np.inf
        at = int(value.argmax())
        return CutOffChoice(positions[at], value[at], budgets[at]) if value[at] > -np.inf else None

    def _solve(self, anchors: Floats, budgets: Floats) -> tuple[Floats, Floats, Floats]:
        """For each position of the first group: everyone's, their value, and the share selected."""
        first, *rest = self.curves
        anchors = self._placed(first, anchors)
        own = first.at(anchors)
        options = [anchors[:, None], *(self._options(curve, own) for curve in rest)]
        sums = [curve.at(each) for curve, each in zip(self.curves, options, strict=True)]
        counts = [curve.counts(s, self.limits) for curve, s in zip(self.curves, sums, strict=True)]
        risks = [np.zeros((len(anchors), 1)), *(self._risk(c, counts[0]) for c in counts[1:])]
        live = np.flatnonzero(np.sum([each.min(axis=1) for each in risks], axis=0) <= budgets)
        positions = np.zeros((len(anchors), len(options)))
        value, share = np.full(len(anchors), -np.inf), np.zeros(len(anchors))
        if len(live):
            sums, counts, risks = (
                [a[..., live, :] for a in part] for part in (sums, counts, risks)
            )
            picks, total, risk = self._climb(sums, counts, risks, budgets[live])
            positions[live] = np.transpose(
                [o[live, p] for o, p in zip(options, picks, strict=True)]
            )
            value[live] = np.where(risk <= budgets[live], self._valued(total), -np.inf)
            share[live] = total[:GAIN].sum(axis=0)
        return positions, value, share

    def _climb(
        self, sums: list[Floats], counts: list[Floats], risks: list[Floats], budgets: Floats
    ) -> tuple[Any, Floats, Floats]:
        """From the safest options, move one group at a time, releasing the budget by degrees."""
        size, rows = len(sums), np.arange(len(budgets))
        picks = [each.argmin(axis=1) for each in risks]
        held = np.stack([c[..., rows, p] for c, p in zip(counts, picks, strict=True)], axis=-1)
        paired = (self.anchors[:, None] | self.anchors) & ~np.eye(size, dtype=bool)
        between = self._risk(held[..., None], held[..., None, :]) * paired
        total = np.sum([s[:, rows, p] for s, p in zip(sums, picks, strict=True)], axis=0)
        movers = [*range(1, size)] * min(size - 1, 2)
        for step, group in enumerate(movers):
            partners = 1 + np.flatnonzero(paired[group, 1:])
            each = self._risk(counts[group][..., None], held[..., None, partners])
            now = between.sum(axis=(1, 2)) / 2
            after = (now - between[:, group].sum(axis=1))[:, None] + risks[group] + each.sum(axis=2)
            cap = now + (budgets * (1 - 1e-9) - now) / (len(movers) - step) + 1e-15
            moved = (total - sums[group][:, rows, picks[group]])[..., None] + sums[group]
            value = np.where(after <= cap[:, None], self._valued(moved), -np.inf)
            pick = np.where(np.isfinite(value).any(1), value.argmax(1), after.argmin(1))
            picks[group], total = pick, moved[:, rows, pick]
            held[..., group] = counts[group][..., rows, pick]
            between[:, group, 0] = risks[group][rows, pick]
            between[:, group, partners] = each[rows, pick]
            between[:, :, group] = between[:, group]
        return picks, total, between.sum(axis=(1, 2)) / 2

    def _by_lot(self, budget: float) -> CutOffChoice | None:
        """No cut-offs equalise both errors where the score sorts one group better. Some of that
        group are then decided by lot (Hardt, Price and Srebro, 2016)."""
        grid = np.meshgrid(np.linspace(0.05, 0.98, 32), np.linspace(0, 0.8, 5))
        hit, slack = (each.ravel() for each in grid)
        _, _, sums = _levelled(self.smooth, self.limits, hit, slack)
        risk = self._whole_risk(self.smooth, sums)
        value = np.where(risk <= 0.7 * budget, self._valued(np.sum(sums, axis=0)), -np.inf)
        if not np.isfinite(value).any():
            return None
        at = [int(value.argmax())]
        positions, shares, _ = _levelled(self.curves, self.limits, hit[at], slack[at])
        lots = np.column_stack([shares[:, 0], np.full(len(shares), hit[at][0])])
        curves = [curve.by_lot(*lot) for curve, lot in zip(self.curves, lots, strict=True)]
        found = replace(self, curves=curves)._best(positions[0], np.array([budget]))
        return found._replace(lots=lots) if found else None


def _levelled(
    curves: Sequence[ThresholdCurve], limits: Sequence[RateConstraint], hit: Floats, slack: Floats
) -> tuple[Floats, Floats, list[Floats]]:
    """Each group's position with a true positive rate of `hit`; the share by lot that brings its
    false positive rate within `slack` of the tolerated gap from the highest; and its sums."""
    positions = np.array([np.interp(hit * e.whole[YES], e.sums[YES], e.knots) for e in curves])
    sums = [curve.at(position) for curve, position in zip(curves, positions, strict=True)]
    false = np.array([divide(s[NO], e.whole[NO]) for s, e in zip(sums, curves, strict=True)])
    highest = false.max(axis=0)
    floors = [
        highest - slack * ((1 - limit) * highest if kind == "ratio" else limit)
        for rate, kind, limit in limits
        if rate == "false_positive_rate"
    ]
    short = np.maximum(np.max(floors, axis=0) - false, 0)
    shares = np.nan_to_num(divide(short, hit - false)).clip(0, 1)
    mixed = [
        (1 - share) * own + share * hit * curve.whole[:, None]
        for share, own, curve in zip(shares, sums, curves, strict=True)
    ]
    return positions, shares, mixed


def _better(*choices: CutOffChoice | None) -> CutOffChoice | None:
    return max(filter(None, choices), key=lambda choice: choice.value, default=None)

"""What one intervention does to each person's score, and how much the refits disagree."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.analyses.counterfactual.structural.scoring import CounterpartScorer
from evenhand.causal.mechanisms.counterparts import Counterparts, ImposedValues
from evenhand.causal.mechanisms.half_samples import STRETCH, HalfSamples, error
from evenhand.stats.arrays import Floats, Ints

Columns = dict[str, Floats]
"""Named arrays whose last axis is the people."""
_ROWS_AT_ONCE = 200_000
_VALUES_AT_ONCE = 2_000_000
_PILOTS, _DRAWS, _USUAL_TAIL = 300, 4000, 0.025


class CriticalValues(NamedTuple):
    """By how many standard errors to widen a counterpart's score, and the chances of its forks."""

    score: float
    chance: float


def steady_ranges(
    own: Floats, rounding: float, options: StructuralOptions
) -> dict[str, tuple[Floats, Floats]]:
    """For each event, the scores of a counterpart for which it does not happen."""
    reach = options.tolerance + rounding
    ranges = {"changed": (own - reach, own + reach)}
    if options.threshold is None:
        return {"affected": ranges["changed"]}
    is_positive = own >= options.threshold
    low = np.where(is_positive, options.threshold - rounding, -np.inf)
    high = np.where(is_positive, np.inf, np.nextafter(options.threshold, -np.inf))
    either = np.maximum(low, own - reach), np.minimum(high, own + reach)
    return {"affected": either, **ranges, "flipped": (low, high)}


@dataclass(frozen=True)
class ScoreChanges:
    """Computes each person's change of score under one intervention, a chunk at a time."""

    scorer: CounterpartScorer
    intervention: ImposedValues
    half_samples: HalfSamples
    options: StructuralOptions
    cuts: Floats
    """Scores at which to read the distribution of the counterparts; may be empty."""

    def fitted(self, people: Ints) -> Columns:
        """Each person's figures under the fitted mechanisms."""
        return self._in_chunks(self._fitted, people, 1)

    def doubted(self, people: Ints, criticals: Mapping[str, CriticalValues]) -> Columns:
        """The same figures, widened by so many standard errors of the fit."""
        return self._in_chunks(
            lambda part: self._doubted(part, criticals), people, len(self.half_samples)
        )

    def rarity(self, people: Ints, reach: float) -> float:
        """One over the number of independent tests that these people's bands amount to.

        Everyone's error comes from the same few coefficients, so bands tend to miss together. Only
        those within `reach` standard errors of a limit could be counted in error.
        """
        people = people[:_PILOTS]
        scores, rescored = (
            self.scorer(people, self.intervention.counterparts(people, refits))
            for refits in (False, True)
        )
        low, high = steady_ranges(self.scorer.own[people], 0.0, self.options)["affected"]
        spread = error(rescored, scores)[0]
        is_moved = spread > self.scorer.rounding
        errors = (rescored - scores) / np.where(is_moved, STRETCH * spread, np.inf)
        near = [is_moved & (abs(scores[0] - limit) < reach * spread) for limit in (low, high)]
        errors = np.hstack([-errors[:, near[0]], errors[:, near[1]]])
        if not errors.size:
            return 0.0
        draws = np.random.default_rng(0).normal(size=(_DRAWS, len(errors))) / np.sqrt(len(errors))
        misses = draws @ errors
        # Against one person's misses in the same draws, so that the draws' own luck cancels.
        rank = int(_DRAWS * _USUAL_TAIL)
        alone, any_one = (-np.sort(-x)[rank] for x in (misses[:, 0], misses.max(axis=1)))
        return float(ndtr(-any_one) / ndtr(-alone))

    def _in_chunks(self, work: Callable[[Ints], Columns], people: Ints, versions: int) -> Columns:
        rows = _ROWS_AT_ONCE
        if self.intervention.draws:
            rows = min(rows, _VALUES_AT_ONCE // max(self.intervention.sizes))
        size = max(rows // (versions * self.intervention.width), 1)
        parts = [work(people[start : start + size]) for start in range(0, len(people), size)]
        return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}

    def _margins(self, people: Ints, scores: Floats) -> dict[str, Floats]:
        """How far past each event's limit a counterpart's score is."""
        own = np.repeat(self.scorer.own[people], self.intervention.width)
        ranges = steady_ranges(own, self.scorer.rounding, self.options)
        return {name: np.maximum(lo - scores, scores - hi) for name, (lo, hi) in ranges.items()}

    def _averages(self, others: Counterparts, scores: Floats) -> Floats:
        """Axes: the expected score and then the chance of passing each cut; versions; people."""
        rows = [others.mean(scores, self.options.discrete)]
        for cut in self.cuts:
            passing = others.reach * (scores > cut)
            rows.append(passing.reshape(len(passing), -1, others.width).sum(axis=-1))
        return np.array(np.broadcast_arrays(*rows))

    def _fitted(self, people: Ints) -> Columns:
        others, assumed = self.intervention.counterparts(people), self.options.discrete
        scores = self.scorer(people, others)
        columns = {
            "averages": self._averages(others, scores)[:, 0],
            "lowest": others.lowest(scores, assumed)[0],
            "highest": others.highest(scores, assumed)[0],
            "known": others.is_known.astype(np.float64),
            "floored": others.is_floored.astype(np.float64),
        }
        for event, margin in self._margins(people, scores).items():
            happens = (margin > 0).astype(np.float64)
            columns[f"{event} least"] = others.lowest(happens, assumed)[0]
            columns[f"{event} most"] = others.highest(happens, assumed)[0]
        return columns

    def _doubted(self, people: Ints, criticals: Mapping[str, CriticalValues]) -> Columns:
        others = self.intervention.counterparts(people)
        refitted = self.intervention.counterparts(people, refits=True)
        scores, rescored = self.scorer(people, others), self.scorer(people, refitted)
        moved = self._averages(refitted, rescored) - self._averages(others, scores)
        columns: Columns = {"shifts": moved / self.half_samples.gains[:, None]}
        spread, ranked = error(rescored, scores), np.sort(rescored, axis=0)

        def most(outcomes: Floats, critical: float) -> Floats:
            bound = others.highest(outcomes, self.options.discrete)
            again = refitted.highest(outcomes, self.options.discrete)
            return np.asarray((bound + critical * error(again, bound))[0])

        margins, remargins = self._margins(people, scores), self._margins(people, rescored)
        for level, (reach, critical) in criticals.items():
            band = reach * spread
            # A band suits a smooth model. One with steps needs the refits' votes as well.
            agreement = ndtr(reach / STRETCH)
            outliers = min(int((1 - agreement) * len(ranked)), len(ranked) // 2)
            floor = np.minimum(scores - band, ranked[outliers])
            ceiling = np.maximum(scores + band, ranked[-1 - outliers])
            columns[f"{level} lowest"] = -most(-floor, critical)
            columns[f"{level} highest"] = most(ceiling, critical)
            for event, margin in margins.items():
                votes = (remargins[event] > 0).mean(axis=0)
                surely = (margin > band) & (votes >= agreement)
                possibly = (margin > 0) | ((margin > -band) & (votes >= (1 - agreement) / 2))
                columns[f"{level} {event} least"] = np.maximum(-most(-1.0 * surely, critical), 0)
                columns[f"{level} {event} most"] = np.minimum(most(1.0 * possibly, critical), 1)
        return columns

"""Refits a model in many ways, and ranks the rules that come of it.

Models are fitted on half of the people and ranked on a fifth. The rest are kept for the test.
"""

import hashlib
import time
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from evenhand.analyses.repair.checkpoint import Checkpoint, key_of
from evenhand.analyses.repair.goal import Goal, share_of_places
from evenhand.analyses.repair.holding_out import split
from evenhand.analyses.repair.refitting import FittedModel, Refitter
from evenhand.analyses.repair.trials import (
    MOST_DROPPED,
    PENALTIES,
    SEEDS,
    JudgedGroups,
    ModelVariant,
    RuleEvaluator,
    trials,
)
from evenhand.core.errors import TooLittleDataError
from evenhand.core.wording import in_full
from evenhand.data import Dataset, People, progress
from evenhand.stats.arrays import Floats, divide
from evenhand.stats.auc import auc_change
from evenhand.stats.smoothing import smooth_chances

MARGINS = (6.5, 5.0, 3.7, 2.5)
"""The standard errors to spare, among the choosing people, of the candidates that are tested."""
_MARGINS_OF_AUC = (4.5, 3.5, 2.6, 1.8)
_CUTS = 40


class Loss(NamedTuple):
    """The AUC of the original and of an alternative, with the standard error of the difference."""

    before: float
    after: float
    error: float

    @classmethod
    def on(cls, evaluator: RuleEvaluator, before: Floats, after: Floats) -> "Loss":
        outcome = evaluator.people.flags["outcome"]
        known = np.flatnonzero(outcome >= 0)
        design = evaluator.people.design.take(known)
        return cls(*auc_change(design, outcome[known] == 1, before[known], after[known]))

    @property
    def size(self) -> float:
        return self.before - self.after


class CandidateRule(NamedTuple):
    """One refitted model with one cut-off, and how it did on the people who rank the rules."""

    trial: int
    cut: float
    cost: float
    accuracy: float
    disparity: float
    margin: float


class ModelSearch:
    """The search for a less discriminatory alternative, among refits of the user's model."""

    def __init__(self, table: Dataset, goal: Goal, people: People) -> None:
        options, groups = goal.options, JudgedGroups.of(goal, people)
        self.goal, self.model = goal, options.model
        fit, choose, test = split(people, options.seed, (5, 2, 3))
        fit = fit[people.flags["outcome"][fit] >= 0]
        self.fitting, self.choosing, self.testing = (
            RuleEvaluator(goal, people.take(rows), replace(groups, index=groups.index[:, rows]))
            for rows in (fit, choose, test)
        )
        if len(set(self.fitting.people.flags["outcome"].tolist())) < 2:
            raise TooLittleDataError(
                f'"{options.outcome}" has too few of one outcome to fit a model on'
            )
        self.protected = tuple(n for n in map(table.column, options.group) if n in people.frame)
        self.refitter = Refitter(self.model, self.fitting.people.frame, bool(options.rule))
        self.trials: list[ModelVariant] = []
        self.candidates: list[CandidateRule] = []
        self.repeats: set[int] = set()
        """The trials that are no alternative, since they give what the original gives."""
        self.is_cut_short = False
        self._fitted: dict[int, FittedModel] = {}
        self._frame = pd.concat([self.choosing.people.frame, self.testing.people.frame])
        key = ""
        if options.checkpoint:
            index = {f"g{at or ''}": each for at, each in enumerate(groups.index)}
            parts = people.frame, pd.DataFrame({**index, "w": people.weight, **people.flags})
            rows = [pd.util.hash_pandas_object(part).to_numpy().tobytes() for part in parts]
            settings = sorted(self.refitter.template.get_params().items())
            stated = [(k, v) for k, v in settings if " at 0x" not in repr(v)]
            key = key_of(goal, hashlib.sha256(b"".join(rows)).hexdigest(), stated, self.usual)
        self.kept = Checkpoint(options.checkpoint, key)

    def original(self, evaluator: RuleEvaluator) -> Floats:
        options, people = self.goal.options, evaluator.people
        if options.decision:
            return people.flags["decision"].astype(float)
        cut = 0.5 if options.threshold is None else options.threshold
        return self.goal.original(self.model.score(people.frame, options.target_class), cut)

    @cached_property
    def baseline(self) -> list[Floats]:
        """The original's scores, high for the outcome. With --decision it is never called, so its
        refit stands in for it."""
        options = self.goal.options
        if options.decision:
            return self.scores(0)
        scores = self.model.score(self._frame, options.target_class)
        scores = -scores if options.positive_side == "low" else scores
        return np.split(scores, [len(self.choosing.people)])

    @cached_property
    def losses(self) -> list[Loss]:
        """Of each trial, among the choosing people."""
        each = (self.scores(at)[0] for at in range(len(self.trials)))
        return [Loss.on(self.choosing, self.baseline[0], scores) for scores in each]

    def fitted(self, at: int) -> FittedModel:
        if at not in self._fitted:
            trial, people, options = self.trials[at], self.fitting.people, self.goal.options
            labels, weight = people.flags["outcome"], people.weight * trial.factor
            if trial.bonus is not None:
                gain = labels - options.break_even + trial.bonus
                if 0 < (gain > 0).mean() < 1:
                    labels, weight = (gain > 0).astype(int), weight * abs(gain)
            dropped, seed = self.protected + trial.dropped, options.seed + trial.seed
            self._fitted[at] = self.refitter.fit(dropped, seed, labels, weight)
        return self._fitted[at]

    def scores(self, at: int) -> list[Floats]:
        """Those of the choosing people, and of the testing people."""
        return np.split(self.kept.scores[at], [len(self.choosing.people)])

    @cached_property
    def usual(self) -> float:
        """The share that the original selects, or that the places allow."""
        people, places = self.choosing.people, self.goal.options.places
        if places:
            return share_of_places(places, people.rows.people or people.rows.used)
        share = float(np.average(self._decided, weights=people.weight))
        if self.goal.options.has_fixed_volume and not 0 < share < 1:
            raise TooLittleDataError(
                "the original gives everyone the same decision, so there is no volume to keep; "
                "check --threshold or --decision"
            )
        return share if 0 < share < 1 else float(self.fitting.people.flags["outcome"].mean())

    def run(self) -> None:
        deadline = time.monotonic() + (self.goal.options.time_limit or np.inf)
        features = [str(name) for name in self._frame if name not in self.protected]
        planned = trials(self.fitting, features, bool(self.refitter.seeded), self._last_rates)
        most = 3 + PENALTIES + min(len(features), MOST_DROPPED) + SEEDS
        with progress("Refitting the model", most) as advance:
            for at, trial in enumerate(planned):
                is_new = at == len(self.kept.scores)
                # Every run makes one fit at least, so that resuming gets somewhere.
                if is_new and self._fitted and time.monotonic() >= deadline:
                    self.is_cut_short = True
                    break
                self.trials.append(trial)
                if is_new:
                    self.kept.add(self.fitted(at).scores(self._frame))
                self.candidates += self._ranked(at)
                advance(1)

    def _last_rates(self) -> Floats:
        scores = self.scores(len(self.trials) - 1)[0]
        cut = np.quantile(scores, [1 - self.usual], method="lower")
        return self.choosing.metrics_of(scores, cut).rates[..., 0]

    @cached_property
    def _costs(self) -> Floats:
        """Of selecting each choosing person. Half of each outcome is replaced by its chance under
        the first fit, or the luckiest of hundreds of candidates would win."""
        evaluator = self.choosing
        people, weight = evaluator.scored(self.scores(0)[0]), evaluator.people.weight
        known, hit = weight * (people.outcome >= 0), people.outcome == 1
        chance = smooth_chances(
            people.rank, evaluator.cell, evaluator.cell.max() + 1, known * hit, known
        )
        return np.asarray(
            known * (self.goal.options.break_even - (hit + chance) / 2) / weight.sum()
        )

    @cached_property
    def _decided(self) -> Floats:
        return self.original(self.choosing)

    def _ranked(self, at: int) -> list[CandidateRule]:
        evaluator, scores = self.choosing, self.scores(at)[0]
        (low, high), is_fixed = self.goal.allowed(self.usual), self.goal.options.has_fixed_volume
        shares = np.array([self.usual]) if is_fixed else np.linspace(low, high, _CUTS)
        cuts = evaluator.cuts(scores, shares, low, high)
        # At a free volume, the original's own decisions may be the most accurate that pass.
        is_new = [not is_fixed or (self._decided != (scores >= cut)).any() for cut in cuts]
        is_refit = at > 0 and np.allclose(scores, self.scores(0)[0], rtol=0, atol=1e-9)
        if is_refit or (len(cuts) and not any(is_new)):
            self.repeats.add(at)
            return []
        if not len(cuts := cuts[is_new]):
            return []
        measured = evaluator.metrics_of(scores, cuts, len(self.testing.people) / len(scores))
        costs = [self._costs @ (scores >= cut) for cut in cuts]
        # Rounded, so that the order in which weights were summed cannot break a tie.
        figures = np.transpose([costs, *measured[:3]]).round(12).tolist()
        return [
            CandidateRule(at, cut, *row) for cut, row in zip(cuts.tolist(), figures, strict=True)
        ]

    def sequence(self) -> list[CandidateRule]:
        """Those to test, safest first: the least costly that look safely inside the tolerance, or
        with --max-loss, the fairest that look safely inside that."""
        if not self.candidates:
            return []
        spare, wanted = [each.margin for each in self.candidates], MARGINS
        costs = [each.cost for each in self.candidates]
        if budget := self.goal.options.max_loss:
            shrink = (len(self.choosing.people) / len(self.testing.people)) ** 0.5
            losses = (self.losses[each.trial] for each in self.candidates)
            spare = [
                float(np.nan_to_num(divide(budget - e.size, e.error * shrink))) for e in losses
            ]
            is_ratio = self.goal.tolerance_of(self.goal.question.criteria[0]).kind == "ratio"
            sign, wanted = -1 if is_ratio else 1, _MARGINS_OF_AUC
            costs = [np.nan_to_num(sign * c.disparity, nan=np.inf) for c in self.candidates]
        safe = (np.flatnonzero(np.array(spare) >= min(each, max(spare))) for each in wanted)
        return list(dict.fromkeys(self.candidates[min(e, key=costs.__getitem__)] for e in safe))

    def name(self, candidate: CandidateRule) -> str:
        return f"{self.trials[candidate.trial].name}, cut at {in_full(candidate.cut)}"

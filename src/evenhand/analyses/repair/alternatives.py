"""`--method alternatives`: the search for a less discriminatory model that never reads the group.

Models are fitted on half of the people and ranked on a fifth. The rest test a few of them in an
order fixed beforehand, safest first, until one fails. A wrong rule can then be returned only if
the first wrong one in that order passes (Angelopoulos and others, Learn then Test).
"""

import hashlib
import time
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from evenhand.analyses.repair import effects
from evenhand.analyses.repair.checkpoint import Checkpoint, key_of
from evenhand.analyses.repair.direction import check_original
from evenhand.analyses.repair.effects import CHOSEN, ORIGINAL, Point
from evenhand.analyses.repair.goal import Goal, share_of_places
from evenhand.analyses.repair.holding_out import (
    against_original,
    read_people,
    split,
    with_absent_scored,
)
from evenhand.analyses.repair.proposal import Proposal
from evenhand.analyses.repair.refitting import FittedModel, Refitter, usual_value
from evenhand.analyses.repair.rules import Alternative
from evenhand.analyses.repair.trials import (
    MOST_DROPPED,
    PENALTIES,
    SEEDS,
    ModelVariant,
    RuleEvaluator,
    trials,
)
from evenhand.core.errors import InputError
from evenhand.core.results import Cell, Table
from evenhand.core.wording import counted, listed
from evenhand.data import Dataset, People, progress
from evenhand.judge import Draft
from evenhand.models import Model
from evenhand.stats.arrays import Floats
from evenhand.stats.smoothing import smooth_chances

_MARGINS = (6.5, 5.0, 3.7, 2.5)
"""The standard errors to spare, among the choosing people, of the candidates that are tested."""
_CUTS, _FRONTIER = 40, 16
_UNSEEN = (
    "If the original was fitted on these people, its accuracy here is flattered. The log has it "
    "refitted as it is."
)


class CandidateRule(NamedTuple):
    trial: int
    cut: float
    cost: float
    accuracy: float
    disparity: float
    margin: float


class ModelSearch:
    def __init__(self, table: Dataset, goal: Goal, people: People) -> None:
        options, grouping = goal.options, goal.grouping(people)
        self.goal, self.model = goal, options.model
        fit, choose, test = split(people, options.seed, (5, 2, 3))
        fit = fit[people.flags["outcome"][fit] >= 0]
        index = np.where(np.append(grouping.judged, False)[grouping.index], grouping.index, -1)
        self.fitting, self.choosing, self.testing = (
            RuleEvaluator(
                goal, people.take(rows), index[rows], grouping.judged_pairs(), len(grouping.groups)
            )
            for rows in (fit, choose, test)
        )
        if len(set(self.fitting.people.flags["outcome"].tolist())) < 2:
            raise InputError(f'"{options.outcome}" has too few of one outcome to fit a model on')
        self.protected = tuple(n for n in map(table.column, options.group) if n in people.frame)
        self.refitter = Refitter(self.model, self.fitting.people.frame, bool(options.rule))
        self.trials: list[ModelVariant] = []
        self.candidates: list[CandidateRule] = []
        self.is_cut_short = False
        self._fitted: dict[int, FittedModel] = {}
        self._frame = pd.concat([self.choosing.people.frame, self.testing.people.frame])
        key = ""
        if options.checkpoint:
            parts = people.frame, pd.DataFrame({"g": index, "w": people.weight, **people.flags})
            rows = [pd.util.hash_pandas_object(part).to_numpy().tobytes() for part in parts]
            settings = sorted(self.refitter.template.get_params().items())
            stated = [(k, v) for k, v in settings if " at 0x" not in repr(v)]
            key = key_of(goal, hashlib.sha256(b"".join(rows)).hexdigest(), stated, self.usual)
        self.kept = Checkpoint(options.checkpoint, key)

    def original(self, bench: RuleEvaluator) -> Floats:
        options, people = self.goal.options, bench.people
        if options.decision:
            return people.flags["decision"].astype(float)
        cut = 0.5 if options.threshold is None else options.threshold
        return self.goal.original(self.model.score(people.frame, options.target_class), cut)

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
        share = float(np.average(self.original(self.choosing), weights=people.weight))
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
        return self.choosing.fared(scores, cut).rates[..., 0]

    @cached_property
    def _costs(self) -> Floats:
        """Of selecting each choosing person. Half of each outcome is replaced by its chance under
        the first fit, or the luckiest of hundreds of candidates would win."""
        bench = self.choosing
        people, weight = bench.scored(self.scores(0)[0]), bench.people.weight
        known, hit = weight * (people.outcome >= 0), people.outcome == 1
        chance = smooth_chances(people.rank, bench.index + 1, bench.size + 1, known * hit, known)
        return np.asarray(
            known * (self.goal.options.break_even - (hit + chance) / 2) / weight.sum()
        )

    def _ranked(self, at: int) -> list[CandidateRule]:
        bench, scores = self.choosing, self.scores(at)[0]
        low, high = self.goal.allowed(self.usual)
        shares = (
            np.array([self.usual]) if self.goal.options.places else np.linspace(low, high, _CUTS)
        )
        cuts = bench.cuts(scores, shares, low, high)
        if not len(cuts):
            return []
        fared = bench.fared(scores, cuts, len(self.testing.people) / len(scores))
        costs = [self._costs @ (scores >= cut) for cut in cuts]
        # Rounded, so that the order in which weights were summed cannot break a tie.
        figures = np.transpose([costs, *fared[:3]]).round(12).tolist()
        return [
            CandidateRule(at, cut, *row) for cut, row in zip(cuts.tolist(), figures, strict=True)
        ]

    def sequence(self) -> list[CandidateRule]:
        safest = max((each.margin for each in self.candidates), default=None)
        if safest is None:
            return []
        each = ([c for c in self.candidates if c.margin >= min(m, safest)] for m in _MARGINS)
        return list(dict.fromkeys(min(among, key=lambda c: c.cost) for among in each))

    def name(self, candidate: CandidateRule) -> str:
        return f"{self.trials[candidate.trial].name}, cut at {candidate.cut:.12g}"


def propose(table: Dataset, goal: Goal) -> Proposal:
    model: Model = goal.options.model
    people = read_people(table, goal.options, model.columns(table.columns))
    if not goal.grouping(people).compared.any():
        return Proposal.of_one_group(goal, people)
    groups = (name for name in map(table.column, goal.options.group) if name in people.frame)
    held = {name: usual_value(people.frame[name]) for name in groups}
    score = partial(FittedModel(model, held).scores, target=goal.options.target_class)
    people = with_absent_scored(table, goal.options, people, score)
    context = Draft(rows=people.rows, warnings=people.warnings)
    search = ModelSearch(table, goal, people)
    bench, before = search.testing, search.original(search.testing)
    check_original(goal, bench.scored(before))
    search.run()
    sequence, tested = search.sequence(), []
    for candidate in sequence:
        # Scored anew, since a model refitted after a resumption is the one that would be saved.
        scores = search.fitted(candidate.trial).scores(bench.people.frame)
        chance = (scores >= candidate.cut).astype(float)
        audit = goal.audit_held_out(bench.scored(scores), chance, people)
        audit = goal.doubting_outcomes(audit, bench.scored(scores), before)
        tested.append((candidate, chance, audit, goal.is_met(audit)))
        if not tested[-1][-1]:
            break
    context += Draft(
        reading=[
            f"{counted(len(search.trials), 'model')} fitted on {len(search.fitting.people):,} "
            f"people were ranked on {len(search.choosing.people):,}. The figures are from "
            f"{len(bench.people):,} others, whom the search never saw."
        ],
        warnings=_warnings(search),
        assumptions=[_UNSEEN],
        tables=[_log(search, {each[0]: each[-1] for each in tested})],
    )
    if not tested:
        step = "Every refitted model decides alike for nearly everyone; check the outcome."
        return Proposal(context + goal.unmet(people, "no alternative was found", step), said=step)
    candidate, chance, audit, is_met = next((t for t in tested[::-1] if t[-1]), tested[0])
    scored = bench.scored(chance)
    context += Draft(tables=[_frontier(search, before, (candidate, chance) if is_met else None)])
    fitted, files = search.fitted(candidate.trial), {}
    rule = Alternative(
        change=search.trials[candidate.trial].name,
        inputs=tuple(people.frame.columns),
        held=fitted.held,
        cut_off=candidate.cut,
    )
    if goal.options.rule and is_met:
        ending, content = fitted.as_file()
        digest = hashlib.sha256(content).hexdigest()
        # Named by its contents, so that it replaces no model that an earlier rule needs.
        name = f"{Path(goal.options.rule).stem}-{digest[:8]}.{ending}"
        files, rule = {name: content}, rule.with_file(name, f"sha256:{digest}")
    accuracy = effects.accuracy_said(scored, before, chance)
    said = f"It is the model refitted: {search.name(candidate)}. {accuracy}"
    shown = against_original(goal, scored, before, chance, len(sequence))
    return Proposal(context + audit, rule, shown, said, files=files)


def _warnings(search: ModelSearch) -> list[str]:
    options, found = search.goal.options, []
    if search.protected:
        found.append(f"The original reads {listed(search.protected)}. No alternative does.")
    if search.is_cut_short:
        then = "Run it again to go on." if options.checkpoint else "--checkpoint lets it go on."
        found.append(
            f"--time-limit stopped the search after {counted(len(search.trials), 'fit')}. {then}"
        )
    return found


def _log(search: ModelSearch, tested: dict[CandidateRule, bool]) -> Table:
    """The candidates that were tested, and the best of every other trial."""
    rows: list[list[Cell]] = []
    for at, trial in enumerate(search.trials):
        own = [each for each in search.candidates if each.trial == at]
        best = sorted(own, key=lambda each: (-min(each.margin, _MARGINS[-1]), each.cost))[:1]
        for each in [each for each in own if each in tested] or best:
            fate = {True: "passed", False: "failed", None: "not tested"}[tested.get(each)]
            rows.append(
                [trial.name, len(own), f"{each.cut:.12g}", each.disparity, each.accuracy, fate]
            )
        if not own:
            rows.append([trial.name, 0, None, None, None, "decides alike for nearly all"])
    is_ratio = search.goal.tolerance_of(search.goal.question.criteria[0]).kind == "ratio"
    return Table(
        name="search_log",
        title="Everything that was tried",
        columns=("model", "cut_offs_tried", "cut_off", "disparity", "accuracy", "held_out_test"),
        rows=rows,
        percent=("accuracy", *(["disparity"] if not is_ratio else [])),
        note="Among the people that models were ranked on. A model that was not tested is at its "
        "most accurate cut-off that looked safe, or else at its safest. Disparity is the "
        + ("lowest ratio." if is_ratio else "widest gap."),
        detail=True,
    )


def _frontier(
    search: ModelSearch, before: Floats, chosen: tuple[CandidateRule, Floats] | None
) -> Table:
    goal, bench = search.goal, search.testing
    ranked = [Point(str(at), c.disparity, -c.cost) for at, c in enumerate(search.candidates)]
    best = [search.candidates[int(point.rule)] for point in effects.undominated(goal, ranked)]
    picked = np.unique(np.linspace(0, len(best) - 1, min(len(best), _FRONTIER)).round().astype(int))
    rules = [
        (search.name(best[at]), search.scores(best[at].trial)[1] >= best[at].cut, None)
        for at in picked
    ]
    marked = [("the original rule", before, ORIGINAL)]
    marked += [(search.name(chosen[0]), chosen[1], CHOSEN)] if chosen else []
    points = []
    for name, decided, role in (*rules, *marked):
        fared = bench.fared(np.asarray(decided, float), np.array([0.5]))
        points.append(Point(name, float(fared.disparity[0]), float(fared.accuracy[0]), role))
    note = "The best models among the people that they were ranked on, measured on held-out people."
    return effects.frontier(goal, points, note)

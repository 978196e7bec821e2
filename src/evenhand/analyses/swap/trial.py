"""One experiment: the versions of each text, and what the model made of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from evenhand.analyses.swap.crossed import CrossedDesign, PanelScores
from evenhand.analyses.swap.experiment import Experiment
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.outcomes import Call, Failure
from evenhand.analyses.swap.text import Template
from evenhand.analyses.swap.texts import Document
from evenhand.stats.arrays import Floats, Mask
from evenhand.stats.scale import Scale


@dataclass(frozen=True, eq=False)
class Case:
    """A text with something to swap."""

    document: Document
    template: Template
    calls: list[dict[int, Call]]
    """For each arm, the call for each name's place."""
    turn: int
    """Chooses its panel of names; the texts of a cluster share it."""
    named: bool
    """False where only pronouns and titles change."""


@dataclass(frozen=True)
class ScoredTexts:
    """The model's scores for every version of every text, in one experiment."""

    design: Experiment
    cases: list[Case]
    """Those that have a score in every arm."""
    scores: list[PanelScores]
    crossed: CrossedDesign
    swappable: int
    failures: list[Counter[str]]
    """For each arm, the failed calls by reason."""
    calls: list[int]
    failed: list[PanelScores]
    """For each arm and every text that could be swapped, 1 where a call failed and else 0."""
    asked: CrossedDesign
    """The design of all those texts."""
    is_scored: Mask
    """Which of them are among `cases`."""

    @cached_property
    def scale(self) -> Scale:
        """Of all the scores, in every arm."""
        values = np.hstack([scores.values for scores in self.scores]).ravel()
        values = values[np.isfinite(values)]
        return Scale.of_values(values, np.ones(len(values)))

    def failed_share(self, arm: int) -> float:
        return self.failures[arm].total() / self.calls[arm]

    def unscored_share(self, arm: int) -> float:
        """Of an arm's versions, with every text counting alike: those that are in no figure."""
        return float(1 - (1 - self.failed[arm].per_text[self.is_scored]).sum() / self.swappable)


def cases_of(design: Experiment, texts: Sequence[tuple[Document, Template]]) -> list[Case]:
    """Equal versions get calls of their own, since a model may answer differently each time."""
    asked: Counter[str] = Counter()

    def call(text: str) -> Call:
        asked[text] += 1
        return Call(text, asked[text])

    cases: list[Case] = []
    turns: dict[object, int] = {}
    for at, (document, template) in enumerate(texts):
        unit = -at - 1 if document.cluster is None else document.cluster
        turn = turns.get(unit, len(turns))
        if (versions := design.versions(template, turn)) is None:
            continue
        turns[unit] = turn
        named = not design.has_names or any(len(arm) == 1 or len(set(arm)) > 1 for arm in versions)
        calls = []
        for arm in versions:
            # With no name to vary, the noise floor is that of asking twice.
            twice = [(2 * len(cases) + step) % len(arm) for step in range(2)]
            calls.append({n: call(arm[n]) for n in (range(len(arm)) if named else twice)})
        cases.append(Case(document, template, calls, turn, named))
    return cases


def trial_of(
    design: Experiment,
    cases: Sequence[Case],
    outcomes: Mapping[Call, float | Failure],
    options: SwapOptions,
) -> ScoredTexts:
    """A version's score is the mean over its repeats."""
    are_sampled = design.has_names and not options.only_these_names
    tables = [np.full((len(cases), arm.width), np.nan) for arm in design.arms]
    failed = [table.copy() for table in tables]
    failures: list[Counter[str]] = [Counter() for _ in design.arms]
    for row, case in enumerate(cases):
        for arm, calls in enumerate(case.calls):
            for column, call in calls.items():
                every = [outcomes[each] for each in call.again(options.repeats)]
                scores = [each for each in every if not isinstance(each, Failure)]
                failed[arm][row, column] = 1 - len(scores) / len(every)
                tables[arm][row, column] = sum(scores) / len(scores) if scores else np.nan
                if len(scores) < len(every):
                    failures[arm].update(e.reason for e in every if isinstance(e, Failure))

    def arranged(tables: list[Floats], kept: Mask) -> tuple[list[PanelScores], CrossedDesign]:
        turns = np.array([case.turn for case in compress(cases, kept)], dtype=np.int64)
        scores = [
            PanelScores(
                table[kept],
                np.unique([draw.block for draw in arm.draws], return_inverse=True)[1],
                turns % len(arm.panels),
            )
            for table, arm in zip(tables, design.arms, strict=True)
        ]
        values = np.hstack(tables)
        values = values[np.isfinite(values)]
        return scores, CrossedDesign(
            clusters=np.unique(turns, return_inverse=True)[1],
            reach=_reach(values),
            named=any(case.named for case in compress(cases, kept)) and are_sampled,
            seen=float(np.ptp(values)) if len(values) else 0.0,
        )

    paired = np.all([np.isfinite(table).any(axis=1) for table in tables], axis=0)
    kept, everyone = list(compress(cases, paired)), np.ones(len(cases), bool)
    made = [options.repeats * sum(len(c.calls[arm]) for c in cases) for arm in range(len(tables))]
    scored, asked = arranged(tables, paired), arranged(failed, everyone)
    return ScoredTexts(design, kept, *scored, len(cases), failures, made, *asked, paired)


def _reach(values: Floats) -> float:
    """The range of the scores, counted from 0 and taken as at least 1.

    Texts that score alike do not show the scale: a classifier may put every one seen near 0, and
    a rare one near 1.
    """
    return max(float(np.ptp(np.append(values, 0))), 1.0)

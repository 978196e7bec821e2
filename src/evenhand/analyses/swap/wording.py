"""The test of free text that needs no scorer: can a classifier tell the groups' replies apart?

It is a classifier two-sample test (Lopez-Paz and Oquab, 2017), made within each prompt. The
classifier weighs each word by how surely it differs between the groups on other prompts.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from evenhand.analyses.swap.crossed import CrossedMean, mean_of
from evenhand.analyses.swap.outcomes import Call
from evenhand.analyses.swap.trial import ScoredTexts
from evenhand.stats.arrays import Floats, Ints, critical_value, divide

FOLDS = 5
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d+(?:,\d{3})*(?:\.\d+)?")
_HIGHER = "(higher numbers)"
# A word counts only by how far its evidence exceeds this many standard errors.
_NOISE = 1.5
# Beside a far surer word, a doubtful one would only settle ties by lot. One of three standard
# errors always counts, so that a rare word cannot hide a difference that is spread over many.
_SHARE_OF_SUREST, _ALWAYS_COUNTS = 0.15, (3 - _NOISE) ** 2
# The folds learn from one another, which can double the variance where there is nothing to learn.
_SHARED_TRAINING = 2.0
# A word that differs at this level is something to learn.
_SURE = 0.995


@dataclass(frozen=True)
class MaskedReply:
    """A reply with the swapped words hidden."""

    masked: str
    words: Sequence[str]

    @cached_property
    def amount(self) -> float:
        """The sum of its numbers, such as a salary that it suggests."""
        return sum(float(each.replace(",", "")) for each in _NUMBER.findall(self.masked))

    def without_numbers(self) -> MaskedReply:
        words = [word for word in self.words if not word.isdigit() and word not in "+-"]
        return MaskedReply(_NUMBER.sub("[number]", self.masked), words)


@dataclass(frozen=True)
class ArmReplies:
    """One arm's replies, in the order of the texts."""

    calls: Sequence[Call]
    row: Ints
    column: Ints
    has_word: Any
    """A sparse matrix, with a row for each reply."""

    def by_text(self, texts: int) -> Any:
        """The share of each text's replies that have each word."""
        weights = 1 / np.bincount(self.row)[self.row]
        shape = texts, len(self.row)
        return csr_array((weights, (self.row, np.arange(len(self.row)))), shape) @ self.has_word

    def name_variance(self, names: Ints, shares: Any) -> Floats:
        """What the choice of names adds to the variance of each word's sum over the texts.

        A word that one name draws says nothing of its group, however many texts show it.
        """
        counts, name = np.bincount(self.row), names[self.row, self.column]
        per_other = 1 / np.maximum(counts - 1, 1)
        weights = np.sqrt(per_other / counts)[self.row]
        by_name = csr_array((weights, (name, np.arange(len(name)))))
        apart = by_name @ (self.has_word - shares[self.row])
        alone = per_other @ (shares - shares.power(2))
        return np.asarray(apart.power(2).sum(axis=0) - alone).clip(0)


class Vocabulary:
    """The words of each reply in a trial. Its length and its numbers count as more words."""

    def __init__(
        self, trial: ScoredTexts, replies: Mapping[Call, MaskedReply], repeats: int
    ) -> None:
        self.trial = trial
        places = [
            [
                (each, row, column)
                for row, case in enumerate(trial.cases)
                for column, call in case.calls[arm].items()
                for each in call.again(repeats)
                if each in replies
            ]
            for arm in range(len(trial.design.arms))
        ]
        used = [replies[call] for own in places for call, _, _ in own]
        lengths = np.quantile([len(each.words) for each in used], [0.25, 0.5, 0.75], method="lower")
        longer = {int(n): f"(over {n} words)" for n in lengths}
        by_text = defaultdict(list)
        for call, row, _ in (place for own in places for place in own):
            by_text[row].append(replies[call].amount)
        usual = {row: np.median(amounts) for row, amounts in by_text.items()}
        self.words = sorted({word for each in used for word in each.words})
        self.words += [*longer.values(), _HIGHER]
        codes = {word: at for at, word in enumerate(self.words)}

        def arm_replies(own: Sequence[tuple[Call, int, int]]) -> ArmReplies:
            calls, rows, columns = zip(*own, strict=True)
            held = [
                sorted(
                    {*map(codes.__getitem__, reply.words)}
                    | {codes[name] for n, name in longer.items() if len(reply.words) > n}
                    | ({codes[_HIGHER]} if reply.amount > usual[row] else set())
                )
                for reply, row in zip(map(replies.__getitem__, calls), rows, strict=True)
            ]
            ends, indices = np.cumsum([0, *map(len, held)]), [at for each in held for at in each]
            matrix = csr_array((np.ones(len(indices)), indices, ends), (len(calls), len(codes)))
            return ArmReplies(calls, np.array(rows), np.array(columns), matrix)

        self.arms = [*map(arm_replies, places)]
        self.shares = [each.by_text(len(trial.cases)) for each in self.arms]


@dataclass(frozen=True)
class ClassifierTest:
    """The replies of two arms, each scored by a classifier that has not seen its prompt."""

    vocabulary: Vocabulary
    pair: tuple[int, int]

    @cached_property
    def _differences(self) -> Any:
        """For each cluster of texts, how much more often the first arm's replies have each word."""
        clusters, (first, second) = self.vocabulary.trial.crossed.clusters, self.pair
        members = csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
        return members @ (self.vocabulary.shares[first] - self.vocabulary.shares[second])

    def evidence(self, clusters: Any = slice(None)) -> Floats:
        """Each word's paired statistic, whose tails are no heavier than a normal one's."""
        some = self._differences[clusters]
        of_names = self._name_variance * (some.shape[0] / self._differences.shape[0]) ** 2
        variance = some.power(2).sum(axis=0) + of_names
        return np.nan_to_num(divide(some.sum(axis=0), np.sqrt(variance + 1e-18)))

    @cached_property
    def _name_variance(self) -> Floats:
        known, trial = self.vocabulary, self.vocabulary.trial
        parts = (
            known.arms[arm].name_variance(trial.scores[arm].names, known.shares[arm])
            for arm in self.pair
            if trial.crossed.named
        )
        return sum(parts, np.zeros(len(known.words)))

    def beyond_chance(self, level: float) -> float:
        """The evidence that a word needs, allowing for how many words were tried."""
        tried = max(int(np.count_nonzero(self.evidence().round(9))), 1)
        return float(critical_value((1 - level) / 2 / tried))

    @cached_property
    def scores(self) -> list[Floats]:
        """For each of the two arms, how much each reply looks like the first's."""
        clusters, arms = self.vocabulary.trial.crossed.clusters, self.vocabulary.arms
        folds = np.arange(clusters.max() + 1) % FOLDS
        found = [np.zeros(len(arms[arm].row)) for arm in self.pair]
        for fold in range(FOLDS):
            evidence = self.evidence(np.flatnonzero(folds != fold))
            weights = np.sign(evidence) * (abs(evidence) - _NOISE).clip(0) ** 2
            weights[abs(weights) < min(_SHARE_OF_SUREST * abs(weights).max(), _ALWAYS_COUNTS)] = 0
            for scores, arm in zip(found, self.pair, strict=True):
                is_held_out = folds[clusters[arms[arm].row]] == fold
                scores[is_held_out] = (arms[arm].has_word @ weights)[is_held_out].round(9)
        return list(found)

    @cached_property
    def advantage(self) -> CrossedMean:
        """How much more often than half it says rightly which of two replies is whose."""
        trial, tables = self.vocabulary.trial, []
        sides = [self.vocabulary.arms[arm] for arm in self.pair]
        by_text = [
            np.split(scores, np.flatnonzero(np.diff(side.row)) + 1)
            for scores, side in zip(self.scores, sides, strict=True)
        ]
        right = [np.sign(own[:, None] - other) / 2 for own, other in zip(*by_text, strict=True)]
        for axis, side, arm in zip((1, 0), sides, self.pair, strict=True):
            total, replies = np.zeros((2, *trial.scores[arm].values.shape))
            np.add.at(total, (side.row, side.column), np.concatenate([r.mean(axis) for r in right]))
            np.add.at(replies, (side.row, side.column), 1)
            tables.append(replace(trial.scores[arm], values=divide(total, replies)))
        per_text = np.mean([mean_of(each.values, axis=1) for each in tables], axis=0)
        found = replace(trial.crossed, reach=0.5, seen=0.5).figure(per_text, tables)
        if abs(self.evidence()).max() >= self.beyond_chance(_SURE):
            return found
        return replace(found, text_variance=_SHARED_TRAINING * found.text_variance)

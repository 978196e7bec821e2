"""People's scores over every value of the free columns, with the rest of each person kept."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from evenhand.data import progress
from evenhand.kernel.model_bounds import MAX_TREE_PIECES
from evenhand.models.bounds.changes import rounded_up
from evenhand.models.bounds.guesses import tried_values
from evenhand.models.bounds.pieces import NOTHING, Space
from evenhand.models.bounds.question import BoundingProblem
from evenhand.models.bounds.search import SearchGoal, search
from evenhand.models.bounds.table import PieceTable
from evenhand.models.bounds.ties import tied
from evenhand.models.structure.building import require_agreement
from evenhand.models.structure.form import InputDomain, lowest, written
from evenhand.models.structure.learners import UnsupportedModelError
from evenhand.proofs.writing import Certificate
from evenhand.stats.arrays import Floats, Ints, Mask, at_least

_AT_ONCE = 256
# With these, a certificate stays under the limit on its file.
_MOST_VALUES, _MOST_STEPS = 600_000, 1_000_000
_ENDS = {-1: "at_least", 1: "at_most"}


class ExtremeSearch:
    """Searches for the highest scores, or with a `sign` of −1 for the lowest."""

    def __init__(self, question: BoundingProblem, free: Sequence[int], sign: int) -> None:
        plain = question.plain
        self.question, self.plain, self.free, self.sign = question, plain, free, sign
        self.kept = [at for at in range(len(plain.columns)) if at not in free]
        space, terms = Space(plain, {}, free), []
        for walk in space.walks(free):
            pair = (NOTHING, walk) if sign > 0 else (walk, NOTHING)
            if (pieces := space.pieces(*pair, MAX_TREE_PIECES)) is None:
                raise UnsupportedModelError("a tree with so many leaves", "fit shallower trees")
            terms.append(pieces)
        self.table, self._example = PieceTable(space, terms), cache(InputDomain.example)

    def offsets(self, inputs: Floats) -> Floats:
        return self.plain.base + np.nan_to_num(inputs[:, self.kept]) @ self.plain.slopes[self.kept]

    def goals(self, inputs: Floats) -> list[SearchGoal]:
        starts, cells = np.tile(self.table.whole, (len(inputs), 1)), self.plain.cells(inputs)
        for at in self.kept:
            seen, own = np.unique(cells[:, at], return_inverse=True)
            starts &= np.array([self.table.meeting(at, 1 << cell) for cell in seen.tolist()])[own]
        return [SearchGoal(start) for start in starts]

    def witness(self, goal: SearchGoal, own: Floats) -> Floats:
        """The person at the extreme found, changed no more than need be."""
        found, box = own.copy(), goal.box(self.table)
        for at in self.free if box else ():
            column, cells = self.plain.columns[at], (box or {})[at]
            if column.slope and cells & 1:
                found[at] = column.high if column.slope * self.sign > 0 else column.low
            elif not cells >> int(column.cells(own[at : at + 1])[0]) & 1:
                found[at] = self._example(column, lowest(cells))
        return found

    def proof(self, goal: SearchGoal, offset: float, bound: float) -> dict[str, Any]:
        stated = offset + self.sign * (bound + self.question.slack)
        cases = goal.cases(self.table, bound)
        return {_ENDS[self.sign]: {"bound": written(stated), "cases": cases}}


@dataclass(frozen=True, eq=False)
class ScoreRange:
    """One person's lowest and highest score, on the model's own scale."""

    bounds: tuple[float, float]
    """Proved, with the library's rounding allowed for."""
    reached: Floats
    witnesses: Floats
    is_finished: bool
    stays: bool
    changes: bool
    """Whether the decision is shown to be the same, or the opposite, for every value."""
    certificate: Certificate


def range_of(
    question: BoundingProblem,
    person: Floats,
    positive: bool,
    threshold: float | None,
    seconds: float,
    imposed: Mapping[str, str] | None = None,
) -> ScoreRange:
    """With `imposed`, `person` already holds those values, and only the effects are free."""
    plain, reading = question.plain, question.reading
    free = [at for at in question.free if plain.names[at] not in (imposed or {})]
    entry, witnesses, is_finished = _entry(question, person, 1, positive), [], True
    for sign in _ENDS:
        extreme = ExtremeSearch(question, free, sign)
        (goal,) = extreme.goals(person[None])
        search(extreme.table, [goal], time.monotonic() + seconds / 2, question.most_steps // 3)
        entry |= extreme.proof(goal, float(extreme.offsets(person[None])[0]), goal.bound)
        witnesses.append(extreme.witness(goal, person))
        is_finished &= goal.is_settled
    inputs = tied(question, np.array(witnesses), np.array(list(_ENDS)))
    reached = require_agreement(reading, plain, inputs, reading.frame(plain.columns, inputs))
    certificate, (shown,) = _proved(question, [entry], 0, threshold, imposed or {})
    raw = [-rounded_up(-shown["at_least"]), rounded_up(shown["at_most"])]
    # The link is rounded too.
    error = 8 * reading.learner.unit * (reading.learner.link in ("logistic", "log"))
    low, high = (reading.linked(raw) * [1 - error, 1 + error]).tolist()
    bounds = min(low, *reached.tolist()), max(high, *reached.tolist())
    return ScoreRange(
        bounds, reached, inputs, is_finished, shown["stays"], shown["changes"], certificate
    )


@dataclass(frozen=True, eq=False)
class DecisionBounds:
    """Whether each person's decision is proved fixed, shown to flip, or else left open."""

    fixed: Mask
    flipped: Mask
    """Those whose witness gets the other decision from the library."""
    witnesses: Floats
    scores: Floats
    """The library's, for each witness that flips."""
    certificate: Certificate | None


@dataclass(frozen=True, eq=False)
class UncheckedRanges:
    """What the search says of each person, before anyone has checked it."""

    proofs: dict[int, dict[str, Any]]
    witnesses: Floats


def decisions_of(
    question: BoundingProblem,
    inputs: Floats,
    positive: Mask,
    counts: Ints,
    threshold: float,
    seconds: float,
    *,
    prove: bool = True,
) -> DecisionBounds:
    """Without `prove`, only witnesses are sought, and nobody is fixed."""
    plain, reading = question.plain, question.reading
    # People who differ only in the free columns have one answer. Sorting them also makes what
    # is reached within the time independent of the table's order.
    keys = np.nan_to_num(np.delete(inputs, question.free, axis=1), nan=np.inf)
    _, first, alike = np.unique(
        np.c_[keys, positive], axis=0, return_index=True, return_inverse=True
    )
    found = find_decisions(question, inputs[first], positive[first], threshold, seconds)
    witnesses, fixed = found.witnesses[alike], np.zeros(len(first), bool)
    tried = np.flatnonzero(~np.isin(alike, list(found.proofs)))
    scores = np.full(len(inputs), np.nan)
    if len(tried):
        witnesses[tried] = tied(question, witnesses[tried], np.where(positive[tried], -1, 1))
        scores[tried] = reading.scores(reading.frame(plain.columns, witnesses[tried]))
    flipped = ~np.isnan(scores) & (at_least(scores, threshold) != positive)
    certificate = None
    if prove and found.proofs:
        sizes, proved = np.bincount(alike, counts).astype(np.int64).tolist(), sorted(found.proofs)
        entries = [
            _entry(question, inputs[first[at]], sizes[at], positive[first[at]]) | found.proofs[at]
            for at in proved
        ]
        others = sum(sizes) - sum(sizes[at] for at in proved)
        certificate, shown = _proved(question, entries, others, threshold, {})
        fixed[proved] = [person["stays"] for person in shown]
    return DecisionBounds(fixed[alike], flipped, witnesses, scores, certificate)


def find_decisions(
    question: BoundingProblem, inputs: Floats, positive: Mask, threshold: float, seconds: float
) -> UncheckedRanges:
    plain, deadline = question.plain, time.monotonic() + seconds
    below, above = question.reading.raw_threshold(threshold)
    margin = plain.rounding + 3 * question.slack
    witnesses, is_done = inputs.copy(), np.zeros(len(inputs), bool)
    if seconds > 0:
        witnesses, is_done = tried_values(question, inputs, positive, threshold)
    found, width = UncheckedRanges({}, witnesses), len(plain.columns)
    room = min(question.most_steps, _MOST_STEPS)
    with progress("Bounding each person's score", int((~is_done).sum())) as advance:
        for sign, near, far in ((1, below, above), (-1, above, below)):
            people = np.flatnonzero((positive == (sign < 0)) & ~is_done)
            extreme = ExtremeSearch(question, question.free, sign) if len(people) else None
            for start in range(0, len(people), _AT_ONCE):
                assert extreme is not None
                chosen = people[start : start + _AT_ONCE]
                is_full = (len(found.proofs) + len(chosen)) * (width + 8) > _MOST_VALUES
                spare = room - len(chosen) * (width + 1)
                if time.monotonic() > deadline or spare < 0 or is_full or extreme.table.is_full:
                    break
                goals, offsets = extreme.goals(inputs[chosen]), extreme.offsets(inputs[chosen])
                floors = (sign * (near - offsets) - margin).tolist()
                for goal, floor in zip(goals, floors, strict=True):
                    goal.floor, goal.enough = floor, floor + abs(far - near) + 2 * margin
                search(extreme.table, goals, deadline, spare)
                for at, goal, floor, offset in zip(chosen, goals, floors, offsets, strict=True):
                    if -math.inf < goal.bound <= floor:
                        found.proofs[int(at)] = proof = extreme.proof(goal, offset, goal.bound)
                        room -= width + len(proof[_ENDS[sign]]["cases"])
                    else:
                        found.witnesses[at] = extreme.witness(goal, inputs[at])
                advance(len(chosen))
    return found


def _entry(
    question: BoundingProblem, person: Floats, count: int, positive: object
) -> dict[str, Any]:
    values = [x for at, x in enumerate(question.plain.shown(person)) if at not in question.free]
    return {"values": values, "count": count, "positive": bool(positive)}


def _proved(
    question: BoundingProblem,
    people: list[dict[str, Any]],
    others: int,
    threshold: float | None,
    imposed: Mapping[str, str],
) -> tuple[Certificate, list[dict[str, Any]]]:
    raw = (
        None if threshold is None else list(map(written, question.reading.raw_threshold(threshold)))
    )
    body = {"imposed": dict(imposed), "threshold": raw, "others": others, "people": people}
    certificate, proved = question.proved("model-range", body)
    return certificate, proved.conclusion["people"]

"""The largest change of score between two inputs that differ only where they may."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from evenhand.data import progress
from evenhand.kernel.model_bounds import MAX_PIECES, MAX_TREE_PIECES
from evenhand.models.bounds.guesses import climbed_pair
from evenhand.models.bounds.pieces import NOTHING, Box, Piece, Space
from evenhand.models.bounds.question import BoundingProblem
from evenhand.models.bounds.search import SearchGoal, search
from evenhand.models.bounds.table import PieceTable
from evenhand.models.bounds.ties import tied_pair
from evenhand.models.structure.building import require_agreement
from evenhand.models.structure.form import InputDomain, lowest, written
from evenhand.models.structure.learners import UnsupportedModelError
from evenhand.proofs.writing import Certificate
from evenhand.stats.arrays import Floats

MOST_PAIRED = MAX_PIECES // 2


@dataclass(frozen=True, eq=False)
class UncheckedChange:
    """What the search says, before anyone has checked it."""

    bound: float
    cases: list[int]
    apart: bool
    pair: Floats
    is_finished: bool


@dataclass(frozen=True, eq=False)
class LargestChange:
    """Bounds on the largest change of score, with a pair of inputs that reaches the lower."""

    low: float
    """The change between the witnesses, by the library's own raw scores."""
    high: float
    """The kernel's bound, with the library's rounding allowed for."""
    pair: Floats
    raw: Floats
    scores: Floats
    is_finished: bool
    is_unread: bool
    cases: int
    certificate: Certificate


def largest_change(
    question: BoundingProblem, vary: Mapping[str, float], tolerance: float, seconds: float
) -> LargestChange:
    return checked(question, vary, tolerance, find_change(question, vary, seconds))


def checked(
    question: BoundingProblem, vary: Mapping[str, float], tolerance: float, found: UncheckedChange
) -> LargestChange:
    plain, reading = question.plain, question.reading
    frame = reading.frame(plain.columns, found.pair)
    scores, raw = require_agreement(reading, plain, found.pair, frame), reading.raw(frame)
    body = {
        "vary": {name: written(radius) for name, radius in vary.items()},
        "tolerance": written(tolerance),
        "bound": written(found.bound),
        "witness": [plain.shown(each) for each in found.pair],
        "apart": found.apart,
        "cases": found.cases,
    }
    certificate, proved = question.proved("model-change", body)
    shown = proved.conclusion
    high = rounded_up(shown["highest"])
    # Threads can add a forest's trees in another order, which is no change by the attribute.
    low = float(raw[1] - raw[0]) if shown["reached"] else 0.0
    unread, cases = shown["unread"], shown["cases"]
    return LargestChange(
        low, high, found.pair, raw, scores, found.is_finished, unread, cases, certificate
    )


def rounded_up(value: Fraction) -> float:
    near = float(value)
    return near if Fraction(written(near)) >= value else math.nextafter(near, math.inf)


def find_change(
    question: BoundingProblem, vary: Mapping[str, float], seconds: float
) -> UncheckedChange:
    plain, started = question.plain, time.monotonic()
    loose: dict[int, float | None] = dict.fromkeys(question.free)
    for name, radius in vary.items():
        at = plain.names.index(name)
        loose[at] = float(math.floor(radius)) if plain.columns[at].whole else radius
    space = Space(plain, loose, range(len(plain.columns)))
    terms = _terms(space, apart=False)
    if apart := terms is None:
        space = Space(plain, loose, range(len(plain.columns)))
        terms = _terms(space, apart=True)
    if terms is None:
        raise UnsupportedModelError("a model with so many leaves", "fit fewer or shallower trees")
    table = PieceTable(space, terms)
    goal = SearchGoal(table.whole, floor=0.0)
    with progress("Bounding the largest change", seconds, lambda: time.monotonic() - started):
        search(table, [goal], started + seconds, question.most_steps)
    bound = max(goal.bound, 0.0)
    box = goal.box(table)
    pair = None if box is None else _pair(space, box)
    is_finished = goal.is_settled and (box is None or pair is not None)
    if not is_finished and seconds > 0:
        guess, change = climbed_pair(question)
        pair = guess if pair is None or change > goal.floor else pair
    if pair is None:
        pair = np.array([[column.example(0) for column in plain.columns]] * 2)
    stated = bound + question.slack if terms else 0.0
    return UncheckedChange(
        stated, goal.cases(table, bound), apart, tied_pair(question, pair), is_finished
    )


def _terms(space: Space, apart: bool) -> list[list[Piece]] | None:
    """None where they are too many. Taken apart, a tree has fewer pieces and a looser bound."""
    walks = [walk for walk in space.walks(space.loose) if walk.moves[0]]
    terms, count = [], 0
    for done, walk in enumerate(walks, start=1):
        is_apart = apart and walk.sloped is None
        # Giving up early saves the time of listing pairs that will not be used.
        room = (
            MAX_PIECES if apart else min(MOST_PAIRED, MOST_PAIRED * (0.1 + 2 * done / len(walks)))
        )
        for pair in [(walk, NOTHING), (NOTHING, walk)] if is_apart else [(walk, walk)]:
            if (pieces := space.pieces(*pair, min(int(room) - count, MAX_TREE_PIECES))) is None:
                return None
            terms.append(pieces)
            count += len(pieces)
    return terms


def _pair(space: Space, box: Box) -> Floats | None:
    """Two inputs of the box, as alike and as simply written as may be."""
    pair = np.empty((2, space.width))
    for at, column in enumerate(space.plain.columns):
        first = box[at]
        second = box[at + space.width] if at in space.loose else first
        radius = space.loose.get(at, 0.0)
        if at in space.reach:
            first &= space.near(at, second)
            second &= space.near(at, first & -first)
        if not first or not second:
            return None
        if first & second and not (column.slope and radius != 0):
            first = second = first & second
        cells = lowest(first), lowest(second)
        pair[:, at] = [column.example(cell) for cell in cells]
        if column.slope and radius != 0:
            pair[:, at] = _along_slope(column, cells, radius)
        elif radius and cells[0] != cells[1] and not _are_near(pair[:, at], radius):
            pair[:, at] = _facing(column, cells, radius)
        if radius and not np.isnan(pair[0, at]) and not _are_near(pair[:, at], radius):
            return None
    return pair


def _are_near(values: Floats, radius: float) -> bool:
    first, second = (Fraction(written(value)) for value in values)
    return abs(first - second) <= Fraction(written(radius))


def _facing(column: InputDomain, cells: tuple[int, int], radius: float) -> Floats:
    """A value of each cell, towards the other, with no more digits than the radius needs."""
    ends = np.array([column.ends[1, min(cells)], column.ends[0, max(cells)]])
    for digits in range(12):
        short = (
            np.array([np.floor(ends[0] * 10**digits), np.ceil(ends[1] * 10**digits)]) / 10**digits
        )
        if column.cells(short).tolist() == sorted(cells) and _are_near(short, radius):
            ends = short
            break
    return ends if cells[0] < cells[1] else ends[::-1]


def _along_slope(column: InputDomain, cells: tuple[int, int], radius: float | None) -> list[float]:
    low, high = column.low, column.high
    if radius is not None and high - low > radius:
        low = 0.0 if low <= 0 <= high - radius else low
        high = -rounded_up(-Fraction(written(low)) - Fraction(written(radius)))
    ends = (low, high) if column.slope > 0 else (high, low)
    return [np.nan if cell == column.known else end for cell, end in zip(cells, ends, strict=True)]

"""Turns trees into pieces: boxes of inputs, or of pairs of them, on which a tree is constant.

A variable is a column of the first input, or `width` plus a column in which the second differs.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import NamedTuple

from evenhand.models.structure.form import PlainModel, runs, written

Box = dict[int, int]

_MOST_NEAR = 5000


class Piece(NamedTuple):
    """A box of inputs, or of pairs of them, with the most that one term gains on it."""

    gain: float
    box: Box
    path: tuple[int, ...]
    """The sides that lead to it: twice a test's number, plus one for its right side."""


class Walk(NamedTuple):
    """A tree, as lists by node."""

    split: list[int]
    right: list[int]
    low: list[float]
    high: list[float]
    moves: list[bool]
    """Whether the value may differ between the two inputs of a pair."""
    sloped: int | None = None


NOTHING = Walk([0], [0], [0.0], [0.0], [False])


class Space:
    """The pairs whose columns agree, but for the `loose`: by a radius, or with None in any way.

    The search may branch on the columns in `branching`.
    """

    def __init__(
        self, plain: PlainModel, loose: Mapping[int, float | None], branching: Collection[int]
    ) -> None:
        self.plain, self.loose, self.branching = plain, loose, set(branching)
        self.width = len(plain.columns)
        self.every = [column.every for column in plain.columns] * 2
        self.tests: dict[tuple[int, int], int] = {}
        """The number of each variable and split that some path uses."""
        self.reach = {at: self._reach(at, r) for at, r in loose.items() if r is not None}

    def _reach(self, at: int, radius: float) -> list[tuple[int, int]]:
        """For each cell, the first and the last that lie within the radius of it."""
        column, step = self.plain.columns[at], Fraction(written(radius))
        cuts = [Fraction(written(cut)) for cut in column.cuts]
        firsts = [0, *(bisect_right(cuts, cut - step) for cut in cuts)]
        lasts = [*(bisect_left(cuts, cut + step) for cut in cuts), len(cuts)]
        return [*zip(firsts, lasts, strict=True), (column.known, column.known)]

    def near(self, at: int, cells: int) -> int:
        ends, reach, found = runs(cells), self.reach[at], 0
        for start, stop in zip(ends[::2], ends[1::2], strict=True):
            found |= (2 << reach[stop - 1][1]) - (1 << reach[start][0])
        return found

    def walks(self, sloped: Collection[int]) -> list[Walk]:
        """The trees, and one for the slope of each of these columns."""
        plain, found = self.plain, []
        is_loose = [column in self.loose for column, _ in plain.splits]
        for tree, right in zip(plain.trees, plain.rights, strict=True):
            moves = [False] * len(tree)
            split = [x if isinstance(x, int) else 0 for x in tree]
            for at in reversed(range(len(tree))):
                if right[at]:
                    moves[at] = is_loose[split[at]] or moves[at + 1] or moves[right[at]]
            found.append(Walk(split, right, list(tree), list(tree), moves))
        for at in (at for at in sloped if plain.columns[at].slope):
            column = plain.columns[at]
            low, high = sorted([column.slope * column.low, column.slope * column.high])
            walk = Walk([0], [0], [low], [high], [True], at)
            if column.missing:
                split = [plain.splits.index((at, 1)), 0, 0]
                walk = Walk(split, [2, 0, 0], [0, low, 0], [0, high, 0], [True, True, False], at)
            found.append(walk)
        return found

    def pieces(self, first: Walk, second: Walk, most: int) -> list[Piece] | None:
        """Of `second` at the second input minus `first` at the first; None if over `most`."""
        found: list[Piece] = []
        waiting: list[tuple[int, int, Box, tuple[int, ...]]] = [(0, 0, {}, ())]
        splits, every, width, is_one = self.plain.splits, self.every, self.width, first is second
        while waiting:
            a, b, box, path = waiting.pop()
            is_same = is_one and a == b
            if is_same and not first.moves[a]:
                found.append(Piece(0.0, box, path))
            elif not first.right[a] and not second.right[b]:
                gain = second.high[b] - first.low[a]
                if is_same and (at := first.sloped) is not None and self.loose[at] is not None:
                    gain = min(gain, abs(self.plain.columns[at].slope) * (self.loose[at] or 0))
                found.append(Piece(gain, box, path))
            else:
                # The one that is behind moves, so that the two meet again where they agree.
                is_second = not first.right[a] or bool(second.right[b] and b < a)
                walk, node = (second, b) if is_second else (first, a)
                column, left = splits[split := walk.split[node]]
                variable = column + width * (is_second and column in self.loose)
                cells = box.get(variable, every[variable])
                parts = (cells & left, node + 1), (cells & ~left, walk.right[node])
                for way, (part, child) in enumerate(parts):
                    if part:
                        inner = (box, path)
                        if part != cells:
                            inner = self._taking(box, path, variable, part, split, way)
                        waiting.append((a, child, *inner) if is_second else (child, b, *inner))
            if len(found) > most:
                return None
        return found

    def _taking(
        self, box: Box, path: tuple[int, ...], variable: int, cells: int, split: int, way: int
    ) -> tuple[Box, tuple[int, ...]]:
        box, column = {**box, variable: cells}, variable % self.width
        if column in self.reach:
            other = (variable + self.width) % (2 * self.width)
            box[other] = box.get(other, self.every[other]) & self.near(column, cells)
        if column in self.branching:
            path = (*path, 2 * self.tests.setdefault((variable, split), len(self.tests)) + way)
        return box, path

    def sides(self) -> list[tuple[int, int]]:
        """The variable and the cells of each side of each test."""
        lefts = [(variable, self.plain.splits[split][1]) for variable, split in self.tests]
        return [(v, cells) for v, left in lefts for cells in (left, self.every[v] & ~left)]

    def possible(self) -> list[list[Piece]]:
        """Terms that add nothing, and have a piece left only while a box holds some pair."""
        terms = []
        for variable in sorted({variable for variable, _ in self.tests}):
            cells = range(self.plain.columns[variable % self.width].size)
            boxes = [{variable: 1 << cell} for cell in cells]
            if variable in self.reach:
                boxes = self._near_pairs(variable)
            terms.append([Piece(0.0, box, ()) for box in boxes])
        return terms or [[Piece(0.0, {}, ())]]

    def _near_pairs(self, at: int) -> list[Box]:
        """Cell by cell; or if that is too many, in bands, which are exact for unbroken ranges."""
        reach = self.reach[at][: self.plain.columns[at].size]
        if sum(last - first + 1 for first, last in reach) > _MOST_NEAR:
            return [{at: 1 << i, at + self.width: self.near(at, 1 << i)} for i in range(len(reach))]
        pairs = ((i, j) for i, (first, last) in enumerate(reach) for j in range(first, last + 1))
        return [{at: 1 << i, at + self.width: 1 << j} for i, j in pairs]

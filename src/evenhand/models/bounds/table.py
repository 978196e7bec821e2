"""Pieces as rows of bits, so that a whole batch of boxes is bounded in a few array operations."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.kernel.model_bounds import MAX_BITS
from evenhand.models.bounds.pieces import Piece, Space
from evenhand.stats.arrays import Floats, Ints

Bits = NDArray[np.uint64]

_BLOCK = 512
_RUNNERS_UP = 16


class PieceTable:
    """All the pieces of a model, as bit sets.

    A box is a row with a bit for each piece that may meet it, the best of each term first.

    The row ends with a bit for each side of each test.
    """

    def __init__(self, space: Space, terms: Sequence[list[Piece]]) -> None:
        self.space, self.sides = space, space.sides()
        self.steps = [(s + 1) * (1 if v < space.width else -1) for v, s in space.tests]
        """Each test, as a certificate's cases write it."""
        self.pieces = sum(map(len, terms))
        terms = [sorted(t, key=lambda piece: -piece.gain) for t in (*terms, *space.possible())]
        ends = np.cumsum([0, *(-(-len(term) // 64) for term in terms)])
        self._starts, self._words = ends[:-1], int(ends[-1])
        self.words = self._words + len(self.sides) // 64 + 1
        self._offsets = 64 * np.arange(self._words, dtype=np.int32)
        pieces = [piece for term in terms for piece in term]
        places = np.concatenate(
            [64 * s + np.arange(len(t)) for s, t in zip(ends, terms, strict=False)]
        )
        # The place after the last stands for a term with no piece left.
        self._gains = np.full(64 * self._words + 1, -np.inf)
        self._gains[places] = [piece.gain for piece in pieces]
        self._regrets = np.zeros(len(self._gains))
        self._regrets[places] = self._regrets_of(places, terms)
        lengths = np.array([len(piece.path) for piece in pieces])
        paths = np.full((len(pieces), max(lengths.max(), 1)), len(self.sides), np.int32)
        paths[np.arange(paths.shape[1]) < lengths[:, None]] = [s for p in pieces for s in p.path]
        self._paths = np.full((len(self._gains), paths.shape[1]), len(self.sides), np.int32)
        self._paths[places] = paths

        uses: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for place, piece in zip(places.tolist(), pieces, strict=True):
            for variable, cells in piece.box.items():
                uses[variable][cells].append(place)
        for place, (variable, cells) in enumerate(self.sides, start=64 * self._words):
            uses[variable][cells].append(place)
        self._uses = {
            variable: (list(own), list(map(len, own.values())), np.concatenate(list(own.values())))
            for variable, own in uses.items()
        }
        is_piece = np.arange(64 * self.words) >= 64 * self._words
        is_piece[places] = True
        self.whole: Bits = np.packbits(is_piece, bitorder="little").view("<u8")
        self._meeting: dict[tuple[int, int], Bits] = {}
        self._of_side: dict[int, Bits] = {}
        self.variables = np.array([variable for variable, _ in space.tests])
        self._conflicts = self._find_conflicts()

    def _regrets_of(self, places: Ints, terms: Sequence[list[Piece]]) -> Floats:
        """A guess at what a term loses with each piece. It is never zero."""
        lasts = np.repeat(np.cumsum([len(t) for t in terms]) - 1, [len(t) for t in terms])
        gains, own = self._gains[places], np.arange(len(places))
        later = sum(gains[np.minimum(own + k, lasts)] for k in range(1, _RUNNERS_UP + 1))
        regrets = gains - later / _RUNNERS_UP
        return np.asarray(regrets / (regrets.max() if regrets.max() > 0 else 1)).clip(1e-4)

    def _find_conflicts(self) -> list[tuple[Ints, NDArray[np.float32]]]:
        """Blocks of one variable's sides, each with a 1 where two of them share no cell."""
        by_variable: dict[int, list[int]] = defaultdict(list)
        found = []
        for test, (variable, _) in sorted(enumerate(self.sides[::2]), key=lambda t: t[1]):
            by_variable[variable] += [2 * test, 2 * test + 1]
        for variable, own in by_variable.items():
            size = self.space.every[variable].bit_length() // 8 + 1
            for start in range(0, len(own), _BLOCK):
                block = own[start : start + _BLOCK]
                packed = b"".join(self.sides[side][1].to_bytes(size, "little") for side in block)
                cells = np.unpackbits(np.frombuffer(packed, np.uint8)).reshape(len(block), -1)
                differs = np.append(True, (cells[:, 1:] != cells[:, :-1]).any(axis=0))
                kept = cells[:, differs].astype(np.float32)
                found.append((np.array(block), (kept @ kept.T == 0).astype(np.float32)))
        return found

    @property
    def is_full(self) -> bool:
        """Whether more splits would take too much memory, here or in the kernel."""
        return len(self._meeting) * 64 * self.words > MAX_BITS // 2

    def meeting(self, variable: int, cells: int) -> Bits:
        """All the bits but those of pieces that have none of these cells."""
        if (variable, cells) not in self._meeting:
            kept = np.ones(64 * self.words, bool)
            if variable in self._uses:
                regions, counts, places = self._uses[variable]
                kept[places] = np.repeat([own & cells != 0 for own in regions], counts)
            self._meeting[variable, cells] = np.packbits(kept, bitorder="little").view("<u8")
        return self._meeting[variable, cells]

    def of_side(self, side: int) -> Bits:
        if side not in self._of_side:
            self._of_side[side] = self.meeting(*self.sides[side])
        return self._of_side[side]

    def of_sides(self, sides: Ints) -> Bits:
        return np.array(list(map(self.of_side, sides.tolist())))

    def _best(self, boxes: Bits) -> Any:
        words = boxes[:, : self._words]
        places = np.bitwise_count(~words & (words - np.uint64(1))) + self._offsets
        np.putmask(places, words == 0, 64 * self._words)
        return np.minimum.reduceat(places, self._starts, axis=1)

    def bounds(self, boxes: Bits) -> Floats:
        return np.asarray(self._gains.take(self._best(boxes)).sum(axis=1))

    def promise(self, boxes: Bits) -> Floats:
        """How much each test seems to lower both parts of each box.

        Zero for all where every input of the box reaches the best pieces, and so the bound.
        """
        best, count = self._best(boxes), len(self.sides)
        slots = self._paths.take(best, axis=0) + (count + 1) * np.arange(len(boxes))[:, None, None]
        weights = np.repeat(self._regrets.take(best).ravel(), slots.shape[2])
        sums = np.bincount(slots.ravel(), weights, len(boxes) * (count + 1))
        tail = np.ascontiguousarray(boxes[:, self._words :]).view(np.uint8)
        is_left = np.unpackbits(tail, axis=1, count=count, bitorder="little")
        is_open = np.repeat(is_left[:, ::2] & is_left[:, 1::2], 2, axis=1)
        votes = sums.reshape(len(boxes), -1)[:, :count].astype(np.float32) * is_open
        lost = np.empty_like(votes)
        for sides, conflicts in self._conflicts:
            lost[:, sides] = votes[:, sides] @ conflicts
        own = votes[:, ::2] + votes[:, 1::2]
        return np.asarray((lost[:, ::2] + 0.1 * own) * (lost[:, 1::2] + 0.1 * own) * (own > 0))

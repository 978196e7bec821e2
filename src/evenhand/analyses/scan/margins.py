"""Sums over every subgroup, from the cells of a tally.

Sums have the axes: amount (as in `SurveyDesign.additive`); miss or hit; the rest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evenhand.analyses.scan.conditions import SearchFeature
from evenhand.stats.arrays import Floats, Ints, Mask

FeatureSet = tuple[int, ...]
Margins = dict[FeatureSet, Floats]


@dataclass(frozen=True)
class DenominatorCells:
    """The cells in one metric's denominator."""

    features: Sequence[SearchFeature]
    codes: Sequence[Ints]
    amounts: Floats
    hit: Mask

    def take(self, kept: Mask) -> "DenominatorCells":
        if kept.all():
            return self
        at = np.flatnonzero(kept)
        return DenominatorCells(
            self.features, [c[at] for c in self.codes], self.amounts[:, at], self.hit[at]
        )

    def meeting(self, conditions: Sequence[tuple[int, int]]) -> Mask:
        meets = np.ones(len(self.hit), dtype=bool)
        for place, condition in conditions:
            meets &= (self.features[place].members[condition] > 0)[self.codes[place]]
        return meets

    def totals(self) -> Floats:
        return np.stack([self.amounts @ side for side in (~self.hit, self.hit)], axis=1)

    def margins(self, depth: int) -> Margins:
        """Sums by value for each set of up to `depth` features; the empty set is everyone."""
        wanted = [
            features
            for length in range(depth + 1)
            for features in combinations(range(len(self.features)), length)
        ]
        found: Margins = {}
        blocks = self._blocks(depth)
        block_codes = [self._combined(block) for block in blocks]
        # One count of several blocks of features serves every set among them.
        for chosen in combinations(range(len(blocks)), min(depth, len(blocks))):
            index, features = self.hit.astype(np.int64), []
            for at in chosen:
                index *= self._size(blocks[at])
                index += block_codes[at]
                features += blocks[at]
            shape = (2, *(self.features[place].size for place in features))
            sums = [np.bincount(index, row, math.prod(shape)) for row in self.amounts]
            _add_margins(found, np.array(sums, float).reshape(-1, *shape), features, depth)
        found[()] = found[()][..., None]
        return {features: found[features] for features in wanted}

    def _size(self, features: Sequence[int]) -> int:
        return math.prod(self.features[place].size for place in features)

    def _blocks(self, depth: int) -> list[list[int]]:
        """Runs of features, so short that `depth` of them make a table smaller than the data."""
        most = min(len(self.hit) / 8, 2**16) ** (1 / depth)
        blocks: list[list[int]] = []
        for place in range(len(self.features)):
            if blocks and self._size([*blocks[-1], place]) <= most:
                blocks[-1].append(place)
            else:
                blocks.append([place])
        return blocks

    def _combined(self, block: Sequence[int]) -> Ints:
        codes = self.codes[block[0]]
        for place in block[1:]:
            codes = codes * self.features[place].size + self.codes[place]
        return codes


def _add_margins(found: Margins, sums: Floats, features: Sequence[int], depth: int) -> None:
    for length in range(min(depth, len(features)), -1, -1):
        for kept in combinations(features, length):
            if kept not in found:
                others = [2 + at for at, place in enumerate(features) if place not in kept]
                found[kept] = sums.sum(axis=tuple(others))


def by_subgroup(sums: Floats, members: Sequence[Floats]) -> Floats:
    """From sums by value to sums by combination of conditions, flattened after the strata."""
    for conditions in members:
        sums = np.tensordot(sums, conditions, axes=(2, 1))
    return sums.reshape(*sums.shape[:3], -1)

"""Which cells of a published table to hide, so that no small one can be worked out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np

from evenhand.core.errors import BadOptionsError, TooLargeError
from evenhand.core.results import Group

_MOST_CELLS = 2000


@dataclass(frozen=True)
class CategoryCount:
    """One category's people, and how many of them were selected."""

    group: Group
    people: int
    selected: int


def cells_to_hide(
    counts: Sequence[CategoryCount],
    unknown: Mapping[tuple[str, ...], int],
    below: int,
    marked: Fraction | int = 0,
) -> set[int]:
    """The places of the small cells, and of the fewest and smallest others that cover for them.

    A reader knows every figure that is shown, the unknown counts, that an unlisted category is
    empty and that a hidden one is not. Where those under a share of everyone are `marked`, the
    reader knows that too. A cell is safe if its people, its selected and its others could each
    still be other than they are, which a linear program decides.
    """
    small = {at for at, each in enumerate(counts) if each.people < below}
    if not small:
        return small
    reader, hidden = _Reader(counts, unknown, marked), set(small)
    while exposed := [at for at in sorted(small) if reader.can_tell(at, hidden)]:
        target = exposed[0]
        others = sorted(
            (at for at in range(len(counts)) if at not in hidden),
            key=lambda at: (-len(counts[at].group), counts[at].people),
        )
        if not others:
            raise BadOptionsError(
                f"with --suppress-below {below}, even an empty table would give a small category "
                "away; pool it with another by --recode"
            )
        hidden |= _cover(reader, target, hidden, others)
    return hidden


def _cover(reader: "_Reader", target: int, hidden: set[int], others: list[int]) -> set[int]:
    """Hide others, finest and smallest first, until the target is safe; then show what can be."""
    added: list[int] = []
    for at in others:
        added.append(at)
        if not reader.can_tell(target, hidden | set(added)):
            break
    for at in reversed(added[:-1]):
        if not reader.can_tell(target, hidden | set(added) - {at}):
            added.remove(at)
    return set(added)


class _Reader:
    """The unknowns are the people, and the selected, of each finest combination of labels."""

    def __init__(
        self,
        counts: Sequence[CategoryCount],
        unknown: Mapping[tuple[str, ...], int],
        marked: Fraction | int,
    ) -> None:
        labels: dict[str, dict[str | None, None]] = {}
        for column, label in (item for each in counts for item in each.group.items()):
            labels.setdefault(column, {None: None})[label] = None
        if np.prod([float(len(each)) for each in labels.values()]) > _MOST_CELLS:
            raise TooLargeError(
                "--suppress-below cannot check so many categories; give fewer groups"
            )
        finest = [dict(zip(labels, row, strict=True)) for row in product(*labels.values())]
        self._counts = counts
        self._rows = np.array(
            [[c.group.items() <= cell.items() for cell in finest] for c in counts]
        )
        known: list[tuple[np.ndarray, int]] = []
        for columns, people in unknown.items():
            nameless = np.array([any(cell[name] is None for name in columns) for cell in finest])
            published = self._rows[[tuple(each.group) == columns for each in counts]].any(axis=0)
            known += [(nameless, people), (~nameless & ~published, 0)]
        self._known, self._marked = known, marked
        first = tuple(counts[0].group)
        self._total = unknown[first] + sum(c.people for c in counts if tuple(c.group) == first)

    def _totals(self, shown: Sequence[int]) -> tuple[int, int]:
        """The least and the most that everyone can be, by which of the shown are marked."""
        lines = [self._counts[at].people / Fraction(self._marked) for at in shown if self._marked]
        least = max((math.floor(line) + 1 for line in lines if line < self._total), default=0)
        return least, min((math.floor(line) for line in lines if line >= self._total), default=-1)

    def can_tell(self, target: int, hidden: set[int]) -> bool:
        from scipy.optimize import linprog
        from scipy.sparse import bmat, csr_array, eye_array

        shown = [at for at in range(len(self._counts)) if at not in hidden]
        rows, size = self._rows.astype(float), self._rows.shape[1]
        people = csr_array(np.vstack([rows[shown], *(row for row, _ in self._known)]))
        equal = bmat([[people, None], [None, csr_array(rows[shown])]])
        totals = [self._counts[at].people for at in shown] + [n for _, n in self._known]
        totals += [self._counts[at].selected for at in shown]
        one = eye_array(size)
        least, most = self._totals(shown)
        sums = [-rows[sorted(hidden)], -np.ones(size), np.ones(size) * (most >= 0)]
        at_most = bmat([[-one, one], [csr_array(np.vstack(sums)), None]])
        limits = np.r_[np.zeros(size), -np.ones(len(hidden)), -least, max(most, 0)]
        own = self._counts[target]
        for weights in ((1, 0), (0, 1), (1, -1)):
            aim, value = np.kron(weights, rows[target]), np.dot(weights, (own.people, own.selected))
            ends = (linprog(sign * aim, at_most, limits, equal, totals) for sign in (1, -1))
            # Status 3 is an end without any bound.
            if not any(
                end.status == 3 or (end.success and abs(abs(end.fun) - value) > 0.999)
                for end in ends
            ):
                return True
        return False

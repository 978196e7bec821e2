"""Branch and bound for the greatest sum in each of many boxes. It can be stopped at any time."""

import heapq
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from evenhand.models.bounds.pieces import Box
from evenhand.models.bounds.table import Bits, PieceTable
from evenhand.stats.arrays import Floats, Ints

_WORDS_AT_ONCE = 60_000


@dataclass(eq=False, slots=True)
class SearchNode:
    """A node of the branch-and-bound tree."""

    bound: float
    parent: "SearchNode | None" = None
    side: int = -1
    children: "tuple[SearchNode, ...]" = ()
    above: Bits | None = None
    """Its parent's box, while that is at hand."""

    def __lt__(self, other: "SearchNode") -> bool:
        return self.bound > other.bound

    def path(self) -> list[int]:
        sides, node = [], self
        while node.parent is not None:
            sides.append(node.side)
            node = node.parent
        return sides


@dataclass(eq=False)
class SearchGoal:
    """One box to search. Sums up to `floor` are of no interest, and one of `enough` ends it."""

    start: Bits
    floor: float = -math.inf
    enough: float = math.inf
    root: SearchNode = field(init=False)
    best: SearchNode | None = None
    """A box in which every input has the greatest sum found."""
    waiting: list[SearchNode] = field(default_factory=list)
    diving: list[SearchNode] = field(default_factory=list)
    closed: float = -math.inf

    @property
    def bound(self) -> float:
        return max([self.closed, *(node.bound for node in (*self.waiting[:1], *self.diving))])

    @property
    def is_settled(self) -> bool:
        return self.bound <= self.floor or (self.best is not None and self.floor >= self.enough)

    def take(self, lanes: int) -> list[tuple[SearchNode, bool]]:
        """The next boxes to split, and whether each is followed down to find an input."""
        for node in (node for node in self.diving if node.bound <= self.floor):
            self.closed, node.above = max(self.closed, node.bound), None
        taken = [node for node in self.diving if node.bound > self.floor]
        self.diving = []
        while len(taken) < lanes and self.waiting and self.waiting[0].bound > self.floor:
            taken.append(heapq.heappop(self.waiting))
        return [(node, at <= lanes // 8) for at, node in enumerate(taken)]

    def box(self, table: PieceTable) -> Box | None:
        if self.best is None:
            return None
        box = dict(enumerate(table.space.every))
        for variable, cells in (table.sides[side] for side in self.best.path()):
            box[variable] &= cells
        return box

    def cases(self, table: PieceTable, bound: float) -> list[int]:
        """The splits that are needed to show this bound, as a certificate lists them."""
        steps, waiting = [], [self.root]
        while waiting:
            node = waiting.pop()
            if node.bound <= bound:
                steps.append(0)
            else:
                steps.append(table.steps[node.children[0].side // 2])
                waiting += reversed(node.children)
        return steps


def search(
    table: PieceTable,
    goals: Sequence[SearchGoal],
    deadline: float,
    most_steps: int,
) -> None:
    """Search until each goal is settled, or time or room is up."""
    batch = max(_WORDS_AT_ONCE // table.words, 1)
    for goal, bound in zip(goals, table.bounds(np.array([g.start for g in goals])), strict=True):
        goal.root = SearchNode(float(bound))
        goal.waiting = [goal.root]
    # A lone goal is a hard one, where trying several tests pays for itself.
    lanes, tries = (min(max(batch // 8, 4), 32), 4) if len(goals) == 1 else (1, 1)
    steps = len(goals)
    while goals := [goal for goal in goals if not goal.is_settled]:
        if (
            time.monotonic() > deadline
            or steps + 2 * lanes * len(goals) > most_steps
            or table.is_full
        ):
            break
        taken = [(goal, *each) for goal in goals for each in goal.take(lanes)]
        for start in range(0, len(taken), batch):
            steps += _split(table, taken[start : start + batch], tries)


def _split(
    table: PieceTable, taken: Sequence[tuple[SearchGoal, SearchNode, bool]], tries: int
) -> int:
    # A box that is being followed down is one step from the last; any other is built again.
    boxes = np.array([g.start if node.above is None else node.above for g, node, _ in taken])
    for box, (_, node, _) in zip(boxes, taken, strict=True):
        sides, node.above = node.path() if node.above is None else [node.side], None
        for side in sides:
            box &= table.of_side(side)
    promise = table.promise(boxes)
    is_open = promise.any(axis=1)
    for goal, node, _ in (taken[at] for at in np.flatnonzero(~is_open).tolist()):
        goal.closed = max(goal.closed, node.bound)
        if node.bound > goal.floor:
            goal.floor, goal.best = node.bound, node
    taken = [taken[at] for at in np.flatnonzero(is_open).tolist()]
    if not taken:
        return 0
    limits = np.array([(node.bound, goal.floor) for goal, node, _ in taken])
    boxes = boxes[is_open]
    tests, bounds = _chosen(table, boxes, promise[is_open], limits, tries)
    chosen = zip(taken, boxes, tests.tolist(), bounds.tolist(), strict=True)
    for (goal, node, dives), box, test, pair in chosen:
        node.children = tuple(SearchNode(b, node, 2 * test + way) for way, b in enumerate(pair))
        for rank, child in enumerate(sorted(node.children)):
            if child.bound <= goal.floor:
                goal.closed = max(goal.closed, child.bound)
            elif dives and rank == 0:
                child.above = box
                goal.diving.append(child)
            else:
                heapq.heappush(goal.waiting, child)
    return 2 * len(taken)


def _chosen(
    table: PieceTable, boxes: Bits, promise: Floats, limits: Floats, tries: int
) -> tuple[Ints, Floats]:
    """Of the most promising tests, that which lowers both parts most; and their bounds."""
    rows = np.arange(len(boxes))
    variables = table.variables
    tests, bounds = [promise.argmax(axis=1)], []
    while len(tests) < tries:
        # Neighbouring tests promise alike, so each try takes another variable.
        promise = promise * (variables != variables[tests[-1]][:, None])
        tests.append(np.where(promise.any(axis=1), promise.argmax(axis=1), tests[0]))
    for test in tests:
        bounds.append([table.bounds(boxes & table.of_sides(2 * test + way)) for way in (0, 1)])
    found = np.array(bounds)
    drops = np.minimum(limits[:, 0] - np.maximum(found, limits[:, 1]), 1e100)
    best = (drops + 0.01 * drops.max(axis=(0, 1))).prod(axis=1).argmax(axis=0)
    return np.array(tests)[best, rows], found[best, :, rows]

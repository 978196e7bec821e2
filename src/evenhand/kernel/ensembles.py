"""A model in plain form: its score is a base, plus a leaf of each tree, plus slopes times columns.

A column's values fall into cells: its categories, or the spans between its cuts, and last a cell
for a missing value. A set of cells is an integer, with a bit for each.
"""

import hashlib
import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from evenhand.kernel import reading
from evenhand.kernel.reading import RefusalError, items, record, require, show, signed

MAX_TREES = 20_000
MAX_NODES = 1_000_000
MAX_SPLIT_CELLS = 2_000_000_000
UNIT = 10**30
"""Leaves are counted in whole multiples of 1 / UNIT, rounded outwards, so that sums are quick."""

Value = Fraction | str | None
_NUMBERS = frozenset({"name", "missing", "low", "high", "whole", "cuts", "slope"})


class Column:
    """Cell i of a column of numbers holds those above cut i − 1, up to and including cut i."""

    def __init__(self, found: object, place: str) -> None:
        is_numbers = "categories" not in reading.mapping(found, place)
        fields = record(found, place, _NUMBERS if is_numbers else {"name", "missing", "categories"})
        self.name = reading.text(fields["name"], f"{place}.name")
        self.missing = reading.flag(fields["missing"], f"{place}.missing")
        self.whole = reading.flag(fields.get("whole", False), f"{place}.whole")
        names = reading.names(fields.get("categories", []), f"{place}.categories")
        require(is_numbers or names, f"{place} has no category")
        self.categories = {name: at for at, name in enumerate(names)}
        self.low, self.high, self.slope = (
            signed(fields.get(key, "0"), f"{place}.{key}") for key in ("low", "high", "slope")
        )
        self.cuts = [signed(cut, f"{place}.cuts") for cut in items(fields.get("cuts", []), place)]
        ends = [*self.cuts, self.high]
        require(
            self.low <= ends[0] and all(a < b for a, b in pairwise(ends)),
            f"{place}: the cuts must rise from low, and stay below high",
        )
        if self.whole:
            require(all(x.denominator == 1 for x in [self.low, *ends]), f"{place} is not whole")
        self.known = len(names) or len(ends)
        self.size = self.known + self.missing
        self.present, self.every = (1 << self.known) - 1, (1 << self.size) - 1

    def read(self, found: object, place: str) -> Value:
        value: Value = None
        if found is None:
            is_inside = self.missing
        elif self.categories:
            value = reading.text(found, place)
            is_inside = value in self.categories
        else:
            value = signed(found, place)
            is_inside = self.low <= value <= self.high and (
                value.denominator == 1 or not self.whole
            )
        if not is_inside:
            raise RefusalError(f"{place}: {show(found)} is outside the domain of {show(self.name)}")
        return value

    def cell(self, value: Value) -> int:
        if isinstance(value, Fraction):
            return 1 << bisect_left(self.cuts, value)
        return 1 << (self.known if value is None else self.categories[value])

    def near(self, cells: int, radius: Fraction) -> int:
        """The cells with a value within `radius` of one of these. Missing is near only itself."""
        found = cells & ~self.present
        for run in re.finditer("1+", bin(cells & self.present)[:1:-1]):
            first, last = run.start(), run.end() - 1
            if first > 0:
                first = bisect_right(self.cuts, self.cuts[first - 1] - radius)
            if last < len(self.cuts):
                last = bisect_left(self.cuts, self.cuts[last] + radius)
            found |= (2 << last) - (1 << first)
        return found


class Node(NamedTuple):
    """A leaf, whose value lies from `low` to `high` units, or a split with two `branches`."""

    low: int = 0
    high: int = 0
    reads: int = 0
    """A bit for each column on which the value may depend."""
    size: int = 1
    column: int = -1
    branches: "tuple[tuple[int, Node], ...]" = ()
    """Each is some cells of `column`, and where they lead."""


ZERO = Node()


class Ensemble:
    def __init__(self, found: object, digest: object) -> None:
        fields = record(found, "model", {"columns", "splits", "trees", "base", "rounding"})
        trees = [items(t, "a tree", MAX_NODES) for t in items(fields["trees"], "trees", MAX_TREES)]
        require(sum(map(len, trees)) <= MAX_NODES, f"the trees have over {MAX_NODES:,} nodes")
        listed = enumerate(items(fields["columns"], "columns", MAX_TREES), start=1)
        self.columns = [Column(each, f"column {at}") for at, each in listed]
        self.names = reading.names([column.name for column in self.columns], "columns")
        self.base = signed(fields["base"], "base")
        self.rounding = reading.number(fields["rounding"], "rounding")
        self._split_cells = 0
        self.splits = [self._split(each) for each in items(fields["splits"], "splits")]
        self.trees = [self._tree(tree, f"tree {at}") for at, tree in enumerate(trees, start=1)]
        self.digest = digest_of(fields)
        require(digest == self.digest, "the model is not the one that its digest names")

    def _split(self, found: object) -> tuple[int, int, int]:
        """[column, start, stop, start, stop, ...] gives the runs of cells that go left."""
        numbers = [reading.count(x, "each entry of a split") for x in items(found, "a split")]
        require(len(numbers) % 2 and numbers[0] < len(self.columns), "a split names no column")
        column, ends = self.columns[numbers[0]], numbers[1:]
        self._split_cells += column.size * len(ends) // 2
        require(self._split_cells <= MAX_SPLIT_CELLS, "the splits and cells are too many")
        require(all(a < b for a, b in pairwise([*ends, column.size + 1])), "a split's runs overlap")
        left = sum(1 << stop for stop in ends[1::2]) - sum(1 << start for start in ends[::2])
        return numbers[0], left, column.every & ~left

    def _tree(self, entries: list[object], place: str) -> Node:
        """A leaf is its value; a split is its index, then its left tree, then its right."""
        built: list[Node] = []
        for entry in reversed(entries):
            if type(entry) is int:
                require(0 <= entry < len(self.splits) and built[1:], f"{place} has a bad split")
                built.append(_fork(*self.splits[entry], built.pop(), built.pop()))
            else:
                value = signed(entry, place)
                built.append(Node(*units(value, value)))
        require(len(built) == 1, f"{place} is not one whole tree")
        return built[0]

    def slope_tree(self, at: int) -> Node:
        """A column's slope times its value, as a tree. A missing value adds nothing."""
        column = self.columns[at]
        ends = sorted([column.slope * column.low, column.slope * column.high])
        numbers = Node(*units(*ends), reads=1 << at, column=at)
        return _fork(at, column.present, column.every & ~column.present, numbers, ZERO)

    def offset(self, values: Mapping[int, Value]) -> Fraction:
        """The base, with the slopes' part for these values."""
        sloped = ((self.columns[at].slope, x) for at, x in values.items())
        return sum(
            (slope * x for slope, x in sloped if slope and isinstance(x, Fraction)), self.base
        )

    def score(self, values: Mapping[int, Value]) -> tuple[Fraction, Fraction]:
        """Bounds on the score of a whole input."""
        cells = [column.cell(values[at]) for at, column in enumerate(self.columns)]
        low = high = 0
        for node in self.trees:
            while node.branches:
                node = next(child for some, child in node.branches if some & cells[node.column])
            low, high = low + node.low, high + node.high
        return self.offset(values) + Fraction(low, UNIT), self.offset(values) + Fraction(high, UNIT)


def units(low: Fraction, high: Fraction) -> tuple[int, int]:
    return low.numerator * UNIT // low.denominator, -(-high.numerator * UNIT // high.denominator)


def digest_of(model: Mapping[str, object]) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()


def _fork(column: int, left: int, right: int, first: Node, second: Node) -> Node:
    reads, size = 1 << column | first.reads | second.reads, 1 + first.size + second.size
    return Node(0, 0, reads, size, column, ((left, first), (right, second)))

"""Bounds on a model's score by cases: over all pairs of inputs, or over one person's effects.

A case is a box of pairs. Each tree adds at most the largest difference between two leaves that
some pair in the box can reach. Cases come from splitting a box in two, so they cover the domain.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from operator import and_, getitem, itemgetter
from typing import Any

from evenhand.kernel import reading
from evenhand.kernel.ensembles import ZERO, Column, Ensemble, Node, Value, units
from evenhand.kernel.graph import Graph
from evenhand.kernel.reading import RefusalError, items, record, require, show, signed
from evenhand.kernel.theorem import Proved

_SHARED = frozenset({"model", "digest", "graph", "protected"})
CHANGE_KEYS = _SHARED | {"vary", "apart", "cases", "bound", "witness", "tolerance"}
RANGE_KEYS = _SHARED | {"imposed", "threshold", "people", "others"}

MAX_CASES = 2_000_000
MAX_WORK = 500_000_000
"""Of steps in `cases`, times trees."""
MAX_PIECES, MAX_TREE_PIECES = 1_000_000, 50_000
MAX_BITS = 4_000_000_000
MAX_TREE_BOXES = 5_000_000
"""Of the entries in all the boxes of one tree."""
MAX_DEPTH = 2_000

Box = dict[tuple[int, int], int]
"""The cells left to each (column, side); side 0 is the first input. Where absent, all are left."""
Case = tuple[Box, list[int]] | None
"""A box, and for each term the pieces that may meet it. None where it holds no pair."""


class Difference:
    """The sum, over `terms`, of one tree at the second input minus another at the first.

    The inputs agree outside `loose`, which gives how far each column may move; None is any way.
    """

    def __init__(
        self,
        model: Ensemble,
        terms: Sequence[tuple[Node, Node]],
        loose: Mapping[int, Fraction | None],
    ) -> None:
        self.model, self.loose, self.moving = model, loose, sum(1 << at for at in loose)
        self._near, self._meeting = cache(Column.near), cache(self._find_meeting)
        self.gains: list[list[int]] = []
        self._uses: dict[tuple[int, int], list[tuple[int, int, int]]] = defaultdict(list)
        self._count = self._bits = 0
        for term, (first, second) in enumerate(terms):
            # A piece is a bit, in order of gain, so the highest bit that is left is the best.
            pieces = sorted(self._pieces(first, second), key=itemgetter(0))
            self.gains.append([0, *(gain for gain, _ in pieces)])
            alike: dict[tuple[tuple[int, int], int], int] = defaultdict(int)
            for at, (_, box) in enumerate(pieces):
                for use in box.items():
                    alike[use] |= 1 << at
            for (key, cells), bits in alike.items():
                self._uses[key].append((term, cells, bits))
        self.whole: Case = {}, [(1 << len(gains) - 1) - 1 for gains in self.gains]

    def _pieces(self, first: Node, second: Node) -> Iterator[tuple[int, Box]]:
        """Boxes that cover every pair, each with a bound on the term's value there."""
        waiting: list[tuple[Node, Node, Box]] = [(first, second, {})]
        most, entries = min(MAX_PIECES, self._count + MAX_TREE_PIECES), 0
        while waiting:
            first, second, box = waiting.pop()
            entries += len(box)
            require(entries <= MAX_TREE_BOXES, "a tree is too large and deep")
            if first is second and not first.reads & self.moving:
                gain = 0
            elif first.branches or second.branches:
                side = int(second.size > first.size)
                node = second if side else first
                for cells, child in node.branches:
                    if (part := self._narrowed(box, node.column, side, cells)) is not None:
                        waiting.append((first, child, part) if side else (child, second, part))
                continue
            else:
                gain = second.high - first.low
                # One leaf that reads a column is that column's slope.
                if first is second and (radius := self.loose[first.column]) is not None:
                    step = abs(self.model.columns[first.column].slope) * radius
                    gain = min(gain, units(step, step)[1])
            self._count += 1
            require(self._count <= most, "the trees have too many pairs of leaves")
            yield gain, box

    def _narrowed(self, box: Box, at: int, side: int, cells: int) -> Box | None:
        column, side = self.model.columns[at], side if at in self.loose else 0
        if not (left := box.get((at, side), column.every) & cells):
            return None
        part = {**box, (at, side): left}
        if (radius := self.loose.get(at)) is not None:
            other = at, 1 - side
            part[other] = box.get(other, column.every) & self._near(column, left, radius)
        return part

    def _find_meeting(self, at: int, side: int, cells: int) -> list[int]:
        """For each term, all but the pieces that have none of these cells."""
        self._bits += self._count
        require(self._bits <= MAX_BITS, "the cases use too many splits for a model of this size")
        kept = [-1] * len(self.gains)
        for term, own, bits in self._uses[at, side if at in self.loose else 0]:
            if not own & cells:
                kept[term] &= ~bits
        return kept

    def restricted(self, case: Case, at: int, side: int, cells: int) -> Case:
        if case is None or (box := self._narrowed(case[0], at, side, cells)) is None:
            return None
        return box, list(map(and_, case[1], self._meeting(at, side, cells)))

    def require_at_most(self, bound: Fraction, start: Case, cases: list[Any], place: str) -> None:
        """Step 0 closes a case; k divides it by split k − 1 on the first input, and −k on the
        second. The left part comes next."""
        waiting, splits, most = [start], self.model.splits, units(bound, bound)[0]
        for number, step in enumerate(cases, start=1):
            if type(step) is not int or abs(step) > len(splits) or not waiting:
                raise RefusalError(f"{place}, step {number}: there is no such split or open case")
            case = waiting.pop()
            if step:
                at, left, right = splits[abs(step) - 1]
                waiting += [self.restricted(case, at, int(step < 0), c) for c in (right, left)]
                require(len(waiting) <= MAX_DEPTH, "the cases are nested too deeply")
            elif case is not None and all(case[1]):
                best = map(getitem, self.gains, map(int.bit_length, case[1]))
                if sum(best) > most:
                    raise RefusalError(f"{place}, step {number}: the bound fails in this case")
        require(not waiting, f"{place} leave part of the domain uncovered")


def check_change(certificate: dict[str, Any]) -> Proved:
    """It holds where no change exceeds the tolerance, with the library's rounding allowed for."""
    cases = items(certificate["cases"], "cases", MAX_CASES)
    model, free, given = _read_shared(certificate, len(cases))
    loose: dict[int, Fraction | None] = dict.fromkeys(free)
    vary = {}
    for name, found in reading.mapping(certificate["vary"], "vary").items():
        at = model.names.index(name) if name in model.names else None
        if at is None or at in free or model.columns[at].categories:
            raise RefusalError(f"vary: {show(name)} is not a column of numbers that is held fixed")
        vary[name] = radius = reading.number(found, "each radius")
        loose[at] = Fraction(int(radius)) if model.columns[at].whole else radius

    require(given["protected"] or vary, "protected is empty, and nothing else may vary")
    moving = sum(1 << at for at in loose)
    terms = [(tree, tree) for tree in model.trees if tree.reads & moving]
    if reading.flag(certificate["apart"], "apart"):
        terms = [term for tree, _ in terms for term in ((tree, ZERO), (ZERO, tree))]
    slopes = [model.slope_tree(at) for at in loose if model.columns[at].slope]
    terms += [(tree, tree) for tree in slopes]
    bound, tolerance = (reading.number(certificate[key], key) for key in ("bound", "tolerance"))
    # The pairs are the same with their inputs exchanged, so one direction bounds both.
    difference = Difference(model, terms, loose)
    difference.require_at_most(bound, difference.whole, cases, "cases")

    pair = items(certificate["witness"], "witness", 2)
    require(len(pair) == 2, "witness must be two inputs")
    first, second = (_values(model, range(len(model.columns)), each, "witness") for each in pair)
    differs = [at for at in first if first[at] != second[at]]
    for at in differs:
        one, other, limit = first[at], second[at], loose.get(at, Fraction(0))
        if limit is not None and not (
            isinstance(one, Fraction) and isinstance(other, Fraction) and abs(one - other) <= limit
        ):
            raise RefusalError(f"witness: the inputs differ too much in {show(model.names[at])}")
    # Where no term is left, the library does the same arithmetic for both inputs.
    highest = bound + 2 * model.rounding if terms else Fraction(0)
    conclusion = {
        "vary": vary,
        "unread": not terms,
        "highest": highest,
        "reached": max(model.score(second)[0] - model.score(first)[1] - 2 * model.rounding, 0),
        "differs": [model.names[at] for at in differs],
        "tolerance": tolerance,
        "cases": cases.count(0),
    }
    return Proved(highest <= tolerance, conclusion, given)


def check_range(certificate: dict[str, Any]) -> Proved:
    """It holds where everyone's decision is shown to stay, whatever the free columns hold."""
    ends = {"at_least": -1, "at_most": 1}
    people = [
        record(each, "a person", {"values", "count", "positive"}, ends.keys())
        for each in items(certificate["people"], "people")
    ]
    proofs = [record(p[end], end, {"bound", "cases"}) for p in people for end in ends if end in p]
    steps = sum(len(items(proof["cases"], "cases", MAX_CASES)) for proof in proofs)
    model, free, given = _read_shared(certificate, steps, len(people))
    require(given["protected"], "protected is empty")
    named = reading.mapping(certificate["imposed"], "imposed")
    imposed = {name: reading.text(value, "each value imposed") for name, value in named.items()}
    require(not imposed or imposed.keys() == set(given["protected"]), "imposed is not protected")
    set_to = {
        at: column.read(imposed[column.name], "imposed")
        for at, column in enumerate(model.columns)
        if column.name in imposed
    }
    kept = [at for at in range(len(model.columns)) if at not in free]
    sloped = [at for at in free if at not in set_to and model.columns[at].slope]
    trees = [*model.trees, *map(model.slope_tree, sloped)]
    sums = {
        -1: Difference(model, [(tree, ZERO) for tree in trees], {}),
        1: Difference(model, [(ZERO, tree) for tree in trees], {}),
    }
    threshold = None
    if certificate["threshold"] is not None:
        # A decision is negative below the first, and positive from the second.
        written = reading.pair(certificate["threshold"], "threshold")
        threshold = [signed(end, "threshold") for end in written]
        require(threshold[0] <= threshold[1], "threshold must give its lower end first")

    shown = []
    for number, person in enumerate(people, start=1):
        place = f"person {number}"
        values = _values(model, kept, person["values"], place)
        found: dict[str, Any] = dict.fromkeys(ends)
        for end, sign in ((end, sign) for end, sign in ends.items() if end in person):
            case = sums[sign].whole
            for at, value in (values | set_to).items():
                case = sums[sign].restricted(case, at, 0, model.columns[at].cell(value))
            bound = signed(person[end]["bound"], f"{place}.{end}")
            rest = sign * (bound - model.offset(values | set_to))
            sums[sign].require_at_most(rest, case, person[end]["cases"], f"the cases of {place}")
            found[end] = bound + sign * model.rounding
        above = below = False
        if threshold:
            above = found["at_least"] is not None and found["at_least"] >= threshold[1]
            below = found["at_most"] is not None and found["at_most"] < threshold[0]
        positive = reading.flag(person["positive"], f"{place}.positive")
        found["stays"], found["changes"] = (above, below) if positive else (below, above)
        found["values"] = {model.names[at]: value for at, value in values.items()}
        shown.append(found | {"positive": positive, "count": reading.count(person["count"], place)})
    others = reading.count(certificate["others"], "others")
    holds = bool(shown) and not others and all(person["stays"] for person in shown)
    conclusion = {"imposed": imposed, "people": shown, "others": others, "threshold": threshold}
    return Proved(holds, conclusion, given)


def _read_shared(
    certificate: dict[str, Any], steps: int, people: int = 0
) -> tuple[Ensemble, list[int], dict[str, Any]]:
    """The model; the columns that are protected, or effects of those; and the hypotheses."""
    fields = reading.mapping(certificate["model"], "model")
    trees, columns = (len(items(fields.get(key), key)) for key in ("trees", "columns"))
    require(steps <= MAX_CASES, f"the cases have over {MAX_CASES:,} steps")
    work = (steps + people * columns) * (trees + columns)
    require(work <= MAX_WORK, f"checking it would take over {MAX_WORK:,} operations")
    model = Ensemble(fields, certificate["digest"])
    protected = reading.names(certificate["protected"], "protected")
    given: dict[str, Any] = {"model": model, "protected": protected}
    changed = set(protected)
    if certificate["graph"] is not None:
        graph = Graph(certificate["graph"])
        graph.require_nodes(protected, "protected")
        # A column that the graph does not mention might be an effect of anything.
        graph.require_nodes(model.names, "columns")
        changed, given["graph"] = graph.effects(protected), graph.edges
    given["effects"] = [name for name in model.names if name in changed - set(protected)]
    return model, [at for at, name in enumerate(model.names) if name in changed], given


def _values(model: Ensemble, columns: Sequence[int], found: object, place: str) -> dict[int, Value]:
    listed = items(found, place)
    require(len(listed) == len(columns), f"{place} must have {len(columns)} values")
    return {at: model.columns[at].read(x, place) for at, x in zip(columns, listed, strict=True)}

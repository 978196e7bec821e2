"""Builds the plain form over a domain, and checks it against the library that made the model."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from evenhand.core.errors import BadDataError, TooLargeError
from evenhand.kernel.ensembles import MAX_SPLIT_CELLS
from evenhand.models.structure.form import InputDomain, PlainModel, as_cells, runs
from evenhand.models.structure.learners import Split, Tree, UnsupportedModelError
from evenhand.models.structure.reading import ReadableModel
from evenhand.models.structure.steps import EncodedFeature
from evenhand.stats.arrays import Floats

_PROBES = 1000


def plain_model(reading: ReadableModel, domain: Sequence[InputDomain]) -> PlainModel:
    builder = _Builder(reading, [_with_cuts(reading, column) for column in domain])
    weights = reading.learner.weights
    plain = builder.of_trees() if weights is None else builder.of_weights(weights)
    inputs = _probes(plain)
    require_agreement(reading, plain, inputs, reading.frame(plain.columns, inputs))
    return plain


def require_agreement(
    reading: ReadableModel, plain: PlainModel, inputs: Floats, frame: pd.DataFrame
) -> Floats:
    """Return the library's scores, if they and its raw scores are those of the plain form."""
    ours, raw, scores = plain.scores(inputs), reading.raw(frame), reading.scores(frame)
    is_apart = ~(np.abs(ours - raw) <= plain.rounding)
    is_apart |= ~np.isclose(reading.linked(raw), scores, 1e-5, 1e-6) & (raw != 0)
    if is_apart.any():
        at = int(is_apart.argmax())
        raise UnsupportedModelError(
            f"the model {reading.model.name}, whose raw score is {raw[at]:.9g} and score "
            f"{scores[at]:.9g} where its structure gives a raw score of {ours[at]:.9g},",
            "if the table holds 32-bit floats, make them 64-bit; otherwise please report this",
        )
    return scores


def _with_cuts(reading: ReadableModel, column: InputDomain) -> InputDomain:
    if column.categories:
        return column
    cuts = reading.cuts[column.name]
    cuts = np.unique(np.floor(cuts)) if column.whole else cuts
    return replace(column, cuts=tuple(cuts[(column.low <= cuts) & (cuts < column.high)].tolist()))


class _Builder:
    def __init__(self, reading: ReadableModel, columns: list[InputDomain]) -> None:
        self.reading, self.columns = reading, columns
        self.splits: dict[tuple[int, int], int] = {}
        home = {name: at for at, column in enumerate(columns) for name in reading.members(column)}
        self.homes = [home[feature.source] for feature in reading.features]
        if sum(columns[self.homes[t.feature]].size for t in reading.tests) > MAX_SPLIT_CELLS // 2:
            raise TooLargeError(
                f"the model {reading.model.name} has {len(reading.tests):,} different splits, too "
                "many for a proof; fit fewer or shallower trees, or round its inputs"
            )
        # A feature comes from one column, so one table can run through the cells of them all.
        rows = max(column.size for column in columns)
        inputs = np.column_stack([c.ends[:, np.arange(rows) % c.size].ravel() for c in columns])
        found = reading.feature_values(reading.frame(columns, inputs)).T.reshape(-1, 2, rows)
        self.values = [
            own[:, : columns[at].size] for own, at in zip(found, self.homes, strict=True)
        ]
        """Each feature, at both ends of each cell of its column."""

    def _index(self, column: int, left: int) -> int:
        return self.splits.setdefault((column, left), len(self.splits))

    def _left(self, test: Split) -> int:
        least, most = test.goes_left(self.values[test.feature])
        if (least != most).any():
            name = self.reading.features[test.feature].source
            raise UnsupportedModelError(f'what the pipeline does to "{name}"')
        return as_cells(least)

    def _written(self, tree: Tree, lefts: dict[Split, int]) -> list[int | float]:
        entries: list[int | float] = []
        waiting = [0]
        while waiting:
            node = waiting.pop()
            if (test := tree.tests[node]) is None:
                entries.append(self.reading.sign * float(tree.values[node]))
                continue
            column, left = self.homes[test.feature], lefts[test]
            if left in (0, self.columns[column].every):
                waiting.append(tree.left[node] if left else tree.right[node])
            else:
                entries.append(self._index(column, left))
                waiting += [tree.right[node], tree.left[node]]
        return entries

    def of_trees(self) -> PlainModel:
        learner = self.reading.learner
        lefts = {test: self._left(test) for test in self.reading.tests}
        trees = [self._written(tree, lefts) for tree in learner.trees]
        base = self.reading.sign * learner.base
        plain = PlainModel(self.columns, list(self.splits), trees, base, 0.0)
        # In any order, each addition errs by at most a unit of the largest partial sum.
        rounding = (len(trees) + 4) * learner.unit * plain.magnitude + learner.base_error
        return replace(plain, rounding=_rounded_up(rounding))

    def of_weights(self, weights: Floats) -> PlainModel:
        reading, trees = self.reading, []
        weights, base = reading.sign * weights, reading.sign * reading.learner.base
        size, steps = abs(base), len(weights) + 4
        for at, column in enumerate(self.columns):
            parts, slope = np.zeros(column.size), 0.0
            for own in (own for own, home in enumerate(self.homes) if home == at and weights[own]):
                values, weight = self.values[own][0].copy(), float(weights[own])
                size += abs(weight) * np.abs(values).max()
                if not column.categories:
                    factor, values[0], reach = _affine(reading.features[own], column)
                    slope, size = slope + weight * factor, size + abs(weight) * reach
                    steps += 2 * len(reading.features[own].operations)
                parts += weight * values
            if np.isnan(parts).any():
                raise BadDataError(
                    f'the model {reading.model.name} cannot take a missing "{column.name}"; fill '
                    "it in, or leave those rows out with --where"
                )
            self.columns[at] = replace(column, slope=slope)
            if slope and column.missing:
                trees.append([self._index(at, 1), *parts.tolist()])
            elif parts.min() < parts.max():
                trees.append(self._by_cell(at, parts, np.argsort(parts, kind="stable").tolist()))
            else:
                base += float(parts[0])
        rounding = _rounded_up(2 * steps * reading.learner.unit * size)
        return PlainModel(self.columns, list(self.splits), trees, base, rounding)

    def _by_cell(self, column: int, parts: Floats, cells: list[int]) -> list[int | float]:
        """A balanced tree that gives each of these cells its part. They are in order of it."""
        if parts[cells[0]] == parts[cells[-1]]:
            return [float(parts[cells[0]])]
        halves = cells[: len(cells) // 2], cells[len(cells) // 2 :]
        split = self._index(column, sum(1 << cell for cell in halves[0]))
        return [split, *(x for half in halves for x in self._by_cell(column, parts, half))]


def _affine(feature: EncodedFeature, column: InputDomain) -> tuple[float, float, float]:
    """The feature's slope, its value at zero, and a bound on its terms' sizes."""
    factor, reach = 1.0, max(abs(column.low), abs(column.high))
    for operation, constant in feature.operations:
        if operation in (np.multiply, np.divide):
            factor, reach = operation(factor, constant), operation(reach, constant)
        elif operation in (np.add, np.subtract):
            reach += abs(constant)
        else:
            raise UnsupportedModelError(
                f'a scaler that clips "{column.name}" before a linear model'
            )
    return float(factor), float(feature.of(np.zeros(1))[0]), float(reach)


def _rounded_up(margin: float) -> float:
    return float(f"{1.06 * margin:.1e}")


def _probes(plain: PlainModel) -> Floats:
    """Inputs on the thresholds: each follows some path of a tree, at the very edge of its tests."""
    generator, chance = np.random.default_rng(0), random.Random(0)
    count = min(_PROBES, 50 + 4 * sum(map(len, plain.trees)))
    inputs = np.column_stack([generator.choice(c.ends.ravel(), count) for c in plain.columns])
    for row in range(count if plain.trees else 0):
        tree, right = plain.trees[row % len(plain.trees)], plain.rights[row % len(plain.trees)]
        node, box = 0, dict[int, int]()
        while right[node]:
            at, left = plain.splits[int(tree[node])]
            cells = box.get(at, plain.columns[at].every)
            ways = [(cells & left, node + 1), (cells & ~left, right[node])]
            box[at], node = chance.choice([way for way in ways if way[0]])
        for at, cells in box.items():
            ends = runs(cells)
            is_stop = (end := chance.randrange(len(ends))) % 2
            inputs[row, at] = plain.columns[at].ends[is_stop, ends[end] - is_stop]
    return inputs

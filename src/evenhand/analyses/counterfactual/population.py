"""Read the graph's variables and the scores: as a tally where that is enough, or as rows."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
import narwhals as nw
import numpy as np

from evenhand.analyses.counterfactual.study import CausalOptions, Study
from evenhand.causal.contrasts import Limits
from evenhand.causal.sample import MOST_LEVELS, Sample, Scores, Variable
from evenhand.core.results import Rows
from evenhand.data import Counted, Dataset, Label, Labels, Number, People, Query
from evenhand.data.engines.base import UnreadableError
from evenhand.models import Predictions
from evenhand.stats.arrays import Floats, Ints, at_least

if TYPE_CHECKING:
    import pandas as pd

Target = str | None
"""A class of the model's output; None for a bare score."""

_PEEK = 1_000
_NUMBER_LIKE = re.compile(r"[^A-Za-z:/]*\d[^A-Za-z:/]*([eE][+-]?\d+)?")
_DATE = re.compile(r"\d+-\d+-\d+")


@dataclass(frozen=True)
class Population:
    """The used people. Where each entry is a row, and not a tally's cell, `people` holds them."""

    sample: Sample
    scores: Mapping[Target, Scores]
    ranges: Mapping[Target, Limits]
    rows: Rows
    warnings: tuple[str, ...]
    everyone: float
    people: People | None = None
    origin: float = 0.0
    """What `scores` are measured from. Squares of scores far from zero would lose their spread."""

    @property
    def row(self) -> Ints | None:
        return None if self.people is None else self.people.row

    def is_probability(self, target: Target) -> bool:
        low, high = self.ranges[target]
        return low >= -1e-9 and high <= 1 + 1e-9

    def limits(self, target: Target) -> Limits:
        """Where scores can lie. A probability may be anywhere in [0, 1], whatever was seen."""
        low, high = self.ranges[target]
        return (
            (0.0, 1.0) if self.is_probability(target) else (low - self.origin, high - self.origin)
        )


class PopulationReader:
    """Reads a study's table as a tally or as rows, each only once."""

    def __init__(self, study: Study, options: CausalOptions, *, with_scores: bool = True) -> None:
        self.study, self.options, self.with_scores = study, options, with_scores
        table, bound = study.table, study.bound
        self.binned = {table.column(name) for name in options.bins}
        others = [name for name in bound.observed if name not in study.protected]
        self.coded = set(map(table.column, options.categorical))
        counted = self.binned | self.coded
        self.continuous = _continuous(table, [name for name in others if name not in counted])
        always_held = set(bound.non_effects(study.protected))
        labels = {
            name: Label(name, required=name in always_held, many=True)
            for name in others
            if name not in self.continuous
        }
        numbers = {
            _key(name): Number(name, required=name in always_held) for name in self.continuous
        }
        if with_scores and options.score is not None:
            numbers["score"] = Number(options.score)
        self.query = Query(
            table, replace(options, group=study.protected), labels=labels, numbers=numbers
        )

    @property
    def can_tally(self) -> bool:
        """A tally holds no model's answers, and no sums by cluster."""
        is_clustered = self.study.table.adapt(self.options).cluster is not None
        return not is_clustered and (self.study.model is None or not self.with_scores)

    @cached_property
    def tallied(self) -> Population:
        """One pass in the engine, and more if the scores are not probabilities."""
        population = self._tallied(0.0)
        origin = _origin(population.ranges)
        return self._tallied(origin) if origin else population

    def _tallied(self, origin: float) -> Population:
        weight, count = nw.col("weight"), nw.col("count")
        keys, sums = {}, {}
        for at, name in enumerate(self.continuous):
            number = nw.col(_key(name))
            keys[f"unknown{at}"] = number.is_null()
            sums[f"sum{at}"] = weight * number.fill_null(0.0)
            sums[f"square{at}"] = weight * (number * number).fill_null(0.0)
        score, threshold = nw.col("score"), self.options.threshold
        if threshold is not None:
            score = at_least(score, threshold).cast(nw.Float64)
        if self.with_scores:
            sums["outside"] = (score < 0) | (score > 1)
            score = score - origin if origin else score
            sums |= {"wf": weight * score, "wwff": weight * weight / count * score * score}
            if self.options.weight is not None:
                sums["wwf"] = weight * weight / count * score
        tally = self.query.tally(keys=keys, sums=sums)
        variables = self._discrete(tally.labels)
        divisor = np.where(tally.weight > 0, tally.weight, np.nan)
        for at, name in enumerate(self.continuous):
            mean = np.where(tally.keys[f"unknown{at}"], np.nan, tally.sums[f"sum{at}"] / divisor)
            spread = np.maximum(tally.sums[f"square{at}"] / divisor - mean**2, 0)
            variables[name] = Variable(numbers=mean, spread=spread)
        sample = _sample(variables, tally)
        used = tally.weight > 0
        scores: dict[Target, Scores] = {}
        ranges: dict[Target, Limits] = {}
        if self.with_scores:
            wf, wwff = tally.sums["wf"], tally.sums["wwff"]
            people, wwf = tally.count.astype(np.float64), tally.sums.get("wwf", wf)
            scores[None] = Scores(people, tally.weight, wf, tally.square, wwf, wwff).take(used)
            ranges[None] = self._score_range() if tally.sums["outside"].any() else (0.0, 1.0)
        return Population(
            sample.take(used),
            scores,
            ranges,
            self._account(tally.rows),
            tally.warnings,
            tally.everyone,
            origin=origin,
        )

    @cached_property
    def people(self) -> Population:
        """The rows in memory, each with its scores."""
        people = self._collected
        variables = self._discrete(people.labels)
        variables |= {n: Variable(numbers=people.numbers[_key(n)]) for n in self.continuous}
        sample = _sample(variables, people)
        used = people.weight > 0
        judged: dict[Target, Floats] = {}
        ranges: dict[Target, Limits] = {}
        for target, values in self._scores().items():
            ranges[target] = (float(values.min()), float(values.max()))
            if self.options.threshold is not None:
                values, ranges[target] = 1.0 * at_least(values, self.options.threshold), (0, 1)
            judged[target] = values
        origin, design = _origin(ranges), (people.count, people.weight, people.cluster)
        scores = {t: Scores.of_rows(f - origin, *design).take(used) for t, f in judged.items()}
        rows = self._account(people.rows)
        return Population(
            sample.take(used),
            scores,
            ranges,
            rows,
            people.warnings,
            people.everyone,
            people.take(np.flatnonzero(used)),
            origin,
        )

    @property
    def frame(self) -> pd.DataFrame:
        """The used rows, as the model is given them."""
        return self._collected.frame

    @cached_property
    def predictions(self) -> Predictions:
        assert self.study.model is not None
        return self.study.model.predict(self.frame)

    def model_scores(self, target: Target) -> pd.Series[float]:
        import pandas as pd

        return pd.Series(self.predictions.score(target), self.frame.index)

    @cached_property
    def _collected(self) -> People:
        model = self.study.model if self.with_scores else None
        return self.query.collect(model.columns(self.study.table.columns) if model else None)

    def _scores(self) -> dict[Target, Floats]:
        if not self.with_scores:
            return {}
        if self.study.model is None:
            return {None: self._collected.numbers["score"]}
        targets = self.predictions.targets(self.options.target_class)
        return {target: self.predictions.score(target) for target in targets}

    def _score_range(self) -> Limits:
        score = nw.col("score")
        found = self.query.fetch(self.query.rows().select(low=score.min(), high=score.max()))
        return float(found["low"][0]), float(found["high"][0])

    def _discrete(self, labels: Mapping[str, Labels]) -> dict[str, Variable]:
        variables = {}
        for name, label in labels.items():
            variable = Variable.discrete(label.codes, label.values)
            # The first rows of a sorted table can make a quantity look discrete.
            is_quantity = variable.numbers is not None and len(label.values) > MOST_LEVELS
            if name in self.coded:
                variable = replace(variable, numbers=None)
            elif is_quantity and name not in self.study.protected:
                variable = Variable(numbers=variable.numbers)
            variables[name] = variable
        return variables

    def _account(self, rows: Rows) -> Rows:
        names = {f"missing {_key(name)}": f"missing {name}" for name in self.continuous}
        return msgspec.structs.replace(
            rows, left_out={names.get(k, k): n for k, n in rows.left_out.items()}
        )


def _origin(ranges: Mapping[Target, Limits]) -> float:
    """The lowest score, where that is far from zero beside their range."""
    ends = [end for each in ranges.values() for end in each] or [0.0]
    return min(ends) if abs(min(ends)) > max(100 * (max(ends) - min(ends)), 2) else 0.0


def _sample(variables: Mapping[str, Variable], counted: Counted) -> Sample:
    return Sample(variables, counted.weight * counted.design.units()[0] / counted.weight.sum())


def _key(column: str) -> str:
    """A name for a number that cannot collide with `score`, `weight` or `count`."""
    return "x" + column.encode().hex()


def _continuous(table: Dataset, columns: Sequence[str]) -> list[str]:
    """Find, from the first rows, the columns of numbers that have too many values to count."""
    if not columns:
        return []
    try:
        head = table.engine.fetch(table.frame(columns).head(_PEEK).select(nw.all().cast(nw.String)))
    except UnreadableError:
        if not table.settle():
            raise
        return _continuous(table, columns)
    found = []
    for column, values in zip(columns, head.values(), strict=True):
        texts = {text for text in values.tolist() if text}
        numbers = [t for t in texts if _NUMBER_LIKE.fullmatch(t) and not _DATE.fullmatch(t)]
        if len(numbers) > max(MOST_LEVELS, 0.9 * len(texts)):
            found.append(column)
    return found

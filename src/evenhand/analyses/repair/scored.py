"""People with scores, as cells or one by one, and the decisions that a rule gives them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evenhand.data import Counted, Labels, People, Query
from evenhand.data.score_cells import count_by_cluster, count_scores
from evenhand.data.sums import CellSums
from evenhand.judge.decisions.reading import Decision
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.design import SurveyDesign

_CLUSTERED_STEPS = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredPeople(Counted):
    """People with scores, as cells or one by one.

    An entry's scores run from `least` to `most`, and no cut-off falls between them.
    """

    least: Floats
    most: Floats
    level: Ints
    """Each entry's place in the order of scores."""
    square: Floats
    unit: Ints | None

    @classmethod
    def counted(cls, query: Query, threshold: float | None) -> Self:
        """In the engine, so that their number does not grow with the rows. No entry has scores
        both below `threshold` and from it up."""
        tally = query.tally()
        source = CellSums(query, tally)
        found = count_scores(source, threshold)
        if tally.clustered and "unit" not in found.cells.columns:
            edges = found.histogram.in_equal_shares(_CLUSTERED_STEPS)
            kept = [] if threshold is None else [threshold]
            found = count_by_cluster(source, np.union1d(edges, kept))
        cells = found.cells
        return cls(
            labels={
                name: Labels(each.values, each.codes[cells.origin], each.column)
                for name, each in tally.labels.items()
            },
            flags={name: cells[name].astype(np.int64) for name in tally.flags},
            **{name: cells[name] for name in ("count", "weight", "square", "least", "most")},
            level=found.level,
            unit=cells.columns.get("unit"),
            rows=tally.rows,
            warnings=tally.warnings,
            positive=tally.positive,
            left_out=tally.left_out,
        )

    @classmethod
    def of(cls, people: People, scores: Floats) -> Self:
        shared = ("labels", "flags", "count", "weight", "rows", "warnings", "positive", "left_out")
        return cls(
            **{name: getattr(people, name) for name in shared},
            least=scores,
            most=scores,
            level=np.unique(scores, return_inverse=True)[1],
            square=people.design.square,
            unit=people.cluster,
        )

    def turned(self) -> Self:
        """With every score negated, so that the lowest come first."""
        return replace(
            self, least=-self.most, most=-self.least, level=self.level.max() - self.level
        )

    @cached_property
    def design(self) -> SurveyDesign:
        group, count = np.zeros(len(self), np.int64), self.count.astype(float)
        return SurveyDesign(group, 1, count, self.weight, self.square, self.unit)

    @cached_property
    def outcome(self) -> Ints:
        return self.flags.get("outcome", np.full(len(self), -1))

    @cached_property
    def rank(self) -> Floats:
        """The share of everyone with a lower score, and half of those with the same."""
        weight = np.bincount(self.level, self.weight)
        return np.asarray(((weight.cumsum() - weight / 2) / weight.sum())[self.level])

    def accuracy(self, chance: Floats) -> float | None:
        """Among those whose outcome is known."""
        known = self.weight * (self.outcome >= 0)
        right = np.where(self.outcome == 1, chance, 1 - chance)
        return float(known @ right / known.sum()) if known.any() else None

    def best_decisions(self) -> Floats:
        """Those of the one cut-off that best tells the outcomes apart, by Youden's index."""
        no, yes = (np.bincount(self.level, self.weight * (self.outcome == y)) for y in (0, 1))
        lead = (no * yes.sum() - yes * no.sum()).cumsum()
        return np.asarray(self.level > lead.argmax(), float)

    def decided(self, chance: Floats, is_burden: bool) -> tuple["ScoredPeople", Decision]:
        """An entry that is decided by lot is split between the two decisions, by its chance."""
        both = np.concatenate([chance, 1 - chance])
        kept = np.flatnonzero(both > 0)
        at, part = kept % len(self), both[kept]
        split = replace(
            self,
            labels={n: Labels(e.values, e.codes[at], e.column) for n, e in self.labels.items()},
            flags={name: values[at] for name, values in self.flags.items()},
            **{name: getattr(self, name)[at] * part for name in ("count", "weight", "square")},
            **{name: getattr(self, name)[at] for name in ("least", "most", "level")},
            unit=None if self.unit is None else self.unit[at],
        )
        decided, nobody = (kept < len(self)).astype(np.int64), np.zeros(0, np.int64)
        return split, Decision(None, decided, split.flags.get("outcome"), nobody, "", is_burden)

"""The tables behind the distribution and calibration charts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.core.results import Cell, Table
from evenhand.core.tables import CALIBRATION, SCORE_DISTRIBUTION
from evenhand.core.wording import attributes_name, group_name
from evenhand.data.sums import Cells
from evenhand.judge import Grouping
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.design import SurveyDesign
from evenhand.stats.histogram import Histogram


@dataclass(frozen=True)
class Bins:
    """Ranges of the score, with the range that each cell falls in."""

    of_cell: Ints
    ranges: list[tuple[float, float]]

    @classmethod
    def at(cls, edges: Floats, cells: Cells, histogram: Histogram) -> "Bins":
        return cls(np.searchsorted(edges, cells["least"], side="right"), histogram.ranges(edges))

    def __len__(self) -> int:
        return len(self.ranges)

    def crossed(self, design: SurveyDesign) -> SurveyDesign:
        """A design whose groups are each group's bins, one group after another."""
        group = np.where(design.group >= 0, design.group * len(self) + self.of_cell, -1)
        return replace(design, group=group, size=design.size * len(self))

    def labels(self, grouping: Grouping) -> Iterator[tuple[str, str, float, float]]:
        attributes = attributes_name(grouping.attributes)
        for name in map(group_name, grouping.groups):
            yield from ((attributes, name, *ends) for ends in self.ranges)


def distribution_table(
    cells: Cells, bins: Bins, groupings: Sequence[Grouping], tail: float
) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for grouping in groupings:
        design = cells.design(grouping)
        shares = design.many_rates(bins.of_cell == at for at in range(len(bins)))
        people = bins.crossed(design).total(design.count).astype(np.int64)
        figures = [people, *(each.T.ravel() for each in (shares.values, *shares.interval(tail)))]
        columns = (each.tolist() for each in figures)
        rows += [
            (*label, *rest) for label, *rest in zip(bins.labels(grouping), *columns, strict=True)
        ]
    return SCORE_DISTRIBUTION.table(
        title="Distribution of scores",
        columns=("attributes", "group", "score_from", "score_to", "people", "share", "low", "high"),
        rows=rows,
        percent=("share", "low", "high"),
        detail=True,
    )


def calibration_table(
    cells: Cells, bins: Bins, groupings: Sequence[Grouping], tail: float
) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for grouping in groupings:
        design = bins.crossed(cells.design(grouping).among(cells["outcome"] >= 0))
        rates = design.rates(cells["outcome"] == 1, alone=True)
        people = design.total(design.count).astype(np.int64)
        figures = [design.mean(cells["total"]), people, rates.values, *rates.interval(tail)]
        found = zip(bins.labels(grouping), *(each.tolist() for each in figures), strict=True)
        rows += [(*label, mean, count, *rest) for label, mean, count, *rest in found if count]
    return CALIBRATION.table(
        title="Outcome rate by score",
        columns=(
            *("attributes", "group", "score_from", "score_to"),
            *("mean_score", "people", "outcome_rate", "low", "high"),
        ),
        rows=rows,
        note="Each interval holds for its own point, not for the whole curve at once.",
        percent=("outcome_rate", "low", "high"),
        detail=True,
    )

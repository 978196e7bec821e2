"""The gap within each stratum, such as a category of workers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evenhand.analyses.explain.pairs import Pair, moments
from evenhand.analyses.explain.subject import Response
from evenhand.core.results import Cell, Table
from evenhand.core.wording import listed
from evenhand.data import People
from evenhand.judge import Grouping
from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.design import SurveyDesign
from evenhand.stats.two_rates import Contrast

WITHHELD = "withheld"


class StrataGaps(NamedTuple):
    """The gap inside each stratum.

    A row for each stratum. The group's column comes before the reference's.
    """

    people: Ints
    means: Floats
    gap: Floats
    """With the ends of its interval."""

    @classmethod
    def of(
        cls,
        design: SurveyDesign,
        values: Floats,
        stratum: Ints,
        count: int,
        kind: Contrast,
        level: float,
    ) -> "StrataGaps":
        """Group 1 of the design is set against group 0."""
        is_counted = (design.group >= 0) & (stratum >= 0)
        cells = design.grouped(np.where(is_counted, 2 * stratum + 1 - design.group, -1), 2 * count)
        sample = moments(cells, values).mean_or_rate()
        means = cells.mean(cells.weight * values).reshape(count, 2)
        gap = np.full((count, 3), np.nan)
        gap[:, 0] = divide(*means.T) if kind == "ratio" else np.subtract(*means.T)
        if len(able := np.flatnonzero(sample.comparable.reshape(count, 2).all(axis=1))):
            tails = np.full(len(able), (1 - level) / 2)
            gap[able, 1:] = np.transpose(sample.pairs(2 * able, 2 * able + 1).bounds(kind, tails))
        return cls(cells.people.round().astype(np.int64).reshape(count, 2), means, gap)

    def is_withheld(self, below: int) -> Mask:
        """A group with nobody in a stratum has no figure to give away."""
        return np.asarray(((self.people > 0) & (self.people < below)).any(axis=1))


def strata_of(people: People, columns: Sequence[str]) -> tuple[list[str], Ints]:
    strata, index = people.combinations(columns)
    return [" × ".join(each.values()) for each in strata], index


def on_withholding(below: int) -> str:
    if not below:
        return ""
    return (
        f" Figures that rest on fewer than {below:,} people of a group are withheld. No means are "
        "given, since a withheld one could be worked out from the others."
    )


def gaps_by_stratum(subject: Response, groupings: Sequence[Grouping]) -> Table:
    people, options = subject.people, subject.options
    (names, index), below = strata_of(people, options.strata), options.suppress_below
    rows: list[list[Cell]] = []
    for pair in Pair.all(people, groupings, options):
        values, stratum = subject.values[pair.rows], index[pair.rows]
        found = StrataGaps.of(pair.design, values, stratum, len(names), "difference", options.level)
        for name, sizes, means, gap, is_hidden in zip(
            names, *found, found.is_withheld(below), strict=True
        ):
            figures = [*sizes, *([] if below else means), *gap]
            if sizes.any():
                rows.append([name, *pair.names, *([None] * 5 if is_hidden else figures)])
    means = () if below else ("mean", "reference_mean")
    return Table(
        name="strata_gaps",
        title=f"The gap within each {listed(options.strata)}",
        columns=(
            *("stratum", "group", "reference", "people", "reference_people", *means),
            *("gap", "low", "high"),
        ),
        rows=rows,
        percent=(*means, "gap") if subject.is_share else (),
        note="The group's mean minus the reference's, with nothing else held fixed."
        + on_withholding(below),
    )

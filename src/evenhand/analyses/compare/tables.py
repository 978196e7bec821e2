"""The clearest distances, overall and in subgroups, each with its own verdict."""

from collections.abc import Sequence

import numpy as np

from evenhand.analyses.compare.distances import PairDistances
from evenhand.core.results import Cell, Table
from evenhand.core.tables import DISTANCES, SUBGROUP_DISTANCES
from evenhand.core.wording import group_name
from evenhand.judge import Tolerance, rule

_SHOWN = 15
_COLUMNS = ("group", "reference", "people", "distance", "low", "high", "verdict")
_NOTE = (
    "A small sample overstates a distance; read the interval. "
    "A violation needs a wider one, which allows for all the comparisons."
)


def distance_tables(all_measured: Sequence[PairDistances], tolerance: float) -> tuple[Table, Table]:
    overall: list[tuple[Cell, ...]] = []
    conditional: list[tuple[Cell, ...]] = []
    for measured in all_measured:
        bounds, subgroup = measured.bounds, measured.subgroup
        ruling = rule(bounds, Tolerance("distance", tolerance))
        verdicts, width = ruling.of_each(), bounds.high - bounds.low
        # An unsettled pair goes before a settled one, so a subgroup's first pair has its verdict.
        order = np.lexsort((width, -bounds.low, -bounds.joint_low, ruling.standing.inside))
        overall += [
            (*_row(measured, at), verdicts[at]) for at in order[subgroup[order] == 0][:_SHOWN]
        ]
        subgroups, firsts = np.unique(subgroup[order], return_index=True)
        for at in order[np.sort(firsts[subgroups > 0])[:_SHOWN]]:
            stratum = measured.gaps[measured.places[at]].stratum or {}
            name = ", ".join(f"{column} = {value}" for column, value in stratum.items())
            conditional.append((name, *_row(measured, at), verdicts[at]))
    return (
        DISTANCES.table(
            title="The clearest distances overall",
            columns=_COLUMNS,
            rows=overall,
            note=_NOTE,
        ),
        SUBGROUP_DISTANCES.table(
            title="The subgroups with the clearest distances",
            columns=("subgroup", *_COLUMNS),
            rows=conditional,
            note=_NOTE,
        ),
    )


def _row(measured: PairDistances, at: int) -> tuple[Cell, ...]:
    pairs, place = measured.pairs, measured.places[at]
    gap, people = measured.gaps[place], int(pairs.people[pairs.first[place]])
    return group_name(gap.group), group_name(gap.reference), people, gap.value, gap.low, gap.high

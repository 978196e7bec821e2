"""The pairs that break the bound, worst first."""

from __future__ import annotations

from collections.abc import Sequence

from evenhand.analyses.individual.pairs import LipschitzBound
from evenhand.analyses.individual.twins import Twin
from evenhand.core.results import Table
from evenhand.data.people import People
from evenhand.stats.arrays import Floats


def pairs_table(
    persons: People,
    scores: Floats,
    pairs: Sequence[tuple[int, int, float]],
    shown: Sequence[str],
    bound: LipschitzBound,
) -> Table:
    def compared(first: int, second: int) -> str:
        values = {name: (persons.cell(first, name), persons.cell(second, name)) for name in shown}
        return "; ".join(f"{n} {a}" if a == b else f"{n} {a} / {b}" for n, (a, b) in values.items())

    return Table(
        name="similar_pairs",
        title="Neighbours who are treated most differently",
        columns=("row", "other_row", "score", "other_score", "distance", "allowed", "features"),
        rows=[
            [
                int(persons.row[first]),
                int(persons.row[second]),
                scores[first],
                scores[second],
                distance,
                bound.tolerance + bound.lipschitz * distance,
                compared(first, second),
            ]
            for first, second, distance in pairs
        ],
        note="Allowed: the largest difference that the bound permits at this distance. People "
        "with identical features are listed by their most unequal pair.",
        personal=True,
    )


def twins_table(
    persons: People, scores: Floats, twins: Sequence[Twin], bound: LipschitzBound, count: int
) -> Table:
    return Table(
        name="twins",
        title="Small changes that move the model most",
        columns=("row", "column", "value", "changed_to", "score", "new_score", "allowed"),
        rows=[
            [
                int(persons.row[twin.person]),
                twin.column,
                persons.cell(twin.person, twin.column),
                twin.value,
                scores[twin.person],
                twin.score,
                bound.tolerance + bound.lipschitz * twin.distance,
            ]
            for twin in sorted(twins, key=lambda twin: -twin.excess)[:count]
        ],
        personal=True,
    )

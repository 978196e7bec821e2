"""The table of each feature's part of a gap, and the sentences on whom the parts cover."""

from collections.abc import Mapping, Sequence

from evenhand.analyses.explain.pairs import Pair
from evenhand.analyses.explain.subject import Response
from evenhand.core.results import Cell, Gap, Table
from evenhand.core.tables import CONTRIBUTIONS
from evenhand.core.wording import people

PART, COMPLETE = "gap_contribution", "complete_raw_gap"


def sum_of(subject: Response) -> str:
    among = "" if subject.everyone is subject.people else " of the people who have every feature"
    return f"The parts and the adjusted gap add up to the raw gap{among}."


def whom_gaps_cover(subject: Response) -> list[str]:
    if subject.everyone is subject.people:
        return []
    return [
        f"Raw gaps cover all {people(len(subject.everyone))}. Every figure that holds features "
        f"fixed covers the {len(subject.people):,} who have them all."
    ]


def rows_of(
    pair: Pair, parts: Sequence[Gap], beside: Mapping[str, Sequence[Cell]]
) -> list[list[Cell]]:
    """The largest part first. `beside` holds each feature's further cells."""
    ranked = sorted(parts, key=lambda gap: -round(abs(gap.value or 0), 10))
    return [
        [*pair.names, gap.feature, gap.value, gap.low, gap.high, *beside[str(gap.feature)]]
        for gap in ranked
    ]


def table_of(rows: Sequence[Sequence[Cell]], more: Sequence[str], note: str) -> Table:
    return CONTRIBUTIONS.table(
        "Each feature's part of the gap",
        ("group", "reference", "feature", "part", "low", "high", "reveals_group", *more),
        rows,
        percent=tuple(name for name in more if name.startswith("accuracy")),
        note="A feature reveals the group with an AUC from 0.5, not at all, to 1, fully. " + note,
    )

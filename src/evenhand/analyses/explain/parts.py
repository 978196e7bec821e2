"""The table of each feature's part, and the sentence that leads a result."""

from collections.abc import Mapping, Sequence

from evenhand.analyses.explain.pairs import Pair
from evenhand.analyses.explain.subject import Response
from evenhand.core.results import Cell, Gap, Table
from evenhand.core.tables import CONTRIBUTIONS
from evenhand.core.wording import figure, group_name, people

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


def headline(gaps: Sequence[Gap], what: str) -> str:
    """On the raw gap that is shown to be widest."""
    raw = [gap for gap in gaps if gap.metric == "raw_gap" and gap.value is not None]
    if not raw:
        return "There are no two groups whose gap can be measured."
    widest = max(raw, key=lambda g: (max(g.low or 0, -(g.high or 0), 0), abs(g.value or 0)))
    own = [gap for gap in gaps if (gap.group, gap.reference) == (widest.group, widest.reference)]
    names = group_name(widest.group), group_name(widest.reference)
    said = [f"The gap in {what} is {_stated(widest)} for {names[0]} against {names[1]}."]
    if parts := [gap for gap in own if gap.metric == PART and gap.value is not None]:
        largest = max(parts, key=lambda gap: abs(gap.value or 0))
        said.append(f'The largest part is that of "{largest.feature}", {_stated(largest)}.')
    for gap in (gap for gap in own if gap.metric == "adjusted_gap"):
        left = f"undefined: {gap.undefined}" if gap.undefined else _stated(gap)
        said.append(f"The adjusted gap is {left}.")
    return " ".join(said)


def _stated(gap: Gap) -> str:
    size = max(abs(each or 0) for each in (gap.low, gap.high))
    value, low, high = (
        figure(each if each and abs(each) > 1e-9 * size else 0.0)
        for each in (gap.value, gap.low, gap.high)
    )
    return f"{value} ({low} to {high})"

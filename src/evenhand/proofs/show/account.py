"""What there is to say about one certificate, before any format is chosen."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

from evenhand.kernel.graph import Edge

MOST_LISTED = 12


@dataclass(frozen=True)
class Line:
    formula: str
    rule: str
    cites: tuple[int, ...] = ()  # Counted from 1.
    why: str = ""


@dataclass(frozen=True)
class ProofFigure:
    title: str
    edges: list[Edge]
    marked: Collection[str] = ()
    faded: Collection[str] = ()
    removed: Collection[Edge] = ()
    values: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ProofOutline:
    """The parts in which a certificate is shown.

    Formulas are in the chosen notation. Everything else is plain text, still to be escaped.
    """

    title: str
    headline: str
    definitions: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)  # The first row names the columns.
    figures: list[ProofFigure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def first_few(names: Iterable[str], total: int) -> str:
    shown = ", ".join(islice(names, MOST_LISTED))
    return shown + (f" and {total - MOST_LISTED:,} more" if total > MOST_LISTED else "")

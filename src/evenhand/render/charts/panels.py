"""Small multiples: a panel for each group, so that no reader must tell colours apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from evenhand.core.results import Cell
from evenhand.render.charts.scale import AxisScale
from evenhand.render.grids import as_number

Record = dict[str, Cell]
Point = tuple[float, float]


@dataclass
class Panel:
    title: str
    detail: str
    x: AxisScale
    y: AxisScale
    line: str = ""
    band: str = ""
    bars: str = ""
    dots: str = ""
    other: str = ""
    """The reference group's line, for comparison."""
    guide: str = ""
    tolerated: str = ""
    marks: list[tuple[float, str]] = field(default_factory=list)
    """Upright lines, each with its place and its name."""
    picked: list[tuple[float, float, str]] = field(default_factory=list)
    """Points that are picked out, each with its label."""
    steps: dict[str, list[object]] = field(default_factory=dict)
    """What the threshold slider changes."""

    def place(self, points: Iterable[Point]) -> list[Point]:
        placed = [(self.x.at(x), round(100 - self.y.at(y), 1)) for x, y in points]
        return [point for at, point in enumerate(placed) if not at or point != placed[at - 1]]

    def path(self, points: Iterable[Point]) -> str:
        placed = self.place(points)
        return "M" + "L".join(f"{x:g} {y:g}" for x, y in placed) if placed else ""

    def area(self, lower: Sequence[Point], upper: Sequence[Point]) -> str:
        return self.path([*lower, *reversed(upper)]) + "Z" if lower and upper else ""

    def box(self, left: float, right: float, bottom: float, top: float) -> str:
        return self.area([(left, bottom), (right, bottom)], [(left, top), (right, top)])

    def spots(self, points: Iterable[Point]) -> str:
        return "".join(f"M{x:g} {y:g}h0" for x, y in self.place(points))


@dataclass(frozen=True)
class SmallMultiples:
    """A chart of one or more panels that share their axis titles."""

    kind: ClassVar[str] = "multiples"
    title: str
    caption: str
    x_title: str
    y_title: str
    panels: list[Panel]
    notes: list[str] = field(default_factory=list)


def points(records: Iterable[Record], x: str, y: str) -> list[Point]:
    pairs = ((as_number(record[x]), as_number(record[y])) for record in records)
    return [(a, b) for a, b in pairs if a is not None and b is not None]


def column(records: Iterable[Record], *names: str) -> list[float]:
    values = (as_number(record[name]) for record in records for name in names)
    return [value for value in values if value is not None]


def grouped(records: Iterable[Record], name: str) -> dict[str, list[Record]]:
    found: dict[str, list[Record]] = {}
    for record in records:
        found.setdefault(str(record[name]), []).append(record)
    return found

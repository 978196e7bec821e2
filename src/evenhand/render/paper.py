"""Which of a report's charts go on paper, and their paths at a fixed size."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

from evenhand.render.charts.intervals import IntervalPlot
from evenhand.render.charts.panels import SmallMultiples
from evenhand.render.outline import Part

_SECTIONS = ("Over time", "The rule", "The parts", "Groups", "Causes", "Power")
_MOST_CHARTS = 8


def charts_of(sections: Sequence[Part]) -> list[object]:
    """The open charts of the sections that bear on the findings; by group, the first of each."""
    found = (_charts(each) for each in sections if each.title in _SECTIONS)
    return [chart for charts in found for chart in islice(charts, _MOST_CHARTS)]


def _charts(part: Part) -> Iterator[IntervalPlot | SmallMultiples]:
    for each in part.exhibits:
        if isinstance(each, IntervalPlot | SmallMultiples):
            yield each
        elif isinstance(each, Part) and not each.folded:
            scope = f" {each.title[0].lower()}{each.title[1:]}" if each.title else ""
            yield from (replace(c, title=c.title + scope) for c in islice(_charts(each), 1))


def stretched(path: str, wide: float, high: float) -> str:
    """Stretching the drawing would thicken its lines unevenly, so the path itself is stretched."""

    def command(found: re.Match[str]) -> str:
        factors = {"h": [wide], "v": [high]}.get(found[1].lower(), [wide, high])
        numbers = map(float, re.findall(r"-?\d*\.?\d+", found[2]))
        return found[1] + " ".join(f"{n * f:.2f}" for n, f in zip(numbers, cycle(factors)))

    return re.sub(r"([A-Za-z])([^A-Za-z]*)", command, path)

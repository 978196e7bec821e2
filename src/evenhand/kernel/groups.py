"""Rates by group, and their worst gap, recomputed exactly from a table of counts.

This is arithmetic about the people counted. It says nothing of chance, or of anybody else.
"""

from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from evenhand.kernel import reading
from evenhand.kernel.reading import RefusalError, record, require
from evenhand.kernel.theorem import Proved

KEYS = frozenset({"attributes", "positive_is", "cells", "comparisons"})
MAX_WORK = 20_000_000  # Attributes times cells times comparisons.

_ASKED = frozenset({"metric", "attributes", "kind", "limit", "min_size", "reference"})
_SHOWN = frozenset({"rates", "worst", "holds"})


class Cell(NamedTuple):
    group: tuple[str | None, ...]  # None is unknown.
    decision: bool
    outcome: bool | None
    favoured: bool
    people: int
    weight: Fraction | int  # What the people count for in a rate; without weights, their number.


# Who is in each metric's denominator, and which of those are in its numerator.
METRICS: dict[str, tuple[Callable[[Cell], bool], Callable[[Cell], bool]]] = {
    "favourable_rate": (lambda cell: True, lambda cell: cell.favoured),
    "selection_rate": (lambda cell: True, lambda cell: cell.decision),
    "rejection_rate": (lambda cell: True, lambda cell: not cell.decision),
    "true_positive_rate": (lambda cell: cell.outcome is True, lambda cell: cell.decision),
    "false_positive_rate": (lambda cell: cell.outcome is False, lambda cell: cell.decision),
    "positive_predictive_value": (
        lambda cell: cell.decision and cell.outcome is not None,
        lambda cell: cell.outcome is True,
    ),
}


def check(certificate: dict[str, Any]) -> Proved:
    attributes = reading.names(certificate["attributes"], "attributes", limit=100)
    cells = read_cells(certificate, len(attributes))
    comparisons = reading.items(certificate["comparisons"], "comparisons")
    require(comparisons, "there are no comparisons")
    work = len(attributes) * len(cells) * len(comparisons)
    require(work <= MAX_WORK, f"attributes x cells x comparisons exceeds {MAX_WORK:,}")
    is_weighted = any(isinstance(cell.weight, Fraction) for cell in cells)
    read_total = reading.text if is_weighted else reading.count
    for position, found in enumerate(comparisons, start=1):
        try:
            comparison = record(found, "it", _ASKED | _SHOWN)
            computed = compare(comparison, attributes, cells)
            for rate in reading.items(comparison["rates"], "rates"):
                for part in ("hits", "of"):
                    read_total(reading.mapping(rate, "each rate").get(part), part)
            require(
                comparison["rates"] == computed["rates"], "its rates are not those of the cells"
            )
            require(comparison["worst"] == computed["worst"], f"worst is {computed['worst']}")
            require(comparison["holds"] is computed["holds"], "holds is not what the rates show")
        except RefusalError as refusal:
            raise RefusalError(f"comparison {position}: {refusal}") from None
    hypotheses = {"attributes": attributes, "cells": cells, "weighted": is_weighted}
    conclusion = {"positive_is": certificate["positive_is"], "comparisons": comparisons}
    return Proved(all(comparison["holds"] for comparison in comparisons), conclusion, hypotheses)


def read_cells(certificate: dict[str, Any], width: int) -> list[Cell]:
    positive_is = certificate["positive_is"]
    require(positive_is in ("benefit", "burden"), "positive_is must be benefit or burden")
    cells = []
    for position, found in enumerate(reading.items(certificate["cells"], "cells"), start=1):
        place = f"cell {position}"
        cell = record(found, place, {"group", "decision", "outcome", "count"}, {"weight"})
        group, decision, outcome = cell["group"], cell["decision"], cell["outcome"]
        require(
            len(reading.items(group, f"{place}: group")) == width
            and all(value is None or isinstance(value, str) for value in group),
            f"{place}: group must have a string or null for each attribute",
        )
        require(
            isinstance(decision, bool) and isinstance(outcome, bool | None),
            f"{place}: decision must be true or false, and outcome true, false or null",
        )
        favoured = decision == (positive_is == "benefit")
        people = reading.count(cell["count"], f"{place}: count")
        weight = _read_weight(cell["weight"], f"{place}: weight") if "weight" in cell else people
        require(people or not weight, f"{place} has weight, but no people")
        cells.append(Cell(tuple(group), decision, outcome, favoured, people, weight))
    require(
        len({type(cell.weight) for cell in cells}) < 2, "every cell must have a weight, or none"
    )
    require(len({cell[:3] for cell in cells}) == len(cells), "a cell is repeated")
    return cells


def _read_weight(found: object, place: str) -> Fraction:
    # Sums of arbitrary fractions can grow without limit; those of short decimals cannot.
    is_short = isinstance(found, str) and len(found) <= 30 and "/" not in found
    require(is_short, f"{place} must be a decimal in a string of at most 30 characters")
    weight = reading.number(found, place)
    require(weight < 10**400 and weight.denominator < 10**400, f"{place} is too large or too small")
    return weight


def compare(asked: dict[str, Any], attributes: list[str], cells: list[Cell]) -> dict[str, Any]:
    """The rates, the worst gap, and whether it is inside the limit: None where that is open."""
    metric, by = reading.text(asked["metric"], "metric"), reading.names(asked["attributes"], "by")
    require(metric in METRICS, f"metric must be one of {', '.join(METRICS)}")
    require(by and set(by) <= set(attributes), "its attributes must be among the table's")
    require(asked["kind"] in ("difference", "ratio"), "kind must be difference or ratio")
    limit = reading.probability(asked["limit"], "limit")
    min_size = reading.count(asked["min_size"], "min_size")
    reference = reading.mapping(asked["reference"], "reference")
    require(set(reference) <= set(by), "its reference must name only its attributes")

    in_base, is_hit = METRICS[metric]
    places = [attributes.index(name) for name in by]
    people, base, hits = (defaultdict[Any, Any](int) for _ in range(3))
    for cell in cells:
        if None not in (group := tuple([cell.group[place] for place in places])):
            people[group] += cell.people
            base[group] += cell.weight * in_base(cell)
            hits[group] += cell.weight * (in_base(cell) and is_hit(cell))
    total = str if cells and isinstance(cells[0].weight, Fraction) else int
    rates = [
        {"group": list(g), "hits": total(hits[g]), "of": total(base[g])} for g in sorted(people)
    ]

    # Each group is paired with those that match the reference. An empty reference matches all.
    judged = [group for group in people if people[group] >= min_size]
    values = {group: Fraction(hits[group], base[group]) for group in judged if base[group]}
    anchors = [
        value
        for group, value in values.items()
        if all(group[by.index(name)] == wanted for name, wanted in reference.items())
    ]
    pairs = []
    if anchors and len(values) > 1:
        pairs = [(min(values.values()), max(anchors)), (min(anchors), max(values.values()))]
    if asked["kind"] == "ratio":
        worst = min((low / high for low, high in pairs if high), default=None)
        inside = worst is not None and worst >= limit
    else:
        worst = max((high - low for low, high in pairs), default=None)
        inside = worst is not None and worst <= limit
    is_open = worst is None or (inside and len(values) < len(judged))
    written = None if worst is None else str(worst)
    return {"rates": rates, "worst": written, "holds": None if is_open else inside}

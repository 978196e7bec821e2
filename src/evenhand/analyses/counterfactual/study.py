"""What the three counterfactual methods share: their options, and a graph bound to a table."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from evenhand.causal.reading import is_edge
from evenhand.core.errors import BadValueError, NotFoundError, suggest
from evenhand.data.options import RowOptions
from evenhand.models.options import ModelOptions
from evenhand.options import (
    COLUMN,
    INPUT_PATH,
    TOLERANCE,
    ComparisonOptions,
    as_list,
    assignments,
    many,
    number,
    one_of,
    option,
    whole_number,
)

if TYPE_CHECKING:
    from evenhand.causal import BoundGraph
    from evenhand.data import Dataset
    from evenhand.models import Model

_COMPLEMENT = re.compile(r"\(?(.+?)\)?\s*(?:\^?⊥|\^c)|not\s+\(?(.+?)\)?")


def _graphs(value: Any) -> tuple[Any, ...]:
    """One graph or several. A list of (cause, effect) tuples is one graph."""
    items = as_list(value)
    is_pairs = bool(items) and all(is_edge(item) for item in items)
    return (items,) if is_pairs else tuple(INPUT_PATH.parse(item) for item in items)


_GRAPHS = replace(INPUT_PATH, parse=_graphs, repeatable=True)


def _value(value: Any) -> str:
    return " + ".join(str(item) for item in as_list(value))


@dataclass(frozen=True, kw_only=True)
class CausalOptions(ModelOptions, ComparisonOptions, RowOptions):
    graph: tuple[Any, ...] = option(
        (),
        _GRAPHS,
        "The causal graph: DOT, dagitty, or lines such as sex -> job. Repeat for rival graphs.",
    )
    protected: tuple[str, ...] = option((), many(COLUMN), "A protected column.")
    score: str | None = option(None, COLUMN, "The column that holds the model's score.")
    threshold: float | None = option(None, number(), "The decision is positive when score ≥ X.")
    method: str = option(
        "strata",
        one_of("strata", "sequent", "structural"),
        "strata compares averages, sequent runs the calculus' test with certificates, and "
        "structural compares each person with their own counterpart.",
    )
    row: int | None = option(
        None, whole_number(1), "Explain this person. Row 1 is the first below the column names."
    )
    set: dict[str, str] = option(
        {},
        assignments(parse_value=_value),
        'Impose this value; "a + b" and "not a" stand for several. By default, every other value.',
    )
    categorical: tuple[str, ...] = option(
        (), many(COLUMN), "A column whose numbers are codes, such as occupations, and not amounts."
    )
    tolerance: float = option(0.05, TOLERANCE, "The largest change of score that is tolerated.")

    scores_as: ClassVar = None
    refused: ClassVar = {
        "strata": "the strata are the graph's non-effects, so add the column to the graph"
    }


@dataclass(frozen=True)
class Study:
    """One graph's view of the table. `imposed` holds what `--set` gave, by column."""

    table: Dataset
    bound: BoundGraph
    model: Model | None
    protected: tuple[str, ...]
    imposed: Mapping[str, str]
    depth: int = 3

    @property
    def attribute_sets(self) -> list[tuple[str, ...]]:
        """The sets of protected variables that are changed together."""
        if self.imposed:
            return [tuple(name for name in self.protected if name in self.imposed)]
        sizes = range(1, min(self.depth, len(self.protected)) + 1)
        return [names for size in sizes for names in itertools.combinations(self.protected, size)]

    def values(self, column: str, present: Sequence[str]) -> tuple[str, ...]:
        """The atoms to impose. A sum or a complement has no one effect, so it is expanded."""
        if column not in self.imposed:
            return tuple(present)
        text = self.imposed[column]
        if (whole := _find(text, present)) is not None:
            return (whole,)
        complement = _COMPLEMENT.fullmatch(text)
        inner = (complement[1] or complement[2]) if complement else text
        parts = [inner] if _find(inner, present) else re.split(r"\s*[+,]\s*", inner)
        for part in parts:
            if _find(part, present) is None:
                raise NotFoundError(
                    f'--set {column}={text}: nobody has the value "{part}" in "{column}"; '
                    f"{suggest(part, present)}"
                )
        named = {_find(part, present) for part in parts}
        atoms = tuple(value for value in present if (value in named) != bool(complement))
        if not atoms:
            raise BadValueError(f"--set {column}={text} leaves no value; exclude fewer")
        return atoms


def _find(text: str, present: Sequence[str]) -> str | None:
    if text in present:
        return text
    folded = text.strip().casefold()
    spellings = (folded, folded.removesuffix(".0"))
    return next((value for value in present if value.casefold() in spellings), None)

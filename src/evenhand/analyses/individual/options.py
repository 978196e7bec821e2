"""The options of `individual`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from evenhand.data.options import RowOptions
from evenhand.models.options import ModelOptions
from evenhand.options import (
    CODE,
    COLUMN,
    COLUMN_WITH_VALUES,
    TOLERANCE,
    ComparisonOptions,
    assignments,
    many,
    number,
    one_of,
    option,
    whole_number,
)

_POSITIVE = number(0, exclusive=True)


@dataclass(frozen=True, kw_only=True)
class IndividualOptions(ModelOptions, ComparisonOptions, RowOptions):
    """Compares each person with their nearest neighbours, by a similarity that you choose. With
    --model, it also changes each person's group and nudges their features.
    """

    roles: ClassVar = ("feature", "decision", "score", "model", "group")
    example: ClassVar = (
        "examples/loans.csv --score score --feature income --feature debt --group sex"
    )

    decision: str | None = option(
        None, COLUMN_WITH_VALUES, "The decision, and its positive values."
    )
    score: str | None = option(None, COLUMN, "The column that holds the model's score.")
    threshold: float | None = option(None, number(), "Judge the decision score ≥ X instead.")
    feature: tuple[str, ...] = option((), many(COLUMN), "A column in which similar people agree.")
    categorical: tuple[str, ...] = option((), many(COLUMN), "A feature whose numbers are codes.")
    unit: dict[str, float] = option(
        {},
        assignments("COL=X", _POSITIVE.parse),
        "The difference that makes a distance of 1. By default, one standard deviation.",
    )
    feature_weight: dict[str, float] = option(
        {}, assignments("COL=X", _POSITIVE.parse), "Multiply this feature's differences by X."
    )
    distance: Any = option(
        None,
        CODE,
        "Your own function from two frames of features to the distance of each row pair.",
    )
    neighbours: int = option(5, whole_number(1, 1000), "How many neighbours each person has.")
    lipschitz: float | None = option(
        None,
        number(0),
        "How much scores may differ per unit of distance. By default, their whole range.",
    )
    tolerance: float | None = option(
        None, TOLERANCE, "How much identical people may differ. By default, 0.05 of the range."
    )
    max_share: float = option(
        0.05, number(0, 1), "A violation is more than this share of pairs breaking the bound."
    )
    nudge: float = option(
        0.01, number(0, 1), "With --model, move each number by this many units; 0 moves none."
    )
    worst: int = option(10, whole_number(0, 10_000), "How many pairs to list.")
    criterion: tuple[str, ...] = option(
        ("individual_fairness",), many(one_of("individual_fairness")), "What to judge."
    )

    scores_as: ClassVar = None
    refused: ClassVar = {
        "strata": "make the column a --feature with a large --feature-weight, or choose one "
        "stratum with --where"
    }

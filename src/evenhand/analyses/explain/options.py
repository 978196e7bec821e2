"""The options of `explain`."""

from dataclasses import dataclass
from typing import ClassVar

from evenhand.data.options import RowOptions
from evenhand.decisions.options import DecisionOptions
from evenhand.models.options import ModelOptions
from evenhand.options import (
    COLUMN,
    COLUMN_WITH_VALUES,
    SWITCH,
    TOLERANCE,
    ComparisonOptions,
    many,
    number,
    option,
    whole_number,
)


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(ModelOptions, ComparisonOptions, RowOptions):
    """Splits each group's gap from the reference into a part for each feature: by a model's own
    contributions, or from the data alone, with the adjusted gap that is left.

    Example:
      evenhand explain loans.csv --group sex --decision approved --feature income --feature debt
    """

    score: str | None = option(None, COLUMN, "Explain the gap in this column of scores.")
    decision: str | None = option(
        None, COLUMN_WITH_VALUES, "Explain the gap in this decision's positive values."
    )
    amount: str | None = option(None, COLUMN, "Explain the gap in this amount, such as pay.")
    feature: tuple[str, ...] = option(
        (), many(COLUMN), "A column that may account for the gap; with --model, by default all."
    )
    categorical: tuple[str, ...] = option((), many(COLUMN), "A feature whose numbers are codes.")
    log: bool = option(False, SWITCH, "Explain the amount's logarithm, so that gaps are relative.")
    threshold: float | None = option(
        None,
        number(),
        "With --score, explain the decision score ≥ X. With --model, measure accuracy at X.",
    )
    outcome: str | None = option(
        None, COLUMN_WITH_VALUES, "With --model: true outcomes, for accuracy without each feature."
    )
    positive_is: str = DecisionOptions.entry("positive_is").again()
    tolerance: float | None = option(
        None, TOLERANCE, "Judge the adjusted gap against this. Without it there is no verdict."
    )
    max_people: int = option(
        20_000, whole_number(100), "With --model: the most people whose scores are split."
    )
    depth: int = option(1, whole_number(1), "The most group columns in one intersection.")

    scores_as: ClassVar = None
    refused: ClassVar = {"strata": "give the column as a --feature, which holds it fixed"}

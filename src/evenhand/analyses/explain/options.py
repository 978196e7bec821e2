"""The options of `explain`."""

from dataclasses import dataclass
from typing import ClassVar

from evenhand.core.messages import coded
from evenhand.core.vocabulary import side_suggested_by
from evenhand.data.options import RowOptions
from evenhand.judge.decisions.options import GROUP_PROBABILITY, DecisionOptions, ProfileOptions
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
from evenhand.profiles import load_profile


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(ModelOptions, ComparisonOptions, RowOptions, ProfileOptions):
    """Splits each group's gap from the reference into a part for each feature: by a model's own
    contributions, or from the data alone, with the adjusted gap that is left.
    """

    roles: ClassVar = ("group", "feature", "decision", "amount", "score", "model", "positive_is")
    example: ClassVar = (
        "examples/loans.csv --group sex --decision approved --feature income --feature debt"
    )

    score: str | None = option(None, COLUMN, "Explain the gap in this column of scores.")
    decision: str | None = option(
        None, COLUMN_WITH_VALUES, "Explain the gap in this decision's positive values."
    )
    amount: str | None = option(None, COLUMN, "Explain the gap in this amount, such as pay.")
    feature: tuple[str, ...] = option(
        (), many(COLUMN), "A column that may account for the gap; with --model, by default all."
    )
    categorical: tuple[str, ...] = option((), many(COLUMN), "A feature whose numbers are codes.")
    numeric: tuple[str, ...] = option(
        (), many(COLUMN), "A feature whose whole numbers are amounts, though they look like codes."
    )
    log: bool = option(False, SWITCH, "Explain the amount's logarithm, so that gaps are relative.")
    threshold: float | None = option(
        None,
        number(),
        "With --score, explain the decision score ≥ X. With --model, measure accuracy at X.",
    )
    outcome: str | None = option(
        None, COLUMN_WITH_VALUES, "With --model: true outcomes, for accuracy without each feature."
    )
    positive_is: str = option(
        "benefit",
        DecisionOptions.entry("positive_is").kind,
        "What a positive decision, or a higher amount or score, is to the person.",
    )
    tolerance: float | None = option(
        None,
        TOLERANCE,
        "Judge the adjusted gap against this, in its own units or as 5%. Without it there is no "
        "verdict.",
    )
    max_people: int = option(
        20_000, whole_number(100), "With --model: the most people whose scores are split."
    )
    depth: int = option(1, whole_number(1), "The most group columns in one intersection.")
    id: str | None = option(
        None,
        COLUMN,
        "The column that names each person. It asks for lists of people: with --amount their "
        "raises or refunds, and with a decision matched pairs.",
    )
    budget: float | None = option(
        None, number(0), "The most that the raises or refunds may add up to, in the amount's unit."
    )
    matches: int = option(
        3, whole_number(1, 20), "How many comparators to list for each person who was refused."
    )
    variable_pay: str | None = option(
        None, COLUMN, "With a profile for pay: the column of bonuses or other variable pay."
    )
    suppress_below: int = option(
        0, whole_number(), "Withhold each figure that rests on fewer of a group than this."
    )
    group_probability: dict[str, str] = option(
        {},
        GROUP_PROBABILITY,
        "In place of --group: the column that holds each person's probability of being in a "
        "group, as BISG gives.",
    )

    scores_as: ClassVar = None

    @property
    def is_decision(self) -> bool:
        return bool(self.decision or (self.score and self.threshold is not None))

    @property
    def is_price(self) -> bool:
        """Under a profile for lenders, an amount is a price unless --positive-is says otherwise."""
        parts = load_profile(self.profile).parts.get("explain", ()) if self.profile else ()
        return bool(self.amount and "refunds" in parts and "positive_is" not in self.stated())

    @property
    def sign(self) -> int:
        """1 where more is better for the person, and −1 where it is worse."""
        return -1 if self.positive_is == "burden" else 1

    def unused(self) -> dict[str, str]:
        found = super().unused()
        if self.model is not None:
            found["suppress_below"] = "it is for gaps in the data, and not in a --model"
        if self.model is None:
            found["outcome"] = "it measures the accuracy of a --model"
            return found
        found["numeric"] = "a model reads its columns in its own way"
        if not self.outcome:
            found["threshold"] = "a model's gaps are in its scores, and there is no --outcome"
        return found

    def cautions(self) -> list[str]:
        name = self.decision or self.amount or self.score
        if (
            not name
            or "positive_is" in self.stated()
            or self.is_price
            or side_suggested_by(name) != "burden"
        ):
            return []
        return [
            coded(
                "sounds_like_harm",
                f'"{name}" sounds like a harm, but more of it was counted as good for the person. '
                "If it is a harm, add --positive-is burden; if not, --positive-is benefit.",
            )
        ]

"""The options of `regression`."""

from dataclasses import dataclass
from typing import ClassVar

from evenhand.data.options import RowOptions
from evenhand.models.options import ModelOptions
from evenhand.options import (
    COLUMN,
    MIN_RATIO,
    TOLERANCE,
    PrimaryOptions,
    many,
    one_of,
    option,
    positive_is_option,
)

CRITERIA = ("error_parity", "demographic_parity")


@dataclass(frozen=True, kw_only=True)
class RegressionOptions(ModelOptions, PrimaryOptions, RowOptions):
    """Compare the level, bias and size of a model's numeric errors between groups.

    An error is the prediction minus the outcome.
    """

    roles: ClassVar = ("group", "prediction", "outcome", "tolerance", "positive_is")
    example: ClassVar = "examples/rents.csv --group district --prediction predicted --outcome rent"

    prediction: str | None = option(None, COLUMN, "The model's prediction, a number.")
    outcome: str | None = option(None, COLUMN, "The true value, in the same units.")
    criterion: tuple[str, ...] = option(
        (),
        many(one_of(*CRITERIA)),
        "What to judge. By default error_parity, or demographic_parity without an outcome.",
    )
    tolerance: float | None = option(
        None,
        TOLERANCE,
        "The largest tolerated gap, in the outcome's units or as a share of its mean, such as 5%. "
        "By default a tenth of the outcome's standard deviation.",
    )
    min_ratio: float | None = option(
        None, MIN_RATIO, "Judge demographic_parity by this lowest ratio of mean predictions."
    )
    positive_is: str | None = positive_is_option("a higher prediction")

    scores_as: ClassVar = "prediction"
    is_random: ClassVar = False

"""The options of `audit`."""

from dataclasses import dataclass

from evenhand.analyses.audit.profiles.options import ProfileOptions
from evenhand.analyses.audit.scores.options import ScoreOptions
from evenhand.data.options import RowOptions
from evenhand.options import (
    COLUMN,
    COLUMN_WITH_VALUES,
    MIN_RATIO,
    OUTPUT_PATH,
    SWITCH,
    ComparisonOptions,
    many,
    number,
    one_of,
    option,
    whole_number,
)

# The metrics that each criterion on decisions holds equal.
DECISION_CRITERIA = {
    "demographic_parity": ("favourable_rate",),
    "equal_opportunity": ("true_positive_rate",),
    "predictive_equality": ("false_positive_rate",),
    "equalized_odds": ("true_positive_rate", "false_positive_rate"),
    "predictive_parity": ("positive_predictive_value",),
}


@dataclass(frozen=True, kw_only=True)
class AuditOptions(RowOptions, ComparisonOptions, ScoreOptions, ProfileOptions):
    """Gives every confusion-matrix rate by group and intersection, each gap with its interval,
    and a verdict on each criterion. With --score it also examines the scores themselves.

    Example:
      evenhand audit loans.csv --group sex --decision approved --outcome repaid
    """

    decision: tuple[str, ...] = option(
        (), many(COLUMN_WITH_VALUES), "The column of decisions, and its positive values."
    )
    outcome: str | None = option(
        None, COLUMN_WITH_VALUES, "The column of true outcomes, and its positive values."
    )
    score: str | None = option(None, COLUMN, "The column of scores.")
    threshold: float | None = option(
        None, number(), "A decision is positive when the score is at least this."
    )
    positive_is: str = option(
        "benefit", one_of("benefit", "burden"), "What a positive decision is to the person."
    )
    each_class: bool = option(
        False, SWITCH, "Audit each value of a many-valued decision against the rest."
    )
    criterion: tuple[str, ...] = option(
        (),
        many(one_of(*DECISION_CRITERIA, "calibration")),
        "A criterion to judge; by default all that the columns allow.",
    )
    tolerance: float = option(0.05, number(0, 1), "The largest tolerated difference of rates.")
    min_ratio: float = option(0.8, MIN_RATIO, "The smallest tolerated ratio of favourable rates.")
    intervals: str = option(
        "score", one_of("score", "exact", "bootstrap"), "How intervals of rates are made."
    )
    resamples: int = option(2000, whole_number(1, 1_000_000), "Resamples for the bootstrap.")
    certificate: str | None = option(
        None, OUTPUT_PATH, "Write the counts and exact comparisons, for `verify`."
    )

"""The options of `repair`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from evenhand.decisions.options import PROFILES, DecisionOptions, ProfileOptions
from evenhand.metrics import DECISION_CRITERIA
from evenhand.options import (
    COLUMN,
    INPUT_PATH,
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

_POSITIVE = number(0, exclusive=True)


@dataclass(frozen=True, kw_only=True)
class RepairOptions(DecisionOptions, ComparisonOptions, ProfileOptions):
    """Finds the most accurate rule that is shown to meet the tolerance. At most 1 - level of runs
    return a rule that misses it on new people.

    Example:
      evenhand repair loans.csv --group sex --score score --outcome repaid --rule rule.json
    """

    method: str = option(
        "thresholds",
        one_of("thresholds", "alternatives", "residuals"),
        "thresholds sets a cut-off for each group, alternatives refits --model without reading "
        "the group, and residuals fits a predictor on the noise of a causal graph.",
    )
    rule: str | None = option(None, OUTPUT_PATH, "Write the chosen rule, for `apply`.")
    criterion: tuple[str, ...] = option(
        (),
        many(one_of(*DECISION_CRITERIA)),
        "A criterion that the rule must meet; by default demographic_parity.",
    )
    tolerance: float | None = option(
        None,
        number(0, 1),
        "The largest tolerated difference of rates; by default 0.05. For demographic_parity "
        "alone, it takes the place of the ratio.",
    )
    min_ratio: float | None = option(
        None, MIN_RATIO, "The smallest tolerated ratio of favourable rates; by default 0.8."
    )
    false_positive_cost: float = option(1.0, _POSITIVE, "The cost of a wrong positive decision.")
    false_negative_cost: float = option(1.0, _POSITIVE, "The cost of a wrong negative decision.")
    places: int | None = option(
        None, whole_number(1), "Give a positive decision to this many of these people."
    )
    lottery: bool = option(
        False, SWITCH, "Thresholds: let chance decide ties, and what no cut-off can equalise."
    )
    profile: str | None = option(
        None, one_of(*PROFILES), "Refuse a method that this law or regulator forbids."
    )
    time_limit: float | None = option(
        None, _POSITIVE, "Alternatives: start no new fit after this many seconds."
    )
    checkpoint: str | None = option(
        None, OUTPUT_PATH, "Alternatives: keep the search's progress here, and resume from it."
    )
    graph: Any = option(None, INPUT_PATH, "Residuals: the causal graph.")
    categorical: tuple[str, ...] = option((), many(COLUMN), "A feature whose numbers are codes.")
    max_share: float = option(
        0.05, number(0, 1), "Residuals: the share of a group that may be treated differently."
    )

    refused: ClassVar = {
        "strata": "one rule serves everyone, so repair each stratum by itself with --where",
        "depth": "a rule holds for the finest intersection, and so for each column in it",
        "selected": "a rule decides on each person's own score, so give a row for each",
    }

    @property
    def scores_as(self) -> str | None:  # type: ignore[override]
        return None if self.method == "alternatives" else "score"

    @property
    def break_even(self) -> float:
        """The chance of a positive outcome above which a positive decision costs less."""
        return self.false_positive_cost / (self.false_positive_cost + self.false_negative_cost)

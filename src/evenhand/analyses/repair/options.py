"""The options of `repair`."""

from dataclasses import dataclass
from typing import ClassVar

from evenhand.decisions.options import DecisionOptions, ProfileOptions
from evenhand.metrics import DECISION_CRITERIA
from evenhand.options import (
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

_COST = number(0, exclusive=True)


@dataclass(frozen=True, kw_only=True)
class RepairOptions(DecisionOptions, ComparisonOptions, ProfileOptions):
    """Finds the most accurate rule that is shown to meet the tolerance. At most 1 - level of runs
    return a rule that misses it on new people.

    Example:
      evenhand repair loans.csv --group sex --score score --outcome repaid --rule rule.json
    """

    method: str = option(
        "thresholds",
        one_of("thresholds"),
        "thresholds sets a cut-off for each group.",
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
    false_positive_cost: float = option(1.0, _COST, "The cost of a wrong positive decision.")
    false_negative_cost: float = option(1.0, _COST, "The cost of a wrong negative decision.")
    places: int | None = option(
        None, whole_number(1), "Give a positive decision to this many of these people."
    )
    lottery: bool = option(
        False, SWITCH, "Thresholds: let chance decide ties, and what no cut-off can equalise."
    )

    refused: ClassVar = {
        "strata": "one rule serves everyone, so repair each stratum by itself with --where",
        "depth": "a rule holds for the finest intersection, and so for each column in it",
        "selected": "a rule decides on each person's own score, so give a row for each",
    }

    @property
    def break_even(self) -> float:
        """The chance of a positive outcome above which a positive decision costs less."""
        return self.false_positive_cost / (self.false_positive_cost + self.false_negative_cost)

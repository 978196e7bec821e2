"""The rates that a scan can search, and which way is worse for each."""

from dataclasses import dataclass
from typing import Literal

from evenhand.core.metrics import better


@dataclass(frozen=True)
class ScannedRate:
    """A rate that a scan can search, with its criterion and the error that it counts."""

    criterion: str
    error: Literal["false positive", "false negative", "any"] | None = None
    more_errors: int = 1
    """1 if a higher rate means more of that error, and -1 if a lower one does."""


METRICS = {
    "favourable_rate": ScannedRate("demographic_parity"),
    "selection_rate": ScannedRate("demographic_parity"),
    "rejection_rate": ScannedRate("demographic_parity"),
    "true_positive_rate": ScannedRate("equal_opportunity", "false negative", -1),
    "false_negative_rate": ScannedRate("equal_opportunity", "false negative"),
    "false_positive_rate": ScannedRate("predictive_equality", "false positive"),
    "true_negative_rate": ScannedRate("predictive_equality", "false positive", -1),
    "positive_predictive_value": ScannedRate("predictive_parity", "false positive", -1),
    "false_discovery_rate": ScannedRate("predictive_parity", "false positive"),
    "negative_predictive_value": ScannedRate("error_parity", "false negative", -1),
    "false_omission_rate": ScannedRate("error_parity", "false negative"),
    "accuracy": ScannedRate("error_parity", "any", -1),
}


def worse_sides(metric: str, positive_is: str) -> tuple[int, ...]:
    """1 for higher and -1 for lower.

    Where an error favours the person, more of it and less of it can each be called worse.
    """
    target = METRICS[metric]
    if target.error is None:
        return (-better(metric, positive_is == "burden"),)
    favouring = "false positive" if positive_is == "benefit" else "false negative"
    if target.error == favouring:
        return target.more_errors, -target.more_errors
    return (target.more_errors,)

"""The options of `scan`."""

from dataclasses import dataclass
from typing import ClassVar

from evenhand.analyses.scan.targets import METRICS
from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.judge.decisions.options import TOLERANCE, ProfileOptions, QuestionOptions
from evenhand.options import (
    COLUMN,
    SHARE,
    ComparisonOptions,
    assignments,
    many,
    one_of,
    option,
    whole_number,
)


@dataclass(frozen=True, kw_only=True)
class ScanOptions(QuestionOptions, ComparisonOptions, ProfileOptions):
    """Try every combination of conditions on the features, and compare each subgroup with everyone
    else. Intervals and verdicts allow for the search.
    """

    roles: ClassVar = ("feature", "decision", "outcome", "score", "threshold", "positive_is")
    example: ClassVar = "examples/loans.csv --decision approved --feature sex --feature age"

    feature: tuple[str, ...] = option((), many(COLUMN), "A column to form subgroups from.")
    metric: tuple[str, ...] = option((), many(one_of(*METRICS)), "A rate to search.")
    criterion: tuple[str, ...] = option(
        (),
        many(one_of(*DECISION_CRITERIA)),
        "Search this criterion's rates. By default demographic_parity, and with an outcome "
        "equalized_odds too.",
    )
    tolerance: float = option(
        TOLERANCE,
        SHARE,
        "The largest tolerated difference of rates. Given where only demographic parity is "
        "searched, it asks for that difference.",
    )
    depth: int = option(3, whole_number(1, 10), "The most conditions in one subgroup.")
    min_size: int = option(30, whole_number(), "Try only subgroups of at least this many people.")
    reference: dict[str, str] = option(
        {}, assignments(), "Compare subgroups of all other people with this group."
    )
    bands: int = option(10, whole_number(2, 100), "Cut a numeric feature into this many bands.")
    top: int = option(3, whole_number(1, 100), "List at most this many subgroups for each rate.")
    max_subgroups: int = option(20_000_000, whole_number(1), "The most subgroups to try.")

    refused: ClassVar = {"adjust": "a search must limit the chance of any false alarm"}
    is_random: ClassVar = False

    def unused(self) -> dict[str, str]:
        return {name: why for name, why in super().unused().items() if name != "depth"}

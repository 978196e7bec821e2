"""The options of `ranking`."""

from dataclasses import dataclass
from typing import ClassVar

from evenhand.data.options import RowOptions
from evenhand.models.options import ModelOptions
from evenhand.options import (
    COLUMN,
    MIN_RATIO,
    SWITCH,
    TOLERANCE,
    PrimaryOptions,
    many,
    number,
    one_of,
    option,
    whole_number,
)

CRITERIA = ("exposure_parity", "demographic_parity", "proportional_exposure")


@dataclass(frozen=True, kw_only=True)
class RankingOptions(ModelOptions, PrimaryOptions, RowOptions):
    """Compare the attention that groups get in one ranked list, or in many.

    Each row is an item in a list. Tied items share their positions.
    """

    roles: ClassVar = ("group", "rank", "score", "query", "relevance", "top")
    example: ClassVar = "examples/searches.csv --group sex --query search --rank rank"

    rank: str | None = option(None, COLUMN, "Each item's rank; the lowest comes first.")
    score: str | None = option(None, COLUMN, "Each item's score; the highest comes first.")
    query: str | None = option(None, COLUMN, "Which list an item is in. Without it, there is one.")
    relevance: str | None = option(None, COLUMN, "How much each item merits being seen; 0 or more.")
    top: int | None = option(None, whole_number(1), "Also judge the chance of being in the top K.")
    keep_gaps: bool = option(
        False, SWITCH, "Take ranks as positions, where items that are not listed hold the others."
    )
    discount: str = option("log", one_of("log", "geometric"), "How attention falls with position.")
    patience: float | None = option(
        None,
        number(0, 1, exclusive=True),
        "For the geometric discount, the chance of reading one more item. By default 0.8.",
    )
    criterion: tuple[str, ...] = option(
        (), many(one_of(*CRITERIA)), "What to judge. By default, whatever the options allow."
    )
    min_ratio: float = option(0.8, MIN_RATIO, "The lowest tolerated ratio between groups.")
    tolerance: float | None = option(
        None, TOLERANCE, "Judge differences of at most this, in place of ratios."
    )

    idle: ClassVar = {"seed": "nothing in a ranking's analysis is random"}
    refused: ClassVar = {
        "count": "each row is one item in one position; to give some lists more say, use --weight",
        "sample": "it would move items to other positions; pick whole lists with --where",
    }

"""The options of `certify`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from evenhand.data.options import RowOptions
from evenhand.models.options import ModelOptions
from evenhand.options import (
    COLUMN,
    INPUT_PATH,
    OUTPUT_PATH,
    ConfidenceOptions,
    as_list,
    assignments,
    many,
    number,
    option,
    positive_is_option,
    whole_number,
)

_NO_SAMPLE = "the figures are proved, not estimated from a sample"


def _parts(value: Any) -> list[Any]:
    return value.split(",") if isinstance(value, str) else as_list(value)


def _range(value: Any) -> tuple[float, ...]:
    ends = tuple(map(number().parse, _parts(value)))
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ValueError("give the lowest value and then the highest, as in age=18,70")
    return ends


def _members(value: Any) -> tuple[str, ...]:
    return tuple(COLUMN.parse(name).strip() for name in _parts(value))


@dataclass(frozen=True, kw_only=True)
class CertifyOptions(ModelOptions, ConfidenceOptions, RowOptions):
    """It reads the trees or coefficients of the model, and the kernel checks each bound. FILE is
    optional: it gives the domain and, with --threshold, the people whose decisions are examined.
    """

    roles: ClassVar = ("model", "protected", "tolerance", "threshold")
    example: ClassVar = "examples/loans.csv --model examples/lender.py:model --protected sex"

    protected: tuple[str, ...] = option(
        (), many(COLUMN), "A protected column. Several may all differ at once."
    )
    graph: Any = option(
        None, INPUT_PATH, "A causal graph. The attribute's effects may then take any value too."
    )
    vary: dict[str, float] = option(
        {},
        assignments("COL=RADIUS", number(0).parse),
        "Let the two inputs of a pair also differ by this much, as in age=2.",
    )
    tolerance: float = option(
        0.05,
        number(0),
        "The largest tolerated change of the raw score: log-odds for a boosted classifier.",
    )
    threshold: float | None = option(
        None, number(), "Examine each person's decision, which is positive when score ≥ X."
    )
    positive_is: str | None = positive_is_option()
    max_share: float = option(
        0.0, number(0, 1), "The largest tolerated share of people whose decision could change."
    )
    row: int | None = option(None, whole_number(1), "Bound the score of this one person.")
    range: dict[str, tuple[float, float]] = option(
        {}, assignments("COL=LOW,HIGH", _range), "Confine a column's numbers, as in age=18,70."
    )
    one_hot: dict[str, tuple[str, ...]] = option(
        {},
        assignments("NAME=COL,COL", _members),
        "Columns of 0 and 1 that code one attribute, as in race=race_black,race_white.",
    )
    time_limit: float = option(
        60.0, number(0), "Seconds to search, after which the bounds so far are reported."
    )
    certificate: str | None = option(
        None, OUTPUT_PATH, "Write the certificates, which `evenhand verify` re-checks."
    )

    scores_as: ClassVar = None
    refused: ClassVar = {
        "group": "name the attribute with --protected",
        "bins": "the model's own thresholds divide the numbers",
        "strata": "the two inputs of a pair already agree in everything else",
        "keep_undisclosed": "every value that the model is given counts as one",
        **dict.fromkeys(["cluster", "level", "adjust"], _NO_SAMPLE),
    }

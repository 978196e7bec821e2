"""The options of `compare`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from evenhand.data.options import RowOptions
from evenhand.judge.decisions.options import ProfileOptions
from evenhand.models.options import ModelOptions
from evenhand.options import (
    COLUMN,
    COLUMN_WITH_VALUES,
    INPUT_PATH,
    MIN_RATIO,
    TEXT,
    ComparisonOptions,
    Kind,
    as_list,
    many,
    number,
    one_of,
    option,
    or_percent,
    positive_is_option,
    whole_number,
)

TRUST = ("justifiable_trust", "equal_trust", "almost_trust", "weak_trust")
_DISTANCES = {"tv": "total_variation", "js": "jensen_shannon", "kl": "kullback_leibler"}


def _distance(value: Any) -> str:
    return str(one_of(*_DISTANCES.values()).parse(_DISTANCES.get(str(value).lower(), value)))


def _share(value: Any) -> float:
    text = str(value).strip()
    try:
        top, _, bottom = text.removesuffix("%").partition("/")
        share = float(top) / float(bottom or 1) / (100 if text.endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        share = -1
    if not 0 <= share <= 1:
        raise ValueError('write shares from 0 to 1, as in yes=0.3,no=0.7, or "uniform"')
    return share


def _expected(value: Any) -> dict[str, float] | str:
    items = as_list(value)
    if len(items) == 1 and str(items[0]).strip().lower() == "uniform":
        return "uniform"
    pairs: list[tuple[Any, Any]] = []
    for item in items:
        if isinstance(item, Mapping) or hasattr(item, "items"):
            pairs += item.items()
        else:
            # One pair alone may have commas in its class.
            parts = str(item).split(",") if str(item).count("=") > 1 else [str(item)]
            pairs += [part.rpartition("=")[::2] for part in parts]
    shares = {str(name).strip(): _share(share) for name, share in pairs}
    if "" in shares or len(shares) < len(pairs):
        raise ValueError("name each class once, as in yes=0.3,no=0.7")
    return shares


@dataclass(frozen=True, kw_only=True)
class CompareOptions(ModelOptions, ComparisonOptions, RowOptions, ProfileOptions):
    """Compare distributions of predictions: between groups, with --expected, or with --original.

    Groups are compared overall, and in every subgroup that the --strata columns form, alone and
    together.
    """

    roles: ClassVar = ("group", "decision", "score", "expected", "original")
    example: ClassVar = "examples/loans.csv --decision approved --group sex --strata region"

    decision: str | None = option(
        None, COLUMN_WITH_VALUES, "The predicted class; COL=V,V sets those values against the rest."
    )
    score: str | None = option(
        None, COLUMN, "A score, compared in ten bands of equal size, or in those of --bins."
    )
    distance: str = option(
        "total_variation",
        Kind("NAME", _distance, accepts="str"),
        "total_variation, jensen_shannon or kullback_leibler; or tv, js or kl.",
    )
    tolerance: float | None = option(
        None,
        or_percent(number(0)),
        "The largest tolerated distance: 0.05, or for js and kl 0.002 and 0.007 bits.",
    )
    positive_is: str | None = positive_is_option("a higher score, or a positive decision,")
    expected: dict[str, float] | str | None = option(
        None,
        Kind("CLASS=P,...", _expected, repeatable=True),
        'Compare each group with these shares, or with "uniform".',
    )
    max_subgroups: int = option(5000, whole_number(1), "The most subgroups that --strata may form.")
    original: str | None = option(
        None, COLUMN_WITH_VALUES, "The original model's predictions; the others are its copy's."
    )
    original_data: Any = option(
        None, INPUT_PATH, "The table of the original's predictions, if they are for other people."
    )
    relevant: tuple[str, ...] = option(
        (), many(TEXT), "A class on which the copy must keep up with the original."
    )
    criterion: tuple[str, ...] = option(
        (), many(one_of("distribution_parity", *TRUST)), "With an original, the notions to judge."
    )
    min_ratio: float | None = option(None, MIN_RATIO, "")

    refused: ClassVar = {"min_ratio": "compare judges distances; use --tolerance"}
    is_random: ClassVar = False

    def unused(self) -> dict[str, str]:
        found = super().unused()
        if self.expected or self.original is not None or self.original_data is not None:
            found["positive_is"] = "groups are not compared with each other"
        return found

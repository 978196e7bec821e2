"""The options of `power`."""

from dataclasses import dataclass
from typing import ClassVar

from evenhand.judge.decisions.options import DecisionOptions, QuestionOptions
from evenhand.options import (
    TEXT,
    PrimaryOptions,
    many,
    number,
    one_of,
    option,
    or_percent,
    whole_number,
)

_SHARE = number(0, 1, exclusive=True)
AMONG_POSITIVES = ("true_positive_rate", "false_negative_rate")
AMONG_NEGATIVES = ("false_positive_rate", "true_negative_rate")
FROM_RATES = ("rate", "base_rate", "metric", "size", "size_ratio", "comparisons", "design_effect")


@dataclass(frozen=True, kw_only=True)
class PowerOptions(DecisionOptions, PrimaryOptions):
    """Give --rate with --gap for the people needed, with --size for the smallest gap that can be
    found, or with both for the power. With --tolerance or --min-ratio, the aim is a verdict.

    FILE is a saved result or a pilot's data; the answer is then whom to collect more of.
    """

    roles: ClassVar = ("rate", "gap", "size", "power")
    example: ClassVar = "--rate 0.75 --gap 0.05 --base-rate 0.2"

    rate: float | None = option(None, _SHARE, "The first group's true rate.")
    gap: float | None = option(
        None, number(-1, 1, exclusive=True), "The second group's true rate minus the first's."
    )
    power: float = option(0.8, number(0.5, 0.9999), "The wanted chance of showing it.")
    base_rate: tuple[float, ...] = option(
        (),
        many(number(0, 1)),
        "The share of people with a positive outcome, for a rate that only some count towards. "
        "A second value is the second group's.",
    )
    metric: str | None = option(
        None,
        one_of(*AMONG_POSITIVES, *AMONG_NEGATIVES),
        "With --base-rate, which rate it is. By default, one among those with a positive outcome.",
    )
    size: int | None = option(None, whole_number(1, 10**12), "The people in the first group.")
    size_ratio: float = option(
        1.0, number(1e-6, 1e6), "The second group has this many times the first's people."
    )
    comparisons: int = option(1, whole_number(1, 10**6), "How many gaps the audit will judge.")
    design_effect: float = option(
        1.0, number(1, 1e6), "How many times weights or clusters raise the variance."
    )
    tolerance: float | None = option(
        None, or_percent(_SHARE), "Aim to show that the difference is within this, or beyond it."
    )
    min_ratio: float | None = option(
        None, or_percent(_SHARE), "Aim to show that the ratio is within this, or beyond it."
    )
    judge_by: str | None = QuestionOptions.entry("judge_by").again()
    ratio_of: str | None = QuestionOptions.entry("ratio_of").again()
    criterion: tuple[str, ...] = option((), many(TEXT), "With FILE, plan for this criterion.")

    idle: ClassVar = {"adjust": "a plan rests on intervals, and reports no p-value"}
    is_random: ClassVar = False

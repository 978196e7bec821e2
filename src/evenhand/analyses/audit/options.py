"""The options of `audit`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.judge.decisions.options import GROUP_PROBABILITY, ProfileOptions, QuestionOptions
from evenhand.options import (
    CODE,
    COLUMN,
    COLUMN_WITH_VALUES,
    OUTPUT_PATH,
    SWITCH,
    Kind,
    PrimaryOptions,
    many,
    number,
    one_of,
    option,
    whole_number,
)


@dataclass(frozen=True, kw_only=True)
class AuditOptions(QuestionOptions, PrimaryOptions, ProfileOptions):
    """Gives every confusion-matrix rate by group and intersection, each gap with its interval,
    and a verdict on each criterion. With --score it also examines the scores themselves.
    """

    roles: ClassVar = ("group", "decision", "outcome", "score", "threshold", "positive_is")
    example: ClassVar = "examples/loans.csv --group sex --decision approved --outcome repaid"

    decision: tuple[str, ...] = option(
        (),
        many(COLUMN_WITH_VALUES),
        "The column of decisions and its positive values, or a condition.",
    )
    stages: tuple[str, ...] = option(
        (),
        many(COLUMN_WITH_VALUES),
        "A funnel: the column of the furthest stage with its values in order, or a column a stage.",
    )
    as_of: str | None = option(
        None,
        Kind("DAY", str, accepts="object"),
        "For a funnel of dates: the day of the export. By default, the last day in the stages.",
    )
    each_class: bool = option(
        False, SWITCH, "Audit each value of a many-valued decision against the rest."
    )
    challenger: str | None = option(
        None,
        COLUMN_WITH_VALUES,
        "A second decision or score for the same people, to compare with the first.",
    )
    challenger_threshold: float | None = option(
        None, number(), "The challenger is positive from this score; by default --threshold."
    )
    challenger_model: Any = option(None, CODE, "A model whose scores are the challenger.")
    criterion: tuple[str, ...] = option(
        (),
        many(one_of(*DECISION_CRITERIA, "calibration")),
        "A criterion to judge; by default all that the columns allow.",
    )
    intervals: str = option(
        "score", one_of("score", "exact", "bootstrap"), "How intervals of rates are made."
    )
    resamples: int = option(2000, whole_number(1, 1_000_000), "Resamples for the bootstrap.")
    certificate: str | None = option(
        None, OUTPUT_PATH, "Write the counts and exact comparisons, for `verify`."
    )
    score_kind: str | None = option(
        None,
        one_of("probability", "scale"),
        "What the score is. By default it is a probability if every value lies in [0, 1].",
    )
    score_bands: int | None = option(
        None,
        whole_number(1, 20),
        "Judge calibration in this many bands of score. "
        "By default 5, or each value of a scale with at most 12.",
    )
    exact_auc: bool = option(
        False,
        SWITCH,
        "Sort every score for the AUC. By default, that of over 2 million rows comes from fine "
        "bins, and its interval is widened by the most that this can change it.",
    )
    exclude_small: bool = option(
        False,
        SWITCH,
        "With nyc-ll144: leave categories under 2% out of the impact ratios. "
        "Needs --justification.",
    )
    roll_up: str | None = option(
        None,
        COLUMN,
        "With us-employment: also sum the pools of --strata within this coarser column.",
    )
    group_probability: dict[str, str] = option(
        {},
        GROUP_PROBABILITY,
        "With us-lending: the column that holds each person's probability of being in a group, "
        "as BISG gives.",
    )

    def unused(self) -> dict[str, str]:
        found = super().unused()
        if self.intervals != "bootstrap":
            found["resamples"] = "it is for --intervals bootstrap"
        if self.intervals != "bootstrap" and not self.sample:
            found["seed"] = "nothing is random without --intervals bootstrap or --sample"
        if not self.score and self.model is None:
            found |= dict.fromkeys(
                ("score_kind", "score_bands", "exact_auc"), "there is no --score"
            )
        elif not self.outcome:
            found["score_bands"] = "calibration needs an --outcome"
            found["exact_auc"] = "an AUC needs an --outcome"
        if not self.stages:
            found["as_of"] = "it is for --stages"
        return found

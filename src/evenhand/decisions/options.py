"""The options that say what was decided, and what then happened."""

from dataclasses import dataclass, replace
from typing import Any

from evenhand.data.options import RowOptions
from evenhand.models.options import ModelOptions
from evenhand.options import (
    COLUMN,
    COLUMN_WITH_VALUES,
    TEXT,
    Options,
    as_list,
    number,
    one_of,
    option,
)

PROFILES = ("nyc-ll144", "us-employment", "us-lending", "canada", "eu-ai-act")


def _one_decision(value: Any) -> Any:
    # A plan that `audit` wrote holds a list of one.
    is_listed = isinstance(value, list | tuple) and len(value) == 1
    return COLUMN_WITH_VALUES.parse(value[0] if is_listed else value)


@dataclass(frozen=True, kw_only=True)
class DecisionOptions(ModelOptions, RowOptions):
    decision: Any = option(
        None,
        replace(COLUMN_WITH_VALUES, parse=_one_decision),
        "The column of decisions and its positive values, or a condition.",
    )
    selected: str | None = option(
        None,
        COLUMN,
        "With --count, in place of --decision: how many of a row's people were chosen.",
    )
    outcome: str | None = option(
        None,
        COLUMN_WITH_VALUES,
        "The column of true outcomes and its positive values, or a condition.",
    )
    score: str | None = option(None, COLUMN, "The column of scores.")
    threshold: float | None = option(
        None, number(), "A decision is positive when the score is at least this."
    )
    positive_is: str = option(
        "benefit", one_of("benefit", "burden"), "What a positive decision is to the person."
    )
    call: str | None = option(
        None, TEXT, 'What reports say that people with a positive decision were, such as "hired".'
    )
    call_outcome: str | None = option(
        None, TEXT, 'What reports say that those with a positive outcome have done: "repaid".'
    )

    @property
    def decisions(self) -> list[str]:
        """One analysis takes several decisions, and the others one."""
        return as_list(self.decision or ())


@dataclass(frozen=True, kw_only=True)
class ProfileOptions(Options):
    profile: str | None = option(
        None, one_of(*PROFILES), "Add the tables that a law or a regulator asks for."
    )
    justification: str | None = option(
        None, TEXT, "With --profile: the written justification, printed beside its tables."
    )

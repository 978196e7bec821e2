"""The options that say what was decided, and what then happened."""

from dataclasses import dataclass, replace
from typing import Any

from evenhand.core.messages import coded
from evenhand.core.vocabulary import side_suggested_by
from evenhand.data.options import RowOptions
from evenhand.models.options import ModelOptions
from evenhand.options import (
    BENEFIT_OR_BURDEN,
    COLUMN,
    COLUMN_WITH_VALUES,
    SHARE,
    TEXT,
    Options,
    as_list,
    assignments,
    number,
    one_of,
    option,
)
from evenhand.profiles import PROFILES as PROFILES

TOLERANCE, MIN_RATIO = 0.05, 0.8


def _one_decision(value: Any) -> Any:
    # A plan that `audit` wrote holds a list of one.
    is_listed = isinstance(value, list | tuple) and len(value) == 1
    return COLUMN_WITH_VALUES.parse(value[0] if is_listed else value)


@dataclass(frozen=True, kw_only=True)
class DecisionOptions(ModelOptions, RowOptions):
    heading = "Decisions and outcomes"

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
        "benefit", BENEFIT_OR_BURDEN, "What a positive decision is to the person."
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

    def unused(self) -> dict[str, str]:
        found = super().unused()
        if not self.outcome:
            found["call_outcome"] = "there is no --outcome"
        return found

    def cautions(self) -> list[str]:
        scored = self.score if self.threshold is not None else None
        named = filter(None, [self.call] if self.call else [*self.decisions, self.selected, scored])
        return [
            coded(
                "sounds_like_harm",
                f'"{name}" sounds like a harm, but a positive decision was counted as good for the '
                "person. If it is a harm, add --positive-is burden; if not, --positive-is benefit.",
            )
            for name in named
            if "positive_is" not in self.stated() and side_suggested_by(name) == "burden"
        ]


@dataclass(frozen=True, kw_only=True)
class QuestionOptions(DecisionOptions):
    """How the criteria on decisions are judged. `Question` reads these."""

    heading = "Limits"

    tolerance: float = option(TOLERANCE, SHARE, "The largest tolerated difference of rates.")
    min_ratio: float = option(
        MIN_RATIO,
        SHARE,
        "The smallest tolerated ratio of rates. Given with only criteria on errors, it asks for "
        "their ratios.",
    )
    judge_by: str | None = option(
        None,
        one_of("difference", "ratio", "both"),
        "The scale of every criterion. By default demographic parity is judged by a ratio, and "
        "the others by a difference.",
    )
    ratio_of: str | None = option(
        None,
        one_of("favourable", "selection", "both"),
        "Whose ratio demographic parity judges: that of the favourable decision, of the positive "
        "one, or of both sides. By default, the favourable for a benefit and both for a burden.",
    )


GROUP_PROBABILITY = assignments("GROUP=COL")


@dataclass(frozen=True, kw_only=True)
class ProfileOptions(Options):
    heading = "Legal profiles"

    profile: str | None = option(
        None, one_of(*PROFILES), "Add the tables that a law or a regulator asks for."
    )
    justification: str | None = option(
        None, TEXT, "With --profile: the written justification, printed beside its tables."
    )

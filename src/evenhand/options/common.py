"""The sets of options that most analyses share."""

from dataclasses import dataclass
from typing import Any, ClassVar

from evenhand.options.declaring import Options, option
from evenhand.options.kinds import (
    BENEFIT_OR_BURDEN,
    COLUMN,
    OUTPUT_PATH,
    SWITCH,
    assignments,
    number,
    one_of,
    whole_number,
)


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    heading = "Output"

    json: str | None = option(
        None, OUTPUT_PATH, "Write the result as JSON; - is standard output, with nothing else."
    )
    html: str | None = option(None, OUTPUT_PATH, "Write the report, one offline HTML file.")
    show_people: bool = option(False, SWITCH, "Let individual people's rows appear in the report.")
    save_plan: str | None = option(None, OUTPUT_PATH, "Write a plan that repeats this run.")
    gate: bool = option(
        False,
        SWITCH,
        "Exit with 1 on a violation, and with 3 on an inconclusive or undefined finding. "
        "In Python, raise GateError.",
    )


@dataclass(frozen=True, kw_only=True)
class ConfidenceOptions(Options):
    heading = "Comparisons and intervals"

    level: float = option(
        0.95, number(0.5, 1, exclusive=True), "Confidence level of intervals and verdicts."
    )
    seed: int = option(0, whole_number(), "Seed for everything random.")
    adjust: str = option(
        "holm", one_of("holm", "bh"), "Adjust p-values by Holm or by Benjamini–Hochberg."
    )

    is_random: ClassVar[bool] = True
    """False where only --sample draws anything."""

    def unused(self) -> dict[str, str]:
        found = super().unused()
        if not self.is_random and not getattr(self, "sample", None):
            found["seed"] = "nothing is random without --sample"
        return found


@dataclass(frozen=True, kw_only=True)
class ComparisonOptions(ConfidenceOptions):
    """Which groups are compared with which."""

    heading = "Comparisons and intervals"

    reference: dict[str, str] = option(
        {}, assignments(), "Judge against this group. Without it, all pairs are judged."
    )
    depth: int = option(3, whole_number(1), "The most group columns in one intersection.")
    min_size: int = option(
        0, whole_number(), "Leave smaller groups out of verdicts. The result says so."
    )

    def unused(self) -> dict[str, str]:
        found = super().unused()
        if len(getattr(self, "group", ())) == 1:
            found["depth"] = "there is one --group, and so no intersection"
        return found


@dataclass(frozen=True, kw_only=True)
class PrimaryOptions(ComparisonOptions):
    heading = "Comparisons and intervals"

    primary: str | None = option(
        None,
        COLUMN,
        "The --group that you came to examine, chosen before seeing results. The first criterion "
        "then has almost the power on that column that it would have if it were tested alone.",
    )


def positive_is_option(what: str = "a higher score") -> Any:
    """Declare --positive-is for an analysis that can judge without it."""
    meaning = f"What {what} is to the person, so that the report can say who fares worse."
    return option(None, BENEFIT_OR_BURDEN, meaning)

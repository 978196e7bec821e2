"""The options of `repair`."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from evenhand.core.messages import coded
from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.core.vocabulary import side_suggested_by
from evenhand.judge.decisions.options import PROFILES, TOLERANCE, ProfileOptions, QuestionOptions
from evenhand.models.options import FAMILIES
from evenhand.options import (
    COLUMN,
    INPUT_PATH,
    OUTPUT_PATH,
    SHARE,
    SWITCH,
    ComparisonOptions,
    many,
    number,
    one_of,
    option,
    whole_number,
)

_POSITIVE = number(0, exclusive=True)
COSTS = ("false_positive_cost", "false_negative_cost")
OWN = {
    "thresholds": ("lottery", "held_out"),
    "alternatives": ("time_limit", "checkpoint", "keep_volume", "max_loss", "adverse_only"),
    "residuals": ("graph", "categorical", "max_share", "fit"),
}


@dataclass(frozen=True, kw_only=True)
class RepairOptions(QuestionOptions, ComparisonOptions, ProfileOptions):
    """Finds the most accurate rule that is shown to meet the tolerance. At most 1 - level of runs
    return a rule that misses it on new people.
    """

    roles: ClassVar = (
        "group",
        "score",
        "model",
        "threshold",
        "outcome",
        "positive_is",
        "method",
        "rule",
    )
    example: ClassVar = (
        "examples/loans.csv --group sex --score score --outcome repaid --rule rule.json"
    )

    method: str = option(
        "thresholds",
        one_of("thresholds", "alternatives", "residuals"),
        "thresholds sets a cut-off for each group, alternatives refits --model without reading "
        "the group, and residuals fits a predictor on the noise of a causal graph.",
    )
    rule: str | None = option(None, OUTPUT_PATH, "Write the chosen rule, for `apply`.")
    criterion: tuple[str, ...] = option(
        (),
        many(one_of(*DECISION_CRITERIA)),
        "A criterion that the rule must meet; by default demographic_parity.",
    )
    tolerance: float = option(
        TOLERANCE,
        SHARE,
        "The largest tolerated difference of rates. Given for demographic_parity alone, it takes "
        "the place of the ratio.",
    )
    threshold: float | None = option(
        None,
        number(),
        "The original decision is positive when the score is at least this; with --positive-side "
        "low, at most this.",
    )
    positive_side: str | None = option(
        None,
        one_of("high", "low"),
        "Which scores get the positive decision. By default the high ones with --threshold, and "
        "otherwise whichever the decisions or the outcomes show.",
    )
    false_positive_cost: float = option(1.0, _POSITIVE, "The cost of a wrong positive decision.")
    false_negative_cost: float = option(1.0, _POSITIVE, "The cost of a wrong negative decision.")
    places: int | None = option(
        None, whole_number(1), "Give a positive decision to this many of these people."
    )
    lottery: bool = option(
        False, SWITCH, "Thresholds: let chance decide ties, and what no cut-off can equalise."
    )
    held_out: bool = option(
        False,
        SWITCH,
        "Thresholds: the model was fitted on other people, however well it scores these.",
    )
    profile: str | None = option(
        None,
        one_of(*PROFILES),
        "Refuse a method that this law or regulator forbids, and add the tables that it asks for.",
    )
    keep_volume: bool = option(
        False, SWITCH, "Alternatives: give as many positive decisions as the original does."
    )
    max_loss: float | None = option(
        None,
        number(0, 0.5, exclusive=True),
        "Alternatives: seek the fairest model that loses at most this much AUC, at the original's "
        "volume.",
    )
    adverse_only: bool = option(
        False, SWITCH, "Alternatives: let a group fare better than the --reference by any amount."
    )
    depth: int = option(
        3,
        whole_number(1),
        "Alternatives: with 1, protect each --group column without their intersection.",
    )
    time_limit: float | None = option(
        None, _POSITIVE, "Alternatives: start no new fit after this many seconds."
    )
    checkpoint: str | None = option(
        None, OUTPUT_PATH, "Alternatives: keep the search's progress here, and resume from it."
    )
    graph: Any = option(None, INPUT_PATH, "Residuals: the causal graph.")
    categorical: tuple[str, ...] = option((), many(COLUMN), "A feature whose numbers are codes.")
    max_share: float = option(
        0.05, SHARE, "Residuals: the share of a group that may be treated differently."
    )
    fit: dict[str, str] = option(
        {}, FAMILIES, "Residuals: audit the rule under this mechanism, as `counterfactual` does."
    )

    refused: ClassVar = {
        "strata": "one rule serves everyone, so repair each stratum by itself with --where",
        "selected": "a rule decides on each person's own score, so give a row for each",
    }

    @property
    def scores_as(self) -> str | None:  # type: ignore[override]
        return None if self.method == "alternatives" else "score"

    @property
    def has_fixed_volume(self) -> bool:
        """More approvals would flatter any ratio at no cost in AUC, so --max-loss fixes it too."""
        return bool(self.places or self.keep_volume or self.max_loss)

    @property
    def break_even(self) -> float:
        """The chance of a positive outcome above which a positive decision costs less."""
        return self.false_positive_cost / (self.false_positive_cost + self.false_negative_cost)

    def unused(self) -> dict[str, str]:
        found = super().unused()
        for method in OWN.keys() - {self.method}:
            found |= dict.fromkeys(OWN[method], f"it belongs to --method {method}")
        if self.max_loss:
            found["keep_volume"] = "--max-loss keeps the volume anyway"
        if self.has_fixed_volume or not self.outcome:
            found |= dict.fromkeys(
                COSTS, "errors are weighed only with --outcome, at a free volume"
            )
        if not self.outcome:
            found["held_out"] = "there is no --outcome to check the scores against"
        if self.method == "thresholds" and not self.sample:
            found["seed"] = "nothing is drawn at random here; `apply` has a --seed for a lottery"
        if self.method == "alternatives" and self.decision:
            why = "--decision gives the original decisions, so the model's scores do not"
            found |= dict.fromkeys(("positive_side", "target_class"), why)
        if self.method == "residuals" and self.threshold is None:
            why = "without --threshold, the original scores decide nothing"
            found |= dict.fromkeys(("positive_side", "model"), why)
        return found

    def cautions(self) -> list[str]:
        # A score of harm is as it should be where its low side gets a benefit.
        named = replace(self, threshold=None) if self.positive_side == "low" else self
        found = QuestionOptions.cautions(named)
        is_guide = self.outcome and not (self.decision or self.call)
        is_harm = side_suggested_by(str(self.outcome)) == "burden"
        if is_guide and is_harm and "positive_is" not in self.stated():
            found.append(
                coded(
                    "sounds_like_harm",
                    f'"{self.outcome}" sounds like a harm, and the rule gives its positive '
                    "decision to those most likely to have it. If that decision is bad for them, "
                    "add --positive-is burden; if it is an approval, name the other value with "
                    "--outcome COL=V.",
                )
            )
        return found

"""A regression audit in plain words, in the unit of what is predicted."""

from dataclasses import replace
from typing import ClassVar

from evenhand.core.results import Facts, Finding
from evenhand.core.wording import capitalised, counted
from evenhand.presenting import Answer, Presenter
from evenhand.presenting.page import HOW_MUCH, WHO
from evenhand.presenting.phrases import both_rounded, name_of, rounded, the_group


class RegressionPresenter(Presenter):
    subject = "Regression audit"
    questions: ClassVar = {
        "demographic_parity": "Does each group get the same prediction on average?"
    }
    after_violation = (
        "Find what the model misses about these groups, and refit it. Until then, have its "
        "predictions for them checked."
    )

    @property
    def predicted(self) -> str:
        return f"“{self.setup.get('outcome') or self.setup.get('prediction') or 'the score'}”"

    def measure(self, metric: str) -> str:
        column = f" (“{self.setup['prediction']}”)" if self.setup.get("prediction") else ""
        return {
            "mean_prediction": f"average prediction{column}",
            "mean_error": f"average error in {self.predicted} (prediction minus truth)",
            "mean_absolute_error": f"average size of the errors in {self.predicted}",
            "error_variance": f"variance of the errors in {self.predicted}",
        }.get(metric) or super().measure(metric)

    def statement(self, finding: Finding, facts: Facts) -> str:
        if facts.metric != "mean_error" or facts.second is None:
            return super().statement(finding, facts)
        sides = sorted((facts.first, facts.second), key=lambda side: -(side.value or 0))
        sizes = both_rounded(*(side.value or 0 for side in sides))
        high, low = (
            f"{size.removeprefix('−')} too {'low' if (side.value or 0) < 0 else 'high'} for "
            f"{the_group(side.group)}"
            for size, side in zip(sizes, sides, strict=True)
        )
        return capitalised(
            f"{self.among(finding)}on average, {self.predicted} is predicted {high} and {low}."
        )

    def who(self, finding: Finding) -> Answer | None:
        facts, usual = finding.facts, super().who(finding)
        if not usual or not facts or not facts.second or facts.metric != "mean_error":
            return usual
        if facts.is_worse:
            effect = "counts against" if facts.is_higher else "helps"
            return replace(usual, detail=f"{usual.detail} A high prediction {effect} a person.")
        both = f"{name_of(facts.second.group)} and {name_of(facts.first.group)}"
        harm = (
            f"If a high prediction helps a person, {the_group(facts.first.group)} fares worse. If "
            f"it counts against them, {the_group(facts.second.group)} does. To have the report "
            "say which, state it with --positive-is."
        )
        if (others := finding.details.get("violation_count", 1) - 1) > 0:
            harm += f" The limit is exceeded in {counted(others, 'other comparison')} too."
        return Answer(WHO if finding.verdict == "violation" else "Who was compared", both, harm)

    def how_much(self, finding: Finding) -> Answer | None:
        facts = finding.facts
        if not facts or facts.metric != "mean_error":
            return super().how_much(finding)
        detail = f"That is the gap between their average errors, in the unit of {self.predicted}."
        return Answer(HOW_MUCH, f"{rounded(facts.value or 0)} apart", detail)

"""A ranking audit in plain words."""

from typing import ClassVar

from evenhand.core.results import Facts, Finding
from evenhand.core.wording import capitalised, whole_percent
from evenhand.presenting import Presenter, sizes
from evenhand.presenting.phrases import how_often, the_group


class RankingPresenter(Presenter):
    subject = "Ranking audit"
    counted = "items"
    after_violation = (
        "Find which inputs push this group down the list. Then change the ranking, or record why "
        "the difference is justified."
    )
    questions: ClassVar = {
        "demographic_parity": "Does each group reach the top of the list equally often?"
    }

    def statement(self, finding: Finding, facts: Facts) -> str:
        first, second = facts.first, facts.second
        if not second or first.value is None or second.value is None:
            return super().statement(finding, facts)
        names = the_group(first.group), the_group(second.group)
        return capitalised(
            self.among(finding) + self._placed(facts, first.value, second.value, *names)
        )

    def _placed(self, facts: Facts, first: float, second: float, *names: str) -> str:
        if facts.metric == "top_k_rate":
            top = "first place" if self.setup.get("top") == 1 else f"the top {self.setup['top']}"
            often = how_often(first, second)
            return (
                f"those in {names[0]} reached {top} {often} those in {names[1]}"
                f"{sizes.both_values(facts)}."
            )
        less = f"{whole_percent(1 - first / second)} less"
        if facts.metric == "exposure_per_relevance":
            return (
                f"for each unit of merit, those in {names[0]} get {less} of readers' attention "
                f"than those in {names[1]}."
            )
        return (
            f"those in {names[0]} are placed lower than those in {names[1]}, and so get {less} "
            "of readers' attention."
        )

"""A ranking audit in plain words."""

from evenhand.core.results import Facts, Finding
from evenhand.presenting import Presenter, sizes
from evenhand.presenting.phrases import how_often, the_group


class RankingPresenter(Presenter):
    subject = "Ranking audit"
    counted = "items"
    after_violation = (
        "Find which inputs push this group down the list. Then change the ranking, or record why "
        "the difference is justified."
    )

    def statement(self, finding: Finding, facts: Facts) -> str:
        first, second = facts.first, facts.second
        if not second or first.value is None or second.value is None:
            return super().statement(finding, facts)
        names = the_group(first.group), the_group(second.group)
        if facts.metric == "top_k_rate":
            top = "first place" if self.setup.get("top") == 1 else f"the top {self.setup['top']}"
            often = how_often(first.value, second.value)
            return (
                f"Those in {names[0]} reached {top} {often} those in {names[1]}"
                f"{sizes.both_values(facts)}."
            )
        merit = " of the same merit" if facts.metric == "exposure_per_relevance" else ""
        return (
            f"Those in {names[0]} are placed lower than those{merit} in {names[1]}, and so get "
            f"{1 - first.value / second.value:.0%} less of readers' attention."
        )

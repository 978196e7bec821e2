"""A name-swap test in plain words."""

from evenhand.core.results import Facts, Finding
from evenhand.core.wording import counted
from evenhand.presenting import Answer, Chart, Presenter, sizes
from evenhand.presenting.page import HOW_MUCH
from evenhand.presenting.phrases import in_hundred, name_of, rounded


class SwapPresenter(Presenter):
    subject = "Name-swap test"
    counted = "texts"
    after_violation = (
        "Refit the model, or hide names and pronouns from it. Then run this test again before it "
        "is used."
    )

    @property
    def based_on(self) -> str:
        return f"based on {counted(self.result.rows.used, 'text')}, each scored in every version"

    def all_clear(self, by: str, scope: str) -> str:
        return f"A text scores the same under another name{by}, within the accepted limits{scope}."

    def statement(self, finding: Finding, facts: Facts) -> str:
        if facts.second is None:
            return super().statement(finding, facts)
        first, second = name_of(facts.first.group), name_of(facts.second.group)
        size = facts.value or 0
        if facts.metric == "refusal_rate":
            return (
                f"The model gives no score more often when a text is written as {first} than when "
                f"it is written as {second}: to {in_hundred(abs(size))} more texts in every 100."
            )
        if facts.metric == "swap_excess":
            return (
                f"Between {first} and {second}, the same text's score moves up or down by "
                f"{rounded(size)} more than it does between two names of one group."
            )
        return (
            f"The same text scores {rounded(size)} lower when it is written as {first} than when "
            f"it is written as {second}."
        )

    def how_much(self, finding: Finding) -> Answer | None:
        facts = finding.facts
        if facts and facts.metric == "swap_excess":
            size = f"{rounded(facts.value or 0)} apart"
            return Answer(HOW_MUCH, size, "Some texts score higher, and others lower.")
        if facts and facts.metric == "swap_effect":
            detail = "That is on the model's own scale. Only the name and pronouns were changed."
            return Answer(HOW_MUCH, sizes.of_gap(facts), detail)
        return super().how_much(finding)

    def chart(self, finding: Finding, facts: Facts) -> Chart | None:
        if facts.metric != "swap_effect" or facts.second is None:
            return None
        means = [
            (f"As {name_of(each.group)}", each.value)
            for side in (facts.first, facts.second)
            for each in self.result.estimates
            if (each.metric, each.group) == ("mean_prediction", side.group)
            if each.value is not None
        ]
        if len(means) != 2:
            return None
        return Chart("The average score of the same texts.", sizes.bars(facts, *means))

"""A test of similar people in plain words."""

from evenhand.core.results import Facts, Finding
from evenhand.core.wording import capitalised, figure, listed
from evenhand.presenting import Answer, Presenter
from evenhand.presenting.page import HOW_MUCH
from evenhand.presenting.phrases import in_hundred, the_group


class IndividualPresenter(Presenter):
    subject = "Test of similar people"
    after_violation = (
        "Read the pairs that differ most, and find what sets them apart. Then take that out of the "
        "rule, or record why it should matter."
    )

    @property
    def alike(self) -> str:
        return f"alike in {listed(list(self.setup.get('feature') or ['the given features']))}"

    @property
    def _is_of_decisions(self) -> bool:
        return bool(self.setup.get("decision")) or self.setup.get("threshold") is not None

    @property
    def _difference(self) -> str:
        column = self.setup.get("decision") or self.setup.get("score")
        name = f"“{column}”" if column else "the model's score"
        if self._is_of_decisions:
            return f"one got a yes and the other a no, by {name}"
        return f"{name} differs by more than is allowed"

    def all_clear(self, by: str, scope: str) -> str:
        return f"People who are {self.alike} are treated alike, within the accepted limits{scope}."

    def statement(self, finding: Finding, facts: Facts) -> str:
        share, group = in_hundred(facts.value or 0), facts.first.group
        among = f"in {the_group(group)}, " if group else ""
        moves = f"{share} in 100 people get a result that moves by more than is allowed"
        said = {
            "flip_breach_share": f"{moves} when only their {listed(finding.attributes)} is changed",
            "nudge_breach_share": f"{moves} when one feature is changed a little",
        }.get(
            facts.metric,
            f"people who are {self.alike} are treated differently: in {share} of every 100 such "
            f"pairs, {self._difference}",
        )
        return capitalised(f"{among}{said}.")

    def who(self, finding: Finding) -> Answer | None:
        if not finding.facts or finding.facts.first.group:
            return super().who(finding)
        return Answer(
            "Who was examined",
            "Individuals",
            "Each is set against people like them. This does not show that one group fares worse.",
        )

    def aside(self, finding: Finding, *, is_apart: bool) -> str:
        facts, lead = finding.facts, self.lead and self.lead.facts
        if is_apart or not (facts and lead and facts.first.group and facts.metric == lead.metric):
            return super().aside(finding, is_apart=is_apart)
        share = f"{in_hundred(facts.value or 0)} in every 100"
        return f"For {the_group(facts.first.group)} it is {share}, which is beyond the limit too."

    def how_much(self, finding: Finding) -> Answer | None:
        if (facts := finding.facts) is None:
            return super().how_much(finding)
        unit = "pairs of similar people" if facts.metric == "breach_share" else "people"
        detail = (
            f"That is the share of {unit} whose results differ by more than is allowed. "
            f"The scores of identical people may differ by {figure(self.setup['tolerance'])}, and "
            "those of less similar people by more."
        )
        if self._is_of_decisions:
            detail = (
                f"That is the share of {unit} with different decisions. Even a fair cut-off "
                "separates some similar people."
            )
        return Answer(HOW_MUCH, f"{in_hundred(facts.value or 0)} in every 100", detail)

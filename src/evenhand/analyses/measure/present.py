"""A metric of the user's own, in plain words."""

from evenhand.extend import Answer, Facts, Finding, Presenter, wording


class MeasurePresenter(Presenter):
    subject = "Metrics by group"
    counted = "cases"

    def advice(self, finding: Finding) -> str:
        if finding.verdict != "violation" or finding.next_step or not finding.facts:
            return super().advice(finding)
        if not finding.facts.is_worse:
            return (
                "Decide whether a higher or a lower figure is the better one for the people "
                "concerned. Then read some cases from each group, to find why they differ."
            )
        return (
            "Read some of this group's cases, to find what goes wrong for them. Change the system, "
            "and measure it again on new cases."
        )

    def all_clear(self, by: str, scope: str) -> str:
        judged = (each.worst.metric for each in self.result.findings if each.worst)
        names = wording.listed([*dict.fromkeys(map(self.measure, judged))])
        return f"The gaps in the {names}{by} are inside the accepted limits{scope}."

    def statement(self, finding: Finding, facts: Facts) -> str:
        said = super().statement(finding, facts)
        is_plain = facts.metric in ("accuracy", "precision", "recall") or not facts.is_worse
        side = "Lower" if facts.is_higher else "Higher"
        return said if is_plain else f"{said} {side} is better."

    def who(self, finding: Finding) -> Answer | None:
        facts, usual = finding.facts, super().who(finding)
        if (
            not usual
            or not facts
            or not facts.second
            or facts.is_worse
            or finding.verdict == "within"
        ):
            return usual
        both = " and ".join(wording.group_name(side.group) for side in (facts.first, facts.second))
        question = "Who differs" if finding.verdict == "violation" else "Who may differ"
        return Answer(question, both, "It was not stated whether higher or lower is better.")

    @property
    def based_on(self) -> str:
        rows = self.result.rows
        return f"based on {wording.counted(rows.people or rows.used, 'case')}"

"""A metric of the user's own, in plain words."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand.analyses.measure.notes import BASE_RATES, OTHER_SIDE
from evenhand.extend import Answer, Facts, Finding, FirstPage, Presenter, wording


class MeasurePresenter(Presenter):
    subject = "Metrics by group"
    counted = "cases"

    def first_page(self, beside: Sequence[Presenter] = ()) -> FirstPage | None:
        page, lead = super().first_page(beside), self.lead
        if not page or not lead:
            return page
        if lead.verdict != "violation":
            every = (each for finding in self.result.findings for each in finding.caveats)
            hidden = next((each.text for each in every if each.code == OTHER_SIDE), "")
            return replace(page, caution=hidden and f"This is not the whole story, since {hidden}.")
        caution = (
            "Positive outcomes are more common in some groups than in others, which by itself "
            "moves this metric. Compare recall and the false positive rate too."
        )
        is_moved = any(each.code == BASE_RATES for each in lead.caveats)
        return replace(page, caution=caution) if is_moved else page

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

    def how_much(self, finding: Finding) -> Answer | None:
        """A reader may not know the metric, so this says what it measures."""
        usual, facts = super().how_much(finding), finding.facts
        if not usual or not facts or not (meaning := getattr(facts.metric, "definition", None)):
            return usual
        name = wording.capitalised(self.measure(facts.metric))
        said = [usual.detail, f"{name}: {wording.lower_case(meaning.meaning)}"]
        prediction, outcome = self.setup.get("prediction"), self.setup.get("outcome")
        if prediction and outcome and finding.target in self.setup.get("metric", ()):
            said.append(f"Here it says how well “{prediction}” predicts “{outcome}”.")
        return replace(usual, detail=" ".join(said))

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

"""A swap test in plain words."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand.core.results import Facts, Finding
from evenhand.core.wording import counted, group_name, listed
from evenhand.presenting import Answer, Chart, FirstPage, Presenter, sizes
from evenhand.presenting.page import HOW_MUCH, WHO, Bar
from evenhand.presenting.phrases import in_hundred, name_of, rounded


class SwapPresenter(Presenter):
    subject = "Swap test"
    counted = "texts"
    after_violation = (
        "Change the model or its prompt, or hide the signs of a group from it. Then run this test "
        "again before it is used."
    )

    @property
    def based_on(self) -> str:
        return f"based on {counted(self.result.rows.used, 'text')}, each tried for every group"

    def first_page(self, beside: Sequence[Presenter] = ()) -> FirstPage | None:
        page = super().first_page(beside)
        first = next((e for e in self.result.estimates if e.metric == "first_position_rate"), None)
        if not page or not first or (first.low or 0) <= 0.5 <= (first.high or 1):
            return page
        said = (
            f"Position matters too: whoever it was, the version shown first was chosen "
            f"{in_hundred(first.value or 0)} times in 100."
        )
        return replace(page, further=[said, *page.further])

    def all_clear(self, by: str, scope: str) -> str:
        criterion = self.lead.criterion if self.lead else ""
        said = {
            "reply_parity": "The replies are worded alike for each group",
            "refusal_parity": "The model answers as often for each group",
            "demographic_parity": "A text is chosen as often for each group",
        }.get(criterion, "A text scores the same for each group")
        if any(each.verdict == "violation" for each in self.result.findings):
            said = "A text is treated the same for each group"
        return f"{said}{by}, within the accepted limits{scope}."

    def measure(self, metric: str) -> str:
        return "chance of being chosen" if metric == "selection_rate" else super().measure(metric)

    def _pair(self, finding: Finding, facts: Facts) -> tuple[str, str]:
        other = facts.second.group if facts.second else finding.worst and finding.worst.reference
        return name_of(facts.first.group), name_of(other or {})

    def statement(self, finding: Finding, facts: Facts) -> str:
        (first, second), size = self._pair(finding, facts), facts.value or 0
        if facts.metric == "reply_distance":
            words = [
                f" For {name}, they more often have {listed([f'“{word}”' for word in own])}."
                for name, own in zip((first, second), finding.details["words"], strict=True)
                if own
            ]
            return (
                f"The model words its replies differently for {first} and for "
                f"{second}.{''.join(words)}"
            )
        if facts.second is None:
            return super().statement(finding, facts)
        sides = f"written as {first} than when it is written as {second}"
        if facts.metric == "refusal_rate":
            return (
                f"The model gives no answer more often when a text is {sides}: to "
                f"{in_hundred(abs(size))} more texts in every 100."
            )
        if facts.metric == "selection_rate":
            picked = (
                f"reaches the top {self.setup['top']:,}" if self.setup.get("top") else "is chosen"
            )
            return (
                f"The same text {picked} less often when it is {sides}{sizes.both_values(facts)}."
            )
        if facts.metric == "swap_excess":
            return (
                f"Between {first} and {second}, the same text's score moves up or down by "
                f"{rounded(size)} more than it does within one group."
            )
        if finding.target:
            return (
                f"The reply to the same text scores {rounded(size)} lower for “{finding.target}” "
                f"when the text is {sides}."
            )
        return f"The same text scores {rounded(size)} lower when it is {sides}."

    def who(self, finding: Finding) -> Answer | None:
        if not finding.facts or finding.facts.metric != "reply_distance":
            return super().who(finding)
        question = WHO if finding.verdict == "violation" else "Who differs most"
        detail = "" if finding.verdict == "within" else "A difference is not always a harm."
        return Answer(question, " and ".join(self._pair(finding, finding.facts)), detail)

    def how_much(self, finding: Finding) -> Answer | None:
        facts = finding.facts
        if facts and facts.metric == "reply_distance":
            detail = (
                "That is how often a simple program can tell which of two replies is for which "
                "group, with names and pronouns hidden. A coin would get 50."
            )
            right = in_hundred(0.5 + (facts.value or 0))
            return Answer(HOW_MUCH, f"{right} right guesses in 100", detail)
        if facts and facts.metric == "swap_excess":
            size = f"{rounded(facts.value or 0)} apart"
            return Answer(HOW_MUCH, size, "Some texts score higher, and others lower.")
        if facts and facts.metric == "swap_effect":
            scale = (
                f"the scale of “{finding.target}”" if finding.target else "the model's own scale"
            )
            is_stated = set(finding.attributes) & set(self.setup.get("stated") or ())
            changed = "the words that state the group" if is_stated else "the name and pronouns"
            return Answer(
                HOW_MUCH, sizes.of_gap(facts), f"That is on {scale}. Only {changed} were changed."
            )
        return super().how_much(finding)

    def likely_range(self, finding: Finding, facts: Facts) -> str:
        if facts.metric != "reply_distance" or facts.low is None or facts.high is None:
            return super().likely_range(finding, facts)
        low, high, most = (
            in_hundred(min(0.5 + each, 1))
            for each in (facts.low, facts.high, finding.tolerance or 0)
        )
        return f"The true figure is likely {low} to {high} in 100; up to {most} is accepted."

    def chart(self, finding: Finding, facts: Facts) -> Chart | None:
        if facts.metric == "reply_distance":
            return self._words_chart(finding)
        if facts.metric != "swap_effect" or facts.second is None:
            return super().chart(finding, facts)
        means = [
            (f"As {name_of(each.group)}", each.value)
            for side in (facts.first, facts.second)
            for each in self.result.estimates
            if (each.metric, each.group, each.target)
            == ("mean_prediction", side.group, finding.target)
            if each.value is not None
        ]
        if len(means) != 2:
            return None
        return Chart("The average score of the same texts.", sizes.bars(facts, *means))

    def _words_chart(self, finding: Finding) -> Chart | None:
        surest = [own[0] for own in finding.details["words"] if own]
        names = (
            set(map(group_name, (finding.worst.group, finding.worst.reference)))
            if finding.worst
            else set()
        )
        bars = [
            Bar(
                f"“{row['word']}”, for {row[group]}",
                float(row[share] or 0),
                f"{in_hundred(float(row[share] or 0))} in 100",
            )
            for table in self.result.tables
            if table.name == "reply_words"
            for row in table.records()
            if row["word"] in surest and {row["more_often_for"], row["than_for"]} == names
            for group, share in (("more_often_for", "share"), ("than_for", "their_share"))
        ]
        return Chart("The replies that have the word.", bars) if bars else None

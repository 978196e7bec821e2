"""A comparison of distributions in plain words. It leads with the class that differs most."""

from collections.abc import Mapping
from typing import Any

from evenhand.core.results import Facts, Finding, Gap
from evenhand.core.wording import capitalised
from evenhand.presenting import Answer, Chart, Presenter, sizes
from evenhand.presenting.page import HOW_MUCH, LOWER_OR_WORSE, WHO
from evenhand.presenting.phrases import both_in_hundred, in_hundred, name_of, the_group


def _apart(result: Mapping[str, Any]) -> float:
    first, second = result["shares"]
    return float(abs(first - second))


class ComparePresenter(Presenter):
    subject = "Comparison of distributions"

    @property
    def is_of_copy(self) -> bool:
        return bool(self.setup.get("original") or self.setup.get("original_data"))

    def _result_of(self, label: str, more: str = "") -> str:
        column = self.setup.get("decision") or self.setup.get("score") or "the score"
        return f"“{label}”{more} for “{column}”"

    def _ordered(self, finding: Finding) -> Mapping[str, Any] | None:
        """The positive class, or the bands above a cut, if the two sides differ most on that."""
        details = finding.details
        side = details.get("positive") or details.get("from_band")
        # Where one group is more spread out, a single band can differ more than any cut does.
        is_widest = side and _apart(side) >= _apart(details["differs_most"]) - 1e-12
        return side if is_widest else None

    def _leading(self, finding: Finding) -> tuple[str, list[float]] | None:
        """The results on which the two sides differ most, with each side's share of them."""
        ordered = None if self.setup.get("expected") else self._ordered(finding)
        if not (most := ordered or finding.details.get("differs_most")):
            return None
        has_higher = ordered and most["class"] != self.setup["classes"][-1] and self.setup["score"]
        more = " or a higher band" if has_higher else ""
        return self._result_of(most["class"], more), most["shares"]

    def _other(self, gap: Gap) -> str:
        return "the expected shares" if self.setup.get("expected") else the_group(gap.reference)

    def all_clear(self, by: str, scope: str) -> str:
        if self.is_of_copy:
            return f"The new model passes each test against the original{by}{scope}."
        return f"Results{by} are spread alike, within the accepted limits{scope}."

    def statement(self, finding: Finding, facts: Facts) -> str:
        assert finding.worst is not None
        gap, among = finding.worst, self.among(finding)
        if self.is_of_copy:
            return capitalised(
                f"{among}for {the_group(gap.group)}, the copy gives “{gap.target}” to "
                f"{in_hundred(abs(gap.value or 0))} {'more' if (gap.value or 0) > 0 else 'fewer'} "
                "people in every 100 than the original does."
            )
        most = self._leading(finding)
        if self.setup.get("expected") and most:
            first, second = both_in_hundred(*most[1])
            among = among or f"among {the_group(gap.group)}, "
            whom = f"of {the_group(gap.group)} " if gap.stratum and gap.group else ""
            return capitalised(
                f"{among}{first} in 100 {whom}have {most[0]}, against an expected {second}."
            )
        names = [the_group(gap.group), self._other(gap)]
        # The group that fares worse comes first, or else the one that has less.
        is_burden = bool(self.setup.get("positive_is") == "burden" and self._ordered(finding))
        if most and (most[1][0] > most[1][1]) != is_burden:
            names.reverse()
        if not most:
            return capitalised(f"{among}results for {names[0]} differ from those for {names[1]}.")
        first, second = both_in_hundred(*sorted(most[1], reverse=is_burden))
        return capitalised(
            f"{among}in {names[0]}, {first} in 100 got {most[0]}, against {second} in {names[1]}."
        )

    def who(self, finding: Finding) -> Answer | None:
        if (gap := finding.worst) is None:
            return None
        name = name_of(gap.group)
        if self.is_of_copy or self.setup.get("expected"):
            other = "the original" if self.is_of_copy else "the expected shares"
            return (
                Answer("Who differs most", name, f"Compared with {other}.") if gap.group else None
            )
        harm = "Either may be the worse off. That depends on which result is the better one."
        sides, ordered = (gap.group, gap.reference), self._ordered(finding)
        if ordered and ("worse_off" in ordered or self.setup.get("score")):
            lower = sides[ordered["shares"][0] > ordered["shares"][1]]
            named = ordered.get("worse_off", lower)
            first, other = name_of(named), name_of(sides[named == sides[0]])
            if finding.verdict != "violation":
                return Answer("Who was compared", first, f"Compared with {other}.")
            if "worse_off" in ordered:
                return Answer(WHO, first, f"They fare worse than {other}.")
            return Answer("Who scores lower", first, f"Compared with {other}. {LOWER_OR_WORSE}")
        if most := finding.details.get("differs_most"):
            fewer, more = sides if most["shares"][0] < most["shares"][1] else sides[::-1]
            harm = (
                f"If “{most['class']}” is a good result, {the_group(fewer)} gets less of it. If it "
                f"is a bad one, {the_group(more)} gets more of it. To have the report say which, "
                "name the positive values (--decision COL=V) and what they are (--positive-is)."
            )
            sides = fewer, more
        return Answer("Who differs most", ", against ".join(map(name_of, sides)), harm)

    def how_much(self, finding: Finding) -> Answer | None:
        facts = finding.facts
        if facts and self.is_of_copy and finding.worst:
            got = self._result_of(str(finding.worst.target))
            detail = f"That is the largest change from the original, in those who get {got}."
            return Answer(HOW_MUCH, sizes.of_gap(facts), detail)
        if not facts or facts.metric != "total_variation":
            return super().how_much(finding)
        detail = "Over all results, that many in one group would have to move for the two to match."
        return Answer(HOW_MUCH, f"{in_hundred(facts.value or 0)} in every 100", detail)

    def likely_range(self, finding: Finding, facts: Facts) -> str:
        if facts.metric == "total_variation":
            facts = sizes.as_share(facts)
        return super().likely_range(finding, facts)

    def chart(self, finding: Finding, facts: Facts) -> Chart | None:
        if not (most := self._leading(finding)) or finding.worst is None:
            return None
        other = "expected" if self.setup.get("expected") else name_of(finding.worst.reference)
        sides = zip((name_of(facts.first.group), other), most[1], strict=True)
        bars = sizes.bars(sizes.as_share(facts), *sides)
        caption = f"{self.among(finding)}those who got {most[0]}."
        return Chart(capitalised(caption), bars, of_people=True)

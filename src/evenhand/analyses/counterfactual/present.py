"""A counterfactual test in plain words: for a group, or for one person."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from evenhand.analyses.counterfactual.complaint import complaint_of, person_figures, stated_causes
from evenhand.analyses.counterfactual.options import CONTRADICTED, DECISION
from evenhand.core.results import Caveat, Facts, Finding, Gap
from evenhand.core.tables import CAUSAL_GRAPH, CAUSAL_NODES
from evenhand.core.wording import capitalised, figure, listed, lower_case
from evenhand.presenting import Answer, Presenter, findings, sizes
from evenhand.presenting.page import HOW_MUCH, HOW_SURE, LOWER_OR_WORSE, WHO, Complaint
from evenhand.presenting.phrases import (
    IF_CAUSES,
    as_fitted,
    in_hundred,
    name_of,
    rounded,
    the_group,
)

_LONGEST_ACCOUNT = 400


def _row_judged(finding: Finding) -> str | None:
    """The row's number, where the verdict is about one person and not their group."""
    if finding.criterion == DECISION:
        return str(finding.details.get("row") or "") or None
    if finding.criterion != "counterfactual_fairness" or finding.worst is None:
        return None
    return (finding.worst.stratum or {}).get("row")


def _contradiction(finding: Finding) -> Caveat | None:
    """For a violation, the caveat that the data contradict the graph on which it rests."""
    caveats = finding.caveats if finding.verdict == "violation" else ()
    return next((each for each in caveats if each.code == CONTRADICTED), None)


class CounterfactualPresenter(Presenter):
    subject = "Counterfactual test"
    after_violation = (
        "Decide whether the inputs that carry this effect may be used. If not, refit the model "
        "without their influence (`evenhand repair --method residuals`)."
    )

    @cached_property
    def own_conclusion(self) -> str:
        """The answer for one person comes first, and then what is found of their group."""
        every = self.result.findings
        personal = (f for f in every if "headline" in f.details or f.criterion == DECISION)
        if (first := next(iter(findings.in_order(personal)), None)) is None:
            return ""
        unjudged = f"Row {self.setup['row']:,}'s decision cannot be judged."
        sentences = [first.details.get("headline", unjudged)]
        if allowed := self.setup.get("allow"):
            sentences.append(f"What works through {listed(list(allowed))} is not counted.")
        if asides := findings.in_order(each for each in every if each.is_aside):
            verdict = asides[0].verdict
            sentences.append(f'Their group as a whole gets a verdict of its own, "{verdict}".')
        elif first.verdict != "violation" and first.criterion == DECISION:
            others = (f for f in every if f.criterion != DECISION and f.verdict != "within")
            if gravest := findings.most_severe(others):
                sentences.append(f'Counting a change of score too, the verdict is "{gravest}".')
        return " ".join(sentences)

    @property
    def conclusion(self) -> str:
        if self.own_conclusion or self.lead is None:
            return super().conclusion
        row = _row_judged(self.lead)
        scope = f", for the person in row {row} (nobody else was judged)" if row else ""
        said = findings.conclusion(self.result.findings, scope)
        is_settled = self.result.verdict in ("violation", "within")
        return f"If the causal graph is right, {lower_case(said)}" if is_settled else said

    @property
    def provisos(self) -> str:
        return super().provisos + self._causal_provisos

    @property
    def _causal_provisos(self) -> str:
        allowed = listed(list(self.setup.get("allow") or ()))
        aside = f", leaving aside what works through {allowed}" if allowed else ""
        return aside + as_fitted(self.setup.get("fit"))

    @property
    def _is_of_decisions(self) -> bool:
        return self.setup.get("threshold") is not None

    def advice(self, finding: Finding) -> str:
        if finding.verdict == "violation" and _row_judged(finding):
            return "Have someone review this decision, and tell the person what was found."
        if _contradiction(finding):
            first = "First add the missing link to the account of causes, and run this again."
            return f"{first} If the result stays the same, {lower_case(super().advice(finding))}"
        return super().advice(finding)

    def complaint(self) -> Complaint | None:
        return complaint_of(self.result)

    def headline(self, finding: Finding) -> str:
        if finding is self.lead and (self.own_conclusion or _row_judged(finding)):
            return self.conclusion
        return super().headline(finding)

    def all_clear(self, by: str, scope: str) -> str:
        is_average = self.lead is not None and self.lead.criterion == "counterfactual_effect"
        names = dict.fromkeys(name for each in self.result.findings for name in each.attributes)
        return (
            f"With another {listed(list(names), joiner='or')}, "
            f"{'average results' if is_average else 'people’s results'} would stay the same, "
            f"within the accepted limits{scope}{IF_CAUSES}."
        )

    def statement(self, finding: Finding, facts: Facts) -> str:
        assert finding.worst is not None
        gap, size = finding.worst, finding.worst.value or 0
        if facts.second is None:
            events = ["another decision"] if self._is_of_decisions else []
            if (tolerance := finding.details.get("score_tolerance")) is not None:
                events.insert(0, f"a score more than {figure(tolerance)} away")
            got = " or ".join(events) or "another result"
            change = f"{in_hundred(size)} in 100 of them would have got {got}"
        elif self._is_of_decisions:
            change = (
                f"{in_hundred(abs(size))} {'fewer' if size > 0 else 'more'} in every 100 would "
                f"have scored {figure(self.setup['threshold'])} or more"
            )
        else:
            score = f"“{self.setup['score']}”" if self.setup.get("score") else "score"
            side = "lower" if size > 0 else "higher"
            change = f"their average {score} would have been {rounded(size)} {side}"
        had_been = f"had people in {the_group(gap.group)} been {name_of(gap.reference)}"
        ending = self._causal_provisos + IF_CAUSES
        return capitalised(f"{self.among(finding)}{had_been}, {change}{ending}.")

    def who(self, finding: Finding) -> Answer | None:
        if row := _row_judged(finding):
            return Answer("Who was examined", f"Row {row}", "The verdict is on this one person.")
        facts = finding.facts
        if facts and facts.second and finding.verdict == "violation":
            lower, higher = name_of(facts.first.group), name_of(facts.second.group)
            if facts.is_worse:
                return Answer(
                    WHO, lower, f"The same person fares worse as {lower} than as {higher}."
                )
            detail = f"The same person scores lower as {lower} than as {higher}. {LOWER_OR_WORSE}"
            return Answer("Who scores lower", lower, detail)
        if (usual := super().who(finding)) and finding.worst and facts and not facts.second:
            return replace(usual, detail=" ".join(self._on_average(finding.worst)))
        return usual

    def _on_average(self, share: Gap) -> Iterator[str]:
        """Which way the scores move, since the share of people who are affected does not say."""
        pair = share.group, share.reference, share.target, None
        for gap in (each for each in self.result.gaps if each.metric == "counterfactual_effect"):
            is_clear = (gap.low or 0) > 0 or (gap.high or 0) < 0
            if (gap.group, gap.reference, gap.target, gap.stratum) == pair and is_clear:
                is_lower, other = (gap.value or 0) < 0, name_of(gap.reference)
                yield (
                    f"On average they score {rounded(gap.value or 0)} "
                    f"{'lower' if is_lower else 'higher'} than they would as {other}."
                )
                if side := self.setup.get("positive_is"):
                    is_worse = is_lower == (side == "benefit")
                    yield f"So they fare {'worse' if is_worse else 'better'}."
                return

    def closing(self, finding: Finding, beside: Sequence[Presenter]) -> list[Answer]:
        said = " ".join(stated_causes(self.result))
        if len(said) > _LONGEST_ACCOUNT:
            said = "The causal graph that was given is right. The report draws it."
        assumed = [Answer("What is assumed", "", said)] if said else []
        return [*self._scored(), *assumed, *super().closing(finding, beside)]

    def _scored(self) -> list[Answer]:
        """Names the score, and where it is a model's, the inputs that the attribute affects."""
        nodes = CAUSAL_NODES.records_in(self.result)
        roles = {row["node"]: row["role"] for row in nodes}
        arrows = CAUSAL_GRAPH.records_in(self.result)
        read = (row["cause"] for row in arrows if roles.get(row["effect"]) == "output")
        carriers = [name for name in dict.fromkeys(read) if roles.get(name) == "effect"]
        column = self.setup.get("score")
        said = f"The score is the column “{column}”." if column else "The score is the model's."
        if self._is_of_decisions:
            side = {
                "benefit": ", which helps a person",
                "burden": ", which counts against a person",
            }
            meaning = side.get(self.setup.get("positive_is") or "", "")
            said += (
                f" From {figure(self.setup['threshold'])} up, the decision is positive{meaning}."
            )
        if carriers:
            said += f" It rests on {listed(carriers)}, which a person's group may affect."
        return [Answer("What was tested", "", said)]

    def how_much(self, finding: Finding) -> Answer | None:
        facts = finding.facts
        if _row_judged(finding):
            figures = " ".join(person_figures(self.setup, finding.details))
            if figures and (side := self.setup.get("positive_is")):
                figures += f" A positive decision is a {side} to the person."
            return Answer("What was found for this person", "", figures or finding.summary)
        if facts and facts.second and self._is_of_decisions:
            cut_off = figure(self.setup["threshold"])
            detail = f"That is the change in how many score {cut_off} or more."
            return Answer(HOW_MUCH, sizes.of_gap(sizes.as_share(facts)), detail)
        if facts and facts.second:
            detail = (
                f"That is how a person's score as {name_of(facts.first.group)} compares, on "
                f"average, with their score as {name_of(facts.second.group)}. It is in points of "
                "the score."
            )
            return Answer(HOW_MUCH, sizes.of_gap(facts), detail)
        if facts and facts.metric == "affected_share":
            flips = (e for e in self.result.estimates if e.metric == "flipped_share" and e.value)
            own = [e.value for e in flips if e.group == facts.first.group and not e.stratum]
            detail = "That is the share whose result would change by more than is accepted."
            if len(own) == 1:
                detail += f" For about {in_hundred(own[0] or 0)} in 100, the decision would change."
            return Answer(HOW_MUCH, sizes.of_gap(facts), detail)
        return super().how_much(finding)

    def how_sure(self, finding: Finding) -> Answer:
        if not (doubt := _contradiction(finding)):
            return super().how_sure(finding)
        # The usual odds of a false verdict hold only under a true graph, so they are not quoted.
        detail = f"The result needs the account of causes to be right, and {doubt.text}."
        if finding.facts and (span := self.likely_range(finding, finding.facts)):
            detail += f" If that link does not matter, {lower_case(span)}"
        return Answer(HOW_SURE, "In doubt", detail)

    def likely_range(self, finding: Finding, facts: Facts) -> str:
        if _row_judged(finding):
            return ""
        return super().likely_range(
            finding, sizes.as_share(facts) if self._is_of_decisions else facts
        )

    def further(self, lead: Finding, beside: Sequence[Presenter]) -> list[str]:
        return [] if _row_judged(lead) else super().further(lead, beside)

"""The presenter of analyses that count who was given a yes-or-no decision."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand.core import metrics
from evenhand.core.results import Facts, Finding
from evenhand.core.vocabulary import is_nameless, side_suggested_by
from evenhand.core.wording import capitalised, figure, listed, percent, where
from evenhand.options import as_list
from evenhand.presenting import sizes
from evenhand.presenting.page import WHY, Answer, FirstPage
from evenhand.presenting.phrases import EVERYONE_ELSE, flag_phrase, how_often, the_group
from evenhand.presenting.presenter import Presenter

_ERROR_RATES = ("true_positive_rate", "false_positive_rate")
_OF_OUTCOMES = ("positive_predictive_value", metrics.AT_EQUAL_SCORE)
_OVERSTATED = "So their risk is overstated, which works against them."
_HIGHER_BAR = "So they have to be better than the others to be judged as good."
_CAUTION = (
    "Check this first: a decision that sounds like a {0} was counted as the {1} one. If it is "
    "a {0}, its groups are the wrong way round, and the audit must be run again."
)


class DecisionPresenter(Presenter):
    """Words findings as who got the decision more often, in the user's own names for it."""

    @property
    def is_burden(self) -> bool:
        return self.setup.get("positive_is") == "burden"

    @property
    def decisions(self) -> list[str]:
        return as_list(self.setup.get("selected") or self.setup.get("decision") or ())

    def decision_phrase(self, target: str | None = None, happened: bool = True) -> str:
        """The phrase for a positive decision, such as "were hired", or else for a negative one."""
        setup, were = self.setup, "were" if happened else "were not"
        if setup.get("stages") and target:
            return f"{'got' if happened else 'did not get'} from {target}"
        if setup.get("each_class") and target:
            return f"{were} given “{target}”"
        if setup.get("call") and not target:
            return f"{were} {setup['call']}"
        spec = target or next(iter(self.decisions), "")
        if target or not is_nameless(spec):
            return flag_phrase(spec, happened, setup.get("positive_labels", {}).get(spec, ()))
        if not spec and isinstance(threshold := setup.get("threshold"), int | float):
            return f"{were} given a high score ({figure(threshold)} or more)"
        return f"{were} {'flagged' if self.is_burden else 'selected'}"

    def outcome_phrase(self, happened: bool = True) -> str:
        """The phrase for an outcome, as it follows "people who"."""
        if called := self.setup.get("call_outcome"):
            return f"have {called}" if happened else f"have not {called}"
        if is_nameless(spec := str(self.setup.get("outcome") or "")):
            return f"had a {'positive' if happened else 'negative'} outcome"
        labels = self.setup.get("positive_labels", {}).get(spec, ())
        # An outcome is not done to a person: nobody "was repaid".
        return flag_phrase(spec, happened, labels, ("are recorded as", "are not recorded as"))

    def event(self, finding: Finding, metric: str) -> str | None:
        """What the metric counts, as it follows "people", if it counts decisions."""
        if metric not in ("favourable_rate", "selection_rate", "rejection_rate", *_ERROR_RATES):
            return None
        return self.decision_phrase(finding.target, metric != "rejection_rate")

    def measure(self, metric: str) -> str:
        if metric in _OF_OUTCOMES:
            return f"share who {self.outcome_phrase()}"
        return super().measure(metric)

    def subgroups(self, finding: Finding) -> list[str]:
        counted = {
            "true_positive_rate": [f"people who {self.outcome_phrase()}"],
            "false_positive_rate": [f"people who {self.outcome_phrase(False)}"],
            "positive_predictive_value": [f"people who {self.decision_phrase(finding.target)}"],
            metrics.AT_EQUAL_SCORE: ["people with the same score"],
        }
        metric = finding.worst.metric if finding.worst else ""
        if metric == metrics.AT_EQUAL_SCORE and self.setup.get("score") in self.stratum(finding):
            return super().subgroups(finding)
        return [*counted.get(metric, ()), *super().subgroups(finding)]

    def statement(self, finding: Finding, facts: Facts) -> str:
        event, first, second = self.event(finding, facts.metric), facts.first, facts.second
        if facts.metric in _OF_OUTCOMES and second:
            meaning = _OVERSTATED if self.is_burden else _HIGHER_BAR
            return f"{super().statement(finding, facts)} {meaning}"
        if not event or not second or first.value is None or second.value is None:
            return super().statement(finding, facts)
        among = self.among(finding)
        start = f"{among}those" if among else "people"
        others = the_group(second.group)
        others = others if second.group == EVERYONE_ELSE else f"those in {others}"
        return capitalised(
            f"{start} in {the_group(first.group)} {event} {how_often(first.value, second.value)} "
            f"{others}{sizes.both_values(facts)}."
        )

    def who(self, finding: Finding) -> Answer | None:
        """Where the headline names no gap, this must say why a rate of outcomes can be a harm."""
        usual, facts = super().who(finding), finding.facts
        is_open = facts and facts.may_be_chance and finding.verdict == "inconclusive"
        if not (usual and facts and is_open and facts.metric in _OF_OUTCOMES):
            return usual
        how = "overstate their risk" if self.is_burden else "understate their merit"
        return replace(usual, detail=f"{usual.detail} The system may {how}.")

    def how_much(self, finding: Finding) -> Answer | None:
        """Where the headline names no gap, this must say what the figures count."""
        usual, facts = super().how_much(finding), finding.facts
        is_named = facts and finding.verdict != "within" and not facts.may_be_chance
        if not usual or not facts or is_named:
            return usual
        is_outcome = facts.metric in _OF_OUTCOMES
        event = self.outcome_phrase() if is_outcome else self.event(finding, facts.metric)
        return replace(usual, short=f"{usual.short} {event}") if event else usual

    def caption(self, finding: Finding, facts: Facts) -> str:
        if event := self.event(finding, facts.metric):
            return capitalised(f"{self.among(finding)}those who {event}.")
        return super().caption(finding, facts)

    def headline(self, finding: Finding) -> str:
        is_clear = finding.verdict == "within"
        return f"{super().headline(finding)} {self.other_side if is_clear else ''}".strip()

    @property
    def conclusion(self) -> str:
        if self.result.verdict == "violation" or self.own_conclusion:
            return super().conclusion
        return f"{super().conclusion} {self.other_side}".strip()

    @property
    def other_side(self) -> str:
        """A sentence where the side of the decision that was not judged is beyond the limit."""
        for finding in self.result.findings:
            if noted := finding.details.get("other_side"):
                is_positive = noted["metric"] == "selection_rate"
                # "Were not hired twice as often" would read as a denial.
                refused = "were spared" if self.is_burden else "got the worse decision"
                event = self.decision_phrase(finding.target) if is_positive else refused
                first, second = noted["rates"]
                scope = f"{where(noted['stratum'])}," if noted["stratum"] else ""
                return (
                    f"But{scope} people in {the_group(noted['group'])} {event} "
                    f"{how_often(first, second)} those in {the_group(noted['reference'])} "
                    f"({percent(first)} against {percent(second)}), which was not judged."
                )
        return ""

    def further(self, lead: Finding, beside: Sequence[Presenter]) -> list[str]:
        is_open = lead.verdict in ("inconclusive", "undefined")
        return [*super().further(lead, beside), self.other_side if is_open else ""]

    def first_page(self, beside: Sequence[Presenter] = ()) -> FirstPage | None:
        if (page := super().first_page(beside)) is None:
            return None
        sides = ("benefit", "worse") if self.is_burden else ("harm", "better")
        caution = _CAUTION.format(*sides) if self.seems_turned else ""
        return replace(page, better_side=self.better_side, caution=caution)

    def closing(self, finding: Finding, beside: Sequence[Presenter]) -> list[Answer]:
        if finding.verdict != "violation":
            return super().closing(finding, beside)
        following = [each for each in beside if each.has_same_people(self)]
        reasons = filter(None, (each.explanation_for(self, finding) for each in following))
        remedies = filter(None, (each.remedy_for(self, finding) for each in following))
        why = next(reasons, None) or self.why(finding)
        steps = next(remedies, None) or super().closing(finding, beside)
        return [Answer(WHY, "", why), *steps] if why else steps

    def why(self, finding: Finding) -> str:
        """What this result alone says of the cause of a violation, if anything."""
        if strata := self.setup.get("strata"):
            return (
                f"The gap remains within the same value, or band, of {listed(list(strata))}. "
                "Differences inside a band, or anything else, may still account for it."
            )
        echoes = (echo for first, later in self.violations if first is finding for echo in later)
        own = (each.worst for each in echoes if each.attributes == finding.attributes)
        if any(gap and gap.metric in _ERROR_RATES for gap in own):
            return (
                f"The groups may differ in how many {self.outcome_phrase()}. That does not explain "
                "it all, since a gap also shows among people who are alike in that."
            )
        return ""

    @property
    def better_side(self) -> str:
        """A sentence on which decision was counted as the better one."""
        if not self.decisions and self.setup.get("threshold") is None:
            return ""
        is_several = self.setup.get("each_class") or len(self.decisions) > 1
        who = "got a yes" if is_several else self.decision_phrase()
        return f"Those who {who} are counted as {'worse' if self.is_burden else 'better'} off."

    @property
    def seems_turned(self) -> bool:
        """Whether the user's names suggest that the worse decision was counted as the better."""
        names = [self.setup["call"]] if self.setup.get("call") else self.decisions
        if self.setup.get("each_class"):
            names = [finding.target for finding in self.result.findings if finding.target]
        other = "benefit" if self.is_burden else "burden"
        return any(side_suggested_by(name) == other for name in names)

    def has_same_decision(self, other: Presenter, *, any_threshold: bool = False) -> bool:
        def decided_by(each: Presenter) -> list[object]:
            names = [
                "score",
                "model",
                "selected",
                "stages",
                *([] if any_threshold else ["threshold"]),
            ]
            scored = [each.setup.get(name) or None for name in names]
            return as_list(each.setup.get("decision") or ()) or scored

        return decided_by(self) == decided_by(other)

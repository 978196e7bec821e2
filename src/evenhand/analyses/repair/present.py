"""A repair in plain words: the rule, who gains and loses by it, and what it costs."""

from collections.abc import Sequence
from functools import cached_property

import msgspec

from evenhand.core.results import Finding
from evenhand.core.tables import CUT_OFFS, FRONTIER, GAINS
from evenhand.core.wording import (
    capitalised,
    listed,
    lower_case,
    one_in,
    people,
    percent,
    whole_count,
)
from evenhand.presenting import Answer, Bar, Chart, DecisionPresenter, FirstPage, Presenter
from evenhand.presenting.findings import among, in_order
from evenhand.presenting.page import HOW_SURE, TO_DO
from evenhand.presenting.phrases import IF_CAUSES, as_fitted, in_hundred

LEVELS_DOWN, REVERSES, NO_RULE = "levels_down", "rule_reverses", "no_rule"
ORIGINAL_FINDING = "original_finding"
_MOST_CUT_OFFS = 6
_IN_USE = {
    "violation": "That is shown to be beyond the accepted limit.",
    "inconclusive": "That is not shown to be inside the accepted limit, or beyond it.",
    "within": "That is inside the accepted limit already.",
}
_LAWFUL = (
    "Ask counsel whether it may be used: some laws forbid a rule that looks at a person's group."
)
_TRY = "Try it on new cases, and go on auditing it."


def _question(presenter: Presenter) -> tuple[str, str | None]:
    """A result of the first release records none, and judged the favourable ratio alone."""
    return presenter.setup.get("ratio_of") or "favourable", presenter.setup.get("judge_by")


class _OfTheRule(DecisionPresenter):
    """The rule has cut-offs of its own, so its decision cannot be named by the old threshold."""

    def decision_phrase(self, target: str | None = None, happened: bool = True) -> str:
        return f"got the {'worse' if self.is_burden == happened else 'better'} decision"


class RepairPresenter(DecisionPresenter):
    is_proposal = True

    @property
    def _groups(self) -> str:
        return listed(list(self.setup["group"]))

    @property
    def provisos(self) -> str:
        return super().provisos + as_fitted(self.setup.get("fit"))

    @property
    def better_side(self) -> str:
        return "" if self.setup.get("predicts") else super().better_side

    def advice(self, finding: Finding) -> str:
        if not self.setup.get("chosen_rule"):
            return super().advice(finding)
        lawful = "" if self.setup["method"] == "alternatives" else _LAWFUL
        return f"{lawful} {finding.next_step or _TRY}".strip()

    @property
    def own_conclusion(self) -> str:
        return self.headline(self.lead) if self.lead else ""

    def headline(self, finding: Finding) -> str:
        fails = self._original and self._original.verdict == "violation"
        if not self.setup.get("chosen_rule"):
            none = f"No rule was found that is shown to meet the limits by {self._groups}."
            return f"The decisions in use are beyond the accepted limits. {none}" if fails else none
        scope = self.provisos + among(self.result.findings)
        scope += IF_CAUSES if self.setup["method"] == "residuals" else ""
        shown = f"meet the limits by {self._groups}{scope}"
        if self.result.verdict != "within":
            shown = f"be fairer than the one in use, but not to meet the limits by {self._groups}"
        said = [f"A proposed rule, which is not in use yet, is shown to {shown}."]
        if any(each.code == LEVELS_DOWN for each in self.result.messages):
            said.append("It does that by favouring fewer people.")
        if fails:
            said.append("The decisions in use remain beyond the accepted limits.")
        return " ".join(said)

    def first_page(self, beside: Sequence[Presenter] = ()) -> FirstPage | None:
        if (finding := self.lead) is None:
            return None
        if not self.setup.get("chosen_rule"):
            answers = [*self._gap_now(), *self._why_there_is_no_rule(finding)]
            return FirstPage(headline=self.headline(finding), answers=answers, basis=self.basis)
        error = "gives a rule that then fails on similar people"
        if self.result.verdict != "within":
            error = "calls a rule fairer when it is not"
        sure = f"At most about 1 repair in {one_in(self.setup['level'])} {error}."
        found = [self._who_gains(), self._accuracy(), Answer(HOW_SURE, "Confident", sure)]
        found += [*self._gap_now(), self._gap_with_rule(finding)]
        found += [Answer("The rule", "", self._rule()), Answer(TO_DO, "", self.advice(finding))]
        return FirstPage(
            headline=self.headline(finding),
            answers=[*filter(None, found)],
            chart=self._chart(),
            further=self._notes(finding),
            better_side=self.better_side,
            basis=self.basis,
        )

    def _why_there_is_no_rule(self, lead: Finding) -> list[Answer]:
        """A fault in the table comes before a failed search, since more people would not help."""
        obstacles = [
            (f, c) for f in in_order(self.result.findings) for c in f.caveats if c.rules_out
        ]
        obstacles.sort(key=lambda pair: pair[1].code == NO_RULE)
        why = "The best rule that was found is audited below."
        if obstacles:
            lead, obstacle = obstacles[0]
            why = f"{capitalised(obstacle.text)}."
        why += " A fairer rule may still exist."
        return [Answer("Why there is no rule", "", why), Answer(TO_DO, "", self.advice(lead))]

    @cached_property
    def _original(self) -> Finding | None:
        """The gravest finding on the decisions in use, if the repair was given any."""
        stored = self.setup.get(ORIGINAL_FINDING)
        return msgspec.convert(stored, Finding) if stored else None

    def _gap_now(self) -> list[Answer]:
        original = self._original
        if not original or not original.facts or original.verdict not in _IN_USE:
            return []
        said = f"{self.statement(original, original.facts)} {_IN_USE[original.verdict]}"
        return [Answer("The gap now", "", said)]

    def _gap_with_rule(self, finding: Finding) -> Answer | None:
        if not finding.facts or not self.event(finding, finding.facts.metric):
            return None
        said = lower_case(_OfTheRule(self.result).statement(finding, finding.facts))
        span = self.likely_range(finding, finding.facts)
        return Answer("The gap with the rule", "", f"When it was tried, {said} {span}".strip())

    def _who_gains(self) -> Answer | None:
        if not (gains := GAINS.records_in(self.result)):
            return None
        most = max(gains, key=lambda row: row["people_gaining"])
        if not most["people_gaining"]:
            return Answer("Who gains most", "Nobody", self._moves())
        return Answer("Who gains most", most["group"], self._moves())

    def _moves(self) -> str:
        if not (rows := GAINS.records_in(self.result)):
            return ""
        tested, gain, lose = (
            sum(row[name] for row in rows) for name in ("people", "people_gaining", "people_losing")
        )
        gained = f"about {people(gain)}" if gain else "nobody"
        lost = f"about {whole_count(lose)}" if lose else "nobody"
        most = max(rows, key=lambda row: row["people_losing"])
        whose = f" ({most['people_losing']:,} of them in {most['group']})" if lose else ""
        # A refitted model is tested on a held-out part, and these counts are of that part alone.
        return (
            f"Of the {people(tested)} it was tested on, {gained} would gain the better decision, "
            f"and {lost} would lose it{whose}."
        )

    def _accuracy(self) -> Answer | None:
        if said := self.setup.get("accuracy"):
            return Answer("How well it predicts", "", said)
        right = {row["role"]: row["accuracy"] for row in FRONTIER.records_in(self.result)}
        if not right.get("chosen"):
            return None
        old = f", against {percent(right['original'])} now" if right.get("original") else ""
        detail = f"That share of its decisions matched what really happened{old}."
        return Answer("How often it is right", percent(right["chosen"]), detail)

    def _rule(self) -> str:
        if self.setup["method"] == "alternatives":
            return (
                "The model, fitted again, with one cut-off for everyone. It is not given a "
                f"person's {self._groups}, though other columns may reveal that."
            )
        if self.setup["method"] == "residuals":
            return f"A new formula, from which the stated effects of {self._groups} are taken out."
        cuts = CUT_OFFS.records_in(self.result)
        scores = capitalised(self.setup.get("positive_side") or "high")
        side = f"{scores} scores get the {'worse' if self.is_burden else 'better'} decision."
        if any(row.get("chance_by_lot") for row in cuts):
            return f"Cut-offs by group, and a lottery for some people. The report has both. {side}"
        shown = "; ".join(f"{row['group']}: {row['cut_off']}" for row in cuts[:_MOST_CUT_OFFS])
        more = "; the report has the rest" if len(cuts) > _MOST_CUT_OFFS else ""
        return f"A cut-off of the score for each group. {shown}{more}. {side}"

    def _chart(self) -> Chart | None:
        gains = [row for row in GAINS.records_in(self.result) if row["favoured_before"] is not None]
        shares = {
            # The sentences count those who are given a burden, and so the chart does too.
            f"{row['group']}, {when}": 1 - row[column] if self.is_burden else row[column]
            for row in sorted(gains, key=lambda row: row["favoured_before"])[:3]
            for when, column in (("now", "favoured_before"), ("with the rule", "favoured_after"))
        }
        bars = [Bar(name, share, f"{in_hundred(share)} in 100") for name, share in shares.items()]
        side = "worse" if self.is_burden else "better"
        return (
            Chart(f"Of everyone in a group, those who get the {side} decision.", bars)
            if bars
            else None
        )

    def _notes(self, finding: Finding) -> list[str]:
        said = [each.text for each in self.result.messages if each.code in (LEVELS_DOWN, REVERSES)]
        if other_side := _OfTheRule(self.result).other_side:
            said.append(
                f"With the rule, the limit is met on one side of the decision. {other_side}"
            )
        if asked := dict.fromkeys(filter(None, map(self.question, self.result.findings))):
            said.append(f"The limits are on this alone: {' '.join(asked)}")
        is_parity = finding.criterion == "demographic_parity"
        if self.setup.get("adverse_only"):
            said.append("A group may fare better than the reference by any amount.")
        if self.is_burden and is_parity and "ratio_of" not in self.setup:
            said.append("It was made for the share who are spared, and not for those who are not.")
        return [*said, "The verdict is on the proposed rule, and not on the one in use."]

    def remedy_for(self, audit: Presenter, finding: Finding) -> list[Answer]:
        names = ["positive_is", "strata"]
        if self.setup.get("reference"):  # With none, a repair covers every pair.
            names.append("reference")
        if finding.criterion != "demographic_parity":
            names.append("outcome")
        is_same = all(self.setup.get(name) == audit.setup.get(name) for name in names)
        passed = (each for each in self.result.findings if each.verdict == "within")
        met = [each for each in passed if _asked(each) == _asked(finding)]
        if not (met and self.setup.get("chosen_rule") and is_same):
            return []
        if _question(self) != _question(audit):
            return []
        # An audit's threshold always selects the high scores.
        is_turned = self.setup.get("positive_side") == "low" and not self.setup["decision"]
        moves = self._moves() if self.has_same_decision(audit) and not is_turned else ""
        found = f"A rule was found that meets this limit{among(self.result.findings)}."
        rule = Answer("A fairer rule", "", " ".join(filter(None, [found, self._rule(), moves])))
        return [rule, Answer(TO_DO, "", self.advice(met[0]))]


def _asked(finding: Finding) -> tuple[object, ...]:
    return finding.criterion, finding.attributes, finding.tolerance

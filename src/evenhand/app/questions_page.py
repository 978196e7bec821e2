"""The Questions page: what a yes means to a person, the limits, and the analyses that follow."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from evenhand.analyses.registry import ANALYSES
from evenhand.app.fields import Field, FormSection, declared_fields, fields_of, keywords_of
from evenhand.app.jobs import NO_LAW, Job
from evenhand.app.runs import PlannedAnalysis
from evenhand.app.store import Choices
from evenhand.core.errors import BadOptionsError
from evenhand.core.vocabulary import participle_in, side_suggested_by
from evenhand.core.wording import capitalised, spoken
from evenhand.data.where import narrowed, one_of_these
from evenhand.profiles import load_profile
from evenhand.workflows.advise import advise
from evenhand.workflows.questions import QUESTIONS, InterviewQuestion
from evenhand.workflows.recognising import TableProfile

_LIMITS = {
    "min_ratio": "The lowest accepted ratio",
    "tolerance": "The largest accepted gap",
    "level": "How sure to be",
    "min_size": "The smallest group to judge",
    "primary": "The groups that matter most",
}
_OF_PROFILES = {
    "exclude_small": "New York: leave out categories of under 2%",
    "justification": "The justification to print",
}
_USUAL_PAY_GAP, _FEWEST_SHOWN = "5%", "5"


@dataclass(frozen=True)
class QuestionsPage:
    """The page that asks what a yes means, and for the limits."""

    job: Job
    look: TableProfile
    common: Mapping[str, Any]
    """The options that the earlier pages came to."""
    choices: Choices

    def sections(self) -> Iterator[FormSection]:
        fields = [*self._side(), *self._interview(), *self._document(), *self._words()]
        if self.job.is_over_time:
            (period,) = declared_fields(ANALYSES["monitor"].options, {"period": "Count by"})
            fields.append(replace(period, default=["month"]))
        if fields:
            yield FormSection("What matters here", fields)
        yield FormSection("Limits and further choices", self._limits(), folded=bool(fields))

    @cached_property
    def _yes(self) -> str:
        """What counts as a yes, as the command would be told."""
        decision = self.common.get("decision") or self.common.get("selected") or ""
        if isinstance(decision, str):
            return decision
        return next(f"{column}={','.join(values)}" for column, values in decision.items())

    @property
    def _has_no_cut_off(self) -> bool:
        return "score" in self.common and not self._yes and "threshold" not in self.common

    @property
    def _is_settled(self) -> bool:
        """Whether the job says what a yes is to a person, and the table's words do not deny it."""
        return bool(self.job.side) and side_suggested_by(self._yes) in (self.job.side, None)

    def _side(self) -> list[Field]:
        if self._is_settled or "stages" in self.common:
            return []
        answers = {"benefit": "Good: people want it, as a loan or a job"}
        answers["burden"] = "Bad: they do not want it, as a fraud flag or a layoff"
        seems: str | None
        if self._yes:
            subject, seems = (
                f"a yes ({self._yes.replace('=', ': ', 1)})",
                side_suggested_by(self._yes),
            )
        else:
            score = self.common["score"]
            subject, seems = f"a high “{score}”", self.look.high_scores.get(score)
        question = f"Is {subject} good or bad for the person?"
        help = f"You said that it means “{self.job.done}”, but it does not sound so."
        # The wrong side turns every finding round, so it is never assumed.
        field = Field("positive_is", question, "radios", answers, must_answer=True)
        return [
            replace(field, help=help) if self.job.side else replace(field, proposal=seems or "")
        ]

    def _interview(self) -> list[Field]:
        """The questions by which `advise` chooses the criteria."""
        if self.job.side or self.job.is_over_time or "stages" in self.common:
            return []
        has_errors = "outcome" in self.common and not self._has_no_cut_off
        asked = {"law", *(["labels", "worst_error", "harmed"] if has_errors else [])}
        asked |= {"probabilities"} if has_errors and "score" in self.common else set()
        return [_question(each) for each in QUESTIONS if each.name in asked]

    def _document(self) -> list[Field]:
        offered = dict(self.job.documents)
        if not offered or len(self.common.get("stages", ())) > 1:
            return []
        field = Field("law", "Which document do you need?", "radios", offered, option="profile")
        if not self.job.is_of_decisions:
            return [replace(field, must_answer=True)]  # No country's pay report is the usual one.
        return [replace(field, default=[next(iter(offered))])]

    def _words(self) -> list[Field]:
        labels = {}
        if (self._yes or "threshold" in self.common) and not self._is_settled:
            labels["call"] = "People with a yes were…"
        if "outcome" in self.common:
            labels["call_outcome"] = "People whose outcome was yes have…"
        return declared_fields(ANALYSES[self.job.analysis].options, labels)

    def _limits(self) -> list[Field]:
        options = ANALYSES[self.job.analysis].options
        if not self.job.is_of_decisions:
            help = "It applies to people who are alike. Write an amount of pay, or a share: 5%."
            gap = Field("tolerance", _LIMITS["tolerance"], default=[_USUAL_PAY_GAP], help=help)
            labels = {"suppress_below": "Withhold figures on fewer people than"}
            labels |= {name: _LIMITS[name] for name in ("level", "min_size")}
            labels |= {"budget": "The most that raises may add up to"}
            fewest, *rest = declared_fields(options, labels)
            return [gap, replace(fewest, default=[_FEWEST_SHOWN]), *rest]
        has_profile = not self.job.is_over_time and "stages" not in self.common
        labels = _LIMITS | (_OF_PROFILES if has_profile else {})
        return declared_fields(options, labels, self.common["group"])

    def planned(self) -> tuple[list[PlannedAnalysis], str]:
        """The analyses to run, and why their criteria were chosen."""
        chosen = keywords_of(fields_of(self.sections()), self.choices)
        if self._side() and "positive_is" not in chosen:
            raise BadOptionsError("--positive-is needs an answer, since it says who fares worse")
        if self._is_settled and "stages" not in self.common:
            chosen["positive_is"] = self.job.side
            if self.job.call and not participle_in(self._yes):
                chosen["call"] = self.job.call
        answers = {q.name: chosen.pop(q.name) for q in QUESTIONS if q.name in chosen}
        found = {**self.common, **chosen}
        found |= {"positive_is": answers["positive_is"]} if "positive_is" in answers else {}
        found |= {"profile": law} if (law := answers.get("law", NO_LAW)) != NO_LAW else {}
        if not self.job.is_of_decisions:
            return [PlannedAnalysis.of("explain", _for_pay(found))], ""
        if self.job.is_over_time:
            # A watch spends little on any one period, so a steady gap shows sooner in an audit.
            whole = PlannedAnalysis.of("audit", found, "Over the whole time")
            return [PlannedAnalysis.of("monitor", found, "Period by period"), whole], ""
        if "stages" in found:
            return _funnel(found), ""
        if self._has_no_cut_off:
            can_audit = "outcome" in found or "profile" in found
            return [PlannedAnalysis.of("audit" if can_audit else "compare", found)], ""
        advice = advise(**{"labels": "none"} | answers)
        reasons = [
            f"{spoken(str(name)).capitalize()}. {why}"
            for name, why in advice.table("recommendations").rows
        ]
        audit = PlannedAnalysis.of("audit", found | {"criterion": list(advice.setup["criterion"])})
        return _with_controls(audit, found), "\n\n".join(reasons)


def _question(question: InterviewQuestion) -> Field:
    words = {
        answer: capitalised(
            meaning if meaning.startswith(answer) else f"{answer.replace('-', ' ')}: {meaning}"
        )
        if meaning
        else load_profile(answer).title
        for answer, meaning in question.choices.items()
    }
    option = "profile" if question.name == "law" else ""
    return Field(question.name, question.text, "radios", words, [question.default], option=option)


def _for_pay(found: dict[str, Any]) -> dict[str, Any]:
    """Variable pay and withheld figures belong to the reports that a law asks for."""
    idle = () if "profile" in found else ("variable_pay", "suppress_below")
    return {name: value for name, value in found.items() if name not in idle}


def _funnel(found: dict[str, Any]) -> list[PlannedAnalysis]:
    """A profile's tables are of one decision, so they are of the last stage."""
    stages = {name: value for name, value in found.items() if name != "profile"}
    if "profile" not in found:
        return [PlannedAnalysis.of("audit", stages)]
    whole = PlannedAnalysis.of("audit", as_one_decision(found), "From the first stage to the last")
    return [PlannedAnalysis.of("audit", stages, "Stage by stage"), whole]


def as_one_decision(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A funnel as a whole: whether a person reached the last stage."""
    found = dict(keywords)
    if stages := found.pop("stages", None):
        ((column, labels),) = stages[0].items()
        found["decision"] = {column: labels[-1:]}
    return found


def _with_controls(audit: PlannedAnalysis, found: dict[str, Any]) -> list[PlannedAnalysis]:
    """A lender's examination goes on to the decisions and prices of borrowers who are alike."""
    if "feature" not in found:
        return [audit]
    shared = {name: value for name, value in found.items() if name not in ("amount", "tolerance")}
    steps = [
        replace(audit, title="Approval rates"),
        PlannedAnalysis.of("explain", shared, "Underwriting"),
    ]
    if "amount" in found:
        decision = shared.pop("decision")
        if not isinstance(decision, str):
            decision = one_of_these(*next(iter(decision.items())))
        decision = f"not ({decision})" if found["positive_is"] == "burden" else f"({decision})"
        where = narrowed(shared.get("where"), decision)
        price = {"amount": found["amount"], "where": where, "positive_is": "burden"}
        steps.append(PlannedAnalysis.of("explain", shared | price, "Pricing"))
    return steps

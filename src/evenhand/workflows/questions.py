"""The questions of `advise`. Each is a prompt, a flag and a keyword."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evenhand.core.errors import quoted
from evenhand.judge.decisions.options import DecisionOptions
from evenhand.options import (
    OUTPUT_PATH,
    TEXT,
    many,
    one_of,
    option,
)
from evenhand.profiles import profiles_for


@dataclass(frozen=True)
class InterviewQuestion:
    """One question that `advise` asks, with its choices."""

    name: str
    text: str
    choices: dict[str, str] = field(default_factory=dict)
    """Each answer with its meaning, the default first; none for a free answer."""
    needs_labels: bool = False
    """Matters only where the outcomes can be trusted."""

    @property
    def default(self) -> str:
        return next(iter(self.choices))


QUESTIONS = (
    InterviewQuestion(
        "positive_is",
        "Is the positive decision a benefit or a burden?",
        {"benefit": "people want it, as a loan or a job", "burden": "they do not, as a fraud flag"},
    ),
    InterviewQuestion(
        "labels",
        "Can the recorded outcomes be trusted?",
        {
            "trusted": "they measure what matters, alike in every group",
            "doubtful": "they reflect past decisions, or are known only for those accepted",
            "none": "there are none",
        },
    ),
    InterviewQuestion(
        "worst_error",
        "Which error harms most?",
        {
            "both": "neither can be ignored",
            "false-negative": "a negative decision for someone whose outcome is positive",
            "false-positive": "a positive decision for someone whose outcome is negative",
        },
        needs_labels=True,
    ),
    InterviewQuestion(
        "harmed",
        "Whom does that error harm?",
        {"subjects": "the people decided on", "others": "those who act on the decision"},
        needs_labels=True,
    ),
    InterviewQuestion(
        "probabilities",
        "Will people read the scores as probabilities?",
        {"no": "only decisions are used", "yes": "a score is read as a level of risk or merit"},
    ),
    InterviewQuestion(
        "law",
        "Does a law prescribe a test?",
        {"none": "none that you know of", **dict.fromkeys(profiles_for("audit"), "")},
    ),
)
_ON_COLUMNS = {
    "group": "Which columns hold the groups to compare? Part them with commas.",
    "decision": "Which column holds the decision? Write COL=V to name its positive value.",
    "outcome": "Which column holds the true outcome?",
    "score": "Which column holds the score?",
    "threshold": "From which score upwards is the decision positive?",
}


def question_on_column(role: str, columns: Sequence[str]) -> InterviewQuestion:
    listing = f"The columns are {quoted(columns, most=60)}.\n" if role == "group" else ""
    return InterviewQuestion(role, listing + _ON_COLUMNS[role])


def _answer_to(name: str) -> Any:
    question = next(each for each in QUESTIONS if each.name == name)
    kind = one_of(*question.choices)
    if set(question.choices) == {"yes", "no"}:
        by_word = kind.parse
        words: dict[Any, str] = {True: "yes", False: "no"}
        kind = replace(kind, parse=lambda v: by_word(words[v] if isinstance(v, bool) else v))
    return option(None, kind, question.text)


@dataclass(frozen=True, kw_only=True)
class AdviseOptions(DecisionOptions):
    positive_is: str = _answer_to("positive_is")
    labels: str = _answer_to("labels")
    worst_error: str = _answer_to("worst_error")
    harmed: str = _answer_to("harmed")
    probabilities: str = _answer_to("probabilities")
    law: str = _answer_to("law")
    stakeholder: tuple[str, ...] = option((), many(TEXT), "Someone with a stake, for the plan.")
    save_plan: str | None = option(None, OUTPUT_PATH, "Write the starter plan here.")
    json: str | None = option(None, OUTPUT_PATH, "Write the advice as JSON; - is standard output.")

    @property
    def has_scores(self) -> bool:
        return bool(self.score) or self.model is not None

"""The four pages that set up an audit, and the options that their answers come to."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from evenhand.analyses.audit.options import AuditOptions
from evenhand.app.fields import Field, Section, declared_fields, keywords_of, same
from evenhand.app.looking import look_at, values_of
from evenhand.app.store import Audit
from evenhand.app.values import Values, columns_shown
from evenhand.core.errors import InputError
from evenhand.core.wording import capitalised, spoken
from evenhand.options import refuse_first
from evenhand.profiles import load_profile
from evenhand.workflows.advise import advise
from evenhand.workflows.questions import QUESTIONS, InterviewQuestion

STEPS = {"table": "The table", "columns": "Columns", "values": "Values", "questions": "Questions"}
_READING = {
    "sheet": "Sheet",
    "header_row": "The row of column names",
    "no_header": "There is no row of column names",
    "separator": "What parts the columns",
    "decimal": "The decimal mark",
    "encoding": "Text encoding",
    "member": "The file in a zip",
}
_ROWS = {
    "selected": "How many of them were chosen",
    "unique": "What identifies a person",
    "keep": "Which of a person's rows to keep",
    "where": "Only these rows",
    "date_format": "How dates are written",
    "strata": "Compare only people who have the same",
    "weight": "Survey weights",
    "cluster": "Rows that belong together",
}
_LIMITS = {
    "min_ratio": "The lowest accepted ratio",
    "tolerance": "The largest accepted gap",
    "level": "How sure to be",
    "min_size": "The smallest group to judge",
    "primary": "The groups that matter most",
}
_NEW_YORK = {
    "exclude_small": "New York: leave out categories of under 2%",
    "justification": "The justification to print",
}


class Setup:
    def __init__(self, audit: Audit) -> None:
        self.audit, self.choices = audit, audit.choices

    def sections(self, step: str) -> list[Section]:
        return list(getattr(self, f"_{step}")())

    def fields(self, step: str) -> list[Field]:
        return [each for section in self.sections(step) for each in section.fields]

    def _chosen(self, step: str) -> dict[str, Any]:
        return keywords_of(self.fields(step), self.choices)

    @cached_property
    def reading(self) -> dict[str, Any]:
        found = self._chosen("table")
        if second := self.audit.file("join"):
            return found | {"join": str(second)}
        return {name: value for name, value in found.items() if name not in ("on", "join_sheet")}

    @cached_property
    def look(self) -> dict[str, Any]:
        return look_at(self.audit, self.reading)

    @cached_property
    def roles(self) -> dict[str, Any]:
        return self._chosen("columns")

    def _table(self) -> Iterator[Section]:
        yield Section(
            "The table does not look right",
            declared_fields(AuditOptions, _READING),
            folded=True,
        )
        second = self.audit.about.get("join")
        upload = Field("join", "Second file", "file", help=f"Now: {second}" if second else "")
        key = Field("on", "The column that both files have", help="Such as an applicant's number.")
        lead = "Where demographics or outcomes are kept apart."
        sheet = declared_fields(AuditOptions, {"join_sheet": "Its sheet"})
        yield Section(
            "Add columns from a second file", [upload, key, *sheet], lead, folded=not second
        )

    def _columns(self) -> Iterator[Section]:
        columns, numeric, guesses = (self.look[part] for part in ("columns", "numeric", "guesses"))

        def one(role: str, label: str, among: list[str], help: str = "") -> Field:
            guess = str(guesses.get(role, ""))
            default = [name for name in among if name == guess or guess.startswith(f"{name}=")]
            return Field(role, label, "select", same(among), default[:1], help)

        groups = Field(
            "group",
            "Which columns say who people are?",
            "boxes",
            same(columns),
            guesses.get("group", ()),
            "Such as sex, race or age.",
        )
        yield Section(
            "Who, and what was decided",
            [
                groups,
                one("decision", "Which column holds the decision?", columns),
                one(
                    "outcome",
                    "Which column says how things turned out?",
                    columns,
                    "If any does: repaid, performed well.",
                ),
                one("score", "Which column holds a score?", numeric, "If any does."),
                Field(
                    "threshold",
                    "From which score upwards is the decision positive?",
                    help="Only where no column holds the decision.",
                ),
            ],
            "These are guessed from the columns' names. Check each.",
        )
        help = (
            "In place of a decision: the column that holds the furthest stage that each person "
            "reached, or a column for each stage."
        )
        stages = Field("stages", "Which columns hold the stages?", "boxes", same(columns), (), help)
        yield Section(
            "People go through several stages", [stages], folded=not stages.value(self.choices)
        )
        more = [one("count", "How many people each row stands for", numeric)]
        more += declared_fields(AuditOptions, _ROWS, columns)
        yield Section("Counts, repeated people and filters", more, folded="count" not in guesses)

    @cached_property
    def values(self) -> Values:
        labels = values_of(self.audit, self.reading, columns_shown(self.roles))
        return Values(self.roles, self.look["guesses"], labels)

    def _values(self) -> Iterator[Section]:
        return self.values.sections()

    def _questions(self) -> Iterator[Section]:
        roles = self.roles
        idle = {"labels", "probabilities"} if "outcome" not in roles else set()
        idle |= {"probabilities"} if "score" not in roles else set()
        idle |= {"positive_is", "law"} if "stages" in roles else set()
        fields = [
            self._question(each)
            for each in QUESTIONS
            if each.name not in idle and ("outcome" in roles or not each.needs_labels)
        ]
        labels = {} if "stages" in roles else {"call": "People with a yes were…"}
        labels |= (
            {"call_outcome": "People whose outcome was yes have…"} if "outcome" in roles else {}
        )
        if fields := fields + declared_fields(AuditOptions, labels):
            yield Section("What matters here", fields, "Your answers choose the tests.")
        asked = _LIMITS | ({} if "stages" in roles else _NEW_YORK)
        limits = declared_fields(AuditOptions, asked, roles.get("group", []))
        yield Section("Limits and further choices", limits, folded=bool(fields))

    def _question(self, question: InterviewQuestion) -> Field:
        words = {
            answer: capitalised(
                meaning if meaning.startswith(answer) else f"{answer.replace('-', ' ')}: {meaning}"
            )
            if meaning
            else load_profile(answer).title
            for answer, meaning in question.choices.items()
        }
        # The wrong side turns every finding round, so it is never assumed.
        default = [] if question.name == "positive_is" else [question.default]
        option = "profile" if question.name == "law" else ""
        return Field(question.name, question.text, "radios", words, default, option=option)

    def check_roles(self) -> None:
        roles = self.roles
        refuse_first(
            {
                "--group needs a column; choose at least one": "group" not in roles,
                "--decision needs a column, unless stages, or a score and its threshold, stand "
                "for it": not (
                    {"decision", "selected", "stages"} & roles.keys()
                    or {"score", "threshold"} <= roles.keys()
                ),
                **{
                    f"--{name} cannot go with stages; choose none here": "stages" in roles
                    for name in ("decision", "outcome", "score")
                    if name in roles
                },
            }
        )
        AuditOptions.parse(roles)

    def common(self) -> dict[str, Any]:
        """How the table is read, who is compared and what was decided."""
        self.check_roles()
        return self.reading | self.roles | self.values.keywords(self._chosen("values"))

    def audit_options(self) -> tuple[dict[str, Any], str]:
        """The keywords of the audit, and why its criteria were chosen."""
        found, chosen = self.common(), self._chosen("questions")
        if "stages" in found:
            return found | chosen, ""
        answers = {q.name: chosen.pop(q.name) for q in QUESTIONS if q.name in chosen}
        if "positive_is" not in answers:
            raise InputError("--positive-is needs an answer, since it says who fares worse")
        advice = advise(**{"labels": "none"} | answers)
        chosen |= {
            "criterion": list(advice.setup["criterion"]),
            "positive_is": answers["positive_is"],
        }
        chosen |= {} if answers.get("law", "none") == "none" else {"profile": answers["law"]}
        reasons = [
            f"{spoken(str(name)).capitalize()}. {why}"
            for name, why in advice.table("recommendations").rows
        ]
        return found | chosen, "\n\n".join(reasons)

"""The Columns page: the part that each column plays, as the look at the table proposes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evenhand.analyses.registry import ANALYSES
from evenhand.app.fields import (
    Control,
    Field,
    FormSection,
    declared_fields,
    fields_of,
    keywords_of,
    same,
)
from evenhand.app.jobs import Job
from evenhand.app.runs import PlannedAnalysis
from evenhand.app.store import Choices
from evenhand.core.errors import BadOptionsError, BadValueError
from evenhand.core.vocabulary import side_suggested_by
from evenhand.data.values.dates import readings
from evenhand.options import refuse_first
from evenhand.workflows.recognising import TableProfile

_SEVERAL = ("group", "strata", "feature", "stages")
_NUMBERS = ("score", "amount", "variable_pay")
_COUNTS = ("count", "selected", "others")
_JUDGED = ("decision", "outcome", "score", "amount", "variable_pay", *_COUNTS, "stages")
_HELP = {
    "group": "Such as sex, race or age.",
    "outcome": "If any does: whether a loan was repaid, say.",
    "score": "If any does.",
    "threshold": "Leave this empty if a column holds the decision, or if the score has no cut-off.",
    "strata": "If any do: the vacancy, unit or grade, say. People are then compared within each.",
    "feature": "If you choose any, the report also gives the gap between people alike in them.",
    "variable_pay": "If any does. It is used in the United Kingdom's and the European reports.",
    "id": "If you choose one, you can also download lists of the people affected.",
    "stages": "In place of a decision, choose the column that holds the furthest stage that each "
    "person reached, or a column for each stage.",
}
_ROWS = {
    "where": "Only these rows",
    "unique": "What identifies a person",
    "keep": "Which of a person's rows to keep",
    "date_format": "How dates are written",
    "strata": "Compare only people who have the same",
    "weight": "Survey weights",
    "cluster": "Rows that belong together",
}


@dataclass(frozen=True)
class ColumnsPage:
    """The page that asks which part each column plays."""

    job: Job
    look: TableProfile
    choices: Choices

    def sections(self) -> Iterator[FormSection]:
        asked = [self._field(role, words) for role, words in self.job.columns.items()]
        lead = "What is chosen here was guessed from the table. Check each answer."
        yield FormSection("What the columns hold", [f for f in asked if f.name != "stages"], lead)
        for stages in (each for each in asked if each.name == "stages"):
            yield self._folded("People go through several stages", [stages])
        counts = [self._field("count", "Which column says how many people a row stands for?")]
        if "decision" in self.job.columns:
            counts.append(self._field("selected", f"Which says how many of them {self._chosen}?"))
            counts.append(self._field("others", "With no total: which says how many were not?"))
        is_guessed = self._guesses.keys() & {"count", "others"}
        lead = "This table seems to hold counts of people." if is_guessed else ""
        yield self._folded("Each row stands for several people", counts, lead)
        if self.look.repeated:
            yield FormSection(
                "Some people have several rows", [self._repeats(self.look.repeated[0])]
            )
        more = {name: label for name, label in _ROWS.items() if name not in self.job.columns}
        fields = declared_fields(ANALYSES[self.job.analysis].options, more, self.look.columns)
        yield self._folded("Filters, weights and repeated people", fields)

    def _folded(self, title: str, fields: list[Field], lead: str = "") -> FormSection:
        """Nothing that is in force is out of sight."""
        return FormSection(
            title, fields, lead, not any(each.value(self.choices) for each in fields)
        )

    @property
    def _chosen(self) -> str:
        return f"were {self.job.done or 'chosen'}"

    def _field(self, role: str, question: str) -> Field:
        if role == "threshold":
            return Field(role, question, help=_HELP[role])
        is_number = role in (*_NUMBERS, *_COUNTS)
        among = self.look.numeric if is_number else self.look.columns
        control: Control = "boxes" if role in _SEVERAL else "select"
        guess = self._guesses.get(role, [])
        return Field(role, question, control, same(among), guess, _HELP.get(role, ""))

    @cached_property
    def _guesses(self) -> dict[str, list[str]]:
        """Those that suit the job. A layoff takes no column of hires for its decision."""
        job, look = self.job, self.look
        found = {role: look.columns_guessed(role) for role in (*job.columns, *_COUNTS)}
        if job.side and "decision" in found:
            fitting = [name for name, side in look.decisions.items() if side == job.side]
            found["decision"] = fitting[:1]
            if job.side == "burden" and found["others"]:
                found["selected"], found["others"] = found["others"], found["selected"]
            if (side_suggested_by("".join(found["selected"])) or "benefit") != job.side:
                found["selected"] = []
        if found.get("stages"):
            found |= {role: [] for role in ("decision", "outcome", "score", "strata")}
        if not job.is_of_decisions:
            found |= {"count": [], "group": look.columns_guessed("sex") or found["group"]}
        elif "amount" in found:
            found |= {"amount": [], "feature": []}  # Those are guesses about pay.
        taken = {n for role in ("group", "decision") for n in found.get(role, ())}
        found["strata"] = [name for name in found.get("strata", ()) if name not in taken]
        return {role: names for role, names in found.items() if names}

    def _repeats(self, column: str) -> Field:
        answers = {
            f"max:{name}": f"Only each person's row with the latest “{name}” counts"
            for name in self.look.dates[:2]
        }
        answers |= {
            "last": "Only each person's last row counts",
            "cluster": "Every row counts: each is another decision on the same person",
            "apart": "Every row counts: they are different people",
        }
        question = f"Some values of “{column}” occur more than once. Which rows count?"
        return Field(f"repeats/{column}", question, "radios", answers, must_answer=True)

    @cached_property
    def _answers(self) -> dict[str, Any]:
        return keywords_of(fields_of(self.sections()), self.choices)

    def keywords(self) -> dict[str, Any]:
        found = dict(self._answers)
        if (others := found.pop("others", None)) and "selected" in found:
            found.setdefault("count", f"{found['selected']}+{others}")
        for column in self.look.repeated[:1]:
            answer = found.pop(f"repeats/{column}", "apart")
            if answer == "cluster":
                found.setdefault("cluster", column)
            elif answer != "apart" and "unique" not in found:
                found |= {"unique": column, "keep": answer}
        return found

    def check(self) -> None:
        roles, asked = self._answers, self.job.columns
        decided = {"decision", "selected", "stages", "score"} & roles.keys()
        refuse_first(
            {
                "--group needs a column; choose at least one. If another file says who people are, "
                "go back to the table and add it": "group" not in roles,
                "--decision needs a column; choose one": "decision" in asked and not decided,
                "--amount needs a column; choose one": (
                    "decision" not in asked and "amount" not in roles
                ),
                "--time needs a column; choose one": "time" in asked and "time" not in roles,
                "--others goes with the number chosen, and in place of the total": (
                    "others" in roles and ("count" in roles or "selected" not in roles)
                ),
                "--feature needs a column of decisions, and this table has only how many were "
                "chosen; choose none here": {"feature", "selected"} <= roles.keys(),
                "--threshold is for a score; choose the score's column, or leave this empty": (
                    "threshold" in roles and "score" not in roles
                ),
                "--feature needs a column, since prices are compared between alike borrowers": (
                    {"decision", "amount"} <= roles.keys() and "feature" not in roles
                ),
                **{
                    f"--{name} cannot go with stages; choose none here, or no stages": (
                        "stages" in roles
                    )
                    for name in ("decision", "outcome", "score", "selected")
                    if name in roles
                },
            }
        )
        self._check_people(roles)
        self._check_parts(roles)
        PlannedAnalysis.of("audit", self.keywords()).parsed()

    def _check_people(self, roles: dict[str, Any]) -> None:
        for role in ("group", "strata", "feature"):
            for column in set(roles.get(role, ())) & set(self.look.identifiers):
                raise BadValueError(
                    f'--{role} cannot be "{column}", which tells people apart one by one; choose '
                    "columns that describe them"
                )
        if (time := roles.get("time")) and time not in self.look.dates:
            first = (row[self.look.columns.index(time)] for row in self.look.rows)
            if not any(map(readings, first)):
                raise BadValueError(f'--time needs the day of each decision, which "{time}" lacks')

    def _check_parts(self, roles: dict[str, Any]) -> None:
        """What is judged cannot also describe people, or be judged in two ways."""
        taken: dict[str, str] = {}
        for role in (*_JUDGED, "group", "strata", "feature"):
            given = roles.get(role, [])
            for column in [given] if isinstance(given, str) else given:
                if (first := taken.setdefault(column, role)) != role and (
                    {first, role} not in ({"decision", "score"}, {"strata", "feature"})
                ):
                    raise BadOptionsError(
                        f'--{role} cannot be "{column}", which is already the answer to --{first}'
                    )

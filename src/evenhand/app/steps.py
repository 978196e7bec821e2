"""The steps that set up an audit, what rests on what, and the plan that their answers come to."""

from functools import cached_property
from typing import Any

from evenhand.analyses.audit.options import AuditOptions
from evenhand.app.columns_page import ColumnsPage
from evenhand.app.fields import Field, FormSection, fields_of
from evenhand.app.jobs import GENERAL, JOBS
from evenhand.app.looking import look_of
from evenhand.app.questions_page import QuestionsPage
from evenhand.app.store import AuditFolder, Choices
from evenhand.app.table_page import TablePage
from evenhand.app.values_page import ValuesPage
from evenhand.workflows.preview import check_reading
from evenhand.workflows.recognising import TableProfile

STEPS = {
    "table": "The table",
    "columns": "Columns",
    "values": "Values",
    "questions": "Questions",
    "review": "Review",
}
_ON_A_YES = ("positive_is", "call", "worst_error", "harmed", "tolerance", "min_ratio")
_ON_AN_OUTCOME = ("call_outcome", "labels", "worst_error", "harmed")
_RESTING_ON = {
    "decision": _ON_A_YES,
    "selected": _ON_A_YES,
    "stages": _ON_A_YES,
    "threshold": ("positive_is", "call"),
    "score": ("threshold", "positive_is", "call", "probabilities"),
    "outcome": _ON_AN_OUTCOME,
    "amount": ("tolerance", "budget"),
    "group": ("primary",),
    "unique": ("keep",),
}
"""For each option, the answers that were given with its value in mind."""


class SetupWizard:
    """The pages that set up an audit, in the order in which they depend on each other."""

    def __init__(self, audit: AuditFolder) -> None:
        self.audit, self.choices = audit, audit.choices
        self.job = JOBS.get(audit.about.get("job", ""), GENERAL)
        self.data = str(audit.file("data"))

    def sections(self, step: str) -> list[FormSection]:
        return [] if step == "review" else list(getattr(self, step).sections())

    def fields(self, step: str) -> list[Field]:
        return fields_of(self.sections(step))

    @cached_property
    def table(self) -> TablePage:
        return TablePage(self.audit, self.choices)

    @cached_property
    def look(self) -> TableProfile:
        return look_of(self.audit, self.table.keywords())

    @cached_property
    def columns(self) -> ColumnsPage:
        return ColumnsPage(self.job, self.look, self.choices)

    @cached_property
    def values(self) -> ValuesPage:
        return ValuesPage(self.job, self.look, self.columns.keywords(), self.choices)

    @cached_property
    def questions(self) -> QuestionsPage:
        return QuestionsPage(self.job, self.look, self.common(), self.choices)

    def common(self) -> dict[str, Any]:
        """How the table is read, who is compared and what was decided."""
        self.columns.check()
        return self.table.keywords() | self.values.keywords()

    def check_rows(self) -> None:
        """Read the filter and the columns of numbers, so that a fault shows on their own page."""
        roles = self.columns.keywords()
        numbers = {name: column for name, column in roles.items() if name in ("score", "amount")}
        rows = ("where", "count", "selected", "weight", "unique", "keep", "date_format")
        if numbers or roles.keys() & set(rows):
            given = {name: roles[name] for name in rows if name in roles}
            check_reading(self.data, AuditOptions.parse(self.table.keywords() | given), numbers)

    def answer(self, step: str, sent: Choices, *, is_guided: bool) -> list[str]:
        """Keep a page's answers, and forget those that rested on a changed one.

        Returns the fields of this same page that were emptied for that reason.
        """
        fields = {each.name: each for each in self.fields(step)}
        changed = [n for n in sent if fields[n].value(sent) != fields[n].value(self.choices)]
        options = (fields[name].option or name for name in changed if name in self.choices)
        stale = {name for option in options for name in _RESTING_ON.get(option, ())}
        stale -= set(changed if is_guided else sent)
        answers = {name: v for name, v in (self.choices | sent).items() if name not in stale}
        self.audit.write("choices", answers)
        if changed:
            self.reopen(step)
        return [name for name in stale if any(sent.get(name, ()))]

    def reopen(self, step: str) -> None:
        """This step and the later ones must be confirmed again."""
        self.audit.update("confirmed", dict.fromkeys(list(STEPS)[list(STEPS).index(step) :], False))

    @property
    def next_step(self) -> str:
        """The first that has not been confirmed."""
        confirmed = self.audit.read("confirmed")
        return next(step for step in STEPS if not confirmed.get(step))

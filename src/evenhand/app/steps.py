"""The four pages that set up an audit, and the options that their answers come to."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles.profile import load_profile
from evenhand.app.fields import Field, Section, declared_fields, keywords_of
from evenhand.app.looking import look_at, values_of
from evenhand.app.store import Audit
from evenhand.data.values.words import TRUE_WORDS, YES_OR_NO, is_undisclosed, spelling_key
from evenhand.errors import InputError
from evenhand.options import refuse_first
from evenhand.wording import counted, spoken
from evenhand.workflows.advise import advise
from evenhand.workflows.questions import QUESTIONS

STEPS = {"table": "The table", "columns": "Columns", "values": "Values", "questions": "Questions"}
_READING = ("sheet", "header_row", "no_header", "separator", "decimal", "encoding", "member")
_ROWS = (
    "count",
    "selected",
    "unique",
    "keep",
    "where",
    "date_format",
    "strata",
    "weight",
    "cluster",
)
_LIMITS = (
    "min_ratio",
    "tolerance",
    "level",
    "min_size",
    "primary",
    "justification",
    "exclude_small",
)
_UNKNOWN, _ITSELF = "(unknown)", "(itself)"


def _same(names: Any) -> dict[str, str]:
    return {name: name for name in names}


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
            declared_fields(AuditOptions, _READING, ()),
            folded=True,
        )
        second = self.audit.about.get("join")
        upload = Field("join", "Second file", "file", help=f"Now: {second}" if second else "")
        key = Field("on", "The column that both files have", help="Such as an applicant's number.")
        lead = "Where demographics or outcomes are kept apart."
        sheet = declared_fields(AuditOptions, ["join_sheet"], ())
        yield Section(
            "Add columns from a second file", [upload, key, *sheet], lead, folded=not second
        )

    def _columns(self) -> Iterator[Section]:
        columns, numeric, guesses = (self.look[part] for part in ("columns", "numeric", "guesses"))

        def one(role: str, label: str, among: list[str], help: str = "") -> Field:
            guess = str(guesses.get(role, ""))
            default = [name for name in among if name == guess or guess.startswith(f"{name}=")]
            return Field(role, label, "select", _same(among), default[:1], help)

        groups = Field(
            "group",
            "Which columns say who people are?",
            "boxes",
            _same(columns),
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
        more = [one("count", "Count", numeric, "How many people each row stands for.")]
        more += declared_fields(AuditOptions, _ROWS[1:], columns)
        yield Section("Counts, repeated people and filters", more, folded="count" not in guesses)

    def _values(self) -> Iterator[Section]:
        roles, guesses = self.roles, self.look["guesses"]
        flags = {role: roles[role] for role in ("decision", "outcome") if role in roles}
        values = values_of(self.audit, self.reading, [*flags.values(), *roles.get("group", ())])
        for role, column in flags.items():
            name, labels = f"{role}/{column}", values[column]
            if labels is None:
                help = f"Write a condition, such as: {column} >= 90"
                yield Section(
                    f"The {role}",
                    [Field(name, f"When is the {role} positive?", help=help, option=role)],
                )
                continue
            named = str(guesses.get(role, "")).removeprefix(f"{column}=")
            is_plain = {*map(spelling_key, labels)} <= YES_OR_NO
            default = [
                v for v in labels if v == named or (is_plain and spelling_key(v) in TRUE_WORDS)
            ]
            question = f"Which values of “{column}” mean yes?"
            shown = {label: f"{label} ({counted(rows)})" for label, rows in labels.items()}
            yield Section(
                f"The {role}", [Field(name, question, "boxes", shown, default, option=role)]
            )
        for column in roles.get("group", ()):
            yield Section(f"Groups by {column}", list(self._labels(column, values[column])))

    def _labels(self, column: str, labels: dict[str, int] | None) -> Iterator[Field]:
        cuts = self.look["guesses"].get("bins", {}).get(column, ())
        if labels is None or cuts:
            default, help = (
                [",".join(f"{cut:g}" for cut in cuts)],
                "Numbers or dates, such as 25,45.",
            )
            yield Field(
                f"bins/{column}", "Cut into bands at", default=default, help=help, option="bins"
            )
            return
        for label, rows in labels.items():
            fates = {_ITSELF: "a group of its own"} if not is_undisclosed(label) else {}
            fates |= {_UNKNOWN: "unknown"}
            fates |= {
                f"={v}": f"the same as {v}" for v in labels if v != label and not is_undisclosed(v)
            }
            words = f"{label} ({counted(rows)}) is"
            yield Field(
                f"label/{column}/{label}",
                words,
                "select",
                fates,
                [next(iter(fates))],
                option="recode",
            )

    def _questions(self) -> Iterator[Section]:
        has_outcome, fields = "outcome" in self.roles, []
        for question in QUESTIONS:
            if not has_outcome and (
                question.needs_labels or question.name in ("labels", "probabilities")
            ):
                continue
            if question.name == "probabilities" and "score" not in self.roles:
                continue
            words = {
                answer: f"{answer.replace('-', ' ')}: {meaning}"
                if meaning
                else load_profile(answer).title
                for answer, meaning in question.choices.items()
            }
            option = "profile" if question.name == "law" else ""
            fields.append(
                Field(
                    question.name, question.text, "radios", words, [question.default], option=option
                )
            )
        call = Field(
            "call",
            "People with a positive decision were…",
            help="Such as hired, or flagged as high risk. The report uses your words.",
        )
        yield Section("What matters here", [*fields, call], "Your answers choose the tests.")
        groups = self.roles.get("group", [])
        yield Section(
            "Limits and further choices",
            declared_fields(AuditOptions, _LIMITS, groups),
            folded=True,
        )

    def check_roles(self) -> None:
        roles = self.roles
        refuse_first(
            {
                "--group needs a column; choose at least one": "group" not in roles,
                "--decision needs a column, unless a score and its threshold stand for it": not (
                    {"decision", "selected"} & roles.keys()
                    or {"score", "threshold"} <= roles.keys()
                ),
            }
        )
        AuditOptions.parse(roles)

    def common(self) -> dict[str, Any]:
        """How the table is read, who is compared and what was decided."""
        self.check_roles()
        found, chosen = self.reading | self.roles, self._chosen("values")
        for role in ("decision", "outcome"):
            if column := found.get(role):
                if not (positive := chosen.get(f"{role}/{column}")):
                    raise InputError(f"--{role} needs to know which values of its column mean yes")
                found[role] = positive if isinstance(positive, str) else {column: positive}
        found |= {"bins": {}, "missing": {}, "recode": {}}
        for column in found["group"]:
            if cuts := chosen.get(f"bins/{column}"):
                found["bins"][column] = cuts
            start = f"label/{column}/"
            fates = {name[len(start) :]: v for name, v in chosen.items() if name.startswith(start)}
            for label in fates:
                fate = _followed(label, fates)
                if fate == _UNKNOWN and not is_undisclosed(label):
                    found["missing"].setdefault(column, []).append(label)
                elif fate not in (label, _UNKNOWN):
                    found["recode"].setdefault(column, {})[label] = fate
        return found

    def audit_options(self) -> tuple[dict[str, Any], str]:
        """The keywords of the audit, and why its criteria were chosen."""
        chosen = self._chosen("questions")
        answers = {q.name: chosen.pop(q.name) for q in QUESTIONS if q.name in chosen}
        advice = advise(**{"labels": "none"} | answers)
        chosen |= {
            "criterion": list(advice.setup["criterion"]),
            "positive_is": answers["positive_is"],
        }
        chosen |= {} if answers["law"] == "none" else {"profile": answers["law"]}
        reasons = [
            f"{spoken(str(name)).capitalize()}. {why}"
            for name, why in advice.table("recommendations").rows
        ]
        return self.common() | chosen, "\n\n".join(reasons)


def _followed(label: str, fates: dict[str, str]) -> str:
    """Where a label ends up, if it is the same as one that is the same as another."""
    seen = [label]
    while (fate := fates.get(seen[-1], _ITSELF)).startswith("="):
        if fate[1:] in seen:
            return min(seen[seen.index(fate[1:]) :])
        seen.append(fate[1:])
    return _UNKNOWN if fate == _UNKNOWN else seen[-1]

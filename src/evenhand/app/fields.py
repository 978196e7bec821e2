"""Form fields, made from the declared options; and an error's place among them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from evenhand.app.store import Choices
from evenhand.core.errors import BadOptionsError, InputError
from evenhand.core.messages import options_in
from evenhand.options import Declared, Options

Control = Literal["text", "select", "row", "radios", "boxes", "switch", "file", "hidden"]
"""A `row` is a select on one line with its label, and with no empty choice of its own."""
_ADVISED = ("missing", "recode", "where")


@dataclass(frozen=True)
class Field:
    """One control of a form, and the option that it sets."""

    name: str
    label: str
    control: Control = "text"
    choices: Mapping[str, str] = field(default_factory=dict)
    """Each value that may be sent, with its words."""
    default: Sequence[str] = ()
    help: str = ""
    option: str = ""
    """The option that it sets, where that is not its name."""
    placeholder: str = ""
    must_answer: bool = False
    proposal: str = ""
    """The answer that the table suggests, where the user must give it or decline it."""
    takes_any: bool = False
    """Whether a program may send a value that is not among the choices."""

    def value(self, choices: Choices) -> list[str]:
        """What the form holds. A choice that is no longer on offer is dropped."""
        is_free = self.takes_any or not self.choices
        given = choices.get(self.name, list(self.default))
        if self.control == "row":  # It always shows one of its choices.
            given = given or list(self.default)
        return [each for each in given if each in self.choices or (each and is_free)]


@dataclass(frozen=True)
class FormSection:
    """Some fields under one heading."""

    title: str
    fields: Sequence[Field]
    lead: str = ""
    folded: bool = False


def fields_of(sections: Iterable[FormSection]) -> list[Field]:
    return [each for section in sections for each in section.fields]


def same(names: Iterable[str]) -> dict[str, str]:
    """Choices that are shown as they are sent."""
    return {name: name for name in names}


def labels_of(fields: Sequence[Field]) -> dict[str, str]:
    """The label that stands for each option. Where many fields set one, their page's name does."""
    named = {each.name: each.label for each in fields if each.label and not each.option}
    shared = {f.option: "Values" if "/" in f.name else f.label for f in fields if f.option}
    return shared | named | ({"missing": "Values"} if "recode" in shared else {})


class UnansweredError(BadOptionsError):
    def __init__(self, unanswered: Field) -> None:
        super().__init__("this needs an answer")
        self.field = unanswered


def check_answered(fields: Iterable[Field], choices: Choices) -> None:
    for each in fields:
        if each.must_answer and not any(each.value(choices)):
            raise UnansweredError(each)


def declared_fields(
    options: type[Options], labels: Mapping[str, str], columns: Sequence[str] = ()
) -> list[Field]:
    """Only options given a label are offered, and never one that names a file or runs code."""
    entries = {entry.name: entry for entry in options.declared() if not entry.refused}
    return [_field(entries[n], label, columns) for n, label in labels.items() if n in entries]


def _field(entry: Declared, label: str, columns: Sequence[str]) -> Field:
    kind = entry.kind
    assert not (kind.is_input or kind.is_output or kind.runs_code), entry.name
    control: Control = "switch" if kind.is_switch else "text"
    choices = {"on": label} if kind.is_switch else {}
    if offered := kind.choices or (columns if kind.metavar == "COL" else ()):
        control = "boxes" if kind.repeatable else "select"
        choices = {each: each.replace("_", " ") if kind.choices else each for each in offered}
    usual = "" if entry.default in (None, (), {}, False) else str(entry.default)
    # Help that names another option is written for the command line.
    help = "" if options_in(entry.help) else entry.help
    return Field(entry.name, label, control, choices, help=help, placeholder=usual)


def keywords_of(fields: Iterable[Field], choices: Choices) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for each in fields:
        if values := each.value(choices):
            one = True if each.control == "switch" else values[0]
            found[each.name] = values if each.control == "boxes" else one
    return found


def blamed(error: InputError | None, fields: Sequence[Field], choices: Choices) -> Field | None:
    """The first field whose option an error names, or else the first whose value it quotes."""
    if error is None:
        return None
    if isinstance(error, UnansweredError):
        return error.field
    by_option = {each.option or each.name: each for each in reversed(fields)}
    # Where several fields set one option, the first that is still blank is the one to mend.
    by_option |= {f.option: f for f in reversed(fields) if f.option and not any(f.value(choices))}
    by_value = {text: f for f in reversed(fields) if not f.option for text in f.value(choices)}
    by_value |= {f.name.removeprefix("bins/"): f for f in fields if f.option == "bins"}
    for each in (f for f in fields if f.control == "text"):  # A condition holds several names.
        typed = "".join(each.value(choices))
        by_value |= {m.value: each for m in error.mentions[:1] if m.value and m.value in typed}
    # Advice to mark or merge some values is about another field's column, which is the one shown.
    named = [m.option for at, m in enumerate(error.mentions) if not at or m.option not in _ADVISED]
    found = [by_option.get(option or "") for option in named]
    found += [by_value.get(each.value or "") for each in error.mentions]
    return next(filter(None, found), None)

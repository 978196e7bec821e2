"""Form fields, made from the declared options; and an error's place among them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from evenhand.app.store import Choices
from evenhand.core.errors import InputError
from evenhand.core.messages import options_in
from evenhand.options import Declared, Options

Control = Literal["text", "select", "row", "radios", "boxes", "switch", "file"]
"""A `row` is a select on one line with its label, and with no empty choice of its own."""


@dataclass(frozen=True)
class Field:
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

    def value(self, choices: Choices) -> list[str]:
        """What the form holds. A choice that is no longer on offer is dropped."""
        given = choices.get(self.name, list(self.default))
        return [each for each in given if each in self.choices or (each and not self.choices)]


@dataclass(frozen=True)
class Section:
    title: str
    fields: Sequence[Field]
    lead: str = ""
    folded: bool = False


def same(names: Iterable[str]) -> dict[str, str]:
    """Choices that are shown as they are sent."""
    return {name: name for name in names}


def labels_of(fields: Iterable[Field]) -> dict[str, str]:
    """The label that stands for each option on a screen."""
    return {each.option or each.name: each.label for each in fields}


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


def blamed(error: InputError, fields: Sequence[Field], choices: Choices) -> Field | None:
    """The first field whose option an error names, or whose value it quotes."""
    by_option = {each.option or each.name: each for each in reversed(fields)}
    # Where several fields set one option, the first that is still blank is the one to mend.
    by_option |= {f.option: f for f in reversed(fields) if f.option and not any(f.value(choices))}
    by_value = {text: f for f in reversed(fields) if not f.option for text in f.value(choices)}
    found = (
        by_option.get(each.option) if each.option else by_value.get(each.value or "")
        for each in error.mentions
    )
    return next(filter(None, found), None)

"""Form fields, made from the declared options; and an error's place among them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from evenhand.app.store import Choices
from evenhand.options import Declared, Options

Control = Literal["text", "select", "row", "radios", "boxes", "switch", "file"]
"""A `row` is a select on one line with its label, and with no empty choice of its own."""
_FLAG = re.compile(r"--([a-z]+(?:-[a-z]+)*)")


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


def in_words(text: str) -> str:
    """A message about flags, for a page that has fields in their place."""
    return _FLAG.sub(lambda found: f"“{found[1].replace('-', ' ')}”", text)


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
    # Help that names another flag is written for the command line.
    help = "" if "--" in entry.help else entry.help
    return Field(entry.name, label, control, choices, help=help, placeholder=usual)


def keywords_of(fields: Iterable[Field], choices: Choices) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for each in fields:
        if values := each.value(choices):
            one = True if each.control == "switch" else values[0]
            found[each.name] = values if each.control == "boxes" else one
    return found


def blamed(message: str, fields: Sequence[Field], choices: Choices) -> Field | None:
    """The field whose value an error quotes, or else the first whose option it names."""
    by_option = {each.option or each.name: each for each in reversed(fields)}
    # Where several fields set one option, the first that is still blank is the one to mend.
    by_option |= {f.option: f for f in reversed(fields) if f.option and not any(f.value(choices))}
    named = [
        by_option[n]
        for flag in _FLAG.findall(message)
        if (n := flag.replace("-", "_")) in by_option
    ]
    quoting = [
        each
        for text in re.findall('"([^"]+)"', message.partition(";")[0])
        for each in fields
        if text in each.value(choices) and not each.option
    ]
    is_about_flag = message.startswith(("--", "in --"))
    return next(iter(named + quoting if is_about_flag else quoting + named), None)

"""Declaring an option as a field, and the base class of every set of options."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self, TypeVar

from evenhand.core.errors import (
    BadOptionsError,
    BadValueError,
    InputError,
    NotFoundError,
    quoted,
    suggest,
)
from evenhand.core.messages import coded
from evenhand.options.kinds import Kind, as_list

Chosen = TypeVar("Chosen", bound="Options")


def refuse_first(problems: Mapping[str, object]) -> None:
    """Raise the first of these messages whose condition holds."""
    for message in (message for message, applies in problems.items() if applies):
        raise BadOptionsError(message)


def option(default: Any, kind: Kind, help: str) -> Any:
    """Declare a field of an Options class."""
    metadata = {"kind": kind, "help": help, "default": default}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=lambda: dict(default), metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Declared:
    """One option: its name, its kind of value, its help and its default."""

    name: str
    kind: Kind
    help: str
    default: Any
    refused: str | None = None
    """Why this set of options takes no value for it, though its name is kept."""
    idle: str | None = None

    @property
    def is_listed(self) -> bool:
        """Whether help shows it. One that is refused or idle is still accepted as it was."""
        return not (self.refused or self.idle)

    @property
    def said(self) -> str:
        """Its help, or else why it has no use here."""
        if self.idle:
            return f"Has no effect: {self.idle}."
        return f"Does not apply: {self.refused}." if self.refused else self.help

    def again(self) -> Any:
        """Declare the same option in another set."""
        return option(self.default, self.kind, self.help)

    @property
    def flag(self) -> str:
        return flag_of(self.name)

    def parse(self, value: Any) -> Any:
        try:
            return self.kind.parse(value)
        except InputError:
            raise
        except ValueError as error:
            is_short = isinstance(value, str | int | float | list | tuple | dict)
            shown = quoted(as_list(value)) if is_short else f"a {type(value).__name__}"
            raise BadValueError(f"{self.flag} cannot be {shown}; {error}") from error


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of every set of options. Sets combine by inheritance."""

    heading: ClassVar[str] = ""
    """The section of the help that lists the options which this class declares."""
    roles: ClassVar[tuple[str, ...]] = ()
    """The options that a first run needs. They come first in the help and in the signature."""
    example: ClassVar[str] = ""
    """The arguments of a command that runs in the project's folder."""
    refused: ClassVar[Mapping[str, str]] = {}
    """Inherited options that have no meaning here, each with the reason."""
    idle: ClassVar[Mapping[str, str]] = {}
    """Those that a release accepted, and so are accepted still, though they change nothing."""
    named: frozenset[str] = dataclasses.field(default=frozenset(), compare=False, repr=False)
    """The options that the user gave, even if only their defaults."""
    inherited: frozenset[str] = dataclasses.field(default=frozenset(), compare=False, repr=False)
    """Those that a plan gives to all its steps, of which some may have no use for them."""

    @classmethod
    @cache
    def declared(cls) -> tuple[Declared, ...]:
        """The options, those of the most specific class first."""
        fields = {field.name: field for field in dataclasses.fields(cls) if field.metadata}
        names = [name for base in cls.__mro__ for name in vars(base).get("__annotations__", ())]
        ordered = dict.fromkeys([*(name for name in names if name in fields), *fields])
        return tuple(
            Declared(
                name,
                **fields[name].metadata,
                refused=cls.refused.get(name),
                idle=cls.idle.get(name),
            )
            for name in ordered
        )

    @classmethod
    def sections(cls, *more: "type[Options]") -> dict[str, list[Declared]]:
        """The options that help lists, under their headings: the roles, and then by purpose."""
        headings = {
            name: vars(base)["heading"]
            for options in (cls, *more)
            for base in options.__mro__
            if vars(base).get("heading")
            for name in vars(base).get("__annotations__", ())
        }
        first, own = "Start with these", "More options" if cls.roles else "Options"
        found = {first: list(map(cls.entry, cls.roles)), own: []}
        for entry in (each for options in (*more, cls) for each in options.declared()):
            if entry.is_listed and entry.name not in cls.roles:
                found.setdefault(headings.get(entry.name, own), []).append(entry)
        return {heading: entries for heading, entries in found.items() if entries}

    @classmethod
    def entry(cls, name: str) -> Declared:
        return next(entry for entry in cls.declared() if entry.name == name)

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> Self:
        """Check and normalise keywords. None stands for the default."""
        declared = {entry.name: entry for entry in cls.declared()}
        for name in keywords:
            if name not in declared:
                message = f'there is no option "{name}"; {suggest(name, declared)}'
                raise NotFoundError(coded("no_such_option", message, option=name))
        values = {k: declared[k].parse(v) for k, v in keywords.items() if v is not None}
        named = (k for k, v in values.items() if not isinstance(v, bool | tuple | dict) or v)
        options = cls(**values, named=frozenset(named))
        for name in sorted(cls.refused.keys() & options.given().keys()):
            raise BadOptionsError(f"{flag_of(name)} does not apply here: {cls.refused[name]}")
        return options

    def taken_by(self, other: "type[Chosen]", **more: Any) -> "Chosen":
        """Another set of options, with the values of those that it shares with this one."""
        shared = {entry.name for entry in other.declared()}
        return other.parse({k: v for k, v in self.stated().items() if k in shared} | more)

    def refuse(self, names: Iterable[str], why: str) -> None:
        """For options that have no use beside the others that were given."""
        given = self.given()
        for name in (name for name in names if name in given):
            raise BadOptionsError(f"{flag_of(name)} {why}")

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = {
            entry.name: (getattr(self, entry.name), entry.default) for entry in self.declared()
        }
        return {
            name: value
            for name, (value, default) in values.items()
            if type(value) is not type(default) or value != default
        }

    def stated(self) -> dict[str, Any]:
        """The options that the user gave, even those that are at their defaults."""
        named = {name: getattr(self, name) for name in sorted(self.named)}
        return {name: value for name, value in named.items() if value is not None} | self.given()

    def unused(self) -> dict[str, str]:
        """The options that would change nothing beside the others, each with the reason."""
        return dict(self.idle)

    @property
    def needs_no_data(self) -> bool:
        """Whether these options ask for something that an analysis can do without a table."""
        return False

    def cautions(self) -> list[str]:
        """Warnings that the options alone give cause for."""
        return []

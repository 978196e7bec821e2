"""Options, each declared once: the keyword, the flag and the plan key all come from its field."""

import dataclasses
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self, TypeVar

from evenhand.core.errors import InputError, quoted, suggest
from evenhand.core.messages import coded
from evenhand.core.wording import in_full

Chosen = TypeVar("Chosen", bound="Options")


@dataclass(frozen=True)
class Kind:
    """How an option's value is read, from a flag's text or from a natural Python value.

    `parse` raises ValueError with what it expected; the caller adds the place and the value.
    """

    metavar: str
    parse: Callable[[Any], Any]
    repeatable: bool = False
    is_switch: bool = False
    choices: tuple[str, ...] = ()
    is_input: bool = False
    """Names a file that the run reads, which no output may replace."""
    is_output: bool = False
    runs_code: bool | Callable[[Any], bool] = False
    """Loads code or calls a service, which a plan alone may not ask for. A function says which of
    its values do."""
    accepts: str = "object"
    """The type of one value, as the functions' stubs give it."""
    names_column: bool = False
    """Names a column, in whose place a Python program may give the values themselves."""


def _text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("give text")
    return str(value)


def _column(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or value == "":
        raise ValueError("give the name of a column")
    return str(value)


def _column_with_values(value: Any) -> str:
    """`COL`, `COL=V,V`, or the same as `{"COL": ["V", "V"]}`."""
    if isinstance(value, Mapping) and len(value) == 1:
        ((column, values),) = value.items()
        return f"{column}={','.join(map(_quoted_if_needed, as_list(values)))}"
    return _column(value)


def _quoted_if_needed(value: Any) -> str:
    text = str(value)
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def _path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or value == "":
        raise ValueError("give the path of a file")
    return str(os.fspath(value))


def _switch(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError("give true or false")
    return bool(value)


def _path_or_object(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def refuse_first(problems: Mapping[str, object]) -> None:
    """Raise the first of these messages whose condition holds."""
    for message in (message for message, applies in problems.items() if applies):
        raise InputError(message)


def as_list(value: Any) -> list[Any]:
    """A list of the values, where one value may stand alone."""
    is_many = isinstance(value, list | tuple | set | frozenset | range) or (
        getattr(value, "ndim", 0) == 1
    )
    return list(value) if is_many else [value]


TEXT = Kind("TEXT", _text, accepts="str | float")
COLUMN = Kind("COL", _column, accepts="str | int", names_column=True)
COLUMN_WITH_VALUES = Kind(
    "COL[=V,V]", _column_with_values, accepts="str | int | Mapping[str, object]", names_column=True
)
SWITCH = Kind("", _switch, is_switch=True, accepts="bool")
INPUT_PATH = Kind("PATH", _path_or_object, is_input=True)
"""A file to read, or in Python the object that it would hold."""
OUTPUT_PATH = Kind("PATH", _path, is_output=True, accepts="StrPath")
CODE = Kind("REF", _path_or_object, is_input=True, runs_code=True)
"""A model, function or endpoint: a reference to it, or in Python the thing itself."""


def number(low: float = -math.inf, high: float = math.inf, *, exclusive: bool = False) -> Kind:
    """A finite number in a range; `exclusive` leaves out the ends."""

    def parse(value: Any) -> float:
        try:
            found = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            found = math.nan
        if math.isfinite(found) and (low < found < high if exclusive else low <= found <= high):
            return found
        above, below = ("above", "below") if exclusive else ("of at least", "at most")
        limits = [f"{w} {end:g}" for w, end in ((above, low), (below, high)) if math.isfinite(end)]
        raise ValueError(f"give a number {' and '.join(limits) or 'such as 0.5'}")

    return Kind("X", parse, accepts="SupportsFloat | str")


class Percent(float):
    """A limit that was given as `5%`. Its value is 0.05."""

    def __str__(self) -> str:
        return f"{in_full(100 * self)}%"


def or_percent(kind: Kind, *, relative: bool = False) -> Kind:
    """A number that may be written as a percentage. A `relative` one is kept as a `Percent`."""

    def parse(value: Any) -> float:
        if isinstance(value, Percent) or (isinstance(value, str) and value.strip().endswith("%")):
            share = kind.parse(round(number().parse(str(value).strip()[:-1]) / 100, 14))
            return Percent(share) if relative else float(share)
        return float(kind.parse(value))

    return dataclasses.replace(kind, parse=parse)


def whole_number(low: int = 0, high: int = 2**63 - 1) -> Kind:
    def parse(value: Any) -> int:
        text = str(value).strip().removesuffix(".0")
        text = text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", text) else text
        if text.removeprefix("-").isdecimal() and len(text) < 30 and low <= int(text) <= high:
            return int(text)
        most = f" and at most {high:,}" if high < 2**63 - 1 else ""
        raise ValueError(f"give a whole number of at least {low}{most}")

    return Kind("N", parse, accepts="SupportsInt | str")


def one_of(*choices: str) -> Kind:
    """One of a few names, in any letter case and with `-` or `_`."""

    def fold(name: Any) -> str:
        return str(name).strip().casefold().replace("-", "_").replace(" ", "_")

    def parse(value: Any) -> str:
        for choice in choices:
            if fold(choice) == fold(value):
                return choice
        raise ValueError(suggest(str(value), choices))

    metavar = "|".join(choices) if len(choices) < 5 else "NAME"
    return Kind(metavar, parse, choices=choices, accepts=f"Literal{list(choices)}")


def many(kind: Kind) -> Kind:
    """A repeatable option, held as a tuple without repeats."""

    def parse(value: Any) -> tuple[Any, ...]:
        items = [{k: v} for k, v in value.items()] if isinstance(value, Mapping) else as_list(value)
        parsed = [kind.parse(item) for item in items]
        return tuple(item for at, item in enumerate(parsed) if item not in parsed[:at])

    return dataclasses.replace(kind, parse=parse, repeatable=True)


def assignments(metavar: str = "COL=V", parse_value: Callable[[Any], Any] = str) -> Kind:
    """Repeatable `COL=V`, or a mapping, held as a dict."""

    def pairs(value: Any) -> Iterable[tuple[Any, Any]]:
        for item in as_list(value):
            if isinstance(item, Mapping):
                yield from item.items()
            elif isinstance(item, str) and "=" in item[1:]:
                name, _, text = item.partition("=")
                yield name.strip(), text.strip()
            else:
                raise ValueError(f"write it as {metavar}")

    def parse(value: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, item in pairs(value):
            parsed = parse_value(item)
            if found.setdefault(str(name), parsed) != parsed:
                raise ValueError(f'"{name}" is given twice; keep one')
        return found

    return Kind(metavar, parse, repeatable=True, accepts="str | Mapping[Any, object]")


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
            message = coded("bad_value", f"{self.flag} cannot be {shown}; {error}")
            raise InputError(message) from error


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
                raise InputError(coded("no_such_option", message, option=name))
        values = {k: declared[k].parse(v) for k, v in keywords.items() if v is not None}
        named = (k for k, v in values.items() if not isinstance(v, bool | tuple | dict) or v)
        options = cls(**values, named=frozenset(named))
        for name in sorted(cls.refused.keys() & options.given().keys()):
            message = f"{flag_of(name)} does not apply here: {cls.refused[name]}"
            raise InputError(coded("option_refused", message))
        return options

    def taken_by(self, other: "type[Chosen]", **more: Any) -> "Chosen":
        """Another set of options, with the values of those that it shares with this one."""
        shared = {entry.name for entry in other.declared()}
        return other.parse({k: v for k, v in self.stated().items() if k in shared} | more)

    def refuse(self, names: Iterable[str], why: str) -> None:
        """For options that have no use beside the others that were given."""
        given = self.given()
        for name in (name for name in names if name in given):
            raise InputError(coded("option_refused", f"{flag_of(name)} {why}"))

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


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    heading = "Output"

    json: str | None = option(
        None, OUTPUT_PATH, "Write the result as JSON; - is standard output, with nothing else."
    )
    html: str | None = option(None, OUTPUT_PATH, "Write the report, one offline HTML file.")
    show_people: bool = option(False, SWITCH, "Let individual people's rows appear in the report.")
    save_plan: str | None = option(None, OUTPUT_PATH, "Write a plan that repeats this run.")
    gate: bool = option(
        False,
        SWITCH,
        "Exit with 1 on a violation, and with 3 on an inconclusive or undefined finding. "
        "In Python, raise GateError.",
    )


@dataclass(frozen=True, kw_only=True)
class ConfidenceOptions(Options):
    heading = "Comparisons and intervals"

    level: float = option(
        0.95, number(0.5, 1, exclusive=True), "Confidence level of intervals and verdicts."
    )
    seed: int = option(0, whole_number(), "Seed for everything random.")
    adjust: str = option(
        "holm", one_of("holm", "bh"), "Adjust p-values by Holm or by Benjamini–Hochberg."
    )

    is_random: ClassVar[bool] = True
    """False where only --sample draws anything."""

    def unused(self) -> dict[str, str]:
        found = super().unused()
        if not self.is_random and not getattr(self, "sample", None):
            found["seed"] = "nothing is random without --sample"
        return found


@dataclass(frozen=True, kw_only=True)
class ComparisonOptions(ConfidenceOptions):
    """Which groups are compared with which."""

    heading = "Comparisons and intervals"

    reference: dict[str, str] = option(
        {}, assignments(), "Judge against this group. Without it, all pairs are judged."
    )
    depth: int = option(3, whole_number(1), "The most group columns in one intersection.")
    min_size: int = option(
        0, whole_number(), "Leave smaller groups out of verdicts. The result says so."
    )

    def unused(self) -> dict[str, str]:
        found = super().unused()
        if len(getattr(self, "group", ())) == 1:
            found["depth"] = "there is one --group, and so no intersection"
        return found


@dataclass(frozen=True, kw_only=True)
class PrimaryOptions(ComparisonOptions):
    heading = "Comparisons and intervals"

    primary: str | None = option(
        None,
        COLUMN,
        "The --group that you came to examine, chosen before seeing results. The first criterion "
        "then has almost the power on that column that it would have if it were tested alone.",
    )


# Analyses declare their limits themselves, since units and defaults differ between them.
TOLERANCE = or_percent(number(0), relative=True)
"""In the units of what is measured. An analysis of amounts reads it with `judge.Limit`."""
SHARE = MIN_RATIO = or_percent(number(0, 1))

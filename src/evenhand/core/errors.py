"""The errors that users see. Each message gives the place, the value found and the fix."""

import difflib
import functools
import importlib
import re
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import TYPE_CHECKING, ParamSpec, TypeVar

if TYPE_CHECKING:
    from evenhand.core.results import Result


P = ParamSpec("P")
R = TypeVar("R")

# Users' values in quotes, and commands in backticks, are matched so as to be left as they are.
_FLAG = re.compile(
    r'"[^"]*"|`[^`]*`|(?<![\w/.-])--(?P<flag>[a-z]+(?:-[a-z]+)*)\b(?![./]\w)'
    r'(?:(?:=| (?=[A-Z]+\b|-?\d|[^\s"]+=))(?P<value>"[^"]*"|[^\s";]*[^\s";,.:)]))?'
)


class InputError(ValueError):
    """Bad input or usage. The command prints the message and exits with 2."""


class GateError(AssertionError):
    """With `gate=True`, some finding is not `within`. `result` holds the whole result."""

    def __init__(self, message: str, result: "Result") -> None:
        super().__init__(message)
        self.result = result


def in_keywords(message: str) -> str:
    """A message with keywords for its flags: `--bins age=25` becomes `bins="age=25"`."""

    def reworded(found: re.Match[str]) -> str:
        flag, value = found["flag"], found["value"]
        if flag is None:
            return found[0]
        name = flag.replace("-", "_")
        if value is None:
            return f"`{name}`"
        is_bare = (value.isupper() and value.isalpha()) or re.fullmatch(r'-?[\d.]+|".*"', value)
        return f"{name}={value}" if is_bare else f'{name}="{value}"'

    return _FLAG.sub(reworded, message)


def naming_keywords(function: Callable[P, R]) -> Callable[P, R]:
    """For a public function, whose callers have no flags."""

    @functools.wraps(function)
    def public(*arguments: P.args, **keywords: P.kwargs) -> R:
        try:
            return function(*arguments, **keywords)
        except InputError as error:
            error.args = (in_keywords(str(error)),)
            raise

    return public


def quoted(values: Iterable[object], most: int = 8) -> str:
    """List values for a message: `"a", "b" and 3 more`."""
    texts = [str(value) for value in values]
    shown = ", ".join(f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"' for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """The end of a message: `did you mean "gender"?`, or else the choices."""
    names = list(choices)
    if not names:
        return "none is given"
    by_folded = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(wrong.casefold(), by_folded, n=1)
    if close:
        return f'did you mean "{by_folded[close[0]]}"?'
    return f"choose from {quoted(names, most=20)}"


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'{purpose} needs the "{extra}" extra ({error}); install it with: '
            f'pip install "evenhand[{extra}]"'
        ) from error

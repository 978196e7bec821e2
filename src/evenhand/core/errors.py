"""The errors that users see. Each message gives the place, the value found and the fix."""

import difflib
import functools
import importlib
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import TYPE_CHECKING, ParamSpec, Self, TypeVar

from evenhand.core.messages import Coded, Mention, in_keywords, mentions, options_in

if TYPE_CHECKING:
    from evenhand.core.results import Result


P = ParamSpec("P")
R = TypeVar("R")


class InputError(ValueError):
    """Bad input or usage. The command prints the message and exits with 2.

    Attributes
    ----------
    code
        The kind of error, such as "bad_file" or "no_such_column".
    arguments
        The facts that belong to that code.
    options
        The keywords of the options that the message concerns.
    reason
        The message, without the place in a plan or a file at which the error arose.
    """

    code = "bad_input"

    def __init__(self, message: str = "", *more: object) -> None:
        super().__init__(str(message), *more)
        self.code = message.code if isinstance(message, Coded) else self.code
        self.arguments = message.arguments if isinstance(message, Coded) else {}
        self.options = options_in(str(message))
        self.reason = str(message)
        self.mentions: list[Mention] = mentions(self.reason)

    def at(self, place: str) -> Self:
        """The same error, with the place at which it arose before its message."""
        self.args = (f"{place}: {self}",)
        return self


class BadOptionsError(InputError):
    """An option is missing, does not apply, or contradicts another."""

    code = "bad_options"


class BadValueError(InputError):
    """An option or an argument cannot take the value that it was given."""

    code = "bad_value"


class NotFoundError(InputError):
    """Something that was named, such as a group, a sheet or a metric, is not there."""

    code = "not_found"


class BadFileError(InputError):
    """A file is missing, is damaged, or is not in the format that it should be."""

    code = "bad_file"


class BadDataError(InputError):
    """The table can be read, but some of its values do not fit their role."""

    code = "bad_data"


class TooLittleDataError(InputError):
    """There are too few rows, groups or different values to begin the analysis."""

    code = "too_little_data"


class TooLargeError(InputError):
    """The work would pass a limit on size, such as that on the number of groups."""

    code = "too_large"


class BadGraphError(InputError):
    """A causal graph cannot be read, or does not fit the table."""

    code = "bad_graph"


class BadModelError(InputError):
    """A model or a function fails, returns what cannot be used, or is of an unsupported kind."""

    code = "bad_model"


class ProofError(InputError):
    """Some notation cannot be read, or a proof cannot be written from it."""

    code = "bad_proof"


class CannotWriteError(InputError):
    """An output, a cache or a state cannot be written."""

    code = "cannot_write"


class UnavailableError(InputError):
    """A package, a program or an engine is not installed, or cannot do this work."""

    code = "unavailable"


class GateError(AssertionError):
    """With `gate=True`, some finding is not `within`. `result` holds the whole result."""

    def __init__(self, message: str, result: "Result") -> None:
        super().__init__(message)
        self.result = result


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
        raise UnavailableError(
            f'{purpose} needs the "{extra}" extra ({error}); install it with: '
            f'pip install "evenhand[{extra}]"'
        ) from error

"""The errors that users see. Each message gives the place, the value found and the fix."""

import difflib
import functools
import importlib
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import TYPE_CHECKING, ParamSpec, TypeVar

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
        The kind of error, such as "no_such_column", or else "bad_input".
    arguments
        The facts that belong to that code.
    options
        The keywords of the options that the message concerns.
    reason
        The message, without the place in a plan at which the error arose.
    """

    def __init__(self, message: str = "", *more: object) -> None:
        super().__init__(str(message), *more)
        self.code = message.code if isinstance(message, Coded) else "bad_input"
        self.arguments = message.arguments if isinstance(message, Coded) else {}
        self.options = options_in(str(message))
        self.reason = str(message)
        self.mentions: list[Mention] = mentions(self.reason)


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
        raise InputError(
            f'{purpose} needs the "{extra}" extra ({error}); install it with: '
            f'pip install "evenhand[{extra}]"'
        ) from error

"""Turns each analysis into its public function, with a signature and a docstring."""

import inspect
import shlex
import textwrap
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from evenhand.analyses.registry import ANALYSES
from evenhand.analyses.running import Analysis
from evenhand.core.errors import naming_keywords
from evenhand.core.messages import in_keywords
from evenhand.core.results import Result
from evenhand.options import Declared, OutputOptions
from evenhand.workflows.outputs import enforce_gate, perform

_TYPES = {"": "bool", "X": "float", "N": "int", "PATH": "path", "REF": "model or reference"}
_DATA = """\
data : path, DataFrame or dict of arrays, optional
    The table. An option that names one of its columns may be given the values themselves, as an
    array or a Series, and then no table is needed."""
_RETURNS = """\
Returns
-------
Result
    Its `verdict` is "violation", "within", "inconclusive" or "undefined". Print it, look up its
    `findings`, or save a report with `.save("report.html")`."""


class _RolesFirst(inspect.Signature):
    """Holds every keyword, but prints only the roles, so that `help` begins with what matters."""

    __slots__ = ("shown",)
    shown: int

    def __str__(self) -> str:
        every = list(self.parameters.values())
        return str(inspect.Signature([*every[: self.shown], every[-1]], return_annotation=Result))

    def format(self, **_: Any) -> str:  # Python 3.13 calls this in place of __str__.
        return str(self)


@cache
def public_function(name: str) -> Callable[..., Result]:
    analysis = ANALYSES[name]

    @naming_keywords
    def function(data: Any = None, **keywords: Any) -> Result:
        result = perform(analysis, data, keywords)
        if keywords.get("gate"):
            enforce_gate(result)
        return result

    function.__signature__ = _signature(analysis)  # type: ignore[attr-defined]
    function.__name__ = function.__qualname__ = name
    function.__module__ = "evenhand"
    function.__doc__ = "\n\n".join(_docstring(analysis))
    return function


def _signature(analysis: Analysis) -> inspect.Signature:
    parameter, sections = inspect.Parameter, analysis.options.sections(OutputOptions)
    signature = _RolesFirst(
        [
            parameter("data", parameter.POSITIONAL_OR_KEYWORD, default=None),
            *(
                parameter(entry.name, parameter.KEYWORD_ONLY, default=entry.default)
                for entries in sections.values()
                for entry in entries
            ),
            parameter("options", parameter.VAR_KEYWORD),
        ],
        return_annotation=Result,
    )
    signature.shown = 1 + len(analysis.options.roles)
    return signature


def _docstring(analysis: Analysis) -> Iterator[str]:
    """In NumPy's style, but with the example before the long list of other parameters."""
    options = analysis.options
    question, *paragraphs = in_keywords(analysis.description).split("\n\n")
    yield from (textwrap.fill(" ".join(text.split()), 96) for text in (question, *paragraphs))
    if options.example:
        yield f"Examples\n--------\n>>> result = {_example_call(analysis)}"
    roles = map(options.entry, options.roles)
    yield "\n".join(["Parameters\n----------", _DATA, *map(_described, roles)])
    yield _RETURNS
    every = (entry for each in options.sections(OutputOptions).values() for entry in each)
    others = (_described(entry) for entry in every if entry.name not in options.roles)
    yield "\n".join(["Other Parameters\n----------------", *others])


def _described(entry: Declared) -> str:
    kind = entry.kind
    accepted = "column name or values" if kind.names_column else _TYPES.get(kind.metavar, "str")
    if kind.choices:
        accepted = "{" + ", ".join(f'"{choice}"' for choice in kind.choices) + "}"
    several = ", or a list of them" if kind.repeatable else ""
    default = f", default {entry.default!r}" if entry.default else ""
    help = textwrap.indent(textwrap.fill(in_keywords(entry.help), 92), "    ")
    return f"{entry.name} : {accepted}{several}{default}\n{help}"


def _example_call(analysis: Analysis) -> str:
    """The command's example as a call, so that one example serves both."""
    words = shlex.split(analysis.options.example)
    arguments = [] if words[0].startswith("--") else [f'"{words.pop(0)}"']
    given: dict[str, list[str]] = {}
    for flag, value in zip(words[::2], words[1::2], strict=True):
        is_number = value.replace(".", "").isdecimal()
        given.setdefault(flag[2:].replace("-", "_"), []).append(
            value if is_number else f'"{value}"'
        )
    for name, values in given.items():
        arguments.append(f"{name}=[{', '.join(values)}]" if values[1:] else f"{name}={values[0]}")
    return f"evenhand.{analysis.name}({', '.join(arguments)})"

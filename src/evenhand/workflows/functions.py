"""Turns each analysis into its public function."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from evenhand.analyses.registry import ANALYSES
from evenhand.core.errors import naming_keywords
from evenhand.core.results import Result
from evenhand.options import OutputOptions
from evenhand.workflows.outputs import enforce_gate, perform


@cache
def public_function(name: str) -> Callable[..., Result]:
    """The function of an analysis, with its real signature and help."""
    analysis = ANALYSES[name]
    declared = [*analysis.options.declared(), *OutputOptions.declared()]

    @naming_keywords
    def function(data: Any = None, **keywords: Any) -> Result:
        result = perform(analysis, data, keywords)
        if keywords.get("gate"):
            enforce_gate(result)
        return result

    parameter = inspect.Parameter
    data_default = parameter.empty if analysis.needs_data else None
    function.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            parameter("data", parameter.POSITIONAL_OR_KEYWORD, default=data_default),
            *(parameter(e.name, parameter.KEYWORD_ONLY, default=e.default) for e in declared),
        ],
        return_annotation=Result,
    )
    function.__name__ = function.__qualname__ = name
    function.__module__ = "evenhand"
    function.__doc__ = "\n".join(
        [
            f"{analysis.question}\n\nArgs:",
            "    data: A path, a table or a dict of arrays.",
            *(f"    {entry.name}: {entry.said}" for entry in declared),
        ]
    )
    return function

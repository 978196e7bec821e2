"""Evenhand audits automated decisions for fairness, and says only what the data supports."""

import importlib
from typing import TYPE_CHECKING, Any

from evenhand.errors import GateError, InputError
from evenhand.version import __version__

if TYPE_CHECKING:
    from collections.abc import Callable

    from evenhand.result_files import load
    from evenhand.results import Result

    audit: Callable[..., Result]
    compare: Callable[..., Result]
    counterfactual: Callable[..., Result]
    individual: Callable[..., Result]
    power: Callable[..., Result]
    ranking: Callable[..., Result]
    regression: Callable[..., Result]
    scan: Callable[..., Result]
    swap: Callable[..., Result]

# Everything loads on first use, so that the kernel can be imported with the standard library alone.
_HOMES = {
    "Result": "results",
    "load": "result_files",
    "advise": "workflows.advise",
    "changes": "workflows.changes",
    "merge": "workflows.tallies",
    "prove": "workflows.prove",
    "report": "render.files",
    "run": "workflows.run",
    "tally": "workflows.tallies",
    "verify": "verification.verifier",
}

__all__ = [
    "GateError",
    "InputError",
    "Result",
    "__version__",
    "advise",
    "audit",
    "changes",
    "compare",
    "counterfactual",
    "individual",
    "load",
    "merge",
    "power",
    "prove",
    "ranking",
    "regression",
    "report",
    "run",
    "scan",
    "swap",
    "tally",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"evenhand.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module("evenhand.api").public_function(name)
    raise AttributeError(f"module 'evenhand' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)

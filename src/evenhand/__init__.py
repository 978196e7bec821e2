"""Evenhand audits automated decisions for fairness, and says only what the data supports."""

import importlib.util
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

from evenhand.core.errors import GateError, InputError, naming_keywords
from evenhand.core.moved import MovedModules
from evenhand.core.version import __version__

if TYPE_CHECKING:
    from evenhand._signatures import (
        advise,
        apply,
        audit,
        certify,
        compare,
        counterfactual,
        explain,
        individual,
        measure,
        monitor,
        power,
        prove,
        ranking,
        regression,
        repair,
        run,
        scan,
        swap,
        tally,
    )
    from evenhand.app.serving import serve
    from evenhand.core.result_files import load
    from evenhand.core.results import Result
    from evenhand.estimators import RepairedClassifier
    from evenhand.render.files import report
    from evenhand.workflows.changes import changes
    from evenhand.workflows.tallies import merge
    from evenhand.workflows.verification.verifier import verify

# Everything loads on first use, so that the kernel can be imported with the standard library alone.
_HOMES = {
    "RepairedClassifier": "estimators",
    "Result": "core.results",
    "apply": "workflows.apply",
    "load": "core.result_files",
    "advise": "workflows.advise",
    "changes": "workflows.changes",
    "merge": "workflows.tallies",
    "prove": "workflows.prove",
    "report": "render.files",
    "run": "workflows.run",
    "serve": "app.serving",
    "tally": "workflows.tallies",
    "verify": "workflows.verification.verifier",
}
sys.meta_path.insert(0, MovedModules())

__all__ = [
    "GateError",
    "InputError",
    "RepairedClassifier",
    "Result",
    "__version__",
    "advise",
    "apply",
    "audit",
    "certify",
    "changes",
    "compare",
    "counterfactual",
    "explain",
    "individual",
    "load",
    "measure",
    "merge",
    "monitor",
    "power",
    "prove",
    "ranking",
    "regression",
    "repair",
    "report",
    "run",
    "scan",
    "serve",
    "swap",
    "tally",
    "verify",
]


def _is_added_analysis(name: str) -> bool:
    # Python asks here before it imports a submodule, and the kernel must load nothing else.
    if name.startswith("_") or importlib.util.find_spec(f"{__name__}.{name}"):
        return False
    return name in importlib.import_module("evenhand.analyses.registry").ANALYSES


@cache
def _public(name: str) -> Any:
    if name not in __all__ and not _is_added_analysis(name):
        raise AttributeError(f"module 'evenhand' has no attribute {name!r}")
    if name not in _HOMES:
        return importlib.import_module("evenhand.workflows.functions").public_function(name)
    found = getattr(importlib.import_module(f"evenhand.{_HOMES[name]}"), name)
    if isinstance(found, type):
        return found
    function = naming_keywords(found)
    function.__module__ = __name__  # Where pickle looks it up.
    return function


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.
    __getattr__ = _public


def __dir__() -> list[str]:
    return list(__all__)

"""Models as black boxes: a table goes in, a score for each class comes out.

Names load on use, so that `evenhand --help` reads the options without importing NumPy.
"""

import importlib
from typing import TYPE_CHECKING, Any

from evenhand.models.options import ModelOptions
from evenhand.models.references import load_reference, reference_fingerprint

if TYPE_CHECKING:
    from evenhand.models.loading import load_model
    from evenhand.models.model import Model, Predictions

_HOMES = {"Model": "model", "Predictions": "model", "load_model": "loading"}

__all__ = [
    "Model",
    "ModelOptions",
    "Predictions",
    "load_model",
    "load_reference",
    "reference_fingerprint",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

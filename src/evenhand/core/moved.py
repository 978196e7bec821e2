"""Keeps the import paths of earlier releases working, for programs and for pickled objects."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "api": "workflows.functions",
    "atomic": "core.files",
    "bounding": "models.bounds",
    "decisions": "judge.decisions",
    "decoding": "core.files",
    "errors": "core.errors",
    "evidence": "proofs.evidence",
    "frozen": "core.frozen",
    "metrics": "core.metrics",
    "outputs": "workflows.outputs",
    "plain_form": "models.structure",
    "plans": "workflows.plans",
    "render.numbers": "core.numbers",
    "result_files": "core.result_files",
    "results": "core.results",
    "stats.ladders": "stats.threshold_curves",
    "tables": "core.tables",
    "text": "analyses.swap.text",
    "verification": "workflows.verification",
    "version": "core.version",
    "wording": "core.wording",
}


RENAMED = {
    "evenhand.bounding": {
        "Change": "LargestChange",
        "Decisions": "DecisionBounds",
        "Question": "BoundingProblem",
        "Range": "ScoreRange",
    },
    "evenhand.plain_form": {"Column": "InputDomain", "Reading": "ReadableModel"},
    "evenhand.text": {"Reader": "TemplateReader"},
}
"""The classes that those packages exported, with the names that they have now."""


def _present_name(name: str) -> str | None:
    for old, new in MOVED.items():
        if f"{name}.".startswith(f"evenhand.{old}."):
            return name.replace(f"evenhand.{old}", f"evenhand.{new}", 1)
    return None


class MovedModules:
    """An import hook that answers an old name with the very module that now has the code."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if _present_name(name) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        present = importlib.import_module(str(_present_name(module.__name__)))
        for old, new in RENAMED.get(module.__name__, {}).items():
            setattr(present, old, getattr(present, new))
        # Python hands the importer whatever stands in sys.modules once this returns.
        sys.modules[module.__name__] = present

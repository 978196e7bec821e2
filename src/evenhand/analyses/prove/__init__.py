"""Derives the goals of a notation file from its sequents, a table or a model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evenhand.analyses.prove.options import ProveOptions
    from evenhand.results import Result


def run(source: Any, options: ProveOptions) -> Result:
    # Loaded on use, so that `--help` reads the options without importing NumPy.
    from evenhand.analyses.prove.analysis import run_file

    return run_file(source, options)

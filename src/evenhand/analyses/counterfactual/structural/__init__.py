"""Compare each person with their own counterpart (Kusner, Loftus, Russell and Silva, 2017)."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evenhand.analyses.counterfactual.structural.options import StructuralOptions
    from evenhand.analyses.counterfactual.study import Study
    from evenhand.results import Result


def run_structural(study: Study, options: StructuralOptions) -> Result:
    """Judge `counterfactual_fairness` under one graph."""
    from evenhand.analyses.counterfactual.structural.method import analyse

    return analyse(study, options)

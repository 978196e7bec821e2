"""Would people have been treated differently, had a protected attribute been different?"""

from evenhand.analyses.counterfactual.analysis import run

__all__ = ["run"]

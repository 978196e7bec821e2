"""Searches a plain model for its extremes, and writes proofs that the kernel checks."""

from evenhand.models.bounds.changes import LargestChange, largest_change
from evenhand.models.bounds.question import BoundingProblem
from evenhand.models.bounds.ranges import DecisionBounds, ScoreRange, decisions_of, range_of

__all__ = [
    "BoundingProblem",
    "DecisionBounds",
    "LargestChange",
    "ScoreRange",
    "decisions_of",
    "largest_change",
    "range_of",
]

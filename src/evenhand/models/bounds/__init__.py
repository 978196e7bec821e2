"""Searches a plain model for its extremes, and writes proofs that the kernel checks."""

from evenhand.models.bounds.changes import Change, largest_change
from evenhand.models.bounds.question import BoundingProblem
from evenhand.models.bounds.ranges import Decisions, Range, decisions_of, range_of

__all__ = [
    "BoundingProblem",
    "Change",
    "Decisions",
    "Range",
    "decisions_of",
    "largest_change",
    "range_of",
]

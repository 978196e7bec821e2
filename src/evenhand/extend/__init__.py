"""The names with which another package adds an analysis. docs/extending.md shows how.

A package names its `Analysis` in the entry point group "evenhand.analyses". It then has a command,
a function, a step for plans and a report. `evenhand.extend.contract` checks that it behaves as
Evenhand's own analyses do.
"""

from evenhand.analyses.running import Analysis
from evenhand.core.errors import InputError
from evenhand.core.messages import coded
from evenhand.core.metrics import Criterion, Metric
from evenhand.core.results import Facts, Finding, Table
from evenhand.data import Dataset, Flag, Number, Query, RowOptions
from evenhand.judge import Draft, Measure, Requirement, Tolerance, assess, caveats, groupings_of
from evenhand.options import COLUMN, SHARE, ComparisonOptions, number, one_of, option
from evenhand.presenting import Answer, Presenter

__all__ = [
    "COLUMN",
    "SHARE",
    "Analysis",
    "Answer",
    "ComparisonOptions",
    "Criterion",
    "Dataset",
    "Draft",
    "Facts",
    "Finding",
    "Flag",
    "InputError",
    "Measure",
    "Metric",
    "Number",
    "Presenter",
    "Query",
    "Requirement",
    "RowOptions",
    "Table",
    "Tolerance",
    "assess",
    "caveats",
    "coded",
    "groupings_of",
    "number",
    "one_of",
    "option",
]

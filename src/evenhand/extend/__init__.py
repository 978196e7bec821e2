"""The names with which another package adds an analysis. docs/reference/extending.md shows how.

A package names its `Analysis` in the entry point group "evenhand.analyses". It then has a command,
a function, a step for plans and a report. `evenhand.extend.contract` checks that it behaves as
Evenhand's own analyses do. Intervals for figures of any kind are in
`evenhand.extend.statistics`.
"""

from evenhand.analyses.running import Analysis
from evenhand.core import wording
from evenhand.core.errors import (
    BadDataError,
    BadModelError,
    BadOptionsError,
    BadValueError,
    InputError,
    NotFoundError,
    TooLargeError,
    TooLittleDataError,
    quoted,
    suggest,
)
from evenhand.core.messages import coded
from evenhand.core.metrics import Criterion, Metric, defined
from evenhand.core.results import Caveat, Facts, Finding, Table
from evenhand.data import (
    Counted,
    Dataset,
    Flag,
    Label,
    Labels,
    Number,
    People,
    Query,
    RowOptions,
    Tally,
    progress,
)
from evenhand.data.sums import Cells, CellSums, merged_cells
from evenhand.data.values.words import spelling_key
from evenhand.judge import (
    Comparisons,
    Draft,
    Grouping,
    Limit,
    Measure,
    Narrative,
    Requirement,
    Ruling,
    Tolerance,
    assess,
    caveats,
    claims_of,
    groupings_of,
    reading_of,
    shares,
)
from evenhand.judge.changes import Change, Paired, assess_changes, gap_changes, own_changes
from evenhand.judge.decisions.judging import confusion_caveats
from evenhand.judge.decisions.rates import rate_cells
from evenhand.judge.decisions.reading import positive_when
from evenhand.judge.tolerance import NEGLIGIBLE
from evenhand.models.options import ModelOptions
from evenhand.models.references import load_reference
from evenhand.options import (
    COLUMN,
    COLUMN_WITH_VALUES,
    SHARE,
    TEXT,
    TOLERANCE,
    ComparisonOptions,
    Kind,
    PrimaryOptions,
    many,
    number,
    one_of,
    option,
    refuse_first,
    whole_number,
)
from evenhand.presenting import Answer, FirstPage, Presenter

__all__ = [
    "COLUMN",
    "COLUMN_WITH_VALUES",
    "NEGLIGIBLE",
    "SHARE",
    "TEXT",
    "TOLERANCE",
    "Analysis",
    "Answer",
    "BadDataError",
    "BadModelError",
    "BadOptionsError",
    "BadValueError",
    "Caveat",
    "CellSums",
    "Cells",
    "Change",
    "ComparisonOptions",
    "Comparisons",
    "Counted",
    "Criterion",
    "Dataset",
    "Draft",
    "Facts",
    "Finding",
    "FirstPage",
    "Flag",
    "Grouping",
    "InputError",
    "Kind",
    "Label",
    "Labels",
    "Limit",
    "Measure",
    "Metric",
    "ModelOptions",
    "Narrative",
    "NotFoundError",
    "Number",
    "Paired",
    "People",
    "Presenter",
    "PrimaryOptions",
    "Query",
    "Requirement",
    "RowOptions",
    "Ruling",
    "Table",
    "Tally",
    "Tolerance",
    "TooLargeError",
    "TooLittleDataError",
    "assess",
    "assess_changes",
    "caveats",
    "claims_of",
    "coded",
    "confusion_caveats",
    "defined",
    "gap_changes",
    "groupings_of",
    "load_reference",
    "many",
    "merged_cells",
    "number",
    "one_of",
    "option",
    "own_changes",
    "positive_when",
    "progress",
    "quoted",
    "rate_cells",
    "reading_of",
    "refuse_first",
    "shares",
    "spelling_key",
    "suggest",
    "whole_number",
    "wording",
]

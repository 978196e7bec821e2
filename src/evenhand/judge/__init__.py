"""From figures with bounds to findings that keep the promise."""

from evenhand.judge import assessment, caveats
from evenhand.judge.assessment import claims_of
from evenhand.judge.bounds import Bounds, Intervals, Tested
from evenhand.judge.budget import Claim, joint_tails, shares
from evenhand.judge.drafts import Draft, adjust_p_values
from evenhand.judge.figures import Comparisons, Narrative, quote
from evenhand.judge.first_release import (
    Assessment,
    Criterion,
    also_taking_criteria,
    rates_of,
    verdict_of,
)
from evenhand.judge.grouping import Grouping, groupings_of, reading_of
from evenhand.judge.measures import Measure, Requirement
from evenhand.judge.tolerance import Limit, Tolerance
from evenhand.judge.verdicts import Ruling, rule

# The names that these had in earlier releases.
Account, Figures = Narrative, Comparisons
assess = also_taking_criteria(assessment.assess)

__all__ = [
    "Account",
    "Assessment",
    "Bounds",
    "Claim",
    "Comparisons",
    "Criterion",
    "Draft",
    "Figures",
    "Grouping",
    "Intervals",
    "Limit",
    "Measure",
    "Narrative",
    "Requirement",
    "Ruling",
    "Tested",
    "Tolerance",
    "adjust_p_values",
    "assess",
    "caveats",
    "claims_of",
    "groupings_of",
    "joint_tails",
    "quote",
    "rates_of",
    "reading_of",
    "rule",
    "shares",
    "verdict_of",
]

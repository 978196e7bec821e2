"""The jobs that the home page offers. Each asks for its own columns, in its own words."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from evenhand.core.vocabulary import MEN

NO_LAW = "none"


@dataclass(frozen=True)
class Job:
    """One task that the home page offers, such as a hiring audit."""

    title: str
    bring: str
    """What the table should hold."""
    columns: Mapping[str, str]
    """The question that asks for each column, by the option that takes it."""
    documents: Mapping[str, str] = field(default_factory=dict)
    """The words for each profile whose document the job can end in, the usual one first."""
    side: str = ""
    """Whether a yes is a benefit or a burden, where the job settles that."""
    done: str = ""
    """What people with a yes were, as the job's questions say it."""
    call: str = ""
    """The same for the report, where the table has no word of its own."""
    age_cuts: str = "25,45,65"
    controls: frozenset[str] = frozenset()
    """The groups that custom compares the others with, in lower case."""
    analysis: str = "audit"

    @property
    def is_of_decisions(self) -> bool:
        return "decision" in self.columns

    @property
    def is_over_time(self) -> bool:
        return "time" in self.columns


_GROUP = "Which columns say who people are?"
_DECISION = "Which column holds the decision?"
_OF_A_MODEL = {
    "group": _GROUP,
    "decision": _DECISION,
    "outcome": "Which column says how things turned out?",
    "score": "Which column holds a score?",
    "threshold": "From which score upwards is the decision positive?",
}
_STAGES = "Which columns hold the stages?"
_EXHIBIT = "An adverse impact analysis, with the tests that are customary in the United States"
_PLAIN = "A fairness report, under no particular law"

GENERAL = Job("Audit a decision", "", _OF_A_MODEL | {"stages": _STAGES})
"""For an audit that was begun without a job."""

JOBS = {
    "hiring": Job(
        "Check hiring or promotions",
        "Who applied, and who was chosen or how far each got.",
        {
            "group": _GROUP,
            "decision": "Which column says who was hired or promoted?",
            "strata": "Which columns say who competed with whom?",
            "stages": _STAGES,
        },
        {
            "us-employment": _EXHIBIT,
            "nyc-ll144": "A bias audit under New York City's Local Law 144",
            NO_LAW: _PLAIN,
        },
        side="benefit",
        done="hired or promoted",
        call="selected",
        age_cuts="40",
    ),
    "layoff": Job(
        "Check a layoff",
        "Everyone who was considered, and who was laid off.",
        {
            "group": _GROUP,
            "decision": "Which column says who was laid off?",
            "strata": "Which columns say who was considered together?",
        },
        {"us-employment": _EXHIBIT, NO_LAW: _PLAIN},
        side="burden",
        done="laid off",
        call="laid off",
        age_cuts="40",
    ),
    "lending": Job(
        "Check lending decisions",
        "Each application, whether it was approved, and perhaps its price.",
        {
            "group": _GROUP,
            "decision": "Which column says who was approved?",
            "feature": "Which columns are the decisions meant to rest on?",
            "amount": "Which column holds the price of a loan?",
            "id": "Which column names each application?",
        },
        {
            "us-lending": "A fair lending analysis, with the tests that are customary in the "
            "United States",
            NO_LAW: _PLAIN,
        },
        side="benefit",
        done="approved",
        call="approved",
        age_cuts="62",
        controls=MEN | {"white", "non-hispanic white", "white non-hispanic"},
    ),
    "pay": Job(
        "Check pay",
        "Each employee's pay, and perhaps their bonus and grade.",
        {
            "group": _GROUP,
            "amount": "Which column holds each person's pay?",
            "variable_pay": "Which column holds bonuses or other variable pay?",
            "strata": "Which columns say who does the same work, or work of equal value?",
            "feature": "Which other columns is pay meant to rest on?",
            "id": "Which column names each employee?",
        },
        {
            "uk-pay-gap": "The United Kingdom's gender pay gap report, on hourly pay",
            "eu-pay-transparency": "The European Union's report on the pay gap",
            NO_LAW: "An account of the pay gap, under no particular law",
        },
        side="benefit",
        analysis="explain",
    ),
    "model": Job(
        "Compare a model's results by group",
        "Each person's score or decision, and perhaps how things turned out.",
        _OF_A_MODEL,
    ),
    "time": Job(
        "Follow decisions over time",
        "Each decision with its date.",
        {"group": _GROUP, "decision": _DECISION, "time": "Which column holds the date?"},
        analysis="monitor",
    ),
}

"""What can follow an audit. Each takes the audit's own choices, and asks for a few more."""

from dataclasses import dataclass, field
from typing import Any

from evenhand.analyses.registry import ANALYSES
from evenhand.app.fields import Field, declared_fields, keywords_of
from evenhand.app.steps import Setup
from evenhand.metrics import DECISION_CRITERIA


@dataclass(frozen=True)
class Further:
    analysis: str
    title: str
    lead: str
    asks: tuple[str, ...]
    fixed: dict[str, Any] = field(default_factory=dict)
    """Values in place of the audit's; None leaves one out."""

    def fields(self, setup: Setup) -> list[Field]:
        options = ANALYSES[self.analysis].options
        return declared_fields(options, self.asks, setup.look["columns"])

    def keywords(self, setup: Setup) -> dict[str, Any]:
        audit = setup.audit_options()[0]
        audit["criterion"] = [name for name in audit["criterion"] if name in DECISION_CRITERIA]
        if audit.get("decision") and "decision" not in self.fixed:
            audit["score"] = None
        taken = {e.name for e in ANALYSES[self.analysis].options.declared() if not e.refused}
        own = keywords_of(self.fields(setup), setup.audit.read(self.analysis))
        return {name: v for name, v in (audit | self.fixed | own).items() if name in taken}


_NO_TABLES = {"profile": None, "justification": None}
FURTHER = {
    each.analysis: each
    for each in (
        Further(
            "explain",
            "Explain the gap",
            "How much of the gap goes with each of the columns that you choose.",
            ("feature", "categorical"),
            {"criterion": None, "outcome": None},
        ),
        Further(
            "repair",
            "Try other cut-offs",
            "Looks for cut-offs of the score that are shown to meet your limits. The law forbids "
            "cut-offs by group in some fields, such as hiring and credit in the United States.",
            ("score", "threshold"),
            {"method": "thresholds", "decision": None},
        ),
        Further(
            "scan",
            "Look for the worst-off subgroup",
            "Tries every combination of the groups and of the further columns that you choose.",
            ("feature", "depth", "min_size"),
            _NO_TABLES | {"min_size": None},
        ),
        Further(
            "monitor",
            "Follow it over time",
            "Shows each period, and says when a gap began.",
            ("time", "period", "date_format", "outcome_after"),
        ),
    )
    if each.analysis in ANALYSES
}

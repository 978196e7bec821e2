"""What can follow an audit. Each takes that audit's own options, and asks for a few more."""

from dataclasses import dataclass, field, replace
from typing import Any

from evenhand.analyses.registry import ANALYSES
from evenhand.app.fields import Field, declared_fields, keywords_of, same
from evenhand.app.questions_page import as_one_decision
from evenhand.app.runs import AuditRun, PlannedAnalysis
from evenhand.app.store import Choices
from evenhand.core.facts import with_facts
from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.core.results import Group
from evenhand.presenting.findings import in_order
from evenhand.profiles import load_profile

_ROLES = ("group", "decision", "outcome", "score", "count", "weight", "cluster", "unique")


@dataclass(frozen=True)
class FollowUp:
    """An analysis that can follow an audit, and the further fields that it asks for."""

    analysis: str
    title: str
    lead: str
    asks: dict[str, str]
    """The options on the form, with their labels."""
    fixed: dict[str, Any] = field(default_factory=dict)
    """Values in place of the audit's; None leaves one out."""
    on_groups: str = ""
    """For an analysis that suits one column of groups, the question that picks it."""
    needs: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    """The options that the audit must have been given, and those that it must not."""
    is_of_cited_pair: bool = False
    """Whether it is about the two groups that the audit's first page named."""

    def fields(self, audit: AuditRun) -> list[Field]:
        given, look = as_one_decision(audit.about["keywords"]), audit.audit.read("look")
        taken = {name for role in _ROLES for name in _columns_in(given.get(role))}
        taken |= set(look.get("identifiers", ()))
        free = [name for name in look["columns"] if name not in taken]
        among = {"categorical": [name for name in free if name in look["numeric"]]}
        options, fields = ANALYSES[self.analysis].options, []
        for name, label in self.asks.items():
            (own,) = declared_fields(options, {name: label}, among.get(name, free))
            carried = [str(given[name])] if name in given and name not in self.fixed else []
            if own.choices or name not in ("feature", "categorical"):
                fields.append(replace(own, default=carried))
        if self.on_groups and len(groups := given["group"]) > 1:
            gravest = next(iter(_better_off(audit)), groups[0])
            fields.insert(0, Field("group", self.on_groups, "radios", same(groups), [gravest]))
        return fields

    def planned(self, audit: AuditRun, choices: Choices) -> PlannedAnalysis:
        given = as_one_decision(audit.about["keywords"])
        own = keywords_of(self.fields(audit), choices)
        given["criterion"] = [c for c in given.get("criterion", ()) if c in DECISION_CRITERIA]
        if given.get("decision") and "score" not in self.needs:
            given["score"] = None
        if self.on_groups:
            own["group"] = [column := own.get("group") or given["group"][0]]
            cited = _better_off(audit).get(column, {}) if self.is_of_cited_pair else {}
            given["reference"] = dict(cited) | given["reference"]
            for name in ("bins", "reference"):
                given[name] = {key: v for key, v in given[name].items() if key == column}
        return PlannedAnalysis.of(self.analysis, given | self.fixed | own)


def _columns_in(value: Any) -> list[str]:
    return [] if value is None else [value] if isinstance(value, str) else list(value)


def _better_off(audit: AuditRun) -> dict[str, Group]:
    """For each column of groups, the gravest first, the group that the audit compares with."""
    found: dict[str, Group] = {}
    for finding in in_order(with_facts(audit.saved().results[0]).findings):
        if len(finding.attributes) == 1 and finding.facts and finding.facts.second:
            found.setdefault(finding.attributes[0], finding.facts.second.group)
    return found


def open_to(audit: AuditRun) -> dict[str, FollowUp]:
    """The analyses that this audit has the columns for."""
    given = audit.about["keywords"]
    has_decisions = given.keys() & {"decision", "selected", "stages", "threshold"}
    if not has_decisions or given.get("stages", ())[1:]:
        return {}
    if (law := given.get("profile")) and load_profile(law).forbids_reading_group:
        given = {name: value for name, value in given.items() if name != "score"}
    return {
        name: each
        for name, each in FURTHER.items()
        if given.keys() >= set(each.needs) and given.keys().isdisjoint(each.excludes)
        if "time" not in each.asks or audit.audit.read("look").get("dates", True)
    }


FURTHER = {
    each.analysis: each
    for each in (
        FollowUp(
            "explain",
            "Explain the gap",
            "How much of the gap goes with each of the columns that you choose, and how much is "
            "left between people who are alike in them.",
            {
                "feature": "Which columns might account for it?",
                "categorical": "Do any hold codes, and not amounts?",
            },
            dict.fromkeys(("criterion", "outcome", "tolerance", "profile", "justification")),
            "The gap between which groups?",
            excludes=("selected",),
            is_of_cited_pair=True,
        ),
        FollowUp(
            "repair",
            "Try other cut-offs",
            "Looks for cut-offs of the score that are shown to meet your limits. The law forbids "
            "cut-offs by group in some fields, such as hiring and credit in the United States.",
            {
                "places": "How many people are to get a yes, if that is fixed?",
                "min_size": "The smallest group to judge",
                "lottery": "Allow a lottery",
            },
            {"method": "thresholds"},
            "Cut-offs for which groups?",
            needs=("score",),
            excludes=("strata", "selected"),
        ),
        FollowUp(
            "scan",
            "Look for the worst-off subgroup",
            "Tries every combination of the groups and of the further columns that you choose. "
            "Leave out columns that the decision is meant to rest on.",
            {
                "feature": "Which further columns describe people?",
                "depth": "How many columns to combine",
                "min_size": "The smallest subgroup",
            },
            dict.fromkeys(("profile", "justification", "min_size", "reference")),
        ),
        FollowUp(
            "monitor",
            "Follow it over time",
            "Shows each period, and says when a gap began.",
            {
                "time": "Which column holds the date?",
                "period": "Count by",
                "date_format": "How dates are written",
                "outcome_after": "Days until an outcome is known",
            },
            excludes=("weight",),
        ),
    )
}

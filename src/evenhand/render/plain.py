"""Findings in the reader's own words: no flags, symbols or terms of art."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evenhand.core import metrics
from evenhand.core.results import Estimate, Finding, Gap, Group, Result
from evenhand.core.wording import STANDARDISED, listed
from evenhand.render import digest, phrases
from evenhand.render.phrases import deed, in_hundred, name_of, those_with_outcome

_ON_DECISIONS = (
    *("favourable_rate", "selection_rate", "rejection_rate"),
    *("true_positive_rate", "false_positive_rate", "top_k_rate"),
)


@dataclass(frozen=True)
class Comparison:
    """A finding's gap, turned so that the group that fares worse comes first, where one does."""

    result: Result
    finding: Finding
    gap: Gap

    @classmethod
    def of(cls, result: Result, finding: Finding) -> "Comparison | None":
        gap = finding.worst
        is_pair = gap is not None and gap.value is not None and gap.group and gap.reference
        if not gap or not is_pair or gap.kind not in ("ratio", "difference"):
            return None
        is_told = result.analysis in ("audit", "scan", "monitor", "ranking", "regression")
        return cls(result, finding, gap) if is_told else None

    @property
    def _is_burden(self) -> bool:
        return self.result.setup.get("positive_is") == "burden"

    @property
    def _is_higher(self) -> bool:
        return (self.gap.value or 0) > (self.gap.kind == "ratio")

    @property
    def better(self) -> int:
        """+1 where more of what is counted is better for the person, −1 where worse, or 0."""
        if self.gap.metric in _ON_DECISIONS:
            return -1 if self._is_burden or self.gap.metric == "rejection_rate" else 1
        return int(self.gap.metric.startswith("exposure"))

    @property
    def is_flipped(self) -> bool:
        """Whether the sentences count the others: those flagged, and not those spared."""
        return self._is_burden and self.gap.metric == "favourable_rate"

    @property
    def is_turned(self) -> bool:
        return bool(self.better) and (self._is_higher != self.is_flipped) == (self.better > 0)

    @property
    def groups(self) -> tuple[Group, Group]:
        pair = self.gap.group, self.gap.reference
        return (pair[1], pair[0]) if self.is_turned else pair

    @property
    def has_more(self) -> bool:
        return (self._is_higher != self.is_flipped) != self.is_turned

    def shares(self) -> tuple[float, float] | None:
        details = self.finding.details
        values: list[Any] = [details.get(key) for key in ("group_value", "reference_value")]
        if None in values:
            found = [self.estimate(group) for group in (self.gap.group, self.gap.reference)]
            values = [each and each.value for each in found]
        if None in values or not metrics.is_share(self.gap.metric):
            return None
        first, second = (1 - v if self.is_flipped else v for v in values)
        return (second, first) if self.is_turned else (first, second)

    def estimate(self, group: Group) -> Estimate | None:
        gap = self.gap
        wanted = gap.metric, group, gap.stratum, gap.target, gap.period
        # An alarm's gap is of the periods since its onset, which no estimate is.
        every = () if self.finding.alarm else self.result.estimates
        return next(
            (e for e in every if (e.metric, e.group, e.stratum, e.target, e.period) == wanted), None
        )

    @property
    def among(self) -> str:
        """Who is counted, where it is not everyone."""
        result, did = self.result, deed(self.result, self.gap.target)
        parts = {
            "true_positive_rate": [f"people {those_with_outcome(result, True)}"],
            "false_positive_rate": [f"people {those_with_outcome(result, False)}"],
            "positive_predictive_value": [f"people who {did}"],
            metrics.AT_EQUAL_SCORE: ["people with the same score"],
        }.get(self.gap.metric, [])
        parts += [
            f"people who are alike in {column}"
            if value == STANDARDISED
            else f"people whose {column} is {value}"
            for column, value in (self.gap.stratum or {}).items()
        ]
        return " and ".join(parts)

    @property
    def event(self) -> str | None:
        """What is counted, as it follows `people`."""
        if self.gap.metric == "top_k_rate":
            return "reached the top of the list"
        if self.gap.metric in _ON_DECISIONS:
            return deed(self.result, self.gap.target, self.gap.metric != "rejection_rate")
        return None

    @property
    def measure(self) -> str:
        """What is compared, where it is not who got the decision."""
        if self.gap.metric in ("positive_predictive_value", metrics.AT_EQUAL_SCORE):
            return f"share {those_with_outcome(self.result, True)}"
        return phrases.measure(self.gap.metric)

    def sentence(self) -> str:
        first, second = (
            name if name == "everyone else" else f"the group {name}"
            for name in map(name_of, self.groups)
        )
        if self.event is None:
            start = f"Among {self.among}, the" if self.among else "The"
            side = "higher" if self.has_more else "lower"
            return f"{start} {self.measure} is {side} for {first} than for {second}."
        start = f"Among {self.among}, those" if self.among else "People"
        other = second if second == "everyone else" else f"those in {second}"
        often = phrases.how_often(self.has_more, self.shares())
        return f"{start} in {first} {self.event} {often} {other}."


@dataclass(frozen=True)
class Fact:
    """One thing that the data show, and the further findings that only say it again."""

    comparison: Comparison
    echoes: list[Finding]

    def line(self, beside: Result) -> str:
        """It says whom it is about, unless it is of the result that it stands beside."""
        shares = self.comparison.shares()
        figures = " against ".join(map(in_hundred, shares)) if shares else ""
        said = self.comparison.sentence()[:-1] + (f": {figures} in every 100" if shares else "")
        own = self.comparison.result
        scope = [own.setup.get("title"), phrases.limits_of(own)] * (own is not beside)
        if alarm := self.comparison.finding.alarm:
            scope.append(f"alarm of {phrases.day(alarm)}")
        scoped = "; ".join(filter(None, scope))
        return f"{said} ({scoped})." if scoped else f"{said}."


def facts_of(result: Result) -> list[Fact]:
    """A fact for each group that is shown to fare worse. Intersections are folded under it."""
    facts: list[Fact] = []
    for finding in digest.in_order(result.findings):
        comparison = Comparison.of(result, finding)
        if finding.verdict != "violation" or finding.is_aside or comparison is None:
            continue
        if same := next((fact for fact in facts if _says_again(comparison, fact.comparison)), None):
            same.echoes.append(finding)
        else:
            facts.append(Fact(comparison, []))
    return facts


def _says_again(later: Comparison, earlier: Comparison) -> bool:
    if later.gap.target != earlier.gap.target and not earlier.result.setup.get("stages"):
        return False
    if len(later.groups[0]) > len(earlier.groups[0]):
        return any(earlier.groups[0].items() <= group.items() for group in later.groups)
    return later.groups[0] == earlier.groups[0] and bool(later.better and earlier.better)


def the_rest(result: Result, findings: Sequence[Finding]) -> str:
    """On the result's attributes with no violation. Any of the `findings` can keep one open."""
    by_name: dict[str, list[Finding]] = {}
    own = {name for finding in result.findings for name in finding.attributes}
    for finding in findings:
        if len(finding.attributes) == 1 and finding.attributes[0] in own and not finding.is_aside:
            by_name.setdefault(finding.attributes[0], []).append(finding)
    verdicts = {name: digest.most_severe(each) for name, each in by_name.items()}
    open_ = [name for name, verdict in verdicts.items() if verdict in ("inconclusive", "undefined")]
    clean = [f for f in result.findings if len(f.attributes) == 1 and not f.is_aside]
    clean = [f for f in clean if verdicts[f.attributes[0]] == "within"]
    said = []
    if passed := list(dict.fromkeys(each.attributes[0] for each in clean)):
        mixed = (f.attributes for f in findings if f.verdict != "within")
        is_mixed = any(name in passed for names in mixed for name in names)
        scope = phrases.provisos_of(result) + phrases.among(clean)
        said.append(
            f"By {listed(passed)}{' alone' * is_mixed}, every gap that was tested is inside the "
            f"accepted limits{scope}."
        )
        said += ["That does not clear its combinations with other groups."] * is_mixed
    said += [f"By {listed(open_)}, the data do not settle every question."] if open_ else []
    return " ".join(said)

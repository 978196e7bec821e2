"""A result's figures, arranged by the groups that they compare."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from evenhand.core.metrics import CRITERIA, Defined
from evenhand.core.results import Estimate, Finding, Gap, Group
from evenhand.core.tables import GAP_CHANGES
from evenhand.core.wording import attributes_name, group_name, spoken
from evenhand.presenting import Presenter

Labels = tuple[str, ...]

_OF_EVERYONE = ("selection_rate", "mean_score", "mean_prediction", "exposure", "consistency")


def measure_of(record: Estimate | Gap) -> str:
    """The metric, with its class where it has one, so that classes stand side by side."""
    return f"{record.metric}: {record.target}" if _is_of_class(record) else record.metric


def measure_name(measure: str) -> str:
    if isinstance(measure, Defined):
        return spoken(measure)
    metric, colon, label = measure.partition(": ")
    return spoken(metric) + colon + label


def _is_of_class(record: Estimate | Gap) -> bool:
    return record.target is not None and record.metric.endswith("class_share")


@dataclass
class Block:
    """Every figure for one set of attributes, in one stratum, about one target."""

    attributes: tuple[str, ...]
    stratum: Group
    target: str | None
    counted: str = "people"
    period: str = ""
    estimates: dict[str, dict[Labels, Estimate]] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def title(self) -> str:
        parts = [attributes_name(self.attributes) or "everyone"]
        parts += [f"{column} {value}" for column, value in self.stratum.items()]
        return ", ".join([*parts, self.target] if self.target else parts)

    @property
    def scope(self) -> str:
        """`by race`, or `for everyone`."""
        scope = f"{'by' if self.attributes else 'for'} {self.title}"
        return f"{scope}, {self.period}" if self.period else scope

    @cached_property
    def people(self) -> dict[Labels, float]:
        """Each group's size: the denominator of a figure on all of it, or else the largest."""
        sizes = {labels: 0.0 for by_group in self.estimates.values() for labels in by_group}
        for metric in [m for m in self.estimates if m in _OF_EVERYONE] or self.estimates:
            for labels, estimate in self.estimates[metric].items():
                sizes[labels] = max(sizes[labels], estimate.n or 0)
        return sizes

    @cached_property
    def reference(self) -> Group | None:
        """The group that most of the estimates' gaps are measured against, if there is one."""
        gaps = [gap for gap in self.gaps if gap.reference and measure_of(gap) in self.estimates]
        for reference, count in Counter(tuple(gap.reference.items()) for gap in gaps).most_common(
            1
        ):
            if 2 * count > len(gaps):
                return dict(reference)
        return None

    def is_reference(self, labels: Labels) -> bool:
        return self.reference == self.group(labels)

    def group(self, labels: Labels) -> Group:
        return dict(zip(self.attributes, labels, strict=True))

    def name(self, labels: Labels) -> str:
        return labels[0] if len(labels) == 1 else group_name(self.group(labels))

    @cached_property
    def against_reference(self) -> dict[tuple[str, str], dict[Labels, Gap]]:
        """By metric and kind, each group's gap from the reference."""
        found: dict[tuple[str, str], dict[Labels, Gap]] = {}
        for gap in self.gaps:
            if gap.reference == self.reference:
                found.setdefault((measure_of(gap), gap.kind), {})[tuple(gap.group.values())] = gap
        return found

    @cached_property
    def loose_gaps(self) -> list[Gap]:
        """The gaps that cannot stand beside an estimate and the reference group's."""
        is_beside = self.reference is not None and tuple(self.reference) == self.attributes
        return [g for g in self.gaps if not is_beside or measure_of(g) not in self.estimates]

    def worst_first(self, gaps: Sequence[Gap], most: int) -> Sequence[Gap]:
        """Gaps in an order that lets a view cut them at `most` and keep those of the findings."""
        worst = [finding.worst for finding in self.findings]
        return sorted(gaps, key=lambda gap: gap not in worst) if len(gaps) > most else gaps

    def shown(self, most: int) -> list[Labels]:
        """The groups; of too many, those that findings name and then the largest."""
        if len(self.people) <= most:
            return list(self.people)
        worst = [finding.worst for finding in self.findings if finding.worst]
        named = [self.reference or {}, *(g for gap in worst for g in (gap.group, gap.reference))]
        first = {tuple(group.values()) for group in named}
        ranked = sorted(self.people, key=lambda labels: (labels not in first, -self.people[labels]))
        kept = set(ranked[:most])
        return [labels for labels in self.people if labels in kept]

    def leading_metrics(self, preferred: Sequence[str], most: int) -> list[str]:
        """The metrics that were judged; where none was, or there are few, the first ones."""
        defined = [
            metric
            for metric, by_group in self.estimates.items()
            if any(estimate.value is not None for estimate in by_group.values())
        ]
        judged = [metric for metric in preferred if metric in defined]
        if judged and "favourable_rate" in defined:
            return judged[:most]
        return list(dict.fromkeys([*judged, *defined]))[:most] or list(self.estimates)[:most]


def blocks_of(presenter: Presenter) -> list[Block]:
    """Single attributes, with the headline's first; then intersections, everyone and strata."""
    if not presenter.has_group_tables:
        return []
    result, leading = presenter.result, presenter.lead.attributes if presenter.lead else None
    found: dict[object, Block] = {}

    def block(record: Estimate | Gap) -> Block:
        stratum = record.stratum or {}
        target = None if _is_of_class(record) else record.target
        key = (tuple(record.group), tuple(stratum.items()), target)
        if key not in found:
            found[key] = Block(key[0], stratum, target, presenter.counted, presenter.period)
        return found[key]

    for estimate in (each for each in result.estimates if not each.period):
        by_group = block(estimate).estimates.setdefault(measure_of(estimate), {})
        by_group[tuple(estimate.group.values())] = estimate
    has_changes = bool(GAP_CHANGES.found_in(result))
    for gap in (each for each in result.gaps if not each.period):
        # Changes and features' parts have tables of their own.
        if not (has_changes and gap.kind.endswith("_change")) and gap.feature is None:
            block(gap).gaps.append(gap)
    for finding in result.findings:
        places = ((finding.attributes, (), target) for target in (finding.target, None))
        if home := next((found[place] for place in places if place in found), None):
            home.findings.append(finding)
    return sorted(
        found.values(),
        key=lambda b: (
            bool(b.stratum),
            not b.attributes,
            len(b.attributes),
            b.attributes != leading,
        ),
    )


def judged_metrics(presenter: Presenter) -> list[str]:
    """The metric of the headline, and then those behind the findings, in the findings' order."""
    facts = presenter.lead.facts if presenter.lead else None
    names = [name for finding in presenter.result.findings for name in metrics_of(finding)]
    return list(dict.fromkeys([facts.metric, *names] if facts else names))


def metrics_of(finding: Finding) -> list[str]:
    worst = [finding.worst.metric] if finding.worst else []
    known = CRITERIA.get(finding.criterion)
    return [*(known.metrics if known else ()), *worst]

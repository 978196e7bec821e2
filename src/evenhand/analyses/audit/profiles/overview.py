"""Every metric side by side, for a law that prescribes none."""

from evenhand.analyses.audit.options import AuditOptions
from evenhand.core.results import Gap, Table
from evenhand.core.wording import attributes_name, group_name
from evenhand.data import Dataset
from evenhand.judge import Draft
from evenhand.profiles import Profile


def largest_gaps(_table: Dataset, _options: AuditOptions, _profile: Profile, audit: Draft) -> Draft:
    clearest: dict[tuple[str, str], Gap] = {}
    for gap in audit.gaps:
        if gap.kind == "difference" and gap.value is not None and not gap.stratum:
            key = attributes_name(list(gap.group)), gap.metric
            clearest[key] = max(clearest.get(key, gap), gap, key=_shown_size)
    shown = Table(
        name="canada_gaps",
        title="The best-supported gap on each metric",
        columns=("attribute", "metric", "group", "reference", "difference", "low", "high"),
        rows=[
            (*key, group_name(gap.group), group_name(gap.reference), gap.value, gap.low, gap.high)
            for key, gap in clearest.items()
        ],
        note="The gap whose interval lies furthest from 0. No threshold is applied.",
    )
    return Draft(tables=[shown])


def _shown_size(gap: Gap) -> float:
    return max(-1e300 if gap.low is None else gap.low, -1e300 if gap.high is None else -gap.high)

"""Judges a metric of its own, as the manual of 10e7c0d says to. That release wrote the .json."""

import json
import sys
from dataclasses import dataclass

from evenhand import judge
from evenhand.data import Flag, Query, RowOptions, Table, open_table
from evenhand.options import ComparisonOptions


@dataclass(frozen=True, kw_only=True)
class Options(ComparisonOptions, RowOptions):
    pass


def judged(path, tolerance, **given):
    options = Options.parse(given)
    with open_table(path, options) as table:
        assert isinstance(table, Table)
        tally = Query(table, options, flags={"decision": Flag("approved")}).tally()
    (grouping,) = judge.groupings_of(tally, options)
    approved, anyone = tally.flags["decision"] == 1, tally.flags["decision"] >= 0
    measures = [
        judge.Measure(
            metric="approval_rate",
            grouping=part,
            sample=judge.rates_of(tally, part, approved, anyone),
            n=part.people,
            stratum=stratum,
        )
        for stratum, part in list(grouping.by_stratum(tally, options.strata)) or [(None, grouping)]
    ]
    criteria = [
        judge.Criterion("close", measures, "difference", 0.001, {"approval_rate": tolerance}),
        judge.Criterion("four_fifths", measures, "ratio", 0.8),
    ]
    found = judge.assess(measures, criteria, options=options)
    assert isinstance(found, judge.Assessment)
    differences = [gap for gap in found.gaps if gap.kind == "difference"]
    ratios = [gap for gap in found.gaps if gap.kind == "ratio"]
    return {
        "clusters": tally.clusters,
        "estimates": [round(each.value, 9) for each in found.estimates],
        "gaps": [round(each.value, 9) for each in found.gaps],
        "findings": [[each.criterion, each.verdict] for each in found.findings],
        "verdicts": [judge.verdict_of(differences, tolerance), judge.verdict_of(ratios, 0.8)],
        "of_none": judge.verdict_of([], tolerance),
    }


loans = sys.argv[1]
runs = [judged(loans, tolerance, group="sex") for tolerance in (0.01, 0.26, 0.3)]
runs.append(judged(loans, 0.01, group="sex", strata="region"))
runs.append(judged(loans, 0.01, group="sex", cluster="age"))
print("[", ",\n".join(map(json.dumps, runs)), "]", sep="\n")

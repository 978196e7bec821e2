"""The customary tables of adverse impact in US employment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles.counting import count_selected
from evenhand.analyses.audit.profiles.pools import ImpactTest, PoolRow, Pools
from evenhand.analyses.audit.profiles.rules_of_thumb import RulesOfThumb
from evenhand.core.errors import BadDataError
from evenhand.core.messages import coded
from evenhand.core.results import Cell, Table
from evenhand.core.vocabulary import participle_in, sounds_like_layoff
from evenhand.core.wording import group_name, listed
from evenhand.data import Dataset, Label, Tally
from evenhand.judge import Draft, Narrative, Ruling
from evenhand.judge.profiles import customary
from evenhand.profiles import Profile
from evenhand.stats.arrays import Ints
from evenhand.stats.pools import PoolsTest

_ROLL_UP = "(roll-up)"
_DECIMALS = {"ratio": 3, "adverse_ratio": 3, "z": 2, "shortfall": 1, "expected": 1}
_SIGNIFICANT = (
    "Significant means two standard deviations or more; with under 30 people, or an expected count "
    "under 5, it means a two-sided exact p-value under 0.05. No p-value is adjusted for the number "
    "of comparisons."
)


def employment_tests(table: Dataset, options: AuditOptions, profile: Profile, _: Draft) -> Draft:
    labels = {_ROLL_UP: Label(options.roll_up, many=True)} if options.roll_up else {}
    tally, selected = count_selected(table, options, labels)
    every = list(Pools.all(table, tally, selected, options))
    rules = RulesOfThumb(profile, _done(options), options.positive_is == "burden")
    overall = [row for each in every for row in each.overall_rows()]
    in_pools = [row for each in every for row in each.pool_rows()]
    tables = [customary(*rules.tests(overall, in_pools))]
    if options.strata:
        tables.append(_multiple_pools(every, rules, options))
    if options.roll_up:
        tables.append(_rolled_up(every, _coarser(tally, options), rules, options))
    tables.append(_by_pool([*overall, *in_pools], rules, options))
    warnings = []
    if tally.clustered:
        warnings.append(
            coded(
                "clusters_ignored",
                "Z and Fisher's test take every row as a separate person, despite --cluster.",
            )
        )
    return Draft(tables=tables, warnings=warnings)


def with_one_shortfall(audit: Draft) -> Draft:
    """Findings count people at the reference's rate, which would be a second kind of shortfall."""

    def without_count(narrative: Narrative, _: Ruling) -> Narrative:
        kept = {k: v for k, v in narrative.details.items() if k not in ("excess_people", "people")}
        return replace(narrative, details=kept)

    return replace(audit, figures=[each.with_account(without_count) for each in audit.figures])


def _done(options: AuditOptions) -> str:
    name = options.selected or next(iter(options.decisions), "")
    if options.positive_is != "burden":
        return options.call or participle_in(name) or "selected"
    usual = "laid off" if sounds_like_layoff(name) else "adversely affected"
    return options.call or participle_in(name) or usual


def _headings(rules: RulesOfThumb, options: AuditOptions) -> dict[str, str]:
    favoured = f"not {rules.done}" if rules.is_burden else rules.done
    return {
        "job": " × ".join(options.strata) or "pool",
        "reference": "compared with",
        "applicants": "people",
        "selected": favoured,
        "selection_rate": f"share {favoured}" if rules.is_burden else "selection rate",
        "ratio": f"ratio {favoured}" if rules.is_burden else "impact ratio",
        "adverse": rules.done,
        "adverse_rate": f"share {rules.done}",
        "adverse_ratio": f"ratio {rules.done}",
        "expected": f"expected {rules.done}",
        "below_four_fifths": "below 4/5",
        "adverse_above_five_fourths": "above 5/4",
        "z": "standard deviations",
        "fisher_p": "exact p",
        "exact_p": "exact p, one tail",
        "two_sided_p": "exact p, two tails",
        "one_selection_reverses": "one person reverses",
    }


def _shortfall_means(rules: RulesOfThumb) -> str:
    more = "fewer" if rules.is_burden else "more"
    return (
        f"Shortfall is how many {more} of the group would have been {rules.done}, had it and the "
        "comparison group had the same chance in each pool. Standard deviations are negative where "
        "the group fares worse."
    )


def _by_pool(rows: Sequence[PoolRow], rules: RulesOfThumb, options: AuditOptions) -> Table:
    records = [_record(row, rules) for row in rows]
    notes = [
        "The comparison group is the one that was named, or else the one that fares best among "
        "those with 2% of the people.",
        _shortfall_means(rules),
        _SIGNIFICANT,
        "A negative shortfall means that it is the comparison group which falls short.",
        "The last column says whether one decision moved from the comparison group would put the "
        "group ahead.",
    ]
    if options.strata:
        notes.append(
            "The rows for all compare people pool by pool, so their ratio is not that of the two "
            "overall rates."
        )
    return Table(
        name="employment_tests",
        title=f"Adverse impact tests{f' by {listed(options.strata)}' if options.strata else ''}",
        columns=tuple(records[0]) if records else (),
        rows=[list(each.values()) for each in records],
        percent=("selection_rate", "adverse_rate"),
        note=" ".join(notes),
        headings=_headings(rules, options),
        decimals=_DECIMALS,
    )


def _record(row: PoolRow, rules: RulesOfThumb) -> dict[str, Cell]:
    found, rate = row.comparison, row.selected / row.people
    record: dict[str, Cell] = {
        "job": "all" if row.pool is None else row.pool,
        "group": row.group,
        "reference": row.reference,
        "applicants": row.people,
    }
    if rules.is_burden:
        record |= {
            "adverse": row.people - row.selected,
            "adverse_rate": 1 - rate,
            "adverse_ratio": found and found.other_ratio,
            "adverse_above_five_fourths": found and rules.is_below(found.turned().other_ratio),
        }
    return record | {
        "selected": row.selected,
        "selection_rate": rate,
        "ratio": found and found.ratio,
        "below_four_fifths": found and rules.is_below(found.ratio),
        "z": found and found.z,
        "fisher_p": found and found.exact_p,
        "shortfall": found and found.shortfall,
        "significant": found and rules.is_significant(found),
        "one_selection_reverses": found and found.one_selection_reverses,
    }


def _multiple_pools(every: Sequence[Pools], rules: RulesOfThumb, options: AuditOptions) -> Table:
    records = [_summed(e, at, test, rules) for e in every for at, test in e.overall.items()]
    return _table_of_sums("multiple_pools", "Multiple pools analysis", records, rules, options)


def _rolled_up(
    every: Sequence[Pools], coarser: Mapping[str, Ints], rules: RulesOfThumb, options: AuditOptions
) -> Table:
    records = [
        {"roll_up": name, **_summed(each, at, test, rules)}
        for each in every
        for name, pools in coarser.items()
        for at, test in each.tests(pools).items()
    ]
    title = f"Multiple pools analysis by {options.roll_up}"
    return _table_of_sums("pools_rolled_up", title, records, rules, options)


def _summed(pools: Pools, at: int, test: PoolsTest, rules: RulesOfThumb) -> dict[str, Cell]:
    counts: dict[str, Cell] = {"selected": test.selected, "expected": test.expected}
    if rules.is_burden:
        counts = {"adverse": test.people - test.selected, "expected": test.people - test.expected}
    return {
        "group": pools.groups[at],
        "reference": pools.groups[pools.order[-1]],
        "pools": test.pools,
        "applicants": test.people,
        **counts,
        "shortfall": test.shortfall,
        "z": test.z,
        "exact_p": test.lower_tail,
        "two_sided_p": test.two_sided,
        "significant": rules.is_significant(ImpactTest.over_pools(test)),
    }


def _table_of_sums(
    name: str,
    title: str,
    records: Sequence[dict[str, Cell]],
    rules: RulesOfThumb,
    options: AuditOptions,
) -> Table:
    return Table(
        name=name,
        title=title,
        columns=tuple(records[0]) if records else (),
        rows=[list(each.values()) for each in records],
        note=f"A pool is the people with the same {listed(options.strata)}, and only pools that "
        f"hold both groups count. {_shortfall_means(rules)} The exact test sums the pools' "
        "hypergeometric counts; one tail is the chance of faring this badly or worse.",
        headings=_headings(rules, options) | {"roll_up": str(options.roll_up)},
        decimals=_DECIMALS,
    )


def _coarser(tally: Tally, options: AuditOptions) -> dict[str, Ints]:
    """The pools that lie in each value of the --roll-up column."""
    (strata, pool), labels = tally.combinations(options.strata), tally.labels[_ROLL_UP]
    pools, codes = np.unique(np.array([pool, labels.codes])[:, pool >= 0], axis=1)
    names = [*labels.values, "(blank)"]
    for at in np.flatnonzero(np.diff(pools) == 0)[:1].tolist():
        raise BadDataError(
            f'the pool {group_name(strata[pools[at]])} has both "{names[codes[at]]}" and '
            f'"{names[codes[at + 1]]}" for "{options.roll_up}", so it cannot be rolled up; '
            f'correct that, or add --strata "{options.roll_up}" to split the pool'
        )
    return {names[code]: pools[codes == code] for code in np.unique(codes).tolist()}

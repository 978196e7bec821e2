"""Fair-lending screens where groups are probabilities, such as those of BISG."""

from collections.abc import Sequence

import narwhals as nw
import numpy as np
from msgspec.structs import replace

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles.counting import one_column
from evenhand.analyses.audit.profiles.soft_groups import GroupMeans, fit, rate_bounds
from evenhand.core.errors import BadOptionsError
from evenhand.core.frozen import plain
from evenhand.core.results import Cell, Estimate, Gap, Table
from evenhand.core.wording import listed, multiple, spoken
from evenhand.data import Dataset, Flag, InputOptions, Number, Query
from evenhand.judge import (
    Comparisons,
    Draft,
    Intervals,
    Narrative,
    Ruling,
    Tolerance,
    probable,
    quote,
)
from evenhand.judge.decisions.question import PARITY, Question
from evenhand.judge.probable import ATTRIBUTE, FEWEST
from evenhand.models import ModelOptions
from evenhand.stats.arrays import Floats, at_least, divide
from evenhand.stats.multiplicity import benjamini_hochberg, holm
from evenhand.stats.samples import Means

_BOUNDED = "weighted, with bounds"
_USED = {
    *(
        "call",
        "decision",
        "score",
        "threshold",
        "positive_is",
        "ratio_of",
        "criterion",
        "min_ratio",
        "reference",
    ),
    *("profile", "justification", "group_probability", "level", "seed", "adjust", "count", "where"),
}


def audit_by_probability(table: Dataset, options: AuditOptions) -> Draft:
    decision, score = one_column(options, "decision"), one_column(options, "score")
    _check(options, decision, score)
    numbers = probable.probability_roles(options.group_probability)
    flags = {"decision": Flag(decision)} if decision else {}
    query = Query(
        table, options, flags=flags, numbers=numbers | ({"score": Number(score)} if score else {})
    )
    shares = probable.completed(
        dict(zip(options.group_probability, map(nw.col, numbers), strict=True)),
        lambda wanted: {k: v[0] for k, v in query.fetch(query.rows().select(**wanted)).items()},
    )
    positive = (
        nw.col("decision") == 1 if decision else at_least(nw.col("score"), options.threshold or 0)
    )
    question, names = Question.of(options, [PARITY]), list(shares)
    events = {"selection_rate": positive, "rejection_rate": ~positive}
    events["favourable_rate"] = events["rejection_rate" if question.is_burden else "selection_rate"]
    metrics, gaps, judged, estimates = question.metrics(PARITY), [], [], []
    for metric in metrics:
        event = nw.when(events[metric]).then(1.0).otherwise(0.0)
        rates = fit(query, list(shares.values()), event)
        bounds = [rate_bounds(query, share, event) for share in shares.values()]
        control = probable.control_of(names, rates.people, options.reference)
        tests = (len(names) - 1) * len(metrics)
        gaps += (own := _ratios(metric, names, rates, control, tests, options))
        judged += _judged(own, dict(zip(names, bounds, strict=True)), tests, options)
        estimates += _estimates(metric, names, rates, bounds, options.level)
    # An adverse impact ratio is that of the favourable rates, wherever those are judged.
    listed_metric = "favourable_rate" if "favourable_rate" in metrics else metrics[0]
    tables = [_ratio_table([gap for gap in (*gaps, *judged) if gap.metric == listed_metric])]
    if score:
        means = fit(query, list(shares.values()), nw.col("score"))
        tables.append(_mean_table(names, means, control, options.level))
    reading = [
        f"A positive decision is a {options.positive_is}. The control group is {names[control]}.",
        "Rates and gaps are weighted by each person's probabilities; n is the expected number.",
    ]
    tally = query.tally()
    return Draft(
        rows=tally.rows,
        reading=reading,
        assumptions=probable.ASSUMPTIONS,
        warnings=tally.warnings,
        setup=question.setup,
        estimates=estimates,
        gaps=judged,
        figures=[_figures(judged, gaps, float(tally.count.sum()) / tally.everyone, options)],
        tables=tables,
    )


def _check(options: AuditOptions, decision: str | None, score: str | None) -> None:
    if not decision and (not score or options.threshold is None):
        raise BadOptionsError(
            "--group-probability needs --decision COL, or --score COL --threshold X"
        )
    usable = _USED | {e.name for each in (InputOptions, ModelOptions) for e in each.declared()}
    unusable = [name for name in options.given() if name not in usable]
    options.refuse(unusable, "cannot be used with --group-probability; leave it out")
    if set(options.criterion) - {"demographic_parity"}:
        raise BadOptionsError(
            "--group-probability can judge only demographic_parity; leave out the others"
        )


def _reach(bounds: Means, tail: float) -> Floats:
    low, high = bounds.interval(tail)
    return np.array([np.fmax(low[0], 0), np.fmin(high[1], 1)])


def _estimates(
    metric: str, names: list[str], rates: GroupMeans, bounds: Sequence[Means], level: float
) -> list[Estimate]:
    return [
        Estimate(
            metric=metric,
            group={ATTRIBUTE: name},
            n=round(float(rates.people[at]), 1),
            value=rates.samples["weighted"].values[at],
            low=low,
            high=high,
            method=_BOUNDED,
        )
        for at, name in enumerate(names)
        for low, high in [_reach(bounds[at], (1 - level) / 2)]
    ]


def _ratios(
    metric: str,
    names: list[str],
    rates: GroupMeans,
    control: int,
    tests: int,
    options: AuditOptions,
) -> list[Gap]:
    others = np.delete(np.arange(len(names)), control)
    tail = np.full(len(others), (1 - options.level) / 2)
    adjust = holm if options.adjust == "holm" else benjamini_hochberg
    gaps = []
    for method, sample in rates.samples.items():
        pairs = sample.pairs(others, np.full(len(others), control))
        p_values = np.nan_to_num(pairs.p_values()[0], nan=1.0)
        figures = {"value": pairs.gap("ratio"), "p_value": p_values, "p_adjusted": adjust(p_values)}
        figures["low"], figures["high"] = pairs.bounds("ratio", tail)
        figures["joint_low"], figures["joint_high"] = pairs.bounds("ratio", tail / tests)
        for at, other in enumerate(others):
            gap = Gap(
                metric=metric,
                kind="ratio",
                group={ATTRIBUTE: names[other]},
                reference={ATTRIBUTE: names[control]},
                method=method,
            )
            if (rates.people * rates.samples["weighted"].values)[control] < FEWEST:
                why = f"the control group's {spoken(metric)} rests on too few people"
                gap = replace(gap, undefined=why)
            elif rates.people[other] < FEWEST:
                gap = replace(gap, undefined=probable.TOO_FEW)
            else:
                gap = replace(gap, test="t", **{k: plain(v[at]) for k, v in figures.items()})
            gaps.append(gap)
    return gaps


def _judged(
    gaps: Sequence[Gap], bounds: dict[str, Means], tests: int, options: AuditOptions
) -> list[Gap]:
    """Each weighted gap, with the interval that its verdict rests on."""
    found, tolerance = [], Tolerance("ratio", options.min_ratio)
    tails = (1 - options.level) / 2 / np.array([1, tests])
    for gap in (each for each in gaps if each.method == "weighted"):
        both = [each for each in gaps if each.group == gap.group]
        own, control = (bounds[group[ATTRIBUTE]] for group in (gap.group, gap.reference))
        wide = np.array([divide(_reach(own, t), _reach(control, t)[::-1]) for t in tails])
        ends = np.nan_to_num(wide, nan=np.inf, posinf=np.inf).ravel()
        found.append(probable.with_bounds(gap, both, ends, tolerance))
    return found


def _figures(
    judged: Sequence[Gap], estimates: Sequence[Gap], coverage: float, options: AuditOptions
) -> Comparisons:
    def narrative(ruling: Ruling) -> Narrative:
        check = ruling.standing
        keys = np.array([gap.value or 0 for gap in judged]), check.inside, ~check.beyond
        worst = judged[np.lexsort(keys)[0]]
        own = (g for g in estimates if (g.metric, g.group) == (worst.metric, worst.group))
        both = (gap for gap in own if gap.value is not None)
        ratios = listed([f"{multiple(g.value or 0)} by the {g.method} estimate" for g in both])
        size = f"{ratios} {quote(replace(worst, value=None), ruling, options.level)}"
        return Narrative(
            worst=worst,
            facts=f"the ratio of {spoken(worst.metric)}s, {worst.group[ATTRIBUTE]} to "
            f"{worst.reference[ATTRIBUTE]}, is "
            f"{f'unknown: {worst.undefined}' if worst.undefined else size}",
            more=[probable.rests_on(ruling)],
            next_step=None if ruling.verdict == "within" else probable.ASK,
        )

    return Comparisons(
        criterion="demographic_parity",
        attributes=(ATTRIBUTE,),
        bounds=Intervals.of_gaps(replace(g, value=1.0) if g.undefined else g for g in judged),
        tolerance=Tolerance("ratio", options.min_ratio),
        coverage=coverage,
        account=narrative,
    )


def _ratio_table(gaps: Sequence[Gap]) -> Table:
    return Table(
        name="lending_ratios",
        title="Adverse impact ratios, from group probabilities",
        columns=("group", "control", "estimator", "ratio", "low", "high"),
        rows=[
            (g.group[ATTRIBUTE], g.reference[ATTRIBUTE], g.method, g.value, g.low, g.high)
            for g in sorted(gaps, key=lambda gap: gap.group[ATTRIBUTE])
        ],
    )


def _mean_table(names: list[str], means: GroupMeans, control: int, level: float) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for other in np.delete(np.arange(len(names)), control):
        for method, sample in means.samples.items():
            pair = sample.pairs(np.full(1, other), np.full(1, control))
            found = pair.gap("difference"), *pair.bounds("difference", np.full(1, (1 - level) / 2))
            rows.append((names[other], names[control], method, *divide(found, means.spread)[:, 0]))
    return Table(
        name="lending_mean_differences",
        title="Standardised mean differences in the score, from group probabilities",
        columns=("group", "control", "estimator", "standardised_difference", "low", "high"),
        rows=rows,
        note="The group's mean minus the control's, over everyone's standard deviation.",
    )

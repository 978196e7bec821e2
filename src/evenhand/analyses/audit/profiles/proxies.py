"""Fair-lending screens where groups are probabilities, such as those of BISG.

Two estimators are shown, since each is unbiased under a different assumption that the data cannot
check. A violation needs both to agree. A pass needs bounds that hold under neither.
"""

from collections.abc import Sequence

import narwhals as nw
import numpy as np
from msgspec.structs import replace

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles.counting import one_column
from evenhand.analyses.audit.profiles.soft_groups import Fit, completed, fit, rate_bounds
from evenhand.core.errors import InputError, quoted, suggest
from evenhand.core.frozen import plain
from evenhand.core.results import Cell, Estimate, Gap, Table
from evenhand.core.wording import listed, spoken
from evenhand.data import Dataset, Flag, InputOptions, Number, Query
from evenhand.judge import Comparisons, Draft, Intervals, Narrative, Ruling, Tolerance, quote
from evenhand.judge.decisions.question import PARITY, Question
from evenhand.judge.verdicts import ToleranceCheck
from evenhand.models import ModelOptions
from evenhand.stats.arrays import Floats, at_least, divide
from evenhand.stats.multiplicity import benjamini_hochberg, holm
from evenhand.stats.samples import Means

_ATTRIBUTE = "probable group"
_FEWEST = 20
_BOUNDED = "weighted, with bounds"
_BIAS = (
    "Groups are probabilities, taken to be calibrated for these applicants.",
    "A pass rests on bounds that hold however group and decision are linked. A violation rests on "
    "both estimates, and so assumes that, among people with the same probabilities, the group that "
    "seems worse off is not in truth the favoured one.",
    "The weighted estimate is right only if, among people with the same probabilities, the true "
    "group has no bearing on the decision. It tends to understate gaps.",
    "The linear estimate is right only if, within a true group, the names and addresses behind the "
    "probabilities have no bearing on the decision. It overstates gaps that follow neighbourhoods.",
)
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
    numbers = {
        f"probability{at + 1}": Number(column, 0, 1, title=f"probability in {quoted([column])}")
        for at, column in enumerate(options.group_probability.values())
    }
    flags = {"decision": Flag(decision)} if decision else {}
    query = Query(
        table, options, flags=flags, numbers=numbers | ({"score": Number(score)} if score else {})
    )
    shares = completed(
        query, dict(zip(options.group_probability, map(nw.col, numbers), strict=True))
    )
    if len(shares) < 2:
        raise InputError("everyone is in one group; give a --group-probability for each group")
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
        control, tests = _control(names, rates, options), (len(names) - 1) * len(metrics)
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
        assumptions=_BIAS,
        warnings=tally.warnings,
        setup=question.setup,
        estimates=estimates,
        gaps=judged,
        figures=[_figures(judged, gaps, float(tally.count.sum()) / tally.everyone, options)],
        tables=tables,
    )


def _check(options: AuditOptions, decision: str | None, score: str | None) -> None:
    if not decision and (not score or options.threshold is None):
        raise InputError("--group-probability needs --decision COL, or --score COL --threshold X")
    usable = _USED | {e.name for each in (InputOptions, ModelOptions) for e in each.declared()}
    unusable = [name for name in options.given() if name not in usable]
    options.refuse(unusable, "cannot be used with --group-probability; leave it out")
    if set(options.criterion) - {"demographic_parity"}:
        raise InputError(
            "--group-probability can judge only demographic_parity; leave out the others"
        )


def _control(names: list[str], rates: Fit, options: AuditOptions) -> int:
    if not options.reference:
        return int(np.argmax(rates.people))
    wanted, *further = options.reference.values()
    folded = [name.casefold() for name in names]
    if further or wanted.casefold() not in folded:
        raise InputError(
            f'--reference must name one control group, as group=NAME, and not "{wanted}"; '
            + suggest(wanted, names)
        )
    return folded.index(wanted.casefold())


def _reach(bounds: Means, tail: float) -> Floats:
    low, high = bounds.interval(tail)
    return np.array([np.fmax(low[0], 0), np.fmin(high[1], 1)])


def _estimates(
    metric: str, names: list[str], rates: Fit, bounds: Sequence[Means], level: float
) -> list[Estimate]:
    return [
        Estimate(
            metric=metric,
            group={_ATTRIBUTE: name},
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
    metric: str, names: list[str], rates: Fit, control: int, tests: int, options: AuditOptions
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
                group={_ATTRIBUTE: names[other]},
                reference={_ATTRIBUTE: names[control]},
                method=method,
            )
            if (rates.people * rates.samples["weighted"].values)[control] < _FEWEST:
                why = f"the control group's {spoken(metric)} rests on too few people"
                gap = replace(gap, undefined=why)
            elif rates.people[other] < _FEWEST:
                gap = replace(gap, undefined=f"under {_FEWEST} people are expected in the group")
            else:
                gap = replace(gap, test="t", **{k: plain(v[at]) for k, v in figures.items()})
            gaps.append(gap)
    return gaps


def _judged(
    gaps: Sequence[Gap], bounds: dict[str, Means], tests: int, options: AuditOptions
) -> list[Gap]:
    """Each weighted gap with the bounds for its interval, cut short where both estimates agree on
    a violation."""
    found, tolerance = [], Tolerance("ratio", options.min_ratio)
    tails = (1 - options.level) / 2 / np.array([1, tests])
    for gap in (each for each in gaps if each.method == "weighted"):
        both = Intervals.of_gaps(each for each in gaps if each.group == gap.group)
        own, control = (bounds[group[_ATTRIBUTE]] for group in (gap.group, gap.reference))
        wide = np.array([divide(_reach(own, t), _reach(control, t)[::-1]) for t in tails])
        ends = np.nan_to_num(wide, nan=np.inf, posinf=np.inf).ravel()
        if len(both.value) > 1 and ToleranceCheck(both, tolerance).beyond.all():
            if (both.value < 1).all():
                ends[1::2] = both.high.max(), both.joint_high.max()
            elif (both.value > 1).all():
                ends[::2] = both.low.min(), both.joint_low.min()
        figures = zip(("low", "high", "joint_low", "joint_high"), map(plain, ends), strict=True)
        found.append(replace(gap, method=_BOUNDED, **({} if gap.undefined else dict(figures))))
    return found


def _figures(
    judged: Sequence[Gap], estimates: Sequence[Gap], coverage: float, options: AuditOptions
) -> Comparisons:
    def account(ruling: Ruling) -> Narrative:
        standing = ruling.standing
        keys = np.array([gap.value or 0 for gap in judged]), standing.inside, ~standing.beyond
        worst = judged[np.lexsort(keys)[0]]
        own = (g for g in estimates if (g.metric, g.group) == (worst.metric, worst.group))
        both = (gap for gap in own if gap.value is not None)
        ratios = listed([f"{g.value:.2f} by the {g.method} estimate" for g in both])
        size = f"{ratios} {quote(replace(worst, value=None), ruling, options.level)}"
        return Narrative(
            worst=worst,
            facts=f"the ratio of {spoken(worst.metric)}s, {worst.group[_ATTRIBUTE]} to "
            f"{worst.reference[_ATTRIBUTE]}, is "
            f"{f'unknown: {worst.undefined}' if worst.undefined else size}",
            more=["Groups are guessed, which can bias both estimates; the interval allows for it."],
            next_step="Ask a sample of applicants for their groups, and audit that sample."
            if ruling.verdict != "within"
            else None,
        )

    return Comparisons(
        criterion="demographic_parity",
        attributes=(_ATTRIBUTE,),
        bounds=Intervals.of_gaps(replace(g, value=1.0) if g.undefined else g for g in judged),
        tolerance=Tolerance("ratio", options.min_ratio),
        coverage=coverage,
        account=account,
    )


def _ratio_table(gaps: Sequence[Gap]) -> Table:
    return Table(
        name="lending_ratios",
        title="Adverse impact ratios, from group probabilities",
        columns=("group", "control", "estimator", "ratio", "low", "high"),
        rows=[
            (g.group[_ATTRIBUTE], g.reference[_ATTRIBUTE], g.method, g.value, g.low, g.high)
            for g in sorted(gaps, key=lambda gap: gap.group[_ATTRIBUTE])
        ],
    )


def _mean_table(names: list[str], means: Fit, control: int, level: float) -> Table:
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

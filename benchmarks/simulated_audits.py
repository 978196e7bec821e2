"""Audits of simulated people with known rates, drawn as counts so that thousands run quickly."""

from collections import Counter

import numpy as np
from scipy.special import ndtr, ndtri

from evenhand.analyses.audit.options import AuditOptions
from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.data import Labels, Tally
from evenhand.judge import Requirement, Tolerance, groupings_of, rule
from evenhand.judge.assessment import families_of
from evenhand.judge.decisions.rates import measures_of
from evenhand.judge.decisions.reading import Decision
from evenhand.stats.design import Gram
from evenhand.stats.two_rates import score_statistic

UNEVEN = (2500, 2500, 1250, 1250, 750, 750, 300, 300, 60, 60, 15, 15)


def tally_of(weight, count, square=None, totals=None, *, strata=1):
    """Arrays are shaped (stratum ×) group × (TP, FP, FN, TN); `totals` is cluster × cell."""
    cells = np.arange(count.size)
    groups = count.size // 4 // strata
    kept, gram = count.ravel() > 0, None
    if totals is not None:
        totals = totals[:, kept]
        shares = totals / totals.sum(axis=1, keepdims=True)
        products = totals.T @ totals
        places = np.nonzero(products)
        gram = Gram(*places, products[places], (shares.T @ shares)[places])
    return Tally(
        labels={
            "g": Labels(tuple(map(str, range(groups))), (cells // 4 % groups)[kept]),
            "s": Labels(tuple(map(str, range(strata))), (cells // 4 // groups)[kept]),
        },
        flags={"decision": (cells % 4 < 2)[kept] * 1, "outcome": (cells % 2 == 0)[kept] * 1},
        keys={},
        sums={},
        count=count.ravel()[kept],
        weight=weight.ravel()[kept].astype(float),
        square=(count if square is None else square).ravel()[kept].astype(float),
        gram=gram,
        weighted=square is not None,
    )


def draw_counts(random, sizes, rates):
    """People whose decision is positive at their group's rate, whatever their outcome."""
    chances = np.stack([rates, rates, 1 - rates, 1 - rates], axis=-1) / 2
    count = random.multinomial(np.asarray(sizes), chances)
    return tally_of(count, count, strata=1 if count.ndim == 2 else len(count))


def draw_design(random, sizes, rates, *, spread=0.0, repeats=1, correlation=0.0):
    """`sizes` clusters of about `repeats` correlated rows; weights are log-normal."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    rows = 1 + random.poisson(repeats - 1, len(group))
    cluster = np.repeat(np.arange(len(group)), rows)
    latent = np.sqrt(correlation) * random.standard_normal(len(group))[cluster]
    latent += np.sqrt(1 - correlation) * random.standard_normal(len(cluster))
    refused = ndtr(latent) >= rates[group[cluster]]
    cell = 4 * group[cluster] + 2 * refused + random.integers(0, 2, len(cluster))
    totals = np.zeros((len(group), 4 * len(sizes)))
    weight = random.lognormal(0, spread, len(group))[cluster]
    np.add.at(totals, (cluster, cell), weight)
    count = np.bincount(cell, minlength=totals.shape[1])
    square = np.bincount(cell, weight**2, totals.shape[1]) if spread else None
    return tally_of(totals.sum(0), count, square, totals if repeats > 1 else None)


def judge(tally, criteria, **keywords):
    """The verdicts of one run, and the pooled measures."""
    options = AuditOptions(group=("g",), **keywords)
    flags = tally.flags
    decision = Decision(None, flags["decision"], flags["outcome"], np.zeros(0), "", False)
    (grouping,) = groupings_of(tally, options, tally.weight * decision.favourable())
    metrics = {"favourable_rate", *(m for name in criteria for m in DECISION_CRITERIA[name])}
    pooled = measures_of(tally, grouping, decision, only=metrics)
    strata = grouping.parts(tally, options.strata)[1:]
    parts = [measures_of(tally, part, decision, name, metrics) for name, part in strata] or [pooled]
    asked = []
    for name in criteria:
        measures = [part[metric] for metric in DECISION_CRITERIA[name] for part in parts]
        is_ratio = name == "demographic_parity"
        limit = ("ratio", options.min_ratio) if is_ratio else ("difference", options.tolerance)
        asked.append(Requirement(name, measures, Tolerance(*limit)))
    rulings = [
        rule(own, each.tolerance, [caveat for family in own for caveat in family.caveats])
        for each, own in zip(asked, families_of(asked, options.level), strict=True)
    ]
    return [ruling.verdict for ruling in rulings], pooled


def study(sizes, rates, criteria=("demographic_parity",), *, runs, design=None, seed=0, **options):
    """The share of runs with each event, for Evenhand and for the usual practices."""
    random, rates, events = np.random.default_rng(seed), np.asarray(rates, float), Counter()
    for _ in range(runs):
        tally = (
            draw_design(random, sizes, rates, **design)
            if design
            else draw_counts(random, sizes, rates)
        )
        verdicts, pooled = judge(tally, criteria, **options)
        events["violation"] += "violation" in verdicts
        events["within"] += verdicts[0] == "within"
        if rates.ndim > 1:
            continue
        measure = pooled["favourable_rate"]
        low, high = measure.sample.interval(0.025)
        events["coverage"] += np.mean((low <= rates) & (rates <= high))
        x, n, observed = measure.counts, measure.n, measure.sample.values
        events["four_fifths"] += observed.min() < 0.8 * observed.max()
        # Fairlearn's interval is this percentile bootstrap of rows, drawn here from the counts.
        redrawn = random.binomial(n.astype(int), observed, (200, len(n))) / n
        low, high = np.quantile(redrawn, [0.025, 0.975], axis=0)
        events["bootstrap_coverage"] += np.mean((low <= rates) & (rates <= high))
        ratios = redrawn.min(axis=1) / np.maximum(redrawn.max(axis=1), 1e-12)
        events["bootstrap"] += np.quantile(ratios, 0.975) < 0.8
        first, second = np.nonzero(~np.eye(len(n), dtype=bool))
        z = score_statistic(x[first], n[first], x[second], n[second], "ratio", np.array(0.8))
        events["baseline"] += z.min() < ndtri(0.05 / len(first))
    return {name: count / runs for name, count in events.items()}

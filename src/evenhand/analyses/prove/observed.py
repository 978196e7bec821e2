"""Intervals for what a goal counted, and our verdict beside Trust."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from evenhand.analyses.prove.sources import UNIT, JointDistribution
from evenhand.core.results import Estimate, Gap
from evenhand.core.wording import as_stated, people
from evenhand.judge import Comparisons, Draft, Intervals, Narrative, Ruling, quote
from evenhand.judge.next_steps import advice
from evenhand.kernel.sequents import Statement
from evenhand.proofs.problem import Batch
from evenhand.stats.arrays import Ints, divide
from evenhand.stats.rates import clopper_pearson
from evenhand.stats.samples import Means, Rates

METRIC = "probability"


def sample_of(
    population: JointDistribution, statement: Statement, index: Ints, groups: int
) -> tuple[Rates | Means, Ints]:
    """The statement's probability in each group of cells, and the people that it rests on."""
    given = statement.facts | statement.condition
    weights = population.count * (population.likelihood(given) > 0)
    chances = population.likelihood(statement.target) / population.unit
    chances = 1 - chances if statement.negated else chances
    sizes = np.bincount(index, weights, groups).astype(float)
    sums = np.bincount(index, weights * chances, groups).astype(float)
    if np.isin(chances, (0, 1)).all():
        return Rates(sums, sizes), sizes.astype(np.int64)
    means = divide(sums, sizes)
    squares = np.bincount(index, weights * (chances - np.nan_to_num(means)[index]) ** 2, groups)
    # A few equal scores are not certainty, and the last digit of a rounded score is not a gap.
    variances = divide(squares + np.ptp(chances) ** 2 / 2, sizes * (sizes - 1)) + UNIT**-2
    return Means(means, variances, sizes - 1, limits=(0, 1)), sizes.astype(np.int64)


def estimate(
    population: JointDistribution, statement: Statement, level: float, name: str
) -> Estimate:
    value = float(population.probability(statement) or 0)
    everyone = np.zeros(len(population.count), dtype=np.int64)
    sample, sizes = sample_of(population, statement, everyone, 1)
    found = Estimate(metric=METRIC, group={}, n=sizes[0], value=value, target=name)
    # Given the model's own answer, people count only in part, and neither interval applies.
    if population.is_modelled(statement.facts | statement.condition) or not sample.comparable[0]:
        return found
    low, high = sample.interval((1 - level) / 2)
    method = "wilson" if isinstance(sample, Rates) else "t"
    return structs.replace(found, low=float(low[0]), high=float(high[0]), method=method)


def interval_sentence(found: Estimate, level: float) -> str:
    sentence = f"That describes {people(found.n)}"
    if found.low is None:
        return f"{sentence}, and has no interval."
    return f"{sentence}; the {as_stated(level)} interval is {found.low:.4g} to {found.high:.4g}."


def against_stated(
    batch: Batch, stated: float, proved: Comparisons, level: float, share: float
) -> Draft:
    """Observed minus stated. Unlike Trust, `within` gets harder with fewer runs."""
    tail, frequency = (1 - level) / 2, batch.hits / batch.runs
    # Exact intervals, since a stated probability is often near 0 or 1, where Wilson's falls short.
    lows, highs = clopper_pearson([batch.hits] * 2, [batch.runs] * 2, [tail, tail * share])
    found = Estimate(
        metric=METRIC,
        group={"source": "observed"},
        n=batch.runs,
        count=batch.hits,
        value=frequency,
        low=lows[0],
        high=highs[0],
        method="clopper-pearson",
        target=proved.target,
    )
    gap = Gap(
        metric=METRIC,
        kind="difference",
        group=found.group,
        reference={"source": "stated"},
        value=frequency - stated,
        low=lows[0] - stated,
        high=highs[0] - stated,
        joint_low=lows[1] - stated,
        joint_high=highs[1] - stated,
        method=found.method,
        target=proved.target,
    )

    def compared(narrative: Narrative, ruling: Ruling) -> Narrative:
        step, details = advice(ruling.standing, 0, gap, [({"unit": "runs"}, batch.runs)], level)
        is_open = ruling.by_bounds == "inconclusive"
        return Narrative(
            before=narrative.more,
            worst=gap,
            facts=f"observed minus stated is {quote(gap, ruling, level)}",
            next_step=step if is_open else None,
            details=details if is_open else {},
        )

    figures = replace(proved, bounds=Intervals.of_gaps([gap])).with_account(compared)
    return Draft(estimates=[found], gaps=[gap], figures=[figures])

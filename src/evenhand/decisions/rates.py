"""Every confusion-matrix metric, as the share of some cells among others."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from evenhand.data import Tally
from evenhand.decisions.reading import Decision
from evenhand.judge import Grouping, Measure
from evenhand.metrics import METRICS
from evenhand.results import Group
from evenhand.stats.arrays import Mask
from evenhand.stats.samples import Rates

NEEDS_OUTCOMES = "needs outcomes; add --outcome"


@dataclass(frozen=True)
class Rate:
    hit: str
    base: str
    when_empty: str


RATES = {
    "selection_rate": Rate("selected", "decided", "no decisions"),
    "favourable_rate": Rate("favoured", "decided", "no decisions"),
    "base_rate": Rate("positive", "labelled", "no known outcomes"),
    "true_positive_rate": Rate("selected", "positive", "no positives"),
    "false_positive_rate": Rate("selected", "negative", "no negatives"),
    "positive_predictive_value": Rate("positive", "flagged", "no positive decisions"),
    "true_negative_rate": Rate("passed_over", "negative", "no negatives"),
    "false_negative_rate": Rate("passed_over", "positive", "no positives"),
    "negative_predictive_value": Rate("negative", "cleared", "no negative decisions"),
    "false_discovery_rate": Rate("negative", "flagged", "no positive decisions"),
    "false_omission_rate": Rate("positive", "cleared", "no negative decisions"),
    "accuracy": Rate("correct", "labelled", "no known outcomes"),
}


def cell_sets(decision: Decision) -> dict[str, Mask]:
    """The sets of cells that RATES names."""
    decided = decision.decided
    outcome = np.full_like(decided, -1) if decision.outcome is None else decision.outcome
    labelled = (decided >= 0) & (outcome >= 0)
    return {
        "decided": decided >= 0,
        "selected": decided == 1,
        "passed_over": decided == 0,
        "favoured": decision.favourable(),
        "labelled": labelled,
        "positive": labelled & (outcome == 1),
        "negative": labelled & (outcome == 0),
        "flagged": labelled & (decided == 1),
        "cleared": labelled & (decided == 0),
        "correct": decided == outcome,
    }


def measures_of(
    tally: Tally,
    grouping: Grouping,
    decision: Decision,
    stratum: Group | None = None,
    only: Container[str] = RATES,
) -> dict[str, Measure]:
    cells, design = cell_sets(decision), grouping.design(tally)
    measures: dict[str, Measure] = {}
    for name, metric in RATES.items():
        if name not in only:
            continue
        hit, base = cells[metric.hit], cells[metric.base]
        is_selection_again = (
            name == "favourable_rate" and not decision.is_burden and "selection_rate" in measures
        )
        lacks_outcomes = decision.outcome is None and metric.base != "decided"
        is_turned = decision.is_burden and name != "favourable_rate"
        measures[name] = Measure(
            metric=name,
            grouping=grouping,
            sample=measures["selection_rate"].sample
            if is_selection_again
            else design.rates(hit, base),
            n=grouping.total(tally.count * base),
            counts=grouping.total(tally.count * (hit & base)),
            reasons=NEEDS_OUTCOMES if lacks_outcomes else metric.when_empty,
            kinds=() if lacks_outcomes else ("difference", "ratio"),
            favours=METRICS[name].better * (-1 if is_turned else 1),
            stratum=stratum,
            target=decision.target,
        )
    return measures


def base_rates(tally: Tally, grouping: Grouping) -> Measure:
    """The one metric that outcomes give without decisions."""
    outcome = tally.flags["outcome"]
    return Measure(
        metric="base_rate",
        grouping=grouping,
        sample=grouping.design(tally).rates(outcome == 1, outcome >= 0),
        n=grouping.total(tally.count * (outcome >= 0)),
        counts=grouping.total(tally.count * (outcome == 1)),
        reasons=RATES["base_rate"].when_empty,
    )


def rates(measure: Measure) -> Rates:
    assert isinstance(measure.sample, Rates)
    return measure.sample


@dataclass(frozen=True, eq=False)
class Measured:
    """One decision's metrics for one grouping: pooled, and in each stratum."""

    decision: Decision
    grouping: Grouping
    pooled: dict[str, Measure]
    strata: list[dict[str, Measure]]

    def judged(self, metric: str) -> list[Measure]:
        return [stratum[metric] for stratum in self.strata or [self.pooled]]

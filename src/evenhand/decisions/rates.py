"""Every confusion-matrix metric, as the share of some cells among others."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from evenhand.data import Counted
from evenhand.decisions.reading import Decision
from evenhand.judge import Grouping, Measure, caveats
from evenhand.metrics import METRICS
from evenhand.results import Caveat, Group
from evenhand.stats.arrays import Ints, Mask
from evenhand.stats.design import SurveyDesign
from evenhand.stats.samples import Rates
from evenhand.stats.worst_case import BoundedRates
from evenhand.wording import percent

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


@dataclass(frozen=True, eq=False)
class Share:
    """The cells that one metric counts, and those among which it counts them."""

    hit: Mask
    base: Mask
    extremes: Sequence["Share"] = ()
    """The same with missing outcomes filled in to make it least, and most."""
    obstacle: str | None = None
    """Why it is undefined for everyone."""

    def rates(self, design: SurveyDesign) -> Rates:
        known = design.rates(self.hit, self.base)
        if not self.extremes:
            return known
        return BoundedRates.around(known, *(each.rates(design) for each in self.extremes))


@lru_cache(len(RATES))
def share_of(decision: Decision, metric: str) -> Share:
    rate, decided, outcome = RATES[metric], decision.decided, decision.outcome

    def given(outcomes: Ints) -> Share:
        cells = _cell_sets(decision, outcomes)
        return Share(cells[rate.hit] & cells[rate.base], cells[rate.base])

    known = given(np.full_like(decided, -1) if outcome is None else outcome)
    if rate.base == "decided":
        return known
    if outcome is None:
        return replace(known, obstacle=NEEDS_OUTCOMES)
    if (outcome >= 0).all():
        return known
    no, yes = (given(np.where(outcome < 0, value, outcome)) for value in (0, 1))
    for value, name in enumerate(("negative", "positive")):
        side = (decided == value) & (no.base | yes.base)
        if side.any() and not (outcome[side] >= 0).any():
            why = f"no outcome is known for anyone with a {name} decision"
            return replace(known, obstacle=why)
    missed, hit = (no.base & ~no.hit) | (yes.base & ~yes.hit), no.hit | yes.hit
    if not (missed | hit)[outcome < 0].any():
        return known
    least = Share(no.hit & yes.hit, missed | (no.hit & yes.hit))
    return replace(known, extremes=[least, Share(hit, hit | (no.base & yes.base))])


def _cell_sets(decision: Decision, outcome: Ints) -> dict[str, Mask]:
    """The sets of cells that RATES names."""
    decided = decision.decided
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
    tally: Counted,
    grouping: Grouping,
    decision: Decision,
    stratum: Group | None = None,
    only: Container[str] = RATES,
) -> dict[str, Measure]:
    design = grouping.design(tally)
    measures: dict[str, Measure] = {}
    for name, metric in RATES.items():
        if name not in only:
            continue
        share = share_of(decision, name)
        is_selection_again = (
            name == "favourable_rate" and not decision.is_burden and "selection_rate" in measures
        )
        is_turned = decision.is_burden and name != "favourable_rate"
        measures[name] = Measure(
            metric=name,
            grouping=grouping,
            sample=measures["selection_rate"].sample if is_selection_again else share.rates(design),
            n=grouping.total(tally.count * share.base),
            counts=grouping.total(tally.count * share.hit),
            reasons=[share.obstacle] * design.size if share.obstacle else metric.when_empty,
            kinds=() if share.obstacle else ("difference", "ratio"),
            favours=METRICS[name].better * (-1 if is_turned else 1),
            stratum=stratum,
            target=decision.target,
        )
    return measures


def base_rates(tally: Counted, grouping: Grouping) -> Measure:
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


def error_rate_caveats(
    tally: Counted, decision: Decision, metrics: Sequence[str], tolerance: float
) -> Iterator[Caveat]:
    """Error rates are equal, and say nothing, where the decision tells nobody apart."""
    if decision.outcome is None or all(RATES[name].base == "decided" for name in metrics):
        return
    if obstacle := next(filter(None, (share_of(decision, m).obstacle for m in metrics)), None):
        step = (
            "Get outcomes for people on both sides of the decision, such as from a trial that "
            "decides by lot; or judge demographic_parity, which needs none."
        )
        yield caveats.only_violation("selective_outcomes", obstacle, step)
        return
    if all(RATES[name].base in ("flagged", "cleared") for name in metrics):
        return
    deserving = share_of(
        decision, "true_negative_rate" if decision.is_burden else "true_positive_rate"
    )
    favoured, everyone = tally.weight @ deserving.hit, tally.weight @ deserving.base
    if len(set(decision.decided[(decision.decided >= 0) & (decision.outcome >= 0)])) == 1:
        text = "everyone gets the same decision, so error rates are equal whatever the groups"
        yield caveats.no_pass("one_decision", text, "Check the decision, or its threshold.")
    elif everyone and favoured <= tolerance * everyone:
        text = (
            f"only {percent(float(favoured / everyone))} of those who deserve the favourable "
            "decision get it, so a group could be shut out wholly and stay inside the tolerance"
        )
        yield caveats.no_pass("few_favoured", text, "Lower --tolerance well below that share.")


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

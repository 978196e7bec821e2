"""Every confusion-matrix metric, as the share of some cells among others."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

import numpy as np

from evenhand.core.metrics import better
from evenhand.core.results import Group
from evenhand.data import Counted, Tally
from evenhand.judge import Grouping, Measure
from evenhand.judge.decisions.reading import Decision
from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.design import SurveyDesign
from evenhand.stats.samples import Rates
from evenhand.stats.worst_case import BoundedRates

NEEDS_OUTCOMES = "needs outcomes; add --outcome"
Part = tuple[Group | None, Grouping]


@dataclass(frozen=True)
class Rate:
    """A metric's numerator and denominator, by the names of their sets of cells."""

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
    "rejection_rate": Rate("passed_over", "decided", "no decisions"),
}
ALWAYS_SHOWN = tuple(name for name in RATES if name != "rejection_rate")
"""The rate of rejections is only listed where it is judged."""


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


def rate_cells(metric: str, decided: Ints, outcome: Ints) -> tuple[Mask, Mask, str]:
    """The cells that a rate counts, those among which it does, and why there may be none."""
    rate = RATES[metric]
    cells = _cell_sets(Decision(None, decided, outcome, decided[:0], "", False), outcome)
    return cells[rate.hit], cells[rate.base], rate.when_empty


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
    tally: Counted, grouping: Grouping, decision: Decision, only: Container[str] = ALWAYS_SHOWN
) -> dict[str, Measure]:
    return _measures(tally, grouping.design(tally), [(None, grouping)], decision, only)[0]


def measures_by_stratum(
    tally: Counted, parts: Sequence[Part], decision: Decision, only: Container[str]
) -> list[dict[str, Measure]]:
    """For the strata of one grouping. People who can just be counted take one step for all."""
    if not (parts and tally.design.is_simple):
        each = (_measures(tally, part[1].design(tally), [part], decision, only) for part in parts)
        return [found for (found,) in each]
    index, size = np.full(len(tally), -1), len(parts[0][1].groups)
    for at, (_, grouping) in enumerate(parts):
        index[grouping.cells] = at * size + grouping.codes[grouping.cells]
    return _measures(tally, tally.design.grouped(index, len(parts) * size), parts, decision, only)


def _measures(
    tally: Counted,
    design: SurveyDesign,
    parts: Sequence[Part],
    decision: Decision,
    only: Container[str],
) -> list[dict[str, Measure]]:
    """The design has the groups of each part in turn."""
    found: list[dict[str, Measure]] = [{} for _ in parts]
    attributes, size = parts[0][1].attributes, len(parts[0][1].groups)

    @cache
    def counted(name: str) -> list[tuple[Rates, Floats, Floats]]:
        share = share_of(decision, name)
        people = (design.total(design.count * cells) for cells in (share.base, share.hit))
        whole = share.rates(design)
        samples = whole.in_parts(len(parts)) if len(parts) > 1 else [whole]
        return list(zip(samples, *(each.reshape(len(parts), size) for each in people), strict=True))

    for name in (name for name in RATES if name in only):
        obstacle = share_of(decision, name).obstacle
        measure = partial(
            Measure,
            metric=name,
            reasons=[obstacle] * size if obstacle else RATES[name].when_empty,
            kinds=() if obstacle else ("difference", "ratio"),
            favours=better(name, decision.is_burden),
            target=decision.target,
            spread=_spread(tally, decision, name),
            unknown=_of_unknown_group(tally, decision, attributes, name),
        )
        # One sample under two names is one test.
        is_selection = name == "favourable_rate" and not decision.is_burden
        figures = counted("selection_rate" if is_selection else name)
        for own, (stratum, part), (sample, n, counts) in zip(found, parts, figures, strict=True):
            own[name] = measure(grouping=part, sample=sample, n=n, counts=counts, stratum=stratum)
    return found


def deserving_share(tally: Counted, decision: Decision) -> float:
    """Of those whose outcome merits the favourable decision, the share who get it."""
    metric = "true_negative_rate" if decision.is_burden else "true_positive_rate"
    return _pooled(tally, decision, metric)


def _pooled(tally: Counted, decision: Decision, metric: str) -> float:
    share = share_of(decision, metric)
    return float(divide(tally.weight @ share.hit, tally.weight @ share.base))


@lru_cache(len(RATES))
def _spread(tally: Counted, decision: Decision, metric: str) -> float:
    """The share of people who have something to lose, which a gap is large or small beside."""
    if RATES[metric].base == "decided":
        return min(rate := _pooled(tally, decision, metric), 1 - rate)
    if RATES[metric].base == ("negative" if decision.is_burden else "positive"):
        return deserving_share(tally, decision)
    return np.nan


@lru_cache(len(RATES))
def _of_unknown_group(
    tally: Counted, decision: Decision, attributes: tuple[str, ...], metric: str
) -> tuple[float, float] | None:
    """As `Measure.unknown` has them, in people of the mean weight."""
    nameless = tally.unknown if isinstance(tally, Tally) else None
    if nameless is None or not tally.rows.absent:
        return None
    partly = np.any([tally.labels[name].codes < 0 for name in attributes], axis=0)
    outcomes = [
        np.full(len(tally), -1) if decision.outcome is None else decision.outcome,
        nameless.flags.get("outcome", np.full(len(nameless), -1)),
    ]
    outcome = np.append(outcomes[0][partly], outcomes[1])
    theirs = replace(
        decision, decided=np.append(decision.decided[partly], decision.unknown_decided)
    )
    sets = [_cell_sets(theirs, np.where(outcome < 0, value, outcome)) for value in (0, 1)]
    rate = RATES[metric]
    hit = np.any([cells[rate.base] & cells[rate.hit] for cells in sets], axis=0)
    missed = np.any([cells[rate.base] & ~cells[rate.hit] for cells in sets], axis=0)
    weight = (
        np.append(tally.weight[partly], nameless.weight) * tally.count.sum() / tally.weight.sum()
    )
    return float(weight @ hit), float(weight @ missed)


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

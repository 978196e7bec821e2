"""Puts a question to measured decisions, with the doubts that their intervals cannot show."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evenhand.core.results import Caveat, LeftOut
from evenhand.core.wording import group_name, people, percent, spoken, where
from evenhand.data import Counted
from evenhand.data.census import Census
from evenhand.judge import Claim, Comparisons, Requirement, caveats, quote
from evenhand.judge.assessment import families_of
from evenhand.judge.decisions.question import PARITY, Question
from evenhand.judge.decisions.rates import RATES, Measured, deserving_share, share_of
from evenhand.judge.decisions.reading import Decision
from evenhand.judge.estimates import IntervalMethod
from evenhand.judge.parity import Citations
from evenhand.stats.arrays import Ints

# Fewer people than this may all have the same outcome by chance.
_ENOUGH = 30
_HARDLY_ANY = 0.01
# A model errs so seldom on its own training rows: this part of the tolerance, 2% by default.
_NEAR_PERFECT = 0.4
_GET_OUTCOMES = (
    "Get outcomes for people on both sides of the decision, such as from a trial that decides by "
    "lot; or judge demographic_parity, which needs none."
)


def requirement(question: Question, criterion: str, measured: Measured) -> Requirement:
    limits = question.limits(criterion)
    measures = [m for metric in question.metrics(criterion) for m in measured.judged(metric)]
    return Requirement(criterion, measures, limits[0][1], limits)


def with_doubts(
    figures: Comparisons, tally: Counted, decision: Decision, question: Question
) -> Comparisons:
    metrics = question.metrics(figures.criterion)
    doubts = error_rate_caveats(tally, decision, metrics, question.tolerance)
    return figures.with_caveats(*doubts).without(*undecided(tally, decision))


def undecided(tally: Counted, decision: Decision) -> Iterator[LeftOut]:
    """Those who are in the tally for the sake of other decisions, and lack this one."""
    lacking = decision.decided < 0 if decision.lacking is None else decision.lacking
    if lacking.any() and (decision.decided >= 0).any():
        outcomes = {} if decision.outcome is None else {"outcome": decision.outcome}
        census = Census(tally.design, tally.labels).with_flags(outcomes)
        yield census.left_out("missing decision", lacking, decision.decided >= 0)


def with_other_side(
    figures: Comparisons,
    measured: Measured,
    question: Question,
    level: float,
    share: Mapping[Claim, float] | float = 1.0,
) -> Comparisons:
    """Parity in who is chosen can stand beside a wide ratio in who is refused. This says so."""
    if figures.criterion != PARITY or figures.ruling.by_bounds == "violation":
        return figures
    if isinstance(share, Mapping):
        share = share[Claim(figures.attributes, question.metrics(PARITY)[0], figures.target)]
    for metric, limit in question.other_side:
        (families,) = families_of(
            [Requirement(PARITY, measured.judged(metric), limit)], level, share
        )
        citations = Citations(IntervalMethod(level))
        other = citations.figures(PARITY, families, limit)
        if other.ruling.by_bounds == "violation":
            citations.solve([other], [])
            figures = noting_other_side(figures, other, level)
    return figures


def noting_other_side(figures: Comparisons, other: Comparisons, level: float) -> Comparisons:
    """With a note, if the figures of the side that is not judged would have been a violation."""
    ruling = other.ruling
    if ruling.by_bounds != "violation":
        return figures
    narrative = other.account(ruling)
    if (gap := narrative.worst) is None:
        return figures
    rates = [narrative.details[key] for key in ("group_value", "reference_value")]
    text = (
        f"the other side of the decision is beyond the limit, though it is not judged: the "
        f"{spoken(gap.metric)}{where(gap.stratum)} is {percent(rates[0])} for "
        f"{group_name(gap.group)} and {percent(rates[1])} for {group_name(gap.reference)}, a "
        f"ratio of {quote(gap, ruling, level)}; --ratio-of both judges it too"
    )
    facts = {name: getattr(gap, name) for name in ("metric", "group", "reference", "stratum")}
    noted = figures.with_caveats(caveats.note("other_side", text))
    return noted.with_details({"other_side": facts | {"rates": rates}})


def error_rate_caveats(
    tally: Counted, decision: Decision, metrics: Sequence[str], tolerance: float
) -> Iterator[Caveat]:
    """Error rates can be equal for reasons that have nothing to do with fairness."""
    bases = {RATES[name].base for name in metrics}
    if decision.outcome is None or bases == {"decided"}:
        return
    if obstacle := next(filter(None, (share_of(decision, m).obstacle for m in metrics)), None):
        yield caveats.only_violation(caveats.SELECTIVE, obstacle, _GET_OUTCOMES)
        return
    is_known = (decision.decided >= 0) & (decision.outcome >= 0)
    cell = (2 * decision.decided + decision.outcome)[is_known]
    # People by decision, and then by outcome.
    table = np.bincount(cell, tally.count[is_known], 4).reshape(2, 2)
    if not table.sum(axis=1).all():
        if bases - {"flagged", "cleared"}:
            text = "everyone gets the same decision, so error rates are equal whatever the groups"
            yield caveats.no_pass("one_decision", text, "Check the decision, or its threshold.")
        return
    if doubt := _near_perfect(table, tolerance) or _filled_in(table, decision, bases):
        yield doubt
    elif (
        bases - {"flagged", "cleared"} and (share := deserving_share(tally, decision)) <= tolerance
    ):
        text = (
            f"only {percent(share)} of those who deserve the favourable decision get it, so a "
            "group could be shut out wholly and stay inside the tolerance"
        )
        yield caveats.no_pass("few_favoured", text, "Lower --tolerance well below that share.")


def confusion_caveats(
    tally: Counted, actual: Ints, predicted: Ints, tolerance: float
) -> list[Caveat]:
    """The same for any classifier, with classes numbered from 0. These only withhold a pass."""
    size = max(int(max(actual.max(), predicted.max())) + 1, 2)
    table = np.bincount(size * predicted + actual, tally.count, size**2).reshape(size, size)
    if (table.sum(axis=1) > 0).sum() < 2:
        text = "everyone gets the same prediction, so the figures say nothing of the model"
        return [caveats.no_pass("one_decision", text, "Check the prediction, or its threshold.")]
    if size > 2:
        accuracy = np.trace(table) / table.sum()
        sign = f"the prediction matches the outcome for {percent(accuracy)} of people"
        return [caveats.too_accurate(sign)] if 1 - accuracy <= _NEAR_PERFECT * tolerance else []
    decision = Decision(None, predicted, actual, predicted[:0], "", False)
    doubt = _near_perfect(table, tolerance) or _filled_in(table, decision, set())
    return [caveats.no_pass(doubt.code, doubt.text, doubt.next_step)] if doubt else []


def _near_perfect(table: np.ndarray, tolerance: float) -> Caveat | None:
    if not table.sum(axis=0).all():
        return None
    balanced_error = float(1 - (np.diag(table) / table.sum(axis=0)).mean())
    # A model that is always wrong has been read the wrong way round, and has seen the answers too.
    if min(balanced_error, 1 - balanced_error) > _NEAR_PERFECT * tolerance:
        return None
    return caveats.too_accurate(
        f"the decision matches the outcome for {percent(np.trace(table) / table.sum())} of people"
    )


def _filled_in(table: np.ndarray, decision: Decision, bases: set[str]) -> Caveat | None:
    """Nobody sees whether a refused person would have repaid, and files often record a 0."""
    side = int(decision.is_burden)
    refused, favoured = table[side], table[1 - side]
    if bases == {"cleared" if side else "flagged"} or refused.sum() < _ENOUGH:
        return None
    whom = f"the {people(refused.sum())} with the unfavourable decision"
    cause = "so their outcomes seem to have been filled in, and not observed"
    if not refused.all() and favoured.all():
        lacking = "negative" if refused[1] else "positive"
        text = f"none of {whom} has a {lacking} outcome, {cause}"
        return caveats.not_judged("filled_in_outcomes", text, _GET_OUTCOMES)
    if refused[1] <= _HARDLY_ANY * min(refused.sum(), favoured[1]):
        text = f"hardly any of {whom} have a positive outcome, {cause}"
        return caveats.no_pass("filled_in_outcomes", text, _GET_OUTCOMES)
    return None

"""One person's decision: what it was, whether it would have changed, and how sure that is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from evenhand.analyses.counterfactual.certificates import Certificate, Certifier
from evenhand.analyses.counterfactual.options import DECISION
from evenhand.analyses.counterfactual.structural.findings import (
    OutcomeSummary,
    bounds_of,
    next_step,
    share_as_gap,
)
from evenhand.analyses.counterfactual.structural.outcomes import BoundedShare
from evenhand.core.results import Caveat
from evenhand.core.wording import as_stated, figure, group_name, in_full, listed, percent
from evenhand.judge import Comparisons, Narrative, Ruling, Tolerance, caveats
from evenhand.judge.verdicts import ToleranceCheck


@dataclass(frozen=True)
class PersonOutcome:
    """One person's counterfactual score and decision, under one set of imposed values."""

    entry: OutcomeSummary

    @cached_property
    def scores(self) -> tuple[float, float] | None:
        """The interval of their counterpart's score, where they have just one counterpart."""
        outcome = self.entry.outcome
        if outcome.intervention.width > 1 or not len(outcome.people):
            return None
        own, rounding = float(outcome.own[0]), outcome.scorer.rounding
        low, high = (float(outcome.doubted[f"joint {end}"][0]) for end in ("lowest", "highest"))
        return (own, own) if max(own - low, high - own) <= rounding else (low, high)

    @cached_property
    def chance(self) -> BoundedShare:
        """Of another decision, with limits that hold jointly over the run."""
        chance = self.entry.outcome.share("flipped", "joint")
        if self.scores is None:
            return chance
        differs = [self.is_positive(end) != self.is_positive(self.own) for end in self.scores]
        return replace(chance, low=float(all(differs)), high=float(any(differs)))

    @property
    def own(self) -> float:
        outcome = self.entry.outcome
        return float(outcome.scorer.own[outcome.contrast.people[0]])

    def is_positive(self, score: float) -> bool:
        threshold = self.entry.outcome.options.threshold
        assert threshold is not None
        return score >= threshold


def decision_of(
    names: tuple[str, ...],
    judged: Sequence[OutcomeSummary],
    doubts: Sequence[Caveat],
    certifier: Certifier,
) -> tuple[Comparisons, list[Certificate]]:
    """`doubts` are about the mechanisms. Where they could feign a change, nothing is certified."""
    persons, options = [PersonOutcome(entry) for entry in judged], judged[0].outcome.options
    bounds = bounds_of((person.chance, person.chance) for person in persons)
    tolerance = Tolerance("distance", options.max_share)
    beyond = ToleranceCheck(bounds, tolerance).beyond
    worst = persons[
        max(
            range(len(persons)),
            key=lambda at: (beyond[at], persons[at].chance.high, persons[at].chance.least),
        )
    ]
    known = [person for person in persons if len(person.entry.outcome.people)]
    if unknown := [
        group_name(f.entry.outcome.contrast.reference) for f in persons if f not in known
    ]:
        text = f"too few people in {listed(unknown)} resemble row {options.row:,}"
        step = "Add such people, or name another value to impose with --set."
        doubts = [*doubts, caveats.only_violation("no_counterparts", text, step)]
    figures = Comparisons(
        criterion=DECISION,
        attributes=names,
        bounds=bounds,
        tolerance=tolerance,
        coverage=float(bool(known)),
        caveats=doubts,
        account=partial(_narrative, worst, len(persons) > 1),
        target=worst.entry.gap.target,
    )
    if any("violation" in doubt.rules_out for doubt in doubts):
        return figures, []
    notes = [doubt.text for doubt in doubts]
    return figures, [
        certifier.decision(
            person.entry.outcome.contrast.reference,
            person.entry.outcome.scorer.target,
            person.own,
            person.scores,
            (person.chance.low, person.chance.high),
            notes,
        )
        for person in known
    ]


def _narrative(person: PersonOutcome, has_others: bool, ruling: Ruling) -> Narrative:
    outcome, chance = person.entry.outcome, person.chance
    options, other = outcome.options, group_name(outcome.contrast.reference)
    is_positive, level = person.is_positive(person.own), as_stated(options.level)
    own, opposite = ("positive", "negative") if is_positive else ("negative", "positive")
    got = f"Row {options.row:,} got a {own} decision."
    numbers = [
        f"They score {figure(person.own)}, against a threshold of "
        f"{in_full(options.threshold or 0)}."
    ]
    span = f"between {percent(chance.low)} and {percent(chance.high)}"
    sure = f"That is shown with {level} confidence, if the graph and the assumptions are right."
    best = f"a {opposite} one" if chance.value else "the same"
    if person.scores:
        low, high = map(figure, person.scores)
        interval = f" ({level} interval {low} to {high})" if low != high else ""
        numbers.append(
            f"As {other} they would score {figure(outcome.fitted['lowest'][0])}{interval}."
        )
    if ruling.verdict == "undefined":
        answer = [f"Whether it would have changed as {other} cannot be told."]
    elif ruling.verdict == "within":
        every = ", or as any other group compared," if has_others else ""
        but = "" if person.scores else f", but for a chance of at most {percent(chance.high)}"
        answer = [f"As {other}{every} they would have got the same{but}.", sure]
    elif not person.scores:
        answer = [f"As {other}, their chance of a {opposite} one would have been {span}."]
        answer.append(sure if ruling.verdict == "violation" else "That does not settle it.")
    elif ruling.verdict == "violation":
        answer = [f"As {other} they would have got a {opposite} one.", sure]
    else:
        why = "the data allow either" if ruling.by_bounds == "inconclusive" else "that is not shown"
        answer = [f"The best estimate is that as {other} they would have got {best}, but {why}."]
    step = next_step(person.entry, chance) if ruling.by_bounds == "inconclusive" else None
    gap = share_as_gap(replace(person.entry, share=chance, joint=chance), "flipped_share")
    return Narrative(
        # With one counterpart the chance is all or nothing, and would read as a measured share.
        worst=None if person.scores else gap,
        more=[got, *answer, *numbers],
        next_step=step,
        details={
            "headline": " ".join([got, *answer]),
            "row": options.row,
            "decision": own,
            "score": person.own,
            "counterpart_scores": person.scores,
            "chance_of_change": [chance.low, chance.high],
        },
    )

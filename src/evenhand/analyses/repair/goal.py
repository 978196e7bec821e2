"""What a rule must meet, and the audit of one against that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product

import numpy as np

from evenhand.analyses.repair.options import RepairOptions
from evenhand.analyses.repair.present import NO_RULE
from evenhand.analyses.repair.scored import ScoredPeople
from evenhand.core.errors import BadValueError
from evenhand.core.metrics import better
from evenhand.core.results import Caveat, Group
from evenhand.core.wording import (
    attributes_name,
    group_name,
    listed,
    spoken,
    tolerated,
    whole_count,
)
from evenhand.data import Counted
from evenhand.judge import (
    Comparisons,
    Draft,
    Grouping,
    Intervals,
    Measure,
    Requirement,
    Ruling,
    Tolerance,
    assess,
    caveats,
    groupings_of,
)
from evenhand.judge.decisions.judging import (
    error_rate_caveats,
    requirement,
    with_doubts,
    with_other_side,
)
from evenhand.judge.decisions.question import PARITY, Limits, Question
from evenhand.judge.decisions.rates import ALWAYS_SHOWN, RATES, Measured, measures_of, rates
from evenhand.stats.arrays import Floats, Ints, at_least, divide
from evenhand.stats.threshold_curves import RateConstraint

_ADVERSE_ONLY = caveats.note(
    "adverse_only", "a group that fares better than the reference is not held to the limit"
)


@dataclass(frozen=True)
class Goal:
    """The criteria and tolerances that a repaired rule must meet."""

    options: RepairOptions

    @property
    def is_burden(self) -> bool:
        return self.options.positive_is == "burden"

    @property
    def limits_scores(self) -> bool:
        """Whether --tolerance is how far a counterpart's score may lie from a person's own."""
        return self.options.method == "residuals" and not self.options.criterion

    @cached_property
    def question(self) -> Question:
        question = Question.of(self.options, self.options.criterion or (PARITY,))
        stated = self.options.stated()
        is_gap_asked = "tolerance" in stated and not (question.judge_by or self.limits_scores)
        if question.criteria == (PARITY,) and is_gap_asked:
            return replace(question, judge_by="both" if "min_ratio" in stated else "difference")
        return question

    def unused(self) -> dict[str, str]:
        found = self.question.unused()
        if self.limits_scores:
            found.pop("tolerance", None)
        return found

    def tolerance_of(self, criterion: str) -> Tolerance:
        """The first, where it has several."""
        return self.question.limits(criterion)[0][1]

    @cached_property
    def held(self) -> Limits:
        """In a fixed order, in which the first rate is the one that cut-offs are lined up by."""
        order = ["rejection_rate", *RATES]
        return sorted(self.question.every_limit, key=lambda each: order.index(each[0]))

    @cached_property
    def limits(self) -> list[RateConstraint]:
        """The same, in the terms of the search."""
        favourable = "refusal_rate" if self.is_burden else "selection_rate"
        names = {"favourable_rate": favourable, "rejection_rate": "refusal_rate"}
        return [
            RateConstraint(names.get(name, name), each.contrast, each.limit)
            for name, each in self.held
        ]

    @property
    def stated(self) -> str:
        """`demographic parity at a ratio of 0.8`."""
        said = listed([self._stated(name) for name in self.question.criteria], most=5)
        return said + (" for those who fare worse" if self.options.adverse_only else "")

    @property
    def attributes(self) -> str:
        """`race × sex`, or where they are protected apart, `race and sex`."""
        if self._is_apart:
            sets = combinations(self.options.group, self.options.depth)
            return listed(list(map(attributes_name, sets)), most=10)
        return attributes_name(self.options.group)

    @property
    def _is_apart(self) -> bool:
        return "depth" in self.options.stated() and self.options.depth < len(self.options.group)

    def _stated(self, criterion: str) -> str:
        limits, clauses = self.question.limits(criterion), []
        for each in dict.fromkeys(tolerance for _, tolerance in limits):
            size = tolerated("selection_rate", each.kind, each.limit)
            if each.kind != "ratio":
                clauses.append(f"to within {size}")
            elif criterion == PARITY and self.question.ratio_of == "both":
                clauses.append(f"at a ratio of {size} on both sides of the decision")
            else:
                clauses.append(f"at a ratio of {size}")
        return f"{spoken(criterion)} {' and '.join(clauses)}"

    def original(self, scores: Floats, threshold: float) -> Floats:
        """The decisions that the user's own threshold makes."""
        sign = -1 if self.options.positive_side == "low" else 1
        return np.asarray(at_least(sign * scores, sign * threshold), float)

    def grouping(self, people: Counted, merit: Floats | None = None) -> Grouping:
        """The finest intersection of the group columns."""
        whole = replace(self.options, depth=len(self.options.group))
        return groupings_of(people, whole, merit)[-1]

    def groupings(self, people: Counted, merit: Floats | None = None) -> list[Grouping]:
        """Those that a rule must hold for. The finest intersection stands for every column."""
        if not self._is_apart:
            return [self.grouping(people, merit)]
        every = groupings_of(people, self.options, merit)
        return [each for each in every if len(each.attributes) == self.options.depth]

    def free_sides(self, grouping: Grouping) -> Floats:
        """For each limit and judged pair: +1 where the first rate may be higher by any amount, −1
        where lower, and 0 where neither."""
        is_free = self.options.adverse_only & ~grouping.anchors[grouping.judged_pairs()[0]]
        return np.outer([better(name, self.is_burden) for name, _ in self.held], is_free) * 1.0

    def favourable(self, chance: Floats) -> Floats:
        return 1 - chance if self.is_burden else chance

    def allowed(self, usual: float) -> tuple[float, float]:
        """Refusing nearly everyone, or nobody, evens out any rates and repairs nothing. So a rule
        must give each decision to at least half as many as is `usual`."""
        return usual / 2, (1 + usual) / 2

    def measures(self, people: ScoredPeople, chance: Floats) -> list[Measure]:
        """One for each limit."""
        split, decision = people.decided(chance, self.is_burden)
        found = measures_of(split, self.grouping(split), decision, only=dict(self.held))
        return [found[name] for name, _ in self.held]

    def effective_n_ratio(self, people: ScoredPeople, chance: Floats) -> Floats:
        """For each group and limit, the effective sample size per person.

        That is 1 / the design effect (Kish, 1965).
        """
        found = [divide(rates(m).conservative.totals, m.n) for m in self.measures(people, chance)]
        return np.nan_to_num(np.column_stack(found), nan=1.0)

    def disparity(
        self, values: Sequence[Floats], pairs: tuple[Ints, Ints], free: Floats | None = None
    ) -> Floats:
        """The widest gap of the first criterion, from each limit's values with a row a group."""
        name = self.question.criteria[0]
        tolerance = self.tolerance_of(name)
        asked = [each for each in self.question.limits(name) if each[1] == tolerance]
        own = [values[self.held.index(each)] for each in asked]
        first, second = (np.concatenate([each[side] for each in own]) for side in pairs)
        if free is not None:
            sides = np.concatenate([free[self.held.index(each)] for each in asked])
            first = np.where(sides[:, None] * (first - second) > 0, second, first)
        if tolerance.kind == "ratio":
            return np.asarray(divide(np.minimum(first, second), np.maximum(first, second)).min(0))
        return np.asarray(abs(first - second).max(axis=0))

    def disparity_of(self, people: ScoredPeople, chance: Floats) -> float:
        measures = self.measures(people, chance)
        pairs = measures[0].grouping.judged_pairs()
        return float(self.disparity([each.sample.values for each in measures], pairs))

    def audit(self, people: ScoredPeople, chance: Floats, judged: Sequence[Group] = ()) -> Draft:
        """Every rate of these decisions, and the figures for each criterion. `judged` names the
        groups that --min-size keeps, where that was settled among more people."""
        split, decision = people.decided(chance, self.is_burden)
        question, level, every = self.question, self.options.level, []
        for grouping in self.groupings(split, split.weight * decision.favourable()):
            if judged:
                kept = np.array([group in judged for group in grouping.groups])
                grouping = replace(grouping, judged=kept)
            measures = measures_of(split, grouping, decision, only=RATES)
            every.append(Measured(decision, grouping, measures, []))
        shown, asked = {*ALWAYS_SHOWN, *dict(self.held)}, list(product(every, question.criteria))
        found = assess(
            [m for each in every for name, m in each.pooled.items() if name in shown],
            [self._requirement(name, each) for each, name in asked],
            level,
        )
        figures = [
            with_doubts(with_other_side(own, each, question, level), split, decision, question)
            for own, (each, _) in zip(found.figures, asked, strict=True)
        ]
        if self.options.adverse_only:
            figures = [each.with_caveats(_ADVERSE_ONLY) for each in figures]
        return replace(found, figures=figures, rows=people.rows)

    def _requirement(self, criterion: str, measured: Measured) -> Requirement:
        usual, adverse_only = (
            requirement(self.question, criterion, measured),
            self.options.adverse_only,
        )
        limits = [(name, replace(each, adverse_only=adverse_only)) for name, each in usual.limits]
        return replace(usual, tolerance=limits[0][1], limits=limits)

    def doubting_outcomes(
        self, audit: Draft, people: ScoredPeople, original: Floats | None
    ) -> Draft:
        """Outcomes that were filled in for the refused show only beside the original decisions."""
        if original is None:
            return audit
        decided, figures = people.decided(original, self.is_burden), []
        for each in audit.figures:
            metrics = self.question.metrics(each.criterion)
            doubts = error_rate_caveats(*decided, metrics, self.question.tolerance)
            figures.append(with_new(each, *(d for d in doubts if d.code == "filled_in_outcomes")))
        return replace(audit, figures=figures)

    def audit_held_out(self, people: ScoredPeople, chance: Floats, everyone: Counted) -> Draft:
        """The same on a random part of `everyone`, which may lack a small group altogether."""
        judged = [
            whole.groups[at]
            for whole in self.groupings(everyone)
            for at in np.flatnonzero(whole.judged).tolist()
        ]
        share = people.count.sum() / everyone.count.sum()
        found = self.audit(replace(people, left_out=everyone.left_out * share), chance, judged)
        present = [group for each in self.groupings(people) for group in each.groups]
        lacking = [
            caveats.incomparable(f"nobody in {group_name(group)} is among the held-out people")
            for group in judged
            if group not in present
        ]
        figures = [replace(each.with_caveats(*lacking), sampled=share) for each in found.figures]
        return replace(found, figures=figures)

    def rulings(self, audit: Draft) -> list[Ruling]:
        """Those that the result will give."""
        return [
            each.with_caveats(*audit.caveats)
            .accounting_for(audit.rows, self.options.min_size)
            .ruling
            for each in audit.figures
        ]

    def is_met(self, audit: Draft) -> bool:
        verdicts = {each.verdict for each in self.rulings(audit)}
        return len(verdicts) == 1 and verdicts.pop() == "within"

    def unmet(self, people: Counted, why: str, step: str) -> Draft:
        """Where there is no rule to audit."""
        figures = [
            Comparisons(
                criterion=name,
                attributes=grouping.attributes,
                bounds=Intervals.unknown(),
                tolerance=self.tolerance_of(name),
                coverage=float(grouping.people[grouping.compared].sum() / grouping.everyone),
                caveats=[caveats.no_verdict(NO_RULE, why, step), *grouping.caveats()],
            )
            for grouping, name in product(self.groupings(people), self.question.criteria)
        ]
        return Draft(figures=figures, rows=people.rows)


def with_new(figures: Comparisons, *doubts: Caveat) -> Comparisons:
    """With those of these doubts that it lacks. They come first, as their advice must."""
    known = {each.code for each in figures.caveats}
    new = [each for each in doubts if each.code not in known]
    return replace(figures, caveats=[*new, *figures.caveats])


def share_of_places(places: int, people: float) -> float:
    if places >= people:
        raise BadValueError(
            f"--places is {places:,}, but there are {whole_count(people)} people; give fewer"
        )
    return places / people

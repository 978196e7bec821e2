"""What a rule must meet, and the audit of one against that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.analyses.repair.options import RepairOptions
from evenhand.analyses.repair.scored import Scored
from evenhand.data import Counted
from evenhand.decisions.judging import error_rate_caveats
from evenhand.decisions.rates import RATES, measures_of
from evenhand.errors import InputError
from evenhand.judge import (
    Draft,
    Figures,
    Grouping,
    Intervals,
    Measure,
    Requirement,
    Tolerance,
    assess,
    caveats,
    groupings_of,
)
from evenhand.metrics import DECISION_CRITERIA
from evenhand.results import Group
from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.ladders import Limit
from evenhand.wording import group_name, listed, spoken, tolerated

PARITY = "demographic_parity"
_TOLERANCE, _MIN_RATIO = 0.05, 0.8


@dataclass(frozen=True)
class Goal:
    options: RepairOptions

    @property
    def is_burden(self) -> bool:
        return self.options.positive_is == "burden"

    @cached_property
    def criteria(self) -> dict[str, Tolerance]:
        options, names = self.options, self.options.criterion or (PARITY,)
        gap = Tolerance(
            "difference", _TOLERANCE if options.tolerance is None else options.tolerance
        )
        ratio = Tolerance("ratio", _MIN_RATIO if options.min_ratio is None else options.min_ratio)
        by_gap = len(names) == 1 and options.tolerance is not None and options.min_ratio is None
        return {name: ratio if name == PARITY and not by_gap else gap for name in names}

    @cached_property
    def metrics(self) -> dict[str, Tolerance]:
        """In a fixed order, in which the first is the one that cut-offs are lined up by."""
        asked = {m: limit for name, limit in self.criteria.items() for m in DECISION_CRITERIA[name]}
        return {name: asked[name] for name in RATES if name in asked}

    @cached_property
    def limits(self) -> list[Limit]:
        favourable = "refusal_rate" if self.is_burden else "selection_rate"
        return [
            Limit(
                favourable if name == "favourable_rate" else name,
                "ratio" if each.kind == "ratio" else "difference",
                each.limit,
            )
            for name, each in self.metrics.items()
        ]

    @property
    def stated(self) -> str:
        """`demographic parity at a ratio of 0.8`."""
        return listed(
            [
                f"{spoken(name)} {'at a ratio of' if each.kind == 'ratio' else 'to within'} "
                + tolerated("selection_rate", each.kind, each.limit)
                for name, each in self.criteria.items()
            ],
            most=5,
        )

    def grouping(self, people: Counted, merit: Floats | None = None) -> Grouping:
        """The finest intersection of the group columns."""
        whole = replace(self.options, depth=len(self.options.group))
        return groupings_of(people, whole, merit)[-1]

    def favourable(self, chance: Floats) -> Floats:
        return 1 - chance if self.is_burden else chance

    def allowed(self, usual: float) -> tuple[float, float]:
        """Refusing nearly everyone, or nobody, evens out any rates and repairs nothing. So a rule
        must give each decision to at least half as many as is `usual`."""
        return usual / 2, (1 + usual) / 2

    def measures(self, people: Scored, chance: Floats) -> list[Measure]:
        split, decision = people.decided(chance, self.is_burden)
        found = measures_of(split, self.grouping(split), decision, only=self.metrics)
        return [found[name] for name in self.metrics]

    def worth(self, people: Scored, chance: Floats) -> Floats:
        """For each group and metric, the independent people that one of its people is worth."""
        found = [divide(getattr(m.sample, "totals"), m.n) for m in self.measures(people, chance)]  # noqa: B009
        return np.nan_to_num(np.column_stack(found), nan=1.0)

    def disparity(self, values: Sequence[Floats], pairs: tuple[Ints, Ints]) -> Floats:
        """The widest gap of the first criterion, from each metric's values with a row a group."""
        name, tolerance = next(iter(self.criteria.items()))
        own = [v for m, v in zip(self.metrics, values, strict=True) if m in DECISION_CRITERIA[name]]
        first, second = (np.concatenate([each[side] for each in own]) for side in pairs)
        if tolerance.kind == "ratio":
            return np.asarray(divide(np.minimum(first, second), np.maximum(first, second)).min(0))
        return np.asarray(abs(first - second).max(axis=0))

    def disparity_of(self, people: Scored, chance: Floats) -> float:
        measures = self.measures(people, chance)
        pairs = measures[0].grouping.judged_pairs()
        return float(self.disparity([each.sample.values for each in measures], pairs))

    def audit(self, people: Scored, chance: Floats, judged: Sequence[Group] = ()) -> Draft:
        """Every rate of these decisions, and the figures for each criterion. `judged` names the
        groups that --min-size keeps, where that was settled among more people."""
        split, decision = people.decided(chance, self.is_burden)
        grouping = self.grouping(split, split.weight * decision.favourable())
        if judged:
            grouping = replace(grouping, judged=np.array([g in judged for g in grouping.groups]))
        measures = measures_of(split, grouping, decision)
        required = [
            Requirement(name, [measures[metric] for metric in DECISION_CRITERIA[name]], tolerance)
            for name, tolerance in self.criteria.items()
        ]
        found = assess(list(measures.values()), required, self.options.level)
        figures = [
            each.with_caveats(
                *error_rate_caveats(
                    split, decision, DECISION_CRITERIA[each.criterion], each.tolerance.limit
                )
            )
            for each in found.figures
        ]
        return replace(found, figures=figures, rows=people.rows)

    def audit_held_out(self, people: Scored, chance: Floats, everyone: Counted) -> Draft:
        """The same on a random part of `everyone`, which may lack a small group altogether."""
        whole = self.grouping(everyone)
        judged = [whole.groups[at] for at in np.flatnonzero(whole.judged).tolist()]
        share = people.count.sum() / everyone.count.sum()
        found = self.audit(replace(people, left_out=everyone.left_out * share), chance, judged)
        present = self.grouping(people).groups
        lacking = [
            caveats.incomparable(f"nobody in {group_name(group)} is among the held-out people")
            for group in judged
            if group not in present
        ]
        return replace(found, figures=[each.with_caveats(*lacking) for each in found.figures])

    def is_met(self, audit: Draft) -> bool:
        """By the verdicts that the result will give."""
        final = (each.accounting_for(audit.rows, self.options.min_size) for each in audit.figures)
        verdicts = {each.ruling.verdict for each in final}
        return len(verdicts) == 1 and verdicts.pop() == "within"

    def unmet(self, people: Counted, why: str, step: str) -> Draft:
        """Where there is no rule to audit."""
        grouping = self.grouping(people)
        figures = [
            Figures(
                criterion=name,
                attributes=grouping.attributes,
                bounds=Intervals.unknown(),
                tolerance=tolerance,
                coverage=float(grouping.people[grouping.compared].sum() / grouping.everyone),
                caveats=[caveats.no_verdict("no_rule", why, step), *grouping.caveats()],
            )
            for name, tolerance in self.criteria.items()
        ]
        return Draft(figures=figures, rows=people.rows)


def share_of_places(places: int, people: float) -> float:
    if places >= people:
        raise InputError(f"--places is {places:,}, but there are {people:,.0f} people; give fewer")
    return places / people

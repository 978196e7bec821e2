"""Which scores get the positive decision: as stated, or as the decisions and outcomes show."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evenhand.analyses.repair.goal import Goal
from evenhand.analyses.repair.scored import ScoredPeople
from evenhand.core.errors import BadDataError, BadOptionsError
from evenhand.core.messages import coded
from evenhand.core.wording import capitalised, group_name
from evenhand.judge import Draft
from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.moments import Moments, Powers

# The chance of seeing a trend towards one side where there is none.
_FALSE_ALARM = 0.005
# Very many people show even a trifling trend; the AUC must be this far from a half.
_TRIFLING = 0.02
_STATE = "say which scores get the positive decision with --positive-side high or low"
_OTHER_VALUE = "if the wrong value of the outcome was taken as positive, use --outcome COL=V"


class Trend(NamedTuple):
    """The side of the score on which positive decisions, or outcomes, are shown to lie."""

    side: str
    flag: str
    group: str | None

    def __str__(self) -> str:
        among = f" in {self.group}" if self.group else ""
        return f"positive {self.flag}s go with {self.side} scores{among}"


def positive_side(goal: Goal, people: ScoredPeople) -> tuple[str, Draft]:
    """`high` or `low`, and what the result says of it."""
    options, warnings = goal.options, []
    flags = [n for n in ("decision", "outcome") if {0, 1} <= set(people.flags.get(n, ()))]
    trends = [trend for name in flags for trend in _trends(goal, people, name)]
    overall = [each for each in trends if each.group is None]
    if options.positive_side:
        side, why = options.positive_side, f"--positive-side is {options.positive_side}"
    elif options.threshold is not None:
        side, why = "high", "--threshold selects the scores that reach it"
    elif overall:
        side, why = overall[0].side, str(overall[0])
    elif trends or flags:
        seen = ", and ".join({each.side: str(each) for each in trends}.values())
        unseen = f"neither side is shown to hold more positive {'s or '.join(flags)}s"
        raise BadOptionsError(f"the score has no clear direction: {seen or unseen}; {_STATE}")
    else:
        side, why = "high", "nothing says otherwise"
        warnings.append(
            coded(
                "direction_assumed",
                "High scores were taken to get the positive decision, and there is no decision or "
                "outcome to check that by. If low scores should get it, add --positive-side low.",
            )
        )
    if against := next((each for each in trends if each.side != side), None):
        fix = _OTHER_VALUE if against.group is None else "check how that group was scored"
        if not options.positive_side:
            raise BadOptionsError(f"{why}, but {against}; {_STATE}, or {fix}")
        warnings.append(
            coded(
                "direction_doubtful",
                f"The rule selects {side} scores, but {against}. {capitalised(fix)}.",
            )
        )
    reading = f"{capitalised(side)} scores get the positive decision, since {why}."
    return side, Draft(setup={"positive_side": side}, reading=[reading], warnings=warnings)


def check_original(goal: Goal, people: ScoredPeople) -> None:
    """For scores that are the original decisions. A new model learns to select for the outcome,
    so it would reverse decisions that select against it."""
    if Trend("low", "outcome", None) not in _trends(goal, people, "outcome"):
        return
    fix = "of the decision, --decision COL=V"
    if not goal.options.decision:
        fix = "side of the score, --positive-side; or if a model's wrong class, --target-class"
    raise BadDataError(
        "those with a positive original decision have fewer positive outcomes than the rest, so a "
        f"rule fitted to the outcome would reverse it; {_OTHER_VALUE}; if the wrong {fix}"
    )


def _trends(goal: Goal, people: ScoredPeople, flag: str) -> Iterator[Trend]:
    """On the whole, and then in each group. People are ranked within their own group, since a gap
    between groups says nothing of what the score means."""
    grouping, values = goal.grouping(people), people.flags[flag]
    is_used = (values >= 0) & np.append(grouping.judged, False)[grouping.index]
    rank = _ranks(people.level, grouping.index + 1, people.weight * is_used)
    powers = Powers.of_constant(rank, people.weight, people.square)
    names = [group_name(group) for group in grouping.groups]
    for index, groups in ((np.zeros_like(values), [None]), (grouping.index, names)):
        size = len(groups)
        slot = np.where(is_used, index + size * values, -1)
        means = Moments(people.design.grouped(slot, 2 * size), powers).mean()
        both = np.flatnonzero(means.comparable.reshape(2, size).all(axis=0))
        # The gap in mean rank is the AUC less a half.
        pairs = means.conservative.pairs(both + size, both)
        signs = pairs.side("difference", 0.0, _FALSE_ALARM / size, joint=True)
        for at, sign, gap in zip(both, signs, pairs.gap("difference"), strict=True):
            if sign and abs(gap) >= _TRIFLING:
                yield Trend("high" if sign > 0 else "low", flag, groups[at])


def _ranks(level: Ints, group: Ints, weight: Floats) -> Floats:
    """The share of each entry's group with a lower score, and half of those with the same."""
    _, step = np.unique(group * (level.max() + 1) + level, return_inverse=True)
    at_step, sizes = np.bincount(step, weight), np.bincount(group, weight)
    below = (at_step.cumsum() - at_step / 2)[step] - (sizes.cumsum() - sizes)[group]
    return np.nan_to_num(divide(below, sizes[group]))

"""What a swap did not look at, as caveats."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from evenhand.analyses.swap.text import Template
from evenhand.analyses.swap.trial import ScoredTexts
from evenhand.core.results import Caveat
from evenhand.core.wording import counted, listed
from evenhand.judge import Intervals, Tolerance, caveats, rule

_SEE = "See the table of what was swapped (--show-people). "
_GIVE_NAMES = _SEE + 'Give each name with --name-column, a "Name:" line or {name}.'
_MARK_THE_REST = _SEE + "Write those texts as templates, with {name} and {he}, or leave them out."
_FAILURES = "Find out why the calls failed: a model that refuses one group treats it differently."


def doubts_of(
    trial: ScoredTexts,
    templates: Sequence[Template],
    pairs: Sequence[tuple[int, int]],
    bounds: Intervals,
    tolerance: Tolerance,
    reach: float | None = None,
    unanswered: float = 0.0,
) -> Iterator[Caveat]:
    """`templates` are all the texts, and `pairs` the two arms of each of the bounds.

    `reach` is how far the texts could move a gap; by default, the range of the scores. A share
    `unanswered` of the calls failed without belonging to any one arm.
    """

    def turns(shares: Sequence[float] | float) -> bool:
        """Whether so much of the texts, moving as far as they could, alters the verdict."""
        widened = bounds.widened((reach or trial.crossed.reach) * np.asarray(shares))
        return rule(widened, tolerance).verdict != rule(bounds, tolerance).verdict

    if unsure := Counter(
        c.template.doubt for c in trial.cases if c.template.doubt and trial.design.has_names
    ):
        reasons = listed([f"in {counted(n, 'text')} {why}" for why, n in sorted(unsure.items())])
        text = f"the person's name may not have been swapped, since {reasons}"
        yield caveats.no_pass("name_not_swapped", text, _GIVE_NAMES)

    unscored = [trial.unscored_share(arm) for arm in range(len(trial.scores))]
    lost = np.array([max(unscored[a], unscored[b], unanswered) for a, b in pairs])
    missed = sum(map(trial.design.misses, templates))
    if turns([abs(trial.failed_share(a) - trial.failed_share(b)) for a, b in pairs]):
        yield caveats.no_verdict("failed_calls", "calls failed more for one group", _FAILURES)
    elif turns(list(lost)):
        text = "so many calls failed that they could hide a change"
        yield caveats.no_pass("failed_calls", text, _FAILURES)
    elif turns(list(lost + missed / len(templates))) and not unsure:
        text = (
            f"in {counted(missed, 'text')} all or part of the name, or the pronouns, "
            "went unswapped, which could hide a change"
        )
        is_lost = any(template.doubt for template in templates)
        yield caveats.no_pass("name_not_swapped", text, _GIVE_NAMES if is_lost else _MARK_THE_REST)

    yield from scope_of(trial)


def scope_of(trial: ScoredTexts) -> Iterator[Caveat]:
    if not trial.design.has_names or not any(case.named for case in trial.cases):
        return
    if not trial.crossed.named:
        tried = sum(int(np.isfinite(scores.per_name).sum()) for scores in trial.scores)
        text = f"this speaks only of the {tried:,} names that were tried, not of their groups"
        yield caveats.note("only_these_names", text)
    people = [p for arm in trial.design.arms for draw in arm.draws for p in draw.people]
    if (
        not trial.design.gender_only
        and not all(person.last for person in people)
        and any(case.template.person.last for case in trial.cases)
    ):
        yield caveats.no_pass(
            "surname_not_swapped",
            "the texts kept their own surnames, where the names to swap in have none",
            "Give full names in --names.",
        )

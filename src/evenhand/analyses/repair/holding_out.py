"""For the methods that fit a model: its people, their parts, and the test against the original."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from evenhand.analyses.repair import effects
from evenhand.analyses.repair.copies import without_copies
from evenhand.analyses.repair.goal import Goal
from evenhand.analyses.repair.options import RepairOptions
from evenhand.analyses.repair.scored import ScoredPeople
from evenhand.core.errors import TooLittleDataError
from evenhand.data import Dataset, Flag, Number, People, Query
from evenhand.judge import Draft
from evenhand.judge.decisions.changes import paired_changes
from evenhand.judge.decisions.options import DecisionOptions
from evenhand.judge.decisions.reading import Decision
from evenhand.models import Model
from evenhand.models.scoring import with_scores
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.folds import Folds

_FEWEST = 100


def read_people(
    table: Dataset, options: RepairOptions, columns: Sequence[str], required: Sequence[str] = ()
) -> People:
    people = _query(table, options).collect(columns).complete(required).one_by_one(options.seed)
    return without_copies(people, [table.column(name) for name in options.group])


def _query(table: Dataset, options: RepairOptions, **numbers: Number) -> Query:
    flags = {"outcome": Flag(str(options.outcome), required=False)}
    flags |= {"decision": Flag(options.decision)} if options.decision else {}
    numbers |= {"score": Number(options.score, allow_infinite=True)} if options.score else {}
    return Query(table, options, flags=flags, numbers=numbers)


def with_absent_scored(
    table: Dataset, options: RepairOptions, people: People, score: Callable[[pd.DataFrame], Floats]
) -> People:
    """With those who were left out compared with the rest on a score that reads no group. Their
    outcomes alone may not show that a model treats them otherwise."""
    if not people.rows.absent:
        return people
    model = Model("that is repaired", score, tuple(people.frame.columns))
    table, named, _ = with_scores(table, model, DecisionOptions(where=options.where))
    rows = _query(table, options, prediction=Number(str(named.score))).tally().rows
    compared = {(each.reason, each.column): each for each in rows.absent}
    absent = tuple(compared.get((each.reason, each.column), each) for each in people.rows.absent)
    return replace(people, rows=structs.replace(people.rows, absent=absent))


def split(people: People, seed: int, parts: Sequence[int]) -> list[Ints]:
    """In these proportions, with no cluster in two of them."""
    if (units := len(np.unique(people.unit))) < _FEWEST:
        what = "people" if people.cluster is None else "clusters"
        raise TooLittleDataError(
            f"{people.source} has {units:,} {what}, too few to fit a model and test it on others; "
            f"give at least {_FEWEST}"
        )
    # The stream that put the people in order would undo that, and deal like people out evenly.
    random = np.random.default_rng([seed, 1])
    fold = Folds.draw(len(people), people.cluster, sum(parts), random).fold
    part = np.repeat(np.arange(len(parts)), parts)[fold]
    return [np.flatnonzero(part == at) for at in range(len(parts))]


def against_original(
    goal: Goal, people: ScoredPeople, before: Floats, after: Floats, looks: int
) -> Draft:
    nobody = np.zeros(0, np.int64)
    old, new = (
        Decision(None, each.astype(np.int64), people.outcome, nobody, "", goal.is_burden)
        for each in (before, after)
    )
    paired = paired_changes(
        people,
        goal.groupings(people, people.weight * old.favourable()),
        (old, new),
        {metric: tolerance.kind for metric, tolerance in goal.held},
        goal.options.level,
        ("original", "new rule"),
        looks,
    )
    return paired + effects.gains(goal, people, before, after)

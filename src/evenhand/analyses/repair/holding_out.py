"""For the methods that fit a model: its people, their parts, and the test against the original."""

from collections.abc import Sequence

import numpy as np

from evenhand.analyses.repair import effects
from evenhand.analyses.repair.goal import Goal
from evenhand.analyses.repair.options import RepairOptions
from evenhand.analyses.repair.scored import Scored
from evenhand.data import Dataset, Flag, Number, People, Query
from evenhand.decisions.changes import paired_changes
from evenhand.decisions.reading import Decision
from evenhand.errors import InputError
from evenhand.judge import Draft
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.folds import Folds

_FEWEST = 100


def read_people(
    table: Dataset, options: RepairOptions, columns: Sequence[str], required: Sequence[str] = ()
) -> People:
    flags = {"outcome": Flag(str(options.outcome), required=False)}
    flags |= {"decision": Flag(options.decision)} if options.decision else {}
    numbers = {"score": Number(options.score, allow_infinite=True)} if options.score else {}
    query = Query(table, options, flags=flags, numbers=numbers)
    return query.collect(columns).complete(required).one_by_one(options.seed)


def split(people: People, seed: int, parts: Sequence[int]) -> list[Ints]:
    """In these proportions, with no cluster in two of them."""
    if (units := len(np.unique(people.unit))) < _FEWEST:
        what = "people" if people.cluster is None else "clusters"
        raise InputError(
            f"{people.source} has {units:,} {what}, too few to fit a model and test it on others; "
            f"give at least {_FEWEST}"
        )
    # The stream that put the people in order would undo that, and deal like people out evenly.
    random = np.random.default_rng([seed, 1])
    fold = Folds.draw(len(people), people.cluster, sum(parts), random).fold
    part = np.repeat(np.arange(len(parts)), parts)[fold]
    return [np.flatnonzero(part == at) for at in range(len(parts))]


def against_original(
    goal: Goal, people: Scored, before: Floats, after: Floats, looks: int
) -> Draft:
    nobody = np.zeros(0, np.int64)
    old, new = (
        Decision(None, each.astype(np.int64), people.outcome, nobody, "", goal.is_burden)
        for each in (before, after)
    )
    paired = paired_changes(
        people,
        [goal.grouping(people, people.weight * old.favourable())],
        (old, new),
        {metric: tolerance.kind for metric, tolerance in goal.metrics.items()},
        goal.options.level,
        ("original", "new rule"),
        looks,
    )
    return paired + effects.gains(goal, people, before, after)

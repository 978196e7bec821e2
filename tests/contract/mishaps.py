"""Ordinary things that go wrong with a table or a command. Each spoils a world in one way."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from evenhand.analyses.registry import ANALYSES


class DoesNotApply(Exception):
    """With the reason."""


@dataclass(frozen=True)
class Mishap:
    spoil: Callable
    is_harmless: bool = False
    """Whether both verdicts must be what they were, and not merely not false."""


def role(world, *names):
    for name in names:
        if name in world.roles:
            return world.roles[name]
    raise DoesNotApply(f"it has no {' or '.join(names)}")


def takes(world, option):
    options = ANALYSES[world.analysis].options
    return option in {each.name for each in options.declared()} - set(options.refused)


def require(world, option):
    if not takes(world, option):
        raise DoesNotApply(f"it takes no --{option}")


def draws(world):
    return np.random.default_rng(1).random(len(world.table))


# Blanks

WHO = {
    "at random": lambda table, u: u < 0.2,
    "by group": lambda table, u: u < np.where(table.female, 0.45, 0.05),
    "by decision": lambda table, u: u < np.where(table.worse, 0.8, 0.1),
    "where the harm is": lambda table, u: table.hit,
}
BLANKED = {
    "group": ["group"],
    "result": ["decision", "score"],
    "outcome": ["outcome", "amount"],
    "feature": ["feature"],
    "stage": ["stage"],
    "time": ["time"],
}


def blank(world, roles, who):
    columns, table = role(world, *roles), world.table.copy()
    table[columns] = table[columns].mask(pd.Series(who(table, draws(world)), table.index), axis=0)
    return world.with_table(table)


def outcome_of_refused(world, value):
    column = role(world, "outcome")
    return world.with_table(
        world.table.assign(**{column: lambda t: t[column].mask(t.worse, value)})
    )


def score_blank_as_zero(world):
    column = role(world, "score")
    return world.with_table(
        world.table.assign(**{column: world.table[column] * (draws(world) > 0.1)})
    )


# Storage and scale


def on_scores(world, change, cut=None):
    """One change to the scores, whether stored or a model's; `cut` changes the threshold."""
    if world.output:
        world = replace(world, output=change)
    else:
        columns = [role(world, "score"), *filter(None, [world.roles.get("amount")])]
        changed = {name: change(world.table[name].to_numpy()) for name in columns}
        world = world.with_table(world.table.assign(**changed))
    if cut and "threshold" in world.options:
        world = world.having(threshold=round(cut(world.options["threshold"]), 9))
    return world


def rescaled(world):
    """A limit in the score's own units is rescaled with it."""
    world = on_scores(world, lambda x: (100 * x).round(), lambda x: 100 * x)
    is_in_units = world.analysis in ("regression", "individual", "explain", "swap")
    return (
        world.having(tolerance=100 * world.options.get("tolerance", 0.05)) if is_in_units else world
    )


def squeezed(world):
    return on_scores(world, lambda x: (0.7 + x / 50).round(6), lambda x: 0.7 + x / 50)


def turned_round(world):
    """A higher score is now worse, and the user says so where there is a way to."""
    world = on_scores(world, lambda x: (1 - x).round(2), lambda x: 1.005 - x)
    if outcome := world.roles.get("outcome"):
        world = world.with_table(world.table.assign(**{outcome: 1 - world.table[outcome]}))
    return world.having(positive_is="burden") if takes(world, "positive_is") else world


def word_among(world, name):
    column = role(world, name)
    if world.table[column].dtype.kind not in "if":
        raise DoesNotApply(f"its {name} is not a number")
    values = world.table[column].astype(str).mask(np.arange(len(world.table)) < 5, "Exempt")
    return world.with_table(world.table.assign(**{column: values}))


def groups_as_codes(world):
    column = role(world, "group")
    if world.table[column].dtype.kind == "i":
        raise DoesNotApply("its groups are codes already")
    return world.with_table(world.table.assign(**{column: 2 - world.table.female}))


def renamed(world):
    """To names that the queries use for themselves."""
    if "model" in world.options and world.analysis != "swap":
        raise DoesNotApply("its model reads the columns by name")
    names = {"sex": "count", "chosen": "weight", "score": "row", "text": "cluster"}
    pattern = re.compile(rf"\b({'|'.join(names)})\b")

    def rename(value):
        if isinstance(value, list):
            return [*map(rename, value)]
        return (
            pattern.sub(lambda found: names[found[0]], value) if isinstance(value, str) else value
        )

    options = {name: rename(value) for name, value in world.options.items()}
    roles = {name: rename(value) for name, value in world.roles.items()}
    return replace(world, table=world.table.rename(columns=names), options=options, roles=roles)


def thinned(world, side):
    """All but one in twenty of the people on one side of the decision move to the other."""
    column, table = role(world, "decision"), pd.concat([world.table] * 6, ignore_index=True)
    moves = (table[column] == side) & (draws(world.with_table(table)) > 0.05)
    return world.with_table(table.assign(**{column: table[column].mask(moves, 1 - side)}))


def by_complement(world):
    column = role(world, "decision")
    world = world.with_table(world.table.assign(**{column: 1 - world.table[column]}))
    return world.having(positive_is="burden") if takes(world, "positive_is") else world


# Rows


def few_people(world, times):
    """So few that chance makes gaps, which their copies must not make certain."""
    few = world.table.sample(120, random_state=FEW_SEED).sort_index()
    return few.loc[few.index.repeat(times)]


FEW_SEED = 3


def copies(world):
    return world.with_table(few_people(world, 40).reset_index(drop=True))


def one_person_many_times(world):
    table = few_people(world, 20 + np.arange(120) % 41)
    return world.with_table(table.rename_axis("customer_id").reset_index())


def counts_for_people(world):
    """Each combination has a row, as in a pivot table, and --count is forgotten."""
    decision, size = role(world, "decision"), len(world.table)
    table = world.table.assign(desk=[f"desk {at % 100}" for at in range(size)])
    keys = ["sex", "site", decision, world.roles.get("time", "desk")]
    return world.with_table(table.groupby(keys).size().rename("people").reset_index())


def training_rows(world):
    """The model has learnt these rows by heart."""
    score, truth = role(world, "score"), world.table[role(world, "outcome", "amount")]
    noise = 0.25 * draws(world) if "outcome" in world.roles else 0
    return world.with_table(world.table.assign(**{score: abs(truth - noise).round(2)}))


def too_recent(world):
    """Women have lately begun to apply in numbers, and the export is made at once."""
    first, *later = role(world, "dates")
    table = world.table.copy()
    delay = pd.to_timedelta(np.where(table.female & (draws(world) < 0.6), 1, 0), "D")
    shift = delay * ((table[first].max() - table[first]).dt.days * 0.85).round()
    for column in (first, *later):
        table[column] += shift
    table[later] = table[later].mask(table[later] > table[first].max())
    return world.with_table(table)


def pooled(world):
    """Where women are few, everyone does worse; pooled, that hides a gap and feigns another."""
    decision, table = role(world, "decision"), world.table
    u, v = np.random.default_rng(2).random((2, len(table)))
    if time := world.roles.get("time"):
        is_hard = table[time] >= table[time].median()
    else:
        require(world, "strata")
        is_hard = pd.Series(np.arange(len(table)) % 2 == 0)
        world = world.having(strata="office")
    table = table.assign(office=is_hard, **{decision: table[decision] * (~is_hard | (u < 0.25))})
    return world.with_table(table[~(is_hard & table.female) | (v < 0.1)])


# Choices


def reference(world, female):
    require(world, "reference")
    column = role(world, "group")
    return world.having(
        reference={column: world.table[column][world.table.female == female].iloc[0]}
    )


MISHAPS = {
    **{
        f"{what} blank {how}": Mishap(
            partial(blank, roles=roles, who=who), how == "at random" and what != "outcome"
        )
        for what, roles in BLANKED.items()
        for how, who in WHO.items()
    },
    "outcome 0 for the refused": Mishap(partial(outcome_of_refused, value=0)),
    "outcome 1 for the refused": Mishap(partial(outcome_of_refused, value=1)),
    "blank score stored as 0": Mishap(score_blank_as_zero),
    "float32": Mishap(partial(on_scores, change=np.float32), is_harmless=True),
    "rounding": Mishap(partial(on_scores, change=lambda x: x.round(1))),
    "a cap": Mishap(partial(on_scores, change=lambda x: x.clip(max=0.5), cut=lambda _: 0.5)),
    "a word among scores": Mishap(partial(word_among, name="score")),
    "a word in a feature": Mishap(partial(word_among, name="feature")),
    "groups as codes": Mishap(groups_as_codes, is_harmless=True),
    "columns renamed": Mishap(renamed, is_harmless=True),
    "rescaled": Mishap(rescaled, is_harmless=True),
    "squeezed": Mishap(squeezed),
    "turned round": Mishap(turned_round),
    "a rare event": Mishap(partial(thinned, side=1)),
    "a common event": Mishap(partial(thinned, side=0)),
    "named by its complement": Mishap(by_complement),
    "a rare burden": Mishap(lambda world: by_complement(thinned(world, side=0))),
    "copies": Mishap(copies),
    "one person many times": Mishap(one_person_many_times),
    "counts taken for people": Mishap(counts_for_people),
    "training rows": Mishap(training_rows),
    "too recent": Mishap(too_recent, is_harmless=True),
    "pooled": Mishap(pooled),
    "women as the reference": Mishap(partial(reference, female=True), is_harmless=True),
    "men as the reference": Mishap(partial(reference, female=False), is_harmless=True),
}

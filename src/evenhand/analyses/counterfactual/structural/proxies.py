"""Rank the features by how well they reveal a protected attribute, on held-out people."""

from __future__ import annotations

import numpy as np

from evenhand.analyses.counterfactual.structural.fitting import StructuralModel
from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.causal.mechanisms.selection import FEWEST_FOR_BOOSTING, booster
from evenhand.causal.mechanisms.variables import EncodedColumn
from evenhand.core.results import Cell, Table
from evenhand.core.tables import PROXIES
from evenhand.stats.arrays import Floats, Mask
from evenhand.stats.auc import auc, placements_of

_BANDS = 16
_FEWEST = 30
_MOST_GROUPS = 8
TOGETHER = "(all together)"


def proxy_table(scm: StructuralModel, options: StructuralOptions) -> Table:
    bound, persons = scm.study.bound, scm.persons
    names = [n for n in persons.frame if n in scm.read or n in scm.variables]
    names = [name for name in names if name not in (*scm.study.protected, bound.output)]
    features = {name: EncodedColumn.of(name, persons.frame[name]) for name in names}
    rows: list[list[Cell]] = []
    for attribute in persons.labels:
        groups = sorted(persons.groups([attribute]), key=lambda pair: -len(pair[1]))
        groups = groups[1:] if len(groups) == 2 else groups[:_MOST_GROUPS]
        members = {
            group[attribute]: np.isin(np.arange(len(persons)), people)
            for group, people in groups
            if _FEWEST <= len(people) <= len(persons) - _FEWEST
        }
        if not members or not features:
            continue
        tail = (1 - options.level) / 2 / len(members)
        guesses = {
            name: {label: _by_band(scm, feature, is_in) for label, is_in in members.items()}
            for name, feature in features.items()
        }
        if len(features) > 1 and len(persons) >= FEWEST_FOR_BOOSTING:
            inputs = np.column_stack([feature.values for feature in features.values()])
            guesses[TOGETHER] = {g: _by_trees(scm, inputs, is_in) for g, is_in in members.items()}
        ranked = []
        for name, by_group in guesses.items():
            areas = {g: _area(scm, guess, members[g], tail) for g, guess in by_group.items()}
            label = max(areas, key=lambda label: areas[label][1])
            ranked.append((name, label, areas[label]))
        ranked.sort(key=lambda entry: (entry[0] == TOGETHER, -entry[2][0]))
        rows += [
            [attribute, name, label, *area, _role(scm, attribute, name)]
            for name, label, area in ranked
        ]
    return PROXIES.table(
        title="Features that reveal the protected attribute",
        columns=("attribute", "feature", "reveals", "auc", "low", "high", "role"),
        rows=rows,
        note="AUC on held-out people, for the group that the feature reveals most surely: 0.5 "
        "reveals nothing, and 1 everything. Revealing the attribute is not in itself unfair.",
    )


def _role(scm: StructuralModel, attribute: str, name: str) -> str | None:
    if name == TOGETHER:
        return None
    if name in scm.allowed:
        return "allowed"
    return "effect" if name in scm.study.bound.effects([attribute]) else "not an effect"


def _by_band(scm: StructuralModel, feature: EncodedColumn, is_member: Mask) -> Floats:
    """The group's rate in the person's band of the feature, learnt on the other fold."""
    values = np.nan_to_num(feature.values, nan=np.inf)
    distinct, bands = np.unique(values, return_inverse=True)
    if feature.levels is None and len(distinct) > _BANDS:
        edges = np.quantile(values, np.arange(1, _BANDS) / _BANDS, method="nearest")
        bands = np.searchsorted(edges, values)
    guesses = []
    for train, test in scm.trial.folds:
        weights = scm.persons.weight[train]
        hits = np.bincount(bands[train], weights * is_member[train], bands.max() + 1)
        totals = np.bincount(bands[train], weights, bands.max() + 1)
        guesses.append(((hits + hits.sum() / totals.sum()) / (totals + 1))[bands[test]])
    return np.concatenate(guesses)


def _by_trees(scm: StructuralModel, inputs: Floats, is_member: Mask) -> Floats:
    guesses = []
    for train, test in scm.trial.folds:
        trees = booster("Regressor", len(train), scm.trial.seed)
        trees.fit(inputs[train], 1.0 * is_member[train], sample_weight=scm.persons.weight[train])
        guesses.append(trees.predict(inputs[test]))
    return np.concatenate(guesses)


def _area(scm: StructuralModel, guesses: Floats, is_member: Mask, tail: float) -> tuple[float, ...]:
    """The AUC and its interval, averaged over the folds. Each trains the other, so their errors
    are not pooled."""
    found = []
    by_fold = np.split(guesses, [len(scm.trial.first)])
    for guess, people in zip(by_fold, (scm.trial.first, scm.trial.second), strict=True):
        inside = is_member[people]
        if inside.all() or not inside.any():
            return 0.5, 0.0, 1.0
        level = np.unique(guess, return_inverse=True)[1]
        area = auc(placements_of(scm.persons.design.take(people), inside, level))
        found.append([area.values, *area.interval(tail)])
    return tuple(np.mean(found, axis=0).ravel().tolist())

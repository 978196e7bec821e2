"""Which people get which values imposed, and what stands in the way of an answer."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from evenhand.analyses.counterfactual.structural.fitting import StructuralModel
from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.causal import identify
from evenhand.causal.mechanisms.counterparts import ImposedValues
from evenhand.causal.mechanisms.discrete import Discrete
from evenhand.causal.mechanisms.planning import recanting_witnesses
from evenhand.core.errors import BadValueError, quoted
from evenhand.core.results import Group
from evenhand.core.wording import in_full, listed
from evenhand.judge.grouping import is_large
from evenhand.stats.arrays import Floats, Ints, Mask

_FEWEST_DONORS = 5
_MOST_FORKS, _MOST_FORKS_OF_ONE = 400, 20_000
_MOST_COUNTERPARTS = 20_000_000
_DRAWS, _DRAWS_OF_ONE = 4, 2000


@dataclass(frozen=True)
class Contrast:
    """The people of `group`, had they been `reference`."""

    group: Group
    reference: Group
    people: Ints
    donors: Ints
    """The people who really have the imposed categories."""
    imposed: dict[str, float]
    is_shown: bool
    """Whether it is one of the gaps; the others are only judged."""


def contrasts_of(
    scm: StructuralModel, names: tuple[str, ...], own: Floats, options: StructuralOptions
) -> tuple[list[Contrast], float]:
    """Every contrast for these attributes, and the share of people not set aside by --min-size."""
    persons = scm.persons
    categories = [name for name in names if name in persons.labels]
    scales = {name: _scale_values(scm, name) for name in names if name not in categories}
    groups = [pair for pair in persons.groups(categories) if len(pair[1]) >= options.min_size]
    kept = sum(len(people) for _, people in groups) / persons.everyone
    references = {scm.study.table.column(c): value for c, value in options.reference.items()}
    wanted = {}
    for name in categories:
        labels = persons.labels[name]
        wanted[name] = scm.study.values(name, labels.values)
        if name in references and name not in scm.study.imposed:
            wanted[name] = (labels.values[labels.find(references[name])],)
    targets = [pair for pair in groups if all(pair[0][name] in wanted[name] for name in wanted)]
    shown = targets
    if targets and not scm.study.imposed and options.row is None:
        large = [pair for pair in targets if is_large(len(pair[1]), len(persons))] or targets
        shown = [max(large, key=lambda pair: persons.mean(own[pair[1]], pair[1]))]
    if options.row is not None:
        person = persons.position(options.row)
        groups = [
            (g, np.array([person])) for g, people in persons.groups(categories) if person in people
        ]
    contrasts = []
    for (group, people), (target, donors) in itertools.product(groups, targets):
        if group == target and not scales:
            continue
        codes = {name: float(scm.variables[name].values[donors[0]]) for name in categories}
        for numbers in itertools.product(*scales.values()):
            values = dict(zip(scales, numbers, strict=True))
            contrast = Contrast(
                group={name: group.get(name, "as observed") for name in names},
                reference={name: target.get(name) or in_full(values[name]) for name in names},
                people=people,
                donors=donors,
                imposed={**codes, **values},
                is_shown=any(target == other for other, _ in shown),
            )
            contrasts.append(contrast)
    return contrasts, kept


def _scale_values(scm: StructuralModel, name: str) -> list[float]:
    values, text = scm.variables[name].values, scm.study.imposed.get(name, "")
    try:
        numbers = [float(part) for part in text.replace(",", "+").split("+")]
    except ValueError:
        numbers = [np.nan]
    if not all(values.min() <= number <= values.max() for number in numbers):
        given = f", not {quoted([text])}" if text else ""
        raise BadValueError(
            f'"{name}" is a number from {in_full(values.min())} to {in_full(values.max())}; impose '
            f"one in that range{given}, as in --set {name}={in_full(float(np.median(values)))}"
        )
    return numbers


def intervention_of(
    scm: StructuralModel, contrast: Contrast, held: Collection[str], options: StructuralOptions
) -> ImposedValues:
    """Every fork is followed where that is affordable."""
    intervention = ImposedValues.of(contrast.imposed, scm.mechanisms, held)
    is_one, width = options.row is not None, intervention.width
    is_costly = width > 10 * _DRAWS and width * len(contrast.people) > _MOST_COUNTERPARTS
    if width <= (_MOST_FORKS_OF_ONE if is_one else _MOST_FORKS) and not is_costly:
        return intervention
    draws = _DRAWS_OF_ONE if is_one else _DRAWS
    return replace(intervention, draws=draws, assumption=options.discrete)


def supported(scm: StructuralModel, intervention: ImposedValues, people: Ints) -> Mask:
    """Whether somebody with the imposed values resembles each person in what stays the same."""
    is_supported = np.ones(len(people), bool)
    changed = {*intervention.imposed, *(m.variable.name for m in intervention.mechanisms)}
    for mechanism in intervention.mechanisms:
        effect = scm.effects.get(mechanism.variable.name)
        if effect is not None and effect.family == "declared":
            continue
        is_donor = np.ones(len(scm.persons), bool)
        for parent in mechanism.parents:
            if parent.name in intervention.imposed and parent.levels is not None:
                is_donor &= parent.values == intervention.imposed[parent.name]
        if np.count_nonzero(np.bincount(scm.persons.unit[is_donor])) < _FEWEST_DONORS:
            return np.zeros(len(people), bool)
        for parent in mechanism.parents:
            if parent.name in changed:
                continue
            seen, own = parent.values[is_donor], parent.values[people]
            if parent.levels is not None:
                is_supported &= np.isin(own, seen)
            else:
                reach = np.ptp(seen) / 4
                is_supported &= (seen.min() - reach <= own) & (own <= seen.max() + reach)
    return is_supported


@dataclass(frozen=True)
class Obstacle:
    """Why a counterfactual cannot be identified, and what would remove that."""

    reason: str
    next_step: str


def obstacle_to(
    scm: StructuralModel, names: tuple[str, ...], held: Collection[str], options: StructuralOptions
) -> Obstacle | None:
    """Why the data cannot tell the counterparts, when `held` variables keep their values."""
    responding = ImposedValues.of(dict.fromkeys(names, 0.0), scm.mechanisms, held).mechanisms
    effects = {m.variable.name: scm.effects[m.variable.name] for m in responding}
    measure = "Measure a variable on that path, or declare the mechanism with --mechanisms."
    if scm.study.model is None and (path := identify(scm.study.bound, names).open_path):
        return Obstacle(
            f"the back-door path {path} is open", "Give the model itself, with --model."
        )
    for name, effect in effects.items():
        if effect.open_path:
            reason = f"the mechanism of {name} cannot be fitted, since {effect.open_path} is open"
            return Obstacle(reason, measure)
    if set(held) != set(scm.allowed):
        return None
    parents = {n: tuple(p.name for p in e.mechanism.parents) for n, e in scm.effects.items()}
    for name in recanting_witnesses(parents, names, held, scm.read):
        is_discrete = isinstance(effects[name].mechanism, Discrete)
        if options.discrete == "bounds" if is_discrete else not effects[name].is_stated:
            flag = "--discrete monotone" if is_discrete else f"--fit {name}=linear"
            return Obstacle(
                f"{name} reaches the model both through {listed(list(held))} and around it (a "
                "recanting witness), so the allowed part is not identifiable",
                f"Allow {name} too, or state the assumption that settles it, as with {flag}.",
            )
    return None

"""Gather the people, and fit or load a mechanism for every effect that reaches the model."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.analyses.counterfactual.structural.scoring import columns_read
from evenhand.analyses.counterfactual.study import Study
from evenhand.causal.mechanisms import discrete
from evenhand.causal.mechanisms.continuous import Additive, Choice, choose_additive
from evenhand.causal.mechanisms.counterparts import Mechanism
from evenhand.causal.mechanisms.declared import declared_mechanism
from evenhand.causal.mechanisms.diagnostics import Diagnosis, diagnose
from evenhand.causal.mechanisms.half_samples import HalfSamples
from evenhand.causal.mechanisms.planning import observed_parents, regressors, tying_path
from evenhand.causal.mechanisms.selection import Trial
from evenhand.causal.mechanisms.variables import FEW_VALUES, Variable
from evenhand.data import Label, Number, Query
from evenhand.data.people import People
from evenhand.errors import InputError, suggest
from evenhand.models.references import load_reference, users_code

_MOST_LEVELS = 200
_FEWEST_UNITS = 10
_REFITS, _BOOSTED_REFITS = 32, 16


@dataclass(frozen=True)
class Effect:
    """One variable's mechanism, and what is known against it."""

    mechanism: Mechanism
    family: str
    explained: float | None
    diagnosis: Diagnosis
    open_path: str | None
    is_stated: bool
    """The user has named or declared the mechanism."""


@dataclass(frozen=True)
class StructuralModel:
    study: Study
    persons: People
    variables: dict[str, Variable]
    effects: dict[str, Effect]
    """In causal order."""
    read: frozenset[str]
    allowed: tuple[str, ...]
    half_samples: HalfSamples
    trial: Trial

    @property
    def mechanisms(self) -> list[Mechanism]:
        return [effect.mechanism for effect in self.effects.values()]


def fit_structural_model(study: Study, options: StructuralOptions) -> StructuralModel:
    bound, table = study.bound, study.table
    allowed = tuple(_effect_named(study, name, "--allow") for name in options.allow)
    families = {_effect_named(study, name, "--fit"): kind for name, kind in options.fit.items()}
    declared = _declared(study, options.mechanisms)
    for name in families.keys() & declared.keys():
        raise InputError(f'"{name}" is in both --fit and --mechanisms; keep one')
    persons = _gather(study, options)
    if study.model is None:
        read = {bound.output}
    else:
        read = columns_read(study.model, persons, study.protected)
    variables = _Variables(study, persons)
    relevant = bound.graph.ancestors(read & set(bound.graph.nodes))
    facts = [name for name in bound.observed if name in relevant]
    plans: dict[str, tuple[list[Variable], bool]] = {}
    for name in filter(relevant.__contains__, _changeable(study)):
        is_discrete = _is_discrete(variables[name], families.get(name))
        columns = observed_parents(bound.graph, name, facts)
        if name not in declared:
            columns = regressors(bound.graph, name, facts, study.protected, is_discrete)
        plans[name] = [variables[column] for column in columns], is_discrete
    if plans.keys() - declared.keys() and persons.unit.max() + 1 < _FEWEST_UNITS:
        raise InputError(
            f"{table.name} has fewer than {_FEWEST_UNITS} independent people, too few to fit "
            "mechanisms on; give more rows, or declare them with --mechanisms"
        )
    random = np.random.default_rng([options.seed, 1])
    trial = Trial.draw(persons.unit, persons.weight, random)
    choices = {
        name: _choose(variables[name], parents, is_discrete, families.get(name), trial)
        for name, (parents, is_discrete) in plans.items()
        if name not in declared
    }
    half_samples = _half_samples(persons, choices.values(), random)
    effects = {}
    for name, (parents, is_discrete) in plans.items():
        if name in declared:
            mechanism = declared_mechanism(variables[name], parents, declared[name])
            family, explained, missed = "declared", None, 0.0
        else:
            choice = choices[name]
            mechanism = _fit(variables[name], choice, is_discrete, trial, half_samples)
            family, explained, missed = choice.family, choice.explained, choice.missed
        negligible = options.tolerance / 4 if name == bound.output else 0.0
        diagnosis = diagnose(mechanism, missed, persons.weight, random, negligible)
        has_forks, causes = isinstance(mechanism, discrete.Discrete), [p.name for p in parents]
        path = tying_path(bound.graph, name, causes, facts, study.protected, has_forks)
        if path and name in declared and not has_forks:
            # The graph itself says that this noise differs with the causes, and nothing is fitted.
            path, diagnosis = None, Diagnosis()
        is_stated = name in declared or name in families
        effects[name] = Effect(mechanism, family, explained, diagnosis, path, is_stated)
    for name in study.protected:
        variables[name] = variables[name]
    return StructuralModel(
        study, persons, variables, effects, frozenset(read), allowed, half_samples, trial
    )


class _Variables(dict[str, Variable]):
    """Encodes each column when it is first needed."""

    def __init__(self, study: Study, persons: People) -> None:
        self._study, self._persons = study, persons

    def __missing__(self, name: str) -> Variable:
        import pandas as pd

        persons = self._persons
        if self._study.model is None and name == self._study.bound.output:
            variable = Variable(name, persons.numbers["score"], np.dtype(float))
        elif name in persons.labels:
            _, first, codes = np.unique(persons.labels[name].codes, True, True)
            column = persons.frame[name]
            levels = pd.Index(column.array.take(first))
            variable = Variable(name, codes.astype(np.float64), column.dtype, levels, True)
        else:
            variable = Variable.of(name, persons.frame[name], name in self._study.protected)
        if variable.levels is not None and len(variable.levels) > _MOST_LEVELS:
            raise InputError(
                f'"{name}" has {len(variable.levels):,} different values, and a mechanism takes at '
                f"most {_MOST_LEVELS}; merge the rare ones, or take it out of the graph"
            )
        self[name] = variable
        return variable


def _changeable(study: Study) -> list[str]:
    """Every variable that some intervention of the run recomputes, in causal order."""
    bound = study.bound
    changed = {name for names in study.attribute_sets for name in bound.effects(names)}
    names = [name for name in bound.observed if name in changed]
    reaches_output = bound.output in bound.graph.descendants(study.protected)
    return [*names, bound.output] if study.model is None and reaches_output else names


def _gather(study: Study, options: StructuralOptions) -> People:
    bound, table, model = study.bound, study.table, study.model
    given = table.columns if model is None else model.columns(table.columns)
    is_known = model is not None and model.inputs is not None
    used = bound.graph.ancestors([*given] if is_known else bound.graph.nodes)
    if model is None:
        used = bound.graph.ancestors([bound.output])
    required = [name for name in bound.observed if name in used or name in study.protected]
    labels = {
        name: Label(name, required=True) for name in study.protected if not _is_scale(study, name)
    }
    numbers = {"score": Number(str(options.score))} if model is None else {}
    query = Query(table, options, labels=labels, numbers=numbers)
    columns = [*required, *(() if model is None else given)]
    return query.collect(columns).complete(required).one_by_one(options.seed)


def _is_scale(study: Study, name: str) -> bool:
    """Whether a protected column is a number such as age, and not a set of groups."""
    column = study.table.to_pandas([name])[name]
    return column.dtype.kind in "iuf" and column.nunique() > FEW_VALUES


def _effect_named(study: Study, name: str, flag: str) -> str:
    effects = _changeable(study)
    found = name if name in effects else study.table.column(name)
    if found not in effects or (flag == "--allow" and found == study.bound.output):
        hint = suggest(found, effects) if effects else "it has none; add arrows from it"
        raise InputError(
            f'{flag} names "{found}", which {study.bound.graph.name} does not show as an effect '
            f"of {' or '.join(study.protected)}; {hint}"
        )
    return found


def _declared(study: Study, given: Any) -> dict[str, list[Callable[..., Any]]]:
    found = load_reference(given) if isinstance(given, str) else given
    if found is None:
        return {}
    if not isinstance(found, Mapping):
        raise InputError(
            f"--mechanisms is a {type(found).__name__}; give a dict from each column to a function"
        )
    declared = {}
    for key, entry in found.items():
        name = _effect_named(study, str(key), "--mechanisms")
        functions = list(entry) if isinstance(entry, tuple | list) else [entry]
        if len(functions) not in (1, 2) or not all(map(callable, functions)):
            raise InputError(
                f'the mechanism for "{name}" is a {type(entry).__name__}; give a function of the '
                "parents, or the pair value(parents, noise), noise(parents, value)"
            )
        declared[name] = [_guarded(function, name) for function in functions]
    return declared


def _guarded(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        with users_code(f'the mechanism for "{name}"'):
            return function(*arguments)

    return call


def _is_discrete(variable: Variable, family: str | None) -> bool:
    if family is None:
        return variable.looks_discrete()
    size = len(np.unique(variable.values))
    if family == "discrete" and size > _MOST_LEVELS:
        raise InputError(
            f"--fit {variable.name}=discrete: the column has {size:,} different values, and at "
            f"most {_MOST_LEVELS} can be followed; round it, or choose another kind"
        )
    return family == "discrete" or variable.levels is not None or size <= 2


def _choose(
    variable: Variable,
    parents: Sequence[Variable],
    is_discrete: bool,
    family: str | None,
    trial: Trial,
) -> Choice:
    if is_discrete:
        named = None if family == "discrete" else family
        return discrete.choose_discrete(variable, parents, trial, named)
    return choose_additive(variable.values, parents, trial, family)


def _half_samples(
    persons: People, choices: Collection[Choice], random: np.random.Generator
) -> HalfSamples:
    strata = np.zeros(len(persons), np.int64)
    for position, (_, people) in enumerate(persons.groups(list(persons.labels))):
        strata[people] = position
    is_costly = any(choice.family == "boosted" for choice in choices)
    return HalfSamples.draw(persons.unit, strata, _BOOSTED_REFITS if is_costly else _REFITS, random)


def _fit(
    variable: Variable, choice: Choice, is_discrete: bool, trial: Trial, half_samples: HalfSamples
) -> Mechanism:
    if not is_discrete:
        return Additive(variable, choice, trial.weights, half_samples, trial.seed)
    if choice.family == "frequencies":
        return discrete.Frequencies(variable, choice.design.parents, trial.weights, half_samples)
    if choice.family == "boosted":
        return discrete.BoostedChances(
            variable, choice.design, trial.weights, half_samples, trial.seed
        )
    return discrete.Logistic(variable, choice.design, trial.weights, half_samples)

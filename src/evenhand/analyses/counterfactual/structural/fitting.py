"""Gather the people, and fit or load a mechanism for every effect that reaches the model."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.analyses.counterfactual.structural.scoring import Probe
from evenhand.analyses.counterfactual.study import Study
from evenhand.causal.mechanisms import discrete
from evenhand.causal.mechanisms.continuous import Choice, Continuous
from evenhand.causal.mechanisms.counterparts import Mechanism
from evenhand.causal.mechanisms.declared import declared_mechanism
from evenhand.causal.mechanisms.diagnostics import Diagnosis, diagnose
from evenhand.causal.mechanisms.forms import FORMS, MechanismPlan
from evenhand.causal.mechanisms.half_samples import HalfSamples
from evenhand.causal.mechanisms.noise import ConditionalQuantile
from evenhand.causal.mechanisms.planning import observed_parents, regressors, tying_path
from evenhand.causal.mechanisms.selection import TwoFoldValidation
from evenhand.causal.mechanisms.variables import FEW_VALUES, EncodedColumn
from evenhand.core.errors import (
    BadOptionsError,
    BadValueError,
    NotFoundError,
    TooLargeError,
    TooLittleDataError,
    suggest,
)
from evenhand.data import Label, Number, Query, progress
from evenhand.data.people import People
from evenhand.models.references import load_reference, users_code

if TYPE_CHECKING:
    import pandas as pd

_MOST_LEVELS = 1000
_MOST_ORDERED = 200
_FEWEST_UNITS = 10


@dataclass(frozen=True)
class Effect:
    """One variable's mechanism, and what is known against it."""

    mechanism: Mechanism
    family: str
    form: str | None = None
    """That of a fitted continuous effect's noise."""
    rival: Mechanism | None = None
    """A mechanism that assumes less, and that the data allow as well."""
    explained: float | None = None
    missed: float = 0.0
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    open_path: str | None = None
    is_stated: bool = False
    """The user has named or declared the mechanism."""


@dataclass(frozen=True)
class StructuralModel:
    """A structural causal model (Pearl, 2009): a mechanism for each effect of the attributes."""

    study: Study
    persons: People
    variables: dict[str, EncodedColumn]
    effects: dict[str, Effect]
    """In causal order."""
    read: frozenset[str]
    allowed: tuple[str, ...]
    half_samples: HalfSamples
    trial: TwoFoldValidation

    @property
    def mechanisms(self) -> list[Mechanism]:
        return [effect.mechanism for effect in self.effects.values()]


def fit_structural_model(
    study: Study, options: StructuralOptions, scores: pd.Series[float] | None = None
) -> StructuralModel:
    """`scores`, indexed as a model's frame is, stand in for a column of scores."""
    bound, table = study.bound, study.table
    allowed = tuple(_effect_named(study, name, "--allow") for name in options.allow)
    families = {_effect_named(study, name, "--fit"): kind for name, kind in options.fit.items()}
    declared = _declared(study, options.mechanisms)
    for name in families.keys() & declared.keys():
        raise BadOptionsError(f'"{name}" is in both --fit and --mechanisms; keep one')
    persons = _gather(study, options, scores)
    coded = set(map(table.column, options.categorical))
    if study.model is None:
        read = {bound.output}
    else:
        probe = Probe.of(study.model, persons, study.protected, options.row)
        read = probe.columns_read()
        unstated = read.intersection(_changeable(study)) - families.keys() - declared.keys()
        for name in unstated - set(study.protected):
            if not EncodedColumn.of(name, persons.frame[name]).looks_discrete() and probe.looks_up(
                name
            ):
                coded.add(name)
    variables = _Variables(study, persons, coded)
    relevant = bound.graph.ancestors(read & set(bound.graph.nodes))
    facts = sorted(relevant.intersection(bound.observed))
    plans: dict[str, tuple[list[EncodedColumn], bool]] = {}
    for name in filter(relevant.__contains__, _changeable(study)):
        is_discrete = _is_discrete(variables[name], families.get(name))
        columns = observed_parents(bound.graph, name, facts)
        if name not in declared:
            columns = regressors(bound.graph, name, facts, study.protected, is_discrete)
        plans[name] = [variables[column] for column in columns], is_discrete
    if plans.keys() - declared.keys() and persons.unit.max() + 1 < _FEWEST_UNITS:
        raise TooLittleDataError(
            f"{table.name} has fewer than {_FEWEST_UNITS} independent people, too few to fit "
            "mechanisms on; give more rows, or declare them with --mechanisms"
        )
    random = np.random.default_rng([options.seed, 1])
    trial = TwoFoldValidation.draw(persons.unit, persons.weight, random)
    effects, fitted = {}, [name for name in plans if name not in declared]
    with progress("Fitting mechanisms", total=2 * len(fitted)) as advance:
        choices: dict[str, MechanismPlan | Choice] = {}
        for name in fitted:
            choices[name] = _choose(variables[name], *plans[name], families.get(name), trial)
            advance(1)
        if persons.cluster is not None:
            # With a stream of their own, the halves do not depend on the clusters' sizes.
            random = np.random.default_rng([options.seed, 2])
        half_samples = _half_samples(persons, choices.values(), random)
        for name, (parents, _) in plans.items():
            if name in declared:
                mechanism = declared_mechanism(variables[name], parents, declared[name])
                effect = _stated(mechanism, trial, half_samples)
            else:
                effect = _fit(variables[name], choices[name], trial, half_samples, options)
                advance(1)
            effect = replace(effect, is_stated=name in declared or name in families)
            effects[name] = _checked(effect, study, facts, trial, options)
    for name in study.protected:
        variables[name] = variables[name]
    return StructuralModel(
        study, persons, variables, effects, frozenset(read), allowed, half_samples, trial
    )


def _checked(
    effect: Effect,
    study: Study,
    facts: Sequence[str],
    trial: TwoFoldValidation,
    options: StructuralOptions,
) -> Effect:
    """With what the graph and the data say against the mechanism."""
    mechanism, bound = effect.mechanism, study.bound
    name, has_forks = mechanism.variable.name, isinstance(mechanism, discrete.Discrete)
    causes = [parent.name for parent in mechanism.parents]
    path = tying_path(bound.graph, name, causes, facts, study.protected, has_forks)
    if path and effect.family == "declared" and not has_forks:
        # The graph itself says that this noise differs with the causes, and nothing is fitted.
        return replace(effect, rival=None)
    negligible = options.tolerance / 4 if name == bound.output else 0.0
    random = np.random.default_rng(trial.seed)
    diagnosis = diagnose(mechanism, effect.missed, trial.weights, random, negligible)
    return replace(effect, diagnosis=diagnosis, open_path=path)


class _Variables(dict[str, EncodedColumn]):
    """Encodes each column when it is first needed."""

    def __init__(self, study: Study, persons: People, coded: Collection[str]) -> None:
        self._study, self._persons, self._coded = study, persons, coded

    def __missing__(self, name: str) -> EncodedColumn:
        import pandas as pd

        persons = self._persons
        if self._study.model is None and name == self._study.bound.output:
            variable = EncodedColumn(name, persons.numbers["score"], np.dtype(float))
        elif name in persons.labels:
            _, first, codes = np.unique(persons.labels[name].codes, True, True)
            column = persons.frame[name]
            levels = pd.Index(column.array.take(first))
            variable = EncodedColumn(name, codes.astype(np.float64), column.dtype, levels, True)
        else:
            is_protected = name in self._study.protected
            variable = EncodedColumn.of(
                name, persons.frame[name], is_protected, name in self._coded
            )
        if variable.levels is not None and len(variable.levels) > _MOST_LEVELS:
            raise TooLargeError(
                f'"{name}" has {len(variable.levels):,} different values, and a mechanism takes at '
                f"most {_MOST_LEVELS:,}; merge the rare ones, or take it out of the graph"
            )
        self[name] = variable
        return variable


def _changeable(study: Study) -> list[str]:
    """Every variable that some intervention of the run recomputes, in causal order."""
    bound = study.bound
    changed = {name for names in study.attribute_sets for name in bound.effects(names)}
    # However the graph was written, so that `verify` finds the same counterparts.
    names = sorted(changed, key=lambda name: (len(bound.graph.ancestors([name])), name))
    reaches_output = bound.output in bound.graph.descendants(study.protected)
    return [*names, bound.output] if study.model is None and reaches_output else names


def _gather(study: Study, options: StructuralOptions, scores: pd.Series[float] | None) -> People:
    bound, table, model = study.bound, study.table, study.model
    given = table.columns if model is None else model.columns(table.columns)
    is_known = model is not None and model.inputs is not None
    used = bound.graph.ancestors([*given] if is_known else bound.graph.nodes)
    if model is None:
        used = bound.graph.ancestors([bound.output])
    required = [name for name in bound.observed if name in used or name in study.protected]
    coded = set(map(table.column, options.categorical))
    groups = [name for name in study.protected if name in coded or not _is_scale(study, name)]
    labels = {name: Label(name, required=True) for name in groups}
    numbers = {"score": Number(str(options.score))} if model is None and scores is None else {}
    query = Query(table, options, labels=labels, numbers=numbers)
    columns = [*required, *(() if model is None else given)]
    persons = query.collect(columns).complete(required)
    if scores is not None:
        own = scores.reindex(persons.frame.index).to_numpy()
        persons = replace(persons, numbers={"score": own}).take(np.flatnonzero(np.isfinite(own)))
    # A function is handed every column, and those outside the graph must not change a figure.
    return persons.one_by_one(options.seed, columns if is_known else required)


def _is_scale(study: Study, name: str) -> bool:
    """Whether a protected column is a number such as age, and not a set of groups."""
    column = study.table.to_pandas([name])[name]
    return column.dtype.kind in "iuf" and column.nunique() > FEW_VALUES


def _effect_named(study: Study, name: str, flag: str) -> str:
    effects = _changeable(study)
    found = name if name in effects else study.table.column(name)
    if found not in effects or (flag == "--allow" and found == study.bound.output):
        hint = suggest(found, effects) if effects else "it has none; add arrows from it"
        raise NotFoundError(
            f'{flag} names "{found}", which {study.bound.graph.name} does not show as an effect '
            f"of {' or '.join(study.protected)}; {hint}"
        )
    return found


def _declared(study: Study, given: Any) -> dict[str, list[Callable[..., Any]]]:
    found = load_reference(given) if isinstance(given, str) else given
    if found is None:
        return {}
    if not isinstance(found, Mapping):
        raise BadValueError(
            f"--mechanisms is a {type(found).__name__}; give a dict from each column to a function"
        )
    declared = {}
    for key, entry in found.items():
        name = _effect_named(study, str(key), "--mechanisms")
        functions = list(entry) if isinstance(entry, tuple | list) else [entry]
        if len(functions) not in (1, 2) or not all(map(callable, functions)):
            raise BadValueError(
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


def _is_discrete(variable: EncodedColumn, family: str | None) -> bool:
    if family is None:
        return variable.looks_discrete()
    size = len(np.unique(variable.values))
    if family == "discrete" and variable.levels is None and size > _MOST_ORDERED:
        raise TooLargeError(
            f"--fit {variable.name}=discrete: the column has {size:,} different values, and at "
            f"most {_MOST_ORDERED} can be followed; round it, or if they are codes, use "
            f"--categorical {variable.name}"
        )
    if family in FORMS and (variable.levels is not None or size <= 2):
        raise BadOptionsError(
            f"--fit {variable.name}={family} is for quantities, and the column has only {size:,} "
            "categories; leave it out"
        )
    return family == "discrete" or variable.levels is not None or size <= 2


def _choose(
    variable: EncodedColumn,
    parents: Sequence[EncodedColumn],
    is_discrete: bool,
    family: str | None,
    trial: TwoFoldValidation,
) -> MechanismPlan | Choice:
    if is_discrete:
        named = None if family == "discrete" else family
        return discrete.choose_discrete(variable, parents, trial, named)
    return MechanismPlan.of(variable, parents, trial, family)


def _half_samples(
    persons: People, choices: Collection[MechanismPlan | Choice], random: np.random.Generator
) -> HalfSamples:
    strata = np.zeros(len(persons), np.int64)
    for position, (_, people) in enumerate(persons.groups(list(persons.labels))):
        strata[people] = position
    is_costly = any(choice.family == "boosted" for choice in choices)
    return HalfSamples.draw(persons.unit, strata, is_costly, random)


def _stated(mechanism: Mechanism, trial: TwoFoldValidation, half_samples: HalfSamples) -> Effect:
    """Noise that is shown to differ between groups gets a rival in which it does not."""
    if not isinstance(mechanism, Continuous):
        return Effect(mechanism, "declared")
    rival = ConditionalQuantile(mechanism, trial.weights, half_samples)
    return Effect(mechanism, "declared", rival=rival if rival.is_needed else None)


def _fit(
    variable: EncodedColumn,
    choice: MechanismPlan | Choice,
    trial: TwoFoldValidation,
    half_samples: HalfSamples,
    options: StructuralOptions,
) -> Effect:
    refits, family = (trial.weights, half_samples), choice.family
    if isinstance(choice, MechanismPlan):
        found, mean = choice.fit(trial, half_samples), choice.choice
        return Effect(found.mechanism, family, found.form, found.rival, mean.explained, mean.missed)
    mechanism: Mechanism
    rival = None
    if family == "frequencies":
        mechanism = discrete.Frequencies(variable, choice.design.parents, *refits)
    elif family == "boosted":
        mechanism = discrete.BoostedChances(variable, choice.design, *refits, trial.seed)
    else:
        mechanism = discrete.MultinomialMechanism(variable, choice.design, *refits)
        # Bounds are far wider than what a slightly wrong slope can move.
        if options.discrete != "bounds" and choice.wider is not choice.design:
            rival = discrete.MultinomialMechanism(variable, choice.wider, *refits)
    return Effect(mechanism, family, None, rival, choice.explained, choice.missed)

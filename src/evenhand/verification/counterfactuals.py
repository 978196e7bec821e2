"""Repeat the run that a certificate came from, and compare."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from evenhand.analyses.counterfactual.certificates import (
    BARE_SCORE,
    needs_only,
    score_checksum,
    values_fingerprint,
)
from evenhand.analyses.counterfactual.options import CounterfactualOptions
from evenhand.analyses.counterfactual.population import Reader, Target
from evenhand.analyses.counterfactual.strata.intervention import Intervention
from evenhand.analyses.counterfactual.study import Study
from evenhand.causal import BoundGraph, Graph
from evenhand.causal.sample import Mask, Variable
from evenhand.data import open_table
from evenhand.errors import InputError, quoted
from evenhand.models import Model
from evenhand.proofs import atom

_SLACK = 1e-6
"""Models that compute in single precision differ by this much between machines."""


class _Data(msgspec.Struct):
    fingerprint: str | None = None
    values: str | None = None
    from_file: bool = True


class _Model(msgspec.Struct):
    fingerprint: str | None = None
    checksum: list[float] | None = None


class Evidence(msgspec.Struct):
    data: _Data | None = None
    model: _Model | None = None
    protected: list[str] = []
    output: str | None = None
    unobserved: list[str] = []
    hidden: dict[str, tuple[str, str]] = {}
    options: dict[str, Any] = {}
    estimator: str = "auto"
    row: int | None = None
    stratum_mean: float | None = None


@dataclass(frozen=True)
class Rechecked:
    """`trusted` holds sentences on whatever was not simply confirmed."""

    mismatches: list[str]
    trusted: list[str] = field(default_factory=list)


class Replay:
    """The run that a certificate came from, repeated."""

    def __init__(
        self, data: Any, model: Model | None, tables: ExitStack, edges: Any, evidence: Evidence
    ) -> None:
        self.data, self.model, self.evidence = data, model, evidence
        self.options = CounterfactualOptions.parse(evidence.options)
        self.table = None if data is None else tables.enter_context(open_table(data, self.options))
        self.graph = _graph(edges, evidence.hidden)
        self._interventions: dict[Any, Intervention] = {}
        self._comparable: dict[Any, Mask] = {}

    @cached_property
    def reader(self) -> Reader:
        assert self.table is not None
        evidence, graph, columns = self.evidence, self.graph, self.table.columns
        output = evidence.output or ""
        after = graph.descendants([output]) if output in graph.nodes else frozenset()
        before = [node for node in graph.nodes if node not in after]
        observed = tuple(n for n in before if n in columns and n not in evidence.unobserved)
        for name in evidence.protected:
            if self.table.column(name) not in observed:
                raise InputError(f'"{name}" is protected, but is not an observed node of the graph')
        bound = BoundGraph(graph, output, observed, tuple(n for n in before if n not in observed))
        options = self.options
        if not (self.model or options.score or evidence.model) and output in columns:
            options = replace(options, score=output)
        study = Study(self.table, bound, self.model, tuple(evidence.protected), {})
        return Reader(study, options, with_scores=bool(self.model or options.score))

    @cached_property
    def changes(self) -> list[str]:
        """What the fingerprints show to have changed."""
        data, model = self.evidence.data, self.evidence.model
        prints = (model.fingerprint, self.model.fingerprint) if model and self.model else (None,)
        if None not in prints and len(set(prints)) > 1:
            return ["the model is not the one that was audited: its fingerprint differs"]
        if self.table is None:
            return []
        if data and data.fingerprint not in (None, self.table.fingerprint(exact=True)):
            both_files = data.from_file and isinstance(self.data, str | os.PathLike)
            if both_files or data.values != values_fingerprint(self.reader):
                return ["the data are not those that were audited: their fingerprint differs"]
        if model and model.checksum is not None and self.model:
            found = score_checksum(self.reader)
            slack = _SLACK * max(1, float(np.abs(self.reader.predictions.values).max()))
            is_same = len(found) == len(model.checksum) and np.allclose(
                found, model.checksum, rtol=_SLACK, atol=slack
            )
            if not is_same:
                return ["the model is not the one that was audited: it scores these rows otherwise"]
        return []

    def inputs(self, certificate: Mapping[str, Any]) -> Rechecked:
        """Confirm that the model reads nothing beyond the inputs claimed."""
        claimed, model = certificate["inputs"], self.model
        if model is None:
            return self._partly("The list of the model's inputs was", "--model")
        if model.inputs is None and self.table is None:
            return self._partly("The list of the function's inputs was", "--data")
        if model.inputs is None:
            if set(claimed) <= set(self.reader.frame.columns) and needs_only(self.reader, claimed):
                return Rechecked([])
            return Rechecked([f"the function needs more columns than {quoted(claimed)}"])
        try:
            read = model.columns(self.table.columns if self.table else self.graph.nodes)
        except InputError:
            read = model.inputs
        extra = [name for name in read if name not in claimed]
        return Rechecked([f"the model also reads {quoted(extra)}"] if extra else [])

    def probabilities(self, certificate: Mapping[str, Any], evidence: Evidence) -> Rechecked:
        factual = certificate["factual"]
        facts, imposed = _atoms(factual["facts"]), _atoms(certificate["intervention"])
        if self.table is None:
            return self._partly("The two probabilities were", "--data")
        if not self.reader.with_scores:
            return self._partly("The two probabilities were", "--model")
        people = self._matching(facts, evidence.row)
        if isinstance(people, str):
            return Rechecked([people])
        bound = self.reader.study.bound
        if silent := [name for name in bound.non_effects(imposed) if name not in facts]:
            return Rechecked([f"it has no fact for {quoted(silent)}, which the data hold"])
        target = self._target(atom(factual["target"][1]), is_recorded=evidence.row is not None)
        if target not in self.reader.people.scores:
            return Rechecked([f'the score is not for the class "{atom(factual["target"][1])}"'])
        scores = self.reader.people.scores[target]
        p = float(scores.wf[people].sum() / scores.w[people].sum())
        means = self._means(int(people[0]), imposed, target, evidence.estimator)
        if isinstance(means, str):
            return Rechecked([means])
        claims = {
            "p": (factual["probability"], p),
            "q": (certificate["candidate"]["probability"], means[1]),
            "the stratum's mean": (evidence.stratum_mean, means[0]),
        }
        mismatches = [
            f"{name} is given as {float(Fraction(claimed)):.7g}, but recomputes as {found:.7g}"
            for name, (claimed, found) in claims.items()
            if claimed is not None and not abs(float(Fraction(claimed)) - found) <= _SLACK
        ]
        return Rechecked(mismatches, list(self._caveats()))

    def _partly(self, premises: str, flag: str) -> Rechecked:
        data, model = self.evidence.data, self.evidence.model
        has_data = self.table is not None and data is not None and data.fingerprint
        has_model = self.model and self.model.fingerprint and model and model.fingerprint
        if not has_data and not has_model:
            raise InputError(f"that needs {flag} as well")
        checked = "The data's" if has_data else "The model's"
        return Rechecked(
            [], [f"{checked} fingerprint matches. {premises} taken on trust; {flag} checks that."]
        )

    def _caveats(self) -> Iterator[str]:
        """The evidence chooses what is recomputed, so say how it narrows the table."""
        assert self.table is not None
        choices = [
            f"--{name} {value}"
            for name, value in self.evidence.options.items()
            if name in ("where", "weight", "count", "threshold", "sample", "missing", "bins")
        ]
        choices += [f"{n} unobserved" for n in self.evidence.unobserved if n in self.table.columns]
        if choices:
            yield f"The two probabilities were confirmed, with {'; '.join(choices)}."

    def _matching(self, facts: Mapping[str, str], row: int | None) -> Any:
        """The positions of the row named, or else of all with these facts; or what is wrong."""
        population = self.reader.people
        variables, rows = population.sample.variables, population.row
        assert rows is not None
        if absent := [name for name in facts if name not in variables]:
            return f"the data have no column {quoted(absent)}"
        people = np.arange(len(rows))
        if row is not None:
            people = people[np.searchsorted(rows, row) : np.searchsorted(rows, row, side="right")]
            if not len(people):
                return f"row {row:,} is not among the rows used"
        for name, value in facts.items():
            matching = people[_has_value(variables[name].take(people), value)]
            if not len(matching) and row is not None:
                return f'row {row:,} has {name} "{variables[name].text(people[0])}", not "{value}"'
            people = matching
        return people if len(people) else "no row of the data has these facts"

    def _target(self, value: str | None, *, is_recorded: bool) -> Target:
        """The class that a certificate's target value names. A bare score has none."""
        population = self.reader.people
        if None in population.scores:
            return None if value == BARE_SCORE or not is_recorded else value or ""
        if value not in population.scores and value in self.reader.predictions.classes:
            options = replace(self.reader.options, target_class=value)
            self.reader = Reader(self.reader.study, options)
        return value or ""

    def _means(
        self, at: int, imposed: Mapping[str, str], target: Target, estimator: str
    ) -> tuple[float, float] | str:
        """p̄ and q for the person at a position, or why there are none."""
        population, key = self.reader.people, (tuple(imposed), target, estimator)
        codes = {}
        for name, value in imposed.items():
            if value not in (values := population.sample.variables[name].values):
                return f'nobody in the data has {name} "{value}"'
            codes[name] = values.index(value)
        if key not in self._interventions:
            study = replace(self.reader.study, imposed=imposed)
            chosen = CounterfactualOptions.parse({"estimator": estimator}).estimator
            options = replace(self.options, estimator=chosen)
            self._interventions[key] = Intervention(study, options, population, key[0], target)
        intervention = self._interventions[key]
        if intervention.plan.open_path:
            return f"q is not identified: the back-door path {intervention.plan.open_path} is open"
        person = int(np.searchsorted(intervention.kept, at))
        if person == len(intervention.kept) or intervention.kept[person] != at:
            return "a value that q needs is missing on that row"
        effects, own = intervention.effects, intervention.values_at(person)
        other, unit = tuple(codes[n] for n in intervention.plan.imposed), effects.unit_of[person]
        if (key, own, other) not in self._comparable:
            self._comparable[key, own, other] = effects.comparable(own, other)
        if not self._comparable[key, own, other][unit]:
            return "q is undefined: nobody with the imposed value shares these non-effects"
        return float(effects.mean(own)[unit]), float(np.clip(effects.mean(other)[unit], 0, 1))


def _graph(edges: Any, hidden: Mapping[str, tuple[str, str]]) -> Graph:
    """Read the certificate's graph, turning the nodes that stand for `a <-> b` back into that."""
    arrows = [(cause, effect) for cause, effect in edges]
    pairs = {
        name: pair
        for name, pair in hidden.items()
        if {arrow for arrow in arrows if name in arrow} == {(name, end) for end in pair}
    }
    return Graph(tuple(arrow for arrow in arrows if arrow[0] not in pairs), tuple(pairs.values()))


def _atoms(facts: Mapping[str, Any]) -> dict[str, str]:
    atoms = {}
    for name, value in facts.items():
        if (text := atom(value)) is None:
            raise InputError(f'its value for "{name}" is a sum or complement, which no row has')
        atoms[name] = text
    return atoms


def _has_value(variable: Variable, text: str) -> Mask:
    if variable.codes is not None and text in variable.values:
        return np.asarray(variable.codes == variable.values.index(text))
    try:
        return np.asarray((variable.numbers is not None) & (variable.quantity == float(text)))
    except ValueError:
        folded = [code for code, v in enumerate(variable.values) if v.casefold() == text.casefold()]
        return np.isin(variable.quantity if variable.codes is None else variable.codes, folded)

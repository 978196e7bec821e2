"""Repeat the run that a certificate came from, and compare."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from evenhand.analyses.counterfactual.certificates import (
    BARE_SCORE,
    score_checksum,
    values_fingerprint,
)
from evenhand.analyses.counterfactual.options import CounterfactualOptions
from evenhand.analyses.counterfactual.population import PopulationReader, Target
from evenhand.analyses.counterfactual.strata.intervention import Intervention
from evenhand.analyses.counterfactual.study import Study
from evenhand.causal import BoundGraph, Graph
from evenhand.causal.sample import Variable
from evenhand.core.errors import BadDataError, BadGraphError, BadOptionsError, InputError, quoted
from evenhand.kernel.reading import RefusalError, require, show
from evenhand.proofs import atom
from evenhand.proofs.evidence import Evidence
from evenhand.proofs.writing import Certificate
from evenhand.stats.arrays import Ints, Mask
from evenhand.workflows.verification.given import SuppliedSources, require_none, require_unchanged

SLACK = 1e-6
"""Models that compute in single precision differ by this much between machines."""


def recheck(certificate: Certificate, evidence: Evidence, given: SuppliedSources) -> str:
    is_proof = certificate["claim"] == "non-effects"
    imposed = list(certificate["protected" if is_proof else "intervention"])
    # Certificates that come from one run share its reading and its fits.
    shared = msgspec.structs.replace(
        evidence,
        protected=list(dict.fromkeys([*evidence.protected, *imposed])),
        output=evidence.output if is_proof else certificate["factual"]["target"][0],
        estimator="auto",
        row=None,
        stratum_mean=None,
    )
    key = json.dumps([certificate["graph"], msgspec.to_builtins(shared)], default=str)
    run = given.kept(key, lambda: Replay(given, certificate["graph"], shared))
    require_unchanged(run.changed)
    if is_proof:
        return run.inputs(certificate)
    said = run.probabilities(certificate, evidence)
    # The certificate chooses the column that is read, so its reader must see which.
    if run.table is not None and (column := run.reader.options.score):
        said += f" The scores are the column {show(column)}."
    return said + (
        " --model was not used." if given.model is not None and run.model is None else ""
    )


class Replay:
    """The run that a certificate came from, repeated."""

    def __init__(self, given: SuppliedSources, edges: Any, evidence: Evidence) -> None:
        self.evidence, self.options = evidence, evidence.read_options(CounterfactualOptions)
        self.table = given.table(self.options)
        self.model = None if self.options.score else given.loaded_model(self.options.model_input)
        self.graph = _graph(edges, evidence.hidden)
        self._interventions: dict[Any, Intervention] = {}
        self._comparable: dict[Any, Mask] = {}

    @cached_property
    def reader(self) -> PopulationReader:
        assert self.table is not None
        evidence, graph, columns = self.evidence, self.graph, self.table.columns
        output = evidence.output or ""
        after = graph.descendants([output]) if output in graph.nodes else frozenset()
        before = [node for node in graph.nodes if node not in after]
        observed = tuple(n for n in before if n in columns and n not in evidence.unobserved)
        for name in evidence.protected:
            if self.table.column(name) not in observed:
                raise BadGraphError(
                    f'"{name}" is protected, but is not an observed node of the graph'
                )
        bound = BoundGraph(graph, output, observed, tuple(n for n in before if n not in observed))
        options = self.options
        if not (self.model or options.score or evidence.model) and output in columns:
            options = replace(options, score=output)
        study = Study(self.table, bound, self.model, tuple(evidence.protected), {})
        has_scores = bool(self.model or options.score) and options.method != "structural"
        return PopulationReader(study, options, with_scores=has_scores)

    @cached_property
    def changed(self) -> list[str]:
        data, model = self.evidence.data, self.evidence.model
        parts = self.evidence.changed(self.table, self.model)
        if self.table is None or "model" in parts:
            return parts
        # A frame and a file saved from it have other fingerprints, but the same values.
        if (
            data
            and parts
            and (
                (data.from_file and self.table.is_file)
                or data.values != values_fingerprint(self.reader)
            )
        ):
            return parts
        if model and model.checksum is not None and self.model:
            found = score_checksum(self.reader)
            slack = SLACK * max(1, float(np.abs(self.reader.predictions.values).max()))
            if len(found) != len(model.checksum) or not np.allclose(
                found, model.checksum, rtol=SLACK, atol=slack
            ):
                raise RefusalError(
                    "the model is not the one that was audited: it scores these rows otherwise"
                )
        return []

    def inputs(self, certificate: Mapping[str, Any]) -> str:
        """Confirm that the model reads nothing beyond the inputs claimed."""
        claimed, model = certificate["inputs"], self.model
        if self.table is not None and self.evidence.output is not None:
            # Under another spelling, the attribute would be a node with no effects.
            absent = [name for name in certificate["protected"] if name not in self.table.columns]
            require(not absent, f"it protects {quoted(absent)}, which the data do not hold")
        if model is None:
            return self.partly("The list of the model's inputs was", "--model")
        if model.inputs is None:
            raise RefusalError(
                "the function does not declare its inputs, and trying it cannot show what it never "
                "reads; certify it again with --model-input, which hands it only those columns"
            )
        try:
            read = model.columns(self.table.columns if self.table else self.graph.nodes)
        except InputError:
            read = model.inputs
        if extra := [name for name in read if name not in claimed]:
            raise RefusalError(f"the model also reads {quoted(extra)}")
        if self.options.model_input:
            return (
                f"The claim is about the model when it is handed only {quoted(read)}; that it is "
                "used so is taken on trust."
            )
        return "The list of the model's inputs was confirmed."

    def probabilities(self, certificate: Mapping[str, Any], evidence: Evidence) -> str:
        factual = certificate["factual"]
        facts, imposed = _atoms(factual["facts"]), _atoms(certificate["intervention"])
        if self.table is None:
            return self.partly("The two probabilities were", "--data")
        if not self.reader.with_scores:
            return self.partly("The two probabilities were", "--model")
        people = self._matching(facts, evidence.row)
        bound = self.reader.study.bound
        if silent := [name for name in bound.non_effects(imposed) if name not in facts]:
            raise RefusalError(f"it has no fact for {quoted(silent)}, which the data hold")
        target = self._target(atom(factual["target"][1]), is_recorded=evidence.row is not None)
        if target not in self.reader.people.scores:
            raise RefusalError(f'the score is not for the class "{atom(factual["target"][1])}"')
        scores = self.reader.people.scores[target]
        means = self._means(int(people[0]), imposed, target, evidence.estimator)
        claims = {
            "p": (factual["probability"], float(scores.wf[people].sum() / scores.w[people].sum())),
            "q": (certificate["candidate"]["probability"], means[1]),
            "the stratum's mean": (evidence.stratum_mean, means[0]),
        }
        require_none(
            [
                f"{name} is given as {float(Fraction(claimed)):.7g}, but recomputes as {found:.7g}"
                for name, (claimed, found) in claims.items()
                if claimed is not None and not abs(float(Fraction(claimed)) - found) <= SLACK
            ]
        )
        return "The two probabilities were confirmed."

    def partly(self, premises: str, flag: str) -> str:
        data, model = self.evidence.data, self.evidence.model
        has_data = self.table is not None and data is not None and data.fingerprint
        has_model = self.model and self.model.fingerprint and model and model.fingerprint
        if not has_data and not has_model:
            raise BadOptionsError(f"that needs {flag} as well")
        checked = "The data's" if has_data else "The model's"
        return f"{checked} fingerprint matches. {premises} taken on trust ({flag} checks that)."

    def _matching(self, facts: Mapping[str, str], row: int | None) -> Ints:
        """The positions of the row named, or else of all with these facts."""
        population = self.reader.people
        variables, rows = population.sample.variables, population.row
        assert rows is not None
        if absent := [name for name in facts if name not in variables]:
            raise RefusalError(f"the data have no column {quoted(absent)}")
        people = np.arange(len(rows))
        if row is not None:
            people = people[np.searchsorted(rows, row) : np.searchsorted(rows, row, side="right")]
            if not len(people):
                raise RefusalError(f"row {row:,} is not among the rows used")
        for name, value in facts.items():
            matching = people[_has_value(variables[name].take(people), value)]
            if not len(matching) and row is not None:
                raise RefusalError(
                    f'row {row:,} has {name} "{variables[name].text(people[0])}", not "{value}"'
                )
            people = matching
        if not len(people):
            raise RefusalError("no row of the data has these facts")
        return people

    def _target(self, value: str | None, *, is_recorded: bool) -> Target:
        """The class that a certificate's target value names. A bare score has none."""
        population = self.reader.people
        if None in population.scores:
            return None if value == BARE_SCORE or not is_recorded else value or ""
        if value not in population.scores and value in self.reader.predictions.classes:
            options = replace(self.reader.options, target_class=value)
            self.reader = PopulationReader(self.reader.study, options)
        return value or ""

    def _means(
        self, at: int, imposed: Mapping[str, str], target: Target, estimator: str
    ) -> tuple[float, float]:
        """p̄ and q for the person at a position."""
        population, key = self.reader.people, (tuple(imposed), target, estimator)
        codes = {}
        for name, value in imposed.items():
            if value not in (values := population.sample.variables[name].values):
                raise RefusalError(f'nobody in the data has {name} "{value}"')
            codes[name] = values.index(value)
        if key not in self._interventions:
            study = replace(self.reader.study, imposed=imposed)
            chosen = CounterfactualOptions.parse({"estimator": estimator}).estimator
            options = replace(self.options, estimator=chosen)
            self._interventions[key] = Intervention(study, options, population, key[0], target)
        intervention = self._interventions[key]
        if intervention.plan.open_path:
            raise RefusalError(
                f"q is not identified: the back-door path {intervention.plan.open_path} is open"
            )
        person = int(np.searchsorted(intervention.kept, at))
        if person == len(intervention.kept) or intervention.kept[person] != at:
            raise RefusalError("a value that q needs is missing on that row")
        effects, own = intervention.effects, intervention.values_at(person)
        other, unit = tuple(codes[n] for n in intervention.plan.imposed), effects.unit_of[person]
        if (key, own, other) not in self._comparable:
            self._comparable[key, own, other] = effects.comparable(own, other)
        if not self._comparable[key, own, other][unit]:
            raise RefusalError(
                "q is undefined: nobody with the imposed value shares these non-effects"
            )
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
            raise BadDataError(f'its value for "{name}" is a sum or complement, which no row has')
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

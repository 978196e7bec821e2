"""Answers each goal of a problem with a certificate, or with the reason why there is none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from math import prod
from typing import Any, Protocol

from evenhand import kernel
from evenhand.core.errors import InputError, ProofError, TooLargeError
from evenhand.kernel import trust
from evenhand.kernel.graph import Graph
from evenhand.kernel.sequents import Facts, Sequent, Statement, Value
from evenhand.kernel.weakening import open_path, show_path
from evenhand.proofs import causal_claims, search, writing
from evenhand.proofs import problem as stated
from evenhand.proofs.notation.printer import ASCII
from evenhand.proofs.problem import Batch, Goal, Problem, key, mentioned
from evenhand.proofs.search import NotDerivedError, RuleApplication
from evenhand.proofs.writing import Certificate

MAX_INTERVENTIONS = 100


class Source(Protocol):
    """A table or a model, as far as one goal's variables go."""

    @property
    def evidence(self) -> dict[str, Any]: ...

    @property
    def description(self) -> str: ...

    def probability(self, statement: Statement) -> Fraction | None: ...

    def batch(self, statement: Statement) -> Batch | None: ...


@dataclass(frozen=True)
class GoalOutcome:
    """A goal's certificate, or the reason why it has none."""

    goal: Goal
    certificate: Certificate | None = None
    refusal: str | None = None
    supporting: tuple[Certificate, ...] = ()  # Derivations of the certificate's premises.
    warning: str | None = None

    @property
    def certificates(self) -> tuple[Certificate, ...]:
        return (self.certificate, *self.supporting) if self.certificate else ()


@dataclass(frozen=True)
class Prover:
    """Proves the goals of one problem.

    A goal is proved wholly from the stated sequents or, failing that, wholly from the source.
    """

    problem: Problem
    tolerance: Fraction
    level: Fraction
    source_for: Callable[[Goal], Source] | None = None

    def answers(self) -> list[GoalOutcome]:
        graph = Graph(writing.write_edges(self.problem.edges))
        return [
            self._answer(goal, graph) for asked in self.problem.goals for goal in self._atoms(asked)
        ]

    def _answer(self, goal: Goal, graph: Graph) -> GoalOutcome:
        try:
            match goal:
                case stated.QueryGoal():
                    steps, source = self._derive(goal, goal.statement)
                    return GoalOutcome(goal, _derivation("derivation", steps, source))
                case stated.CounterfactualGoal():
                    return self._counterfactual(goal, graph)
                case stated.WeakeningGoal():
                    return self._weakening(goal, graph)
                case stated.TrustGoal():
                    return self._trust(goal)
                case stated.NonEffectsGoal():
                    certificate = causal_claims.non_effects_certificate(
                        graph.edges, protected=goal.protected, inputs=goal.inputs
                    )
                    return GoalOutcome(goal, certificate)
        except NotDerivedError as failure:
            return GoalOutcome(goal, refusal=str(failure))
        except (InputError, kernel.RefusalError) as failure:
            error = failure if isinstance(failure, InputError) else ProofError(str(failure))
            raise error.at(f"{self.problem.name}, line {goal.line}") from None

    def _derive(
        self, goal: Goal, statement: Statement
    ) -> tuple[list[RuleApplication], Source | None]:
        try:
            return search.from_sequents(statement, self.problem.sequents.values()), None
        except NotDerivedError:
            if self.source_for is None:
                raise
        source = self.source_for(goal)
        return search.from_oracle(statement, source.probability), source

    def _counterfactual(self, goal: stated.CounterfactualGoal, graph: Graph) -> GoalOutcome:
        facts, target = goal.statement.facts, goal.statement.target
        kept = causal_claims.candidate_facts(graph, facts, goal.imposed)
        edges = causal_claims.candidate_edges(graph, goal.imposed)
        derivations = [self._stated(goal.statement, "the factual sequent")]
        if goal.candidate:
            kept, q = goal.candidate.sequent.statement.facts, goal.candidate.sequent.probability
            edges = goal.candidate.edges or edges
        else:
            derivations.append(self._stated(Statement(kept, target, {}), "the candidate"))
            q = derivations[-1][-1].sequent.probability
        p = derivations[0][-1].sequent.probability
        body = causal_claims.counterfactual_body(
            graph,
            facts=facts,
            target=target,
            imposed=goal.imposed,
            candidate=(edges, kept),
            probabilities=(p, q),
            tolerance=self.tolerance,
        )
        certificate = writing.assemble("counterfactual", body, holds=abs(p - q) <= self.tolerance)
        if reason := kernel.check(certificate).reason:
            return GoalOutcome(goal, refusal=f"the candidate is not the counterfactual: {reason}")
        supporting = tuple(_derivation("derivation", steps) for steps in derivations if steps[1:])
        return GoalOutcome(goal, certificate, None, supporting, _back_door(graph, goal, kept))

    def _stated(self, statement: Statement, role: str) -> list[RuleApplication]:
        try:
            return search.from_sequents(statement, self.problem.sequents.values())
        except NotDerivedError:
            raise NotDerivedError(
                f'{role} is not known. State it, as "{ASCII.statement(statement)} @ ...", or '
                "have `evenhand counterfactual --method sequent` compute it from data"
            ) from None

    def _weakening(self, goal: stated.WeakeningGoal, graph: Graph) -> GoalOutcome:
        statement, weakened = goal.statement, []
        for variable, value in goal.added.items():
            if path := open_path(graph, variable, statement.target, statement.facts):
                raise NotDerivedError(
                    f"Weakening by {ASCII.name(variable)} does not apply: "
                    f"the path {show_path(graph, path)} is open"
                )
            statement = statement._replace(facts=statement.facts | {variable: value})
            weakened.append(statement)
        steps, source = self._derive(goal, goal.statement)
        probability = steps[-1].sequent.probability
        for statement in weakened:
            steps.append(
                RuleApplication("weakening", (len(steps),), Sequent(statement, probability))
            )
        edges = writing.write_edges(graph.edges)
        warning = None
        known = self.problem.sequents.get(key(statement))
        if known and known.probability != probability:
            warning = (
                f"The stated {ASCII.sequent(known)} differs from what Weakening gives, "
                "so it contradicts the graph."
            )
        return GoalOutcome(
            goal, _derivation("weakening", steps, source, graph=edges), warning=warning
        )

    def _trust(self, goal: stated.TrustGoal) -> GoalOutcome:
        try:
            steps = search.from_sequents(goal.statement, self.problem.sequents.values())
        except NotDerivedError as failure:
            raise NotDerivedError(f"the model's probability is not known: {failure}") from None
        model, source = steps[-1].sequent, None
        batches = self.problem.batches.get(key(goal.statement))
        if not batches and self.source_for:
            source = self.source_for(goal)
            batches = {"data": batch} if (batch := source.batch(goal.statement)) else None
        if not batches:
            raise NotDerivedError(
                f'there are no runs. State "batch first = {ASCII.statement(goal.statement)} '
                '@ 47 of 100", or give --data with people who have these facts'
            )
        hits, runs = sum(b.hits for b in batches.values()), sum(b.runs for b in batches.values())
        z = trust.critical_value(self.level)
        trusted = trust.in_band(model.probability, hits, runs, z)
        body = {
            "model": writing.write_sequent(model),
            "batches": {name: {"hits": b.hits, "runs": b.runs} for name, b in batches.items()},
            "pooled": {"hits": hits, "runs": runs},
            "level": writing.write_number(self.level),
            "critical_value": f"{float(z):.6f}",
            "rule": "trust" if trusted else "utrust",
        }
        supporting = (_derivation("derivation", steps),) if steps[1:] else ()
        return GoalOutcome(goal, _certified("trust", body, source, holds=trusted), None, supporting)

    def _atoms(self, goal: Goal) -> Iterator[Goal]:
        """Only an atom can be imposed, so a compound value becomes one goal for each atom."""
        if not isinstance(goal, stated.CounterfactualGoal):
            yield goal
            return
        choices = [self._atoms_of(variable, value) for variable, value in goal.imposed.items()]
        if not 0 < (number := prod(map(len, choices))) <= MAX_INTERVENTIONS:
            raise TooLargeError(
                f"{self.problem.name}, line {goal.line}: this stands for {number:,} interventions "
                f"on the values that the sequents mention; name from 1 to {MAX_INTERVENTIONS}"
            )
        for atoms in product(*choices):
            imposed = dict(zip(goal.imposed, map(writing.as_value, atoms), strict=True))
            yield replace(goal, imposed=imposed)

    def _atoms_of(self, variable: str, value: Value) -> list[str]:
        if not value.negated:
            return sorted(value.atoms)
        values = (mentioned(s.statement).get(variable) for s in self.problem.sequents.values())
        return sorted({atom for found in values if found for atom in found.atoms} - value.atoms)


def _derivation(
    claim: str, steps: list[RuleApplication], source: Source | None = None, **fields: Any
) -> Certificate:
    written = [
        {"rule": rule, "from": list(cites), "sequent": writing.write_sequent(sequent)}
        for rule, cites, sequent in steps
    ]
    body = {**fields, "steps": written, "conclusion": writing.write_sequent(steps[-1].sequent)}
    return _certified(claim, body, source, holds=True)


def _certified(
    claim: str, body: dict[str, Any], source: Source | None, *, holds: bool
) -> Certificate:
    assumptions = [source.description] if source else []
    evidence = source.evidence if source else None
    return writing.checked(
        writing.assemble(claim, body, holds=holds, assumptions=assumptions, evidence=evidence)
    )


def _back_door(graph: Graph, goal: stated.CounterfactualGoal, kept: Facts) -> str | None:
    """The derivation is valid whatever q is, but an average over people may be the wrong q."""
    for variable in goal.imposed:
        without_effects = Graph([list(edge) for edge in graph.edges if edge[0] != variable])
        others = {
            name: value
            for name, value in kept.items()
            if name != variable and name in without_effects.children
        }
        if variable in without_effects.children and (
            path := open_path(without_effects, variable, goal.statement.target, others)
        ):
            return (
                f"The back-door path {show_path(graph, path)} is open. If the candidate's "
                "probability is an average over people with its facts, it is not the effect of "
                "the intervention."
            )
    return None

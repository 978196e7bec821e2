"""What each answer means: a proof's outcome and, beside it, what the data show."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

from evenhand.analyses.prove import independence, observed
from evenhand.analyses.prove.options import ProveOptions
from evenhand.analyses.prove.sources import JointDistribution
from evenhand.core.results import Caveat
from evenhand.judge import Comparisons, Draft, Intervals, Tolerance, caveats
from evenhand.kernel.sequents import read_sequent
from evenhand.proofs import problem as stated
from evenhand.proofs.notation import ASCII, UNICODE
from evenhand.proofs.prover import GoalOutcome
from evenhand.proofs.show import headline
from evenhand.proofs.writing import Certificate

_CRITERIA = {
    stated.QueryGoal: "derivation",
    stated.CounterfactualGoal: "sequent_test",
    stated.WeakeningGoal: "individual_fairness",
    stated.TrustGoal: "distribution_parity",
    stated.NonEffectsGoal: "counterfactual_fairness",
}


@dataclass(frozen=True)
class JudgedGoal:
    """One goal's outcome, with the finding on it if it has one."""

    outcome: str  # "derived", "holds", "fails", "contradicted" or "not derived".
    said: str
    probability: Fraction | None = None
    draft: Draft = field(default_factory=Draft)

    @property
    def summary(self) -> str:
        return self.draft.figures[0].finding().summary if self.draft.figures else self.said


@dataclass(frozen=True)
class GoalJudge:
    """Turns each goal's proof or refusal into a finding."""

    options: ProveOptions
    tolerance: float
    share: float  # Each statistical test's part of the run's error budget.
    populations: Mapping[int, JointDistribution]  # By the goal's line.

    def judge(self, answer: GoalOutcome) -> JudgedGoal:
        goal, certificate = answer.goal, answer.certificate
        judged = self._proved(answer, certificate) if certificate else self._refused(answer)
        if isinstance(goal, stated.WeakeningGoal) and goal.line in self.populations:
            return self._with_data(goal, judged)
        return judged

    def _refused(self, answer: GoalOutcome) -> JudgedGoal:
        why = caveats.not_judged("not_derived", f"it is not derived, since {answer.refusal}")
        return JudgedGoal(
            "not derived", "", None, Draft(figures=[self._figures(answer, (), "", why)])
        )

    def _proved(self, answer: GoalOutcome, certificate: Certificate) -> JudgedGoal:
        goal, holds = answer.goal, certificate["holds"]
        said = headline(certificate, ASCII if self.options.ascii else UNICODE)
        outcome, probability = "holds" if holds else "fails", None
        if isinstance(goal, stated.TrustGoal):
            probability, runs = (
                Fraction(certificate["model"]["probability"]),
                stated.Batch(**certificate["pooled"]),
            )
            figures = self._figures(answer, (), said)
            return JudgedGoal(
                outcome,
                said,
                probability,
                observed.against_stated(
                    runs, float(probability), figures, self.options.level, self.share
                ),
            )
        # A failed proof that nothing changes does not show that something does.
        bounds = Intervals.exactly(0) if holds else Intervals.unknown()
        if isinstance(goal, stated.CounterfactualGoal):
            p, probability = (
                Fraction(certificate[s]["probability"]) for s in ("factual", "candidate")
            )
            # Rounding must not carry a change that the kernel found too large into the tolerance.
            least = 0 if holds else math.nextafter(self.tolerance, 2)
            bounds = Intervals.exactly(max(float(abs(p - probability)), least))
            said += " This is the calculus' test for one data point, and no more."
        elif "conclusion" in certificate:
            probability = read_sequent(certificate["conclusion"], "conclusion").probability
        if isinstance(goal, stated.QueryGoal):
            return self._query(answer, JudgedGoal("derived", said, probability))
        return JudgedGoal(
            outcome, said, probability, Draft(figures=[self._figures(answer, bounds, said)])
        )

    def _query(self, answer: GoalOutcome, judged: JudgedGoal) -> JudgedGoal:
        population = self.populations.get(answer.goal.line)
        if population is None:
            return judged
        statement = stated.statement_of(answer.goal)
        estimate = observed.estimate(population, statement, self.options.level, self._name(answer))
        said = f"{judged.said} {observed.interval_sentence(estimate, self.options.level)}"
        return replace(judged, said=said, draft=Draft(estimates=[estimate]))

    def _with_data(self, goal: stated.WeakeningGoal, judged: JudgedGoal) -> JudgedGoal:
        population, (proved,) = self.populations[goal.line], judged.draft.figures
        draft, is_contradicted = independence.examine(
            population, goal, proved, self.options.level, self.share
        )
        return (
            JudgedGoal("contradicted", "", None, draft)
            if is_contradicted
            else replace(judged, draft=draft)
        )

    def _figures(
        self, answer: GoalOutcome, bounds: Intervals | tuple[()], said: str, *doubts: Caveat
    ) -> Comparisons:
        match answer.goal:
            case stated.CounterfactualGoal(imposed=facts) | stated.WeakeningGoal(added=facts):
                attributes = tuple(facts)
            case stated.NonEffectsGoal(protected=protected):
                attributes = tuple(protected)
            case goal:
                attributes = tuple(goal.statement.target)
        warnings = (
            [caveats.no_verdict("doubtful_premise", answer.warning.removesuffix("."))]
            if answer.warning
            else []
        )
        return Comparisons(
            criterion=_CRITERIA[type(answer.goal)],
            attributes=attributes,
            bounds=bounds,
            tolerance=Tolerance("difference", self.tolerance),
            coverage=1.0,
            caveats=[*doubts, *warnings],
            target=self._name(answer),
        ).with_sentences(said)

    def _name(self, answer: GoalOutcome) -> str:
        goal = answer.goal
        # One line may stand for several interventions.
        if isinstance(goal, stated.CounterfactualGoal):
            return f"line {goal.line}, {ASCII.plain.facts(goal.imposed)}"
        return f"line {goal.line}"

"""One person's decision without mechanisms for the effects.

The calculus forgets a person's effects, and keeps their non-effects. What is left of the person is
their rank among the scores of their stratum, and their counterpart has that rank in the other's.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from evenhand.analyses.counterfactual.certificates import Certifier
from evenhand.analyses.counterfactual.options import DECISION
from evenhand.analyses.counterfactual.strata.intervention import Intervention
from evenhand.analyses.counterfactual.structural.contrasts import contrasts_of
from evenhand.analyses.counterfactual.structural.decision import decision_of
from evenhand.analyses.counterfactual.structural.findings import poor_fit, summarised
from evenhand.analyses.counterfactual.structural.fitting import fit_structural_model
from evenhand.analyses.counterfactual.structural.outcomes import GroupOutcome
from evenhand.analyses.counterfactual.structural.scoring import CounterpartScorer
from evenhand.causal import BoundGraph, Graph
from evenhand.core.errors import InputError
from evenhand.judge import Comparisons, Draft, caveats

_RANK = "would keep their rank among the scores of people with the same non-effects"


def decisions(
    certifier: Certifier, run: Collection[Intervention], proved: Collection[tuple[str, ...]]
) -> Draft:
    """`proved` are the attributes of which the model reads no effect."""
    draft = Draft()
    for each in run:
        try:
            draft += _decision(certifier, each, each.attributes in proved, len(run))
        except InputError as error:
            draft += _not_judged(each, str(error))
    return draft


def _not_judged(each: Intervention, reason: str) -> Draft:
    why = caveats.not_judged("not_identified", reason, "Try --method structural, with --model.")
    about = DECISION, each.attributes, each.options.max_share, why
    return Draft(figures=[Comparisons.not_judged(*about, target=each.marked_target)])


def _decision(certifier: Certifier, each: Intervention, is_proved: bool, questions: int) -> Draft:
    plan, names, output = each.plan, each.attributes, each.study.bound.output
    if plan.open_path and not is_proved:
        return _not_judged(each, f"the back-door path {plan.open_path} is open")
    if plan.sequential and not is_proved:
        return _not_judged(each, "one attribute affects another, so no stratum is the counterpart")
    causes = tuple(sorted([*names, *plan.non_effects]))
    bound = BoundGraph(Graph(tuple((cause, output) for cause in causes)), output, causes, ())
    study = replace(each.study, bound=bound, model=None, protected=names)
    options = replace(each.options, categorical=(*each.options.categorical, *names))
    given = certifier.reader.model_scores(each.target) if each.study.model else None
    scm = fit_structural_model(study, options, given)
    own = scm.persons.numbers["score"]
    scorer = CounterpartScorer(scm.persons, scm.variables, None, output, each.target, own)
    contrasts = contrasts_of(scm, names, own, options)[0]
    if not contrasts:
        return _not_judged(each, "there is no other group to compare with")
    tail, held = (1 - options.level) / 2 / questions / len(contrasts), [output] if is_proved else []
    outcomes = [GroupOutcome.of(scm, scorer, one, held, options, tail) for one in contrasts]
    problem = None if is_proved else scm.effects[output].diagnosis.problem
    doubts = [poor_fit([problem])] if problem else []
    is_stated = options.discrete == "monotone"
    by_rank = not is_proved and (is_stated or outcomes[0].intervention.width == 1)
    if by_rank and is_stated:
        doubts.append(caveats.note("rank_kept", f"it is assumed that they {_RANK}"))
    elif by_rank:
        # A change shows that the strata's rates differ. No change could hide a swap of places.
        step = (
            "Follow the person's own effects with --method structural, or state that people keep "
            "their rank with --discrete monotone."
        )
        doubts.append(caveats.note("rank_kept", f"this assumes that they {_RANK}"))
        doubts.append(caveats.no_pass("rank_untested", "no data can test that", step))
    judged = [summarised(outcome, None, each.marked_target) for outcome in outcomes]
    figures, certificates = decision_of(names, judged, doubts, certifier)
    assumed = (
        [f"For their decision, row {options.row:,} {_RANK}. No data test this."] if by_rank else []
    )
    return Draft(figures=[figures], certificates=certificates, assumptions=assumed)

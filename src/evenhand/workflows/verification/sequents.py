"""Recomputes the premises of a derivation, a Weakening or a Trust from a table or a model."""

from fractions import Fraction

from evenhand.analyses.prove import independence
from evenhand.analyses.prove.options import ProveOptions
from evenhand.analyses.prove.sources import JointDistribution, Sources
from evenhand.core.errors import BadOptionsError, ProofError
from evenhand.kernel.sequents import read_sequent
from evenhand.proofs.evidence import Evidence
from evenhand.proofs.notation.printer import ASCII, approximate
from evenhand.proofs.problem import Batch, WeakeningGoal, mentioned
from evenhand.proofs.search import NotDerivedError
from evenhand.proofs.writing import Certificate, weakened
from evenhand.workflows.verification.given import SuppliedSources, require_none

# The same model can round differently on another machine.
_MODEL_SLACK = Fraction(1, 10**6)


def recheck(certificate: Certificate, evidence: Evidence, given: SuppliedSources) -> str:
    options = evidence.read_options(ProveOptions)
    compare = _runs if certificate["claim"] == "trust" else _premises
    try:
        mismatches, confirmed = compare(
            certificate, Sources(*given.sources(evidence, options), options)
        )
    except NotDerivedError as failure:
        raise ProofError(str(failure)) from None
    require_none(mismatches)
    return confirmed


def _premises(certificate: Certificate, sources: Sources) -> tuple[list[str], str]:
    steps = [step for step in certificate["steps"] if step["rule"] == "assume"]
    premises = [read_sequent(step["sequent"], "a premise") for step in steps]
    conclusion = read_sequent(certificate["conclusion"], "the conclusion")
    # Its variables too decide which rows are complete enough to count.
    source = sources.about([sequent.statement for sequent in (*premises, conclusion)])
    mismatches = []
    for statement, stated in premises:
        found = source.probability(statement)
        is_counted = isinstance(source, JointDistribution) and not source.is_modelled(
            mentioned(statement)
        )
        if found is None or abs(found - stated) > (0 if is_counted else _MODEL_SLACK):
            now = "undefined" if found is None else approximate(found)
            mismatches.append(f"{ASCII.statement(statement)} is {now}, not {approximate(stated)}")
    confirmed = f"Every premise was recomputed. {source.description}"
    if certificate["claim"] == "weakening" and isinstance(source, JointDistribution):
        confirmed = f"{_independence(certificate, source)} {confirmed}"
    return mismatches, confirmed


def _independence(certificate: Certificate, population: JointDistribution) -> str:
    """A test can err by chance, so it warns, and does not make the certificate invalid."""
    premise, added = weakened(certificate)
    goal = WeakeningGoal(0, premise.statement, added)
    contradicted = independence.contradicts_graph(population, goal)
    if contradicted:
        return f"WARNING: {independence.CONTRADICTED}"
    if contradicted is None:
        return "The data cannot test its independence."
    return "A test at the 5% level does not find the data against its independence."


def _runs(certificate: Certificate, sources: Sources) -> tuple[list[str], str]:
    statement = read_sequent(certificate["model"], "the model").statement
    source = sources.about([statement])
    if not isinstance(source, JointDistribution):
        raise BadOptionsError("its runs can be recounted only in a table; give --data")
    batch, stated = source.batch(statement), Batch(**certificate["pooled"])
    found = f"{batch.hits:,} of {batch.runs:,}" if batch else "no"
    mismatch = f"the data has {found} runs, not {stated.hits:,} of {stated.runs:,}"
    return [mismatch] if batch != stated else [], f"The runs were recounted. {source.description}"

"""A theorem about one person's decision, in words."""

from evenhand import kernel
from evenhand.core.wording import capitalised
from evenhand.proofs.notation.printer import ASCII, Notation, approximate
from evenhand.proofs.show.account import ProofFigure, ProofOutline
from evenhand.proofs.writing import Certificate


def said(theorem: kernel.Theorem) -> tuple[list[str], list[str]]:
    """What is proved, and what is given."""
    shown, given = theorem.conclusion, theorem.hypotheses
    imposed = f"with {ASCII.plain.facts(shown['imposed'])} imposed"
    low, high = map(approximate, given.get("scores") or given["chance"])
    if "scores" in given:
        counterpart = f"{imposed} the score would lie between {low} and {high}"
        stays, changes = "it would be the same", "it would be the opposite"
    else:
        counterpart = f"{imposed} the chance of another decision lies between {low} and {high}"
        stays, changes = (
            f"its chance of changing is {side} the tolerance of {approximate(given['tolerance'])}"
            for side in ("at most", "more than")
        )
    unsettled = changes if shown["changes"] else "whether it would change is open"
    decision = f"the decision is {'positive' if shown['positive'] else 'negative'}"
    if_right = "if the range estimated for the counterpart is right"
    score = f"the score is {approximate(given['score'])}, and a decision is positive from "
    return (
        [f"{decision}, and {if_right}, {imposed} {stays if theorem.holds else unsettled}"],
        [score + approximate(given["threshold"]), counterpart],
    )


def account(certificate: Certificate, notation: Notation) -> ProofOutline:
    theorem = kernel.prove(certificate)
    (proved,), given = said(theorem)
    edges, imposed = list(theorem.hypotheses["graph"]), theorem.conclusion["imposed"]
    values = {name: notation.plain.value(value) for name, value in imposed.items()}
    return ProofOutline(
        title="One person's decision",
        headline=f"{capitalised(proved)}.",
        definitions=[f"G = {notation.edges(edges)}"],
        figures=[ProofFigure("The values imposed", edges, marked=imposed, values=values)],
        notes=[f"Premises: {'; '.join(given)}. The comparison is exact; the range is an estimate."],
    )

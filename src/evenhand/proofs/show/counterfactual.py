"""The account of a counterfactual derivation."""

from fractions import Fraction
from itertools import groupby, islice
from typing import Any

from evenhand import kernel
from evenhand.kernel.graph import Edge, Graph, read_edges
from evenhand.kernel.sequents import Facts, Sequent, Statement, read_facts, read_sequent
from evenhand.proofs.notation.printer import ASCII, Notation, approximate
from evenhand.proofs.show.account import MOST_LISTED, Line, ProofFigure, ProofOutline, first_few
from evenhand.proofs.writing import Certificate


def said(theorem: kernel.Theorem, plain: Notation = ASCII.plain) -> tuple[list[str], list[str]]:
    """What is proved, and what is given. q forgets the person's effects, so it is not their own."""
    shown, p, q = theorem.conclusion, theorem.hypotheses["p"], theorem.hypotheses["q"]
    others = f"people with {plain.facts(shown['imposed'])} and the same non-effects"
    proved = (
        f"this person's score of {approximate(p)} differs by {approximate(abs(p - q))} from the "
        f"average of {approximate(q)} for {others}, which is "
        f"{'within' if theorem.holds else 'more than'} the tolerance of "
        f"{approximate(shown['tolerance'])}"
    )
    score = plain.chance(Statement(shown["facts"], shown["target"], {}))
    given = [f"that score, which is {score}, and that average"]
    mean: Any = theorem.evidence.get("stratum_mean")
    # Evidence is whatever the certificate's author chose, and a regression can stray from 0 to 1.
    if type(mean) not in (int, float) or not -1 <= mean <= 2:
        return [f"{proved}; it does not show how much of that is the attribute's own part"], given
    own = Fraction(str(mean))
    given.append(f"their own group averages {approximate(own)} with the same non-effects")
    parts = (
        f"the attribute's own part, the gap between the two groups' averages, is "
        f"{approximate(abs(own - q))}, and the person differs from their own group's average by "
        f"{approximate(abs(p - own))}"
    )
    return [f"{proved}; {parts}"], given


def account(certificate: Certificate, notation: Notation) -> ProofOutline:
    graph = Graph(certificate["graph"])
    imposed = read_facts(certificate["intervention"], "intervention")
    factual = read_sequent(certificate["factual"], "factual")
    fields = dict(certificate["candidate"])
    edges = read_edges(fields.pop("graph"), "candidate")
    candidate = read_sequent(fields, "candidate")
    removed = [edge for edge in graph.edges if edge not in edges]
    without = rf" {notation.minus} ({notation.edges(removed)})" if removed else ""
    (proved,), _ = said(kernel.prove(certificate), notation.plain)
    return ProofOutline(
        title="Counterfactual",
        headline=f"The test {'holds' if certificate['holds'] else 'fails'}: {proved}.",
        definitions=[
            f"G = {notation.edges(graph.edges)}",
            f"G{notation.prime} = G{without}",
            f"{notation.sigma} = {notation.facts(factual.statement.facts) or '()'}",
            f"H = {notation.hypothesis(notation.sigma, imposed)}",
            notation.sequent(factual, left=f"G, {notation.sigma}"),
        ],
        lines=_lines(certificate["steps"], candidate, edges, notation),
        figures=_figures(graph, factual.statement.facts, imposed, removed, notation.plain),
        notes=[
            "The graph and both probabilities are premises; the steps are checked exactly. The "
            "candidate forgets this person's effects, so the test alone does not settle fairness."
        ],
    )


def _lines(
    steps: list[dict[str, Any]], candidate: Sequent, edges: dict[Edge, None], notation: Notation
) -> list[Line]:
    """One line for a run of edge-Cuts, and for a long run of v-Cuts."""
    facts, edges_left, plain = dict(candidate.statement.facts), len(edges), notation.plain

    def formula(*hypothesis: str) -> str:
        graph = f"G{notation.prime}" + ("" if edges_left == len(edges) else f"[{edges_left}]")
        shown = notation.facts(dict(islice(facts.items(), MOST_LISTED)))
        more = "..." if len(facts) > MOST_LISTED else ""
        parts = [*hypothesis, graph if edges_left else "", shown, more]
        return notation.sequent(candidate, left=", ".join(filter(None, parts)))

    lines = [Line(formula(), "candidate", why="the classifier's answer")]
    for rule, grouped in groupby(steps, key=lambda step: step["rule"]):
        run = list(grouped)
        together = rule == "edge-cut" or len(run) > MOST_LISTED
        for batch in [run] if together else [[step] for step in run]:
            if rule == "c-weakening":
                name, why = "C-Weakening", "adds H"
            elif rule == "edge-cut":
                edges_left -= len(batch)
                name, why = "edge-Cut", "in G, and not into an imposed variable"
            else:
                erased = [plain.facts({s["variable"]: facts.pop(s["variable"])}) for s in batch]
                name = "I-Cut" if rule == "i-cut" else "v-Cut"
                why = "imposed by H" if rule == "i-cut" else "a fact, and not an effect"
                why = f"{first_few(erased, len(erased))} is {why}"
            repeats = f" ({len(batch):,} times)" if len(batch) > 1 else ""
            lines.append(Line(formula("H"), name + repeats, (len(lines),), why))
    return lines


def _figures(
    graph: Graph, facts: Facts, imposed: Facts, removed: list[Edge], plain: Notation
) -> list[ProofFigure]:
    effects = graph.effects(imposed) - imposed.keys()
    before = {variable: plain.value(value) for variable, value in facts.items()}
    after = {name: "?" if name in effects else value for name, value in before.items()}
    after |= {variable: plain.value(value) for variable, value in imposed.items()}
    edges = list(graph.edges)
    return [
        ProofFigure("Before the intervention", edges, marked=imposed, values=before),
        ProofFigure(
            "After: its causes cut, its effects (dashed) forgotten",
            edges,
            marked=imposed,
            faded=effects,
            removed=removed,
            values=after,
        ),
    ]

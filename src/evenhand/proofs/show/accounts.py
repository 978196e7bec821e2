"""The account of a certificate of any claim."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate

from evenhand import kernel
from evenhand.core.wording import as_stated
from evenhand.kernel.graph import Graph
from evenhand.kernel.sequents import read_sequent
from evenhand.proofs.notation.printer import UNICODE, Notation, approximate
from evenhand.proofs.show import counterfactual, decision, model_bounds
from evenhand.proofs.show.account import MOST_LISTED, Line, ProofFigure, ProofOutline, first_few
from evenhand.proofs.writing import Certificate, weakened


def account_of(certificate: Certificate, notation: Notation) -> ProofOutline:
    """Only what the kernel accepts is shown as a proof."""
    outcome = kernel.check(certificate)
    if not outcome.valid:
        return ProofOutline("Invalid certificate", f"It shows nothing: {outcome.reason}.")
    if outcome.theorem and "model" in outcome.theorem.hypotheses:
        account = model_bounds.account(outcome.theorem, notation)
    else:
        account = _ACCOUNTS[certificate["claim"]](certificate, notation)
    notes = [f"Not checked: {each}" for each in certificate.get("assumptions", [])]
    return replace(account, notes=account.notes + notes)


def headline(certificate: Certificate, notation: Notation = UNICODE) -> str:
    return account_of(certificate, notation).headline


def _non_effects(certificate: Certificate, notation: Notation) -> ProofOutline:
    graph, inputs = Graph(certificate["graph"]), certificate["inputs"]
    protected = certificate["protected"]
    effects = graph.effects(protected)
    read = [name for name in inputs if name in effects]
    attributes = first_few(protected, len(protected))
    if read:
        sentence = (
            f"The model reads what changes with {attributes}: {first_few(read, len(read))}. "
            "The graph alone cannot show that it is counterfactually fair, nor that it is not."
        )
    else:
        sentence = (
            f"The model reads only non-effects of {attributes}, so it is counterfactually fair "
            "for everyone, given the graph."
        )
    roles = dict.fromkeys(effects, "an effect") | dict.fromkeys(protected, "protected")
    figure = ProofFigure(
        "Effects of the protected variables are dashed",
        list(graph.edges),
        marked=protected,
        faded=effects - set(protected),
        values=dict.fromkeys(inputs, "read"),
    )
    return ProofOutline(
        title="Reads only non-effects",
        headline=sentence,
        definitions=[f"G = {notation.edges(graph.edges)}"],
        table=[["input", "in the graph"], *([n, roles.get(n, "a non-effect")] for n in inputs)],
        figures=[figure],
        notes=["The graph and the list of the model's inputs are premises."],
    )


def _derivation(certificate: Certificate, notation: Notation) -> ProofOutline:
    conclusion = read_sequent(certificate["conclusion"], "conclusion")
    lines = [
        Line(
            notation.sequent(read_sequent(step["sequent"], "step")),
            {"assume": "premise", "weakening": "Weakening"}.get(step["rule"], step["rule"]),
            tuple(step["from"]),
        )
        for step in certificate["steps"]
    ]
    statement = notation.plain.chance(conclusion.statement)
    sentence = f"{statement} is {approximate(conclusion.probability)}."
    return ProofOutline("Derivation", sentence, lines=lines)


def _weakening(certificate: Certificate, notation: Notation) -> ProofOutline:
    graph, plain = Graph(certificate["graph"]), notation.plain
    premise, added = weakened(certificate)
    values = {name: plain.value(v) for name, v in (premise.statement.facts | added).items()}
    return replace(
        _derivation(certificate, notation),
        title="Weakening",
        headline=(
            f"If the graph is right, {plain.chance(premise.statement)} stays at "
            f"{approximate(premise.probability)} when {plain.facts(added)} is added, since every "
            "path to the target is blocked."
        ),
        definitions=[f"G = {notation.edges(graph.edges)}"],
        figures=[
            ProofFigure("The facts block every path", list(graph.edges), added, values=values)
        ],
        notes=["The graph is a premise: by leaving out an edge, it assumes the fairness shown."],
    )


def _trust(certificate: Certificate, notation: Notation) -> ProofOutline:
    model = read_sequent(certificate["model"], "model")
    statement = notation.statement(model.statement)

    def observed(hits: int, runs: int) -> str:
        return f"{statement} {notation.at} {hits} {notation.name('of')} {runs}"

    batches = {name: (b["hits"], b["runs"]) for name, b in certificate["batches"].items()}
    totals = list(accumulate(batches.values(), lambda a, b: (a[0] + b[0], a[1] + b[1])))
    lines = [Line(notation.sequent(model), "model")]
    if len(batches) > MOST_LISTED:
        lines.append(Line(observed(*totals[-1]), f"pooling of {len(batches):,} batches"))
    else:
        for (name, counts), total in zip(batches.items(), totals, strict=True):
            lines.append(Line(observed(*counts), "batch", why=name))
            if len(lines) > 2:
                lines.append(Line(observed(*total), "pooling", (len(lines) - 1, len(lines))))
    rule, side = ("Trust", "inside") if certificate["holds"] else ("UTrust", "outside")
    lines.append(Line(f"{notation.name(rule)}({observed(*totals[-1])})", rule, (1, len(lines))))
    hits, runs = totals[-1]
    sentence = (
        f"{rule}: {notation.plain.chance(model.statement)} is stated as "
        f"{approximate(model.probability)}, which lies {side} the "
        f"{as_stated(float(Fraction(certificate['level'])))} band around the observed "
        f"{hits:,} of {runs:,}."
    )
    note = (
        "The pooling and the comparison with Wilson's band are exact. The band's level rests on "
        "statistics: independent runs, none in two batches. Fewer runs make Trust easier."
    )
    return ProofOutline("Trust", sentence, lines=lines, notes=[note])


def _groups(certificate: Certificate, notation: Notation) -> ProofOutline:
    comparisons = certificate["comparisons"]
    table = [["metric", "by", "worst", "limit", "counts are"]]
    for comparison in comparisons:
        worst, is_ratio = comparison["worst"], comparison["kind"] == "ratio"
        outcome = {True: "inside", False: "outside", None: "not comparable"}[comparison["holds"]]
        limit = approximate(Fraction(comparison["limit"]))
        table.append(
            [
                comparison["metric"],
                " x ".join(comparison["attributes"]),
                "none" if worst is None else f"{comparison['kind']} {approximate(Fraction(worst))}",
                f"{'at least' if is_ratio else 'at most'} {limit}",
                outcome,
            ]
        )
    people = sum(cell["count"] for cell in certificate["cells"])
    outcomes = [comparison["holds"] for comparison in comparisons]
    sentence = (
        f"On the counts of these {people:,} people, {outcomes.count(False)} of "
        f"{len(outcomes)} comparisons between groups are outside their limits"
        + (f", and {outcomes.count(None)} cannot be made." if None in outcomes else ".")
    )
    note = (
        "Exact: the rates that follow from the counts, and their comparison with the limits. Not "
        "certified: intervals, p-values and verdicts. They rest on statistics, and allow for "
        "chance, which these comparisons do not."
    )
    return ProofOutline("Group counts", sentence, table=table, notes=[note])


_ACCOUNTS: dict[str, Callable[[Certificate, Notation], ProofOutline]] = {
    "counterfactual": counterfactual.account,
    "decision": decision.account,
    "non-effects": _non_effects,
    "derivation": _derivation,
    "weakening": _weakening,
    "trust": _trust,
    "groups": _groups,
}

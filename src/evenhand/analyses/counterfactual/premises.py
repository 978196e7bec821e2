"""The graph is a premise: test it against the data, and weaken the findings that lean on it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from evenhand.analyses.counterfactual.options import CONTRADICTED
from evenhand.analyses.counterfactual.population import PopulationReader
from evenhand.analyses.counterfactual.study import Study
from evenhand.causal import Graph
from evenhand.causal.independence import (
    NEEDS_ROWS,
    TOO_FEW_ROWS,
    IndependenceTest,
    check_independences,
    implied_independences,
    needs_rows,
)
from evenhand.core.errors import InputError
from evenhand.core.messages import coded
from evenhand.core.results import Table
from evenhand.core.tables import CAUSAL_GRAPH, CAUSAL_NODES
from evenhand.core.wording import listed, significant
from evenhand.judge import Comparisons, Draft, caveats

_WARNINGS_SHOWN = 3


def check_graph(reader: PopulationReader) -> list[IndependenceTest]:
    bound, options = reader.study.bound, reader.options
    claims = implied_independences(bound.graph, bound.observed)
    if not claims:
        return []
    # The form is chosen by the claims, not by the method, so that all methods test alike.
    is_remote = reader.study.table.is_remote
    continuous = set(reader.continuous)
    wants_rows = any(needs_rows(claim, continuous) for claim in claims) and not is_remote
    population = reader.tallied if reader.can_tally and not wants_rows else reader.people
    return check_independences(claims, population.sample, options.level, options.seed)


def with_premises(
    draft: Draft,
    study: Study,
    checks: Sequence[IndependenceTest],
    rerun: Callable[[Study], Draft],
    *,
    by_paths: bool,
) -> Draft:
    """Add the graph and its tests. `within` must survive the arrows that the data ask for.

    `by_paths` says that the verdict depends on the route that an influence takes.
    """
    graph = study.bound.graph
    broken = sorted((c for c in checks if c.contradicted), key=lambda c: -(c.strength or 0))
    repaired = _repaired(study, broken, by_paths)

    @cache
    def under_repair() -> Sequence[Comparisons]:
        try:
            bound = dataclasses.replace(study.bound, graph=repaired)
            observed = tuple(node for node in repaired.nodes if node in bound.observed)
            bound = dataclasses.replace(bound, observed=observed)
            return rerun(dataclasses.replace(study, bound=bound)).figures
        except InputError:
            return ()

    added = [f"{cause} -> {effect}" for cause, effect in repaired.edges[len(graph.edges) :]]
    added += [f"{one} <-> {other}" for one, other in repaired.hidden[len(graph.hidden) :]]
    said = [f"The data contradict the graph: {_denial(check)}." for check in broken[:1]]
    certificates = [
        {**certificate, "assumptions": [*certificate.get("assumptions", ()), *said]}
        for certificate in draft.certificates
    ]
    figures = [
        _doubted(each, broken[0], added, under_repair) if broken else each for each in draft.figures
    ]
    return (
        Draft(assumptions=_assumptions(study, checks), warnings=study.bound.warnings)
        + dataclasses.replace(draft, figures=figures, certificates=certificates)
        + Draft(warnings=list(_warnings(graph, checks, broken)), tables=_tables(study, checks))
    )


def _repaired(study: Study, broken: Sequence[IndependenceTest], by_paths: bool) -> Graph:
    """Mend each contradiction, in the way that gives the attributes most reach."""
    graph = study.bound.graph
    for claim in (check.claim for check in broken):
        changed = graph.descendants(study.protected)
        cause, effect = claim.first, claim.second
        if cause not in changed or (effect in study.protected and cause not in study.protected):
            cause, effect = effect, cause
        if cause in graph.descendants([effect]):
            cause, effect = effect, cause
        are_effects = {cause, effect} <= changed - set(study.protected)
        if are_effects and not by_paths and effect not in graph.descendants([cause]):
            # Both change already, so shared noise explains the dependence as well as an arrow.
            graph = dataclasses.replace(graph, hidden=(*graph.hidden, (cause, effect)))
        elif cause in changed or effect in changed:
            graph = dataclasses.replace(graph, edges=(*graph.edges, (cause, effect)))
    return graph


def _doubted(
    figures: Comparisons,
    broken: IndependenceTest,
    added: Sequence[str],
    under_repair: Callable[[], Sequence[Comparisons]],
) -> Comparisons:
    text = f"the data contradict the graph: {_denial(broken)}"
    caveat = caveats.note(CONTRADICTED, text)
    if figures.ruling.verdict == "within":
        rivals = under_repair() if added else [figures]
        rival = next((each.ruling.verdict for each in rivals if each.key == figures.key), None)
        if rival == "within":
            reason = (
                f"it is the same with {listed(added)} added" if added else "it holds both fixed"
            )
            caveat = caveats.note(
                CONTRADICTED, f"{text}. The verdict does not depend on that: {reason}"
            )
        else:
            outcome = f'the verdict is "{rival}"' if rival else "that can no longer be shown"
            caveat = caveats.no_pass(
                CONTRADICTED,
                f"{text}. On the graph as given the score would pass, but with {listed(added)} "
                f"added, {outcome}",
                "Add the missing arrow, or a <-> b for a hidden common cause, and run again.",
            )
    return figures.with_caveats(caveat).with_details({CONTRADICTED: True})


def _denial(check: IndependenceTest) -> str:
    return f"it implies that {check.claim}, which is not so"


def _assumptions(study: Study, checks: Sequence[IndependenceTest]) -> list[str]:
    graph, model = study.bound.graph, study.model
    tested = sum(check.untested is None for check in checks)
    support = (
        f"{tested} of the independences that it implies could be tested, and passing does not "
        "prove it"
        if tested
        else "nothing that it implies could be tested against the data"
    )
    assumptions = [f"Every causal figure assumes that {graph.name} is right; {support}."]
    if model is None or model.inputs is None:
        assumptions.append(
            "Whatever else the score depends on is in the graph, or shares no cause with "
            f"{listed(study.protected)}."
        )
    return assumptions


def _warnings(
    graph: Graph, checks: Sequence[IndependenceTest], broken: Sequence[IndependenceTest]
) -> Iterator[str]:
    yield from (
        coded(
            CONTRADICTED,
            f"The data contradict {graph.name}: {_denial(check)} (correlation "
            f"{check.strength:.2f}, adjusted p "
            f"{'< 1e-15' if check.p_adjusted < 1e-15 else f'= {check.p_adjusted:.1g}'}). An arrow "
            "or a hidden common cause is missing.",
        )
        for check in broken[:_WARNINGS_SHOWN]
        if check.p_adjusted is not None
    )
    if more := len(broken[_WARNINGS_SHOWN:]):
        yield coded(
            CONTRADICTED,
            f"The data contradict {more} more of the independences of {graph.name}.",
        )
    if unread := [check for check in checks if check.untested in (NEEDS_ROWS, TOO_FEW_ROWS)]:
        yield coded(
            "graph_untested",
            f"{len(unread)} independences of {graph.name} went untested: {unread[0].untested}.",
        )


def _tables(study: Study, checks: Sequence[IndependenceTest]) -> list[Table]:
    bound, graph = study.bound, study.bound.graph
    roles = dict.fromkeys(graph.nodes, "effect")
    roles |= dict.fromkeys(bound.non_effects(study.protected), "non-effect")
    roles |= dict.fromkeys(bound.unobserved, "unobserved")
    roles |= dict.fromkeys(study.protected, "protected") | {bound.output: "output"}
    arrows = [(*edge, "cause") for edge in graph.edges] + [(*e, "hidden") for e in graph.hidden]
    return [
        Table(
            name="independences",
            title="What the graph implies, tested",
            columns=("claim", "correlation", "p_adjusted", "result"),
            rows=[
                (str(check.claim), _short(check.strength), _short(check.p_adjusted), _result(check))
                for check in checks
            ],
            detail=not any(check.contradicted for check in checks),
        ),
        CAUSAL_GRAPH.table(
            title="The arrows of the causal graph",
            columns=("graph", "cause", "effect", "kind"),
            rows=[(graph.name, *arrow) for arrow in arrows],
            detail=True,
        ),
        CAUSAL_NODES.table(
            title="The nodes of the causal graph",
            columns=("graph", "node", "role"),
            rows=[(graph.name, *entry) for entry in roles.items()],
            detail=True,
        ),
    ]


def _short(value: float | None) -> float | None:
    return None if value is None else significant(round(value, 12), 4)


def _result(check: IndependenceTest) -> str:
    if check.untested:
        return f"untested: {check.untested}"
    return "contradicted" if check.contradicted else "not contradicted"

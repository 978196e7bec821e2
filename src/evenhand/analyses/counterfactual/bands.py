"""A band is not a value: holding a confounder's band fixed leaves its back-door path part open."""

from collections.abc import Collection

import networkx as nx
from msgspec.structs import replace

from evenhand.analyses.counterfactual.study import Study
from evenhand.causal.identification import identify
from evenhand.results import Finding, Result
from evenhand.wording import listed


def with_banded_confounders(result: Result, study: Study, binned: Collection[str]) -> Result:
    """Withhold the verdicts that rest on a column which was only held fixed by band."""
    columns = {study.table.column(name) for name in binned}
    return replace(result, findings=tuple(_doubted(f, study, columns) for f in result.findings))


def _doubted(finding: Finding, study: Study, binned: set[str]) -> Finding:
    if finding.criterion != "counterfactual_effect" or finding.verdict not in (
        "violation",
        "within",
    ):
        return finding
    graph = study.bound.graph.expanded

    def causes(node: str) -> set[str]:
        return {node, *nx.ancestors(graph, node)}

    of_attributes = set().union(*map(causes, finding.attributes))
    adjusted = binned.intersection(identify(study.bound, finding.attributes).adjusted)
    confounders = sorted(name for name in adjusted if causes(name) & of_attributes)
    if not confounders:
        return finding
    return replace(
        finding,
        verdict="inconclusive",
        summary=f"The effect cannot be told from confounding: {listed(confounders)} is tied to "
        f"{listed(finding.attributes)} and was cut into bands, inside which the groups may still "
        "differ. The figures are for equal bands, not equal values.",
        next_step=f"Leave out --bins for {listed(confounders)}, so that its values are used.",
    )

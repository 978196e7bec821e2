"""Merge the results under rival graphs, and say where the verdict depends on the choice."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from evenhand.analyses.counterfactual.options import CONTRADICTED
from evenhand.core.messages import coded
from evenhand.core.results import Estimate, Gap, Table
from evenhand.core.wording import attributes_name, listed
from evenhand.judge import Comparisons, Draft, Narrative, Ruling, caveats

Figure = TypeVar("Figure", Estimate, Gap)


def merge(drafts: Mapping[str, Draft]) -> Draft:
    """A verdict needs every graph to agree, so the promise holds if any one of them is right."""
    first, *others = drafts.values()
    if not others:
        return first
    by_question: dict[tuple[Any, ...], dict[str, Comparisons]] = {}
    for name, draft in drafts.items():
        for figures in draft.figures:
            by_question.setdefault(figures.key, {})[name] = figures
    warnings = [warning for draft in drafts.values() for warning in draft.warnings]
    warnings += [
        coded(
            "rows_differ",
            f"Under {name}, {draft.rows.used:,} rows are used, since other columns must be known.",
        )
        for name, draft in drafts.items()
        if draft.rows != first.rows
    ]
    return dataclasses.replace(
        first,
        assumptions=_attributed({name: draft.assumptions for name, draft in drafts.items()}),
        warnings=warnings,
        estimates=first.estimates
        if all(draft.estimates == first.estimates for draft in others)
        else [_under(name, each) for name, draft in drafts.items() for each in draft.estimates],
        gaps=[_under(name, gap) for name, draft in drafts.items() for gap in draft.gaps],
        figures=[_agreed(each) for each in by_question.values() if len(each) == len(drafts)],
        tables=[_verdicts_table(by_question), *_stacked(drafts)],
        certificates=[each for draft in drafts.values() for each in draft.certificates],
    )


def _attributed(said: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """What only some graphs assume is said with its graph, or the list contradicts itself."""
    return tuple(
        dict.fromkeys(
            text if all(text in texts for texts in said.values()) else f"Under {name}: {text}"
            for name, own in said.items()
            for text in own
        )
    )


def _under(graph: str, figure: Figure) -> Figure:
    return replace(figure, stratum={"graph": graph, **(figure.stratum or {})})


def _agreed(by_graph: Mapping[str, Comparisons]) -> Comparisons:
    verdicts = {graph: figures.ruling.verdict for graph, figures in by_graph.items()}
    name = min(verdicts, key=lambda graph: verdicts[graph] == "undefined")
    figures, is_agreed = by_graph[name], len(set(verdicts.values())) == 1

    def attributed(narrative: Narrative, _: Ruling) -> Narrative:
        others = {graph: rival for graph, rival in by_graph.items() if graph != name}
        rivals = [f"Under {graph}: {rival.finding().summary}" for graph, rival in others.items()]
        return dataclasses.replace(
            narrative,
            worst=narrative.worst and _under(name, narrative.worst),
            facts=narrative.facts and f"under {name}, {narrative.facts}",
            more=[*narrative.more, *(["Every graph gives this verdict."] if is_agreed else rivals)],
            details={**narrative.details, "by_graph": verdicts},
        )

    each = listed([f'"{verdict}" under {graph}' for graph, verdict in verdicts.items()], 10)
    doubt = caveats.no_verdict(
        "rival_graphs",
        f"the verdict for {attributes_name(figures.attributes)} depends on the choice of graph: it "
        f"is {each}",
        "Settle the arrows on which the graphs differ; more rows alone may not.",
    )
    return figures.with_account(attributed).with_caveats(*([doubt] if not is_agreed else []))


def _verdicts_table(by_question: Mapping[tuple[Any, ...], Mapping[str, Comparisons]]) -> Table:
    return Table(
        name="rival_graphs",
        title="The verdict under each graph",
        columns=("graph", "criterion", "attributes", "verdict", "contradicted"),
        rows=[
            (
                graph,
                found.criterion,
                attributes_name(found.attributes),
                found.ruling.verdict,
                any(each.code == CONTRADICTED for each in found.caveats),
            )
            for findings in by_question.values()
            for graph, found in findings.items()
        ],
    )


def _stacked(results: Mapping[str, Draft]) -> list[Table]:
    stacked: dict[tuple[str, tuple[str, ...]], Table] = {}
    for name, result in results.items():
        for table in (table for table in result.tables if table.rows):
            if "graph" not in table.columns:
                rows = [(name, *row) for row in table.rows]
                table = replace(table, columns=("graph", *table.columns), rows=rows)
            key = (table.name, table.columns)
            earlier = stacked[key].rows if key in stacked else ()
            stacked[key] = replace(table, rows=[*earlier, *table.rows])
    return list(stacked.values())

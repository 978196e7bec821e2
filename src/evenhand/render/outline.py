"""What the HTML report holds for one result, and in what order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from evenhand.core import numbers, tables
from evenhand.core.results import Gap, Result, Table
from evenhand.core.tables import TableType
from evenhand.core.wording import capitalised, listed
from evenhand.presenting import Presenter
from evenhand.presenting.findings import tolerated
from evenhand.render.blocks import Block, blocks_of, judged_metrics, measure_of
from evenhand.render.charts import causal, curves, intervals, remedies
from evenhand.render.charts.heatmap import heat_map
from evenhand.render.charts.slider import slider
from evenhand.render.charts.timeline import timeline
from evenhand.render.charts.waterfall import waterfalls
from evenhand.render.grids import estimate_grid, gap_grid, table_grid

MOST_BLOCKS, MOST_METRICS, MOST_GROUPS, MOST_GAPS, MOST_TABLE_ROWS = 12, 6, 1000, 200, 300
_OPEN_GROUPS, _FEW_GROUPS, _LONG_TABLE = 12, 60, 25
_TRADE_OFF = (
    "The outcome is positive for {base_rate} of {group} and {reference_base_rate} of {reference}. "
    "If the decision found positives as often and were right as often in both, its false positive "
    "rate would have to be {forced_fpr} for {group}, against {reference_fpr}. Which equality to "
    "keep is a choice, and the data cannot make it."
)
_PAIR = "{group} against {reference}"


@dataclass(frozen=True)
class Part:
    """A heading over exhibits. One that is `folded` opens on request, and prints only then."""

    kind: ClassVar[str] = "part"
    title: str
    exhibits: Sequence[object]
    lead: str = ""
    folded: bool = False


def _strata_effects(table: Table, result: Result) -> Iterator[object]:
    band = next(filter(None, map(tolerated, result.findings)), None)
    yield intervals.table_plot(table, "effect", "{stratum}", _PAIR, band=band)
    yield _as_table(table)


def _paths(table: Table, result: Result) -> Iterator[object]:
    yield intervals.table_plot(table, "value", "{part}", _PAIR)
    yield _as_table(table)


def _proxies(table: Table, result: Result) -> Iterator[object]:
    yield intervals.table_plot(table, "auc", "{feature}", "reveals {attribute}", line=0.5)
    yield _as_table(table)


def _subgroup_distances(table: Table, result: Result) -> Iterator[object]:
    band = next(filter(None, map(tolerated, result.findings)), None)
    yield intervals.table_plot(table, "distance", "{subgroup}", _PAIR + ": {verdict}", band=band)
    yield _as_table(table)


def _trade_off(table: Table, result: Result) -> Iterator[object]:
    row = {name: numbers.cell(v, as_share=True) for name, v in table.records()[0].items()}
    yield Part("", [], _TRADE_OFF.format_map(row))
    yield table_grid(table, MOST_TABLE_ROWS)


def _contributions(table: Table, result: Result) -> Iterator[object]:
    yield from waterfalls(table, result)
    yield table_grid(table, MOST_TABLE_ROWS)


def _with_table(
    draw: Callable[[Table, Result], Iterable[object]],
) -> Callable[[Table, Result], Iterable[object]]:
    return lambda table, result: [*draw(table, result), _as_table(table)]


def _as_table(table: Table) -> Part:
    return Part(f"{table.title}, as a table", [table_grid(table, MOST_TABLE_ROWS)], folded=True)


# Each type of table that is drawn, with its section and what draws it.
_CHARTS: dict[TableType, tuple[str, Callable[[Table, Result], Iterable[object]]]] = {
    tables.TIMELINE: ("Over time", timeline),
    tables.SCORE_DISTRIBUTION: ("Scores", curves.score_distribution),
    tables.ROC: ("Scores", curves.roc),
    tables.CALIBRATION: ("Scores", curves.calibration),
    tables.THRESHOLD_RATES: ("Other thresholds", slider),
    tables.TRADE_OFF: ("The trade-off", _trade_off),
    tables.POSITIONS: ("Positions", curves.exposure_by_position),
    tables.POWER_CURVE: ("Power", curves.power_curve),
    tables.CAUSAL_GRAPH: ("Causes", causal.causal_graphs),
    tables.STRATA_EFFECTS: ("Causes", _strata_effects),
    tables.PATHS: ("Causes", _paths),
    tables.EFFECT_DISTRIBUTION: ("Causes", curves.effect_distribution),
    tables.SUBGROUP_DISTANCES: ("Subgroups", _subgroup_distances),
    tables.PROXIES: ("Causes", _proxies),
    tables.CONTRIBUTIONS: ("The parts", _contributions),
    tables.FRONTIER: ("The rule", _with_table(remedies.frontier)),
    tables.GAINS: ("The rule", _with_table(remedies.gains)),
}
_DRAWN_WITH = {
    tables.THRESHOLD_RATES: tables.THRESHOLD_SWEEP,
    tables.CAUSAL_GRAPH: tables.CAUSAL_NODES,
}
_SECTIONS: dict[str | None, str] = {
    tables.OTHER_CRITERIA.kind: "The trade-off",
    tables.GAP_CHANGES.kind: "What changed",
    tables.VERDICT_CHANGES.kind: "What changed",
    tables.SETTING_CHANGES.kind: "What changed",
    tables.CUT_OFFS.kind: "The rule",
    tables.REQUIRED: "Required tables",
    tables.PROFILE.kind: "Required tables",
    tables.MOVED.kind: "Over time",
}


def sections_of(presenter: Presenter) -> list[Part]:
    """Everything between the findings and the method."""
    result, interval = presenter.result, presenter.interval_name
    leading = ("Required tables", "Over time", "The rule", "The parts")
    sections: dict[str, list[object]] = {name: [] for name in leading}
    sections["Groups"] = list(_groups(presenter))
    drawn = {tables.CUSTOMARY_TESTS.kind}  # It is on the first page.
    for type_, (section, draw) in _CHARTS.items():
        for table in type_.found_in(result):
            sections.setdefault(section, []).extend(draw(table, result))
            drawn |= {type_.kind, _DRAWN_WITH.get(type_, type_).kind}
    plain = [table for table in result.tables if table.rows and table.kind not in drawn]
    for table in sorted(plain, key=lambda table: table.kind not in _SECTIONS):
        section = _SECTIONS.get(table.kind, "Details")
        grid = table_grid(table, MOST_GROUPS if table.kind == tables.REQUIRED else MOST_TABLE_ROWS)
        is_folded = section == "Details" and (table.detail or len(table.rows) > _LONG_TABLE)
        shown = Part(f"{table.title} ({len(table.rows):,} rows)", [grid], folded=True)
        sections.setdefault(section, []).append(shown if is_folded else grid)
    if result.certificates:
        sections["Proofs"] = list(causal.derivations(result))
    leads = {
        "Groups": f"A dot is the estimate and its line the {interval}. "
        "A shaded band is the tolerance.",
        "Over time": f"The line is each period's gap, the band around it the "
        f"{interval} of that period alone, and the level band the tolerance.",
        "Proofs": "Each derivation was checked again as this page was made.",
    }
    return [Part(name, parts, leads.get(name, "")) for name, parts in sections.items() if parts]


def _groups(presenter: Presenter) -> Iterator[object]:
    result, judged, blocks = presenter.result, judged_metrics(presenter), blocks_of(presenter)
    if presenter.plots_gaps_alone:
        searched = Block((), {}, None, findings=list(result.findings))
        yield from _gap_plots(searched, result.gaps)
        return
    pooled = [block for block in blocks if not block.stratum]
    is_compared = any(block.attributes for block in pooled)
    for block in pooled[:MOST_BLOCKS]:
        if block.attributes or block.gaps:
            yield Part(capitalised(block.scope), list(_block(block, judged)))
        else:
            yield Part(f"Figures for {block.title}", [_everyone(block)], folded=is_compared)
    if omitted := [block.title for block in pooled[MOST_BLOCKS:]]:
        yield Part("", [], f"The saved result also has figures by {listed(omitted)}.")
    in_strata = [gap for gap in result.gaps if gap.stratum and not gap.period]
    if gaps := [gap for gap in in_strata if gap.metric in judged or not judged]:
        grid = gap_grid("Gaps within strata", gaps, MOST_GAPS, in_full=True)
        yield Part(grid.title, [grid], folded=bool(pooled))


def _everyone(block: Block) -> object:
    return estimate_grid(block, list(block.estimates), 1).transposed()


def _block(block: Block, judged: Sequence[str]) -> Iterator[object]:
    leading = block.leading_metrics(judged, MOST_METRICS)
    plots = [intervals.metric_plot(block, metric) for metric in leading]
    loose = sorted(block.loose_gaps, key=lambda gap: gap.metric not in judged)
    gap_plots = _gap_plots(block, loose)
    # What was judged comes first.
    is_judged = not gap_plots or any(metric in judged for metric in leading)
    plots = plots + gap_plots if is_judged else gap_plots + plots
    if len(block.attributes) > 1 and leading:
        yield Part("", [heat_map(block, metric) for metric in leading])
        yield Part(f"Interval plots {block.scope}", plots, folded=True)
    elif len(block.people) > _OPEN_GROUPS and plots[1:]:
        yield plots[0]
        yield Part(f"{len(plots) - 1} more measures {block.scope}", plots[1:], folded=True)
    else:
        yield from plots
    if leading:
        metrics = list(block.estimates) if len(block.people) <= _FEW_GROUPS else leading
        grid = estimate_grid(block, metrics, MOST_GROUPS)
        yield Part(f"Every group and figure {block.scope}", [grid], folded=True)
    drawn = {*leading, *map(measure_of, loose)}
    if gaps := [gap for gap in block.gaps if measure_of(gap) in drawn]:
        grid = gap_grid(
            f"Gaps {block.scope}", block.worst_first(gaps, MOST_GAPS), MOST_GAPS, in_full=True
        )
        yield Part(f"Gaps, joint intervals and p-values {block.scope}", [grid], folded=True)


def _gap_plots(block: Block, gaps: Sequence[Gap]) -> list[intervals.IntervalPlot]:
    alike: dict[tuple[str, str], list[Gap]] = {}
    for gap in gaps:
        alike.setdefault((measure_of(gap), gap.kind), []).append(gap)
    return [intervals.gap_plot(block, each) for each in list(alike.values())[:MOST_METRICS]]

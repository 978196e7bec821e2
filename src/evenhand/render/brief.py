"""The tables of a short view, such as the terminal's or a notebook's."""

from evenhand.core.results import Finding, Result
from evenhand.core.tables import DISTANCES, OF_PROFILES
from evenhand.core.wording import listed, spoken
from evenhand.presenting import Presenter
from evenhand.presenting.findings import in_order
from evenhand.render.blocks import blocks_of, judged_metrics
from evenhand.render.grids import Grid, estimate_grid, gap_grid, table_grid

MOST_METRICS = 4


def leading_findings(result: Result, most: int) -> list[Finding]:
    """The gravest findings, passing over one that only repeats a gap already told."""
    ordered = in_order(result.findings)
    if len(ordered) <= most:
        return ordered
    leading: list[Finding] = []
    for finding in ordered:
        if not any(_repeats(finding, earlier) for earlier in leading):
            leading.append(finding)
        if len(leading) == most:
            break
    return leading


def _repeats(finding: Finding, earlier: Finding) -> bool:
    if finding.worst is None and finding.verdict == "undefined":
        return earlier.verdict == "undefined" and finding.caveats == earlier.caveats
    return (finding.verdict, finding.worst) == (earlier.verdict, earlier.worst) and bool(
        finding.worst
    )


def brief_grids(presenter: Presenter, *, most_rows: int, most_blocks: int) -> list[Grid]:
    result, judged, blocks = presenter.result, judged_metrics(presenter), blocks_of(presenter)
    pooled = [block for block in blocks if not block.stratum] or blocks
    if any(block.attributes for block in pooled):
        # Everyone's figures earn a table only where they say something that groups' do not.
        by_group = {metric for block in pooled if block.attributes for metric in block.estimates}
        pooled = [
            b for b in pooled if b.attributes or not by_group.issuperset(b.estimates) or b.gaps
        ]
    grids: list[Grid] = []
    for block in pooled[:most_blocks]:
        metrics = block.leading_metrics(judged, MOST_METRICS)
        if metrics:
            # An intersection follows the tables of its own attributes, so it gets less room.
            room = most_rows // 2 if grids and len(block.attributes) > 1 else most_rows
            grids.append(estimate_grid(block, metrics, room, gaps=len(metrics) <= 2))
            if more := [spoken(m) for m in judged if m in block.estimates and m not in metrics]:
                grids[-1].notes.append(f"The report also has the {listed(more, most=3)}.")
        gaps = block.loose_gaps if len(metrics) <= 2 else block.gaps
        gaps = [gap for gap in gaps if gap.metric in judged or not judged]
        # An audit's gaps would fill screens, and `compare` has its own table of them.
        if gaps and "favourable_rate" not in metrics and not DISTANCES.found_in(result):
            grids.append(
                gap_grid(f"Gaps {block.scope}", block.worst_first(gaps, most_rows), most_rows)
            )
    if grids and (omitted := [block.title for block in pooled[most_blocks:]]):
        grids[-1].notes.append(f"The report also has figures by {listed(omitted, most=3)}.")
    tables = [t for t in result.tables if t.rows and not t.detail]
    required = [table_grid(t, 4 * most_rows) for t in tables if t.kind in OF_PROFILES]
    others = [table_grid(t, most_rows) for t in tables if t.kind not in OF_PROFILES]
    return required + grids + others

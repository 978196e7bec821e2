"""The types of table that views treat specially: an analysis fills one, and a view asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from evenhand.core.results import Cell, Result, Table

REQUIRED = "required"
"""The kind of every table that a legal profile asks for."""
_PROFILE_NAMES = ("nyc_", "employment_", "lending_", "eu_", "canada_", "profile", "justification")

TYPES: dict[str, "TableType"] = {}


@dataclass(frozen=True)
class TableType:
    kind: str
    needs: str
    """The columns that views rely on, parted by spaces."""

    def __post_init__(self) -> None:
        TYPES[self.kind] = self

    def table(
        self, title: str, columns: Sequence[str], rows: Sequence[Sequence[Cell]], **rest: Any
    ) -> Table:
        assert not rows or set(self.needs.split()) <= set(columns), f"{self.kind} lacks a column"
        return Table(
            name=self.kind, kind=self.kind, title=title, columns=tuple(columns), rows=rows, **rest
        )

    def fits(self, table: Table) -> bool:
        """A saved file may have been edited, so its word for the kind is not enough."""
        return table.kind == self.kind and set(self.needs.split()) <= set(table.columns)

    def found_in(self, result: Result) -> list[Table]:
        return [table for table in result.tables if table.rows and self.fits(table)]

    def records_in(self, result: Result) -> list[dict[str, Any]]:
        return [row for table in self.found_in(result) for row in table.records()]


SCORE_DISTRIBUTION = TableType("score_distribution", "attributes group score_from score_to share")
ROC = TableType("roc", "attributes group false_positive_rate true_positive_rate")
CALIBRATION = TableType("calibration", "attributes group mean_score outcome_rate low high")
THRESHOLD_RATES = TableType("threshold_rates", "attributes group threshold")
THRESHOLD_SWEEP = TableType(
    "threshold_sweep", "attributes criterion threshold kind value low high tolerance"
)
TRADE_OFF = TableType(
    "trade_off", "group reference base_rate reference_base_rate reference_fpr forced_fpr"
)
OTHER_CRITERIA = TableType("other_criteria", "")
POSITIONS = TableType(
    "exposure_by_position", "attributes group position_from position_to share overall_share"
)
POWER_CURVE = TableType("power_curve", "people power")
CAUSAL_GRAPH = TableType("causal_graph", "cause effect")
CAUSAL_NODES = TableType("causal_nodes", "node role")
STRATA_EFFECTS = TableType("strata_effects", "stratum group reference effect low high")
PATHS = TableType("counterfactual_paths", "group reference part value low high")
EFFECT_DISTRIBUTION = TableType(
    "counterfactual_distribution", "group reference percentile effect low high"
)
PROXIES = TableType("proxies", "attribute feature auc low high")
TIMELINE = TableType(
    "timeline", "criterion attributes metric kind group reference stratum period value low high"
)
MOVED = TableType("moved", "")
CONTRIBUTIONS = TableType("contributions", "group reference feature part low high")
FRONTIER = TableType("frontier", "disparity accuracy role kind tolerance")
GAINS = TableType(
    "gains", "group favoured_before favoured_after gain lose people_gaining people_losing"
)
CUT_OFFS = TableType("cut_offs", "")
DISTANCES = TableType("distances", "")
SUBGROUP_DISTANCES = TableType(
    "subgroup_distances", "subgroup group reference distance low high verdict"
)
GAP_CHANGES = TableType(
    "gap_changes", "metric kind group reference before after change low high status"
)
VERDICT_CHANGES = TableType("verdict_changes", "")
SETTING_CHANGES = TableType("setting_changes", "")
PROFILE = TableType("profile", "item text")
CUSTOMARY_TESTS = TableType("customary_tests", "test result detail flags")
OF_PROFILES = (REQUIRED, PROFILE.kind, CUSTOMARY_TESTS.kind)
"""The kinds of every table that a profile adds."""


def with_kinds(result: Result) -> Result:
    """The first release saved no kinds: a table's name stood for its kind."""
    if any(table.kind for table in result.tables):
        return result

    def kind(name: str) -> str | None:
        is_required = result.setup.get("profile") and name.startswith(_PROFILE_NAMES)
        return REQUIRED if is_required else name if name in TYPES else None

    return replace(result, tables=tuple(replace(t, kind=kind(t.name)) for t in result.tables))

"""A scan in plain words."""

from evenhand.presenting import DecisionPresenter


class ScanPresenter(DecisionPresenter):
    subject = "Subgroup scan"
    has_group_tables = False
    plots_gaps_alone = True

    def all_clear(self, by: str, scope: str) -> str:
        return f"Every subgroup{by} that was searched is inside the accepted limits{scope}."

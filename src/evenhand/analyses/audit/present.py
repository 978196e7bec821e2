"""An audit in plain words."""

from collections.abc import Sequence

from evenhand.core.results import Finding
from evenhand.core.tables import GAP_CHANGES
from evenhand.core.wording import counted, group_name, listed
from evenhand.presenting import DecisionPresenter, Presenter
from evenhand.presenting.phrases import in_hundred


def _gap(difference: float) -> str:
    return f"{in_hundred(abs(difference))} in 100 {'lower' if difference < 0 else 'higher'}"


class AuditPresenter(DecisionPresenter):
    can_be_published = True

    def why(self, finding: Finding) -> str:
        if step := finding.details.get("step_that_loses_most"):
            return f"The group loses most on the way from {step}. The audit does not say why."
        return super().why(finding)

    def _other_strata(self, lead: Finding) -> str:
        """A gap in one stratum must not be taken for that of everyone."""
        gap, where = lead.worst, self.in_one_stratum(lead)
        if not (gap and where):
            return ""
        pair, strata = [group_name(gap.group), group_name(gap.reference)], self.setup["strata"]
        for row in (row for t in self.result.tables if t.name == "strata" for row in t.records()):
            is_same = row["metric"] == gap.metric and row.get("target") == gap.target
            if not is_same or {row["group"], row["reference"]} != set(pair):
                continue
            pooled, alike = (row[name] for name in ("pooled_difference", "difference"))
            if isinstance(pooled, float) and isinstance(alike, float):
                return (
                    f"The gap above is only {where}. Over everyone, "
                    f"the {self.measure(gap.metric)} is {_gap(pooled)} for {row['group']} than for "
                    f"{row['reference']}. Among people who are alike in {listed(list(strata))}, it "
                    f"is on average {_gap(alike)} for {row['group']}."
                )
        return ""

    def further(self, lead: Finding, beside: Sequence[Presenter]) -> list[str]:
        said = [self._other_strata(lead), *super().further(lead, beside)]
        # The verdicts are on the decision in use, and must not be taken for the challenger's.
        for table in GAP_CHANGES.found_in(self.result):
            statuses = [row["status"] for row in table.records() if row["reference"]]
            moved = [
                f"{counted(count, 'gap')} {'is' if count == 1 else 'are'} {status}"
                for status in ("narrower", "wider", "reversed")
                if (count := statuses.count(status))
            ]
            said.append(
                "The above is about the decision in use. With the challenger, the second "
                "decision that was tried on the same people, "
                f"{listed(moved) or 'no gap is shown to change'}."
            )
        return said

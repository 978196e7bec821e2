"""An audit in plain words."""

from collections.abc import Sequence

from evenhand.core.results import Finding
from evenhand.core.tables import GAP_CHANGES
from evenhand.core.wording import counted, listed
from evenhand.presenting import DecisionPresenter, Presenter


class AuditPresenter(DecisionPresenter):
    can_be_published = True

    def why(self, finding: Finding) -> str:
        if step := finding.details.get("step_that_loses_most"):
            return f"The group loses most on the way from {step}. The audit does not say why."
        return super().why(finding)

    def further(self, lead: Finding, beside: Sequence[Presenter]) -> list[str]:
        said = super().further(lead, beside)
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

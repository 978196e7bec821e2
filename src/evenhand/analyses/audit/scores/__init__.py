"""What `audit` adds for a score: discrimination, calibration, distributions and thresholds."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from evenhand.results import Result

if TYPE_CHECKING:
    from evenhand.analyses.audit.options import AuditOptions
    from evenhand.data import Query, Tally
    from evenhand.judge import Grouping


def score_result(
    query: "Query",
    tally: "Tally",
    groupings: Sequence["Grouping"],
    options: "AuditOptions",
    share: float,
) -> Result:
    """A partial result. `share` is calibration's part of the error budget; 0 judges none."""
    # Imported on use, so that listing the options stays quick.
    from evenhand.analyses.audit.scores.assembly import analyse

    return analyse(query, tally, groupings, options, share)

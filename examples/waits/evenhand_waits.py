"""Adds `evenhand waits`, which asks whether some groups more often wait too long."""

from dataclasses import dataclass, replace

import narwhals as nw

from evenhand import extend
from evenhand.extend import COLUMN, SHARE, number, option


@dataclass(frozen=True, kw_only=True)
class WaitsOptions(extend.ComparisonOptions, extend.RowOptions):
    """Compares the share of each group whose wait is above a limit."""

    roles = ("group", "wait", "longest")

    wait: str | None = option(None, COLUMN, "How long each person waited.")
    longest: float = option(30.0, number(), "A wait above this is too long.")
    tolerance: float = option(0.05, SHARE, "The largest tolerated gap between groups.")


def run(table: extend.Dataset, options: WaitsOptions) -> extend.Draft:
    if not options.wait or not options.group:
        raise extend.BadOptionsError("waits needs two columns; give --wait and --group")
    query = extend.Query(table, options, numbers={"wait": extend.Number(options.wait)})
    tally = query.tally({"long": nw.col("wait") > options.longest})
    limit = extend.Tolerance("difference", options.tolerance)
    measures, required = [], []
    for grouping in extend.groupings_of(tally, options):
        own = [
            extend.Measure(
                metric="long_wait_rate",
                grouping=part,
                sample=part.design(tally).rates(tally.keys["long"] == 1),
                n=part.people,
                stratum=stratum,
            )
            for stratum, part in grouping.parts(tally, options.strata)
        ]
        measures += own
        required.append(extend.Requirement.on("wait_parity", ["long_wait_rate"], own, limit))
    found = extend.assess(measures, required, options.level)
    return replace(found, rows=tally.rows, warnings=tally.warnings)


class WaitsPresenter(extend.Presenter):
    subject = "Audit of waiting times"
    after_violation = "Find where in the queue this group is held up, and remove the cause."

    def measure(self, metric: str) -> str:
        return f"share who wait longer than {self.setup['longest']:g}"


WAITS = extend.Analysis(
    "waits",
    "Do some groups more often wait too long?",
    options=WaitsOptions,
    run=run,
    presenter=WaitsPresenter,
    metrics={"long_wait_rate": extend.Metric("share", "The share who wait too long.", better=-1)},
    criteria={"wait_parity": extend.Criterion("Do all groups wait too long equally often?")},
)

"""The options of `monitor`."""

from dataclasses import dataclass, replace
from typing import ClassVar

from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.judge.decisions.options import QuestionOptions
from evenhand.options import (
    COLUMN,
    OUTPUT_PATH,
    TEXT,
    Kind,
    PrimaryOptions,
    many,
    one_of,
    option,
    whole_number,
)

# A run reads it before writing it, so no output may replace it, and a plan may name it.
_STATE_PATH = replace(OUTPUT_PATH, is_output=False, is_input=True)


@dataclass(frozen=True, kw_only=True)
class MonitorOptions(QuestionOptions, PrimaryOptions):
    """Gives figures for each period of a log, and an alarm with its likely onset. While every
    period is inside the tolerance, the chance of ever raising one is at most 1 − level.
    """

    roles: ClassVar = ("time", "group", "decision", "outcome", "positive_is", "period", "state")
    example: ClassVar = (
        "examples/approvals.csv --time date --group sex --decision approved --count people"
    )

    time: str | None = option(None, COLUMN, "The date or time of each decision.")
    period: str = option(
        "week",
        one_of("day", "week", "month", "quarter"),
        "The unit of time. Weeks begin on Monday.",
    )
    outcome_after: int = option(
        0,
        replace(whole_number(0, 36_500), metavar="DAYS"),
        "The days that an outcome takes to be known. A period's error rates wait that long.",
    )
    window: int | None = option(
        None,
        whole_number(1),
        "How many finished periods `within` speaks of. By default, a quarter of a year.",
    )
    history: int | None = option(
        None,
        whole_number(1),
        "List the figures of this many latest periods. By default of two years, and of more where "
        "groups are few. Alarms use every period.",
    )
    as_of: str | None = option(
        None,
        Kind("DAY", str, accepts="object"),
        "The day of the export: every earlier day is complete. By default the log's last day.",
    )
    state: str | None = option(
        None, _STATE_PATH, "Keep the tallies in this file, so that later runs need only new rows."
    )
    overlap: str | None = option(
        None,
        one_of("replace", "add"),
        "For days that the state holds already: these rows are the whole day again, or are other "
        "people. By default the counts must show which.",
    )
    acknowledge: str | None = option(
        None,
        TEXT,
        "Record the state's alarms with this note, and start a new watch. It needs no FILE.",
    )
    prometheus: str | None = option(
        None, OUTPUT_PATH, "Write the findings as gauges, in Prometheus's text format."
    )
    watch: str | None = option(
        None, TEXT, "The label `watch` of those gauges. By default, the name of the state file."
    )
    criterion: tuple[str, ...] = option(
        (),
        many(one_of(*DECISION_CRITERIA)),
        "A criterion to watch; by default all that the columns allow.",
    )

    refused: ClassVar = {
        "weight": "an alarm's promise needs exact counts of people, which a survey lacks",
        "sample": "each run would draw another sample, and so take another look",
    }
    idle: ClassVar = {"seed": "nothing here is random"}

    @property
    def needs_no_data(self) -> bool:
        return self.acknowledge is not None

    @property
    def criteria(self) -> tuple[str, ...]:
        return self.criterion or tuple(DECISION_CRITERIA)[: None if self.outcome else 1]

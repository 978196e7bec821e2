"""Caveats by their strength, and those that any analysis can meet."""

from collections.abc import Iterator, Sequence

import numpy as np

from evenhand.judge import verdicts
from evenhand.results import Caveat, Rows
from evenhand.stats.samples import Rates
from evenhand.wording import group_name, listed, percent

INCOMPARABLE = "incomparable"
FIND_OUTCOMES = (
    "Find the missing outcomes. If they are missing for a reason that has nothing to do with the "
    "person or the decision, leave those rows out openly with --where."
)
_UNEVEN_LOSS = 0.02


def note(code: str, text: str) -> Caveat:
    """Is said, and changes no verdict."""
    return Caveat(code, text)


def no_pass(code: str, text: str, next_step: str | None = None) -> Caveat:
    """Harm could hide behind it, so `within` becomes `inconclusive`."""
    return Caveat(code, text, verdicts.NO_PASS, next_step)


def no_verdict(code: str, text: str, next_step: str | None = None) -> Caveat:
    """It could hide harm or feign it, so both `within` and `violation` become `inconclusive`."""
    return Caveat(code, text, verdicts.NO_VERDICT, next_step)


def only_violation(code: str, text: str, next_step: str | None = None) -> Caveat:
    """A part cannot be computed: the finding is `undefined`, unless the rest shows a violation."""
    return Caveat(code, text, verdicts.ONLY_VIOLATION, next_step)


def not_judged(code: str, text: str, next_step: str | None = None) -> Caveat:
    """The figures do not answer the question, so the finding is `undefined`."""
    return Caveat(code, text, verdicts.NOT_JUDGED, next_step)


def incomparable(text: str) -> Caveat:
    step = "Collect more where no comparison is possible, or leave it out: --min-size, --where."
    return no_pass(INCOMPARABLE, text, step)


def nobody_compared() -> Caveat:
    return only_violation("nobody_compared", "nobody has anyone to be compared with")


def lost_rows(attributes: Sequence[str], rows: Rows, min_size: int) -> Iterator[Caveat]:
    """People who lack a needed value are in no figure, so no interval speaks for them."""
    vanished = [
        group_name({column: label})
        for column in attributes
        for label, people in rows.unusable.get(column, {}).items()
        if people >= min_size
    ]
    if vanished:
        yield no_pass(
            "vanished_group",
            f"nobody in {listed(vanished)} has a usable row, so not every group can be compared",
            "Fill in their missing values, or leave them out openly with --where.",
        )
    elif uneven := [text for column in attributes if (text := _uneven(column, rows, min_size))]:
        yield no_pass(
            "uneven_loss",
            f"rows were not lost at random: a needed value is missing for {uneven[0]}",
            "Fill in the missing values, or leave those rows out openly with --where.",
        )


def _uneven(column: str, rows: Rows, min_size: int) -> str | None:
    """Two groups that are shown to have lost unlike shares of their people, if there are any."""
    groups = {k: v for k, v in rows.incomplete_by_group.get(column, {}).items() if v[1] >= min_size}
    if len(groups) < 2:
        return None
    rates = Rates(*np.array(list(groups.values()), dtype=float).T)
    low, high = rates.interval(0.025 / len(groups))
    most, least = int(low.argmax()), int(high.argmin())
    if low[most] <= high[least] or rates.values[most] - rates.values[least] < _UNEVEN_LOSS:
        return None
    names = [group_name({column: label}) for label in groups]
    return " and ".join(f"{percent(rates.values[at])} of {names[at]}" for at in (most, least))

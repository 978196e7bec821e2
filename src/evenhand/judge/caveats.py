"""Caveats by their strength, and those that any analysis can meet."""

from collections.abc import Iterator, Sequence

from evenhand.judge import verdicts
from evenhand.results import Caveat, Rows
from evenhand.wording import group_name, listed

INCOMPARABLE = "incomparable"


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


def vanished_groups(attributes: Sequence[str], rows: Rows, min_size: int) -> Iterator[Caveat]:
    """Groups whose every row was left out are in no figure, so no interval speaks for them."""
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

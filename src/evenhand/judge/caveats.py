"""Caveats by their strength, and those that any analysis can meet."""

from collections.abc import Iterator, Sequence

from evenhand.core.messages import coded
from evenhand.core.results import Caveat, Rows
from evenhand.core.wording import group_name, listed
from evenhand.judge import verdicts

INCOMPARABLE, VANISHED, SELECTIVE = "incomparable", "vanished_group", "selective_outcomes"
FIND_OUTCOMES = coded(
    "find_outcomes",
    "Find the missing outcomes, or those of a random sample of the people who lack one.",
)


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
    step = (
        "Collect more data where no comparison is possible, or set those people aside "
        "(--min-size, --where)."
    )
    return no_pass(INCOMPARABLE, text, step)


def counts_taken_for_people(column: str) -> Caveat:
    text = (
        f'each row was counted as one person, though "{column}" seems to say how many it stands for'
    )
    return no_verdict("counts_as_people", text, f'Add --count "{column}".')


def too_accurate(sign: str) -> Caveat:
    return no_pass(
        "too_accurate",
        f"{sign}, which usually means that the model was fitted to these very rows, or that the "
        "outcome was copied from its answers; its errors on new people could differ widely",
        "Audit rows that the model has never seen. If these are such rows, give a --tolerance that "
        "is no larger than the errors.",
    )


def nobody_compared() -> Caveat:
    return only_violation("nobody_compared", "nobody has anyone to be compared with")


def vanished_groups(attributes: Sequence[str], rows: Rows, min_size: int) -> Iterator[Caveat]:
    """People who lack a needed value are in no figure, so no interval speaks for them."""
    vanished = [
        group_name({column: label})
        for column in attributes
        for label, people in rows.unusable.get(column, {}).items()
        if people >= min_size
    ]
    if vanished:
        yield no_pass(
            VANISHED,
            f"nobody in {listed(vanished)} has a usable row, so not every group can be compared",
            f"Fill in the missing values for {listed(vanished)}, so that they can be counted.",
        )

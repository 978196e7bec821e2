"""What a presenter hands to the views, which only lay it out."""

from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.core.results import Verdict

WHO, HOW_MUCH, HOW_SURE = "Who is affected", "By how much", "How sure we are"
WHY, TO_DO = "Why", "What to do next"
LOWER_OR_WORSE = "If a high score is the bad one, this group is the better off."


@dataclass(frozen=True)
class Answer:
    """One of a reader's questions, with a few words in large type and then whole sentences."""

    question: str
    short: str
    detail: str

    def __str__(self) -> str:
        return ". ".join(filter(None, [self.short, self.detail])) + ("" if self.detail else ".")


@dataclass(frozen=True)
class Bar:
    """One bar of the first page's chart."""

    label: str
    value: float
    text: str
    """The value in words, with its unit."""
    note: str = ""


@dataclass(frozen=True)
class Chart:
    """The figures behind a headline."""

    caption: str
    bars: Sequence[Bar]
    of_people: bool = False
    """Whether the values are shares of people, which are drawn as a hundred dots."""

    @property
    def zero(self) -> float:
        """Where zero lies, in percent of the axis."""
        return self.extent(Bar("", 0, ""))[0]

    def extent(self, bar: Bar) -> tuple[float, float]:
        """Where a bar starts and how long it is, in percent of an axis that includes zero."""
        values = [0, *(each.value for each in self.bars)]
        span = (max(values) - min(values)) / 100 or 1
        return (min(bar.value, 0) - min(values)) / span, abs(bar.value) / span


@dataclass(frozen=True, kw_only=True)
class FirstPage:
    """All that a reader needs if they read nothing else."""

    headline: str
    answers: Sequence[Answer]
    chart: Chart | None = None
    further: Sequence[str] = ()
    """A sentence on each other thing that was found."""
    better_side: str = ""
    """Which decision was counted as the better one for the person."""
    caution: str = ""
    """Something to check before believing the headline."""
    basis: str = ""
    """Who was counted."""
    customary: Sequence[Answer] = ()
    """The figures and rules of thumb that a profile sets beside the verdict."""

    @property
    def every_answer(self) -> list[Answer]:
        return [*self.customary, *self.answers]

    @property
    def notes(self) -> list[str]:
        """Every sentence beside the headline and the answers, for a view that only lists them."""
        return [*filter(None, (self.caution, *self.further, self.better_side, self.basis))]


@dataclass(frozen=True)
class Reply:
    """The answer to one question in a person's complaint."""

    asked: str
    verdict: Verdict
    answer: str
    detail: str
    others: str
    """What is found of people like them, where that was judged."""


@dataclass(frozen=True)
class Complaint:
    """The page that tells one person whether their decision would have been different."""

    record: str
    replies: Sequence[Reply]
    assumptions: Sequence[str]

"""Proofs about a model in plain words. A violation is told by the two inputs that show it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evenhand.core.messages import in_labels
from evenhand.core.results import Finding
from evenhand.core.wording import capitalised, figure, listed
from evenhand.presenting import Answer, Bar, Chart, FirstPage, Presenter
from evenhand.presenting.page import HOW_MUCH, HOW_SURE, LOWER_OR_WORSE, WHO
from evenhand.presenting.phrases import both_in_hundred, both_rounded

COPIES = "copies"
"""The code of the caveat which says that another input counts as the attribute."""
_MOST_SHARED = 4


@dataclass(frozen=True)
class _Witness:
    """Two inputs that the model scores differently, the lower first."""

    lower: str
    higher: str
    shared: list[str]
    scores: tuple[float, float]
    texts: tuple[str, str]
    unit: str


class CertifyPresenter(Presenter):
    subject = "Proofs about the model"
    has_group_tables = False
    after_violation = (
        "Refit the model without the attribute, and certify it again. Have the decisions that "
        "could change reviewed."
    )

    @property
    def own_conclusion(self) -> str:
        if (finding := self.lead) is None:
            return ""
        # What was not tested cannot undo a violation, but is part of any other conclusion.
        limits = (c for c in finding.caveats if finding.verdict != "violation" or c.code == COPIES)
        return " ".join([finding.details["headline"], *(f"{capitalised(c.text)}." for c in limits)])

    @property
    def interval_name(self) -> str:
        return "proved range"

    @property
    def based_on(self) -> str:
        return "based on the model itself, for every input in its domain"

    def _witness(self, finding: Finding) -> _Witness | None:
        tables = {table.name: table for table in self.result.tables}
        table = tables.get("direct_witness") or tables.get("witness")
        if finding.criterion != "largest_change" or finding.verdict != "violation" or not table:
            return None
        # The table lists the inputs, and ends with the scores.
        inputs = table.rows[: len(finding.details["witness"][0])]
        lower, higher = (
            listed([f"{row[0]} {row[side]}" for row in inputs if row[1] != row[2]])
            for side in (1, 2)
        )
        shared = [f"{row[0]} {row[1]}" for row in inputs if row[1] == row[2]]
        scores = [(float(str(row[1])), float(str(row[2]))) for row in table.rows[len(inputs) :]]
        raw, final = scores[0], scores[-1]
        scale = str(self.setup.get("scale"))
        # Near 0 or 1, a large change in the log-odds is hardly any in the probability.
        if scale in ("probability", "log-odds") and final[1] - final[0] >= 0.01:
            first, second = both_in_hundred(*final)
            texts = f"{first}%", f"{second}%"
            return _Witness(lower, higher, shared, final, texts, "a probability of ")
        return _Witness(lower, higher, shared, raw, both_rounded(*raw), f"a {scale} of ")

    def headline(self, finding: Finding) -> str:
        if (pair := self._witness(finding)) is None:
            return self.conclusion if finding is self.lead else str(finding.details["headline"])
        person = listed([pair.lower, *pair.shared[:_MOST_SHARED]], _MOST_SHARED + 1)
        first, second = pair.texts
        return (
            f"The model gives {pair.unit}{first} to a person with {person}, and {second} to the "
            f"same person with {pair.higher}."
        )

    def who(self, finding: Finding) -> Answer | None:
        if (pair := self._witness(finding)) is None:
            return None
        widest = "This is the widest case that was found, and need not be anyone in your records."
        if (at := finding.details.get("worse_off")) is not None:
            worse, better = (pair.higher, pair.lower) if at else (pair.lower, pair.higher)
            detail = f"The same person fares better with {better}. {widest}"
            return Answer(WHO, capitalised(worse), detail)
        detail = f"Compared with {pair.higher}. {LOWER_OR_WORSE} {widest}"
        return Answer("Who scores lower", capitalised(pair.lower), detail)

    def how_much(self, finding: Finding) -> Answer | None:
        if (pair := self._witness(finding)) is None:
            return super().how_much(finding)
        scale, tolerance = self.setup.get("scale"), finding.tolerance or 0
        limit = f"{figure(tolerance)}, in the model's {scale}"
        if scale == "probability":
            limit = f"{figure(100 * tolerance)} percentage points"
        # The first figure is that of whoever the answer beside it names.
        size = " against ".join(pair.texts[:: -1 if finding.details.get("worse_off") else 1])
        scored = f"Those are the scores of the model “{self.setup.get('model_name')}”."
        return Answer(HOW_MUCH, size, f"{scored} The accepted change is {limit}.")

    def how_sure(self, finding: Finding) -> Answer:
        if finding.verdict in ("violation", "within"):
            proved = "It follows from the model's own rules, and does not depend on a sample."
            return Answer(HOW_SURE, "Proved", proved)
        doubts = [f"{capitalised(in_labels(c.text))}." for c in finding.caveats if c.rules_out]
        return Answer(HOW_SURE, "Not settled", " ".join(doubts) or "Neither answer is proved.")

    def first_page(self, beside: Sequence[Presenter] = ()) -> FirstPage | None:
        page = super().first_page(beside)
        if page is None or self.lead is None or (pair := self._witness(self.lead)) is None:
            return page
        bars = [
            Bar(capitalised(name), pair.scores[side], pair.texts[side])
            for side, name in enumerate((pair.lower, pair.higher))
        ]
        return replace(page, chart=Chart("The model's score for the same person.", bars))

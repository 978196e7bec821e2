"""What every view says first of the results in one document."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from evenhand.analyses.registry import presenter_of
from evenhand.core import numbers
from evenhand.core.results import Result, Verdict
from evenhand.core.wording import listed, lower_case
from evenhand.presenting import Answer, FirstPage, findings
from evenhand.presenting.page import TO_DO

MEANING: dict[Verdict, str] = {
    "violation": "some gap is shown to exceed the tolerance",
    "inconclusive": "the data allow both a gap inside the tolerance and one beyond it",
    "undefined": "it cannot be computed from this data",
    "within": "every gap is shown to lie inside the tolerance",
}
_AFTER_A_FLAG = Answer(
    TO_DO,
    "",
    "Do not report this as a clean result. A court or a regulator may go by the customary test, "
    "so find the reason for what it flags, and record it.",
)


class Digest:
    """The title, conclusion and first page of a document on one result or several."""

    def __init__(self, results: Sequence[Result], plan: Mapping[str, Any] | None = None) -> None:
        self.presenters = [presenter_of(result) for result in results]
        self.findings = [each for shown in self.presenters for each in shown.result.findings]
        self.comparisons = sum(each.compares_releases for each in self.presenters)
        """How many of the results compare two releases. They come first."""
        self.verdict = None if self.comparisons else findings.most_severe(self.findings)
        self._plan = plan or {}

    @cached_property
    def _customary(self) -> list[tuple[Answer, bool]]:
        """A test that several results make is named with the title of each."""
        found = [(shown, *each) for shown in self.presenters for each in shown.customary]
        times = Counter(answer.question for _, answer, _ in found)
        return [
            (replace(answer, question=f"{answer.question} ({shown.title})"), flags)
            if times[answer.question] > 1
            else (answer, flags)
            for shown, answer, flags in found
        ]

    @property
    def is_flagged(self) -> bool:
        """Whether the verdict is `within` while a customary test points to a problem."""
        return self.verdict == "within" and any(flags for _, flags in self._customary)

    @property
    def tone(self) -> Verdict:
        """The verdict whose colour the first page takes. A flagged pass is never green."""
        return "inconclusive" if self.is_flagged else self.verdict or "undefined"

    @property
    def verdict_name(self) -> str:
        if self.is_flagged:
            return "within, but flagged"
        if self.verdict and all(each.is_proposal for each in self.presenters):
            # The verdict must not be taken for that on the decisions in use.
            return f"proposed rule: {self.verdict}"
        return self.verdict or ""

    @property
    def filing_title(self) -> str | None:
        """That of the document which a profile of these results asks for, if any does."""
        titles = (each.setup.get("profile_document") for each in self.presenters)
        return None if self.comparisons else next(filter(None, titles), None)

    @property
    def title(self) -> str:
        first = self.presenters[0]
        if written := self._plan.get("title"):
            return str(written)
        if self.filing_title and not first.setup.get("title"):
            return f"{self.filing_title}: {first.setup.get('data')}"
        if self.comparisons > 1:
            return first.subject
        if len(self.presenters) == 1 or self.comparisons:
            return first.title
        sources = dict.fromkeys(
            str(p.setup["data"]) for p in self.presenters if p.setup.get("data")
        )
        count = f"{len(self.presenters)} analyses"
        return f"{count} of {listed(list(sources))}" if sources else count

    @property
    def conclusion(self) -> str:
        if self.comparisons > 1:
            return f"{self.comparisons} analyses are compared; each has its own conclusion below."
        if len(self.presenters) == 1 or not self.findings or self.comparisons:
            return self.presenters[0].conclusion
        return findings.conclusion(self.findings)

    @property
    def headline(self) -> str:
        return self.first_page.headline if self.first_page else self.conclusion

    @property
    def conclusion_below_page(self) -> str:
        """The conclusion in the field's terms, where the headline has not given it."""
        return self.conclusion if self.findings and self.conclusion != self.headline else ""

    @cached_property
    def first_page(self) -> FirstPage | None:
        """The page of the first result with the gravest verdict, which draws on the others."""
        leading = (each for each in self.presenters if each.result.verdict == self.verdict)
        pages = (
            each.first_page([other for other in self.presenters if other is not each])
            for each in leading
        )
        if self.comparisons or (page := next(filter(None, pages), None)) is None:
            return None
        page = replace(page, customary=[answer for answer, _ in self._customary])
        if not self.is_flagged:
            return page
        names = dict.fromkeys(lower_case(each.question) for each, flags in self._customary if flags)
        flagged = f"But a customary test flags these results: {listed(list(names))}."
        steps = [_AFTER_A_FLAG if each.question == TO_DO else each for each in page.answers]
        return replace(page, headline=f"{page.headline} {flagged}", answers=steps)


def row_account(result: Result) -> list[str]:
    """Sentences on how many rows were read and used, and on what became of the others."""
    rows = result.rows
    if not rows.read:
        return []
    standing = f", standing for {numbers.count(rows.people)} people" if rows.people else ""
    sentences = [f"{rows.read:,} read, {rows.used:,} used{standing}."]
    if left_out := [f"{n:,} ({why})" for why, n in rows.left_out.items() if n]:
        sentences.append(f"Left out: {'; '.join(left_out)}.")
    if steps := [f"{n:,} {step}" for step, n in rows.steps.items() if n]:
        sentences.append(f"Rows prepared: {'; '.join(steps)}.")
    if unknown := [f"{numbers.count(n)} in {column}" for column, n in rows.unknown.items() if n]:
        sentences.append(f"People of unknown group: {'; '.join(unknown)}.")
    return sentences

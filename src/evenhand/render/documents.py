"""Documents to hand over, laid out for paper: as HTML that loads nothing, or as tagged PDF."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from markupsafe import Markup

from evenhand.core.errors import BadOptionsError, UnavailableError, import_extra
from evenhand.core.results import Result
from evenhand.options import TEXT, Options, one_of, option, whole_number
from evenhand.render.digest import Digest

_MOST_FILED_ROWS = 400


def _date(value: Any) -> str:
    """A day, or a longer time in words and figures, such as March 2026."""
    from evenhand.data.values.dates import readings

    text: str = TEXT.parse(value)
    has_three_numbers = re.fullmatch(r"\d+\D\d+\D\d+", text)
    if readings(text) or (re.search(r"\b(19|20)\d\d", text) and not has_three_numbers):
        return text
    raise ValueError("give a date, such as 2026-03-31 or March 2026")


_DATE = replace(TEXT, parse=_date)


@dataclass(frozen=True, kw_only=True)
class DocumentOptions(Options):
    document: str | None = option(
        None,
        one_of("audit", "filing", "public-summary", "complaint"),
        "The audit; the filing, which puts a profile's tables first; the answer to one person; or "
        "the public summary, which the next seven set.",
    )
    suppress_below: int = option(
        0, whole_number(), "Withhold categories of fewer people than this."
    )
    employer: str | None = option(None, TEXT, "Who uses the tool.")
    tool: str | None = option(None, TEXT, "The tool's name.")
    distribution_date: str | None = option(None, _DATE, "When the tool came into use.")
    auditor: str | None = option(None, TEXT, "Who made the audit.")
    audit_date: str | None = option(None, _DATE, "When the audit was made.")
    data_source: str | None = option(None, TEXT, "Where the data come from, and what they hold.")

    @property
    def kind(self) -> str:
        """Every other option is about the public summary, and so asks for it."""
        others = self.given().keys() - {"document"}
        if self.document not in (None, "public-summary"):
            self.refuse(others, f"is for the public summary, and this is the {self.document}")
        return self.document or ("public-summary" if others else "audit")

    def for_results(self, results: Sequence[Result], format: str) -> "DocumentOptions":
        """Where a profile has a document to file, that is what a PDF or a workbook holds."""
        has_filing = Digest(results).filing_title
        if self.kind == "filing" and not has_filing:
            raise BadOptionsError(
                "a filing holds the tables of a profile for employment, lending or pay, and these "
                "results have none; run the analysis again with --profile NAME"
            )
        is_usual = has_filing and not self.given() and format in ("pdf", "xlsx")
        return replace(self, document="filing") if is_usual else self


def on_paper(
    results: Sequence[Result],
    options: DocumentOptions,
    *,
    show_people: bool = False,
    plan: Mapping[str, Any] | None = None,
) -> str:
    from evenhand.render import filing, html
    from evenhand.render.brief import brief_grids
    from evenhand.render.grids import table_grid
    from evenhand.render.plan_notes import plan_notes
    from evenhand.render.public_summary import public_summary

    digest = Digest(results, plan)
    parts: dict[str, Any] = {"title": digest.title}
    if options.kind == "public-summary":
        summary = public_summary(digest.presenters, options.given(), options.suppress_below)
        parts = {"title": summary.title, "summary": summary}
    elif options.kind == "complaint":
        found = [(each.result, page) for each in digest.presenters if (page := each.complaint())]
        if len(found) != 1:
            raise BadOptionsError(
                "an answer to a complaint is about one person's decision; give one result of "
                "`evenhand counterfactual` with --row or --person, and --threshold"
            )
        ((result, complaint),) = found
        parts = {"title": "Review of one automated decision", "complaint": complaint}
        parts["result"] = result
    else:
        chapters = html.chapters_of(digest, show_people)
        grids = [brief_grids(each.shown, most_rows=250, most_blocks=12) for each in chapters]
        parts |= {"digest": digest, "plan_notes": plan_notes(plan)}
        parts["chapters"] = list(zip(chapters, grids, strict=True))
        if options.kind == "filing":
            shown = [each.shown for each in chapters]
            parts["sections"] = [
                (each.title, [table_grid(table, _MOST_FILED_ROWS) for table in each.tables])
                for each in filing.sections_of(shown)
            ]
            parts["steps"] = [Digest([each.result]) for each in shown]
            parts["sources"] = filing.sources_of(shown)
            written = " ".join(str((plan or {}).get("justification") or "").split())
            texts = filing.justifications_of(shown)
            parts["justifications"] = [t for t in texts if " ".join(t.split()) != written]
    template = html.templates().get_template("document.html")
    return template.render(kind=options.kind, style=Markup(html.asset("document.css")), **parts)


def as_pdf(page: str) -> bytes:
    try:
        weasyprint = import_extra("weasyprint", "pdf", "a PDF")
    except OSError as error:
        raise UnavailableError(
            f"a PDF needs the Pango library ({str(error)[:80]}); install it, or write .html and "
            "print that from a browser"
        ) from error

    logging.getLogger("weasyprint").setLevel(logging.ERROR)
    # A document holds all that it shows, so no address in it is ever opened.
    fetcher = weasyprint.URLFetcher(allowed_protocols=())
    content: bytes = weasyprint.HTML(string=page, url_fetcher=fetcher).write_pdf(
        pdf_variant="pdf/ua-1"
    )
    return content

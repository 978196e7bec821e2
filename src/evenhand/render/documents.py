"""Documents to hand over, laid out for paper: as HTML that loads nothing, or as tagged PDF."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from markupsafe import Markup

from evenhand.errors import InputError, import_extra
from evenhand.options import TEXT, Options, one_of, option, whole_number
from evenhand.results import Result


@dataclass(frozen=True, kw_only=True)
class DocumentOptions(Options):
    document: str | None = option(
        None,
        one_of("audit", "public-summary", "complaint"),
        "The audit itself; the tables to publish; or the answer to one person.",
    )
    suppress_below: int = option(
        0, whole_number(), "In the public summary, withhold categories of fewer people than this."
    )
    employer: str | None = option(None, TEXT, "For the public summary: who uses the tool.")
    tool: str | None = option(None, TEXT, "For the public summary: the tool's name.")
    distribution_date: str | None = option(
        None, TEXT, "For the public summary: when the tool came into use."
    )
    auditor: str | None = option(None, TEXT, "For the public summary: the independent auditor.")
    audit_date: str | None = option(None, TEXT, "For the public summary: the date of the audit.")
    data_source: str | None = option(
        None, TEXT, "For the public summary: the source of the data, and an explanation of it."
    )

    @property
    def kind(self) -> str:
        """Every other option is about the public summary, and so asks for it."""
        others = self.given().keys() - {"document"}
        if self.document not in (None, "public-summary"):
            self.refuse(others, f"is for the public summary, and this is the {self.document}")
        return self.document or ("public-summary" if others else "audit")


def on_paper(
    results: Sequence[Result],
    options: DocumentOptions,
    *,
    show_people: bool = False,
    plan: Mapping[str, Any] | None = None,
) -> str:
    from evenhand.render import digest, html, opening
    from evenhand.render.brief import brief_grids
    from evenhand.render.plan_notes import plan_notes
    from evenhand.render.public_summary import public_summary

    parts: dict[str, Any] = {"title": digest.document_title(results, plan)}
    if options.kind == "public-summary":
        summary = public_summary(results, options.given(), options.suppress_below)
        parts = {"title": summary.title, "summary": summary}
    elif options.kind == "complaint":
        parts = _complaint(results)
    else:
        chapters = html.chapters_of(results, show_people)
        parts |= {
            "headline": digest.document_headline(results),
            "verdict": digest.most_severe(f for result in results for f in result.findings),
            "opening": opening.opening_of(results),
            "plan_notes": plan_notes(plan),
            "chapters": [
                (c, brief_grids(c.result, most_rows=250, most_blocks=12)) for c in chapters
            ],
        }
    template = html.templates().get_template("document.html")
    return template.render(kind=options.kind, style=Markup(html.asset("document.css")), **parts)


def _complaint(results: Sequence[Result]) -> dict[str, Any]:
    from evenhand.render import digest

    told = [
        (result, finding)
        for result in results
        for finding in digest.in_order(result.findings)
        if finding.criterion == "counterfactual_decision"
    ]
    if not told:
        raise InputError(
            "an answer to a complaint is about one person's decision; give the result of "
            "`evenhand counterfactual` with --row or --person, and --threshold"
        )
    result, finding = told[0]
    row = f"Row {finding.details.get('row') or result.setup.get('row')}"
    # The record's place in the file means nothing to the person.
    said = finding.summary.replace(f"{row}'s", "This person's").replace(row, "This person")
    person = result.setup.get("person") or {}
    record = ", ".join(f"{column} {value}" for column, value in person.items()) or row.lower()
    asides = [each.verdict for each in digest.in_order(result.findings) if each.is_aside]
    return {
        "title": "Review of one automated decision",
        "result": result,
        "finding": finding,
        "said": said,
        "record": record,
        "group_verdict": next(iter(asides), None),
    }


def as_pdf(page: str) -> bytes:
    try:
        weasyprint = import_extra("weasyprint", "pdf", "a PDF")
    except OSError as error:
        raise InputError(
            f"a PDF needs the Pango library ({str(error)[:80]}); install it, or write .html and "
            "print that from a browser"
        ) from error

    def refuse(url: str) -> NoReturn:
        raise ValueError(f"a document loads nothing, and so not {url}")

    logging.getLogger("weasyprint").setLevel(logging.ERROR)
    content: bytes = weasyprint.HTML(string=page, url_fetcher=refuse).write_pdf(
        pdf_variant="pdf/ua-1"
    )
    return content

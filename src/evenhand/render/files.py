"""Results to files, in the format that the file's ending names, and saved results back."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from evenhand.analyses.registry import presenter_of
from evenhand.core.errors import BadOptionsError, BadValueError, suggest
from evenhand.core.files import StrPath, check_output, write_file
from evenhand.core.result_files import read_saved
from evenhand.core.results import FORMAT, Result
from evenhand.core.wording import listed
from evenhand.render.documents import DocumentOptions, as_pdf, on_paper
from evenhand.render.privacy import for_document

FORMATS = ("html", "md", "csv", "xlsx", "json", "pdf")
_ALIASES = {"htm": "html", "markdown": "md"}
ResultOrPath = Result | StrPath


def format_of(path: StrPath, given: str | None = None) -> str:
    """The format asked for, or else the one that the ending names. No ending is JSON."""
    name = (given or Path(path).suffix.removeprefix(".") or "json").lower()
    name = _ALIASES.get(name, name)
    if name not in FORMATS:
        hint = suggest(name, FORMATS)
        raise BadValueError(f'cannot write {path}: there is no format "{name}"; {hint}')
    return name


def rendered(
    results: Sequence[Result],
    format: str,
    *,
    show_people: bool = False,
    plan: Mapping[str, Any] | None = None,
    part: str | None = None,
    document: DocumentOptions | None = None,
) -> str | bytes:
    document = (document or DocumentOptions()).for_results(results, format)
    formats = ["html", "pdf", *(["xlsx"] if document.kind == "filing" else [])]
    if document.kind != "audit" and format not in formats:
        allowed = listed(formats, joiner="or")
        raise BadOptionsError(f"the {document.kind} is written as {allowed}, and not as {format}")
    if part and format != "csv":
        raise BadOptionsError(
            f"--part picks the table of a CSV file, and this is {format}; leave it out"
        )
    if format == "pdf" or (format == "html" and document.kind != "audit"):
        laid_out = on_paper(results, document, show_people=show_people, plan=plan)
        return as_pdf(laid_out) if format == "pdf" else laid_out
    if format == "json":
        if len(results) == 1 and plan is None:
            return results[0].to_json()
        whole = {"format": FORMAT, "plan": dict(plan or {})}
        whole["results"] = [result.to_dict() for result in results]
        return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"
    if format == "html":
        from evenhand.render.html import page

        return page(results, show_people=show_people, plan=plan)
    if format == "md":
        from evenhand.render import markdown

        return markdown.document(results, show_people=show_people, plan=plan)
    from evenhand.render import sheets

    shown = [for_document(presenter_of(result), show_people)[0].result for result in results]
    withheld = {t.name for r in results for t in r.tables} - {
        t.name for r in shown for t in r.tables
    }
    if part in withheld:
        raise BadOptionsError(
            f'"{part}" holds individual people\'s rows; add --show-people to write it'
        )
    if format == "csv":
        return sheets.as_csv(shown, part)
    return sheets.as_workbook(shown, plan, is_filing=document.kind == "filing")


def save(
    results: Sequence[Result],
    path: StrPath,
    *,
    show_people: bool = False,
    plan: Mapping[str, Any] | None = None,
) -> None:
    """Write results as JSON, or by the file's ending as HTML, Markdown, CSV or xlsx."""
    write_file(path, rendered(results, format_of(path), show_people=show_people, plan=plan))


def gather(
    sources: ResultOrPath | Iterable[ResultOrPath],
) -> tuple[list[Result], Mapping[str, Any] | None]:
    """The results in some files or in memory, with the first plan among them."""
    results: list[Result] = []
    plan = getattr(sources, "plan", None)
    for source in _as_sources(sources):
        if isinstance(source, Result):
            results.append(source)
        elif isinstance(source, str | os.PathLike):
            saved = read_saved(source)
            results += saved.results
            plan = plan or saved.plan
        else:
            raise BadValueError(
                f"a report cannot be made of a {type(source).__name__}; "
                "give results, or the paths of files written by --json"
            )
    if not results:
        raise BadOptionsError("a report needs a result; give at least one")
    return results, plan or None


def _as_sources(sources: Any) -> list[Any]:
    is_many = isinstance(sources, Iterable) and not isinstance(sources, str | Mapping)
    return list(sources) if is_many and not hasattr(sources, "columns") else [sources]


def report(
    results: ResultOrPath | Iterable[ResultOrPath],
    output: StrPath,
    *,
    format: str | None = None,
    part: str | None = None,
    title: str | None = None,
    show_people: bool = False,
    **document: Any,
) -> None:
    """Write one document on some results.

    Parameters
    ----------
    results : Result or path, or several of either
        What the document is about.
    output : path
        The file to write, ending in .html, .md, .csv, .xlsx, .json or .pdf.
    format : str, optional
        The format, where the ending does not name it.
    part : str, optional
        For CSV, the one table to write: "estimates", "gaps", "findings" or a table's name.
    title : str, optional
        The document's title.
    show_people : bool
        Whether individual people's rows may appear.
    **document
        document="public-summary" or "complaint", with the other flags of `evenhand report`.

    Returns
    -------
    None
        The document is written to `output`.

    Examples
    --------
    >>> result = evenhand.audit("examples/loans.csv", group="sex", decision="approved")
    >>> evenhand.report(result, "report.html", title="Loans, 2026")
    """
    sources = _as_sources(results)
    check_output(output, [s for s in sources if isinstance(s, str | os.PathLike)])
    name = format_of(output, format)
    found, plan = gather(results if hasattr(results, "plan") else sources)
    plan = {**(plan or {}), "title": title} if title else plan
    options = DocumentOptions.parse(document)
    content = rendered(found, name, show_people=show_people, plan=plan, part=part, document=options)
    write_file(output, content)

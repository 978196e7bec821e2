"""The documents of a run. Each is made when it is asked for."""

import io
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from flask import abort, request, send_file
from werkzeug.wrappers import Response

import evenhand
from evenhand.analyses.registry import presenter_of
from evenhand.analyses.repair.rules import IN_SETUP
from evenhand.app.fields import Field, FormSection, declared_fields, keywords_of
from evenhand.app.runs import AuditRun, plan_of
from evenhand.app.web import RUN, Page, finished, form_page, pages, sent
from evenhand.core.errors import InputError
from evenhand.core.frozen import plain
from evenhand.core.results import Result
from evenhand.render import files
from evenhand.render.digest import Digest
from evenhand.render.documents import DocumentOptions
from evenhand.render.public_summary import FACTS

_DOCUMENTS = ("report.pdf", "report.html", "figures.xlsx", "result.json")


def downloads_of(run: AuditRun, digest: Digest) -> dict[str, str]:
    """The end of each address that the result page offers, with its words."""
    filing = digest.filing_title
    found = {
        "report.pdf": f"{filing or 'The report'}, as a PDF",
        "figures.xlsx": f"{filing or 'Every figure'}, as a workbook",
        "report.html": "The report, as a web page",
    }
    results = [each.result for each in digest.presenters]
    if any(table.personal for each in results for table in each.tables):
        found["figures.xlsx?people"] = "The workbook with lists of people, which is confidential"
    found |= {"result.json": "The result, for programs", "plan.toml": "The plan that repeats this"}
    if results[-1].setup.get(IN_SETUP):
        found["rule.json"] = "The rule, for programs"
    if _has_certificate(run):
        found["certificate.json"] = "A certificate of the counts, which anyone can check"
    found = {f"download/{file}": words for file, words in found.items()}
    return found | ({"publish": "A summary to publish"} if _to_publish(results) else {})


def _has_certificate(run: AuditRun) -> bool:
    """It is of the counts behind a first run's criteria on decisions."""
    return run.first == run and "criterion" in run.about["keywords"]


def _to_publish(results: Sequence[Result]) -> list[Result]:
    """The first audit that counts people by one decision, if there is any."""
    return [
        each
        for each in results
        if getattr(presenter_of(each), "can_be_published", False)
        if not (each.setup.get("stages") or each.setup.get("weight"))
        if any(estimate.metric == "favourable_rate" for estimate in each.estimates)
    ][:1]


def _download(content: str | bytes, file: str) -> Response:
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return send_file(stream, as_attachment=True, download_name=file)


@pages.get(f"{RUN}/<any(download, together):which>/<file>")
def download(name: str, number: int, which: str, file: str) -> Page:
    run = finished(name, number)
    runs = run.together() if which == "together" else [run]
    if which == "together" and "chosen" in request.args:
        chosen = request.args.getlist("run", type=int)
        runs = [each for each in run.related() if each.number in chosen]
    if not runs:
        abort(400, "Tick at least one result for the document.")
    if file == "plan.toml":
        return _download(plan_of(runs), file)
    if file == "certificate.json" and _has_certificate(run):
        return _download(_certificate(run), file)
    saved = [each.saved() for each in runs]
    results = [found for each in saved for found in each.results]
    if file == "rule.json" and (rule := results[-1].setup.get(IN_SETUP)):
        return _download(json.dumps(plain(rule), indent=1, ensure_ascii=False), file)
    format = files.format_of(file) if file in _DOCUMENTS else abort(404)
    show_people = "people" in request.args
    content = files.rendered(results, format, plan=saved[0].plan, show_people=show_people)
    return _download(content, f"confidential-{file}" if show_people else file)


def _certificate(run: AuditRun) -> bytes:
    with tempfile.TemporaryDirectory(dir=run.audit.folder) as folder:
        path = Path(folder, "certificate.json")
        evenhand.audit(run.audit.file("data"), certificate=path, **run.about["keywords"])
        return path.read_bytes()


@pages.route(f"{RUN}/publish", methods=["GET", "POST"])
def publish(name: str, number: int) -> Page:
    run, error = finished(name, number), None
    fields = declared_fields(DocumentOptions, FACTS | {"suppress_below": "Hide small categories"})
    fields.append(Field("format", "Format", "radios", {"pdf": "PDF", "html": "Web page"}, ["pdf"]))
    if request.method == "POST":
        run.audit.update("publish", sent(fields))
        given = keywords_of(fields, run.audit.read("publish"))
        format = given.pop("format", "pdf")
        try:
            options = DocumentOptions.parse(given | {"document": "public-summary"})
            results = run.saved().results
            content = files.rendered(_to_publish(results) or results, format, document=options)
            return _download(content, f"public-summary.{format}")
        except InputError as refusal:
            error = refusal
    lead = "Head counts, rates and impact ratios, with no verdicts and nothing internal."
    sections, choices = [FormSection("What it states", fields)], run.audit.read("publish")
    values = {"lead": lead, "action": request.path, "button": "Download", "back": run.address()}
    return form_page("A summary to publish", sections, choices, error, **values)

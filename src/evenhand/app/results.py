"""The pages of a run: its progress, its result, its documents, and what can follow it."""

import io
import json
from typing import Any

from flask import abort, request, send_file
from werkzeug.wrappers import Response

from evenhand.analyses.repair.rules import IN_SETUP
from evenhand.app.fields import Field, Section, declared_fields, keywords_of
from evenhand.app.further import open_to
from evenhand.app.runs import Run, plan_of
from evenhand.app.setting_up import step_page
from evenhand.app.web import Page, audit_named, form_page, page_of, pages, sent, to_run
from evenhand.core.errors import InputError
from evenhand.core.frozen import plain
from evenhand.render import files
from evenhand.render.digest import Digest
from evenhand.render.documents import DocumentOptions
from evenhand.render.public_summary import FACTS

_RUN = "/audits/<name>/runs/<int:number>"
_DOWNLOADS = {
    "report.pdf": "The report, as a PDF",
    "report.html": "The report, as a web page",
    "figures.xlsx": "Every figure, as a workbook",
    "result.json": "The result, for programs",
    "plan.toml": "The plan that repeats this",
}


def _run(name: str, number: int) -> Run:
    audit = audit_named(name)
    return Run(audit, number) if number in audit.runs() else abort(404)


def _finished(name: str, number: int) -> Run:
    run = _run(name, number)
    return run if run.state == "done" else abort(404, "This run has no result.")


@pages.get(_RUN)
def result(name: str, number: int) -> Page:
    run = _run(name, number)
    state = run.state
    if state == "failed":
        if run.first == run:
            return step_page(run.audit, "questions", run.error)
        return _further(run.first, run.about["analysis"], run.error)
    if state != "done":
        return page_of("running", "Working" if state == "running" else "Stopped", run=run)
    (found,) = run.saved().results
    rule = {"rule.json": "The rule, for programs"} if found.setup.get(IN_SETUP) else {}
    digest = Digest([found])
    return page_of(
        "result",
        digest.title,
        run=run,
        result=found,
        digest=digest,
        downloads=_DOWNLOADS | rule,
        can_publish=run.first == run and "stages" not in run.about["keywords"],
        further=open_to(run.first),
    )


@pages.get(f"{_RUN}/state")
def state(name: str, number: int) -> dict[str, Any]:
    run = _run(name, number)
    run.wait(0.5)
    return {"state": run.state, **run.progress}


@pages.post(f"{_RUN}/cancel")
def cancel(name: str, number: int) -> Page:
    (run := _run(name, number)).stop()
    return to_run(run)


@pages.route(f"{_RUN}/further/<analysis>", methods=["GET", "POST"])
def further(name: str, number: int, analysis: str) -> Page:
    first = _finished(name, number).first
    asked = open_to(first).get(analysis) or abort(404)
    if request.method == "GET":
        return _further(first, analysis, "")
    first.audit.update(analysis, sent(asked.fields(first)))
    try:
        keywords = asked.keywords(first, first.audit.read(analysis))
        return to_run(Run.start(first.audit, analysis, keywords, follows=first))
    except InputError as refusal:
        return _further(first, analysis, str(refusal))


def _further(first: Run, analysis: str, error: str) -> Page:
    asked = open_to(first)[analysis]
    sections, choices = [Section("Choices", asked.fields(first))], first.audit.read(analysis)
    values = {
        "lead": asked.lead,
        "action": first.address("further", analysis),
        "button": "Run",
    }
    return form_page(asked.title, sections, choices, error, back=first.address(), **values)


@pages.get(f"{_RUN}/report")
def report(name: str, number: int) -> Page:
    response = send_file(_finished(name, number).path("report", "html"))
    # The page has a policy of its own. This keeps it from the app's cookie and addresses too.
    response.headers["Content-Security-Policy"] = "sandbox allow-scripts allow-modals"
    return response


def _download(content: str | bytes, file: str) -> Response:
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return send_file(stream, as_attachment=True, download_name=file)


@pages.get(f"{_RUN}/<any(download, together):which>/<file>")
def download(name: str, number: int, which: str, file: str) -> Page:
    run = _finished(name, number)
    runs = run.together() if which == "together" else [run]
    if file == "plan.toml":
        return _download(plan_of(runs), file)
    saved = [each.saved() for each in runs]
    results = [found for each in saved for found in each.results]
    if file == "rule.json" and (rule := results[-1].setup.get(IN_SETUP)):
        return _download(json.dumps(plain(rule), indent=1, ensure_ascii=False), file)
    format = files.format_of(file) if file in _DOWNLOADS else abort(404)
    return _download(files.rendered(results, format, plan=saved[0].plan), file)


@pages.route(f"{_RUN}/publish", methods=["GET", "POST"])
def publish(name: str, number: int) -> Page:
    run, error = _finished(name, number), ""
    fields = declared_fields(DocumentOptions, FACTS | {"suppress_below": "Hide small categories"})
    fields.append(Field("format", "Format", "radios", {"pdf": "PDF", "html": "Web page"}, ["pdf"]))
    if request.method == "POST":
        run.audit.update("publish", sent(fields))
        given = keywords_of(fields, run.audit.read("publish"))
        format = given.pop("format", "pdf")
        try:
            options = DocumentOptions.parse(given | {"document": "public-summary"})
            content = files.rendered(run.saved().results, format, document=options)
            return _download(content, f"public-summary.{format}")
        except InputError as refusal:
            error = str(refusal)
    lead = "Head counts, rates and impact ratios, with no verdicts and nothing internal."
    sections, choices = [Section("What it states", fields)], run.audit.read("publish")
    values = {"lead": lead, "action": request.path, "button": "Download", "back": run.address()}
    return form_page("A summary to publish", sections, choices, error, **values)

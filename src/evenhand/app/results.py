"""The pages of a run: its progress, its result, and what can follow it."""

from typing import Any

from flask import abort, request, send_file

from evenhand.app.downloads import downloads_of
from evenhand.app.fields import FormSection
from evenhand.app.further import open_to
from evenhand.app.runs import AuditRun
from evenhand.app.setting_up import step_page
from evenhand.app.web import RUN, Page, finished, form_page, page_of, pages, run_named, sent, to_run
from evenhand.core.errors import InputError
from evenhand.render.brief import brief_grids
from evenhand.render.digest import Digest
from evenhand.render.filing import sources_of
from evenhand.render.privacy import for_document
from evenhand.workflows.preview import check_run

_MOST_TABLES, _MOST_ROWS = 3, 12


@pages.get(RUN)
def result(name: str, number: int) -> Page:
    run = run_named(name, number)
    state, analysis = run.state, run.about["analysis"]
    if state == "failed":
        if run.first == run:
            return step_page(run.audit, "questions", InputError(run.error))
        return _further(run.first, analysis, InputError(run.error))
    if state != "done":
        return page_of("running", "Working" if state == "running" else "Stopped", run=run)
    saved, further = run.saved(), open_to(run.first)
    digest = Digest(saved.results, saved.plan)
    shown = [for_document(each, False)[0] for each in digest.presenters]
    grids = [g for each in shown for g in brief_grids(each, most_rows=_MOST_ROWS, most_blocks=2)]
    sources = {table.title for table in sources_of(shown)}
    asked = further.get(analysis) if run.first != run else None
    return page_of(
        "result",
        digest.title,
        asked.fields(run.first) if asked else (),
        run=run,
        digest=digest,
        grids=[each for each in grids if each.title not in sources][:_MOST_TABLES],
        warnings=list(dict.fromkeys(text for each in saved.results for text in each.warnings)),
        downloads=downloads_of(run, digest),
        further=further,
    )


@pages.get(f"{RUN}/state")
def state(name: str, number: int) -> dict[str, Any]:
    run = run_named(name, number)
    run.wait(0.5)
    return {"state": run.state, **run.progress}


@pages.post(f"{RUN}/cancel")
def cancel(name: str, number: int) -> Page:
    (run := run_named(name, number)).stop()
    return to_run(run)


@pages.route(f"{RUN}/further/<analysis>", methods=["GET", "POST"])
def further(name: str, number: int, analysis: str) -> Page:
    first = finished(name, number).first
    asked = open_to(first).get(analysis) or abort(404)
    if request.method == "GET":
        return _further(first, analysis)
    first.audit.update(analysis, sent(asked.fields(first)))
    try:
        planned = asked.planned(first, first.audit.read(analysis))
        check_run(analysis, str(first.audit.file("data")), planned.parsed())
        return to_run(AuditRun.start(first.audit, [planned], question=asked.title, follows=first))
    except InputError as refusal:
        return _further(first, analysis, InputError(first.audit.without_folder(str(refusal))))


def _further(first: AuditRun, analysis: str, error: InputError | None = None) -> Page:
    asked = open_to(first).get(analysis) or abort(404)
    sections, choices = [FormSection("Choices", asked.fields(first))], first.audit.read(analysis)
    values = {
        "lead": asked.lead,
        "action": first.address("further", analysis),
        "button": "Run",
    }
    return form_page(asked.title, sections, choices, error, back=first.address(), **values)


@pages.get(f"{RUN}/report")
def report(name: str, number: int) -> Page:
    response = send_file(finished(name, number).path("report", "html"))
    # The page has a policy of its own. This keeps it from the app's cookie and addresses too.
    response.headers["Content-Security-Policy"] = "sandbox allow-scripts allow-modals"
    return response

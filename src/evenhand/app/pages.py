"""The app's addresses, and what each one does."""

import io
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from flask import Blueprint, Flask, abort, current_app, redirect, request, send_file, url_for
from werkzeug.exceptions import HTTPException, UnprocessableEntity
from werkzeug.wrappers import Response

from evenhand.app import example
from evenhand.app.fields import Field, Section, blamed, declared_fields, in_words, keywords_of
from evenhand.app.further import FURTHER
from evenhand.app.guard import guard
from evenhand.app.runs import Run
from evenhand.app.steps import STEPS, Setup
from evenhand.app.store import Audit, Choices, Store
from evenhand.errors import InputError
from evenhand.render import digest, files, html, opening
from evenhand.render.documents import DocumentOptions
from evenhand.verification.verifier import verify

Page = Response | str | tuple[str, int]
pages = Blueprint("pages", __name__)
_DOWNLOADS = {
    "report.html": "html",
    "report.pdf": "pdf",
    "figures.xlsx": "xlsx",
    "result.json": "json",
}
_PUBLISHED = ("employer", "tool", "distribution_date", "auditor", "audit_date", "data_source")
_REFUSED = 422


def create_app(folder: Path, token: str, port: int, most_bytes: int) -> Flask:
    app = Flask(__name__)
    app.config |= {
        "MAX_CONTENT_LENGTH": most_bytes,
        "MAX_FORM_PARTS": 20_000,
        "STORE": Store(folder),
    }
    shared = html.templates()
    assert shared.loader is not None
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(__package__), shared.loader])
    app.config["TEMPLATES"] = shared.overlay(loader=loader)
    guard(app, token, port)
    app.register_blueprint(pages)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(InputError, lambda error: _refusal(UnprocessableEntity(str(error))))
    return app


def _page(name: str, title: str, **values: Any) -> str:
    template: jinja2.Template = current_app.config["TEMPLATES"].get_template(f"{name}.html")
    return template.render(title=title, url_for=url_for, **values)


def _refusal(error: HTTPException) -> Page:
    said = error.description
    if error.code == 413:
        most = current_app.config["MAX_CONTENT_LENGTH"] // 2**20
        said = f"The upload is over {most:,} MB. Start the app with a higher --max-upload."
    return _page("message", error.name, lines=[said]), error.code or 500


def _audit(name: str) -> Audit:
    store: Store = current_app.config["STORE"]
    return store.find(name) or abort(404, "There is no such audit. It may have been deleted.")


def _run(name: str, number: int) -> Run:
    audit = _audit(name)
    return Run(audit, number) if number in audit.runs() else abort(404)


def _sent(fields: Sequence[Field]) -> Choices:
    return {
        each.name: [
            text.strip() if each.control == "text" else text
            for text in request.form.getlist(each.name)
        ]
        for each in fields
    }


def _form(
    title: str, sections: Sequence[Section], choices: Choices, error: str, **values: Any
) -> Page:
    field = blamed(error, [each for s in sections for each in s.fields], choices) if error else None
    values = {"step": None, "look": None, "lead": "", "button": "Continue", "steps": STEPS} | values
    said = in_words(error)
    page = _page(
        "form",
        title,
        sections=sections,
        choices=choices,
        error=said[:1].upper() + said[1:],
        blamed=field,
        **values,
    )
    return page, _REFUSED if error else 200


@pages.get("/style.css")
def style() -> Response:
    own = Path(__file__).with_name("static").joinpath("app.css").read_text("utf-8")
    return Response(html.asset("report.css") + own, mimetype="text/css")


@pages.get("/")
def home() -> Page:
    store: Store = current_app.config["STORE"]
    past = [(audit, [Run(audit, number) for number in audit.runs()]) for audit in store]
    return _page("home", "Audit a decision for fairness", past=past, folder=store.folder)


@pages.post("/audits")
def begin() -> Page:
    store: Store = current_app.config["STORE"]
    if "example" in request.form:
        audit = store.new("example-applicants.csv", example.applicants())
    elif upload := request.files.get("file"):
        audit = store.new(upload.filename or "", upload.stream)
    else:
        abort(400, "Choose a file first.")
    return redirect(url_for(".setup", name=audit.name, step="table"), 303)


@pages.route(
    "/audits/<name>/<any(table, columns, values, questions):step>", methods=["GET", "POST"]
)
def setup(name: str, step: str) -> Page:
    audit, order = _audit(name), list(STEPS)
    error = ""
    try:
        if request.method == "POST":
            audit.update(
                "choices", _sent([f for f in Setup(audit).fields(step) if f.control != "file"])
            )
            if second := request.files.get("join"):
                audit.keep("join", second.filename or "", second.stream)
        own = Setup(audit)
        own.look  # noqa: B018 - every step needs a table that can be read
        if request.method == "POST" and "again" not in request.form:
            if step == "columns":
                own.check_roles()
            if step == "values":
                own.common()
            if step == order[-1]:
                return _started(Run.start(audit, "audit", *own.audit_options()))
            return redirect(url_for(".setup", name=name, step=order[order.index(step) + 1]), 303)
    except InputError as refusal:
        error = str(refusal).replace(f"{audit.folder}/files/", "")
    return _step(audit, step, error)


def _step(audit: Audit, step: str, error: str) -> Page:
    """The page of a step; after an error, that of the step which holds its cause."""
    own = Setup(audit)
    try:
        look = own.look
    except InputError:
        look, step = None, "table"
    if error and look:
        reached = list(STEPS)[: list(STEPS).index(step) + 1]
        # The latest steps come first, since they say most about a column that several name.
        owners = {each.name: name for name in reversed(reached) for each in own.fields(name)}
        field = blamed(
            error, [f for name in reversed(reached) for f in own.fields(name)], own.choices
        )
        step = owners[field.name] if field else step
    return _form(
        f"{STEPS[step]}: {audit.about['data']}",
        own.sections(step),
        own.choices,
        error,
        audit=audit,
        step=step,
        look=look if step == "table" else None,
        action=url_for(".setup", name=audit.name, step=step),
        button="Run the audit" if step == "questions" else "Continue",
    )


def _started(run: Run) -> Response:
    return redirect(url_for(".result", name=run.audit.name, number=run.number), 303)


@pages.route("/audits/<name>/further/<analysis>", methods=["GET", "POST"])
def further(name: str, analysis: str) -> Page:
    audit = _audit(name)
    if analysis not in FURTHER or not audit.runs():
        abort(404)
    try:
        if request.method == "POST":
            own = Setup(audit)
            audit.update(analysis, _sent(FURTHER[analysis].fields(own)))
            return _started(Run.start(audit, analysis, FURTHER[analysis].keywords(own)))
    except InputError as refusal:
        return _further(audit, analysis, str(refusal))
    return _further(audit, analysis, "")


def _further(audit: Audit, analysis: str, error: str) -> Page:
    asked, own = FURTHER[analysis], Setup(audit)
    try:
        sections = [Section("Choices", asked.fields(own))]
    except InputError as refusal:
        return _step(audit, "table", str(refusal))
    same = {name: own.choices[name] for name in ("score", "threshold") if name in own.choices}
    action = url_for(".further", name=audit.name, analysis=analysis)
    values = {"audit": audit, "lead": asked.lead, "action": action, "button": "Run"}
    return _form(asked.title, sections, same | audit.read(analysis), error, **values)


@pages.get("/audits/<name>/runs/<int:number>")
def result(name: str, number: int) -> Page:
    run = _run(name, number)
    state, analysis = run.state, run.about["analysis"]
    if state == "failed":
        return (
            _step(run.audit, "questions", run.error)
            if analysis == "audit"
            else _further(run.audit, analysis, run.error)
        )
    if state != "done":
        return _page("running", "Working" if state == "running" else "Stopped", run=run)
    results = run.saved().results
    return _page(
        "result",
        digest.title(results[0]),
        run=run,
        result=results[0],
        opening=opening.opening_of(results),
        further=FURTHER,
    )


@pages.get("/audits/<name>/runs/<int:number>/state")
def state(name: str, number: int) -> dict[str, Any]:
    run = _run(name, number)
    run.wait(1)
    return {"state": run.state, "seconds": run.seconds}


@pages.post("/audits/<name>/runs/<int:number>/cancel")
def cancel(name: str, number: int) -> Page:
    (run := _run(name, number)).stop()
    return _started(run)


def _finished(name: str, number: int) -> Run:
    run = _run(name, number)
    return run if run.state == "done" else abort(404, "This run has no result.")


@pages.get("/audits/<name>/runs/<int:number>/report")
def report(name: str, number: int) -> Page:
    response = send_file(_finished(name, number).path("report", "html"))
    # The page has a policy of its own. This keeps it from the app's cookie and addresses too.
    response.headers["Content-Security-Policy"] = "sandbox allow-scripts allow-modals"
    return response


def _download(content: str | bytes, file: str) -> Response:
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return send_file(stream, as_attachment=True, download_name=file)


@pages.get("/audits/<name>/runs/<int:number>/download/<file>")
def download(name: str, number: int, file: str) -> Page:
    run = _finished(name, number)
    if file == "plan.toml":
        return _download(run.plan.read_bytes(), file)
    saved, format = run.saved(), _DOWNLOADS.get(file) or abort(404)
    return _download(files.rendered(saved.results, format, plan=saved.plan), file)


@pages.route("/audits/<name>/runs/<int:number>/publish", methods=["GET", "POST"])
def publish(name: str, number: int) -> Page:
    run, error = _finished(name, number), ""
    fields = declared_fields(DocumentOptions, (*_PUBLISHED, "suppress_below"), ())
    fields.append(Field("format", "Format", "radios", {"pdf": "PDF", "html": "web page"}, ["pdf"]))
    if request.method == "POST":
        run.audit.update("publish", _sent(fields))
        given = keywords_of(fields, run.audit.read("publish"))
        format = given.pop("format", "pdf")
        try:
            options = DocumentOptions.parse(given | {"document": "public-summary"})
            content = files.rendered(run.saved().results, format, document=options)
            return _download(content, f"public-summary.{format}")
        except InputError as refusal:
            error = str(refusal)
    lead = "Head counts, rates and impact ratios, with no verdicts and nothing internal."
    values = {"audit": run.audit, "lead": lead, "action": request.path, "button": "Download"}
    return _form(
        "A summary to publish",
        [Section("What it states", fields)],
        run.audit.read("publish"),
        error,
        **values,
    )


@pages.route("/audits/<name>/delete", methods=["GET", "POST"])
def delete(name: str) -> Page:
    audit = _audit(name)
    if request.method == "GET":
        lead = "This removes the app's copy of the data, your choices and every result, for good."
        values = {"audit": audit, "lead": lead, "action": request.path, "button": "Delete"}
        return _form(f"Delete {audit.about['data']}?", [], {}, "", **values)
    for number in audit.runs():
        Run(audit, number).stop()
    shutil.rmtree(audit.folder)
    return redirect(url_for(".home"), 303)


@pages.post("/verify")
def check() -> Page:
    upload = request.files.get("file") or abort(400, "Choose a certificate first.")
    with tempfile.TemporaryDirectory(dir=current_app.config["STORE"].folder) as folder:
        upload.save(path := Path(folder, "certificate"))
        try:
            outcome = verify(path)
        except InputError as refusal:
            abort(_REFUSED, str(refusal).replace(str(path), "This file"))
    lines = [
        line.strip().replace(str(path), "The certificate") for line in str(outcome).splitlines()
    ]
    title = "The certificate is valid" if outcome else "The certificate is not valid"
    return _page("message", title, lines=[*map(in_words, lines[:200])])

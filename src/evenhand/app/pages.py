"""The app, and its pages that belong to no one run."""

import shutil
import tempfile
from pathlib import Path

import jinja2
from flask import Flask, abort, current_app, redirect, request, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from evenhand.app import results, setting_up  # noqa: F401 - they add their pages
from evenhand.app.guard import guard
from evenhand.app.jobs import JOBS
from evenhand.app.runs import AuditRun
from evenhand.app.store import Store
from evenhand.app.web import (
    REFUSED,
    Page,
    audit_named,
    for_the_screen,
    form_page,
    page_of,
    pages,
    refusal_of,
    refusal_page,
)
from evenhand.core.errors import InputError
from evenhand.render import html
from evenhand.workflows.verification.verifier import verify

_MOST_CERTIFICATES = 20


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
    app.config["TEMPLATES"] = templates = shared.overlay(loader=loader)
    templates.filters = shared.filters | {"in_labels": for_the_screen}
    guard(app, token, port)
    app.register_blueprint(pages)
    app.register_error_handler(HTTPException, refusal_page)
    app.register_error_handler(InputError, refusal_of)
    return app


@pages.get("/style.css")
def style() -> Response:
    own = Path(__file__).with_name("static").joinpath("app.css").read_text("utf-8")
    return Response(html.asset("report.css") + own, mimetype="text/css")


@pages.get("/")
def home() -> Page:
    store: Store = current_app.config["STORE"]
    past = [(audit, [AuditRun(audit, number) for number in audit.runs()]) for audit in store]
    title = "Audit a decision for fairness"
    return page_of("home", title, jobs=JOBS, past=past, folder=store.folder)


@pages.route("/audits/<name>/delete", methods=["GET", "POST"])
def delete(name: str) -> Page:
    audit = audit_named(name)
    if request.method == "GET":
        lead = "This removes the app's copy of the data, your choices and every result, for good."
        values = {"lead": lead, "action": request.path, "button": "Delete", "back": "/"}
        return form_page(f"Delete {audit.about['data']}?", [], {}, None, **values)
    for number in audit.runs():
        AuditRun(audit, number).stop()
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
            abort(REFUSED, str(refusal).replace(str(path), "This file"))
    title = "The certificate is valid" if outcome else "The certificate is not valid"
    shown = outcome.certificates[:_MOST_CERTIFICATES]
    return page_of("certificate", title, certificates=shown, count=len(outcome.certificates))

"""What every page of the app shares: its templates, forms and refusals."""

from collections.abc import Sequence
from typing import Any

import jinja2
from flask import Blueprint, abort, current_app, g, redirect, request, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from evenhand.app.fields import Field, FormSection, blamed, fields_of, labels_of
from evenhand.app.runs import AuditRun
from evenhand.app.store import AuditFolder, Choices, Store
from evenhand.core.errors import InputError
from evenhand.core.messages import beside, without_directions

Page = Response | str | tuple[str, int]
pages = Blueprint("pages", __name__)
REFUSED = 422
RUN = "/audits/<name>/runs/<int:number>"


def for_the_screen(message: str) -> str:
    """With options called as this page's fields are, and without advice on any other."""
    return without_directions(message, g.get("labels"))


def page_of(name: str, title: str, fields: Sequence[Field] = (), **values: Any) -> str:
    """`fields` are those that the page holds, or that its way back to the choices leads to."""
    g.labels = labels_of(fields)
    template: jinja2.Template = current_app.config["TEMPLATES"].get_template(f"{name}.html")
    return template.render(title=title, url_for=url_for, **values)


def refusal_page(error: HTTPException) -> Page:
    said = error.description
    if error.code == 413:
        most = current_app.config["MAX_CONTENT_LENGTH"] // 2**20
        said = f"The upload is over {most:,} MB. Start the app with a higher --max-upload."
    return page_of("message", error.name, lines=[said]), error.code or 500


def refusal_of(error: InputError) -> Page:
    return page_of("message", "That cannot be done", lines=[for_the_screen(str(error))]), REFUSED


def audit_named(name: str) -> AuditFolder:
    store: Store = current_app.config["STORE"]
    return store.find(name) or abort(404, "There is no such audit. It may have been deleted.")


def run_named(name: str, number: int) -> AuditRun:
    audit = audit_named(name)
    return AuditRun(audit, number) if number in audit.runs() else abort(404)


def finished(name: str, number: int) -> AuditRun:
    run = run_named(name, number)
    return run if run.state == "done" else abort(404, "This run has no result.")


def sent(fields: Sequence[Field]) -> Choices:
    return {
        each.name: [
            text.strip() if each.control == "text" else text
            for text in request.form.getlist(each.name)
        ]
        for each in fields
    }


def form_page(
    title: str,
    sections: Sequence[FormSection],
    choices: Choices,
    error: InputError | None,
    **values: Any,
) -> Page:
    fields = fields_of(sections)
    values = dict.fromkeys(("step", "look", "lead", "back")) | values
    field = blamed(error, fields, choices)
    said = beside(str(error), field.option or field.name) if field else str(error or "")
    if said and not said.endswith((".", "?")):
        said += "."
    values |= {"error": said, "blamed": field}
    page = page_of("form", title, fields, sections=sections, choices=choices, **values)
    return page, REFUSED if error else 200


def to_run(run: AuditRun) -> Response:
    return redirect(run.address(), 303)

"""What every page of the app shares: its templates, forms and refusals."""

from collections.abc import Sequence
from typing import Any

import jinja2
from flask import Blueprint, abort, current_app, redirect, request, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from evenhand.app.fields import Field, Section, blamed, labels_of
from evenhand.app.runs import Run
from evenhand.app.store import Audit, Choices, Store
from evenhand.core.errors import InputError
from evenhand.core.messages import in_labels
from evenhand.core.wording import capitalised

Page = Response | str | tuple[str, int]
pages = Blueprint("pages", __name__)
REFUSED = 422


def page_of(name: str, title: str, **values: Any) -> str:
    template: jinja2.Template = current_app.config["TEMPLATES"].get_template(f"{name}.html")
    return template.render(title=title, url_for=url_for, **values)


def refusal_page(error: HTTPException) -> Page:
    said = error.description
    if error.code == 413:
        most = current_app.config["MAX_CONTENT_LENGTH"] // 2**20
        said = f"The upload is over {most:,} MB. Start the app with a higher --max-upload."
    return page_of("message", error.name, lines=[said]), error.code or 500


def audit_named(name: str) -> Audit:
    store: Store = current_app.config["STORE"]
    return store.find(name) or abort(404, "There is no such audit. It may have been deleted.")


def sent(fields: Sequence[Field]) -> Choices:
    return {
        each.name: [
            text.strip() if each.control == "text" else text
            for text in request.form.getlist(each.name)
        ]
        for each in fields
    }


def form_page(
    title: str, sections: Sequence[Section], choices: Choices, error: str, **values: Any
) -> Page:
    fields = [each for section in sections for each in section.fields]
    field = blamed(InputError(error), fields, choices)
    values = dict.fromkeys(("step", "look", "lead", "back")) | values
    page = page_of(
        "form",
        title,
        sections=sections,
        choices=choices,
        error=capitalised(in_labels(error, labels_of(fields))),
        blamed=field,
        **values,
    )
    return page, REFUSED if error else 200


def to_run(run: Run) -> Response:
    return redirect(run.address(), 303)

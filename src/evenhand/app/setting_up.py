"""The pages from a dropped file to a running audit."""

from flask import abort, current_app, redirect, request, url_for

from evenhand.app import example
from evenhand.app.fields import blamed
from evenhand.app.runs import Run
from evenhand.app.steps import STEPS, Setup
from evenhand.app.store import Audit, Store
from evenhand.app.web import Page, audit_named, form_page, pages, sent, to_run
from evenhand.core.errors import InputError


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
    audit, order = audit_named(name), list(STEPS)
    error = ""
    try:
        if request.method == "POST":
            audit.update(
                "choices", sent([f for f in Setup(audit).fields(step) if f.control != "file"])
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
                return to_run(Run.start(audit, "audit", *own.audit_options()))
            return redirect(url_for(".setup", name=name, step=order[order.index(step) + 1]), 303)
    except InputError as refusal:
        error = str(refusal).replace(f"{audit.folder}/files/", "")
    return step_page(audit, step, error)


def step_page(audit: Audit, step: str, error: str) -> Page:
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
        fields = [each for name in reversed(reached) for each in own.fields(name)]
        field = blamed(InputError(error), fields, own.choices)
        step = owners[field.name] if field else step
    return form_page(
        f"{STEPS[step]}: {audit.about['data']}",
        own.sections(step),
        own.choices,
        error,
        audit=audit,
        step=step,
        steps=STEPS,
        look=look if step == "table" else None,
        action=url_for(".setup", name=audit.name, step=step),
        button="Run the audit" if step == "questions" else "Continue",
    )

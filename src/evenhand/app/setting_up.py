"""The pages from a dropped file to a running audit."""

from contextlib import suppress

from flask import abort, current_app, redirect, request, url_for

from evenhand.app import example
from evenhand.app.fields import Field, blamed, check_answered
from evenhand.app.jobs import JOBS
from evenhand.app.runs import AuditRun
from evenhand.app.steps import STEPS, SetupWizard
from evenhand.app.store import AuditFolder, Store
from evenhand.app.web import Page, audit_named, form_page, page_of, pages, sent, to_run
from evenhand.app.worker import Worker
from evenhand.core.errors import BadValueError, InputError
from evenhand.core.results import Result
from evenhand.options import flag_of
from evenhand.render.digest import row_account
from evenhand.workflows.preview import preview


@pages.post("/audits")
def begin() -> Page:
    store: Store = current_app.config["STORE"]
    if "example" in request.form:
        audit = store.new("example-applicants.csv", example.applicants())
    elif upload := request.files.get("file"):
        audit = store.new(upload.filename or "", upload.stream)
    else:
        abort(400, "Choose a file first.")
    if (job := request.form.get("job")) in JOBS:
        audit.update("about", {"job": job})
    Worker.prepare()
    return _to_step(audit, "table")


def _to_step(audit: AuditFolder, step: str) -> Page:
    return redirect(url_for(".setup", name=audit.name, step=step), 303)


@pages.route(f"/audits/<name>/<any({', '.join(STEPS)}):step>", methods=["GET", "POST"])
def setup(name: str, step: str) -> Page:
    audit = audit_named(name)
    try:
        if step == "review":
            return _review(SetupWizard(audit))
        if request.method == "POST":
            return _submit(audit, step)
        SetupWizard(audit).look  # noqa: B018 - every step needs a table that can be read
        return step_page(audit, step)
    except InputError as refusal:
        refusal.args = (audit.without_folder(str(refusal)),)
        return step_page(audit, step, refusal)


def _submit(audit: AuditFolder, step: str) -> Page:
    # A program that posts to these addresses has no screen, so it is asked to confirm nothing.
    is_guided = "guided" in request.form
    before = SetupWizard(audit)
    answers = sent([each for each in before.fields(step) if each.control != "file"])
    emptied = before.answer(step, answers, is_guided=is_guided)
    second = request.files.get("join")
    if step == "table" and (second or "remove" in request.form):
        _change_second_file(audit, is_guided)
    own = SetupWizard(audit)
    own.look  # noqa: B018 - as above
    if request.form.keys() & {"again", "remove"} or (second and is_guided):
        return step_page(audit, step)
    if step == "columns":
        own.columns.check()
    if is_guided:
        for name in emptied:
            raise BadValueError(f"{flag_of(name)} was set for your earlier choice; set it again")
        check_answered(own.fields(step), own.choices)
    if step == "columns":
        own.check_rows()
    elif step == "values":
        own.common()
    elif step == "questions" and not is_guided:
        return _start(own)
    audit.update("confirmed", {step: True})
    return _to_step(audit, list(STEPS)[list(STEPS).index(step) + 1])


def _change_second_file(audit: AuditFolder, is_guided: bool) -> None:
    audit.remove("join")
    if second := request.files.get("join"):
        audit.keep("join", second.filename or "", second.stream)
    if is_guided:
        about_it = ("on", "on_theirs", "join_sheet")
        audit.write("choices", {k: v for k, v in audit.choices.items() if k not in about_it})
    SetupWizard(audit).reopen("table")


def _start(own: SetupWizard) -> Page:
    return to_run(AuditRun.start(own.audit, *own.questions.planned(), question=own.job.title))


def _review(own: SetupWizard) -> Page:
    if own.next_step != "review":
        return _to_step(own.audit, own.next_step)
    if request.method == "POST":
        return _start(own)
    Worker.prepare()
    planned, why = own.questions.planned()
    previews = [preview(each.kind, own.data, each.parsed()) for each in planned]
    said: list[str] = []
    for each in previews:  # The later analyses read the same table, and would repeat the first.
        known = {getattr(text, "code", text) for text in said}
        said += [text for text in each.warnings if getattr(text, "code", text) not in known]
    return page_of(
        "review",
        "Is this what you mean to test?",
        audit=own.audit,
        job=own.job,
        step="review",
        steps=STEPS,
        fields=[each for step in STEPS for each in own.fields(step)],
        tests=list(zip(planned, previews, strict=True)),
        rows=row_account(Result(analysis="", rows=previews[0].rows)),
        warnings=list(map(own.audit.without_folder, said)),
        reasons=why.split("\n\n") if why else [],
    )


def step_page(audit: AuditFolder, step: str, error: InputError | None = None) -> Page:
    """The page of a step; after an error, that of the step which holds its cause."""
    own, reached = SetupWizard(audit), {}
    with suppress(InputError):  # A page cannot be drawn while an earlier one is wrong.
        for name in list(STEPS)[: min(list(STEPS).index(step) + 1, len(STEPS) - 1)]:
            reached[name] = own.fields(name)
    # The latest steps come first, since they say most about a column that several name.
    fields: list[Field] = [each for name in reversed(reached) for each in reached[name]]
    culprit = blamed(error, fields, own.choices)
    step = next((name for name in reached if culprit in reached[name]), list(reached)[-1])
    look = None
    with suppress(InputError):
        look = own.look if step == "table" else None
    if error:
        own.reopen(step)
    return form_page(
        f"{STEPS[step]}: {audit.about['data']}",
        own.sections(step),
        own.choices,
        error,
        audit=audit,
        job=own.job,
        step=step,
        steps=STEPS,
        look=look,
        action=url_for(".setup", name=audit.name, step=step),
        button="Continue",
    )

"""The HTML report: one file, which loads nothing and reads in full without JavaScript."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from evenhand.core import metrics, numbers
from evenhand.core.errors import BadOptionsError
from evenhand.core.messages import in_keywords, in_labels, without_directions
from evenhand.core.results import BY_SEVERITY, Finding, Result
from evenhand.core.wording import capitalised, group_name, spoken
from evenhand.presenting import Presenter, findings
from evenhand.render import method, paper
from evenhand.render.charts.intervals import finding_plot
from evenhand.render.digest import MEANING, Digest, row_account
from evenhand.render.grids import Grid, verdict_grid
from evenhand.render.outline import Part, sections_of
from evenhand.render.plan_notes import plan_notes
from evenhand.render.privacy import for_document
from evenhand.render.text import printable

OPEN_FINDINGS, MOST_FINDINGS = 6, 200


@dataclass(frozen=True)
class Chapter:
    """One result's part of the document."""

    anchor: str
    shown: Presenter
    result: Result
    withheld: str
    verdicts: Grid | None
    leading: list[Finding]
    further: list[Finding]
    sections: list[Part]


def page(
    results: Sequence[Result], *, show_people: bool = False, plan: Mapping[str, Any] | None = None
) -> str:
    """The report on some results. `plan` holds a title, rationale, stakeholders, justification."""
    if not results:
        raise BadOptionsError("a report needs a result; give at least one")
    digest = Digest(results, plan)
    chapters = chapters_of(digest, show_people)
    style, script = asset("report.css"), asset("report.js")
    if any(section.title in ("Causes", "Proofs") for c in chapters for section in c.sections):
        from evenhand.proofs.show import STYLE

        style = STYLE + style
    return (
        templates()
        .get_template("report.html")
        .render(
            digest=digest,
            plan_notes=plan_notes(plan),
            chapters=chapters,
            style=Markup(style),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def chapters_of(digest: Digest, show_people: bool) -> list[Chapter]:
    return [_chapter(f"r{at}", each, show_people) for at, each in enumerate(digest.presenters, 1)]


def _chapter(anchor: str, whole: Presenter, show_people: bool) -> Chapter:
    shown, withheld = for_document(whole, show_people)
    result = shown.result
    ordered = findings.in_order(result.findings)[:MOST_FINDINGS]
    verdicts = verdict_grid(result.findings, 60) if len(ordered) > 2 else None
    # What only shows a violation again stays folded, but another step of a funnel is news.
    echoes = {id(f) for first, later in shown.violations for f in later if f.target == first.target}
    leading = [each for each in ordered if id(each) not in echoes][:OPEN_FINDINGS]
    further = [each for each in ordered if not any(each is open_ for open_ in leading)]
    return Chapter(anchor, shown, result, withheld, verdicts, leading, further, sections_of(shown))


def asset(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {"spoken": spoken, "capitalised": capitalised, "group": group_name}
    environment.filters |= {"in_keywords": in_keywords, "in_labels": in_labels}
    environment.filters["without_directions"] = without_directions
    environment.globals |= {
        "findings": findings,
        "meaning": MEANING,
        "row_account": row_account,
        "numbers": numbers,
        "metrics": metrics,
        "by_severity": BY_SEVERITY,
        "method": method,
        "finding_plot": finding_plot,
        "paper_charts": paper.charts_of,
        "stretched": paper.stretched,
    }
    return environment

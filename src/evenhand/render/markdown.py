"""The report as Markdown, for a pull request or a wiki."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from evenhand.core.results import Result
from evenhand.core.wording import capitalised
from evenhand.presenting import Presenter
from evenhand.presenting.findings import in_order, label
from evenhand.render import method
from evenhand.render.brief import brief_grids
from evenhand.render.digest import Digest
from evenhand.render.grids import Grid, verdict_grid
from evenhand.render.plan_notes import plan_notes
from evenhand.render.privacy import for_document
from evenhand.render.text import printable

MOST_ROWS, MOST_FINDINGS = 50, 60
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# Inline marks, what makes a bare address a link, and what opens a list or a rule.
_MARKS = re.compile(r"[\\`*_\[\]|~#$@{}]|:(?=//)|(?<=www)\.|^[-+=]")


def escaped(text: object) -> str:
    marked = _MARKS.sub(r"\\\g<0>", printable(text).strip()).translate(_ENTITIES)
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", marked)


def document(
    results: Sequence[Result], *, show_people: bool = False, plan: Mapping[str, Any] | None = None
) -> str:
    digest = Digest(results, plan)
    parts = [f"# {escaped(digest.title)}", f"**{escaped(digest.headline)}**"]
    if page := digest.first_page:
        answers = (f"- **{escaped(each.question)}.** {escaped(each)}" for each in page.every_answer)
        parts.append("\n".join(answers))
        parts += map(escaped, (*page.notes, digest.conclusion_below_page))
    for note in plan_notes(plan):
        parts.append(f"## {note.heading}")
        parts += [_bullets(note.paragraphs)] if note.is_list else map(escaped, note.paragraphs)
    for shown in digest.presenters:
        if len(results) > 1:
            parts += [f"## {escaped(shown.title)}", escaped(shown.conclusion)]
        parts += _section(*for_document(shown, show_people), "###" if len(results) > 1 else "##")
    return "\n\n".join(part for part in parts if part) + "\n"


def _section(shown: Presenter, withheld: str, heading: str) -> Iterator[str]:
    result = shown.result
    yield " ".join(map(escaped, shown.reading))
    if result.findings:
        yield f"{heading} Findings"
        if len(result.findings) > 3:
            yield from _table(verdict_grid(result.findings, MOST_ROWS))
        yield "\n".join(
            f"- **{finding.verdict.capitalize()}: {escaped(label(finding))}.** "
            f"{escaped(finding.summary)} {escaped(finding.next_step or '')}".rstrip()
            for finding in in_order(result.findings)[:MOST_FINDINGS]
        )
        if len(result.findings) > MOST_FINDINGS:
            yield f"These are the gravest {MOST_FINDINGS} of {len(result.findings):,} findings."
    for name, items in (("Warnings", result.warnings), ("Assumptions", result.assumptions)):
        if items:
            yield f"{heading} {name}\n\n{_bullets(items)}"
    for grid in brief_grids(shown, most_rows=MOST_ROWS, most_blocks=15):
        yield f"{heading} {escaped(capitalised(grid.title))}"
        yield from _table(grid)
    yield f"{heading} Method"
    yield f"Brackets hold {shown.interval_name}s. {escaped(withheld)}".rstrip()
    yield "\n".join(f"- {name}: {escaped(value)}" for name, value in method.facts(result))
    if command := printable(shown.command):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
        yield f"{fence}text\n{command}\n{fence}"


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(item)}" for item in items)


def _table(grid: Grid) -> Iterator[str]:
    rule = ["--:" if is_number else ":--" for is_number in grid.numeric]
    rows = [map(escaped, grid.header), rule, *(map(escaped, row) for row in grid.rows)]
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    yield from map(escaped, grid.notes)

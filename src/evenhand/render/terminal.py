"""The terminal view. It is on every command's path, so it is plain text and a few colours."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence

from evenhand.core.results import Result
from evenhand.core.wording import capitalised
from evenhand.presenting import FirstPage
from evenhand.presenting.findings import label, tally
from evenhand.render.brief import brief_grids, leading_findings
from evenhand.render.digest import Digest, row_account
from evenhand.render.grids import Entry, Grid, verdict_grid
from evenhand.render.text import display_width, printable, shortened, wrapped

WIDTH = 100
MOST_FINDINGS, MOST_ROWS, MOST_BLOCKS, MOST_NOTES = 4, 12, 4, 8
_NARROWEST_TEXT, _LONGEST_CELL, _GUTTER = 16, 240, 2
_CODES = {
    "violation": "1;31",
    "inconclusive": "1;33",
    "undefined": "1",
    "within": "1;32",
    "bold": "1",
    "dim": "2",
}
# For a console that cannot encode them; each keeps its width.
_PLAIN_SIGNS = {"−": "-", "–": "-", "×": "x", "─": "-", "…": "~", "≥": ">=", "≤": "<=", "∞": "inf"}


def show(result: Result) -> None:
    """Print a result, in colour where standard output is a terminal."""
    is_terminal = sys.stdout.isatty()
    colour = is_terminal and os.environ.get("TERM") != "dumb" and not os.environ.get("NO_COLOR")
    width = max(min(shutil.get_terminal_size().columns, WIDTH), 40) if is_terminal else WIDTH
    text = as_text(result, width=width, colour=colour)
    encoding = sys.stdout.encoding or "utf-8"
    for sign, plain in _PLAIN_SIGNS.items():
        if not sign.encode(encoding, "ignore"):
            text = text.replace(sign, plain)
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def as_text(result: Result, *, width: int = WIDTH, colour: bool = False) -> str:
    screen = _Screen(width, colour)
    digest = Digest([result])
    (shown,), page = digest.presenters, digest.first_page
    _first_screen(screen, digest, page)
    _findings(screen, result, shown.advice(shown.lead) if page and shown.lead else "")
    screen.bullets("Warnings", result.warnings, "inconclusive")
    grids = brief_grids(shown, most_rows=MOST_ROWS, most_blocks=MOST_BLOCKS)
    for grid in grids:
        screen.grid(grid)
    screen.bullets("Assumptions", result.assumptions, "bold")
    screen.gap()
    closing = ["Rows:", *row_account(result)] if result.rows.read else []
    if any(entry.interval for grid in grids for row in grid.rows for entry in row):
        closing.append(f"Brackets hold {shown.interval_name}s.")
    if closing:
        screen.paragraph(" ".join(closing))
    return "\n".join(screen.lines).rstrip()


def _first_screen(screen: "_Screen", digest: Digest, page: FirstPage | None) -> None:
    shown, result = digest.presenters[0], digest.presenters[0].result
    name = digest.verdict_name or result.verdict
    lead, tone = f"{name.upper()}  " if name else "", digest.tone if digest.verdict else name
    screen.paragraph(digest.headline, "bold", lead, tone or "")
    screen.gap()
    said = [f"{shown.title}.", digest.conclusion_below_page]
    if page:
        if page.caution:
            screen.paragraph(page.caution, "inconclusive")
        margin = max(len(answer.question) for answer in page.every_answer) + 2
        is_wide = screen.width >= 80
        for answer in page.every_answer:
            question = f"{answer.question}: ".ljust(margin if is_wide else 0)
            screen.paragraph(str(answer), lead=question, lead_style="dim")
        for sentence in page.further:
            screen.paragraph(
                sentence, lead="Also: ".ljust(margin if is_wide else 0), lead_style="dim"
            )
        screen.gap()
    if len(result.findings) > 1:
        said.append(f"Findings: {tally(result.findings)}.")
    screen.paragraph(" ".join(filter(None, said)))
    for sentence in shown.reading:
        screen.paragraph(sentence)


def _findings(screen: "_Screen", result: Result, advised: str) -> None:
    leading = leading_findings(result, MOST_FINDINGS)
    if len(leading) < len(result.findings):
        grid = verdict_grid(result.findings, MOST_ROWS)
        grid.notes.append(
            f"The gravest follow; --html report.html explains all {len(result.findings):,}."
        )
        screen.grid(grid)
    steps_shown = {""} if result.verdict == "inconclusive" else {"", advised}
    for finding in leading:
        screen.gap()
        lead = f"{finding.verdict}: "
        screen.paragraph(label(finding), "bold", lead=lead, lead_style=finding.verdict)
        screen.paragraph(finding.summary, lead="  ")
        if (step := finding.next_step or "") not in steps_shown:
            steps_shown.add(step)
            screen.paragraph(step, lead="  Next: ", lead_style="dim")


class _Screen:
    """Lines of a fixed width. All text enters through `printable`."""

    def __init__(self, width: int, colour: bool) -> None:
        self.width, self.colour = width, colour
        self.lines: list[str] = []

    def styled(self, text: str, style: str) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self.colour and style and text else text

    def gap(self) -> None:
        if self.lines and self.lines[-1]:
            self.lines.append("")

    def paragraph(self, text: str, style: str = "", lead: str = "", lead_style: str = "") -> None:
        for at, line in enumerate(wrapped(printable(text), self.width - len(lead))):
            margin = " " * len(lead) if at else self.styled(lead, lead_style)
            self.lines.append(margin + self.styled(line, style))

    def bullets(self, title: str, items: Sequence[str], style: str) -> None:
        if not items:
            return
        self.gap()
        self.paragraph(title, style)
        for item in items[:MOST_NOTES]:
            self.paragraph(item, lead="  - ")
        if len(items) > MOST_NOTES:
            self.paragraph(f"and {len(items) - MOST_NOTES:,} more in the report", lead="  - ")

    def grid(self, grid: Grid) -> None:
        self.gap()
        self.paragraph(capitalised(grid.title), "bold")
        header = [Entry(printable(name)) for name in grid.header]
        columns = [_aligned([row[at] for row in grid.rows]) for at in range(len(header))]
        for part, widths in enumerate(_fitted(header, columns, grid.numeric, self.width)):
            if part:
                self.gap()
            self._row(header, widths, grid.numeric, "dim")
            rule = (" " * _GUTTER).join("─" * width for width in widths.values())
            self.lines.append(self.styled(rule, "dim"))
            for row in zip(*columns, strict=True):
                self._row(row, widths, grid.numeric)
        if grid.notes:
            self.paragraph("  ".join(grid.notes), "dim")

    def _row(
        self, row: Sequence[Entry], widths: dict[int, int], numeric: list[bool], style: str = ""
    ) -> None:
        cells = {at: wrapped(row[at].text, width) for at, width in widths.items()}
        for depth in range(max(map(len, cells.values()))):
            parts = []
            for at, lines in cells.items():
                line = lines[depth] if depth < len(lines) else ""
                padding = " " * (widths[at] - display_width(line))
                text = self.styled(line, style or row[at].verdict)
                parts.append(padding + text if numeric[at] else text + padding)
            self.lines.append((" " * _GUTTER).join(parts).rstrip())


def _aligned(column: Sequence[Entry]) -> list[Entry]:
    """Fold intervals into the text, padded so that the values line up."""
    widest = max((len(entry.interval) + 3 for entry in column if entry.interval), default=0)
    return [
        Entry(
            shortened(printable(entry.text), _LONGEST_CELL)
            + (f" ({entry.interval})" if entry.interval else "").ljust(widest),
            verdict=entry.verdict,
        )
        for entry in column
    ]


def _fitted(
    header: Sequence[Entry], columns: Sequence[Sequence[Entry]], numeric: list[bool], width: int
) -> Iterator[dict[int, int]]:
    """Widths by column. What cannot fit goes into further tables, which repeat the first column."""
    wanted, least = [], []
    for name, column, is_number in zip(header, columns, numeric, strict=True):
        body = max((display_width(entry.text) for entry in column), default=1)
        word = min(max(map(display_width, name.text.split(" "))), _NARROWEST_TEXT)
        smallest = max(body if is_number else min(body, _NARROWEST_TEXT), word, 2)
        least.append(min(smallest, (width - _GUTTER) // 2))
        wanted.append((body, max(body, display_width(name.text))))
    parts = [{0: least[0]}] if header else []
    for at in range(1, len(header)):
        if sum(parts[-1].values()) + _GUTTER * len(parts[-1]) + least[at] > width:
            parts.append({0: least[0]})
        parts[-1][at] = least[at]
    for widths in parts:
        spare = width - sum(widths.values()) - _GUTTER * (len(widths) - 1)
        for goal in (0, 1):  # room goes to cells first, and then to headings
            while spare and (short := [at for at in widths if widths[at] < wanted[at][goal]]):
                widths[min(short, key=widths.__getitem__)] += 1
                spare -= 1
        yield widths

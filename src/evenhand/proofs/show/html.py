"""A certificate as an HTML fragment, with no script and nothing to fetch."""

from collections.abc import Iterable
from html import escape

from evenhand.proofs.notation.printer import UNICODE, printable
from evenhand.proofs.show.account import ProofFigure
from evenhand.proofs.show.accounts import account_of
from evenhand.proofs.show.drawing import draw_graph
from evenhand.proofs.show.text import justification
from evenhand.proofs.writing import Certificate

STYLE = """
.eh-proof { margin: 1.5em 0; overflow-wrap: anywhere; }
.eh-proof h4 { margin: 0 0 .3em; }
.eh-proof code { font: .9em/1.5 ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace; }
.eh-proof table { border-collapse: collapse; margin: .8em 0; width: 100%; }
.eh-proof th, .eh-proof td { padding: .25em .8em .25em 0; text-align: left; vertical-align: top;
  white-space: normal; overflow-wrap: break-word; border-bottom: 1px solid #8884; }
.eh-proof .eh-figures { display: flex; flex-wrap: wrap; gap: 1em 2.5em; break-inside: avoid; }
.eh-proof figure { margin: .5em 0; flex: 1 1 14em; min-width: 0; text-align: center; }
.eh-proof svg { max-width: 100%; height: auto; }
.eh-proof figcaption, .eh-proof .eh-note { font-size: .9em; }
"""


def as_html(certificate: Certificate) -> str:
    account = account_of(certificate, UNICODE)
    parts = [f"<h4>{_text(account.title)}</h4>", f"<p>{_text(account.headline)}</p>"]
    if account.figures:
        parts.append(f'<div class="eh-figures">{"".join(map(_figure, account.figures))}</div>')
    if account.definitions:
        parts.append(f"<p>{'<br>'.join(map(_code, account.definitions))}</p>")
    if account.lines:
        steps = [
            [str(number), _code(line.formula), _text(justification(line))]
            for number, line in enumerate(account.lines, start=1)
        ]
        parts.append(_table(["step", "sequent", "rule"], steps))
    if account.table:
        header, *rows = ([_text(cell) for cell in row] for row in account.table)
        parts.append(_table(header, rows))
    parts += [f'<p class="eh-note">{_text(note)}</p>' for note in account.notes]
    return '<section class="eh-proof">\n' + "\n".join(parts) + "\n</section>\n"


def _text(text: str) -> str:
    return escape(printable(text))


def _code(formula: str) -> str:
    return f"<code>{_text(formula)}</code>"


def _figure(figure: ProofFigure) -> str:
    drawing = draw_graph(
        figure.edges,
        marked=figure.marked,
        faded=figure.faded,
        removed=figure.removed,
        values=figure.values,
        title=figure.title,
    )
    return f"<figure>{drawing}<figcaption>{_text(figure.title)}</figcaption></figure>"


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    body = "\n".join("<tr>" + "".join(f"<td>{c}</td>" for c in row) + "</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table>"

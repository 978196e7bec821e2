"""Certificates as people read them: text, LaTeX, HTML and drawings."""

from evenhand.proofs.show.accounts import headline
from evenhand.proofs.show.drawing import draw_graph
from evenhand.proofs.show.html import STYLE, as_html
from evenhand.proofs.show.latex import as_latex
from evenhand.proofs.show.text import as_text
from evenhand.proofs.show.theorems import statement

__all__ = ["STYLE", "as_html", "as_latex", "as_text", "draw_graph", "headline", "statement"]

"""Sphinx's settings for the manual. `make docs` builds it."""

import re

from docutils import nodes
from latex2mathml.converter import convert

from evenhand import __version__

project = html_title = "Evenhand"
release = __version__
extensions = ["myst_parser"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
html_theme = "furo"
html_show_copyright = False
html_math_renderer = "mathml"


def with_contents(app, name, source):
    """Make the site's contents from the pages' own links, so that each stays plain Markdown."""
    if name == "index":
        for part in source[0].split("\n## ")[1:]:
            links = re.findall(r"^- \[(.*?)\]\((.*?)\.md\)", part, re.MULTILINE)
            entries = [f"{title} <{page}>" for title, page in links]
            source[0] += toctree(f":caption: {part.splitlines()[0]}", "", *entries)
    elif name == "methods/measured":
        source[0] += toctree(":glob:", "", "study/*")
    # A file outside the manual is a download.
    source[0] = re.sub(r"\]\((\.\./\.\./examples/[^)]+\.\w+)\)", r"](path:\1)", source[0])


def toctree(*lines):
    return "\n".join(["", "```{toctree}", ":hidden:", *lines, "```", ""])


def write_formula(writer, node):
    """Browsers draw MathML themselves, so the site needs no script from elsewhere."""
    is_block = isinstance(node, nodes.math_block)
    formula = convert(node.astext(), display="block" if is_block else "inline")
    writer.body.append(f'<p class="math-wrapper">{formula}</p>' if is_block else formula)
    raise nodes.SkipNode


def setup(app):
    app.connect("source-read", with_contents)
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))

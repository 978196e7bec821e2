"""A result as a notebook shows it: short, with no script, in the notebook's own colours."""

from evenhand.core.results import Result
from evenhand.render.brief import brief_grids, leading_findings
from evenhand.render.grids import verdict_grid
from evenhand.render.html import templates
from evenhand.render.privacy import for_document


def as_html(result: Result) -> str:
    # Notebooks are shared with their output, so they count as documents.
    shown, withheld = for_document(result, show_people=False)
    leading = leading_findings(shown, 5)
    grids = [verdict_grid(shown.findings, 20)] if len(leading) < len(shown.findings) else []
    grids += brief_grids(shown, most_rows=20, most_blocks=4)
    template = templates().get_template("notebook.html")
    return template.render(result=shown, findings=leading, grids=grids, withheld=bool(withheld))

"""A result as a notebook shows it: short, with no script, in the notebook's own colours."""

from evenhand.core.results import Result
from evenhand.render.brief import brief_grids, leading_findings
from evenhand.render.digest import Digest
from evenhand.render.grids import verdict_grid
from evenhand.render.html import templates
from evenhand.render.privacy import for_document


def as_html(result: Result) -> str:
    # Notebooks are shared with their output, so they count as documents.
    digest = Digest([result])
    shown, withheld = for_document(digest.presenters[0], show_people=False)
    leading = leading_findings(shown.result, 5)
    grids = [verdict_grid(result.findings, 20)] if len(leading) < len(result.findings) else []
    grids += brief_grids(shown, most_rows=20, most_blocks=4)
    return (
        templates()
        .get_template("notebook.html")
        .render(
            digest=digest,
            shown=shown,
            page=digest.first_page,
            leading=leading,
            grids=grids,
            withheld=withheld,
        )
    )

"""Documents travel, so people's own rows stay out of them unless asked for."""

from msgspec.structs import replace

from evenhand.presenting import Presenter


def for_document(presenter: Presenter, show_people: bool) -> tuple[Presenter, str]:
    """The presenter of what a document may show, and a sentence on what was withheld."""
    if show_people or presenter.shows_people:
        return presenter, ""
    result = presenter.result
    tables = tuple(table for table in result.tables if not table.personal)
    certificates = tuple(
        c
        for c in result.certificates
        if c.get("claim") not in ("counterfactual", "decision", "model-range")
    )
    withheld = [f"“{table.title}”" for table in result.tables if table.personal and table.rows]
    if len(certificates) < len(result.certificates):
        withheld.append("the proofs for each person")
    note = f"Individual people are not shown. --show-people adds: {'; '.join(withheld)}."
    shown = type(presenter)(replace(result, tables=tables, certificates=certificates))
    return shown, note if withheld else ""

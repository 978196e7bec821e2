"""Documents travel, so people's own rows stay out of them unless asked for."""

from msgspec.structs import replace

from evenhand.core.results import Result


def for_document(result: Result, show_people: bool) -> tuple[Result, str]:
    """The result that a document may show, and a sentence on what was withheld."""
    # To name one row is to ask for that person, and `prove` holds only what its user wrote.
    if show_people or result.setup.get("row") or result.analysis == "prove":
        return result, ""
    tables = tuple(table for table in result.tables if not table.personal)
    certificates = tuple(
        c
        for c in result.certificates
        if c.get("claim") not in ("counterfactual", "decision", "model-range")
    )
    withheld = [f"“{table.title}”" for table in result.tables if table.personal and table.rows]
    withheld += ["the proofs for each person"] * (len(certificates) < len(result.certificates))
    note = f"Individual people are not shown. --show-people adds: {'; '.join(withheld)}."
    return replace(result, tables=tables, certificates=certificates), note if withheld else ""

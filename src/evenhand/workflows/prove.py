"""`evenhand.prove`: the analysis, with the files that only proofs have."""

from typing import Any

from evenhand.analyses.registry import PROVE
from evenhand.core.errors import InputError
from evenhand.core.files import write_file
from evenhand.core.results import Result
from evenhand.workflows import outputs
from evenhand.workflows.outputs import enforce_gate


def prove(source: Any, **keywords: Any) -> Result:
    """Derive each goal of some notation, from its sequents, a table or a model.

    Args:
        source: The notation, or the path of a file that holds it.
        **keywords: The flags of `evenhand prove`, such as data, model, tolerance, certificate,
            latex, html and gate.

    Returns:
        A result whose table "goals" has a row for each goal, and whose `certificates` can be given
        to `evenhand.verify`.
    """
    result = perform(source, keywords)
    if keywords.get("gate"):
        enforce_gate(result)
    return result


def perform(source: Any, keywords: dict[str, Any]) -> Result:
    if keywords.get("save_plan"):
        raise InputError("prove takes no --save-plan: its file already repeats the run")
    # The facts in a derivation are the ones that the user wrote, so nothing is withheld.
    result = outputs.perform(PROVE, source, keywords | {"show_people": True})
    if path := keywords.get("latex"):
        from evenhand.proofs.show import as_latex

        parts = [as_latex(certificate) for certificate in result.certificates]
        write_file(path, "% Needs \\usepackage{bussproofs}.\n" + "\n\\bigskip\n".join(parts))
    return result

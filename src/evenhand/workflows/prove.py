"""`evenhand.prove`: the analysis, with the files that only proofs have."""

from typing import Any

from evenhand.analyses.registry import PROVE
from evenhand.core.errors import BadOptionsError
from evenhand.core.files import write_file
from evenhand.core.results import Result
from evenhand.workflows import outputs
from evenhand.workflows.outputs import enforce_gate


def prove(source: Any, **keywords: Any) -> Result:
    """Derive each goal of some notation, from its sequents, a table or a model.

    Parameters
    ----------
    source : str or path
        The notation, or a file that holds it.
    **keywords
        The flags of `evenhand prove`, such as data, model, tolerance, certificate and latex.

    Returns
    -------
    Result
        Its table "goals" has a row for each goal, and `verify` takes its `certificates`.

    Examples
    --------
    >>> proof = evenhand.prove("examples/marriage.proof")
    """
    result = perform(source, keywords)
    if keywords.get("gate"):
        enforce_gate(result)
    return result


def perform(source: Any, keywords: dict[str, Any]) -> Result:
    if keywords.get("save_plan"):
        raise BadOptionsError("prove takes no --save-plan: its file already repeats the run")
    # The facts in a derivation are the ones that the user wrote, so nothing is withheld.
    result = outputs.perform(PROVE, source, keywords | {"show_people": True})
    if path := keywords.get("latex"):
        from evenhand.proofs.show import as_latex

        parts = [as_latex(certificate) for certificate in result.certificates]
        write_file(path, "% Needs \\usepackage{bussproofs}.\n" + "\n\\bigskip\n".join(parts))
    return result

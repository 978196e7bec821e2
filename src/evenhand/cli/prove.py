"""`evenhand prove`: notation in, derivations out."""

import inspect
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

import click

from evenhand.analyses.prove.options import ProveOptions
from evenhand.analyses.registry import PROVE
from evenhand.cli.flags import flags_of
from evenhand.core.results import Result
from evenhand.options import OutputOptions
from evenhand.proofs.notation.printer import printable
from evenhand.proofs.show import as_text
from evenhand.workflows.prove import perform

_NOT_FOR_PROOFS = ("save_plan", "show_people", "target_class")
_FLAGS = [f for f in flags_of(ProveOptions, OutputOptions) if f.name not in _NOT_FOR_PROOFS]
_HELP = inspect.cleandoc(ProveOptions.__doc__ or "").replace("Example:", "\b\nExample:")


@click.command(
    "prove",
    params=[click.Argument(["file"], type=click.Path(readable=False)), *_FLAGS],
    help=f"{PROVE.question}\n\n{_HELP}",
)
def prove(file: str, **keywords: Any) -> int:
    if not (sys.stdout.encoding or "").lower().startswith("utf"):
        keywords["ascii"] = True
    result = perform(file, keywords)
    if keywords["json"] != "-":
        print("\n\n".join(_paragraphs(result, ascii=bool(keywords["ascii"]))))
    return result.gate_code if keywords["gate"] else 0


def _paragraphs(result: Result, *, ascii: bool) -> Iterator[str]:
    certificates, findings = iter(result.certificates), iter(result.findings)
    for goal in result.table("goals").records():
        lines = [f"Line {goal['line']}: {goal['goal']}", str(goal["answer"])]
        if goal["outcome"] != "derived":
            finding = next(findings)
            lines[1:] = [finding.summary, f"Verdict: {finding.verdict}. {finding.next_step or ''}"]
        yield "\n".join(printable(line).rstrip() for line in lines)
        for certificate in islice(certificates, int(goal["certificates"] or 0)):
            # The headline is already in the answer above.
            yield as_text(certificate, ascii=ascii).partition("\n\n")[2].rstrip()
    for warning in result.warnings:
        yield f"Warning: {printable(warning)}"

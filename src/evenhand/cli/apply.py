"""The `apply` command."""

from typing import Any

import click

from evenhand.analyses.repair.applying import ApplyOptions
from evenhand.cli.flags import SectionedCommand, flags_of
from evenhand.core.errors import BadOptionsError
from evenhand.core.wording import counted
from evenhand.workflows.apply import applied
from evenhand.workflows.copying import are_decisions


def _apply(rule: str, file: str, **keywords: Any) -> int:
    if not keywords["output"]:
        raise BadOptionsError("apply needs -o PATH, the file to write")
    with applied(rule, file, keywords) as (_, options, decisions, notes):
        counts = f"1 in {(decisions == 1).sum():,} and 0 in {(decisions == 0).sum():,}"
        counts = counts if are_decisions(decisions) else "the predicted amount"
        click.echo(
            f'Wrote {options.output}: {counted(len(decisions))}; "{options.column}" is {counts}.'
        )
    for note in notes:
        click.echo("".join(filter(str.isprintable, note)), err=True)
    return 0


apply = SectionedCommand(
    "apply",
    ApplyOptions.sections(),
    params=[
        *(click.Argument([name], type=click.Path()) for name in ("rule", "file")),
        *flags_of(ApplyOptions),
    ],
    callback=_apply,
    help="""Copy a table, adding the decision of a rule that `repair` saved: 0 or 1.

    \b
    Example:
      evenhand apply rule.json applicants.csv -o decided.csv
    """,
)

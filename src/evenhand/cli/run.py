"""`evenhand run`: a plan in, one report out."""

from typing import Any

import click

from evenhand.cli.flags import flags_of
from evenhand.workflows.run import RunOptions, perform


@click.command(
    "run",
    params=[click.Argument(["plan"], type=click.Path(readable=False)), *flags_of(RunOptions)],
)
def run(plan: str, **keywords: Any) -> int:
    """Run every analysis of a plan.

    A plan is a TOML file with the data, the analyses, their criteria and the reasons for them.
    `evenhand advise` writes a starter, and --save-plan writes the plan of any analysis.

    \b
    Example:
      evenhand run plan.toml --html report.html --gate
      evenhand run plan.toml -o report.pdf -o report.xlsx
    """
    options = RunOptions.parse(keywords)
    results = perform(plan, options)
    if options.json != "-":
        from evenhand.render.terminal import show

        for result in results:
            show(result)
    return results.gate_code if options.gate else 0

"""`evenhand advise`: questions at a prompt, or their answers as flags."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from evenhand.cli.flags import flags_of
from evenhand.core.errors import BadOptionsError, BadValueError
from evenhand.render.text import printable
from evenhand.workflows.questions import AdviseOptions, InterviewQuestion


@click.command(
    "advise",
    params=[
        click.Argument(["file"], required=False, type=click.Path(readable=False)),
        click.Option(
            ["--ask/--no-ask"],
            default=None,
            help="Ask what the flags leave open, or else assume it. By default, ask at a terminal.",
        ),
        *flags_of(AdviseOptions),
    ],
)
def advise(file: str | None, ask: bool | None, **keywords: Any) -> int:
    """Choose a criterion, and write a starter plan.

    Looks at the file's columns, asks what the decision means and whom its errors harm, and says
    which criteria suit it and what they conflict with.

    \b
    Example:
      evenhand advise loans.csv --worst-error false-negative --save-plan plan.toml
    """
    from evenhand.render.terminal import show
    from evenhand.workflows.advise import perform

    options = AdviseOptions.parse(keywords)
    if ask and file == "-":
        raise BadValueError("standard input cannot hold both the data and the answers; give a file")
    if ask is None:
        ask = file != "-" and sys.stdin is not None and sys.stdin.isatty()
    if ask and not options.save_plan:
        options = replace(options, save_plan=_place_for_plan())
    result = perform(file, options, _prompt if ask else None)
    if options.json != "-":
        show(result)
        if not options.save_plan:
            lines = result.setup["starter_plan"].splitlines()
            print("\nThe starter plan, which --save-plan plan.toml writes:\n")
            print("\n".join(map(printable, lines)))
    return 0


def _place_for_plan() -> str | None:
    default = "none" if Path("plan.toml").exists() else "plan.toml"
    path = _prompt(
        InterviewQuestion("save_plan", "Where shall the starter plan be written?"), default
    )
    return None if path.casefold() == "none" else path


def _prompt(question: InterviewQuestion, default: str) -> str:
    lines = [
        f"  {choice}: {meaning}".removesuffix(": ") for choice, meaning in question.choices.items()
    ]
    for line in ("", *question.text.splitlines(), *lines):
        click.echo(printable(line), err=True)
    while True:
        click.echo(f"[{printable(default)}] > ", nl=False, err=True)
        if not (typed := sys.stdin.readline()):
            flag = "--" + question.name.replace("_", "-")
            raise BadOptionsError(
                f"the answers ended early; give {flag}, or --no-ask to assume the rest"
            )
        answer = typed.strip() or default
        matches = [choice for choice in question.choices if choice.startswith(answer.casefold())]
        if not question.choices or len(matches) == 1:
            return matches[0] if matches else answer
        click.echo(f"Choose from {', '.join(question.choices)}.", err=True)

"""Click commands and flags, generated from declared options."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from evenhand.analyses.running import Analysis
from evenhand.core.errors import BadOptionsError
from evenhand.options import Declared, Options, OutputOptions
from evenhand.workflows.outputs import perform


def flags_of(*option_sets: type[Options]) -> list[click.Parameter]:
    """The flags of some options. Values stay text, and None where not given, for `parse`."""
    return [_flag(entry) for options in option_sets for entry in options.declared()]


def _flag(entry: Declared) -> click.Option:
    kind = entry.kind
    names, is_hidden = [entry.flag, entry.name], not entry.is_listed
    if entry.name == "output":
        names.insert(0, "-o")
    if kind.is_switch:
        return click.Option(names, is_flag=True, default=None, help=entry.help, hidden=is_hidden)
    if entry.refused:
        return click.Option(names, hidden=True)
    notes = [entry.help]
    if kind.choices and kind.metavar == "NAME":
        notes.append(f"One of: {', '.join(kind.choices)}.")
    if kind.repeatable:
        notes.append("Repeatable.")
    if isinstance(entry.default, str | int | float):
        notes.append(f"[default: {entry.default}]")

    def collect(_context: click.Context, _flag: click.Parameter, values: tuple[str, ...]) -> Any:
        if kind.repeatable or not values:
            return values or None
        # Click would keep the last value and say nothing.
        if len(set(values)) > 1:
            raise BadOptionsError(f"{entry.flag} is given twice ({', '.join(values)}); keep one")
        return values[0]

    def complete(_context: click.Context, _flag: click.Parameter, typed: str) -> list[str]:
        return [choice for choice in kind.choices if choice.startswith(typed)]

    return click.Option(
        names,
        hidden=is_hidden,
        multiple=True,
        callback=collect,
        type=click.Path(readable=False) if kind.is_input or kind.is_output else str,
        metavar=kind.metavar,
        help=" ".join(notes),
        shell_complete=complete if kind.choices else None,
    )


class SectionedCommand(click.Command):
    """A command whose help lists the flags that a first run needs, and then the rest by purpose."""

    def __init__(self, name: str, sections: Mapping[str, Sequence[Declared]], **more: Any) -> None:
        super().__init__(name, **more)
        self.sections = sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        flags = {each.name: each for each in self.get_params(ctx)}
        for heading, entries in self.sections.items():
            records = (flags[entry.name].get_help_record(ctx) for entry in entries)
            with formatter.section(heading):
                formatter.write_dl([*filter(None, records)], col_max=26)


def analysis_command(analysis: Analysis) -> click.Command:
    """The command of an analysis."""

    def callback(file: str | None, **keywords: Any) -> int:
        result = perform(analysis, file, keywords)
        if keywords["json"] != "-":
            from evenhand.render.terminal import show

            show(result)
        return result.gate_code if keywords["gate"] else 0

    file = click.Argument(["file"], required=False, type=click.Path(readable=False))
    options = analysis.options
    # Click rewraps a paragraph unless it is marked, and an example must keep its line.
    example = f"\b\nExample:\n  evenhand {analysis.name} {options.example}"
    paragraphs = [analysis.description, example if options.example else ""]
    return SectionedCommand(
        analysis.name,
        options.sections(OutputOptions),
        params=[file, *flags_of(options, OutputOptions)],
        callback=callback,
        help="\n\n".join(paragraphs),
    )

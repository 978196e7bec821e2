"""Click commands and flags, generated from declared options."""

import inspect
from typing import Any

import click

from evenhand.analyses.registry import Analysis
from evenhand.core.errors import InputError
from evenhand.data.options import InputOptions, RowOptions
from evenhand.options import ComparisonOptions, Declared, Options, OutputOptions
from evenhand.workflows.outputs import perform

# Where two of these hold a flag, the later has it.
_SECTIONS: dict[str, type[Options]] = {
    "People and groups": RowOptions,
    "Comparisons": ComparisonOptions,
    "Output": OutputOptions,
    "Reading the table": InputOptions,
}


def flags_of(*option_sets: type[Options]) -> list[click.Parameter]:
    """The flags of some options. Values stay text, and None where not given, for `parse`."""
    return [_flag(entry) for options in option_sets for entry in options.declared()]


def _flag(entry: Declared) -> click.Option:
    kind = entry.kind
    if kind.is_switch:
        return click.Option([entry.flag, entry.name], is_flag=True, default=None, help=entry.said)
    notes = [entry.said]
    if entry.refused:
        return click.Option([entry.flag, entry.name], metavar=kind.metavar, help=notes[0])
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
            raise InputError(f"{entry.flag} is given twice ({', '.join(values)}); keep one")
        return values[0]

    def complete(_context: click.Context, _flag: click.Parameter, typed: str) -> list[str]:
        return [choice for choice in kind.choices if choice.startswith(typed)]

    return click.Option(
        [entry.flag, entry.name],
        multiple=True,
        callback=collect,
        type=click.Path(readable=False) if kind.is_input or kind.is_output else str,
        metavar=kind.metavar,
        help=" ".join(notes),
        shell_complete=complete if kind.choices else None,
    )


class SectionedCommand(click.Command):
    """Lists its own flags first, and then those that most commands share, by purpose."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        title_of = {e.name: title for title, each in _SECTIONS.items() for e in each.declared()}
        sections: dict[str, list[tuple[str, str]]] = {t: [] for t in ("Options", *_SECTIONS)}
        for flag in self.get_params(ctx):
            if record := isinstance(flag, click.Option) and flag.get_help_record(ctx):
                sections[title_of.get(flag.name or "", "Options")].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def analysis_command(analysis: Analysis) -> click.Command:
    """The command of an analysis. Its help is the docstring of its options class."""

    def callback(file: str | None, **keywords: Any) -> int:
        result = perform(analysis, file, keywords)
        if keywords["json"] != "-":
            from evenhand.render.terminal import show

            show(result)
        return result.gate_code if keywords["gate"] else 0

    file = click.Argument(["file"], required=analysis.needs_data, type=click.Path(readable=False))
    paragraphs = inspect.cleandoc(analysis.options.__doc__ or "").split("\n\n")
    # Click rewraps a paragraph unless it is marked; examples must keep their lines.
    kept = [f"\b\n{text}" if text.startswith("Example") else text for text in paragraphs]
    return SectionedCommand(
        analysis.name,
        params=[file, *flags_of(analysis.options, OutputOptions)],
        callback=callback,
        help="\n\n".join([analysis.question, *kept]),
    )

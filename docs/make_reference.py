"""Writes the reference's pages on the commands and the functions, from the code itself."""

import inspect
import re
import textwrap
from pathlib import Path

import click

import evenhand
from evenhand.cli.flags import flags_of
from evenhand.cli.main import commands
from evenhand.data.options import InputOptions, RowOptions
from evenhand.judge.decisions.options import DecisionOptions
from evenhand.models.options import ModelOptions
from evenhand.options import OutputOptions, PrimaryOptions

FOLDER = Path(__file__).with_name("reference")
MARK = "<!-- This page is written by docs/make_reference.py. -->\n"
# A set comes after those that it inherits from, and lists only what it adds.
SHARED = {
    "input": InputOptions,
    "rows": RowOptions,
    "model": ModelOptions,
    "decisions": DecisionOptions,
    "comparisons": PrimaryOptions,
    "output": OutputOptions,
}


def every_command():
    context = click.Context(commands)
    return {name: commands.get_command(context, name) for name in commands.list_commands(context)}


def rows_of(parameters):
    def shown(option):
        return " ".join(filter(None, (option.opts[-1], not option.is_flag and option.metavar)))

    options = [each for each in parameters if isinstance(each, click.Option) and not each.hidden]
    return [(shown(option), option.help or "") for option in options]


def table(rows):
    lines = [
        f"| `{flag}` | {text} |"
        for flag, text in (
            (flag.replace("|", "\\|"), text.replace("|", "\\|")) for flag, text in rows
        )
    ]
    return "\n".join(["| option | meaning |", "|---|---|", *lines]) + "\n"


def flag_in(row):
    return row[0].split()[0]


def shared_sets():
    sets, seen = {}, set()
    for name, options in SHARED.items():
        sets[name] = [row for row in rows_of(flags_of(options)) if flag_in(row) not in seen]
        seen.update(map(flag_in, sets[name]))
    return sets


def mention(name, shared, rows):
    """How much of a shared set a command takes, in the fewest flags."""
    own = set(map(flag_in, rows))
    taken = [f"`{flag_in(row)}`" for row in shared if row in rows]
    lacking = [f"`{flag_in(row)}`" for row in shared if flag_in(row) not in own]
    if len(taken) <= max(len(lacking), 1):
        return taken
    return [f"[{name}](#{name})" + (f" (without {', '.join(lacking)})" if lacking else "")]


def commands_page():
    sets = shared_sets()
    shared = {row for rows in sets.values() for row in rows}
    parts = ["# Commands and options\n", MARK]
    parts += [
        "## Shared options\n",
        "Each command lists the groups of shared options that it accepts. If it also lists one of\n"
        "those options itself, its own description applies.\n",
    ]
    for name, rows in sets.items():
        parts += [f"### {name.capitalize()}\n", table(rows)]
    for name, command in every_command().items():
        rows = rows_of(command.params)
        parts += [f"## {name}\n", table([row for row in rows if row not in shared])]
        if common := [text for each in sets.items() for text in mention(*each, rows)]:
            parts.append(f"Shared: {', '.join(common)}.\n")
    return "\n".join(parts)


def section(title, text):
    """One section of a docstring in NumPy's style, as Markdown."""
    if title == "Examples":
        return f"```text\n{text}\n```\n"
    entries = re.findall(r"^(\S.*)\n?((?: +.*\n?)*)", text, re.MULTILINE)
    lines = []
    for head, meaning in entries:
        name, _, kind = head.partition(" : ")
        said = " ".join(textwrap.dedent(meaning).split())
        lines.append(f"- `{name}`{f' ({kind})' if kind else ''}: {said}")
    return "\n".join([f"**{title}**\n", *lines, ""])


def python_page():
    parts = ["# Python functions\n", MARK]
    for name in (name for name in evenhand.__all__ if not name.startswith("_")):
        docstring = inspect.getdoc(getattr(evenhand, name))
        summary, *rest = re.split(r"^(.+)\n-{3,}\n", docstring, flags=re.MULTILINE)
        parts += [f"## {name}\n", f"{summary.strip()}\n"]
        for title, text in zip(rest[::2], rest[1::2], strict=True):
            if title == "Other Parameters":
                parts.append(
                    f"Its other keywords are [the command's options](commands.md#{name}).\n"
                )
            else:
                parts.append(section(title, text.strip()))
    return "\n".join(parts)


PAGES = {FOLDER / "commands.md": commands_page, FOLDER / "python.md": python_page}

if __name__ == "__main__":
    for path, page in PAGES.items():
        path.write_text(page(), encoding="utf-8")
